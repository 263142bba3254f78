//! What the kernel's parameters declare about the bytes of an object: their types, and their names.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use clscope_builtins::Scalar;
use clscope_builtins::float::Precision;
use clscope_builtins::image::{ChannelType, ImageDesc};
use clscope_engine::{Argument, Launch};
use clscope_ir::{Arena, DataKind, DataType, Handle, Numeric};

use crate::case::Memory;
use crate::number::Number;

/// A larger struct is mostly an array with a header, and not one record of many.
const LARGEST_RECORD: u64 = 256;

/// What starts at some byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Declared {
    Number(Number),
    /// A channel of an image, which has this type whatever stores it.
    Channel(Number),
    /// A byte that has no value.
    Padding,
    /// The inside of a value, or a part of a union or of memory without a type.
    Unknown,
}

#[derive(Clone, Copy)]
enum Contents {
    Array(Handle<DataType>),
    /// An array whose parameter has no debug information.
    Numbers(Number),
    Image(ImageDesc),
    Bytes,
}

/// The part of an object that one parameter leads to.
struct View<'a> {
    name: &'a str,
    /// Offsets from the start of the object.
    bytes: Range<usize>,
    /// Where the parameter points.
    origin: usize,
    contents: Contents,
    is_writable: bool,
}

pub struct Layout<'a> {
    types: &'a Arena<DataType>,
    /// Those that best describe a byte come first. The last one is the whole object.
    views: Vec<View<'a>>,
}

impl<'a> Layout<'a> {
    pub fn new(launch: &Launch<'a>, memory: &'a Memory) -> Self {
        let (module, whole) = (launch.program.module(), &memory.binding);
        let parameters = module.kernels[launch.kernel].parameters.iter().zip(launch.arguments).enumerate();
        let views = parameters.filter_map(|(index, (parameter, argument))| {
            let binding = argument.binding().filter(|it| Arc::ptr_eq(&it.allocation, &whole.allocation))?;
            let start = binding.window.start.checked_sub(whole.window.start)?;
            let pointee = parameter.data_type.and_then(|ty| match module.data_types[ty].kind {
                DataKind::Pointer(_, pointee) => pointee.filter(|&ty| module.data_types[ty].size != 0),
                _ => None,
            });
            let contents = match (argument, pointee, parameter.element) {
                (&Argument::Image(_, shape), ..) => Contents::Image(shape),
                (_, Some(ty), _) => Contents::Array(ty),
                (_, _, Some(numeric)) => Contents::Numbers(number(numeric)),
                _ => Contents::Bytes,
            };
            Some(View {
                name: &parameter.name,
                bytes: start..start + binding.window.len(),
                origin: start + if let Argument::Pointer(_, offset) = argument { *offset } else { 0 },
                contents,
                is_writable: launch.program.may_write(launch.kernel, index),
            })
        });
        let mut views: Vec<_> = views.collect();
        views.sort_by_key(|view| (!view.is_writable, usize::MAX - view.origin));
        let bytes = 0..whole.window.len();
        views.push(View {
            name: &memory.name,
            bytes,
            origin: 0,
            contents: Contents::Bytes,
            is_writable: false,
        });
        Self { types: &module.data_types, views }
    }

