//! What the threads of one process share. A forked child starts with none of it, as its parent's locks may be
//! held by threads that it does not have.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Mutex, OnceLock};

use clscope_capture::Capturer;
use clscope_record as record;

use crate::paused::Backlog;
use crate::profile::Queues;
use crate::thread::Writer;

#[derive(Default)]
pub struct Process {
    /// Given when the process first records something.
    pub identity: OnceLock<record::Process>,
    /// The writers of threads that have ended.
    #[allow(clippy::vec_box, reason = "a thread holds its writer by address")]
    pub idle: Mutex<Vec<Box<Writer>>>,
    /// The state of the loaded modules when they were last noted.
    pub modules_noted: AtomicU64,
    pub backlog: Backlog,
    pub queues: Queues,
    pub capturer: OnceLock<Capturer>,
}

static CURRENT: AtomicPtr<Process> = AtomicPtr::new(ptr::null_mut());
/// The nearest ancestor by `fork` that recorded anything.
static PARENT: AtomicPtr<Process> = AtomicPtr::new(ptr::null_mut());

fn load(place: &AtomicPtr<Process>) -> Option<&'static Process> {
    // SAFETY: processes are never freed.
    unsafe { place.load(Acquire).as_ref() }
}

#[inline]
pub fn current() -> &'static Process {
    loop {
        if let Some(process) = load(&CURRENT) {
            return process;
        }
        let _ = CURRENT.compare_exchange(ptr::null_mut(), Box::into_raw(Box::default()), AcqRel, Acquire);
    }
}

pub fn parent() -> Option<record::Process> {
    load(&PARENT)?.identity.get().copied()
}

pub fn has_recorded() -> bool {
    load(&CURRENT).is_some_and(|process| process.identity.get().is_some())
}

pub fn after_fork() {
    if has_recorded() {
        PARENT.store(CURRENT.load(Acquire), Release);
    }
    CURRENT.store(ptr::null_mut(), Release);
}

/// The program and its arguments.
pub fn command() -> Vec<String> {
    std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect()
}
