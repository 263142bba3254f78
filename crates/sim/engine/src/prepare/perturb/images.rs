//! Puts errors on the coordinates and colours of images.
//!
//! The specification bounds the conversions of channels. It says nothing of the precision of a linear filter or of
//! normalised coordinates, so those get an allowance: texture units place a point to 1/256 of an element.

use clscope_builtins::float::Precision;
use clscope_builtins::image::{ChannelType, FilterMode, Format, ImageDesc, Sampler, TexelKind};

use super::copies::Copies;
use super::noise::{self, Draw, Errors};
use super::{Perturbation, edit_steps};
use crate::lanes::op::LaneOp;
use crate::prepare::code::{ItemFunction, Op};
use crate::prepare::draft::Draft;
use crate::prepare::subnormals::Subnormals;

/// The positions within an element that a texture unit tells apart.
const POSITIONS: f32 = 256.0;
/// The allowance for a filtered colour, besides that for its position. Its weights have 8 bits too.
const FILTER_ERROR: f32 = 1.0 / 512.0;
/// A write may be 0.6 from the exact value of a normalised channel, where rounding to nearest is 0.5 from it.
const WRITE_ERROR: f32 = 0.1;

pub(super) fn perturb(
    draft: &mut Draft,
    copies: &Copies,
    perturbation: Perturbation,
    images: &[Option<ImageDesc>],
) {
    let Perturbation { seed, errors, subnormals, .. } = perturbation;
    edit_steps(draft, |editor, step| {
        let Some(Op::PerItem(op)) = step.op() else { return };
        let (function, arguments) = (op.function, op.arguments.clone());
        let (ItemFunction::ReadImage(kind) | ItemFunction::WriteImage(kind)) = function else { return };
        let shapes: Vec<_> =
            copies.arguments_of(step.inputs[1]).filter_map(|index| *images.get(index)?).collect();
        let is_read = matches!(function, ItemFunction::ReadImage(_));
        let sampler = arguments.get(2).filter(|_| is_read).map(|&(_, first)| step.inputs[first]);

        let (coordinate, first) = arguments[1];
        if let Some(sampler) = sampler.filter(|_| coordinate.scalar.is_float() && errors != Errors::None) {
            for axis in 0..usize::from(coordinate.width) {
                let sampled = shapes.iter().filter(|shape| axis < shape.image_type.dimensions());
                if let Some(size) = sampled.map(|shape| shape.extent()[axis]).min() {
                    let op = shift(size, Draw::new(errors, seed, axis as u64).unbiased());
                    editor.change_input(&mut step.inputs[first + axis], op, &[sampler]);
                }
            }
        }
        if kind != TexelKind::Float {
            return;
        }
        let mut formats: Vec<_> = shapes.iter().map(|shape| shape.format).collect();
        formats.dedup();
        let colors = if is_read { &mut step.outputs[..] } else { &mut step.inputs[arguments[2].1..] };
        for (color, component) in colors.iter_mut().zip(0..) {
            let draw = Draw::new(errors, seed, 4 + component);
            let mut changes = Vec::new();
            for &format in &formats {
                changes.extend(flush(format).filter(|_| subnormals == Subnormals::Flushed));
                let converted = if is_read {
                    read(format, component, errors, draw)
                } else {
                    write(format, component, draw)
                };
                changes.extend(converted.filter(|_| errors != Errors::None));
            }
            for op in changes {
                if is_read {
                    editor.change_output(color, op, &[])
                } else {
                    editor.change_input(color, op, &[])
                }
            }
            if let Some(sampler) = sampler.filter(|_| coordinate.scalar.is_float() && errors != Errors::None)
            {
                let is_normalised =
                    formats.iter().any(|format| levels(format.channel_type, component).is_some());
                editor.change_output(color, filter(is_normalised, draw.unbiased()), &[sampler]);
            }
        }
    });
}

fn of_floats(function: impl Fn(f32) -> f32 + Send + Sync + 'static) -> LaneOp {
    LaneOp::each(&[32], 32, move |x, _, _| function(f32::from_bits(x as u32)).to_bits().into())
}

