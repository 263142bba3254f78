//! The `hang` check on the host: every thread of the program waits, and no command can run.
//!
//! Commands can then only be waiting for user events that nobody is left to set. A thread counts as waiting
//! if it is blocked in an OpenCL call, or in `pthread_join` on a thread that waits. Any other thread might
//! yet set an event, even one that sleeps for ever, and so keeps a hang from being reported.

use std::fs;
use std::sync::Arc;

use clscope_findings::{Detail, Hang, HostRole};

use super::{Command, Guard, State};
use crate::report::{self, CallSite, Report};

/// A thread in an OpenCL wait.
pub struct Blocked {
    /// The thread's id.
    pub thread: libc::pid_t,
    /// What it waits for.
    pub target: Arc<Command>,
}

/// Asks for two looks in a row, since the list of threads can change while it is read.
#[derive(Default)]
pub struct Suspicion {
    /// The number of the latest command when the program was last seen stuck.
    stuck_at: Option<u64>,
}

impl Suspicion {
    /// Takes another look, and says whether the program is certain to wait for ever.
    pub fn confirms_hang(&mut self, state: &State) -> bool {
        let earlier = self.stuck_at;
        self.stuck_at = is_stuck(state).then(|| state.graph.last_id());
        earlier.is_some() && earlier == self.stuck_at
    }
}

/// Reports the hang of a thread that waits for `target` in `function`, and ends the process.
pub fn report_and_exit(state: Guard, target: &Command, function: &'static str) -> ! {
    let events = state.graph.user_events_behind(target);
    let reason = match events.len() {
        1 => "it waits for a user event that no thread is left to set".to_owned(),
        count => format!("it waits for {count} user events that no thread is left to set"),
    };
    let detail = Detail::Hang(Hang::Host { function: function.to_owned(), reason });
    let mut report = Report::new(detail).site(HostRole::Call, &CallSite::here());
    if let Some(oldest) = events.last() {
        report = report.site(HostRole::Created, &oldest.site);
    }
    // The lock stays held, so that no other blocked thread reports the same hang.
    report.send();
    report::exit(1)
}

fn is_stuck(state: &State) -> bool {
    let callbacks_are_due = !state.graph.due.is_empty() && !state.callbacks.is_calling;
    if !state.is_idle() || callbacks_are_due || state.blocked.iter().any(|blocked| blocked.target.has_ended())
    {
        return false;
    }
    let Some(mut others) = live_threads() else { return false };
    let idle_callback_thread = state.callbacks.id.filter(|_| !state.callbacks.is_calling);
    others.retain(|&thread| Some(thread) != state.device.id && Some(thread) != idle_callback_thread);

    let mut waiting: Vec<_> = state.blocked.iter().map(|blocked| blocked.thread).collect();
    others.retain(|thread| !waiting.contains(thread));
    while let Some(index) =
        others.iter().position(|&thread| joined_by(thread).is_some_and(|joined| waiting.contains(&joined)))
    {
        waiting.push(others.swap_remove(index));
    }
    others.is_empty()
}

fn live_threads() -> Option<Vec<libc::pid_t>> {
    let mut threads = Vec::new();
    for entry in fs::read_dir("/proc/self/task").ok()? {
        let entry = entry.ok()?;
        // A first thread that has called `pthread_exit` stays listed, as a zombie.
        if !fs::read_to_string(entry.path().join("status")).ok()?.contains("\nState:\tZ") {
            threads.push(entry.file_name().to_str()?.parse().ok()?);
        }
    }
    Some(threads)
}

/// The thread that `thread` is joining: `pthread_join` waits, with no timeout, while a word holds that id.
fn joined_by(thread: libc::pid_t) -> Option<libc::pid_t> {
    let call = fs::read_to_string(format!("/proc/self/task/{thread}/syscall")).ok()?;
    let mut words = call.split_whitespace();
    let number: libc::c_long = words.next()?.parse().ok()?;
    let mut arguments = words.skip(1).map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok());
    let (operation, expected, timeout) = (arguments.next()??, arguments.next()??, arguments.next()??);
    let operation = operation as libc::c_int & !libc::FUTEX_CLOCK_REALTIME;
    let is_join = number == libc::SYS_futex
        && matches!(operation, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET)
        && timeout == 0;
    is_join.then_some(expected as libc::pid_t)
}
