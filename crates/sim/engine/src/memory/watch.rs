//! Tells the host of each part of an allocation just before a launch first touches it.
//!
//! Some of the host's checks must see memory as it was before the launch. With this, a small launch pays only for the
//! parts of a large allocation that it uses.

use std::fmt;
use std::ops::Range;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

/// An allocation is divided into at most this many parts, of at least this size.
const MAX_PARTS: usize = 4096;
const LEAST_PART: usize = 4096;

type Visit<T> = Box<dyn Fn(&T, Range<usize>) + Send + Sync>;

struct Watch<T> {
    visit: Visit<T>,
    part_size: usize,
    /// A thread that comes second to a part waits here until the visit is over.
    parts: Vec<Once>,
}

/// The watches on an allocation, whose type is `T`.
pub(super) struct Watches<T> {
    /// It changes only on the thread that then uses the allocation, or before a lock that other threads take to find it.
    exist: AtomicBool,
    all: RwLock<Vec<Watch<T>>>,
}

impl<T> fmt::Debug for Watches<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} watches", self.all.read().len())
    }
}

impl<T> Watches<T> {
    pub fn new() -> Self {
        Self { exist: AtomicBool::new(false), all: RwLock::default() }
    }

    pub fn add(&self, size: usize, visit: Visit<T>) {
        let part_size = size.div_ceil(MAX_PARTS).next_power_of_two().max(LEAST_PART);
        let parts = (0..size.div_ceil(part_size)).map(|_| Once::new()).collect();
        self.all.write().push(Watch { visit, part_size, parts });
        self.exist.store(true, Ordering::Relaxed);
    }

    pub fn clear(&self) {
        if self.exist() {
            self.exist.store(false, Ordering::Relaxed);
            self.all.write().clear();
        }
    }

    #[inline(always)]
    pub fn exist(&self) -> bool {
        self.exist.load(Ordering::Relaxed)
    }

    pub fn announce(&self, (allocation, size): (&T, usize), touched: Range<usize>) {
        for Watch { visit, part_size, parts } in self.all.read().iter() {
            let numbered = (touched.start / part_size..).zip(&parts[touched.start / part_size..]);
            for (number, part) in numbered.take_while(|(number, _)| number * part_size < touched.end) {
                let start = number * part_size;
                part.call_once(|| visit(allocation, start..size.min(start + part_size)));
            }
        }
    }
}
