//! The API's arrays of strings, such as a program's source.

use std::ffi::CStr;
use std::slice;

/// The `count` strings at `address`. Each is as long as the array at `lengths` says, or ends at its zero if that
/// array is null or says 0.
///
/// # Safety
/// They must be readable, and stay so for `'a`.
pub unsafe fn strings<'a>(address: u64, count: u64, lengths: u64) -> impl Iterator<Item = &'a [u8]> {
    // SAFETY: the caller's promise.
    (0..count as usize).map(move |index| unsafe {
        let text = (address as *const *const u8).add(index).read_unaligned();
        match if lengths == 0 { 0 } else { (lengths as *const usize).add(index).read_unaligned() } {
            _ if text.is_null() => &[][..],
            0 => CStr::from_ptr(text.cast()).to_bytes(),
            length => slice::from_raw_parts(text, length),
        }
    })
}
