//! Computes the constants that are one number, among them the operations on specialization constants.

use clscope_ir::{BinaryOp, IntPredicate, Scalar};
use clscope_spirv::Instruction;
use rustc_hash::FxHashMap;
use spirv::Op;

use super::faults::{invalid, within};
use super::index::{Id, Index};
use crate::builder::{Result, fold, sign_extend, unsupported};
use crate::lowering::MAX_NESTING;

/// A number with its type. An integer of an odd size has the next larger type.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub scalar: Scalar,
    /// Zero-extended.
    pub bits: u64,
}

impl Number {
    fn new(scalar: Scalar, bits: u64) -> Self {
        Self { scalar, bits: bits & (u64::MAX >> (64 - scalar.bits())) }
    }

    pub fn signed(self) -> i64 {
        sign_extend(self.bits, self.scalar)
    }

    fn real(self) -> Result<f64> {
        match self.scalar {
            Scalar::F32 => Ok(f32::from_bits(self.bits as u32).into()),
            Scalar::F64 => Ok(f64::from_bits(self.bits)),
            _ => unsupported("arithmetic on specialization constants of this type"),
        }
    }
}

/// The type that holds an integer of so many bits.
pub(super) fn integer_holding(bits: u32) -> Option<Scalar> {
    [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64]
        .into_iter()
        .find(|scalar| (1..=scalar.bits()).contains(&bits))
}

/// The scalar that an `OpTypeBool`, `OpTypeInt` or `OpTypeFloat` declares.
pub(super) fn scalar_type(ty: Instruction<'_>) -> Result<Scalar> {
    match (ty.op(), ty.words_from(1)) {
        (Some(Op::TypeBool), _) => Ok(Scalar::Bool),
        (Some(Op::TypeInt), &[bits, ..]) if bits > 0 => integer_holding(bits)
            .map_or_else(|| unsupported(format_args!("integers of {bits} bits here")), Ok),
        (Some(Op::TypeFloat), [16]) => Ok(Scalar::F16),
        (Some(Op::TypeFloat), [32]) => Ok(Scalar::F32),
        (Some(Op::TypeFloat), [64]) => Ok(Scalar::F64),
        (Some(Op::TypeFloat), [_, _encoding]) => unsupported("floats that are not of IEEE 754"),
        _ => invalid(format_args!("%{} is not the type of a number", ty.word(0)?)),
    }
}

/// The number in one or two words.
pub(super) fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rfold(0, |high, &word| high << 32 | u64::from(word))
}

/// The operator of an instruction on two integers or two `Bool`s.
pub(super) fn integer_operator(op: Op) -> Option<BinaryOp> {
    Some(match op {
        Op::IAdd => BinaryOp::Add,
        Op::ISub => BinaryOp::Sub,
        Op::IMul => BinaryOp::Mul,
        Op::SDiv => BinaryOp::SDiv,
        Op::UDiv => BinaryOp::UDiv,
        Op::SRem => BinaryOp::SRem,
        Op::UMod => BinaryOp::URem,
        Op::ShiftLeftLogical => BinaryOp::Shl,
        Op::ShiftRightLogical => BinaryOp::LShr,
        Op::ShiftRightArithmetic => BinaryOp::AShr,
        Op::BitwiseAnd | Op::LogicalAnd => BinaryOp::And,
        Op::BitwiseOr | Op::LogicalOr => BinaryOp::Or,
        Op::BitwiseXor | Op::LogicalNotEqual => BinaryOp::Xor,
        _ => return None,
    })
}

/// The predicate of a comparison of integers, `Bool`s or pointers, and the positions of its left and right operands.
pub(super) fn integer_comparison(op: Op) -> Option<(IntPredicate, [usize; 2])> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => (IntPredicate::Eq, [0, 1]),
        Op::INotEqual | Op::PtrNotEqual => (IntPredicate::Ne, [0, 1]),
        Op::SLessThan => (IntPredicate::SLt, [0, 1]),
        Op::SLessThanEqual => (IntPredicate::SLe, [0, 1]),
        Op::ULessThan => (IntPredicate::ULt, [0, 1]),
        Op::ULessThanEqual => (IntPredicate::ULe, [0, 1]),
        Op::SGreaterThan => (IntPredicate::SLt, [1, 0]),
        Op::SGreaterThanEqual => (IntPredicate::SLe, [1, 0]),
        Op::UGreaterThan => (IntPredicate::ULt, [1, 0]),
        Op::UGreaterThanEqual => (IntPredicate::ULe, [1, 0]),
        _ => return None,
    })
}

/// The numbers of one module that have been computed.
pub(super) struct Numbers<'a> {
    index: &'a Index<'a>,
    known: FxHashMap<Id, Number>,
}

impl<'a> Numbers<'a> {
    pub fn new(index: &'a Index<'a>) -> Self {
        Self { index, known: FxHashMap::default() }
    }

    pub fn get(&mut self, id: Id) -> Result<Number> {
        self.at_depth(id, 0)
    }

    fn at_depth(&mut self, id: Id, depth: u32) -> Result<Number> {
        if let Some(&known) = self.known.get(&id) {
            return Ok(known);
        }
        let definition = self.index.definition(id)?;
        if !definition.op().is_some_and(|op| op.is_constant() || op == Op::Undef) {
            return invalid(format_args!("%{id} is not a constant"));
        }
        let number = within(definition, || self.compute(definition, deeper(depth)?))?;
        self.known.insert(id, number);
        Ok(number)
    }

