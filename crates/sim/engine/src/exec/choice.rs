//! Branches on undefined values that only choose between values, such as `v > 0 ? v : 0`.
//!
//! Such a branch has no effect unless what it chooses is used. So the lanes whose condition is undefined run
//! the branch's arms here, and all that the arms compute becomes undefined. If one of those values is used
//! after all, the branch is reported then.

use std::collections::BTreeMap;
use std::ops::Range;

use clscope_ir::AddressSpace;

use super::batch::Batch;
use super::dry_run::{DryRun, has_fixed_address};
use super::executor::Executor;
use super::instructions::execute;
use crate::lanes::bits::low_bits;
use crate::lanes::datum::Doubt;
use crate::lanes::taint::Undefined;
use crate::lanes::{Lanes, Mask, Reg, RegisterFile};
use crate::prepare::code::{Block, BlockId, Code, Exit, Input, Instruction, Op, Tag, Transfer};

/// The blocks between a branch and the one at which all its paths meet again.
pub(super) struct Choice {
    arms: Vec<BlockId>,
    pub join: BlockId,
    /// The words of private memory that some arm writes, as ranges of bytes.
    written: Vec<Range<usize>>,
    /// The same for stores whose address is computed: each word's offset, and the lanes that may write it.
    indexed: BTreeMap<usize, Mask>,
}

impl Choice {
    /// The choice that ends a block, unless its arms have an effect, or one of them could have a fault in these lanes.
    pub fn find(executor: &Executor<'_>, branch: &Block, lanes: Mask) -> Option<Self> {
        let plan = executor.plan();
        let (blocks, mut may_fault, mut written) = (&plan.code.blocks, false, Vec::new());
        let is_pure = |block: BlockId| {
            blocks[block as usize].instructions.iter().all(|instruction| match &instruction.op {
                Op::Apply(_) | Op::Move { .. } | Op::Mark(_) | Op::Assign | Op::Guard(_) => true,
                Op::Load(transfer) if transfer.volatile => false,
                Op::Store(transfer) if has_fixed_address(plan.code, instruction) => {
                    fixed_words(plan.code, instruction, transfer).map(|it| written.push(it)).is_some()
                }
                Op::Store(transfer) => {
                    may_fault = true;
                    transfer.space == AddressSpace::Private
                }
                Op::Load(_) | Op::CheckIndex(_) => {
                    may_fault = true;
                    true
                }
                _ => false,
            })
        };
        let (arms, join) = branch.exit.arms(|block| &blocks[block as usize].exit, is_pure)?;
        let mut dry_run = DryRun::new(plan, executor.batch(), join);
        let is_safe = !may_fault || lanes.iter().all(|lane| dry_run.is_safe(&branch.exit, lane));
        is_safe.then_some(Self { arms, join, written, indexed: dry_run.stored })
    }

    /// Runs the given lanes, whose `condition` is undefined, up to the block at which the arms meet.
    /// Afterwards they are no longer the active lanes.
    pub fn run(&self, executor: &mut Executor<'_>, branch: &Block, (condition, lanes): (Reg, Mask)) {
        let blocks = &executor.plan().code.blocks;
        let origins =
            executor.check(|checkers, registers| checkers.definedness().choose(condition, lanes, registers));
        let mut waiting = BTreeMap::new();
        route(&branch.exit, lanes, executor.registers(), &mut waiting);
        while let Some((block, lanes)) = waiting.pop_first().filter(|&(block, _)| block != self.join) {
            executor.activate(lanes);
            executor.batch_mut().flow.protect_all();
            // Only an observer can stop these instructions, and it is asked again at the next one.
            execute(executor, &blocks[block as usize].instructions);
            route(&blocks[block as usize].exit, lanes, executor.registers(), &mut waiting);
        }

        let (Batch { registers, private, .. }, live) =
            (executor.batch_mut(), &blocks[self.join as usize].live);
        let words = self.written.iter().flat_map(|bytes| bytes.clone().step_by(4));
        let mut computed: BTreeMap<_, _> = words.map(|offset| (private.word(offset), low_bits(32))).collect();
        for instruction in self.arms.iter().flat_map(|&arm| &blocks[arm as usize].instructions) {
            let outputs = match instruction.op {
                Op::Apply(_) | Op::Move { .. } => std::slice::from_ref(&instruction.to),
                _ => instruction.outputs(),
            };
            for &output in outputs.iter().filter(|&&output| live.contains(output)) {
                *computed.entry(output).or_default() |= match &instruction.op {
                    Op::Apply(op) => low_bits(op.result_bits()),
                    _ => low_bits(if registers.is_wide(output) { 64 } else { 32 }),
                };
            }
        }
        let indexed =
            self.indexed.iter().map(|(&offset, &writers)| (private.word(offset), low_bits(32), writers));
        for (output, bits, writers) in
            computed.into_iter().map(|(reg, bits)| (reg, bits, lanes)).chain(indexed)
        {
            origins.iter().for_each(|&(lanes, origin)| {
                let lanes = lanes & writers;
                // If the condition is only an unspecified result, its origin must not replace that of an
                // unset value which it has chosen.
                let is_lighter = origin.doubt() != Doubt::Unset;
                let unset = if is_lighter { registers.unset_lanes(output, &lanes) } else { Mask::EMPTY };
                if unset != lanes {
                    registers.set_undefined(output, lanes - unset, Undefined { bits, origin });
                }
            });
        }
    }
}

/// The bytes of private memory that a store writes, if they are whole words of a variable and always the same.
fn fixed_words(code: &Code, store: &Instruction, transfer: &Transfer) -> Option<Range<usize>> {
    let [address, tag] = [0, 1].map(|index| code.inputs.get(store.from[index].index()));
    let (&Input::Constant(address), &Input::Tag(tag @ Tag::Private(index))) = address.zip(tag)? else {
        return None;
    };
    code.objects.privates[index as usize].whole_words(address.wrapping_sub(tag.made_up_address()), transfer)
}

/// Adds each lane to those that wait at the block to which an exit takes it.
fn route(exit: &Exit<Reg>, mut lanes: Mask, registers: &RegisterFile, waiting: &mut BTreeMap<BlockId, Mask>) {
    while let Some(lane) = lanes.first() {
        let value = exit.operand().map_or(0, |operand| registers.get(operand, lane));
        let alike =
            exit.operand().map_or(lanes, |it| registers.select(it, &Lanes::new(lanes), |it| it == value));
        let target = exit.target(value).expect("the arms of a choice only go forwards");
        *waiting.entry(target).or_default() |= alike;
        lanes -= alike;
    }
}
