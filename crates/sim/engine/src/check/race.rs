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
use crate::lanes::{Lanes, MAX_LANES, Mask, MaskIter};
use crate::memory::{Allocation, Payload, Snapshot};
use crate::simd::vectorised;

/// The shadow of the memory being accessed.
pub(crate) enum Pages<'a> {
    /// With the memory itself, if a page of it is to be saved before its first write.
    Shared(&'a SharedShadow, Option<&'a Allocation>),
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

/// What accesses to a page are compared with, and how.
#[derive(Clone, Copy)]
struct Comparison {
    test: QuickTest,
    /// A bit for each plane that can hold a conflicting access.
    rivals: u8,
}

/// The stamp to keep beside `first`, which is concurrent with `new`: the newest, unless that would leave
/// only one group where there were two.
#[inline(always)]
fn second_stamp(test: QuickTest, first: u64, second: u64, new: u64) -> u64 {
    let is_only_stranger = test.same_group(first, new) & (second != 0) & !test.same_group(second, new);
    if is_only_stranger { second } else { new }
}

impl Probe<'_> {
    /// Checks and records the accesses. With `contiguous`, each lane's bytes follow those of the lane before.
    pub fn run(&mut self, mut pages: Pages<'_>, lanes: &Lanes, contiguous: bool) {
        let settled = self.order.settled_everywhere(self.space);
        let (test, own) = (self.stamps.quick_test(settled), plane_of(self.kind));
        let mut rest = lanes.mask.iter();
        let mut next = rest.next();
        // The bytes of the next lane's access that earlier pages have taken.
        let mut done = 0;
        while let Some(lane) = next {
            let start = self.offsets[lane] as usize + self.skip + done;
            let (index, page_start) = (start / PAGE, start / PAGE * PAGE);
            let mut guard: MutexGuard<'_, Page>;
            let mut rivals = self.rivals();
            let page = match &mut pages {
                Pages::Shared(shadow, to_save) => {
                    guard = shadow.lock(index);
                    if let (Some(memory), None) = (to_save, &guard.original) {
                        let range = page_start..self.memory_size.min(page_start + PAGE);
                        guard.original = Some(Box::new(Snapshot::take(memory, range)));
                    }
                    &mut *guard
                }
                Pages::Own(pages) => {
                    // A cell of local memory sees only one group, so a barrier settles whole planes.
                    let page = &mut pages[index];
                    page.newest[own / 2] = self.order.now();
                    for (kind, &newest) in page.newest.iter().enumerate() {
                        rivals &= if newest <= settled { !(3 << (2 * kind)) } else { !0 };
                    }
                    page
                }
            };
            page.prepare(PAGE.min(self.memory_size - page_start), self.shift, own);
            let rules = Comparison { test, rivals };

            let room = page_start + PAGE - start;
            if done != 0 || room < self.size {
                let length = room.min(self.size - done);
                self.touch(page, rules, lane, start, done, length);
                done = (done + length) % self.size;
                next = if done == 0 { rest.next() } else { next };
                continue;
            }
            let has_one_cell = self.size == 1 << page.shift;
            if contiguous && lanes.is_dense() && has_one_cell {
                let end = lanes.end.min(lane + (room >> page.shift));
                if self.sweep(page, rules, lane..end, start) {
                    rest = Mask::range(end..lanes.end).iter();
                    next = rest.next();
                    continue;
                }
            }
            loop {
                if has_one_cell {
                    self.glance(page, rules, page_start, &mut next, &mut rest);
                }
                let Some(lane) = next else { return };
                let start = self.offsets[lane] as usize + self.skip;
                if start.wrapping_sub(page_start) > PAGE - self.size {
                    break;
                }
                self.touch(page, rules, lane, start, 0, self.size);
                next = rest.next();
            }
        }
    }

    /// Handles lanes that have a cell each, up to one that is outside the page or needs a closer look.
    #[inline(never)]
    fn glance(
        &self,
        page: &mut Page,
        rules: Comparison,
        page_start: usize,
        next: &mut Option<usize>,
        rest: &mut MaskIter,
    ) {
        let (own, shift, test) = (plane_of(self.kind), page.shift, rules.test);
        let (rivals, has_second) = (rules.rivals & page.present, page.present >> own & 2 != 0);
        let (before, after) = page.planes.split_at_mut(own);
        let Some(([first, second], after)) = after.split_first_chunk_mut() else { return };
        let mut others = ones((rivals & !(3 << own)).into())
            .map(|at| if at < own { &*before[at] } else { &*after[at - own - 2] });
        let (one, another, None) =
            (others.next().unwrap_or_default(), others.next().unwrap_or_default(), others.next())
        else {
            return;
        };
        let second: &mut [u64] = if has_second { second } else { &mut [] };
        let (is_own_rival, skip) = (rivals >> own & 1 != 0, self.skip.wrapping_sub(page_start));
        let (mut lane_at_hand, mut lanes) = (*next, rest.clone());
        while let Some(lane) = lane_at_hand {
            let start = (self.offsets[lane] as usize).wrapping_add(skip);
            let (cell, new) = (start >> shift, self.who[lane] | self.when);
            let fails = |plane: &[u64]| plane.get(cell).is_some_and(|&old| !test.passes(old, new));
            let Some(old) = first.get_mut(cell) else { break };
            if fails(one) || fails(another) || (is_own_rival && fails(second)) {
                break;
            }
            if test.passes(*old, new) {
                *old = new;
            } else if let (Some(second), false) = (second.get_mut(cell), is_own_rival) {
                *second = second_stamp(test, *old, *second, new);
            } else {
                break;
            }
            if let Some(payload) = &self.payload {
                payload.store(lane, 0, page_start + start, self.size);
            }
            lane_at_hand = lanes.next();
        }
        (*next, *rest) = (lane_at_hand, lanes);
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
        Comparison { test, rivals }: Comparison,
        lanes: std::ops::Range<usize>,
        start: usize,
    ) -> bool {
        let (own, who, when) = (plane_of(self.kind), &self.who[lanes.clone()], self.when);
        let first = (start % PAGE) >> page.shift;
        let planes = page.present & (rivals | 1 << own);
        let clean = vectorised(
            #[inline(always)]
            || {
                let mut failures = 0u64;
                for plane in ones(planes.into()) {
                    for (&old, &who) in page.planes[plane][first..].iter().zip(who) {
                        failures |= if test.passes(old, who) { 0 } else { !0 };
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
        Comparison { test, rivals }: Comparison,
        lane: usize,
        start: usize,
        done: usize,
        length: usize,
    ) {
        let (own, new) = (plane_of(self.kind), self.who[lane] | self.when);
        let first = (start % PAGE) >> page.shift;
        let rivals = page.present & rivals;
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
            *second = second_stamp(test, old, *second, new);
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
        let new = self.who[lane] | self.when;
        let verdict = self.verdict(earlier, new, earlier_kind);
        let in_flight = verdict == Verdict::InFlight;
        let stores_the_same =
            || self.payload.as_ref().is_some_and(|p| p.matches(lane, bytes.0, bytes.1, bytes.2));
        let excused = earlier_kind == AccessKind::Write
            && !self.uniform_writes
            && (!in_flight || self.order.is_copy(new));
        if verdict == Verdict::Ordered || (excused && stores_the_same()) {
            return;
        }
        let stamps = self.stamps;
        let is_alike = |known: &&mut Conflict| {
            let is_near = |stamp| stamps.group(stamp) == stamps.group(self.who[known.lane]);
            (stamps.site(known.earlier), known.earlier_kind) == (stamps.site(earlier), earlier_kind)
                && is_near(known.earlier) == (stamps.group(earlier) == stamps.group(self.who[lane]))
        };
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
