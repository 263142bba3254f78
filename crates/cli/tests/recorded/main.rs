//! End-to-end tests of `trace` and `profile`: the agent in real programs, on PoCL and on a fake driver.

mod decoding;
mod drivers;
mod endings;
mod errors;
mod headers;
mod loading;
mod options;
mod processes;
mod profiling;
mod real_programs;
mod support;
