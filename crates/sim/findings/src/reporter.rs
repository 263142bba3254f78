//! The simulator's side of a run: takes findings and counts, prints what is new, and records it all.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use clscope_output::terminal;
use clscope_settings::Settings;
use clscope_source::SourceMap;

use crate::announce::Announcer;
use crate::grading::Grading;
use crate::identity::hash;
use crate::outputs::{Completion, Outputs, append};
use crate::process::{self, Process};
use crate::setup::Setup;
use crate::source::SourceCache;
use crate::store::{Entry, Record, Shown, Standing, Store, saturating_add};
use crate::{
    Address, Detail, Effect, Error, Finding, Group, HostSite, Kind, Launch, PendingLaunch, RunningTest,
    Summary, Suppressions, render,
};

/// What only the runtime knows about a finding. The two numbers and the test are asked for at each
/// occurrence, and the rest only when the finding is new.
pub trait Evidence {
    /// A hash of the source of the kernel's program, or 0 for a fault of the host.
    fn program(&self) -> u64;

    /// A hash of the addresses behind all of [`Self::host_sites`]. A suppression may cover one caller and not
    /// another, so findings that differ in this are looked at separately.
    fn callers(&self) -> u64 {
        0
    }

    /// The test that made the call at fault.
    fn test(&self) -> Option<&RunningTest> {
        None
    }

    /// The sources of the kernel's program. For any file that they lack, the reporter looks on disk.
    fn sources(&self) -> Option<Arc<SourceMap>> {
        None
    }

    /// The host calls that led to the finding.
    fn host_sites(&self, _finding: &Finding) -> Vec<HostSite> {
        Vec::new()
    }
}

/// What became of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It is the first of its kind at its location.
    New,
    /// It was added to the count of an earlier one.
    Repeat,
    /// It is suppressed, or its check is off.
    Ignored,
}

/// A finding that counts only if it has not been withdrawn by the end of the run.
#[derive(Debug)]
pub struct HeldFinding {
    pid: u32,
    variant: u64,
    count: u64,
}

/// When a finding is printed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Timing {
    Now,
    WithSummary,
}

/// Takes one process's findings. It may be used from any thread, and on both sides of a `fork`.
pub struct Reporter {
    settings: Settings,
    suppressions: Suppressions,
    grading: Grading,
    store: Store,
    /// Present if there is no launcher.
    own_outputs: Option<Outputs>,
    sources: SourceCache,
    /// A hash of the executable and the command line. Addresses of callers mean the same only where this does.
    image: u64,
    /// The process that made the reporter, as opposed to its forked children. It becomes 0 in [`Self::finish`].
    owner: AtomicU32,
}

impl Reporter {
    /// Reads this process's settings and joins the launcher's session, or stands alone if there is no launcher.
    pub fn for_this_process() -> Result<Self, Error> {
        Setup::for_this_process().and_then(Self::new)
    }

    /// Joins the session at `address`.
    pub fn in_session(settings: &Settings, address: &Address) -> Result<Self, Error> {
        Setup::in_session(settings, address).and_then(Self::new)
    }

    fn new(Setup { settings, suppressions, store, own_outputs }: Setup) -> Result<Self, Error> {
        let grading = Grading::new(&settings)?;
        store.tally.counters().processes.fetch_add(1, Relaxed);
        let Process { pid, command } = Process::current();
        let image = hash(&(std::env::current_exe().ok(), command));
        Ok(Self {
            settings,
            suppressions,
            grading,
            store,
            own_outputs,
            sources: SourceCache::default(),
            image,
            owner: pid.into(),
        })
    }

    /// What the user has asked for.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Notes that launch `number` of `kernel` has been enqueued, and is to be checked.
    pub fn launch_enqueued(&self, kernel: &str, number: u64) -> PendingLaunch {
        PendingLaunch::begin(&self.store.tally, &self.store.journal, self.image, kernel, number)
    }

    /// Counts a launch that has ended, and whose findings have all been reported.
    pub fn launch_checked(&self, launch: PendingLaunch) {
        self.store.tally.counters().launches_checked.fetch_add(1, Relaxed);
        launch.end(&self.store.tally);
    }

    /// Forgets a launch that will never run: the program has cancelled it, or a finding has said why.
    pub fn launch_cancelled(&self, launch: PendingLaunch) {
        launch.end(&self.store.tally);
    }

