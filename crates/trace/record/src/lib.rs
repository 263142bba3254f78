//! The recording format: writer, reader and one typed call.
//! `docs/internals/recording-format.md` is its reference.
//!
//! A recording is a folder. Its file `run` describes the [`Run`], and is shared memory while that lasts.
//! Each thread appends records to a [`Stream`] of its own. [`Recording`] reads a stored run and [`Follower`]
//! a running one; both merge the streams by time into [`Event`]s.

mod call;
mod error;
mod event;
mod layout;
mod os;
mod read;
mod run;
mod write;

pub use call::{Call, Extra, KernelLimits, MemorySize};
pub use error::Error;
pub use event::{CommandStatus, CommandTimes, DeviceFacts, Event, ModuleFacts, Note, Origin};
pub use layout::{MAX_PART_BYTES, Part, VERSION};
pub use os::{monotonic_ns, unix_ns};
pub use read::{Follower, Integrity, Recording, dropped_in_handlers, files, trim};
pub use run::{Description, Ending, Options, Process, Run, State};
pub use write::{Record, Stream, Visibility};

/// The file of a recording that holds what `profile --explain` counted and measured.
pub const EXPLANATION_FILE: &str = "explanation.json";

/// The variable through which a program learns the folder to record into.
pub const VARIABLE: &str = "CLSCOPE_RECORDING";

/// Tools such as tox drop that variable but pass on `LD_LIBRARY_PATH`. So that list also gets an entry that consists
/// of the folder and this name. Nothing by that name exists.
pub const MARKER: &str = "clscope-recording";
