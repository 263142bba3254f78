//! Translates the operands and the ordinary instructions of one function.
//!
//! This module evaluates the operands, and leaves what an instruction does with them to the modules beside it.

use clscope_ir::builtin::Operation;
use clscope_ir::{AddressSpace, CastOp, Component, Constant, Op, Scalar, Type, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::arithmetic::{self, Overflow};
use super::atomics::{self, LibraryAtomic};
use super::globals::is_const_global;
use super::program::Program;
use super::subscripts::SourceSubscripts;
use super::syntax::{Argument, Call, Opcode, Operand, Statement, Term, Ty, unescape_text};
use super::{intrinsics, layouts, signs, vectors};
use crate::builder::wide::Fits;
use crate::builder::{FunctionBuilder, I64, Result, Signedness, in_memory, malformed, unsupported};
use crate::lowering::const_variables::Constants;
use crate::lowering::lowered::Lowered;
use crate::lowering::memory::{self, IndexedStep};
use crate::lowering::requests::StructArguments;
use crate::lowering::vectors::{extract, insert};
use crate::vendor::{self, Assembler, amdgcn};

/// What `poison` means in an operand.
#[derive(Clone, Copy, PartialEq)]
enum Poison {
    /// clang has folded something like `1 / 0`, which must be reported where it is used.
    Fault,
    /// It stands for the parts of a vector that clang is about to fill in or throw away.
    Filler,
}

/// The values of one function so far.
pub(super) struct Translator<'a, 'b> {
    pub program: &'b mut Program<'a>,
    pub out: FunctionBuilder<'b>,
    pub locals: FxHashMap<&'a str, Lowered>,
    pub constants: Constants,
    unit: usize,
    /// Whether the `poison` that comes next is the result of a division that has been reported already.
    poison_is_reported: bool,
    subscripts: SourceSubscripts,
    assembler: Assembler,
    /// The outputs of each `asm` statement that has several.
    outputs: FxHashMap<&'a str, Vec<ValueId>>,
}

impl<'a, 'b> Translator<'a, 'b> {
    pub fn new(program: &'b mut Program<'a>, out: FunctionBuilder<'b>, unit: usize) -> Self {
        let (locals, constants, subscripts, assembler, outputs) = Default::default();
        Self {
            program,
            out,
            locals,
            constants,
            unit,
            poison_is_reported: false,
            subscripts,
            assembler,
            outputs,
        }
    }

    /// The value of an operand that the program computes with.
    pub fn value(&mut self, operand: &Operand<'a>) -> Result<ValueId> {
        self.writable(operand).map(|lowered| lowered.handed_on(&mut self.out))
    }

    /// An operand that may be an address which is written through, here or wherever it is handed on to.
    fn writable(&mut self, operand: &Operand<'a>) -> Result<Lowered> {
        let mut lowered = self.lowered(operand)?;
        let (module, here) = (&self.out.parent.module, self.out.location);
        lowered.limits.is_const =
            lowered.limits.variable.is_some_and(|it| self.constants.is_read_only(module, it, here));
        Ok(lowered)
    }

    /// The value of a vector that components are taken from or put in.
    fn vector(&mut self, operand: &Operand<'a>) -> Result<ValueId> {
        self.operand(operand, Poison::Filler).map(|lowered| lowered.value)
    }

    fn lowered(&mut self, operand: &Operand<'a>) -> Result<Lowered> {
        self.operand(operand, Poison::Fault)
    }

    fn arguments(&mut self, call: &Call<'a>) -> Result<Vec<Lowered>> {
        call.arguments.iter().map(|argument| self.writable(&argument.operand)).collect()
    }

    fn operand(&mut self, operand: &Operand<'a>, poison: Poison) -> Result<Lowered> {
        let ty = operand.ty.value()?;
        let draft = &mut self.out.draft;
        let mut lowered = match &operand.term {
            Term::Local(name) => match self.locals.get(name) {
                Some(lowered) => lowered.clone(),
                None => return malformed(format_args!("%{name} is used before it is defined")),
            },
            Term::Global(name) => self.global_address(name, ty)?.into(),
            Term::Bits(bits) => draft.number(ty, *bits).into(),
            &Term::Wide([low, high]) => {
                let fits =
                    Fits { unsigned: high == 0, signed: high.cast_signed() == low.cast_signed() >> 63 };
                Lowered { fits, ..draft.constant(ty, Constant::Vector([low, high].into())).into() }
            }
            Term::Zero => draft.number(ty, 0).into(),
            Term::Poison if ty.width == 1 && std::mem::take(&mut self.poison_is_reported) => {
                draft.number(ty, 0).into()
            }
            Term::Poison if poison == Poison::Fault => self.out.emit(ty, Op::Poison).into(),
            Term::Poison | Term::Undef => draft.constant(ty, Constant::Undefined(None)).into(),
            Term::Elements(elements) => self.vector_literal(ty, elements, poison)?.into(),
            Term::Expression(opcode) => self.expression(opcode)?,
            Term::Text(_) => return unsupported("strings as LLVM values"),
        };
        if self.out.draft.ty(lowered.value) != ty {
            return malformed(format_args!("an operand is not of its stated type, {ty}"));
        }
        memory::note_variable(&self.out, &mut lowered);
        Ok(lowered)
    }

    fn global_address(&mut self, name: &'a str, ty: Type) -> Result<ValueId> {
        let (Program { linked, globals, .. }, out) = (&mut *self.program, &mut self.out);
        let Some(variable) = globals.named_variable(linked, &mut out.parent.module, self.unit, name)? else {
            return Ok(out.draft.number(ty, 0));
        };
        if linked.resolve(self.unit, name).is_some_and(|symbol| is_const_global(linked.entity(symbol).line)) {
            self.constants.declare_static(variable);
        }
        let own_type = Type::pointer(out.parent.module.variables[variable].space);
        let address = out.draft.constant(own_type, Constant::Address(variable, 0));
        Ok(if ty == own_type { address } else { out.emit(ty, Op::Cast(CastOp::AddressSpace, address)) })
    }

    fn vector_literal(&mut self, ty: Type, elements: &[Operand<'a>], poison: Poison) -> Result<ValueId> {
        let mut components = Vec::new();
        for (position, element) in elements.iter().enumerate() {
            // clang stores a 3-vector as 4 components.
            let poison = if ty.width == 4 && position == 3 { Poison::Filler } else { poison };
            components.push(Component { value: self.operand(element, poison)?.value, index: 0 });
        }
        let bits = components.iter().map(|component| self.out.draft.bits_of(component.value));
        match bits.collect::<Option<Box<[_]>>>().filter(|bits| bits.len() == usize::from(ty.width)) {
            Some(bits) => Ok(self.out.draft.constant(ty, Constant::Vector(bits))),
            None => self.out.compose(ty, components),
        }
    }

    /// Translates an instruction that is neither a phi, debug information nor a terminator.
    pub fn statement(&mut self, statement: &Statement<'a>) -> Result<Option<Lowered>> {
        let align = statement.align;
        match statement.opcode {
            Opcode::Alloca(ref ty) => {
                let layouts = &mut self.program.linked.units[self.unit].index.layouts;
                return Ok(Some(layouts::private_variable(&mut self.out, layouts, ty, Some(align))?.into()));
            }
            Opcode::Load { ref ty, ref pointer, volatile } => {
                let (ty, address) = (ty.value()?, self.lowered(pointer)?);
                let pointer = address.checked_for(&mut self.out, Some(ty.size().into()));
                let align =
                    layouts::needed_alignment(&self.program.linked.units[self.unit], &address, ty, align);
                let root = address.root_type.filter(|_| signs::is_checked(ty));
                let sign =
                    root.and_then(|root| signs::of_loaded(&self.out.parent.module.data_types, root, ty));
                let value = self.out.emit(in_memory(ty), Op::Load { pointer, align, volatile });
                return Ok(Some(Lowered {
                    root_type: address.root_type,
                    sign,
                    ..self.out.resize(value, ty).into()
                }));
            }
            Opcode::Store { ref value, ref pointer, volatile } => {
                let (mut value, address) = (self.writable(value)?, self.writable(pointer)?);
                memory::widen_for(&self.out.parent.module.data_types, &address, &mut value);
                let value = value.handed_on(&mut self.out);
                let ty = in_memory(self.out.draft.ty(value));
                let value = self.out.resize(value, ty);
                let pointer = address.checked_for(&mut self.out, Some(ty.size().into()));
                let align =
                    layouts::needed_alignment(&self.program.linked.units[self.unit], &address, ty, align);
                self.out.effect(Op::Store { pointer, value, align, volatile });
                self.subscripts = SourceSubscripts::default();
            }
            Opcode::Atomic(ref atomic) => {
                let operands = atomic
                    .operands
                    .iter()
                    .map(|operand| self.lowered(operand))
                    .collect::<Result<Vec<_>>>()?;
                return atomics::instruction(&mut self.out, atomic, &operands);
            }
            Opcode::Call(ref call) if statement.is_check => return self.checked_arithmetic(call).map(Some),
            Opcode::Call(ref call) => return self.call(call),
            Opcode::Assembly { ref call, constraints } => match self.assembly(call, constraints)? {
                outputs if matches!(call.result, Ty::Struct { .. }) => {
                    self.outputs.extend(statement.result.zip(Some(outputs)))
                }
                outputs => return Ok(outputs.first().map(|&output| output.into())),
            },
            Opcode::FailedCheck => {
                self.out.emit(I64, Op::Poison);
                self.poison_is_reported = true;
            }
            Opcode::Subscript { bits, description } => {
                self.subscripts.note(&self.program.linked, self.unit, bits, description);
            }
            Opcode::Nothing => {}
            ref opcode => return self.expression(opcode).map(Some),
        }
        Ok(None)
    }

    /// Translates what can be an instruction or a constant expression.
    fn expression(&mut self, opcode: &Opcode<'a>) -> Result<Lowered> {
        match opcode {
            Opcode::Binary { name, no_signed_wrap, left, right } => {
                let overflow = if *no_signed_wrap { Overflow::IsFault } else { Overflow::Wraps };
                self.binary(name, overflow, left, right)
            }
            Opcode::Compare { predicate, left, right } => {
                let operands = [self.value(left)?, self.value(right)?];
                arithmetic::compare(&mut self.out, predicate, &left.ty, operands).map(Lowered::from)
            }
            Opcode::Cast { name, value, to } => {
                let lowered = self.lowered(value)?;
                arithmetic::cast(&mut self.out, name, lowered, &value.ty, to)
            }
            Opcode::Plain { name, operands } => {
                let sign = match (*name, operands.first().map(|first| &first.term)) {
                    ("shufflevector", Some(Term::Local(vector))) => {
                        self.locals.get(vector).and_then(|it| it.sign)
                    }
                    _ => None,
                };
                Ok(Lowered { sign, ..self.plain(name, operands)?.into() })
            }
            Opcode::ElementPointer { element, base, indices } => self.element_pointer(element, base, indices),
            &Opcode::ExtractValue { aggregate: Operand { term: Term::Local(name), .. }, index }
                if let Some(&output) = self.outputs.get(name).and_then(|outputs| outputs.get(index)) =>
            {
                Ok(output.into())
            }
            // The only other aggregates are the results of `cmpxchg` and of the intrinsics that test for overflow.
            Opcode::ExtractValue { aggregate, index } => {
                let pair = if let Term::Local(name) = aggregate.term { self.locals.get(name) } else { None };
                match (pair, index) {
                    (Some(pair @ Lowered { flag: Some(_), .. }), 0) => Ok(pair.wide().into()),
                    (Some(&Lowered { flag: Some(flag), .. }), 1) => Ok(flag.into()),
                    _ => unsupported("structs and arrays as LLVM values"),
                }
            }
            Opcode::Unreadable(fault) => Err(fault.clone()),
            _ => malformed("a block ends in its middle"),
        }
    }

    fn binary(
        &mut self,
        name: &str,
        overflow: Overflow,
        left: &Operand<'a>,
        right: &Operand<'a>,
    ) -> Result<Lowered> {
        let operands = [self.lowered(left)?, self.lowered(right)?];
        if !matches!(left.ty, Ty::Value(ty) if signs::is_checked(ty)) {
            return arithmetic::binary(&mut self.out, name, overflow, &left.ty, operands);
        }
        if name == "xor" && matches!(right.term, Term::Zero) {
            return Ok(Lowered { sign: Some(Signedness::Unsigned), ..operands[0].value.into() });
        }
        let is_compiled_here = self.program.linked.units[self.unit].is_unoptimised();
        let sign = signs::of_binary(name, [operands[0].sign, operands[1].sign]).filter(|_| is_compiled_here);
        let overflow = if sign == Some(Signedness::Signed) { Overflow::IsFault } else { overflow };
        Ok(Lowered { sign, ..arithmetic::binary(&mut self.out, name, overflow, &left.ty, operands)? })
    }

    /// Signed arithmetic, in the form that clang's sanitizer gives it so as to test for overflow.
    fn checked_arithmetic(&mut self, call: &Call<'a>) -> Result<Lowered> {
        let name = call.callee.strip_prefix("llvm.s").and_then(|name| name.split_once(".with.overflow"));
        let (Some((name @ ("add" | "sub" | "mul"), _)), [left, right]) = (name, &call.arguments[..]) else {
            return unsupported(format_args!("the sanitizer check `{}`", call.callee));
        };
        let result = self.binary(name, Overflow::IsFault, &left.operand, &right.operand)?;
        Ok(Lowered { flag: Some(self.out.draft.number(Type::scalar(Scalar::Bool), 0)), ..result })
    }

    fn plain(&mut self, name: &str, operands: &[Operand<'a>]) -> Result<ValueId> {
        match (name, operands) {
            ("freeze", [value]) => self.vector(value),
            ("fneg", [value]) => {
                let value = self.value(value)?;
                Ok(self.out.emit(self.out.draft.ty(value), Op::Negate(value)))
            }
            ("select", [condition, then, otherwise]) if then.ty == otherwise.ty => {
                let (condition, then, otherwise) =
                    (self.value(condition)?, self.value(then)?, self.value(otherwise)?);
                Ok(self.out.emit(self.out.draft.ty(then), Op::Select { condition, then, otherwise }))
            }
            ("extractelement", [vector, index]) => {
                let (vector, index) = (self.vector(vector)?, self.value(index)?);
                extract(&mut self.out, vector, index)
            }
            ("insertelement", [vector, value, index]) => {
                let (vector, value, index) = (self.vector(vector)?, self.value(value)?, self.value(index)?);
                insert(&mut self.out, vector, value, index)
            }
            ("shufflevector", [first, second, mask]) => {
                let (first, second) = (self.vector(first)?, self.vector(second)?);
                vectors::shuffle(&mut self.out, first, second, mask)
            }
            _ => malformed(format_args!("wrong operands for `{name}`")),
        }
    }

    fn element_pointer(
        &mut self,
        element: &Ty<'a>,
        base: &Operand<'a>,
        indices: &[Operand<'a>],
    ) -> Result<Lowered> {
        let unit = &mut self.program.linked.units[self.unit];
        let steps = unit.index.layouts.steps(element, indices)?;
        let is_rewritten = !unit.keeps_subscripts
            && matches!(base.term, Term::Global(_) | Term::Expression(_))
            && indices.iter().all(|index| matches!(index.term, Term::Bits(_)));
        let names_members = unit.is_unoptimised() && !is_rewritten;
        // The base's subscripts were listed earlier, so these must be taken before it is evaluated.
        let written = self.subscripts.take(&steps);
        let base = self.lowered(base)?;
        let mut indexed = SmallVec::<[_; 4]>::new();
        for (position, step) in steps.iter().enumerate() {
            let index = step.index.map(|index| self.value(index)).transpose()?;
            let subscript = match &written {
                _ if !is_rewritten => index,
                Some(written) => Some(self.out.draft.number(I64, written[position].cast_unsigned())),
                None => None,
            };
            indexed.push(IndexedStep {
                index,
                subscript,
                bytes: step.bytes,
                length: step.length,
                is_inner_field: step.is_inner_field,
                number_size: step.number_size,
                member_size: step.array_size.filter(|_| names_members),
            });
        }
        let mut address = memory::element_pointer(&mut self.out, base, &indexed);
        if is_rewritten {
            self.subscripts.share_with_repeated_use(&mut address);
        }
        Ok(address)
    }

    fn call(&mut self, call: &Call<'a>) -> Result<Option<Lowered>> {
        if let Some(name) = call.callee.strip_prefix("llvm.") {
            return self.intrinsic(name, call);
        }
        let (result, arguments) = (call.result.result()?, self.arguments(call)?);
        let out = &mut self.out;
        let op = if let Some(symbol) = self.program.linked.resolve(self.unit, call.callee) {
            let callee = self.program.functions.request(out.parent, symbol, StructArguments::FromCaller);
            // A struct that is passed by value is read here. Any other address is only handed on.
            let pass = |(lowered, argument): (&Lowered, &Argument<'a>)| match argument.by_value {
                Some(_) => lowered.checked(out),
                None => lowered.handed_on(out),
            };
            Op::Call(callee, arguments.iter().zip(&call.arguments).map(pass).collect())
        } else if let Some(function) = LibraryAtomic::named(call.callee) {
            return atomics::library_call(out, function, &arguments);
        } else if amdgcn::has_function(self.program.device, call.callee) {
            let arguments: Vec<_> = arguments.iter().map(|argument| argument.value).collect();
            return Ok(
                amdgcn::call(out, self.program.device, call.callee, &arguments, result)?.map(Lowered::from)
            );
        } else if call.callee == "__translate_sampler_initializer" {
            let flags = arguments.first().and_then(|flags| out.draft.bits_of(flags.value));
            let Some(flags) = flags else { return unsupported("a sampler made from a variable") };
            return Ok(Some(out.draft.number(Type::pointer(AddressSpace::Constant), flags).into()));
        } else {
            let callee = self.program.builtins.resolve(out.parent, call.callee, result)?;
            let is_atomic = matches!(out.parent.module.builtins[callee].operation(), Operation::Atomic(_));
            let pass =
                |argument: &Lowered| if is_atomic { argument.checked(out) } else { argument.handed_on(out) };
            let op = Op::CallBuiltin(callee, arguments.iter().map(pass).collect());
            let sign = signs::of_call(&out.parent.module.builtins[callee]);
            return Ok(out.call(result, op).map(|value| Lowered { sign, ..value.into() }));
        };
        Ok(out.call(result, op).map(Lowered::from))
    }

    /// Translates an `asm` statement, and gives its outputs.
    fn assembly(&mut self, call: &Call<'a>, constraints: &str) -> Result<Vec<ValueId>> {
        let outputs = match &call.result {
            Ty::Struct { fields, .. } => fields.iter().map(Ty::value).collect::<Result<_>>()?,
            single => Vec::from_iter(single.result()?),
        };
        let inputs: Vec<_> = self.arguments(call)?.iter().map(|argument| argument.value).collect();
        let template = &unescape_text(call.callee);
        let statement = vendor::Statement { template, constraints, inputs: &inputs, outputs: &outputs };
        self.assembler.translate(&mut self.out, self.program.device, &statement)
    }

    /// Translates a call of `llvm.NAME`.
    fn intrinsic(&mut self, name: &str, call: &Call<'a>) -> Result<Option<Lowered>> {
        match (intrinsics::stem(name), &call.arguments[..]) {
            (stem @ ("lifetime.start" | "lifetime.end"), [.., address]) => {
                let marker = if stem == "lifetime.start" { Op::LifetimeStart } else { Op::LifetimeEnd };
                let address = self.lowered(&address.operand)?.value;
                memory::mark_lifetime(&mut self.out, marker, address);
            }
            ("memcpy" | "memcpy.inline" | "memmove", [to, from, size, ..]) => {
                let align = to.align.min(from.align).unwrap_or(1);
                // The subscripts of the address that is read were listed last, so they must be taken first.
                let (from, to) = (self.lowered(&from.operand)?, self.writable(&to.operand)?);
                let size = self.value(&size.operand)?;
                let unit = &mut self.program.linked.units[self.unit];
                memory::copy(&mut self.out, [to, from], size, align, |types, root, size| {
                    unit.types.padding(&unit.index, types, root, size)
                })?;
            }
            ("memset" | "memset.inline", [to, byte, size, ..]) => {
                let to = self.writable(&to.operand)?;
                let (byte, size) = (self.value(&byte.operand)?, self.value(&size.operand)?);
                memory::fill(&mut self.out, &to, byte, size);
            }
            ("trap", _) => self.out.trap(),
            ("assume" | "donothing" | "fake.use" | "prefetch" | "sideeffect" | "var.annotation", _) => {}
            _ if name.ends_with(".i128") && !name.starts_with("expect") => {
                return unsupported(format_args!("`llvm.{name}`, on a `long long`"));
            }
            (stem, _) => {
                let values: Vec<_> = self.arguments(call)?.iter().map(|argument| argument.value).collect();
                return intrinsics::compute(&mut self.out, stem, &values).map(Some);
            }
        }
        Ok(None)
    }
}
