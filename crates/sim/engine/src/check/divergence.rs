//! Finds barriers, collectives and async copies that work-items do not reach together.
//!
//! Every function that can reach such an operation is inlined, so each call path to one is a block of its own.
//! Each loop around one counts its iterations. The work-items of a group have met properly if all wait at the same
//! block, with the same counts and the same uniform arguments. Here, for example, all reach the barrier, but not in
//! the same iteration:
//!
//! ```c
//! for (int i = 0; i < 2; i++)
//!   if (i == get_local_id(0) % 2) barrier(CLK_LOCAL_MEM_FENCE);
//! ```
//!
//! After a divergence the group goes on, but what it does then follows from that fault. So the group's races
//! and further divergences are not reported until it has passed a barrier properly again.
//!
//! The non-uniform functions of sub-groups need not be reached by all work-items, so only their arguments are
//! compared.
//!
//! If a `goto` enters a loop in the middle, the iterations are counted from that entry.

use std::ops::Range;

use clscope_findings::{Detail, Divergence, SyncKind};
use clscope_ir::builtin::{Attendance, ExecutionScope};
use smallvec::SmallVec;

use super::reporter::Reporter;
use crate::lanes::{Lanes, Mask, Reg, RegisterFile};
use crate::prepare::code::{
    BlockId, Code, FenceFlags, GroupAction, GroupOp, Instruction, MemoryOrder, MemoryScope, Op, SiteId,
    Synchronization, Synchronizer,
};

/// An operation at which work-items wait for each other. It is alone in its block.
#[derive(Clone, Copy)]
pub(crate) struct SyncPoint<'c> {
    pub block: BlockId,
    pub instruction: &'c Instruction,
    pub op: &'c GroupOp,
}

impl<'c> SyncPoint<'c> {
    pub fn at(code: &'c Code, block: BlockId) -> Self {
        let instruction = &code.blocks[block as usize].instructions[0];
        let Op::Group(op) = &instruction.op else { unreachable!("work-items wait only at group operations") };
        Self { block, instruction, op }
    }

    pub fn arguments(self) -> &'c [Reg] {
        &self.instruction.inputs()[..self.op.arguments]
    }

    /// The barrier here, with the arguments that a lane gives.
    pub fn barrier(self, registers: &RegisterFile, lane: usize) -> Synchronization {
        let [flags, scope] = [0, 1].map(|index| registers.get(self.instruction.from[index], lane));
        Synchronization {
            by: Synchronizer::Barrier(self.op.scope),
            flags: FenceFlags(flags),
            order: MemoryOrder::AcqRel,
            scope: MemoryScope::from_bits(scope),
        }
    }

    /// The lanes among `members` that must reach this point before it can be passed. `arrived` are the lanes
    /// that have reached it, and `live` those that have not finished.
    pub fn awaited(self, members: Mask, arrived: Mask, registers: &RegisterFile, live: Mask) -> Mask {
        match self.op.attendance {
            Attendance::All => members,
            Attendance::Active => arrived,
            Attendance::Named => {
                let named = self.masks(registers, arrived).iter().fold(0, |all, mask| all | mask);
                let first = members.first().unwrap_or(0);
                (members & live).filter(|lane| named.unbounded_shr((lane - first) as u32) & 1 != 0)
            }
        }
    }

    /// The different sets of ids in the sub-group that some lanes name as participants, if the operation has a mask.
    pub fn masks(self, registers: &RegisterFile, lanes: Mask) -> SmallVec<[u64; 4]> {
        let mut masks = SmallVec::new();
        if self.op.attendance == Attendance::Named {
            for mask in lanes.iter().map(|lane| registers.get(self.arguments()[2], lane)) {
                masks.extend((!masks.contains(&mask)).then_some(mask));
            }
        }
        masks
    }

    fn iteration_counts(self) -> &'c [Reg] {
        &self.instruction.inputs()[self.op.arguments..]
    }

    /// The inputs on which all participants must agree: the iteration counts, and then some arguments.
    pub fn uniform_inputs(self) -> impl Iterator<Item = Reg> + 'c {
        let arguments = self.op.uniform.iter().map(move |&index| self.arguments()[index]);
        self.iteration_counts().iter().copied().chain(arguments)
    }
}

