//! Happens-before for the work-items of one team.
//!
//! It has two parts. [`Clocks`] gives the order that program order, barriers and waits make, which the stamps of two
//! accesses are enough to judge. [`Members`] gives what atomics and fences add, which needs a search of the graph.

use std::ops::Range;

use clscope_ir::builtin::ExecutionScope;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::class::{Accessor, Class};
use super::clocks::{Clocks, TeamShape};
use super::graph::{Covered, Effort, Graph, Graphs, Node, PriorAccess, Searches, Undecided};
use super::lock_step::{Items, LockStep};
use super::members::{AtomicEvent, Members, Objects};
use super::partial_barriers::{Named, PartialBarriers};
use super::routes::Route;
use super::stamp::Stamps;
use crate::check::plan::LaunchPlan;
use crate::memory::Budget;
use crate::prepare::code::{FenceFlags, Fenced, MemoryOrder, MemoryScope, Synchronization, Synchronizer};

/// The part of the order that all teams of a launch share.
pub(super) struct LaunchOrder {
    pub stamps: Stamps,
    routes: SmallVec<[Route; 4]>,
    /// The fence flags of the memories whose accesses some route can order.
    ordered: u64,
    groups_per_team: u64,
    has_atomic_stores: bool,
    /// Held while an instruction's atomics take effect, so that they are ordered here as they are in memory. It
    /// is taken before any page of the shadow, and `graph` after.
    objects: Mutex<Objects>,
    graph: Mutex<Graph>,
    budget: Budget,
}

impl LaunchOrder {
    pub fn new(plan: &LaunchPlan<'_>, stamps: Stamps, routes: SmallVec<[Route; 4]>, budget: Budget) -> Self {
        Self {
            stamps,
            ordered: routes.iter().fold(0, |flags, route| flags | route.orders as u64),
            routes,
            groups_per_team: plan.geometry.groups_per_team as u64,
            has_atomic_stores: plan.code.effects.has_atomic_stores,
            objects: Mutex::default(),
            graph: Mutex::default(),
            budget,
        }
    }

    /// The budget for what lasts as long as the launch.
    #[inline]
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Whether atomics can order the accesses to this memory.
    #[inline]
    pub fn orders(&self, memory: Fenced) -> bool {
        self.ordered & memory as u64 != 0
    }

    /// Whether the atomics on this memory can order anything.
    #[inline]
    pub fn passes_through(&self, memory: Fenced) -> bool {
        self.routes.iter().any(|route| route.through == memory)
    }

    /// Takes the lock that keeps other threads from running atomics on this memory, if those can order
    /// anything.
    pub fn lock_objects(&self, memory: Fenced) -> Option<MutexGuard<'_, Objects>> {
        (memory == Fenced::Global && self.passes_through(memory)).then(|| self.objects.lock())
    }
}

/// How an earlier access stands to the present one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    /// Program order, a barrier or a wait puts it first, or the two are atomics of inclusive scope.
    Ordered,
    /// The present work-item has acquired it.
    Acquired(Covered),
    Concurrent,
    /// It belongs to an async copy that has not been waited for.
    InFlight,
}

/// Whom a barrier can order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BarrierRole {
    /// Only the work-items that wait at it.
    MeetingOnly,
    /// Other work-items too, because it also serves as a fence for later atomics.
    AsFence,
}

/// The graph of a team's local memory, and the budget for all that lasts only as long as the team.
#[derive(Default)]
struct LocalGraph {
    graph: Graph,
    budget: Budget,
}

impl LocalGraph {
    fn with<'a>(&'a mut self, launch: &'a LaunchOrder) -> Graphs<'a> {
        Graphs::new((&mut self.graph, &self.budget), (&launch.graph, &launch.budget))
    }
}

