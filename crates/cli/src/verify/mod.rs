//! `clscope verify`: runs a program on its real device, and repeats some of its launches on the simulator.
//!
//! The program's processes save launches, with the device's results, into a temporary folder. `tracker` learns from
//! their ledger what became of each. `judges` has child processes repeat them, and `report` takes the verdicts in the
//! order in which the launches ended.

mod case;
mod failed_launches;
mod judges;
mod leftovers;
mod places;
mod report;
mod screening;
mod tracker;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clscope_capture::{Contents, Launches, Request, Supervision};
use glob::Pattern;

use self::case::{Case, Outcome, Task};
use self::failed_launches::FailedLaunches;
use self::judges::Judges;
use self::leftovers::Leftovers;
use self::report::{Consequence, Report};
use self::tracker::Tracker;
use crate::failure::{Failure, remark};
use crate::launch::{Ending, Running};
use crate::progress::Progress;
use crate::recorder::capturing::{self, Capture};
use crate::recorder::{self, Recorder};
use crate::scratch::FolderLock;
use crate::{output, seconds};

/// How often the ledger is read.
const INTERVAL: Duration = Duration::from_millis(10);

/// Run a program on its real device, and judge the device's results on the simulator
#[derive(clap::Args)]
pub struct Args {
    /// The kernels to verify
    #[arg(long, value_name = "GLOB", default_value = "*")]
    kernel: Pattern,

    /// Which launches of each kernel, counted from 1: N, A..B or all [default: the 1st, 2nd, 4th, 8th and so on]
    #[arg(long, value_name = "N", value_parser = capturing::launches)]
    launch: Option<RangeInclusive<u64>>,

    /// Name the first launch that makes a NaN or an infinity and stores it. Without --launch, this reads back the
    /// memory of every launch
    #[arg(long)]
    nan: bool,

    /// End a process whose launch has run on the device for this long; 0 never does
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = seconds::from_zero)]
    timeout: Duration,

    /// Repeat only a sample of a launch's work-groups if all would take the simulator longer than this
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = seconds::above_zero)]
    budget: Duration,

    /// Go on verifying after a launch has failed
    #[arg(long)]
    keep_going: bool,

    /// Fail a run in which no launch's results were compared
    #[arg(long)]
    require_kernels: bool,

    /// Accept the verdicts and findings that this file lists
    #[arg(long, value_name = "FILE")]
    suppressions: Vec<PathBuf>,

    /// Exit status when a verdict fails the run; 0 keeps the program's own
    #[arg(long, value_name = "N", default_value_t = 1)]
    error_exitcode: u8,

    /// The folder in which a failed launch is saved, as KERNEL-N.sim
    #[arg(short, long, value_name = "DIR", default_value = "failed-launches")]
    output: PathBuf,

    /// Write the verdicts as JSON, one object a launch
    #[arg(long, value_name = "FILE")]
    verdicts: Option<PathBuf>,

    #[command(flatten)]
    program: recorder::Program,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut recorder = Recorder::new(&args.program).inspect_err(|_| write_no_verdicts(args))?;
    let inputs = [recorder.inputs(), args.suppressions.clone()].concat();
    let failed_launches = FailedLaunches::new(output::folder(&args.output, &inputs)?)?;
    let verdicts = args.verdicts.as_ref().map(|path| output::file(path, &inputs)).transpose()?;

    let spool = clscope_output::temporary_folder("clscope-verify-")
        .with_context(|| Failure::internal("cannot use the temporary folder, which TMPDIR names"))?;
    let _lock = FolderLock::new(spool.path());
    let request = Request {
        kernels: args.kernel.clone(),
        launches: args.launch.clone().map_or(Launches::Doubling, Launches::Range),
        contents: Contents::InputsAndResults,
        folder: spool.path().join("launches"),
        supervision: Some(Supervision {
            timeout: Some(args.timeout).filter(|timeout| !timeout.is_zero()),
            screens_the_rest: args.nan && args.launch.is_none(),
        }),
    };
    let (suppressions, mut flags) = judges::read_suppressions(&args.suppressions, spool.path())?;
    flags.extend(args.nan.then(|| "--nan".into()));
    let mut report = Report::new(&request, suppressions, failed_launches, verdicts)?;
    let capture = Capture::begin(&mut recorder, &request)?;

    let mut verification = Verification {
        capture: &capture,
        tracker: Tracker::new(&request, &capture.ledger),
        judges: Judges::new(&request, flags, args.budget, spool.path()),
        report: &mut report,
        keep_going: args.keep_going,
    };
    let ending = recorder.start(&capture.run).and_then(|running| verification.follow(running));
    capture.ledger.stop();
    let counts = verification.tracker.counts();
    drop(verification);
    if let Ok(ending) = ending {
        recorder::end_run(&capture.run, ending);
        report.summarise(&counts);
    }
    let misses_every_launch = !counts.is_empty() && report.is_empty();
    let has_failed =
        report.has_failed() || misses_every_launch || args.require_kernels && !report.has_compared_values();
    let finished = report.finish();
    let ending = ending?;
    finished?;
    Ok(if has_failed && args.error_exitcode != 0 { args.error_exitcode } else { ending.status() })
}

