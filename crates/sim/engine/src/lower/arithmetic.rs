//! What the IR's pure operations compute.
//!
//! Integers of up to 32 bits share one loop, which masks or shifts by a captured amount, so that there are
//! few loops to compile.

use clscope_builtins::float::{Precision, Rounding};
use clscope_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Scalar};

use super::builder::Builder;
use crate::bit_set::{low_bits, sign_extend};
use crate::emit::{Emit, Slot};
use crate::lane_op::{Checked, LaneOp, Spread};

/// A pure operation on scalars. Plain numbers are sizes in bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Arithmetic {
    /// With whether signed overflow is a fault.
    Binary(BinaryOp, Scalar, bool),
    Negate(Scalar),
    MulAdd(Scalar),
    CompareInt(IntPredicate, u32),
    CompareFloat(FloatPredicate, Scalar),
    Select(u32),
    SignExtend(u32, u32),
    /// From a value of the first size, shifted right by the second, to a value of the third size.
    Field(u32, u32, u32),
    /// A cast to or from a float.
    Convert(CastOp, Scalar, Scalar),
    /// An address plus a scaled index of 32 or 64 bits, plus an offset.
    Index {
        bits: u32,
        signed: bool,
        scale: i64,
        offset: i64,
    },
}

impl Builder<'_> {
    pub fn compute(&mut self, arithmetic: Arithmetic, arguments: &[Slot]) -> Slot {
        // So that a loop such as `for (uint i = n; i >= 0; i--)` is seen to have no end.
        match (arithmetic, arguments) {
            (Arithmetic::CompareInt(IntPredicate::ULe, _), &[left, _]) if self.known(left) == Some(0) => {
                return self.number(1);
            }
            (Arithmetic::CompareInt(IntPredicate::ULt, _), &[_, right]) if self.known(right) == Some(0) => {
                return self.number(0);
            }
            _ => {}
        }
        let op = self.operations.entry(arithmetic).or_insert_with(|| arithmetic.op()).clone();
        self.apply(&op, arguments)
    }
}

impl Arithmetic {
    /// A wrapping operation on integers of 16, 32 or 64 bits.
    pub fn integer(op: BinaryOp, bits: u32) -> Self {
        let scalar = match bits {
            16 => Scalar::I16,
            32 => Scalar::I32,
            _ => Scalar::I64,
        };
        Self::Binary(op, scalar, false)
    }

    pub fn add(bits: u32) -> Self {
        Self::integer(BinaryOp::Add, bits)
    }

    pub fn op(self) -> LaneOp {
        match self {
            Self::Binary(op, scalar, _) if scalar.is_float() => float_binary(op, scalar),
            Self::Binary(op, scalar, checked) => integer_binary(op, scalar.bits(), checked),
            Self::Negate(Scalar::F64) => LaneOp::unary(|a: f64| -a).spreading(Spread::Bitwise),
            Self::Negate(scalar) => {
                let sign = 1 << (scalar.bits() - 1);
                sized(LaneOp::unary(move |a: u32| a ^ sign), scalar.bits(), scalar.bits())
                    .spreading(Spread::Bitwise)
            }
            Self::MulAdd(Scalar::F32) => LaneOp::ternary(|a: f32, b: f32, c: f32| a.mul_add(b, c)),
            Self::MulAdd(Scalar::F64) => LaneOp::ternary(|a: f64, b: f64, c: f64| a.mul_add(b, c)),
            Self::MulAdd(_) => LaneOp::each(&[16; 3], 16, |a, b, c| {
                HALF.encode(HALF.decode(a).mul_add(HALF.decode(b), HALF.decode(c)))
            }),
            Self::CompareInt(predicate, bits) => compare_integers(predicate, bits),
            Self::CompareFloat(predicate, scalar) => compare_floats(predicate, scalar),
            Self::Select(64) => {
                LaneOp::ternary(|c: bool, a: u64, b: u64| if c { a } else { b }).spreading(Spread::Choice)
            }
            Self::Select(bits) => {
                let op = LaneOp::ternary(|c: bool, a: u32, b: u32| if c { a } else { b });
                LaneOp { result_bits: bits as u8, ..op }.spreading(Spread::Choice)
            }
            Self::SignExtend(from, to) => extend_sign(from, to).spreading(Spread::Moved),
            Self::Field(from, shift, to) => field(from, shift, to).spreading(Spread::Moved),
            Self::Convert(cast, from, to) => convert(cast, from, to),
            Self::Index { bits, signed, scale, offset } => index(bits, signed, scale, offset as u64),
        }
    }
}

