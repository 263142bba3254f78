//! Tools that watch the simulator: counts, coverage and plugins, and the interface that the debugger shares.
//!
//! The runtime keeps one [`Tools`] for the process. Each [`Tool`] in it may give a [`Watcher`] for a launch,
//! which is what the engine notifies. Nothing here knows the host API.

mod counts;
mod plugins;
mod sources;
pub mod steps;
mod tool;

pub use counts::{Counts, Workloads};
pub use plugins::Plugins;
pub use sources::{ProgramSources, short_name};
pub use tool::{MemoryEvent, Services, Tool, Tools, WatchedLaunch, Watcher, Watchers};
