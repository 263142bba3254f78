//! One batch at work: its registers, checked accesses to memory, and reports.

use std::ops::Range;

use clscope_findings::{AccessKind, Detail, Space};

use super::batch::{Batch, Batches};
use super::context::{Context, ThreadState};
use super::image_buffers::ImageRows;
use super::observer::{Subject, TeamView};
use super::shared::SharedAccess;
use super::team::{Team, TeamState};
use crate::check::bounds::BoundsCheck;
use crate::check::{Checkers, LaunchPlan, Position};
use crate::lanes::{Inactive, Lanes, Mask, Reg, RegisterFile};
use crate::memory::{Elements, OffsetTables, Provenance, Request, Shape, SharedMemory, Storage, Target};
use crate::observe::{Event, Interest};
use crate::prepare::code::{SiteId, Tag};

/// The most bytes that are copied in one piece.
const MAX_PIECE: usize = 1 << 20;

/// A batch while it runs. Each instruction is for its *active* lanes.
pub(crate) struct Executor<'a> {
    context: &'a Context<'a>,
    thread: &'a mut ThreadState,
    team: &'a mut TeamState,
    batch: &'a mut Batch,
    /// The team's batches before and after this one.
    neighbours: [&'a [Batch]; 2],
    lanes: Lanes,
    /// The site of the present instruction. Arithmetic sets it only if it has something to report.
    site: SiteId,
}

impl<'a> Executor<'a> {
    /// Runs the team's batch with this index. No lane is active yet.
    pub fn new(
        context: &'a Context<'a>,
        thread: &'a mut ThreadState,
        team: &'a mut Team,
        index: usize,
    ) -> Self {
        let (before, rest) = team.batches.split_at_mut(index);
        let (own, after) = rest.split_at_mut(1);
        let (team, batch) = (&mut team.state, &mut own[0]);
        Self { context, thread, team, batch, neighbours: [before, after], lanes: Lanes::default(), site: 0 }
    }

    /// Makes some lanes active at a site, regardless of where the batch's flow has them. Operations of a
    /// whole group are run in this way.
    pub fn acting_for(self, lanes: Mask, site: SiteId) -> Self {
        Self { lanes: Lanes::new(lanes), site, ..self }
    }

    #[inline(always)]
    pub fn plan(&self) -> &'a LaunchPlan<'a> {
        self.context.plan()
    }

    #[inline(always)]
    pub fn lanes(&self) -> &Lanes {
        &self.lanes
    }

    #[inline(always)]
    pub fn batch(&self) -> &Batch {
        self.batch
    }

    #[inline(always)]
    pub fn batch_mut(&mut self) -> &mut Batch {
        self.batch
    }

    /// Makes these the active lanes, while all others wait where the flow says.
    #[inline]
    pub fn activate(&mut self, lanes: Mask) {
        if lanes != self.lanes.mask {
            self.lanes = Lanes::new(lanes);
        }
        self.batch.flow.refresh(&self.context.plan().code.blocks);
    }

    #[inline(always)]
    pub(super) fn set_site(&mut self, site: SiteId) {
        self.site = site;
    }

    #[inline(always)]
    pub(super) fn registers(&self) -> &RegisterFile {
        &self.batch.registers
    }

    /// The batch for changing, and its active lanes.
    #[inline(always)]
    pub(super) fn active(&mut self) -> (&mut Batch, &Lanes) {
        (self.batch, &self.lanes)
    }

    /// What a write to a register must do with the inactive lanes.
    #[inline(always)]
    pub(super) fn inactive(&self, reg: Reg) -> Inactive {
        Inactive::keep_if(self.batch.flow.protected().contains(reg))
    }

    /// What a write to a private variable by some lanes must do with the others.
    #[inline(always)]
    pub(super) fn inactive_in_private(&self, variable: u32, lanes: Mask) -> Inactive {
        let live = self.batch.flow.live();
        let has_other_users = || {
            self.plan().code.objects.privates[variable as usize].shares_words
                || !((self.batch.private.scope(variable) & live) - lanes).is_empty()
        };
        Inactive::keep_if(lanes != live && has_other_users())
    }

