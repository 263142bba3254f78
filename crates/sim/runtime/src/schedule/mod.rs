//! Decides when each command runs, and on which thread.
//!
//! The device runs one command at a time, and the [`policy`] picks which. A thread that waits runs
//! commands itself, so a launch and its `clFinish` need no other thread and no system call. The
//! [`device`] thread runs what nobody waits for, and the program's callbacks run on a thread of their own.

mod callbacks;
mod command;
mod deferral;
mod device;
mod exit;
mod fork;
mod graph;
mod hang;
mod policy;
mod work;

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, MutexGuard};
use std::time::Duration;

use clscope_opencl::CL_OUT_OF_RESOURCES;

pub use self::callbacks::call_destructors;
pub use self::command::{Command, now, status};
pub use self::graph::{Callback, Edge, Task};
use self::graph::{Graph, Ready, Started};
use self::hang::HangDetector;
pub use self::work::{Addresses, Execution, Needs, Views, Work};
use crate::error::internal_failure;
use crate::origin::Origin;
use crate::region::overlap;
use crate::report::Report;
use crate::sanitizer::{self, Lifted};
use crate::sync::{Condvar, Mutex};
use crate::threads::{self, DefaultFloatModes};
use crate::{memory, withheld};

/// A program that is this many commands ahead of the device is held back, which keeps memory flat.
const MAX_BACKLOG: usize = 512;
/// It is held no longer than this, since the running kernel may be waiting for the program.
const BACKLOG_PAUSE: Duration = Duration::from_millis(50);

/// A program that asks for a command's status more often than this is taken to be waiting for it.
const POLLS_BEFORE_WAITING: u32 = 3;

/// The command that the device is running.
#[derive(Clone, Copy)]
struct Running {
    id: u64,
    thread: libc::pid_t,
    needs: Needs,
}

#[derive(Default)]
struct State {
    graph: Graph,
    running: Option<Running>,
    /// The threads that are blocked in an OpenCL wait.
    blocked: Vec<hang::Blocked>,
    /// The threads that wait on [`PROGRESS`] for the backlog to shrink or the device to fall idle.
    progress_waiters: usize,
    deferral: deferral::Deferral,
    device: device::Thread,
    callbacks: callbacks::Thread,
    exit: exit::Exit,
    /// The commands up to this id came from the parent of a `fork`. They run only if this process needs them.
    inherited: u64,
}

type Guard = MutexGuard<'static, State>;

static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    exit::register_handler();
    Mutex::default()
});
/// Notified when a waiting thread may have something to do.
static PROGRESS: Condvar = Condvar::new();
/// The latest command of any queue that a thread has begun to wait for.
static AWAITED: AtomicU64 = AtomicU64::new(0);

impl State {
    fn can_start(&self) -> bool {
        self.next().is_some()
    }

    /// The command that a waiting thread can run now.
    fn next(&self) -> Option<Ready> {
        self.running.is_none().then(|| self.graph.next(policy::current(), |_, _| true))?
    }

    /// The command that can run now although no thread waits for it.
    fn next_unattended(&self) -> Option<Ready> {
        let may_start = self.running.is_none() && !clscope_fork::is_pending() && self.has_own_commands();
        let is_due = |id| !self.deferral.holds(id) || !self.blocked.is_empty() || self.exit.has_begun();
        let may_run = |id, work: &dyn Work| is_due(id) && self.exit.lets_run_unattended(id, work);
        may_start.then(|| self.graph.next(policy::current(), may_run))?
    }

    /// Whether this process has enqueued anything since it was forked.
    fn has_own_commands(&self) -> bool {
        self.graph.last_id() > self.inherited
    }

    fn is_idle(&self) -> bool {
        self.running.is_none() && self.next().is_none()
    }

    /// Whether the calling thread is inside a command.
    fn runs_here(&self) -> bool {
        self.running.is_some_and(|running| running.thread == threads::current_id())
    }

