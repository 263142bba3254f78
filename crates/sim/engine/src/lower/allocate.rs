//! Gives slots registers by linear scan, so that a batch's working set stays in cache.
//!
//! There is no recursion, so each routine's frame has a fixed place above those of all its callers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::draft::{Class, Draft, DraftRoutine, SlotInfo, Step};
use crate::bit_set::BitSet;
use crate::code::{Block, BlockId, Code, Exit, Instruction, Op, Reg, Routine};
use crate::emit::Slot;

pub(super) fn allocate(draft: Draft, watched: &BitSet, id: u64) -> Code {
    let Draft { slots, routines, sites, objects, traits, promoted, .. } = draft;
    let mut allocator = Allocator::new(&slots);

    let mut callers_first: Vec<_> = (0..routines.len()).collect();
    callers_first.sort_by_key(|&index| Reverse(routines[index].height));
    let mut frame_starts = vec![[0; 2]; routines.len()];
    let mut live = vec![Vec::new(); routines.len()];
    let mut end = [0; 2];
    for index in callers_first {
        live[index] = allocator.find_live_ranges(&routines[index]);
        let frame_end = allocator.assign(frame_starts[index]);
        end = higher(end, frame_end);
        for step in routines[index].steps() {
            if let Op::Call(callee) = step.op {
                frame_starts[callee as usize] = higher(frame_starts[callee as usize], frame_end);
            }
        }
    }

    let mut blocks = Vec::new();
    let mut finished = Vec::new();
    for (routine, live) in routines.into_iter().zip(live) {
        finished.push(allocator.rewrite(routine, &live, watched, &mut blocks));
    }
    let inputs = slots.iter().filter_map(|slot| Some((slot.input?, slot.class == Class::Wide)));
    let (inputs, mut wide): (Vec<_>, Vec<_>) = inputs.unzip();
    wide.extend((0..2 * end[0].max(end[1])).map(|index| index % 2 == 1));
    let frame_words = (end[0] + 2 * end[1]) as usize;
    let promoted = promoted.into_iter().map(|(variable, copy)| {
        (variable, (copy.ty, copy.slots.iter().map(|slot| allocator.registers[slot.index()]).collect()))
    });
    Code {
        id,
        blocks,
        routines: finished,
        sites,
        inputs,
        wide,
        frame_words,
        objects,
        traits,
        promoted: promoted.collect(),
    }
}

/// Counts of narrow and of wide registers.
type Counts = [u32; 2];

fn higher(a: Counts, b: Counts) -> Counts {
    [a[0].max(b[0]), a[1].max(b[1])]
}

/// The positions between which a slot is live. An instruction reads at an even position and writes at the next.
#[derive(Clone, Copy)]
struct Interval {
    start: u32,
    end: u32,
}

struct Allocator<'a> {
    slots: &'a [SlotInfo],
    registers: Vec<Reg>,
    input_count: u32,
    intervals: Vec<Option<Interval>>,
    /// The slots of the routine at hand.
    members: Vec<Slot>,
}

impl<'a> Allocator<'a> {
    fn new(slots: &'a [SlotInfo]) -> Self {
        let mut input_count = 0;
        let registers = slots.iter().map(|slot| {
            input_count += u32::from(slot.input.is_some());
            Reg(input_count - 1)
        });
        let registers = registers.collect();
        Self { slots, registers, input_count, intervals: vec![None; slots.len()], members: Vec::new() }
    }

    fn touch(&mut self, slot: Slot, position: u32) {
        match &mut self.intervals[slot.index()] {
            Some(Interval { start, end }) => (*start, *end) = (position.min(*start), position.max(*end)),
            None if self.slots[slot.index()].input.is_some() => {}
            unseen => {
                *unseen = Some(Interval { start: position, end: position });
                self.members.push(slot);
            }
        }
    }

    /// Finds each slot's interval, and returns the slots that are live into each block.
    fn find_live_ranges(&mut self, routine: &DraftRoutine) -> Vec<Vec<Slot>> {
        let mut bounds = Vec::new();
        // Where each slot is read before any write in the block, and where it is written.
        let (mut exposed, mut written) = (Vec::new(), Vec::new());
        let mut last_written = rustc_hash::FxHashMap::default();
        for &parameter in &routine.parameters {
            self.touch(parameter, 0);
        }
        let mut position = 2;
        for (id, block) in (0..).zip(&routine.blocks) {
            let start = position;
            let results = if let Exit::Return = block.exit { &routine.results[..] } else { &[] };
            let exit_inputs: Vec<_> =
                block.exit.operand().into_iter().chain(results.iter().copied()).collect();
            let steps =
                block.steps.iter().map(|step| (&step.inputs[..], &step.outputs[..], may_overwrite(step)));
            for (inputs, outputs, may_overwrite) in steps.chain([(&exit_inputs[..], &[][..], true)]) {
                position += 2;
                for &slot in inputs {
                    self.touch(slot, position + u32::from(!may_overwrite));
                    if self.slots[slot.index()].input.is_none() && last_written.get(&slot) != Some(&id) {
                        exposed.push((slot, id));
                    }
                }
                for &slot in outputs {
                    self.touch(slot, position + 1);
                    last_written.insert(slot, id);
                    written.push((slot, id));
                }
            }
            position += 2;
            bounds.push((start, position - 1));
        }

        exposed.sort_unstable();
        written.sort_unstable();
        let predecessors = routine.predecessors();
        let mut live: Vec<Vec<Slot>> = vec![Vec::new(); routine.blocks.len()];
        let mut pending = Vec::new();
        for (slot, block) in exposed {
            pending.push(block);
            while let Some(block) = pending.pop().map(|block| block as usize) {
                if live[block].last() == Some(&slot) {
                    continue;
                }
                live[block].push(slot);
                self.touch(slot, bounds[block].0);
                for &before in &predecessors[block] {
                    self.touch(slot, bounds[before as usize].1);
                    if written.binary_search(&(slot, before)).is_err() {
                        pending.push(before);
                    }
                }
            }
        }
        live
    }

