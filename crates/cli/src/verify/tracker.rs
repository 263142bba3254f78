//! Reads the ledger while the program runs, and makes a case of each launch whose fate is known.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clscope_capture::{
    CaptureStatus, Entry, LaunchId, LaunchKey, Ledger, Note, ProcessState, Purpose, Request,
};
use clscope_verdict::{Judgement, Verdict};

use super::case::{Case, Task, judgement};
use crate::failure::Failure;
use crate::launch::Ending;

/// Only the program's own status tells what a child of it died of, so that is given this long to come.
const WAIT_FOR_STATUS: Duration = Duration::from_millis(300);

/// The signals by which a kernel or a driver can take its process down.
const FAULTS: [(i32, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
];

pub struct Tracker<'a> {
    request: &'a Request,
    ledger: &'a Ledger,
    position: u64,
    kernels: BTreeSet<String>,
    /// The last entry of each launch that is yet to be saved in full.
    open: BTreeMap<LaunchId, Entry>,
    processes: Vec<Process>,
    /// The launches that have had a case which a second entry could repeat.
    told: BTreeSet<LaunchId>,
    cases: Vec<Case>,
}

struct Process {
    state: ProcessState,
    ended: Option<Instant>,
    has_hung_or_failed: bool,
}

impl<'a> Tracker<'a> {
    pub fn new(request: &'a Request, ledger: &'a Ledger) -> Self {
        let (kernels, open, processes, told, cases) = Default::default();
        Self { request, ledger, position: 0, kernels, open, processes, told, cases }
    }

    /// The cases that are new. `program` is the id of the process that clscope started, and `ending` its end.
    pub fn update(&mut self, program: u32, ending: Option<Ending>) -> Result<Vec<Case>> {
        // The ends come first, so that all which a dead process wrote is read before it is judged.
        for process in self.processes.iter_mut().filter(|it| it.ended.is_none() && it.state.has_ended()) {
            process.ended = Some(Instant::now());
        }
        self.read_ledger()?;
        let is_due = |it: &mut Process| {
            let has_waited =
                |since: Instant| it.state.process() != program && since.elapsed() > WAIT_FOR_STATUS;
            it.ended.is_some_and(|since| ending.is_some() || has_waited(since))
        };
        for process in self.processes.extract_if(.., is_due).collect::<Vec<_>>() {
            self.settle(&process, program, ending);
        }
        Ok(std::mem::take(&mut self.cases))
    }

    /// The last cases, once no process is waited for any more.
    pub fn finish(&mut self, program: u32, ending: Ending) -> Result<Vec<Case>> {
        self.read_ledger()?;
        for process in std::mem::take(&mut self.processes) {
            self.settle(&process, program, Some(ending));
        }
        self.close(|_| true);
        Ok(std::mem::take(&mut self.cases))
    }

    /// Each kernel that was launched, with its count.
    pub fn counts(&self) -> BTreeMap<String, u64> {
        self.kernels.iter().map(|kernel| (kernel.clone(), self.ledger.launches_of(kernel))).collect()
    }

    fn read_ledger(&mut self) -> Result<()> {
        let unreadable = || Failure::internal("cannot read what the program wrote to the temporary folder");
        for note in self.ledger.read(&mut self.position).with_context(unreadable)? {
            match note {
                Note::Kernel(name) => _ = self.kernels.insert(name),
                Note::Process(path) => {
                    let state = ProcessState::open(&path).with_context(unreadable)?;
                    self.processes.push(Process { state, ended: None, has_hung_or_failed: false });
                }
                Note::Launch(entry) => self.take(entry),
                Note::Typical(_) | Note::Saving(_) => {}
            }
        }
        Ok(())
    }

    fn take(&mut self, entry: Entry) {
        let unchecked = |reason: &str| Task::Report(Judgement::unchecked(reason));
        let (mut weight, mut is_fatal) = (0, false);
        let task = match &entry.status {
            CaptureStatus::Waiting | CaptureStatus::Running => {
                return drop(self.open.insert(entry.launch.clone(), entry));
            }
            &CaptureStatus::Saved { weight: saved } => {
                weight = saved;
                if entry.purpose == Some(Purpose::Screening) { Task::Screen } else { Task::Judge }
            }
            CaptureStatus::Empty | CaptureStatus::Cancelled if entry.purpose == Some(Purpose::Screening) => {
                return drop(self.open.remove(&entry.launch));
            }
            CaptureStatus::Cancelled => {
                Task::Report(judgement(Verdict::Same, "the program called it off, so it never ran"))
            }
            CaptureStatus::Empty => Task::Report(judgement(Verdict::Same, "it has no work-items")),
            CaptureStatus::Refused(reason) => unchecked(reason),
            &CaptureStatus::Hung { others } => {
                is_fatal = true;
                let seconds =
                    self.request.supervision.and_then(|it| it.timeout).unwrap_or_default().as_secs_f64();
                let reason = format!(
                    "{} had not ended after {seconds} s (--timeout), so its process was killed",
                    it_or(others)
                );
                Task::Explain(judgement(Verdict::Hang, reason))
            }
            &CaptureStatus::Failed { status, others } => {
                is_fatal = true;
                let status = clscope_analysis::units::status(status);
                Task::Explain(judgement(
                    Verdict::DeviceFault,
                    format!("the driver ended {} with {status}", it_or(others)),
                ))
            }
        };
        for process in self.processes.iter_mut().filter(|it| it.state.process() == entry.process) {
            process.has_hung_or_failed |= is_fatal;
        }
        self.add(entry.launch, entry.process, weight, task);
    }

