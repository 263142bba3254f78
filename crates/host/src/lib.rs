//! Where this process runs: its host, its MPI rank, its user's cache and its compilers, and output paths that name them.

pub mod cache;
pub mod compilers;
mod machine;
mod pattern;
mod rank;

pub use machine::name;
pub use pattern::{PatternError, expand};
pub use rank::rank;
