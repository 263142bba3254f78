//! Has clang turn OpenCL C into LLVM assembly, and caches the result.

mod arguments;
mod assembly;
mod bitcode;
mod cache;
mod diagnostics;
mod executable;
mod inputs;
mod job;
mod language;
mod pruning;
mod scratch;
mod unlisted;
mod wide_vectors;

pub(crate) use arguments::for_language;
pub use bitcode::is_bitcode;
pub(crate) use bitcode::{assemble, disassemble};
pub(crate) use executable::Clang;
pub(crate) use inputs::Inputs;
pub(crate) use job::Job;
pub(crate) use unlisted::compile_for;
