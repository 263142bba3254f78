//! How far each function may be off: the specification's bounds, and an allowance where it gives none.

use clscope_builtins::Elementwise;
use clscope_builtins::float::Precision;
use clscope_ir::FloatMode;
use clscope_ir::builtin::{BuiltinFn, Domain, ErrorBound, Math, Operation};

use super::noise::{Bound, Exactness};

/// The relative error that is allowed to a `native_` function. It is that of x86's reciprocal instructions.
const NATIVE_ERROR: f64 = 1.5 / 4096.0;
/// The same for a relaxed function of `double`, which may lose half of its bits.
const RELAXED_DOUBLE_ERROR: f64 = 1.0 / (1 << 25) as f64;
/// The absolute error of a relaxed sine or cosine.
const ANGLE_ERROR: f64 = 1.0 / 2048.0;
/// The absolute error of a relaxed logarithm near 1, and of the functions that are derived from one.
const LOGARITHM_ERROR: f64 = 1.0 / (1 << 21) as f64;
const EPSILON: f64 = f32::EPSILON as f64;

fn ulps(ulps: f64) -> Bound {
    Bound { ulps, ..Bound::default() }
}

/// The bound of `x / y`, unless that is correctly rounded.
pub(super) fn of_division(precision: Precision, mode: FloatMode) -> Option<Bound> {
    let limit = match precision {
        Precision::Half => 1.0,
        _ if mode.intersects(FloatMode::RECIPROCAL | FloatMode::APPROXIMATE_FUNCTIONS) => 2.5,
        Precision::Single if !mode.contains(FloatMode::CORRECTLY_ROUNDED_DIVIDE_SQRT) => 2.5,
        _ => return None,
    };
    Some(Bound { exactness: Exactness::Quotient, ..ulps(limit) })
}

/// The bound of a geometric function of the widest vectors, in units in the last place.
pub(super) fn of_geometric(function: BuiltinFn) -> f64 {
    match function.definition.properties.error {
        ErrorBound::UlpByWidth(base, per_component) => base + 4.0 * per_component,
        _ => 0.0,
    }
}

/// Whether a function may take subnormal values to be zero on any device, as the `half_` and `native_` ones may.
pub(super) fn may_flush(function: Elementwise) -> bool {
    let properties = &function.function().definition.properties;
    properties.domain == Domain::DeviceDefined || properties.error == ErrorBound::Ulp(8192.0)
}

/// The bound of a function whose result has this precision, unless it is correctly rounded.
pub(super) fn of_function(function: Elementwise, precision: Precision, mode: FloatMode) -> Option<Bound> {
    let Operation::Math(math) = function.operation() else { return None };
    let properties = &function.function().definition.properties;
    let is_relaxed = mode.contains(FloatMode::APPROXIMATE_FUNCTIONS);
    let epsilon = 1.0 / (1_u64 << precision.fraction_bits()) as f64;
    let strict = match properties.error {
        _ if properties.domain == Domain::DeviceDefined => return Some(finish(math, native(math))),
        _ if math == Math::Sqrt && !is_relaxed && !may_flush(function) && rounds_roots(precision, mode) => {
            return None;
        }
        ErrorBound::Ulp(limit) if precision == Precision::Half => ulps(if limit < 16.0 { 2.0 } else { 4.0 }),
        ErrorBound::Ulp(limit) => ulps(limit),
        // The table's figure is for `float` and for operands near 1. The rest is the rounding of the definition.
        ErrorBound::Absolute(limit) => Bound {
            absolute: if precision == Precision::Single { limit } else { 4.0 * epsilon },
            absolute_by_size: if math == Math::Mix { 2.0 * epsilon } else { 0.0 },
            ..ulps(2.0)
        },
        // Only `lgamma` is left, which cancels near its zeros.
        ErrorBound::Unspecified => Bound { absolute: 16.0 * epsilon, ..ulps(16.0) },
        _ => return None,
    };
    // The table of relaxed functions binds only from OpenCL C 2.0 on, and drivers use their native ones.
    let is_approximated = is_relaxed
        && matches!(properties.error, ErrorBound::Ulp(_) | ErrorBound::Unspecified)
        && !matches!(math, Math::Sqrt | Math::Degrees | Math::Radians);
    let bound = match (precision, relaxed(math)) {
        (Precision::Single, bound) if is_approximated => {
            let bound = bound.unwrap_or(strict);
            if bound.ulps.max(strict.ulps) < 4096.0 {
                native(math)
            } else {
                Bound { ulps: bound.ulps.max(strict.ulps), ..bound }
            }
        }
        (Precision::Double, _) if is_approximated => Bound { relative: RELAXED_DOUBLE_ERROR, ..strict },
        _ => strict,
    };
    Some(finish(math, bound))
}

fn rounds_roots(precision: Precision, mode: FloatMode) -> bool {
    match precision {
        Precision::Half => false,
        Precision::Single => mode.contains(FloatMode::CORRECTLY_ROUNDED_DIVIDE_SQRT),
        Precision::Double => true,
    }
}

fn finish(math: Math, bound: Bound) -> Bound {
    let underflows = matches!(
        math,
        Math::Exp | Math::Exp2 | Math::Exp10 | Math::Pow | Math::Pown | Math::Powr | Math::Erfc
    );
    Bound { exactness: if underflows { Exactness::Underflows } else { Exactness::Zeros }, ..bound }
}

/// The allowance for a `native_` function. It has those errors of its relaxed form too that grow with the operand
/// or do not shrink with the result.
fn native(math: Math) -> Bound {
    match math {
        Math::Sin | Math::Cos | Math::Sincos | Math::Sinpi | Math::Cospi => relaxed(math).unwrap_or_default(),
        _ => Bound { ulps: 0.0, relative: NATIVE_ERROR, ..relaxed(math).unwrap_or_default() },
    }
}

/// Beyond π the specification says only that the error is larger. A reduction of the angle in `float` loses this much.
fn angle() -> Bound {
    Bound { absolute: ANGLE_ERROR, absolute_by_size: EPSILON, ..Bound::default() }
}

/// The bound of a `float` function with `-cl-unsafe-math-optimizations`, if that loosens it.
fn relaxed(math: Math) -> Option<Bound> {
    Some(match math {
        Math::Sin | Math::Cos | Math::Sincos => angle(),
        Math::Sinpi | Math::Cospi => Bound { absolute_by_size: 4.0 * EPSILON, ..angle() },
        Math::Tan | Math::Tanpi => Bound { ulps: 8192.0, steepness: 2.0, ..angle() },
        Math::Acos | Math::Asin | Math::Atan => ulps(4096.0),
        Math::Exp | Math::Exp2 => Bound { ulps_by_size: 2.0, ..ulps(3.0) },
        Math::Log | Math::Log2 | Math::Log10 => Bound { absolute: LOGARITHM_ERROR, ..ulps(3.0) },
        Math::Acosh | Math::Asinh | Math::Atanh | Math::Expm1 | Math::Log1p | Math::Sinh | Math::Tanh => {
            Bound { absolute: LOGARITHM_ERROR, ..ulps(8192.0) }
        }
        Math::Acospi
        | Math::Asinpi
        | Math::Atanpi
        | Math::Atan2
        | Math::Atan2pi
        | Math::Cbrt
        | Math::Cosh
        | Math::Exp10
        | Math::Pow
        | Math::Pown
        | Math::Powr
        | Math::Rootn => ulps(8192.0),
        _ => return None,
    })
}
