//! Runs and checks a launch.
//!
//! The host side creates [`Allocation`]s, loads a module as a [`Program`], and gives each [`Launch`] to an
//! [`Engine`], which answers with an [`Outcome`].
//!
//! The comments use these words. A *batch* is up to 256 work-items that run each instruction together, one in
//! each *lane*. A *team* is what one thread runs at a time: the batches of one large work-group, or one batch
//! that holds several small groups. Its work-items are its *members*. A *site* is a place in the source, as
//! reached through inlined calls. A pointer's *tag* names the object that it came from. A *sync point* is an
//! operation at which work-items wait for each other, such as a barrier.
//!
//! The modules are layers. Each imports only those below it, and [`observe`], which imports none.
//!
//! | Layer | Its job |
//! |---|---|
//! | `launch` | One launch, from the host's request to its outcome |
//! | `schedule` | Which lanes, groups and threads run next |
//! | `exec` | The interpreter: what each instruction does |
//! | `check` | The checks, each of which owns its state and is told of accesses and barriers |
//! | `memory` | Allocations, the objects that pointers name, and moving bytes |
//! | `prepare` | From IR to the engine's code: inlining, passes and registers |
//! | `lanes` | Masks, registers and the vector loops |

mod check;
mod exec;
mod lanes;
mod launch;
mod memory;
pub mod observe;
mod prepare;
mod schedule;

pub use check::Checks;
pub use check::footprint::Footprint;
pub use lanes::geometry::NdRange;
pub use launch::{
    Engine, Inputs, Launch, Options, Outcome, Program, StoreLog, StoreRecorder, effect_of_order, parting,
};
pub use memory::{
    Allocation, Argument, Binding, ByteSet, HostWrites, Junk, KernelAccess, Mapping, OutOfMemory,
};
pub use prepare::{Atomics, Errors, GlobalAtomics, Perturbation, Signs, Store, Subnormals, has_builtin};
pub use schedule::ForwardProgress;
