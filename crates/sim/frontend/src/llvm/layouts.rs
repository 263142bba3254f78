//! The sizes and alignments of variables and of accesses.

use clscope_ir::{Type, ValueId};

use super::syntax::{Layouts, Ty};
use super::unit::Unit;
use crate::builder::{FunctionBuilder, Result};
use crate::lowering::lowered::Lowered;

/// Adds a variable to the frame, and gives its address.
pub(super) fn private_variable<'a>(
    out: &mut FunctionBuilder<'_>,
    layouts: &mut Layouts<'a>,
    ty: &Ty<'a>,
    align: Option<u32>,
) -> Result<ValueId> {
    let layout = layouts.layout(ty)?;
    Ok(out.private_variable(layout.size, align.unwrap_or(layout.align), ty.value().ok()))
}

/// The alignment that the source's type asks of an access, for which clang has written `align`.
///
/// After a cast of an array to a wider type, as in `((uint *)bytes)[i]`, clang writes the array's own alignment. That
/// makes its code work, but other compilers may rely on the type's.
pub(super) fn needed_alignment(unit: &Unit<'_>, address: &Lowered, ty: Type, align: u32) -> u32 {
    let natural = ty.size().next_power_of_two();
    let is_widened = address.limits.number_size.is_some_and(|size| size < natural.into());
    if is_widened && !unit.has_unaligned_types { align.max(natural) } else { align }
}
