//! Divides a function into its parameters and its blocks, and puts those in order.

use clscope_ir::{Arena, Block, Dominators, Handle, Location, Predecessors, Terminator, reverse_post_order};
use clscope_spirv::Instruction;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::faults::{invalid, within};
use super::index::{ExtendedSet, Id, Index};
use super::numbers::literal;
use crate::builder::Result;

/// The instructions of a function.
pub(super) struct Body<'a> {
    /// Its `OpFunction`.
    pub header: Instruction<'a>,
    pub parameters: Vec<Instruction<'a>>,
    /// The blocks in the module's order.
    pub blocks: Vec<BasicBlock<'a>>,
}

pub(super) struct BasicBlock<'a> {
    pub label: Instruction<'a>,
    /// Those between the label and the terminator.
    pub instructions: Vec<Instruction<'a>>,
    pub terminator: Instruction<'a>,
}

/// The blocks that can be reached, in reverse post-order, in which every definition comes before its uses.
pub(super) struct Flow {
    /// For each of those, its position in the [`Body`].
    pub positions: Vec<usize>,
    pub labels: FxHashMap<Id, Handle<Block>>,
    /// Blocks that hold nothing but their terminators, whose operands are placeholders.
    pub outline: Arena<Block>,
    pub predecessors: Predecessors,
}

fn is_terminator(op: Op) -> bool {
    matches!(
        op,
        Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable
    )
}

impl<'a> Body<'a> {
    pub fn parse(index: &Index<'a>, function: Id) -> Result<Self> {
        let header = index.definition_as(function, Op::Function)?;
        let mut body = Self { header, parameters: Vec::new(), blocks: Vec::new() };
        let (mut label, mut instructions) = (None, Vec::new());
        for instruction in index.module.instructions_after(header) {
            let instruction = instruction?;
            match (instruction.op(), label) {
                (Some(Op::FunctionEnd), None) => break,
                (Some(Op::FunctionParameter), None) if body.blocks.is_empty() => {
                    body.parameters.push(instruction)
                }
                (Some(Op::Label), None) => label = Some(instruction),
                (Some(Op::Label | Op::FunctionEnd), Some(open)) => {
                    return within(open, || invalid("the block has no terminator"));
                }
                (Some(op), Some(open)) if is_terminator(op) => {
                    let instructions = std::mem::take(&mut instructions);
                    body.blocks.push(BasicBlock { label: open, instructions, terminator: instruction });
                    label = None;
                }
                (_, Some(_)) => instructions.push(instruction),
                _ if is_annotation(index, instruction) => {}
                _ => return within(instruction, || invalid("no block has begun")),
            }
        }
        Ok(body)
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'a>> {
        self.blocks.iter().flat_map(|block| &block.instructions).copied()
    }

    /// The function that this one only hands its parameters to. llvm-spirv wraps each kernel in such a function.
    pub fn forwards_to(&self, index: &Index<'_>) -> Option<Id> {
        let [block] = &self.blocks[..] else { return None };
        let mut real = block.instructions.iter().filter(|&&found| !is_annotation(index, found));
        let (Some(call), None, Some(Op::Return)) = (real.next(), real.next(), block.terminator.op()) else {
            return None;
        };
        let parameters = self.parameters.iter().map(|parameter| parameter.operands.get(1));
        let is_forwarded =
            call.op() == Some(Op::FunctionCall) && parameters.eq(call.words_from(3).iter().map(Some));
        call.word(2).ok().filter(|_| is_forwarded)
    }

