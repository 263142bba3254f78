//! Arithmetic on integers and floats, and the operations on bits.

use clscope_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Op as Ir, Scalar, Type, ValueId};
use clscope_spirv::Instruction;
use spirv::{Decoration, Op};

use super::library::{self, of_numbers};
use crate::builder::Signedness::{self, Signed, Unsigned};
use crate::builder::{I32, Result};
use crate::spirv::numbers::integer_operator;
use crate::spirv::translator::{Translator, Value};

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let value = match op {
        _ if let Some(operator) = integer_operator(op).or(float_operator(op)) => {
            let [left, right] = values.values(instruction, 2)?;
            binary(values, instruction, operator, [left, right])?
        }
        Op::SNegate => {
            let [value] = values.values(instruction, 2)?;
            let zero = values.out.draft.number(values.out.draft.ty(value), 0);
            binary(values, instruction, BinaryOp::Sub, [zero, value])?
        }
        Op::FNegate => values
            .values(instruction, 2)
            .map(|[value]| values.out.emit(values.out.draft.ty(value), Ir::Negate(value)))?,
        Op::Not | Op::LogicalNot => values
            .values(instruction, 2)
            .map(|[value]| values.out.apply_number(BinaryOp::Xor, value, u64::MAX))?,
        Op::SMod | Op::FMod => {
            values.values(instruction, 2).and_then(|operands| modulo(values, op, operands))?
        }
        Op::VectorTimesScalar => {
            let [vector, scalar] = values.values(instruction, 2)?;
            let ty = values.out.draft.ty(vector);
            let factors = library::join(values, &vec![scalar; ty.width.into()], ty)?;
            values.out.apply(BinaryOp::FMul, vector, factors)
        }
        Op::Dot => float_dot(values, instruction)?,
        Op::FRem => function::<2>(values, instruction, "fmod", Signed)?,
        Op::FmaKHR => function::<3>(values, instruction, "fma", Signed)?,
        Op::BitReverse => function::<1>(values, instruction, "bit_reverse", Unsigned)?,
        Op::BitCount => {
            let (ty, [value]) = (values.result_type(instruction)?, values.values(instruction, 2)?);
            let count = of_numbers(values, "popcount", Unsigned, &[value], values.out.draft.ty(value))?;
            values.out.resize(count, ty)
        }
        Op::BitFieldInsert => bit_field::<2>(values, instruction, "bitfield_insert")?,
        Op::BitFieldSExtract => bit_field::<1>(values, instruction, "bitfield_extract_signed")?,
        Op::BitFieldUExtract => bit_field::<1>(values, instruction, "bitfield_extract_unsigned")?,
        Op::SDot | Op::SDotAccSat => integer_dot(values, instruction, op == Op::SDotAccSat, [Signed; 2])?,
        Op::UDot | Op::UDotAccSat => integer_dot(values, instruction, op == Op::UDotAccSat, [Unsigned; 2])?,
        Op::SUDot | Op::SUDotAccSat => {
            integer_dot(values, instruction, op == Op::SUDotAccSat, [Signed, Unsigned])?
        }
        Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
            let operands = values.values(instruction, 2)?;
            return Ok(Some(Value::Parts(with_high_half(values, op, operands)?.into())));
        }
        _ => return Ok(None),
    };
    Ok(Some(value.into()))
}

fn float_operator(op: Op) -> Option<BinaryOp> {
    Some(match op {
        Op::FAdd => BinaryOp::FAdd,
        Op::FSub => BinaryOp::FSub,
        Op::FMul => BinaryOp::FMul,
        Op::FDiv => BinaryOp::FDiv,
        _ => return None,
    })
}

fn binary(
    values: &mut Translator<'_, '_>,
    instruction: Instruction<'_>,
    op: BinaryOp,
    [left, mut right]: [ValueId; 2],
) -> Result<ValueId> {
    let ty = values.out.draft.ty(left);
    if matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) {
        right = values.out.resize(right, ty);
    }
    let no_signed_wrap = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)
        && values.index().is_decorated(instruction.word(1)?, Decoration::NoSignedWrap);
    Ok(values.out.emit(ty, Ir::Binary { op, left, right, no_signed_wrap }))
}

/// An instruction of `N` operands that is a function of OpenCL C.
fn function<const N: usize>(
    values: &mut Translator<'_, '_>,
    instruction: Instruction<'_>,
    name: &str,
    signedness: Signedness,
) -> Result<ValueId> {
    let (ty, operands) = (values.result_type(instruction)?, values.values::<N>(instruction, 2)?);
    of_numbers(values, name, signedness, &operands, ty)
}

