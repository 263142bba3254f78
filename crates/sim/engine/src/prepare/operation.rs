//! Expands the IR's arithmetic and memory operations into steps, one component at a time.

use clscope_findings::AccessKind;
use clscope_ir::{self as ir, AddressSpace, CastOp, Scalar, Type, ValueId};
use smallvec::SmallVec;

use super::builder::Builder;
use super::code::{Confinement, CopyOp, IndexCheck, Op, Tag, Transfer};
use super::draft::{Class, Operand, Slot};
use super::opcode::{Extension, Opcode, Overflow};
use super::{confinement, guards, values};

/// Expands an operation whose result has the type `ty`.
pub(super) fn value(builder: &mut Builder, op: &ir::Op, ty: Type, operands: &[Operand]) -> Operand {
    let scalar = operands.first().map_or(ty.scalar, |first| first.ty.scalar);
    let opcode = match *op {
        ir::Op::Binary { op, .. } if scalar.is_float() => Opcode::Float(op, scalar),
        ir::Op::Binary { op, no_signed_wrap: false, .. } => Opcode::wrapping(op, scalar.bits()),
        ir::Op::Binary { op, .. } if ty.width == 1 && !builder.is_speculative => {
            Opcode::Integer(op, scalar.bits(), Overflow::IsFault)
        }
        ir::Op::Binary { op, .. } => Opcode::Integer(op, scalar.bits(), Overflow::SpoilsResult),
        ir::Op::Confine { member, is_const, .. } => {
            let member_size = member.map(|(_, size)| size).filter(|&size| size <= Confinement::MAX_MEMBER);
            let confinement = Confinement { member_size: member_size.unwrap_or(0) as u32, is_const };
            return confinement::confine(builder, &operands[0], &operands[operands.len() - 1], confinement);
        }
        ir::Op::Negate(..) => Opcode::Negate(scalar),
        ir::Op::MulAdd(..) => Opcode::MulAdd(scalar),
        ir::Op::CompareFloat(predicate, ..) => Opcode::CompareFloat(predicate, scalar),
        ir::Op::CompareInt(predicate, ..) => {
            let pairs = operands[0].slots.iter().zip(&operands[1].slots).take(ty.width.into());
            let compare = |(&left, &right)| values::compare(builder, predicate, scalar.bits(), [left, right]);
            return Operand::new(ty.scalar, pairs.map(compare));
        }
        ir::Op::Cast(op, _) => return cast(builder, op, &operands[0], ty),
        ir::Op::Select { .. } => return values::select(builder, &operands[0], &operands[1], &operands[2]),
        ir::Op::Compose(ref parts) => {
            let slots = parts.iter().zip(operands).map(|(part, from)| from.slots[usize::from(part.index)]);
            return Operand::new(scalar, slots);
        }
        ir::Op::Extract { .. } => return extract(builder, &operands[0], &operands[1]),
        ir::Op::Insert { .. } => return insert(builder, &operands[0], &operands[1], &operands[2]),
        ir::Op::Offset { index: None, offset, .. } => {
            return values::advance_by(builder, &operands[0], offset);
        }
        ir::Op::Offset { index: Some((_, scale)), offset, .. } => {
            return values::advance(builder, &operands[0], &operands[1], scale, offset);
        }
        ir::Op::Load { align, volatile, .. } => {
            let transfer = Transfer { volatile, ..Transfer::new(ty, operands[0].space(), align) };
            return values::load(builder, &operands[0], transfer);
        }
        _ => {
            effect(builder, op, operands);
            return builder.splat(ty, 0);
        }
    };
    let slots = (0..ty.width.into()).map(|component| {
        let components: SmallVec<[_; 3]> = operands.iter().map(|operand| operand.slots[component]).collect();
        builder.compute(opcode, &components)
    });
    Operand { ty, slots: slots.collect() }
}

/// Expands an operation that computes nothing.
pub(super) fn effect(builder: &mut Builder, op: &ir::Op, operands: &[Operand]) {
    let op = match *op {
        ir::Op::Store { align, .. } => return values::store(builder, &operands[0], &operands[1], align),
        ir::Op::Poison => return builder.push(Op::Poison, &[], &[]),
        ir::Op::Copy { align, ref padding, .. } => {
            let (to, from) = (operands[0].space(), operands[1].space());
            Op::Copy(Box::new(CopyOp { to, from, align, padding: padding.clone() }))
        }
        ir::Op::Fill { .. } => Op::Fill(operands[0].space()),
        _ => unreachable!("the caller expands {op:?}"),
    };
    let inputs: Vec<_> = operands.iter().flat_map(|operand| operand.slots.clone()).collect();
    builder.draft.written.push(operands[0].tag());
    builder.push(op, &[], &inputs);
}

