//! What the readers of LLVM and of SPIR-V share. Both read code that clang has written, with its ways of computing
//! addresses, of naming built-ins and of describing types.

pub(crate) mod builtins;
pub(crate) mod const_variables;
pub(crate) mod data_types;
pub(crate) mod demangle;
pub(crate) mod floats;
pub(crate) mod initializer;
pub(crate) mod kernels;
pub(crate) mod lifetimes;
pub(crate) mod lowered;
pub(crate) mod memory;
pub(crate) mod requests;
pub(crate) mod vectors;

/// How deeply types and constants may nest.
pub(crate) const MAX_NESTING: u32 = 128;

/// The largest type. It keeps sums and products of sizes far from overflow.
pub(crate) const MAX_TYPE_SIZE: u64 = 1 << 40;