/// An instruction of `N` operands, an offset and a count.
fn bit_field<const N: usize>(
    values: &mut Translator<'_, '_>,
    instruction: Instruction<'_>,
    name: &str,
) -> Result<ValueId> {
    let (ty, mut operands) = (values.result_type(instruction)?, values.values::<N>(instruction, 2)?.to_vec());
    for position in [2 + N, 3 + N] {
        operands.push(values.integer_as(instruction.word(position)?, I32)?);
    }
    of_numbers(values, name, Unsigned, &operands, ty)
}

/// The remainder that has the sign of the divisor.
fn modulo(values: &mut Translator<'_, '_>, op: Op, [dividend, divisor]: [ValueId; 2]) -> Result<ValueId> {
    let ty = values.out.draft.ty(dividend);
    let zero = values.out.draft.number(ty, 0);
    let (add, rest) = match op {
        Op::SMod => (BinaryOp::Add, values.out.apply(BinaryOp::SRem, dividend, divisor)),
        _ => (BinaryOp::FAdd, of_numbers(values, "fmod", Signed, &[dividend, divisor], ty)?),
    };
    let out = &mut values.out;
    let [is_negative, is_divisor_negative, is_positive] =
        [(rest, zero), (divisor, zero), (zero, rest)].map(|(a, b)| match op {
            Op::SMod => out.compare_int(IntPredicate::SLt, a, b),
            _ => out.compare_float(FloatPredicate::Lt, a, b),
        });
    let has_wrong_sign =
        Ir::Select { condition: is_divisor_negative, then: is_positive, otherwise: is_negative };
    let (condition, then) =
        (out.emit(out.draft.ty(is_negative), has_wrong_sign), out.apply(add, rest, divisor));
    let result = out.emit(ty, Ir::Select { condition, then, otherwise: rest });
    if op == Op::SMod { Ok(result) } else { of_numbers(values, "copysign", Signed, &[result, divisor], ty) }
}

fn sum(values: &mut Translator<'_, '_>, add: BinaryOp, terms: ValueId) -> Result<ValueId> {
    let terms = library::split(values, terms)?;
    Ok(terms[1..].iter().fold(terms[0], |sum, &term| values.out.apply(add, sum, term)))
}

fn float_dot(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<ValueId> {
    let [a, b] = values.values(instruction, 2)?;
    // OpenCL C's function takes no longer vectors.
    if values.out.draft.ty(a).width <= 4 {
        return function::<2>(values, instruction, "dot", Signed);
    }
    let products = values.out.apply(BinaryOp::FMul, a, b);
    sum(values, BinaryOp::FAdd, products)
}

fn integer_dot(
    values: &mut Translator<'_, '_>,
    instruction: Instruction<'_>,
    accumulates: bool,
    signs: [Signedness; 2],
) -> Result<ValueId> {
    let (result, factors) = (values.result_type(instruction)?, values.values::<2>(instruction, 2)?);
    let [a, b] = [0, 1].map(|position| {
        let (out, mut factor) = (&mut values.out, factors[position]);
        // A scalar holds four bytes.
        if out.draft.ty(factor).width == 1 {
            factor = out.emit(Type { scalar: Scalar::I8, width: 4 }, Ir::Cast(CastOp::Bitcast, factor));
        }
        let (from, wide) = (out.draft.ty(factor), Type { scalar: result.scalar, ..out.draft.ty(factor) });
        match signs[position] {
            Signed if from.size() < wide.size() => out.emit(wide, Ir::Cast(CastOp::SignExtend, factor)),
            _ => out.resize(factor, wide),
        }
    });
    let products = values.out.apply(BinaryOp::Mul, a, b);
    let dot = sum(values, BinaryOp::Add, products)?;
    if !accumulates {
        return Ok(dot);
    }
    let [accumulator] = values.values(instruction, 4)?;
    of_numbers(values, "add_sat", signs[0], &[dot, accumulator], result)
}

/// The low half of a result, and its carry, its borrow or its high half.
fn with_high_half(values: &mut Translator<'_, '_>, op: Op, [a, b]: [ValueId; 2]) -> Result<[ValueId; 2]> {
    let (ty, out) = (values.out.draft.ty(a), &mut values.out);
    let (low, carries) = match op {
        Op::IAddCarry => {
            let sum = out.apply(BinaryOp::Add, a, b);
            (sum, out.compare_int(IntPredicate::ULt, sum, a))
        }
        Op::ISubBorrow => (out.apply(BinaryOp::Sub, a, b), out.compare_int(IntPredicate::ULt, a, b)),
        _ => {
            let (low, signedness) =
                (out.apply(BinaryOp::Mul, a, b), if op == Op::SMulExtended { Signed } else { Unsigned });
            return Ok([low, of_numbers(values, "mul_hi", signedness, &[a, b], ty)?]);
        }
    };
    Ok([low, out.resize(carries, ty)])
}
