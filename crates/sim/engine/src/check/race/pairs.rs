//! Judges the pairs of accesses that the quick test has not cleared, and notes those that conflict.

use clscope_findings::AccessKind;

use super::class::{Accessor, Class};
use super::conflict::Conflicts;
use super::evicted::{Evicted, Run, Verdict};
use super::graph::{Covered, Effort};
use super::order::{LaunchOrder, Relation, TeamOrder};
use crate::lanes::MAX_LANES;
use crate::memory::{Payload, Span};
use crate::prepare::code::{Fenced, MemoryScope};

/// One lane's access to one cell.
#[derive(Clone, Copy)]
pub(super) struct CellAccess {
    pub lane: usize,
    pub stamp: u64,
    /// The cell's offset in memory, and its size.
    pub start: usize,
    pub size: usize,
}

/// The pairs whose later access is by one instruction. [`Comparison`](super::compare::Comparison) describes the fields.
pub(super) struct Pairs<'a> {
    pub launch: &'a LaunchOrder,
    pub order: &'a mut TeamOrder,
    pub conflicts: &'a mut Conflicts,
    pub memory: Fenced,
    pub class: Class,
    pub who: &'a [u64; MAX_LANES],
    pub when: u64,
    pub span: &'a Span<'a>,
    pub excused: Option<&'a Payload<'a>>,
}

impl Pairs<'_> {
    fn is_plain_write(&self) -> bool {
        self.class == Class::new(Accessor::Plain, AccessKind::Write)
    }

    /// Judges a pair that has failed the quick test. Returns whether the earlier access can be forgotten, because
    /// whatever races with it will also race with this one.
    #[cold]
    pub fn supersedes(&mut self, access: CellAccess, old: u64, class: Class) -> bool {
        match self.judge(access, old, class) {
            Relation::Acquired(_) => self.is_plain_write(),
            Relation::Ordered => self.is_plain_write() && class == self.class,
            Relation::Concurrent | Relation::InFlight => false,
        }
    }

    #[cold]
    pub fn compare_evicted(&mut self, access: CellAccess, evicted: &mut Evicted, latest: u64, class: Class) {
        let (launch, memory) = (self.launch, self.memory);
        // The writes that a cell keeps at one time have all stored the same value, or else their race has
        // been reported.
        if evicted.is_empty()
            || (class == self.class && self.is_plain_write() && self.stores_the_same(access, latest))
        {
            return;
        }
        let view = self.order.view(launch, memory, access.stamp);
        if evicted.covering_view().is_some_and(|other| !self.order.includes(launch, memory, view, other)) {
            evicted.forget_view();
        }
        if self.is_plain_write() {
            evicted.drain().for_each(|run| _ = self.judge_run(access, run, class));
        } else {
            evicted.compare(view, |run| self.judge_run(access, run, class));
        }
    }

    fn judge_run(&mut self, access: CellAccess, run: Run, class: Class) -> Verdict {
        let stamps = self.launch.stamps;
        let mut verdict = Verdict::Acquired;
        for old in run.stamps(stamps) {
            match self.judge(access, old, class) {
                Relation::Acquired(Covered::WholeGroup) => break,
                Relation::Acquired(Covered::Some) => {}
                // Only a barrier of the whole group can order another sub-group's access directly, so the
                // rest of the run is ordered too.
                Relation::Ordered if stamps.distance(old, access.stamp) > MemoryScope::SubGroup => {
                    return Verdict::Ordered;
                }
                Relation::Ordered => verdict = Verdict::Ordered,
                Relation::Concurrent | Relation::InFlight => return Verdict::Races,
            }
        }
        verdict
    }

    /// Compares an earlier access with the present one, and notes a conflict.
    fn judge(&mut self, access: CellAccess, old: u64, class: Class) -> Relation {
        let (stamps, new) = (self.launch.stamps, access.stamp);
        let both_copy =
            class.accessor() == Accessor::AsyncCopy && self.class.accessor() == Accessor::AsyncCopy;
        let is_excusable = class.kind() == AccessKind::Write && self.stores_the_same(access, old);
        let is_known = self.conflicts.is_known(stamps, old, new);
        let effort = if is_known || is_excusable { Effort::Brief } else { Effort::Exhaustive };
        let Ok(relation) =
            self.order.compare(self.launch, self.memory, (old, class), (new, self.class), effort)
        else {
            return Relation::Concurrent;
        };
        let is_conflict = match relation {
            Relation::Ordered | Relation::Acquired(_) => false,
            Relation::Concurrent => !is_excusable,
            Relation::InFlight => !(is_excusable && both_copy),
        };
        if is_conflict {
            let within = access.start - self.span.offsets[access.lane] as usize;
            self.conflicts.add(
                stamps,
                (access.lane, within as u64..(within + access.size) as u64),
                (old, class),
                (new, self.class),
                relation == Relation::InFlight,
            );
        }
        relation
    }

    /// Whether a plain write stores what the earlier write `old` has stored, or is about to.
    fn stores_the_same(&self, access: CellAccess, old: u64) -> bool {
        let Some(payload) = self.excused else { return false };
        let within =
            |lane: usize| access.start.wrapping_sub(self.span.offsets[lane] as usize + self.span.skip);
        let own = payload.bytes_of(access.lane, within(access.lane)..within(access.lane) + access.size);
        // An earlier lane of this very instruction may not have stored its value yet.
        let earlier = self.who[..access.lane].binary_search(&(old ^ self.when)).ok();
        match earlier.filter(|&lane| self.span.lanes.mask.contains(lane) && within(lane) < self.span.size) {
            Some(lane) => own == payload.bytes_of(lane, within(lane)..within(lane) + access.size),
            None => payload.memory_holds(access.start, own),
        }
    }
}