    fn compute(&mut self, definition: Instruction<'a>, depth: u32) -> Result<Number> {
        let scalar = scalar_type(self.index.definition(definition.word(0)?)?)?;
        let bits = match (definition.op(), definition.words_from(2)) {
            (Some(Op::ConstantTrue | Op::SpecConstantTrue), _) => 1,
            (Some(Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef), _) => 0,
            (Some(Op::Constant | Op::SpecConstant), words)
                if words.len() == scalar.size().div_ceil(4) as usize =>
            {
                literal(words)
            }
            (Some(Op::SpecConstantOp), &[op, composite, ref path @ ..])
                if op == Op::CompositeExtract as u32 =>
            {
                self.constituent(composite, path, depth)?
            }
            (Some(Op::SpecConstantOp), &[op, ref operands @ ..]) => {
                let operands =
                    operands.iter().map(|&id| self.at_depth(id, depth)).collect::<Result<Vec<_>>>()?;
                let Some(op) = Op::from_u32(op) else {
                    return invalid(format_args!("there is no opcode {op}"));
                };
                apply(op, &operands, scalar)?
            }
            _ => return invalid("the constant does not suit its type"),
        };
        Ok(Number::new(scalar, bits))
    }

    fn constituent(&mut self, mut id: Id, path: &[u32], depth: u32) -> Result<u64> {
        for &position in path {
            let composite = self.index.definition(id)?;
            match composite.op() {
                Some(Op::ConstantNull | Op::Undef) => return Ok(0),
                Some(Op::ConstantComposite | Op::SpecConstantComposite) => {
                    id = composite.word(2 + position as usize)?
                }
                _ => return unsupported("operations on the composites that OpSpecConstantOp has made"),
            }
        }
        Ok(self.at_depth(id, depth)?.bits)
    }
}

/// The depth of what lies within a type or a constant. This also ends a cycle in damaged input.
pub(super) fn deeper(depth: u32) -> Result<u32> {
    if depth < MAX_NESTING {
        Ok(depth + 1)
    } else {
        unsupported(format_args!("types or constants nested more than {MAX_NESTING} deep"))
    }
}

/// The bits of the result of an `OpSpecConstantOp`.
fn apply(op: Op, operands: &[Number], result: Scalar) -> Result<u64> {
    let real = |value: f64| match result {
        Scalar::F32 => Ok((value as f32).to_bits().into()),
        Scalar::F64 => Ok(value.to_bits()),
        _ => unsupported("arithmetic on specialization constants of this type"),
    };
    let integer =
        |operator, a: Number, b: Number| match fold::binary(operator, false, a.scalar, a.bits, b.bits) {
            Some(bits) => Ok(Number::new(a.scalar, bits)),
            None => invalid("the division of constants has no result"),
        };
    Ok(match (op, operands) {
        (_, &[a, b]) if let Some(operator) = integer_operator(op) => integer(operator, a, b)?.bits,
        (_, [_, _]) if let Some((predicate, [left, right])) = integer_comparison(op) => {
            fold::compare(predicate, operands[0].scalar, operands[left].bits, operands[right].bits).into()
        }
        (Op::SMod, &[a, b]) => match integer(BinaryOp::SRem, a, b)?.signed() {
            rest if rest != 0 && (rest < 0) != (b.signed() < 0) => {
                rest.wrapping_add(b.signed()).cast_unsigned()
            }
            rest => rest.cast_unsigned(),
        },
        (Op::SNegate, [a]) => a.bits.wrapping_neg(),
        (Op::Not | Op::LogicalNot, [a]) => !a.bits,
        (Op::UConvert | Op::Bitcast, [a]) => a.bits,
        (Op::SConvert, [a]) => a.signed().cast_unsigned(),
        (Op::Select, [condition, then, otherwise]) => if condition.bits != 0 { then } else { otherwise }.bits,
        (Op::ConvertFToS, [a]) => (a.real()? as i64).cast_unsigned(),
        (Op::ConvertFToU, [a]) => a.real()? as u64,
        // Going through `f64` would round a large integer twice.
        (Op::ConvertSToF, [a]) if result == Scalar::F32 => (a.signed() as f32).to_bits().into(),
        (Op::ConvertUToF, [a]) if result == Scalar::F32 => (a.bits as f32).to_bits().into(),
        (Op::ConvertSToF, [a]) => real(a.signed() as f64)?,
        (Op::ConvertUToF, [a]) => real(a.bits as f64)?,
        (Op::FConvert, [a]) => real(a.real()?)?,
        (Op::FNegate, [a]) => real(-a.real()?)?,
        (Op::FAdd, [a, b]) => real(a.real()? + b.real()?)?,
        (Op::FSub, [a, b]) => real(a.real()? - b.real()?)?,
        (Op::FMul, [a, b]) => real(a.real()? * b.real()?)?,
        (Op::FDiv, [a, b]) => real(a.real()? / b.real()?)?,
        (Op::FRem, [a, b]) => real(a.real()? % b.real()?)?,
        _ => return unsupported(format_args!("Op{op:?} on specialization constants")),
    })
}
