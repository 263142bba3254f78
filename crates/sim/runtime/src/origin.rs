//! The call that made a command, which is how findings refer to the command.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use clscope_findings::{AccessKind, Detail, HostRole};
use clscope_names::display_name;
use clscope_opencl::Function;

use crate::call_site::CallSite;
use crate::report::Report;
use crate::threads;

/// The call that made a command.
pub struct Origin {
    /// The function.
    pub function: Function,
    /// The queue's number.
    pub queue: Option<u64>,
    /// Where the program called it.
    pub site: CallSite,
    /// The thread that called it.
    thread: libc::pthread_t,
    /// For a launch: its kernel's name, and which of that kernel's launches it is.
    pub launch: Option<(Arc<str>, u64)>,
    /// For a launch: the work-groups done, and those in all.
    pub progress: [AtomicU64; 2],
}

impl Origin {
    /// The origin of anything but a launch.
    pub fn new(function: Function, queue: Option<u64>, site: CallSite) -> Self {
        Self { function, queue, site, thread: threads::current(), launch: None, progress: Default::default() }
    }

    /// Whether the calling thread made the command, here or in the process that this one was forked from.
    pub fn is_of_this_thread(&self) -> bool {
        self.thread == threads::current()
    }

    /// The kernel's display name for a launch, or else the function's name.
    pub fn name(&self) -> Cow<'_, str> {
        self.launch.as_ref().map_or(self.function.name().into(), |(kernel, _)| display_name(kernel))
    }

    /// The command as the side of a race that makes an access of this `kind`.
    pub fn describe(&self, kind: AccessKind) -> clscope_findings::Command {
        clscope_findings::Command {
            name: self.name().into_owned(),
            is_kernel: self.launch.is_some(),
            queue: self.queue,
            writes: kind.writes(),
        }
    }

    /// Blames this command for `detail`.
    pub fn report(&self, detail: Detail) -> Report {
        self.blame(Report::new(detail))
    }

    /// Adds this command to `report`.
    pub fn blame(&self, report: Report) -> Report {
        match &self.launch {
            Some((kernel, number)) => report.in_launch(kernel, *number).site(HostRole::Launch, &self.site),
            None => report.site(HostRole::Call, &self.site),
        }
    }
}
