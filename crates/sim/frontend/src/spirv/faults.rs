//! Says what is wrong with a module, and at which word.

use std::fmt::Display;

use clscope_spirv::{Damage, Instruction};

use crate::builder::{Blame, Fault, Result};

/// A fault for something that no device would accept.
pub(super) fn invalid<T>(what: impl Display) -> Result<T> {
    Err(Fault::new(Blame::Program, what.to_string()))
}

/// The fault, at the word where an instruction starts, unless it names a word already.
pub(super) fn place(instruction: Instruction<'_>, fault: Fault) -> Fault {
    if fault.word.is_some() {
        return fault;
    }
    let damage =
        Damage { word: instruction.position, reason: format!("in {instruction}, {}", fault.message) };
    Fault { message: damage.to_string(), word: Some(damage.word), ..fault }
}

/// Does some work for an instruction, at which its faults are placed.
pub(super) fn within<T>(instruction: Instruction<'_>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|fault| place(instruction, fault))
}

impl From<Damage> for Fault {
    fn from(damage: Damage) -> Self {
        Self { word: Some(damage.word), ..Self::new(Blame::Program, damage.to_string()) }
    }
}
