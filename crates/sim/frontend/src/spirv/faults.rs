//! Says what is wrong with a module, and at which word.

use std::fmt::Display;

use clscope_spirv::{Damage, Instruction};

use crate::builder::{Blame, Fault, Result};

/// How the message of a fault begins once it names its word.
const PLACED: &str = "word ";

/// A fault for something that no device would accept.
pub(super) fn invalid<T>(what: impl Display) -> Result<T> {
    Err(Fault::new(Blame::Program, what.to_string()))
}

/// The fault, at the word where an instruction starts, unless it names a word already.
pub(super) fn place(instruction: Instruction<'_>, fault: Fault) -> Fault {
    if fault.message.starts_with(PLACED) {
        return fault;
    }
    // The builder suspects the reader when it is handed nonsense. Here the input is more likely at fault.
    let blame = if fault.lacking().is_some() { Blame::Simulator } else { Blame::Program };
    let damage =
        Damage { word: instruction.position, reason: format!("in {instruction}, {}", fault.message) };
    Fault { blame, message: damage.to_string(), ..fault }
}

/// Does some work for an instruction, at which its faults are placed.
pub(super) fn within<T>(instruction: Instruction<'_>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|fault| place(instruction, fault))
}

impl From<Damage> for Fault {
    fn from(damage: Damage) -> Self {
        Self::new(Blame::Program, damage.to_string())
    }
}
