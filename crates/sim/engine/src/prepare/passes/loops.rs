//! Finds what each loop may be waiting for. The scheduler uses this to let other work-items run, and the hang
//! detector to tell a loop that is stuck from one that is slow.

use clscope_ir::AddressSpace;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::graph::{Flow, global_objects};
use crate::prepare::code::{AtomicAction, BlockId, Exit, LoopKind, Op};
use crate::prepare::draft::{Draft, DraftBlock, DraftRoutine, Slot, Step};

/// Gives each loop of the kernel its [`LoopKind`]. Any function with a loop that polls has been inlined.
pub(super) fn find_polling(draft: &mut Draft, flow: &Flow) {
    let routine_polls: Vec<_> = draft.routines.iter().map(|routine| routine.polls).collect();
    let polls = |op: &Op| match op {
        Op::Atomic(_) => true,
        Op::Load(transfer) => transfer.volatile,
        Op::Call(routine) => routine_polls[*routine as usize],
        _ => false,
    };
    let exchanges = |op: &Op| matches!(op, Op::Atomic(op) if matches!(op.action, AtomicAction::Exchange | AtomicAction::CompareExchange));
    let kernel = &mut draft.routines[0];
    let polled = flow.uses.reach(outputs_of(&kernel.blocks, polls));
    if polled.is_clear() {
        return;
    }
    let read = flow.uses.reach(outputs_of(&kernel.blocks, |op| matches!(op, Op::Load(_) | Op::Atomic(_))));
    let spins = |step: &Step| match step.op() {
        Some(Op::Atomic(op)) if matches!(op.action, AtomicAction::Load) => true,
        // An update computes the value to store from what it has read, and taking a lock does not.
        Some(op) if exchanges(op) => !read.contains(step.inputs[2].index()),
        _ => false,
    };
    let mut in_inner_loop = FixedBitSet::with_capacity(kernel.blocks.len());
    for (header, latch) in kernel.loops().collect::<Vec<_>>() {
        let blocks = &kernel.blocks[header..=latch];
        if ops(blocks).any(polls) && branches_on(blocks, &polled) {
            let own =
                (header..=latch).filter(|&index| !in_inner_loop[index]).map(|index| &kernel.blocks[index]);
            let retries = ops(own).any(exchanges) && !ops(blocks).any(|op| matches!(op, Op::Group(_)));
            let steps = || blocks.iter().flat_map(|block| &block.steps);
            let updates = |step: &Step| step.op().is_some_and(exchanges) && !spins(step);
            draft.effects.spins |= steps().any(spins) && !steps().any(updates);
            let kind = if retries { LoopKind::Retrying } else { LoopKind::Polling };
            kernel.blocks[latch].exit = Exit::Repeat { header: header as BlockId, kind };
            draft.effects.polls = true;
        }
        in_inner_loop.insert_range(header..latch + 1);
    }
}

/// Marks the blocks of each outermost loop in which no branch depends on memory.
pub(super) fn find_memory_independent(draft: &mut Draft, flow: &Flow) {
    let kernel = &mut draft.routines[0];
    let outermost = outermost_loops(kernel);
    // What was read before a loop stays the same in it, so only reads inside loops count.
    let reads = |op: &Op| !matches!(op, Op::RequireDefined(_));
    let read =
        outermost.iter().flat_map(|&(header, latch)| outputs_of(&kernel.blocks[header..=latch], reads));
    let read = flow.uses.reach(read);
    for (header, latch) in outermost {
        let blocks = &mut kernel.blocks[header..=latch];
        let is_independent =
            !ops(&*blocks).any(|op| matches!(op, Op::Call(_))) && !branches_on(blocks, &read);
        blocks.iter_mut().for_each(|block| block.memory_independent = is_independent);
    }
}

