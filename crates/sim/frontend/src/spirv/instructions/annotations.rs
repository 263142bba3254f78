//! Follows the debug information among a function's instructions: lines, scopes and the declarations of variables.

use clscope_ir::{AddressSpace, Handle, Location, Module, Storage, Variable};
use clscope_spirv::Instruction;
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::builder::{FunctionBuilder, I8, Result, in_memory, private_variable};
use crate::lowering::lifetimes::Lifetimes;
use crate::lowering::lowered::Lowered;
use crate::spirv::body::Body;
use crate::spirv::debug::{DebugOp, Node, Nodes, ScopeInstance};
use crate::spirv::index::{ExtendedSet, Id};
use crate::spirv::translator::{Translator, Value};

/// The scope that the module has given to the instructions that follow.
#[derive(Clone, Copy)]
enum Scope {
    /// It has said nothing, which leaves the function's own.
    Unstated,
    Stated(ScopeInstance),
    /// It has said that they have none. llvm-spirv writes that for an instruction without a place.
    Withdrawn,
}

#[derive(Clone, Copy)]
struct Line {
    /// The id of a file's name or of a `DebugSource`.
    file: Id,
    line: u32,
    column: u32,
}

pub(crate) struct Annotations {
    function: Location,
    scope: Scope,
    line: Option<Line>,
    /// The place that those give, once it has been asked for.
    place: Option<Location>,
    /// Present if variables without lifetime markers get them from their scopes. That follows the rules of C, and
    /// cannot follow an inlined call.
    lifetimes: Option<Lifetimes>,
    /// The variables that an optimiser has promoted, by their node and the inlined call that they are in.
    promoted: FxHashMap<(Id, Option<Id>), Handle<Variable>>,
}

impl Annotations {
    pub fn new(nodes: Nodes<'_>, body: &Body<'_>, function: Location) -> Self {
        let is_inlined = |node: Node<'_>| node.op == Some(DebugOp::DebugScope) && node.id(1).is_some();
        let follows_c = nodes.0.opencl_c_version().is_some()
            && function.line != 0
            && !body.instructions().filter_map(|instruction| nodes.of(instruction)).any(is_inlined);
        let (lifetimes, promoted) = (follows_c.then(Lifetimes::default), FxHashMap::default());
        Self { function, scope: Scope::Unstated, line: None, place: None, lifetimes, promoted }
    }

    /// A line and a scope last no longer than their block.
    pub fn begin_block(&mut self) {
        (self.scope, self.line, self.place) = (Scope::Unstated, None, None);
    }

