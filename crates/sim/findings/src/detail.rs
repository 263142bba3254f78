//! The facts of each kind of fault.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Cause, HostFault, KernelFault, Kind, Location, Severity, Site};

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Detail {
    /// An access that missed its object. `object` is absent for null and wild pointers.
    OutOfBounds { access: Access, object: Option<Object>, bounds: Bounds },
    /// A use of an object that is gone. `access` is absent when the host passed it to a call or launch.
    UseAfterFree { access: Option<Access>, object: Object, lifetime: Lifetime },
    /// An access whose address is not a multiple of `alignment`.
    Misaligned { access: Access, object: Option<Object>, alignment: u64 },
    /// An access that flags or a mapping forbid.
    AccessViolation { access: Access, object: Object, violation: Violation },
    /// `access`, made at the finding's site, is not ordered with the earlier `other_access`.
    DataRace {
        access: Access,
        object: Object,
        other_access: AccessKind,
        other: Site,
        scope: RaceScope,
        harmless: Option<Harmless>,
    },
    /// `command` is not ordered with the earlier `other`; both touch `size` bytes at `offset`.
    /// With `atomics`, both use atomics of device scope there, which works on every known device.
    QueueRace { object: Object, offset: u64, size: u64, command: Command, other: Command, atomics: bool },
    /// An undefined value had an effect.
    Uninitialized { usage: Use, origin: Option<Origin> },
    /// The work-items did not all meet at `operation`, the built-in's name, such as `barrier`.
    Divergence { sync: SyncKind, operation: String, divergence: Divergence },
    /// A call of the built-in `function` that the specification forbids. `reason` gives the rule and the values.
    InvalidOperation { function: String, reason: String },
    /// A bad or missing wait.
    AsyncCopy(AsyncFault),
    /// Nothing can make progress.
    Hang(Hang),
    /// A work-item reached `__builtin_trap` or `__builtin_unreachable`.
    Trap,
    /// The simulator cannot run `what`, a noun phrase such as "inline assembly".
    Unsupported { what: String },
    /// Work went unchecked. `what` is a clause that says which work and why, and `remedy` says what to change.
    Incomplete { what: String, remedy: String },
    /// An integer operation without a defined result.
    Arithmetic(Arithmetic),
    /// `function` failed with `error`, such as `CL_INVALID_VALUE`. `reason` gives the values at fault.
    Api { function: String, error: String, reason: String },
    /// A legal use of the API that is almost surely a mistake. `what` is a clause, and `remedy` says what to change.
    Suspicious { what: String, remedy: String },
    /// The host program shared `object` with the device in a way that it must not, or never released it.
    Host { fault: HostFault, object: Option<Object> },
    /// Kernel code that the specification leaves undefined, although it works on some devices.
    Kernel { fault: KernelFault, object: Option<Object> },
    /// A plugin's own finding.
    Plugin { plugin: String, severity: Severity, message: String },
}

impl Detail {
    /// The class of the fault.
    pub fn kind(&self) -> Kind {
        match self {
            Self::OutOfBounds { .. } => Kind::OutOfBounds,
            Self::UseAfterFree { .. } => Kind::UseAfterFree,
            Self::Misaligned { .. } => Kind::Misaligned,
            Self::AccessViolation { .. } => Kind::AccessViolation,
            Self::DataRace { .. } => Kind::DataRace,
            Self::QueueRace { .. } => Kind::QueueRace,
            Self::Uninitialized { .. } => Kind::Uninitialized,
            Self::Divergence { .. } => Kind::Divergence,
            Self::InvalidOperation { .. } => Kind::InvalidOperation,
            Self::AsyncCopy(_) => Kind::AsyncCopy,
            Self::Hang(_) => Kind::Hang,
            Self::Trap => Kind::Trap,
            Self::Unsupported { .. } => Kind::Unsupported,
            Self::Incomplete { .. } => Kind::Incomplete,
            Self::Arithmetic(_) => Kind::Arithmetic,
            Self::Api { .. } | Self::Suspicious { .. } => Kind::Api,
            Self::Host { fault, .. } => fault.kind(),
            Self::Kernel { fault, .. } => fault.kind(),
            Self::Plugin { .. } => Kind::Plugin,
        }
    }

    /// Whether the fault fails the run.
    pub fn severity(&self) -> Severity {
        match self {
            Self::Arithmetic(_)
            | Self::Api { .. }
            | Self::Suspicious { .. }
            | Self::QueueRace { atomics: true, .. }
            | Self::DataRace { harmless: Some(_), .. }
            | Self::Uninitialized { usage: Use::Copy { .. } | Use::Part { .. }, .. }
            | Self::AccessViolation { violation: Violation::Mapped { overlaps: false, .. }, .. } => {
                Severity::Warning
            }
            Self::Host { fault, .. } => fault.severity(),
            Self::Kernel { fault, .. } => fault.severity(),
            Self::Plugin { severity, .. } => *severity,
            _ => Severity::Error,
        }
    }

