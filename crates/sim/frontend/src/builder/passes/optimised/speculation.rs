//! Moves the loads that an optimiser may have speculated back to where their values are needed.
//!
//! A load from a `local` or program-scope variable cannot fault, so LLVM turns `if (c) x = flag` into a load and a
//! `select`, or lifts it out of a loop. Work-items for which `c` is false would then seem to race with the one that
//! writes `flag`. Here each use of such a value computes it anew, with a load of its own, provided that the variable is
//! sure to hold the same still. Under a `select`, the work-items that do not choose the value load from a private
//! variable instead. The first load is removed if no use is left.

use clscope_ir::builtin::Effects;
use clscope_ir::{
    AddressSpace, BinaryOp, Block, CastOp, Constant, Handle, Instruction, Location, Module, Op, Scalar,
    Terminator, Type, ValueId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::{Contents, Fact, Role};
use crate::builder::module::private_variable;
use crate::builder::passes::dead_code::is_harmless;
use crate::builder::passes::draft::Draft;

/// The most operations that are repeated for one use.
const MAX_REPEATED: u32 = 32;

const BOOL: Type = Type::scalar(Scalar::Bool);

/// How a value follows from the contents of a shared variable.
#[derive(Clone)]
enum Origin {
    /// It is a load in a block, or a phi of such loads and of values that were stored.
    Read { block: Option<Handle<Block>>, align: u32, location: Location },
    /// An operation without effects computes it. The number counts those that lead up to it.
    Computed(Instruction, u32),
}

/// The facts before each instruction of a block, and then before its terminator.
type BlockFacts = Vec<Vec<Fact>>;

pub(super) fn undo(draft: &mut Draft, module: &mut Module, role: Role) {
    let contents = Contents::new(draft, module, role);
    if !draft.function.instructions().any(|instruction| contents.safe_load(&instruction.op).is_some()) {
        return;
    }
    let facts_of = |(block, mut facts): (&Block, Vec<Fact>)| -> BlockFacts {
        let mut all = vec![facts.clone()];
        for instruction in &block.instructions {
            contents.pass(instruction, &mut facts);
            all.push(facts.clone());
        }
        all
    };
    let facts: Vec<_> =
        draft.function.blocks.items().iter().zip(contents.at_entries()).map(facts_of).collect();
    let origins = origins(draft, module, &contents, &facts);
    let (output, spares) = Default::default();
    let mut mover = Mover { draft, module, origins, output, spares };
    for (handle, facts) in mover.draft.function.blocks.handles().zip(&facts) {
        mover.rewrite(handle, facts);
    }
    mover.remove_unused();
    mover.clear_spares();
}

/// Whether an operation can run where the source does not run it. In optimised code, an overflow matters only if its
/// result is used.
fn is_pure(module: &Module, op: &Op) -> bool {
    match *op {
        Op::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, .. } => true,
        Op::CallBuiltin(callee, _) => {
            let properties = module.builtins[callee].properties();
            properties.effects == Effects::None && properties.convergence.is_none()
        }
        _ => is_harmless(op),
    }
}

fn origins(
    draft: &Draft,
    module: &Module,
    contents: &Contents<'_>,
    facts: &[BlockFacts],
) -> FxHashMap<ValueId, Origin> {
    let (blocks, mut origins) = (&draft.function.blocks, FxHashMap::default());
    for (handle, block) in blocks.iter() {
        for instruction in block.instructions.iter().filter(|it| contents.safe_load(&it.op).is_some()) {
            if let (Some(result), Op::Load { align, .. }) = (instruction.result, &instruction.op) {
                origins.insert(
                    result,
                    Origin::Read { block: Some(handle), align: *align, location: instruction.location },
                );
            }
        }
    }
    // A phi's first input from outside its loops comes before it, so one sweep finds nearly all.
    for (block, facts) in blocks.items().iter().zip(facts) {
        for phi in block.phis.iter().filter(|phi| facts[0].iter().any(|fact| fact.0 == phi.result)) {
            if let Some(&Origin::Read { align, location, .. }) =
                phi.incoming.iter().find_map(|input| origins.get(&input.1))
            {
                origins.insert(phi.result, Origin::Read { block: None, align, location });
            }
        }
    }
    for instruction in draft.function.instructions().filter(|instruction| is_pure(module, &instruction.op)) {
        let mut size = 0;
        instruction.op.for_each_operand(|operand| match origins.get(&operand) {
            Some(Origin::Read { .. }) => size += 1,
            Some(Origin::Computed(_, before)) => size += before,
            None => {}
        });
        if let Some(result) = instruction.result.filter(|_| (1..MAX_REPEATED).contains(&size)) {
            origins.insert(result, Origin::Computed(instruction.clone(), size + 1));
        }
    }
    origins
}

