//! Works out which values are sure to equal what a shared variable holds, at each point of a function.
//!
//! This is the data-flow analysis of available expressions, for loads from constant addresses in local and global
//! variables. A load or a store makes a value equal to the variable. A barrier, an atomic, a call, or a store that may
//! overlap ends that.

use clscope_ir::builtin::Effects;
use clscope_ir::{AddressSpace, Block, Handle, Instruction, Module, Op, Predecessors, ValueId, Variable};
use rustc_hash::FxHashMap;

use crate::builder::passes::draft::Draft;

/// The most facts that are kept at one point. It makes the analysis linear in the size of the function.
const MAX_FACTS: usize = 32;

/// A value, and the constant address whose contents it equals.
pub(super) type Fact = (ValueId, ValueId);

/// Where a function's local pointers can lead.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Those among its parameters lead to memory that the host has asked for, and so into no variable.
    Kernel,
    Callee,
}

pub(super) struct Contents<'a> {
    draft: &'a Draft,
    module: &'a Module,
    role: Role,
    /// For each pointer that is computed from another by offsets and casts, the first of that chain.
    roots: FxHashMap<ValueId, ValueId>,
}

impl<'a> Contents<'a> {
    pub fn new(draft: &'a Draft, module: &'a Module, role: Role) -> Self {
        let mut roots = FxHashMap::default();
        for instruction in draft.function.instructions() {
            if let (Some(result), &Op::Offset { base, .. } | &Op::Cast(_, base)) =
                (instruction.result, &instruction.op)
                && draft.ty(base).scalar.is_pointer()
            {
                roots.insert(result, roots.get(&base).copied().unwrap_or(base));
            }
        }
        Self { draft, module, role, roots }
    }

    /// The variable at a constant address, if work-items share it and can write it.
    fn shared_variable(&self, address: ValueId) -> Option<Handle<Variable>> {
        let (variable, _) = self.draft.address_of(address)?;
        matches!(self.module.variables[variable].space, AddressSpace::Local | AddressSpace::Global)
            .then_some(variable)
    }

    /// The address of a load that an optimiser could have moved anywhere, because it cannot fault.
    pub fn safe_load(&self, op: &Op) -> Option<ValueId> {
        let &Op::Load { pointer, volatile: false, .. } = op else { return None };
        self.shared_variable(pointer).map(|_| pointer)
    }

    /// The facts at the start of each block, after its phis.
    pub fn at_entries(&self) -> Vec<Vec<Fact>> {
        let blocks = &self.draft.function.blocks;
        let predecessors = Predecessors::new(blocks);
        let (mut entries, mut exits): (Vec<Option<Vec<_>>>, Vec<_>) =
            (vec![None; blocks.len()], vec![None; blocks.len()]);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (handle, block) in blocks.iter() {
                let mut facts = merge(block, predecessors.of(handle), &exits);
                if let Some(earlier) = &entries[handle.index()] {
                    facts.retain(|fact| earlier.contains(fact));
                    if facts.len() == earlier.len() {
                        continue;
                    }
                }
                entries[handle.index()] = Some(facts.clone());
                block.instructions.iter().for_each(|instruction| self.pass(instruction, &mut facts));
                (exits[handle.index()], has_changed) = (Some(facts), true);
            }
        }
        entries.into_iter().flatten().collect()
    }

    /// Changes the facts before an instruction into those after it.
    pub fn pass(&self, instruction: &Instruction, facts: &mut Vec<Fact>) {
        let learnt = match instruction.op {
            Op::Store { pointer, value, volatile, .. } => {
                facts.retain(|&fact| !self.may_overlap(fact, pointer, Some(self.draft.ty(value).size())));
                self.shared_variable(pointer).filter(|_| !volatile).map(|_| (value, pointer))
            }
            Op::Copy { to, .. } | Op::Fill { to, .. } => {
                return facts.retain(|&fact| !self.may_overlap(fact, to, None));
            }
            Op::Call(..) => return facts.clear(),
            Op::CallBuiltin(callee, _) => {
                let properties = self.module.builtins[callee].properties();
                let is_inert = matches!(properties.effects, Effects::None | Effects::Reads)
                    && properties.convergence.is_none();
                return facts.retain(|_| is_inert);
            }
            ref op => instruction.result.zip(self.safe_load(op)),
        };
        facts.extend(learnt.filter(|fact| facts.len() < MAX_FACTS && !facts.contains(fact)));
    }

    /// Whether a write of so many bytes can change what a fact is about.
    fn may_overlap(&self, (value, address): Fact, written: ValueId, size: Option<u32>) -> bool {
        let root = self.roots.get(&written).copied().unwrap_or(written);
        let Some((variable, start)) = self.draft.address_of(address) else { return true };
        match (self.draft.address_of(root), self.draft.ty(root).space()) {
            (Some((other, _)), _) if other != variable => false,
            (Some((_, offset)), _) => size.filter(|_| root == written).is_none_or(|size| {
                offset < start.saturating_add(self.draft.ty(value).size().into())
                    && start < offset.saturating_add(size.into())
            }),
            (None, Some(AddressSpace::Local))
                if self.role == Role::Kernel && self.draft.function.parameters.contains(&root) =>
            {
                false
            }
            (None, space) => space == Some(AddressSpace::Generic) || space == self.draft.ty(address).space(),
        }
    }
}

/// The facts that hold on all the edges into a block that have been looked at.
fn merge(block: &Block, predecessors: &[Handle<Block>], exits: &[Option<Vec<Fact>>]) -> Vec<Fact> {
    let known = || predecessors.iter().filter_map(|from| exits[from.index()].as_ref());
    let Some(first) = known().next() else { return Vec::new() };
    let mut facts: Vec<_> =
        first.iter().copied().filter(|fact| known().all(|other| other.contains(fact))).collect();
    for phi in &block.phis {
        let inputs =
            || phi.incoming.iter().filter_map(|&(from, value)| Some((value, exits[from.index()].as_ref()?)));
        let Some((value, before)) = inputs().next() else { continue };
        let is_everywhere =
            |&address: &ValueId| inputs().all(|(value, before)| before.contains(&(value, address)));
        let address = before.iter().filter(|fact| fact.0 == value).map(|fact| fact.1).find(is_everywhere);
        facts.extend(address.map(|address| (phi.result, address)).filter(|_| facts.len() < MAX_FACTS));
    }
    facts
}
