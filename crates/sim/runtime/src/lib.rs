//! The simulator's OpenCL platform.
