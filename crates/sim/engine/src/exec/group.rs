//! What the work-items of a group or sub-group do together: start, pass barriers, run collectives and async copies, and
//! finish.

use std::ops::Range;

use clscope_ir::builtin::ExecutionScope;
use smallvec::SmallVec;

use super::async_copy;
use super::builtins::run_collective;
use super::context::{Context, ThreadState};
use super::executor::Executor;
use super::observer::Subject;
use super::sub_group;
use super::team::Team;
use crate::check::divergence::{Arrival, SyncPoint};
use crate::lanes::bits::low_bits;
use crate::lanes::datum::Datum;
use crate::lanes::{Inactive, Lanes, Mask};
use crate::observe::Event;
use crate::prepare::code::{CollectiveOp, GroupAction, SiteId};

/// The members of one group or sub-group that are at one sync point.
pub(crate) struct Participants {
    /// All the members of that group or sub-group.
    pub members: Range<usize>,
    /// Those that have come, as the index of a batch and its lanes. There is at least one.
    pub arrived: SmallVec<[(usize, Mask); 4]>,
    /// The lanes of a sub-group that take part from another barrier with the same mask.
    pub companions: Mask,
}

impl Participants {
    /// The batch and lane of each that has come.
    fn each(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.arrived.iter().flat_map(|&(batch, lanes)| lanes.iter().map(move |lane| (batch, lane)))
    }

    /// The batch and lane of the first member that has arrived. It performs the operations of the whole
    /// group.
    fn leader(&self) -> (usize, usize) {
        self.each().next().unwrap_or_default()
    }
}

/// A team, while none of its batches is running.
pub(crate) struct Groups<'g, 'a> {
    pub context: &'a Context<'a>,
    pub thread: &'g mut ThreadState,
    pub team: &'g mut Team,
}

impl Groups<'_, '_> {
    /// Tells the observer that the groups are about to start.
    pub fn begin(&mut self) {
        self.announce(0..self.team.state.groups.len(), Event::GroupBegin);
    }

    /// Tells the checks and the observer that all work-items have finished.
    pub fn end(&mut self) {
        self.executor(0, Mask::EMPTY, 0).check(|checkers, _| checkers.finish_team());
        self.announce(0..self.team.state.groups.len(), Event::GroupEnd);
    }

    /// Passes a barrier at which every member of the team waits, with the same uniform inputs.
    pub fn pass_barrier(&mut self, point: SyncPoint<'_>) {
        let barrier = point.barrier(&self.team.batches[0].registers, 0);
        self.announce(0..self.team.state.groups.len(), |group| Event::Barrier {
            group,
            flags: barrier.flags.0,
        });
        let groups: SmallVec<[_; 4]> = self.team.groups(self.context.plan()).collect();
        self.executor(0, Mask::EMPTY, point.instruction.site).check(|checkers, _| {
            checkers.all_arrive();
            checkers.barrier(groups.into_iter(), barrier);
        });
        self.team.state.printed.next_phase();
    }

    /// Performs the operation at a sync point for the members that have arrived, even if some are missing.
    pub fn perform(&mut self, point: SyncPoint<'_>, participants: &Participants) {
        let ((leader, lane), site) = (participants.leader(), point.instruction.site);
        let (inputs, is_whole_group) =
            (point.instruction.inputs(), point.op.scope == ExecutionScope::WorkGroup);
        self.check_arrival(point, participants);
        match point.op.action {
            GroupAction::Barrier => {
                let barrier = point.barrier(&self.team.batches[leader].registers, lane);
                let members = participants.members.clone();
                if is_whole_group {
                    let index = members.start / self.context.plan().geometry.group_size;
                    self.announce(index..index + 1, |group| Event::Barrier { group, flags: barrier.flags.0 });
                }
                let masks = point.masks(&self.team.batches[leader].registers, participants.arrived[0].1);
                self.executor(leader, Mask::EMPTY, site).check(|checkers, _| match &masks[..] {
                    [] => checkers.barrier([members].into_iter(), barrier),
                    masks => {
                        masks.iter().for_each(|&it| checkers.masked_barrier(members.clone(), it, barrier))
                    }
                });
            }
            GroupAction::Collective(op, bits) => self.run_collective(point, participants, op, bits),
            GroupAction::SubGroup(op, bits) => {
                let lanes = participants.arrived[0].1;
                sub_group::perform(&mut self.executor(leader, lanes, site), point, op, bits);
            }
            GroupAction::AsyncCopy(copy) => {
                let event =
                    async_copy::start(&mut self.executor(leader, Mask::one(lane), site), copy, inputs);
                for &(batch, lanes) in &participants.arrived {
                    self.team.batches[batch].registers.set(
                        point.instruction.to,
                        event,
                        &Lanes::new(lanes),
                        Inactive::Keep,
                    );
                }
            }
            GroupAction::Wait(space) => {
                let mut lists = Vec::new();
                for &(batch, lanes) in &participants.arrived {
                    lists.extend(async_copy::read_events(
                        &mut self.executor(batch, lanes, site),
                        space,
                        inputs,
                    ));
                }
                let mut executor = self.executor(leader, Mask::one(lane), site);
                executor.check(|checkers, _| checkers.wait_for_copies(point.op, lane, &lists));
            }
        }
        if is_whole_group {
            self.team.state.printed.next_phase();
        }
    }

