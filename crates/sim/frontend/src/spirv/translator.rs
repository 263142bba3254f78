//! The values of the function that is being translated, as the instructions ask for them.

use std::rc::Rc;

use clscope_ir::{
    AddressSpace, ArgType, Block, CastOp, Component, Constant, Dominators, Handle, Numeric, Op, Scalar,
    Terminator, Type, ValueId, Variable,
};
use clscope_spirv::Instruction;
use rustc_hash::FxHashMap;
use spirv::Decoration;

use super::constants::{Atom, Evaluator};
use super::faults::invalid;
use super::index::{Id, Index};
use super::program::{Program, Unit};
use super::types::{Kind, Ty};
use crate::builder::{FunctionBuilder, I32, I64, Result, unsupported};
use crate::lowering::const_variables::Constants;
use crate::lowering::lowered::Lowered;
use crate::lowering::memory;

/// What an id of SPIR-V has become.
#[derive(Clone)]
pub(super) enum Value {
    /// The result of an instruction that has none.
    Nothing,
    /// A number, a vector or a pointer. A pointer keeps the address space that it is known to lead into until it is
    /// handed on, although its type may say `Generic`. So a variable that is only reached through casts can be promoted.
    Plain(Lowered),
    /// The scalars and vectors of a struct, an array or a sampled image.
    Parts(Rc<[ValueId]>),
    /// A pointer into a built-in variable, which is in no memory.
    BuiltIn(BuiltInPointer),
    /// The value of a built-in variable that has a component for each axis, by the work-item function that gives those.
    Axes(&'static str),
}

#[derive(Clone, Copy)]
pub(super) struct BuiltInPointer {
    /// The number that the decoration `BuiltIn` gives the variable.
    pub variable: u32,
    pub offset: i64,
    /// A computed index, and its scale.
    pub index: Option<(ValueId, i64)>,
}

impl From<ValueId> for Value {
    fn from(value: ValueId) -> Self {
        Self::Plain(value.into())
    }
}

#[derive(Clone)]
pub(super) struct Operand {
    pub value: Value,
    pub ty: Rc<Ty>,
}

pub(super) struct Translator<'a, 'b> {
    pub program: &'b mut Program<'a>,
    pub out: FunctionBuilder<'b>,
    /// The position of the function's module in the program.
    pub unit: usize,
    pub constants: Constants,
    /// The block of SPIR-V that is being translated, by its position in reverse post-order.
    pub block: Handle<Block>,
    dominators: Dominators,
    locals: FxHashMap<Id, (Operand, Handle<Block>)>,
}

impl<'a, 'b> Translator<'a, 'b> {
    pub fn new(
        program: &'b mut Program<'a>,
        out: FunctionBuilder<'b>,
        unit: usize,
        dominators: Dominators,
    ) -> Self {
        let (constants, locals) = Default::default();
        Self { program, out, unit, constants, block: Handle::new(0), dominators, locals }
    }

    pub fn index(&self) -> &'a Index<'a> {
        self.program.units[self.unit].index
    }

    pub fn unit(&mut self) -> &mut Unit<'a> {
        &mut self.program.units[self.unit]
    }

    pub fn ty(&mut self, id: Id) -> Result<Rc<Ty>> {
        self.unit().types.get(id)
    }

    /// The type of an instruction's result, which must be a number, a vector or a pointer.
    pub fn result_type(&mut self, instruction: Instruction<'_>) -> Result<Type> {
        self.ty(instruction.word(0)?)?.plain().map_or_else(|| invalid("the result has the wrong type"), Ok)
    }

    /// The offsets and the types of the parts of a type.
    pub fn parts_of(&mut self, ty: &Ty) -> Result<Vec<(u64, Type)>> {
        if ty.plain().is_none() {
            self.program.spend(ty.part_count)?;
        }
        Ok(ty.parts())
    }

    /// Gives an id its value, which must suit its type.
    pub fn define(&mut self, id: Id, ty: Rc<Ty>, value: Value) -> Result<()> {
        self.index().check_new(id)?;
        let suits = match (&value, &ty.kind) {
            (Value::Plain(lowered), Kind::Pointer(..)) => {
                self.out.draft.ty(lowered.value).scalar.is_pointer()
            }
            (Value::Plain(lowered), _) => Some(self.out.draft.ty(lowered.value)) == ty.plain(),
            (Value::Parts(parts), _) => {
                let types = self.parts_of(&ty)?.into_iter().map(|part| part.1);
                ty.plain().is_none() && types.eq(parts.iter().map(|&part| self.out.draft.ty(part)))
            }
            (Value::BuiltIn(_), kind) => matches!(kind, Kind::Pointer(..)),
            (Value::Axes(_), _) => ty.plain() == Some(Type { width: 3, ..I64 }),
            (Value::Nothing, _) => false,
        };
        match self.locals.insert(id, (Operand { value, ty }, self.block)) {
            Some(_) => invalid(format_args!("%{id} is defined twice")),
            None if !suits => invalid("the type of the result does not suit the operands"),
            None => Ok(()),
        }
    }

