//! Reads the program's memory through the kernel, which gives an error where a load would fault.

use clscope_opencl::properties::{Role, Walker};

/// No machine has smaller pages.
const PAGE: usize = 4096;

/// Bytes that were read, and whether there should have been more.
pub struct Peeked {
    pub bytes: Vec<u8>,
    pub is_cut: bool,
}

/// Reads up to `length` bytes, and stops early where `end` finds the length of what has been read so far.
fn read_until(address: u64, length: usize, mut end: impl FnMut(&[u8]) -> Option<usize>) -> Peeked {
    let mut bytes = Vec::new();
    while bytes.len() < length {
        let (old, from) = (bytes.len(), (address as usize).wrapping_add(bytes.len()));
        // A read does not stop in the middle, so each keeps to one page.
        let step = (PAGE - from % PAGE).min(length - old);
        bytes.resize(old + step, 0);
        let local = libc::iovec { iov_base: bytes[old..].as_mut_ptr().cast(), iov_len: step };
        let remote = libc::iovec { iov_base: from as _, iov_len: step };
        // The process's own id would name the first thread, which has no memory once it has ended.
        // SAFETY: the kernel writes only to `local`. The bare system call keeps sanitizers from checking `remote`.
        let read = unsafe {
            libc::syscall(
                libc::SYS_process_vm_readv,
                libc::syscall(libc::SYS_gettid),
                &raw const local,
                1_usize,
                &raw const remote,
                1_usize,
                0_usize,
            )
        };
        if read != step as i64 {
            bytes.truncate(old);
            break;
        }
        if let Some(length) = end(&bytes) {
            bytes.truncate(length);
            return Peeked { bytes, is_cut: false };
        }
    }
    Peeked { bytes, is_cut: true }
}

/// An array of `length` bytes, of which at most `limit` are read.
pub fn array(address: u64, length: usize, limit: usize) -> Peeked {
    let bytes = read_until(address, length.min(limit), |_| None).bytes;
    Peeked { is_cut: bytes.len() < length, bytes }
}

/// A string of `width`-byte characters, without its closing zero.
pub fn text(address: u64, width: usize, limit: usize) -> Peeked {
    read_until(address, limit, |bytes| {
        bytes
            .chunks_exact(width)
            .position(|unit| unit.iter().all(|&byte| byte == 0))
            .map(|count| count * width)
    })
}

/// A property list, with its closing zero.
pub fn properties(address: u64) -> Peeked {
    read_until(address, 2 * PAGE, |bytes| {
        let mut walker = Walker::default();
        words(bytes).position(|word| walker.role_of(word) == Role::End).map(|last| (last + 1) * 8)
    })
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
}
