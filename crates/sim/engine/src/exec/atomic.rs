//! Runs atomics and fences.

use clscope_findings::{AccessKind, Use};

use super::access::{Place, Request, Shape, Target};
use super::batch::Batch;
use super::shared::{Span, memory};
use crate::bit_set::low_bits;
use crate::check::order::{AtomicEvent, Fenced};
use crate::check::stamp::Reach;
use crate::check::undefined;
use crate::code::{AtomicAction, AtomicOp, Instruction, Reg};
use crate::emit::Datum;
use crate::lanes::{Lanes, MAX_LANES, Mask};

/// The registers of an atomic instruction.
#[derive(Clone, Copy)]
struct Operands {
    old: Reg,
    value: Reg,
    comparand: Reg,
    /// On success and on failure.
    orders: [Reg; 2],
    scope: Reg,
}

impl AtomicAction {
    /// What it stores over `old`, if anything.
    #[inline(always)]
    fn result(&self, old: u64, value: u64, comparand: u64) -> Option<u64> {
        match self {
            Self::Load => None,
            Self::Store | Self::Exchange => Some(value),
            Self::CompareExchange => (old == comparand).then_some(value),
            Self::Update(op) => Some(op.one(old, value, 0)),
        }
    }

    /// What the object holds afterwards, with its definedness.
    fn outcome(&self, old: Datum, value: Datum, comparand: Datum) -> Datum {
        let bits = self.result(old.bits, value.bits, comparand.bits).unwrap_or(old.bits);
        match self {
            Self::Store | Self::Exchange => value,
            Self::CompareExchange if old.undefined | comparand.undefined != 0 => {
                Datum::computed(bits, [old, comparand])
            }
            Self::CompareExchange if old.bits == comparand.bits => value,
            Self::Update(op) if old.undefined | value.undefined != 0 => {
                let undefined = undefined::spread(op, [old, value, Datum::default()]);
                Datum { bits, undefined: undefined.bits, origin: undefined.origin }
            }
            _ => Datum { bits, ..old },
        }
    }
}

