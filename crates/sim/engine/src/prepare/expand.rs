//! Expands a kernel into a draft: lays out the blocks of its functions, inlined or as routines, and turns
//! phis into moves on edges.

use std::collections::BTreeMap;

use clscope_ir::{
    self as ir, BinaryOp, Block, Function, Handle, Loop, Module, Storage, Terminator, Variable,
};
use rustc_hash::FxHashMap;

use super::builder::{Builder, Label};
use super::code::{Exit, GroupOp, IndexCheck, Input, LoopKind, Objects, Op, SiteId, Tag};
use super::draft::{Class, Draft, DraftRoutine, Operand, Slot};
use super::instance::{Edge, Instance, LoopInfo};
use super::markers::{self, Markers};
use super::opcode::Opcode;
use super::plan::Plan;
use super::variables::{AddressOf, Variables};
use super::{alignment, builtins, confinement, expiry, operation};
use crate::observe::{Event, Position};

/// The draft of a kernel and of every routine that it needs, and the variables that they use.
pub(super) fn expand(
    module: &Module,
    kernel: Handle<Function>,
    plan: &Plan,
    markers: Markers,
    address_of: AddressOf<'_>,
) -> (Draft, Objects) {
    expand_with(Builder::new(), module, kernel, plan, markers, address_of)
}

/// The same with a builder that the caller has set up.
pub(super) fn expand_with(
    builder: Builder,
    module: &Module,
    kernel: Handle<Function>,
    plan: &Plan,
    markers: Markers,
    address_of: AddressOf<'_>,
) -> (Draft, Objects) {
    let parameter_count = module.functions[kernel].parameters.len() as u32;
    let mut expander = Expander {
        module,
        plan,
        markers,
        builder,
        variables: Variables::new(module, plan, address_of, parameter_count),
        routines: vec![kernel],
        routine_of: FxHashMap::default(),
    };
    expander.kernel(kernel);
    while let Some(&next) = expander.routines.get(expander.builder.draft.routines.len()) {
        expander.routine(next);
    }
    confinement::resolve(&mut expander.builder);
    alignment::guard(&mut expander.builder, |tag| expander.variables.alignment(tag));
    (expander.builder.draft, expander.variables.into_objects())
}

struct Expander<'m> {
    module: &'m Module,
    plan: &'m Plan,
    markers: Markers,
    builder: Builder,
    variables: Variables<'m>,
    /// The function of each routine, including those that are called but not expanded yet.
    routines: Vec<Handle<Function>>,
    /// The position of each called function in `routines`.
    routine_of: FxHashMap<Handle<Function>, u32>,
}

/// Where the returns of a function go.
struct Returns {
    /// The block after the function's body. The kernel itself has none.
    to: Option<Label>,
    /// The result. With several returns these are slots of their own, which each return sets.
    value: Option<Operand>,
}

impl<'m> Expander<'m> {
    fn kernel(&mut self, handle: Handle<Function>) {
        let mut instance = self.begin_routine(handle);
        for (index, &parameter) in (0..).zip(&instance.function.parameters) {
            let ty = instance.function.type_of(parameter);
            let input = |(component, class)| self.builder.input(Input::Argument { index, component }, class);
            let slots = (0..).zip(Class::of_value(ty)).map(input).collect();
            instance.define(parameter, Operand { ty, slots });
        }
        for &variable in &self.module.work_item_variables {
            self.lifetime(Op::Begin, variable);
        }
        self.markers.mark(&mut self.builder, Event::ItemsBegin, &[]);
        self.body(&mut instance, &mut Returns { to: None, value: None });
        self.end_routine(handle, Vec::new(), None);
    }

    fn routine(&mut self, handle: Handle<Function>) {
        let instance = self.begin_routine(handle);
        let types =
            instance.function.parameters.iter().map(|&parameter| instance.function.type_of(parameter));
        let arguments: Vec<_> = types.map(|ty| self.builder.fresh(ty)).collect();
        let result = self.called_body(instance, &arguments);
        self.builder.exit(Exit::Return);
        self.end_routine(handle, arguments.into_iter().flat_map(|argument| argument.slots).collect(), result);
    }

