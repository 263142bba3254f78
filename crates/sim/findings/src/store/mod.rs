//! What the processes of a run share: the [tally] of counts, and the [journal] of first occurrences.
//!
//! Both are up to date at every moment, so nothing depends on how a process ends.

mod address;
mod journal;
mod launches;
mod tally;

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

pub use self::address::Address;
pub(crate) use self::address::FOLDER_PREFIX;
use self::journal::Journal;
pub(crate) use self::journal::{Entry, Record, Shown, Standing};
pub use self::launches::PendingLaunch;
pub(crate) use self::tally::saturating_add;
use self::tally::{Backing, Tally};
use crate::identity::hash;
use crate::{Detail, Finding, Process, Suppressions};

/// The counts of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Processes that loaded the simulator.
    pub processes: u64,
    /// Launches that ran to their end with checks.
    pub launches_checked: u64,
    /// Launches that were enqueued and did not end.
    pub launches_unfinished: u64,
    /// Launches that `--kernel` left unchecked.
    pub launches_skipped: u64,
    /// Work-groups that `--quick` or `--sample-groups` did not run.
    pub groups_skipped: u64,
    /// Programs that did not build.
    pub failed_builds: u64,
    /// Reports of errors, one for each cause.
    pub errors: u64,
    /// Reports of warnings.
    pub warnings: u64,
    /// Distinct findings that were suppressed.
    pub suppressed: u64,
}

/// Where one process keeps its counts and records.
pub(crate) struct Store {
    pub tally: Tally,
    pub journal: Journal,
}

/// What a store holds at one moment. The records have their counts.
pub(crate) struct Contents {
    pub records: Vec<Record>,
    pub totals: Totals,
}

impl Store {
    /// For a process without a launcher, which must leave nothing behind however it ends.
    pub fn private() -> io::Result<Self> {
        Ok(Self { tally: Tally::new(Backing::Anonymous)?, journal: Journal::Memory(Mutex::default()) })
    }

    /// Makes the files in a launcher's `folder`. Also gives their address, and a second handle on each.
    pub fn create(folder: &Path) -> io::Result<(Self, Address, [File; 2])> {
        let (tally, path) = tempfile::Builder::new()
            .prefix(address::TALLY_PREFIX)
            .rand_bytes(16)
            .tempfile_in(folder)?
            .keep()?;
        let address = Address(path);
        let journal = OpenOptions::new().read(true).append(true).create_new(true).open(address.journal())?;
        let files = [tally.try_clone()?, journal.try_clone()?];
        Ok((
            Self { tally: Tally::new(Backing::Open(tally))?, journal: Journal::Open(journal) },
            address,
            files,
        ))
    }

    pub fn join(address: &Address) -> io::Result<Self> {
        Ok(Self {
            tally: Tally::new(Backing::Path(address.0.clone()))?,
            journal: Journal::Path(address.journal()),
        })
    }

    /// Reads everything back. Launches that have not ended and findings that are missing become findings.
    pub fn contents(&self, suppressions: &Suppressions) -> Contents {
        let counters = self.tally.counters();
        let expected = counters.findings.load(Relaxed);
        let totals = Totals {
            processes: counters.processes.load(Relaxed),
            launches_checked: counters.launches_checked.load(Relaxed),
            launches_unfinished: counters.launches_pending.load(Relaxed),
            launches_skipped: counters.launches_skipped.load(Relaxed),
            groups_skipped: counters.groups_skipped.load(Relaxed),
            failed_builds: counters.failed_builds.load(Relaxed),
            ..Totals::default()
        };
        let (mut records, mut gaps) = (Vec::<Record>::new(), Vec::new());
        for entry in self.journal.entries() {
            match entry {
                Entry::Finding(mut record) => {
                    if let Ok(claim) = self.tally.claim(record.variant) {
                        record.finding.count = claim.slot.count.load(Relaxed);
                    }
                    records.push(*record);
                }
                Entry::Effect { pid, launch, effect } => {
                    let of_process = records.iter_mut().filter(|record| record.process.pid == pid);
                    let races = of_process.map(|record| &mut record.finding).filter(|finding| {
                        matches!(finding.detail, Detail::DataRace { .. })
                            && finding.launch.as_ref() == Some(&launch)
                    });
                    races.for_each(|race| race.set_effect(&effect));
                }
                Entry::Kernel { key, kernel, process } => {
                    gaps.extend(
                        launches::unfinished(&self.tally, key, kernel, &process)
                            .map(|finding| (finding, process)),
                    );
                }
            }
        }
        let named = gaps.iter().map(|(finding, _)| finding.count).sum();
        for (count, what) in [
            (
                expected.saturating_sub(records.len() as u64),
                "findings were lost before they reached the summary",
            ),
            (
                totals.launches_unfinished.saturating_sub(named),
                "launches did not finish, and their names were lost",
            ),
        ] {
            let remedy = "a process died while it reported, could no longer reach the temporary folder, or found \
                          its disk full; TMPDIR chooses that folder";
            let finding = Finding { count, ..Finding::incomplete(what, remedy) };
            gaps.extend((count > 0).then(|| (finding, Process::current())));
        }
        // These were held and then withdrawn.
        records.retain(|record| record.finding.count > 0 || !record.is_held);
        records.extend(
            gaps.into_iter().map(|(finding, process)| closing_record(finding, process, suppressions)),
        );
        Contents { records, totals }
    }

    /// Adds what a run inside this one found.
    pub fn absorb(&self, Contents { records, totals }: Contents) -> io::Result<()> {
        let counters = self.tally.counters();
        saturating_add(&counters.processes, totals.processes);
        saturating_add(&counters.launches_checked, totals.launches_checked);
        saturating_add(&counters.launches_skipped, totals.launches_skipped);
        saturating_add(&counters.groups_skipped, totals.groups_skipped);
        saturating_add(&counters.failed_builds, totals.failed_builds);
        for record in records {
            let claim = self.tally.claim(record.variant)?;
            saturating_add(&claim.slot.count, record.finding.count);
            if claim.is_first {
                claim.slot.suppressed.store(record.suppressed, Relaxed);
                counters.findings.fetch_add(1, Relaxed);
                self.journal.add(&Entry::Finding(Box::new(record)))?;
            }
        }
        Ok(())
    }
}

/// The record of a finding that only shows at the end of the run.
pub(crate) fn closing_record(finding: Finding, process: Process, suppressions: &Suppressions) -> Record {
    let (group, suppressed) = (finding.group_key(), suppressions.cover(&finding));
    let variant = hash(&(group, &process));
    let (shown, standing) = (Shown::NotYet, Standing::Lead);
    Record { finding, variant, group, cause: group, suppressed, shown, standing, is_held: false, process }
}
