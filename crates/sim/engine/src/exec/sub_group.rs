//! The operations of sub-groups, which run for all the sub-groups of a batch at once.
//!
//! Each is a sync point. A sub-group never straddles two batches, so its lanes usually reach the point
//! together and pass it at once. Otherwise they wait there until the rest of the sub-group waits too or has
//! finished, and the lanes at the earliest point go on first. Those are the *active* work-items of the
//! specification. The active sets therefore do not depend on the order in which lanes run. They are those of
//! a device whose work-items reconverge as soon as they can.

use std::ops::Range;

use clscope_builtins::collective::Combiner;
use clscope_ir::builtin::{Attendance, ExecutionScope, Extent};
use smallvec::SmallVec;

use super::builtins::{fold, fold_data};
use super::executor::Executor;
use crate::check::divergence::SyncPoint;
use crate::lanes::bits::low_bits;
use crate::lanes::datum::Datum;
use crate::lanes::rows::Column;
use crate::lanes::taint::Undefined;
use crate::lanes::{Inactive, Lanes, MAX_LANES, Mask, Reg, RegisterFile};
use crate::prepare::code::{GroupAction, SubGroupOp};

/// The lanes of each sub-group that has an active one.
type SubGroups = SmallVec<[Range<usize>; 32]>;

fn sub_groups(executor: &Executor<'_>) -> SubGroups {
    executor.plan().geometry.sub_groups(executor.batch().first_member, executor.lanes().mask).collect()
}

fn union(sub_groups: &SubGroups) -> Mask {
    sub_groups.iter().fold(Mask::EMPTY, |all, lanes| all | Mask::range(lanes.clone()))
}

/// Performs a sub-group's operation for the active lanes, if they need not wait for other lanes and have met
/// properly.
pub(super) fn try_pass(executor: &mut Executor<'_>, point: SyncPoint<'_>) -> bool {
    if point.op.scope != ExecutionScope::SubGroup {
        return false;
    }
    let (sub_groups, batch, lanes) = (sub_groups(executor), executor.batch(), executor.lanes());
    let members = union(&sub_groups);
    let awaited = match point.op.attendance {
        Attendance::All => batch.present,
        Attendance::Active => batch.flow.on_the_way_to(&executor.plan().code.blocks, point.block, members),
        Attendance::Named => batch.flow.live(),
    };
    let agrees = |reg: Reg| {
        let column = batch.registers.column(reg);
        matches!(column, Column::Uniform(_))
            || sub_groups.iter().all(|range| {
                let mut values = active_in(lanes, range).map(|lane| column.get(lane));
                values.next().is_none_or(|first| values.all(|value| value == first))
            })
    };
    if !((awaited - lanes.mask) & members).is_empty() || !point.uniform_inputs().all(agrees) {
        return false;
    }
    executor.set_site(point.instruction.site);
    match point.op.action {
        GroupAction::SubGroup(op, bits) => {
            let is_protected = |&output: &Reg| executor.inactive(output) == Inactive::Keep;
            let inactive = Inactive::keep_if(point.instruction.outputs().iter().any(is_protected));
            Exchange { point, sub_groups, bits, inactive }.run(executor, op);
            true
        }
        GroupAction::Barrier => pass_barrier(executor, point, &sub_groups),
        GroupAction::Collective(..) | GroupAction::AsyncCopy(_) | GroupAction::Wait(_) => false,
    }
}

/// Performs the operation for lanes that have waited at it.
pub(super) fn perform(executor: &mut Executor<'_>, point: SyncPoint<'_>, op: SubGroupOp, bits: u32) {
    Exchange { point, sub_groups: sub_groups(executor), bits, inactive: Inactive::Keep }.run(executor, op);
}

