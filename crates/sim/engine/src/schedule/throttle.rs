//! Limits a launch to one thread while that is quicker.
//!
//! Work-items that fight over a lock or a counter can make many threads slower than one, and nothing in the
//! kernel's text says whether they will. So now and then the launch is timed in two *trials*, one with all
//! threads and one with a single thread. It then uses the faster way for a *spell*, and each spell is longer
//! than the last.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// The least time over which the rate of teams is measured.
const WINDOW: Duration = Duration::from_millis(1);
/// The first spell lasts `FIRST_SPELL` times as long as the trials before it, and each later spell grows by
/// the factor `GROWTH`.
const FIRST_SPELL: u32 = 8;
const GROWTH: u32 = 4;
/// All threads are used only if they are faster than one by this factor.
const MARGIN: f64 = 1.1;
/// With fewer teams than this left for each thread, a trial would cost too large a part of the launch.
const MIN_TEAMS_PER_THREAD: u64 = 4;

/// What the first thread shares with the others.
#[derive(Default)]
pub(super) struct Throttle {
    is_narrow: AtomicBool,
    /// How many of the other threads are at work.
    working: AtomicUsize,
    /// The others sleep on these while the launch is narrow.
    sleep: (Mutex<()>, Condvar),
}

impl Throttle {
    pub fn is_narrow(&self) -> bool {
        self.is_narrow.load(Ordering::Relaxed)
    }

    pub fn set_narrow(&self, is_narrow: bool) {
        let _guard = self.sleep.0.lock();
        self.is_narrow.store(is_narrow, Ordering::Relaxed);
        self.sleep.1.notify_all();
    }

    /// Sleeps while the launch is narrow, but at most for `time`.
    pub fn sleep_while_narrow(&self, time: Duration) {
        self.sleep.1.wait_while_for(&mut self.sleep.0.lock(), |()| self.is_narrow(), time);
    }

    pub fn enter(&self) {
        self.working.fetch_add(1, Ordering::Relaxed);
    }

    pub fn leave(&self) {
        self.working.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A time, and the teams that had finished by then.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub time: Instant,
    pub finished: u64,
}

enum Phase {
    /// The present number of threads is kept until this time.
    Spell(Instant),
    /// The rate of teams is being measured, starting at `since`. In the second trial, `first` has the rate of
    /// the first trial and the time at which it began.
    Trial { since: Reading, first: Option<(f64, Instant)> },
}

/// The first thread's decisions.
pub(super) struct Governor {
    threads: u64,
    teams: u64,
    phase: Phase,
    spell_factor: u32,
}

impl Governor {
    pub fn new(threads: usize, teams: u64, now: Instant) -> Self {
        Self { threads: threads as u64, teams, phase: Phase::Spell(now + WINDOW), spell_factor: FIRST_SPELL }
    }

    pub fn update(&mut self, throttle: &Throttle, now: Reading) {
        let is_narrow = throttle.is_narrow();
        let (since, first) = match self.phase {
            Phase::Spell(end) if now.time < end => return,
            Phase::Spell(_) => return self.phase = Phase::Trial { since: now, first: None },
            Phase::Trial { since, first } => (since, first),
        };
        if is_narrow && throttle.working.load(Ordering::Relaxed) != 0 {
            return self.phase = Phase::Trial { since: now, first };
        }
        let (elapsed, finished) = (now.time - since.time, now.finished - since.finished);
        if elapsed < WINDOW || finished < if is_narrow { 1 } else { self.threads } {
            return;
        }
        let rate = finished as f64 / elapsed.as_secs_f64();
        let Some((first_rate, began)) = first else {
            if is_narrow || self.teams - now.finished >= MIN_TEAMS_PER_THREAD * self.threads {
                throttle.set_narrow(!is_narrow);
                self.phase = Phase::Trial { since: now, first: Some((rate, since.time)) };
            }
            return;
        };
        let (narrow, wide) = if is_narrow { (rate, first_rate) } else { (first_rate, rate) };
        throttle.set_narrow(wide < MARGIN * narrow);
        let is_confirmed = throttle.is_narrow() != is_narrow;
        let factor = if is_confirmed { self.spell_factor } else { FIRST_SPELL };
        self.spell_factor = factor.saturating_mul(GROWTH).min(1 << 16);
        self.phase = Phase::Spell(now.time + (now.time - began) * factor);
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::{Governor, Reading, Throttle};

    /// Simulates a launch of 100,000 teams, and returns its microseconds. `rates` gives how many teams finish
    /// in 100 microseconds, with one thread and with all.
    fn simulated(rates: impl Fn(u64) -> [u64; 2]) -> u64 {
        let (start, throttle) = (Instant::now(), Throttle::default());
        let (mut governor, mut finished, mut elapsed) = (Governor::new(16, 100_000, start), 0, 0);
        while finished < 100_000 {
            governor.update(&throttle, Reading { time: start + Duration::from_micros(elapsed), finished });
            finished += rates(finished)[usize::from(!throttle.is_narrow())];
            elapsed += 100;
        }
        elapsed
    }

    #[test]
    fn it_keeps_close_to_the_better_way_and_follows_a_change() {
        assert!(simulated(|_| [10, 1]) < 1_050_000);
        assert!(simulated(|_| [2, 20]) < 550_000);
        assert!(simulated(|finished| if finished < 2_000 { [10, 1] } else { [1, 10] }) < 1_300_000);
    }
}
