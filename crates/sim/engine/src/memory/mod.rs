//! Memory that outlives a launch: allocations, their definedness, and sets of their bytes.

mod allocation;
mod byte_set;
mod definedness;
mod raw;
mod snapshot;

pub use allocation::{Allocation, OutOfMemory};
pub use byte_set::ByteSet;
pub(crate) use definedness::Definedness;
pub(crate) use raw::{Payload, Raw};
pub(crate) use snapshot::Snapshot;
