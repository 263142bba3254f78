//! The record of one access, in 64 bits: who, when and where.
//!
//! From the top, a stamp holds the work-group, the work-item in it, the clock of its team, the site and the
//! scope of an atomic. Each launch gives the fields only the bits that they need, and the clock the rest.

use crate::bit_set::low_bits;
use crate::code::{SiteId, scope};

/// How far an atomic or a fence reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
}

impl Reach {
    pub fn of_scope(value: u64) -> Self {
        match value {
            scope::WORK_ITEM => Self::WorkItem,
            scope::SUB_GROUP => Self::SubGroup,
            scope::WORK_GROUP => Self::WorkGroup,
            _ => Self::Device,
        }
    }
}

const REACH_BITS: u32 = 2;
/// With fewer bits than this, the clock would stop at once.
const MIN_CLOCK_BITS: u32 = 2;

/// The layout of a launch's stamps. No stamp is 0, because clocks start at 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stamps {
    clock_shift: u32,
    item_shift: u32,
    group_shift: u32,
}

impl Stamps {
    /// The layout for so many groups, items in a group and sites, if they fit.
    pub fn new(groups: u64, items: u64, sites: usize) -> Option<Self> {
        let bits = |count: u64| count.saturating_sub(1).checked_ilog2().map_or(0, |top| top + 1);
        let clock_shift = bits(sites as u64) + REACH_BITS;
        let group_shift = 64 - bits(groups).max(1);
        let item_shift = group_shift.checked_sub(bits(items))?;
        (item_shift >= clock_shift + MIN_CLOCK_BITS).then_some(Self { clock_shift, item_shift, group_shift })
    }

    /// The part of a stamp that names a work-item.
    #[inline]
    pub fn who(self, group: u64, item: u64) -> u64 {
        group << self.group_shift | item << self.item_shift
    }

    /// The rest of a stamp.
    #[inline]
    pub fn when(self, clock: u64, site: SiteId, reach: Reach) -> u64 {
        clock << self.clock_shift | u64::from(site) << REACH_BITS | reach as u64
    }

    pub fn last_clock(self) -> u64 {
        low_bits(self.item_shift - self.clock_shift)
    }

    #[inline]
    pub fn group(self, stamp: u64) -> u64 {
        stamp >> self.group_shift
    }

    #[inline]
    pub fn item(self, stamp: u64) -> u64 {
        (stamp & low_bits(self.group_shift)) >> self.item_shift
    }

    #[inline]
    pub fn clock(self, stamp: u64) -> u64 {
        (stamp & low_bits(self.item_shift)) >> self.clock_shift
    }

    #[inline]
    pub fn site(self, stamp: u64) -> SiteId {
        ((stamp & low_bits(self.clock_shift)) >> REACH_BITS) as SiteId
    }

    pub fn reach(self, stamp: u64) -> Reach {
        [Reach::WorkItem, Reach::SubGroup, Reach::WorkGroup, Reach::Device][stamp as usize % 4]
    }

    /// The test for accesses that barriers up to the clock `settled` have ordered.
    #[inline]
    pub fn quick_test(self, settled: u64) -> QuickTest {
        QuickTest {
            who: !low_bits(self.item_shift),
            group: !low_bits(self.group_shift),
            first_unsettled: ((settled + 1) << self.clock_shift) as i64,
        }
    }
}

/// Recognises, without a branch, the usual reasons why two accesses do not race.
#[derive(Clone, Copy)]
pub(crate) struct QuickTest {
    who: u64,
    group: u64,
    first_unsettled: i64,
}

impl QuickTest {
    /// Whether `old` is no access, or is by the same work-item, or by the same group before a barrier.
    #[inline(always)]
    pub fn passes(self, old: u64, new: u64) -> bool {
        let settled = self.same_group(old, new) & (((old & !self.who) as i64) < self.first_unsettled);
        (old == 0) | ((old ^ new) & self.who == 0) | settled
    }

    #[inline(always)]
    pub fn same_group(self, a: u64, b: u64) -> bool {
        (a ^ b) & self.group == 0
    }
}
