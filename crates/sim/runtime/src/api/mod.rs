//! The API's functions, each with the specification's rules for it.
//!
//! A function's parameters follow the C function's in order, grouped by type: see
//! [`Parameter`](crate::boundary::Parameter). Handles among them are already known to be valid. A broken rule
//! is an error whose reason gives the values at fault.

pub mod absent;
mod argument_values;
pub mod arguments;
pub mod buffer;
pub mod build;
mod census;
pub mod context;
pub mod device;
mod enqueue;
pub mod event;
pub mod exec_info;
pub mod extension;
pub mod global_variable;
pub mod image;
pub mod image_transfer;
pub mod kernel;
pub mod launch;
pub mod mapping;
pub mod memory;
mod notify;
pub mod platform;
pub mod pool;
pub mod program;
mod properties;
pub mod queue;
pub mod sampler;
pub mod spirv;
pub mod svm;
mod svm_rows;
pub mod transfer;
pub mod usm;
