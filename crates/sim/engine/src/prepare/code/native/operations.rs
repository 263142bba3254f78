//! Cranelift's instructions for the commonest operations. The machine code calls the others.

use clscope_ir::{BinaryOp, FloatPredicate, IntPredicate, Scalar};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::FunctionBuilder;

use crate::lanes::bits::low_bits;
use crate::prepare::opcode::{Extension, Opcode, Overflow};

/// The result in 64 bits and, if the operation can fault, whether it has. There is none for an operation that
/// has no translation.
pub(super) fn translate(
    builder: &mut FunctionBuilder<'_>,
    opcode: Opcode,
    operands: [Value; 3],
) -> Option<(Value, Option<Value>)> {
    let mut fault = None;
    let result = match opcode {
        Opcode::Integer(op, bits @ (32 | 64), Overflow::IsFault) => {
            let [a, b, _] = typed(builder, operands, integer(bits));
            let (result, overflows) = match op {
                BinaryOp::Add => builder.ins().sadd_overflow(a, b),
                BinaryOp::Sub => builder.ins().ssub_overflow(a, b),
                BinaryOp::Mul => builder.ins().smul_overflow(a, b),
                _ => return None,
            };
            fault = Some(overflows);
            result
        }
        Opcode::Integer(op, bits, Overflow::Wraps) => {
            let [a, b, _] = typed(builder, operands, integer(bits));
            match (op, bits) {
                (BinaryOp::And, _) => builder.ins().band(a, b),
                (BinaryOp::Or, _) => builder.ins().bor(a, b),
                (BinaryOp::Xor, _) => builder.ins().bxor(a, b),
                (BinaryOp::Add, 32 | 64) => builder.ins().iadd(a, b),
                (BinaryOp::Sub, 32 | 64) => builder.ins().isub(a, b),
                (BinaryOp::Mul, 32 | 64) => builder.ins().imul(a, b),
                (BinaryOp::Shl, 32 | 64) => builder.ins().ishl(a, b),
                (BinaryOp::LShr, 32 | 64) => builder.ins().ushr(a, b),
                (BinaryOp::AShr, 32 | 64) => builder.ins().sshr(a, b),
                _ => return None,
            }
        }
        Opcode::CompareInt(predicate, bits @ (32 | 64)) => {
            let [a, b, _] = typed(builder, operands, integer(bits));
            let condition = match predicate {
                IntPredicate::Eq => IntCC::Equal,
                IntPredicate::Ne => IntCC::NotEqual,
                IntPredicate::SLt => IntCC::SignedLessThan,
                IntPredicate::SLe => IntCC::SignedLessThanOrEqual,
                IntPredicate::ULt => IntCC::UnsignedLessThan,
                IntPredicate::ULe => IntCC::UnsignedLessThanOrEqual,
            };
            builder.ins().icmp(condition, a, b)
        }
        Opcode::Select(_) => {
            let [condition, ..] = typed(builder, operands, I32);
            builder.ins().select(condition, operands[1], operands[2])
        }
        Opcode::SignExtend { from: 32, to: 64 } => {
            let [a, ..] = typed(builder, operands, I32);
            builder.ins().sextend(I64, a)
        }
        Opcode::Field { shift, to, .. } => {
            let [shift, mask] =
                [shift.into(), low_bits(to)].map(|it| builder.ins().iconst(I64, it.cast_signed()));
            let shifted = builder.ins().ushr(operands[0], shift);
            builder.ins().band(shifted, mask)
        }
        Opcode::Index { bits, extension, scale, offset } => {
            let [_, index, _] = typed(builder, operands, integer(bits));
            let index = match (bits, extension) {
                (64, _) => index,
                (_, Extension::Sign) => builder.ins().sextend(I64, index),
                (_, Extension::Zero) => builder.ins().uextend(I64, index),
            };
            let [scale, offset] = [scale, offset].map(|number| builder.ins().iconst(I64, number));
            let (bytes, base) = (builder.ins().imul(index, scale), builder.ins().iadd(operands[0], offset));
            builder.ins().iadd(base, bytes)
        }
        Opcode::Float(op, scalar) => {
            let [a, b, _] = typed(builder, operands, float(scalar)?);
            match op {
                BinaryOp::FAdd => builder.ins().fadd(a, b),
                BinaryOp::FSub => builder.ins().fsub(a, b),
                BinaryOp::FMul => builder.ins().fmul(a, b),
                BinaryOp::FDiv => builder.ins().fdiv(a, b),
                _ => return None,
            }
        }
        // Without the instruction, Cranelift would call the C library.
        Opcode::MulAdd(scalar) if crate::lanes::simd::has_simd() => {
            let [a, b, c] = typed(builder, operands, float(scalar)?);
            builder.ins().fma(a, b, c)
        }
        Opcode::CompareFloat(predicate, scalar) => {
            let [a, b, _] = typed(builder, operands, float(scalar)?);
            let condition = match predicate {
                FloatPredicate::Eq => FloatCC::Equal,
                FloatPredicate::Ne => FloatCC::NotEqual,
                FloatPredicate::Lt => FloatCC::LessThan,
                FloatPredicate::Le => FloatCC::LessThanOrEqual,
            };
            builder.ins().fcmp(condition, a, b)
        }
        _ => return None,
    };
    let ty = builder.func.dfg.value_type(result);
    let bits =
        if ty.is_float() { builder.ins().bitcast(ty.as_int(), MemFlagsData::new(), result) } else { result };
    Some((if ty.bits() < 64 { builder.ins().uextend(I64, bits) } else { bits }, fault))
}

/// The word that holds an integer of so many bits.
fn integer(bits: u32) -> Type {
    if bits > 32 { I64 } else { I32 }
}

fn float(scalar: Scalar) -> Option<Type> {
    match scalar {
        Scalar::F32 => Some(F32),
        Scalar::F64 => Some(F64),
        _ => None,
    }
}

/// The operands as values of a type. Cranelift drops those that are not used.
fn typed(builder: &mut FunctionBuilder<'_>, operands: [Value; 3], ty: Type) -> [Value; 3] {
    operands.map(|operand| {
        let bits = if ty.bits() < 64 { builder.ins().ireduce(I32, operand) } else { operand };
        if ty.is_float() { builder.ins().bitcast(ty, MemFlagsData::new(), bits) } else { bits }
    })
}
