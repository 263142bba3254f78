//! SIMD loops for the functions and types that kernels spend their time in.
//!
//! Each computes the same bits as its [`Elementwise`](clscope_builtins::Elementwise), which serves every
//! other overload at the cost of a call for each lane. A loop costs compile time, so only common ones are here.

use clscope_builtins::math::{fmax, fmin, shortcut};
use clscope_builtins::{Integer, Scalar};

use crate::lane_op::{LaneOp, Spread};

/// Evaluates `$body` with `$name` standing for the unsigned Rust type of so many bits.
macro_rules! with_unsigned {
    ($bits:expr, $name:ident => $body:expr) => {
        match $bits {
            8 => {
                type $name = u8;
                $body
            }
            16 => {
                type $name = u16;
                $body
            }
            32 => {
                type $name = u32;
                $body
            }
            _ => {
                type $name = u64;
                $body
            }
        }
    };
}

/// Evaluates `$body` with `$name` standing for the Rust type of an [`Integer`].
macro_rules! with_integer {
    ($integer:expr, $name:ident => $body:expr) => {
        match ($integer.signed, $integer.bits) {
            (true, 8) => { type $name = i8; $body }
            (true, 16) => { type $name = i16; $body }
            (true, 32) => { type $name = i32; $body }
            (true, _) => { type $name = i64; $body }
            (false, bits) => $crate::builtins::loops::with_unsigned!(bits, $name => $body),
        }
    };
}
pub(super) use {with_integer, with_unsigned};

/// The loop for the function called `name` whose operands all have the type `scalar`.
pub(super) fn find(name: &str, scalar: Scalar) -> Option<LaneOp> {
    match scalar {
        _ if name == "bitselect" => {
            let op = with_unsigned!(scalar.bits(), T => LaneOp::ternary(|x: T, y: T, mask: T| x & !mask | y & mask));
            Some(op.spreading(Spread::Masking))
        }
        Scalar::Int(integer) => of_integers(name, integer),
        Scalar::FLOAT => of_either_precision!(name, f32).or_else(|| of_floats(name)),
        Scalar::DOUBLE => of_either_precision!(name, f64),
        Scalar::Float(_) => None,
    }
}

/// `min`
pub(super) fn lesser(integer: Integer) -> LaneOp {
    with_integer!(integer, T => LaneOp::binary(T::min))
        .spreading(Spread::Monotonic { signed: integer.signed })
}

/// `max`
pub(super) fn greater(integer: Integer) -> LaneOp {
    with_integer!(integer, T => LaneOp::binary(T::max))
        .spreading(Spread::Monotonic { signed: integer.signed })
}

/// `rotate`
pub(super) fn rotate(bits: u32) -> LaneOp {
    with_unsigned!(bits, T => LaneOp::binary(|x: T, count: T| x.rotate_left(count as _)))
        .spreading(Spread::Moved)
}

