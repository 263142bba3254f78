//! Which stamps a cell keeps, when it has more concurrent accesses of a class than its two planes hold.

use super::stamp::{QuickTest, Stamps};
use crate::prepare::code::MemoryScope;

/// The rule for choosing them, which depends on how the kernel orders its accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retention {
    /// Two accesses of different groups, if there are two. This is enough if only barriers of whole groups
    /// order accesses: a later access that races with any earlier one also races with one of these.
    Groups,
    /// Likewise two of different sub-groups, and among those of one sub-group the two latest.
    SubGroups,
    /// As `Groups`, and all those of the present group, which may wait for its async copies in any order.
    OwnGroup,
    All,
}

impl Retention {
    /// The two stamps to keep and one to evict, when `new` is not known to come after `first`.
    #[inline(always)]
    pub fn keep(
        self,
        stamps: Stamps,
        test: QuickTest,
        [first, second]: [u64; 2],
        new: u64,
    ) -> ([u64; 2], Option<u64>) {
        match self {
            Self::Groups => ([first, second_stamp(test, first, second, new)], None),
            Self::SubGroups => (both_stamps(stamps, test, first, second, new), None),
            _ if test.passes(second, new) => ([first, new], None),
            Self::OwnGroup if test.same_group(second, new) => ([first, new], Some(second)),
            Self::OwnGroup => ([first, second_stamp(test, first, second, new)], None),
            Self::All => ([second, new], Some(first)),
        }
    }
}

/// Chooses the stamp to keep beside `first`, which is concurrent with `new`. That is the newest, unless the
/// two kept stamps would then be of one group when they were of two.
#[inline(always)]
pub(super) fn second_stamp(test: QuickTest, first: u64, second: u64, new: u64) -> u64 {
    let is_only_stranger = test.same_group(first, new) & (second != 0) & !test.same_group(second, new);
    if is_only_stranger { second } else { new }
}

/// Chooses both stamps for [`Retention::SubGroups`], which may replace either.
#[inline(always)]
pub(super) fn both_stamps(stamps: Stamps, test: QuickTest, first: u64, second: u64, new: u64) -> [u64; 2] {
    let is_near = |stamp| stamps.distance(stamp, new) <= MemoryScope::SubGroup;
    if test.passes(second, new) || !is_near(first) {
        [first, second_stamp(test, first, second, new)]
    } else if is_near(second) {
        [if stamps.clock(first) < stamps.clock(second) { second } else { first }, new]
    } else {
        [first, second]
    }
}
