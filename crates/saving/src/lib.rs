//! Saves a launch as a `.sim` file, with its sources and its data, in a form that can be moved to another machine.
//!
//! `clscope capture` saves launches from a real driver this way, and `clscope check --save` from the simulator.

#![forbid(unsafe_code)]

mod files;
mod results;
mod source;

pub use files::{sim_file, value_header, write};
pub use results::add_results;
pub use source::{Constants, Source, WorkingFolder};
