//! Turns a stream of calls into trace lines.
//!
//! [`RunNames`] gives handles their names, [`Decoder`] reads a call's arguments as [`Value`]s, and [`Style`]
//! formats those. [`Printer`] puts it all together, with filters, stacks and [`Totals`].

#![forbid(unsafe_code)]

mod decode;
mod json;
mod names;
mod polling;
mod printer;
mod selection;
mod sink;
mod spell;
mod stacks;
mod totals;
mod value;

pub use decode::Decoder;
pub use names::{KernelName, Object, ProcessNames, RunNames};
pub use printer::{Layout, Printer};
pub use selection::{SelectionError, select};
pub use sink::Loss;
pub use spell::{Style, escape, write_line};
pub use stacks::Stacks;
pub use totals::Totals;
pub use value::{List, Value};
