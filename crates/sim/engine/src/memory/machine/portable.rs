//! The accesses on any other processor, one byte at a time.

use std::sync::atomic::{AtomicU8, Ordering};

pub unsafe fn load(from: *const u8, size: usize) -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: the caller's promise.
    unsafe { copy(from, bytes.as_mut_ptr(), size) };
    u64::from_le_bytes(bytes)
}

pub unsafe fn load_four_words(from: *const u8) -> [u32; 4] {
    // SAFETY: the caller's promise.
    std::array::from_fn(|index| unsafe { load(from.add(4 * index), 4) } as u32)
}

pub unsafe fn store(to: *mut u8, value: u64, size: usize) {
    // SAFETY: the caller's promise.
    unsafe { copy(value.to_le_bytes().as_ptr(), to, size) };
}

pub unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    for step in 0..length {
        let at = if to.cast_const() > from { length - 1 - step } else { step };
        // SAFETY: the caller's promise. A relaxed load of one byte is allowed on read-only memory too.
        unsafe {
            let byte = AtomicU8::from_ptr(from.add(at).cast_mut()).load(Ordering::Relaxed);
            AtomicU8::from_ptr(to.add(at)).store(byte, Ordering::Relaxed);
        }
    }
}