const HALF: Precision = Precision::Half;

/// Declares the true sizes of an operation that is written for 32-bit words.
fn sized(op: LaneOp, operands: u32, result: u32) -> LaneOp {
    let operand_bits = op.operand_bits.map(|bits| if bits == 0 { 0 } else { operands as u8 });
    LaneOp { operand_bits, result_bits: result as u8, ..op }
}

fn integer_binary(op: BinaryOp, bits: u32, checked: bool) -> LaneOp {
    let (spread, operator) = match op {
        BinaryOp::Add => (Spread::Carry, b'+'),
        BinaryOp::Sub => (Spread::Carry, b'-'),
        BinaryOp::Mul => (Spread::Product, b'*'),
        BinaryOp::SDiv | BinaryOp::UDiv => return sized(divide(op, bits), bits, bits).checking(b'/'),
        BinaryOp::SRem | BinaryOp::URem => return sized(divide(op, bits), bits, bits).checking(b'%'),
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => (Spread::Moved, 0),
        BinaryOp::And | BinaryOp::Or => (Spread::Masking, 0),
        _ => (Spread::Bitwise, 0),
    };
    let lane_op = match bits {
        _ if checked => overflowing(op, bits).checking(operator),
        64 => wrapping_wide(op),
        _ => wrapping_narrow(op, bits),
    };
    sized(lane_op, bits, bits).spreading(spread)
}

fn wrapping_wide(op: BinaryOp) -> LaneOp {
    match op {
        BinaryOp::Add => LaneOp::binary(u64::wrapping_add),
        BinaryOp::Sub => LaneOp::binary(u64::wrapping_sub),
        BinaryOp::Mul => LaneOp::binary(u64::wrapping_mul),
        BinaryOp::Shl => LaneOp::binary(|a: u64, b: u64| a << (b & 63)),
        BinaryOp::LShr => LaneOp::binary(|a: u64, b: u64| a >> (b & 63)),
        BinaryOp::AShr => LaneOp::binary(|a: i64, b: u64| a >> (b & 63)),
        BinaryOp::And => LaneOp::binary(|a: u64, b: u64| a & b),
        BinaryOp::Or => LaneOp::binary(|a: u64, b: u64| a | b),
        _ => LaneOp::binary(|a: u64, b: u64| a ^ b),
    }
}

fn wrapping_narrow(op: BinaryOp, bits: u32) -> LaneOp {
    let (keep, count, spare) = (low_bits(bits) as u32, bits - 1, 32 - bits);
    match op {
        BinaryOp::Add => LaneOp::binary(move |a: u32, b: u32| a.wrapping_add(b) & keep),
        BinaryOp::Sub => LaneOp::binary(move |a: u32, b: u32| a.wrapping_sub(b) & keep),
        BinaryOp::Mul => LaneOp::binary(move |a: u32, b: u32| a.wrapping_mul(b) & keep),
        BinaryOp::Shl => LaneOp::binary(move |a: u32, b: u32| a.wrapping_shl(b & count) & keep),
        BinaryOp::LShr => LaneOp::binary(move |a: u32, b: u32| a.wrapping_shr(b & count)),
        BinaryOp::AShr => {
            LaneOp::binary(move |a: i32, b: u32| widen(a, spare).wrapping_shr(b & count) as u32 & keep)
        }
        BinaryOp::And => LaneOp::binary(|a: u32, b: u32| a & b),
        BinaryOp::Or => LaneOp::binary(|a: u32, b: u32| a | b),
        _ => LaneOp::binary(|a: u32, b: u32| a ^ b),
    }
}

/// Extends the sign of a word whose top `spare` bits are unused.
#[inline(always)]
fn widen(word: i32, spare: u32) -> i32 {
    word.wrapping_shl(spare).wrapping_shr(spare)
}