fn of_integers(name: &str, integer: Integer) -> Option<LaneOp> {
    Some(match (name, Scalar::Int(integer)) {
        ("min", _) => lesser(integer),
        ("max", _) => greater(integer),
        ("rotate", _) => rotate(integer.bits),
        ("mul24", Scalar::INT | Scalar::UINT) => LaneOp::binary(u32::wrapping_mul).spreading(Spread::Product),
        ("mad24", Scalar::INT | Scalar::UINT) => {
            LaneOp::ternary(|x: u32, y: u32, z: u32| x.wrapping_mul(y).wrapping_add(z))
        }
        ("mul_hi", Scalar::INT) => {
            LaneOp::binary(|x: i32, y: i32| ((i64::from(x) * i64::from(y)) >> 32) as i32)
        }
        ("mul_hi", Scalar::UINT) => {
            LaneOp::binary(|x: u32, y: u32| ((u64::from(x) * u64::from(y)) >> 32) as u32)
        }
        ("mul_hi", Scalar::ULONG) => {
            LaneOp::binary(|x: u64, y: u64| ((u128::from(x) * u128::from(y)) >> 64) as u64)
        }
        ("popcount", Scalar::INT | Scalar::UINT) => LaneOp::unary(u32::count_ones),
        ("popcount", Scalar::LONG | Scalar::ULONG) => LaneOp::unary(|x: u64| u64::from(x.count_ones())),
        ("clz", Scalar::INT | Scalar::UINT) => LaneOp::unary(u32::leading_zeros),
        ("abs", Scalar::INT) => LaneOp::unary(i32::unsigned_abs),
        ("abs_diff", Scalar::INT) => LaneOp::binary(i32::abs_diff),
        ("abs_diff", Scalar::UCHAR) => LaneOp::binary(u8::abs_diff),
        ("add_sat", Scalar::UCHAR) => LaneOp::binary(u8::saturating_add),
        ("sub_sat", Scalar::UCHAR) => LaneOp::binary(u8::saturating_sub),
        _ => return None,
    })
}

/// The loops that `float` and `double` both have.
macro_rules! of_either_precision {
    ($name:expr, $real:ty) => {
        match $name {
            "fma" | "mad" => Some(LaneOp::ternary(<$real>::mul_add)),
            "fabs" => Some(LaneOp::unary(<$real>::abs).spreading(Spread::Masking)),
            "copysign" => Some(LaneOp::binary(<$real>::copysign).spreading(Spread::Masking)),
            "fmin" | "min" => Some(LaneOp::binary(fmin::<$real>)),
            "fmax" | "max" => Some(LaneOp::binary(fmax::<$real>)),
            "clamp" => Some(LaneOp::ternary(|x: $real, least, greatest| fmin(fmax(x, least), greatest))),
            "sqrt" => Some(LaneOp::unary(<$real>::sqrt)),
            "rsqrt" => Some(LaneOp::unary(|x: $real| f64::from(x).sqrt().recip() as $real)),
            "floor" => Some(LaneOp::unary(<$real>::floor)),
            "ceil" => Some(LaneOp::unary(<$real>::ceil)),
            "rint" => Some(LaneOp::unary(<$real>::round_ties_even)),
            _ => None,
        }
    };
}
use of_either_precision;

fn of_floats(name: &str) -> Option<LaneOp> {
    Some(match name {
        "trunc" => LaneOp::unary(f32::trunc),
        "round" => LaneOp::unary(f32::round),
        "recip" => LaneOp::unary(f32::recip),
        "divide" => LaneOp::binary(|x: f32, y: f32| x / y),
        "step" => LaneOp::binary(|edge: f32, x: f32| if x < edge { 0f32 } else { 1.0 }),
        "mix" => LaneOp::ternary(|x: f32, y: f32, amount: f32| {
            (f64::from(x) + (f64::from(y) - f64::from(x)) * f64::from(amount)) as f32
        }),
        _ => return None,
    })
}

/// The loop of a `float` function's shortcut, which gives NaN for the arguments that it does not cover.
pub(super) fn find_shortcut(name: &str) -> Option<LaneOp> {
    Some(match name {
        "sin" | "sincos" => LaneOp::unary(shortcut::sin),
        "cos" => LaneOp::unary(shortcut::cos),
        "tan" => LaneOp::unary(shortcut::tan),
        "tanh" => LaneOp::unary(shortcut::tanh),
        "exp" => LaneOp::unary(shortcut::exp),
        "exp2" => LaneOp::unary(shortcut::exp2),
        "exp10" => LaneOp::unary(shortcut::exp10),
        "log" => LaneOp::unary(shortcut::log),
        "log2" => LaneOp::unary(shortcut::log2),
        "log10" => LaneOp::unary(shortcut::log10),
        "pow" | "powr" => LaneOp::binary(shortcut::pow),
        _ => return None,
    })
}
