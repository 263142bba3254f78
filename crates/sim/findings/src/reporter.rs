//! The simulator's side of a run: takes findings and counts, prints what is new, and records it all.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::session::{self, Record, Shown, Store, append, standard_error_id};
use crate::suppress::allowed_by_comment;
use crate::{Error, Finding, Group, HostSite, Session, Settings, Severity, Suppressions, grouping, render};

/// Larger files are not quoted from.
const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// Generated kernels can be one enormous line, of which only so much is kept.
const MAX_LINE_BYTES: usize = 64 << 10;

/// What only the runtime knows about a finding. All but `identity` is asked once, when the finding is new.
pub trait Evidence {
    /// A cheap number that tells look-alike findings apart: a hash of the program's source for a fault in
    /// a kernel, and the caller's address for a fault of the host.
    fn identity(&self) -> u64;

    /// The text of a file of the kernel's program. With `None`, the reporter looks on disk.
    fn source(&self, _file: &str) -> Option<String> {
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

/// Takes one process's findings. It may be used from any thread, and on both sides of a `fork`.
pub struct Reporter {
    settings: Settings,
    suppressions: Suppressions,
    store: Store,
    /// Without a launcher, the process that is still to print the summary; otherwise 0.
    closer: AtomicU32,
}

impl Reporter {
    /// Joins the launcher's session, or stands alone if there is no launcher.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        // A process that outlives its launcher finds the folder gone, and reports by itself.
        let folder = std::env::var_os(Session::VARIABLE).map(PathBuf::from).filter(|folder| folder.is_dir());
        if let Some(folder) = folder {
            return Self::in_session(settings, &folder);
        }
        session::prepare(settings)?;
        Self::with_store(settings, Store::private()?, std::process::id())
    }

    /// Joins the session whose [`Session::folder`] is `folder`.
    pub fn in_session(settings: &Settings, folder: &Path) -> Result<Self, Error> {
        Self::with_store(settings, Store::join(folder)?, 0)
    }

    fn with_store(settings: &Settings, store: Store, closer: u32) -> Result<Self, Error> {
        store.tally.counters().processes.fetch_add(1, Relaxed);
        let suppressions = Suppressions::load(&settings.suppressions)?;
        Ok(Self { settings: settings.clone(), suppressions, store, closer: closer.into() })
    }

    /// Counts a launch that is about to run with checks.
    pub fn launch_checked(&self) {
        self.store.tally.counters().launches_checked.fetch_add(1, Relaxed);
    }

    /// Counts a launch that `--kernel` left unchecked.
    pub fn launch_skipped(&self) {
        self.store.tally.counters().launches_skipped.fetch_add(1, Relaxed);
    }

    /// Counts work-groups that `--quick` did not run.
    pub fn groups_skipped(&self, groups: u64) {
        saturating_add(&self.store.tally.counters().groups_skipped, groups);
    }

    /// Counts a program that did not build: many libraries then fall back to the CPU without a word.
    pub fn build_failed(&self) {
        self.store.tally.counters().failed_builds.fetch_add(1, Relaxed);
    }

    /// Prints a line of clscope's own where findings go.
    pub fn remark(&self, text: &str) {
        self.print(&format!("clscope: {text}\n"));
    }

    /// Counts a finding, and prints and records it if it is new.
    pub fn report(&self, mut finding: Finding, evidence: &dyn Evidence) -> Outcome {
        if !self.settings.reports(finding.kind()) {
            return Outcome::Ignored;
        }
        finding.order_race();
        let tally = &self.store.tally;
        let unrecorded = match finding.severity() {
            Severity::Error => &tally.counters().unrecorded_errors,
            Severity::Warning => &tally.counters().unrecorded_warnings,
        };
        let variant = grouping::variant_key(&finding, evidence.identity());
        let Some((slot, first)) = tally.claim(variant) else {
            unrecorded.fetch_add(1, Relaxed);
            return Outcome::Repeat;
        };
        saturating_add(&slot.count, finding.count);
        if !first {
            return if slot.suppressed.load(Relaxed) { Outcome::Ignored } else { Outcome::Repeat };
        }

        // Looking up host sites takes a while, and the run must fail even if the process dies meanwhile.
        unrecorded.fetch_add(1, Relaxed);
        if !self.settings.no_call_sites {
            finding.host.extend(evidence.host_sites(&finding));
        }
        let suppressed = quote_sources(&mut finding, evidence) || self.suppressions.cover(&finding);
        slot.suppressed.store(suppressed, Relaxed);
        let group = grouping::group_key(&finding);
        let outcome = match suppressed {
            true => Outcome::Ignored,
            false if tally.claim(group).is_none_or(|(_, first)| first) => Outcome::New,
            false => Outcome::Repeat,
        };
        // Scripts search Oclgrind's output for each wording, such as both the read and the write of `+=`.
        let show = outcome == Outcome::New || (self.settings.as_oclgrind && !suppressed);
        let shown = if show { self.show(&finding) } else { Shown::Nowhere };
        let (pid, command) = (std::process::id(), command_line());
        if let Some(path) = self.provisional_findings()
            && outcome == Outcome::New
            && self.closer.load(Relaxed) == pid
        {
            let first = Group {
                finding: finding.clone(),
                variants: Vec::new(),
                pid,
                command: command.clone(),
                shown,
            };
            let _ = append(path, &render::json_lines(&[first]));
        }
        match self.store.record(&Record { finding, variant, group, suppressed, shown, pid, command }) {
            Ok(()) => _ = unrecorded.fetch_sub(1, Relaxed),
            Err(error) => self.remark(&format!("cannot record a finding for the summary: {error}")),
        }
        outcome
    }

    /// Call this as the process exits. Without a launcher it prints the summary and writes the output
    /// files, and returns the status to exit with if the run failed and the user asked for one.
    pub fn finish(&self) -> Option<u8> {
        self.closer.compare_exchange(std::process::id(), 0, Relaxed, Relaxed).ok()?;
        let (summary, settings) = (self.store.summary(), &self.settings);
        if let Some(path) = self.provisional_findings() {
            // If this fails, so does the writing below, which says why.
            let _ = std::fs::File::create(path);
        }
        // A driver that is merely listed, as by `clinfo`, has nothing to say.
        if summary.has_news() || settings.require_kernels {
            summary.print(settings, false);
        }
        if let Err(error) = summary.write_files(settings) {
            self.remark(&error.to_string());
        }
        let asked = settings.error_exitcode.is_some() || settings.require_kernels || settings.fail_on_warning;
        summary.failure_status(settings).filter(|_| asked)
    }

    /// Without a launcher nobody is left to write the findings file after a crash. So each finding goes there
    /// at once, and the file is written again, with the final counts, at a normal exit.
    fn provisional_findings(&self) -> Option<&PathBuf> {
        self.settings.findings.as_ref().filter(|path| path.symlink_metadata().is_ok_and(|it| it.is_file()))
    }

    fn show(&self, finding: &Finding) -> Shown {
        let limit = self.settings.max_errors;
        let earlier = self.store.tally.counters().printed.fetch_add(1, Relaxed);
        if earlier < limit {
            return self.print(&render::for_settings(finding, &self.settings));
        }
        if earlier == limit {
            self.print(&render::limit_reached(&self.settings));
        }
        Shown::Nowhere
    }

    fn print(&self, text: &str) -> Shown {
        if self.settings.log.as_ref().is_some_and(|log| append(log, text).is_ok()) {
            return Shown::Log;
        }
        // A closed or full standard error is the program's own affair; the summary still tells.
        let _ = io::stderr().write_all(text.as_bytes());
        Shown::Stream(standard_error_id())
    }
}

fn saturating_add(counter: &AtomicU64, amount: u64) {
    let _ = counter.fetch_update(Relaxed, Relaxed, |count| Some(count.saturating_add(amount)));
}

/// Fills in the text of each quoted line. Returns whether a comment at one of them allows the finding.
fn quote_sources(finding: &mut Finding, evidence: &dyn Evidence) -> bool {
    let kind = finding.kind();
    let mut allowed = false;
    for location in finding.quoted_locations().into_iter().filter(|location| location.line > 0) {
        let Some(source) = evidence.source(&location.file).or_else(|| read_source(&location.file)) else {
            continue;
        };
        let source = source.trim_start_matches('\u{feff}');
        allowed |= allowed_by_comment(source, location, kind);
        let line = source.lines().nth(location.line as usize - 1);
        location.text = line.map(|line| line[..line.floor_char_boundary(MAX_LINE_BYTES)].to_owned());
    }
    allowed
}

fn read_source(path: &str) -> Option<String> {
    // A `#line` directive can name anything, such as a pipe.
    std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?;
    let mut bytes = Vec::new();
    std::fs::File::open(path).ok()?.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn command_line() -> String {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
