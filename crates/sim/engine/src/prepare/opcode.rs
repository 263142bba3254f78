//! The pure operations on scalars, as data that the passes can inspect.
//!
//! An opcode says what the program asked for, such as `native_sin` rather than `sin`. It gets the loop that
//! computes it only after the last pass.

use clscope_builtins::packed::Dot;
use clscope_builtins::{Conversion, Elementwise};
use clscope_ir::builtin::{BuiltinFn, Operation};
use clscope_ir::{AddressSpace, BinaryOp, CastOp, FloatMode, FloatPredicate, IntPredicate, Scalar};

/// An opcode, with the shortcuts that the build options and pragmas allow a device to take in computing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Computation {
    pub opcode: Opcode,
    pub float_mode: FloatMode,
}

/// A pure operation on one to three scalars. Plain numbers are sizes in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Opcode {
    Integer(BinaryOp, u32, Overflow),
    Float(BinaryOp, Scalar),
    Negate(Scalar),
    MulAdd(Scalar),
    CompareInt(IntPredicate, u32),
    CompareFloat(FloatPredicate, Scalar),
    /// The second operand if the first, of up to 32 bits, is not 0, and otherwise the third.
    Select(u32),
    SignExtend {
        from: u32,
        to: u32,
    },
    /// The operand shifted right, and then truncated or extended with zeros.
    Field {
        from: u32,
        shift: u32,
        to: u32,
    },
    /// A cast to or from a floating-point type.
    Cast {
        op: CastOp,
        from: Scalar,
        to: Scalar,
    },
    /// An address plus `index * scale + offset`, for an index of 32 or 64 bits.
    Index {
        bits: u32,
        extension: Extension,
        scale: i64,
        offset: i64,
    },
    /// Whether a pointer with this tag points into the address space.
    IsIn(AddressSpace),
    /// The conversion that a built-in does to or from a floating-point type.
    Convert(Conversion),
    /// One component of a math, integer, common or relational function.
    Builtin(Elementwise),
    /// A step of a vendor's built-in.
    Word(WordFunction),
    /// The offset argument of this bit-field function, for an integer of the given number of bits. The second
    /// operand is the field's count of bits.
    FieldOffset(BuiltinFn, u32),
    /// A `double` sum plus the square of a `float`.
    AddSquare,
    /// The square root of such a sum, as a step of this geometric function.
    RootOfSquares(BuiltinFn),
    /// A `float` divided by that root, as `normalize` does it.
    Normalize,
    /// A `float`, or zero if it is subnormal.
    Flush,
}

/// A function of 32-bit words. Most are those of `clscope_builtins::packed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum WordFunction {
    Dot(Dot),
    ByteDifferences,
    HalfDifferences,
    Align,
    PermuteByNibbles,
    PermuteByBytes,
    /// The bits in the opposite order.
    Reverse,
    /// The first operand plus 1, or 0 if it has reached the second.
    IncrementBelow,
    /// The first operand minus 1, or the second if it is 0 or beyond that.
    DecrementBelow,
}

/// What it means when a signed result does not fit its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Overflow {
    Wraps,
    IsFault,
    /// It is a fault only if the result is used, since a vector often has components that nothing needs, and
    /// optimised code has such operations.
    SpoilsResult,
}

/// How an integer is widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extension {
    Zero,
    Sign,
}

impl Opcode {
    /// An operation on integers whose result wraps.
    pub fn wrapping(op: BinaryOp, bits: u32) -> Self {
        Self::Integer(op, bits, Overflow::Wraps)
    }

    /// Bit `index` of an integer.
    pub fn bit(bits: u32, index: u32) -> Self {
        Self::Field { from: bits, shift: index, to: 1 }
    }

    pub fn result_bits(&self) -> u32 {
        match *self {
            Self::CompareInt(..) | Self::CompareFloat(..) | Self::IsIn(_) => 1,
            Self::Integer(_, bits, _) | Self::Select(bits) => bits,
            Self::SignExtend { to, .. } | Self::Field { to, .. } => to,
            Self::Float(_, to) | Self::Negate(to) | Self::MulAdd(to) | Self::Cast { to, .. } => to.bits(),
            Self::Convert(conversion) => conversion.to.bits(),
            Self::Builtin(function) => function.result().bits(),
            Self::FieldOffset(..) | Self::Normalize | Self::Flush | Self::Word(_) => 32,
            Self::Index { .. } | Self::AddSquare | Self::RootOfSquares(_) => 64,
        }
    }

    /// Whether devices may give different results for it.
    pub fn may_be_inexact(&self) -> bool {
        match self {
            Self::Builtin(function) => matches!(function.operation(), Operation::Math(_)),
            _ => matches!(self, Self::Float(..) | Self::MulAdd(_) | Self::RootOfSquares(_) | Self::Normalize),
        }
    }

    /// Whether some operands make it an arithmetic fault. It must then run even if nothing uses its result.
    pub fn can_fault(&self) -> bool {
        let Self::Integer(op, _, overflow) = *self else { return false };
        overflow == Overflow::IsFault
            || matches!(op, BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem)
    }
}
