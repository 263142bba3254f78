//! Ctrl-C, which is the debugger's during a launch and the program's at all other times.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{mem, ptr};

static PENDING: AtomicBool = AtomicBool::new(false);

/// Catches SIGINT while it lives.
pub struct Interrupts {
    previous: libc::sigaction,
}

impl Interrupts {
    pub fn catch() -> Self {
        extern "C" fn note(_: c_int) {
            PENDING.store(true, Relaxed);
        }
        PENDING.store(false, Relaxed);
        // SAFETY: all-zero bytes are a `sigaction`, and the handler only stores to an atomic.
        unsafe {
            let [mut action, mut previous]: [libc::sigaction; 2] = mem::zeroed();
            action.sa_sigaction = note as *const () as usize;
            action.sa_flags = libc::SA_RESTART;
            libc::sigaction(libc::SIGINT, &raw const action, &raw mut previous);
            Self { previous }
        }
    }

    /// Whether one has come since the last call.
    pub fn take(&self) -> bool {
        PENDING.load(Relaxed) && PENDING.swap(false, Relaxed)
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        // SAFETY: this is the disposition that the program had.
        unsafe { libc::sigaction(libc::SIGINT, &raw const self.previous, ptr::null_mut()) };
    }
}
