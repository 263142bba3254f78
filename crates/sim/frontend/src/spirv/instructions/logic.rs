//! Comparisons, tests of floats, and choices.

use clscope_ir::{BinaryOp, CastOp, Op as Ir, Scalar, Type, ValueId};
use clscope_spirv::Instruction;
use spirv::Op;

use super::library;
use crate::builder::{I32, I64, Result, Signedness};
use crate::lowering::floats::{self, Relation, WithNan};
use crate::spirv::faults::invalid;
use crate::spirv::numbers::{integer_comparison, integer_holding};
use crate::spirv::translator::{Translator, Value, assemble};

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let value = match op {
        _ if let Some((predicate, [left, right])) = integer_comparison(op) => {
            let operands = values.values::<2>(instruction, 2)?;
            values.out.compare_int(predicate, operands[left], operands[right])
        }
        _ if let Some((relation, with_nan)) = float_comparison(op) => {
            let operands = values.values(instruction, 2)?;
            floats::compare(&mut values.out, relation, with_nan, operands)
        }
        Op::IsNan => test(values, instruction, "isnan")?,
        Op::IsInf => test(values, instruction, "isinf")?,
        Op::IsFinite => test(values, instruction, "isfinite")?,
        Op::IsNormal => test(values, instruction, "isnormal")?,
        Op::SignBitSet => test(values, instruction, "signbit")?,
        Op::Any | Op::All => {
            let truths = values.values(instruction, 2).and_then(|[vector]| library::split(values, vector))?;
            let operator = if op == Op::Any { BinaryOp::Or } else { BinaryOp::And };
            truths[1..].iter().fold(truths[0], |so_far, &truth| values.out.apply(operator, so_far, truth))
        }
        Op::PtrDiff => difference(values, instruction)?,
        Op::Select => return select(values, instruction).map(Some),
        _ => return Ok(None),
    };
    Ok(Some(value.into()))
}

fn float_comparison(op: Op) -> Option<(Relation, WithNan)> {
    Some(match op {
        Op::FOrdEqual => (Relation::Equal, WithNan::Fails),
        Op::FUnordEqual => (Relation::Equal, WithNan::Holds),
        Op::FOrdNotEqual | Op::LessOrGreater => (Relation::Unequal, WithNan::Fails),
        Op::FUnordNotEqual => (Relation::Unequal, WithNan::Holds),
        Op::FOrdLessThan => (Relation::Less, WithNan::Fails),
        Op::FUnordLessThan => (Relation::Less, WithNan::Holds),
        Op::FOrdGreaterThan => (Relation::Greater, WithNan::Fails),
        Op::FUnordGreaterThan => (Relation::Greater, WithNan::Holds),
        Op::FOrdLessThanEqual => (Relation::LessOrEqual, WithNan::Fails),
        Op::FUnordLessThanEqual => (Relation::LessOrEqual, WithNan::Holds),
        Op::FOrdGreaterThanEqual => (Relation::GreaterOrEqual, WithNan::Fails),
        Op::FUnordGreaterThanEqual => (Relation::GreaterOrEqual, WithNan::Holds),
        Op::Ordered => (Relation::Any, WithNan::Fails),
        Op::Unordered => (Relation::None, WithNan::Holds),
        _ => return None,
    })
}

/// Calls a relational function, which answers for a vector with integers of the size of its components.
fn test(values: &mut Translator<'_, '_>, instruction: Instruction<'_>, name: &str) -> Result<ValueId> {
    let [value] = values.values(instruction, 2)?;
    let ty = values.out.draft.ty(value);
    let answer = if ty.width == 1 {
        I32
    } else {
        Type { scalar: integer_holding(ty.scalar.bits()).unwrap_or(Scalar::I32), ..ty }
    };
    library::of_numbers(values, name, Signedness::Signed, &[value], answer)
        .map(|answer| library::is_nonzero(values, answer))
}

/// The number of elements from one pointer to another.
fn difference(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<ValueId> {
    let (ty, size) = (values.result_type(instruction)?, values.address(instruction.word(2)?)?.1.size);
    if size == 0 {
        return invalid("the elements have no size");
    }
    let [a, b] = values
        .values(instruction, 2)?
        .map(|pointer| values.out.emit(I64, Ir::Cast(CastOp::PointerToInt, pointer)));
    let bytes = values.out.apply(BinaryOp::Sub, a, b);
    let elements = values.out.apply_number(BinaryOp::SDiv, bytes, size);
    Ok(values.out.resize(elements, ty))
}

fn select(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<Value> {
    let (ty, [condition]) = (values.ty(instruction.word(0)?)?, values.values(instruction, 2)?);
    let mut arm =
        |position| values.operand(instruction.word(position)?).and_then(|operand| values.parts(operand));
    let pairs = arm(3)?.into_iter().zip(arm(4)?);
    let choose = |(then, otherwise)| {
        values.out.emit(values.out.draft.ty(then), Ir::Select { condition, then, otherwise })
    };
    Ok(assemble(&ty, pairs.map(choose).collect()))
}
