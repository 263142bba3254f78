//! Conversions of numbers and of pointers, with the decorations for rounding and saturation.

use clscope_ir::{AddressSpace, ArgType, BinaryOp, CastOp, FloatPredicate, Op as Ir, Scalar, Type, ValueId};
use clscope_spirv::Instruction;
use spirv::{Decoration, Op};

use super::library;
use crate::builder::Signedness::{self, Signed, Unsigned};
use crate::builder::{I32, I64, Result};
use crate::lowering::kernels::vector_name;
use crate::spirv::faults::invalid;
use crate::spirv::translator::{Translator, Value};
use crate::spirv::types::Kind;

/// The suffix of `convert_` for each value of the decoration `FPRoundingMode`.
const ROUNDING_SUFFIXES: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];

pub(super) fn rounding_suffix(mode: u32) -> Result<&'static str> {
    ROUNDING_SUFFIXES.get(mode as usize).copied().map_or_else(|| invalid("the rounding mode is unknown"), Ok)
}

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let (cast, signs) = match op {
        Op::ConvertFToS => (CastOp::FloatToSigned, [Signed; 2]),
        Op::ConvertFToU => (CastOp::FloatToUnsigned, [Unsigned; 2]),
        Op::ConvertSToF => (CastOp::SignedToFloat, [Signed; 2]),
        Op::ConvertUToF => (CastOp::UnsignedToFloat, [Unsigned; 2]),
        Op::FConvert => (CastOp::FloatResize, [Signed; 2]),
        Op::SConvert => (CastOp::SignExtend, [Signed; 2]),
        Op::UConvert => (CastOp::ZeroExtend, [Unsigned; 2]),
        Op::SatConvertSToU => (CastOp::SignExtend, [Signed, Unsigned]),
        Op::SatConvertUToS => (CastOp::ZeroExtend, [Unsigned, Signed]),
        Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr => {
            return reinterpret(values, instruction).map(Some);
        }
        Op::PtrCastToCrossWorkgroupALTERA | Op::CrossWorkgroupCastToPtrALTERA => {
            return reinterpret(values, instruction).map(Some);
        }
        _ => return Ok(other(values, op, instruction)?.map(Value::from)),
    };
    number(values, instruction, cast, signs).map(|value| Some(value.into()))
}

/// `signs` are those of the operand and of the result. They differ only in the instructions that always saturate.
fn number(
    values: &mut Translator<'_, '_>,
    instruction: Instruction<'_>,
    cast: CastOp,
    signs: [Signedness; 2],
) -> Result<ValueId> {
    let (to, id, [value]) =
        (values.result_type(instruction)?, instruction.word(1)?, values.values(instruction, 2)?);
    let (index, from) = (values.index(), values.out.draft.ty(value));
    let saturates = signs[0] != signs[1] || index.is_decorated(id, Decoration::SaturatedConversion);
    let rounding = index.decoration(id, Decoration::FPRoundingMode).map(rounding_suffix).transpose()?;
    let is_resize = matches!(cast, CastOp::SignExtend | CastOp::ZeroExtend);
    if saturates || rounding.is_some() && !is_resize {
        let name = vector_name(library::numeric(to.scalar, signs[1])?, to.width);
        let name =
            format!("convert_{name}{}{}", if saturates { "_sat" } else { "" }, rounding.unwrap_or_default());
        return library::of_numbers(values, &name, signs[0], &[value], to);
    }
    Ok(match cast {
        _ if from == to && (is_resize || cast == CastOp::FloatResize) => value,
        _ if is_resize && to.scalar.bits() < from.scalar.bits() => {
            values.out.emit(to, Ir::Cast(CastOp::Truncate, value))
        }
        _ => values.out.emit(to, Ir::Cast(cast, value)),
    })
}

