//! Has child processes repeat launches, several at a time, and hands out their verdicts in the order of the launches.
//!
//! Each child is a `clscope kernel`, since the simulator poses as one device for the life of a process. A child that
//! crashes or runs out of memory therefore costs one verdict, which becomes `unchecked`.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::num::NonZero;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use clscope_capture::{Ledger, Request};
use clscope_findings::Suppressions;
use clscope_simfile::SimFile;
use clscope_verdict::{Judgement, Verdict};
use serde_json::Value;

use super::case::{Case, Outcome, Task, judgement};
use super::failed_launches::SMALL_LAUNCH;
use super::screening;
use crate::helper;

/// Launches with more data than this in all are not repeated at the same time.
const MAX_BYTES_AT_ONCE: u64 = 256 << 20;
/// A child limits its own work. It counts as stuck when it has taken this many budgets, and the time to start besides.
const BUDGETS_UNTIL_STUCK: u32 = 200;
const TIME_TO_START: Duration = Duration::from_secs(300);
/// A launch that hung on the device may well run for ever on the simulator.
const EXPLAINING_LIMIT: Duration = Duration::from_secs(10);
/// A kernel's `printf` can make a child's output as long as it likes.
const MAX_EXPLANATION_BYTES: u64 = 64 << 10;
/// The findings by which a kernel can end its process.
const FATAL_KINDS: [&str; 5] = ["out-of-bounds", "use-after-free", "misaligned", "access-violation", "trap"];
/// The program comes first when the cores are all busy.
const NICENESS: i32 = 10;

/// Reads the suppressions, and gives them with the flags for the children. A pipe can be read only once, so the
/// children get copies in `scratch`.
pub fn read_suppressions(files: &[PathBuf], scratch: &Path) -> Result<(Suppressions, Vec<OsString>)> {
    let (mut suppressions, mut flags) = (Suppressions::default(), Vec::new());
    for (number, file) in files.iter().enumerate() {
        let copy = scratch.join(format!("{number}.supp"));
        fs::write(&copy, suppressions.add_file(file)?)?;
        flags.extend(["--suppressions".into(), copy.into()]);
    }
    flags.extend((!files.is_empty()).then(|| "--unnamed".into()));
    Ok((suppressions, flags))
}

pub struct Judges<'a> {
    request: &'a Request,
    flags: Vec<OsString>,
    /// The time past which a child samples work-groups.
    budget: Duration,
    scratch: &'a Path,
    most_children: usize,
    children_started: u64,
    cases: VecDeque<(Case, Stage)>,
}

enum Stage {
    Waiting,
    Running(Job),
    Done(Outcome),
}

/// A child process, which is killed if this is dropped.
struct Job {
    child: Child,
    started: Instant,
    limit: Duration,
    /// The files for its JSON and for what it prints.
    json: PathBuf,
    log: PathBuf,
}

impl<'a> Judges<'a> {
    pub fn new(request: &'a Request, flags: Vec<OsString>, budget: Duration, scratch: &'a Path) -> Self {
        // Each child has a thread for every core, but compiles on one.
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let most_children = (cores / 2).clamp(cores.min(2), 16);
        Self { request, flags, budget, scratch, most_children, children_started: 0, cases: VecDeque::new() }
    }

    pub fn add(&mut self, cases: Vec<Case>) {
        self.cases.extend(cases.into_iter().map(|case| (case, Stage::Waiting)));
    }

    /// How many cases have not been handed out.
    pub fn waiting(&self) -> usize {
        self.cases.len()
    }

    /// Whether the process `pid` is one of the children.
    pub fn owns(&self, pid: u32) -> bool {
        self.cases.iter().any(|(_, stage)| matches!(stage, Stage::Running(job) if job.child.id() == pid))
    }

