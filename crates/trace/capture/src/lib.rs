//! Saves a running program's launches as `.sim` files.
//!
//! The agent shows a [`Capturer`] each call that succeeds, and lets it make each launch. Before a launch that is
//! wanted, it enqueues reads of the launch's memory, with the same wait list. The launch itself is held back until
//! the files are written. So no call blocks, the data are those that the kernel starts with, and a kernel that
//! crashes or hangs has been saved by then. `docs/internals/capture.md` explains how results are saved too.

mod allocations;
mod capturer;
mod describe;
mod device;
mod enqueue_lock;
mod event;
mod ffi;
mod files;
mod gate;
mod launch;
mod ledger;
mod limits;
mod numbering;
mod objects;
mod process;
mod process_state;
mod program;
mod proxy_events;
mod queues;
mod reach;
mod request;
mod saver;
mod shared;
mod staging;
mod standby;
mod typical;
mod watch;
mod watchdog;

pub use capturer::Capturer;
pub use device::describe as describe_device;
pub use ledger::{CaptureStatus, Entry, LaunchId, Ledger, Note, Purpose, Typical};
pub use objects::FinishedCall;
pub use process::Host;
pub use process_state::{LaunchKey, ProcessState, Suspect};
pub use request::{Contents, Launches, Request, Supervision};
