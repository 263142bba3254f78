//! Compares the totals of two models.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Durations, Model, Rule, WallTime};

/// The rule by which a time that grew counts as a regression.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gate {
    /// It must have grown by more than this.
    pub percent: f64,
    /// And by at least this, unless its count grew by more than `percent` too. Less is taken for noise.
    pub noise_ns: u64,
}

/// One time, before and after.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Change {
    pub name: String,
    /// For a kernel, its name as people read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    pub before_ns: u64,
    pub after_ns: u64,
    /// Both counts are 0 for a part of the wall time.
    pub before_count: u64,
    pub after_count: u64,
    /// By how much the time grew. It is `None` if there was none before.
    pub percent: Option<f64>,
    pub regression: bool,
}

/// What changed. Each table but `time` has the largest change first.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub gate: Option<Gate>,
    /// Whether any change is a regression.
    pub regression: bool,
    /// The wall time, then its parts.
    pub time: Vec<Change>,
    pub kernels: Vec<Change>,
    pub transfers: Vec<Change>,
    pub ranges: Vec<Change>,
    /// These are never regressions, since the time of a wait is already counted as that of kernels and transfers.
    pub calls: Vec<Change>,
    pub peak_memory_before_bytes: u64,
    pub peak_memory_after_bytes: u64,
    /// The rules that give advice only for the later recording, and only for the earlier one.
    pub new_advice: Vec<Rule>,
    pub resolved_advice: Vec<Rule>,
    /// What either model lacks.
    pub remarks: Vec<String>,
}

impl Diff {
    pub fn new(before: &Model, after: &Model, gate: Option<Gate>) -> Self {
        let sides = [&before.summary, &after.summary];
        let remarks = ["before", "after"].into_iter().zip(sides);
        let mut diff = Self {
            gate,
            regression: false,
            time: compare_time(before.summary.time, after.summary.time, gate),
            kernels: compare(
                sides.map(|side| side.kernels.iter().map(|row| (&*row.name, row.durations)).collect()),
                gate,
            ),
            transfers: compare(
                sides.map(|side| side.transfers.iter().map(|row| (row.kind.name(), row.durations)).collect()),
                gate,
            ),
            ranges: compare(
                sides.map(|side| side.ranges.iter().map(|row| (&*row.name, row.durations)).collect()),
                gate,
            ),
            calls: compare(
                sides.map(|side| side.calls.iter().map(|row| (row.name, row.durations)).collect()),
                None,
            ),
            peak_memory_before_bytes: before.summary.peak_memory_bytes,
            peak_memory_after_bytes: after.summary.peak_memory_bytes,
            new_advice: rules_only_in(after, before),
            resolved_advice: rules_only_in(before, after),
            remarks: remarks
                .flat_map(|(side, summary)| {
                    summary.remarks.iter().map(move |remark| format!("{side}: {remark}"))
                })
                .collect(),
        };
        for kernel in &mut diff.kernels {
            kernel.display_name = Some(clscope_names::display_name(&kernel.name).into_owned());
        }
        diff.regression = diff.regressions().count() > 0;
        diff
    }

    /// Each regression, with the word for its table.
    pub fn regressions(&self) -> impl Iterator<Item = (&'static str, &Change)> {
        [
            ("time", &self.time),
            ("kernel", &self.kernels),
            ("transfer", &self.transfers),
            ("range", &self.ranges),
        ]
        .into_iter()
        .flat_map(|(word, changes)| changes.iter().map(move |change| (word, change)))
        .filter(|(_, change)| change.regression)
    }
}

impl Change {
    /// The name to print.
    pub fn title(&self) -> &str {
        self.display_name.as_ref().unwrap_or(&self.name)
    }

    fn judged(mut self, gate: Option<Gate>) -> Self {
        let growth =
            |before: u64, after: u64| (before > 0).then(|| (after as f64 / before as f64 - 1.0) * 100.0);
        self.percent = growth(self.before_ns, self.after_ns);
        self.regression = gate.is_some_and(|gate| {
            let exceeds = |percent: Option<f64>| percent.is_some_and(|percent| percent > gate.percent);
            let is_real = self.after_ns.saturating_sub(self.before_ns) >= gate.noise_ns
                || exceeds(growth(self.before_count, self.after_count));
            exceeds(self.percent) && is_real
        });
        self
    }
}

fn compare(sides: [Vec<(&str, Durations)>; 2], gate: Option<Gate>) -> Vec<Change> {
    let mut rows: BTreeMap<&str, [Durations; 2]> = BTreeMap::new();
    for (side, found) in sides.into_iter().enumerate() {
        found.into_iter().for_each(|(name, durations)| rows.entry(name).or_default()[side] = durations);
    }
    let change = |(name, [before, after]): (&str, [Durations; 2])| Change {
        name: name.to_owned(),
        before_ns: before.total_ns,
        after_ns: after.total_ns,
        before_count: before.count,
        after_count: after.count,
        ..Change::default()
    };
    let mut changes: Vec<_> = rows.into_iter().map(|row| change(row).judged(gate)).collect();
    changes.sort_by_key(|change| Reverse(change.before_ns.abs_diff(change.after_ns)));
    changes
}

/// Time moves between building, waiting and idling for many reasons, so only the wall time as a whole can fail for those.
fn compare_time(before: WallTime, after: WallTime, gate: Option<Gate>) -> Vec<Change> {
    let rows = |time: WallTime| std::iter::once(("wall", time.wall_ns)).chain(time.parts());
    let change = |((name, before_ns), (_, after_ns)): ((&str, u64), (&str, u64))| {
        let is_gated = matches!(name, "wall" | "kernel" | "transfer");
        Change { name: name.to_owned(), before_ns, after_ns, ..Change::default() }
            .judged(gate.filter(|_| is_gated))
    };
    rows(before).zip(rows(after)).map(change).collect()
}

fn rules_only_in(model: &Model, other: &Model) -> Vec<Rule> {
    let mut rules: Vec<_> = model.advice.iter().map(|advice| advice.rule).collect();
    rules.retain(|&rule| other.advice.iter().all(|advice| advice.rule != rule));
    rules.sort();
    rules.dedup();
    rules
}
