//! Decides when each command runs, and on which thread.
//!
//! The device runs one command at a time, in the order in which they become ready. A thread that waits runs
//! commands itself, so a launch and its `clFinish` need no other thread and no system call. The
//! [`device`] thread runs what nobody waits for, and the program's callbacks run on a thread of their own.

mod callbacks;
mod command;
mod device;
mod graph;
mod hang;
mod lifecycle;

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, LazyLock, MutexGuard};
use std::time::Duration;

use clscope_opencl::CL_OUT_OF_RESOURCES;

pub use self::callbacks::call_destructors;
pub use self::command::{Command, now, status};
use self::graph::Graph;
pub use self::graph::{Callback, Edge, Task};
use crate::commands::Origin;
use crate::error::internal_failure;
use crate::report::Report;
use crate::sync::{Condvar, Mutex};
use crate::threads::{self, DefaultFloatModes};

/// A program that is this many commands ahead of the device is held back, which keeps memory flat.
const MAX_BACKLOG: usize = 512;
/// It is held no longer than this, since the running kernel may be waiting for the program.
const BACKLOG_PAUSE: Duration = Duration::from_millis(50);
/// How often a blocked thread looks for a hang.
const HANG_CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
struct State {
    graph: Graph,
    /// The command that is running, and the thread that runs it.
    running: Option<(u64, libc::pid_t)>,
    /// The threads that are blocked in an OpenCL wait.
    blocked: Vec<hang::Blocked>,
    /// The threads that wait on [`PROGRESS`] for the backlog to shrink or the device to fall idle.
    draining: usize,
    device: device::Thread,
    callbacks: callbacks::Thread,
    lifecycle: lifecycle::Stage,
}

type Guard = MutexGuard<'static, State>;

static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    lifecycle::await_exit();
    Mutex::default()
});
/// Notified when a waiting thread may have something to do.
static PROGRESS: Condvar = Condvar::new();

impl State {
    fn can_start(&self) -> bool {
        self.running.is_none() && self.graph.next().is_some()
    }

    fn is_idle(&self) -> bool {
        self.running.is_none() && self.graph.next().is_none()
    }

    /// Whether the calling thread is inside a command.
    fn runs_here(&self) -> bool {
        self.running.is_some_and(|(_, thread)| thread == threads::current_id())
    }

    fn runs_elsewhere(&self) -> bool {
        self.running.is_some() && !self.runs_here()
    }

    /// Wakes the threads to which the last change matters.
    fn wake_others(&mut self) {
        let backlog_is_short = self.graph.len() <= MAX_BACKLOG / 2 || self.is_idle();
        if self.blocked.iter().any(|blocked| blocked.target.has_ended())
            || (self.draining > 0 && backlog_is_short)
        {
            PROGRESS.notify();
        }
        if self.can_start() {
            self.device.remind();
        }
        if !self.graph.due.is_empty() {
            self.callbacks.wake();
        }
    }
}

/// Unlocks, and does what could not be done under the lock.
fn unlock(mut state: Guard) {
    state.wake_others();
    let reports = mem::take(&mut state.graph.reports);
    let spent = mem::take(&mut state.graph.spent);
    drop(state);
    reports.into_iter().for_each(Report::send);
    drop(spent);
}

/// Adds a command that starts after `waits`. Call [`pace`] next, with no lock held.
pub fn submit<'a>(
    origin: Arc<Origin>,
    task: Task,
    waits: impl Iterator<Item = (&'a Command, Edge)>,
) -> Arc<Command> {
    STATE.lock().graph.add(origin, task, waits)
}

/// Sets the device going on what was submitted, and lets it catch up if it is far behind.
pub fn pace() {
    let mut state = STATE.lock();
    if state.graph.next().is_some_and(|(_, work)| work.lent_source().is_some())
        && state.running.is_none()
        && threads::has_room()
    {
        // Many drivers copy a write's source at once, and programs that free it too early get away with it.
        state = run_next(state);
    }
    if state.graph.len() > MAX_BACKLOG && !state.is_idle() {
        state.device.wake();
        state = await_progress(state, BACKLOG_PAUSE);
    }
    unlock(state);
}

/// Blocks the program's thread, which is in `function`, until `target` has ended.
pub fn wait(target: &Arc<Command>, function: &'static str) {
    let mut state = STATE.lock();
    let mut suspicion = hang::Suspicion::default();
    while !target.has_ended() {
        if state.can_start() && threads::has_room() && !clscope_fork::is_pending() {
            state = run_next(state);
            continue;
        }
        if state.can_start() {
            state.device.wake();
        }
        state.wake_others();
        let thread = threads::current_id();
        state.blocked.push(hang::Blocked { thread, target: target.clone() });
        let timed_out;
        (state, timed_out) = PROGRESS.wait_for(state, HANG_CHECK_INTERVAL);
        if timed_out && suspicion.confirms_hang(&state) {
            hang::report_and_exit(state, target, function);
        }
        state.blocked.retain(|blocked| blocked.thread != thread);
    }
    state.graph.observe_status(target);
    unlock(callbacks::await_due(state));
}

/// Like [`wait`], unless `target` may need this thread to go on: to set a user event, or to return from the
/// native kernel or `pfn_free_func` that it is in.
pub fn wait_if_harmless(target: &Arc<Command>, function: &'static str) {
    let state = STATE.lock();
    let is_harmless = !state.runs_here() && state.graph.user_events_behind(target).is_empty();
    drop(state);
    if is_harmless {
        wait(target, function);
    }
}

/// The status of `command`, which the program is about to be told.
pub fn poll(command: &Command) -> i32 {
    let mut state = STATE.lock();
    state.graph.observe_status(command);
    if state.can_start() {
        state.device.wake();
    }
    let status = command.status();
    unlock(state);
    status
}

/// Ends a user event. Returns false if it had ended before.
pub fn set_user_event(event: &Command, outcome: i32) -> bool {
    let mut state = STATE.lock();
    let was_open = state.graph.set_user_event(event.id, outcome);
    unlock(callbacks::await_due(state));
    was_open
}

/// Has `callback` run once `command` has reached `trigger`.
pub fn add_callback(command: &Command, trigger: i32, callback: Callback) {
    let mut state = STATE.lock();
    state.graph.add_callback(command, trigger, callback);
    if state.can_start() {
        state.device.wake();
    }
    unlock(if command.status() <= trigger { callbacks::await_due(state) } else { state });
}

fn await_progress(mut state: Guard, limit: Duration) -> Guard {
    state.draining += 1;
    state = PROGRESS.wait_for(state, limit).0;
    state.draining -= 1;
    state
}

/// Runs the next command on this thread. The device must be free.
fn run_next(mut state: Guard) -> Guard {
    let Some((id, origin, work)) = state.graph.start_next() else { return state };
    state.running = Some((id, threads::current_id()));
    unlock(state);

    let modes = DefaultFloatModes::enter();
    let (touches, outcome) = match panic::catch_unwind(AssertUnwindSafe(|| work.run(&origin))) {
        Ok(touches) => (touches, status::COMPLETE),
        Err(payload) => {
            origin.report(internal_failure(payload.as_ref())).send();
            (Vec::new(), CL_OUT_OF_RESOURCES)
        }
    };
    drop(modes);
    drop(work);

    // The command's findings are out, and its objects let go, before anyone can see that it has ended.
    let mut state = STATE.lock();
    state.graph.account(id, touches);
    unlock(state);

    let mut state = STATE.lock();
    state.running = None;
    state.graph.end(id, outcome);
    state
}