/// Checks a subscript, and gives a pointer that is refused wherever the subscript is out of range.
pub(super) fn check_index(
    builder: &mut Builder,
    base: &Operand,
    index: &Operand,
    check: IndexCheck,
) -> Operand {
    let index = values::resize(builder, index.slots[0], index.ty.scalar.bits(), 64, Extension::Sign);
    if builder.known(index).is_some_and(|index| index < check.length) {
        return base.clone();
    }
    // A negative 32-bit index is also out of range when it is read as unsigned, unless the array is huge.
    let index = match builder.info(index).extends {
        Some((narrow, Extension::Sign)) if check.length <= i32::MAX as u64 => narrow,
        _ => index,
    };
    let tag = builder.slot(Class::Tag);
    builder.push(Op::CheckIndex(Box::new(check)), &[tag], &[base.address(), base.tag(), index]);
    Operand::pointer(base.ty, base.address(), tag)
}

fn cast(builder: &mut Builder, op: CastOp, value: &Operand, ty: Type) -> Operand {
    let (from, to) = (value.ty.scalar, ty.scalar);
    let slots = value.slots.iter().copied();
    match op {
        CastOp::AddressSpace => guards::address_space(builder, Operand { ty, slots: slots.collect() }),
        CastOp::Bitcast => values::reinterpret(builder, value, ty),
        CastOp::PointerToInt => {
            builder.draft.escaped.push(value.tag());
            Operand::new(to, [value.address()])
        }
        CastOp::IntToPointer => {
            builder.draft.effects.follows_pointers = true;
            let pointer = Operand::pointer(ty, value.slots[0], builder.tag(Tag::Unknown));
            guards::address_space(builder, pointer)
        }
        CastOp::Truncate | CastOp::ZeroExtend | CastOp::SignExtend => {
            let extension = if op == CastOp::SignExtend { Extension::Sign } else { Extension::Zero };
            Operand::new(
                to,
                slots.map(|slot| values::resize(builder, slot, from.bits(), to.bits(), extension)),
            )
        }
        _ => Operand::new(to, slots.map(|slot| builder.compute(Opcode::Cast { op, from, to }, &[slot]))),
    }
}

/// Checks the index of a vector's component, and says for each component whether it is the one.
fn components_chosen(
    builder: &mut Builder,
    vector: &Operand,
    index: &Operand,
    kind: AccessKind,
) -> Vec<Slot> {
    let index = Operand::new(index.ty.scalar, [builder.require_defined(index.slots[0], None)]);
    let (length, size, space) =
        (vector.ty.width.into(), vector.ty.scalar.size().into(), AddressSpace::Private);
    let nowhere = builder.splat(Type::pointer(space), 0);
    check_index(builder, &nowhere, &index, IndexCheck { length, kind, size, space });
    let is_chosen = |component| values::equals(builder, index.slots[0], index.ty.scalar.bits(), component);
    (0..length).map(is_chosen).collect()
}

fn extract(builder: &mut Builder, vector: &Operand, index: &Operand) -> Operand {
    let scalar = vector.ty.scalar;
    let mut value = builder.constant(scalar, 0);
    for (chosen, &slot) in
        components_chosen(builder, vector, index, AccessKind::Read).into_iter().zip(&vector.slots)
    {
        value = values::choose(builder, chosen, slot, value, scalar.bits());
    }
    Operand::new(scalar, [value])
}

fn insert(builder: &mut Builder, vector: &Operand, index: &Operand, value: &Operand) -> Operand {
    let chosen = Operand::new(Scalar::Bool, components_chosen(builder, vector, index, AccessKind::Write));
    let everywhere = Operand::new(vector.ty.scalar, vector.slots.iter().map(|_| value.slots[0]));
    values::select(builder, &chosen, &everywhere, vector)
}

/// The kind and size of the access that the `CheckIndex` at the start of `rest` guards.
pub(super) fn guarded_access(function: &ir::Function, rest: &[ir::Instruction]) -> (AccessKind, u64) {
    let size_of = |value: ValueId| u64::from(function.values[value].ty.size());
    let constant = |value: ValueId| match function.values[value].constant {
        Some(ir::Constant::Bits(bits)) => bits,
        _ => 1,
    };
    let mut checked = rest[0].result;
    for instruction in &rest[1..] {
        match instruction.op {
            ir::Op::CheckIndex { pointer, .. } if Some(pointer) == checked => checked = instruction.result,
            ir::Op::Load { pointer, .. } if Some(pointer) == checked => {
                return (AccessKind::Read, instruction.result.map_or(1, size_of));
            }
            ir::Op::Store { pointer, value, .. } if Some(pointer) == checked => {
                return (AccessKind::Write, size_of(value));
            }
            ir::Op::Copy { to, size, .. } | ir::Op::Fill { to, size, .. } if Some(to) == checked => {
                return (AccessKind::Write, constant(size));
            }
            ir::Op::Copy { from, size, .. } if Some(from) == checked => {
                return (AccessKind::Read, constant(size));
            }
            ir::Op::CallBuiltin(_, ref arguments) if arguments.first().copied() == checked => {
                return (AccessKind::AtomicWrite, instruction.result.map_or(4, size_of));
            }
            _ => {}
        }
    }
    (AccessKind::Read, 1)
}
