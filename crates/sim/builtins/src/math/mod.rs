//! The math, common and relational functions of floating-point values.
//!
//! Every precision is computed in `double` and rounded once, which leaves `float` and `half` results
//! within a hair of half an ULP. The `native_` and `half_` forms are the full-precision functions.

mod double;
pub mod shortcut;

use std::f64::consts::PI;

use crate::float::Precision;

/// A function of exact values. Integer operands and results are whole numbers.
pub(crate) type RealFn = fn([f64; 3]) -> f64;

/// A function that depends on its operands' format, of their bit patterns.
pub(crate) type PatternFn = fn(Precision, [u64; 3]) -> u64;

/// A relational function.
pub(crate) type TestFn = fn(Precision, f64, f64) -> bool;

/// The greater operand, or the one that is not NaN.
#[inline(always)]
pub fn fmax<T: PartialOrd>(x: T, y: T) -> T {
    if x < y || x.partial_cmp(&x).is_none() { y } else { x }
}

/// The lesser operand, or the one that is not NaN.
#[inline(always)]
pub fn fmin<T: PartialOrd>(x: T, y: T) -> T {
    if y < x || x.partial_cmp(&x).is_none() { y } else { x }
}

/// The full-precision function that `name` stands for: itself, unless it is a `native_` or `half_` form.
pub fn full_precision_name(name: &str) -> &str {
    const REDUCED: [&str; 14] = [
        "cos", "divide", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "recip", "rsqrt", "sin",
        "sqrt", "tan",
    ];
    let stem = name.strip_prefix("native_").or_else(|| name.strip_prefix("half_"));
    stem.filter(|stem| REDUCED.contains(stem)).unwrap_or(name)
}