/// A place at which a value is used.
#[derive(Clone, Copy)]
struct Use<'a> {
    block: Handle<Block>,
    facts: &'a [Fact],
    /// The `Bool` that says whether the value is needed, unless it always is.
    guard: Option<ValueId>,
}

struct Mover<'a> {
    draft: &'a mut Draft,
    module: &'a mut Module,
    origins: FxHashMap<ValueId, Origin>,
    /// The rewritten instructions of the block at hand.
    output: Vec<Instruction>,
    /// For each type, the address of the private variable that is loaded where a value is not needed.
    spares: FxHashMap<Type, ValueId>,
}

impl Mover<'_> {
    fn rewrite(&mut self, block: Handle<Block>, facts: &BlockFacts) {
        let instructions = std::mem::take(&mut self.draft.function.blocks[block].instructions);
        for (mut instruction, facts) in instructions.into_iter().zip(facts) {
            let is_derived = instruction.result.is_some_and(|result| self.origins.contains_key(&result));
            if !is_derived && !matches!(instruction.op, Op::Assign(..)) {
                instruction.op.map_operands(|operand| self.anew(operand, Use { block, facts, guard: None }));
            }
            self.output.push(instruction);
        }
        let at_end = Use { block, facts: &facts[facts.len() - 1], guard: None };
        let mut terminator =
            std::mem::replace(&mut self.draft.function.blocks[block].terminator, Terminator::Unreachable);
        if let Some(operand) = terminator.operand_mut() {
            *operand = self.anew(*operand, at_end);
        }
        for target in terminator.successors().collect::<FxHashSet<_>>() {
            self.rewrite_edge(at_end, &terminator, target);
        }
        let own = &mut self.draft.function.blocks[block];
        (own.instructions, own.terminator) = (std::mem::take(&mut self.output), terminator);
    }

    /// Rewrites the inputs that the phis of a block get along one edge.
    fn rewrite_edge(&mut self, at_end: Use<'_>, terminator: &Terminator, target: Handle<Block>) {
        let mut phis = std::mem::take(&mut self.draft.function.blocks[target].phis);
        for phi in &mut phis {
            let Ok(position) = phi.incoming.binary_search_by_key(&at_end.block, |input| input.0) else {
                continue;
            };
            let input = &mut phi.incoming[position].1;
            if self.origins.contains_key(input) && !self.origins.contains_key(&phi.result) {
                let on_edge = match *terminator {
                    Terminator::Branch { condition, then, otherwise } if then != otherwise => {
                        self.narrowed(at_end, condition, target == then)
                    }
                    _ => at_end,
                };
                *input = self.anew(*input, on_edge);
            }
        }
        self.draft.function.blocks[target].phis = phis;
    }

    /// The same value, computed from loads that are made at a use where that is possible.
    fn anew(&mut self, value: ValueId, at: Use<'_>) -> ValueId {
        let ty = self.draft.ty(value);
        match self.origins.get(&value).cloned() {
            Some(Origin::Read { block, align, location })
                if at.guard.is_some() || block != Some(at.block) =>
            {
                let Some(&(_, address)) = at.facts.iter().find(|fact| fact.0 == value) else { return value };
                let pointer = at.guard.map_or(address, |guard| self.either(guard, address, ty, location));
                let align = align.min(ty.size().next_power_of_two());
                self.draft.append(
                    &mut self.output,
                    ty,
                    Op::Load { pointer, align, volatile: false },
                    location,
                )
            }
            Some(Origin::Computed(original, _)) => {
                let mut op = original.op.clone();
                match &mut op {
                    Op::Select { condition, then, otherwise } if self.draft.ty(*condition) == BOOL => {
                        *condition = self.anew(*condition, at);
                        for (arm, is_chosen_if) in [(then, true), (otherwise, false)] {
                            let chosen = self.narrowed(at, *condition, is_chosen_if);
                            *arm = self.anew(*arm, chosen);
                        }
                    }
                    op => op.map_operands(|operand| self.anew(operand, at)),
                }
                if op == original.op {
                    return value;
                }
                let result = self.draft.fresh(ty);
                self.output.push(Instruction { result: Some(result), op, ..original });
                result
            }
            _ => value,
        }
    }

    /// The same use, by the work-items in which a condition also has a certain value.
    fn narrowed<'f>(&mut self, at: Use<'f>, condition: ValueId, wanted: bool) -> Use<'f> {
        let (always, never) = (self.draft.number(BOOL, 1), self.draft.number(BOOL, 0));
        let location = self.draft.function.blocks[at.block].terminator_location;
        let mut choose = |condition, then, otherwise| {
            self.draft.append(&mut self.output, BOOL, Op::Select { condition, then, otherwise }, location)
        };
        let own = if wanted { condition } else { choose(condition, never, always) };
        Use { guard: Some(at.guard.map_or(own, |outer| choose(outer, own, never))), ..at }
    }

    /// An address where a guard holds, and elsewhere that of a private variable of a type.
    fn either(&mut self, guard: ValueId, address: ValueId, ty: Type, location: Location) -> ValueId {
        let spare = *self.spares.entry(ty).or_insert_with(|| {
            let variable = private_variable(ty.size().into(), ty.size().next_power_of_two(), location);
            let variable = self.module.variables.push(variable);
            self.draft.function.variables.push(variable);
            self.draft.constant(Type::pointer(AddressSpace::Private), Constant::Address(variable, 0))
        });
        let generic = Type::pointer(AddressSpace::Generic);
        let mut append = |op| self.draft.append(&mut self.output, generic, op, location);
        let [then, otherwise] =
            [address, spare].map(|pointer| append(Op::Cast(CastOp::AddressSpace, pointer)));
        append(Op::Select { condition: guard, then, otherwise })
    }

    /// Defines the spare variables, since computing with undefined values is slow.
    fn clear_spares(&mut self) {
        for (&ty, &pointer) in &self.spares {
            let store = Op::Store { pointer, value: self.draft.number(ty, 0), align: 1, volatile: false };
            let store = Instruction::new(None, store, self.draft.function.location);
            self.draft.function.blocks[Handle::new(0)].instructions.insert(0, store);
        }
    }

    /// Removes the loads, and the phis and operations that follow from them, that nothing needs any more.
    fn remove_unused(&mut self) {
        let (mut inputs, mut needed) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        let mut note = |result: Option<ValueId>, operand| match result
            .filter(|result| self.origins.contains_key(result))
        {
            Some(result) => inputs.entry(result).or_default().push(operand),
            None => needed.push(operand),
        };
        for block in self.draft.function.blocks.items() {
            block
                .phis
                .iter()
                .for_each(|phi| phi.incoming.iter().for_each(|input| note(Some(phi.result), input.1)));
            for instruction in block.instructions.iter().filter(|it| !matches!(it.op, Op::Assign(..))) {
                instruction.op.for_each_operand(|operand| note(instruction.result, operand));
            }
            block.terminator.operand().into_iter().for_each(|operand| note(None, operand));
        }
        let mut unused = std::mem::take(&mut self.origins);
        while let Some(value) = needed.pop() {
            needed.extend(unused.remove(&value).and_then(|_| inputs.remove(&value)).unwrap_or_default());
        }
        let mut blocks = std::mem::take(&mut self.draft.function.blocks);
        for block in blocks.items_mut() {
            block.phis.retain(|phi| !unused.contains_key(&phi.result));
            block.instructions.retain(|it| it.result.is_none_or(|result| !unused.contains_key(&result)));
            for instruction in &mut block.instructions {
                if let Op::Assign(variable, value) = &mut instruction.op
                    && unused.contains_key(value)
                {
                    *value = self.draft.constant(self.draft.ty(*value), Constant::Undefined(Some(*variable)));
                }
            }
        }
        self.draft.function.blocks = blocks;
    }
}
