//! A kernel's memories, and which object each pointer leads to. Nothing here decides what is a fault.
//!
//! Global memory is a set of [`Allocation`]s, which outlive a launch. The launch sees them through the
//! [`ObjectTable`]. A team has its [`LocalMemory`], and a batch its [`PrivateMemory`]. An access starts as a
//! [`Request`], becomes a [`Target`] once its object is known, and is then performed on a [`Span`] of bytes.

mod access;
mod allocation;
mod backing;
mod binding;
mod budget;
mod byte_set;
mod bytes;
mod definedness;
mod gather;
mod junk;
mod leftovers;
mod machine;
mod objects;
mod private;
mod provenance;
mod shared;
mod snapshot;
mod span;
mod watch;

pub(crate) use self::access::{OffsetTables, Request, Target};
pub use self::allocation::{Allocation, HostWrites};
pub(crate) use self::backing::{Backing, PerBacking};
pub use self::binding::{Argument, Binding, KernelAccess, Mapping};
pub use self::budget::OutOfMemory;
pub(crate) use self::budget::{Budget, default_limit};
pub use self::byte_set::ByteSet;
pub use self::junk::Junk;
pub(crate) use self::leftovers::{Leftover, Undefinedness};
pub(crate) use self::objects::{Bindings, LOCAL_ALIGNMENT, ObjectTable, Region};
pub(crate) use self::private::PrivateMemory;
pub(crate) use self::provenance::{GlobalPointers, Provenance, StoredPointers};
pub(crate) use self::shared::{LocalMemory, Payload, SharedMemory};
pub(crate) use self::snapshot::Snapshot;
pub(crate) use self::span::{Elements, Part, Shape, Span, Storage};