    /// Acts for some lanes of a batch at a site.
    pub fn executor(&mut self, batch: usize, lanes: Mask, site: SiteId) -> Executor<'_> {
        Executor::new(self.context, self.thread, self.team, batch).acting_for(lanes, site)
    }

    fn check_arrival(&mut self, point: SyncPoint<'_>, participants: &Participants) {
        let (plan, (leader, lane)) = (self.context.plan(), participants.leader());
        let came = |batch| {
            participants.arrived.iter().find(|came| came.0 == batch).map_or(Mask::EMPTY, |came| came.1)
        };
        let absent = plan.geometry.lanes_of(participants.members.clone()).find_map(|(index, lanes)| {
            let batch = &self.team.batches[index];
            let awaited = point.awaited(lanes, came(index), &batch.registers, batch.flow.live());
            let lane = (awaited - came(index) - participants.companions).first()?;
            let elsewhere = batch.flow.arrived().iter().find(|arrived| arrived.1.contains(lane));
            Some((
                batch.first_member + lane,
                elsewhere.map(|arrived| SyncPoint::at(plan.code, arrived.0).instruction.site),
            ))
        });
        self.executor(leader, Mask::one(lane), point.instruction.site).check_team(|checkers, batches| {
            let arrived = batches
                .iter()
                .enumerate()
                .map(|(index, batch)| (batch.first_member, &batch.registers, came(index)));
            let arrived: SmallVec<[_; 4]> = arrived.filter(|(.., lanes)| !lanes.is_empty()).collect();
            checkers.arrive(&Arrival {
                point,
                members: participants.members.clone(),
                arrived: &arrived,
                absent,
            });
        });
    }

    /// Computes a collective whose result has components of the given number of bits. Members that have not
    /// arrived count as 0.
    fn run_collective(
        &mut self,
        point: SyncPoint<'_>,
        participants: &Participants,
        op: CollectiveOp,
        bits: u32,
    ) {
        let mut executor = self.executor(0, Mask::EMPTY, point.instruction.site);
        let origin = executor.check(|checkers, _| checkers.definedness().result_of_call());
        let (plan, batches) = (self.context.plan(), &mut self.team.batches);
        let (arguments, outputs) = (point.arguments(), point.instruction.outputs());
        let position =
            |batch: usize, lane: usize| batch * plan.geometry.width + lane - participants.members.start;
        let mut columns =
            vec![vec![Datum::default(); participants.members.len()]; arguments.len() + outputs.len()];
        let (given, results) = columns.split_at_mut(arguments.len());
        for (column, &argument) in given.iter_mut().zip(arguments) {
            for (batch, lane) in participants.each() {
                column[position(batch, lane)] = batches[batch].registers.datum(argument, lane);
            }
        }
        run_collective(op, given, results, Datum { bits: 0, undefined: !0, origin });
        let undefinable = if plan.checks.uninitialized { low_bits(bits) } else { 0 };
        for (column, &output) in results.iter().zip(outputs) {
            for (batch, lane) in participants.each() {
                let Datum { bits: value, undefined, origin } = column[position(batch, lane)];
                let result =
                    Datum { bits: value & low_bits(bits), undefined: undefined & undefinable, origin };
                batches[batch].registers.set_datum(output, lane, result);
            }
        }
    }

    /// Tells the observer, if there is one, of an event for each of the team's groups with these indices.
    fn announce(&mut self, groups: Range<usize>, event: impl Fn([u64; 3]) -> Event<'static>) {
        if self.context.observer.is_some() {
            for index in groups {
                let event = event(self.team.state.groups[index].id);
                self.executor(0, Mask::EMPTY, 0).announce(&event, Subject::default());
            }
        }
    }
}
