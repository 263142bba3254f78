//! Builds a module for the reader of any input language.
//!
//! A reader gets a [`ModuleBuilder`] from [`build`]. It adds files, scopes, types, variables and kernels, and
//! writes each function through a [`FunctionBuilder`], with every variable in memory and the blocks in reverse
//! post-order. The builder does the rest: SSA construction, loops, the order of functions and validation.

pub(crate) mod bits;
mod call_graph;
mod fault;
mod function;
mod module;
mod passes;
pub(crate) mod wide;

pub(crate) use fault::{Blame, Fault, Result, malformed, unsupported};
pub(crate) use function::{FunctionBuilder, I8, I32, I64, Signedness, in_memory};
pub(crate) use module::{
    ModuleBuilder, build, mentions, never_defined, overload_blame, private_variable, require_builtins,
};
pub(crate) use passes::{Draft, fold, optimised, promotable, sign_extend};
