//! Variables, access chains, loads, stores and copies.

use std::rc::Rc;

use clscope_ir::{AddressSpace, Constant, Op as Ir, Type, ValueId};
use clscope_spirv::Instruction;
use smallvec::SmallVec;
use spirv::{MemoryAccess, Op};

use super::built_in_variables;
use crate::builder::{I64, Result, in_memory, unsupported};
use crate::lowering::MAX_TYPE_SIZE;
use crate::lowering::lowered::Lowered;
use crate::lowering::memory::{self, IndexedStep};
use crate::spirv::faults::invalid;
use crate::spirv::index::Id;
use crate::spirv::translator::{Operand, Translator, Value, assemble};
use crate::spirv::types::{Kind, Ty, checked_alignment};

/// What the memory operands of an instruction say.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    align: u32,
    volatile: bool,
}

impl Access {
    pub const UNALIGNED: Self = Self { align: 1, volatile: false };

    /// Reads a mask and the operands that go with it. Gives the words that follow those too.
    fn read<'w>(values: &Translator<'_, '_>, words: &'w [u32], ty: &Ty) -> Result<(Self, &'w [u32])> {
        const WITH_OPERAND: MemoryAccess = MemoryAccess::ALIGNED
            .union(MemoryAccess::MAKE_POINTER_AVAILABLE)
            .union(MemoryAccess::MAKE_POINTER_VISIBLE)
            .union(MemoryAccess::ALIAS_SCOPE_INTEL_MASK)
            .union(MemoryAccess::NO_ALIAS_INTEL_MASK);
        let mask = MemoryAccess::from_bits_retain(words.first().copied().unwrap_or(0));
        let align = match words.get(1) {
            // llvm-spirv writes 0 for an access to a null pointer.
            Some(0) if mask.contains(MemoryAccess::ALIGNED) => 1,
            Some(&align) if mask.contains(MemoryAccess::ALIGNED) => checked_alignment(align)?,
            // A member of a packed struct has its own type, but not that type's alignment.
            _ if values.index().has_packed_structs => 1,
            _ => ty.align,
        };
        let rest = words.get(1 + (mask & WITH_OPERAND).bits().count_ones() as usize..).unwrap_or_default();
        Ok((Self { align, volatile: mask.contains(MemoryAccess::VOLATILE) }, rest))
    }

    /// The alignment of what lies so many bytes on.
    fn align_at(self, offset: u64) -> u32 {
        1 << (u64::from(self.align) | offset).trailing_zeros()
    }
}

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let word = |position| instruction.word(position);
    Ok(Some(match op {
        Op::Variable => variable(values, instruction, 1)?,
        Op::VariableLengthArrayINTEL => {
            let length = values.integer(word(2)?)?;
            let Some(length) = values.out.draft.bits_of(length) else {
                return unsupported("arrays of variable length");
            };
            variable(values, Instruction { operands: &instruction.operands[..2], ..instruction }, length)?
        }
        // Arrays have fixed places, so there is no stack to save.
        Op::SaveMemoryINTEL => {
            values.result_type(instruction).map(|ty| values.out.draft.number(ty, 0))?.into()
        }
        Op::Load => {
            let ty = values.ty(word(0)?)?;
            match values.operand(word(2)?)?.value {
                Value::BuiltIn(pointer) => built_in_variables::load(values, pointer, &ty)?,
                _ => {
                    let (address, access) = (
                        values.address(word(2)?)?.0,
                        Access::read(values, instruction.words_from(3), &ty)?.0,
                    );
                    load(values, &address, &ty, access)?
                }
            }
        }
        Op::Store => {
            let (address, operand) = (values.address(word(0)?)?.0, values.operand(word(1)?)?);
            let access = Access::read(values, instruction.words_from(2), &operand.ty)?.0;
            store(values, &address, operand, access).map(|()| Value::Nothing)?
        }
        Op::CopyMemory | Op::CopyMemorySized => copy(values, op, instruction).map(|()| Value::Nothing)?,
        Op::AccessChain | Op::InBoundsAccessChain => {
            access_chain(values, word(2)?, None, instruction.words_from(3))?
        }
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
            access_chain(values, word(2)?, Some(word(3)?), instruction.words_from(4))?
        }
        Op::LifetimeStart | Op::LifetimeStop => {
            let marker = if op == Op::LifetimeStart { Ir::LifetimeStart } else { Ir::LifetimeEnd };
            let address = values.address(word(0)?)?.0.value;
            memory::mark_lifetime(&mut values.out, marker, address);
            Value::Nothing
        }
        Op::SizeOf => {
            let (ty, pointer) = (values.result_type(instruction)?, values.operand(word(2)?)?.ty);
            let size = values.unit().types.pointee(&pointer)?.size;
            values.out.draft.number(ty, size).into()
        }
        _ => return Ok(None),
    }))
}

/// Adds a variable of so many elements to the frame.
fn variable(values: &mut Translator<'_, '_>, instruction: Instruction<'_>, length: u64) -> Result<Value> {
    let (pointer, id) = (values.ty(instruction.word(0)?)?, instruction.word(1)?);
    if pointer.plain() != Some(Type::pointer(AddressSpace::Private)) {
        return invalid("a variable in a function must have the storage class Function");
    }
    let ty = values.unit().types.pointee(&pointer)?;
    let align = values.unit().types.alignment(id, &ty)?;
    let size = ty.size.saturating_mul(length).min(2 * MAX_TYPE_SIZE);
    let address = values.out.private_variable(size, align, ty.plain().filter(|_| length == 1));
    // Where there is debug information, a variable that it does not declare is a temporary.
    if let Some(name) = values.index().debug_nodes.is_empty().then(|| values.index().name(id)).flatten()
        && let Some((variable, _)) = values.out.draft.address_of(address)
    {
        values.out.parent.module.variables[variable].name = name.trim_end_matches(".addr").to_owned();
    }
    if let Ok(initializer) = instruction.word(3) {
        let operand = values.operand(initializer)?;
        store(values, &address.into(), operand, Access { align, volatile: false })?;
    }
    Ok(address.into())
}