    /// Wakes the threads to which the last change matters.
    fn wake_others(&mut self) {
        let backlog_is_short = self.graph.len() <= MAX_BACKLOG / 2 || self.is_idle();
        if self.blocked.iter().any(|blocked| blocked.target.has_ended())
            || (self.progress_waiters > 0 && backlog_is_short)
        {
            PROGRESS.notify();
        }
        if self.can_start() {
            self.device.wake_soon();
        }
        if !self.graph.due.is_empty() {
            self.callbacks.wake();
        }
    }
}

/// Unlocks, and then reports findings and drops finished work, both of which can call the program.
fn unlock(mut state: Guard) {
    state.wake_others();
    let reports = state.graph.take_reports();
    let finished_work = mem::take(&mut state.graph.finished_work);
    drop(state);
    reports.into_iter().for_each(Report::send);
    drop(finished_work);
}

/// Adds a command that starts after `waits`. Call [`throttle`] next, with no lock held.
pub fn submit<'a>(
    origin: Arc<Origin>,
    task: Task,
    waits: impl Iterator<Item = (&'a Command, Edge)>,
) -> Arc<Command> {
    let mut state = STATE.lock();
    state.deferral.note_enqueue();
    state.graph.add(origin, task, waits)
}

/// Starts the device on what was submitted, and holds the program back if the device is far behind.
pub fn throttle() {
    let mut state = STATE.lock();
    let runs_now = |next: &Ready| {
        policy::current().runs_inside_enqueue(state.graph.work(next)) && threads::has_large_stack()
    };
    if let Some(next) = state.next().filter(runs_now) {
        state = run(state, next);
    }
    if state.graph.len() > MAX_BACKLOG && !state.is_idle() {
        let last = state.graph.last_id();
        state.deferral.release(last);
        state.device.wake();
        state = await_progress(state, BACKLOG_PAUSE);
    }
    unlock(state);
}

/// Blocks the program's thread, which is in `function`, until it can be told that `target` has ended.
pub fn wait(target: &Arc<Command>, function: &'static str) {
    note_awaited(target);
    let mut state = block(STATE.lock(), target, function);
    state.graph.observe_status(target);
    unlock(callbacks::await_due(state));
}

/// Blocks the program's thread, which is in `function`, until the commands that may use `block` have ended.
pub fn wait_for_users(block: &memory::View, function: &'static str) {
    let may_use = |work: &dyn Work| {
        work.views().iter().any(|view| Arc::ptr_eq(&view.storage, &block.storage))
            || work.may_write().iter().any(|addresses| overlap(addresses, &block.addresses))
    };
    let users = STATE.lock().graph.unfinished(may_use);
    users.iter().for_each(|user| wait(user, function));
    let mut state = STATE.lock();
    state.graph.observe(&block.users.clock());
    unlock(state);
}

fn note_awaited(command: &Command) {
    if command.is_in_queue {
        AWAITED.fetch_max(command.id, Ordering::Relaxed);
    }
}

/// Waits for `target`, the last command of a released queue. The program does not learn that it has ended.
///
/// Returns at once if `target` may need this thread to go on: to set a user event, or to return from the native
/// kernel or `pfn_free_func` that it is in.
pub fn let_finish(target: &Arc<Command>, function: &'static str) {
    let state = STATE.lock();
    if policy::current().release_lets_queue_finish()
        && !state.runs_here()
        && state.graph.user_events_behind(target).is_empty()
    {
        unlock(callbacks::await_due(block(state, target, function)));
    }
}

/// Runs commands, or sleeps, until `target` has ended.
fn block(mut state: Guard, target: &Arc<Command>, function: &'static str) -> Guard {
    let mut detector = HangDetector::default();
    while !target.has_ended() {
        if let Some(next) = state.next() {
            if threads::has_large_stack() && !clscope_fork::is_pending() {
                state = run(state, next);
                continue;
            }
            state.device.wake();
        }
        state.wake_others();
        let thread = threads::current_id();
        state.blocked.push(hang::Blocked { thread, target: target.clone() });
        state = PROGRESS.wait_for(state, hang::CHECK_INTERVAL);
        if !state.is_idle() || target.has_ended() {
            detector = HangDetector::default();
        } else if detector.program_is_stuck(&state) {
            hang::report_and_exit(state, target, function);
        }
        state.blocked.retain(|blocked| blocked.thread != thread);
    }
    state
}