    /// The value of an id that has been defined in this function, on every path to here.
    pub fn local(&mut self, id: Id) -> Option<&mut Operand> {
        let (operand, home) = self.locals.get_mut(&id)?;
        self.dominators.dominates(*home, self.block).then_some(operand)
    }

    pub fn operand(&mut self, id: Id) -> Result<Operand> {
        let mut operand = match self.local(id).cloned() {
            Some(local) => local,
            None if self.index().find(id).is_some() => self.constant(id)?,
            None => return invalid(format_args!("%{id} is used where it is not defined")),
        };
        if let Value::Plain(lowered) = &mut operand.value {
            memory::note_variable(&self.out, lowered);
        }
        Ok(operand)
    }

    fn constant(&mut self, id: Id) -> Result<Operand> {
        let mut evaluator =
            Evaluator { program: self.program, module: &mut self.out.parent.module, unit: self.unit };
        let (ty, atoms) = (evaluator.typed(id)?.1, evaluator.atoms(id, 0)?);
        let value = match (&ty.kind, &atoms[..]) {
            (Kind::Pointer(..), &[Atom::BuiltIn(variable, offset)]) => {
                Value::BuiltIn(BuiltInPointer { variable, offset, index: None })
            }
            (Kind::Pointer(..), &[Atom::Address(variable, offset)]) => {
                if self.index().is_decorated(id, Decoration::Constant) {
                    self.declare_constant(variable);
                }
                self.address_in(variable, offset).into()
            }
            _ => {
                let mut rest = &atoms[..];
                let mut part = |(_, part): (u64, Type)| {
                    let components = rest.split_off(..part.width.into()).unwrap_or_default();
                    self.constant_part(part, components)
                };
                assemble(&ty, ty.parts().into_iter().map(&mut part).collect::<Result<_>>()?)
            }
        };
        Ok(Operand { value, ty })
    }

    fn declare_constant(&mut self, variable: Handle<Variable>) {
        // The engine itself refuses writes to the constant address space.
        if self.out.parent.module.variables[variable].space == AddressSpace::Global {
            self.constants.declare_static(variable);
        }
    }

    fn address_in(&mut self, variable: Handle<Variable>, offset: i64) -> ValueId {
        let ty = Type::pointer(self.out.parent.module.variables[variable].space);
        self.out.draft.constant(ty, Constant::Address(variable, offset))
    }

    fn constant_part(&mut self, ty: Type, atoms: &[Atom]) -> Result<ValueId> {
        let bits = atoms.iter().map(|atom| if let Atom::Bits(bits) = atom { Some(*bits) } else { None });
        match (bits.collect::<Option<Box<[_]>>>(), atoms) {
            (_, &[Atom::Bits(bits)]) => Ok(self.out.draft.number(ty, bits)),
            (Some(bits), _) => {
                let mask = u64::MAX >> (64 - ty.scalar.bits());
                Ok(self
                    .out
                    .draft
                    .constant(ty, Constant::Vector(bits.iter().map(|bits| bits & mask).collect())))
            }
            (_, &[Atom::Address(variable, offset)]) => {
                let address = self.address_in(variable, offset);
                if ty.scalar.is_pointer() {
                    return Ok(self.cast_pointer(address, ty));
                }
                let number = self.out.emit(I64, Op::Cast(CastOp::PointerToInt, address));
                Ok(self.out.resize(number, ty))
            }
            (_, [Atom::BuiltIn(..)]) => unsupported("this use of the address of a built-in variable"),
            _ if atoms.iter().all(|atom| matches!(atom, Atom::Undefined)) => Ok(self.undefined(ty)),
            _ => {
                let component = |atom: &Atom| {
                    Ok(Component { value: self.constant_part(Type::scalar(ty.scalar), &[*atom])?, index: 0 })
                };
                let components = atoms.iter().map(component).collect::<Result<_>>()?;
                self.out.compose(ty, components)
            }
        }
    }

    pub fn undefined(&mut self, ty: Type) -> ValueId {
        self.out.draft.constant(ty, Constant::Undefined(None))
    }

    /// A pointer as one of a type.
    pub fn cast_pointer(&mut self, pointer: ValueId, ty: Type) -> ValueId {
        if self.out.draft.ty(pointer) == ty {
            pointer
        } else {
            self.out.emit(ty, Op::Cast(CastOp::AddressSpace, pointer))
        }
    }