/// Passes one barrier for all the sub-groups. Returns false if they may have different flags or leave lanes out,
/// because each then needs a barrier of its own.
fn pass_barrier(executor: &mut Executor<'_>, point: SyncPoint<'_>, sub_groups: &SubGroups) -> bool {
    let (batch, lane) = (executor.batch(), executor.lanes().first);
    if point.arguments()[..2].iter().any(|&reg| batch.registers.uniform(reg).is_none()) {
        return false;
    }
    let (barrier, first) = (point.barrier(&batch.registers, lane), batch.first_member);
    let is_partial = |&mask: &u64| mask as u32 != u32::MAX;
    if barrier.flags.0 != 0 && point.masks(&batch.registers, executor.lanes().mask).iter().any(is_partial) {
        return false;
    }
    let members = sub_groups.iter().map(|lanes| first + lanes.start..first + lanes.end);
    executor.check(|checkers, _| checkers.barrier(members, barrier));
    true
}

#[inline(always)]
fn active_in<'l>(lanes: &'l Lanes, range: &Range<usize>) -> impl Iterator<Item = usize> + use<'l> {
    let is_dense = lanes.is_dense();
    (range.start.max(lanes.first)..range.end.min(lanes.end))
        .filter(move |&lane| is_dense || lanes.mask.contains(lane))
}

/// One run of an operation that gives lanes the values of others.
struct Exchange<'c> {
    point: SyncPoint<'c>,
    sub_groups: SubGroups,
    /// The size of the result's components.
    bits: u32,
    inactive: Inactive,
}

