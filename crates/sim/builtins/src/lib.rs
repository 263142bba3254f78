//! What the OpenCL C built-in functions compute.
//!
//! Everything here is a pure function of one work-item's values. The crate knows nothing of lanes,
//! definedness or checked memory: the engine binds these functions to those.

pub mod float;
pub mod image;