    /// The value of an operand that is a number, a vector or a pointer, with its declared type.
    pub fn value(&mut self, id: Id) -> Result<ValueId> {
        let operand = self.operand(id)?;
        self.value_of(operand)
    }

    pub fn value_of(&mut self, Operand { value, ty }: Operand) -> Result<ValueId> {
        match (value, ty.plain()) {
            (Value::Plain(lowered), Some(declared)) => {
                let value = self.with_constness(lowered).handed_on(&mut self.out);
                Ok(self.cast_pointer(value, declared))
            }
            (Value::Axes(function), Some(declared)) => {
                let component = |axis| {
                    let axis = self.out.draft.number(I32, axis);
                    Ok(Component { value: self.along(function, axis)?, index: 0 })
                };
                let components = (0..3).map(component).collect::<Result<_>>()?;
                self.out.compose(declared, components)
            }
            (Value::BuiltIn(_), _) => unsupported("this use of the address of a built-in variable"),
            _ => invalid("an operand is a struct or an array, and must not be"),
        }
    }

    /// Calls a work-item function for an axis.
    pub fn along(&mut self, function: &str, axis: ValueId) -> Result<ValueId> {
        let axis = self.out.resize(axis, I32);
        let parameter = ArgType::Number(Numeric::UInt, 1);
        let callee = self.out.parent.builtin(function, &[parameter], Some(I64))?;
        Ok(self.out.emit(I64, Op::CallBuiltin(callee, [axis].into())))
    }

    /// The values of the `N` operands that start at a word of an instruction.
    pub fn values<const N: usize>(
        &mut self,
        instruction: Instruction<'_>,
        first: usize,
    ) -> Result<[ValueId; N]> {
        let mut values = [Handle::new(0); N];
        for (value, position) in values.iter_mut().zip(first..) {
            *value = self.value(instruction.word(position)?)?;
        }
        Ok(values)
    }

    /// The value of an operand that is one integer.
    pub fn integer(&mut self, id: Id) -> Result<ValueId> {
        let value = self.value(id)?;
        match self.out.draft.ty(value) {
            Type { scalar: Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64, width: 1 } => Ok(value),
            _ => invalid(format_args!("%{id} is not an integer")),
        }
    }

    /// The same, in a certain size.
    pub fn integer_as(&mut self, id: Id, ty: Type) -> Result<ValueId> {
        self.integer(id).map(|value| self.out.resize(value, ty))
    }

    /// The parts of an operand of any type.
    pub fn parts(&mut self, operand: Operand) -> Result<Vec<ValueId>> {
        match &operand.value {
            Value::Parts(parts) => self.program.spend(parts.len() as u64).map(|()| parts.to_vec()),
            _ => Ok(vec![self.value_of(operand)?]),
        }
    }

    /// A pointer that is about to be read or written through, and the type that it points to.
    pub fn address(&mut self, id: Id) -> Result<(Lowered, Rc<Ty>)> {
        let Operand { value, ty } = self.operand(id)?;
        let pointee = self.unit().types.pointee(&ty)?;
        match value {
            Value::Plain(lowered) => Ok((self.with_constness(lowered), pointee)),
            _ => unsupported("this use of the address of a built-in variable"),
        }
    }

    fn with_constness(&mut self, mut lowered: Lowered) -> Lowered {
        let (module, here) = (&self.out.parent.module, self.out.location);
        lowered.limits.is_const =
            lowered.limits.variable.is_some_and(|it| self.constants.is_read_only(module, it, here));
        lowered
    }

    /// Branches on a condition, and runs `arm` to write each side. Gives the value of the side that is taken.
    pub fn either(
        &mut self,
        condition: ValueId,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Option<ValueId>>,
    ) -> Result<Option<ValueId>> {
        let [then, otherwise, join] = [1, 2, 3].map(|ahead| Handle::new(self.out.block().index() + ahead));
        self.out.end_block(Terminator::Branch { condition, then, otherwise });
        let values = [true, false].map(|holds| {
            let value = arm(self, holds);
            self.out.end_block(Terminator::Jump(join));
            value
        });
        let [first, second] = values;
        Ok(first?.zip(second?).map(|(first, second)| self.out.join(vec![(then, first), (otherwise, second)])))
    }
}

/// The value of a type that has these parts.
pub(super) fn assemble(ty: &Ty, parts: Vec<ValueId>) -> Value {
    match (ty.plain(), &parts[..]) {
        (Some(_), &[only]) => only.into(),
        _ => Value::Parts(parts.into()),
    }
}