    /// The allocation that the fault concerns; for an undefined value, the one it came from.
    pub fn object(&self) -> Option<&Object> {
        match self {
            Self::OutOfBounds { object, .. }
            | Self::Misaligned { object, .. }
            | Self::Kernel { object, .. }
            | Self::Host { object, .. } => object.as_ref(),
            Self::UseAfterFree { object, .. }
            | Self::AccessViolation { object, .. }
            | Self::DataRace { object, .. }
            | Self::QueueRace { object, .. } => Some(object),
            Self::Uninitialized { origin, .. } => origin.as_ref().map(|origin| &origin.object),
            _ => None,
        }
    }

    /// Where the second work-item of a race or a divergence was.
    pub fn other_site(&self) -> Option<&Site> {
        match self {
            Self::DataRace { other, .. } => Some(other),
            Self::Divergence { divergence, .. } => match divergence {
                Divergence::Missing { absent, .. } => absent.as_ref(),
                Divergence::CallPath { other }
                | Divergence::Iteration { other }
                | Divergence::Arguments { other } => Some(other),
            },
            _ => None,
        }
    }

    /// The locations that a message quotes beside the finding's own.
    pub(crate) fn locations_mut(&mut self) -> Vec<&mut Location> {
        match self {
            Self::DataRace { other, .. }
            | Self::Divergence {
                divergence:
                    Divergence::Missing { absent: Some(other), .. }
                    | Divergence::CallPath { other }
                    | Divergence::Iteration { other }
                    | Divergence::Arguments { other },
                ..
            } => other.stack.iter_mut().map(|frame| &mut frame.location).collect(),
            Self::Uninitialized { origin: Some(origin), .. } => {
                origin.object.declared.iter_mut().chain(&mut origin.read).collect()
            }
            Self::OutOfBounds { object: Some(object), .. } | Self::UseAfterFree { object, .. } => {
                object.declared.iter_mut().collect()
            }
            Self::Kernel { fault: KernelFault::Result { used, .. }, .. } => vec![&mut **used],
            _ => Vec::new(),
        }
    }
}

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    /// Only for a generic pointer that points into no object.
    Generic,
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Private => "private",
            Self::Global => "global",
            Self::Constant => "constant",
            Self::Local => "local",
            Self::Generic => "generic",
        })
    }
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AccessKind {
    Read,
    Write,
    AtomicRead,
    /// An atomic store or read-modify-write.
    AtomicWrite,
}

impl AccessKind {
    /// Whether it changes memory.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }
}

impl fmt::Display for AccessKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::AtomicRead => "atomic read",
            Self::AtomicWrite => "atomic write",
        })
    }
}

/// One memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub kind: AccessKind,
    pub space: Space,
    /// Its length in bytes.
    pub size: u64,
    /// The pointer's value.
    pub address: u64,
    /// Bytes from the start of the object; 0 without one.
    pub offset: i64,
}

/// What sort of thing holds some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ObjectKind {
    Buffer,
    SubBuffer,
    Image,
    Svm,
    /// An allocation of `cl_intel_unified_shared_memory`.
    Usm(UsmKind),
    /// A variable of the kernel, or a `local` argument.
    Variable,
    /// Any other OpenCL object, such as a queue or an event.
    Handle,
    /// The result of a built-in, where the specification leaves it undefined. The name is the function's.
    Call,
}

impl ObjectKind {
    /// Whether the host and kernels know it by one address: it is SVM or USM.
    pub fn is_named_by_address(self) -> bool {
        matches!(self, Self::Svm | Self::Usm(_))
    }
}

/// Whose memory an allocation of USM is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UsmKind {
    Host,
    Device,
    Shared,
}

/// The allocation that a fault concerns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// The variable or kernel argument, or else the host's object, such as `mem#3`. May be empty.
    pub name: String,
    pub kind: ObjectKind,
    pub space: Space,
    /// Its length in bytes.
    pub size: u64,
    /// The size of its elements, if it is an array or a pointer argument's buffer.
    pub element_size: Option<u64>,
    /// Where the variable is declared.
    pub declared: Option<Location>,
    /// The runtime's own key for the allocation, with which it finds the call that created it.
    pub id: Option<u64>,
}

/// How an access missed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bounds {
    /// Some of its bytes lie outside the object that the pointer came from.
    Outside,
    /// The pointer is null, or an offset from null.
    Null,
    /// The pointer points into no object.
    Wild,
    /// `index` is outside an array of static `length`.
    Index { index: i64, length: u64 },
    /// The first `dimensions` coordinates lie outside an image of `extent`.
    Pixel { coordinate: [i64; 3], extent: [u64; 3], dimensions: u8 },
}

