//! The kernel IR: what a front end produces and the engine runs.
//!
//! A [`Module`] owns everything in arenas, and its parts refer to each other by typed [`Handle`]s.
//!
//! - Functions are in SSA form. A value is a scalar or a vector ([`Type`]); structs and arrays exist
//!   only in memory, which is little-endian with 64-bit pointers.
//! - Signedness belongs to operations, and to the signatures of built-ins ([`Builtin`]).
//! - There is no recursion, so every [`Variable`] has one static place per work-item, work-group or
//!   program. Calls are not inlined.
//! - Blocks are ordered so that running the lowest-numbered waiting block first reconverges
//!   ([`Function::blocks`]).
//! - Nothing that could be a bug is optimised away: an unused load or division is still there.
//!
//! [`validate`] checks all of this, and `Display` gives a module as text.
//! Nothing here is particular to LLVM or to the way the IR is run.

#![forbid(unsafe_code)]

mod arena;
pub mod builtin;
mod debug;
mod dump;
mod float_mode;
mod flow;
mod function;
mod kernel;
mod module;
mod op;
mod types;
mod validate;

pub use arena::{Arena, Handle};
pub use builtin::{ArgType, Builtin};
pub use debug::{DataKind, DataType, InlinedCall, Location, Member, Scope, SourceFile};
pub use float_mode::FloatMode;
pub use flow::{Dominators, Predecessors, reverse_post_order};
pub use function::{Block, Constant, Function, Instruction, Loop, Phi, Terminator, Value, ValueId};
pub use kernel::{Kernel, KernelParameter, ParameterKind, Qualifiers, RequiredSubGroupSize};
pub use module::{Initializer, Module, Relocation, Storage, Variable};
pub use op::{BinaryOp, CastOp, Component, FloatPredicate, IntPredicate, Op};
pub use types::{AddressSpace, ImageAccess, ImageKind, Numeric, Scalar, Type};
pub use validate::{Invalid, is_well_typed, validate};
