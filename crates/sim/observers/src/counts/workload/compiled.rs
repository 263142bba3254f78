//! Estimates what a device's compiler would leave of each step.
//!
//! The simulator runs the code as it is written, but the time was measured on optimised code. Without this estimate,
//! a tuned kernel that relies on unrolling would seem to spend its time on indices. It follows what every compiler
//! does: values are computed once, what does not change in a loop is moved out of it, private arrays become registers,
//! and accesses to the components of one aligned vector become one access.

use clscope_engine::observe::Position;
use clscope_ir::builtin::Effects;
use clscope_ir::{
    AddressSpace, Block, CastOp, Dominators, Function, Handle, Loop, Module, Op, Predecessors, Terminator,
    Type, ValueId,
};
use clscope_workload::Work;
use rustc_hash::FxHashMap;

use super::flow::{Flow, touches_memory};
use super::prices;
use crate::steps::{PerStep, Step};

/// The widest access of one work-item.
const VECTOR_BYTES: i64 = 16;
/// The share of an address's arithmetic that is left once it has been folded into accesses and increments.
const ADDRESS_SHARE: f64 = 0.4;
/// How many turns of a plain loop a compiler overlaps.
const UNROLLING: f64 = 4.0;

/// What is left of one step.
#[derive(Clone, Copy, Default)]
pub struct Compiled {
    /// For one work-item and one issue.
    pub work: Work,
    pub form: Form,
    /// For a read of global memory: its share of one wait, since the reads of a block overlap.
    pub wait: f64,
    /// Whether it accesses memory at an address that comes from memory, or branches on what memory holds.
    pub is_indirect: bool,
    /// For a terminator: the instructions of its whole block, and how many of them are requests.
    pub block_issues: f64,
    pub block_requests: f64,
    /// For a branch: the instructions of the integer divisions in its block.
    pub divisions: f64,
}

/// What becomes of an access.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    AsWritten,
    /// Another access does its work.
    Merged,
    /// It does the work of others, so it starts so many bytes earlier and has this size.
    Widened { before: u64, size: u64 },
    /// It is a copy of a struct, which is made in pieces of this size.
    InPieces(u64),
}

/// Estimates the steps of `functions`.
pub fn estimate(module: &Module, functions: &[Handle<Function>], flow: &Flow) -> PerStep<Compiled> {
    let mut steps = PerStep::new(module, |_| Compiled::default());
    for &handle in functions {
        let mut optimiser = Optimiser::new(module, handle, flow);
        module.functions[handle].blocks.handles().for_each(|block| optimiser.block(block, &mut steps));
    }
    steps
}

/// What is known of one value.
#[derive(Clone, Copy)]
struct Known {
    /// The first value that is equal to it.
    same: ValueId,
    /// The earliest block that could compute it.
    home: Handle<Block>,
    /// Whether it follows from constants and the counters of loops, so that unrolling makes it a constant.
    is_foldable: bool,
    /// As a pointer, it is so many bytes past the address that this number stands for.
    address: (usize, i64),
}

/// A load or a store, as far as merging goes.
struct Transfer {
    position: Position,
    is_store: bool,
    base: usize,
    bytes: std::ops::Range<i64>,
    align: i64,
    /// Counts the operations before it that no access is moved across.
    stretch: usize,
}

struct Optimiser<'m> {
    module: &'m Module,
    handle: Handle<Function>,
    function: &'m Function,
    flow: &'m Flow,
    dominators: Dominators,
    known: Vec<Known>,
    computed: FxHashMap<(Op, Type), (ValueId, Handle<Block>)>,
    bases: FxHashMap<(usize, ValueId, i64), usize>,
    /// For each loop: whether it writes shared memory, calls a function or has a barrier.
    has_effects: Vec<bool>,
}

