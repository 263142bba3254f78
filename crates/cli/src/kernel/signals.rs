//! The signals that end a launch: the user's interruptions, and a kernel's crash.

use std::ffi::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use crate::disposition;

const INTERRUPTIONS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];

static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// While this lives, an interruption is only noted.
pub struct Interruptions(());

impl Interruptions {
    pub fn catch() -> Self {
        extern "C" fn note(signal: c_int) {
            SIGNAL.store(signal, Relaxed);
        }
        for signal in INTERRUPTIONS {
            // SAFETY: the handler only stores to an atomic.
            unsafe { disposition::handle(signal, note) };
        }
        Self(())
    }

    /// The one that has come, if any has.
    pub fn signal(&self) -> Option<c_int> {
        Some(SIGNAL.load(Relaxed)).filter(|&signal| signal != 0)
    }
}

impl Drop for Interruptions {
    fn drop(&mut self) {
        INTERRUPTIONS.into_iter().for_each(disposition::restore);
    }
}

/// A CPU driver runs kernels inside this process. From here on, one that crashes is reported as such.
pub fn report_crashes() {
    extern "C" fn crashed(_: c_int) {
        const MESSAGE: &str = "clscope: device-fault: the kernel crashed on the device\n";
        // SAFETY: both calls may be made in a signal handler.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    // A trap is SIGILL on x86 and SIGTRAP on aarch64.
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGTRAP] {
        // SAFETY: the handler is async-signal-safe.
        unsafe { libc::signal(signal, crashed as *const () as libc::sighandler_t) };
    }
}
