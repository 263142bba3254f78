//! What becomes of unfinished commands when the process forks or exits.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use clscope_opencl::CL_OUT_OF_RESOURCES;

use super::graph::Graph;
use super::{Guard, STATE, await_progress, unlock};
use crate::commands::{Origin, Work};
use crate::report;
use crate::sync::Mutex;

/// How long `exit` waits for unfinished commands.
const GRACE: Duration = Duration::from_secs(3);
const RECHECK: Duration = Duration::from_millis(1);
/// An exit that takes longer than this after the last command may be waiting for what is held back.
const LINGER: Duration = Duration::from_secs(1);

/// How far the process has got with `exit`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Exit {
    #[default]
    NotBegun,
    /// The last commands are being checked.
    Draining,
    /// That ended at this time, and the program's own handlers and destructors are running.
    Drained(Instant),
}

/// Where the process is in its life.
#[derive(Default)]
pub struct Stage {
    exit: Exit,
    /// Commands up to this one are the parent's. They run here only if this process needs them.
    inherited: u64,
}

impl Stage {
    /// Whether `exit` has been called.
    pub fn is_exiting(&self) -> bool {
        self.exit != Exit::NotBegun
    }

    /// Whether the program's memory and callbacks are to be left alone, unless it waits for a command.
    ///
    /// By the time of `exit`, `main`'s variables are gone and the program may have freed anything. But a
    /// static destructor may also poll an event or await a callback, and must not do so for ever.
    pub fn spares_program(&self) -> bool {
        match self.exit {
            Exit::NotBegun => false,
            Exit::Draining => true,
            Exit::Drained(since) => since.elapsed() < LINGER,
        }
    }

    /// Whether the next command may run although no thread waits for it.
    pub fn lets_run_unattended(&self, graph: &Graph) -> bool {
        let is_safe = |(_, work): (u64, &dyn Work)| !(self.spares_program() && work.uses_program_memory());
        !clscope_fork::is_pending() && graph.last_id() > self.inherited && graph.next().is_some_and(is_safe)
    }
}

/// Asks to hear of `exit`.
pub fn await_exit() {
    // Exit handlers run in reverse, and the reporter's must see the findings of the last commands.
    report::reporter();
    // SAFETY: the handler lasts as long as the process, since the library is never unloaded.
    unsafe { libc::atexit(drain) };
}

/// Lets the device check the launches for which the program never waited.
extern "C" fn drain() {
    let mut state = STATE.lock();
    state.lifecycle.exit = Exit::Draining;
    let deadline = Instant::now() + GRACE;
    while state.runs_elsewhere() || (state.can_start() && state.lifecycle.lets_run_unattended(&state.graph)) {
        // A person at the debugger's prompt may take any time.
        if Instant::now() > deadline && !report::settings().interactive {
            report::reporter()
                .remark("the program exited with commands still running, which were not checked to the end");
            break;
        }
        state.device.wake();
        state = await_progress(state, RECHECK);
    }
    state.lifecycle.exit = Exit::Drained(Instant::now());
    unlock(state);
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = await_forks;

/// Asks to hear of `fork`, before any call can be under way. The handlers that the program adds later then
/// run first, and take its locks while the threads that hold them can still make calls.
extern "C" fn await_forks() {
    // SAFETY: the handlers last as long as the process, since the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork_in_parent), Some(after_fork_in_child)) };
}

thread_local! {
    /// The lock that the forking thread holds. Without a destructor, it also serves a thread that is ending.
    static HELD: Cell<Option<ManuallyDrop<Guard>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    HELD.set(clscope_fork::begin(|| LazyLock::get(&STATE).map(Mutex::lock)).map(ManuallyDrop::new));
}

fn take_held() -> Option<Guard> {
    HELD.take().map(ManuallyDrop::into_inner)
}

extern "C" fn after_fork_in_parent() {
    clscope_fork::end_in_parent();
    if let Some(mut state) = take_held() {
        state.wake_others();
    }
}

extern "C" fn after_fork_in_child() {
    clscope_fork::end_in_child();
    let Some(mut state) = take_held() else { return };
    state.device = Default::default();
    state.callbacks = Default::default();
    state.blocked.clear();
    state.draining = 0;
    state.lifecycle.inherited = state.graph.last_id();
    // The other threads are gone, and their stacks will be given to new ones.
    state.graph.disown(Origin::is_of_this_thread);
    // The parent reports and calls back for itself.
    state.graph.reports.clear();
    std::mem::forget(std::mem::take(&mut state.graph.due));
    if let Some((abandoned, _)) = state.running.take() {
        state.graph.end(abandoned, CL_OUT_OF_RESOURCES);
    }
}
