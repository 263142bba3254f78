//! Studies how values flow through a draft, and tidies it without removing anything that could be a bug.

use rustc_hash::FxHashMap;

use super::draft::{Class, Draft, DraftBlock, DraftRoutine, Step};
use crate::bit_set::BitSet;
use crate::code::{AtomicAction, BlockId, Exit, Input, LoopKind, Op};
use crate::emit::Slot;
use crate::pointer::Tag;

/// Edges between slots, sorted by where they start.
struct Graph(Vec<(Slot, Slot)>);

impl Graph {
    /// Edges from each slot to those that it is computed from, through calls too.
    fn sources(draft: &Draft) -> Self {
        let mut edges = Vec::new();
        for step in draft.routines.iter().flat_map(DraftRoutine::steps) {
            if let Op::Call(routine) = step.op {
                let routine = &draft.routines[routine as usize];
                edges.extend(routine.parameters.iter().copied().zip(step.inputs.iter().copied()));
                edges.extend(step.outputs.iter().copied().zip(routine.results.iter().copied()));
            } else {
                edges.extend(
                    step.outputs.iter().flat_map(|&to| step.inputs.iter().map(move |&from| (to, from))),
                );
            }
        }
        Self::new(edges)
    }

    fn new(mut edges: Vec<(Slot, Slot)>) -> Self {
        edges.sort_unstable_by_key(|edge| edge.0);
        Self(edges)
    }

    fn reversed(&self) -> Self {
        Self::new(self.0.iter().map(|&(from, to)| (to, from)).collect())
    }

    /// The slots that can be reached from `pending`, going on only from those that `expand` allows.
    fn reach(&self, mut pending: Vec<Slot>, expand: impl Fn(Slot, Slot) -> bool) -> BitSet {
        let mut reached = BitSet::default();
        while let Some(slot) = pending.pop() {
            if reached.insert(slot.index()) {
                let edges = self.0[self.0.partition_point(|edge| edge.0 < slot)..].iter();
                let next = edges.take_while(|edge| edge.0 == slot).map(|edge| edge.1);
                pending.extend(next.filter(|&next| expand(slot, next)));
            }
        }
        reached
    }
}

/// Finds the objects in global memory that the kernel can write. The others need no race shadow.
pub(super) fn find_written(draft: &mut Draft) {
    let sources = Graph::sources(draft);
    let mut looked_up = BitSet::default();
    for step in draft.routines.iter().flat_map(DraftRoutine::steps) {
        if let (Op::Load(_), &[_, tag]) = (&step.op, &step.outputs[..]) {
            looked_up.insert(tag.index());
        }
    }
    let trace = |tags: Vec<Slot>| {
        sources.reach(tags, |slot, from| {
            draft.slots[from.index()].class == Class::Tag && !looked_up.contains(slot.index())
        })
    };
    let mut written = trace(std::mem::take(&mut draft.written));
    draft.traits.writes_indirectly = written
        .iter()
        .any(|slot| looked_up.contains(slot) || draft.slots[slot].input == Some(Input::Tag(Tag::Unknown)));
    if draft.traits.writes_indirectly {
        written.extend(&trace(std::mem::take(&mut draft.escaped)));
    }
    for slot in written.iter() {
        if let Some(Input::Argument { index, .. } | Input::Tag(Tag::Global(index))) = draft.slots[slot].input
        {
            draft.traits.written.insert(index as usize);
        }
    }
}

fn is_pure(step: &Step) -> bool {
    match &step.op {
        Op::Apply(op) => op.operator.is_none(),
        Op::Move { .. } => true,
        _ => false,
    }
}