/// The checked address of the part of an object that lies so many bytes on.
fn part_address(values: &mut Translator<'_, '_>, whole: &Lowered, offset: u64, part: Type) -> ValueId {
    let mut address = whole.clone();
    address.value = values.out.offset(whole.value, None, offset.cast_signed());
    address.limits.advance(Some(offset.cast_signed()));
    address.checked_for(&mut values.out, Some(part.size().into()))
}

pub(crate) fn load(
    values: &mut Translator<'_, '_>,
    address: &Lowered,
    ty: &Ty,
    access: Access,
) -> Result<Value> {
    let mut parts = Vec::new();
    for (offset, part) in values.parts_of(ty)? {
        let pointer = part_address(values, address, offset, part);
        let load = Ir::Load { pointer, align: access.align_at(offset), volatile: access.volatile };
        let value = values.out.emit(in_memory(part), load);
        parts.push(values.out.resize(value, part));
    }
    Ok(match assemble(ty, parts) {
        Value::Plain(lowered) => Value::Plain(Lowered { root_type: address.root_type, ..lowered }),
        parts => parts,
    })
}

pub(crate) fn store(
    values: &mut Translator<'_, '_>,
    address: &Lowered,
    mut operand: Operand,
    access: Access,
) -> Result<()> {
    if let Value::Plain(lowered) = &mut operand.value {
        memory::widen_for(&values.out.parent.module.data_types, address, lowered);
    }
    let (offsets, is_aggregate) = (values.parts_of(&operand.ty)?, operand.ty.plain().is_none());
    for ((offset, part), value) in offsets.into_iter().zip(values.parts(operand)?) {
        // A struct that is built in registers starts as `OpUndef`, and may keep some members of that.
        if is_aggregate && values.out.draft.constant_of(value) == Some(&Constant::Undefined(None)) {
            continue;
        }
        let value = values.out.resize(value, in_memory(part));
        let pointer = part_address(values, address, offset, in_memory(part));
        values.out.effect(Ir::Store {
            pointer,
            value,
            align: access.align_at(offset),
            volatile: access.volatile,
        });
    }
    Ok(())
}

fn copy(values: &mut Translator<'_, '_>, op: Op, instruction: Instruction<'_>) -> Result<()> {
    let ((to, ty), (from, _)) =
        (values.address(instruction.word(0)?)?, values.address(instruction.word(1)?)?);
    let (size, masks) = match op {
        Op::CopyMemory => (values.out.draft.number(I64, ty.size), instruction.words_from(2)),
        _ => (values.integer(instruction.word(2)?)?, instruction.words_from(3)),
    };
    // The first mask is for both addresses, unless there is a second for the one that is read.
    let (first, rest) = Access::read(values, masks, &ty)?;
    let second = if rest.is_empty() { first } else { Access::read(values, rest, &ty)?.0 };
    let align = if op == Op::CopyMemorySized && masks.len() < 2 { 1 } else { first.align.min(second.align) };
    let debug = &mut values.program.units[values.unit].debug;
    memory::copy(&mut values.out, [to, from], size, align, |types, root, size| {
        debug.padding(types, root, size)
    })
}

/// `element` moves the base among its neighbours, and `indices` lead into it.
fn access_chain(
    values: &mut Translator<'_, '_>,
    base: Id,
    element: Option<Id>,
    indices: &[Id],
) -> Result<Value> {
    let Operand { value, ty: pointer } = values.operand(base)?;
    let mut ty: Rc<Ty> = values.unit().types.pointee(&pointer)?;
    let mut steps = SmallVec::<[_; 4]>::new();
    if let Some(element) = element {
        let index = Some(values.integer(element)?);
        steps.push(IndexedStep {
            index,
            subscript: index,
            bytes: ty.size.cast_signed(),
            ..Default::default()
        });
    }
    for &id in indices {
        let index = values.integer(id)?;
        let (step, inner) = ty.step(values.out.draft.bits_of(index))?;
        let index = Some(index).filter(|_| !matches!(ty.kind, Kind::Struct(_)));
        steps.push(IndexedStep { index, subscript: index, ..step });
        ty = inner;
    }
    let base = match value {
        Value::Plain(base) => base,
        Value::BuiltIn(pointer) => {
            return built_in_variables::advance(values, pointer, &steps).map(Value::BuiltIn);
        }
        _ => return invalid("the base is not a pointer"),
    };
    // clang writes a constant address in a form of its own choosing, which may name members that the source does not.
    let draft = &values.out.draft;
    let is_static = |variable| values.out.parent.module.variables[variable].space != AddressSpace::Private;
    if draft.address_of(base.value).is_some_and(|(variable, _)| is_static(variable))
        && steps.iter().all(|step| step.index.is_none_or(|index| draft.bits_of(index).is_some()))
    {
        steps.iter_mut().for_each(|step| step.member_size = None);
    }
    Ok(Value::Plain(memory::element_pointer(&mut values.out, base, &steps)))
}