    /// Calls the checks, and then tells the observer of any new finding.
    #[inline(always)]
    pub(super) fn check<R>(&mut self, tell: impl FnOnce(&mut Checkers<'_>, &mut RegisterFile) -> R) -> R {
        let Batch { registers, flow, first_member, .. } = &mut *self.batch;
        let position = Position {
            team: self.team.number,
            first_member: *first_member,
            site: self.site,
            calls: flow.calls(),
        };
        let result = tell(
            &mut Checkers::new(
                &self.context.checks,
                &mut self.team.checks,
                &mut self.thread.checks,
                position,
            ),
            registers,
        );
        self.announce_findings();
        result
    }

    /// Like [`Self::check`], but the checks can also look at all the team's batches.
    pub(super) fn check_team<R>(&mut self, tell: impl FnOnce(&mut Checkers<'_>, Batches<'_>) -> R) -> R {
        let (batch, team) = (&*self.batch, &mut *self.team);
        let position = Position {
            team: team.number,
            first_member: batch.first_member,
            site: self.site,
            calls: batch.flow.calls(),
        };
        let mut checkers =
            Checkers::new(&self.context.checks, &mut team.checks, &mut self.thread.checks, position);
        let result = tell(&mut checkers, Batches { running: batch, neighbours: self.neighbours });
        self.announce_findings();
        result
    }

    /// Reports a fault of the active lanes.
    pub fn report(&mut self, detail: Detail) {
        let lanes = self.lanes.mask;
        self.check(|checkers, _| checkers.reporter().report(lanes, detail));
    }

    /// Checks some lanes' accesses, calls `perform` for those that pass, object by object, and returns the
    /// lanes that were refused.
    #[inline(always)]
    pub(super) fn access(
        &mut self,
        request: &Request,
        lanes: &Lanes,
        perform: &mut dyn FnMut(&mut Self, &Target),
    ) -> Mask {
        let bounds = bounds_check(self.context.plan(), self.batch, self.team.groups.len());
        let Some(target) = bounds.pass_all(request, lanes, &mut self.thread.offsets) else {
            return self.access_with_faults(request, lanes.mask, perform);
        };
        if self.context.observer.is_some() {
            self.announce_access(&target);
        }
        perform(self, &target);
        Mask::EMPTY
    }

    /// The general case: several objects, or something to report.
    #[inline(never)]
    fn access_with_faults(
        &mut self,
        request: &Request,
        lanes: Mask,
        perform: &mut dyn FnMut(&mut Self, &Target),
    ) -> Mask {
        let (plan, groups, mut refused) = (self.plan(), self.team.groups.len(), lanes);
        if self.registers().uniform(request.pointer[1]) == Some(Tag::Refused.bits()) {
            return refused;
        }
        let permitted = self.check_team(|checkers, Batches { running: batch, .. }| {
            let defined = lanes - checkers.definedness().check_pointer(request, lanes, &batch.registers);
            bounds_check(plan, batch, groups).sort_out(request, defined, &mut checkers.reporter())
        });
        for permitted in &permitted {
            let target =
                bounds_check(plan, self.batch, groups).target(request, permitted, &mut self.thread.offsets);
            self.announce_access(&target);
            perform(self, &target);
            refused -= target.lanes.mask;
        }
        refused
    }

    /// Reads consecutive elements into registers, from `skip` bytes into each lane's access.
    #[inline(always)]
    pub(super) fn read(&mut self, target: &Target, skip: u64, into: Elements<'_>, inactive: Inactive) {
        if target.storage == Storage::Private {
            let span = self.thread.offsets.span(target, skip, into.total_size());
            self.batch.private.load(&span, into, &mut self.batch.registers, inactive);
        } else {
            self.read_shared(target, skip, into, inactive);
        }
    }

    fn read_shared(&mut self, target: &Target, skip: u64, into: Elements<'_>, inactive: Inactive) {
        self.with_shared(target, skip, into.total_size(), |access| access.read(into, inactive));
    }

    /// Writes consecutive elements. The bytes of the access that are in `padding` may be undefined.
    #[inline(always)]
    pub(super) fn write(&mut self, target: &Target, skip: u64, from: Elements<'_>, padding: &[Range<u64>]) {
        if let Tag::Private(variable) = target.tag {
            let inactive = self.inactive_in_private(variable, target.lanes.mask);
            let span = self.thread.offsets.span(target, skip, from.total_size());
            self.batch.private.store(&span, from, &mut self.batch.registers, inactive);
        } else {
            self.write_shared(target, skip, from, padding);
        }
    }

    fn write_shared(&mut self, target: &Target, skip: u64, from: Elements<'_>, padding: &[Range<u64>]) {
        self.with_shared(target, skip, from.total_size(), |access| access.write(from, padding));
    }

    /// Copies whole words of private memory from register to register, if the lanes all have the same offsets.
    pub(super) fn copy_private(&mut self, to: &Target, from: &Target) -> bool {
        let (Tag::Private(variable), Shape::Same(start), Storage::Private, Shape::Same(source)) =
            (to.tag, to.shape, from.storage, from.shape)
        else {
            return false;
        };
        let size = to.request.size;
        if !(start | source | size).is_multiple_of(4) || start.abs_diff(source) < size {
            return false;
        }
        let inactive = self.inactive_in_private(variable, to.lanes.mask);
        let Batch { private, registers, .. } = &mut *self.batch;
        for skip in (0..size).step_by(4) {
            let [word, source] = [start, source].map(|offset| private.word((offset + skip) as usize));
            registers.copy(word, source, &to.lanes, inactive);
        }
        true
    }

    /// Copies one lane's bytes between local and global memory in one piece, if they are all defined.
    pub(super) fn copy_shared(&mut self, to: &Target, from: &Target) -> bool {
        let size = to.request.size as usize;
        if to.lanes.count != 1
            || [to, from].iter().any(|it| it.storage == Storage::Private)
            || size > MAX_PIECE
        {
            return false;
        }
        let is_read = self.with_shared(from, 0, size, |access| access.read_into_staging());
        if is_read {
            self.with_shared(to, 0, size, |access| access.write_from_staging());
        }
        is_read
    }

    /// Works on `size` bytes of local or global memory, from `skip` bytes into each lane's access.
    #[inline(always)]
    pub(super) fn with_shared<R>(
        &mut self,
        target: &Target,
        skip: u64,
        size: usize,
        work: impl FnOnce(&mut SharedAccess<'_>) -> R,
    ) -> R {
        let (Batch { registers, flow, first_member, .. }, team, thread) =
            (&mut *self.batch, &mut *self.team, &mut *self.thread);
        let position =
            Position { team: team.number, first_member: *first_member, site: self.site, calls: flow.calls() };
        let span = thread.offsets.span(target, skip, size);
        let memory = match target.storage {
            Storage::Global(backing) => {
                let allocation = &self.context.plan().objects.backing(backing).allocation;
                if allocation.is_watched() {
                    span.for_each_range(|range| allocation.announce(range));
                }
                SharedMemory::Global(allocation)
            }
            _ => SharedMemory::Local(&mut team.local),
        };
        let result = work(&mut SharedAccess {
            target,
            span,
            memory,
            registers,
            checkers: Checkers::new(&self.context.checks, &mut team.checks, &mut thread.checks, position),
            staging: &mut thread.staging,
        });
        self.announce_findings();
        result
    }

    /// Reads one number from a region for all active lanes, which share its address. It returns nothing if a
    /// check needs to see the read.
    #[inline(always)]
    pub(super) fn read_unwatched(
        &mut self,
        region: u32,
        address: u64,
        (size, align): (usize, u32),
    ) -> Option<u64> {
        let objects = &self.context.plan().objects;
        let region = objects.region(region).filter(|region| region.is_readable)?;
        let within = address.wrapping_sub(region.address);
        if within > region.size.checked_sub(size as u64)? || address & u64::from(align - 1) != 0 {
            return None;
        }
        let (backing, offset) = (objects.backing(region.backing), (region.offset + within) as usize);
        if !self.context.checks.is_race_free(backing)
            || backing.allocation.is_watched()
            || !backing.allocation.is_surely_defined(offset, size)
        {
            return None;
        }
        if let Some(footprint) = self.thread.checks.footprints.set_for(backing, AccessKind::Read) {
            footprint.insert(offset..offset + size);
        }
        Some(backing.allocation.bytes().number(offset, size))
    }

    /// Borrows the thread's rows for images, until [`Self::keep_image_rows`].
    pub(super) fn take_image_rows(&mut self) -> Box<ImageRows> {
        self.thread.image_rows.take().unwrap_or_default()
    }

    pub(super) fn keep_image_rows(&mut self, rows: Box<ImageRows>) {
        self.thread.image_rows = Some(rows);
    }

    /// The offsets of the accesses that are being performed.
    #[inline(always)]
    pub(super) fn offsets(&self) -> &OffsetTables {
        &self.thread.offsets
    }

    /// The tags of the pointers in memory, with what is needed to load and store them.
    pub(super) fn provenance(&mut self) -> (Provenance<'_>, &OffsetTables, &mut RegisterFile) {
        let provenance = Provenance {
            objects: &self.context.plan().objects,
            global: &self.context.stored_pointers,
            team: &mut self.team.stored_pointers,
            team_number: self.team.number,
            first_member: self.batch.first_member,
        };
        (provenance, &self.thread.offsets, &mut self.batch.registers)
    }

    /// Adds to the launch's `printf` output for a lane. Returns false if the limit leaves no room for it.
    pub(super) fn print(&mut self, lane: usize, text: &[u8]) -> bool {
        let fits = self.context.reserve_output(text.len());
        if fits {
            self.team.printed.add(self.batch.first_member + lane, text);
        }
        fits
    }

    #[inline(always)]
    pub(super) fn is_observed(&self) -> bool {
        self.context.observer.is_some()
    }

    /// Tells the observer of an event, if there is one. Returns whether the launch goes on.
    #[cold]
    pub(super) fn announce(&mut self, event: &Event<'_>, subject: Subject<'_>) -> bool {
        let Some(observer) = self.context.observer else { return true };
        let batches = Batches { running: self.batch, neighbours: self.neighbours };
        let mut view = TeamView::new(self.context, self.team, batches, (self.lanes.mask, self.site), subject);
        observer.notify(event, &mut view);
        for (lane, detail) in view.into_reports() {
            self.check(|checkers, _| checkers.reporter().report(Mask::one(lane), detail));
        }
        !self.context.is_stopped()
    }

    #[cold]
    fn announce_access(&mut self, target: &Target) {
        let Some(space) = self.plan().space_of(target.tag) else { return };
        let wants_private = self.context.observer.is_some_and(|it| it.interest() == Interest::Everything);
        if space == Space::Private && !wants_private {
            return;
        }
        let event = Event::Access { kind: target.request.kind, space, size: target.request.size };
        self.announce(
            &event,
            Subject { lanes: target.lanes.mask, request: Some(&target.request), ..Subject::default() },
        );
    }

    #[inline(always)]
    fn announce_findings(&mut self) {
        if self.thread.checks.log.has_news() {
            self.announce_news();
        }
    }

    #[cold]
    fn announce_news(&mut self) {
        for (member, finding) in self.thread.checks.log.take_news() {
            let lanes = Mask::one(member - self.batch.first_member);
            self.announce(&Event::Finding(&finding), Subject { lanes, ..Subject::default() });
        }
    }
}

#[inline(always)]
fn bounds_check<'b>(plan: &'b LaunchPlan<'b>, batch: &'b Batch, groups: usize) -> BoundsCheck<'b> {
    let local_starts = (groups > 1).then_some(&*batch.local_starts);
    BoundsCheck { plan, registers: &batch.registers, private: &batch.private, local_starts }
}
