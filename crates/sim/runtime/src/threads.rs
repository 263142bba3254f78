//! Keeps the simulator from disturbing the program's signals, stacks and floating-point modes.

use std::mem::MaybeUninit;
use std::{io, panic, ptr, thread};

/// The stack of our own threads. Only the pages that are used take memory.
const STACK_SIZE: usize = 64 << 20;
/// The free stack that a program's thread needs to build, launch or report on its own.
const MIN_FREE_STACK: usize = 1 << 20;

/// The kernel's id for the calling thread.
pub fn current_id() -> libc::pid_t {
    if ID.get() == 0 {
        // SAFETY: the call has no preconditions. glibc has a function for it only from version 2.30 on.
        ID.set(unsafe { libc::syscall(libc::SYS_gettid) } as libc::pid_t);
    }
    ID.get()
}

thread_local! {
    /// Saves a system call each time that a command runs.
    static ID: std::cell::Cell<libc::pid_t> = const { std::cell::Cell::new(0) };
}

/// Hears that the calling thread is the one thread of a forked child, and so has a new id.
pub fn forget_id() {
    ID.set(0);
}

/// The C library's name for the calling thread, which a `fork` does not change.
pub fn current() -> libc::pthread_t {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() }
}

/// Starts a thread that receives none of the program's signals.
pub fn spawn(name: &str, body: fn()) -> io::Result<()> {
    let builder = thread::Builder::new().name(name.to_owned()).stack_size(STACK_SIZE);
    without_signals(|| builder.spawn(body)).map(drop)
}

/// Whether the calling thread has enough stack left. A coroutine's stack is of unknown size, so it has not.
pub fn has_large_stack() -> bool {
    let marker = 0_u8;
    let here = ptr::from_ref(&marker).addr();
    let stack = clscope_stack::stack_bounds();
    stack.contains(&here) && here - stack.start >= MIN_FREE_STACK
}

/// Runs `work` on this thread if it has enough stack left, and else on a new one.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if has_large_stack() {
        return work();
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_SIZE);
        let helper = without_signals(|| builder.spawn_scoped(scope, work)).expect("cannot start a thread");
        helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// Calls `start` with signals blocked. A thread that it spawns inherits the mask, and so never receives one.
fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let (mut blocked, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` fills in `blocked` before it is read, and `pthread_sigmask` fills in `previous`.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), previous.as_mut_ptr());
    }
    let started = start();
    // SAFETY: `previous` was filled in above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut()) };
    started
}

/// Larger and more aligned than any platform's `fenv_t`.
type FloatEnvironment = [u128; 4];

unsafe extern "C" {
    fn fegetenv(environment: *mut FloatEnvironment) -> libc::c_int;
    fn fesetenv(environment: *const FloatEnvironment) -> libc::c_int;
}

/// Keeps the default floating-point modes while it lives, and then gives the program its own back.
///
/// A program built with `-ffast-math` flushes denormals, and others round differently or trap.
pub struct DefaultFloatModes(FloatEnvironment);

impl DefaultFloatModes {
    /// Switches the calling thread to the default modes.
    pub fn enter() -> Self {
        let default_environment = ptr::without_provenance(usize::MAX); // FE_DFL_ENV
        let mut saved = FloatEnvironment::default();
        // SAFETY: `saved` has room for an environment, and Rust code expects the default one.
        unsafe {
            fegetenv(&raw mut saved);
            fesetenv(default_environment);
        }
        Self(saved)
    }
}

impl Drop for DefaultFloatModes {
    fn drop(&mut self) {
        // SAFETY: `enter` saved this environment from the same thread.
        unsafe { fesetenv(&raw const self.0) };
    }
}
