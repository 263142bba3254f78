//! Describes the elements of a kernel's buffer where the module has no debug information.
//!
//! The checks need to know which bytes of a record are padding, since a correct kernel leaves those unwritten.

use clscope_ir::{AddressSpace, Arena, DataKind, DataType, Handle, Member, Numeric, Scalar};

use super::types::{Kind, Ty};
use crate::lowering::kernels::vector_name;

/// The most types, with all members counted, that are described for one parameter.
const MAX_TYPES: u32 = 256;

/// The type of a pointer to `pointee`, if that can have padding.
pub(super) fn pointer_to(
    types: &mut Arena<DataType>,
    space: AddressSpace,
    pointee: &Ty,
) -> Option<Handle<DataType>> {
    match pointee.kind {
        Kind::Struct(_) | Kind::Array(..) => {}
        Kind::Number(number) if number.width == 3 => {}
        _ => return None,
    }
    let pointee = Describer { types, types_left: MAX_TYPES }.describe(pointee)?;
    let name = format!("{} *", types[pointee].name);
    Some(types.push(DataType { name, size: 8, kind: DataKind::Pointer(space, Some(pointee)) }))
}

/// The type of OpenCL C for a scalar. SPIR-V's integers have no sign, and count as signed.
pub(super) fn numeric(scalar: Scalar) -> Option<Numeric> {
    Numeric::ALL.into_iter().find(|numeric| numeric.scalar() == scalar)
}

struct Describer<'a> {
    types: &'a mut Arena<DataType>,
    types_left: u32,
}

impl Describer<'_> {
    fn describe(&mut self, ty: &Ty) -> Option<Handle<DataType>> {
        self.types_left = self.types_left.checked_sub(1)?;
        let (name, kind) = match &ty.kind {
            Kind::Number(number) => {
                let numeric = numeric(number.scalar)?;
                (vector_name(numeric, number.width), DataKind::Number(numeric, number.width))
            }
            &Kind::Pointer(space, _) => ("void *".to_owned(), DataKind::Pointer(space, None)),
            Kind::Array(element, length) => {
                let element = self.describe(element)?;
                (format!("{}[{length}]", self.types[element].name), DataKind::Array(element, *length))
            }
            Kind::Struct(fields) => {
                let members = fields.iter().enumerate().map(|(position, (offset, field))| {
                    Some(Member { name: position.to_string(), offset: *offset, ty: self.member(field)? })
                });
                ("struct".to_owned(), DataKind::Struct(members.collect::<Option<_>>()?))
            }
            _ => return None,
        };
        Some(self.types.push(DataType { name, size: ty.size, kind }))
    }

    /// clang spells some padding as an array of bytes. So each such member becomes a union of itself and nothing, which
    /// need not be written.
    fn member(&mut self, field: &Ty) -> Option<Handle<DataType>> {
        let own = self.describe(field)?;
        if !matches!(&field.kind, Kind::Array(element, _) if element.size == 1) {
            return Some(own);
        }
        let nothing = self.types.push(DataType { name: String::new(), size: 0, kind: DataKind::Opaque });
        let members = [own, nothing].map(|ty| Member { name: String::new(), offset: 0, ty });
        Some(self.types.push(DataType { kind: DataKind::Union(members.into()), ..self.types[own].clone() }))
    }
}
