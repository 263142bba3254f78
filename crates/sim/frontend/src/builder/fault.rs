//! Why compiled code cannot become a module, and whether the program or the simulator is to blame.

use std::fmt::Display;

use clscope_ir::{Location, Module};

use crate::error::Error;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// How the message of [`unsupported`] begins.
const LACKS: &str = "clscope's simulator does not support ";

/// Who has to change for the build to succeed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Blame {
    /// No device would build the program.
    Program,
    /// A real device may well build it.
    Simulator,
}

/// A sentence for the build log, with its place in the source if that is known.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub blame: Blame,
    pub message: String,
    pub location: Option<Location>,
    /// The word of a SPIR-V module that the message names.
    pub word: Option<usize>,
}

/// A fault for something that the simulator has no meaning for, or that is over one of its limits.
pub(crate) fn unsupported<T>(what: impl Display) -> Result<T> {
    Err(Fault::new(Blame::Simulator, format!("{LACKS}{what}")))
}

/// A fault for code that no compiler should have written.
pub(crate) fn malformed<T>(what: impl Display) -> Result<T> {
    Err(Fault::new(
        Blame::Simulator,
        format!("the compiled code is malformed, or clscope has misread it: {what}"),
    ))
}

impl Fault {
    pub fn new(blame: Blame, message: impl Into<String>) -> Self {
        Self { blame, message: message.into(), location: None, word: None }
    }

    /// What the simulator lacks, for a fault that [`unsupported`] has made.
    pub fn lacking(&self) -> Option<&str> {
        self.message.split_once(LACKS).map(|parts| parts.1).filter(|_| matches!(self.blame, Blame::Simulator))
    }

    /// The fault, placed at `location` unless it has a place already.
    pub fn at(self, location: Location) -> Self {
        Self { location: self.location.or(Some(location)), ..self }
    }

    /// The error for the caller, with a log in the form of clang's own.
    pub fn into_error(self, module: &Module) -> Error {
        let mut log = format!("error: {}\n", self.message);
        if let Some(Location { file, line, column, .. }) = self.location.filter(|at| at.line != 0) {
            let file = &module.files[file];
            log = format!("{}:{line}:{}: {log}", file.name, column.max(1));
            if let Some(source) = file.line(line) {
                let before = source.char_indices().take_while(|&(at, _)| at + 1 < column as usize);
                let indent: String = before.map(|(_, c)| if c == '\t' { c } else { ' ' }).collect();
                log.push_str(&format!("{line:5} | {source}\n      | {indent}^\n"));
            }
        }
        match self.blame {
            Blame::Program => Error::Failed(log),
            Blame::Simulator => Error::Unsupported(log),
        }
    }
}