/// The function of values called `name`, and its number of operands.
pub(crate) fn find_real(name: &str) -> Option<(usize, RealFn)> {
    Some(match name {
        "acos" => (1, |[x, ..]| libm::acos(x)),
        "acosh" => (1, |[x, ..]| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        "acospi" => (1, |[x, ..]| libm::acos(x) / PI),
        "asin" => (1, |[x, ..]| libm::asin(x)),
        "asinh" => (1, |[x, ..]| libm::asinh(x)),
        "asinpi" => (1, |[x, ..]| libm::asin(x) / PI),
        "atan" => (1, |[x, ..]| libm::atan(x)),
        "atanh" => (1, |[x, ..]| libm::atanh(x)),
        "atanpi" => (1, |[x, ..]| libm::atan(x) / PI),
        "cbrt" => (1, |[x, ..]| libm::cbrt(x)),
        "ceil" => (1, |[x, ..]| x.ceil()),
        "cos" => (1, |[x, ..]| libm::cos(x)),
        "cosh" => (1, |[x, ..]| libm::cosh(x)),
        "cospi" => (1, |[x, ..]| double::cospi(x)),
        "degrees" => (1, |[x, ..]| x.to_degrees()),
        "erf" => (1, |[x, ..]| libm::erf(x)),
        "erfc" => (1, |[x, ..]| libm::erfc(x)),
        "exp" => (1, |[x, ..]| libm::exp(x)),
        "exp2" => (1, |[x, ..]| libm::exp2(x)),
        // libm's own exp10 reaches 4 ULP, and the limit is 3.
        "exp10" => (1, |[x, ..]| libm::pow(10.0, x)),
        "expm1" => (1, |[x, ..]| libm::expm1(x)),
        "floor" => (1, |[x, ..]| x.floor()),
        "frexp" => (1, |[x, ..]| libm::frexp(x).0),
        "ilogb" => (1, |[x, ..]| double::ilogb(x).into()),
        "lgamma" | "lgamma_r" => (1, |[x, ..]| libm::lgamma(x)),
        "log" => (1, |[x, ..]| libm::log(x)),
        "log2" => (1, |[x, ..]| libm::log2(x)),
        "log10" => (1, |[x, ..]| libm::log10(x)),
        "log1p" => (1, |[x, ..]| libm::log1p(x)),
        "logb" => (1, |[x, ..]| double::logb(x)),
        "modf" => (1, |[x, ..]| libm::modf(x).0),
        "radians" => (1, |[x, ..]| x.to_radians()),
        "recip" => (1, |[x, ..]| x.recip()),
        "rint" => (1, |[x, ..]| x.round_ties_even()),
        "round" => (1, |[x, ..]| x.round()),
        "rsqrt" => (1, |[x, ..]| x.sqrt().recip()),
        "sign" => (1, |[x, ..]| double::sign(x)),
        "sin" | "sincos" => (1, |[x, ..]| libm::sin(x)),
        "sinh" => (1, |[x, ..]| libm::sinh(x)),
        "sinpi" => (1, |[x, ..]| double::sinpi(x)),
        "sqrt" => (1, |[x, ..]| x.sqrt()),
        "tan" => (1, |[x, ..]| libm::tan(x)),
        "tanh" => (1, |[x, ..]| libm::tanh(x)),
        "tanpi" => (1, |[x, ..]| double::tanpi(x)),
        "tgamma" => (1, |[x, ..]| libm::tgamma(x)),
        "trunc" => (1, |[x, ..]| x.trunc()),

        "atan2" => (2, |[y, x, _]| libm::atan2(y, x)),
        "atan2pi" => (2, |[y, x, _]| libm::atan2(y, x) / PI),
        "divide" => (2, |[x, y, _]| x / y),
        "fdim" => (2, |[x, y, _]| if x <= y { 0.0 } else { x - y }),
        "fmax" | "max" => (2, |[x, y, _]| fmax(x, y)),
        "fmin" | "min" => (2, |[x, y, _]| fmin(x, y)),
        "fmod" => (2, |[x, y, _]| libm::fmod(x, y)),
        "hypot" => (2, |[x, y, _]| libm::hypot(x, y)),
        "ldexp" => (2, |[x, n, _]| libm::scalbn(x, n as i32)),
        "maxmag" => (2, |[x, y, _]| double::maxmag(x, y)),
        "minmag" => (2, |[x, y, _]| double::minmag(x, y)),
        "pow" | "pown" => (2, |[x, y, _]| libm::pow(x, y)),
        "powr" => (2, |[x, y, _]| double::powr(x, y)),
        "remainder" | "remquo" => (2, |[x, y, _]| libm::remainder(x, y)),
        "rootn" => (2, |[x, n, _]| double::rootn(x, n)),
        "step" => (2, |[edge, x, _]| if x < edge { 0.0 } else { 1.0 }),

        "clamp" => (3, |[x, least, greatest]| fmin(fmax(x, least), greatest)),
        "mix" => (3, |[x, y, amount]| x + (y - x) * amount),
        "smoothstep" => (3, |[low, high, x]| double::smoothstep(low, high, x)),
        _ => return None,
    })
}

/// What the function called `name` stores through its pointer: the number of operands that it is a
/// function of, whether it is an `int`, and the function.
pub(crate) fn find_stored(name: &str) -> Option<(usize, bool, RealFn)> {
    Some(match name {
        "fract" => (1, false, |[x, ..]| x.floor()),
        "modf" => (1, false, |[x, ..]| x.trunc()),
        "sincos" => (1, false, |[x, ..]| libm::cos(x)),
        "frexp" => (1, true, |[x, ..]| libm::frexp(x).1.into()),
        "lgamma_r" => (1, true, |[x, ..]| double::gamma_sign(x).into()),
        "remquo" => (2, true, |[x, y, _]| (libm::remquo(x, y).1 % 128).into()),
        _ => return None,
    })
}

/// The function of bit patterns called `name`, and its number of operands.
pub(crate) fn find_pattern(name: &str) -> Option<(usize, PatternFn)> {
    Some(match name {
        "fabs" => (1, |format, [x, ..]| x & !format.sign_mask()),
        "fract" => (1, |format, [x, ..]| fract(format, x)),
        "copysign" => (2, |format, [x, y, _]| x & !format.sign_mask() | y & format.sign_mask()),
        "nextafter" => (2, |format, [x, y, _]| nextafter(format, x, y)),
        "fma" | "mad" => (3, fma),
        _ => return None,
    })
}

/// The relational function called `name`, and its number of operands.
pub(crate) fn find_test(name: &str) -> Option<(usize, TestFn)> {
    Some(match name {
        "isfinite" => (1, |_, x, _| x.is_finite()),
        "isinf" => (1, |_, x, _| x.is_infinite()),
        "isnan" => (1, |_, x, _| x.is_nan()),
        "isnormal" => {
            (1, |format, x, _| x.is_finite() && x.abs() >= format.decode(1 << format.fraction_bits()))
        }
        "signbit" => (1, |_, x, _| x.is_sign_negative()),
        "isequal" => (2, |_, x, y| x == y),
        "isnotequal" => (2, |_, x, y| x != y),
        "isgreater" => (2, |_, x, y| x > y),
        "isgreaterequal" => (2, |_, x, y| x >= y),
        "isless" => (2, |_, x, y| x < y),
        "islessequal" => (2, |_, x, y| x <= y),
        "islessgreater" => (2, |_, x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        "isordered" => (2, |_, x, y| x.partial_cmp(&y).is_some()),
        "isunordered" => (2, |_, x, y| x.partial_cmp(&y).is_none()),
        _ => return None,
    })
}

fn fma(format: Precision, operands: [u64; 3]) -> u64 {
    if format == Precision::Single {
        // Going through double would round twice. With half, a sum is inexact in double only when it is
        // far from any tie.
        let [x, y, z] = operands.map(|pattern| f32::from_bits(pattern as u32));
        return x.mul_add(y, z).to_bits().into();
    }
    let [x, y, z] = operands.map(|pattern| format.decode(pattern));
    format.encode(x.mul_add(y, z))
}

fn fract(format: Precision, pattern: u64) -> u64 {
    let x = format.decode(pattern);
    if x == 0.0 || x.is_infinite() {
        pattern & format.sign_mask()
    } else if x.is_nan() {
        format.encode(x)
    } else {
        let just_below_one = format.encode(1.0) - 1;
        format.encode(x - x.floor()).min(just_below_one)
    }
}

fn nextafter(format: Precision, from: u64, toward: u64) -> u64 {
    let (x, y) = (format.decode(from), format.decode(toward));
    if x.is_nan() || y.is_nan() {
        format.encode(x + y)
    } else if x == y {
        toward
    } else if x == 0.0 {
        toward & format.sign_mask() | 1
    } else if (x < y) == (x > 0.0) {
        from + 1
    } else {
        from - 1
    }
}
