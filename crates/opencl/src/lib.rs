//! Facts of the OpenCL API: types, constants and one table row per call.
