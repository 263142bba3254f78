//! Which slots are computed from which, and so which objects a pointer's tag can name.

use fixedbitset::FixedBitSet;

use crate::prepare::code::{Input, Op, Tag};
use crate::prepare::draft::{Class, Draft, Slot};

/// How values flow through a draft, through calls too.
pub(in crate::prepare) struct Flow {
    /// Edges from each slot to those that it is computed from.
    pub sources: Graph,
    /// The same edges, reversed.
    pub uses: Graph,
    /// The tags that could name any object: those of pointers that are read from memory or made from integers.
    pub untraceable: FixedBitSet,
}

impl Flow {
    pub fn new(draft: &Draft) -> Self {
        let (mut edges, mut untraceable) = (Vec::new(), FixedBitSet::with_capacity(draft.slots.len()));
        for step in draft.steps() {
            let (outputs, inputs) = (step.outputs.iter().copied(), step.inputs.iter().copied());
            if let Some(&Op::Call(routine)) = step.op() {
                let routine = &draft.routines[routine as usize];
                edges.extend(routine.parameters.iter().copied().zip(inputs));
                edges.extend(outputs.zip(routine.results.iter().copied()));
            } else {
                edges.extend(outputs.flat_map(|to| inputs.clone().map(move |from| (to, from))));
            }
            if matches!(step.op(), Some(Op::Load(transfer)) if transfer.ty.scalar.is_pointer()) {
                untraceable.insert(step.outputs[1].index());
            }
        }
        untraceable.extend(unknown_tag(draft).map(Slot::index));
        let uses = Graph::new(draft.slots.len(), edges.iter().map(|&(to, from)| (from, to)));
        Self { sources: Graph::new(draft.slots.len(), edges.iter().copied()), uses, untraceable }
    }
}

/// Edges between slots.
pub(in crate::prepare) struct Graph {
    /// For each slot, where its edges start in `targets`, and then where the last slot's end.
    starts: Vec<u32>,
    targets: Vec<Slot>,
}

impl Graph {
    pub fn new(slot_count: usize, edges: impl Iterator<Item = (Slot, Slot)> + Clone) -> Self {
        // A counting sort: each entry is first the end of its slot's edges, and moves down as they are placed.
        let mut starts = vec![0u32; slot_count + 1];
        edges.clone().for_each(|(from, _)| starts[from.index()] += 1);
        (0..slot_count).for_each(|slot| starts[slot + 1] += starts[slot]);
        let mut targets = vec![Slot::new(0); starts[slot_count] as usize];
        for (from, to) in edges {
            starts[from.index()] -= 1;
            targets[starts[from.index()] as usize] = to;
        }
        Self { starts, targets }
    }

    /// The slots to which edges lead from `slot`.
    pub fn next(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        self.targets[self.starts[slot.index()] as usize..self.starts[slot.index() + 1] as usize]
            .iter()
            .copied()
    }

    /// The slots that can be reached from `roots`.
    pub fn reach(&self, roots: impl IntoIterator<Item = Slot>) -> FixedBitSet {
        self.reach_where(roots, |_, _| true)
    }

    /// The tags that can be reached from `roots` by way of tags alone.
    pub fn reach_tags(&self, draft: &Draft, roots: impl IntoIterator<Item = Slot>) -> FixedBitSet {
        self.reach_where(roots, |_, next| draft.is_tag(next))
    }

    /// The slots that can be reached from `roots` along the edges that `follows` accepts.
    pub fn reach_where(
        &self,
        roots: impl IntoIterator<Item = Slot>,
        follows: impl Fn(Slot, Slot) -> bool,
    ) -> FixedBitSet {
        let mut reached = FixedBitSet::with_capacity(self.starts.len());
        self.reach_more(&mut reached, roots.into_iter().collect(), follows);
        reached
    }

    /// Adds to the result of an earlier search, and returns the slots that are new in it.
    pub fn reach_more(
        &self,
        reached: &mut FixedBitSet,
        mut pending: Vec<Slot>,
        follows: impl Fn(Slot, Slot) -> bool,
    ) -> Vec<Slot> {
        let mut new = Vec::new();
        while let Some(slot) = pending.pop() {
            if !reached.put(slot.index()) {
                new.push(slot);
                pending.extend(self.next(slot).filter(|&next| follows(slot, next)));
            }
        }
        new
    }
}

/// The tag of the pointers that are made from integers, if the kernel makes any.
pub(super) fn unknown_tag(draft: &Draft) -> Option<Slot> {
    draft.slots.iter().position(|slot| slot.input == Some(Input::Tag(Tag::Unknown))).map(Slot::new)
}

/// The index of the [`Tag::Global`] object whose own tag a slot is.
pub(super) fn global_object(draft: &Draft, slot: usize) -> Option<usize> {
    match (draft.slots[slot].class, draft.slots[slot].input?) {
        (Class::Tag, Input::Argument { index, .. } | Input::Tag(Tag::Global(index))) => Some(index as usize),
        _ => None,
    }
}

/// The same for each of some slots.
pub(super) fn global_objects(draft: &Draft, slots: &FixedBitSet) -> FixedBitSet {
    slots.ones().filter_map(|slot| global_object(draft, slot)).collect()
}
