//! The integer functions, computed on values wide enough that nothing overflows on the way.

use crate::Integer;

/// An integer function of its first operand's type and its operands' values. The caller wraps the result.
pub(crate) type IntegerFn = fn(Integer, [i128; 3]) -> i128;

/// The integer function called `name`, and its number of operands.
pub(crate) fn find(name: &str) -> Option<(usize, IntegerFn)> {
    Some(match name {
        "abs" => (1, |_, [x, ..]| x.abs()),
        "clz" => (1, |ty, [x, ..]| (ty.wrap(x).leading_zeros() - (64 - ty.bits)).into()),
        "ctz" => (1, |ty, [x, ..]| x.trailing_zeros().min(ty.bits).into()),
        "popcount" => (1, |ty, [x, ..]| ty.wrap(x).count_ones().into()),
        "abs_diff" => (2, |_, [x, y, _]| (x - y).abs()),
        "add_sat" => (2, |ty, [x, y, _]| ty.saturate(x + y)),
        "sub_sat" => (2, |ty, [x, y, _]| ty.saturate(x - y)),
        "hadd" => (2, |_, [x, y, _]| (x + y) >> 1),
        "rhadd" => (2, |_, [x, y, _]| (x + y + 1) >> 1),
        "max" => (2, |_, [x, y, _]| x.max(y)),
        "min" => (2, |_, [x, y, _]| x.min(y)),
        "mul_hi" => (2, |ty, [x, y, _]| multiply_high(ty, x, y)),
        "rotate" => (2, |ty, [x, count, _]| rotate(ty, x, count)),
        "upsample" => (2, |ty, [high, low, _]| high << ty.bits | low),
        "clamp" => (3, |_, [x, least, greatest]| x.max(least).min(greatest)),
        "mad_hi" => (3, |ty, [x, y, z]| multiply_high(ty, x, y) + z),
        "mad_sat" => (3, |ty, [x, y, z]| ty.saturate(x.saturating_mul(y).saturating_add(z))),
        // Operands past 24 bits are left to the implementation. These use all 32, as CPU drivers do.
        "mul24" => (2, |_, [x, y, _]| x * y),
        "mad24" => (3, |_, [x, y, z]| x * y + z),
        _ => return None,
    })
}

fn multiply_high(ty: Integer, x: i128, y: i128) -> i128 {
    // Only the product of two `ulong` values can wrap, and all of its 128 bits are still right.
    x.wrapping_mul(y) >> ty.bits
}

fn rotate(ty: Integer, x: i128, count: i128) -> i128 {
    let shifted = i128::from(ty.wrap(x)) << (count as u32 % ty.bits);
    shifted | shifted >> ty.bits
}
