//! Finds the words of host and shared USM that nothing has written, although the host writes there unseen.
//!
//! A new allocation is filled with a [marker](super::invalidation). While a launch runs, the words that still held the
//! marker at its start are undefined. At all other times every byte counts as defined, since the host may set it.

use std::sync::Arc;

use clscope_engine::Allocation;
use clscope_findings::Detail;

use super::invalidation::Marked;
use crate::process;
use crate::report::Report;

/// A larger allocation is not marked, because that would make the host pay for pages that may never be used.
const MAX_BYTES: usize = 4 << 30;
/// Each launch searches the words that are left again. Once an allocation's searches have taken this many bytes, a
/// launch searches only the parts that it touches, so that many small launches stay cheap.
const MAX_SEARCHED_BYTES: usize = 1 << 30;

/// The words of one allocation that may still hold the marker.
pub struct Unwritten {
    marked: Arc<Marked>,
    searched_bytes: usize,
}

impl Unwritten {
    /// Marks a new allocation, unless it is too large.
    pub fn new(allocation: &Allocation) -> Option<Self> {
        if allocation.size() > MAX_BYTES {
            let what =
                "an allocation of host or shared USM has over 4 GiB, so its unwritten words are not found";
            let remedy = "check a smaller problem, or give --no-uninitialized";
            Report::new(Detail::Incomplete { what: what.to_owned(), remedy: remedy.to_owned() }).send();
            return None;
        }
        let marked = Marked::new(allocation, std::iter::once(0..allocation.size()));
        Some(Self { marked: marked.into(), searched_bytes: 0 })
    }

    fn is_searched_whole(&self) -> bool {
        let settings = process::settings();
        // Only such a search shows afterwards that skipped work counts as having written everything.
        self.searched_bytes <= MAX_SEARCHED_BYTES
            || settings.max_groups().is_some()
            || !settings.kernels.is_empty()
    }

    /// Makes the words that still hold the marker undefined for a launch. Returns what is left to watch.
    pub fn undefine(self, allocation: &Allocation) -> Option<Self> {
        if !self.is_searched_whole() {
            let marked = self.marked.clone();
            allocation.watch(move |allocation, part| _ = marked.within(&part).undefine_unwritten(allocation));
            return Some(self);
        }
        let searched_bytes = self.searched_bytes + self.marked.cost();
        let marked = self.marked.undefine_unwritten(allocation);
        (marked.cost() > 0).then(|| Self { marked: marked.into(), searched_bytes })
    }

    /// Whether the launch that has just ended has left no word to watch. The work-groups that `--quick` has left out
    /// count as having written, although the marker is still there.
    pub fn is_all_written(&self, allocation: &Allocation) -> bool {
        self.is_searched_whole() && allocation.is_surely_defined(0, allocation.size())
    }
}
