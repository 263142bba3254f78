//! Reads the program's memory through the kernel, which gives an error where a load would fault.

use std::io::{self, Read};
use std::os::fd::AsRawFd;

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
        if !copy(from, &mut bytes[old..]) {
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

/// Fills `into` from an address, within one page, and says whether that could be read.
fn copy(from: usize, into: &mut [u8]) -> bool {
    let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    let remote = libc::iovec { iov_base: from as _, iov_len: into.len() };
    // The process's own id would name the first thread, which has no memory once it has ended.
    // SAFETY: the kernel writes only to `local`. The bare system call keeps sanitizers from checking `remote`.
    let read = unsafe {
        let thread = libc::syscall(libc::SYS_gettid);
        let (local, remote) = (&raw const local, &raw const remote);
        libc::syscall(libc::SYS_process_vm_readv, thread, local, 1_usize, remote, 1_usize, 0_usize)
    };
    let is_refused = read < 0 && io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT);
    if is_refused { copy_through_pipe(from, into) } else { read == into.len() as i64 }
}

/// Some containers and emulators lack `process_vm_readv`. A pipe has room for a page, so this never waits.
fn copy_through_pipe(from: usize, into: &mut [u8]) -> bool {
    let Ok((mut reader, writer)) = io::pipe() else { return false };
    // SAFETY: the kernel checks the address.
    let written = unsafe { libc::syscall(libc::SYS_write, writer.as_raw_fd(), from, into.len()) };
    written == into.len() as i64 && reader.read_exact(into).is_ok()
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