/// The order of one team's accesses.
#[derive(Default)]
pub(super) struct TeamOrder {
    pub clocks: Clocks,
    team: u64,
    first_group: u64,
    members: Members,
    lock_step: LockStep,
    partial_barriers: PartialBarriers,
    local: LocalGraph,
    /// For local and for global memory.
    searches: [Searches; 2],
    /// A cache of the last view that was found to cover all of one group's accesses to a memory at one clock.
    wholly_covered: Option<(Node, Fenced, u64, u64, Class)>,
}

impl TeamOrder {
    pub fn reset(&mut self, launch: &LaunchOrder, team: u64, shape: TeamShape) {
        self.clocks.reset(shape, launch.stamps.last_clock());
        (self.team, self.first_group) = (team, team * launch.groups_per_team);
        self.lock_step.reset();
        self.partial_barriers.reset();
        self.local.budget = Budget::new(launch.budget.limit());
        if !launch.routes.is_empty() {
            self.members.reset(team, &launch.routes, launch.has_atomic_stores);
            self.wholly_covered = None;
            self.local.graph.clear();
            self.searches.iter_mut().for_each(Searches::clear);
        }
    }

    /// The budget for what lasts only as long as this team.
    #[inline]
    pub fn budget(&self) -> &Budget {
        &self.local.budget
    }

    /// Notes that a member has made an access which a release may have to cover.
    #[inline]
    pub fn note_access(&mut self, memory: Fenced) {
        self.members.note_access(memory, self.clocks.now());
    }

    /// Passes a barrier of the members of one group or sub-group. `clock` comes from [`Clocks::for_barrier`].
    pub fn barrier(
        &mut self,
        launch: &LaunchOrder,
        members: Range<usize>,
        barrier: Synchronization,
        clock: u64,
    ) {
        self.pass_barrier(launch, members, (barrier, BarrierRole::AsFence), clock);
    }

    /// Passes a barrier for all memories of only the `named` members of a sub-group.
    pub fn partial_barrier(
        &mut self,
        launch: &LaunchOrder,
        (members, named): (Range<usize>, Named),
        barrier: Synchronization,
    ) {
        let clock = self.clocks.for_barrier();
        self.partial_barriers.pass(self.clocks.shape().sub_group_of(members.start), named, clock);
        // A release covers whole sub-groups, so where atomics order a memory the others count as having come.
        let flags = FenceFlags(barrier.flags.0 & launch.ordered);
        self.barrier(launch, members, Synchronization { flags, ..barrier }, clock);
    }

    fn pass_barrier(
        &mut self,
        launch: &LaunchOrder,
        members: Range<usize>,
        (barrier, role): (Synchronization, BarrierRole),
        clock: u64,
    ) {
        let Synchronizer::Barrier(among) = barrier.by else { return };
        for memory in Fenced::ALL.into_iter().filter(|&memory| barrier.flags.has(memory)) {
            // The scope argument does not apply to local memory.
            let scope = if memory == Fenced::Local { among.into() } else { barrier.scope.min(among.into()) };
            let step = self.clocks.shape().size_of(scope);
            for start in members.clone().step_by(step) {
                self.clocks.settle(start, scope, memory, clock);
                if launch.orders(memory) {
                    let (together, coverage) =
                        (start..members.end.min(start + step), self.clocks.coverage(start, memory, clock));
                    let graphs = &mut self.local.with(launch);
                    let fence = (role == BarrierRole::AsFence).then_some(barrier);
                    self.members.meet(graphs, self.clocks.shape(), together, (fence, memory), coverage);
                }
            }
        }
    }

    /// Notes that some members, in rising order, are the active ones of their sub-groups, which run in lock-step.
    pub fn activate(&mut self, members: impl Iterator<Item = usize>) {
        self.clocks.tick();
        let (shape, mut members) = (self.clocks.shape(), members.peekable());
        while let Some(&member) = members.peek() {
            let (all, mut active): (_, Items) = (shape.sub_group_around(member), 0);
            while let Some(member) = members.next_if(|member| all.contains(member)) {
                active |= 1 << (member - all.start);
            }
            self.lock_step.activate(shape.sub_group_of(member), active, self.clocks.now());
        }
    }

