//! SPIR-V's binary format: a module's words, its instructions and its specialization constants.
//!
//! The opcodes and enumerants are those of the `spirv` crate, which is generated from Khronos's grammar. An instruction
//! is only a slice of words until somebody asks about it. So an opcode that the grammar lacks, as some of Intel's do,
//! does not stop the reading, and neither does debug information that breaks the grammar's rules.

#![forbid(unsafe_code)]

mod host_access;
mod instruction;
mod module;
mod specialization;

pub use host_access::HostVariable;
pub use instruction::{Damage, Instruction};
pub use module::{Instructions, Module, is_spirv};
pub use specialization::SpecializationError;
