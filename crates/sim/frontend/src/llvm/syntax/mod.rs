//! Reads the LLVM assembly that clang 14 to 22 print, into syntax that borrows the text.
//!
//! Most of a large program is never needed: unused helpers, and debug nodes for them. So [`Index`] only
//! notes where each top-level entity is, and functions, initializers and nodes are parsed on demand.
//! Differences between versions end here: typed and opaque pointers read alike, as do both forms of
//! `dbg.declare`, and attributes that carry no meaning for the simulator are skipped unread.

mod checks;
mod cursor;
mod function;
mod index;
mod instruction;
mod layout;
mod metadata;
mod operand;
mod tree;
mod types;

pub(crate) use checks::may_hide_subscripts;
pub(crate) use cursor::{NodeId, unescape, unescape_text};
pub(crate) use function::{Signature, parse_body};
pub(crate) use index::{Entity, Global, Index, Linkage, OverflowWarning};
pub(crate) use layout::{Layouts, Step};
pub(crate) use metadata::Node;
pub(crate) use tree::{Argument, Atomic, BasicBlock, Call, Opcode, Operand, Statement, Term, Ty};
