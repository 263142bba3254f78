//! What the OpenCL C built-in functions compute.
