//! The one place where tools that watch a run attach: the debugger, counts and plugins.
//!
//! Every launch reaches the engine through [`launch`], and every host-side change to device memory is told
//! to [`memory`]. Commands run one at a time, but on any thread; allocation and release can come from any
//! thread at any time.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use clscope_engine::{Allocation, Engine, Launch, Outcome};
use clscope_findings::Settings;

use crate::report;
use crate::sync::Mutex;

/// What the host did to some bytes of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryEvent {
    /// They have come to exist.
    Allocated,
    /// They are about to go.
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

/// A tool that watches the run.
pub trait Observer: Send + Sync {
    /// Hears of `event` at these offsets into `allocation`.
    fn memory(&self, allocation: &Arc<Allocation>, event: MemoryEvent, offsets: Range<usize>);
}

/// The observers that the settings ask for.
fn attach(_settings: &Settings) -> Vec<Box<dyn Observer>> {
    Vec::new()
}

static OBSERVERS: LazyLock<Vec<Box<dyn Observer>>> = LazyLock::new(|| attach(report::settings()));

/// Tells the observers of `event` at these offsets into `allocation`.
pub fn memory(allocation: &Arc<Allocation>, event: MemoryEvent, offsets: Range<usize>) {
    for observer in OBSERVERS.iter() {
        observer.memory(allocation, event, offsets.clone());
    }
}

/// Runs a launch.
pub fn launch(launch: &Launch<'_>) -> Outcome {
    // The engine is out of the lock while it runs, so that a panic or a `fork` leaves none half-used.
    static IDLE_ENGINE: Mutex<Option<Box<Engine>>> = Mutex::new(None);
    let mut engine = IDLE_ENGINE.lock().take().unwrap_or_default();
    let outcome = engine.run(launch);
    *IDLE_ENGINE.lock() = Some(engine);
    outcome
}
