//! The one place where tools that watch a run attach: the debugger, counts and plugins.
//!
//! Every launch reaches the engine through [`launch`], and every host-side change to device memory is told
//! to [`memory`]. Commands run one at a time, but on any thread; allocation and release can come from any
//! thread at any time.

use std::ops::Range;
use std::sync::OnceLock;

use clscope_engine::{Allocation, Checks, Engine, Outcome};
use clscope_findings::Finding;
pub use clscope_observers::{MemoryEvent, WatchedLaunch};
use clscope_observers::{Tool, Tools, Watchers};

use crate::sync::Mutex;

static TOOLS: OnceLock<Tools> = OnceLock::new();

/// Attaches `tools`. Only [`crate::startup`] calls it.
pub fn install(tools: Tools) {
    TOOLS.get_or_init(|| tools);
}

fn tools() -> impl Iterator<Item = &'static dyn Tool> {
    TOOLS.get().into_iter().flat_map(|tools| &tools.0).map(Box::as_ref)
}

/// Whether any tool is attached.
pub fn is_watched() -> bool {
    tools().next().is_some()
}

/// Whether any tool reads or writes device memory by itself.
pub fn touch_memory() -> bool {
    tools().any(Tool::touches_memory)
}

/// Tells the tools of `event` at these offsets into `allocation`.
pub fn memory(allocation: &Allocation, event: MemoryEvent, offsets: Range<usize>) {
    tools().for_each(|tool| tool.memory(allocation, event, offsets.clone()));
}

/// Tells the tools of a finding that has been reported as new.
pub fn finding(finding: &Finding) {
    tools().for_each(|tool| tool.finding(finding));
}

/// Tells the tools that the process is exiting.
pub fn finish() {
    tools().for_each(Tool::finish);
}

/// Runs a launch, which the tools watch unless its checks are off. They hear of its end after `conclude`.
pub fn launch<T>(run: WatchedLaunch<'_>, conclude: impl FnOnce(Outcome) -> T) -> T {
    // The engine is out of the lock while it runs, so that a panic or a `fork` leaves none half-used.
    static IDLE_ENGINE: Mutex<Option<Box<Engine>>> = Mutex::new(None);
    let watchers = TOOLS
        .get()
        .filter(|_| run.launch.options.checks != Checks::NONE)
        .map_or_else(Watchers::default, |tools| tools.watch(run));
    let mut engine = IDLE_ENGINE.lock().take().unwrap_or_default();
    let outcome = engine.run(&watchers.attach(*run.launch));
    *IDLE_ENGINE.lock() = Some(engine);
    let conclusion = conclude(outcome);
    watchers.end();
    conclusion
}
