//! SPIR-V's types, with the layout that OpenCL C gives them.

use std::rc::Rc;

use clscope_ir::{AddressSpace, ImageAccess, ImageKind, Type};
use clscope_spirv::Instruction;
use rustc_hash::FxHashMap;
use spirv::{Decoration, Dim, Op, StorageClass};

use super::faults::{invalid, within};
use super::index::{Id, Index};
use super::numbers::{Numbers, deeper, integer_holding, scalar_type};
use crate::builder::wide::WIDE;
use crate::builder::{Result, unsupported};
use crate::lowering::MAX_TYPE_SIZE;
use crate::lowering::memory::IndexedStep;

pub(super) struct Ty {
    pub kind: Kind,
    /// The size with padding.
    pub size: u64,
    pub align: u32,
    /// How many values of the IR one value of it takes.
    pub part_count: u64,
    depth: u32,
}

pub(super) enum Kind {
    /// A scalar or a vector.
    Number(Type),
    /// An integer of so many bits, which are not 8, 16, 32 or 64. It is held zero-extended in the next larger type.
    OddInteger(u32),
    Pointer(AddressSpace, Id),
    Array(Rc<Ty>, u64),
    /// Each field with its offset.
    Struct(Vec<(u64, Rc<Ty>)>),
    Image(ImageKind, ImageAccess),
    Sampler,
    /// An image and a sampler.
    SampledImage(ImageKind, ImageAccess),
    Event,
    /// `void`, or a struct that is only declared.
    Unsized,
}

impl Ty {
    fn new(kind: Kind, size: u64, align: u32) -> Result<Self> {
        let (part_count, inner_depth) = match &kind {
            Kind::Array(element, length) => (element.part_count.saturating_mul(*length), element.depth),
            Kind::Struct(fields) => fields.iter().fold((0, 0), |(count, depth): (u64, u32), (_, field)| {
                (count.saturating_add(field.part_count), depth.max(field.depth))
            }),
            Kind::SampledImage(..) => (2, 0),
            Kind::Unsized => (0, 0),
            _ => (1, 0),
        };
        if size > MAX_TYPE_SIZE {
            return unsupported("types larger than 1 TiB");
        }
        Ok(Self { kind, size, align, part_count, depth: deeper(inner_depth)? })
    }

    fn number(kind: Kind, ty: Type) -> Result<Self> {
        let size = ty.size().next_power_of_two();
        Self::new(kind, size.into(), size)
    }

    /// The IR's type for it, unless it is made of several values or of none.
    pub fn plain(&self) -> Option<Type> {
        Some(match self.kind {
            Kind::Number(ty) => ty,
            Kind::OddInteger(bits) => integer_holding(bits).map_or(WIDE, Type::scalar),
            Kind::Pointer(space, _) => Type::pointer(space),
            Kind::Image(..) => Type::pointer(AddressSpace::Global),
            Kind::Sampler => Type::pointer(AddressSpace::Constant),
            Kind::Event => Type::pointer(AddressSpace::Private),
            Kind::Array(..) | Kind::Struct(_) | Kind::SampledImage(..) | Kind::Unsized => return None,
        })
    }

    /// The offset and the type of each value of the IR that one value of it takes. The caller must have checked
    /// that `part_count` is not huge.
    pub fn parts(&self) -> Vec<(u64, Type)> {
        let mut parts = Vec::new();
        self.add_parts(0, &mut parts);
        parts
    }

    fn add_parts(&self, at: u64, parts: &mut Vec<(u64, Type)>) {
        match &self.kind {
            _ if self.part_count == 0 => {}
            Kind::Array(element, length) => {
                (0..*length).for_each(|n| element.add_parts(at + n * element.size, parts))
            }
            Kind::Struct(fields) => {
                fields.iter().for_each(|(offset, field)| field.add_parts(at + offset, parts))
            }
            Kind::SampledImage(..) => {
                parts.extend(
                    [(at, AddressSpace::Global), (at + 8, AddressSpace::Constant)]
                        .map(|(offset, space)| (offset, Type::pointer(space))),
                );
            }
            _ => parts.extend(self.plain().map(|ty| (at, ty))),
        }
    }

    /// The constituent at a position: its offset and its type.
    pub fn constituent(&self, position: u64) -> Result<(u64, Rc<Ty>)> {
        match &self.kind {
            Kind::Array(element, length) if position < *length => {
                Ok((position * element.size, Rc::clone(element)))
            }
            Kind::Struct(fields) if let Some(field) = fields.get(position as usize) => Ok(field.clone()),
            &Kind::Number(ty) if ty.width > 1 && position < ty.width.into() => {
                let component = Type::scalar(ty.scalar);
                Ok((
                    position * u64::from(component.size()),
                    Self::number(Kind::Number(component), component)?.into(),
                ))
            }
            _ => invalid(format_args!("the type has no constituent {position}")),
        }
    }

