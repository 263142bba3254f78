//! Finds data races, to the byte.
//!
//! Each access is compared with the stamps in the shadow of its bytes, and races with one that conflicts and
//! that `order` does not put before it. Running in lock-step is never an ordering. Two stamps of each kind
//! are kept, from different work-items and if possible different groups, so whoever comes next differs from
//! one of them. With only barriers, a location that has a race therefore always shows one.
//!
//! It can miss:
//! - further pairs of source lines that race on a location with a reported race;
//! - a race with a third concurrent reader, when sub-group barriers or atomics order the two that were kept;
//! - an earlier value of a work-item that wrote twice, when the other writer stores the same as the later;
//! - what happens only when atomics take effect in another order.

use clscope_findings::AccessKind;
use parking_lot::MutexGuard;

use super::order::{Fenced, TeamOrder, Verdict};
use super::shadow::{PAGE, Page, SharedShadow, kind_of, plane_of};
use super::stamp::{QuickTest, Stamps};
use crate::bit_set::ones;
use crate::lanes::{Lanes, MAX_LANES};
use crate::memory::Payload;
use crate::simd::vectorised;

/// The shadow of the memory being accessed.
pub(crate) enum Pages<'a> {
    Shared(&'a SharedShadow),
    Own(&'a mut [Page]),
}

/// Accesses that are not ordered with an earlier one, all from the same pair of sites.
pub(crate) struct Conflict {
    /// The first lane at fault.
    pub lane: usize,
    pub earlier: u64,
    pub earlier_kind: AccessKind,
    /// The earlier access is an async copy that has not been waited for.
    pub in_flight: bool,
    pub count: u64,
    last_lane: usize,
}

/// One instruction's accesses to one block of memory.
pub(crate) struct Probe<'a> {
    pub stamps: Stamps,
    pub order: &'a TeamOrder,
    pub space: Fenced,
    pub kind: AccessKind,
    /// Each lane's stamp is its `who` with `when`.
    pub who: &'a [u64; MAX_LANES],
    pub when: u64,
    /// Each lane touches `size` bytes from its offset plus `skip`.
    pub offsets: &'a [u64; MAX_LANES],
    pub skip: usize,
    pub size: usize,
    /// All those bounds are multiples of `1 << shift`.
    pub shift: u32,
    pub memory_size: usize,
    /// What a plain write stores. It is stored here, with the page locked, so that the next writer can tell
    /// whether it stores the same.
    pub payload: Option<Payload<'a>>,
    pub uniform_writes: bool,
    pub narrow_atomics: bool,
    pub conflicts: &'a mut Vec<Conflict>,
}

