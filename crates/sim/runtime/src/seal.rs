//! Takes the pages of device USM away from the host while the simulator has no use for them.
//!
//! The host and the simulator share those pages, so a read by the host would leave no trace. A seal is *closed* when
//! the program has waited for the device, and *opened* by the simulator's next use. `device_usm` reports the
//! faults in between.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Once};

use clscope_findings::Detail;

use crate::report::Report;
use crate::sync::Mutex;

/// The most seals at one time. Each takes a page at least, and two of the mappings that a process may have.
const MAX_SEALS: usize = 16384;
/// The first fault breaks a seal, so each thread can meet it only once. So many never meet it at the same moment.
const MAX_FAULTS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    Closed,
    /// It stays open for good.
    Broken,
}

/// The pages of one allocation, which no other shares.
pub struct Seal {
    pages: Range<usize>,
    state: Mutex<State>,
    faults: AtomicUsize,
}

/// How many seals are not broken.
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// The first addresses of those that have been opened.
static OPEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());

pub fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether another seal may be made.
pub fn has_room() -> bool {
    let has_room = COUNT.load(Ordering::Relaxed) < MAX_SEALS;
    if !has_room {
        let what =
            format!("the host's reads of device USM are watched in only {MAX_SEALS} allocations at a time");
        report_unwatched(&what, "free some, or allocate larger blocks");
    }
    has_room
}

/// Fails the run, because some allocation goes without a seal.
pub fn report_unwatched(what: &str, remedy: &str) {
    static ONCE: Once = Once::new();
    let remedy = format!("{remedy}, or build the program with AddressSanitizer, which sees those reads");
    ONCE.call_once(|| Report::new(Detail::Incomplete { what: what.to_owned(), remedy }).send());
}

/// The first addresses of the seals that have been opened since the last call.
pub fn take_open() -> Vec<usize> {
    if COUNT.load(Ordering::Relaxed) > 0 { std::mem::take(&mut OPEN.lock()) } else { Vec::new() }
}

impl Seal {
    /// An open seal.
    ///
    /// # Safety
    /// The pages must be the caller's own until it breaks the seal, and it must use them only through [`Self::open`].
    pub unsafe fn new(pages: Range<usize>) -> Self {
        COUNT.fetch_add(1, Ordering::Relaxed);
        Self { pages, state: Mutex::new(State::Open), faults: AtomicUsize::new(0) }
    }

    /// Opens it, and returns a new reference to `owner`. It is not closed again while that lives.
    pub fn open<T>(&self, owner: &Arc<T>) -> Arc<T> {
        let mut state = self.state.lock();
        if *state == State::Closed {
            self.protect(libc::PROT_READ | libc::PROT_WRITE);
            *state = State::Open;
            OPEN.lock().push(self.pages.start);
        }
        owner.clone()
    }

    /// Closes it, unless `owner` has other references. In that case [`take_open`] gives it again.
    pub fn close<T>(&self, owner: &Arc<T>) {
        let mut state = self.state.lock();
        if *state != State::Open {
            return;
        }
        if Arc::strong_count(owner) > 1 {
            OPEN.lock().push(self.pages.start);
        } else if self.protect(libc::PROT_NONE) {
            *state = State::Closed;
        }
    }

    /// Counts a fault in its pages, and returns whether the seal can be the cause. It is not if the fault keeps coming.
    pub fn claims_fault(&self) -> bool {
        self.faults.fetch_add(1, Ordering::Relaxed) < MAX_FAULTS
    }

    /// Opens it for good.
    pub fn break_open(&self) {
        let mut state = self.state.lock();
        if *state == State::Closed {
            self.protect(libc::PROT_READ | libc::PROT_WRITE);
        }
        if std::mem::replace(&mut *state, State::Broken) != State::Broken {
            COUNT.fetch_sub(1, Ordering::Relaxed);
        }
    }

    fn protect(&self, access: libc::c_int) -> bool {
        // SAFETY: the promise of `new`'s caller.
        unsafe {
            libc::mprotect(ptr::with_exposed_provenance_mut(self.pages.start), self.pages.len(), access) == 0
        }
    }
}
