//! Launches that have been enqueued and have not ended.
//!
//! Each kernel of each process has a slot in the tally that counts its pending launches, and one line in the
//! journal that names it. So a launch costs a hash and a few atomic operations, and the launcher can name the
//! launches of a process that was killed.

use std::sync::atomic::Ordering::Relaxed;

use super::journal::{Entry, Journal};
use super::tally::Tally;
use crate::identity::hash;
use crate::process::{self, Process};
use crate::{Finding, Launch};

/// A launch that has been enqueued. Unless it is handed back to the reporter, the run is `incomplete`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct PendingLaunch {
    /// The process that enqueued it. A forked child has a copy of the launch, but cannot end it for its parent.
    pid: u32,
    key: u64,
    number: u64,
}

impl PendingLaunch {
    /// `image` tells apart the programs that have had this process's id.
    pub(crate) fn begin(tally: &Tally, journal: &Journal, image: u64, kernel: &str, number: u64) -> Self {
        let pid = process::current_id();
        let key = hash(&(pid, image, kernel));
        tally.counters().launches_pending.fetch_add(1, Relaxed);
        // If either step fails, the summary still knows of the launch, though not by name.
        if let Ok(claim) = tally.claim(key) {
            claim.slot.number_sum.fetch_add(number, Relaxed);
            claim.slot.count.fetch_add(1, Relaxed);
            if claim.is_first {
                let _ = journal.add(&Entry::Kernel {
                    key,
                    kernel: kernel.to_owned(),
                    process: Process::current(),
                });
            }
        }
        Self { pid, key, number }
    }

    pub(crate) fn end(self, tally: &Tally) {
        if self.pid != process::current_id() {
            return;
        }
        tally.counters().launches_pending.fetch_sub(1, Relaxed);
        if let Ok(claim) = tally.claim(self.key)
            && claim.slot.count.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok()
        {
            claim.slot.number_sum.fetch_sub(self.number, Relaxed);
        }
    }
}

/// The finding for the launches of `kernel` that `process` enqueued and that have not ended, if there are any.
pub(super) fn unfinished(tally: &Tally, key: u64, kernel: String, process: &Process) -> Option<Finding> {
    let slot = tally.claim(key).ok()?.slot;
    let count = slot.count.load(Relaxed);
    // Launches end in order as a rule, so the pending numbers follow each other, and this is the first.
    let number = slot.number_sum.load(Relaxed).checked_div(count)?.saturating_sub((count - 1) / 2);
    let finding = Finding::incomplete(
        format!("a launch of kernel `{}` by {process} did not finish", clscope_names::display_name(&kernel)),
        "the process was killed, crashed, called `_exit` or `exec`, or never let the launch start; call `clFinish` \
         before it ends, and if a time limit stopped it, raise the limit or give it less work",
    );
    Some(Finding { launch: Some(Launch { kernel, number }), count, ..finding })
}