/// Signed addition and subtraction, with the overflow tests in a form that vectorises.
macro_rules! overflowing_sum {
    ($op:expr, $ty:ty) => {
        if $op == BinaryOp::Add {
            LaneOp::binary(|a: $ty, b: $ty| {
                let sum = a.wrapping_add(b);
                Checked(sum, (a ^ sum) & (b ^ sum) < 0)
            })
        } else {
            LaneOp::binary(|a: $ty, b: $ty| {
                let difference = a.wrapping_sub(b);
                Checked(difference, (a ^ b) & (a ^ difference) < 0)
            })
        }
    };
}

fn overflowing(op: BinaryOp, bits: u32) -> LaneOp {
    match (op, bits) {
        (BinaryOp::Mul, 64) => LaneOp::binary(|a: i64, b: i64| {
            let (product, overflows) = a.overflowing_mul(b);
            Checked(product, overflows)
        }),
        // A product that wraps is off by at least 2^32, far more than the error of a float.
        (BinaryOp::Mul, 32) => LaneOp::binary(|a: i32, b: i32| {
            let product = a.wrapping_mul(b);
            Checked(product, (a as f32 * b as f32 - product as f32).abs() > 1e9)
        }),
        (_, 64) => overflowing_sum!(op, i64),
        (_, 32) => overflowing_sum!(op, i32),
        // C computes these as `int`, so narrowing the result is no overflow.
        _ => wrapping_narrow(op, bits),
    }
}

/// Divides. A zero divisor counts as 1, and the one quotient that overflows wraps.
fn divide(op: BinaryOp, bits: u32) -> LaneOp {
    let remainder = matches!(op, BinaryOp::SRem | BinaryOp::URem);
    let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
    let (keep, spare) = (low_bits(bits) as u32, 32u32.saturating_sub(bits));
    // Doubles divide 32-bit integers exactly, several at a time. Adding this leaves one in the low bits.
    const INTEGER_ANCHOR: f64 = (3u64 << 51) as f64;
    match (bits, signed) {
        (64, true) => LaneOp::binary(move |a: i64, b: i64| {
            let divisor = if b == 0 { 1 } else { b };
            let result = if remainder { a.wrapping_rem(divisor) } else { a.wrapping_div(divisor) };
            Checked(result, b == 0 || (a == i64::MIN && b == -1))
        }),
        (64, false) => LaneOp::binary(move |a: u64, b: u64| {
            Checked(if remainder { a % b.max(1) } else { a / b.max(1) }, b == 0)
        }),
        (_, true) => LaneOp::binary(move |a: i32, b: i32| {
            let (a, b) = (widen(a, spare), widen(b, spare));
            let divisor = if b == 0 { 1 } else { b };
            let quotient = ((f64::from(a) / f64::from(divisor)).trunc() + INTEGER_ANCHOR).to_bits() as i32;
            let result = if remainder { a.wrapping_sub(quotient.wrapping_mul(divisor)) } else { quotient };
            Checked(result as u32 & keep, (b == 0) | ((a.wrapping_shl(spare) == i32::MIN) & (b == -1)))
        }),
        (_, false) => LaneOp::binary(move |a: u32, b: u32| {
            let quotient = ((f64::from(a) / f64::from(b.max(1))).trunc() + INTEGER_ANCHOR).to_bits() as u32;
            Checked(
                if remainder { a.wrapping_sub(quotient.wrapping_mul(b.max(1))) } else { quotient },
                b == 0,
            )
        }),
    }
}

macro_rules! float_operator {
    ($op:expr, $ty:ty) => {
        match $op {
            BinaryOp::FAdd => LaneOp::binary(|a: $ty, b: $ty| a + b),
            BinaryOp::FSub => LaneOp::binary(|a: $ty, b: $ty| a - b),
            BinaryOp::FMul => LaneOp::binary(|a: $ty, b: $ty| a * b),
            _ => LaneOp::binary(|a: $ty, b: $ty| a / b),
        }
    };
}

