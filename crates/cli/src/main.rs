//! Trace, profile and check unmodified OpenCL programs.

fn main() {}