    /// Takes away the cases for which `is_unwanted` holds.
    pub fn withdraw(&mut self, is_unwanted: impl Fn(&Case) -> bool) -> Vec<Case> {
        let (withdrawn, kept): (VecDeque<_>, _) =
            self.cases.drain(..).partition(|(case, _)| is_unwanted(case));
        self.cases = kept;
        withdrawn.into_iter().map(|(case, _)| case).collect()
    }

    /// Decides every case with what is known of it now.
    pub fn give_up(&mut self, reason: &str) {
        for (case, stage) in self.cases.iter_mut().filter(|(_, stage)| !matches!(stage, Stage::Done(_))) {
            *stage = Stage::Done(without_the_simulator(case, reason));
        }
    }

    /// Removes a launch's files, which makes room for the program to save more.
    pub fn clear_away(&self, case: &Case, ledger: &Ledger) {
        if let Some(launch) = &case.launch {
            let _ = fs::remove_dir_all(self.request.folder_of(launch));
        }
        ledger.take_from_backlog(case.weight);
    }

    /// Moves the work on without waiting, and gives the oldest case if it is decided.
    pub fn next(&mut self) -> Option<(Case, Outcome)> {
        let (mut children, mut bytes) = (0, 0);
        // Cases start in order, so the running ones all come before the waiting ones.
        for position in 0..self.cases.len() {
            let (case, stage) = &mut self.cases[position];
            let weight = case.weight;
            match stage {
                Stage::Done(_) if position == 0 => break,
                Stage::Running(job) => job.outcome(case).into_iter().for_each(|it| *stage = Stage::Done(it)),
                Stage::Waiting if children >= self.most_children => break,
                Stage::Waiting if children > 0 && bytes + weight > MAX_BYTES_AT_ONCE => break,
                Stage::Waiting => self.cases[position].1 = self.start(position),
                Stage::Done(_) => {}
            }
            if matches!(self.cases[position].1, Stage::Running(_)) {
                (children, bytes) = (children + 1, bytes + weight);
            }
        }
        match self.cases.pop_front_if(|(_, stage)| matches!(stage, Stage::Done(_)))? {
            (case, Stage::Done(outcome)) => Some((case, outcome)),
            _ => None,
        }
    }

    fn start(&mut self, position: usize) -> Stage {
        self.children_started += 1;
        let (case, _) = &self.cases[position];
        let file =
            case.launch.as_ref().map(|launch| self.request.file_of(launch)).filter(|file| file.exists());
        let Some(file) = file.filter(|_| !matches!(case.task, Task::Report(_))) else {
            return Stage::Done(without_the_simulator(
                case,
                "its files have been removed from the temporary folder",
            ));
        };
        let has_no_memory = || SimFile::read(&file).is_ok_and(|file| !file.has_results());
        match case.task {
            Task::Screen if !screening::may_have_made_non_finite(&file).unwrap_or(true) => {
                Stage::Done(Outcome::Unremarkable)
            }
            Task::Judge if has_no_memory() => Stage::Done(Outcome::Judged(
                judgement(Verdict::Same, "it has no buffers or images, so there are no values to compare")
                    .into(),
            )),
            _ => self.spawn(&case.task, &file).map_or_else(
                |error| {
                    Stage::Done(without_the_simulator(case, &format!("the simulator did not start: {error}")))
                },
                Stage::Running,
            ),
        }
    }

