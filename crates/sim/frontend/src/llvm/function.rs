//! Translates one function: its parameters, blocks, phis, terminators and declarations.

use clscope_ir::{AddressSpace, Block, Handle, Location, Op, Storage, Terminator, Type, reverse_post_order};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layouts::private_variable;
use super::link::{Symbol, source_name};
use super::program::Program;
use super::syntax::{
    Argument, BasicBlock, Entity, NodeId, Opcode, Operand, Signature, Statement, Term, parse_body,
};
use super::translator::Translator;
use crate::builder::{FunctionBuilder, I64, ModuleBuilder, Result, malformed, unsupported};
use crate::lowering::data_types::is_const;
use crate::lowering::kernels::KERNEL_BODY_PREFIX;
use crate::lowering::lifetimes::Lifetimes;
use crate::lowering::requests::{Request, StructArguments};

pub(super) fn translate(
    program: &mut Program<'_>,
    builder: &mut ModuleBuilder,
    request: Request<Symbol>,
) -> Result<()> {
    let (entity, unit) = (program.linked.entity(request.symbol), request.symbol.unit);
    let signature = Signature::parse(entity.line)?;
    let location =
        program.linked.units[unit].function_location(&mut builder.module, signature.attachment("dbg"));
    let out = FunctionBuilder::new(builder, source_name(entity.name), location);
    let (labels, lifetimes, unfolded_lines) = Default::default();
    let mut body =
        Body { values: Translator::new(program, out, unit), unit, labels, lifetimes, unfolded_lines };
    body.translate(entity, &signature, request.structs)
        .map_err(|fault| fault.at(body.values.out.location))?;
    body.values.out.finish(request.handle)
}

/// The control flow of the function that is being translated.
struct Body<'a, 'b> {
    values: Translator<'a, 'b>,
    unit: usize,
    /// The reachable blocks by label.
    labels: FxHashMap<&'a str, Handle<Block>>,
    lifetimes: Lifetimes,
    /// The lines on which the function itself does arithmetic on constants. Overflow there is found as it runs.
    unfolded_lines: FxHashSet<u32>,
}

/// The labels that a block can go to.
fn targets<'a>(block: &BasicBlock<'a>) -> Vec<&'a str> {
    match block.statements.last().map(|last| &last.opcode) {
        Some(Opcode::Jump(target)) => vec![target],
        Some(Opcode::Branch { then, otherwise, .. }) => vec![then, otherwise],
        Some(Opcode::Switch { cases, default, .. }) => {
            cases.iter().map(|case| case.1).chain([*default]).collect()
        }
        _ => Vec::new(),
    }
}

