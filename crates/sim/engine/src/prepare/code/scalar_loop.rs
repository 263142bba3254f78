//! A loop in a form that runs quickly for one work-item: a flat list of steps on a small array of values.
//!
//! A loop has this form only if it does nothing but compute and read global memory. Nothing that it does can
//! be seen by another work-item, so it can run ahead of the others, and can be started over.

use super::block::{Block, BlockId, Exit, LoopKind};
use super::instruction::{Instruction, Op};
use crate::lanes::Reg;
use crate::lanes::op::LaneOp;

/// How many blocks after a loop are searched for the back edge of an enclosing loop.
const MAX_BLOCKS_AFTER: usize = 64;
const MAX_STEPS: usize = 4096;

/// The position of a register's value in the array.
pub(crate) type Value = u8;
/// The position of a step.
pub(crate) type Label = u16;

pub(crate) type Values = [u64; 1 << Value::BITS];

/// How far a loop has run.
pub(crate) struct Stretch {
    /// Where the lanes go on.
    pub next: BlockId,
    pub back_edges: u32,
}

pub(crate) enum ScalarStep {
    Apply {
        op: LaneOp,
        to: Value,
        from: [Value; 3],
    },
    Move {
        to: Value,
        from: Value,
    },
    Load {
        to: Value,
        address: Value,
        tag: Value,
        size: u8,
        align: u32,
    },
    /// A move of a pointer's tag, if the subscript is in range.
    CheckIndex {
        to: Value,
        tag: Value,
        index: Value,
        length: u64,
    },
    Jump(Label),
    Branch {
        condition: Value,
        then: Label,
        otherwise: Label,
    },
    /// A back edge, with the block that it leads to.
    Repeat(Label, BlockId),
    /// The way out to a block.
    Leave(BlockId),
}

pub(crate) struct ScalarLoop {
    pub steps: Vec<ScalarStep>,
    /// Where the loop starts. The steps may also cover loops around it.
    pub entry: Label,
    /// The register of each value.
    pub registers: Vec<Reg>,
    /// The values that a step may change.
    pub written: Vec<Value>,
}

impl ScalarLoop {
    /// The scalar form of the loop that ends with this block. It includes as many enclosing loops as can have
    /// that form.
    pub fn new(blocks: &[Block], latch: usize) -> Option<Self> {
        let loop_at = |index: usize| match blocks.get(index)?.exit {
            Exit::Repeat { header, .. } => Some(header as usize..index + 1),
            _ => None,
        };
        let entry = loop_at(latch)?.start;
        let around =
            (latch..latch + MAX_BLOCKS_AFTER).filter_map(loop_at).filter(|range| range.start <= entry);
        around.map_while(|range| Self::of_blocks(&blocks[range.clone()], range.start, entry)).last()
    }

    /// `first` is the id of the first of the blocks.
    fn of_blocks(blocks: &[Block], first: usize, entry: usize) -> Option<Self> {
        let mut labels = vec![0];
        for block in blocks {
            labels.push(labels[labels.len() - 1] + block.instructions.len() + 1);
        }
        let end = labels.pop().filter(|&end| end <= MAX_STEPS)?;
        let entry = labels[entry - first] as Label;
        let (mut this, mut ways_out) =
            (Self { steps: Vec::new(), entry, registers: Vec::new(), written: Vec::new() }, Vec::new());
        let mut label = |target: BlockId| match labels.get((target as usize).wrapping_sub(first)) {
            Some(&label) => label as Label,
            None => {
                ways_out.push(ScalarStep::Leave(target));
                (end + ways_out.len() - 1) as Label
            }
        };
        for block in blocks {
            for instruction in &block.instructions {
                let step = this.step(instruction)?;
                this.steps.push(step);
            }
            let exit = match block.exit {
                Exit::Jump(target) => ScalarStep::Jump(label(target)),
                Exit::Branch { condition, then, otherwise } => ScalarStep::Branch {
                    condition: this.value(condition)?,
                    then: label(then),
                    otherwise: label(otherwise),
                },
                Exit::Repeat { header, kind: LoopKind::Plain } => ScalarStep::Repeat(label(header), header),
                _ => return None,
            };
            this.steps.push(exit);
        }
        this.steps.append(&mut ways_out);
        this.written.sort_unstable();
        this.written.dedup();
        Some(this)
    }

    fn value(&mut self, reg: Reg) -> Option<Value> {
        let position = self.registers.iter().position(|&known| known == reg).unwrap_or_else(|| {
            self.registers.push(reg);
            self.registers.len() - 1
        });
        position.try_into().ok()
    }

    fn step(&mut self, instruction: &Instruction) -> Option<ScalarStep> {
        let [a, b, c] = instruction.from.map(|reg| self.value(reg));
        let (to, from @ [a, b, c]) = (self.value(instruction.to)?, [a?, b?, c?]);
        self.written.push(to);
        Some(match &instruction.op {
            Op::Apply(op) => ScalarStep::Apply { op: op.clone(), to, from },
            Op::Move { .. } => ScalarStep::Move { to, from: a },
            Op::Load(transfer) if transfer.is_one_number() => ScalarStep::Load {
                to,
                address: a,
                tag: b,
                size: transfer.size as u8,
                align: transfer.align.max(1),
            },
            Op::CheckIndex(check) => ScalarStep::CheckIndex { to, tag: b, index: c, length: check.length },
            _ => return None,
        })
    }
}
