//! The rules of advice. Each module holds one, and its header says when it gives advice.
//!
//! A false alarm is worse than a miss, so a rule is silent wherever the recording could have an innocent reading.
//! Most rules watch the calls of one process as they are read, and judge at the end, when device times are known.

mod allocations;
mod builds;
mod deprecated;
mod evidence;
mod failures;
mod idle;
mod launches;
mod leaks;
mod syncs;
mod transfers;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use evidence::{Evidence, LocalAdvice, MAX_PLACES};

use crate::live_objects::{LiveObjects, Storage};
use crate::model::{Advice, Gaps, Model, Rule};
use crate::observed::{DecodedCall, EnqueuedCommand};
use crate::units;

/// The rules that watch one process.
#[derive(Default)]
pub struct Rules {
    pub allocations: allocations::Allocations,
    pub builds: builds::Builds,
    pub syncs: syncs::Syncs,
    deprecated: deprecated::Deprecated,
    failures: failures::Failures,
    launches: launches::Launches,
    transfers: transfers::Transfers,
}

impl Rules {
    /// Observes a call that is shown.
    #[inline]
    pub fn called(&mut self, decoded: &DecodedCall) {
        self.deprecated.called(decoded);
        if decoded.call.failed() {
            self.failures.failed(decoded);
        }
    }

    #[inline]
    pub fn enqueued(&mut self, decoded: &DecodedCall, command: &EnqueuedCommand) {
        self.syncs.enqueued(decoded, command);
        self.transfers.enqueued(decoded, command);
        self.launches.enqueued(decoded, command);
    }

    pub fn allocated(&mut self, decoded: &DecodedCall, storage: &Storage) {
        self.allocations.allocated(decoded, storage);
        if storage.is_borrowed {
            self.syncs.shares_memory();
        }
    }

    /// Judges the process. `leftovers` is given only if the recording shows all that it ever released.
    pub fn finish(self, evidence: &Evidence, leftovers: Option<&LiveObjects>) -> Vec<LocalAdvice> {
        let mut found = self.failures.finish(evidence);
        found.extend(self.deprecated.finish(evidence));
        found.extend(self.builds.finish(evidence));
        found.extend(self.allocations.finish(evidence));
        found.extend(leftovers.and_then(|objects| leaks::find(evidence, objects)));
        // These rules depend on what came between two commands, and a filter hides that.
        if !evidence.is_filtered {
            found.extend(self.syncs.finish(evidence));
            found.extend(self.transfers.finish(evidence));
        }
        found.extend(self.launches.finish(evidence));
        found
    }
}

/// The advice of the rules that look at a whole run. The gaps that it is about are added to `gaps`.
pub fn of_run(evidence: &Evidence, gaps: &mut Gaps) -> Vec<LocalAdvice> {
    let mut found = failures::of_commands(evidence);
    found.extend(idle::find(evidence, gaps));
    found
}

/// Makes one piece of advice of what was found in several processes, and puts the most time at stake first.
pub fn merge(model: &Model, found: Vec<LocalAdvice>) -> Vec<Advice> {
    let mut groups: BTreeMap<(Rule, String), Vec<Advice>> = BTreeMap::new();
    for LocalAdvice { subject, advice } in found {
        groups.entry((advice.rule, subject)).or_default().push(advice);
    }
    let mut merged: Vec<_> = groups.into_values().map(|group| worst_of(model, group)).collect();
    merged.sort_by_key(|advice| (Reverse(advice.at_stake_ns), advice.rule, Reverse(advice.count)));
    merged
}

/// Gives the advice with the most time at stake. Processes run side by side, so their times do not add up.
fn worst_of(model: &Model, mut group: Vec<Advice>) -> Advice {
    group.sort_by_key(|advice| Reverse((advice.at_stake_ns, advice.count)));
    let mut worst = group.remove(0);
    if let (Some(place), 2..) = (worst.places.first(), model.processes.len()) {
        let label = &model.processes[place.process as usize].label;
        worst.evidence.push(match group.len() as u64 {
            0 => format!("in {label}"),
            others => format!("in {label}, and likewise in {}", units::counted(others, "other process")),
        });
    }
    worst.places.extend(group.iter().filter_map(|other| other.places.first()).take(MAX_PLACES));
    worst.instances.extend(group.into_iter().flat_map(|other| other.instances));
    worst
}
