//! Runs and checks a launch.
//!
//! The host side creates [`Allocation`]s, loads a module as a [`Program`], and gives each [`Launch`] to an
//! [`Engine`], which answers with an [`Outcome`].
#![allow(dead_code)]

mod builtins;
mod emit;
mod engine;
mod lane_op;
mod launch;
mod memory;
mod program;

pub use engine::Engine;
pub use launch::{
    Argument, Binding, Checks, Footprint, KernelAccess, Launch, Mapping, NdRange, Options, Outcome,
};
pub use memory::{Allocation, ByteSet, OutOfMemory};
pub use program::Program;
