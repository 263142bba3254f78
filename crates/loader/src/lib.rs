//! Finds the real OpenCL loader, and makes a library stand in for it.