/// The status of `command`, which the program is about to be told.
pub fn poll(command: &Command) -> i32 {
    if command.polls.fetch_add(1, Ordering::Relaxed) == POLLS_BEFORE_WAITING {
        note_awaited(command);
    }
    let mut state = STATE.lock();
    state.graph.observe_status(command);
    state.deferral.release(command.id);
    if state.can_start() {
        state.device.wake();
    }
    let status = command.status();
    unlock(state);
    status
}

/// Gives the device a moment to run what nobody waits for. Returns whether nothing is left that can run.
pub fn settle() -> bool {
    let mut state = STATE.lock();
    if !state.is_idle() && state.has_own_commands() && state.device.wake() {
        state = await_progress(state, BACKLOG_PAUSE);
    }
    let is_settled = state.is_idle() || !state.has_own_commands();
    unlock(state);
    is_settled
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
    state.deferral.release(command.id);
    if state.can_start() {
        state.device.wake();
    }
    unlock(if command.status() <= trigger { callbacks::await_due(state) } else { state });
}

fn await_progress(mut state: Guard, limit: Duration) -> Guard {
    state.progress_waiters += 1;
    state = PROGRESS.wait_for(state, limit);
    state.progress_waiters -= 1;
    state
}

/// The id of the latest command, and that of the oldest one that is still to run.
pub fn command_ids() -> (u64, u64) {
    let state = STATE.lock();
    (state.graph.last_id(), state.graph.first_unfinished())
}

/// Carries out what pools have said of a command's memory, and lets the command past a sanitizer.
fn prepare_memory(id: u64, work: &dyn Work) -> Vec<Lifted> {
    if memory::renewals_exist() {
        work.views().iter().for_each(|view| view.storage.renew_before(id));
    }
    if !sanitizer::is_present() {
        return Vec::new();
    }
    let views = work.views();
    // Once a command has used a kernel's results, the host need not be after them in its own array.
    views
        .iter()
        .filter(|view| view.storage.is_lent())
        .for_each(|view| sanitizer::allow(view.addresses.clone()));
    views.iter().map(|view| view.storage.extent()).chain(work.may_write()).map(Lifted::new).collect()
}

/// Runs a command on this thread. The device must be free.
fn run(mut state: Guard, command: Ready) -> Guard {
    let Started { id, origin, work, clock } = state.graph.start(command);
    state.running = Some(Running { id, thread: threads::current_id(), needs: work.needs() });
    let withholds = state.exit.is_draining(id) && work.needs() != Needs::Code;
    unlock(state);

    let detector = Mutex::new(HangDetector::default());
    let execution = Execution {
        id,
        origin: &origin,
        withholds,
        is_awaited: &|| AWAITED.load(Ordering::Relaxed) >= id,
        program_is_awake: &|| !detector.lock().program_is_stuck(&STATE.lock()),
    };
    let withheld_views =
        if withholds && work.needs() == Needs::Memory { work.views() } else { Default::default() };
    let modes = DefaultFloatModes::enter();
    let attempt = panic::catch_unwind(AssertUnwindSafe(|| {
        if !withholds {
            withheld::deliver(&clock);
        }
        withheld_views.iter().for_each(|view| view.storage.start_withholding());
        let _lifted = prepare_memory(id, work.as_ref());
        let uses = work.run(&execution);
        withheld_views.iter().for_each(|view| view.storage.stop_withholding());
        uses
    }));
    drop(withheld_views);
    let (uses, outcome) = match attempt {
        Ok(uses) => (uses, status::COMPLETE),
        Err(payload) => {
            origin.report(internal_failure(payload.as_ref())).send();
            (Vec::new(), CL_OUT_OF_RESOURCES)
        }
    };
    drop(modes);
    drop(work);

    // The command's findings must be reported, and its objects released, before anyone sees that it has ended.
    let mut state = STATE.lock();
    state.graph.record_run(id, uses);
    unlock(state);

    let mut state = STATE.lock();
    state.running = None;
    state.graph.end(id, outcome);
    state
}
