//! Puts errors on the coordinates and colours of images.
//!
//! The specification bounds the conversions of channels. It says nothing of the precision of a linear filter or of
//! normalised coordinates, so those get an allowance: texture units place a point to 1/256 of an element.

use clscope_builtins::float::Precision;
use clscope_builtins::image::{ChannelType, FilterMode, Format, ImageDesc, Sampler, TexelKind};
use smallvec::SmallVec;

use super::copies::Copies;
use super::noise::{self, Draw, Errors};
use super::{Editor, Perturbation, edit_steps};
use crate::lanes::op::LaneOp;
use crate::prepare::code::{Input, ItemFunction, Op, PerItemOp};
use crate::prepare::draft::{Action, Draft, Step};
use crate::prepare::subnormals::Subnormals;

/// The positions within an element that a texture unit tells apart.
const POSITIONS: f32 = 256.0;
/// The weights of a filter have 8 bits too, and each is rounded. This much weight goes to one element, or is taken
/// from it.
const MOVED_WEIGHT: f32 = 3.0 / POSITIONS;
/// A write may be 0.6 from the exact value of a normalised channel, where rounding to nearest is 0.5 from it.
const WRITE_ERROR: f32 = 0.1;

pub(super) fn perturb(
    draft: &mut Draft,
    copies: &Copies,
    perturbation: Perturbation,
    images: &[Option<ImageDesc>],
) {
    edit_steps(draft, |editor, step| {
        let Some(Op::PerItem(op)) = step.op() else { return };
        let (function, arguments) = (op.function, op.arguments.clone());
        let shapes = || copies.arguments_of(step.inputs[1]).filter_map(|index| *images.get(index)?).collect();
        let access = match function {
            ItemFunction::ReadImage(_) | ItemFunction::WriteImage(_) => {
                Access { perturbation, shapes: shapes() }
            }
            _ => return,
        };
        match function {
            ItemFunction::ReadImage(kind) => {
                if kind == TexelKind::Float {
                    for (color, component) in step.outputs.iter_mut().zip(0..) {
                        access
                            .conversions(component, read)
                            .for_each(|op| editor.change_output(color, op, &[]));
                    }
                }
                if arguments[1].0.scalar.is_float() && perturbation.errors != Errors::None {
                    access.sampling(editor, step);
                }
            }
            ItemFunction::WriteImage(TexelKind::Float) => {
                for (color, component) in step.inputs[arguments[2].1..].iter_mut().zip(0..) {
                    access.conversions(component, write).for_each(|op| editor.change_input(color, op, &[]));
                }
            }
            _ => {}
        }
    });
}

/// A read or a write.
struct Access {
    perturbation: Perturbation,
    /// The images that it may be of.
    shapes: Vec<ImageDesc>,
}

impl Access {
    fn draw(&self, key: u64) -> Draw {
        Draw::new(self.perturbation.errors, self.perturbation.seed, key)
    }

    /// The steps that give a component of a colour the errors of its conversion, which `convert` knows.
    fn conversions(
        &self,
        component: u64,
        convert: fn(Format, u64, Errors, Draw) -> Option<LaneOp>,
    ) -> impl Iterator<Item = LaneOp> {
        let Perturbation { errors, subnormals, .. } = self.perturbation;
        let mut formats: Vec<_> = self.shapes.iter().map(|shape| shape.format).collect();
        formats.dedup();
        let draw = self.draw(component);
        formats.into_iter().flat_map(move |format| {
            let flush = flush(format).filter(|_| subnormals == Subnormals::Flushed);
            flush
                .into_iter()
                .chain(convert(format, component, errors, draw).filter(|_| errors != Errors::None))
        })
    }

    /// Moves the point of a read. If it is filtered, one of the elements around it is read too, and gets more or
    /// less weight.
    fn sampling(&self, editor: &mut Editor<'_>, step: &mut Step) {
        let Some(Op::PerItem(op)) = step.op() else { return };
        let &[_, (coordinate, first), (_, sampler)] = &op.arguments[..] else { return };
        let (copy, sampler) = (PerItemOp { arguments: op.arguments.clone(), ..**op }, step.inputs[sampler]);
        let is_nearest = |flags| Sampler::from_bits(flags as u32).filter == FilterMode::Nearest;
        let is_filtered = matches!(op.function, ItemFunction::ReadImage(TexelKind::Float))
            && !matches!(editor.slots[sampler.index()].input, Some(Input::Constant(flags)) if is_nearest(flags));
        let mut inputs = step.inputs.clone();
        for axis in 0..usize::from(coordinate.width) {
            let sampled = self.shapes.iter().filter(|shape| axis < shape.image_type.dimensions());
            let Some(size) = sampled.map(|shape| shape.extent()[axis]).min() else { continue };
            let [for_shift, for_corner] = [4, 8].map(|key| self.draw(key + axis as u64).unbiased());
            editor.change_input(&mut step.inputs[first + axis], shift(size, for_shift), &[sampler]);
            if is_filtered {
                editor.change_input(&mut inputs[first + axis], corner(size, for_corner), &[sampler]);
            }
        }
        if !is_filtered {
            return;
        }
        let outputs: SmallVec<_> = step.outputs.iter().map(|_| editor.slot(32)).collect();
        for ((color, &corner), component) in step.outputs.iter_mut().zip(&outputs).zip(0..) {
            let bounds = self.shapes.iter().map(|shape| filter_precision(shape.format, component));
            let precision = bounds.fold([0.0_f32; 2], |all, own| [all[0].max(own[0]), all[1].max(own[1])]);
            editor.change_output(
                color,
                filter(precision, self.draw(12 + component).unbiased()),
                &[corner, sampler],
            );
        }
        editor.before.push(Step {
            action: Action::Run(Op::PerItem(Box::new(copy))),
            site: step.site,
            outputs,
            inputs,
        });
    }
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

/// Moves a coordinate to the centre of one of the two elements that a linear filter blends there.
fn corner(size: usize, draw: Draw) -> LaneOp {
    with_sampler(move |point, sampler| {
        let scale = if sampler.normalized { size as f32 } else { 1.0 };
        let centred = point * scale - 0.5;
        let element = if draw.factor(point, 0.0) < 0.0 { centred.floor() } else { centred.ceil() };
        if sampler.filter == FilterMode::Linear { (element + 0.5) / scale } else { point }
    })
}

/// The absolute and the relative error of the arithmetic of a filter, which may be little better than the format.
fn filter_precision(format: Format, component: u64) -> [f32; 2] {
    match levels(format.channel_type, component) {
        Some(levels) => [0.5 / levels, 0.0],
        None if format.channel_type == ChannelType::HalfFloat => [0.0, 1.0 / 1024.0],
        None => [0.0, 1.0 / 65536.0],
    }
}

/// A filtered colour, that of one of its elements, the sampler -> the colour with an error.
fn filter([absolute, relative]: [f32; 2], draw: Draw) -> LaneOp {
    LaneOp::each(&[32, 32, 64], 32, move |bits, corner, flags| {
        let [value, corner] = [bits, corner].map(|bits| f32::from_bits(bits as u32));
        let error = MOVED_WEIGHT * (corner - value).abs() + absolute + relative * value.abs();
        let is_filtered = Sampler::from_bits(flags as u32).filter == FilterMode::Linear && error.is_finite();
        if is_filtered { (value + draw.factor(value, corner) * error).to_bits().into() } else { bits }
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
fn write(format: Format, component: u64, _: Errors, draw: Draw) -> Option<LaneOp> {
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
