//! Waits for the processes that outlive the program, since they may yet launch kernels.

use std::time::{Duration, Instant};

use clscope_findings::Process;

use crate::failure::remark;
use crate::launch::{Running, leftovers};

/// How long processes that have not loaded OpenCL are waited for.
const TIMEOUT: Duration = Duration::from_secs(20);
/// The same for those that look like daemons.
const DAEMON_TIMEOUT: Duration = Duration::from_secs(2);
/// Listing the processes takes a while, so it is done only this often.
const INTERVAL: Duration = Duration::from_millis(100);

pub struct Leftovers {
    last_look: Option<Instant>,
    /// When the program ended, and when one of its processes last had OpenCL loaded.
    times: Option<(Instant, Instant)>,
    has_said_so: bool,
}

impl Leftovers {
    pub fn new() -> Self {
        Self { last_look: None, times: None, has_said_so: false }
    }

    /// Once nothing more is waited for, this gives a reason for each process whose launches may be missed.
    pub fn settled(
        &mut self,
        running: &mut Running,
        is_in_use: impl Fn() -> bool,
        is_own: impl Fn(u32) -> bool,
    ) -> Option<Vec<String>> {
        let ending = running.ending()?;
        if self.last_look.is_some_and(|time| time.elapsed() < INTERVAL) {
            return None;
        }
        let now = *self.last_look.insert(Instant::now());
        let (ended, last_in_use) = self.times.get_or_insert((now, now));
        let left: Vec<_> = leftovers::list().into_iter().filter(|process| !is_own(process.pid)).collect();
        let is_in_use = is_in_use();
        if is_in_use {
            *last_in_use = now;
        }
        let timeout = if left.iter().all(|it| it.is_daemon) { DAEMON_TIMEOUT } else { TIMEOUT };
        let is_told_to_stop = running.was_interrupted_after_its_end()
            || ending.is_interruption() && now - *ended > DAEMON_TIMEOUT;
        if left.is_empty() || is_told_to_stop || now - *last_in_use > timeout {
            let missed = left.iter().filter(|process| is_in_use || !process.is_daemon).map(|process| {
                let process = Process::new(process.pid, process.command.iter().map(String::as_str));
                format!("{process} outlived the program, and was still running at the end of the run")
            });
            return Some(missed.collect());
        }
        if now - *ended > DAEMON_TIMEOUT && !std::mem::replace(&mut self.has_said_so, true) {
            remark("the program has ended; waiting for the processes that it started, or for Ctrl-C");
        }
        None
    }
}
