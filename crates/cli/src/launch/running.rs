//! Follows the program, and the processes that it leaves behind, to their end.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use clscope_forkserver::Host;

use super::leftovers::{self, Leftover};
use super::signals;
use crate::disposition;
use crate::failure::remark;

/// How long a process that outlives the program has for loading OpenCL, before it is taken for a daemon.
const GRACE: Duration = Duration::from_secs(2);

/// How long [`Running::wait_for_all`] waits for processes that look like daemons.
const DAEMON_GRACE: Duration = Duration::from_secs(5);

/// How the program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(u8),
    Killed(i32),
}

impl Ending {
    /// From the status that `waitpid` gives.
    pub fn from_wait_status(status: i32) -> Self {
        if libc::WIFSIGNALED(status) {
            Self::Killed(libc::WTERMSIG(status))
        } else {
            Self::Exited(libc::WEXITSTATUS(status) as u8)
        }
    }

    /// Whether somebody asked the program to stop, as with Ctrl-C.
    pub fn is_interruption(self) -> bool {
        [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].contains(&(i32::from(self.status()) - 128))
    }

    /// The status that a shell would give.
    pub fn status(self) -> u8 {
        match self {
            Self::Exited(status) => status,
            Self::Killed(signal) => 128 + signal as u8,
        }
    }
}

/// A program that has been started. Dropping this lets signals end clscope again.
pub struct Running {
    pid: i32,
    ended: Option<(Ending, Instant)>,
    last_in_use: Instant,
    said_waiting: bool,
    /// It ends with the program, or it would be waited for like a process that the program has left behind.
    fork_server: Option<Host>,
}

impl Running {
    pub(super) fn start(command: &mut Command, fork_server: Option<Host>) -> io::Result<Self> {
        signals::catch();
        // SAFETY: the call touches no memory. Orphans become clscope's children, so that it can wait for them.
        unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
        // SAFETY: the closure is async-signal-safe. It also makes the child a fork, as `posix_spawn` would leave two
        // signals ignored and could not run a script without a `#!` line.
        unsafe {
            command.pre_exec(|| {
                disposition::restore_all();
                Ok(())
            })
        };
        let pid = command.spawn()?.id() as i32;
        signals::send_to(pid);
        Ok(Self { pid, ended: None, last_in_use: Instant::now(), said_waiting: false, fork_server })
    }

    /// Gives the program's ending once the run is over, without blocking.
    ///
    /// Processes that outlive the program belong to the run for as long as `in_use` says that one of them has
    /// clscope's library loaded, and for a moment more, or until the user interrupts.
    pub fn poll(&mut self, in_use: impl FnOnce() -> bool) -> Option<Ending> {
        let has_children = self.reap();
        let (ending, since) = self.ended?;
        if !has_children || signals::came_after_the_end() {
            return Some(ending);
        }
        if in_use() {
            self.last_in_use = Instant::now();
            if since.elapsed() > GRACE && !std::mem::replace(&mut self.said_waiting, true) {
                remark(
                    "the program has ended, but a process that it started still uses OpenCL; Ctrl-C stops waiting for it",
                );
            }
        }
        (self.last_in_use.max(since).elapsed() > GRACE).then_some(ending)
    }

    pub fn pid(&self) -> u32 {
        self.pid as u32
    }

    /// How the program itself has ended, if it has. Every other child of clscope that has ended is collected too.
    pub fn ending(&mut self) -> Option<Ending> {
        self.reap();
        self.ended.map(|(ending, _)| ending)
    }

    /// Whether a signal such as that of Ctrl-C has come when there was no program to take it any more.
    pub fn was_interrupted_after_its_end(&self) -> bool {
        signals::came_after_the_end()
    }

    /// Sleeps for `time`, or until a process ends or a signal comes.
    pub fn sleep(&self, time: Duration) {
        // SAFETY: no descriptors are passed. Unlike `thread::sleep`, this is not resumed after a signal.
        unsafe { libc::poll(std::ptr::null_mut(), 0, time.as_micros().div_ceil(1000) as i32) };
    }

    /// Blocks until [`poll`](Self::poll) gives an ending.
    pub fn wait(mut self, in_use: impl Fn() -> bool) -> Ending {
        loop {
            match self.poll(&in_use) {
                Some(ending) => return ending,
                None => self.sleep(Duration::from_millis(20)),
            }
        }
    }

    /// Waits for the program and for every process that it leaves behind, and gives those that are still there.
    ///
    /// It gives up when the user interrupts, or when `progress` has given the same number for `patience`.
    /// `None` means that work is under way.
    pub fn wait_for_all(
        mut self,
        patience: Duration,
        progress: impl Fn() -> Option<u64>,
    ) -> (Ending, Vec<Leftover>) {
        let (mut last_progress, mut quiet_since) = (None, Instant::now());
        loop {
            let has_children = self.reap();
            if let Some((ending, since)) = self.ended {
                if !has_children {
                    return (ending, Vec::new());
                }
                let now = progress();
                if now.is_none() || std::mem::replace(&mut last_progress, now) != now {
                    quiet_since = Instant::now();
                }
                let quiet = quiet_since.elapsed();
                let only_daemons = || leftovers::list().iter().all(|process| process.is_daemon);
                if quiet >= patience
                    || signals::came_after_the_end()
                    || (quiet > DAEMON_GRACE && only_daemons())
                {
                    return (ending, leftovers::list());
                }
                if since.elapsed() > GRACE && !std::mem::replace(&mut self.said_waiting, true) {
                    remark("the program has ended; waiting for the processes that it started, or for Ctrl-C");
                }
            }
            let is_listing = self.ended.is_some() && quiet_since.elapsed() > DAEMON_GRACE;
            self.sleep(Duration::from_millis(if is_listing { 500 } else { 20 }));
        }
    }

    /// Collects the processes that have ended, and tells whether any remain.
    fn reap(&mut self) -> bool {
        loop {
            let mut status = 0;
            // SAFETY: `status` is writable.
            match unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) } {
                0 => return true,
                ..0 => return false,
                pid if pid == self.pid => {
                    signals::send_to(0);
                    self.fork_server = None;
                    self.ended = Some((Ending::from_wait_status(status), Instant::now()));
                }
                _ => {}
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        signals::release();
    }
}