    /// Takes note of an instruction, and gives whether it is only an annotation.
    pub fn read(&mut self, values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<bool> {
        match instruction.op() {
            Some(Op::Line) => {
                let [file, line, column] = [instruction.word(0)?, instruction.word(1)?, instruction.word(2)?];
                (self.line, self.place) = (Some(Line { file, line, column }), None);
            }
            Some(Op::NoLine) => (self.line, self.place) = (None, None),
            Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR) => {
                match values.unit().debug.nodes.of(instruction) {
                    Some(node) => self.read_node(values, node)?,
                    None => {
                        return Ok(values.index().set(instruction.word(2)?) == Some(ExtendedSet::NonSemantic));
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn read_node(&mut self, values: &mut Translator<'_, '_>, node: Node<'_>) -> Result<()> {
        let nodes = values.unit().debug.nodes;
        match (node.op, node.operands) {
            (Some(DebugOp::DebugScope), &[scope, ..]) => {
                self.scope = Scope::Stated(ScopeInstance { node: scope, inlined_at: node.id(1) });
            }
            (Some(DebugOp::DebugNoScope), _) => self.scope = Scope::Withdrawn,
            (Some(DebugOp::DebugLine), &[file, ..]) => {
                let [line, column] = [1, 3].map(|position| nodes.number(node, position).unwrap_or(0));
                self.line = Some(Line { file, line, column });
            }
            (Some(DebugOp::DebugNoLine), _) => self.line = None,
            (Some(DebugOp::DebugDeclare), &[variable, address, ..]) if nodes.is_identity(node.id(2)) => {
                return self.declare(values, variable, address);
            }
            (Some(DebugOp::DebugValue), &[variable, value, ..]) => {
                return self.assign(values, variable, nodes.is_identity(node.id(2)).then_some(value));
            }
            _ => return Ok(()),
        }
        self.place = None;
        Ok(())
    }

    fn inlined_at(&self) -> Option<Id> {
        if let Scope::Stated(instance) = self.scope { instance.inlined_at } else { None }
    }

    /// The place of the next instruction, if it has one.
    fn place(&mut self, values: &mut Translator<'_, '_>) -> Option<Location> {
        if self.place.is_none() {
            let (debug, module) =
                (&mut values.program.units[values.unit].debug, &mut values.out.parent.module);
            let around = match self.scope {
                Scope::Unstated => self.function,
                Scope::Stated(instance) => debug.scope(module, instance),
                Scope::Withdrawn => return None,
            };
            let Line { file, line, column } = self.line?;
            let file = debug.files.get(module, file).unwrap_or(around.file);
            self.place = Some(outside_libraries(module, Location { file, line, column, ..around }));
        }
        self.place.filter(|place| place.line != 0)
    }

    /// Takes on the place of an instruction. One that has none keeps that of the one before.
    pub fn move_to(
        &mut self,
        values: &mut Translator<'_, '_>,
        instruction: Instruction<'_>,
        jumps_back: bool,
    ) {
        let Some(place) = self.place(values) else { return };
        values.out.location = place;
        // A jump forward may keep the location of an opening brace, which is in the scope outside. So may the cast
        // before a lifetime marker.
        let is_unreliable = matches!(
            instruction.op(),
            Some(
                Op::Branch
                    | Op::Bitcast
                    | Op::LifetimeStart
                    | Op::LifetimeStop
                    | Op::Phi
                    | Op::Return
                    | Op::ReturnValue
            )
        );
        if jumps_back || !is_unreliable {
            self.note_scope(&values.out, place);
        }
    }

    fn note_scope(&mut self, out: &FunctionBuilder<'_>, place: Location) {
        if let Some(lifetimes) = &mut self.lifetimes {
            lifetimes.note_scope(out.block(), out.instructions().len(), place.scope);
        }
    }

    /// Ties a variable of the source to its address.
    fn declare(&mut self, values: &mut Translator<'_, '_>, description: Id, address: Id) -> Result<()> {
        let Some(Value::Plain(lowered)) = values.local(address).map(|local| local.value.clone()) else {
            return Ok(());
        };
        let place = self.place(values);
        let (debug, module) = (&mut values.program.units[values.unit].debug, &mut values.out.parent.module);
        let is_private =
            |found: &(Handle<Variable>, i64)| module.variables[found.0].space == AddressSpace::Private;
        let Some((handle, 0)) = values.out.draft.address_of(lowered.value).filter(is_private) else {
            // A struct that is returned is built straight in the caller's memory.
            let root_type = debug.type_of(module, description)?;
            if let Some(Value::Plain(lowered)) = values.local(address).map(|local| &mut local.value) {
                lowered.root_type = root_type;
            }
            return Ok(());
        };
        debug.describe(module, handle, description, self.inlined_at())?;
        let variable = &mut module.variables[handle];
        variable.declared.column = self.line.map_or(0, |line| line.column);
        let (Some(place), true) = (place, self.lifetimes.is_some()) else { return Ok(()) };
        if debug.is_const(description) {
            values.constants.declare(handle, variable);
        }
        let (lacks_markers, scope) =
            (variable.storage == Storage::Memory && variable.parameter.is_none(), variable.declared.scope);
        self.note_scope(&values.out, place);
        if let Some(lifetimes) = self.lifetimes.as_mut().filter(|_| lacks_markers) {
            values.out.parent.module.variables[handle].storage = Storage::Scoped;
            lifetimes.note_variable(handle, scope);
            let previous = std::mem::replace(&mut values.out.location, place);
            values.out.effect(clscope_ir::Op::LifetimeStart(handle));
            values.out.location = previous;
        }
        Ok(())
    }

    /// Tells the debugger the value of a variable that an optimiser has promoted. `value` is absent if the module gives
    /// only a part of it, or a formula.
    fn assign(&mut self, values: &mut Translator<'_, '_>, description: Id, value: Option<Id>) -> Result<()> {
        let key = (description, self.inlined_at());
        let (debug, module) = (&mut values.program.units[values.unit].debug, &mut values.out.parent.module);
        let source = debug.nodes.get(description).and_then(|node| debug.files.get(module, node.id(2)?));
        if source.is_none_or(|file| clscope_names::is_library_file(&module.files[file].name)) {
            return Ok(());
        }
        let Some(data_type) = debug.type_of(module, description)? else { return Ok(()) };
        let size = module.data_types[data_type].size;
        let known = match value.and_then(|id| values.operand(id).ok()).map(|operand| operand.value) {
            Some(Value::Plain(Lowered { value, .. })) => {
                Some(values.out.resize(value, in_memory(values.out.draft.ty(value))))
            }
            _ => None,
        };
        let known =
            known.filter(|&value| u64::from(values.out.draft.ty(value).size().next_power_of_two()) == size);
        let Some(value) = known else {
            // The debugger must not go on showing an earlier value.
            if let Some(&variable) = self.promoted.get(&key) {
                let unknown = values.undefined(I8);
                values.out.effect(clscope_ir::Op::Assign(variable, unknown));
            }
            return Ok(());
        };
        let (debug, module) = (&mut values.program.units[values.unit].debug, &mut values.out.parent.module);
        let variable = match self.promoted.get(&key) {
            Some(&variable) => variable,
            None => {
                let variable =
                    Variable { storage: Storage::Promoted, ..private_variable(size, 1, self.function) };
                let variable = module.variables.push(variable);
                debug.describe(module, variable, description, key.1)?;
                self.promoted.insert(key, variable);
                variable
            }
        };
        values.out.effect(clscope_ir::Op::Assign(variable, value));
        Ok(())
    }

    /// Adds the markers that the variables of a function which has not been optimised lack.
    pub fn mark_lifetimes(&mut self, out: &mut FunctionBuilder<'_>) {
        if let Some(lifetimes) = self.lifetimes.take() {
            lifetimes.mark(&mut out.draft, &mut out.parent.module, &[]);
        }
    }
}

/// The innermost place in the user's own code among a place and the inlined calls that it lies in.
fn outside_libraries(module: &Module, place: Location) -> Location {
    let mut places = std::iter::once(place).chain(module.inlined_calls(place).map(|inlined| inlined.call));
    places.find(|found| !clscope_names::is_library_file(&module.files[found.file].name)).unwrap_or(place)
}
