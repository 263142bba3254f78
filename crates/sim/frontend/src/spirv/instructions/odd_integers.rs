//! Integers of other sizes than 8, 16, 32 and 64 bits.
//!
//! An optimiser makes them: 2 bits for the selector of a `switch`, 24 for a copy of three bytes, or 65 for the sum
//! that a loop would compute. Each is held zero-extended in the next larger type. For an operation it is extended to
//! 128 bits, of which the builder removes the high half again unless it is needed.

use clscope_ir::{BinaryOp, CastOp, Constant, IntPredicate, Op as Ir, Type, ValueId};
use clscope_spirv::Instruction;
use spirv::Op;

use super::library;
use crate::builder::Signedness::{self, Signed, Unsigned};
use crate::builder::wide::{self, Fits, WIDE, Wide};
use crate::builder::{I8, I64, Result, unsupported};
use crate::spirv::faults::invalid;
use crate::spirv::index::Id;
use crate::spirv::numbers::{integer_comparison, integer_operator};
use crate::spirv::translator::{Translator, Value};
use crate::spirv::types::{Kind, Ty};

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    if !values.index().has_odd_integers || !has_odd_operand(values, op, instruction) {
        return Ok(None);
    }
    let word = |position| instruction.word(position);
    let result = match op {
        _ if let Some(operator) = integer_operator(op) => {
            let signedness = if matches!(operator, BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr) {
                Signed
            } else {
                Unsigned
            };
            let [left, right] =
                [extended(values, word(2)?, signedness)?, extended(values, word(3)?, signedness)?];
            wide::binary(&mut values.out, operator, left, right)?.value
        }
        _ if let Some((predicate, order)) = integer_comparison(op) => {
            let signedness =
                if matches!(predicate, IntPredicate::SLt | IntPredicate::SLe) { Signed } else { Unsigned };
            let operands = [extended(values, word(2)?, signedness)?, extended(values, word(3)?, signedness)?];
            let [left, right] = order.map(|position| operands[position].value);
            return wide::compare(&mut values.out, predicate, left, right).map(|truth| Some(truth.into()));
        }
        Op::UConvert => extended(values, word(2)?, Unsigned)?.value,
        Op::SConvert => extended(values, word(2)?, Signed)?.value,
        Op::Load => load(values, instruction)?,
        Op::Store => return store(values, instruction).map(|()| Some(Value::Nothing)),
        Op::Select
        | Op::CopyObject
        | Op::Undef
        | Op::FunctionCall
        | Op::CompositeExtract
        | Op::CompositeInsert => return Ok(None),
        _ => return unsupported(format_args!("{instruction} with an integer of an odd size")),
    };
    let ty = values.ty(word(0)?)?;
    truncated(values, result, &ty).map(|value| Some(value.into()))
}

/// Whether the result or the first operand of an instruction, or the value that it stores, is such an integer.
fn has_odd_operand(values: &mut Translator<'_, '_>, op: Op, instruction: Instruction<'_>) -> bool {
    let is_odd = |ty: &Ty| matches!(ty.kind, Kind::OddInteger(_));
    let result = instruction.word(0).ok().and_then(|id| values.ty(id).ok());
    let operand = match op {
        Op::Store => instruction.word(1).ok(),
        Op::ExtInst | Op::Variable => None,
        _ => result.as_ref().and(instruction.word(2).ok()),
    };
    result.is_some_and(|ty| is_odd(&ty))
        || operand.is_some_and(|id| values.operand(id).is_ok_and(|it| is_odd(&it.ty)))
}

/// The number of bits of a type that is one integer.
fn bits_of(ty: &Ty) -> Result<u32> {
    match ty.kind {
        Kind::OddInteger(bits) => Ok(bits),
        Kind::Number(Type { scalar, width: 1 }) if scalar.is_integer() => Ok(scalar.bits()),
        _ => invalid("an integer was expected"),
    }
}

fn constant(values: &mut Translator<'_, '_>, number: u128) -> Wide {
    let value =
        values.out.draft.constant(WIDE, Constant::Vector([number as u64, (number >> 64) as u64].into()));
    Wide { value, fits: Fits::default() }
}

fn extended(values: &mut Translator<'_, '_>, id: Id, signedness: Signedness) -> Result<Wide> {
    let (bits, value) = (bits_of(&values.operand(id)?.ty)?, values.value(id)?);
    if bits <= 64 {
        let mut long = values.out.resize(value, I64);
        if signedness == Signed {
            let raised = values.out.apply_number(BinaryOp::Shl, long, (64 - bits).into());
            long = values.out.apply_number(BinaryOp::AShr, raised, (64 - bits).into());
        }
        return wide::from_integer(&mut values.out, long, signedness);
    }
    let (value, spare) = (Wide { value, fits: Fits::default() }, constant(values, (128 - bits).into()));
    if signedness == Unsigned {
        return Ok(value);
    }
    let raised = wide::binary(&mut values.out, BinaryOp::Shl, value, spare)?;
    wide::binary(&mut values.out, BinaryOp::AShr, raised, spare)
}

fn truncated(values: &mut Translator<'_, '_>, value: ValueId, ty: &Ty) -> Result<ValueId> {
    let mask = constant(values, u128::MAX >> (128 - bits_of(ty)?));
    let value =
        wide::binary(&mut values.out, BinaryOp::And, Wide { value, fits: Fits::default() }, mask)?.value;
    match ty.plain() {
        Some(narrow) if narrow != WIDE => wide::truncate(&mut values.out, value, narrow),
        _ => Ok(value),
    }
}

/// The bytes that such an integer takes in memory, as a vector.
fn bytes_of(ty: &Ty) -> Result<Type> {
    Ok(Type { width: bits_of(ty)?.div_ceil(8) as u8, ..I8 })
}

fn load(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<ValueId> {
    let (ty, address) =
        (bytes_of(&*values.ty(instruction.word(0)?)?)?, values.address(instruction.word(2)?)?.0);
    let pointer = address.checked_for(&mut values.out, Some(ty.size().into()));
    let mut bytes = vec![values.out.emit(ty, Ir::Load { pointer, align: 1, volatile: false })];
    bytes.extend(vec![values.out.draft.number(I8, 0); 16 - usize::from(ty.width)]);
    library::join(values, &bytes, Type { width: 16, ..I8 })
        .map(|bytes| values.out.emit(WIDE, Ir::Cast(CastOp::Bitcast, bytes)))
}

fn store(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<()> {
    let (id, address) = (instruction.word(1)?, values.address(instruction.word(0)?)?.0);
    let (ty, whole) = (bytes_of(&values.operand(id)?.ty)?, extended(values, id, Unsigned)?.value);
    let all = values.out.emit(Type { width: 16, ..I8 }, Ir::Cast(CastOp::Bitcast, whole));
    let value = values.out.compose(ty, values.out.draft.components(all)[..ty.width.into()].to_vec())?;
    let pointer = address.checked_for(&mut values.out, Some(ty.size().into()));
    values.out.effect(Ir::Store { pointer, value, align: 1, volatile: false });
    Ok(())
}
