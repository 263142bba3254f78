//! What commands do when they run, and what findings say of them.

mod launch;
mod mapping;
mod native;
mod place;
mod transfer;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use clscope_findings::{Detail, HostRole, ObjectKind, Space};
use clscope_opencl::Function;

pub use self::launch::{Launch, Operand, print};
pub use self::mapping::{Map, Unmap};
pub use self::native::{FreeSvm, NativeKernel};
pub use self::place::Place;
pub use self::transfer::{Copy, Fill, Migrate, Side};
use crate::host_memory::HostMemory;
use crate::objects::Family;
use crate::objects::registry::Tag;
use crate::order::Touch;
use crate::report::{CallSite, Report};
use crate::threads;

/// The part of a command that runs on the device.
pub trait Work: Send + Sync {
    /// Does it, reports its findings, and returns the bytes that it touched.
    fn run(&self, origin: &Origin) -> Vec<Touch>;

    /// Whether it could write any of these addresses.
    fn may_write(&self, addresses: &Range<usize>) -> bool;

    /// Whether it uses memory or code that the program could take away.
    fn uses_program_memory(&self) -> bool;

    /// The program's memory that it reads after its enqueue has returned.
    fn lent_source(&self) -> Option<HostMemory> {
        None
    }

    /// Whether the program can tell without an OpenCL call that it has started or ended.
    fn announces_itself(&self) -> bool {
        false
    }
}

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
    /// For a launch: its kernel, and which of that kernel's launches it is.
    pub launch: Option<(Arc<Family>, u64)>,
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

    /// The command as one side of a race.
    pub fn describe(&self, writes: bool) -> clscope_findings::Command {
        let name = self.launch.as_ref().map_or(self.function.name(), |(family, _)| &family.name);
        clscope_findings::Command {
            name: name.to_owned(),
            is_kernel: self.launch.is_some(),
            queue: self.queue,
            writes,
        }
    }

    /// Blames this command for `detail`.
    pub fn report(&self, detail: Detail) -> Report {
        self.blame(Report::new(detail))
    }

    /// Adds this command to `report`.
    pub fn blame(&self, report: Report) -> Report {
        match &self.launch {
            Some((family, number)) => {
                report.in_launch(&family.name, *number).site(HostRole::Launch, &self.site)
            }
            None => report.site(HostRole::Call, &self.site),
        }
    }
}

/// The memory that a command used, for a finding to name.
#[derive(Clone)]
pub struct Target {
    /// The object; `None` for the program's own memory.
    pub tag: Option<Arc<Tag>>,
    /// Its addresses.
    pub addresses: Range<usize>,
}

impl Target {
    /// Some of the program's own memory.
    pub fn host(addresses: Range<usize>) -> Self {
        Self { tag: None, addresses }
    }

    /// The memory as a finding shows it.
    pub fn describe(&self) -> clscope_findings::Object {
        let host_memory = || clscope_findings::Object {
            name: "host memory".to_owned(),
            kind: ObjectKind::Buffer,
            space: Space::Global,
            size: self.addresses.len() as u64,
            element_size: None,
            declared: None,
            id: None,
        };
        self.tag.as_deref().map_or_else(host_memory, Tag::describe)
    }
}
