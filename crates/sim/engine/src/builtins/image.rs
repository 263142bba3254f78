//! Reading, writing and querying images. Each element goes through the engine's checked memory, which
//! finds races and forbidden accesses, and definedness is followed for each channel.

use clscope_builtins::Scalar;
use clscope_builtins::image::{ChannelOrder, Color, Coordinate, ImageDesc, OutsideImage, Sampler, TexelKind};
use clscope_findings::{AccessKind, Bounds, Detail, Violation};
use clscope_ir::{ArgType, ImageKind, Type};

use super::{Call, Lowered, Unknown, convert, ir_scalar, require};
use crate::emit::{Datum, Emit, Item, Operand};

// The arguments of the bodies below.
const IMAGE: usize = 0;
const COORDINATE: usize = 1;
const SAMPLER: usize = 2;
const COLOR: usize = 2;

pub(super) fn read(emit: &mut dyn Emit, call: Call) -> Lowered {
    let sampler = match (&call.builtin.parameters[..], call.arguments) {
        ([_, ArgType::Sampler, _], [_, sampler, _]) => Some(sampler),
        ([_, _], _) => None,
        _ => return Err(Unknown),
    };
    let access = TexelAccess::new(call, AccessKind::Read, call.arguments.len() - 1)?;
    let (texel, width) = (access.texel, call.result(access.texel)?.width);
    require(width <= 4 && (sampler.is_some() || !access.real_coordinate))?;
    let mut arguments = access.arguments(emit, call);
    arguments.extend(sampler.map(|sampler| emit.require_defined(sampler)));

    let sampled = sampler.is_some();
    let body = move |item: &mut dyn Item| {
        let sampler = sampled.then(|| Sampler::from_bits(item.get(SAMPLER, 0).bits as u32));
        let color = access.read(item, sampler).unwrap_or_default();
        for (index, &component) in color.iter().enumerate().take(width.into()) {
            item.set(index, component);
        }
    };
    let wide = widened(texel);
    let color = emit.per_item(&arguments, Some(Type { scalar: ir_scalar(wide), width }), Box::new(body));
    call.returning(
        texel,
        color.ok_or(Unknown)?.slots.iter().map(|&slot| convert::cast(emit, wide, texel, slot)),
    )
}

pub(super) fn write(emit: &mut dyn Emit, call: Call) -> Lowered {
    let ([_, _, color], None) = (call.arguments, call.builtin.result) else { return Err(Unknown) };
    let access = TexelAccess::new(call, AccessKind::Write, 1)?;
    require(
        call.component(COLOR)? == access.texel && !access.real_coordinate && matches!(color.ty.width, 1 | 4),
    )?;
    let mut arguments = access.arguments(emit, call);
    let wide = widened(access.texel);
    let components = (0..4).map(|index| convert::cast(emit, access.texel, wide, color.component(index)));
    arguments.push(Operand::new(ir_scalar(wide), components));
    Ok(emit.per_item(&arguments, None, Box::new(move |item| access.write(item))))
}

pub(super) fn query(emit: &mut dyn Emit, call: Call) -> Lowered {
    let ([ArgType::Image(..)], Some(result)) = (&call.builtin.parameters[..], call.builtin.result) else {
        return Err(Unknown);
    };
    require(result.scalar.is_integer() && result.width <= 4)?;
    let answer: fn(&ImageDesc, usize) -> usize = match call.name() {
        "get_image_width" => |image, _| image.width,
        "get_image_height" => |image, _| image.height,
        "get_image_depth" => |image, _| image.depth,
        "get_image_array_size" => |image, _| image.array_size,
        "get_image_dim" => |image, component| [image.width, image.height, image.depth, 0][component],
        // The `CLK_` constants have the values of the host's.
        "get_image_channel_order" => |image, _| image.format.order.to_cl() as usize,
        "get_image_channel_data_type" => |image, _| image.format.channel_type.to_cl() as usize,
        _ => return Err(Unknown),
    };
    let body = move |item: &mut dyn Item| {
        let Some(image) = item.image(IMAGE) else { return };
        for component in 0..usize::from(result.width) {
            item.set(component, Datum::defined(answer(&image, component) as u64));
        }
    };
    Ok(emit.per_item(call.arguments, Some(result), Box::new(body)))
}

