//! The math functions against `pxfm`, whose `double` results are correctly rounded.

use std::f64::consts::FRAC_PI_2;

use clscope_builtins::Scalar;
use clscope_builtins::float::Precision;
use proptest::prelude::any;

use crate::{PRECISIONS, call, same, samples};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// Each function with the specification's limit for `double`, in ULP.
const UNARY: &[(&str, f64, Unary)] = &[
    ("acos", 4.0, pxfm::f_acos),
    ("acosh", 4.0, pxfm::f_acosh),
    ("acospi", 5.0, pxfm::f_acospi),
    ("asin", 4.0, pxfm::f_asin),
    ("asinh", 4.0, pxfm::f_asinh),
    ("asinpi", 5.0, pxfm::f_asinpi),
    ("atan", 5.0, pxfm::f_atan),
    ("atanh", 5.0, pxfm::f_atanh),
    ("atanpi", 5.0, pxfm::f_atanpi),
    ("cbrt", 2.0, pxfm::f_cbrt),
    ("cos", 4.0, pxfm::f_cos),
    ("cosh", 4.0, pxfm::f_cosh),
    ("cospi", 4.0, pxfm::f_cospi),
    ("erf", 16.0, pxfm::f_erf),
    ("erfc", 16.0, pxfm::f_erfc),
    ("exp", 3.0, pxfm::f_exp),
    ("exp2", 3.0, pxfm::f_exp2),
    ("exp10", 3.0, pxfm::f_exp10),
    ("expm1", 3.0, pxfm::f_expm1),
    ("log", 3.0, pxfm::f_log),
    ("log2", 3.0, pxfm::f_log2),
    ("log10", 3.0, pxfm::f_log10),
    ("log1p", 2.0, pxfm::f_log1p),
    ("rsqrt", 2.0, pxfm::f_rsqrt),
    ("sin", 4.0, pxfm::f_sin),
    ("sinh", 4.0, pxfm::f_sinh),
    ("sinpi", 4.0, pxfm::f_sinpi),
    ("tan", 5.0, pxfm::f_tan),
    ("tanh", 5.0, pxfm::f_tanh),
    ("tanpi", 6.0, pxfm::f_tanpi),
    ("tgamma", 16.0, pxfm::f_tgamma),
];

const BINARY: &[(&str, f64, Binary)] = &[
    ("atan2", 6.0, pxfm::f_atan2),
    ("atan2pi", 6.0, pxfm::f_atan2pi),
    ("hypot", 4.0, pxfm::f_hypot),
    ("pow", 16.0, pxfm::f_pow),
];

/// Patterns from the whole range, from the range where most functions do something, and beside the
/// multiples of π/2.
fn arguments(precision: Precision) -> Vec<u64> {
    let anywhere = samples(any::<u64>(), 1000).into_iter().map(|bits| bits >> (64 - precision.bits()));
    let moderate =
        samples((-2.0..2.0, -14..11), 2000).into_iter().map(|(x, scale): (f64, _)| x * 2f64.powi(scale));
    let quarter_turns = samples(0..700_000, 200).into_iter().map(|turns| f64::from(turns) * FRAC_PI_2);
    anywhere.chain(moderate.chain(quarter_turns).map(|x| precision.encode(x))).collect()
}

/// Asserts that `found` is within the limit of `expected`, which is itself half an ULP of `double` off.
/// Lower precisions are held to what the crate's documentation says, which is far stricter than required.
fn assert_close(
    precision: Precision,
    found: u64,
    expected: f64,
    double_limit: f64,
    call: &dyn Fn() -> String,
) {
    let limit = if precision == Precision::Double { double_limit - 0.5 } else { 0.501 };
    let (found, rounded) = (precision.decode(found), precision.encode(expected.abs()));
    if found == precision.decode(precision.encode(expected)) || same(found, expected) {
        return;
    }
    let ulp = precision.decode(rounded + 1) - precision.decode(rounded);
    let error = (found - expected).abs() / ulp;
    assert!(error <= limit, "{precision:?} {} = {found:e}, not {expected:e}: {error} ULP", call());
}

#[test]
fn unary_functions_are_within_their_limits() {
    for precision in PRECISIONS {
        let arguments = arguments(precision);
        for &(name, limit, oracle) in UNARY {
            for &pattern in &arguments {
                let x = precision.decode(pattern);
                let found = call(name, &[(Scalar::Float(precision), pattern)]);
                assert_close(precision, found, oracle(x), limit, &|| format!("{name}({x:e})"));
            }
        }
    }
}

#[test]
fn binary_functions_are_within_their_limits() {
    for precision in PRECISIONS {
        let (scalar, arguments) = (Scalar::Float(precision), arguments(precision));
        for &(name, limit, oracle) in BINARY {
            for (&first, &second) in arguments.iter().zip(arguments.iter().rev().skip(100)) {
                let (x, y) = (precision.decode(first), precision.decode(second));
                let found = call(name, &[(scalar, first), (scalar, second)]);
                assert_close(precision, found, oracle(x, y), limit, &|| format!("{name}({x:e}, {y:e})"));
            }
        }
    }
}

#[test]
fn rootn_undoes_exact_powers_at_every_magnitude() {
    for (base, n, position) in samples((1..128, 1..8i32, -1.0..1.0), 3000) {
        let scale = (position * 960.0 / f64::from(n)) as i32;
        let root = f64::from(base) * 2f64.powi(scale);
        for (n, expected) in [(n, root), (-n, root.recip())] {
            let power = root.powi(n.abs());
            let found = call("rootn", &[(Scalar::DOUBLE, power.to_bits()), (Scalar::INT, (n as u32).into())]);
            assert_close(Precision::Double, found, expected, 3.0, &|| format!("rootn({power:e}, {n})"));
        }
    }
}

#[test]
fn fma_of_floats_rounds_once() {
    // The product is 1 + 2^-11 + 2^-24, a tie that only the tiny addend breaks.
    let factor = (Scalar::FLOAT, (1.0 + 2f32.powi(-12)).to_bits().into());
    let addend = (Scalar::FLOAT, 2f32.powi(-80).to_bits().into());
    let expected = 1.0 + 2f32.powi(-11) + 2f32.powi(-23);
    assert_eq!(call("fma", &[factor, factor, addend]), u64::from(expected.to_bits()));
}