impl Exchange<'_> {
    fn run(&self, executor: &mut Executor<'_>, op: SubGroupOp) {
        match op {
            SubGroupOp::Meet => {}
            SubGroupOp::Shuffle => self.shuffle(executor),
            SubGroupOp::Ballot => self.ballot(executor),
            SubGroupOp::Fold(extent, combiner) => self.fold(executor, extent, combiner),
        }
    }

    fn shuffle(&self, executor: &mut Executor<'_>) {
        let (outputs, arguments) = (self.point.instruction.outputs(), self.point.arguments());
        let (index, (values, defaults)) = (arguments[0], arguments[1..].split_at(outputs.len()));
        let (batch, lanes) = executor.active();
        let (mut sources, mut missing, ids) = ([0u8; MAX_LANES], Mask::EMPTY, batch.registers.column(index));
        for range in &self.sub_groups {
            for lane in active_in(lanes, range) {
                let source = range.start + ids.get(lane).min(MAX_LANES as u64) as usize;
                let exists = source < range.end && lanes.mask.contains(source);
                sources[lane] = if exists { source } else { lane } as u8;
                if !exists {
                    missing.insert(lane);
                }
            }
        }

        let registers = &mut batch.registers;
        let unknown = registers.undefined_lanes(index, &lanes.mask).unwrap_or_default();
        for (&output, &value) in outputs.iter().zip(values) {
            let (column, mut gathered) = (registers.column(value), [0; MAX_LANES]);
            lanes.for_each(|lane| gathered[lane] = column.get(sources[lane].into()));
            self.write(registers, output, lanes, &gathered);
            if let Some(tainted) = registers.undefined_lanes(value, &lanes.mask) {
                for lane in lanes.mask.filter(|lane| tainted.contains(sources[lane].into())).iter() {
                    registers.set_datum(output, lane, registers.datum(value, sources[lane].into()));
                }
            }
        }
        for (&output, &default) in outputs.iter().zip(defaults) {
            missing.iter().for_each(|lane| registers.set_datum(output, lane, registers.datum(default, lane)));
        }
        if defaults.is_empty() && !missing.is_empty() {
            self.leave_undefined(executor, missing);
        }
        let registers = &mut executor.batch_mut().registers;
        for lane in unknown.iter() {
            let origin = registers.datum(index, lane).origin.computed();
            let undefined = Undefined { bits: low_bits(self.bits), origin };
            outputs.iter().for_each(|&output| registers.set_undefined(output, Mask::one(lane), undefined));
        }
    }

    /// Gives some lanes the result that the specification leaves undefined.
    #[inline(never)]
    fn leave_undefined(&self, executor: &mut Executor<'_>, lanes: Mask) {
        // If work-items that had to arrive are missing, a divergence has been reported, and that explains
        // their missing values.
        let absent = (executor.batch().present - executor.lanes().mask) & union(&self.sub_groups);
        let is_reported = self.point.op.attendance == Attendance::All && !absent.is_empty();
        let origin = executor.check(|checkers, _| checkers.definedness().result_of_call());
        let is_checked = executor.plan().checks.uninitialized && !is_reported;
        let undefined = Undefined { bits: if is_checked { low_bits(self.bits) } else { 0 }, origin };
        let registers = &mut executor.batch_mut().registers;
        for &output in self.point.instruction.outputs() {
            registers.set(output, 0, &Lanes::new(lanes), Inactive::Keep);
            registers.set_undefined(output, lanes, undefined);
        }
    }

    fn ballot(&self, executor: &mut Executor<'_>) {
        let (predicate, (batch, lanes)) = (self.point.arguments()[0], executor.active());
        let registers = &mut batch.registers;
        let passing = registers.select(predicate, lanes, |value| value != 0);
        let unknown = registers.undefined_lanes(predicate, &lanes.mask);
        for (word, &output) in self.point.instruction.outputs().iter().enumerate() {
            let word_of = |set: Mask, range: &Range<usize>| (set.bits(range.clone()) >> (32 * word)) as u32;
            let mut words = [0; MAX_LANES];
            for range in &self.sub_groups {
                words[range.clone()].fill(word_of(passing, range).into());
            }
            self.write(registers, output, lanes, &words);
            for (range, unknown) in self.sub_groups.iter().zip(unknown.into_iter().cycle()) {
                let bits = word_of(unknown, range);
                if bits != 0 {
                    let blamed = range.start + 32 * word + bits.trailing_zeros() as usize;
                    let origin = registers.datum(predicate, blamed).origin.computed();
                    let own = lanes.mask & Mask::range(range.clone());
                    registers.set_undefined(output, own, Undefined { bits: bits.into(), origin });
                }
            }
        }
    }

    fn fold(&self, executor: &mut Executor<'_>, extent: Extent, combiner: Combiner) {
        let (&[value, cluster], output) = (self.point.arguments(), self.point.instruction.to) else {
            unreachable!("a fold has a value and the size of a cluster")
        };
        let (batch, lanes) = executor.active();
        let registers = &mut batch.registers;
        let cluster_sizes = registers.column(cluster);
        let clusters = self.sub_groups.iter().flat_map(|range| {
            let size = active_in(lanes, range).next().map_or(1, |lane| cluster_sizes.get(lane));
            let size = size.clamp(1, MAX_LANES as u64) as usize;
            range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
        });
        let clusters: SubGroups = clusters.collect();

        if registers.undefined_lanes(value, &lanes.mask).is_some() {
            for range in &clusters {
                let mut data: Vec<_> =
                    active_in(lanes, range).map(|lane| registers.datum(value, lane)).collect();
                fold_data(extent, combiner, &mut data);
                for (lane, datum) in active_in(lanes, range).zip(data) {
                    let undefined = datum.undefined & low_bits(self.bits);
                    registers.set_datum(output, lane, Datum { undefined, ..datum });
                }
            }
            return;
        }
        let (column, identity) = (registers.column(value), combiner.identity());
        let (mut packed, mut results) = ([0; MAX_LANES], [0; MAX_LANES]);
        for range in &clusters {
            let filled = active_in(lanes, range).zip(&mut packed).map(|(lane, to)| *to = column.get(lane));
            let count = filled.count();
            fold(extent, identity, |x, y| combiner.combine(x, y), &mut packed[..count]);
            active_in(lanes, range).zip(&packed).for_each(|(lane, &total)| results[lane] = total);
        }
        self.write(registers, output, lanes, &results);
    }

    /// Gives the active lanes defined values.
    #[inline(always)]
    fn write(&self, registers: &mut RegisterFile, output: Reg, lanes: &Lanes, values: &[u64; MAX_LANES]) {
        if registers.is_wide(output) {
            let row = registers.row_mut(output, self.inactive);
            lanes.for_each(|lane| row[lane] = values[lane]);
        } else {
            let row = registers.row_mut(output, self.inactive);
            lanes.for_each(|lane| row[lane] = values[lane] as u32);
        }
        registers.set_defined(output, &lanes.mask, self.inactive);
    }
}
