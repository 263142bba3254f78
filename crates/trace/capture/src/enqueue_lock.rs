//! Keeps other threads' commands from coming between a launch and the reads of its results.
//!
//! This is a reader-writer lock on which every wait has a time limit. A blocking call can stay inside for as long as
//! the program likes, and a callback can come to it while the driver holds locks of its own, so a wait without a
//! limit could deadlock the program.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::ffi::lock;

/// How long a launch waits for the calls that are inside. One that stays longer has most likely made its command.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);
/// How long a call waits while the lock is held for a launch.
const ENTRY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct EnqueueLock {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    inside: usize,
    exclusive_holders: usize,
    /// How many waits have run out.
    timeouts: u64,
}

/// A call that enqueues a command.
pub struct Shared<'a>(&'a EnqueueLock);

/// Holds other calls back while it lives.
pub struct Exclusive<'a> {
    enqueue_lock: &'a EnqueueLock,
    timeouts_before: u64,
}

impl EnqueueLock {
    pub fn enter(&self) -> Shared<'_> {
        self.wait(lock(&self.state), ENTRY_TIMEOUT, |state| state.exclusive_holders > 0).inside += 1;
        Shared(self)
    }

    pub fn close(&self) -> Exclusive<'_> {
        let mut state = self.wait(lock(&self.state), ENTRY_TIMEOUT, |state| state.exclusive_holders > 0);
        let timeouts_before = state.timeouts - u64::from(state.exclusive_holders > 0);
        state.exclusive_holders += 1;
        drop(self.wait(state, DRAIN_TIMEOUT, |state| state.inside > 0));
        Exclusive { enqueue_lock: self, timeouts_before }
    }

    fn wait<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        timeout: Duration,
        is_blocked: fn(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        if is_blocked(&mut state) {
            let waited = self.changed.wait_timeout_while(state, timeout, is_blocked);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.timeouts += u64::from(is_blocked(&mut state));
        }
        state
    }
}

impl Exclusive<'_> {
    /// Whether another thread may have enqueued a command although the lock was held.
    pub fn was_bypassed(&self) -> bool {
        lock(&self.enqueue_lock.state).timeouts != self.timeouts_before
    }
}

impl Drop for Shared<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.inside -= 1;
        if state.exclusive_holders > 0 {
            self.0.changed.notify_all();
        }
    }
}

impl Drop for Exclusive<'_> {
    fn drop(&mut self) {
        lock(&self.enqueue_lock.state).exclusive_holders -= 1;
        self.enqueue_lock.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::EnqueueLock;

    #[test]
    fn a_call_that_stays_inside_delays_a_launch_and_is_noticed() {
        let enqueue_lock = EnqueueLock::default();
        drop(enqueue_lock.enter());
        assert!(!enqueue_lock.close().was_bypassed());
        let _blocking_call = enqueue_lock.enter();
        assert!(enqueue_lock.close().was_bypassed());
    }
}
