//! Reads, writes and queries of images.

use clscope_ir::{ArgType, BinaryOp, ImageKind, IntPredicate, Scalar, Type, ValueId};
use clscope_opencl as cl;
use clscope_spirv::Instruction;
use spirv::{ImageOperands, Op};

use super::library::{self, Argument};
use crate::builder::Signedness::{self, Signed, Unsigned};
use crate::builder::{I32, I64, Result, unsupported};
use crate::spirv::faults::invalid;
use crate::spirv::index::Id;
use crate::spirv::translator::{Translator, Value};
use crate::spirv::types::Kind;

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let word = |position| instruction.word(position);
    let value = match op {
        Op::SampledImage => return Ok(Some(Value::Parts(values.values::<2>(instruction, 2)?.into()))),
        Op::Image => Some(sampled(values, word(2)?)?[0].1),
        Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => {
            let mut arguments = match op {
                Op::ImageSampleExplicitLod => sampled(values, word(2)?)?.to_vec(),
                _ => vec![argument(values, word(2)?)?],
            };
            let (ty, [coordinate]) = (values.result_type(instruction)?, values.values(instruction, 3)?);
            arguments.push(library::number(values, coordinate, Signed)?);
            access(values, &arguments, Texel::Read(ty), instruction.words_from(4))?
        }
        Op::ImageWrite => {
            let (image, [coordinate, texel]) = (argument(values, word(0)?)?, values.values(instruction, 1)?);
            let arguments = [image, library::number(values, coordinate, Signed)?];
            access(values, &arguments, Texel::Written(texel), instruction.words_from(3))?
        }
        // SPIR-V numbers the formats from 0, in the order of the API's constants.
        Op::ImageQueryFormat => {
            Some(enumerant(values, instruction, "get_image_channel_data_type", cl::CL_SNORM_INT8)?)
        }
        Op::ImageQueryOrder => Some(enumerant(values, instruction, "get_image_channel_order", cl::CL_R)?),
        Op::ImageQuerySize | Op::ImageQuerySizeLod => Some(size(values, instruction)?),
        _ => return Ok(None),
    };
    Ok(Some(value.map_or(Value::Nothing, Value::from)))
}

/// An operand that is an image.
pub(super) fn argument(values: &mut Translator<'_, '_>, id: Id) -> Result<Argument> {
    match values.operand(id)?.ty.kind {
        Kind::Image(kind, access) => Ok(Argument(ArgType::Image(kind, access), values.value(id)?)),
        _ => invalid(format_args!("%{id} is not an image")),
    }
}

/// The image and the sampler of a sampled image.
fn sampled(values: &mut Translator<'_, '_>, id: Id) -> Result<[Argument; 2]> {
    let operand = values.operand(id)?;
    match (&operand.ty.kind, &operand.value) {
        (&Kind::SampledImage(kind, access), Value::Parts(parts)) => {
            Ok([Argument(ArgType::Image(kind, access), parts[0]), Argument(ArgType::Sampler, parts[1])])
        }
        _ => invalid(format_args!("%{id} is not a sampled image")),
    }
}

#[derive(Clone, Copy)]
enum Texel {
    Read(Type),
    Written(ValueId),
}

/// Reads or writes a texel. `operands` is the mask of the image operands, and their values.
fn access(
    values: &mut Translator<'_, '_>,
    place: &[Argument],
    texel: Texel,
    operands: &[u32],
) -> Result<Option<ValueId>> {
    const KNOWN: ImageOperands = ImageOperands::LOD
        .union(ImageOperands::SIGN_EXTEND)
        .union(ImageOperands::ZERO_EXTEND)
        .union(ImageOperands::NONTEMPORAL)
        .union(ImageOperands::VOLATILE_TEXEL);
    // Without the capability ImageMipmap, the level of detail must be 0.
    let mask = ImageOperands::from_bits_retain(operands.first().copied().unwrap_or(0));
    if !KNOWN.contains(mask) {
        return unsupported(format_args!("the image operands {:#x}", mask.bits()));
    }
    let (verb, ty) = match texel {
        Texel::Read(ty) => ("read", ty),
        Texel::Written(value) => ("write", values.out.draft.ty(value)),
    };
    let call = |values: &mut Translator<'_, '_>, suffix: &str, signedness: Signedness| {
        let name = format!("{verb}_image{suffix}");
        match texel {
            Texel::Read(ty) => library::call(values, &name, place, Some(ty)),
            Texel::Written(value) => library::call(
                values,
                &name,
                &[place, &[library::number(values, value, signedness)?]].concat(),
                None,
            ),
        }
    };
    match ty.scalar {
        Scalar::F32 => call(values, "f", Signed),
        Scalar::F16 => call(values, "h", Signed),
        Scalar::I32 if mask.contains(ImageOperands::SIGN_EXTEND) => call(values, "i", Signed),
        Scalar::I32 if mask.contains(ImageOperands::ZERO_EXTEND) => call(values, "ui", Unsigned),
        // Before SPIR-V 1.4, only the image's format tells the sign.
        Scalar::I32 => {
            let format = library::compute(values, "get_image_channel_data_type", &place[..1], I32)?;
            let position = values.out.apply_number(BinaryOp::Sub, format, cl::CL_SIGNED_INT8.into());
            let last = values.out.draft.number(I32, (cl::CL_SIGNED_INT32 - cl::CL_SIGNED_INT8).into());
            let is_signed = values.out.compare_int(IntPredicate::ULe, position, last);
            values.either(is_signed, |values, is_signed| {
                if is_signed { call(values, "i", Signed) } else { call(values, "ui", Unsigned) }
            })
        }
        _ => invalid("a texel must be of `float`, `half` or 32-bit integers"),
    }
}

fn enumerant(
    values: &mut Translator<'_, '_>,
    instruction: Instruction<'_>,
    name: &str,
    first: u32,
) -> Result<ValueId> {
    let (ty, image) = (values.result_type(instruction)?, argument(values, instruction.word(2)?)?);
    let constant = library::compute(values, name, &[image], I32)?;
    let number = values.out.apply_number(BinaryOp::Sub, constant, first.into());
    Ok(values.out.resize(number, ty))
}

/// The size along each axis, and then the number of layers.
fn size(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<ValueId> {
    const WIDTH: (&str, Type) = ("get_image_width", I32);
    const HEIGHT: (&str, Type) = ("get_image_height", I32);
    const LAYERS: (&str, Type) = ("get_image_array_size", I64);
    let (ty, image) = (values.result_type(instruction)?, argument(values, instruction.word(2)?)?);
    let queries: &[_] = match image.0 {
        ArgType::Image(ImageKind::D1Array, _) => &[WIDTH, LAYERS],
        ArgType::Image(ImageKind::D2 | ImageKind::D2Depth, _) => &[WIDTH, HEIGHT],
        ArgType::Image(ImageKind::D2Array | ImageKind::D2ArrayDepth, _) => &[WIDTH, HEIGHT, LAYERS],
        ArgType::Image(ImageKind::D3, _) => &[WIDTH, HEIGHT, ("get_image_depth", I32)],
        _ => &[WIDTH],
    };
    let mut sizes = Vec::new();
    for &(name, result) in queries.iter().take(ty.width.into()) {
        let size = library::compute(values, name, std::slice::from_ref(&image), result)?;
        sizes.push(values.out.resize(size, Type::scalar(ty.scalar)));
    }
    library::join(values, &sizes, ty)
}