impl<'a> Body<'a, '_> {
    fn translate(
        &mut self,
        entity: Entity<'a>,
        signature: &Signature<'a>,
        structs: StructArguments,
    ) -> Result<()> {
        self.values.out.draft.function.result = signature.result.result()?;
        for parameter in &signature.parameters {
            self.parameter(parameter, structs)?;
        }
        if entity.is_kernel || entity.name.starts_with(KERNEL_BODY_PREFIX) {
            let units = &self.values.program.linked.units;
            self.report_overflows(units.iter().flat_map(|unit| unit.overflows.of_statics()).collect());
        }
        let blocks = parse_body(entity.body.unwrap_or_default())?;
        self.find_unfolded_lines(&blocks);
        let order = self.order(&blocks)?;
        for &position in &order {
            self.block(&blocks[position])?;
        }
        let entry_label = signature.implicit_entry_label();
        for (handle, &position) in self.values.out.draft.function.blocks.handles().zip(&order) {
            self.complete_phis(handle, &blocks[position], &entry_label)?;
        }
        if self.values.program.linked.units[self.unit].is_unoptimised() {
            let source_order: Vec<_> =
                blocks.iter().filter_map(|block| self.labels.get(block.label).copied()).collect();
            let out = &mut self.values.out;
            std::mem::take(&mut self.lifetimes).mark(&mut out.draft, &mut out.parent.module, &source_order);
        }
        Ok(())
    }

    fn parameter(&mut self, parameter: &Argument<'a>, structs: StructArguments) -> Result<()> {
        let Translator { program, out, locals, .. } = &mut self.values;
        let is_constant = structs == StructArguments::FromHost && parameter.by_value.is_some();
        let ty =
            if is_constant { Type::pointer(AddressSpace::Constant) } else { parameter.operand.ty.value()? };
        let mut value = out.parameter(ty);
        if let Some(by_value) = &parameter.by_value {
            let layouts = &mut program.linked.units[self.unit].index.layouts;
            let copy = private_variable(out, layouts, by_value, parameter.align)?;
            let size = out.draft.number(I64, layouts.layout(by_value)?.size);
            // Padding matters only in a copy out of private memory.
            out.effect(Op::Copy { to: copy, from: value, size, align: 1, padding: Box::default() });
            value = copy;
        }
        if let Term::Local(name) = parameter.operand.term {
            locals.insert(name, value.into());
        }
        Ok(())
    }

    /// The reachable blocks in reverse post-order, in which every definition comes before its uses.
    fn order(&mut self, blocks: &[BasicBlock<'a>]) -> Result<Vec<usize>> {
        let positions: FxHashMap<_, _> =
            blocks.iter().enumerate().map(|(n, block)| (block.label, n)).collect();
        let successors = |block| -> Option<Vec<usize>> {
            targets(block).iter().map(|label| positions.get(label).copied().filter(|&n| n != 0)).collect()
        };
        let successors = blocks.iter().map(successors).collect::<Option<Vec<_>>>();
        let Some(successors) = successors.filter(|_| positions.len() == blocks.len()) else {
            return malformed("a label is missing or repeated");
        };
        let order = reverse_post_order(blocks.len(), |block| successors[block].iter().copied());
        self.labels =
            order.iter().enumerate().map(|(n, &position)| (blocks[position].label, Handle::new(n))).collect();
        Ok(order)
    }

    fn block(&mut self, block: &BasicBlock<'a>) -> Result<()> {
        let Some((last, body)) = block.statements.split_last() else { return malformed("an empty block") };
        for statement in body {
            let previous = self.values.out.location;
            self.move_to(statement);
            let out = &mut self.values.out;
            let lowered = match &statement.opcode {
                Opcode::Phi { ty, .. } => Some(out.phi(ty.value()?).into()),
                Opcode::Declare { address, variable } => self.declare(address, *variable).map(|()| None)?,
                Opcode::Label => {
                    self.lifetimes.note_label(out.block(), out.location.scope);
                    None
                }
                _ => self.values.statement(statement)?,
            };
            self.values.locals.extend(statement.result.zip(lowered));
            // An instruction without a location takes that of the one before. These must not count as that one,
            // or each parameter would seem to be set where the one before it is declared.
            if matches!(statement.opcode, Opcode::Declare { .. } | Opcode::Label | Opcode::Subscript { .. }) {
                self.values.out.location = previous;
            }
        }
        self.move_to(last);
        let terminator = self.terminator(&last.opcode)?;
        self.values.out.end_block(terminator);
        Ok(())
    }

    /// Takes on a statement's floating-point mode and its location.
    fn move_to(&mut self, statement: &Statement<'a>) {
        let (unit, out) = (&mut self.values.program.linked.units[self.unit], &mut self.values.out);
        out.float_mode = statement.float_mode | unit.float_mode;
        let Some(location) = statement.location.and_then(|id| unit.location(&mut out.parent.module, id))
        else {
            return;
        };
        out.location = location;
        let tells_scope = match &statement.opcode {
            Opcode::Call(call) => !call.callee.starts_with("llvm.lifetime."),
            Opcode::Load { .. } | Opcode::Store { .. } | Opcode::Declare { .. } | Opcode::Label => true,
            Opcode::Assembly { .. } => true,
            Opcode::Atomic(_) | Opcode::Branch { .. } | Opcode::Switch { .. } => true,
            // A jump forward may keep the location of an opening brace, which is in the scope outside.
            Opcode::Jump(target) => self.labels.get(target).is_some_and(|&target| target <= out.block()),
            _ => false,
        };
        if tells_scope {
            self.lifetimes.note_scope(out.block(), out.instructions().len(), location.scope);
        }
    }

    /// Ties a variable of the source to its address.
    fn declare(&mut self, address: &Operand<'a>, description: NodeId) -> Result<()> {
        let Translator { program, out, locals, constants, .. } = &mut self.values;
        let known = if let Term::Local(name) = address.term { locals.get_mut(name) } else { None };
        let Some(lowered) = known else { return Ok(()) };
        let (unit, module) = (&mut program.linked.units[self.unit], &mut out.parent.module);
        let Some((handle, 0)) = out.draft.address_of(lowered.value) else {
            // In imported LLVM, a struct that is returned can be built straight in the caller's memory.
            lowered.root_type = unit.data_type(module, unit.index.node(description).reference("type"))?;
            return Ok(());
        };
        unit.describe(module, handle, description)?;
        let variable = &mut module.variables[handle];
        if unit.is_unoptimised() && is_const(&unit.index, unit.index.node(description).reference("type")) {
            constants.declare(handle, variable);
        }
        variable.declared.column = out.location.column;
        let overflows = unit.overflows.in_initializer(variable);
        let overflows = overflows.filter(|at| !self.unfolded_lines.contains(&at.line)).collect();
        let lacks_markers = variable.storage == Storage::Memory && variable.space == AddressSpace::Private;
        if lacks_markers && variable.parameter.is_none() && unit.is_unoptimised() {
            variable.storage = Storage::Scoped;
            self.lifetimes.note_variable(handle, variable.declared.scope);
            out.effect(Op::LifetimeStart(handle));
        }
        self.report_overflows(overflows);
        Ok(())
    }

    fn find_unfolded_lines(&mut self, blocks: &[BasicBlock<'_>]) {
        let unit = &mut self.values.program.linked.units[self.unit];
        if unit.overflows.is_empty() {
            return;
        }
        for statement in blocks.iter().flat_map(|block| &block.statements).filter(|found| found.is_check) {
            if let Opcode::Call(call) = &statement.opcode
                && call.arguments.iter().all(|argument| matches!(argument.operand.term, Term::Bits(_)))
                && let Some(at) =
                    statement.location.and_then(|id| unit.location(&mut self.values.out.parent.module, id))
            {
                self.unfolded_lines.insert(at.line);
            }
        }
    }

    /// Adds an arithmetic fault for each overflow that clang has computed while compiling.
    fn report_overflows(&mut self, overflows: Vec<Location>) {
        let out = &mut self.values.out;
        let here = out.location;
        for overflow in overflows {
            out.location = Location { scope: here.scope, ..overflow };
            out.emit(I64, Op::Poison);
        }
        out.location = here;
    }

    fn terminator(&mut self, opcode: &Opcode<'a>) -> Result<Terminator> {
        Ok(match opcode {
            Opcode::Jump(target) => Terminator::Jump(self.labels[target]),
            Opcode::Branch { condition, then, otherwise } => {
                let condition = self.values.value(condition)?;
                Terminator::Branch { condition, then: self.labels[then], otherwise: self.labels[otherwise] }
            }
            Opcode::Switch { value, default, cases } => {
                let case = |(number, target): &(Operand<'a>, &'a str)| match number.term {
                    Term::Bits(bits) => Ok((bits, self.labels[target])),
                    Term::Wide(_) => unsupported("a `switch` on a `long long`"),
                    _ => malformed("a case that is not a number"),
                };
                let cases = cases.iter().map(case).collect::<Result<_>>()?;
                Terminator::Switch { value: self.values.value(value)?, cases, default: self.labels[default] }
            }
            Opcode::Return(value) => {
                Terminator::Return(value.as_ref().map(|value| self.values.value(value)).transpose()?)
            }
            Opcode::Unreachable => Terminator::Unreachable,
            Opcode::Unreadable(fault) => return Err(fault.clone()),
            _ => return malformed("a block has no terminator"),
        })
    }

    /// Gives the phis their inputs, now that all values exist. An input that takes instructions to
    /// compute gets them at the end of the block that it comes from.
    fn complete_phis(
        &mut self,
        handle: Handle<Block>,
        block: &BasicBlock<'a>,
        entry_label: &str,
    ) -> Result<()> {
        let phis = block.statements.iter().filter_map(|statement| match &statement.opcode {
            Opcode::Phi { incoming, .. } => Some(incoming),
            _ => None,
        });
        for (position, inputs) in phis.enumerate() {
            let mut incoming = Vec::new();
            for (operand, label) in inputs {
                let is_entry = *label == entry_label;
                let Some(from) = self.labels.get(label).copied().or(is_entry.then_some(Handle::new(0)))
                else {
                    continue;
                };
                self.values.out.location = self.values.out.draft.function.blocks[from].terminator_location;
                incoming.push((from, self.values.value(operand)?));
                self.values.out.flush_into(from);
            }
            incoming.sort_by_key(|input| input.0);
            incoming.dedup_by_key(|input| input.0);
            let phi = &self.values.out.draft.function.blocks[handle].phis[position];
            if incoming
                .iter()
                .any(|input| self.values.out.draft.ty(input.1) != self.values.out.draft.ty(phi.result))
            {
                return malformed("a phi mixes types");
            }
            self.values.out.draft.function.blocks[handle].phis[position].incoming = incoming;
        }
        Ok(())
    }
}
