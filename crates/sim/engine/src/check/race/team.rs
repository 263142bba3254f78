//! The race detector's state for one team, and the events that it hears of.

use std::ops::Range;

use clscope_findings::AccessKind;

use super::class::{Accessor, Class};
use super::clocks::TeamShape;
use super::compare::{Comparison, Pages};
use super::conflict::{Conflict, Conflicts};
use super::launch::{AtomicsLock, LaunchRaces, Limit};
use super::members::AtomicEvent;
use super::order::TeamOrder;
use super::partial_barriers::Named;
use super::replay::Replay;
use super::retention::Retention;
use super::shadow::{LocalPage, PAGE};
use crate::check::plan::LaunchPlan;
use crate::lanes::geometry::Geometry;
use crate::lanes::{Lanes, MAX_LANES, Mask};
use crate::memory::{Backing, Part, Payload, Shape, Span};
use crate::prepare::code::{FenceFlags, Fenced, MemoryScope, Synchronization};

/// The accesses of one instruction to local or global memory.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub span: &'a Span<'a>,
    /// The index in the team of the member in lane 0.
    pub first_member: usize,
    /// The number of its access site.
    pub site: u32,
    pub memory: Fenced,
    /// Absent for local memory.
    pub backing: Option<&'a Backing>,
    pub is_guess: bool,
}

/// What the atomics of one instruction did. They took effect in the order of their lanes.
pub(crate) struct AtomicEffects<'a> {
    /// False for stores.
    pub reads: bool,
    /// The lanes that wrote. A compare-and-exchange that fails is only a load.
    pub written: Mask,
    /// Whether any of the writes stored a value other than the one that was there.
    pub changed: bool,
    /// Each lane's order and scope.
    pub operation: &'a dyn Fn(usize) -> Synchronization,
    /// The lanes, divided by their kind of access and their scope.
    pub classes: &'a [(Lanes, AccessKind, MemoryScope)],
}

pub(crate) struct TeamRaces {
    order: TeamOrder,
    /// Each member's part of a stamp, padded so that every batch has a whole row.
    who: Vec<u64>,
    local: Vec<LocalPage>,
    local_size: usize,
    conflicts: Conflicts,
    /// The kind of operation that is making the present non-atomic accesses.
    accessor: Accessor,
    /// The table for spans whose lanes all have one offset.
    offsets: Box<[u64; MAX_LANES]>,
}

impl Default for TeamRaces {
    fn default() -> Self {
        let (order, who, local, local_size, conflicts) = Default::default();
        Self {
            order,
            who,
            local,
            local_size,
            conflicts,
            accessor: Accessor::Plain,
            offsets: Box::new([0; MAX_LANES]),
        }
    }
}

impl TeamRaces {
    /// Prepares for a launch whose teams each have `local_size` bytes of local memory.
    pub fn enter(&mut self, plan: &LaunchPlan<'_>, local_size: usize) {
        self.local_size = local_size;
        self.local.resize_with(local_size.div_ceil(PAGE), LocalPage::default);
        self.conflicts = Conflicts::new(plan);
    }

    /// Starts over for the team with this number.
    pub fn start(&mut self, launch: &LaunchRaces, geometry: &Geometry, team: u64) {
        let (groups, &Geometry { group_size, sub_group_size, .. }) = (geometry.groups_of(team), geometry);
        let shape = TeamShape { groups: (groups.end - groups.start) as usize, group_size, sub_group_size };
        self.order.reset(&launch.order, team, shape);
        self.local.iter_mut().for_each(LocalPage::clear);
        let (stamps, members) = (launch.order.stamps, shape.groups * group_size);
        self.who.resize(members + MAX_LANES, 0);
        for (group, row) in groups.zip(self.who[..members].chunks_mut(group_size)) {
            let (mut who, step) = (stamps.who(group, 0), stamps.who(0, 1));
            for member in row {
                *member = who;
                who = who.wrapping_add(step);
            }
        }
    }

    /// The limit that has been reached, if one has. From then on the detector must be told of nothing more.
    #[inline]
    pub fn limit(&self, launch: &LaunchRaces) -> Option<Limit> {
        if self.order.clocks.has_run_out() {
            return Some(Limit::Clock);
        }
        (launch.order.budget().is_exhausted() | self.order.budget().is_exhausted()).then_some(Limit::Memory)
    }

