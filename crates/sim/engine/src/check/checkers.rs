//! The state of all the checks, and the one place where they are told of what a kernel does.

use std::ops::Range;
use std::sync::OnceLock;

use clscope_findings::{AccessKind, AsyncFault, Detail, Divergence, RaceScope, Use};

use super::aliasing::{AliasCheck, Aliases};
use super::async_copy::PendingCopies;
use super::definedness::{DefinednessCheck, StoreNotes};
use super::divergence::{Arrival, DivergenceCheck};
use super::footprint::Footprints;
use super::guards::{GuardCheck, OwnWrites};
use super::hang::HangDetector;
use super::log::Log;
use super::origins::Origins;
use super::plan::LaunchPlan;
use super::race::{
    self, AtomicEffects, AtomicsLock, KnownReads, LaunchRaces, Limit, Named, Replay, TeamRaces,
};
use super::reporter::{Position, Reporter};
use super::results::{ResultCheck, Results};
use super::undefined_stores::{self, Store};
use crate::lanes::datum::Datum;
use crate::lanes::{Mask, RegisterFile};
use crate::memory::{Backing, Elements, Part, Payload, SharedMemory, Span, Storage, Target};
use crate::prepare::code::{Fenced, GroupOp, MemoryScope, Synchronization};

/// The state that all threads of a launch share.
pub(crate) struct LaunchChecks<'a> {
    pub plan: LaunchPlan<'a>,
    pub replay: Replay,
    pub aliases: Aliases,
    races: Option<LaunchRaces>,
    /// Set if the race detector has given up.
    race_limit: OnceLock<Limit>,
}

impl<'a> LaunchChecks<'a> {
    pub fn new(plan: LaunchPlan<'a>, memory_limit: usize) -> Self {
        let race_limit = OnceLock::new();
        let races = LaunchRaces::new(&plan, memory_limit).inspect_err(|&limit| _ = race_limit.set(limit));
        Self {
            aliases: Aliases::new(&plan),
            plan,
            replay: Replay::default(),
            races: races.unwrap_or_default(),
            race_limit,
        }
    }

    /// Whether reads of a backing can skip both the race detector and the check of aliasing.
    #[inline]
    pub fn is_race_free(&self, backing: &Backing) -> bool {
        (!backing.written || self.races.is_none()) && !self.aliases.exist()
    }

    /// Puts back what the launch wrote, once a replay has been decided and all threads have stopped.
    pub fn undo(&self) {
        if let Some(races) = &self.races {
            self.plan
                .objects
                .backings()
                .filter(|backing| backing.written)
                .for_each(|backing| races.restore(backing));
        }
    }

    /// The finding that says a check has reached a limit and stopped, if one has.
    pub fn unchecked(&self) -> Option<Detail> {
        self.race_limit.get().map(|&limit| limit.into())
    }
}

/// The state for one team.
#[derive(Default)]
pub(crate) struct TeamChecks {
    pub hang: HangDetector,
    races: TeamRaces,
    divergence: DivergenceCheck,
    copies: PendingCopies,
    own_writes: OwnWrites,
}

impl TeamChecks {
    /// Prepares for a launch whose teams each have `local_size` bytes of local memory.
    pub fn enter(&mut self, plan: &LaunchPlan<'_>, local_size: usize) {
        self.races.enter(plan, local_size);
    }

    /// Resets the state for the team numbered `team`, which has `groups` work-groups.
    pub fn start(&mut self, launch: &LaunchChecks<'_>, team: u64, groups: usize) {
        self.hang = HangDetector::default();
        if let Some(races) = &launch.races {
            self.races.start(races, &launch.plan.geometry, team);
        }
        self.divergence.start(groups);
        self.copies.clear();
        self.own_writes.clear();
    }
}

/// The state for one thread.
#[derive(Default)]
pub(crate) struct ThreadChecks {
    pub log: Log,
    pub footprints: Footprints,
    aliasing: AliasCheck,
    origins: Origins,
    results: Results,
    stores: StoreNotes,
    known_reads: KnownReads,
}

