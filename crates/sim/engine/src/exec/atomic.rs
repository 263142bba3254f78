//! Atomics and fences. The atomics of one instruction take effect in the order of their lanes.

use clscope_findings::{AccessKind, Detail, KernelFault};
use smallvec::SmallVec;

use super::executor::Executor;
use super::shared::SharedAccess;
use super::transfer::zero;
use crate::check::race::AtomicEffects;
use crate::lanes::bits::low_bits;
use crate::lanes::datum::Datum;
use crate::lanes::rows::Column;
use crate::lanes::{Inactive, Lanes, MAX_LANES, Mask, Reg, RegisterFile, taint};
use crate::memory::{Elements, Request, Shape, Span, Storage, Target};
use crate::prepare::code::{
    AtomicAction, AtomicOp, Family, FenceFlags, Fenced, Instruction, MemoryOrder, MemoryScope,
    Synchronization, Synchronizer,
};

/// An atomic instruction with its registers.
struct Atomic<'a> {
    op: &'a AtomicOp,
    old: Reg,
    value: Reg,
    comparand: Reg,
    order: Reg,
    order_on_failure: Reg,
    scope: Reg,
}

/// What some lanes' atomics did to memory.
#[derive(Default)]
struct Updates {
    written: Mask,
    /// How many of the writes stored another value than was there.
    changes: usize,
}

#[inline(never)]
pub(super) fn run(executor: &mut Executor<'_>, op: &AtomicOp, instruction: &Instruction) {
    let &[address, tag, value, comparand, order, order_on_failure, scope] = instruction.inputs() else {
        unreachable!("an atomic has seven inputs")
    };
    let atomic = Atomic { op, old: instruction.to, value, comparand, order, order_on_failure, scope };
    let kind =
        if let AtomicAction::Load = op.action { AccessKind::AtomicRead } else { AccessKind::AtomicWrite };
    let also_reads = !matches!(op.action, AtomicAction::Load | AtomicAction::Store);
    let request = Request {
        also_reads,
        align: op.size,
        ..Request::new([address, tag], kind, op.space, op.size.into())
    };
    let (lanes, is_protected) = (*executor.lanes(), executor.inactive(atomic.old) == Inactive::Keep);
    let refused = executor.access(&request, &lanes, &mut |executor, target| {
        let inactive = Inactive::keep_if(is_protected || target.lanes.count != lanes.count);
        executor.batch_mut().registers.set(atomic.old, 0, &target.lanes, inactive);
        if target.storage == Storage::Private {
            return atomic.on_private(executor, target);
        }
        let changes = executor.with_shared(target, 0, op.size as usize, |access| atomic.on_shared(access));
        let activity = &mut executor.batch_mut().atomics;
        activity.has_changed_memory |= changes != 0;
        if matches!(op.action, AtomicAction::Exchange | AtomicAction::CompareExchange)
            && target.lanes.count > 1
        {
            activity.is_contended = changes * 8 < target.lanes.count;
        }
    });
    zero(executor, &[atomic.old], refused);
}

