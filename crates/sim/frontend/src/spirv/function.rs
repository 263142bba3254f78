//! Translates one function: its parameters, blocks, phis and terminators.

use clscope_ir::{
    AddressSpace, Block, Builtin, FloatMode, Handle, Op, Scalar, Terminator, Type, ValueId, is_well_typed,
};
use clscope_spirv::Instruction;
use spirv::{Decoration, FPFastMathMode, FunctionControl, FunctionParameterAttribute};

use super::body::{BasicBlock, Body, Flow};
use super::faults::{invalid, place, within};
use super::instructions::{self, Annotations};
use super::program::{Program, Symbol};
use super::translator::{Translator, assemble};
use super::types::Kind;
use crate::builder::optimised::Role;
use crate::builder::{Fault, FunctionBuilder, I64, ModuleBuilder, Result, optimised, promotable};
use crate::lowering::requests::{Request, StructArguments};

pub(super) fn translate(
    program: &mut Program<'_>,
    builder: &mut ModuleBuilder,
    request: Request<Symbol>,
) -> Result<()> {
    let Symbol { unit, id } = request.symbol;
    let index = program.units[unit].index;
    let body = Body::parse(index, id)?;
    let flow = within(body.header, || body.flow(index))?;
    let debug = &mut program.units[unit].debug;
    let node = debug.function_node(&body);
    let entry_name =
        || index.entry_points.iter().find(|entry| entry.function == id).map(|entry| entry.name.clone());
    let symbol = index.name(id).or_else(|| debug.symbol(node?)).or_else(entry_name);
    let name = symbol.map_or_else(|| format!("%{id}"), |symbol| debug.function_name(&symbol));
    let location = debug.function_location(&mut builder.module, node);
    let is_kernel = builder.module.kernels.iter().any(|kernel| kernel.function == request.handle);
    let role = if is_kernel { Role::Kernel } else { Role::Callee };
    let annotations = Annotations::new(debug.nodes, &body, location);
    let values =
        Translator::new(program, FunctionBuilder::new(builder, name, location), unit, flow.dominators());
    let placed = vec![None; flow.positions.len()];
    let mut function = Function { values, annotations, flow, placed, phis: Vec::new(), result_address: None };
    function
        .translate(&body, request.structs, role)
        .map_err(|fault| fault.at(function.values.out.location))?;
    function.values.out.finish(request.handle)
}

/// The blocks of the IR that one block of SPIR-V has become.
#[derive(Clone, Copy)]
struct Placed {
    first: Handle<Block>,
    /// The one that has its terminator. There is none if it was cut off at an instruction that is unsupported.
    last: Option<Handle<Block>>,
}

/// A phi whose inputs are still to be filled in.
struct PendingPhi<'a> {
    instruction: Instruction<'a>,
    /// Its block of SPIR-V.
    block: Handle<Block>,
    /// The position of its first part among the phis of the IR's block.
    first: usize,
}

/// The control flow of the function that is being translated.
struct Function<'a, 'b> {
    values: Translator<'a, 'b>,
    annotations: Annotations,
    flow: Flow,
    placed: Vec<Option<Placed>>,
    phis: Vec<PendingPhi<'a>>,
    /// Where a struct or an array is returned to. It is the first parameter.
    result_address: Option<ValueId>,
}