    /// Counts a launch that `--kernel` left unchecked.
    pub fn launch_skipped(&self) {
        self.store.tally.counters().launches_skipped.fetch_add(1, Relaxed);
    }

    /// Counts work-groups that `--quick` or `--sample-groups` did not run.
    pub fn groups_skipped(&self, groups: u64) {
        saturating_add(&self.store.tally.counters().groups_skipped, groups);
    }

    /// Counts a program that did not build: many libraries then fall back to the CPU without a word.
    pub fn build_failed(&self) {
        self.store.tally.counters().failed_builds.fetch_add(1, Relaxed);
    }

    /// Prints a line of clscope's own where findings go.
    pub fn remark(&self, text: &str) {
        self.announcer().print(&terminal::remark_line(text));
    }

    /// Counts a finding, and prints and records it if it is new.
    pub fn report(&self, finding: Finding, evidence: &dyn Evidence) -> Outcome {
        self.report_all([(finding, evidence)], &|_| {})[0]
    }

    /// Like [`Self::report`], for findings that were made together. Those of one cause are printed as one report.
    /// `examine` can add to each that is new and not suppressed, before it is printed.
    pub fn report_all<'e>(
        &self,
        findings: impl IntoIterator<Item = (Finding, &'e dyn Evidence)>,
        examine: &dyn Fn(&mut Finding),
    ) -> Vec<Outcome> {
        let mut test = None;
        let admit = |(finding, evidence): (_, &'e dyn Evidence)| {
            test = evidence.test();
            let variant = self.variant_key(&finding, evidence, Timing::Now);
            let mut record = self.admit(finding, evidence, variant, Timing::Now)?;
            if !record.suppressed {
                examine(&mut record.finding);
                if record.finding.parted.is_some() {
                    self.sources.look_up(&mut record.finding, evidence.sources().as_deref());
                }
            }
            Ok(record)
        };
        let mut admitted: Vec<Result<Record, Outcome>> = findings.into_iter().map(admit).collect();
        let fresh: Vec<_> = admitted.iter_mut().flatten().filter(|record| !record.suppressed).collect();
        if !fresh.is_empty() {
            if let Some(test) = test {
                test.fail(
                    &fresh.iter().map(|record| &**record).collect::<Vec<_>>(),
                    &self.settings,
                    &self.store,
                );
            }
            self.announcer().announce(fresh);
        }
        admitted
            .into_iter()
            .map(|admitted| admitted.map_or_else(|outcome| outcome, |it| self.record(it)))
            .collect()
    }

    /// Adds to the races that were reported while a launch still ran.
    pub fn add_effect(&self, launch: Launch, effect: Effect) {
        let (kernel, number) = (clscope_names::display_name(&launch.kernel), launch.number);
        self.remark(&format!("kernel `{kernel}`, launch {number}: {}", render::effect(&effect)));
        // Without this entry the races are still in the verdict.
        let _ = self.store.journal.add(&Entry::Effect { pid: process::current_id(), launch, effect });
    }

    /// Gives a finding the severity that `--error` or `--warn` has chosen for its kind, as reporting it does.
    pub fn grade(&self, finding: &mut Finding) {
        self.grading.apply(finding);
    }

    /// Records a finding that later calls may prove harmless. It is printed with the summary, however the
    /// process ends, unless it is withdrawn first.
    pub fn hold(&self, finding: Finding, evidence: &dyn Evidence) -> HeldFinding {
        let variant = self.variant_key(&finding, evidence, Timing::WithSummary);
        let held = HeldFinding { pid: process::current_id(), variant, count: finding.count };
        if let Ok(record) = self.admit(finding, evidence, variant, Timing::WithSummary) {
            self.record(record);
        }
        held
    }