/// The same bits as another type.
fn reinterpret(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<Value> {
    let (to, operand) = (values.result_type(instruction)?, values.operand(instruction.word(2)?)?);
    let is_from_pointer = operand.ty.plain().is_some_and(|from| from.scalar.is_pointer());
    let (Some(space), true) = (to.space(), is_from_pointer) else {
        let value = values.value_of(operand)?;
        return Ok(same_bits(values, value, to).into());
    };
    let keeps_space = operand.ty.plain() == Some(to) || space == AddressSpace::Generic;
    Ok(match operand.value {
        Value::Plain(mut lowered)
            if !keeps_space || !matches!(values.ty(instruction.word(0)?)?.kind, Kind::Pointer(..)) =>
        {
            lowered.value = values.cast_pointer(lowered.value, to);
            Value::Plain(lowered)
        }
        same => same,
    })
}

fn same_bits(values: &mut Translator<'_, '_>, mut value: ValueId, to: Type) -> ValueId {
    if values.out.draft.ty(value).scalar.is_pointer() {
        value = values.out.emit(I64, Ir::Cast(CastOp::PointerToInt, value));
    }
    let number = if to.scalar.is_pointer() { I64 } else { to };
    if values.out.draft.ty(value) != number {
        value = values.out.emit(number, Ir::Cast(CastOp::Bitcast, value));
    }
    if to == number { value } else { values.out.emit(to, Ir::Cast(CastOp::IntToPointer, value)) }
}

fn other(values: &mut Translator<'_, '_>, op: Op, instruction: Instruction<'_>) -> Result<Option<ValueId>> {
    let is_ours = matches!(
        op,
        Op::ConvertPtrToU
            | Op::ConvertUToPtr
            | Op::GenericCastToPtrExplicit
            | Op::GenericPtrMemSemantics
            | Op::ConvertFToBF16INTEL
            | Op::ConvertBF16ToFINTEL
    );
    if !is_ours {
        return Ok(None);
    }
    let (to, [value]) = (values.result_type(instruction)?, values.values(instruction, 2)?);
    Ok(Some(match op {
        Op::ConvertPtrToU => {
            let address = values.out.emit(I64, Ir::Cast(CastOp::PointerToInt, value));
            values.out.resize(address, to)
        }
        Op::ConvertUToPtr => {
            let address = values.out.resize(value, I64);
            values.out.emit(to, Ir::Cast(CastOp::IntToPointer, address))
        }
        Op::GenericCastToPtrExplicit => {
            let Some(space) = to.space() else { return invalid("the result is not a pointer") };
            let generic = library::pointer(values, value, ArgType::Void)?;
            library::compute(values, &format!("to_{}", space.name()), &[generic], to)?
        }
        Op::GenericPtrMemSemantics => {
            let generic = library::pointer(values, value, ArgType::Void)?;
            let flags = library::compute(values, "get_fence", &[generic], I32)?;
            // The bits of WorkgroupMemory and CrossWorkgroupMemory are in the order of the fence flags.
            values.out.apply_number(BinaryOp::Shl, flags, 8)
        }
        Op::ConvertFToBF16INTEL => to_bfloat(values, value, to),
        _ => {
            let widened = values.out.resize(value, Type { scalar: Scalar::I32, ..to });
            let bits = values.out.apply_number(BinaryOp::Shl, widened, 16);
            same_bits(values, bits, to)
        }
    }))
}

/// The high half of a `float`, rounded to nearest even. A NaN stays one.
fn to_bfloat(values: &mut Translator<'_, '_>, value: ValueId, to: Type) -> ValueId {
    const QUIET: u64 = 0x40;
    let bits = same_bits(values, value, Type { scalar: Scalar::I32, ..to });
    let out = &mut values.out;
    let high = out.apply_number(BinaryOp::LShr, bits, 16);
    let is_odd = out.apply_number(BinaryOp::And, high, 1);
    let bias = out.apply_number(BinaryOp::Add, is_odd, 0x7fff);
    let biased = out.apply(BinaryOp::Add, bits, bias);
    let (otherwise, then) =
        (out.apply_number(BinaryOp::LShr, biased, 16), out.apply_number(BinaryOp::Or, high, QUIET));
    let condition = out.compare_float(FloatPredicate::Ne, value, value);
    let chosen = out.emit(out.draft.ty(high), Ir::Select { condition, then, otherwise });
    out.resize(chosen, to)
}
