//! Finds data races, to the byte.
//!
//! Two accesses race if they touch the same byte, at least one writes, they are not atomics of inclusive scope,
//! and neither happens before the other. Running in lock-step orders nothing, unless the user assumes
//! it (see `lock_step`). For example, this kernel races
//! although every GPU that runs its 32 work-items together gives the intended result:
//!
//! ```c
//! tile[id] = in[id];
//! out[id] = tile[31 - id];   // reads what another work-item wrote, with no barrier between
//! ```
//!
//! The method is that of FastTrack (Flanagan and Freund, 2009). Memory is divided into cells. For each cell,
//! the `shadow` keeps records of earlier accesses, called stamps (see `stamp`), and `compare` tests each new
//! access against those that conflict with it. Most pairs are by one work-item or have a barrier between
//! them, which `clocks` tells from the two stamps alone. For the rest, `order` follows the kernel's atomics
//! and fences through a `graph` of releases. If only barriers order a kernel's accesses, two stamps of each
//! `class` are enough to show a race. Otherwise the rest are kept too, in `evicted`.
//!
//! So a location that has a race shows one. The detector can miss:
//! - further pairs of lines that race on a location with a reported race;
//! - a race that needs the atomics to take effect in another order than they did;
//! - a write that races with a read, if it stores the same value as another write that has acquired that read.

mod class;
mod clocks;
mod compare;
mod conflict;
mod evicted;
mod graph;
mod harmless;
mod launch;
mod lock_step;
mod members;
mod order;
mod packed;
mod pairs;
mod partial_barriers;
mod ranges;
mod replay;
mod retention;
mod routes;
mod shadow;
mod stamp;
mod team;

pub(super) use self::conflict::report;
pub(super) use self::harmless::KnownReads;
pub(crate) use self::launch::AtomicsLock;
pub(super) use self::launch::{LaunchRaces, Limit};
pub(super) use self::partial_barriers::Named;
pub(crate) use self::replay::Replay;
pub(crate) use self::team::AtomicEffects;
pub(super) use self::team::{Access, TeamRaces};
