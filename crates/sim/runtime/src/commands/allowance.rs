//! Keeps small launches cheap when they are given large arrays that the host can write.
//!
//! Such an array is compared in full before a launch only while the work-items so far have paid for that. Otherwise
//! its ends are compared before the launch, and each other part just before the launch first touches it.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::region::Ranges;

/// Comparing so many bytes takes far less time than running a work-item.
const BYTES_PER_WORK_ITEM: u64 = 256;
/// A program that refills or frees an array changes its ends too.
const END: usize = 4096;

static BYTES_LEFT: AtomicUsize = AtomicUsize::new(1 << 30);

/// Hears of a launch.
pub fn earn(work_items: u64) {
    let add =
        |left: usize| Some(left.saturating_add(work_items.saturating_mul(BYTES_PER_WORK_ITEM) as usize));
    let _ = BYTES_LEFT.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
}

/// The parts of `range` to compare before a launch: all of it, or else its two ends.
pub fn afford(range: &Range<usize>) -> Ranges {
    let spend = |left: usize| left.checked_sub(range.len());
    if range.len() <= 16 * END || BYTES_LEFT.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend).is_ok()
    {
        return range.clone().into();
    }
    [range.start..range.start + END, range.end - END..range.end].into_iter().collect()
}
