//! Conversions. The common ones are put together from SIMD loops; the rest call [`Conversion::apply`].

use clscope_builtins::float::{Rounding, half_from_f64, half_to_f32};
use clscope_builtins::{Conversion, Integer, Scalar};

use super::loops::{self, with_integer, with_unsigned};
use super::{elementwise, ir_scalar};
use crate::emit::{Emit, Slot};
use crate::lane_op::{LaneOp, Spread};

/// Converts one component.
pub(super) fn apply(emit: &mut dyn Emit, conversion: Conversion, mut value: Slot) -> Slot {
    let Conversion { from, to, rounding, saturate } = conversion;
    let nearest = rounding == Rounding::NearestEven;
    let op = match (from, to) {
        _ if from == to => return value,
        (Scalar::Int(from), Scalar::Int(to)) => {
            if saturate {
                value = clamp_to_range(emit, from, to, value);
            }
            return resize(emit, from, to, value);
        }
        (Scalar::FLOAT, Scalar::Int(to)) => {
            value = round(emit, from, rounding, value);
            with_integer!(to, T => LaneOp::unary(|x: f32| x as T))
        }
        (Scalar::DOUBLE, Scalar::INT) => {
            value = round(emit, from, rounding, value);
            LaneOp::unary(|x: f64| x as i32)
        }
        (Scalar::Int(from), Scalar::FLOAT) if nearest => {
            with_integer!(from, T => LaneOp::unary(|x: T| x as f32))
        }
        (Scalar::INT, Scalar::DOUBLE) => LaneOp::unary(|x: i32| f64::from(x)),
        (Scalar::FLOAT, Scalar::DOUBLE) => LaneOp::unary(|x: f32| f64::from(x)),
        (Scalar::DOUBLE, Scalar::FLOAT) if nearest => LaneOp::unary(|x: f64| x as f32),
        (Scalar::HALF, Scalar::FLOAT) => LaneOp::unary(half_to_f32),
        (Scalar::FLOAT, Scalar::HALF) if nearest => LaneOp::unary(|x: f32| half_from_f64(x.into())),
        _ => elementwise::general(&[from], conversion.into()),
    };
    emit.apply(&op, &[value])
}

/// Converts as a cast does.
pub(super) fn cast(emit: &mut dyn Emit, from: Scalar, to: Scalar, value: Slot) -> Slot {
    apply(emit, Conversion::cast(from, to), value)
}

/// Truncates or extends an integer.
pub(super) fn resize(emit: &mut dyn Emit, from: Integer, to: Integer, value: Slot) -> Slot {
    if from.bits == to.bits {
        return value;
    }
    let op = with_integer!(from, Source => with_unsigned!(to.bits, Target => LaneOp::unary(|x: Source| x as Target)));
    emit.apply(&op.spreading(Spread::Moved), &[value])
}

/// The value of type `from` that is nearest to `value` and within the range of `to`.
fn clamp_to_range(emit: &mut dyn Emit, from: Integer, to: Integer, mut value: Slot) -> Slot {
    let scalar = ir_scalar(Scalar::Int(from));
    if from.min() < to.min() {
        let least = emit.constant(scalar, from.wrap(to.min()));
        value = emit.apply(&loops::greater(from), &[value, least]);
    }
    if from.max() > to.max() {
        let greatest = emit.constant(scalar, from.wrap(to.max()));
        value = emit.apply(&loops::lesser(from), &[value, greatest]);
    }
    value
}

/// A floating-point value whose truncation is `value` rounded to an integer.
fn round(emit: &mut dyn Emit, scalar: Scalar, rounding: Rounding, value: Slot) -> Slot {
    let name = match rounding {
        Rounding::TowardZero => return value,
        Rounding::NearestEven => "rint",
        Rounding::TowardPositive => "ceil",
        Rounding::TowardNegative => "floor",
    };
    emit.apply(&loops::find(name, scalar).expect("float and double have loops for rounding"), &[value])
}
