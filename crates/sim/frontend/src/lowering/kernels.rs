//! What the host is told of a kernel.

use clscope_ir::{Arena, DataKind, DataType, Handle, Numeric, RequiredSubGroupSize};

/// Since clang 21, a kernel is a stub that calls a function of this prefix and the kernel's name.
pub(crate) const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

/// The attributes that a kernel is declared with.
#[derive(Default)]
pub(crate) struct Attributes {
    pub group_size: Option<[u64; 3]>,
    pub group_size_hint: Option<[u64; 3]>,
    /// The type of a component, and their number.
    pub vector_hint: Option<(Numeric, u8)>,
    pub sub_group_size: Option<RequiredSubGroupSize>,
}

impl Attributes {
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub fn text(&self) -> String {
        let size = |name, size: Option<[u64; 3]>| size.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
        let present = [
            size("reqd_work_group_size", self.group_size),
            size("work_group_size_hint", self.group_size_hint),
            self.vector_hint
                .map(|(numeric, width)| format!("vec_type_hint({})", vector_name(numeric, width))),
            self.sub_group_size.map(|size| size.to_string()),
        ];
        present.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

/// `float` or `float4`.
pub(crate) fn vector_name(numeric: Numeric, width: u8) -> String {
    if width == 1 { numeric.name().to_owned() } else { format!("{}{width}", numeric.name()) }
}

/// The scalar type of a value or of its pointee.
pub(crate) fn element(types: &Arena<DataType>, mut ty: Handle<DataType>) -> Option<Numeric> {
    if let DataKind::Pointer(_, pointee) = types[ty].kind {
        ty = pointee?;
    }
    while let DataKind::Array(inner, _) = types[ty].kind {
        ty = inner;
    }
    match types[ty].kind {
        DataKind::Number(numeric, _) | DataKind::Enum(numeric, _) => Some(numeric),
        _ => None,
    }
}