    /// Orders all that the sub-groups of some members have done before the instruction that these now begin.
    #[cold]
    pub fn step(&mut self, launch: &LaunchOrder, members: impl Iterator<Item = usize>) {
        let barrier = Synchronization {
            by: Synchronizer::Barrier(ExecutionScope::SubGroup),
            flags: FenceFlags(Fenced::ALL.into_iter().fold(0, |flags, memory| flags | memory as u64)),
            order: MemoryOrder::AcqRel,
            scope: MemoryScope::SubGroup,
        };
        let (shape, clock, mut done) = (self.clocks.shape(), self.clocks.tick(), 0..0);
        for member in members {
            if !done.contains(&member) {
                done = shape.sub_group_around(member);
                // This barrier is no fence, so it passes nothing on to the work-items of other sub-groups.
                self.pass_barrier(launch, done.clone(), (barrier, BarrierRole::MeetingOnly), clock);
            }
        }
    }

    /// Passes the fences of some members.
    pub fn fences(&mut self, launch: &LaunchOrder, fences: impl Iterator<Item = (usize, Synchronization)>) {
        if !launch.routes.is_empty() {
            let graphs = &mut self.local.with(launch);
            fences.for_each(|(member, fence)| self.members.fence(graphs, &self.clocks, member, fence));
            self.clocks.tick();
        }
    }

    /// Notes the atomics of one instruction. `objects` comes from [`LaunchOrder::lock_objects`].
    pub fn atomics(
        &mut self,
        launch: &LaunchOrder,
        objects: Option<&mut Objects>,
        events: impl Iterator<Item = AtomicEvent>,
    ) {
        if self.members.atomics(&mut self.local.with(launch), &self.clocks, objects, events) {
            self.clocks.tick();
        }
    }

    /// Ends the async copy that a group started at the clock `started`.
    pub fn finish_copy(&mut self, launch: &LaunchOrder, group: usize, started: u64) {
        self.clocks.finish_copy(group, started);
        for memory in [Fenced::Local, Fenced::Global].into_iter().filter(|&memory| launch.orders(memory)) {
            self.note_access(memory);
            let mut graphs = self.local.with(launch);
            let (graph, budget) = graphs.of(memory);
            graph.finish_copy(self.team, started, self.clocks.now(), budget);
        }
    }

    /// What the work-item that makes the access `new` has acquired.
    pub fn view(&self, launch: &LaunchOrder, memory: Fenced, new: u64) -> Node {
        if launch.orders(memory) {
            self.members.view(self.member_of(launch.stamps, new), memory)
        } else {
            Node::EMPTY
        }
    }

    /// Whether one view includes another.
    pub fn includes(&mut self, launch: &LaunchOrder, memory: Fenced, view: Node, other: Node) -> bool {
        view == other
            || self.local.with(launch).of(memory).0.includes(view, other, &mut self.searches[memory.index()])
    }