fn float_binary(op: BinaryOp, scalar: Scalar) -> LaneOp {
    match scalar {
        Scalar::F32 => float_operator!(op, f32),
        Scalar::F64 => float_operator!(op, f64),
        _ => {
            let double = float_binary(op, Scalar::F64);
            LaneOp::each(&[16; 2], 16, move |a, b, _| {
                HALF.encode(f64::from_bits(double.one(HALF.decode(a).to_bits(), HALF.decode(b).to_bits(), 0)))
            })
        }
    }
}

fn compare_integers(predicate: IntPredicate, bits: u32) -> LaneOp {
    // Each predicate is `==` or a signed `>`, perhaps swapped and negated; flipping the sign bits turns
    // signed order into unsigned order and back.
    let signed = matches!(predicate, IntPredicate::SLt | IntPredicate::SLe);
    let (op, spread) = match (predicate, bits) {
        (IntPredicate::Eq | IntPredicate::Ne, _) => {
            let negated = predicate == IntPredicate::Ne;
            let op = match bits {
                64 => LaneOp::binary(move |a: u64, b: u64| (a == b) != negated),
                _ => LaneOp::binary(move |a: u32, b: u32| (a == b) != negated),
            };
            (op, Spread::Equality)
        }
        (_, 64) => {
            let flip = if signed { 0 } else { i64::MIN };
            let op = match predicate {
                IntPredicate::SLt | IntPredicate::ULt => {
                    LaneOp::binary(move |a: i64, b: i64| a ^ flip < b ^ flip)
                }
                _ => LaneOp::binary(move |a: i64, b: i64| a ^ flip <= b ^ flip),
            };
            (op, Spread::Monotonic { signed })
        }
        _ => {
            let flip = i32::MIN ^ (i32::from(signed) << (bits - 1));
            let op = match predicate {
                IntPredicate::SLt | IntPredicate::ULt => {
                    LaneOp::binary(move |a: i32, b: i32| a ^ flip < b ^ flip)
                }
                _ => LaneOp::binary(move |a: i32, b: i32| a ^ flip <= b ^ flip),
            };
            (op, Spread::Monotonic { signed })
        }
    };
    sized(op, bits, 1).spreading(spread)
}

macro_rules! float_predicate {
    ($predicate:expr, $ty:ty) => {
        match $predicate {
            FloatPredicate::Eq => LaneOp::binary(|a: $ty, b: $ty| a == b),
            FloatPredicate::Ne => LaneOp::binary(|a: $ty, b: $ty| a != b),
            FloatPredicate::Lt => LaneOp::binary(|a: $ty, b: $ty| a < b),
            FloatPredicate::Le => LaneOp::binary(|a: $ty, b: $ty| a <= b),
        }
    };
}

fn compare_floats(predicate: FloatPredicate, scalar: Scalar) -> LaneOp {
    match scalar {
        Scalar::F32 => float_predicate!(predicate, f32),
        Scalar::F64 => float_predicate!(predicate, f64),
        _ => {
            let double = compare_floats(predicate, Scalar::F64);
            LaneOp::each(&[16; 2], 1, move |a, b, _| {
                double.one(HALF.decode(a).to_bits(), HALF.decode(b).to_bits(), 0)
            })
        }
    }
}

fn extend_sign(from: u32, to: u32) -> LaneOp {
    let (spare, keep) = (32 - from, low_bits(to) as u32);
    let op = match to {
        64 => LaneOp::unary(move |a: i32| i64::from(widen(a, spare))),
        _ => LaneOp::unary(move |a: i32| widen(a, spare) as u32 & keep),
    };
    sized(op, from, to)
}

fn field(from: u32, shift: u32, to: u32) -> LaneOp {
    let keep = low_bits(to) as u32;
    let op = match (from, to) {
        (64, _) => LaneOp::unary(move |a: u64| a.wrapping_shr(shift) as u32 & keep),
        (_, 64) => LaneOp::unary(|a: u32| u64::from(a)),
        _ => LaneOp::unary(move |a: u32| a.wrapping_shr(shift) & keep),
    };
    sized(op, from, to)
}

fn precision(scalar: Scalar) -> Precision {
    match scalar {
        Scalar::F16 => Precision::Half,
        Scalar::F32 => Precision::Single,
        _ => Precision::Double,
    }
}

