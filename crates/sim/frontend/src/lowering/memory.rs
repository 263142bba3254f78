//! Translates address arithmetic with its array bounds, and the accesses to memory.

use clscope_ir::{AddressSpace, Arena, DataKind, DataType, Handle, Op, Storage, ValueId, Variable};

use super::data_types::Padding;
use super::lowered::{ArrayMember, Lowered};
use crate::builder::{FunctionBuilder, I8, I64, Result, sign_extend};

/// One step of address arithmetic: into a struct, into an array, or from a pointer to its neighbours.
#[derive(Default)]
pub(crate) struct IndexedStep {
    /// The index, or `None` for a struct's field.
    pub index: Option<ValueId>,
    /// The subscript as the source has it. It differs from the index only where clang has rewritten that.
    pub subscript: Option<ValueId>,
    /// The size of what is subscripted, or the field's offset.
    pub bytes: i64,
    /// The length of the array, unless this is arithmetic on the pointer itself.
    pub length: Option<u64>,
    /// Whether it selects a field that is followed by another.
    pub is_inner_field: bool,
    /// The size of the array member that it selects, if the source is known to name that member.
    pub member_size: Option<u64>,
    /// The size of the numbers that the member is an array of, if it is.
    pub number_size: Option<u64>,
}

/// Applies the steps of an address computation, and notes the subscripts that an access will have to check.
pub(crate) fn element_pointer(
    out: &mut FunctionBuilder<'_>,
    mut address: Lowered,
    steps: &[IndexedStep],
) -> Lowered {
    let mut offset = 0_i64;
    for step @ &IndexedStep { index, subscript, member_size, .. } in steps {
        let Some(index) = index else {
            offset = offset.wrapping_add(step.bytes);
            address.subscripts.is_inner_field = step.is_inner_field;
            // A field that cannot be in the member shows that the pointer was cast back to the struct around it.
            address.limits.member.take_if(|member| {
                step.bytes.cast_unsigned() >= member.size || member.offset.is_some_and(i64::is_negative)
            });
            address.limits.advance(Some(step.bytes));
            address.limits.number_size = member_size.and(step.number_size);
            if let Some(size) = member_size {
                address.value = out.offset(address.value, None, std::mem::take(&mut offset));
                address.limits.member = Some(ArrayMember { start: address.value, size, offset: Some(0) });
            }
            continue;
        };
        let constant =
            |value| out.draft.bits_of(value).map(|bits| sign_extend(bits, out.draft.ty(value).scalar));
        let known = constant(index);
        address.limits.advance(known.or(step.length.map(|_| 0)).map(|known| known.wrapping_mul(step.bytes)));
        match step.length {
            Some(length) => {
                let may_overrun = |&subscript: &ValueId| {
                    constant(subscript).is_none_or(|known| known.cast_unsigned() >= length)
                        && needs_check(out, &address, offset, length, step.bytes)
                };
                let suspect = subscript.filter(may_overrun);
                address.subscripts.checks.extend(suspect.map(|subscript| (subscript, length)));
            }
            // After arithmetic on the pointer, as in `(&a[n])[-1]`, the earlier subscripts no longer tell which
            // element is accessed.
            None if known != Some(0) => {
                if !std::mem::take(&mut address.subscripts).checks.is_empty() {
                    address.limits.advance(None);
                }
            }
            None => continue,
        }
        address.subscripts.is_inner_field = false;
        match known {
            Some(known) => offset = offset.wrapping_add(known.wrapping_mul(step.bytes)),
            None => {
                address.value =
                    out.offset(address.value, Some((index, step.bytes)), std::mem::take(&mut offset))
            }
        }
    }
    address.value = out.offset(address.value, None, offset);
    address
}

