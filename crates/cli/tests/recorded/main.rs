//! End-to-end tests of `trace`, `profile` and `capture`: the agent in real programs, on PoCL and on a fake driver.

mod capturing;
mod decoding;
mod doctor;
mod drivers;
mod endings;
mod errors;
mod headers;
mod interruptions;
mod loading;
mod options;
mod processes;
mod profiling;
mod real_programs;
mod support;
mod sycl;