/// Removes arithmetic that cannot fault and whose result nothing uses.
pub(super) fn remove_dead_code(draft: &mut Draft) {
    let mut roots = Vec::new();
    for routine in &draft.routines {
        roots.extend(&routine.results);
        roots.extend(routine.blocks.iter().filter_map(|block| block.exit.operand()));
        roots.extend(routine.steps().filter(|step| !is_pure(step)).flat_map(|step| &step.inputs));
    }
    let used = Graph::sources(draft).reach(roots, |_, _| true);
    for block in draft.routines.iter_mut().flat_map(|routine| &mut routine.blocks) {
        block.steps.retain(|step| !is_pure(step) || used.contains(step.outputs[0].index()));
    }
}

/// Says what each loop may be waiting for, and returns the slots that can affect whether a loop ends.
pub(super) fn study_loops(draft: &mut Draft) -> BitSet {
    let sources = Graph::sources(draft);
    let routines_poll: Vec<_> = draft.routines.iter().map(|routine| routine.polls).collect();
    let polls = |step: &Step| match &step.op {
        Op::Atomic(_) => true,
        Op::Load(transfer) => transfer.volatile,
        Op::Call(routine) => routines_poll[*routine as usize],
        _ => false,
    };
    let kernel = &mut draft.routines[0];
    let uses = sources.reversed();
    let outputs_of = |blocks: &[DraftBlock], wanted: &dyn Fn(&Step) -> bool| -> Vec<Slot> {
        let steps = blocks.iter().flat_map(|block| &block.steps);
        steps.filter(|step| wanted(step)).flat_map(|step| step.outputs.clone()).collect()
    };
    let branches_on = |blocks: &[DraftBlock], slots: &BitSet| {
        blocks.iter().filter_map(|block| block.exit.operand()).any(|slot| slots.contains(slot.index()))
    };

    let loops: Vec<_> = kernel.loops().collect();
    let mut depth = vec![0u32; kernel.blocks.len()];
    let polled = uses.reach(outputs_of(&kernel.blocks, &polls), |_, _| true);
    for &(header, latch) in &loops {
        let blocks = &kernel.blocks[header..=latch];
        let steps = blocks.iter().flat_map(|block| &block.steps);
        if steps.clone().any(polls) && branches_on(blocks, &polled) {
            let own = blocks.iter().zip(&depth[header..]).filter(|(_, inner_loops)| **inner_loops == 0);
            let retries = own.flat_map(|(block, _)| &block.steps).any(|step| {
                matches!(&step.op, Op::Atomic(op)
                    if matches!(op.action, AtomicAction::Exchange | AtomicAction::CompareExchange))
            }) && !steps.into_iter().any(|step| matches!(step.op, Op::Meet(_)));
            let kind = if retries { LoopKind::Retrying } else { LoopKind::Polling };
            kernel.blocks[latch].exit = Exit::Repeat { header: header as BlockId, kind };
        }
        depth[header..=latch].iter_mut().for_each(|depth| *depth += 1);
    }

    // What was read before a loop stays the same in it, so only reads inside loops count.
    let reads = |step: &Step| !matches!(step.op, Op::Apply(_) | Op::Move { .. } | Op::RequireDefined(_));
    let outermost: Vec<_> = loops.iter().filter(|&&(_, latch)| depth[latch] == 1).collect();
    let read =
        outermost.iter().flat_map(|&&(header, latch)| outputs_of(&kernel.blocks[header..=latch], &reads));
    let read = uses.reach(read.collect(), |_, _| true);
    let mut roots = Vec::new();
    for &&(header, latch) in &outermost {
        let blocks = &mut kernel.blocks[header..=latch];
        let calls = blocks.iter().flat_map(|block| &block.steps).any(|step| matches!(step.op, Op::Call(_)));
        let blind = !calls && !branches_on(blocks, &read);
        for block in blocks {
            block.blind = blind;
            add_roots(block, &mut roots);
        }
    }
    for block in draft.routines[1..].iter().flat_map(|routine| &routine.blocks) {
        add_roots(block, &mut roots);
    }
    sources.reach(roots, |_, _| true)
}

