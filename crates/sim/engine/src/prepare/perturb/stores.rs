//! Gives each step that can write global memory a site of its own, and says what it stores there.

use clscope_builtins::float::Precision;
use clscope_ir::builtin::Query;
use clscope_ir::{AddressSpace, Handle, Location, Scalar, Type};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::arithmetic::result_precision;
use super::copies::Copies;
use super::edit_steps;
use crate::observe::{Event, Position};
use crate::prepare::code::{AtomicAction, GroupAction, Input, ItemFunction, Marker, Op, SiteId};
use crate::prepare::draft::{Action, Draft, Slot, Step};

/// An operation that can write global memory.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    /// Where it is.
    pub location: Location,
    /// The bytes of each component. It is 0 for a copy of bytes and for an image.
    pub component_size: usize,
    /// How many components it stores at once.
    pub width: usize,
    /// The type of the components, if they are floating-point values or the bits of such.
    pub precision: Option<Precision>,
    /// Whether it stores a 3-vector, for which a device may write a fourth component too.
    pub is_padded: bool,
    /// Whether it is an atomic.
    pub is_atomic: bool,
}

/// What a kernel does with atomics in global memory, which are the only way for its work-groups to affect each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GlobalAtomics {
    /// It has none.
    Absent,
    /// It updates objects, and does not look at their old values.
    Blind,
    /// It uses their results.
    Used,
}

/// The stores of a kernel, whose sites are consecutive.
pub(crate) struct StoreSites {
    pub first: SiteId,
    pub stores: Vec<Store>,
    pub atomics: GlobalAtomics,
    /// Whether the kernel can tell how large its work-groups are.
    pub sees_groups: bool,
}

/// Numbers the stores. An atomic that offers a value in exchange for the object's also gets an [`Event::Before`],
/// whose operands are the address and that value.
pub(in crate::prepare) fn number_stores(draft: &mut Draft) -> StoreSites {
    let reals = draft.steps().filter(|step| match step.action {
        Action::Compute(computation) => result_precision(computation.opcode).is_some(),
        _ => false,
    });
    let (reals, copies): (Vec<_>, _) = (reals.map(|step| step.outputs[0]).collect(), Copies::new(draft));
    // The members of a private struct count as one slot, so a plain store of an integer one must not look real.
    let [real, real_in_union] =
        [false, true].map(|through_private| copies.in_work_item(draft, &reals, through_private));
    let exits = draft.routines.iter().flat_map(|it| it.blocks.iter().flat_map(|block| it.exit_inputs(block)));
    let used: FxHashSet<Slot> =
        draft.steps().flat_map(|step| step.inputs.iter().copied()).chain(exits).collect();
    let atomic_sums: FxHashSet<_> = draft.atomic_sums.iter().map(|&(old, _)| old).collect();

    let is_local = |query| {
        !matches!(
            query,
            Query::WorkDim
                | Query::GlobalSize
                | Query::GlobalId
                | Query::GlobalOffset
                | Query::GlobalLinearId
        )
    };
    let sees_groups =
        draft.slots.iter().any(|slot| matches!(slot.input, Some(Input::Query(query, _)) if is_local(query)))
            || draft.steps().any(|step| matches!(step.op(), Some(Op::Group(_))));

    let mut sites = std::mem::take(&mut draft.sites);
    let mut found = StoreSites {
        first: sites.len() as SiteId,
        stores: Vec::new(),
        atomics: GlobalAtomics::Absent,
        sees_groups,
    };
    edit_steps(draft, |editor, step| {
        let (site, is_global) = (sites[step.site as usize], |space| {
            matches!(space, AddressSpace::Global | AddressSpace::Generic)
        });
        let bytes = Store {
            location: site.location,
            component_size: 0,
            width: 1,
            precision: None,
            is_padded: false,
            is_atomic: false,
        };
        let typed = |size: u32, is_real: bool| Store {
            component_size: size as usize,
            precision: Precision::of_bits(8 * size).filter(|_| is_real),
            ..bytes
        };
        let store = match step.op() {
            Some(Op::Store(transfer)) if is_global(transfer.space) => {
                let (Type { scalar, width }, values) = (transfer.ty, &step.inputs[2..]);
                let is_real = scalar.is_float() || values.iter().all(|value| real.contains(value.index()));
                let is_padded = width == 3 && transfer.align >= 4 * scalar.size();
                Store { width: width.into(), is_padded, ..typed(scalar.size(), is_real) }
            }
            Some(Op::Atomic(atomic)) if is_global(atomic.space) => {
                let (old, value) = (step.outputs[0], step.inputs[2]);
                let own = if used.contains(&old) { GlobalAtomics::Used } else { GlobalAtomics::Blind };
                found.atomics = found.atomics.max(own);
                if matches!(
                    atomic.action,
                    AtomicAction::Store | AtomicAction::Exchange | AtomicAction::CompareExchange
                ) {
                    editor.before.push(offer(step, atomic.size));
                }
                let is_real = atomic_sums.contains(&old) || real_in_union.contains(value.index());
                Store { is_atomic: true, ..typed(atomic.size, is_real) }
            }
            Some(Op::Copy(copy)) if is_global(copy.to) => bytes,
            Some(&Op::Fill(space)) if is_global(space) => bytes,
            Some(Op::PerItem(op))
                if matches!(op.function, ItemFunction::WriteImage(_) | ItemFunction::WriteImageBlock) =>
            {
                bytes
            }
            Some(Op::Group(op)) if matches!(op.action, GroupAction::AsyncCopy(copy) if is_global(copy.to)) => {
                typed(1, false)
            }
            _ => return,
        };
        step.site = sites.len() as SiteId;
        sites.push(site);
        found.stores.push(store);
    });
    draft.sites = sites;
    found
}

fn offer(atomic: &Step, size: u32) -> Step {
    let value = if size == 8 { Scalar::I64 } else { Scalar::I32 };
    let event = Event::Before(Position { function: Handle::new(0), block: Handle::new(0), index: 0 });
    let marker =
        Marker { event, operands: [(Type::scalar(Scalar::I64), 0), (Type::scalar(value), 1)].into() };
    Step {
        action: Action::Run(Op::Mark(Box::new(marker))),
        site: atomic.site,
        outputs: smallvec![],
        inputs: smallvec![atomic.inputs[0], atomic.inputs[2]],
    }
}
