//! Compares one instruction's accesses with the stamps in the shadow, and records them there.
//!
//! `check_cells` is the general path, which leaves doubtful pairs to `pairs`. The others are shortcuts that apply
//! only the [`QuickTest`], and leave any lane that fails it to the general path: `check_contiguous` for
//! neighbouring lanes that have a cell each, `check_scattered` for other lanes that have a cell each,
//! `check_broadcast` for lanes that all read the same cells, and `check_many_cells` for a large access.
//! `record_ranges` is for a page that has no cells yet.

use std::ops::Range;

use clscope_findings::AccessKind;
use parking_lot::MutexGuard;

use super::class::{ASYNC_COPY_PLANES, Accessor, Class, FIRST_PLANES};
use super::conflict::Conflicts;
use super::evicted::Run;
use super::order::{LaunchOrder, TeamOrder};
use super::pairs::{CellAccess, Pairs};
use super::ranges::AccessRange;
use super::retention::{Retention, both_stamps, second_stamp};
use super::shadow::{COARSEST, LocalPage, PAGE, Page, SharedShadow};
use super::stamp::QuickTest;
use crate::lanes::bits::ones;
use crate::lanes::simd::vectorised;
use crate::lanes::{Lanes, MAX_LANES, Mask, MaskIter};
use crate::memory::{Allocation, Budget, Part, Payload, Span};
use crate::prepare::code::{Fenced, MemoryScope};

/// An access that covers at least this many cells is checked with a vector loop.
const MANY_CELLS: usize = 8;

/// The shadow of the memory being accessed.
pub(super) enum Pages<'a> {
    /// The shadow of global memory. The allocation is given if each page must be saved before its first
    /// write.
    Shared(&'a SharedShadow, Option<&'a Allocation>),
    Local(&'a mut [LocalPage]),
}

/// One instruction's accesses to one block of memory.
pub(super) struct Comparison<'a> {
    pub launch: &'a LaunchOrder,
    pub order: &'a mut TeamOrder,
    pub conflicts: &'a mut Conflicts,
    pub memory: Fenced,
    pub memory_size: usize,
    pub class: Class,
    pub retention: Retention,
    /// The part of each lane's stamp that names its work-item. Combined with `when`, it gives the whole
    /// stamp.
    pub who: &'a [u64; MAX_LANES],
    pub when: u64,
    /// Its table of offsets is filled in.
    pub span: Span<'a>,
    /// The bytes that a plain write stores. They are given only if two writes of the same value do not count
    /// as a race.
    pub excused: Option<Payload<'a>>,
    pub in_lock_step: bool,
}

/// What the accesses to a page are compared with, and how.
#[derive(Clone, Copy)]
struct Tests {
    /// The planes that can hold a conflicting access.
    rivals: u32,
    usual: QuickTest,
    /// The test for the planes of async copies, which are ordered by a wait and not by a barrier.
    copies: QuickTest,
}

impl Tests {
    #[inline(always)]
    fn of(&self, plane: usize) -> QuickTest {
        if ASYNC_COPY_PLANES >> plane & 1 == 0 { self.usual } else { self.copies }
    }
}

