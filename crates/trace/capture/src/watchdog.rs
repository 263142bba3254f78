//! Ends a supervised process whose launch hangs, and lets launches be saved before a process exits.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::Duration;

use crate::ffi::lock;
use crate::ledger::CaptureStatus;
use crate::process::{Counter, Process};
use crate::watch::{Progress, Watch};

/// Time is counted in rounds, so that none passes while the process is stopped, as by Ctrl-Z or a debugger.
const ROUND: Duration = Duration::from_millis(50);
/// A driver need not start a launch until its queue is flushed, so one that is slow to start gets a flush.
const FLUSH_AFTER: Duration = Duration::from_millis(500);
/// If so many launches end in a round, each takes under 25 µs.
const TINY_LAUNCHES: u64 = 2000;
/// How long an exit waits for launches that show no sign of life.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Watchdog {
    is_awake: Mutex<bool>,
    /// A thread is counted while it may call the driver.
    polls: Counter,
}

impl Watchdog {
    /// Starts the thread, unless it is running. It ends when there has been nothing to watch for a while, so that
    /// it never keeps a process alive.
    pub fn wake(&'static self, process: &'static Process, watch: &'static Watch) {
        if !std::mem::replace(&mut *lock(&self.is_awake), true) {
            (process.host.spawn)(Box::new(move || self.run(process, watch)));
        }
    }

    fn run(&'static self, process: &'static Process, watch: &Watch) {
        let timeout = process.request.supervision.and_then(|it| it.timeout);
        // Any launch that ends resets the clock, since others may have had to wait for it.
        let (mut ended, mut still_for, mut is_flushed) = (watch.ended(), Duration::ZERO, false);
        let mut idle_for = Duration::ZERO;
        loop {
            sleep(ROUND);
            // A child must not be forked while this thread holds a lock of the driver's.
            let _busy = clscope_fork::busy();
            let _polling = self.polls.join();
            idle_for = if watch.is_idle() { idle_for + ROUND } else { Duration::ZERO };
            let mut is_awake = lock(&self.is_awake);
            // The list is looked at again under the lock, since a launch is added before the thread is woken.
            if process.is_exiting.load(SeqCst) || idle_for > FLUSH_AFTER && watch.is_idle() {
                *is_awake = false;
                return;
            }
            drop(is_awake);
            (process.host.unobserved)(&mut || process.poll_launches());

            let is_running = |(_, progress, _): &(_, _, _)| {
                *progress == Progress::Started || !process.queues.may_wait_for_host()
            };
            let suspect = watch.suspect().filter(is_running).filter(|_| process.writers.count() == 0);
            let ended_before = std::mem::replace(&mut ended, watch.ended());
            watch.set_launches_tiny(ended - ended_before >= TINY_LAUNCHES);
            let Some((launch, _, others)) = suspect.filter(|_| ended == ended_before) else {
                (still_for, is_flushed) = (Duration::ZERO, false);
                continue;
            };
            still_for += ROUND;
            if !is_flushed && still_for >= timeout.map_or(FLUSH_AFTER, |timeout| timeout.min(FLUSH_AFTER)) {
                // These calls can wait for a blocking transfer, and that for the hung launch, so they get a thread.
                let polling = self.polls.join();
                (process.host.spawn)(Box::new(move || {
                    let (_polling, _busy) = (polling, clscope_fork::busy());
                    (process.host.unobserved)(&mut || {
                        process.add_last_events();
                        process.queues.flush_all();
                    });
                }));
                (still_for, is_flushed) = (Duration::ZERO, true);
            } else if timeout.is_some_and(|timeout| still_for >= timeout)
                && !process.ledger.has_lost_its_launcher()
            {
                process.ledger.note(&launch, None, CaptureStatus::Hung { others });
                // SAFETY: the call touches no memory. A kernel cannot be cancelled, and exit handlers would wait for it.
                unsafe { libc::raise(libc::SIGKILL) };
            }
        }
    }

    /// Waits for the launches that the program has left in its queues, and then stops using the driver.
    pub fn at_exit(&self, process: &Process) {
        let has_timeout = process.request.supervision.is_some_and(|it| it.timeout.is_some());
        let is_watched = || has_timeout && process.watch.get().is_some_and(|watch| !watch.is_idle());
        let step = Duration::from_millis(1);
        // Launches behind a user event may never start, and the watchdog does not take that for a hang.
        let may_be_stuck = process.queues.may_wait_for_host();
        let timeout = if may_be_stuck { FLUSH_AFTER } else { EXIT_TIMEOUT };
        let (mut closed, mut quiet_for) = (0, Duration::ZERO);
        while process.closed_gates.count() > 0 && quiet_for < timeout {
            let has_moved = std::mem::replace(&mut closed, process.closed_gates.count()) != closed;
            let is_alive = has_moved
                || process.writers.count() > 0
                || !may_be_stuck && is_watched() && !process.ledger.has_lost_its_launcher();
            quiet_for = if is_alive { Duration::ZERO } else { quiet_for + step };
            sleep(step);
        }
        process.is_exiting.store(true, SeqCst);
        (0..1000).take_while(|_| self.polls.count() > 0).for_each(|_| sleep(step));
        if let Some(watch) = process.watch.get() {
            (process.host.unobserved)(&mut || process.poll_launches());
            watch.state.set_exited();
        }
    }
}
