//! Findings as data, and their grouping, suppression and rendering.
//!
//! The engine and the runtime state facts in a [`Finding`] and hand it to their process's [`Reporter`],
//! which prints it unless it has been seen before or is suppressed. All reporters of a process tree
//! write to one [`Session`], from which the launcher makes one [`Summary`] and writes the [`Outputs`].
//!
//! Each module imports only those in the rows below it:
//!
//! ```text
//! reporter, session   the simulator's side of a run, and the launcher's
//! announce            printing each cause once
//! setup, outputs      joining a run; printing the summary and writing the files
//! render              every format, as a function from data to text
//! summary             the findings of all processes, merged
//! store               the counts and the journal that the processes share
//! suppress, source    rules and `allow` comments
//! grading             the severities that the user has chosen
//! identity            when two findings are the same
//! finding             the data, with `detail` and `cause`
//! ```

mod announce;
mod cause;
mod detail;
mod devices;
mod error;
mod excerpt;
mod finding;
mod grading;
mod host_fault;
mod identity;
mod kernel_fault;
mod kind;
mod outputs;
mod process;
mod pytest;
mod render;
mod reporter;
mod session;
mod setup;
mod site;
mod source;
mod store;
mod summary;
mod suppress;

pub use cause::{Cause, Link, Mistake, Subject};
pub use detail::{
    Access, AccessKind, Arithmetic, AsyncFault, Bounds, Command, Detail, Difference, Divergence,
    EarlierStore, Effect, Hang, Harmless, Lifetime, Object, ObjectKind, Origin, RaceScope, Space, SyncKind,
    Use, UsmKind, Violation,
};
pub use error::Error;
pub use finding::Finding;
pub use host_fault::{AliasOrder, AliasRule, HostFault, HostWrite};
pub use identity::Variety;
pub use kernel_fault::{Flaw, KernelFault};
pub use kind::{Kind, Severity};
pub use outputs::{Completion, LogReplacement, Outputs, coverage_sources};
pub use process::Process;
pub use pytest::RunningTest;
pub use render::counted;
pub use reporter::{Evidence, HeldFinding, Outcome, Reporter};
pub use session::Session;
pub use site::{Argument, Frame, HostRole, HostSite, Launch, Location, Site, WorkItem};
pub use store::{Address, PendingLaunch, Totals};
pub use summary::{Group, Report, Summary};
pub use suppress::Suppressions;
