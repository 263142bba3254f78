//! The one place where tools that watch a run attach: the debugger, counts and plugins.
//!
//! Every launch reaches the engine through [`launch`], and every host-side change to device memory is told
//! to [`memory`]. Commands run one at a time, but on any thread; allocation and release can come from any
//! thread at any time.

use std::ops::Range;
use std::sync::LazyLock;

use clscope_debugger::Debugger;
use clscope_engine::{Allocation, Engine, Outcome};
use clscope_findings::Finding;
use clscope_observers::{Counts, Host, Plugins, Tool, Tools, Watchers};
pub use clscope_observers::{MemoryEvent, Run};

use crate::report::{self, Report};
use crate::sync::Mutex;
use crate::{commands, threads};

const HOST: Host = Host {
    print: |text| commands::print(text.as_bytes()),
    remark: |text| report::reporter().remark(text),
    report: |detail| Report::new(detail).send(),
};

static TOOLS: LazyLock<Option<Tools>> = LazyLock::new(|| threads::with_room(attach));

/// The tools that the settings ask for. Returns nothing, having said why, if one cannot be had.
fn attach() -> Option<Tools> {
    let settings = report::settings();
    let mut tools: Vec<Box<dyn Tool>> = Vec::new();
    if let Some(counts) = Counts::new(settings, HOST) {
        tools.push(Box::new(counts));
    }
    if !settings.plugins.is_empty() {
        let plugins = Plugins::load(&settings.plugins, HOST);
        tools.push(Box::new(plugins.inspect_err(|error| eprintln!("clscope: {error}")).ok()?));
    }
    if settings.interactive {
        tools.push(Box::new(Debugger::new(settings, HOST)));
    }
    Some(Tools(tools))
}

/// Attaches the tools, once. Returns false, having said why, if that cannot be done.
pub fn start() -> bool {
    TOOLS.is_some()
}

fn tools() -> impl Iterator<Item = &'static dyn Tool> {
    TOOLS.iter().flat_map(|tools| &tools.0).map(Box::as_ref)
}

/// Whether any tool is attached.
pub fn is_watched() -> bool {
    tools().next().is_some()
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
    // They are still being attached if it is a plugin's `load` that has called `exit`.
    if LazyLock::get(&TOOLS).is_some() {
        tools().for_each(Tool::finish);
    }
}

/// Runs a launch, which tools may watch if it `is_checked`. They have their say after `conclude`.
pub fn launch<T>(run: Run<'_>, is_checked: bool, conclude: impl FnOnce(Outcome) -> T) -> T {
    // The engine is out of the lock while it runs, so that a panic or a `fork` leaves none half-used.
    static IDLE_ENGINE: Mutex<Option<Box<Engine>>> = Mutex::new(None);
    let watchers =
        TOOLS.as_ref().filter(|_| is_checked).map_or_else(Watchers::default, |tools| tools.watch(run));
    let mut engine = IDLE_ENGINE.lock().take().unwrap_or_default();
    let outcome = engine.run(&watchers.attach(*run.launch));
    *IDLE_ENGINE.lock() = Some(engine);
    let conclusion = conclude(outcome);
    watchers.end();
    conclusion
}