/// Why an object is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lifetime {
    /// The variable's block or function has ended.
    ScopeEnded,
    /// The host released or freed it.
    Released,
    /// The host released it while it was still argument `index` of the kernel.
    ReleasedArgument { index: u32 },
    /// The host released it and then passed it to `function`.
    ReleasedHandle { function: String },
}

/// The rule that an access broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Violation {
    /// A write to read-only or constant memory.
    ReadOnly,
    /// A read of write-only memory.
    WriteOnly,
    /// The host has the object mapped. `overlaps` is false if the access is outside the mapped part.
    Mapped { for_writing: bool, overlaps: bool },
    /// An image built-in whose `f`, `h`, `i` or `ui` does not suit the image's channel type.
    ChannelType,
}

/// How far apart the two work-items of a race are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RaceScope {
    /// The code may be relying on lock-step.
    SameSubGroup,
    SameGroup,
    BetweenGroups,
}

/// Why a race cannot change a result, which makes it a warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Harmless {
    /// The plain read is only the guess of a compare-and-exchange, which is tried again if the guess is wrong.
    Guess,
    /// Only this `part` of what is read races, such as `.x`, and nothing uses it.
    Unused { part: String },
}

/// What came of running a launch that has a race in another order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    ChangesResults(Box<Difference>),
    NoneSeen,
}

/// The first value in which two runs of a launch differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub object: Object,
    /// Bytes from the start of the object.
    pub offset: u64,
    /// The value in one order, and that in another, as they are to be printed.
    pub values: [String; 2],
}

/// One side of a race between commands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    /// The kernel's name for a launch, or else the call that enqueued it, such as `clEnqueueReadBuffer`.
    pub name: String,
    /// Whether `name` is a kernel's.
    pub is_kernel: bool,
    /// The queue's number in order of creation, from 1. `None` for the host program's own access.
    pub queue: Option<u64>,
    /// Whether it writes the bytes.
    pub writes: bool,
}

/// What an undefined value was used for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Use {
    /// It decided a branch or a switch.
    Branch,
    /// It was, or was part of, the address of this access.
    Address(Access),
    /// It chose a vector's component or an array's element.
    Index,
    /// It was written to memory that outlives the launch.
    Store { access: Access, object: Option<Object> },
    /// It was copied unchanged from one buffer to another: only a warning.
    Copy { access: Access, object: Option<Object> },
    /// It was an unset `part` of a record or pixel that was stored whole, such as `.w`: only a warning.
    Part { access: Access, object: Option<Object>, part: String },
    /// It was passed to a built-in on whose arguments an effect depends, such as `printf`.
    Argument { function: String },
}

/// Where an undefined value came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The variable or buffer that was never set. Its `declared` is shown as the origin's line.
    pub object: Object,
    /// Where the value was first read from it, if known.
    pub read: Option<Location>,
    /// How it came into the buffer, if a kernel stored it there.
    pub stored: Option<Box<EarlierStore>>,
}

/// A store of an undefined value that was only a warning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierStore {
    pub kernel: String,
    /// The name of the variable or buffer that the value came from. May be empty.
    pub source: String,
    /// The cause of that warning.
    pub cause: Cause,
}

/// The sort of operation at which work-items must meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SyncKind {
    Barrier,
    Collective,
    /// A sub-group barrier or collective.
    SubGroup,
    /// An async copy or the wait for one.
    AsyncCopy,
}

/// How work-items failed to meet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Divergence {
    /// Only `arrived` of `expected` came. `absent` is one of the others, with an empty stack if it has finished.
    Missing { arrived: u64, expected: u64, absent: Option<Site> },
    /// `other` came to the same operation by another call path.
    CallPath { other: Site },
    /// `other` came to the same operation in another iteration of a loop.
    Iteration { other: Site },
    /// `other` passed different arguments or fence flags.
    Arguments { other: Site },
}

/// A fault in the use of async copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AsyncFault {
    /// A wait or copy named an event that no pending copy has.
    InvalidEvent,
    /// The work-group finished without waiting for the copy at the finding's site.
    NotWaited,
    /// The access at the finding's site touched the memory of a copy before the wait for it.
    UsedBeforeWait,
}

/// Why nothing can make progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hang {
    /// Every unfinished work-item is in a loop in which nothing can change.
    Kernel,
    /// A work-item waits in a loop for another of its sub-group, and the device runs them only together.
    WithinSubGroup,
    /// A work-group waits for one that cannot start, because the device holds only so many at once.
    TooManyGroups { resident: u64 },
    /// Every thread of the program is blocked in an OpenCL wait. `reason` says on what.
    Host { function: String, reason: String },
}

/// An integer operation without a defined result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arithmetic {
    /// `/` or `%` by zero.
    DivisionByZero,
    /// `left operator right` does not fit a signed integer of `bits`. `operator` is one of `+-*/%`.
    Overflow { operator: char, left: i64, right: i64, bits: u32 },
    /// A constant expression that the compiler found to have no defined value, such as `1 / 0`.
    Constant,
}
