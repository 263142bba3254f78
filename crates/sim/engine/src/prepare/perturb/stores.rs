//! Gives each step that can write global memory a site of its own, and says what it stores there.

use clscope_builtins::float::Precision;
use clscope_ir::builtin::{ExecutionScope, Query};
use clscope_ir::{AddressSpace, Handle, Location, Scalar, Type};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::arithmetic::result_precision;
use super::copies::Copies;
use super::edit_steps;
use crate::observe::{Event, Position};
use crate::prepare::code::{AtomicAction, GroupAction, Input, ItemFunction, Marker, Op, SiteId};
use crate::prepare::draft::{Action, Draft, Slot, Step};
use crate::prepare::passes::Flow;

/// The results of more atomics than this are not followed.
const MOST_FOLLOWED_ATOMICS: usize = 64;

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
    /// A number for it, if it is an atomic.
    pub atomic: Option<usize>,
    /// The number of the atomic from whose result its address or value is computed, if there is just one.
    pub source_atomic: Option<usize>,
}

/// What a kernel does with atomics in global memory, which are the only way for its work-groups to affect each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GlobalAtomics {
    /// It has none.
    Absent,
    /// It updates objects, and does not look at their old values.
    UpdatesOnly,
    /// It uses their results.
    ResultsUsed,
}

/// The stores of a kernel, whose sites are consecutive.
pub(crate) struct StoreSites {
    pub first: SiteId,
    pub stores: Vec<Store>,
    pub atomics: GlobalAtomics,
    /// Whether the kernel can tell how large its work-groups are.
    pub sees_groups: bool,
    /// The same for its sub-groups.
    pub sees_sub_groups: bool,
}

/// What the atomics of a recorded run do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomics {
    /// What they should. Exchanges and stores also make *offers*: an [`Event::Before`] with an address and a value.
    Ordinary,
    /// Those in global memory only read, so each work-item finds that it is the first. Plain stores make the offers.
    EachFirst,
}

/// Numbers the stores, and adds their offers.
pub(in crate::prepare) fn number_stores(draft: &mut Draft, atomics: Atomics) -> StoreSites {
    let values = Values::new(draft);
    let mut sites = std::mem::take(&mut draft.sites);
    let (first, sees_groups, sees_sub_groups) =
        (sites.len() as SiteId, sees_groups(draft), sees_sub_groups(draft));
    let mut found = StoreSites {
        first,
        stores: Vec::new(),
        atomics: GlobalAtomics::Absent,
        sees_groups,
        sees_sub_groups,
    };
    edit_steps(draft, |editor, step| {
        let site = sites[step.site as usize];
        let Some(store) = values.describe(step, site.location) else { return };
        step.site = sites.len() as SiteId;
        sites.push(site);
        found.stores.push(store);
        let mut offered = None;
        match &mut step.action {
            Action::Run(Op::Atomic(atomic)) => {
                let is_used = values.used.contains(&step.outputs[0]);
                found.atomics = found.atomics.max(if is_used {
                    GlobalAtomics::ResultsUsed
                } else {
                    GlobalAtomics::UpdatesOnly
                });
                match atomic.action {
                    _ if atomics == Atomics::EachFirst => atomic.action = AtomicAction::Load,
                    AtomicAction::Store | AtomicAction::Exchange | AtomicAction::CompareExchange => {
                        offered =
                            Some(Type::scalar(if atomic.size == 8 { Scalar::I64 } else { Scalar::I32 }));
                    }
                    _ => {}
                }
            }
            Action::Run(Op::Store(transfer)) if atomics == Atomics::EachFirst => offered = Some(transfer.ty),
            _ => {}
        }
        editor.before.extend(offered.map(|ty| offer(step, ty)));
    });
    draft.sites = sites;
    found
}

fn sees_groups(draft: &Draft) -> bool {
    let is_global = |query| {
        matches!(
            query,
            Query::WorkDim
                | Query::GlobalSize
                | Query::GlobalId
                | Query::GlobalOffset
                | Query::GlobalLinearId
        )
    };
    draft.slots.iter().any(|slot| matches!(slot.input, Some(Input::Query(query, _)) if !is_global(query)))
        || draft.steps().any(|step| matches!(step.op(), Some(Op::Group(_))))
}

fn sees_sub_groups(draft: &Draft) -> bool {
    let is_of_sub_groups = |query| {
        matches!(
            query,
            Query::SubGroupSize
                | Query::MaxSubGroupSize
                | Query::NumSubGroups
                | Query::EnqueuedNumSubGroups
                | Query::SubGroupId
                | Query::SubGroupLocalId
        )
    };
    draft
        .slots
        .iter()
        .any(|slot| matches!(slot.input, Some(Input::Query(query, _)) if is_of_sub_groups(query)))
        || draft
            .steps()
            .any(|step| matches!(step.op(), Some(Op::Group(op)) if op.scope == ExecutionScope::SubGroup))
}