/// Adds the slots with which a block steers control or, unless no branch could notice, changes memory.
fn add_roots(block: &DraftBlock, roots: &mut Vec<Slot>) {
    roots.extend(block.exit.operand());
    for step in block.steps.iter().filter(|_| !block.blind) {
        match &step.op {
            Op::Apply(_) | Op::Move { .. } | Op::Mark(_) | Op::Assign => {}
            Op::Meet(meeting) => roots.extend(&step.inputs[..meeting.arguments]),
            _ => roots.extend(&step.inputs),
        }
    }
}

/// Joins blocks that always run one after the other, and has results computed straight into phis.
pub(super) fn tidy(draft: &mut Draft) {
    let mut use_counts = vec![0u32; draft.slots.len()];
    for routine in &draft.routines {
        let exits = routine.blocks.iter().filter_map(|block| block.exit.operand());
        let inputs = routine.steps().flat_map(|step| step.inputs.iter().copied());
        for slot in inputs.chain(exits).chain(routine.results.iter().copied()) {
            use_counts[slot.index()] += 1;
        }
    }
    for routine in &mut draft.routines {
        join_blocks(routine);
        for block in &mut routine.blocks {
            absorb_moves(block, &use_counts);
            // A work-item with nothing left to do can retire without waiting for the others.
            while matches!(
                (&block.exit, block.steps.last()),
                (Exit::Finish, Some(Step { op: Op::End(_), .. }))
            ) {
                block.steps.pop();
            }
        }
    }
}

fn join_blocks(routine: &mut DraftRoutine) {
    let predecessors = routine.predecessors();
    let meets = |block: &DraftBlock| matches!(block.steps.first(), Some(Step { op: Op::Meet(_), .. }));
    let mut joined: Vec<DraftBlock> = Vec::new();
    let mut places = Vec::new();
    for (index, mut block) in std::mem::take(&mut routine.blocks).into_iter().enumerate() {
        let stands_alone = meets(&block)
            || matches!(block.exit, Exit::Repeat { kind, .. } if kind != LoopKind::Plain)
            || matches!(block.exit, Exit::Return);
        match joined.last_mut() {
            Some(last)
                if matches!(last.exit, Exit::Jump(target) if target as usize == index)
                    && predecessors[index].len() == 1
                    && !stands_alone
                    && !matches!(last.steps.last(), Some(Step { op: Op::Call(_) | Op::Meet(_), .. })) =>
            {
                last.steps.append(&mut block.steps);
                (last.exit, last.exit_site) = (block.exit, block.exit_site);
            }
            _ => joined.push(block),
        }
        places.push(joined.len() as BlockId - 1);
    }
    for block in &mut joined {
        block.exit = block.exit.map(|slot| slot, |target| places[target as usize]);
    }
    routine.blocks = joined;
}

/// Turns `t = f(..); ..; x = t` into `x = f(..)` where nothing else uses `t`, and nothing between uses `x`.
fn absorb_moves(block: &mut DraftBlock, use_counts: &[u32]) {
    if !block.steps.iter().any(|step| matches!(step.op, Op::Move { .. })) {
        return;
    }
    let mut computed_at = FxHashMap::default();
    let mut touched_at = FxHashMap::default();
    let mut kept: Vec<Step> = Vec::with_capacity(block.steps.len());
    for step in std::mem::take(&mut block.steps) {
        if let (Op::Move { .. }, &[to], &[from]) = (&step.op, &step.outputs[..], &step.inputs[..])
            && use_counts[from.index()] == 1
            && let Some(&at) = computed_at.get(&from)
            && touched_at.get(&to).is_none_or(|&touched| touched <= at)
        {
            let computation: &mut Step = &mut kept[at];
            computation.outputs[0] = to;
            touched_at.insert(to, at);
            continue;
        }
        for &slot in step.inputs.iter().chain(&step.outputs) {
            touched_at.insert(slot, kept.len());
        }
        if let Op::Apply(_) = step.op {
            computed_at.insert(step.outputs[0], kept.len());
        }
        kept.push(step);
    }
    block.steps = kept;
}