/// The type in which an image gives and takes values of type `texel`.
fn widened(texel: Scalar) -> Scalar {
    if texel == Scalar::HALF { Scalar::FLOAT } else { texel }
}

/// One call of a `read_image` or `write_image` function.
struct TexelAccess {
    kind: AccessKind,
    /// The type of the colour's components.
    texel: Scalar,
    /// Which of the call's arguments is the coordinate.
    coordinate: usize,
    real_coordinate: bool,
    /// The components of the coordinate that count. The rest may be undefined.
    axes: usize,
}

impl TexelAccess {
    fn new(call: Call, kind: AccessKind, coordinate: usize) -> Result<Self, Unknown> {
        let texel = match call.name().split_once("_image") {
            Some((_, "f")) => Scalar::FLOAT,
            Some((_, "h")) => Scalar::HALF,
            Some((_, "i")) => Scalar::INT,
            Some((_, "ui")) => Scalar::UINT,
            _ => return Err(Unknown),
        };
        let ArgType::Image(shape, _) = call.builtin.parameters[IMAGE] else { return Err(Unknown) };
        let axes = match shape {
            ImageKind::D1 | ImageKind::D1Buffer => 1,
            ImageKind::D1Array | ImageKind::D2 | ImageKind::D2Depth => 2,
            ImageKind::D2Array | ImageKind::D2ArrayDepth | ImageKind::D3 => 3,
        };
        let coordinate_type = call.component(coordinate)?;
        require(coordinate_type.bits() == 32 && call.arguments[coordinate].slots.len() >= axes)?;
        let real_coordinate = coordinate_type == Scalar::FLOAT;
        Ok(Self { kind, texel, coordinate, real_coordinate, axes })
    }

    /// The first two arguments of the body.
    fn arguments(&self, emit: &mut dyn Emit, call: Call) -> Vec<Operand> {
        let given = &call.arguments[self.coordinate];
        let coordinate = Operand::new(given.ty.scalar, given.slots[..self.axes].iter().copied());
        vec![call.arguments[IMAGE].clone(), emit.require_defined(&coordinate)]
    }

    fn read(&self, item: &mut dyn Item, sampler: Option<Sampler>) -> Option<[Datum; 4]> {
        let image = self.image(item)?;
        let coordinate = self.coordinate(item);
        // For each component, a channel that it came from: an undefined one, if there was any.
        let mut sources = [Datum::default(); 4];
        let mut fetch = |position| read_element(item, &image, position, &mut sources);
        let color = match (sampler, coordinate) {
            (None, Coordinate::Int(index)) => image.locate(index).map(fetch),
            _ => image.sample(sampler.unwrap_or(Sampler::SAMPLERLESS), coordinate, &mut fetch),
        };
        let color = color.inspect_err(|OutsideImage| self.report_outside(item, &image, sampler)).ok()?;
        Some(std::array::from_fn(|index| converted(color[index].into(), sources[index])))
    }

    fn write(&self, item: &mut dyn Item) {
        let (Some(image), Coordinate::Int(index)) = (self.image(item), self.coordinate(item)) else { return };
        let Ok(position) = image.locate(index) else { return self.report_outside(item, &image, None) };
        let color = [0, 1, 2, 3].map(|component| item.get(COLOR, component));
        let element = image.format.encode(color.map(|component| component.bits as u32));

        let (size, count) = units(&image);
        let mut stored = [Datum::default(); 4];
        for (channel, &component) in image.format.order.components().iter().enumerate() {
            let unit = channel % count;
            let source = if stored[unit].undefined == 0 { color[component] } else { stored[unit] };
            stored[unit] =
                converted((element >> (8 * size * unit)) as u64 & u64::MAX >> (64 - 8 * size), source);
        }
        item.write(IMAGE, image.offset(position) as i64, size as u32, &stored[..count]);
    }