impl Atomic<'_> {
    fn on_private(&self, executor: &mut Executor<'_>, target: &Target) {
        let (plan, size) = (executor.plan(), self.op.size as usize);
        if plan.checks.memory {
            let detail =
                Detail::Kernel { fault: KernelFault::PrivateAtomic, object: plan.object(target.tag) };
            executor.check(|checkers, _| checkers.reporter().report(target.lanes.mask, detail));
        }
        let new = executor.batch().scratch(size)[0];
        executor.read(target, 0, Elements { registers: &[self.old], size }, Inactive::Keep);
        let registers = &mut executor.batch_mut().registers;
        for lane in target.lanes.mask.iter() {
            registers.set_datum(new, lane, self.outcome(registers, lane));
        }
        executor.write(target, 0, Elements { registers: &[new], size }, &[]);
    }

    /// Returns how many lanes changed memory.
    fn on_shared(&self, access: &mut SharedAccess<'_>) -> usize {
        let (target, span) = (access.target, access.span);
        access.memory.note_write(&span);
        let Some(pending) = access.checkers.before_atomics(target, &span) else { return 0 };
        let is_undefined = |reg| access.registers.undefined_lanes(reg, &span.lanes.mask).is_some();
        let has_undefined_operand = is_undefined(self.value) || is_undefined(self.comparand);
        let mut updates = Updates::default();
        if !access.tracks_definedness() {
            if target.request.kind.writes() {
                access.memory.define(&span);
            }
            self.update(access, &span, &mut updates);
        } else if has_undefined_operand || !access.memory.is_surely_defined(&span) {
            span.lanes.mask.iter().for_each(|lane| self.update_undefined(access, lane, &mut updates));
        } else {
            self.update(access, &span, &mut updates);
        }

        let (registers, written) = (&*access.registers, updates.written);
        let memory = if target.storage == Storage::Local { Fenced::Local } else { Fenced::Global };
        let operation = |lane| {
            let has_failed =
                matches!(self.op.action, AtomicAction::CompareExchange) && !written.contains(lane);
            let order = registers.get(if has_failed { self.order_on_failure } else { self.order }, lane);
            let (order, scope) =
                (MemoryOrder::from_bits(order), MemoryScope::from_bits(registers.get(self.scope, lane)));
            Synchronization { by: Synchronizer::Atomic(self.op.family), flags: memory.into(), order, scope }
        };
        let effects = AtomicEffects {
            reads: !matches!(self.op.action, AtomicAction::Store),
            written,
            changed: updates.changes != 0,
            operation: &operation,
            classes: &self.classes(span.lanes, written, registers),
        };
        access.checkers.atomics(pending, target, &span, (&effects, registers));
        updates.changes
    }

    /// Divides the lanes by whether they wrote and by their scope.
    fn classes(
        &self,
        lanes: &Lanes,
        written: Mask,
        registers: &RegisterFile,
    ) -> SmallVec<[(Lanes, AccessKind, MemoryScope); 2]> {
        let mut classes = SmallVec::new();
        if let Some(scope) =
            registers.common(self.scope, lanes).filter(|_| written.is_empty() || written == lanes.mask)
        {
            let kind = if written.is_empty() { AccessKind::AtomicRead } else { AccessKind::AtomicWrite };
            classes.push((*lanes, kind, MemoryScope::from_bits(scope)));
            return classes;
        }
        for (mut rest, kind) in
            [(lanes.mask - written, AccessKind::AtomicRead), (written, AccessKind::AtomicWrite)]
        {
            while let Some(lane) = rest.first() {
                let scope = registers.get(self.scope, lane);
                let alike = rest & registers.select(self.scope, lanes, |other| other == scope);
                let alike_lanes = if alike == lanes.mask { *lanes } else { Lanes::new(alike) };
                classes.push((alike_lanes, kind, MemoryScope::from_bits(scope)));
                rest -= alike;
            }
        }
        classes
    }

    /// Changes memory for the lanes of a span, and gives them the old values.
    fn update(&self, access: &mut SharedAccess<'_>, span: &Span<'_>, updates: &mut Updates) {
        let (memory, registers) = (access.memory.bytes(), &mut *access.registers);
        let (values, comparands) = (registers.column(self.value), registers.column(self.comparand));
        if let Lanes { count: 1, first: lane, .. } = *span.lanes {
            let (value, comparand) = (values.get(lane), comparands.get(lane));
            let (old, new) =
                memory.update(span.start(lane), span.size, |old| self.result(old, value, comparand));
            registers.set_lane(self.old, lane, old);
            updates.written |= if new.is_some() { span.lanes.mask } else { Mask::EMPTY };
            updates.changes += usize::from(new.is_some_and(|new| new != old));
            return;
        }
        if let (AtomicAction::Add(_), 4, Column::Uniform(step)) = (&self.op.action, span.size, values)
            && !matches!(span.shape, Shape::Same(_))
        {
            let (olds, &Span { offsets, skip, .. }) =
                (registers.row_mut::<u32>(self.old, Inactive::Keep), span);
            span.lanes.for_each(
                #[inline(always)]
                |lane| {
                    olds[lane] = memory
                        .update(offsets[lane] as usize + skip, 4, |old| Some(old.wrapping_add(step)))
                        .0 as u32
                },
            );
            updates.written |= span.lanes.mask;
            updates.changes += if step == 0 { 0 } else { span.lanes.count };
            return;
        }
        let (mut olds, mut unwritten, mut changes) = ([0; MAX_LANES], Mask::EMPTY, 0);
        for lane in span.lanes.mask.iter() {
            let (value, comparand) = (values.get(lane), comparands.get(lane));
            let (old, new) =
                memory.update(span.start(lane), span.size, |old| self.result(old, value, comparand));
            olds[lane] = old;
            match new {
                Some(new) => changes += usize::from(new != old),
                None => unwritten.insert(lane),
            }
        }
        registers.set_lanes(self.old, span.lanes, |lane| olds[lane]);
        updates.written |= span.lanes.mask - unwritten;
        updates.changes += changes;
    }

    /// Runs one lane's atomic where the object or an operand may be undefined.
    fn update_undefined(&self, access: &mut SharedAccess<'_>, lane: usize, updates: &mut Updates) {
        let (target, all, lanes) = (access.target, access.span, Lanes::one(lane));
        let span = Span { lanes: &lanes, shape: Shape::Same(all.start(lane) as u64), ..all };
        let old = Elements { registers: &[self.old], size: span.size };
        access.checkers.definedness().load(&access.memory, target.tag, &span, old, access.registers);
        if !target.request.kind.writes() {
            return self.update(access, &span, updates);
        }
        // Whoever sees the new value must find it defined.
        access.memory.define(&span);
        self.update(access, &span, updates);
        let outcome = self.outcome(access.registers, lane);
        if outcome.undefined != 0 {
            let mut check = access.checkers.definedness();
            check.store_atomic(&mut access.memory, (target, &span), (outcome, self.old), access.registers);
        }
    }

    /// What it stores over `old`, if anything.
    #[inline(always)]
    fn result(&self, old: u64, value: u64, comparand: u64) -> Option<u64> {
        match &self.op.action {
            AtomicAction::Load => None,
            AtomicAction::Store | AtomicAction::Exchange => Some(value),
            AtomicAction::CompareExchange => (old == comparand).then_some(value),
            AtomicAction::Update(op) | AtomicAction::Add(op) => Some(op.one(old, value, 0)),
        }
    }

    /// What the object holds after one lane's atomic, with its definedness.
    fn outcome(&self, registers: &RegisterFile, lane: usize) -> Datum {
        let [old, value, comparand] =
            [self.old, self.value, self.comparand].map(|reg| registers.datum(reg, lane));
        let bits = self.result(old.bits, value.bits, comparand.bits).unwrap_or(old.bits);
        let outcome = match &self.op.action {
            AtomicAction::Store | AtomicAction::Exchange => value,
            AtomicAction::CompareExchange if old.undefined | comparand.undefined != 0 => {
                Datum::computed(bits, [old, comparand])
            }
            AtomicAction::CompareExchange if old.bits == comparand.bits => value,
            AtomicAction::Update(op) | AtomicAction::Add(op) if old.undefined | value.undefined != 0 => {
                let undefined = taint::spread(op, [old, value, Datum::default()]);
                Datum { bits, undefined: undefined.bits, origin: undefined.origin }
            }
            _ => Datum { bits, ..old },
        };
        Datum { undefined: outcome.undefined & low_bits(self.op.size * 8), ..outcome }
    }
}

#[inline(never)]
pub(super) fn fence(executor: &mut Executor<'_>, family: Family, operands: [Reg; 3]) {
    // Work-items on other threads may rely on it, if the host's processor reorders plain accesses as Arm's do.
    std::sync::atomic::fence(std::sync::atomic::Ordering::AcqRel);
    let lanes = executor.lanes().mask;
    executor.check(|checkers, registers| {
        checkers.fences(lanes, |lane| {
            let [flags, order, scope] = operands.map(|reg| registers.get(reg, lane));
            let (order, scope) = (MemoryOrder::from_bits(order), MemoryScope::from_bits(scope));
            Synchronization { by: Synchronizer::Fence(family), flags: FenceFlags(flags), order, scope }
        });
    });
}
