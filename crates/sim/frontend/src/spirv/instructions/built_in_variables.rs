//! Turns the reads of built-in variables into calls of the work-item functions.

use clscope_ir::{BinaryOp, Component, Type};
use spirv::BuiltIn;

use super::library;
use crate::builder::{I32, I64, Result, sign_extend, unsupported};
use crate::lowering::memory::IndexedStep;
use crate::spirv::faults::invalid;
use crate::spirv::translator::{BuiltInPointer, Translator, Value};
use crate::spirv::types::Ty;

/// What a built-in variable holds, by the function that gives it.
enum Contents {
    /// A `size_t` for each axis.
    Axes(&'static str),
    Whole(&'static str, Type),
}

fn contents(variable: u32) -> Result<Contents> {
    const BALLOT: Type = Type { width: 4, ..I32 };
    Ok(match BuiltIn::from_u32(variable) {
        Some(BuiltIn::GlobalInvocationId) => Contents::Axes("get_global_id"),
        Some(BuiltIn::GlobalSize) => Contents::Axes("get_global_size"),
        Some(BuiltIn::GlobalOffset) => Contents::Axes("get_global_offset"),
        Some(BuiltIn::LocalInvocationId) => Contents::Axes("get_local_id"),
        Some(BuiltIn::WorkgroupSize) => Contents::Axes("get_local_size"),
        Some(BuiltIn::EnqueuedWorkgroupSize) => Contents::Axes("get_enqueued_local_size"),
        Some(BuiltIn::WorkgroupId) => Contents::Axes("get_group_id"),
        Some(BuiltIn::NumWorkgroups) => Contents::Axes("get_num_groups"),
        Some(BuiltIn::GlobalLinearId) => Contents::Whole("get_global_linear_id", I64),
        Some(BuiltIn::LocalInvocationIndex) => Contents::Whole("get_local_linear_id", I64),
        Some(BuiltIn::WorkDim) => Contents::Whole("get_work_dim", I32),
        Some(BuiltIn::SubgroupSize) => Contents::Whole("get_sub_group_size", I32),
        Some(BuiltIn::SubgroupMaxSize) => Contents::Whole("get_max_sub_group_size", I32),
        Some(BuiltIn::NumSubgroups) => Contents::Whole("get_num_sub_groups", I32),
        Some(BuiltIn::NumEnqueuedSubgroups) => Contents::Whole("get_enqueued_num_sub_groups", I32),
        Some(BuiltIn::SubgroupId) => Contents::Whole("get_sub_group_id", I32),
        Some(BuiltIn::SubgroupLocalInvocationId) => Contents::Whole("get_sub_group_local_id", I32),
        Some(BuiltIn::SubgroupEqMask) => Contents::Whole("get_sub_group_eq_mask", BALLOT),
        Some(BuiltIn::SubgroupGeMask) => Contents::Whole("get_sub_group_ge_mask", BALLOT),
        Some(BuiltIn::SubgroupGtMask) => Contents::Whole("get_sub_group_gt_mask", BALLOT),
        Some(BuiltIn::SubgroupLeMask) => Contents::Whole("get_sub_group_le_mask", BALLOT),
        Some(BuiltIn::SubgroupLtMask) => Contents::Whole("get_sub_group_lt_mask", BALLOT),
        Some(other) => return unsupported(format_args!("the built-in variable {other:?}")),
        None => return unsupported(format_args!("the built-in variable with the number {variable}")),
    })
}

/// Applies the steps of an access chain.
pub(super) fn advance(
    values: &Translator<'_, '_>,
    mut pointer: BuiltInPointer,
    steps: &[IndexedStep],
) -> Result<BuiltInPointer> {
    let draft = &values.out.draft;
    for step in steps {
        let count = match step.index.map(|index| (index, draft.bits_of(index))) {
            None => 1,
            Some((index, Some(bits))) => sign_extend(bits, draft.ty(index).scalar),
            Some((index, None)) if pointer.index.replace((index, step.bytes)).is_none() => 0,
            Some(_) => return unsupported("two computed indices into a built-in variable"),
        };
        pointer.offset = pointer.offset.wrapping_add(count.wrapping_mul(step.bytes));
    }
    Ok(pointer)
}

pub(super) fn load(values: &mut Translator<'_, '_>, pointer: BuiltInPointer, ty: &Ty) -> Result<Value> {
    let Some(ty) = ty.plain().filter(|ty| ty.scalar.is_integer()) else {
        return invalid("a built-in variable holds integers");
    };
    match (contents(pointer.variable)?, pointer.offset, pointer.index) {
        (Contents::Axes(function), 0, None) if ty == (Type { width: 3, ..I64 }) => Ok(Value::Axes(function)),
        // An optimiser may read only the low half of a component, or read three components as four.
        (Contents::Axes(function), offset @ (0 | 8 | 16), None | Some((_, 8)))
            if ty.width == 1 || ty.scalar == I64.scalar =>
        {
            let index = match pointer.index {
                Some((index, _)) => values.out.resize(index, I32),
                None => values.out.draft.number(I32, 0),
            };
            let mut component = |position: u64| {
                let axis =
                    values.out.apply_number(BinaryOp::Add, index, offset.cast_unsigned() / 8 + position);
                values.along(function, axis).map(|value| values.out.resize(value, Type::scalar(ty.scalar)))
            };
            let components = (0..ty.width.into()).map(&mut component).collect::<Result<Vec<_>>>()?;
            library::join(values, &components, ty).map(Value::from)
        }
        (Contents::Whole(function, whole), 0, None) if ty.width == whole.width => {
            library::compute(values, function, &[], whole).map(|value| values.out.resize(value, ty).into())
        }
        (Contents::Whole(function, whole), offset @ (0 | 4 | 8 | 12), None)
            if whole.width == 4 && ty == I32 =>
        {
            let value = library::compute(values, function, &[], whole)?;
            values.out.compose(ty, vec![Component { value, index: offset as u8 / 4 }]).map(Value::from)
        }
        _ => unsupported("this read of a part of a built-in variable"),
    }
}