/// Whether a subscript of an array, `offset` bytes from `address`, needs a check of its own.
fn needs_check(out: &FunctionBuilder<'_>, address: &Lowered, offset: i64, length: u64, stride: i64) -> bool {
    let is_whole_variable = out.draft.address_of(address.value).is_some_and(|(variable, start)| {
        let size = out.parent.module.variables[variable].size;
        start == 0 && offset == 0 && size == length.wrapping_mul(stride.cast_unsigned())
    });
    // A last member of length 0 or 1 is C's old way to write one of any length.
    let may_be_flexible = length == 0 || length == 1 && !address.subscripts.is_inner_field;
    !is_whole_variable && !may_be_flexible
}

/// Notes what is known of an address because it is that of a variable.
pub(crate) fn note_variable(out: &FunctionBuilder<'_>, address: &mut Lowered) {
    let Some((variable, _)) = out.draft.address_of(address.value) else { return };
    let module = &out.parent.module;
    address.root_type = module.variables[variable].data_type;
    if address.limits.variable.replace(variable).is_none() {
        address.limits.number_size = address.root_type.and_then(|ty| number_size(&module.data_types, ty));
    }
}

/// The size of the numbers that a type is an array of, if it is.
fn number_size(types: &Arena<DataType>, mut ty: Handle<DataType>) -> Option<u64> {
    while let DataKind::Array(element, _) = types[ty].kind {
        if let DataKind::Number(..) = types[element].kind {
            return Some(types[element].size);
        }
        ty = element;
    }
    None
}

/// Frees a pointer from its member if the variable at `to` points to structs too large for that member. C lets a
/// pointer to a member be cast back to the struct around it.
pub(crate) fn widen_for(types: &Arena<DataType>, to: &Lowered, pointer: &mut Lowered) {
    let declared = to.root_type.filter(|_| to.limits.variable.is_some()).map(|ty| &types[ty].kind);
    if let Some(&DataKind::Pointer(_, Some(pointee))) = declared
        && let DataType { kind: DataKind::Struct(_), size, .. } = types[pointee]
    {
        pointer.limits.member.take_if(|member| member.size < size);
    }
}

/// Copies bytes. `padding_of` is given the type of the variable that an address came from, and the size.
pub(crate) fn copy(
    out: &mut FunctionBuilder<'_>,
    [to, from]: [Lowered; 2],
    size: ValueId,
    align: u32,
    padding_of: impl FnOnce(&mut Arena<DataType>, Option<Handle<DataType>>, u64) -> Result<Padding>,
) -> Result<()> {
    let mut padding = Box::default();
    // Undefined bytes are reported only when they leave private memory.
    if let Some(size) = out.draft.bits_of(size)
        && out.draft.ty(to.value).space() != Some(AddressSpace::Private)
    {
        let (types, root) = (&mut out.parent.module.data_types, to.root_type.or(from.root_type));
        padding = padding_of(types, root, size)?;
    }
    let (known, size) = (out.draft.bits_of(size), out.resize(size, I64));
    let (to, from) = (to.checked_for(out, known), from.checked_for(out, known));
    out.effect(Op::Copy { to, from, size, align, padding });
    Ok(())
}

/// Sets bytes to one value.
pub(crate) fn fill(out: &mut FunctionBuilder<'_>, to: &Lowered, byte: ValueId, size: ValueId) {
    let (byte, size) = (out.resize(byte, I8), out.resize(size, I64));
    let to = to.checked_for(out, out.draft.bits_of(size));
    out.effect(Op::Fill { to, byte, size });
}

/// Marks the start or the end of the life of the variable at an address.
pub(crate) fn mark_lifetime(
    out: &mut FunctionBuilder<'_>,
    marker: fn(Handle<Variable>) -> Op,
    address: ValueId,
) {
    if let Some((variable, 0)) = out.draft.address_of(address)
        && out.parent.module.variables[variable].space == AddressSpace::Private
    {
        out.parent.module.variables[variable].storage = Storage::Scoped;
        out.effect(marker(variable));
    }
}