    fn add(&mut self, launch: LaunchId, process: u32, weight: u64, task: Task) {
        self.open.remove(&launch);
        // A failure is seen both by the watchdog and by the reads of the results, and a kernel may be recorded into
        // any number of command buffers.
        let may_repeat = matches!(task, Task::Explain(_)) || launch.number == 0;
        if !may_repeat || self.told.insert(launch.clone()) {
            self.cases.push(Case { launch: Some(launch), process: Some(process), weight, task });
        }
    }

    /// Accounts for the launches of a process that has ended.
    fn settle(&mut self, process: &Process, program: u32, ending: Option<Ending>) {
        let (state, pid) = (&process.state, process.state.process());
        let has_died =
            (state.has_ended() || pid == program) && !state.has_exited() && !process.has_hung_or_failed;
        let mut is_accounted_for = process.has_hung_or_failed;
        if let Some((key, judgement)) = has_died.then(|| crash(state, pid == program, ending)).flatten()
            && let Some(kernel) = self.kernels.iter().find(|kernel| key.is_of(kernel))
        {
            let launch = LaunchId { kernel: kernel.clone(), number: key.number };
            self.add(launch, pid, 0, Task::Explain(judgement));
            is_accounted_for = true;
        }
        if is_accounted_for {
            // The launches behind the one that has ended the process never ran, so there is nothing to judge.
            self.open.retain(|_, entry| entry.process != pid || entry.status != CaptureStatus::Waiting);
        }
        self.close(|entry| entry.process == pid);
    }

    /// Gives up on the open launches for which `is_lost` holds.
    fn close(&mut self, is_lost: impl Fn(&Entry) -> bool) {
        for (launch, entry) in self.open.extract_if(.., |_, entry| is_lost(entry)).collect::<Vec<_>>() {
            let reason = match entry.status {
                CaptureStatus::Waiting => "its process ended before the launch could start",
                _ => "its process ended before the launch did",
            };
            self.add(launch, entry.process, 0, Task::Report(Judgement::unchecked(reason)));
        }
    }
}

/// The launch that a process died in and the verdict on it, unless the death seems to have another cause.
fn crash(state: &ProcessState, is_program: bool, ending: Option<Ending>) -> Option<(LaunchKey, Judgement)> {
    // A shell passes on the signal that its last command died of in its own status.
    let signal = ending
        .filter(|ending| !is_program || matches!(ending, Ending::Killed(_)))
        .and_then(|ending| FAULTS.into_iter().find(|(signal, _)| i32::from(ending.status()) == 128 + signal));
    if ending.is_some_and(Ending::is_interruption) || is_program && signal.is_none() {
        return None;
    }
    // Without a signal to go by, it may as well have been ended on purpose, like the workers of a pool.
    let (verdict, death) = match signal {
        Some((_, name)) => (Verdict::DeviceFault, format!("its process died of {name}")),
        None => (Verdict::Unchecked, "its process died or was killed".to_owned()),
    };
    let Some(suspect) = state.suspect() else {
        return state
            .enqueuing()
            .map(|launch| (launch, judgement(verdict, format!("{death} in the call that enqueues it"))));
    };
    let mut reason = format!("{death} while {} was running", it_or(suspect.others as usize));
    if !state.is_in_call() {
        // A kernel can take down a process that is busy elsewhere only if it runs inside that process.
        signal.filter(|&(signal, _)| suspect.is_on_cpu && signal != libc::SIGABRT)?;
        reason += ". No thread was waiting for the device, so the host's own code may be at fault";
    }
    Some((suspect.launch, judgement(verdict, reason)))
}

/// Words for a launch, if it may as well have been one of so many `others`.
fn it_or(others: usize) -> String {
    match others {
        0 => "it".to_owned(),
        1 => "it or the process's next launch".to_owned(),
        _ => format!("it or one of the process's next {others} launches"),
    }
}
