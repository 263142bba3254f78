//! A thread's stream, and whether the thread is inside a call.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::OnceLock;

use clscope_record::{self as record, Note, Stream};

use crate::clock::Clock;
use crate::process::Process;
use crate::session::{self, Session, guarded};
use crate::{lock, process};

/// It has no destructor of Rust's, so it can be used at any point of a thread's life.
pub struct Thread {
    /// Set while the agent or the driver runs. Calls made then are not the program's.
    is_inside: Cell<bool>,
    writer: Cell<*mut Writer>,
}

thread_local! {
    static THREAD: Thread = const { Thread { is_inside: Cell::new(false), writer: Cell::new(ptr::null_mut()) } };
}

/// What a thread records with. When the thread ends, the next new one takes it over.
pub struct Writer {
    pub stream: Stream,
    pub clock: Clock,
    pub session: &'static Session,
    pub process: &'static Process,
    /// For each range that is open, whether its beginning was recorded.
    pub open_ranges: Vec<bool>,
}

impl Writer {
    pub fn note(&mut self, note: &Note) {
        self.stream.note(self.clock.now(), note);
    }
}

/// Proof that the thread is inside a call, and so that nothing else on it is using its writer.
pub struct Inside(&'static Thread);

#[inline(always)]
fn current() -> &'static Thread {
    // SAFETY: a `Thread` cannot be sent elsewhere, and its storage lasts as long as the thread runs code.
    THREAD.with(|thread| unsafe { &*ptr::from_ref(thread) })
}

impl Inside {
    /// Gives `None` if the thread is inside a call already.
    #[inline(always)]
    pub fn enter() -> Option<Self> {
        let thread = current();
        (!thread.is_inside.replace(true)).then(|| Self(thread))
    }

    /// The thread's writer, unless no stream can be made. No call to the driver may be made while it is
    /// borrowed, as that may run a callback which records.
    #[inline(always)]
    pub fn writer(&mut self, session: &'static Session) -> Option<&mut Writer> {
        if self.0.writer.get().is_null() {
            self.0.writer.set(attach(session).map_or(ptr::null_mut(), Box::into_raw));
        }
        self.attached()
    }

    /// The same, if the thread has recorded before.
    #[inline(always)]
    pub fn attached(&mut self) -> Option<&mut Writer> {
        // SAFETY: the writer is this thread's, and `self` is borrowed for as long as it is.
        unsafe { self.0.writer.get().as_mut() }
    }

    /// Tells this writer from the one that the thread has after a `fork`.
    #[inline(always)]
    pub fn writer_id(&self) -> usize {
        self.0.writer.get() as usize
    }
}

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.is_inside.set(false);
    }
}

/// Runs a callback of the program's, whose calls are its own even if the driver runs it inside another.
pub fn as_the_program(callback: impl FnOnce()) {
    let was_inside = current().is_inside.replace(false);
    callback();
    current().is_inside.set(was_inside);
}

/// Records something that is not a call, if there is a session and the thread is not inside a call.
pub fn record(write: impl FnOnce(&Session, &mut Writer)) {
    if let (Some(session), Some(mut inside)) = (session::get(), Inside::enter()) {
        guarded(session, || inside.writer(session).map(|writer| write(session, writer)));
    }
}

/// The child must not write to its parent's stream.
pub fn after_fork() {
    current().writer.set(ptr::null_mut());
}

#[cold]
fn attach(session: &'static Session) -> Option<Box<Writer>> {
    if session.run.failure().is_some() {
        return None;
    }
    let _busy = clscope_fork::busy();
    let process = process::current();
    let mut is_first = false;
    let identity = *process.identity.get_or_init(|| {
        is_first = true;
        record::Process::new(&session.run, process::parent())
    });
    let idle = lock(&process.idle).pop();
    let mut writer = idle.or_else(|| {
        let stream =
            Stream::create(session.run.clone(), identity).map_err(|error| session.run.fail(&error)).ok()?;
        Some(Box::new(Writer {
            stream,
            clock: Clock::new(session.uses_counter),
            session,
            process,
            open_ranges: Vec::new(),
        }))
    })?;

    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let mut name = [0_u8; 17];
    // SAFETY: a thread's name has at most 16 bytes. The key's value is never read, only tested for null.
    let tid = unsafe {
        let mut key = 0;
        if let Some(key) =
            KEY.get_or_init(|| (libc::pthread_key_create(&raw mut key, Some(detach)) == 0).then_some(key))
        {
            libc::pthread_setspecific(*key, ptr::dangling());
        }
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        libc::syscall(libc::SYS_gettid) as u32
    };
    writer.stream.thread(
        writer.clock.now(),
        tid,
        CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes(),
    );
    if is_first {
        writer.note(&Note::Process { command: process::command() });
    }
    Some(writer)
}

/// Runs when a thread ends. If another destructor makes a call after this, it runs again.
unsafe extern "C" fn detach(_: *mut c_void) {
    let writer = current().writer.replace(ptr::null_mut());
    if !writer.is_null() {
        // SAFETY: it came from `Box::into_raw`, and the thread has just given it up.
        let mut writer = unsafe { Box::from_raw(writer) };
        writer.open_ranges.clear();
        lock(&process::current().idle).push(writer);
    }
}
