//! 128-bit integers, as vectors of a low and a high half.
//!
//! OpenCL C reserves `long long`, and clang gives it 128 bits. Few programs mean to use it, but any
//! expression with a literal such as `1ULL` does. Usually only the low half is needed, and the operations
//! for the high one are removed later as dead.

use clscope_ir::{BinaryOp, CastOp, Component, FloatPredicate, IntPredicate, Op, Scalar, Type, ValueId};

use super::function::{I64, Lowered, Translator};
use crate::llvm::{Operand, Result, Ty, WIDE, malformed, unsupported};

const F64: Type = Type::scalar(Scalar::F64);

/// Whether a 128-bit value is known to be a 64-bit one, zero-extended or sign-extended.
#[derive(Clone, Copy, Default)]
pub(super) struct Fits {
    pub unsigned: bool,
    pub signed: bool,
}

#[derive(Clone, Copy)]
struct Halves {
    low: ValueId,
    high: ValueId,
}

impl<'a> Translator<'a, '_> {
    fn split(&mut self, operand: &Operand<'a>) -> Result<(Halves, Fits)> {
        let Lowered { value, fits, .. } = self.lowered(operand)?;
        let mut half = |index| self.compose(I64, vec![Component { value, index }]);
        Ok((Halves { low: half(0)?, high: half(1)? }, fits))
    }

    fn join(&mut self, Halves { low, high }: Halves) -> Result<ValueId> {
        self.compose(WIDE, [low, high].map(|value| Component { value, index: 0 }).into())
    }

    fn extend(&mut self, low: ValueId, signed: bool) -> Halves {
        let high =
            if signed { self.apply_number(BinaryOp::AShr, low, 63) } else { self.draft.number(I64, 0) };
        Halves { low, high }
    }

    fn each(&mut self, op: BinaryOp, a: Halves, b: Halves) -> Halves {
        Halves { low: self.apply(op, a.low, b.low), high: self.apply(op, a.high, b.high) }
    }

    fn choose(&mut self, condition: ValueId, then: Halves, otherwise: Halves) -> Halves {
        let mut half = |then, otherwise| self.emit(I64, Op::Select { condition, then, otherwise });
        Halves { low: half(then.low, otherwise.low), high: half(then.high, otherwise.high) }
    }

    fn is_nonzero(&mut self, value: ValueId) -> ValueId {
        let zero = self.draft.number(I64, 0);
        self.compare_int(IntPredicate::Ne, value, zero)
    }

    /// `Add` or `Sub`.
    fn sum(&mut self, op: BinaryOp, a: Halves, b: Halves) -> Halves {
        let Halves { low, high } = self.each(op, a, b);
        let carries =
            self.compare_int(IntPredicate::ULt, if op == BinaryOp::Add { low } else { a.low }, b.low);
        let carry = self.resize(carries, I64);
        Halves { low, high: self.apply(op, high, carry) }
    }

    /// Negates if `sign` is all ones, and not if it is zero.
    fn apply_sign(&mut self, value: Halves, sign: ValueId) -> Halves {
        let sign = Halves { low: sign, high: sign };
        let flipped = self.each(BinaryOp::Xor, value, sign);
        self.sum(BinaryOp::Sub, flipped, sign)
    }

    /// The magnitude and the sign.
    fn magnitude(&mut self, value: Halves, signed: bool) -> (Halves, ValueId) {
        let sign = self.extend(value.high, signed).high;
        (self.apply_sign(value, sign), sign)
    }

    /// Long multiplication in 32-bit digits. Unlike a call to `mul_hi`, it disappears if it is not needed.
    fn product(&mut self, a: Halves, b: Halves) -> Halves {
        let lower = |this: &mut Self, value| this.apply_number(BinaryOp::And, value, u32::MAX.into());
        let upper = |this: &mut Self, value| this.apply_number(BinaryOp::LShr, value, 32);
        let multiply_add = |this: &mut Self, x, y, addend| {
            let product = this.apply(BinaryOp::Mul, x, y);
            this.apply(BinaryOp::Add, product, addend)
        };
        let (a0, a1, b0, b1) =
            (lower(self, a.low), upper(self, a.low), lower(self, b.low), upper(self, b.low));
        let lowest = self.apply(BinaryOp::Mul, a0, b0);
        let carry = upper(self, lowest);
        let first = multiply_add(self, a1, b0, carry);
        let (digit, first_carry) = (lower(self, first), upper(self, first));
        let second = multiply_add(self, a0, b1, digit);
        let second_carry = upper(self, second);
        let carries = self.apply(BinaryOp::Add, first_carry, second_carry);
        let terms = [(a1, b1), (a.low, b.high), (a.high, b.low)];
        let high = terms.into_iter().fold(carries, |sum, (x, y)| multiply_add(self, x, y, sum));
        Halves { low: self.apply(BinaryOp::Mul, a.low, b.low), high }
    }

    fn shift(&mut self, op: BinaryOp, value: Halves, count: ValueId) -> Halves {
        let fill = self.extend(value.high, op == BinaryOp::AShr).high;
        let (near, far) = if op == BinaryOp::Shl {
            let low = self.apply(op, value.low, count);
            let high = self.funnel([op, BinaryOp::LShr], value.high, value.low, count);
            (Halves { low, high }, Halves { low: fill, high: low })
        } else {
            let high = self.apply(op, value.high, count);
            let low = self.funnel([BinaryOp::LShr, BinaryOp::Shl], value.low, value.high, count);
            (Halves { low, high }, Halves { low: high, high: fill })
        };
        let whole_halves = self.apply_number(BinaryOp::And, count, 64);
        let is_far = self.is_nonzero(whole_halves);
        self.choose(is_far, far, near)
    }

    /// Applies a predicate other than `Eq` and `Ne`.
    fn is_ordered(&mut self, predicate: IntPredicate, a: Halves, b: Halves) -> ValueId {
        let is_strict = matches!(predicate, IntPredicate::SLt | IntPredicate::ULt);
        let then =
            self.compare_int(if is_strict { IntPredicate::ULt } else { IntPredicate::ULe }, a.low, b.low);
        let otherwise = self.compare_int(predicate, a.high, b.high);
        let condition = self.compare_int(IntPredicate::Eq, a.high, b.high);
        self.emit(self.draft.ty(then), Op::Select { condition, then, otherwise })
    }

    /// The quotient and the remainder, a bit at a time and without a branch.
    fn long_division(&mut self, dividend: Halves, divisor: Halves) -> (Halves, Halves) {
        // This one real division is there to be reported if the divisor is zero.
        let (zero, any_bits) =
            (self.draft.number(I64, 0), self.apply(BinaryOp::Or, divisor.low, divisor.high));
        self.apply(BinaryOp::UDiv, zero, any_bits);
        let (mut quotient, mut remainder) = (dividend, self.extend(zero, false));
        for _ in 0..128 {
            let next_bit = self.apply_number(BinaryOp::LShr, quotient.high, 63);
            remainder = self.sum(BinaryOp::Add, remainder, remainder);
            remainder.low = self.apply(BinaryOp::Or, remainder.low, next_bit);
            let goes = self.is_ordered(IntPredicate::ULe, divisor, remainder);
            let reduced = self.sum(BinaryOp::Sub, remainder, divisor);
            remainder = self.choose(goes, reduced, remainder);
            let digit = self.resize(goes, I64);
            quotient = self.sum(BinaryOp::Add, quotient, quotient);
            quotient.low = self.apply(BinaryOp::Or, quotient.low, digit);
        }
        (quotient, remainder)
    }

    fn divide(&mut self, op: BinaryOp, a: Halves, b: Halves) -> Halves {
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let ((dividend, dividend_sign), (divisor, divisor_sign)) =
            (self.magnitude(a, signed), self.magnitude(b, signed));
        let (quotient, remainder) = self.long_division(dividend, divisor);
        if matches!(op, BinaryOp::SRem | BinaryOp::URem) {
            return self.apply_sign(remainder, dividend_sign);
        }
        let sign = self.apply(BinaryOp::Xor, dividend_sign, divisor_sign);
        self.apply_sign(quotient, sign)
    }

    pub fn wide_binary(&mut self, op: BinaryOp, left: &Operand<'a>, right: &Operand<'a>) -> Result<Lowered> {
        let ((a, a_fits), (b, b_fits)) = (self.split(left)?, self.split(right)?);
        let both =
            Fits { unsigned: a_fits.unsigned && b_fits.unsigned, signed: a_fits.signed && b_fits.signed };
        let is_signed_division = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let (result, fits) = match op {
            BinaryOp::And => {
                (self.each(op, a, b), Fits { unsigned: a_fits.unsigned || b_fits.unsigned, ..both })
            }
            BinaryOp::Or | BinaryOp::Xor => (self.each(op, a, b), both),
            BinaryOp::Add | BinaryOp::Sub => (self.sum(op, a, b), Fits::default()),
            BinaryOp::Mul => (self.product(a, b), Fits::default()),
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => (self.shift(op, a, b.low), Fits::default()),
            _ if both.unsigned => {
                let op = if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
                    BinaryOp::UDiv
                } else {
                    BinaryOp::URem
                };
                let low = self.apply(op, a.low, b.low);
                (self.extend(low, false), Fits { unsigned: true, signed: false })
            }
            // A positive divisor rules out the one quotient that would overflow.
            _ if is_signed_division && both.signed && b_fits.unsigned => {
                let low = self.apply(op, a.low, b.low);
                (self.extend(low, true), Fits { unsigned: false, signed: true })
            }
            _ => (self.divide(op, a, b), Fits::default()),
        };
        Ok(Lowered { fits, ..self.join(result)?.into() })
    }

    pub fn wide_compare(
        &mut self,
        predicate: IntPredicate,
        left: &Operand<'a>,
        right: &Operand<'a>,
    ) -> Result<ValueId> {
        let (a, b) = (self.split(left)?.0, self.split(right)?.0);
        if !matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) {
            return Ok(self.is_ordered(predicate, a, b));
        }
        let Halves { low, high } = self.each(BinaryOp::Xor, a, b);
        let (difference, zero) = (self.apply(BinaryOp::Or, low, high), self.draft.number(I64, 0));
        Ok(self.compare_int(predicate, difference, zero))
    }

    /// A conversion from or to 128 bits, other than `bitcast`.
    pub fn wide_cast(&mut self, name: &str, operand: &Operand<'a>, to: &Ty<'a>) -> Result<Lowered> {
        if let Ty::Value(to) = *to {
            let (value, _) = self.split(operand)?;
            return Ok(match name {
                "trunc" => self.resize(value.low, to),
                "sitofp" | "uitofp" => self.wide_to_float(value, name == "sitofp", to)?,
                _ => return unsupported(format_args!("`{name}` of a 128-bit integer")),
            }
            .into());
        }
        let (value, is_narrow) = (self.value(operand)?, operand.ty != Ty::Value(I64));
        let (low, signed) = match name {
            "zext" => (self.resize(value, I64), false),
            "sext" if is_narrow => (self.emit(I64, Op::Cast(CastOp::SignExtend, value)), true),
            "sext" => (value, true),
            "ptrtoint" => (self.emit(I64, Op::Cast(CastOp::PointerToInt, value)), false),
            "fptosi" | "fptoui" => return self.float_to_wide(value).map(Lowered::from),
            _ => return malformed(format_args!("`{name}` to a 128-bit integer")),
        };
        let halves = self.extend(low, signed);
        let fits = Fits { unsigned: !signed, signed: signed || name == "zext" && is_narrow };
        Ok(Lowered { fits, ..self.join(halves)?.into() })
    }

    /// Converts the top 64 significant bits, with the lowest set if any below is, so that it rounds once.
    fn wide_to_float(&mut self, value: Halves, signed: bool, to: Type) -> Result<ValueId> {
        let (value, sign) = self.magnitude(value, signed);
        let (all, zeros) = (self.draft.number(I64, 64), self.library_call("clz", false, &[value.high])?);
        let excess = self.apply(BinaryOp::Sub, all, zeros);
        let top = self.shift(BinaryOp::LShr, value, excess).low;
        let dropped = self.shift(BinaryOp::Shl, value, zeros).low;
        let is_inexact = self.is_nonzero(dropped);
        let sticky = self.resize(is_inexact, I64);
        let rounded = self.apply(BinaryOp::Or, top, sticky);
        let rounded = self.emit(to, Op::Cast(CastOp::UnsignedToFloat, rounded));
        // The scale is ±2^excess, put together as a `double`.
        let biased = self.apply_number(BinaryOp::Add, excess, 1023);
        let (exponent, sign_bit) =
            (self.apply_number(BinaryOp::Shl, biased, 52), self.apply_number(BinaryOp::Shl, sign, 63));
        let scale = self.apply(BinaryOp::Or, exponent, sign_bit);
        let scale = self.emit(F64, Op::Cast(CastOp::Bitcast, scale));
        let scale = self.resize_float(scale, to);
        Ok(self.apply(BinaryOp::FMul, rounded, scale))
    }

    fn float_to_wide(&mut self, value: ValueId) -> Result<ValueId> {
        let (value, zero) = (self.resize_float(value, F64), self.draft.number(F64, 0));
        let is_negative = self.compare_float(FloatPredicate::Lt, value, zero);
        let sign = self.emit(I64, Op::Cast(CastOp::SignExtend, is_negative));
        let magnitude = self.library_call("fabs", true, &[value])?;
        let half_range = 2_f64.powi(64).to_bits();
        let scaled = self.apply_number(BinaryOp::FDiv, magnitude, half_range);
        let unit = self.draft.number(F64, half_range);
        let rest = self.library_call("fmod", true, &[magnitude, unit])?;
        let [low, high] = [rest, scaled].map(|part| self.emit(I64, Op::Cast(CastOp::FloatToUnsigned, part)));
        let result = self.apply_sign(Halves { low, high }, sign);
        self.join(result)
    }

    fn resize_float(&mut self, value: ValueId, to: Type) -> ValueId {
        if self.draft.ty(value) == to { value } else { self.emit(to, Op::Cast(CastOp::FloatResize, value)) }
    }
}
