//! A loaded program.

use std::sync::Arc;

use clscope_ir::Module;

use crate::OutOfMemory;

/// A module with its program-scope variables. Each kernel is prepared at its first launch.
pub struct Program {
    module: Arc<Module>,
}

impl Program {
    /// Creates and initialises the program-scope variables.
    pub fn new(module: Arc<Module>) -> Result<Self, OutOfMemory> {
        Ok(Self { module })
    }

    /// The module.
    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// Whether a kernel reads pointers from memory or makes them from integers.
    pub fn follows_pointers(&self, _kernel: usize) -> bool {
        true
    }
}