/// Finds the slots, and the objects in global memory, that can affect the course of the kernel's loops. Those
/// are the conditions of branches, what is stored where such a condition may read it, and their sources.
pub(super) fn find_steering(draft: &mut Draft, flow: &Flow) -> FixedBitSet {
    let SteeringRoots { mut roots, mut global_writes } = steering_roots(draft);
    let mut watched = FixedBitSet::with_capacity(draft.slots.len());
    let (mut steering_tags, mut any_object_steers) = (watched.clone(), false);
    let mut tags: Vec<_> = flow.untraceable.ones().map(Slot::new).collect();
    // Each round follows only what the one before it found, so all of them together visit a slot once.
    while !(roots.is_empty() && tags.is_empty()) {
        let found = flow.sources.reach_more(&mut watched, std::mem::take(&mut roots), |_, _| true);
        if !any_object_steers && found.iter().any(|slot| flow.untraceable.contains(slot.index())) {
            any_object_steers = true;
            roots.extend(global_writes.drain().flat_map(|(_, inputs)| inputs));
        }
        tags.extend(found.into_iter().filter(|&slot| draft.is_tag(slot)));
        for tag in
            flow.uses.reach_more(&mut steering_tags, std::mem::take(&mut tags), |_, to| draft.is_tag(to))
        {
            roots.extend(global_writes.remove(&tag).into_iter().flatten());
        }
    }
    draft.effects.steering = (!any_object_steers).then(|| global_objects(draft, &watched));
    watched
}

#[derive(Default)]
struct SteeringRoots {
    /// The slots that are assumed to steer a loop in any case.
    roots: Vec<Slot>,
    /// The inputs of writes to global memory, by the pointer's tag. They steer only if that object does.
    global_writes: FxHashMap<Slot, Vec<Slot>>,
}

fn steering_roots(draft: &Draft) -> SteeringRoots {
    let (kernel, mut found) = (&draft.routines[0], SteeringRoots::default());
    let in_loops =
        outermost_loops(kernel).into_iter().flat_map(|(header, latch)| &kernel.blocks[header..=latch]);
    for block in in_loops.chain(draft.routines[1..].iter().flat_map(|routine| &routine.blocks)) {
        found.roots.extend(block.exit.operand());
        for step in block.steps.iter().filter(|_| !block.memory_independent) {
            let written_space = match step.op() {
                None
                | Some(
                    Op::Load(_) | Op::CheckIndex(_) | Op::Guard(_) | Op::Call(_) | Op::Mark(_) | Op::Assign,
                ) => {
                    continue;
                }
                Some(Op::Group(op)) => {
                    found.roots.extend(&step.inputs[..op.arguments]);
                    continue;
                }
                Some(Op::Store(transfer)) => Some(transfer.space),
                Some(Op::Atomic(atomic)) => Some(atomic.space),
                Some(_) => None,
            };
            match written_space {
                Some(AddressSpace::Global) => {
                    found.global_writes.entry(step.inputs[1]).or_default().extend(&step.inputs)
                }
                _ => found.roots.extend(&step.inputs),
            }
        }
    }
    found
}

/// The first and last block of each loop that lies in no other.
fn outermost_loops(routine: &DraftRoutine) -> Vec<(usize, usize)> {
    let mut outermost = Vec::new();
    for (header, latch) in routine.loops() {
        while outermost.pop_if(|&mut (inner, _)| inner >= header).is_some() {}
        outermost.push((header, latch));
    }
    outermost
}

fn ops<'a>(blocks: impl IntoIterator<Item = &'a DraftBlock>) -> impl Iterator<Item = &'a Op> {
    blocks.into_iter().flat_map(|block| &block.steps).filter_map(|step| step.op())
}

/// The outputs of the operations that `wanted` accepts.
fn outputs_of(blocks: &[DraftBlock], wanted: impl Fn(&Op) -> bool) -> impl Iterator<Item = Slot> {
    let steps = blocks.iter().flat_map(|block| &block.steps);
    steps.filter(move |step| step.op().is_some_and(&wanted)).flat_map(|step| step.outputs.iter().copied())
}

fn branches_on(blocks: &[DraftBlock], slots: &FixedBitSet) -> bool {
    blocks.iter().filter_map(|block| block.exit.operand()).any(|slot| slots.contains(slot.index()))
}
