//! Gives lifetime markers to the variables that clang gives none.
//!
//! clang leaves out the markers of a variable that follows a label, or whose declaration a `goto` or `switch` can
//! jump over. In C such a variable lives from the entry into its block until the exit, and is unset again whenever
//! its declaration is reached. The debug information tells which block each access is in, so markers go wherever
//! control passes from one scope into another.
//!
//! Where that is in doubt, a variable is made to live too long: a fault may be missed, but none is invented.

use clscope_ir::{
    Arena, Block, Handle, Instruction, Location, Module, Op, Predecessors, Scope, Storage, Terminator,
    Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::{Draft, promotable};

type ScopeId = Handle<Scope>;

/// What the translation of one function has seen of its scopes.
#[derive(Default)]
pub(crate) struct Lifetimes {
    /// For each block, the positions from which its instructions are in another scope.
    changes: Vec<Vec<(usize, ScopeId)>>,
    /// The blocks that begin with a label, and the label's scope.
    labels: FxHashMap<Handle<Block>, ScopeId>,
    /// The variables that need markers, by their scope.
    variables: FxHashMap<ScopeId, Vec<Handle<Variable>>>,
}

impl Lifetimes {
    pub fn note_scope(&mut self, block: Handle<Block>, position: usize, scope: ScopeId) {
        self.changes.resize(block.index() + 1, Vec::new());
        let changes = &mut self.changes[block.index()];
        if changes.last().is_none_or(|last| last.1 != scope) {
            changes.push((position, scope));
        }
    }

    pub fn note_label(&mut self, block: Handle<Block>, scope: ScopeId) {
        self.labels.insert(block, scope);
    }

    pub fn note_variable(&mut self, variable: Handle<Variable>, scope: ScopeId) {
        self.variables.entry(scope).or_default().push(variable);
    }

    /// Adds the markers. `source_order` lists the blocks as clang wrote them.
    pub fn mark(mut self, draft: &mut Draft, module: &mut Module, source_order: &[Handle<Block>]) {
        let blocks = &draft.function.blocks;
        let has_switch =
            blocks.items().iter().any(|block| matches!(block.terminator, Terminator::Switch { .. }));
        if self.variables.is_empty() && self.labels.is_empty() && !has_switch {
            return;
        }
        self.complete_changes(blocks, &module.scopes, draft.function.location.scope);
        let mut jumped_over = self.enter_switch_bodies(blocks, &module.scopes);
        for pair in source_order.windows(2) {
            let before = blocks[pair[0]].terminator_location.scope;
            jumped_over.extend(self.labels.get(&pair[1]).map(|&label| common(&module.scopes, before, label)));
        }
        self.adopt_undeclared(draft, module, &jumped_over);
        if !self.variables.is_empty() {
            let in_registers = promotable(draft).into_iter().map(|(variable, _)| variable).collect();
            Markers { lifetimes: &self, scopes: &module.scopes, in_registers, nearest: FxHashMap::default() }
                .insert(draft);
        }
    }

    /// Gives a scope to each block that has told of none: that of its only predecessor, or else the deepest that
    /// it leads to, or else that of any predecessor.
    fn complete_changes(&mut self, blocks: &Arena<Block>, scopes: &Arena<Scope>, outermost: ScopeId) {
        self.changes.resize(blocks.len(), Vec::new());
        let predecessors = Predecessors::new(blocks);
        for handle in blocks.handles() {
            if let &[only] = predecessors.of(handle) {
                self.assume(handle, self.last_scope(only));
            }
        }
        for (handle, block) in blocks.iter().rev() {
            let entries = block.terminator.successors().filter_map(|next| self.changes[next.index()].first());
            let deeper = |a, b| if common(scopes, a, b) == a { b } else { a };
            self.assume(handle, entries.map(|entry| entry.1).reduce(deeper));
        }
        for handle in blocks.handles() {
            let before = predecessors.of(handle).first().and_then(|&from| self.last_scope(from));
            self.assume(handle, before.or(Some(outermost)));
        }
    }

    fn assume(&mut self, block: Handle<Block>, scope: Option<ScopeId>) {
        if self.changes[block.index()].is_empty() {
            self.changes[block.index()].extend(scope.map(|scope| (0, scope)));
        }
    }

    fn last_scope(&self, block: Handle<Block>) -> Option<ScopeId> {
        self.changes[block.index()].last().map(|last| last.1)
    }

    fn first_scope(&self, block: Handle<Block>) -> ScopeId {
        self.changes[block.index()][0].1
    }

    /// Enters the body of each `switch` before the jump, once for all its cases. Gives the bodies' scopes.
    fn enter_switch_bodies(&mut self, blocks: &Arena<Block>, scopes: &Arena<Scope>) -> FxHashSet<ScopeId> {
        let mut bodies = FxHashSet::default();
        for (handle, block) in blocks.iter() {
            let Terminator::Switch { .. } = block.terminator else { continue };
            let around = self.last_scope(handle);
            let body_of =
                |case| enclosing(scopes, self.first_scope(case)).find(|&s| scopes[s].parent == around);
            if let Some(body) = block.terminator.successors().find_map(body_of) {
                self.changes[handle.index()].push((block.instructions.len(), body));
                bodies.insert(body);
            }
        }
        bodies
    }

    /// Finds scopes for the variables that have no debug information, because no path reaches their declaration.
    /// Such a declaration is in one of the scopes `jumped_over`, so the outermost around all uses is safe.
    fn adopt_undeclared(&mut self, draft: &Draft, module: &mut Module, jumped_over: &FxHashSet<ScopeId>) {
        let mut uses: FxHashMap<Handle<Variable>, ScopeId> = FxHashMap::default();
        let mut note = |value, at: Location| {
            let Some((variable, _)) = draft.address_of(value) else { return };
            if module.variables[variable].storage == Storage::Memory {
                let scope = uses.entry(variable).or_insert(at.scope);
                *scope = common(&module.scopes, *scope, at.scope);
            }
        };
        for block in draft.function.blocks.items() {
            for &(from, value) in block.phis.iter().flat_map(|phi| &phi.incoming) {
                note(value, draft.function.blocks[from].terminator_location);
            }
            for instruction in &block.instructions {
                instruction.op.for_each_operand(|value| note(value, instruction.location));
            }
        }
        for &variable in &draft.function.variables {
            let Some(&innermost) = uses.get(&variable) else { continue };
            let scope =
                enclosing(&module.scopes, innermost).filter(|scope| jumped_over.contains(scope)).last();
            let is_local = |&scope: &ScopeId| scope != draft.function.location.scope && scope.index() != 0;
            if let Some(scope) = scope.filter(is_local).filter(|_| module.variables[variable].name.is_empty())
            {
                module.variables[variable].storage = Storage::Scoped;
                self.note_variable(variable, scope);
            }
        }
    }
}

/// A scope and those around it, from the inside out.
fn enclosing(scopes: &Arena<Scope>, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
    std::iter::successors(Some(scope), |&scope| scopes[scope].parent)
}

/// The innermost scope around both. A scope always comes after its parent.
fn common(scopes: &Arena<Scope>, mut a: ScopeId, mut b: ScopeId) -> ScopeId {
    while a != b {
        let later = if a > b { &mut a } else { &mut b };
        *later = scopes[*later].parent.unwrap_or(Handle::new(0));
    }
    a
}

/// Writes the markers into a function.
struct Markers<'a> {
    lifetimes: &'a Lifetimes,
    scopes: &'a Arena<Scope>,
    /// The variables whose address is never taken. Their end cannot be noticed, so it is not marked.
    in_registers: FxHashSet<Handle<Variable>>,
    /// For each scope, the innermost around it that has variables in need of markers.
    nearest: FxHashMap<ScopeId, Option<ScopeId>>,
}