    /// The number of constituents of a composite.
    pub fn constituent_count(&self) -> Option<u64> {
        match &self.kind {
            Kind::Array(_, length) => Some(*length),
            Kind::Struct(fields) => Some(fields.len() as u64),
            Kind::Number(ty) if ty.width > 1 => Some(ty.width.into()),
            _ => None,
        }
    }

    /// What an index of an access chain does, apart from its value, and the type that it leads to. `known` is that
    /// value if it is a constant.
    pub fn step(&self, known: Option<u64>) -> Result<(IndexedStep, Rc<Ty>)> {
        let stride = |element: &Ty, length| IndexedStep {
            bytes: element.size.cast_signed(),
            length,
            ..Default::default()
        };
        match (&self.kind, known) {
            (Kind::Array(element, length), _) => Ok((stride(element, Some(*length)), Rc::clone(element))),
            (Kind::Struct(fields), Some(position)) => {
                let (offset, field) = self.constituent(position)?;
                let is_inner_field = position + 1 < fields.len() as u64;
                // A last member of length 0 or 1 is C's old way to write one of any length.
                let is_fixed =
                    matches!(field.kind, Kind::Array(_, length) if length > u64::from(!is_inner_field));
                let member_size = is_fixed.then_some(field.size);
                Ok((
                    IndexedStep {
                        bytes: offset.cast_signed(),
                        is_inner_field,
                        member_size,
                        ..Default::default()
                    },
                    field,
                ))
            }
            (Kind::Struct(_), None) => invalid("the index of a struct's member is not a constant"),
            _ => self.constituent(0).map(|(_, component)| (stride(&component, None), component)),
        }
    }
}

/// The types of one module that have been laid out.
pub(super) struct Types<'a> {
    index: &'a Index<'a>,
    pub numbers: Numbers<'a>,
    known: FxHashMap<Id, Rc<Ty>>,
}

impl<'a> Types<'a> {
    pub fn new(index: &'a Index<'a>) -> Self {
        Self { index, numbers: Numbers::new(index), known: FxHashMap::default() }
    }

    pub fn get(&mut self, id: Id) -> Result<Rc<Ty>> {
        self.at_depth(id, 0)
    }

    /// The type that a pointer points to.
    pub fn pointee(&mut self, pointer: &Ty) -> Result<Rc<Ty>> {
        match pointer.kind {
            Kind::Pointer(_, pointee) => self.get(pointee),
            _ => invalid("a pointer was expected"),
        }
    }

    /// The alignment of a variable or of what a parameter points to.
    pub fn alignment(&mut self, id: Id, pointee: &Ty) -> Result<u32> {
        let align = match self.index.decoration(id, Decoration::AlignmentId) {
            Some(constant) => self.numbers.get(constant)?.bits as u32,
            None => self.index.decoration(id, Decoration::Alignment).unwrap_or(pointee.align),
        };
        checked_alignment(align)
    }

    fn at_depth(&mut self, id: Id, depth: u32) -> Result<Rc<Ty>> {
        if let Some(known) = self.known.get(&id) {
            return Ok(Rc::clone(known));
        }
        let definition = self.index.definition(id)?;
        let Some(op) = definition.op().filter(|op| op.is_type()) else {
            return invalid(format_args!("%{id} is not a type"));
        };
        let ty = Rc::new(within(definition, || self.lay_out(op, definition, deeper(depth)?))?);
        self.known.insert(id, Rc::clone(&ty));
        Ok(ty)
    }

