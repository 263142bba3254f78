//! The rules of advice. Each module holds one, and its header says when it speaks.
//!
//! A false alarm is worse than a miss, so a rule is silent wherever the recording could have an innocent reading.
//! Most rules watch the calls of one process as they are read, and judge at the end, when device times are known.

mod allocations;
mod builds;
mod deprecated;
mod failures;
mod idle;
mod launches;
mod leaks;
mod syncs;
mod transfers;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::coverage::Coverage;
use crate::read::{Enqueued, Ledger, Seen, Storage};
use crate::{Advice, Model, Place, Rule, Run, Span, Text, Timing, WallTime, units};

/// How many places a piece of advice points to.
const MAX_PLACES: usize = 16;

/// Advice for one process or run.
pub struct Finding {
    /// Findings of one rule with the same subject are one piece of advice.
    subject: String,
    advice: Advice,
}

/// What the rules judge a run by.
pub struct Evidence<'a> {
    pub model: &'a Model,
    pub run: &'a Run,
    pub time: WallTime,
    /// The indices of the run's commands.
    pub commands: Range<usize>,
    /// Whether only some functions were recorded.
    pub is_filtered: bool,
    /// When some thread was inside a long call.
    pub long_calls: &'a Coverage,
}

impl Evidence<'_> {
    /// When a command ran, if that is known.
    fn ran(&self, command: u32) -> Option<Span> {
        let command = self.model.commands.get(command as usize);
        (command.timing == Timing::Timed).then(|| command.span())
    }

    /// Whether a repeated cost is worth a reader's time: it is a thousandth of the run, or comes once a second.
    fn matters(&self, count: u64, at_stake_ns: u64) -> bool {
        at_stake_ns >= self.time.wall_ns / 1000 || count >= self.time.wall_ns / 1_000_000_000
    }

    /// `at 1.20 ms`, and the caller if there is a stack.
    fn locate(&self, place: Place, stack: Text) -> String {
        let time = units::duration(place.span.start_ns.saturating_sub(self.run.span.start_ns));
        match self.model.text(stack).lines().next() {
            Some(caller) => format!("at {time}, from {caller}"),
            None => format!("at {time}"),
        }
    }
}

/// The times that something happened.
#[derive(Clone, Default)]
struct Occurrences {
    count: u64,
    /// The time that their calls took.
    host_ns: u64,
    places: Vec<Place>,
    /// That of the first.
    stack: Text,
    /// Those of them that are commands of the model.
    commands: Vec<u32>,
}

impl Occurrences {
    #[inline]
    fn add(&mut self, place: Place, stack: Text) {
        if self.count == 0 {
            self.stack = stack;
        }
        self.count += 1;
        self.host_ns = self.host_ns.saturating_add(place.span.duration_ns());
        if self.places.len() < MAX_PLACES {
            self.places.push(place);
        }
        self.commands.extend(place.command);
    }

    #[inline]
    fn add_call(&mut self, seen: &Seen) {
        self.add(seen.place, seen.stack);
    }

    #[inline]
    fn add_command(&mut self, seen: &Seen, command: &Enqueued) {
        self.add(Place { command: command.index, ..seen.place }, seen.stack);
    }

    /// How long each of their commands ran.
    fn device_times(&self, evidence: &Evidence) -> impl Iterator<Item = u64> {
        self.commands.iter().filter_map(|&command| evidence.ran(command)).map(Span::duration_ns)
    }

    fn device_ns(&self, evidence: &Evidence) -> u64 {
        self.device_times(evidence).fold(0, u64::saturating_add)
    }

    /// Makes a finding of at least one occurrence.
    fn report(&self, evidence: &Evidence, draft: Draft) -> Finding {
        let Draft { rule, subject, message, evidence: mut lines, fix, at_stake_ns } = draft;
        let first = if self.count > 1 { "first " } else { "" };
        lines.extend(
            self.places.first().map(|&place| format!("{first}{}", evidence.locate(place, self.stack))),
        );
        let on_device = |place: &Place| Place {
            span: place.command.and_then(|command| evidence.ran(command)).unwrap_or(place.span),
            ..*place
        };
        let places = self.places.iter().map(on_device).collect();
        let advice = Advice { rule, message, evidence: lines, fix, at_stake_ns, count: self.count, places };
        Finding { subject, advice }
    }
}

/// The middle one of `values`, or 0 if there are none.
fn median(mut values: Vec<u64>) -> u64 {
    let middle = values.len() / 2;
    if values.is_empty() { 0 } else { *values.select_nth_unstable(middle).1 }
}

/// What a rule has to say of some [`Occurrences`].
struct Draft {
    rule: Rule,
    subject: String,
    message: String,
    evidence: Vec<String>,
    fix: String,
    at_stake_ns: u64,
}

/// The rules that watch one process.
#[derive(Default)]
pub struct Watchers {
    pub allocations: allocations::Allocations,
    pub builds: builds::Builds,
    pub syncs: syncs::Syncs,
    deprecated: deprecated::Deprecated,
    failures: failures::Failures,
    launches: launches::Launches,
    transfers: transfers::Transfers,
}

impl Watchers {
    /// Takes in a call that is shown.
    #[inline]
    pub fn called(&mut self, seen: &Seen) {
        self.deprecated.called(seen);
        if seen.call.failed() {
            self.failures.failed(seen);
        }
    }

    #[inline]
    pub fn enqueued(&mut self, seen: &Seen, command: &Enqueued) {
        self.syncs.enqueued(seen, command);
        self.transfers.enqueued(seen, command);
        self.launches.enqueued(seen, command);
    }

    pub fn allocated(&mut self, seen: &Seen, storage: &Storage) {
        self.allocations.allocated(seen, storage);
        if storage.is_borrowed {
            self.syncs.shares_memory();
        }
    }

    /// Judges the process. `leftovers` is given only if the recording shows all that it ever released.
    pub fn finish(self, evidence: &Evidence, leftovers: Option<&Ledger>) -> Vec<Finding> {
        let mut findings = self.failures.finish(evidence);
        findings.extend(self.deprecated.finish(evidence));
        findings.extend(self.builds.finish(evidence));
        findings.extend(self.allocations.finish(evidence));
        findings.extend(leftovers.and_then(|ledger| leaks::find(evidence, ledger)));
        // These go by what came between two commands, which a filter hides.
        if !evidence.is_filtered {
            findings.extend(self.syncs.finish(evidence));
            findings.extend(self.transfers.finish(evidence));
        }
        findings.extend(self.launches.finish(evidence));
        findings
    }
}

/// The findings of the rules that look at a whole run.
pub fn of_run(evidence: &Evidence) -> Vec<Finding> {
    let mut findings = failures::of_commands(evidence);
    findings.extend(idle::find(evidence));
    findings
}

/// Makes one piece of advice of what was found in several processes, and puts the most time at stake first.
pub fn merge(model: &Model, findings: Vec<Finding>) -> Vec<Advice> {
    let mut groups: BTreeMap<(Rule, String), Vec<Advice>> = BTreeMap::new();
    for Finding { subject, advice } in findings {
        groups.entry((advice.rule, subject)).or_default().push(advice);
    }
    let mut merged: Vec<_> = groups.into_values().map(|group| worst_of(model, group)).collect();
    merged.sort_by_key(|advice| (Reverse(advice.at_stake_ns), advice.rule, Reverse(advice.count)));
    merged
}

/// Processes run side by side, so their times at stake do not add up.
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
    worst
}