    /// The image. If its channels do not suit the function, that is reported and their bits pass as they are.
    fn image(&self, item: &mut dyn Item) -> Option<ImageDesc> {
        let image = item.image(IMAGE)?;
        let wanted = match image.format.channel_type.kind() {
            TexelKind::Float => Scalar::FLOAT,
            TexelKind::Signed => Scalar::INT,
            TexelKind::Unsigned => Scalar::UINT,
        };
        if widened(self.texel) != wanted
            && let (access, Some(object)) =
                item.describe(IMAGE, self.kind, 0, image.format.element_size() as u64)
        {
            item.report(Detail::AccessViolation { access, object, violation: Violation::ChannelType });
        }
        Some(image)
    }

    fn coordinate(&self, item: &dyn Item) -> Coordinate {
        let bits =
            [0, 1, 2].map(|axis| if axis < self.axes { item.get(COORDINATE, axis).bits as u32 } else { 0 });
        if self.real_coordinate {
            Coordinate::Float(bits.map(f32::from_bits))
        } else {
            Coordinate::Int(bits.map(u32::cast_signed))
        }
    }

    fn report_outside(&self, item: &mut dyn Item, image: &ImageDesc, sampler: Option<Sampler>) {
        let extent = image.extent();
        let coordinate = match self.coordinate(item) {
            Coordinate::Int(index) => index.map(i64::from),
            Coordinate::Float(point) => std::array::from_fn(|axis| {
                let normalized =
                    sampler.is_some_and(|sampler| sampler.normalized) && axis < image.image_type.dimensions();
                (point[axis] * if normalized { extent[axis] as f32 } else { 1.0 }).floor() as i64
            }),
        };
        let strides = image.strides().map(|stride| stride as i64);
        let offset =
            (0..3).fold(0i64, |sum, axis| sum.wrapping_add(coordinate[axis].wrapping_mul(strides[axis])));
        let (access, object) = item.describe(IMAGE, self.kind, offset, image.format.element_size() as u64);
        let bounds =
            Bounds::Pixel { coordinate, extent: extent.map(|size| size as u64), dimensions: self.axes as u8 };
        item.report(Detail::OutOfBounds { access, object, bounds });
    }
}

/// The size and number of the units in which an element is accessed: its channels, unless they are packed.
fn units(image: &ImageDesc) -> (usize, usize) {
    let size = image.format.channel_type.size();
    (size, image.format.element_size() / size)
}

/// `bits`, converted from `source`. The origin is kept as it is, so that copying an image with unused
/// parts counts as a plain copy.
fn converted(bits: u64, source: Datum) -> Datum {
    Datum { bits, undefined: if source.undefined == 0 { 0 } else { !0 }, origin: source.origin }
}

/// Reads the element at `position`, and notes in `sources` the components that it leaves undefined.
fn read_element(
    item: &mut dyn Item,
    image: &ImageDesc,
    position: [usize; 3],
    sources: &mut [Datum; 4],
) -> Color {
    let (size, count) = units(image);
    let mut stored = [Datum::default(); 4];
    item.read(IMAGE, image.offset(position) as i64, size as u32, &mut stored[..count]);
    let order = image.format.order;
    for (channel, &component) in order.components().iter().enumerate() {
        let unit = stored[channel % count];
        if unit.undefined != 0 {
            let copies = match order {
                ChannelOrder::Intensity => 4,
                ChannelOrder::Luminance => 3,
                _ => 1,
            };
            sources[component..component + copies].fill(unit);
        }
    }
    image
        .format
        .decode(stored[..count].iter().rfold(0, |higher, unit| higher << (8 * size) | u128::from(unit.bits)))
}
