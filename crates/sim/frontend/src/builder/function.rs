//! A function under construction: the instructions of its current block, and the common ways to add to them.

use clscope_ir::{
    AddressSpace, ArgType, BinaryOp, Block, CastOp, Component, Constant, FloatMode, FloatPredicate, Function,
    Handle, Instruction, IntPredicate, Location, Numeric, Op, Phi, Scalar, Terminator, Type, ValueId,
};

use super::fault::{Result, malformed, unsupported};
use super::module::{ModuleBuilder, private_variable};
use super::passes::{self, Draft};

pub(crate) const I8: Type = Type::scalar(Scalar::I8);
pub(crate) const I32: Type = Type::scalar(Scalar::I32);
pub(crate) const I64: Type = Type::scalar(Scalar::I64);

/// How an operation reads its integers. It makes no difference to floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signedness {
    Signed,
    Unsigned,
}

/// The type that memory holds for a value.
pub(crate) fn in_memory(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { Type { scalar: Scalar::I8, ..ty } } else { ty }
}

/// Writes one function, a block at a time.
pub(crate) struct FunctionBuilder<'m> {
    pub parent: &'m mut ModuleBuilder,
    /// The values, and the blocks that have ended.
    pub draft: Draft,
    /// The place in the source of the instructions that are added next.
    pub location: Location,
    /// Their mode, if they compute with floats.
    pub float_mode: FloatMode,
    phis: Vec<Phi>,
    instructions: Vec<Instruction>,
    /// The position and location of the current block's first trap, at which the block will be cut off.
    trap: Option<(usize, Location)>,
}

impl<'m> FunctionBuilder<'m> {
    pub fn new(parent: &'m mut ModuleBuilder, name: String, location: Location) -> Self {
        let mut draft = Draft::default();
        (draft.function.name, draft.function.location) = (name, location);
        let (phis, instructions, float_mode) = Default::default();
        Self { parent, draft, location, float_mode, phis, instructions, trap: None }
    }

    /// Runs the passes, and makes the result the body of a declared function.
    pub fn finish(self, handle: Handle<Function>) -> Result<()> {
        let location = self.draft.function.location;
        let function = passes::finish(self.draft, &mut self.parent.module.variables);
        self.parent.define_function(handle, function.map_err(|fault| fault.at(location))?);
        Ok(())
    }

    pub fn parameter(&mut self, ty: Type) -> ValueId {
        let value = self.draft.fresh(ty);
        self.draft.function.parameters.push(value);
        value
    }

    /// Adds a variable to the frame, and gives its address. One that `holds` a single scalar or vector can be
    /// promoted to SSA values.
    pub fn private_variable(&mut self, size: u64, align: u32, holds: Option<Type>) -> ValueId {
        let variable = self.parent.module.variables.push(private_variable(size, align, self.location));
        self.draft.function.variables.push(variable);
        self.draft.value_variables.extend(holds.map(|ty| (variable, in_memory(ty))));
        self.draft.constant(Type::pointer(AddressSpace::Private), Constant::Address(variable, 0))
    }

    /// The handle that the current block will have.
    pub fn block(&self) -> Handle<Block> {
        Handle::new(self.draft.function.blocks.len())
    }

    /// The instructions of the current block so far.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// Adds a phi to the current block. Its inputs are filled in later, when their values exist.
    pub fn phi(&mut self, ty: Type) -> ValueId {
        let result = self.draft.fresh(ty);
        self.phis.push(Phi { result, incoming: Vec::new() });
        result
    }

    /// Adds a phi whose inputs exist already. There must be at least one.
    pub fn join(&mut self, incoming: Vec<(Handle<Block>, ValueId)>) -> ValueId {
        let result = self.draft.fresh(self.draft.ty(incoming[0].1));
        self.phis.push(Phi { result, incoming });
        result
    }

    /// The number of phis in the current block so far.
    pub fn phi_count(&self) -> usize {
        self.phis.len()
    }

    /// Makes it a fault to get here. Whatever else is added to the current block is dropped.
    pub fn trap(&mut self) {
        self.trap = self.trap.or(Some((self.instructions.len(), self.location)));
    }

    pub fn end_block(&mut self, mut terminator: Terminator) {
        if let Some((position, location)) = self.trap.take() {
            self.instructions.truncate(position);
            (terminator, self.location) = (Terminator::Unreachable, location);
        }
        self.draft.function.blocks.push(Block {
            phis: std::mem::take(&mut self.phis),
            instructions: std::mem::take(&mut self.instructions),
            terminator,
            terminator_location: self.location,
            innermost_loop: None,
        });
    }

    /// Moves the instructions that have been added since the last block ended to the end of an earlier block.
    pub fn flush_into(&mut self, block: Handle<Block>) {
        self.draft.function.blocks[block].instructions.append(&mut self.instructions);
    }

    /// Appends an instruction with a result.
    pub fn emit(&mut self, ty: Type, op: Op) -> ValueId {
        let result = self.draft.fresh(ty);
        self.push(Some(result), op);
        result
    }

    /// Appends an instruction without a result.
    pub fn effect(&mut self, op: Op) {
        self.push(None, op);
    }