impl<'a> Function<'a, '_> {
    fn translate(&mut self, body: &Body<'a>, structs: StructArguments, role: Role) -> Result<()> {
        within(body.header, || self.signature(body, structs))?;
        let mut lacking = None;
        for handle in self.flow.outline.handles() {
            let is_complete =
                |from: &Handle<Block>| self.placed[from.index()].is_some_and(|it| it.last.is_some());
            if handle.index() == 0 || self.flow.predecessors.of(handle).iter().any(is_complete) {
                lacking = self.block(handle, &body.blocks[self.flow.positions[handle.index()]])?.or(lacking);
            }
        }
        if !self.connect_blocks() {
            return Err(lacking.expect("a block is left out only after one that was cut off"));
        }
        for phi in std::mem::take(&mut self.phis) {
            within(phi.instruction, || self.complete_phi(&phi))?;
        }
        // An optimiser begins by promoting variables, so it leaves none that could be.
        let out = &mut self.values.out;
        let is_marked = body.header.word(2)? & FunctionControl::OPT_NONE_EXT.bits() != 0;
        if is_marked || !promotable(&out.draft).is_empty() {
            self.annotations.mark_lifetimes(out);
        } else {
            optimised::relax(&mut out.draft, &mut out.parent.module, role);
        }
        Ok(())
    }

    fn signature(&mut self, body: &Body<'a>, structs: StructArguments) -> Result<()> {
        let values = &mut self.values;
        let declared = values.index().definition_as(body.header.word(3)?, spirv::Op::TypeFunction)?;
        let own = std::iter::once(&body.header).chain(&body.parameters).map(|found| found.operands.first());
        if !own.eq(declared.words_from(1).iter().map(Some)) {
            return invalid("the parameters or the result differ from the function's type");
        }
        let result = values.ty(body.header.word(0)?)?;
        values.out.draft.function.result = result.plain();
        if result.plain().is_none() && result.part_count > 0 {
            self.result_address = Some(values.out.parameter(Type::pointer(AddressSpace::Private)));
        }
        body.parameters
            .iter()
            .try_for_each(|&parameter| within(parameter, || self.parameter(parameter, structs)))
    }

    fn parameter(&mut self, parameter: Instruction<'a>, structs: StructArguments) -> Result<()> {
        let values = &mut self.values;
        let (ty, id) = (values.ty(parameter.word(0)?)?, parameter.word(1)?);
        let from_host =
            (structs == StructArguments::FromHost).then_some(Type::pointer(AddressSpace::Constant));
        let value = match (&ty.kind, from_host) {
            (&Kind::Pointer(space, _), _)
                if values.index().has_attribute(id, FunctionParameterAttribute::ByVal) =>
            {
                let from = values.out.parameter(from_host.unwrap_or(Type::pointer(space)));
                let pointee = values.unit().types.pointee(&ty)?;
                let align = values.unit().types.alignment(id, &pointee)?;
                let (to, size) = (
                    values.out.private_variable(pointee.size, align, None),
                    values.out.draft.number(I64, pointee.size),
                );
                // Padding matters only in a copy out of private memory.
                values.out.effect(Op::Copy { to, from, size, align: 1, padding: Box::default() });
                to.into()
            }
            (Kind::Struct(_) | Kind::Array(..), Some(pointer)) => {
                let from = values.out.parameter(pointer);
                instructions::load(values, &from.into(), &ty, instructions::Access::UNALIGNED)?
            }
            _ => {
                let parts =
                    values.parts_of(&ty)?.into_iter().map(|(_, part)| values.out.parameter(part)).collect();
                assemble(&ty, parts)
            }
        };
        values.define(id, ty, value)
    }

    /// Translates a block. At something that the simulator lacks, the block is cut off, so that only the launches
    /// which get there are refused. That fault is then given back.
    fn block(&mut self, handle: Handle<Block>, block: &BasicBlock<'a>) -> Result<Option<Fault>> {
        let first = self.values.out.block();
        self.placed[handle.index()] = Some(Placed { first, last: None });
        self.values.block = handle;
        self.annotations.begin_block();
        let mut all = block.instructions.iter().chain([&block.terminator]);
        let failure = all.find_map(|&instruction| Some((instruction, self.instruction(instruction).err()?)));
        let out = &mut self.values.out;
        let Some((instruction, fault)) = failure else {
            self.placed[handle.index()] =
                Some(Placed { first, last: Some(Handle::new(out.block().index() - 1)) });
            return Ok(None);
        };
        let Some(lacking) = fault.lacking() else { return Err(place(instruction, fault)) };
        let name = format!("{lacking}, at word {} of the SPIR-V module", instruction.position);
        let unsupported =
            Builtin::new("__clscope_unsupported", &[], None).expect("the table has this function");
        let callee = out.parent.intern(Builtin { name, ..unsupported });
        out.effect(Op::CallBuiltin(callee, Box::default()));
        out.end_block(Terminator::Unreachable);
        Ok(Some(place(instruction, fault)))
    }

    fn instruction(&mut self, instruction: Instruction<'a>) -> Result<()> {
        if self.annotations.read(&mut self.values, instruction)? {
            return Ok(());
        }
        let is_back_edge =
            |label| self.flow.labels.get(label).is_some_and(|&target| target <= self.values.block);
        let jumps_back =
            instruction.op() == Some(spirv::Op::Branch) && instruction.operands.iter().any(is_back_edge);
        self.annotations.move_to(&mut self.values, instruction, jumps_back);
        self.values.out.float_mode = self.float_mode(instruction);
        let (block, done) = (self.values.out.block(), self.values.out.instructions().len());
        let terminator = self.terminator(instruction);
        let outcome = match terminator {
            Ok(None) if instruction.op() == Some(spirv::Op::Phi) => self.phi(instruction).map(|()| None),
            Ok(None) => instructions::translate(&mut self.values, instruction).map(|()| None),
            other => other,
        };
        // What has been added is checked even after a failure, since the block may be kept up to here.
        self.check_types(block, done)?;
        if let Some(terminator) = outcome? {
            self.values.out.end_block(terminator);
        }
        Ok(())
    }

    /// Checks the instructions of the IR that come after the first `done` of a block.
    fn check_types(&self, block: Handle<Block>, done: usize) -> Result<()> {
        let (out, function) = (&self.values.out, &self.values.out.draft.function);
        let ended = function.blocks.items()[block.index()..].iter().map(|block| &block.instructions[..]);
        let mut lists = ended.chain([out.instructions()]);
        let first = lists.next().map_or(&[][..], |first| &first[done..]);
        if first.iter().chain(lists.flatten()).all(|added| is_well_typed(&out.parent.module, function, added))
        {
            Ok(())
        } else {
            invalid("the types of the operands or of the result are wrong")
        }
    }

    fn float_mode(&mut self, instruction: Instruction<'_>) -> FloatMode {
        const FLAGS: [(FPFastMathMode, FloatMode); 7] = [
            (FPFastMathMode::NOT_NAN, FloatMode::NO_NANS),
            (FPFastMathMode::NOT_INF, FloatMode::NO_INFINITIES),
            (FPFastMathMode::NSZ, FloatMode::NO_SIGNED_ZEROS),
            (FPFastMathMode::ALLOW_RECIP, FloatMode::RECIPROCAL),
            (FPFastMathMode::FAST, FloatMode::FINITE.union(FloatMode::UNSAFE)),
            (FPFastMathMode::ALLOW_CONTRACT, FloatMode::CONTRACT),
            (FPFastMathMode::ALLOW_REASSOC, FloatMode::REASSOCIATE),
        ];
        let unit = self.values.unit();
        let given =
            instruction.operands.get(1).and_then(|&id| unit.index.decoration(id, Decoration::FPFastMathMode));
        let given = FPFastMathMode::from_bits_retain(given.unwrap_or(0));
        FLAGS.iter().filter(|flag| given.contains(flag.0)).fold(unit.float_mode, |mode, flag| mode | flag.1)
    }

    /// The terminator that an instruction is, if it is one. Its successors are still blocks of SPIR-V.
    fn terminator(&mut self, instruction: Instruction<'a>) -> Result<Option<Terminator>> {
        let values = &mut self.values;
        let outline = || self.flow.outline[values.block].terminator.clone();
        let mut terminator = match instruction.op() {
            Some(
                spirv::Op::Branch | spirv::Op::BranchConditional | spirv::Op::Switch | spirv::Op::Unreachable,
            ) => outline(),
            Some(spirv::Op::Return) => Terminator::Return(None),
            Some(spirv::Op::ReturnValue) => {
                let operand = values.operand(instruction.word(0)?)?;
                match self.result_address {
                    _ if operand.ty.plain().is_some() => Terminator::Return(Some(values.value_of(operand)?)),
                    Some(to) => {
                        instructions::store(values, &to.into(), operand, instructions::Access::UNALIGNED)?;
                        Terminator::Return(None)
                    }
                    None => Terminator::Return(None),
                }
            }
            _ => return Ok(None),
        };
        let suits = match &mut terminator {
            Terminator::Branch { condition, .. } => {
                *condition = values.value(instruction.word(0)?)?;
                values.out.draft.ty(*condition) == Type::scalar(Scalar::Bool)
            }
            Terminator::Switch { value, cases, .. } => {
                let operand = values.operand(instruction.word(0)?)?;
                *value = values.integer(instruction.word(0)?)?;
                let bits = if let Kind::OddInteger(bits) = operand.ty.kind {
                    bits
                } else {
                    8 * operand.ty.size as u32
                };
                cases.iter_mut().for_each(|case| case.0 &= u64::MAX >> (64 - bits));
                true
            }
            Terminator::Return(value) => {
                value.map(|value| values.out.draft.ty(value)) == values.out.draft.function.result
            }
            Terminator::Jump(_) | Terminator::Unreachable => true,
        };
        if suits { Ok(Some(terminator)) } else { invalid("the operand has the wrong type") }
    }

    /// Makes the terminators lead to blocks of the IR. That fails if a cycle has a second entry, and its first has
    /// been cut off.
    fn connect_blocks(&mut self) -> bool {
        let mut is_connected = true;
        for last in self.placed.iter().flatten().filter_map(|placed| placed.last) {
            self.values.out.draft.function.blocks[last].terminator.map_successors(|target| {
                let placed = self.placed[target.index()];
                is_connected &= placed.is_some();
                placed.map_or(target, |placed| placed.first)
            });
        }
        is_connected
    }

    fn phi(&mut self, instruction: Instruction<'a>) -> Result<()> {
        let values = &mut self.values;
        if self.placed[values.block.index()].is_some_and(|placed| placed.first != values.out.block()) {
            return invalid("a phi must come at the start of its block");
        }
        let ty = values.ty(instruction.word(0)?)?;
        let types = values.parts_of(&ty)?;
        self.phis.push(PendingPhi { instruction, block: values.block, first: values.out.phi_count() });
        let parts = types.into_iter().map(|(_, part)| values.out.phi(part)).collect();
        values.define(instruction.word(1)?, ty.clone(), assemble(&ty, parts))
    }

    /// Gives a phi its inputs, now that all values exist. An input that takes instructions to compute gets them at
    /// the end of the block that it comes from.
    fn complete_phi(&mut self, phi: &PendingPhi<'a>) -> Result<()> {
        let home = self.placed[phi.block.index()].expect("a phi's block has been translated").first;
        let known = |&[value, label]: &[u32; 2]| Some((*self.flow.labels.get(&label)?, value));
        let mut inputs: Vec<_> =
            phi.instruction.words_from(2).as_chunks().0.iter().filter_map(known).collect();
        inputs.sort_by_key(|input| input.0);
        inputs.dedup_by_key(|input| input.0);
        if inputs.is_empty() || !inputs.iter().map(|input| &input.0).eq(self.flow.predecessors.of(phi.block))
        {
            return invalid("the blocks that are listed are not those that lead here");
        }
        let part_count = self.values.ty(phi.instruction.word(0)?)?.part_count as usize;
        for (from, id) in inputs {
            let Some(last) = self.placed[from.index()].and_then(|placed| placed.last) else { continue };
            let values = &mut self.values;
            (values.block, values.out.location) =
                (from, values.out.draft.function.blocks[last].terminator_location);
            let parts = values.operand(id).and_then(|operand| values.parts(operand))?;
            self.check_types(self.values.out.block(), 0)?;
            self.values.out.flush_into(last);
            let function = &mut self.values.out.draft.function;
            let phis = &mut function.blocks[home].phis[phi.first..][..part_count];
            let type_of = |value: ValueId| function.values[value].ty;
            if !phis.iter().map(|phi| type_of(phi.result)).eq(parts.iter().map(|&part| type_of(part))) {
                return invalid(format_args!("%{id} has the wrong type"));
            }
            phis.iter_mut().zip(parts).for_each(|(phi, part)| phi.incoming.push((last, part)));
        }
        Ok(())
    }
}