impl<'m> Optimiser<'m> {
    fn new(module: &'m Module, handle: Handle<Function>, flow: &'m Flow) -> Self {
        let function = &module.functions[handle];
        let mut first_equal = FxHashMap::default();
        let known = function.values.iter().map(|(id, value)| {
            let same = if value.constant.is_some() { *first_equal.entry(value).or_insert(id) } else { id };
            Known {
                same,
                home: Handle::new(0),
                is_foldable: value.constant.is_some(),
                address: (same.index(), 0),
            }
        });
        let has_effects = function.loops.items().iter().map(|cycle| {
            let instructions = function.blocks.items()[cycle.blocks()].iter().flat_map(|it| &it.instructions);
            instructions.into_iter().any(|instruction| match instruction.op {
                Op::Store { pointer, .. } => function.type_of(pointer).space() != Some(AddressSpace::Private),
                ref op => is_fence(module, op),
            })
        });
        Self {
            module,
            handle,
            function,
            flow,
            dominators: Dominators::new(&Predecessors::new(&function.blocks)),
            known: known.collect(),
            computed: FxHashMap::default(),
            bases: FxHashMap::default(),
            has_effects: has_effects.collect(),
        }
    }

    fn block(&mut self, id: Handle<Block>, steps: &mut PerStep<Compiled>) {
        let (block, function) = (&self.function.blocks[id], self.handle);
        let is_header = block.innermost_loop.is_some_and(|cycle| self.function.loops[cycle].header == id);
        for phi in &block.phis {
            let mut entering = phi.incoming.iter().filter(|(from, _)| *from < id);
            let is_foldable = is_header
                && self.function.type_of(phi.result).scalar.is_integer()
                && !self.flow.comes_from_memory(function, phi.result)
                && entering.all(|(_, value)| self.known[value.index()].is_foldable);
            let known = &mut self.known[phi.result.index()];
            (known.home, known.is_foldable) = (id, is_foldable);
        }

        let position = |index| Position { function, block: id, index };
        let (mut transfers, mut stretch) = (Vec::new(), 0);
        for (index, instruction) in block.instructions.iter().enumerate() {
            steps[position(index)] = self.instruction(position(index));
            stretch += usize::from(is_fence(self.module, &instruction.op));
            transfers.extend(self.transfer(position(index), stretch));
        }
        merge(&transfers, steps);

        let mut last = Compiled::default();
        if let Terminator::Branch { condition: value, .. } | Terminator::Switch { value, .. } =
            block.terminator
        {
            last.is_indirect = self.flow.comes_from_memory(function, value);
            last.work.issues = if self.known[value.index()].is_foldable { 0.0 } else { 1.0 };
        }
        let mut reads = [Vec::new(), Vec::new()];
        for position in (0..block.instructions.len()).map(position) {
            let (step, spaces) = (&mut steps[position], shared_spaces(Step::at(self.module, position)));
            if !spaces.is_empty() && step.form != Form::Merged {
                step.work.issues += prices::ACCESS;
                last.block_requests += 1.0;
                if spaces != [AddressSpace::Local] && block.instructions[position.index].result.is_some() {
                    reads[usize::from(step.is_indirect)].push(position);
                }
            }
            last.block_issues += step.work.issues + step.work.double_issues + step.work.conversions;
            last.divisions += if prices::is_division(&step.work) { step.work.issues } else { 0.0 };
        }
        last.block_issues += last.work.issues;
        steps[position(block.instructions.len())] = last;
        let is_unrolled = block.innermost_loop.is_some_and(|cycle| !self.has_effects[cycle.index()]);
        for together in reads {
            let wait = 1.0 / together.len() as f64 / if is_unrolled { UNROLLING } else { 1.0 };
            together.into_iter().for_each(|position| steps[position].wait = wait);
        }
    }

