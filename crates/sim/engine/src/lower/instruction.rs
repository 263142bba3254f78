//! Lowers the IR's operations, one component at a time.

use clscope_findings::AccessKind;
use clscope_ir::{self as ir, AddressSpace, BinaryOp, CastOp, IntPredicate, Scalar, Type, ValueId};

use super::arithmetic::Arithmetic;
use super::builder::{Builder, pointer, space_of};
use super::draft::Class;
use super::function::Instance;
use crate::bit_set::sign_extend;
use crate::code::{CopyOp, IndexCheck, Op};
use crate::emit::{Emit, Operand, Slot};
use crate::observe::{Event, Position};
use crate::pointer::Tag;

impl Builder<'_> {
    pub fn instruction(&mut self, instance: &mut Instance<'_>, position: Position) {
        let rest = &instance.function.blocks[position.block].instructions[position.index..];
        let ir::Instruction { result, op, .. } = &rest[0];
        if let ir::Op::Assign(variable, value) = *op {
            if self.observed {
                let value = self.operand(instance, value);
                self.mark(Event::Before(position), std::slice::from_ref(&value));
                self.assign(variable, &value);
                self.mark(Event::After(position), &[]);
            }
            return;
        }
        let mut operands = Vec::new();
        op.for_each_operand(|value| operands.push(self.operand(instance, value)));
        self.mark(Event::Before(position), &operands);
        let site = self.site;
        let ty = result.map(|result| instance.function.values[result].ty);
        let value = match (op, ty) {
            (&ir::Op::Call(callee, _), _) => self.call(callee, &operands),
            (&ir::Op::CallBuiltin(builtin, _), _) => {
                let builtin = &self.module.builtins[builtin];
                self.builtin(builtin, &operands).unwrap_or_else(|_| {
                    let what = format!("the built-in function `{}` with these arguments", builtin.name);
                    self.push(Op::Unsupported(what.into()), &[], &[]);
                    None
                })
            }
            (&ir::Op::CheckIndex { length, .. }, _) => {
                let (kind, size) = guarded_access(instance.function, rest);
                Some(self.check_index(&operands[0], &operands[1], length, kind, size))
            }
            (_, Some(ty)) => self.value(op, ty, &operands),
            (_, None) => {
                self.effect(op, &operands);
                None
            }
        };
        let value = ty.map(|ty| value.unwrap_or_else(|| self.splat(ty, 0)));
        self.site = site;
        self.mark(Event::After(position), value.as_slice());
        if let Some((result, value)) = result.zip(value) {
            self.define(instance, result, value);
        }
    }

    fn value(&mut self, op: &ir::Op, ty: Type, operands: &[Operand]) -> Option<Operand> {
        let scalar = operands.first().map_or(ty.scalar, |first| first.ty.scalar);
        let arithmetic = match *op {
            ir::Op::Binary { op, no_signed_wrap, .. } => Arithmetic::Binary(op, scalar, no_signed_wrap),
            ir::Op::Negate(_) => Arithmetic::Negate(scalar),
            ir::Op::MulAdd(_) => Arithmetic::MulAdd(scalar),
            ir::Op::CompareInt(predicate, ..) => Arithmetic::CompareInt(predicate, scalar.bits()),
            ir::Op::CompareFloat(predicate, ..) => Arithmetic::CompareFloat(predicate, scalar),
            ir::Op::Cast(cast, _) => return Some(self.cast(cast, &operands[0], ty)),
            ir::Op::Select { .. } => return Some(self.select(&operands[0], &operands[1], &operands[2])),
            ir::Op::Compose(ref parts) => {
                let slots =
                    parts.iter().zip(operands).map(|(part, from)| from.slots[usize::from(part.index)]);
                return Some(Operand::new(scalar, slots));
            }
            ir::Op::Extract { .. } => return Some(self.extract(&operands[0], &operands[1])),
            ir::Op::Insert { .. } => return Some(self.insert(&operands[0], &operands[1], &operands[2])),
            ir::Op::Offset { index, offset, .. } => {
                let (slot, bits) = match operands.get(1) {
                    Some(index) => (index.slots[0], index.ty.scalar.bits()),
                    None => (self.long(0), 64),
                };
                return Some(self.index(&operands[0], slot, bits, index.map_or(0, |index| index.1), offset));
            }
            ir::Op::Load { align, volatile, .. } => {
                return Some(self.load_with(&operands[0], ty, align, volatile));
            }
            _ => {
                self.effect(op, operands);
                return None;
            }
        };
        let slots = (0..ty.width.into()).map(|component| {
            let arguments: smallvec::SmallVec<[_; 3]> = operands.iter().map(|o| o.slots[component]).collect();
            self.compute(arithmetic, &arguments)
        });
        Some(Operand { ty, slots: slots.collect() })
    }

    fn effect(&mut self, op: &ir::Op, operands: &[Operand]) {
        let inputs: Vec<_> = operands.iter().flat_map(|operand| operand.slots.clone()).collect();
        match *op {
            ir::Op::Store { align, .. } => self.store(&operands[0], &operands[1], align),
            ir::Op::Copy { align, ref padding, .. } => {
                let (to, from) = (space_of(&operands[0]), space_of(&operands[1]));
                self.draft.written.push(inputs[1]);
                self.push(
                    Op::Copy(Box::new(CopyOp { to, from, align, padding: padding.clone() })),
                    &[],
                    &inputs,
                );
            }
            ir::Op::Fill { .. } => {
                self.draft.written.push(inputs[1]);
                self.push(Op::Fill(space_of(&operands[0])), &[], &inputs);
            }
            ir::Op::LifetimeStart(variable) => self.lifetime(Op::Begin, variable),
            ir::Op::LifetimeEnd(variable) => self.lifetime(Op::End, variable),
            ir::Op::Poison => self.push(Op::Poison, &[], &[]),
            _ => {}
        }
    }

    /// `base + index * scale + offset`, for a signed index of so many bits.
    pub fn index(&mut self, base: &Operand, index: Slot, bits: u32, scale: i64, offset: i64) -> Operand {
        let address = if let Some(index) = self.known(index) {
            match sign_extend(index, bits).wrapping_mul(scale).wrapping_add(offset) {
                0 => base.slots[0],
                offset => {
                    let offset = self.long(offset as u64);
                    self.compute(Arithmetic::add(64), &[base.slots[0], offset])
                }
            }
        } else {
            let (index, bits, signed) = match self.extensions.get(&index) {
                Some(&(narrow, signed)) => (narrow, 32, signed),
                None if bits < 32 => (self.compute(Arithmetic::SignExtend(bits, 32), &[index]), 32, true),
                None => (index, bits, true),
            };
            self.compute(Arithmetic::Index { bits, signed, scale, offset }, &[base.slots[0], index])
        };
        pointer(base.ty, address, base.slots[1])
    }

    fn check_index(
        &mut self,
        base: &Operand,
        index: &Operand,
        length: u64,
        kind: AccessKind,
        size: u64,
    ) -> Operand {
        let index = self.resize(index.slots[0], index.ty.scalar.bits(), 64, true);
        if self.known(index).is_some_and(|index| index < length) {
            return base.clone();
        }
        // A negative 32-bit index is as far out of range unextended, unless the array is huge.
        let index = match self.extensions.get(&index) {
            Some(&(narrow, true)) if length <= i32::MAX as u64 => narrow,
            _ => index,
        };
        let tag = self.slot(Class::Tag);
        let check = IndexCheck { length, kind, size, space: space_of(base) };
        self.push(Op::CheckIndex(Box::new(check)), &[tag], &[base.slots[0], base.slots[1], index]);
        pointer(base.ty, base.slots[0], tag)
    }

    /// Changes the size of an integer.
    pub fn resize(&mut self, slot: Slot, from: u32, to: u32, signed: bool) -> Slot {
        if from == to || (from < to && to <= 32 && !signed) {
            return slot;
        }
        if let (32, Some(&(narrow, _))) = (to, self.extensions.get(&slot)) {
            return narrow;
        }
        let how = if signed && from < to {
            Arithmetic::SignExtend(from, to)
        } else {
            Arithmetic::Field(from, 0, to)
        };
        let resized = self.compute(how, &[slot]);
        if to == 64 && (from == 32 || !signed) && self.known(resized).is_none() {
            self.extensions.insert(resized, (slot, signed));
        }
        resized
    }

    fn cast(&mut self, cast: CastOp, value: &Operand, ty: Type) -> Operand {
        let (from, to) = (value.ty.scalar, ty.scalar);
        let slots = value.slots.iter().copied();
        match cast {
            CastOp::AddressSpace => Operand { ty, slots: slots.collect() },
            CastOp::Bitcast => self.reinterpret(value, ty),
            CastOp::PointerToInt => {
                self.draft.escaped.push(value.slots[1]);
                Operand::new(to, [value.slots[0]])
            }
            CastOp::IntToPointer => {
                self.draft.traits.follows_pointers = true;
                pointer(ty, value.slots[0], self.tag(Tag::Unknown))
            }
            CastOp::Truncate | CastOp::ZeroExtend | CastOp::SignExtend => {
                let signed = cast == CastOp::SignExtend;
                Operand::new(to, slots.map(|slot| self.resize(slot, from.bits(), to.bits(), signed)))
            }
            _ => {
                Operand::new(to, slots.map(|slot| self.compute(Arithmetic::Convert(cast, from, to), &[slot])))
            }
        }
    }

    fn reinterpret(&mut self, value: &Operand, ty: Type) -> Operand {
        let (from, to) = (value.ty.scalar.bits(), ty.scalar.bits());
        let components = (0..u32::from(ty.width)).map(|component| {
            let first = (component * to / from) as usize;
            let Some(&lowest) = value.slots.get(first) else { return self.constant(ty.scalar, 0) };
            if to < from {
                return self.compute(Arithmetic::Field(from, component * to % from, to), &[lowest]);
            }
            let mut whole = self.resize(lowest, from, to, false);
            for (shift, &part) in (1..to / from).map(|index| index * from).zip(&value.slots[first + 1..]) {
                let (part, shift) =
                    (self.resize(part, from, to, false), self.constant(ty.scalar, shift.into()));
                let part = self.compute(Arithmetic::integer(BinaryOp::Shl, to), &[part, shift]);
                whole = self.compute(Arithmetic::integer(BinaryOp::Or, to), &[whole, part]);
            }
            whole
        });
        Operand::new(ty.scalar, components)
    }

    pub fn select(&mut self, condition: &Operand, then: &Operand, otherwise: &Operand) -> Operand {
        let slots = then.slots.iter().zip(&otherwise.slots).enumerate().map(|(component, (&yes, &no))| {
            self.choose(condition.component(component), yes, no, then.ty.scalar.bits())
        });
        Operand { ty: then.ty, slots: slots.collect() }
    }

    /// One of two slots of so many bits, or of two tags.
    pub fn choose(&mut self, condition: Slot, then: Slot, otherwise: Slot, bits: u32) -> Slot {
        match self.known(condition) {
            _ if then == otherwise => then,
            Some(known) => {
                if known == 0 {
                    otherwise
                } else {
                    then
                }
            }
            None if self.class(then) == Class::Tag => {
                let tag = self.compute(Arithmetic::Select(32), &[condition, then, otherwise]);
                self.draft.slots[tag.index()].class = Class::Tag;
                tag
            }
            None => self.compute(Arithmetic::Select(bits), &[condition, then, otherwise]),
        }
    }

    /// Whether a slot of so many bits equals a number.
    pub fn equals(&mut self, slot: Slot, bits: u32, number: u64) -> Slot {
        let number = self.input(crate::code::Input::Constant(number), Class::of_bits(bits));
        self.compute(Arithmetic::CompareInt(IntPredicate::Eq, bits), &[slot, number])
    }

    /// Checks the index of a vector's component, and says for each component whether it is the one.
    fn components_chosen(&mut self, vector: &Operand, index: &Operand, kind: AccessKind) -> Vec<Slot> {
        let index = Operand::new(index.ty.scalar, [self.defined(index.slots[0], None)]);
        let nowhere = self.splat(Type::pointer(AddressSpace::Private), 0);
        let width = u64::from(vector.ty.width);
        self.check_index(&nowhere, &index, width, kind, vector.ty.scalar.size().into());
        (0..width).map(|component| self.equals(index.slots[0], index.ty.scalar.bits(), component)).collect()
    }

    fn extract(&mut self, vector: &Operand, index: &Operand) -> Operand {
        let scalar = vector.ty.scalar;
        let mut value = self.constant(scalar, 0);
        for (chosen, &slot) in
            self.components_chosen(vector, index, AccessKind::Read).into_iter().zip(&vector.slots)
        {
            value = self.choose(chosen, slot, value, scalar.bits());
        }
        Operand::new(scalar, [value])
    }

    fn insert(&mut self, vector: &Operand, index: &Operand, value: &Operand) -> Operand {
        let chosen = Operand::new(Scalar::Bool, self.components_chosen(vector, index, AccessKind::Write));
        let everywhere = Operand::new(vector.ty.scalar, vector.slots.iter().map(|_| value.slots[0]));
        self.select(&chosen, &everywhere, vector)
    }
}

/// The kind and size of the access that the `CheckIndex` at the start of `rest` guards.
fn guarded_access(function: &ir::Function, rest: &[ir::Instruction]) -> (AccessKind, u64) {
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
