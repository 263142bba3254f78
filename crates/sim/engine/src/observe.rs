//! The interface through which counts, plugins and the debugger watch a launch.
//!
//! A launch with an [`Observer`] runs a separately prepared copy of its kernel, which has a marker around
//! each instruction of the IR. Launches without an observer therefore pay nothing for this interface. An
//! event is for a whole batch of work-items. The kernel waits while the observer runs, so a debugger pauses
//! by not returning.

use clscope_findings::{AccessKind, Detail, Finding, Object, Space, WorkItem};
use clscope_ir::{Block, Function, Handle, Location, Scalar, Variable};

/// Watches a launch. With several threads, events come from all of them.
pub trait Observer: Sync {
    /// Hears of an event, which concerns the work-items in [`View::active`].
    fn notify(&self, event: &Event<'_>, view: &mut dyn View);

    /// Whether to run one group at a time, and each work-item alone until it ends or must wait for others.
    fn one_at_a_time(&self) -> bool {
        false
    }

    /// How much of a launch it wants to hear.
    fn interest(&self) -> Interest {
        Interest::Everything
    }
}

/// How much of a launch an observer wants to hear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Every event.
    Everything,
    /// Every event but an `Access` to private memory.
    SharedMemory,
    /// Enough to estimate costs, which runs several times faster. Only terminators and the instructions that may
    /// access shared memory have a `Before`, without operands. There is no `After`, and no `Access` to private
    /// memory. The work-groups run in a scattered order, so that the observer can abort after any of them and have
    /// a fair sample.
    Sample,
}

/// An instruction of the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// The function.
    pub function: Handle<Function>,
    /// The block.
    pub block: Handle<Block>,
    /// The index in the block's instructions. The terminator has the index after the last instruction.
    pub index: usize,
}

/// Something that happens during a launch.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A work-group with this id is about to start. No work-item is active.
    GroupBegin([u64; 3]),
    /// A work-group has finished. No work-item is active.
    GroupEnd([u64; 3]),
    /// Work-items start.
    ItemsBegin,
    /// Work-items finish.
    ItemsEnd,
    /// An instruction or terminator is about to run. [`View::operand`] has its operands, in the IR's order.
    Before(Position),
    /// An instruction has run. Its result, if it has one, is operand 0.
    After(Position),
    /// Memory is about to be accessed, by the instruction of the last `Before`. [`View::address`] says where.
    /// Accesses that are refused have no event.
    Access {
        /// What it does.
        kind: AccessKind,
        /// Where the memory really is: never `Generic`.
        space: Space,
        /// The bytes that each work-item touches.
        size: u64,
    },
    /// A work-group passes a barrier. No work-item is active.
    Barrier {
        /// The group's id.
        group: [u64; 3],
        /// The `cl_mem_fence_flags`.
        flags: u64,
    },
    /// This thread has found the first fault of its kind at some place. The work-item at fault is active.
    Finding(&'a Finding),
}

/// A work-item of the groups that are running together, numbered from 0 group by group, by linear local id.
pub type Member = usize;

/// One scalar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    /// The value, zero-extended; for a pointer, its address.
    pub value: u64,
    /// The bits of it that are undefined.
    pub undefined: u64,
}

/// One work-item's scalar or vector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// The type of each component.
    pub scalar: Scalar,
    /// The components.
    pub components: smallvec::SmallVec<[Bits; 4]>,
}

/// Where a work-item keeps a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holding {
    /// It has no address, and this is its value.
    Value(Value),
    /// It is in memory at this address.
    Address(u64),
}

/// One function on a work-item's call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackFrame {
    /// The function.
    pub function: Handle<Function>,
    /// Where in it.
    pub location: Location,
}

/// The state of the running work-groups at an event. Reading it changes nothing, and never causes a finding.
pub trait View {
    /// The work-items that the event concerns, in order.
    fn active(&self) -> &[Member];

    /// All work-items of the groups that are running together, finished or not.
    fn members(&self) -> Vec<Member>;

    /// A member's ids.
    fn work_item(&self, member: Member) -> WorkItem;

    /// A member's call stack, innermost first; empty if it has finished.
    fn stack(&self, member: Member) -> Vec<StackFrame>;

    /// A number for the place of the present instruction, as it was reached through inlined calls.
    fn site(&self) -> u32;

    /// An active member's operand at a `Before` or `After`.
    fn operand(&self, member: Member, index: usize) -> Option<Value>;

    /// An active member's address at an `Access`.
    fn address(&self, member: Member) -> Option<u64>;

    /// A variable of a function on the member's stack, or of the program, if the kernel uses it.
    fn variable(&self, member: Member, variable: Handle<Variable>) -> Option<Holding>;

    /// Reads memory as a member sees it, with the undefined bits of each byte. Fails unless all of it lies in
    /// one object that exists.
    fn read(&self, member: Member, address: u64, size: usize) -> Option<Vec<(u8, u8)>>;

    /// The objects in memory that a member can reach now, each with its address.
    fn objects(&self, member: Member) -> Vec<(u64, Object)>;

    /// Reports a fault of an active member at the present instruction.
    fn report(&mut self, member: Member, detail: Detail);

    /// Ends the launch early.
    fn abort(&mut self);
}
