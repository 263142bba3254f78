//! The end of a run: findings merged over all processes, the verdict, and the output files.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use crate::session::{Record, Shown, Tally, append, standard_error_id};
use crate::{Error, Finding, Settings, Severity, render, suppress};

/// All occurrences of one kind at one location.
#[derive(Debug)]
pub struct Group {
    /// The first occurrence, with the count of them all.
    pub finding: Finding,
    /// Later occurrences that differ in their kernel, their callers or the other access of a race.
    pub variants: Vec<Finding>,
    /// The process of the first occurrence.
    pub pid: u32,
    /// That process's command line.
    pub command: String,
    pub(crate) shown: Shown,
}

/// The counts of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Processes that loaded the simulator.
    pub processes: u64,
    /// Launches run with checks.
    pub launches_checked: u64,
    /// Launches that `--kernel` left unchecked.
    pub launches_skipped: u64,
    /// Work-groups that `--quick` did not run.
    pub groups_skipped: u64,
    /// Programs that did not build.
    pub failed_builds: u64,
    /// Distinct errors.
    pub errors: u64,
    /// Distinct warnings.
    pub warnings: u64,
    /// Those of the errors and warnings that have no [`Group`], for lack of room or time to record them.
    pub unrecorded: u64,
    /// Distinct findings that were suppressed.
    pub suppressed: u64,
}

/// What a run found.
#[derive(Debug)]
pub struct Summary {
    /// The findings that are not suppressed, in order of first occurrence.
    pub groups: Vec<Group>,
    /// The counts.
    pub totals: Totals,
}

impl Summary {
    pub(crate) fn gather(records: Vec<Record>, tally: &Tally) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        let mut positions = HashMap::new();
        let mut suppressed = BTreeSet::new();
        for Record { mut finding, variant, group, suppressed: hidden, shown, pid, command } in records {
            if hidden {
                suppressed.insert(group);
                continue;
            }
            finding.count = tally.claim(variant).map_or(finding.count, |(slot, _)| slot.count.load(Relaxed));
            let position = *positions.entry(group).or_insert(groups.len());
            let Some(first) = groups.get_mut(position) else {
                groups.push(Group { finding, variants: Vec::new(), pid, command, shown });
                continue;
            };
            first.finding.count = first.finding.count.saturating_add(finding.count);
            first.variants.push(finding);
            if first.shown == Shown::Nowhere {
                first.shown = shown;
            }
        }

        let counters = tally.counters();
        let count =
            |severity| groups.iter().filter(|group| group.finding.severity() == severity).count() as u64;
        let unrecorded_errors = counters.unrecorded_errors.load(Relaxed);
        let unrecorded_warnings = counters.unrecorded_warnings.load(Relaxed);
        let totals = Totals {
            processes: counters.processes.load(Relaxed),
            launches_checked: counters.launches_checked.load(Relaxed),
            launches_skipped: counters.launches_skipped.load(Relaxed),
            groups_skipped: counters.groups_skipped.load(Relaxed),
            failed_builds: counters.failed_builds.load(Relaxed),
            errors: count(Severity::Error) + unrecorded_errors,
            warnings: count(Severity::Warning) + unrecorded_warnings,
            unrecorded: unrecorded_errors + unrecorded_warnings,
            suppressed: suppressed.len() as u64,
        };
        Self { groups, totals }
    }

    /// Whether anything was run or found.
    pub fn has_news(&self) -> bool {
        self.totals != Totals { processes: self.totals.processes, ..Totals::default() }
    }

    /// The exit status, unless it is to be the program's own.
    pub fn failure_status(&self, settings: &Settings) -> Option<u8> {
        let totals = &self.totals;
        let chosen = Some(settings.error_exitcode.unwrap_or(1)).filter(|&status| status != 0);
        if settings.require_kernels && totals.launches_checked == 0 {
            return chosen.or(Some(1));
        }
        chosen.filter(|_| totals.errors > 0 || (settings.fail_on_warning && totals.warnings > 0))
    }

    /// Prints the closing summary. Oclgrind has none, so neither have the stand-ins.
    ///
    /// With `repeat_hidden`, findings that went to another standard error than ours come first: test
    /// runners capture it and show it only for tests that fail by themselves.
    pub fn print(&self, settings: &Settings, repeat_hidden: bool) {
        if settings.as_oclgrind {
            return;
        }
        let ours = Shown::Stream(standard_error_id());
        let hidden =
            |group: &&Group| repeat_hidden && matches!(group.shown, Shown::Stream(_)) && group.shown != ours;
        let mut text: String = self
            .groups
            .iter()
            .filter(hidden)
            .map(|group| render::for_settings(&group.finding, settings))
            .collect();
        let (verdict, table) = (render::verdict(self, settings), render::table(self));
        match settings.log.as_ref().filter(|log| append(log, &format!("{table}{verdict}")).is_ok()) {
            Some(log) if !self.groups.is_empty() => {
                text += &format!("{verdict}clscope: the findings are in {}\n", log.display());
            }
            Some(_) => text += &verdict,
            None => text += &format!("{table}{verdict}"),
        }
        // With standard error gone, the exit status is all that is left to tell.
        let _ = io::stderr().write_all(text.as_bytes());
    }

    /// Writes `--findings`, `--sarif` and `--gen-suppressions`. One that fails does not stop the others.
    ///
    /// [`Session::start`](crate::Session::start) emptied them. Appending keeps `/dev/stdout` usable.
    pub fn write_files(&self, settings: &Settings) -> Result<(), Error> {
        let write = |path: &Option<PathBuf>, text: &dyn Fn() -> String| match path {
            Some(path) => append(path, &text()).map_err(Error::file("write", path)),
            None => Ok(()),
        };
        let findings = write(&settings.findings, &|| render::json_lines(&self.groups));
        let sarif = write(&settings.sarif, &|| render::sarif(self));
        let suppressions = write(&settings.gen_suppressions, &|| self.suppressions());
        findings.and(sarif).and(suppressions)
    }

    fn suppressions(&self) -> String {
        let mut written = BTreeSet::new();
        let mut text = String::new();
        for finding in
            self.groups.iter().flat_map(|group| [&group.finding].into_iter().chain(&group.variants))
        {
            let rule = suppress::rule_for(finding);
            if written.insert(rule.clone()) {
                text += &format!("# {}\n{rule}\n", render::printable(&finding.message()));
            }
        }
        text
    }
}