fn with_sampler(function: impl Fn(f32, Sampler) -> f32 + Send + Sync + 'static) -> LaneOp {
    LaneOp::each(&[32, 64], 32, move |x, flags, _| {
        function(f32::from_bits(x as u32), Sampler::from_bits(flags as u32)).to_bits().into()
    })
}

/// Moves a coordinate along an axis of `size` elements, unless every device finds its place exactly.
fn shift(size: usize, draw: Draw) -> LaneOp {
    with_sampler(move |point, Sampler { normalized, filter, .. }| {
        let scale = if normalized { size as f32 } else { 1.0 };
        let is_on_grid =
            (point * scale * POSITIONS).fract() == 0.0 && (!normalized || size.is_power_of_two());
        let is_exact = is_on_grid || !normalized && filter == FilterMode::Nearest;
        let error = (1.0 / (POSITIONS * scale)).max(4.0 * f32::EPSILON * point.abs());
        if is_exact { point } else { point + draw.factor(point, 0.0) * error }
    })
}

fn filter(is_normalised: bool, draw: Draw) -> LaneOp {
    with_sampler(move |value, sampler| {
        let error = FILTER_ERROR * if is_normalised { 1.0 } else { value.abs() };
        let is_filtered = sampler.filter == FilterMode::Linear && value.is_finite();
        if is_filtered { value + draw.factor(value, 0.0) * error } else { value }
    })
}

/// The stored value that stands for 1 in a component of a normalised type.
fn levels(channel_type: ChannelType, component: u64) -> Option<f32> {
    Some(match channel_type {
        ChannelType::SnormInt8 => 127.0,
        ChannelType::SnormInt16 => 32767.0,
        ChannelType::UnormInt8 => 255.0,
        ChannelType::UnormInt16 => 65535.0,
        ChannelType::UnormShort565 if component == 1 => 63.0,
        ChannelType::UnormShort565 | ChannelType::UnormShort555 => 31.0,
        ChannelType::UnormInt1010102 if component == 3 => 3.0,
        ChannelType::UnormInt101010 | ChannelType::UnormInt1010102 => 1023.0,
        _ => return None,
    })
}

fn flush(format: Format) -> Option<LaneOp> {
    const LEAST_NORMAL_HALF: f32 = 1.0 / 16384.0;
    match format.channel_type {
        ChannelType::Float => Some(noise::flush(Precision::Single)),
        ChannelType::HalfFloat => {
            Some(of_floats(|value| if value.abs() < LEAST_NORMAL_HALF { 0.0 } else { value }))
        }
        _ => None,
    }
}

/// A normalised channel is read to 1.5 units in the last place, and an sRGB one to half of a stored unit. The ends of
/// the range are exact.
fn read(format: Format, component: u64, errors: Errors, draw: Draw) -> Option<LaneOp> {
    let levels = levels(format.channel_type, component)?;
    let relative = errors.ulps(1.5, Precision::Single) as f32 * f32::EPSILON;
    let is_srgb = format.order.is_srgb() && component != 3;
    Some(of_floats(move |value| {
        let slope = || (2.28 * value.powf(0.583)).max(1.0 / 12.92);
        let error = if is_srgb { 0.5 / levels * slope() } else { relative * value.abs() };
        if value == 0.0 || value.abs() == 1.0 { value } else { value + draw.factor(value, 0.0) * error }
    }))
}

/// A normalised channel may be rounded loosely, and a `half` toward zero.
fn write(format: Format, component: u64, draw: Draw) -> Option<LaneOp> {
    if format.channel_type == ChannelType::HalfFloat {
        const DROPPED_BITS: u32 = (1 << 13) - 1;
        return Some(of_floats(move |value| {
            let is_cut = value.is_finite() && (draw.factor(value, 0.0) < 0.0) != (value < 0.0);
            if is_cut {
                f32::from_bits(value.to_bits() & !DROPPED_BITS).clamp(-65504.0, 65504.0)
            } else {
                value
            }
        }));
    }
    let error = WRITE_ERROR / levels(format.channel_type, component)?;
    Some(of_floats(move |value| value + draw.factor(value, 0.0) * error))
}