    /// Hears which lanes of the batch that starts with this member are active, where sub-groups run in lock-step.
    pub fn activate(&mut self, first_member: usize, lanes: Mask) {
        self.order.activate(lanes.iter().map(|lane| first_member + lane));
    }

    /// Hears that some lanes begin an instruction that can race or synchronize.
    #[inline(always)]
    pub fn begin_instruction(&mut self, launch: &LaunchRaces, first_member: usize, lanes: &Mask) {
        if launch.in_lock_step && self.accessor != Accessor::AsyncCopy {
            self.order.step(&launch.order, lanes.iter().map(|lane| first_member + lane));
        }
    }

    #[inline]
    pub fn read(&mut self, launch: &LaunchRaces, access: &Access<'_>) {
        self.begin_instruction(launch, access.first_member, &access.span.lanes.mask);
        let class =
            Class::new(if access.is_guess { Accessor::Guess } else { self.accessor }, AccessKind::Read);
        self.compare(launch, access, access.span.lanes, class, None, &mut |_| {});
    }

    /// Hears of a plain write, and calls `perform` for each part of it when that may be stored.
    #[inline]
    pub fn write(
        &mut self,
        launch: &LaunchRaces,
        access: &Access<'_>,
        (payload, replay): (Payload<'_>, &Replay),
        perform: &mut dyn FnMut(Part),
    ) {
        self.begin_instruction(launch, access.first_member, &access.span.lanes.mask);
        let class = Class::new(self.accessor, AccessKind::Write);
        self.compare(launch, access, access.span.lanes, class, Some((payload, replay)), perform);
    }

    pub fn atomics(
        &mut self,
        launch: &LaunchRaces,
        (mut lock, replay): (AtomicsLock<'_>, &Replay),
        access: &Access<'_>,
        effects: &AtomicEffects<'_>,
    ) {
        let (span, can_race) = (access.span, launch.can_atomics_race(access.backing));
        self.begin_instruction(launch, access.first_member, &span.lanes.mask);
        let synchronizes = launch.order.passes_through(access.memory);
        if synchronizes && can_race && !effects.written.is_empty() {
            // A write that carries a release gets a clock of its own, which tells it from its work-item's
            // other accesses.
            self.order.clocks.tick();
        }
        // An atomic is compared before it acquires anything, because in another run it could have come before
        // the release. Atomics that cannot race are recorded only so that they can be undone.
        for (lanes, kind, scope) in effects.classes.iter().filter(|_| can_race || replay.saves()) {
            // No scope is wider than the work-group for local memory.
            let scope = if *scope >= access.memory.widest_scope() { MemoryScope::Device } else { *scope };
            self.compare(
                launch,
                access,
                lanes,
                Class::new(Accessor::Atomic(scope), *kind),
                None,
                &mut |_| {},
            );
        }
        let base = access.backing.map_or(0, |backing| backing.allocation.address());
        let events = span.lanes.mask.iter().map(|lane| AtomicEvent {
            member: access.first_member + lane,
            address: base + span.start(lane) as u64,
            operation: (effects.operation)(lane),
            reads: effects.reads,
            writes: effects.written.contains(lane),
            can_race,
        });
        if synchronizes {
            self.order.atomics(&launch.order, lock.0.as_deref_mut(), events);
        }
    }

    /// Hears of the fences of some members.
    pub fn fences(&mut self, launch: &LaunchRaces, fences: impl Iterator<Item = (usize, Synchronization)>) {
        self.order.fences(&launch.order, fences);
    }

    /// Hears that each of some groups or sub-groups, given by their members, has passed a barrier.
    pub fn barrier(
        &mut self,
        launch: &LaunchRaces,
        participants: impl Iterator<Item = Range<usize>>,
        mut barrier: Synchronization,
    ) {
        if launch.global_flag_orders_images && barrier.flags.has(Fenced::Global) {
            barrier.flags = FenceFlags(barrier.flags.0 | Fenced::Image as u64);
        }
        let clock = self.order.clocks.for_barrier();
        participants.for_each(|members| self.order.barrier(&launch.order, members, barrier, clock));
    }

    /// Hears that the `named` members of a sub-group have passed a barrier without the others.
    pub fn partial_barrier(
        &mut self,
        launch: &LaunchRaces,
        who: (Range<usize>, Named),
        barrier: Synchronization,
    ) {
        self.order.partial_barrier(&launch.order, who, barrier);
    }

    /// Hears that the accesses up to [`Self::end_copy`] are an async copy of the team's group with this index.
    /// Returns the number by which [`Self::wait_for_copy`] knows the copy.
    pub fn begin_copy(&mut self, group: usize) -> u64 {
        self.accessor = Accessor::AsyncCopy;
        self.order.clocks.start_copy(group)
    }

    pub fn end_copy(&mut self) {
        self.accessor = Accessor::Plain;
        self.order.clocks.tick();
    }

    pub fn wait_for_copy(&mut self, launch: &LaunchRaces, group: usize, copy: u64) {
        self.order.finish_copy(&launch.order, group, copy);
    }

    #[inline]
    pub fn has_conflicts(&self) -> bool {
        !self.conflicts.is_empty()
    }

    /// The conflicts that have been found since the last call.
    pub fn take_conflicts(&mut self) -> Vec<Conflict> {
        self.conflicts.take()
    }

    #[inline(always)]
    fn compare(
        &mut self,
        launch: &LaunchRaces,
        access: &Access<'_>,
        lanes: &Lanes,
        class: Class,
        write: Option<(Payload<'_>, &Replay)>,
        perform: &mut dyn FnMut(Part),
    ) {
        let (Access { first_member, memory, backing, .. }, mut span) = (*access, *access.span);
        let can_race = !matches!(class.accessor(), Accessor::Atomic(_)) || launch.can_atomics_race(backing);
        let retention = match class.accessor() {
            _ if can_race && launch.order.orders(memory) => Retention::All,
            Accessor::AsyncCopy => Retention::OwnGroup,
            _ if launch.has_sub_group_scope => Retention::SubGroups,
            _ => Retention::Groups,
        };
        if can_race {
            self.order.note_access(memory);
        }
        let (shape, are_groups_alike) =
            (self.order.clocks.shape(), self.order.clocks.are_groups_alike(memory));
        let (ends, mut lanes) = (std::cell::OnceCell::new(), lanes);
        if let Shape::Same(offset) = span.shape {
            // The first and the last lane are as far apart as any two, so they can stand for all.
            if write.is_none() && retention != Retention::All && are_groups_alike && lanes.count > 2 {
                lanes = ends.get_or_init(|| Lanes::new(Mask::one(lanes.first) | Mask::one(lanes.end - 1)));
            }
            lanes.for_each(|lane| self.offsets[lane] = offset);
            span.offsets = &self.offsets;
        }
        let (mut pages, memory_size) = match backing {
            Some(backing) => {
                let to_save = write.is_some_and(|(_, replay)| replay.saves()).then_some(&*backing.allocation);
                (Pages::Shared(launch.shadow(backing), to_save), backing.allocation.size())
            }
            None => (Pages::Local(&mut self.local), self.local_size),
        };
        let mut comparison = Comparison {
            launch: &launch.order,
            when: launch.order.stamps.when(self.order.clocks.for_access(), access.site),
            order: &mut self.order,
            conflicts: &mut self.conflicts,
            memory,
            memory_size,
            class,
            retention,
            who: self.who[first_member..].first_chunk().expect("`who` is padded"),
            span,
            excused: write.map(|(payload, _)| payload).filter(|_| !launch.uniform_writes),
            in_lock_step: launch.in_lock_step,
        };
        if are_groups_alike {
            let settled = comparison.order.clocks.group_settled(0, memory);
            return comparison.run(&mut pages, lanes, settled, perform);
        }
        // A team of several groups has one batch, so a lane is a member.
        for group in lanes.first / shape.group_size..lanes.end.div_ceil(shape.group_size) {
            let own = lanes.mask & Mask::range(group * shape.group_size..(group + 1) * shape.group_size);
            let settled = comparison.order.clocks.group_settled(group, memory);
            comparison.run(&mut pages, &Lanes::new(own), settled, perform);
        }
    }
}