/// What is known of the slots that stores take.
struct Values {
    /// Those that hold a floating-point result.
    real: FixedBitSet,
    /// The same, and those that a union may have passed one to. The members of a private struct count as one slot,
    /// so this is too loose for plain stores.
    real_in_union: FixedBitSet,
    /// The old values of atomic sums of floating-point values.
    atomic_sums: FxHashSet<Slot>,
    used: FxHashSet<Slot>,
    /// The number of the atomic that gives each old value.
    atomics: FxHashMap<Slot, usize>,
    /// For each atomic, the slots that are computed from its result.
    dependents: Vec<FixedBitSet>,
}

impl Values {
    fn new(draft: &Draft) -> Self {
        let is_real = |step: &&Step| matches!(step.action, Action::Compute(it) if result_precision(it.opcode).is_some());
        let reals: Vec<_> = draft.steps().filter(is_real).map(|step| step.outputs[0]).collect();
        let (copies, flow) = (Copies::new(draft), Flow::new(draft));
        let exits =
            draft.routines.iter().flat_map(|it| it.blocks.iter().flat_map(|block| it.exit_inputs(block)));
        let atomics: Vec<_> = draft.steps().filter(|step| matches!(step.op(), Some(Op::Atomic(_)))).collect();
        let followed = atomics.iter().filter(|_| atomics.len() <= MOST_FOLLOWED_ATOMICS);
        Self {
            atomics: atomics.iter().map(|step| step.outputs[0]).zip(0..).collect(),
            real: copies.in_registers(draft, &reals),
            real_in_union: copies.in_work_item(draft, &reals),
            atomic_sums: draft.atomic_sums.iter().map(|&(old, _)| old).collect(),
            used: draft.steps().flat_map(|step| step.inputs.iter().copied()).chain(exits).collect(),
            dependents: followed.map(|step| flow.uses.reach([step.outputs[0]])).collect(),
        }
    }

    /// What a step stores, if it can write global memory.
    fn describe(&self, step: &Step, location: Location) -> Option<Store> {
        let is_global = |space| matches!(space, AddressSpace::Global | AddressSpace::Generic);
        let bytes = Store {
            location,
            component_size: 0,
            width: 1,
            precision: None,
            is_padded: false,
            atomic: None,
            source_atomic: None,
        };
        let typed = |size: u32, is_real: bool| Store {
            component_size: size as usize,
            precision: Precision::of_bits(8 * size).filter(|_| is_real),
            ..bytes
        };
        let store = match step.op()? {
            Op::Store(transfer) if is_global(transfer.space) => {
                let (Type { scalar, width }, values) = (transfer.ty, &step.inputs[2..]);
                let is_real =
                    scalar.is_float() || values.iter().all(|value| self.real.contains(value.index()));
                let is_padded = width == 3 && transfer.align >= 4 * scalar.size();
                Store { width: width.into(), is_padded, ..typed(scalar.size(), is_real) }
            }
            Op::Atomic(atomic) if is_global(atomic.space) => {
                let is_real = self.atomic_sums.contains(&step.outputs[0])
                    || self.real_in_union.contains(step.inputs[2].index());
                Store { atomic: Some(self.atomics[&step.outputs[0]]), ..typed(atomic.size, is_real) }
            }
            Op::Copy(copy) if is_global(copy.to) => bytes,
            &Op::Fill(space) if is_global(space) => bytes,
            Op::PerItem(op)
                if matches!(op.function, ItemFunction::WriteImage(_) | ItemFunction::WriteImageBlock) =>
            {
                bytes
            }
            Op::Group(op) if matches!(op.action, GroupAction::AsyncCopy(copy) if is_global(copy.to)) => {
                typed(1, false)
            }
            _ => return None,
        };
        let reaches =
            |&atomic: &usize| step.inputs.iter().any(|input| self.dependents[atomic].contains(input.index()));
        let mut atomics = (0..self.dependents.len()).filter(reaches);
        Some(Store { source_atomic: atomics.next().filter(|_| atomics.next().is_none()), ..store })
    }
}

/// The offer of a store or an atomic, whose value has this type.
fn offer(store: &Step, ty: Type) -> Step {
    let event = Event::Before(Position { function: Handle::new(0), block: Handle::new(0), index: 0 });
    let marker = Marker { event, operands: [(Type::scalar(Scalar::I64), 0), (ty, 1)].into() };
    let inputs = store.inputs[..1].iter().chain(&store.inputs[2..][..ty.width.into()]).copied().collect();
    Step { action: Action::Run(Op::Mark(Box::new(marker))), site: store.site, outputs: smallvec![], inputs }
}
