//! Follows numbers that are only copied: through moves, choices, calls and memory.
//!
//! A device's compiler keeps private arrays in registers and forwards stores to loads, so it can fuse a product with a
//! sum that is far away in the source. Pointers that may lead to the same object form a class, and the memory of a
//! class counts as one slot.

use clscope_ir::AddressSpace;
use fixedbitset::FixedBitSet;

use crate::prepare::code::{Input, Op, Tag};
use crate::prepare::draft::{Action, Draft, Slot, Step};
use crate::prepare::opcode::Opcode;
use crate::prepare::passes::Graph;

pub(super) struct Copies {
    /// For each tag, another of its class, or itself if it stands for the class.
    parents: Vec<u32>,
    /// The position of each argument that is a pointer or an image, with its tag.
    arguments: Vec<(usize, Slot)>,
    forward: Graph,
    backward: Graph,
    /// The classes whose memory is all private.
    private: FixedBitSet,
}

impl Copies {
    pub fn new(draft: &Draft) -> Self {
        let mut parents: Vec<u32> = (0..draft.slots.len() as u32).collect();
        let refused = |slot: Slot| draft.slots[slot.index()].input == Some(Input::Tag(Tag::Refused));
        let mut edges = Vec::new();
        for (from, to) in draft.steps().flat_map(|step| direct_copies(draft, step)) {
            match (draft.is_tag(from), draft.is_tag(to)) {
                (true, true) if !refused(from) => {
                    let [from, to] = [from, to].map(|tag| shorten_to_root(&mut parents, tag));
                    parents[to.index()] = from.index() as u32;
                }
                (false, false) => edges.push((from, to)),
                _ => {}
            }
        }
        let mut private = FixedBitSet::with_capacity(parents.len());
        for step in draft.steps() {
            let mut memory = |input: usize| shorten_to_root(&mut parents, step.inputs[input]);
            match step.op() {
                Some(Op::Load(transfer)) if !transfer.ty.scalar.is_pointer() => {
                    let memory = memory(1);
                    edges.extend(step.outputs.iter().map(|&output| (memory, output)));
                }
                Some(Op::Store(transfer)) if !transfer.ty.scalar.is_pointer() => {
                    let memory = memory(1);
                    edges.extend(step.inputs[2..].iter().map(|&input| (input, memory)));
                    if transfer.space == AddressSpace::Private {
                        private.insert(memory.index());
                    }
                }
                Some(Op::Atomic(_)) => {
                    edges.extend([(step.inputs[2], memory(1)), (memory(1), step.outputs[0])])
                }
                Some(Op::Copy(_)) => edges.push((memory(3), memory(1))),
                _ => {}
            }
        }
        let arguments = (0..).map(Slot::new).zip(&draft.slots).filter_map(|(slot, info)| match info.input {
            Some(Input::Argument { index, .. }) if draft.is_tag(slot) => Some((index as usize, slot)),
            _ => None,
        });
        Self {
            arguments: arguments.collect(),
            forward: Graph::new(parents.len(), edges.iter().copied()),
            backward: Graph::new(parents.len(), edges.iter().map(|&(from, to)| (to, from))),
            parents,
            private,
        }
    }

    /// The slots that may hold a copy of one of `slots`.
    pub fn of(&self, slots: impl IntoIterator<Item = Slot>) -> FixedBitSet {
        self.forward.reach(slots)
    }

    /// The same, for copies that have passed through no memory.
    pub fn in_registers(&self, draft: &Draft, slots: &[Slot]) -> FixedBitSet {
        self.forward.reach_where(slots.iter().copied(), |_, to| !draft.is_tag(to))
    }

    /// The same, for copies that have passed through none but private memory.
    pub fn in_work_item(&self, draft: &Draft, slots: &[Slot]) -> FixedBitSet {
        self.forward.reach_where(slots.iter().copied(), |_, to| {
            !draft.is_tag(to) || self.private.contains(to.index())
        })
    }

    /// The slots of which one of `slots` may hold a copy.
    pub fn sources(&self, slots: impl IntoIterator<Item = Slot>) -> FixedBitSet {
        self.backward.reach(slots)
    }

    /// The positions of the arguments that a tag may name.
    pub fn arguments_of(&self, tag: Slot) -> impl Iterator<Item = usize> {
        let class = self.root(tag);
        self.arguments.iter().filter(move |&&(_, own)| self.root(own) == class).map(|&(index, _)| index)
    }

    fn root(&self, tag: Slot) -> usize {
        let parent = |&index: &usize| Some(self.parents[index] as usize).filter(|&parent| parent != index);
        std::iter::successors(Some(tag.index()), parent).last().unwrap_or(tag.index())
    }
}

fn shorten_to_root(parents: &mut [u32], tag: Slot) -> Slot {
    let mut index = tag.index();
    while parents[index] as usize != index {
        parents[index] = parents[parents[index] as usize];
        index = parents[index] as usize;
    }
    Slot::new(index)
}

/// The inputs that a step passes on without memory, each with the slot that receives it.
fn direct_copies(draft: &Draft, step: &Step) -> Vec<(Slot, Slot)> {
    let all_to_first = |inputs: &[Slot]| inputs.iter().map(|&input| (input, step.outputs[0])).collect();
    match &step.action {
        Action::Move | Action::Run(Op::RequireDefined(_)) => all_to_first(&step.inputs),
        Action::Compute(computation) => match computation.opcode {
            Opcode::Negate(_) => all_to_first(&step.inputs),
            Opcode::Select(_) => all_to_first(&step.inputs[1..]),
            _ => Vec::new(),
        },
        Action::Run(Op::CheckIndex(_) | Op::Identify) => all_to_first(&step.inputs[1..2]),
        &Action::Run(Op::Call(routine)) => {
            let routine = &draft.routines[routine as usize];
            let arguments = step.inputs.iter().zip(&routine.parameters);
            arguments
                .chain(routine.results.iter().zip(&step.outputs))
                .map(|(&from, &to)| (from, to))
                .collect()
        }
        // A pointer that has been through memory may lead anywhere, so all such pointers share a class with it.
        Action::Run(Op::Load(transfer)) if transfer.ty.scalar.is_pointer() => {
            vec![(step.inputs[1], step.outputs[1])]
        }
        Action::Run(Op::Store(transfer)) if transfer.ty.scalar.is_pointer() => {
            vec![(step.inputs[3], step.inputs[1])]
        }
        Action::Run(_) => Vec::new(),
    }
}