impl Batch<'_> {
    #[inline(never)]
    pub(super) fn atomic(&mut self, op: &AtomicOp, instruction: &Instruction) {
        let &[address, tag, value, comparand, order, failure_order, scope] = instruction.inputs() else {
            return;
        };
        let operands =
            Operands { old: instruction.to, value, comparand, orders: [order, failure_order], scope };
        let kind =
            if let AtomicAction::Load = op.action { AccessKind::AtomicRead } else { AccessKind::AtomicWrite };
        let (size, lanes) = (op.size.into(), self.lanes);
        let also_reads = !matches!(op.action, AtomicAction::Load | AtomicAction::Store);
        let request =
            Request { also_reads, align: op.size, ..Request::new([address, tag], kind, op.space, size) };
        let protected = self.keeps(operands.old);
        let refused = self.access(&request, &lanes, &mut |batch, target| {
            batch.state.registers.set(
                operands.old,
                0,
                &target.lanes,
                protected || target.lanes.count != lanes.count,
            );
            batch.atomic_on(op, operands, target);
        });
        self.zero(&[operands.old], refused);
    }

    fn atomic_on(&mut self, op: &AtomicOp, operands: Operands, target: &Target) {
        let size = op.size as usize;
        if target.place == Place::Private {
            let new = self.state.scratch(0, size == 8);
            self.read(target, 0, size, &[operands.old], true);
            for lane in target.lanes.mask.iter() {
                let outcome = self.outcome(op, operands, lane);
                self.state.registers.set_datum(new, lane, outcome);
            }
            return self.write(target, 0, size, &[new], &[]);
        }

        if target.request.kind.writes() && !self.context.may_write(target) {
            return;
        }
        let span = Span { target, skip: 0, size };
        let registers = &self.state.registers;
        let reach = match registers.common(operands.scope, &target.lanes) {
            Some(scope) => Reach::of_scope(scope),
            None => Reach::Device,
        };
        let tainted = [operands.value, operands.comparand]
            .map(|reg| registers.undefined_lanes(reg, &target.lanes.mask));
        self.track(span, reach, None);
        self.tabulate(target);
        if self.context.checks.uninitialized && !target.quiet {
            if tainted != [None; 2] || !self.is_surely_defined(span) {
                return target
                    .lanes
                    .mask
                    .iter()
                    .for_each(|lane| self.atomic_with_care(op, operands, target, lane, reach));
            }
        } else if !matches!(op.action, AtomicAction::Load) {
            self.define(span);
        }
        self.perform(op, operands, target, reach);
    }

    fn outcome(&self, op: &AtomicOp, operands: Operands, lane: usize) -> Datum {
        let [old, value, comparand] = [operands.old, operands.value, operands.comparand]
            .map(|reg| self.state.registers.datum(reg, lane));
        let outcome = op.action.outcome(old, value, comparand);
        Datum { undefined: outcome.undefined & low_bits(op.size * 8), ..outcome }
    }

    /// Runs one lane's atomic where the object or an operand may be undefined.
    fn atomic_with_care(
        &mut self,
        op: &AtomicOp,
        operands: Operands,
        all: &Target,
        lane: usize,
        reach: Reach,
    ) {
        let (offset, size) = (self.offset(all, lane), op.size as usize);
        let target = Target { lanes: Lanes::one(lane), shape: Shape::Same(offset), ..*all };
        let span = Span { target: &target, skip: 0, size };
        self.read_definedness(span, size, &[operands.old]);
        if let (Place::Global(_), false) = (target.place, matches!(op.action, AtomicAction::Load)) {
            // Whoever sees the new value must find it defined.
            self.define(span);
        }
        self.perform(op, operands, &target, reach);
        if let AtomicAction::Load = op.action {
            return;
        }
        let outcome = self.outcome(op, operands, lane);
        if target.place == Place::Local {
            self.team.local.undefined[offset as usize..][..size]
                .copy_from_slice(&outcome.undefined.to_le_bytes()[..size]);
        } else if outcome.undefined != 0 {
            let (access, object) =
                (self.describe_access(&target.request, lane), self.context.object(target.tag));
            self.report_undefined(Mask::one(lane), outcome.origin.computed(), Use::Store { access, object });
            self.forgive(operands.old, Mask::one(lane));
        }
    }

    /// Changes memory lane by lane, and tells the ordering and the schedule.
    fn perform(&mut self, op: &AtomicOp, operands: Operands, target: &Target, reach: Reach) {
        let (team, state, size) = (&mut *self.team, &mut *self.state, op.size as usize);
        let memory = memory(self.context, &mut team.local.bytes, target.place);
        let (offsets, shared) = (&self.workspace.offsets[target.table()], target.place != Place::Local);
        // Holding the lock makes each atomic and its place in the ordering one step.
        let mut releases = self.context.rules.releases.as_ref().map(|releases| releases.lock());
        let (mut changes, mut published) = (0, false);
        let mut olds = [0; MAX_LANES];
        let registers = &state.registers;
        let (values, comparands) = (registers.column(operands.value), registers.column(operands.comparand));
        for lane in target.lanes.mask.iter() {
            let (value, comparand) = (values.get(lane), comparands.get(lane));
            let (old, new) = memory
                .update(offsets[lane] as usize, size, shared, |old| op.action.result(old, value, comparand));
            olds[lane] = old;
            changes += usize::from(new.is_some_and(|new| new != old));
            if let Some(releases) = &mut releases {
                let failed = matches!(op.action, AtomicAction::CompareExchange) && new.is_none();
                let event = AtomicEvent {
                    member: state.first_member + lane,
                    address: registers.get(target.request.pointer[0], lane),
                    space: if shared { Fenced::Global } else { Fenced::Local },
                    reads: !matches!(op.action, AtomicAction::Store),
                    writes: new.is_some(),
                    order: registers.get(operands.orders[usize::from(failed)], lane),
                    reach,
                    legacy: op.legacy,
                };
                published |= team.order.atomic(releases, &event);
            }
        }
        state.registers.set_lanes(operands.old, &target.lanes, |lane| olds[lane]);
        if published {
            team.order.tick();
        }
        state.schedule.changed |= changes != 0;
        team.changed_global |= changes != 0 && self.context.steers(target.place);
        if matches!(op.action, AtomicAction::Exchange | AtomicAction::CompareExchange)
            && target.lanes.count > 1
        {
            state.schedule.contended = changes * 8 < target.lanes.count;
        }
    }

    #[inline(never)]
    pub(super) fn fence(&mut self, operands: [Reg; 3]) {
        let Some(releases) = &self.context.rules.releases else { return };
        let mut releases = releases.lock();
        for lane in self.lanes.mask.iter() {
            let [flags, order, scope] = operands.map(|reg| self.state.registers.get(reg, lane));
            self.team.order.fence(
                &mut releases,
                self.state.first_member + lane,
                flags,
                order,
                Reach::of_scope(scope),
            );
        }
        self.team.order.tick();
    }
}