    /// Gives the routine's slots registers from `start`, and returns the end of its frame.
    fn assign(&mut self, start: Counts) -> Counts {
        let members = self.members.drain(..).filter_map(|slot| Some((self.intervals[slot.index()]?, slot)));
        let mut members: Vec<_> = members.collect();
        members.sort_by_key(|(interval, _)| interval.start);
        let mut end = start;
        // The register that was freed last is the likeliest to be in cache.
        let mut free = [Vec::new(), Vec::new()];
        let mut taken = BinaryHeap::new();
        for (interval, slot) in members {
            while let Some(&Reverse((until, class, number))) = taken.peek()
                && until < interval.start
            {
                let free: &mut Vec<u32> = &mut free[usize::from(class)];
                free.push(number);
                taken.pop();
            }
            let wide = self.slots[slot.index()].class == Class::Wide;
            let class = usize::from(wide);
            let number = free[class].pop().unwrap_or_else(|| {
                end[class] += 1;
                end[class] - 1
            });
            taken.push(Reverse((interval.end, wide, number)));
            self.registers[slot.index()] = Reg(self.input_count + 2 * number + u32::from(wide));
        }
        end
    }

    fn rewrite(
        &self,
        routine: DraftRoutine,
        live: &[Vec<Slot>],
        watched: &BitSet,
        blocks: &mut Vec<Block>,
    ) -> Routine {
        let entry = blocks.len() as BlockId;
        let register = |slot: Slot| self.registers[slot.index()];
        for (block, live_in) in routine.blocks.into_iter().zip(live) {
            let (mut needed, mut steering) = (BitSet::default(), BitSet::default());
            for &slot in live_in {
                needed.insert(register(slot).index());
                if watched.contains(slot.index()) {
                    steering.insert(register(slot).index());
                }
            }
            // Walks backwards with the registers that are still needed, to find each move's last use.
            let mut later = BitSet::default();
            let live_out = block.exit.successors().flat_map(|next| live[next as usize].iter().copied());
            if block.steps.iter().any(|step| matches!(step.op, Op::Move { .. })) {
                for slot in live_out.chain(block.exit.operand()).chain(routine.results.iter().copied()) {
                    later.insert(register(slot).index());
                }
            }
            let mut instructions = Vec::with_capacity(block.steps.len());
            for step in block.steps.into_iter().rev() {
                instructions.extend(self.instruction(step, &mut later));
            }
            instructions.reverse();
            blocks.push(Block {
                instructions: instructions.into(),
                exit: block.exit.map(register, |target| entry + target),
                exit_site: block.exit_site,
                live: needed,
                watched: steering,
                blind: block.blind,
            });
        }
        let registers = |slots: &[Slot]| slots.iter().copied().map(register).collect();
        Routine { entry, parameters: registers(&routine.parameters), results: registers(&routine.results) }
    }

    fn instruction(&self, step: Step, later: &mut BitSet) -> Option<Instruction> {
        let register = |slot: &Slot| self.registers[slot.index()];
        let to = step.outputs.first().map_or(Reg::ZERO, register);
        let from = [0, 1, 2].map(|index| step.inputs.get(index).map_or(Reg::ZERO, register));
        let registers = match may_overwrite(&step) {
            true => Box::default(),
            false => step.outputs.iter().chain(&step.inputs).map(register).collect(),
        };
        let op = match step.op {
            Op::Move { .. } if to == from[0] => None,
            Op::Move { .. } => {
                Some(Op::Move { last_use: from[0].0 >= self.input_count && !later.contains(from[0].index()) })
            }
            op => Some(op),
        };
        for output in &step.outputs {
            later.remove(register(output).index());
        }
        for input in &step.inputs {
            later.insert(register(input).index());
        }
        Some(Instruction {
            op: op?,
            site: step.site,
            to,
            from,
            registers,
            output_count: step.outputs.len() as u32,
        })
    }
}

/// Whether the output may share a register with an input.
fn may_overwrite(step: &Step) -> bool {
    matches!(step.op, Op::Apply(_) | Op::Move { .. })
}
