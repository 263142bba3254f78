//! Makes the final code of a draft whose slots have registers: instructions, and what is live at each block.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use fixedbitset::FixedBitSet;

use super::allocate::{Frame, Registers};
use super::bind::Binder;
use super::code::{AccessSites, Block, BlockId, Code, Instruction, Objects, Op, Reg, RegisterSet, Routine};
use super::draft::{Action, Class, Draft, DraftRoutine, Slot, Step};

/// `watched` holds the slots that can affect whether a loop ends.
pub(super) fn finish(draft: Draft, objects: Objects, registers: &Registers, watched: &FixedBitSet) -> Code {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);

    let mut writer = Writer { registers, binder: Binder::new(draft.tracing), blocks: Vec::new() };
    let (mut routines, mut watched_registers) = (Vec::new(), BTreeMap::<Reg, Vec<_>>::new());
    for (routine, frame) in draft.routines.into_iter().zip(&registers.frames) {
        let routine = writer.routine(routine, frame);
        for &slot in frame.members.iter().filter(|slot| watched.contains(slot.index())) {
            if let Some(blocks) = registers.blocks_entered(slot, routine.entry) {
                watched_registers.entry(registers.of(slot)).or_default().push(blocks);
            }
        }
        routines.push(routine);
    }
    let inputs = draft.slots.iter().filter_map(|slot| Some((slot.input?, slot.class == Class::Wide)));
    let (inputs, mut wide): (Vec<_>, Vec<_>) = inputs.unzip();
    let [narrow_count, wide_count] = registers.total();
    wide.extend((0..2 * narrow_count.max(wide_count)).map(|index| index % 2 == 1));
    let promoted = draft.promoted.into_iter().map(|(variable, copy)| {
        (variable, (copy.ty, copy.slots.iter().map(|&slot| registers.of(slot)).collect()))
    });
    Code {
        id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
        access_sites: AccessSites::new(&writer.blocks, draft.sites.len()),
        scalar_loops: writer.blocks.iter().map(|_| Default::default()).collect(),
        opcodes: writer.binder.into_opcodes(),
        blocks: writer.blocks,
        routines,
        sites: draft.sites,
        inputs,
        wide,
        frame_words: (narrow_count + 2 * wide_count) as usize,
        watched: watched_registers.into_iter().collect(),
        objects,
        effects: draft.effects,
        promoted: promoted.collect(),
    }
}

struct Writer<'a> {
    registers: &'a Registers,
    binder: Binder,
    blocks: Vec<Block>,
}

impl Writer<'_> {
    fn routine(&mut self, mut routine: DraftRoutine, frame: &Frame) -> Routine {
        let (entry, registers) = (self.blocks.len() as BlockId, self.registers);
        // Exact sets for a large frame would take the number of blocks times the number of registers. There,
        // every register counts as live throughout, which costs speed but changes no result.
        let is_exact = frame.fits_a_set();
        let live =
            if is_exact { self.find_live(&routine) } else { vec![RegisterSet::ALL; routine.blocks.len()] };
        for index in 0..routine.blocks.len() {
            let mut later = self.live_at_exit(&routine, index, &live);
            let block = &mut routine.blocks[index];
            let mut instructions = Vec::with_capacity(block.steps.len());
            for step in std::mem::take(&mut block.steps).into_iter().rev() {
                let after = if is_exact { later } else { RegisterSet::ALL };
                self.step_back(&step, &mut later);
                instructions.extend(self.instruction(step, &after));
            }
            instructions.reverse();
            self.blocks.push(Block {
                instructions: instructions.into(),
                exit: block.exit.map(|slot| registers.of(slot), |target| entry + target),
                exit_site: block.exit_site,
                live: live[index],
                memory_independent: block.memory_independent,
            });
        }
        let all = |slots: &[Slot]| slots.iter().map(|&slot| registers.of(slot)).collect();
        Routine { entry, parameters: all(&routine.parameters), results: all(&routine.results) }
    }

    /// The instruction for a step, unless it is a move from a register to itself.
    fn instruction(&mut self, step: Step, live_after: &RegisterSet) -> Option<Instruction> {
        let register = |slot: &Slot| self.registers.of(*slot);
        let to = step.outputs.first().map_or(Reg::ZERO, register);
        let from = [0, 1, 2].map(|index| step.inputs.get(index).map_or(Reg::ZERO, register));
        let (op, registers) = match step.action {
            Action::Compute(computation) => {
                (Op::Apply(self.binder.bind(computation).clone()), Box::default())
            }
            Action::Move if to == from[0] => return None,
            Action::Move => {
                let last_use =
                    self.registers.in_frame(step.inputs[0]).is_some_and(|from| !live_after.contains(from));
                (Op::Move { last_use }, Box::default())
            }
            Action::Run(op) => (op, step.outputs.iter().chain(&step.inputs).map(register).collect()),
        };
        Some(Instruction {
            op,
            site: step.site,
            to,
            from,
            registers,
            output_count: step.outputs.len() as u32,
        })
    }

    /// The registers that are live at the start of each block.
    fn find_live(&self, routine: &DraftRoutine) -> Vec<RegisterSet> {
        let mut live = vec![RegisterSet::default(); routine.blocks.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, block) in routine.blocks.iter().enumerate().rev() {
                let mut needed = self.live_at_exit(routine, index, &live);
                block.steps.iter().rev().for_each(|step| self.step_back(step, &mut needed));
                changed |= live[index] != needed;
                live[index] = needed;
            }
        }
        live
    }

    fn live_at_exit(&self, routine: &DraftRoutine, index: usize, live: &[RegisterSet]) -> RegisterSet {
        let (block, mut needed) = (&routine.blocks[index], RegisterSet::default());
        block.exit.successors().for_each(|next| needed.extend(&live[next as usize]));
        let read = routine.exit_inputs(block).filter_map(|slot| self.registers.in_frame(slot));
        read.for_each(|register| needed.insert(register));
        needed
    }

    /// Turns the registers that are live after a step into those that are live before it.
    fn step_back(&self, step: &Step, live: &mut RegisterSet) {
        let in_frame = |slot: &Slot| self.registers.in_frame(*slot);
        step.outputs.iter().filter_map(in_frame).for_each(|register| live.remove(register));
        step.inputs.iter().filter_map(in_frame).for_each(|register| live.insert(register));
    }
}
