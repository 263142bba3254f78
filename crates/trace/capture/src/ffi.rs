//! What code inside the program's calls needs: copies of what its pointers lead to, words for the driver's errors,
//! and locks that survive a panic.

use std::ffi::{CStr, c_char};
use std::sync::{Mutex, MutexGuard, PoisonError};

use clscope_loader::info::Plain;
use clscope_opencl as cl;

/// The array at `start`, which need not be aligned. A null pointer gives an empty one.
///
/// # Safety
/// `start` must be null or point to `count` elements.
pub unsafe fn array<T: Plain>(start: *const T, count: usize) -> Vec<T> {
    let count = if start.is_null() { 0 } else { count };
    // SAFETY: the caller's promise.
    (0..count).map(|index| unsafe { start.add(index).read_unaligned() }).collect()
}

/// # Safety
/// `start` must be null or a C string.
pub unsafe fn text(start: *const c_char) -> String {
    // SAFETY: the caller's promise.
    let text = if start.is_null() { c"" } else { unsafe { CStr::from_ptr(start) } };
    text.to_string_lossy().into_owned()
}

/// Turns the status of a failed call into the reason for a refusal.
pub fn failed(what: &str) -> impl Fn(i32) -> String {
    move |status| format!("{what} failed with {}", cl::status_name(status).unwrap_or("an unknown error"))
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
