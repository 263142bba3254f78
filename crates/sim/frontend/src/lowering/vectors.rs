//! Reads and replaces one component of a vector.

use clscope_ir::{Component, Constant, Op, Type, ValueId};

use crate::builder::{FunctionBuilder, I64, Result};

/// The component that an index names, if it is a constant in range.
fn known_component(out: &FunctionBuilder<'_>, vector: ValueId, index: ValueId) -> Option<u8> {
    u8::try_from(out.draft.bits_of(index)?).ok().filter(|&index| index < out.draft.ty(vector).width)
}

/// Whether this is the fourth component of a 3-vector, which `.hi.y` and `.odd.y` name and which is
/// undefined. clang numbers named components with an `i64`, so the subscript `v[3]` is still a fault.
fn is_padding(out: &FunctionBuilder<'_>, vector: ValueId, index: ValueId) -> bool {
    out.draft.ty(vector).width == 3 && out.draft.ty(index) == I64 && out.draft.bits_of(index) == Some(3)
}

pub(crate) fn extract(out: &mut FunctionBuilder<'_>, vector: ValueId, index: ValueId) -> Result<ValueId> {
    let ty = Type::scalar(out.draft.ty(vector).scalar);
    match known_component(out, vector, index) {
        Some(index) => out.compose(ty, vec![Component { value: vector, index }]),
        None if is_padding(out, vector, index) => Ok(out.draft.constant(ty, Constant::Undefined(None))),
        None => Ok(out.emit(ty, Op::Extract { vector, index })),
    }
}

pub(crate) fn insert(
    out: &mut FunctionBuilder<'_>,
    vector: ValueId,
    value: ValueId,
    index: ValueId,
) -> Result<ValueId> {
    let ty = out.draft.ty(vector);
    if is_padding(out, vector, index) {
        return Ok(vector);
    }
    let Some(position) = known_component(out, vector, index) else {
        return Ok(out.emit(ty, Op::Insert { vector, index, value }));
    };
    let mut components = out.draft.components(vector);
    components[usize::from(position)] = Component { value, index: 0 };
    out.compose(ty, components)
}