impl Comparison<'_> {
    /// Checks and records the accesses of some lanes. Their groups' barriers have ordered all accesses up to
    /// the given clock.
    ///
    /// It calls `perform` for each part after recording it, while no other thread can check the same bytes.
    /// The next writer therefore finds the value that belongs to the stamp, and can tell whether it stores
    /// the same.
    pub fn run(&mut self, pages: &mut Pages<'_>, lanes: &Lanes, settled: u64, perform: &mut dyn FnMut(Part)) {
        let (stamps, size) = (self.launch.stamps, self.span.size);
        let copies_settled = self.order.clocks.copies_settled();
        let (usual, copies) =
            (stamps.quick_test(settled), stamps.quick_test(copies_settled).for_async_copy());
        let usual = if self.class.accessor() == Accessor::AsyncCopy { usual.for_async_copy() } else { usual };
        let shift = self.span.alignment_shift().min(COARSEST);
        let may_broadcast = self.retention == Retention::All && !self.class.writes() && lanes.is_dense();
        let is_contiguous = self.span.is_dense() && lanes.is_dense();
        let fits_ranges = size == 1 << shift && self.class.accessor() == Accessor::Plain;

        let mut rest = lanes.mask.iter();
        let mut next = rest.next();
        // How many bytes of the next lane's access lay in earlier pages.
        let mut done = 0;
        while let Some(lane) = next {
            let start = self.start(lane) + done;
            let (index, page_start) = (start / PAGE, start / PAGE * PAGE);
            let mut tests = Tests { rivals: self.class.rivals(), usual, copies };
            let mut guard: MutexGuard<'_, Page>;
            let page = match pages {
                Pages::Shared(shadow, to_save) => {
                    guard = shadow.lock(index);
                    to_save.inspect(|allocation| guard.save(allocation, page_start, self.launch.budget()));
                    if guard.present == 0 {
                        if fits_ranges
                            && guard.has_no_cells()
                            && self.record_ranges(
                                &mut guard,
                                page_start,
                                lanes,
                                (&mut next, &mut rest),
                                perform,
                            )
                        {
                            continue;
                        }
                        let size = PAGE.min(self.memory_size - page_start);
                        shadow.make_cells(&mut guard, (index, size), stamps.step(), self.budget());
                    }
                    &mut *guard
                }
                Pages::Local(pages) => {
                    let LocalPage { page, newest } = &mut pages[index];
                    newest[self.class.index()] = self.order.clocks.now();
                    for plane in ones((page.present & tests.rivals).into()) {
                        let limit =
                            if ASYNC_COPY_PLANES >> plane & 1 == 0 { settled } else { copies_settled };
                        tests.rivals &=
                            !(u32::from(newest[Class::of_plane(plane).index()] <= limit) << plane);
                    }
                    page
                }
            };
            page.prepare(PAGE.min(self.memory_size - page_start), shift, self.class, self.budget());

            let room = page_start + PAGE - start;
            if done != 0 || room < size {
                let length = room.min(size - done);
                self.check_bytes(page, &tests, lane, start..start + length);
                perform(Part::Bytes(lane, done..done + length));
                done = (done + length) % size;
                next = if done == 0 { rest.next() } else { next };
                continue;
            }
            if may_broadcast
                && let Some(readers) = self.readers_of_the_same(lane..lanes.end)
                && self.check_broadcast(page, &tests, readers.clone(), start)
            {
                rest = Mask::range(readers.end..lanes.end).iter();
                next = rest.next();
                continue;
            }
            let is_simple = |page: &Page| size == 1 << page.shift && page.has_evicted & tests.rivals == 0;
            if is_contiguous && is_simple(page) {
                let end = lanes.end.min(lane + (room >> page.shift));
                if self.check_contiguous(page, &tests, lane..end, start) {
                    perform(Part::Lanes(lane..end));
                    rest = Mask::range(end..lanes.end).iter();
                    next = rest.next();
                    continue;
                }
            }
            let mut last = lane;
            loop {
                if is_simple(page) {
                    last = self.check_scattered(page, &tests, page_start, &mut next, &mut rest).max(last);
                }
                let Some(lane) = next else { break };
                let start = self.start(lane);
                if start.wrapping_sub(page_start) > PAGE - size {
                    break;
                }
                self.check_bytes(page, &tests, lane, start..start + size);
                (last, next) = (lane, rest.next());
            }
            perform(Part::Lanes(lane..last + 1));
        }
    }

    #[inline(always)]
    fn start(&self, lane: usize) -> usize {
        self.span.offsets[lane] as usize + self.span.skip
    }

    #[inline(always)]
    fn budget(&self) -> &Budget {
        if self.memory == Fenced::Local { self.order.budget() } else { self.launch.budget() }
    }

    /// Adds the accesses to a page as ranges, from the `next` lane on. Returns false if it stops at a lane whose access
    /// is in this page.
    #[inline(never)]
    fn record_ranges(
        &self,
        page: &mut Page,
        page_start: usize,
        lanes: &Lanes,
        (next, rest): (&mut Option<usize>, &mut MaskIter),
        perform: &mut dyn FnMut(Part),
    ) -> bool {
        let (Span { offsets, size, .. }, who, step) = (self.span, self.who, self.launch.stamps.step());
        let shift = size.trailing_zeros();
        while let Some(lane) = *next {
            let start = self.start(lane).wrapping_sub(page_start);
            if start >= PAGE {
                break;
            }
            let mut end = lanes.end.min(lane + ((PAGE - start) >> shift));
            // From lane to lane, `who` rises by at least one step. So the first and last lane show whether it
            // always rises by exactly one.
            let is_even = |end: usize| who[end - 1] - who[lane] == (end - 1 - lane) as u64 * step;
            if !(self.span.is_dense() && lanes.is_dense() && is_even(end)) {
                let follows = |next: usize| {
                    offsets[next] == offsets[next - 1].wrapping_add(size as u64)
                        && lanes.mask.contains(next)
                        && is_even(next + 1)
                };
                end = (lane + 1..end).find(|&next| !follows(next)).unwrap_or(end);
            }
            let (first, count) = (who[lane] | self.when, (end - lane) as u16);
            let range =
                AccessRange { first, start: start as u16, count, shift: shift as u8, class: self.class };
            if !page.ranges.add(range, step) {
                return false;
            }
            perform(Part::Adjacent(lane..end));
            *rest = (lanes.mask & Mask::range(end..lanes.end)).iter();
            *next = rest.next();
        }
        true
    }

    /// The first of some lanes, as far as they read the same bytes, if those are many.
    fn readers_of_the_same(&self, lanes: Range<usize>) -> Option<Range<usize>> {
        let offsets = &self.span.offsets[lanes.clone()];
        let count = offsets.iter().take_while(|&&offset| offset == offsets[0]).count();
        (count > 2).then_some(lanes.start..lanes.start + count)
    }

    /// Records a broadcast as a few runs of evicted accesses, if no earlier access needs a closer look.
    fn check_broadcast(&self, page: &mut Page, tests: &Tests, lanes: Range<usize>, start: usize) -> bool {
        let (stamps, who) = (self.launch.stamps, &self.who[lanes]);
        let (first, rivals) = ((start % PAGE) >> page.shift, page.present & tests.rivals);
        let cells = first..first + (self.span.size >> page.shift);
        let is_settled = |plane: usize, old: u64| {
            old == 0 || [who[0], who[who.len() - 1]].iter().all(|&new| tests.of(plane).is_settled(old, new))
        };
        let is_clean =
            |plane: usize| page.planes[plane][cells.clone()].iter().all(|&old| is_settled(plane, old));
        if page.has_evicted & rivals != 0 || !ones(rivals.into()).all(is_clean) {
            return false;
        }
        let mut rest = who;
        while let Some(&leader) = rest.first() {
            let count = rest.partition_point(|&who| tests.usual.same_group(who, leader));
            let run = Run::new(leader | self.when, count);
            for cell in cells.clone() {
                let evicted = page.evicted_mut(self.class, cell, self.budget());
                evicted.push(run, run.first, stamps, tests.usual, self.budget());
            }
            rest = &rest[count..];
        }
        true
    }

    /// Handles neighbouring lanes that have a cell each, if all of them pass the quick test.
    fn check_contiguous(&self, page: &mut Page, tests: &Tests, lanes: Range<usize>, start: usize) -> bool {
        let (own, who, when) = (self.class.plane(), &self.who[lanes], self.when);
        let first = (start % PAGE) >> page.shift;
        let planes = page.present & (tests.rivals | 1 << own);
        vectorised(
            #[inline(always)]
            || {
                let mut failures = 0u64;
                for plane in ones(planes.into()) {
                    let test = tests.of(plane);
                    // Without its clock, a stamp is never equal to that of an async copy.
                    for (&old, &who) in page.planes[plane][first..].iter().zip(who) {
                        failures |= if test.passes(old, who) { 0 } else { !0 };
                    }
                }
                if failures == 0 {
                    page.planes[own][first..].iter_mut().zip(who).for_each(|(cell, who)| *cell = who | when);
                }
                failures == 0
            },
        )
    }

    /// Handles lanes that have a cell each, up to one that is outside the page or needs a closer look. Returns the
    /// last that it has handled, or else 0.
    #[inline(never)]
    fn check_scattered(
        &self,
        page: &mut Page,
        tests: &Tests,
        page_start: usize,
        next: &mut Option<usize>,
        rest: &mut MaskIter,
    ) -> usize {
        let (own, shift, test) = (self.class.plane(), page.shift, tests.usual);
        let (rivals, has_second) = (tests.rivals & page.present, page.present >> own & 2 != 0);
        let (before, after) = page.planes.split_at_mut(own);
        let Some(([first, second], after)) = after.split_first_chunk_mut() else { return 0 };
        let mut others = ones((rivals & !(3 << own)).into())
            .map(|at| if at < own { &*before[at] } else { &*after[at - own - 2] });
        let (one, another, None, 0) = (
            others.next().unwrap_or_default(),
            others.next().unwrap_or_default(),
            others.next(),
            (rivals | 1 << own) & ASYNC_COPY_PLANES,
        ) else {
            return 0;
        };
        let second: &mut [u64] = if has_second { second } else { &mut [] };
        let is_own_rival = rivals >> own & 1 != 0;
        let may_evict = !is_own_rival && self.retention != Retention::All;
        // Many work-items that read the same cells after a barrier are so common that they get a loop of their own.
        if rivals == 0 && self.retention == Retention::Groups && second.len() == first.len() {
            return self.record_while(
                page_start,
                shift,
                next,
                rest,
                #[inline(always)]
                |cell, new| {
                    let (Some(old), Some(second)) = (first.get_mut(cell), second.get_mut(cell)) else {
                        return false;
                    };
                    if test.passes(*old, new) {
                        *old = new;
                    } else {
                        *second = second_stamp(test, *old, *second, new);
                    }
                    true
                },
            );
        }
        self.record_while(
            page_start,
            shift,
            next,
            rest,
            #[inline(always)]
            |cell, new| {
                let fails = |plane: &[u64]| plane.get(cell).is_some_and(|&old| !test.passes(old, new));
                let Some(old) = first.get_mut(cell) else { return false };
                if fails(one) || fails(another) || (is_own_rival && fails(second)) {
                    return false;
                }
                match second.get_mut(cell) {
                    _ if test.passes(*old, new) => *old = new,
                    Some(second) if may_evict && self.retention == Retention::Groups => {
                        *second = second_stamp(test, *old, *second, new);
                    }
                    Some(second) if may_evict => {
                        [*old, *second] = both_stamps(self.launch.stamps, test, *old, *second, new);
                    }
                    _ => return false,
                }
                true
            },
        )
    }

    /// Gives `record` each lane's cell and stamp until it refuses one. Returns the last lane that it took, or else 0.
    #[inline(always)]
    fn record_while(
        &self,
        page_start: usize,
        shift: u32,
        next: &mut Option<usize>,
        rest: &mut MaskIter,
        mut record: impl FnMut(usize, u64) -> bool,
    ) -> usize {
        let (offsets, who, when) = (self.span.offsets, self.who, self.when);
        let skip = self.span.skip.wrapping_sub(page_start);
        let (mut lane_at_hand, mut lanes, mut last) = (*next, rest.clone(), 0);
        while let Some(lane) = lane_at_hand
            && record((offsets[lane] as usize).wrapping_add(skip) >> shift, who[lane] | when)
        {
            (last, lane_at_hand) = (lane, lanes.next());
        }
        (*next, *rest) = (lane_at_hand, lanes);
        last
    }

    /// Handles the bytes of one lane's access that lie in a page.
    #[inline(always)]
    fn check_bytes(&mut self, page: &mut Page, tests: &Tests, lane: usize, bytes: Range<usize>) {
        if bytes.len() >> page.shift < MANY_CELLS || !self.check_many_cells(page, tests, lane, bytes.clone())
        {
            self.check_cells(page, tests, lane, bytes);
        }
    }

    /// Handles the cells of one lane's access, if all of them pass the quick test.
    #[inline(never)]
    fn check_many_cells(&self, page: &mut Page, tests: &Tests, lane: usize, bytes: Range<usize>) -> bool {
        let (own, new, first) =
            (self.class.plane(), self.who[lane] | self.when, (bytes.start % PAGE) >> page.shift);
        let (cells, planes) =
            (first..first + (bytes.len() >> page.shift), page.present & (tests.rivals | 1 << own));
        vectorised(
            #[inline(always)]
            || {
                let mut failures = u64::from(page.has_evicted & tests.rivals);
                for plane in ones(planes.into()) {
                    let test = tests.of(plane);
                    for &old in &page.planes[plane][cells.clone()] {
                        failures |= if test.passes(old, new) { 0 } else { !0 };
                    }
                }
                if failures == 0 {
                    page.planes[own][cells.clone()].fill(new);
                }
                failures == 0
            },
        )
    }

    /// The general path.
    #[inline(always)]
    fn check_cells(&mut self, page: &mut Page, tests: &Tests, lane: usize, bytes: Range<usize>) {
        let (own, new, shift) = (self.class.plane(), self.who[lane] | self.when, page.shift);
        let (first, rivals) = ((bytes.start % PAGE) >> shift, page.present & tests.rivals);
        let cells = first..first + (bytes.len() >> shift);
        if self.in_lock_step
            && self.excused.is_some()
            && self.is_update(page, cells.clone(), tests.usual, new)
        {
            self.excused = None;
        }
        for cell in cells {
            let access = || CellAccess {
                lane,
                stamp: new,
                start: bytes.start + ((cell - first) << shift),
                size: 1 << shift,
            };
            for plane in ones(rivals.into()) {
                let old = page.planes[plane][cell];
                if !tests.of(plane).passes(old, new)
                    && self.pairs().supersedes(access(), old, Class::of_plane(plane))
                {
                    page.planes[plane][cell] = 0;
                }
            }
            if page.has_evicted & rivals != 0 {
                for class in ones((page.has_evicted & rivals & FIRST_PLANES).into()).map(Class::of_plane) {
                    let latest = page.planes[class.plane() + 1].get(cell).copied().unwrap_or(0);
                    self.pairs().compare_evicted(
                        access(),
                        &mut page.evicted[class.index()][cell],
                        latest,
                        class,
                    );
                }
            }
            let test = tests.of(own);
            if test.passes(page.planes[own][cell], new) {
                page.planes[own][cell] = new;
            } else {
                self.record_concurrent(page, cell, test, new);
            }
        }
    }

    /// Whether the sub-group that writes these cells has read them since its last barrier.
    ///
    /// Lanes that all run `count += 1` store the same value, and all but one of their updates are lost. Lock-step orders
    /// their reads before their writes, so the race between the writes is the only one that is left to report.
    #[cold]
    fn is_update(&self, page: &Page, cells: Range<usize>, test: QuickTest, new: u64) -> bool {
        let planes = page.present & Class::new(Accessor::Plain, AccessKind::Read).planes();
        let is_recent = |old: u64| {
            old != 0
                && !test.is_settled(old, new)
                && self.launch.stamps.distance(old, new) <= MemoryScope::SubGroup
        };
        ones(planes.into()).any(|plane| page.planes[plane][cells.clone()].iter().any(|&old| is_recent(old)))
    }

    /// Records an access that is not known to come after the first stamp of its class.
    #[inline(always)]
    fn record_concurrent(&mut self, page: &mut Page, cell: usize, test: QuickTest, new: u64) {
        let (own, stamps) = (self.class.plane(), self.launch.stamps);
        if page.present >> own & 2 == 0 {
            page.add_plane(own + 1, page.planes[own].len(), self.budget());
        }
        let (first, second) = (page.planes[own][cell], page.planes[own + 1][cell]);
        let (kept, evicted) = self.retention.keep(stamps, test, [first, second], new);
        [page.planes[own][cell], page.planes[own + 1][cell]] = kept;
        if let Some(evicted) = evicted {
            let budget = self.budget();
            page.evicted_mut(self.class, cell, budget).push(Run::new(evicted, 1), new, stamps, test, budget);
        }
    }

    fn pairs(&mut self) -> Pairs<'_> {
        let Self { launch, memory, class, who, when, .. } = *self;
        let (order, conflicts, span, excused) =
            (&mut *self.order, &mut *self.conflicts, &self.span, self.excused.as_ref());
        Pairs { launch, order, conflicts, memory, class, who, when, span, excused }
    }
}