    fn instruction(&mut self, position: Position) -> Compiled {
        let (function, block) = (self.function, position.block);
        let instruction = &function.blocks[block].instructions[position.index];
        let mut compiled =
            Compiled { work: prices::of(self.module, function, instruction), ..Compiled::default() };
        let (mut home, mut is_foldable) = (Handle::new(0), true);
        instruction.op.for_each_operand(|value| {
            home = home.max(self.known[value.index()].home);
            is_foldable &= self.known[value.index()].is_foldable;
        });
        let cycle = function.blocks[block].innermost_loop;
        let is_invariant = cycle.is_some_and(|cycle| !function.loops[cycle].contains(home));

        let is_pure = match instruction.op {
            Op::Call(..) => false,
            Op::CallBuiltin(builtin, _)
                if self.module.builtins[builtin].properties().convergence.is_some() =>
            {
                false
            }
            ref op => !touches_memory(self.module, op),
        };
        if !is_pure {
            compiled.is_indirect = self.is_indirect(&instruction.op);
            compiled.form = match instruction.op {
                Op::Load { volatile: false, .. }
                    if is_invariant && cycle.is_some_and(|cycle| !self.has_effects[cycle.index()]) =>
                {
                    Form::Merged
                }
                Op::Copy { align, .. } => Form::InPieces(u64::from(align).clamp(4, VECTOR_BYTES as u64)),
                _ => Form::AsWritten,
            };
            instruction.result.into_iter().for_each(|result| self.known[result.index()].home = block);
            return compiled;
        }
        let Some(result) = instruction.result else { return compiled };
        // A work-item function has constant operands and no constant result.
        is_foldable &= !matches!(instruction.op, Op::CallBuiltin(..));
        let is_repeated = self.define(
            result,
            &instruction.op,
            block,
            Known { home, is_foldable, ..self.known[result.index()] },
        );
        if prices::is_division(&compiled.work) && self.divides_by_constant(&instruction.op, cycle) {
            compiled.work.issues = prices::DIVISION_BY_CONSTANT * compiled.work.integer_operations;
        }
        let is_data = self.flow.is_data(self.handle, result);
        let share = match () {
            _ if is_repeated || is_invariant || is_foldable => 0.0,
            _ if is_data
                || prices::is_division(&compiled.work) && self.flow.is_address(self.handle, result) =>
            {
                1.0
            }
            _ if self.flow.is_address(self.handle, result) => ADDRESS_SHARE,
            _ => 0.0,
        };
        let whole = std::mem::take(&mut compiled.work);
        compiled.work.add(&whole, 1.0, share);
        compiled
    }

    /// Whether the divisor of a division is a constant once a loop with a known number of turns has been unrolled.
    fn divides_by_constant(&self, op: &Op, cycle: Option<Handle<Loop>>) -> bool {
        let is_foldable = |value: ValueId| self.known[value.index()].is_foldable;
        let condition = |cycle| self.function.blocks[self.function.loops[cycle].header].terminator.operand();
        matches!(*op, Op::Binary { right, .. } if is_foldable(right))
            && cycle.is_none_or(|cycle| condition(cycle).is_some_and(is_foldable))
    }

    /// Notes what is known of the result of a pure operation. Returns whether it has been computed before.
    fn define(&mut self, result: ValueId, op: &Op, block: Handle<Block>, mut known: Known) -> bool {
        let mut op = op.clone();
        op.map_operands(|value| self.known[value.index()].same);
        match op {
            Op::CheckIndex { pointer, .. }
            | Op::Confine { pointer, .. }
            | Op::Cast(CastOp::AddressSpace, pointer) => {
                self.known[result.index()] = self.known[pointer.index()];
                return true;
            }
            Op::Offset { base, index, offset } => {
                let (mut base, before) = self.known[base.index()].address;
                if let Some((index, scale)) = index {
                    let next = self.known.len() + self.bases.len();
                    base = *self.bases.entry((base, index, scale)).or_insert(next);
                }
                known.address = (base, before.wrapping_add(offset));
            }
            _ => {}
        }
        let first = self.computed.entry((op, self.function.type_of(result))).or_insert((result, block));
        if !self.dominators.dominates(first.1, block) {
            *first = (result, block);
        }
        known.same = first.0;
        self.known[result.index()] = known;
        known.same != result
    }

