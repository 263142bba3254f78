//! The interface between the runtime and its tools, and the passing of each event to all of them.

use std::ops::Range;

use clscope_engine::observe::{Event, Interest, Observer, View};
use clscope_engine::{Allocation, Launch};
use clscope_findings::{Detail, Finding, Outcome};
use clscope_ir::{Kernel, Module};

use crate::ProgramSources;

/// What the runtime does for tools.
#[derive(Clone, Copy)]
pub struct Services {
    /// Writes to standard output, in order with the program's own output.
    pub print: fn(&str),
    /// Prints a line of clscope's own.
    pub remark: fn(&str),
    /// Reports a fault that belongs to no launch.
    pub report: fn(Detail),
}

/// A launch that is about to run.
#[derive(Clone, Copy)]
pub struct WatchedLaunch<'a> {
    /// What the engine is given.
    pub launch: &'a Launch<'a>,
    /// Which launch of its kernel it is, from 1.
    pub number: u64,
    /// Where its program's text came from.
    pub sources: &'a ProgramSources,
    /// Reports a fault of this launch at once.
    pub report: &'a (dyn Fn(Finding) -> Outcome + Sync),
}

impl<'a> WatchedLaunch<'a> {
    /// The program.
    pub fn module(&self) -> &'a Module {
        self.launch.program.module()
    }

    /// The program, with its locations in the user's own files.
    pub fn source_module(&self) -> &'a Module {
        self.sources.module(self.module())
    }

    /// The kernel.
    pub fn kernel(&self) -> &'a Kernel {
        &self.module().kernels[self.launch.kernel]
    }
}

/// What the host did to some bytes of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryEvent {
    /// They have been allocated.
    Allocated,
    /// They are about to be freed.
    Released,
    /// A map command has run.
    Mapped {
        /// Whether the host may write them.
        for_writing: bool,
    },
    /// An unmap command has run.
    Unmapped,
    /// A read or a copy has read them.
    Read,
    /// A write, a copy, a fill or their creation has written them.
    Written,
}

/// Watches a whole process. Launches come one at a time. The other calls can come from any thread at any time.
pub trait Tool: Send + Sync {
    /// Called before a launch runs. Returns the tool's watcher for that launch, if it wants one.
    fn watch<'a>(&'a self, run: WatchedLaunch<'a>) -> Option<Box<dyn Watcher + 'a>>;

    /// Whether it reads or writes device memory by itself.
    fn touches_memory(&self) -> bool {
        true
    }

    /// Called when the host acts on these offsets of `allocation`.
    fn memory(&self, _allocation: &Allocation, _event: MemoryEvent, _offsets: Range<usize>) {}

    /// Called for each finding that is the first of its kind at its location.
    fn finding(&self, _finding: &Finding) {}

    /// Called as the process exits.
    fn finish(&self) {}
}

/// Watches one launch.
pub trait Watcher: Observer {
    /// Whether the launch must run on one thread.
    fn needs_one_thread(&self) -> bool {
        false
    }

    /// Called after the launch, once its output and findings have been passed on.
    fn end(self: Box<Self>) {}
}

/// The tools of a process.
pub struct Tools(pub Vec<Box<dyn Tool>>);

impl Tools {
    /// Asks each tool whether it watches this launch.
    pub fn watch<'a>(&'a self, run: WatchedLaunch<'a>) -> Watchers<'a> {
        Watchers(self.0.iter().filter_map(|tool| tool.watch(run)).collect())
    }
}

/// The watchers of a launch, as one observer.
#[derive(Default)]
pub struct Watchers<'a>(Vec<Box<dyn Watcher + 'a>>);

impl Watchers<'_> {
    /// Attaches the watchers to `launch`. Without any, it is unchanged and runs at full speed.
    pub fn attach<'a>(&'a self, mut launch: Launch<'a>) -> Launch<'a> {
        if !self.0.is_empty() {
            launch.observer = Some(self);
        }
        if self.0.iter().any(|watcher| watcher.needs_one_thread()) {
            launch.options.threads = 1;
        }
        launch
    }

    /// Tells each watcher that the launch is over.
    pub fn end(self) {
        self.0.into_iter().for_each(Watcher::end);
    }
}

impl Observer for Watchers<'_> {
    fn notify(&self, event: &Event<'_>, view: &mut dyn View) {
        self.0.iter().for_each(|watcher| watcher.notify(event, view));
    }

    fn one_at_a_time(&self) -> bool {
        self.0.iter().any(|watcher| watcher.one_at_a_time())
    }

    fn interest(&self) -> Interest {
        let all_sample = self.0.iter().all(|watcher| watcher.interest() == Interest::Sample);
        if all_sample { Interest::Sample } else { Interest::Everything }
    }
}