    fn view(&self, offset: usize) -> &View<'a> {
        let found = self.views.iter().find(|view| (view.origin..view.bytes.end).contains(&offset));
        found.unwrap_or(&self.views[self.views.len() - 1])
    }

    /// The parameter that leads to a byte.
    pub fn argument(&self, offset: usize) -> &'a str {
        self.view(offset).name
    }

    /// How many values there are in the parts that the kernel can write. A struct counts as words.
    pub fn writable_values(&self) -> u64 {
        let mut views: Vec<_> = self.views.iter().filter(|view| view.is_writable).collect();
        if views.is_empty() {
            views.extend(self.views.last());
        }
        views.sort_by_key(|view| view.bytes.start);
        let (mut end, mut count) = (0, 0);
        for view in views {
            let size = match (view.contents, self.at(view.origin)) {
                (Contents::Array(ty), _) if matches!(self.types[ty].kind, DataKind::Struct(_)) => 4,
                (_, Declared::Number(number) | Declared::Channel(number)) => number.size(),
                _ => 4,
            };
            count += view.bytes.end.saturating_sub(end.max(view.bytes.start)).div_ceil(size) as u64;
            end = end.max(view.bytes.end);
        }
        count
    }

    pub fn at(&self, offset: usize) -> Declared {
        let view = self.view(offset);
        let offset = offset - view.origin;
        match view.contents {
            Contents::Array(ty) => self.member(ty, offset as u64 % self.types[ty].size, None),
            Contents::Numbers(number) if offset.is_multiple_of(number.size()) => Declared::Number(number),
            Contents::Image(shape) => match channel(shape.format.channel_type) {
                number if offset.is_multiple_of(number.size()) => Declared::Channel(number),
                _ => Declared::Unknown,
            },
            Contents::Numbers(_) | Contents::Bytes => Declared::Unknown,
        }
    }

    /// The offset of a byte within its struct, if it lies in an array of small ones.
    pub fn member_offset(&self, offset: usize) -> Option<u64> {
        let view = self.view(offset);
        let Contents::Array(ty) = view.contents else { return None };
        let DataType { size, kind, .. } = &self.types[ty];
        (matches!(kind, DataKind::Struct(_)) && *size <= LARGEST_RECORD)
            .then(|| (offset - view.origin) as u64 % size)
    }

    /// What starts at an offset into a type. The way there is added to `path`.
    fn member(&self, ty: Handle<DataType>, offset: u64, mut path: Option<&mut String>) -> Declared {
        let mut add = |step: std::fmt::Arguments<'_>| _ = path.as_mut().map(|path| path.write_fmt(step));
        match &self.types[ty].kind {
            &DataKind::Number(numeric, width) => {
                let (index, size) = (offset / u64::from(numeric.size()), u64::from(numeric.size()));
                match width {
                    _ if index >= width.into() => return Declared::Padding,
                    1 => {}
                    2..=4 => add(format_args!(".{}", ["x", "y", "z", "w"][index as usize])),
                    _ => add(format_args!(".s{index:x}")),
                }
                if offset.is_multiple_of(size) {
                    Declared::Number(number(numeric))
                } else {
                    Declared::Unknown
                }
            }
            &DataKind::Enum(numeric, _) if offset == 0 => Declared::Number(number(numeric)),
            DataKind::Pointer(..) if offset == 0 => Declared::Number(Number::Unsigned(8)),
            &DataKind::Array(element, _) if self.types[element].size != 0 => {
                add(format_args!("[{}]", offset / self.types[element].size));
                self.member(element, offset % self.types[element].size, path)
            }
            DataKind::Struct(members) => {
                let last = members.iter().rev().find(|member| member.offset <= offset);
                let Some(member) = last.filter(|it| offset < it.offset + self.types[it.ty].size) else {
                    return Declared::Padding;
                };
                add(format_args!("{}{}", if member.name.is_empty() { "" } else { "." }, member.name));
                self.member(member.ty, offset - member.offset, path)
            }
            _ => Declared::Unknown,
        }
    }

    /// An expression for the value of this type at an offset.
    pub fn place(&self, offset: usize, number: Number) -> String {
        let (view, size) = (self.view(offset), number.size());
        let (name, within) = (view.name, offset - view.origin);
        let fits = |it: Number| it.size() == size && it.precision() == number.precision();
        match (view.contents, self.at(offset)) {
            (Contents::Image(shape), Declared::Channel(_)) => pixel(name, shape, within),
            (Contents::Array(ty), Declared::Number(declared)) if fits(declared) => {
                let stride = self.types[ty].size;
                let mut path = format!("{name}[{}]", within as u64 / stride);
                self.member(ty, within as u64 % stride, Some(&mut path));
                path
            }
            (_, Declared::Number(declared)) if fits(declared) => format!("{name}[{}]", within / size),
            _ if within.is_multiple_of(size) => format!("(({} *){name})[{}]", number.name(), within / size),
            _ => format!("the {} at byte {within} of {name}", number.name()),
        }
    }
}

fn pixel(name: &str, shape: ImageDesc, mut offset: usize) -> String {
    let mut coordinates = Vec::new();
    for stride in shape.strides().into_iter().take(shape.image_type.axes()).rev() {
        coordinates.insert(0, (offset / stride).to_string());
        offset %= stride;
    }
    let (channel_type, components) = (shape.format.channel_type, shape.format.order.components());
    let component = components.get(offset / channel_type.size()).filter(|_| !channel_type.is_packed());
    format!(
        "{name}({}){}",
        coordinates.join(","),
        component.map_or("", |&index| [".x", ".y", ".z", ".w"][index])
    )
}

fn number(numeric: Numeric) -> Number {
    match Scalar::of(numeric) {
        Some(Scalar::Float(precision)) => Number::Float(precision),
        Some(Scalar::Int(integer)) if integer.signed => Number::Signed(numeric.size() as u8),
        _ => Number::Unsigned(numeric.size() as u8),
    }
}

fn channel(channel_type: ChannelType) -> Number {
    let size = channel_type.size() as u8;
    match channel_type {
        ChannelType::Float => Number::Float(Precision::Single),
        ChannelType::HalfFloat => Number::Float(Precision::Half),
        ChannelType::UnormShort555 => Number::Packed(size, 15),
        ChannelType::UnormInt101010 => Number::Packed(size, 30),
        _ if channel_type.is_packed() => Number::Packed(size, 8 * size),
        ChannelType::SnormInt8 | ChannelType::SnormInt16 => Number::Normalized(size),
        ChannelType::SignedInt8 | ChannelType::SignedInt16 | ChannelType::SignedInt32 => Number::Signed(size),
        _ => Number::Unsigned(size),
    }
}
