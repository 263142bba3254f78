//! Integer arithmetic on constants. An operation that would be a fault is not folded, so that it runs.

use clscope_ir::{BinaryOp, CastOp, IntPredicate, Scalar};

/// The zero-extended bits of an integer, read as signed.
pub(crate) fn sign_extend(bits: u64, scalar: Scalar) -> i64 {
    let unused = 64 - scalar.bits();
    (bits << unused).cast_signed() >> unused
}

/// The result of an operation. The caller must drop the bits above the type's width.
pub(crate) fn binary(op: BinaryOp, no_signed_wrap: bool, scalar: Scalar, a: u64, b: u64) -> Option<u64> {
    let (signed_a, signed_b) = (i128::from(sign_extend(a, scalar)), i128::from(sign_extend(b, scalar)));
    let fits = |exact: i128| i128::from(sign_extend(exact as u64, scalar)) == exact;
    let wrapped = |exact: i128| (!no_signed_wrap || fits(exact)).then_some(exact as u64);
    let quotient = || signed_a.checked_div(signed_b).filter(|&exact| fits(exact));
    let count = b % u64::from(scalar.bits());
    match op {
        BinaryOp::Add => wrapped(signed_a + signed_b),
        BinaryOp::Sub => wrapped(signed_a - signed_b),
        BinaryOp::Mul => wrapped(signed_a * signed_b),
        BinaryOp::SDiv => quotient().map(|exact| exact as u64),
        BinaryOp::SRem => quotient().map(|_| (signed_a % signed_b) as u64),
        BinaryOp::UDiv => a.checked_div(b),
        BinaryOp::URem => a.checked_rem(b),
        BinaryOp::Shl => Some(a << count),
        BinaryOp::LShr => Some(a >> count),
        BinaryOp::AShr => Some((signed_a >> count) as u64),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => Some(a | b),
        BinaryOp::Xor => Some(a ^ b),
        BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv => None,
    }
}

pub(crate) fn compare(predicate: IntPredicate, scalar: Scalar, a: u64, b: u64) -> bool {
    match predicate {
        IntPredicate::Eq => a == b,
        IntPredicate::Ne => a != b,
        IntPredicate::SLt => sign_extend(a, scalar) < sign_extend(b, scalar),
        IntPredicate::SLe => sign_extend(a, scalar) <= sign_extend(b, scalar),
        IntPredicate::ULt => a < b,
        IntPredicate::ULe => a <= b,
    }
}

/// The result of a cast. The caller must drop the bits above the new type's width.
pub(super) fn cast(op: CastOp, from: Scalar, bits: u64) -> Option<u64> {
    match op {
        CastOp::Truncate | CastOp::ZeroExtend => Some(bits),
        CastOp::SignExtend => Some(sign_extend(bits, from).cast_unsigned()),
        _ => None,
    }
}