impl Probe<'_> {
    /// Checks and records the accesses. With `contiguous`, each lane's bytes follow those of the lane before.
    pub fn run(&mut self, mut pages: Pages<'_>, lanes: &Lanes, contiguous: bool) {
        let test = self.stamps.quick_test(self.order.settled_everywhere(self.space));
        let mut rest = lanes.mask.iter();
        let mut next = rest.next();
        // The bytes of the next lane's access that earlier pages have taken.
        let mut done = 0;
        while let Some(lane) = next {
            let start = self.offsets[lane] as usize + self.skip + done;
            let (index, page_start) = (start / PAGE, start / PAGE * PAGE);
            let mut guard: MutexGuard<'_, Page>;
            let page = match &mut pages {
                Pages::Shared(shadow) => {
                    guard = shadow.lock(index);
                    &mut *guard
                }
                Pages::Own(pages) => &mut pages[index],
            };
            page.prepare(PAGE.min(self.memory_size - page_start), self.shift, plane_of(self.kind));

            let room = page_start + PAGE - start;
            if done != 0 || room < self.size {
                let length = room.min(self.size - done);
                self.touch(page, test, lane, start, done, length);
                done = (done + length) % self.size;
                next = if done == 0 { rest.next() } else { next };
                continue;
            }
            if contiguous && lanes.is_dense() && self.size == 1 << page.shift {
                let end = lanes.end.min(lane + room / self.size);
                if self.sweep(page, test, lane..end, start) {
                    rest = crate::lanes::Mask::range(end..lanes.end).iter();
                    next = rest.next();
                    continue;
                }
            }
            let (skip, size) = (self.skip, self.size);
            while let Some(lane) = next {
                let start = self.offsets[lane] as usize + skip;
                if start.wrapping_sub(page_start) > PAGE - size {
                    break;
                }
                self.touch(page, test, lane, start, 0, size);
                next = rest.next();
            }
        }
    }

    /// The planes whose accesses can race with this one.
    #[inline(always)]
    fn rivals(&self) -> u8 {
        const fn both(kind: AccessKind) -> u8 {
            3 << plane_of(kind)
        }
        let narrow = |planes: u8| if self.narrow_atomics { planes } else { 0 };
        match self.kind {
            AccessKind::Read => both(AccessKind::Write) | both(AccessKind::AtomicWrite),
            AccessKind::Write => !0,
            AccessKind::AtomicRead => both(AccessKind::Write) | narrow(both(AccessKind::AtomicWrite)),
            AccessKind::AtomicWrite => both(AccessKind::Write) | both(AccessKind::Read) | narrow(!0),
        }
    }

    /// Handles neighbouring lanes that have a cell each, if none of them needs a closer look.
    fn sweep(
        &mut self,
        page: &mut Page,
        test: QuickTest,
        lanes: std::ops::Range<usize>,
        start: usize,
    ) -> bool {
        let (own, who, when) = (plane_of(self.kind), &self.who[lanes.clone()], self.when);
        let first = (start % PAGE) >> page.shift;
        let planes = page.present & (self.rivals() | 1 << own);
        let clean = vectorised(
            #[inline(always)]
            || {
                let mut failures = 0;
                for plane in ones(planes.into()) {
                    for (&old, &who) in page.planes[plane][first..].iter().zip(who) {
                        failures |= u64::from(!test.passes(old, who));
                    }
                }
                if failures == 0 {
                    page.planes[own][first..].iter_mut().zip(who).for_each(|(cell, who)| *cell = who | when);
                }
                failures == 0
            },
        );
        if let (true, Some(payload)) = (clean, &self.payload) {
            payload.store_run(lanes, start, self.size);
        }
        clean
    }

    /// Handles `length` bytes at `start`, which are `done` bytes into a lane's access.
    #[inline(always)]
    fn touch(
        &mut self,
        page: &mut Page,
        test: QuickTest,
        lane: usize,
        start: usize,
        done: usize,
        length: usize,
    ) {
        let (own, new) = (plane_of(self.kind), self.who[lane] | self.when);
        let first = (start % PAGE) >> page.shift;
        let rivals = page.present & self.rivals();
        for cell in first..first + (length >> page.shift) {
            for plane in ones(rivals.into()) {
                let old = page.planes[plane][cell];
                if !test.passes(old, new) {
                    let into = (cell - first) << page.shift;
                    self.examine(lane, old, plane, (done + into, start + into, 1 << page.shift));
                }
            }
            let old = &mut page.planes[own][cell];
            if test.passes(*old, new) {
                *old = new;
                continue;
            }
            let old = *old;
            if page.present >> own & 2 == 0 {
                if self.kind == AccessKind::Write
                    && self.verdict(old, new, AccessKind::Write) == Verdict::Ordered
                {
                    page.planes[own][cell] = new;
                    continue;
                }
                page.add(own + 1, page.planes[own].len());
            }
            let second = &mut page.planes[own + 1][cell];
            let is_only_stranger =
                test.same_group(old, new) & (*second != 0) & !test.same_group(*second, new);
            *second = if is_only_stranger { *second } else { new };
        }
        if let Some(payload) = &self.payload {
            payload.store(lane, done, start, length);
        }
    }

    fn verdict(&self, old: u64, new: u64, old_kind: AccessKind) -> Verdict {
        self.order.judge(self.space, old, old_kind, new, self.kind)
    }

    /// Decides about a pair that failed the quick test. `bytes` gives the cell's place in the lane's
    /// payload, its place in memory and its size.
    #[cold]
    fn examine(&mut self, lane: usize, earlier: u64, plane: usize, bytes: (usize, usize, usize)) {
        let earlier_kind = kind_of(plane);
        let verdict = self.verdict(earlier, self.who[lane] | self.when, earlier_kind);
        let in_flight = verdict == Verdict::InFlight;
        let stores_the_same =
            || self.payload.as_ref().is_some_and(|p| p.matches(lane, bytes.0, bytes.1, bytes.2));
        let excused = earlier_kind == AccessKind::Write && !self.uniform_writes && !in_flight;
        if verdict == Verdict::Ordered || (excused && stores_the_same()) {
            return;
        }
        let stamps = self.stamps;
        let is_alike = |known: &&mut Conflict| stamps.site(known.earlier) == stamps.site(earlier);
        match self.conflicts.iter_mut().find(is_alike) {
            Some(known) => {
                known.count += u64::from(known.last_lane != lane);
                known.last_lane = lane;
            }
            None => self.conflicts.push(Conflict {
                lane,
                earlier,
                earlier_kind,
                in_flight,
                count: 1,
                last_lane: lane,
            }),
        }
    }
}