/// The members of a group or sub-group that have reached a sync point, when none of the others can still come.
pub(crate) struct Arrival<'a> {
    pub point: SyncPoint<'a>,
    /// All the members that should have come.
    pub members: Range<usize>,
    /// One entry for each batch from which members have arrived: the batch's first member, its registers, and
    /// the lanes that have arrived.
    pub arrived: &'a [(usize, &'a RegisterFile, Mask)],
    /// The first member that has not come, and the site at which it waits unless it has finished.
    pub absent: Option<(usize, Option<SiteId>)>,
}

/// Which groups of a team have diverged since their last proper barrier.
#[derive(Default)]
pub(crate) struct DivergenceCheck {
    /// By the group's index in the team.
    has_diverged: Vec<bool>,
}

impl DivergenceCheck {
    pub(super) fn start(&mut self, groups: usize) {
        self.has_diverged.clear();
        self.has_diverged.resize(groups, false);
    }

    pub(super) fn has_diverged(&self, group: usize) -> bool {
        self.has_diverged[group]
    }

    /// Hears that every group of the team has passed a barrier properly.
    pub(super) fn all_met(&mut self, reporter: &mut Reporter<'_>) {
        self.has_diverged.fill(false);
        reporter.log.confirm(reporter.plan.geometry.groups_of(reporter.position.team));
    }

    /// Judges an arrival. The reporter is at the sync point, in the batch of the first member that has come.
    pub(super) fn arrive(&mut self, arrival: &Arrival<'_>, reporter: &mut Reporter<'_>) {
        let (Some(lane), true) = (arrival.arrived[0].2.first(), reporter.plan.checks.divergence) else {
            return;
        };
        let (op, group) = (arrival.point.op, arrival.members.start / reporter.plan.geometry.group_size);
        match find(arrival, reporter) {
            Some(divergence) => self.report(op, lane, divergence, reporter),
            None if op.scope == ExecutionScope::WorkGroup => {
                let number = reporter.group_of(lane);
                reporter.log.confirm(number..number + 1);
                self.has_diverged[group] &= !matches!(op.action, GroupAction::Barrier);
            }
            None => {}
        }
    }

    /// Reports that the group of a lane has diverged, unless it had already.
    pub(super) fn report(
        &mut self,
        op: &GroupOp,
        lane: usize,
        divergence: Divergence,
        reporter: &mut Reporter<'_>,
    ) {
        let group = (reporter.position.first_member + lane) / reporter.plan.geometry.group_size;
        if !reporter.plan.checks.divergence || std::mem::replace(&mut self.has_diverged[group], true) {
            return;
        }
        reporter.log.withdraw(reporter.group_of(lane));
        let sync = match (&op.action, op.scope) {
            (_, ExecutionScope::SubGroup) => SyncKind::SubGroup,
            (GroupAction::Barrier, _) => SyncKind::Barrier,
            (GroupAction::Collective(..) | GroupAction::SubGroup(..), _) => SyncKind::Collective,
            (GroupAction::AsyncCopy(_) | GroupAction::Wait(_), _) => SyncKind::AsyncCopy,
        };
        reporter
            .report(Mask::one(lane), Detail::Divergence { sync, operation: op.name.to_string(), divergence });
    }
}

fn find(arrival: &Arrival<'_>, reporter: &Reporter<'_>) -> Option<Divergence> {
    let (plan, point, site) = (reporter.plan, arrival.point, arrival.point.instruction.site);
    let site_of =
        |member, site: Option<SiteId>| plan.site(site, plan.geometry.locate(reporter.position.team, member));
    if let Some((member, elsewhere)) = arrival.absent {
        let location = |site: SiteId| plan.location_of(site);
        if elsewhere.map(location) == Some(location(site)) {
            return Some(Divergence::CallPath { other: site_of(member, elsewhere) });
        }
        let arrived = arrival.arrived.iter().map(|(.., lanes)| lanes.count() as u64).sum();
        let (expected, absent) = (arrival.members.len() as u64, Some(site_of(member, elsewhere)));
        return Some(Divergence::Missing { arrived, expected, absent });
    }
    let (_, leader, leading_lanes) = arrival.arrived[0];
    point.uniform_inputs().enumerate().find_map(|(index, reg)| {
        let value = leader.get(reg, leading_lanes.first()?);
        let member = arrival.arrived.iter().find_map(|&(first_member, registers, lanes)| {
            Some(first_member + registers.select(reg, &Lanes::new(lanes), |other| other != value).first()?)
        })?;
        let other = site_of(member, Some(site));
        let is_count = index < point.iteration_counts().len();
        Some(if is_count { Divergence::Iteration { other } } else { Divergence::Arguments { other } })
    })
}
