//! Keeps the memory that a launch's checks use within what the host has.
//!
//! A failed allocation aborts a Rust process, and a host that overcommits kills it instead. So whatever grows
//! with a launch asks a [`Budget`] first, and the launch ends with a finding if the budget refuses.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rustc_hash::FxHashMap;

/// The host has no room for an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the host cannot provide {0} bytes of memory")]
pub struct OutOfMemory(pub usize);

/// Each time the total has grown by this much, a trial allocation tests whether the host still has room.
const STEP: usize = 16 << 20;
/// The memory that must stay free, for small allocations that do not ask the budget and for reporting the
/// finding.
const HEADROOM: usize = 4 * STEP;

/// Three quarters of the host's memory.
pub(crate) fn default_limit() -> usize {
    static LIMIT: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: `sysconf` has no preconditions.
        let [pages, size] =
            [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
        (pages as usize).saturating_mul(size as usize) / 4 * 3
    });
    *LIMIT
}

/// The memory that one launch may still take. Once a request has been refused, so is every later one.
#[derive(Default)]
pub(crate) struct Budget {
    limit: usize,
    used: AtomicUsize,
    exhausted: AtomicBool,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: AtomicUsize::new(0), exhausted: AtomicBool::new(false) }
    }

    /// Accounts for `bytes` that are about to be allocated, and returns whether the host has them. A few pages
    /// may be allocated whatever the answer.
    pub fn take(&self, bytes: usize) -> bool {
        let before = self.used.fetch_add(bytes.min(1 << 56), Ordering::Relaxed);
        let after = before.saturating_add(bytes);
        if after > self.limit
            || (before / STEP != after / STEP && !can_allocate(bytes.saturating_add(HEADROOM)))
        {
            self.exhausted.store(true, Ordering::Relaxed);
        }
        !self.is_exhausted()
    }

    /// Accounts for `bytes` that were taken and have been freed.
    pub fn give_back(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Ordering::Relaxed);
    }

    /// Returns whether there is room for one more item in a collection that doubles when it is full.
    #[inline]
    pub fn has_room<T>(&self, length: usize, capacity: usize) -> bool {
        length < capacity || self.take(capacity.max(2) * size_of::<T>() * 2)
    }

    /// Like [`Self::has_room`], for a hash map, whose old and new tables exist together while it grows.
    #[inline]
    pub fn has_room_in_map<K, V>(&self, map: &FxHashMap<K, V>) -> bool {
        self.has_room::<(K, V)>(map.len(), map.capacity())
    }

    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.exhausted.load(Ordering::Relaxed)
    }

    pub fn limit(&self) -> usize {
        self.limit
    }
}

fn can_allocate(bytes: usize) -> bool {
    let mut block = Vec::<u8>::new();
    let granted = block.try_reserve_exact(bytes).is_ok();
    // The compiler would otherwise remove an allocation that is never used, and assume that it succeeded.
    std::hint::black_box(block);
    granted
}
