//! The lowest layer: sets of lanes, registers that hold a value for each lane, and the vector loops on those.

pub(crate) mod alarm;
pub(crate) mod bits;
pub(crate) mod datum;
pub(crate) mod formula;
pub(crate) mod geometry;
pub(crate) mod lane;
mod loops;
mod mask;
pub(crate) mod op;
pub(crate) mod permutation;
mod register;
mod registers;
pub(crate) mod rows;
pub(crate) mod simd;
pub(crate) mod taint;

pub(crate) use self::mask::{CHUNK, Lanes, MAX_LANES, Mask, MaskIter};
pub(crate) use self::register::{Reg, RegisterSet};
pub(crate) use self::registers::{Fault, Inactive, Progression, RegisterFile, UniformStep};
pub(crate) use self::rows::{Word, mix};