impl Markers<'_> {
    fn insert(&mut self, draft: &mut Draft) {
        let blocks = &mut draft.function.blocks;
        // Edges with the same markers and the same target share a block, or N `break`s would copy them N times.
        let mut shared = FxHashMap::default();
        for handle in blocks.handles() {
            let changes = &self.lifetimes.changes[handle.index()];
            let (location, mut current) = (blocks[handle].terminator_location, changes[0].1);
            let mut output = Vec::new();
            if handle.index() == 0 {
                output = self.between(Handle::new(0), current, draft.function.location);
            }
            let mut rest =
                std::mem::take(&mut blocks[handle].instructions).into_iter().enumerate().peekable();
            for &(position, scope) in &changes[1..] {
                output
                    .extend(std::iter::from_fn(|| rest.next_if(|next| next.0 < position)).map(|next| next.1));
                output.extend(self.between(
                    current,
                    scope,
                    rest.peek().map_or(location, |next| next.1.location),
                ));
                current = scope;
            }
            output.extend(rest.map(|next| next.1));
            blocks[handle].instructions = output;

            let mut edges = FxHashMap::default();
            for target in blocks[handle].terminator.successors().collect::<Vec<_>>() {
                let source = (!blocks[target].phis.is_empty()).then_some(handle);
                let middle =
                    shared.entry((self.nearest(Some(current)), target, source)).or_insert_with(|| {
                        let markers = self.between(current, self.lifetimes.first_scope(target), location);
                        if markers.is_empty() { target } else { split_edge(blocks, handle, target, markers) }
                    });
                edges.insert(target, *middle);
            }
            blocks[handle].terminator.map_successors(|target| edges[&target]);
        }
    }

    fn nearest(&mut self, scope: Option<ScopeId>) -> Option<ScopeId> {
        let has_variables = |scope: &ScopeId| self.lifetimes.variables.contains_key(scope);
        *self
            .nearest
            .entry(scope?)
            .or_insert_with_key(|&scope| enclosing(self.scopes, scope).find(has_variables))
    }

    /// The markers for going from one scope to another.
    fn between(&mut self, from: ScopeId, to: ScopeId, location: Location) -> Vec<Instruction> {
        let (mut left, mut entered) = (self.nearest(Some(from)), self.nearest(Some(to)));
        let mut markers = Vec::new();
        while let Some(scope) = left.max(entered).filter(|_| left != entered) {
            let variables = self.lifetimes.variables[&scope].iter().copied();
            if left > entered {
                markers.extend(variables.filter(|v| !self.in_registers.contains(v)).map(Op::LifetimeEnd));
                left = self.nearest(self.scopes[scope].parent);
            } else {
                markers.extend(variables.map(Op::LifetimeStart));
                entered = self.nearest(self.scopes[scope].parent);
            }
        }
        markers.into_iter().map(|op| Instruction::new(None, op, location)).collect()
    }
}

/// Adds a block for the edge from one block to another. The caller makes the edge lead to it.
fn split_edge(
    blocks: &mut Arena<Block>,
    from: Handle<Block>,
    to: Handle<Block>,
    instructions: Vec<Instruction>,
) -> Handle<Block> {
    let middle = blocks.push(Block {
        phis: Vec::new(),
        instructions,
        terminator: Terminator::Jump(to),
        terminator_location: blocks[from].terminator_location,
        innermost_loop: None,
    });
    for input in blocks[to].phis.iter_mut().flat_map(|phi| &mut phi.incoming).filter(|input| input.0 == from)
    {
        input.0 = middle;
    }
    middle
}