impl ThreadChecks {
    /// Takes in the results of another thread.
    pub fn absorb(&mut self, other: Self) {
        self.log.absorb(other.log);
        self.footprints.absorb(&other.footprints);
    }
}

/// All the checks, while one batch is at one instruction.
pub(crate) struct Checkers<'a> {
    launch: &'a LaunchChecks<'a>,
    team: &'a mut TeamChecks,
    thread: &'a mut ThreadChecks,
    position: Position<'a>,
}

impl<'a> Checkers<'a> {
    #[inline(always)]
    pub fn new(
        launch: &'a LaunchChecks<'a>,
        team: &'a mut TeamChecks,
        thread: &'a mut ThreadChecks,
        position: Position<'a>,
    ) -> Self {
        Self { launch, team, thread, position }
    }

    #[inline(always)]
    pub fn plan(&self) -> &'a LaunchPlan<'a> {
        &self.launch.plan
    }

    #[inline(always)]
    pub fn reporter(&mut self) -> Reporter<'_> {
        Reporter { plan: &self.launch.plan, position: self.position, log: &mut self.thread.log }
    }

    #[inline(always)]
    pub fn definedness(&mut self) -> DefinednessCheck<'_> {
        let ThreadChecks { log, origins, results, stores, .. } = self.thread;
        DefinednessCheck {
            reporter: Reporter { plan: &self.launch.plan, position: self.position, log },
            origins,
            results,
            stores,
        }
    }

    #[inline(always)]
    pub fn results(&mut self) -> ResultCheck<'_> {
        let ThreadChecks { log, results, .. } = self.thread;
        ResultCheck { reporter: Reporter { plan: &self.launch.plan, position: self.position, log }, results }
    }

    #[inline(always)]
    pub fn guards(&mut self) -> GuardCheck<'_> {
        let reporter =
            Reporter { plan: &self.launch.plan, position: self.position, log: &mut self.thread.log };
        GuardCheck { reporter, own_writes: &mut self.team.own_writes }
    }

    /// Hears that a write has stored undefined bits, after its bytes were marked as defined. The bytes in
    /// `padding` are allowed to be undefined.
    #[inline(never)]
    pub fn undefined_write(
        &mut self,
        memory: &mut SharedMemory<'_>,
        (target, span): (&Target, &Span<'_>),
        (from, padding): (Elements<'_>, &[Range<u64>]),
        registers: &mut RegisterFile,
    ) {
        // Local memory keeps undefined bits only if definedness is checked. Otherwise, as in global memory, a
        // marked result must be reported when it is stored.
        if matches!(memory, SharedMemory::Global(_)) || !self.plan().checks.uninitialized {
            self.results().stored(target, from, span.lanes.mask, registers);
        }
        match memory {
            SharedMemory::Local(_) => DefinednessCheck::store_local(memory, span, from, registers),
            SharedMemory::Global(allocation) => {
                let store = Store { target, span, from, padding };
                undefined_stores::judge(&mut self.definedness(), (allocation, store), registers);
            }
        }
    }

    #[inline(always)]
    fn note_aliased(&mut self, target: &Target, span: &Span<'_>, kind: AccessKind) {
        if self.launch.aliases.exist() {
            let reporter =
                &mut Reporter { plan: &self.launch.plan, position: self.position, log: &mut self.thread.log };
            self.thread.aliasing.access(&self.launch.aliases, (target.tag, span, kind), reporter);
        }
    }

    /// Hears of a plain read of local or global memory.
    #[inline(always)]
    pub fn read(&mut self, target: &Target, span: &Span<'_>, registers: &RegisterFile) {
        let backing = self.backing(span);
        backing.inspect(|backing| self.thread.footprints.note(backing, span, AccessKind::Read));
        self.note_aliased(target, span, AccessKind::Read);
        if let Some(races) = self.races_for(target, backing) {
            self.team.races.read(races, &self.race_access(target, span, backing));
            self.report_races(target, registers);
        }
    }

    /// Hears of a plain write, and calls `perform` for each part of it when that may be stored. Returns false if
    /// nothing was stored, because the launch is being undone.
    #[inline(always)]
    pub fn write(
        &mut self,
        target: &Target,
        span: &Span<'_>,
        (payload, registers): (Payload<'_>, &RegisterFile),
        mut perform: impl FnMut(Part),
    ) -> bool {
        let backing = self.backing(span);
        let races = self.races_for(target, backing);
        if let Some(backing) = backing {
            // Undoing a launch relies on the race shadow, so a write that bypasses the shadow rules out a
            // replay.
            if races.is_none() && !self.launch.replay.try_disable() {
                return false;
            }
            self.thread.footprints.note(backing, span, AccessKind::Write);
            self.note_aliased(target, span, AccessKind::Write);
            if backing.steers {
                self.team.hang.note_write(|| payload.changes(span));
            }
        }
        match races {
            Some(races) => {
                let access = self.race_access(target, span, backing);
                self.team.races.write(races, &access, (payload, &self.launch.replay), &mut perform);
                self.report_races(target, registers);
            }
            None => perform(Part::Lanes(span.lanes.first..span.lanes.end)),
        }
        true
    }

    /// Hears that atomics are about to take effect. The caller passes the result to [`Self::atomics`]
    /// afterwards. If it returns nothing, they must not take effect, because the launch is being undone.
    pub fn before_atomics(&mut self, target: &Target, span: &Span<'_>) -> Option<PendingAtomics<'a>> {
        let (backing, races) = (self.backing(span), self.races());
        let is_checked = self.races_for(target, backing).is_some();
        if let Some(backing) = backing.filter(|_| target.request.kind.writes()) {
            match races {
                Some(races) if is_checked => races.save(backing, span, &self.launch.replay),
                _ if self.launch.replay.try_disable() => {}
                _ => return None,
            }
        }
        let memory = if backing.is_some() { Fenced::Global } else { Fenced::Local };
        Some(PendingAtomics { races: races.map(|races| (races, races.lock_atomics(memory))), is_checked })
    }

    /// Hears what the atomics did.
    pub fn atomics(
        &mut self,
        pending: PendingAtomics<'_>,
        target: &Target,
        span: &Span<'_>,
        (effects, registers): (&AtomicEffects<'_>, &RegisterFile),
    ) {
        let backing = self.backing(span);
        if let Some(backing) = backing {
            for (lanes, kind, scope) in effects.classes {
                // Another launch sees an access as atomic only if its scope is the whole device.
                let plain = if kind.writes() { AccessKind::Write } else { AccessKind::Read };
                let kind = if *scope == MemoryScope::Device { *kind } else { plain };
                self.thread.footprints.note(backing, &Span { lanes, ..*span }, kind);
                self.note_aliased(target, &Span { lanes, ..*span }, kind);
            }
            if backing.steers && effects.changed {
                self.team.hang.note_change();
            }
        }
        if let Some((races, lock)) = pending.races {
            // Atomics that have been reported for another fault still order other accesses.
            let effects =
                AtomicEffects { classes: if pending.is_checked { effects.classes } else { &[] }, ..*effects };
            self.team.races.atomics(
                races,
                (lock, &self.launch.replay),
                &self.race_access(target, span, backing),
                &effects,
            );
            self.report_races(target, registers);
        }
    }

    /// Hears which lanes have become active, where sub-groups run in lock-step.
    pub fn activate(&mut self, lanes: Mask) {
        if self.races().is_some() {
            self.team.races.activate(self.position.first_member, lanes);
        }
    }

    /// Hears of the fences of some lanes.
    pub fn fences(&mut self, lanes: Mask, fence: impl Fn(usize) -> Synchronization) {
        if let Some(races) = self.races() {
            self.team.races.begin_instruction(races, self.position.first_member, &lanes);
            self.team
                .races
                .fences(races, lanes.iter().map(|lane| (self.position.first_member + lane, fence(lane))));
        }
    }

    /// Hears that members have met at a barrier, a collective or an async copy, properly or not.
    pub fn arrive(&mut self, arrival: &Arrival<'_>) {
        let reporter =
            &mut Reporter { plan: &self.launch.plan, position: self.position, log: &mut self.thread.log };
        self.team.divergence.arrive(arrival, reporter);
    }

    /// Hears that all groups of the team have met properly at a barrier.
    pub fn all_arrive(&mut self) {
        let reporter =
            &mut Reporter { plan: &self.launch.plan, position: self.position, log: &mut self.thread.log };
        self.team.divergence.all_met(reporter);
    }

    /// Hears that each of some groups or sub-groups, given by their members, has passed a barrier.
    pub fn barrier(&mut self, participants: impl Iterator<Item = Range<usize>>, barrier: Synchronization) {
        // A barrier of one work-item orders nothing, unless it is a fence or has to do with an async copy.
        let effects = &self.plan().code.effects;
        let can_order =
            self.plan().geometry.group_size > 1 || effects.has_atomics || effects.has_async_copies;
        if let Some(races) = self.races().filter(|_| can_order) {
            self.team.races.barrier(races, participants, barrier);
        }
    }

    /// Hears that those members of a sub-group whose ids are in `mask` have passed a barrier.
    pub fn masked_barrier(&mut self, members: Range<usize>, mask: u64, barrier: Synchronization) {
        let is_partial =
            members.len() <= Named::BITS as usize && (mask.trailing_ones() as usize) < members.len();
        if !is_partial || barrier.flags.0 == 0 {
            self.barrier([members].into_iter(), barrier);
        } else if let Some(races) = self.races() {
            self.team.races.partial_barrier(races, (members, mask as Named), barrier);
        }
    }

    /// Hears that the accesses up to [`Self::end_copy`] are an async copy by a lane's group. `given` is the
    /// event that the kernel passed for the copy to share, or 0. Returns the copy's event.
    pub fn begin_copy(&mut self, lane: usize, given: u64) -> u64 {
        let group = self.group_of(lane);
        let id = if self.races().is_some() { self.team.races.begin_copy(group) } else { 0 };
        let (event, fault) = self.team.copies.add(group, given, self.position.site, id);
        self.report_copy_fault(lane, fault);
        event
    }

    pub fn end_copy(&mut self) {
        self.team.races.end_copy();
    }

    /// Hears that the group of a lane waits for async copies. `lists` has the events that this lane names, and then
    /// those of any members that may name others.
    pub fn wait_for_copies(&mut self, op: &GroupOp, lane: usize, lists: &[(usize, Vec<Datum>)]) {
        let named = |events: &mut dyn Iterator<Item = &Datum>| {
            let mut named: Vec<_> = events
                .filter(|event| event.undefined == 0 && event.bits != 0)
                .map(|event| event.bits)
                .collect();
            named.sort_unstable();
            named.dedup();
            named
        };
        let Some(((_, own), others)) = lists.split_first() else { return };
        if let Some((member, _)) =
            others.iter().find(|other| named(&mut other.1.iter()) != named(&mut own.iter()))
        {
            let (plan, position) = (self.plan(), self.position);
            let other = plan.site([position.site], plan.geometry.locate(position.team, *member));
            let reporter = &mut Reporter { plan, position, log: &mut self.thread.log };
            self.team.divergence.report(op, lane, Divergence::Arguments { other }, reporter);
        }
        let all = || lists.iter().flat_map(|(_, events)| events);
        if let Some(event) = all().find(|event| event.undefined != 0) {
            self.definedness().report(
                Mask::one(lane),
                event.origin,
                Use::Argument { function: op.name.to_string() },
            );
        }
        let group = self.group_of(lane);
        let (copies, fault) = self.team.copies.wait(group, &named(&mut all()));
        // A null event is allowed in a list that also has real events.
        let is_null = own.iter().all(|event| event.bits | event.undefined == 0);
        self.report_copy_fault(lane, fault.or(is_null.then_some(AsyncFault::InvalidEvent)));
        if let Some(races) = self.races() {
            copies.into_iter().for_each(|copy| self.team.races.wait_for_copy(races, group, copy));
        }
    }

    /// Hears that all the team's work-items have finished. The position must be in its first batch.
    pub fn finish_team(&mut self) {
        for (group, site) in self.team.copies.take_unfinished().collect::<Vec<_>>() {
            self.position.site = site;
            self.report_copy_fault(group * self.plan().geometry.group_size, Some(AsyncFault::NotWaited));
        }
        self.thread.log.confirm(self.launch.plan.geometry.groups_of(self.position.team));
    }

    fn report_copy_fault(&mut self, lane: usize, fault: Option<AsyncFault>) {
        let is_wanted =
            self.plan().checks.divergence && !self.team.divergence.has_diverged(self.group_of(lane));
        if let Some(fault) = fault.filter(|_| is_wanted) {
            self.reporter().report(Mask::one(lane), Detail::AsyncCopy(fault));
        }
    }

    /// The index in the team of a lane's group.
    fn group_of(&self, lane: usize) -> usize {
        (self.position.first_member + lane) / self.plan().geometry.group_size
    }

    #[inline(always)]
    fn backing(&self, span: &Span<'_>) -> Option<&'a Backing> {
        let Storage::Global(index) = span.storage else { return None };
        Some(self.plan().objects.backing(index))
    }

    /// The race detector, unless there is none or it has reached a limit.
    #[inline(always)]
    fn races(&self) -> Option<&'a LaunchRaces> {
        let races = self.launch.races.as_ref()?;
        let Some(limit) = self.team.races.limit(races) else { return Some(races) };
        let _ = self.launch.race_limit.set(limit);
        None
    }

    /// The race detector, if it is to check these accesses.
    #[inline(always)]
    fn races_for(&self, target: &Target, backing: Option<&Backing>) -> Option<&'a LaunchRaces> {
        let is_shared = || self.plan().geometry.group_size > 1 || self.plan().code.effects.has_async_copies;
        if !target.is_reported && backing.map_or_else(is_shared, |backing| backing.written) {
            self.races()
        } else {
            None
        }
    }

    #[inline(always)]
    fn race_access<'s>(
        &self,
        target: &Target,
        span: &'s Span<'s>,
        backing: Option<&'s Backing>,
    ) -> race::Access<'s> {
        let plan = self.plan();
        let (memory, is_guess) = (plan.memory_of(target.tag), target.request.is_guess);
        let site = plan.code.access_sites.number(self.position.site);
        race::Access { span, first_member: self.position.first_member, site, memory, backing, is_guess }
    }

    #[inline(always)]
    fn report_races(&mut self, target: &Target, registers: &RegisterFile) {
        if self.team.races.has_conflicts() {
            self.report_conflicts(target, registers);
        }
    }

    #[cold]
    fn report_conflicts(&mut self, target: &Target, registers: &RegisterFile) {
        for conflict in self.team.races.take_conflicts() {
            if conflict.scope == RaceScope::BetweenGroups {
                self.launch.replay.request(&self.launch.plan);
            } else if self.team.divergence.has_diverged(self.group_of(conflict.lane)) {
                continue;
            }
            let ThreadChecks { log, known_reads, .. } = self.thread;
            let reporter = &mut Reporter { plan: &self.launch.plan, position: self.position, log };
            race::report(&conflict, (target, registers), known_reads, reporter);
        }
    }
}

/// What the checks keep while atomics take effect.
pub(crate) struct PendingAtomics<'a> {
    races: Option<(&'a LaunchRaces, AtomicsLock<'a>)>,
    is_checked: bool,
}
