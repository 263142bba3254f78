//! Tries every arm of a choice for one lane, without changing anything, to see whether all their accesses
//! are valid.
//!
//! In `flag ? *p : 0` with an undefined `flag`, a device may take either arm. So the branch is harmless only if `*p`
//! could be read, even if this run does not read it.

use std::collections::BTreeMap;

use super::batch::Batch;
use crate::check::LaunchPlan;
use crate::lanes::{Mask, Reg};
use crate::prepare::code::{BlockId, Code, Exit, Input, Instruction, Op, Tag, Transfer};

/// A choice can have many more paths than blocks. If trying them visits more blocks than this, the choice
/// counts as unsafe.
const MAX_BLOCKS_TRIED: usize = 256;

pub(super) struct DryRun<'a> {
    plan: &'a LaunchPlan<'a>,
    batch: &'a Batch,
    join: BlockId,
    lane: usize,
    /// What the path so far has put into registers, the latest last. A value that is undefined, or is read
    /// from memory, is `None`.
    written: Vec<(Reg, Option<u64>)>,
    blocks_left: usize,
    /// The words of private memory that stores with computed addresses could write, with the lanes that could.
    pub stored: BTreeMap<usize, Mask>,
}

pub(super) fn has_fixed_address(code: &Code, store: &Instruction) -> bool {
    matches!(code.inputs.get(store.from[0].index()), Some(Input::Constant(_)))
}

impl<'a> DryRun<'a> {
    pub fn new(plan: &'a LaunchPlan<'a>, batch: &'a Batch, join: BlockId) -> Self {
        Self { plan, batch, join, lane: 0, written: Vec::new(), blocks_left: 0, stored: BTreeMap::new() }
    }

    /// Whether a lane could take any path from a branch to the join without a bad access.
    pub fn is_safe(&mut self, branch: &Exit<Reg>, lane: usize) -> bool {
        (self.lane, self.blocks_left) = (lane, MAX_BLOCKS_TRIED);
        self.written.clear();
        self.follow(branch).is_some()
    }

    fn follow(&mut self, exit: &Exit<Reg>) -> Option<()> {
        let (taken, join) =
            (exit.operand().and_then(|it| self.get(it)).and_then(|it| exit.target(it)), self.join);
        for block in exit.successors().filter(|&next| next != join && taken.is_none_or(|taken| taken == next))
        {
            let (block, before) = (&self.plan.code.blocks[block as usize], self.written.len());
            self.blocks_left = self.blocks_left.checked_sub(1)?;
            block.instructions.iter().try_for_each(|instruction| self.step(instruction))?;
            self.follow(&block.exit)?;
            self.written.truncate(before);
        }
        Some(())
    }

    fn get(&self, reg: Reg) -> Option<u64> {
        match self.written.iter().rfind(|written| written.0 == reg) {
            Some(&(_, value)) => value,
            None => Some(self.batch.registers.datum(reg, self.lane))
                .filter(|it| it.undefined == 0)
                .map(|it| it.bits),
        }
    }

    fn step(&mut self, instruction: &Instruction) -> Option<()> {
        let [a, b, c] = instruction.from.map(|reg| self.get(reg));
        let value = match &instruction.op {
            Op::Apply(op) => a.zip(b).zip(c).map(|((a, b), c)| op.one(a, b, c)),
            Op::Move { .. } => a,
            Op::CheckIndex(check) => Some(b.filter(|_| c.is_some_and(|index| index < check.length))?),
            Op::Load(transfer) => {
                self.written.extend(instruction.outputs().iter().map(|&output| (output, None)));
                return self.can_read(a?, Tag::from_bits(b?), transfer).then_some(());
            }
            Op::Store(transfer) if !has_fixed_address(self.plan.code, instruction) => {
                return self.store(a?, Tag::from_bits(b?), transfer);
            }
            _ => return Some(()),
        };
        self.written.push((instruction.to, value));
        Some(())
    }

    /// Accepts a store of whole words to a private variable.
    fn store(&mut self, address: u64, tag: Tag, transfer: &Transfer) -> Option<()> {
        let Tag::Private(variable) = tag else { return None };
        let within = address.wrapping_sub(tag.made_up_address());
        let bytes = self.plan.code.objects.privates[variable as usize].whole_words(within, transfer)?;
        self.can_read(address, tag, transfer).then(|| {
            bytes.step_by(4).for_each(|offset| self.stored.entry(offset).or_default().insert(self.lane));
        })
    }

    fn can_read(&self, address: u64, tag: Tag, transfer: &Transfer) -> bool {
        let objects = &self.plan.objects;
        let last = |size: u64| size.checked_sub(transfer.size.into());
        let is_inside = |(start, size)| last(size).is_some_and(|last| address.wrapping_sub(start) <= last);
        objects.extent(tag).is_some_and(is_inside)
            && address.is_multiple_of(transfer.align.max(1).into())
            && match tag {
                Tag::Private(variable) => self.batch.private.scope(variable).contains(self.lane),
                Tag::Global(index) => objects.region(index).is_some_and(|region| region.is_readable),
                _ => true,
            }
    }
}