    fn spawn(&self, task: &Task, file: &Path) -> Result<Job> {
        let [json, log] =
            ["json", "log"].map(|ending| self.scratch.join(format!("{}.{ending}", self.children_started)));
        let mut command = helper::clscope("kernel");
        command.arg(file).args(&self.flags);
        match task {
            Task::Explain(_) => command.arg("--findings").arg(&json),
            _ => command
                .args(["--compare", "saved", &format!("--budget={}", self.budget.as_secs_f64()), "--verdict"])
                .arg(&json)
                .arg("--excerpt")
                .arg(file.with_extension(SMALL_LAUNCH)),
        };
        let output = File::create(&log)?;
        // Its own process group keeps Ctrl-C from it, which is meant for the program.
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).process_group(0);
        // Its temporary files go with ours, even if it is killed.
        command.env("TMPDIR", self.scratch);
        // SAFETY: both calls are async-signal-safe, and touch no memory.
        unsafe {
            command.pre_exec(|| {
                libc::nice(NICENESS);
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            })
        };
        let limit = match task {
            Task::Explain(_) => EXPLAINING_LIMIT,
            _ => self.budget.saturating_mul(BUDGETS_UNTIL_STUCK).saturating_add(TIME_TO_START),
        };
        let child = command.spawn()?;
        // If memory runs out, Linux is to kill the child and not the program.
        let _ = fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000");
        Ok(Job { child, started: Instant::now(), limit, json, log })
    }
}

/// The outcome of a case that the simulator has added nothing to, for this `reason`.
fn without_the_simulator(case: &Case, reason: &str) -> Outcome {
    Outcome::Judged(Box::new(match &case.task {
        Task::Explain(judgement) | Task::Report(judgement) => judgement.clone(),
        Task::Judge | Task::Screen => Judgement::unchecked(reason),
    }))
}

/// What `clscope kernel` has printed, up to its summary.
fn findings_alone(log: &str) -> String {
    let is_summary =
        |line: &str| line.starts_with("clscope: ") || line.trim_start().starts_with("count  kind");
    log.split_inclusive('\n').take_while(|line| !is_summary(line)).collect()
}

impl Job {
    /// Waiting for the program also collects any other child that has ended, so an error means that this one has.
    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// What the child has found, once it has ended or its time is up.
    fn outcome(&mut self, case: &Case) -> Option<Outcome> {
        let is_late = self.is_running();
        if is_late && self.started.elapsed() < self.limit {
            return None;
        }
        let mut log = Vec::new();
        let _ = File::open(&self.log).and_then(|file| file.take(MAX_EXPLANATION_BYTES).read_to_end(&mut log));
        let (explanation, json) =
            (String::from_utf8_lossy(&log).into_owned(), fs::read(&self.json).unwrap_or_default());

        let judgement = match &case.task {
            Task::Explain(judgement) => {
                let findings =
                    serde_json::Deserializer::from_slice(&json).into_iter::<Value>().map_while(Result::ok);
                let error =
                    findings.into_iter().find(|finding| finding["severity"] == "error").unwrap_or_default();
                let line = error["line"].as_u64().and_then(|line| line.try_into().ok());
                // A process that died of an unknown cause in a launch with such an error most likely died of that.
                let is_explained = judgement.verdict == Verdict::Unchecked
                    && error["kind"].as_str().is_some_and(|kind| FATAL_KINDS.contains(&kind));
                Judgement {
                    verdict: if is_explained { Verdict::DeviceFault } else { judgement.verdict },
                    file: error["file"].as_str().map(str::to_owned),
                    line,
                    finding: error["kind"].as_str().map(str::to_owned),
                    text: if error.is_null() { String::new() } else { findings_alone(&explanation) },
                    ..judgement.clone()
                }
            }
            _ => serde_json::from_slice(&json).unwrap_or_else(|_| {
                let reason = match explanation.lines().rfind(|line| line.starts_with("clscope: ")) {
                    _ if is_late => "the simulator did not finish it in time",
                    Some(complaint) => complaint.trim_start_matches("clscope: "),
                    None => "the simulator ended without a verdict, perhaps for want of memory",
                };
                Judgement::unchecked(reason)
            }),
        };
        Some(Outcome::Judged(Box::new(judgement)))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.is_running() {
            // SAFETY: the call touches no memory. The group is the child's, which has not been collected yet.
            unsafe { libc::killpg(self.child.id() as i32, libc::SIGKILL) };
            let _ = self.child.wait();
        }
        let _ = [&self.json, &self.log].map(fs::remove_file);
    }
}