    /// Compares an earlier access with one that a member is making.
    pub fn compare(
        &mut self,
        launch: &LaunchOrder,
        memory: Fenced,
        old: (u64, Class),
        new: (u64, Class),
        effort: Effort,
    ) -> Result<Relation, Undecided> {
        let (stamps, shape) = (launch.stamps, self.clocks.shape());
        let by_clocks = self.compare_clocks(stamps, memory, old, new);
        let view =
            if by_clocks == Relation::Concurrent { self.view(launch, memory, new.0) } else { Node::EMPTY };
        if view == Node::EMPTY {
            return Ok(by_clocks);
        }
        let (group, item) = (stamps.group(old.0), stamps.item(old.0));
        // The work-items of a group usually made their accesses together, and are read back together.
        let question = (view, memory, group, stamps.clock(old.0), old.1);
        if self.wholly_covered == Some(question) {
            return Ok(Relation::Acquired(Covered::WholeGroup));
        }
        let first_member = (group % launch.groups_per_team) as usize * shape.group_size;
        let sub_group = first_member + (item & !(shape.sub_group_size - 1));
        let access = PriorAccess {
            team: group / launch.groups_per_team,
            clock: stamps.clock(old.0),
            member: first_member + item,
            sub_group: sub_group..(first_member + shape.group_size).min(sub_group + shape.sub_group_size),
            group: first_member..first_member + shape.group_size,
            is_async_copy: old.1.accessor() == Accessor::AsyncCopy,
        };
        let searches = &mut self.searches[memory.index()];
        let covered = self.local.with(launch).of(memory).0.covers(view, &access, effort, searches)?;
        if covered == Some(Covered::WholeGroup) {
            self.wholly_covered = Some(question);
        }
        Ok(covered.map_or(Relation::Concurrent, Relation::Acquired))
    }

    /// Compares the two accesses by program order, barriers and waits alone, leaving out what the present
    /// work-item has acquired.
    fn compare_clocks(
        &self,
        stamps: Stamps,
        memory: Fenced,
        old: (u64, Class),
        new: (u64, Class),
    ) -> Relation {
        let (distance, clock) = (stamps.distance(old.0, new.0), stamps.clock(old.0));
        if distance == MemoryScope::Device {
            return if old.1.shared_scope(new.1) == distance {
                Relation::Ordered
            } else {
                Relation::Concurrent
            };
        }
        let (group, shape) = (self.group_of(stamps, new.0), self.clocks.shape());
        if old.1.accessor() == Accessor::AsyncCopy {
            let is_in_flight = old.0 != new.0 && self.clocks.is_in_flight(group, clock);
            return if is_in_flight { Relation::InFlight } else { Relation::Ordered };
        }
        // An async copy is made by its whole group, so it counts as an access by another member of that
        // group.
        let distance = match new.1.accessor() {
            Accessor::AsyncCopy if shape.group_size > shape.sub_group_size => MemoryScope::WorkGroup,
            Accessor::AsyncCopy if shape.group_size > 1 => MemoryScope::SubGroup,
            _ => distance,
        };
        let is_ordered = distance <= old.1.shared_scope(new.1)
            || clock <= self.clocks.group_settled(group, memory)
            || (distance <= MemoryScope::SubGroup
                && (self.is_settled_in_sub_group(self.member_of(stamps, new.0), memory, clock)
                    || self.have_met(stamps, old.0, new.0)));
        if is_ordered { Relation::Ordered } else { Relation::Concurrent }
    }

    /// Whether what a member's sub-group did at a clock happens before what the member does now.
    fn is_settled_in_sub_group(&self, member: usize, memory: Fenced, clock: u64) -> bool {
        let shape = self.clocks.shape();
        let id = member - shape.first_in(member, MemoryScope::SubGroup);
        clock <= self.clocks.sub_group_settled(member, memory)
            && !self.lock_step.is_on_other_side(shape.sub_group_of(member), clock, id)
    }

    /// Whether partial barriers order two accesses by one sub-group.
    fn have_met(&self, stamps: Stamps, old: u64, new: u64) -> bool {
        let shape = self.clocks.shape();
        let id = |stamp| stamps.item(stamp) & (shape.sub_group_size - 1);
        let sub_group = shape.sub_group_of(self.member_of(stamps, new));
        self.partial_barriers.orders(sub_group, (id(old), stamps.clock(old)), id(new))
    }

    /// The index in the team of a stamp's group, which must be one of the team's.
    fn group_of(&self, stamps: Stamps, stamp: u64) -> usize {
        (stamps.group(stamp) - self.first_group) as usize
    }

    fn member_of(&self, stamps: Stamps, stamp: u64) -> usize {
        self.group_of(stamps, stamp) * self.clocks.shape().group_size + stamps.item(stamp)
    }
}