    pub fn flow(&self, index: &Index<'_>) -> Result<Flow> {
        let mut numbers = FxHashMap::default();
        for (position, block) in self.blocks.iter().enumerate() {
            within(block.label, || {
                let id = block.label.word(0)?;
                index.check_new(id)?;
                numbers
                    .insert(id, position)
                    .map_or(Ok(()), |_| invalid(format_args!("%{id} is defined twice")))
            })?;
        }
        if self.blocks.is_empty() {
            return invalid("the function has no body, and is not imported");
        }
        let long_values = self.long_values(index);
        let outline = |block: &BasicBlock<'_>| {
            within(block.terminator, || outline(block.terminator, &numbers, &long_values))
        };
        let terminators = self.blocks.iter().map(outline).collect::<Result<Vec<_>>>()?;
        let positions =
            reverse_post_order(terminators.len(), |block| terminators[block].successors().map(Handle::index));
        let mut handles = vec![None; terminators.len()];
        positions
            .iter()
            .enumerate()
            .for_each(|(handle, &position)| handles[position] = Some(Handle::new(handle)));
        let empty_block = |&position: &usize| {
            let mut terminator = terminators[position].clone();
            terminator.map_successors(|target| handles[target.index()].expect("a successor can be reached"));
            let (phis, instructions, terminator_location): (_, _, Location) = Default::default();
            Block { phis, instructions, terminator, terminator_location, innermost_loop: None }
        };
        let outline: Arena<_> = positions.iter().map(empty_block).collect();
        let labels =
            numbers.into_iter().filter_map(|(id, position)| Some((id, handles[position]?))).collect();
        Ok(Flow { positions, labels, predecessors: Predecessors::new(&outline), outline })
    }

    /// The selectors that have more than 32 bits, for which each case of an `OpSwitch` takes two words.
    fn long_values(&self, index: &Index<'_>) -> FxHashSet<Id> {
        let switches =
            self.blocks.iter().map(|block| block.terminator).filter(|last| last.op() == Some(Op::Switch));
        let selectors: FxHashSet<_> = switches.filter_map(|switch| switch.word(0).ok()).collect();
        if selectors.is_empty() {
            return selectors;
        }
        let constants = selectors.iter().filter_map(|&id| index.find(id));
        let is_long = |ty| {
            index
                .find(ty)
                .is_some_and(|ty| ty.op() == Some(Op::TypeInt) && ty.word(1).is_ok_and(|bits| bits > 32))
        };
        let long_selector = |definition: Instruction<'_>| match *definition.operands {
            [ty, id, ..] if selectors.contains(&id) && is_long(ty) => Some(id),
            _ => None,
        };
        self.instructions()
            .chain(self.parameters.iter().copied())
            .chain(constants)
            .filter_map(long_selector)
            .collect()
    }
}

impl Flow {
    pub fn dominators(&self) -> Dominators {
        Dominators::new(&self.predecessors)
    }
}

/// Whether an instruction only tells something about others.
fn is_annotation(index: &Index<'_>, instruction: Instruction<'_>) -> bool {
    match instruction.op() {
        Some(Op::Line | Op::NoLine | Op::Nop) => true,
        Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR) => {
            let set = instruction.word(2).ok().and_then(|set| index.set(set));
            matches!(set, Some(ExtendedSet::Debug(_) | ExtendedSet::NonSemantic))
        }
        _ => false,
    }
}

/// Where a terminator leads, by positions in the body.
fn outline(
    last: Instruction<'_>,
    blocks: &FxHashMap<Id, usize>,
    long_values: &FxHashSet<Id>,
) -> Result<Terminator> {
    let target = |label: Id| match blocks.get(&label) {
        Some(0) => invalid("a branch leads to the function's first block"),
        Some(&position) => Ok(Handle::new(position)),
        None => invalid(format_args!("%{label} is not a block of this function")),
    };
    let placeholder = Handle::new(0);
    Ok(match last.op() {
        Some(Op::Branch) => Terminator::Jump(target(last.word(0)?)?),
        Some(Op::BranchConditional) => {
            let (then, otherwise) = (target(last.word(1)?)?, target(last.word(2)?)?);
            Terminator::Branch { condition: placeholder, then, otherwise }
        }
        Some(Op::Switch) => {
            let literal_words = if long_values.contains(&last.word(0)?) { 2 } else { 1 };
            let case = |words: &[u32]| match words.get(literal_words) {
                Some(&label) => Ok((literal(&words[..literal_words]), target(label)?)),
                None => invalid("a case has no block"),
            };
            let cases = last.words_from(2).chunks(literal_words + 1).map(case).collect::<Result<_>>()?;
            Terminator::Switch { value: placeholder, cases, default: target(last.word(1)?)? }
        }
        _ => Terminator::Unreachable,
    })
}