    /// Whether an operation accesses shared memory at a place that depends on what memory holds.
    fn is_indirect(&self, op: &Op) -> bool {
        let from_memory = |value: ValueId| self.flow.comes_from_memory(self.handle, value);
        let is_shared = |value: ValueId| {
            self.function.type_of(value).space().is_some_and(|it| it != AddressSpace::Private)
        };
        match *op {
            Op::Call(..) => false,
            Op::Store { pointer, .. } => is_shared(pointer) && from_memory(pointer),
            // The offsets and coordinates of a built-in that only reads are all part of its address.
            Op::CallBuiltin(builtin, ref arguments)
                if self.module.builtins[builtin].properties().effects == Effects::Reads =>
            {
                arguments.iter().any(|&value| is_shared(value))
                    && arguments.iter().any(|&value| from_memory(value))
            }
            _ => {
                let mut found = false;
                op.for_each_operand(|value| found |= is_shared(value) && from_memory(value));
                found
            }
        }
    }

    fn transfer(&self, position: Position, stretch: usize) -> Option<Transfer> {
        let step = Step::at(self.module, position);
        let (&Op::Load { pointer, align, volatile: false }
        | &Op::Store { pointer, align, volatile: false, .. }) = step.op()?
        else {
            return None;
        };
        let ((value, _), (base, offset)) = (step.transfer()?, self.known[pointer.index()].address);
        let bytes = offset..offset.checked_add(value.size().into())?;
        let is_store = matches!(step.op(), Some(Op::Store { .. }));
        (!shared_spaces(step).is_empty()).then_some(Transfer {
            position,
            is_store,
            base,
            bytes,
            align: align.into(),
            stretch,
        })
    }
}

/// Whether no access is moved across an operation.
fn is_fence(module: &Module, op: &Op) -> bool {
    match *op {
        Op::Call(..) => true,
        Op::CallBuiltin(builtin, _) => {
            !matches!(module.builtins[builtin].properties().effects, Effects::None | Effects::Reads)
        }
        _ => false,
    }
}

/// The spaces other than the private one that a step may access.
fn shared_spaces(step: Step<'_>) -> Vec<AddressSpace> {
    let mut spaces = Vec::new();
    if let Some(op) = step.op().filter(|op| touches_memory(step.module(), op)) {
        op.for_each_operand(|value| spaces.extend(step.function.type_of(value).space()));
    }
    spaces.retain(|&space| space != AddressSpace::Private);
    spaces
}

/// Makes one access of those in a block that fall into one aligned vector, or on the same bytes.
fn merge(transfers: &[Transfer], steps: &mut PerStep<Compiled>) {
    let mut alignments: FxHashMap<usize, i64> = FxHashMap::default();
    for transfer in transfers {
        let alignment = alignments.entry(transfer.base).or_insert(1);
        *alignment = transfer.align.clamp(*alignment, VECTOR_BYTES);
    }
    let mut leaders: FxHashMap<_, (&Transfer, std::ops::Range<i64>)> = FxHashMap::default();
    for transfer in transfers {
        let vector = transfer.bytes.start.div_euclid(alignments[&transfer.base]);
        let key = (transfer.is_store, transfer.stretch, transfer.base, vector);
        let (leader, bytes) = leaders.entry(key).or_insert((transfer, transfer.bytes.clone()));
        if leader.position != transfer.position {
            *bytes = bytes.start.min(transfer.bytes.start)..bytes.end.max(transfer.bytes.end);
            steps[transfer.position].form = Form::Merged;
            if steps[leader.position].form != Form::Merged {
                let (before, size) =
                    (leader.bytes.start.abs_diff(bytes.start), bytes.end.abs_diff(bytes.start));
                steps[leader.position].form = Form::Widened { before, size };
            }
        }
    }
}
