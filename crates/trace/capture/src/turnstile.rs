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
/// How long a call waits while the turnstile is closed.
const ENTRY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Turnstile {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    inside: usize,
    closers: usize,
    /// How many waits have run out.
    breaches: u64,
}

/// A call that enqueues a command.
pub struct Inside<'a>(&'a Turnstile);

/// Holds other calls back while it lives.
pub struct Closed<'a> {
    turnstile: &'a Turnstile,
    breaches_before: u64,
}

impl Turnstile {
    pub fn enter(&self) -> Inside<'_> {
        self.wait(lock(&self.state), ENTRY_TIMEOUT, |state| state.closers > 0).inside += 1;
        Inside(self)
    }

    pub fn close(&self) -> Closed<'_> {
        let mut state = self.wait(lock(&self.state), ENTRY_TIMEOUT, |state| state.closers > 0);
        let breaches_before = state.breaches - u64::from(state.closers > 0);
        state.closers += 1;
        drop(self.wait(state, DRAIN_TIMEOUT, |state| state.inside > 0));
        Closed { turnstile: self, breaches_before }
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
            state.breaches += u64::from(is_blocked(&mut state));
        }
        state
    }
}

impl Closed<'_> {
    /// Whether another thread may have enqueued a command although the turnstile was closed.
    pub fn was_breached(&self) -> bool {
        lock(&self.turnstile.state).breaches != self.breaches_before
    }
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.inside -= 1;
        if state.closers > 0 {
            self.0.changed.notify_all();
        }
    }
}

impl Drop for Closed<'_> {
    fn drop(&mut self) {
        lock(&self.turnstile.state).closers -= 1;
        self.turnstile.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::Turnstile;

    #[test]
    fn a_call_that_stays_inside_delays_a_launch_and_is_noticed() {
        let turnstile = Turnstile::default();
        drop(turnstile.enter());
        assert!(!turnstile.close().was_breached());
        let _blocking_call = turnstile.enter();
        assert!(turnstile.close().was_breached());
    }
}