    fn begin_routine(&mut self, handle: Handle<Function>) -> Instance<'m> {
        let instance = self.instantiate(handle, None);
        self.builder.locate(instance.site(instance.function.location));
        instance
    }

    fn end_routine(&mut self, handle: Handle<Function>, parameters: Vec<Slot>, result: Option<Operand>) {
        let routine = DraftRoutine {
            blocks: self.builder.take_routine(),
            parameters,
            results: result.into_iter().flat_map(|result| result.slots).collect(),
            height: handle.index(),
            polls: self.plan.functions[&handle].polls,
        };
        self.builder.draft.routines.push(routine);
    }

    fn instantiate(&mut self, handle: Handle<Function>, caller: Option<SiteId>) -> Instance<'m> {
        let (module, plan, function) = (self.module, self.plan, &self.module.functions[handle]);
        Instance::new(&mut self.builder, (handle, function), caller, |cycle| {
            plan.functions[&handle].is_convergent && plan.is_convergent(module, function, cycle.blocks())
        })
    }

    fn call(&mut self, callee: Handle<Function>, arguments: &[Operand]) -> Option<Operand> {
        if self.plan.functions[&callee].inline {
            let instance = self.instantiate(callee, Some(self.builder.site));
            return self.called_body(instance, arguments);
        }
        let routine = *self.routine_of.entry(callee).or_insert_with(|| {
            self.routines.push(callee);
            self.routines.len() as u32 - 1
        });
        let result = self.module.functions[callee].result.map(|ty| self.builder.fresh(ty));
        let inputs: Vec<_> = arguments.iter().flat_map(|argument| argument.slots.clone()).collect();
        self.builder.push(Op::Call(routine), result.as_ref().map_or(&[], |result| &result.slots), &inputs);
        self.builder.split();
        result
    }

    /// Emits the body of a function that returns to a caller, and leaves the builder in the block after it.
    fn called_body(&mut self, mut instance: Instance<'m>, arguments: &[Operand]) -> Option<Operand> {
        let (function, after) = (instance.function, self.builder.label());
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            instance.define(parameter, argument.clone());
        }
        let terminators = function.blocks.items().iter().map(|block| &block.terminator);
        let return_count =
            terminators.filter(|terminator| matches!(terminator, Terminator::Return(_))).count();
        let value = function.result.filter(|_| return_count > 1).map(|ty| self.builder.fresh(ty));
        let mut returns = Returns { to: Some(after), value };
        self.body(&mut instance, &mut returns);

        self.builder.place(after);
        for &variable in &function.variables {
            self.lifetime(Op::End, variable);
        }
        returns.value.or_else(|| function.result.map(|ty| self.builder.splat(ty, 0)))
    }

    fn body(&mut self, instance: &mut Instance<'m>, returns: &mut Returns) {
        let function = instance.function;
        for &variable in &function.variables {
            if self.module.variables[variable].storage == Storage::Memory {
                self.lifetime(Op::Begin, variable);
            }
        }
        self.builder.exit(Exit::Jump(instance.label(Handle::new(0))));

        let outer_loops = self.builder.iterations.len();
        for (id, block) in function.blocks.iter() {
            self.builder.place(instance.label(id));
            self.builder.iterations.extend(instance.loops_around(id).filter_map(|(_, info)| info.iteration));
            for index in 0..block.instructions.len() {
                self.builder.locate(instance.site(block.instructions[index].location));
                self.instruction(instance, Position { function: instance.handle, block: id, index });
            }
            self.builder.iterations.truncate(outer_loops);
            self.builder.locate(instance.site(block.terminator_location));
            self.terminator(instance, id, returns);
            let ending = instance.loops_around(id).take_while(|(around, _)| around.last == id);
            for (ended, info) in ending.collect::<Vec<_>>() {
                self.latch(instance, ended, info);
            }
        }
    }

    fn lifetime(&mut self, op: fn(u32) -> Op, variable: Handle<Variable>) {
        if let Tag::Private(index) = self.variables.tag(variable) {
            self.builder.push(op(index), &[], &[]);
        }
    }

    fn instruction(&mut self, instance: &mut Instance<'m>, position: Position) {
        let rest = &instance.function.blocks[position.block].instructions[position.index..];
        let ir::Instruction { result, op, float_mode, .. } = &rest[0];
        self.builder.float_mode = *float_mode;
        self.builder.is_speculative = instance.function.is_optimised;
        if matches!(op, ir::Op::Assign(..)) && self.markers != Markers::Included {
            return;
        }
        let mut operands = Vec::new();
        op.for_each_operand(|id| operands.push(instance.operand(&mut self.builder, &mut self.variables, id)));
        let [before, after] = self.markers.around(op, &operands);
        before.mark(&mut self.builder, Event::Before(position), &operands);
        let (site, ty) = (self.builder.site, result.map(|result| instance.function.type_of(result)));
        let mut value = None;
        match (op, ty) {
            (&ir::Op::Call(callee, _), _) => value = self.call(callee, &operands),
            (&ir::Op::CallBuiltin(builtin, _), _) => {
                value = builtins::expand(&mut self.builder, &self.module.builtins[builtin], &operands);
            }
            (&ir::Op::CheckIndex { length, .. }, _) => {
                let (kind, size) = operation::guarded_access(instance.function, rest);
                let check = IndexCheck { length, kind, size, space: operands[0].space() };
                value = Some(operation::check_index(&mut self.builder, &operands[0], &operands[1], check));
            }
            (&ir::Op::Assign(variable, _), _) => markers::assign(&mut self.builder, variable, &operands[0]),
            (&ir::Op::LifetimeStart(variable), _) => self.lifetime(Op::Begin, variable),
            (&ir::Op::LifetimeEnd(variable), _) => self.lifetime(Op::End, variable),
            (_, Some(ty)) => value = Some(operation::value(&mut self.builder, op, ty, &operands)),
            (_, None) => operation::effect(&mut self.builder, op, &operands),
        }
        // An inlined call has moved the builder to other sites.
        self.builder.site = site;
        after.mark(&mut self.builder, Event::After(position), value.as_slice());
        if let Some((result, value)) = result.zip(value) {
            instance.define(result, value);
        }
    }

    fn terminator(&mut self, instance: &mut Instance<'m>, from: Handle<Block>, returns: &mut Returns) {
        let Block { instructions, terminator, .. } = &instance.function.blocks[from];
        let operand =
            terminator.operand().map(|id| instance.operand(&mut self.builder, &mut self.variables, id));
        let position = Position { function: instance.handle, block: from, index: instructions.len() };
        self.markers.mark(&mut self.builder, Event::Before(position), operand.as_slice());

        // An edge that has moves to make gets a block of its own, right after this one.
        let mut edge_blocks = BTreeMap::new();
        let mut target = |to| match instance.has_moves((from, to)) {
            true => *edge_blocks.entry(to).or_insert_with(|| self.builder.label()),
            false => instance.destination((from, to)),
        };
        let exit = match (terminator, operand) {
            (&Terminator::Jump(to), _) => return self.edge(instance, (from, to)),
            (&Terminator::Branch { then, otherwise, .. }, Some(condition)) => Exit::Branch {
                condition: condition.slots[0],
                then: target(then),
                otherwise: target(otherwise),
            },
            (Terminator::Switch { cases, default, .. }, Some(value)) => {
                let mut cases: Box<[_]> = cases.iter().map(|&(case, to)| (case, target(to))).collect();
                cases.sort_unstable();
                Exit::Switch { value: value.slots[0], cases, default: target(*default) }
            }
            (Terminator::Return(_), value) => self.leave(returns, value),
            _ => {
                self.builder.push(Op::Trap, &[], &[]);
                Exit::Finish
            }
        };
        self.builder.exit(exit);
        for (to, label) in edge_blocks {
            self.builder.place(label);
            self.edge(instance, (from, to));
        }
    }

    fn leave(&mut self, returns: &mut Returns, value: Option<Operand>) -> Exit<Slot> {
        match (&returns.value, value) {
            (Some(shared), Some(value)) => {
                self.builder.copy_all(shared.slots.iter().copied().zip(value.slots))
            }
            (_, value) => returns.value = value,
        }
        if returns.to.is_none() {
            self.markers.mark(&mut self.builder, Event::ItemsEnd, &[]);
        }
        returns.to.map_or(Exit::Finish, Exit::Jump)
    }

    fn edge(&mut self, instance: &mut Instance<'m>, edge: Edge) {
        instance.emit_moves(&mut self.builder, &mut self.variables, edge);
        self.builder.exit(Exit::Jump(instance.destination(edge)));
    }

    fn latch(&mut self, instance: &mut Instance<'m>, cycle: &Loop, info: LoopInfo) {
        let builder = &mut self.builder;
        builder.place(info.latch);
        expiry::expire(builder, instance, &mut self.variables, cycle);
        if let Some(iteration) = info.iteration {
            let one = builder.number(1);
            let next = builder.compute(Opcode::wrapping(BinaryOp::Add, 32), &[iteration, one]);
            builder.copy_all([(iteration, next)]);
            match builder.reconverging.contains(&iteration) {
                true => builder.group_op(GroupOp::end_of_iteration(), &[], &[]),
                false => builder.split(),
            }
        }
        builder.locate(instance.site(instance.function.blocks[cycle.header].terminator_location));
        builder.exit(Exit::Repeat { header: instance.label(cycle.header), kind: LoopKind::Plain });
    }
}
