//! Compiles OpenCL C and SPIR-V to the kernel IR.
//!
//! ```text
//! source --clang/--> compiled unit (in a Binary) --llvm/--> calls of the builder --builder/--> Module
//! ```
//!
//! clang runs as a subprocess and no LLVM is linked, because a second LLVM beside a driver's can abort the
//! process. A [`Binary`] keeps clang's output, so one form serves the cache, `CL_PROGRAM_BINARIES` and
//! [`Compiler::link`]. `llvm/` and `spirv/` each read one input language, `lowering/` holds what they share, and
//! `builder/` knows no language.

#![forbid(unsafe_code)]

mod binary;
mod builder;
mod clang;
mod compiler;
mod error;
mod files;
mod llvm;
mod lowering;
mod options;
mod source;
mod spirv;
mod vendor;

pub use binary::{Binary, BinaryKind, KeptSource};
pub use clang::is_bitcode;
pub use compiler::{Built, Compiler, Settings};
pub use error::Error;
pub use source::{Header, Source};
