//! Evaluates constants of every type, as operands and as the initializers of variables.

use std::rc::Rc;

use clscope_ir::{Handle, Initializer, Module, Relocation, Scalar, Variable};
use clscope_spirv::Instruction;
use spirv::{Decoration, Op};

use super::faults::{invalid, within};
use super::globals;
use super::index::{Id, Index};
use super::numbers::{deeper, literal};
use super::program::{Program, Symbol};
use super::types::{Kind, Ty};
use crate::builder::{Result, unsupported};
use crate::lowering::initializer::{check_total, put};

/// `CLK_FILTER_NEAREST`. The flag of `CLK_FILTER_LINEAR` is the next bit.
const FILTER_NEAREST: u64 = 0x10;

/// One scalar of a constant.
#[derive(Clone, Copy)]
pub(super) enum Atom {
    Bits(u64),
    /// So many bytes into a variable.
    Address(Handle<Variable>, i64),
    /// So many bytes into the built-in variable that has this number.
    BuiltIn(u32, i64),
    Undefined,
}

/// Evaluates the constants of one module.
pub(super) struct Evaluator<'a, 'b> {
    pub program: &'b mut Program<'a>,
    pub module: &'b mut Module,
    pub unit: usize,
}

impl<'a> Evaluator<'a, '_> {
    fn index(&self) -> &'a Index<'a> {
        self.program.units[self.unit].index
    }

    /// The definition and the type of a constant, or of the address of a variable outside the functions.
    pub fn typed(&mut self, id: Id) -> Result<(Instruction<'a>, Rc<Ty>)> {
        let definition = self.index().definition(id)?;
        match definition.op() {
            Some(Op::Function | Op::ConstantFunctionPointerINTEL) => unsupported("pointers to functions"),
            Some(op) if op.is_constant() || matches!(op, Op::Undef | Op::Variable) => Ok((
                definition,
                within(definition, || self.program.units[self.unit].types.get(definition.word(0)?))?,
            )),
            _ => invalid(format_args!("%{id} is not a value")),
        }
    }

    /// The components of all the parts of a constant, in order.
    pub fn atoms(&mut self, id: Id, depth: u32) -> Result<Vec<Atom>> {
        let (definition, ty) = self.typed(id)?;
        within(definition, || {
            if ty.plain().is_none() {
                self.program.spend(ty.part_count)?;
            }
            let count = ty.parts().iter().map(|part| usize::from(part.1.width)).sum();
            let atoms = match (definition.op(), &ty.kind) {
                (Some(Op::Undef), _) => vec![Atom::Undefined; count],
                (Some(Op::ConstantNull), _) => vec![Atom::Bits(0); count],
                (Some(Op::ConstantComposite | Op::SpecConstantComposite), _) => {
                    let mut atoms = Vec::new();
                    for (_, constituent) in self.constituents(definition, &ty)? {
                        atoms.extend(self.atoms(constituent, deeper(depth)?)?);
                    }
                    atoms
                }
                (Some(Op::Constant), Kind::OddInteger(65..)) => {
                    [2, 4].map(|first| Atom::Bits(literal(definition.words_from(first)))).into()
                }
                (Some(Op::SpecConstantOp), _) if count != 1 => {
                    return unsupported("an OpSpecConstantOp whose result is a composite");
                }
                _ => vec![self.scalar(definition, &ty, deeper(depth)?)?],
            };
            if atoms.len() == count { Ok(atoms) } else { invalid("the constant does not suit its type") }
        })
    }

    /// The offset and the id of each constituent of a composite.
    fn constituents(&mut self, composite: Instruction<'a>, ty: &Ty) -> Result<Vec<(u64, Id)>> {
        let ids = self.index().constituents(composite, 2);
        if ty.constituent_count() != Some(ids.len() as u64) {
            return invalid("the number of constituents does not suit the type");
        }
        if ty.plain().is_none() {
            self.program.spend(ids.len() as u64)?;
        }
        let placed = ids.into_iter().zip(0..).map(|(id, position)| {
            let ((offset, expected), actual) = (ty.constituent(position)?, self.typed(id)?.1);
            if (expected.size, expected.plain()) == (actual.size, actual.plain()) {
                Ok((offset, id))
            } else {
                invalid(format_args!("%{id} has the wrong type"))
            }
        });
        placed.collect()
    }

    fn scalar(&mut self, definition: Instruction<'a>, ty: &Ty, depth: u32) -> Result<Atom> {
        let (id, word) = (definition.word(1)?, |position| definition.word(position).map(u64::from));
        let operation = definition.word(2).ok().and_then(Op::from_u32);
        match (definition.op(), &ty.kind) {
            (Some(Op::Variable), Kind::Pointer(..)) => match self.index().decoration(id, Decoration::BuiltIn)
            {
                Some(number) => Ok(Atom::BuiltIn(number, 0)),
                None => {
                    let symbol = Symbol { unit: self.unit, id };
                    Ok(Atom::Address(globals::variable(self.program, self.module, symbol)?, 0))
                }
            },
            (Some(Op::ConstantSampler), Kind::Sampler) => match [word(2)?, word(3)?, word(4)?] {
                [addressing @ 0..=4, normalized @ 0..=1, filter @ 0..=1] => {
                    Ok(Atom::Bits(addressing << 1 | normalized | FILTER_NEAREST << filter))
                }
                _ => invalid("the sampler's modes are unknown"),
            },
            (Some(Op::SpecConstantOp), Kind::Pointer(..)) => self.address(definition, depth),
            (Some(Op::SpecConstantOp), _) if operation == Some(Op::ConvertPtrToU) => {
                self.one(definition.word(3)?, depth)
            }
            _ => Ok(Atom::Bits(self.program.units[self.unit].types.numbers.get(id)?.bits)),
        }
    }

    fn one(&mut self, id: Id, depth: u32) -> Result<Atom> {
        match self.atoms(id, depth)?[..] {
            [atom] => Ok(atom),
            _ => invalid(format_args!("%{id} is not a scalar")),
        }
    }

    /// The result of an `OpSpecConstantOp` that gives a pointer.
    fn address(&mut self, definition: Instruction<'a>, depth: u32) -> Result<Atom> {
        let (base, mut indices) = (definition.word(3)?, definition.words_from(4));
        let start = self.one(base, depth)?;
        let is_from_element = match Op::from_u32(definition.word(2)?) {
            Some(Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::ConvertUToPtr) => {
                return Ok(start);
            }
            Some(Op::AccessChain | Op::InBoundsAccessChain) => false,
            Some(Op::PtrAccessChain | Op::InBoundsPtrAccessChain) => true,
            _ => return unsupported("this operation on the addresses of variables"),
        };
        let pointer = self.typed(base)?.1;
        let types = &mut self.program.units[self.unit].types;
        let (mut ty, mut bytes) = (types.pointee(&pointer)?, 0_i64);
        if is_from_element && let Some(&element) = indices.split_off_first() {
            bytes = types.numbers.get(element)?.signed().wrapping_mul(ty.size.cast_signed());
        }
        for &index in indices {
            let index = types.numbers.get(index)?;
            let (step, inner) = ty.step(Some(index.bits))?;
            let count = if matches!(ty.kind, Kind::Struct(_)) { 1 } else { index.signed() };
            (bytes, ty) = (bytes.wrapping_add(count.wrapping_mul(step.bytes)), inner);
        }
        Ok(match start {
            Atom::Bits(bits) => Atom::Bits(bits.wrapping_add_signed(bytes)),
            Atom::Address(variable, offset) => Atom::Address(variable, offset.wrapping_add(bytes)),
            Atom::BuiltIn(number, offset) => Atom::BuiltIn(number, offset.wrapping_add(bytes)),
            Atom::Undefined => Atom::Undefined,
        })
    }

    /// Writes a constant into an initializer, in which what is not written is zero.
    fn write(&mut self, contents: &mut Initializer, at: u64, id: Id, depth: u32) -> Result<()> {
        let (definition, ty) = self.typed(id)?;
        within(definition, || match (definition.op(), ty.plain()) {
            (Some(Op::Undef | Op::ConstantNull), _) => Ok(()),
            (Some(Op::ConstantComposite | Op::SpecConstantComposite), _) => {
                let constituents = self.constituents(definition, &ty)?;
                constituents
                    .into_iter()
                    .try_for_each(|(offset, id)| self.write(contents, at + offset, id, deeper(depth)?))
            }
            (_, None) => invalid("the constant does not suit its type"),
            (_, Some(plain)) => {
                let size = u64::from(plain.scalar.size());
                let mut atoms = self.atoms(id, depth)?.into_iter().zip((at..).step_by(size as usize));
                atoms.try_for_each(|(atom, at)| self.write_atom(contents, at, atom, plain.scalar))
            }
        })
    }

    fn write_atom(&self, contents: &mut Initializer, at: u64, atom: Atom, scalar: Scalar) -> Result<()> {
        match atom {
            Atom::Bits(0) | Atom::Undefined => Ok(()),
            Atom::Bits(bits) => put(contents, at, &bits.to_le_bytes()[..scalar.size() as usize]),
            Atom::Address(target, offset)
                if scalar.size() == 8 && self.module.variables[target].initializer.is_some() =>
            {
                contents.relocations.push(Relocation { at, target, offset });
                Ok(())
            }
            _ => unsupported("this address in an initializer"),
        }
    }
}

/// Gives each global and constant variable that has been added to the module its first contents.
pub(super) fn initialize_variables(program: &mut Program<'_>, module: &mut Module) -> Result<()> {
    let mut total = 0;
    while let Some(symbol) = program.uninitialized.pop() {
        let (handle, definition) =
            (program.variables[&symbol], program.units[symbol.unit].index.definition(symbol.id)?);
        let Ok(value) = definition.word(3) else { continue };
        let (size, mut contents) = (module.variables[handle].size, Initializer::default());
        let mut evaluator = Evaluator { program, module, unit: symbol.unit };
        within(definition, || {
            if evaluator.typed(value)?.1.size != size {
                return invalid("the initializer has the wrong type");
            }
            evaluator.write(&mut contents, 0, value, 0)?;
            total += contents.bytes.len() as u64;
            check_total(total)
        })?;
        module.variables[handle].initializer = Some(contents);
    }
    Ok(())
}
