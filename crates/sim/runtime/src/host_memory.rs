//! Memory that the program lends to a command, and that a faulty program may take back too early.

use std::{io, ptr, slice};

use smallvec::SmallVec;

use crate::region::Rect;

/// The smallest that any machine has.
const PAGE_SIZE: usize = 4096;
const PROBES_PER_CALL: usize = 256;

/// Rows of bytes in the program's own memory.
#[derive(Clone, Copy, Debug)]
pub struct HostMemory(Rect);

impl HostMemory {
    /// The memory at the addresses of `rect`.
    ///
    /// # Safety
    /// The program must have passed these addresses to a command, which makes it answer for them until the
    /// command is done.
    pub unsafe fn new(rect: Rect) -> Self {
        Self(rect)
    }

    /// Its addresses.
    pub fn rect(self) -> Rect {
        self.0
    }

    /// Whether all its pages can still be read. A large block is unmapped when it is freed.
    pub fn is_readable(self) -> bool {
        let hull = self.0.hull();
        let mut pages = (hull.start / PAGE_SIZE..hull.end.div_ceil(PAGE_SIZE)).map(|page| page * PAGE_SIZE);
        loop {
            let probes: SmallVec<[_; 4]> = pages.by_ref().take(PROBES_PER_CALL).map(byte_at).collect();
            if probes.is_empty() || !can_read(&probes) {
                return probes.is_empty();
            }
        }
    }

    /// Shows each row to `visit`.
    pub fn for_each_row(self, mut visit: impl FnMut(&[u8])) {
        for row in self.0.rows() {
            // SAFETY: `new`'s caller vouched for the rows.
            visit(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(row.start), row.len()) });
        }
    }
}

fn byte_at(address: usize) -> libc::iovec {
    libc::iovec { iov_base: ptr::without_provenance_mut(address), iov_len: 1 }
}

/// Has the kernel read the bytes, which cannot fault. Where it refuses to try, they are taken to be there.
fn can_read(bytes: &[libc::iovec]) -> bool {
    let mut scratch = [0_u8; PROBES_PER_CALL];
    let into = libc::iovec { iov_base: scratch.as_mut_ptr().cast(), iov_len: scratch.len() };
    // SAFETY: the kernel writes only to `scratch`, and checks every address that it reads.
    let read = unsafe {
        libc::process_vm_readv(libc::getpid(), &raw const into, 1, bytes.as_ptr(), bytes.len() as _, 0)
    };
    match usize::try_from(read) {
        Ok(count) => count == bytes.len(),
        Err(_) => io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT),
    }
}
