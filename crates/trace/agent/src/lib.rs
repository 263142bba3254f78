//! The library inside the traced program.
//!
//! Calls arrive by one of the [`ways_in`] and go through [`quick`] or [`passage`], which append them to the calling
//! thread's stream. Whatever can be worked out later is left to the reader. Without a run to join, the
//! library only forwards.

mod callbacks;
mod capture;
mod clock;
mod facts;
mod loans;
mod only_device;
mod passage;
mod paused;
mod peek;
mod plan;
mod pointees;
mod process;
mod processor;
mod profile;
mod quick;
mod ranges;
mod session;
mod shape;
mod standalone;
mod thread;
mod ways_in;

/// A call's arguments, a word each.
type Args = [u64; clscope_opencl::MAX_PARAMS];

/// Says something to the user. Unlike `eprintln!`, it cannot panic.
fn remark(text: impl std::fmt::Display) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("clscope: {text}\n").as_bytes());
}

/// Locks `mutex` even after a panic, which has stopped the recording but must not stop the program.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