/// Converts to or from a float. A float that an integer cannot hold has no specified result: like hardware,
/// this saturates at 32 or 64 bits and keeps the low ones.
fn convert(cast: CastOp, from: Scalar, to: Scalar) -> LaneOp {
    let (source, target, bits) = (precision(from), precision(to), from.bits());
    let (spare, keep) = (32u32.saturating_sub(bits), low_bits(to.bits()) as u32);
    let each = |function: Box<dyn Fn(u64) -> u64 + Send + Sync>| {
        LaneOp::each(&[bits], to.bits(), move |a, _, _| function(a))
    };
    let op = match (cast, from, to) {
        (CastOp::FloatResize, Scalar::F32, Scalar::F64) => LaneOp::unary(|a: f32| f64::from(a)),
        (CastOp::FloatResize, Scalar::F64, Scalar::F32) => LaneOp::unary(|a: f64| a as f32),
        (CastOp::FloatResize, ..) => each(Box::new(move |a| target.encode(source.decode(a)))),
        (CastOp::FloatToUnsigned, _, Scalar::I64) => each(Box::new(move |a| source.decode(a) as u64)),
        (CastOp::FloatToUnsigned, Scalar::F32, Scalar::I32) => LaneOp::unary(|a: f32| a as u32),
        (CastOp::FloatToUnsigned, _, Scalar::I32) => {
            each(Box::new(move |a| (source.decode(a) as u32).into()))
        }
        (_, _, Scalar::I64) => each(Box::new(move |a| source.decode(a) as i64 as u64)),
        (_, Scalar::F32, _) => LaneOp::unary(move |a: f32| a as i32 as u32 & keep),
        (_, Scalar::F16 | Scalar::F64, _) => each(Box::new(move |a| source.decode(a) as i32 as u64)),
        (CastOp::SignedToFloat, Scalar::I64, Scalar::F32) => LaneOp::unary(|a: i64| a as f32),
        (CastOp::UnsignedToFloat, Scalar::I64, Scalar::F32) => LaneOp::unary(|a: u64| a as f32),
        (CastOp::SignedToFloat, _, Scalar::F32) => LaneOp::unary(move |a: i32| widen(a, spare) as f32),
        (CastOp::UnsignedToFloat, _, Scalar::F32) => LaneOp::unary(|a: u32| a as f32),
        (CastOp::SignedToFloat, _, Scalar::F64) => {
            each(Box::new(move |a| (sign_extend(a, bits) as f64).to_bits()))
        }
        (CastOp::UnsignedToFloat, _, Scalar::F64) => each(Box::new(|a| (a as f64).to_bits())),
        (CastOp::SignedToFloat, ..) => each(Box::new(move |a| {
            let a = sign_extend(a, bits);
            target.round(a < 0, a.unsigned_abs(), 0, Rounding::NearestEven)
        })),
        _ => each(Box::new(move |a| target.round(false, a, 0, Rounding::NearestEven))),
    };
    sized(op, bits, to.bits())
}

fn index(bits: u32, signed: bool, scale: i64, offset: u64) -> LaneOp {
    let shift = scale.trailing_zeros();
    let add = move |base: u64, bytes: i64| base.wrapping_add(offset).wrapping_add_signed(bytes);
    match (bits, signed, scale.count_ones() == 1) {
        (64, _, true) => LaneOp::binary(move |base: u64, at: i64| add(base, at.wrapping_shl(shift))),
        (64, _, false) => LaneOp::binary(move |base: u64, at: i64| add(base, at.wrapping_mul(scale))),
        (_, true, true) => {
            LaneOp::binary(move |base: u64, at: i32| add(base, i64::from(at).wrapping_shl(shift)))
        }
        (_, true, false) => {
            LaneOp::binary(move |base: u64, at: i32| add(base, i64::from(at).wrapping_mul(scale)))
        }
        (_, false, true) => {
            LaneOp::binary(move |base: u64, at: u32| add(base, i64::from(at).wrapping_shl(shift)))
        }
        (_, false, false) => {
            LaneOp::binary(move |base: u64, at: u32| add(base, i64::from(at).wrapping_mul(scale)))
        }
    }
}
