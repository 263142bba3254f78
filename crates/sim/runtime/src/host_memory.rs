//! Memory that the program lends to a command, and that a faulty program may take back too early.

use std::{ptr, slice};

use crate::region::Rect;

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

    /// Whether all its pages still exist. Large blocks are unmapped when they are freed.
    pub fn is_mapped(self) -> bool {
        // SAFETY: the call has no preconditions.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let hull = self.0.hull();
        let first_page = hull.start - hull.start % page_size;
        // SAFETY: with MS_ASYNC the kernel only looks the range up.
        unsafe {
            libc::msync(ptr::without_provenance_mut(first_page), hull.end - first_page, libc::MS_ASYNC) == 0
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
