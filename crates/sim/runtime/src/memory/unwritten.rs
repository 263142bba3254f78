//! Finds the words of host and shared USM that nothing has written, although the host writes there unseen.
//!
//! A new allocation is filled with a [marker](super::invalidation). While a launch runs, the words that still held the
//! marker at its start are undefined. At all other times every byte counts as defined, since the host may set it.

use std::sync::Once;

use clscope_engine::Allocation;

use super::invalidation::Marked;
use crate::process;

/// A larger allocation is not marked, because that would make the host pay for pages that may never be used.
const MAX_BYTES: usize = 256 << 20;
/// Each launch searches the words that are left again. Once an allocation's searches have taken this many bytes,
/// those words count as written, so that many small launches stay cheap.
const MAX_SEARCHED_BYTES: usize = 1 << 30;

/// The words of one allocation that may still hold the marker.
pub struct Unwritten {
    marked: Marked,
    searched_bytes: usize,
}

impl Unwritten {
    /// Marks a new allocation, unless it is too large.
    pub fn new(allocation: &Allocation) -> Option<Self> {
        let whole = std::iter::once(0..allocation.size());
        is_within(allocation.size(), MAX_BYTES)
            .then(|| Self { marked: Marked::new(allocation, whole), searched_bytes: 0 })
    }

    /// Makes the words that still hold the marker undefined. Returns what is left to watch.
    pub fn undefine(self, allocation: &Allocation) -> Option<Self> {
        let searched_bytes = self.searched_bytes + self.marked.cost();
        let marked = is_within(searched_bytes, MAX_SEARCHED_BYTES)
            .then(|| self.marked.undefine_unwritten(allocation))?;
        (marked.cost() > 0).then_some(Self { marked, searched_bytes })
    }
}

/// Whether `bytes` is within `limit`. The run says once that something was not.
fn is_within(bytes: usize, limit: usize) -> bool {
    static ONCE: Once = Once::new();
    if bytes > limit {
        let remark = "some host or shared USM is too large or too often used to follow which of it is unwritten, so it counts as initialised";
        ONCE.call_once(|| process::reporter().remark(remark));
    }
    bytes <= limit
}