    fn lay_out(&mut self, op: Op, definition: Instruction<'a>, depth: u32) -> Result<Ty> {
        let word = |position| definition.word(position);
        match op {
            Op::TypeVoid | Op::TypeOpaque | Op::TypeFunction => Ty::new(Kind::Unsized, 0, 1),
            Op::TypeInt if matches!(word(1)?, 1..=7 | 9..=15 | 17..=31 | 33..=63 | 65..=128) => {
                Ty::number(Kind::OddInteger(word(1)?), integer_holding(word(1)?).map_or(WIDE, Type::scalar))
            }
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => {
                let ty = Type::scalar(scalar_type(definition)?);
                Ty::number(Kind::Number(ty), ty)
            }
            Op::TypeVector => match (&self.at_depth(word(1)?, depth)?.kind, word(2)?) {
                (&Kind::Number(Type { scalar, width: 1 }), width @ 2..=16) => {
                    let ty = Type { scalar, width: width as u8 };
                    Ty::number(Kind::Number(ty), ty)
                }
                (Kind::OddInteger(_) | Kind::Pointer(..), _) => {
                    unsupported("vectors of pointers or of odd integers")
                }
                _ => invalid("a vector must have 2 to 16 numbers"),
            },
            Op::TypePointer => Ty::new(Kind::Pointer(address_space(word(1)?)?, word(2)?), 8, 8),
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.at_depth(word(1)?, depth)?;
                let length = if op == Op::TypeArray { self.numbers.get(word(2)?)?.bits } else { 0 };
                let (size, align) = (element.size.saturating_mul(length), element.align);
                Ty::new(Kind::Array(element, length), size, align)
            }
            Op::TypeStruct => self.record(definition, depth),
            Op::TypeImage => Ty::new(image(definition)?, 8, 8),
            Op::TypeSampler => Ty::new(Kind::Sampler, 8, 8),
            Op::TypeEvent => Ty::new(Kind::Event, 8, 8),
            Op::TypeSampledImage => match self.at_depth(word(1)?, depth)?.kind {
                Kind::Image(kind, access) => Ty::new(Kind::SampledImage(kind, access), 16, 8),
                _ => invalid("an image type was expected"),
            },
            _ => unsupported(format_args!("the type {definition}")),
        }
    }

    fn record(&mut self, definition: Instruction<'a>, depth: u32) -> Result<Ty> {
        let is_packed = self.index.is_decorated(definition.word(0)?, Decoration::CPacked);
        let (mut fields, mut size, mut align) = (Vec::new(), 0_u64, 1);
        for id in self.index.constituents(definition, 1) {
            let field = self.at_depth(id, depth)?;
            let field_align = if is_packed { 1 } else { field.align };
            let offset = size.next_multiple_of(field_align.into());
            (size, align) = ((offset + field.size).min(2 * MAX_TYPE_SIZE), align.max(field_align));
            fields.push((offset, field));
        }
        Ty::new(Kind::Struct(fields), size.next_multiple_of(align.into()), align)
    }
}

pub(super) fn checked_alignment(align: u32) -> Result<u32> {
    if align.is_power_of_two() {
        Ok(align)
    } else {
        invalid(format_args!("the alignment {align} is no power of two"))
    }
}

/// The address space of a storage class. That of `Input` is never used, since only built-in variables lie there.
pub(super) fn address_space(storage_class: u32) -> Result<AddressSpace> {
    Ok(match StorageClass::from_u32(storage_class) {
        Some(StorageClass::Function | StorageClass::Private | StorageClass::Input) => AddressSpace::Private,
        Some(
            StorageClass::CrossWorkgroup | StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA,
        ) => AddressSpace::Global,
        Some(StorageClass::UniformConstant) => AddressSpace::Constant,
        Some(StorageClass::Workgroup) => AddressSpace::Local,
        Some(StorageClass::Generic) => AddressSpace::Generic,
        Some(StorageClass::CodeSectionINTEL) => return unsupported("pointers to functions"),
        _ => return invalid(format_args!("the storage class {storage_class} is not one of OpenCL's")),
    })
}

fn image(definition: Instruction<'_>) -> Result<Kind> {
    let word = |position| definition.word(position);
    let (is_depth, is_array) = (word(3)? == 1, word(4)? == 1);
    let kind = match (Dim::from_u32(word(2)?), is_array, is_depth) {
        _ if word(5)? != 0 => return unsupported("multi-sample images"),
        (Some(Dim::Dim1D), false, false) => ImageKind::D1,
        (Some(Dim::Dim1D), true, false) => ImageKind::D1Array,
        (Some(Dim::DimBuffer), false, false) => ImageKind::D1Buffer,
        (Some(Dim::Dim2D), false, false) => ImageKind::D2,
        (Some(Dim::Dim2D), true, false) => ImageKind::D2Array,
        (Some(Dim::Dim2D), false, true) => ImageKind::D2Depth,
        (Some(Dim::Dim2D), true, true) => ImageKind::D2ArrayDepth,
        (Some(Dim::Dim3D), false, false) => ImageKind::D3,
        _ => return invalid("the image's shape is not one of OpenCL's"),
    };
    match definition.words_from(8) {
        [] | [0] => Ok(Kind::Image(kind, ImageAccess::ReadOnly)),
        [1] => Ok(Kind::Image(kind, ImageAccess::WriteOnly)),
        [2] => Ok(Kind::Image(kind, ImageAccess::ReadWrite)),
        _ => invalid("the access qualifier is unknown"),
    }
}