    /// Appends a call, which may or may not have a result.
    pub fn call(&mut self, result: Option<Type>, op: Op) -> Option<ValueId> {
        let result = result.map(|ty| self.draft.fresh(ty));
        self.push(result, op);
        result
    }

    fn push(&mut self, result: Option<ValueId>, op: Op) {
        let mut instruction = Instruction::new(result, op, self.location);
        if !self.float_mode.is_empty() && self.computes_with_floats(&instruction) {
            instruction.float_mode = self.float_mode;
        }
        self.instructions.push(instruction);
    }

    fn computes_with_floats(&self, Instruction { result, op, .. }: &Instruction) -> bool {
        let is_float = |value| self.draft.ty(value).scalar.is_float();
        let mut has_floats = result.is_some_and(is_float);
        op.for_each_operand(|operand| has_floats |= is_float(operand));
        let is_arithmetic = matches!(op, Op::Binary { .. } | Op::Negate(_) | Op::MulAdd(_) | Op::Cast(..));
        has_floats && (is_arithmetic || matches!(op, Op::CompareFloat(..) | Op::CallBuiltin(..)))
    }

    /// Appends a wrapping operation.
    pub fn apply(&mut self, op: BinaryOp, left: ValueId, right: ValueId) -> ValueId {
        self.emit(self.draft.ty(left), Op::Binary { op, left, right, no_signed_wrap: false })
    }

    /// Appends an operation with a constant on the right.
    pub fn apply_number(&mut self, op: BinaryOp, left: ValueId, bits: u64) -> ValueId {
        let right = self.draft.number(self.draft.ty(left), bits);
        self.apply(op, left, right)
    }

    pub fn compare_int(&mut self, predicate: IntPredicate, left: ValueId, right: ValueId) -> ValueId {
        self.emit(
            Type { scalar: Scalar::Bool, ..self.draft.ty(left) },
            Op::CompareInt(predicate, left, right),
        )
    }

    pub fn compare_float(&mut self, predicate: FloatPredicate, left: ValueId, right: ValueId) -> ValueId {
        self.emit(
            Type { scalar: Scalar::Bool, ..self.draft.ty(left) },
            Op::CompareFloat(predicate, left, right),
        )
    }

    /// An integer, truncated or zero-extended to a type.
    pub fn resize(&mut self, value: ValueId, to: Type) -> ValueId {
        match self.draft.ty(value).scalar.bits().cmp(&to.scalar.bits()) {
            std::cmp::Ordering::Less => self.emit(to, Op::Cast(CastOp::ZeroExtend, value)),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.emit(to, Op::Cast(CastOp::Truncate, value)),
        }
    }

    /// Appends a `Compose`. The passes look inside these, so it is checked here and not only at the end.
    pub fn compose(&mut self, ty: Type, components: Vec<Component>) -> Result<ValueId> {
        let exists = |component: &Component| {
            let source = self.draft.ty(component.value);
            source.scalar == ty.scalar && component.index < source.width
        };
        if components.len() != usize::from(ty.width) || !components.iter().all(exists) {
            return malformed("a vector's components do not suit its type");
        }
        Ok(self.emit(ty, Op::Compose(components.into())))
    }

    /// The address `base + index * scale + offset`, as a constant if it can be.
    pub fn offset(&mut self, base: ValueId, index: Option<(ValueId, i64)>, offset: i64) -> ValueId {
        let ty = self.draft.ty(base);
        match (index, self.draft.address_of(base)) {
            (None, _) if offset == 0 => base,
            (None, Some((variable, start))) => {
                self.draft.constant(ty, Constant::Address(variable, start.wrapping_add(offset)))
            }
            _ => self.emit(ty, Op::Offset { base, index, offset }),
        }
    }

    /// An address that is about to be accessed, with each subscript checked against its array's length.
    pub fn checked(&mut self, pointer: ValueId, subscripts: &[(ValueId, u64)]) -> ValueId {
        subscripts.iter().fold(pointer, |pointer, &(index, length)| {
            self.emit(self.draft.ty(pointer), Op::CheckIndex { pointer, index, length })
        })
    }

    /// Calls a built-in function of numbers, whose result has the last argument's type.
    pub fn library_call(
        &mut self,
        name: &str,
        signedness: Signedness,
        arguments: &[ValueId],
    ) -> Result<ValueId> {
        let Some(&last) = arguments.last() else {
            return malformed(format_args!("`{name}` without operands"));
        };
        let result = self.draft.ty(last);
        let parameter = |&argument: &ValueId| {
            let Type { scalar, width } = self.draft.ty(argument);
            let has_sign = |n: &Numeric| n.is_float() || n.is_signed() == (signedness == Signedness::Signed);
            Numeric::ALL
                .into_iter()
                .filter(has_sign)
                .find(|n| n.scalar() == scalar)
                .map(|n| ArgType::Number(n, width))
        };
        let Some(parameters) = arguments.iter().map(parameter).collect::<Option<Vec<_>>>() else {
            return unsupported(format_args!("`{name}` of {result}"));
        };
        let callee = self.parent.builtin(name, &parameters, Some(result))?;
        Ok(self.emit(result, Op::CallBuiltin(callee, arguments.into())))
    }
}
