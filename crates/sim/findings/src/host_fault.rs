//! The facts of the faults in how the host program shares memory and objects with the device.

use serde::{Deserialize, Serialize};

use crate::{Kind, Severity};

/// What the host program did wrong. The object that it concerns is beside it in [`Detail::Host`](crate::Detail).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HostFault {
    /// The host changed bytes that were the device's. The first is at `offset`, which may lie outside the object.
    Write { how: HostWrite, offset: i64 },
    /// The host read or wrote the byte at `offset` of device USM, and was caught in the act.
    DeviceUsmTouched { offset: u64 },
    /// The host changed the destination of a non-blocking `function` before it knew that the command was done.
    ChangedDestination { function: String },
    /// The object was used after its byte at `offset` had been written through `writer`, which has the same host memory.
    SharedHostMemory { writer: String, offset: u64 },
    /// A launch wrote bytes through one argument and touched them through another. `offset` is in the object, which
    /// is the `other` argument's.
    Aliasing { written: String, other: String, offset: u64, rule: AliasRule, order: AliasOrder },
    /// `function` handed the host `size` bytes at `offset` that nothing had written.
    UnwrittenRead { function: String, offset: u64, size: u64 },
    /// A launch used an SVM allocation that was neither an argument nor declared.
    UndeclaredSvm,
    /// The same for a USM allocation.
    UndeclaredUsm,
    /// `function` was given SVM or USM of the context `owner` for use in the context `user`.
    ForeignSvm { function: String, owner: String, user: String },
    /// `count` objects from one call were never released. `noun` is what one of them is, and `release` frees it.
    Leak { noun: String, release: String, count: u64 },
}

/// How the host came to write the device's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HostWrite {
    /// It wrote a `CL_MEM_USE_HOST_PTR` array or coarse-grained SVM that it had not mapped.
    WithoutMap,
    /// It wrote a device allocation of USM, which it never may.
    ToDeviceUsm,
    /// It wrote through a mapping for reading.
    ThroughReadOnlyMap,
    /// The same, in a `CL_MEM_ALLOC_HOST_PTR` buffer that no command has used. Programs take such a buffer only as
    /// pinned host memory, which works on every known device.
    ThroughReadOnlyStagingMap,
    /// It wrote beside the bytes that it had mapped.
    OutsideMap,
    /// It wrote through a pointer that it had unmapped.
    AfterUnmap,
}

/// Why two arguments must not share memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AliasRule {
    /// One of them is a `restrict` pointer.
    Restrict,
    /// One of them is a `constant` pointer.
    Constant,
    /// One of them is an image.
    Image,
    /// One of them was created with `CL_MEM_READ_ONLY`.
    ReadOnly,
    /// They are separate objects over one `CL_MEM_USE_HOST_PTR` array.
    HostMemory,
}

/// In which order a launch touched the bytes that two arguments share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AliasOrder {
    /// Every read came before the write, as when a kernel works in place.
    ReadFirst,
    /// Bytes that had been written through one argument were then read or written through the other.
    WriteFirst,
}

impl HostFault {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Write { .. } | Self::DeviceUsmTouched { .. } | Self::ChangedDestination { .. } => {
                Kind::HostAccess
            }
            Self::SharedHostMemory { .. } | Self::Aliasing { .. } => Kind::Aliasing,
            Self::UnwrittenRead { .. } => Kind::Uninitialized,
            Self::UndeclaredSvm | Self::UndeclaredUsm | Self::ForeignSvm { .. } => Kind::InvalidOperation,
            Self::Leak { .. } => Kind::Leak,
        }
    }

    pub(crate) fn severity(&self) -> Severity {
        match self {
            Self::Write { how: HostWrite::ThroughReadOnlyStagingMap, .. }
            | Self::Aliasing { rule: AliasRule::Restrict, order: AliasOrder::ReadFirst, .. }
            | Self::UnwrittenRead { .. }
            | Self::Leak { .. } => Severity::Warning,
            _ => Severity::Error,
        }
    }

    /// What tells it apart from other faults at the same call, without the values of this occurrence.
    pub(crate) fn subject(&self) -> (Option<HostWrite>, [&str; 2]) {
        match self {
            Self::Write { how, .. } => (Some(*how), ["", ""]),
            Self::Aliasing { written, other, .. } => (None, [written, other]),
            Self::ChangedDestination { function }
            | Self::UnwrittenRead { function, .. }
            | Self::ForeignSvm { function, .. } => (None, [function, ""]),
            Self::Leak { noun, .. } => (None, [noun, ""]),
            Self::SharedHostMemory { .. }
            | Self::DeviceUsmTouched { .. }
            | Self::UndeclaredSvm
            | Self::UndeclaredUsm => (None, ["", ""]),
        }
    }
}