/// Empties the file of verdicts for a program that cannot be run, so that an earlier run's are not taken for its own.
fn write_no_verdicts(args: &Args) {
    let output = args.verdicts.as_ref().and_then(|path| output::file(path, &args.suppressions).ok());
    if let Some(output) = output.filter(|output| !output.holds_foreign_data()) {
        let _ = output.write(b"");
    }
}

struct Verification<'a> {
    capture: &'a Capture,
    tracker: Tracker<'a>,
    judges: Judges<'a>,
    report: &'a mut Report,
    keep_going: bool,
}

impl Verification<'_> {
    /// Judges launches until the program has ended and none is left.
    fn follow(&mut self, mut running: Running) -> Result<Ending> {
        let (mut leftovers, mut bar) = (Leftovers::new(), Bar::default());
        let ending = loop {
            let ending = running.ending();
            let is_in_use = || self.capture.run.has_writers();
            let end = ending.zip(leftovers.settled(&mut running, is_in_use, |pid| self.judges.owns(pid)));
            let cases = self.tracker.update(running.pid(), ending)?;
            self.advance(cases, &mut bar);
            if let Some((ending, gaps)) = end {
                self.capture.ledger.stop();
                let mut cases = self.tracker.finish(running.pid(), ending)?;
                cases.extend(gaps.into_iter().chain(self.capture.gap()).map(Case::gap));
                self.advance(cases, &mut bar);
                break ending;
            }
            running.sleep(INTERVAL);
        };

        // Ctrl-C is the usual way to end some programs. Any other signal means that somebody is waiting.
        let is_ctrl_c = i32::from(ending.status()) == 128 + libc::SIGINT;
        if is_ctrl_c && self.judges.waiting() > 0 {
            remark(
                "the program was interrupted; its saved launches are still being judged, until a second Ctrl-C",
            );
        }
        while self.judges.waiting() > 0 {
            if running.was_interrupted_after_its_end() || ending.is_interruption() && !is_ctrl_c {
                self.judges.give_up("clscope was interrupted before it had judged the launch");
            } else {
                running.sleep(INTERVAL);
            }
            self.advance(Vec::new(), &mut bar);
        }
        Ok(ending)
    }

    /// Takes new cases, and reports those that are decided.
    fn advance(&mut self, cases: Vec<Case>, bar: &mut Bar) {
        let ledger = &self.capture.ledger;
        self.judges.add(cases);
        loop {
            if self.report.has_stopped() {
                // A hang or a fault has cost the program its run, so it is reported all the same.
                for case in self.judges.withdraw(|case| !matches!(case.task, Task::Explain(_))) {
                    self.judges.clear_away(&case, ledger);
                }
            }
            let Some((case, outcome)) = self.judges.next() else { break };
            bar.done += 1;
            if let Outcome::Judged(judgement) = outcome {
                if judgement.verdict.fails() {
                    bar.shown = None;
                }
                if self.report.add(&case, *judgement) == Consequence::ShowsAFault && !self.keep_going {
                    ledger.stop();
                    self.report.stop();
                }
            }
            self.judges.clear_away(&case, ledger);
        }
        bar.update(self.judges.waiting());
    }
}

/// The progress of the launches that wait. It goes away whenever there are none, since the program shares the terminal.
#[derive(Default)]
struct Bar {
    shown: Option<Progress>,
    done: u64,
}

impl Bar {
    fn update(&mut self, waiting: usize) {
        if waiting == 0 {
            *self = Self::default();
        } else {
            let progress =
                self.shown.get_or_insert_with(|| Progress::new("repeating launches on the simulator"));
            progress.set(self.done, self.done + waiting as u64);
        }
    }
}
