//! Loads and stores that may race with those of other threads.
//!
//! An ordinary instruction behaves as relaxed atomic accesses of single bytes, provided that it is written in inline
//! assembly, about which the compiler can assume nothing.
//!
//! # Safety
//! Each function needs its pointers to be valid for its number of bytes. A `size` is 1, 2, 4 or 8.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod portable;

pub use self::portable::{copy, load, load_four_words, store};
