//! Findings as data, and their grouping, suppression and rendering.
//!
//! The engine and the runtime state facts in a [`Finding`]; all wording lives here.

mod detail;
mod finding;
mod kind;

pub use detail::{
    Access, AccessKind, Arithmetic, AsyncFault, Bounds, Command, Detail, Divergence, Hang, Lifetime, Object,
    ObjectKind, Origin, RaceScope, Space, SyncKind, Use, Violation,
};
pub use finding::{Finding, Frame, HostRole, HostSite, Launch, Location, Site, WorkItem};
pub use kind::{Kind, Severity};
