//! Binds the built-in functions to the engine.

use clscope_ir::Builtin;

use crate::emit::{Emit, Operand};

/// The built-in is not one that the simulator has.
#[derive(Debug)]
pub(crate) struct Unknown;

/// Emits the instructions of one call, and returns its result if it has one.
pub(crate) fn lower(
    _emit: &mut dyn Emit,
    _builtin: &Builtin,
    _arguments: &[Operand],
) -> Result<Option<Operand>, Unknown> {
    Err(Unknown)
}
