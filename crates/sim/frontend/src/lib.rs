//! Compiles OpenCL C to the kernel IR.