    /// Takes back a finding that this process holds.
    pub fn withdraw(&self, held: HeldFinding) {
        if held.pid == process::current_id()
            && let Ok(claim) = self.store.tally.claim(held.variant)
        {
            let _ = claim.slot.count.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(held.count));
        }
    }

    fn variant_key(&self, finding: &Finding, evidence: &dyn Evidence, timing: Timing) -> u64 {
        let callers = (!self.settings.no_call_sites).then(|| (self.image, evidence.callers()));
        finding.variant_key(&(evidence.program(), callers, evidence.test(), timing))
    }

    /// Counts a finding. If it is the first of its variant, looks up what its record needs.
    fn admit(
        &self,
        mut finding: Finding,
        evidence: &dyn Evidence,
        variant: u64,
        timing: Timing,
    ) -> Result<Record, Outcome> {
        if !is_wanted(&finding.detail, &self.settings) {
            return Err(Outcome::Ignored);
        }
        let tally = &self.store.tally;
        let claim = tally.claim(variant);
        if let Ok(claim) = &claim {
            saturating_add(&claim.slot.count, finding.count);
            if !claim.is_first {
                return Err(if claim.slot.suppressed.load(Relaxed) {
                    Outcome::Ignored
                } else {
                    Outcome::Repeat
                });
            }
        }
        // From here on the summary expects a record, and the run fails if none comes.
        tally.counters().findings.fetch_add(1, Relaxed);
        let Ok(claim) = claim else { return Err(Outcome::Repeat) };

        self.grade(&mut finding);
        if !self.settings.no_call_sites {
            finding.host.extend(evidence.host_sites(&finding));
        }
        let sources = evidence.sources();
        finding.program = sources.as_ref().and_then(|sources| Some(sources.id()?.to_string()));
        finding.test = evidence.test().map(|test| test.id.clone());
        let suppressed = self.sources.look_up(&mut finding, sources.as_deref())
            || evidence.test().is_some_and(|test| test.allows(finding.kind()))
            || self.suppressions.cover(&finding);
        claim.slot.suppressed.store(suppressed, Relaxed);
        let (group, process) = (finding.group_key(), Process::current());
        let is_held = timing == Timing::WithSummary;
        Ok(Record {
            cause: finding.cause.map_or(group, |cause| cause.key(process.pid)),
            finding,
            variant,
            group,
            suppressed,
            shown: if is_held && !suppressed { Shown::NotYet } else { Shown::Nowhere },
            standing: if is_held { Standing::Lead } else { Standing::Variant },
            is_held,
            process,
        })
    }

    /// Adds a record to the journal, once it has been announced.
    fn record(&self, record: Record) -> Outcome {
        let outcome = match record.standing {
            _ if record.suppressed => Outcome::Ignored,
            Standing::Variant => Outcome::Repeat,
            _ => Outcome::New,
        };
        // Without a launcher nobody could write the findings file after a crash, so it is kept up to date.
        if outcome == Outcome::New
            && !record.is_held
            && self.owner.load(Relaxed) == record.process.pid
            && let Some(path) = self.own_outputs.as_ref().and_then(Outputs::provisional_findings)
        {
            let Record { cause, shown, standing, .. } = record;
            let (finding, process) = (record.finding.clone(), record.process.clone());
            let first = Group { finding, variants: Vec::new(), process, cause, shown, standing };
            let _ = append(path, &render::json_lines(&[first]));
        }
        if let Err(error) = self.store.journal.add(&Entry::Finding(Box::new(record))) {
            self.remark(&format!("cannot record a finding for the summary: {error}"));
        }
        outcome
    }

    fn announcer(&self) -> Announcer<'_> {
        Announcer { settings: &self.settings, store: &self.store }
    }

    /// Call this as the process exits. Without a launcher it prints the summary and writes the output
    /// files, and returns the status to exit with if the run failed and the user asked for one.
    pub fn finish(&self) -> Option<u8> {
        let (outputs, settings) = (self.own_outputs.as_ref()?, &self.settings);
        self.owner.compare_exchange(process::current_id(), 0, Relaxed, Relaxed).ok()?;
        let summary = Summary::new(self.store.contents(&self.suppressions), &self.grading);
        // A driver that is merely listed, as by `clinfo`, has nothing to say.
        if summary.has_results() || settings.require_kernels {
            outputs.print_summary(&summary, settings);
        }
        for error in outputs.write(&summary, Completion::Ran) {
            self.remark(&error.to_string());
        }
        let asked = settings.error_exitcode.is_some() || settings.require_kernels || settings.fail_on_warning;
        summary.failure_status(settings).filter(|_| asked)
    }
}

/// Whether the check that makes such findings is on.
fn is_wanted(detail: &Detail, settings: &Settings) -> bool {
    match detail.kind() {
        Kind::DataRace | Kind::QueueRace => settings.data_races,
        Kind::Uninitialized => settings.uninitialized,
        Kind::Arithmetic => settings.arithmetic,
        Kind::Api if matches!(detail, Detail::Api { .. }) => settings.check_api,
        _ => true,
    }
}
