//! What the host asks of a launch, and what it gets back.

use std::sync::Arc;
use std::time::Instant;

use clscope_findings::Finding;

use super::program::Program;
use crate::check::Checks;
use crate::check::footprint::Footprint;
use crate::lanes::geometry::NdRange;
use crate::memory::{Allocation, Argument, Binding, Junk, KernelAccess, default_limit};
use crate::observe::Observer;
use crate::prepare::Markers;
use crate::schedule::ForwardProgress;

/// One run of a kernel. The caller has validated the sizes and the kinds of the arguments.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The program.
    pub program: &'a Program,
    /// The kernel's index in the module.
    pub kernel: usize,
    /// The work-items.
    pub range: NdRange,
    /// One argument for each parameter.
    pub arguments: &'a [Argument],
    /// Finds the SVM block that an address lies in or just past. It is asked when a kernel follows a pointer that
    /// leads into none of its arguments.
    pub find_svm: Option<&'a (dyn Fn(u64) -> Option<Binding> + Sync)>,
    /// Whether the host program can still write the memory that it shares with the launch. If this is `None`,
    /// the host is assumed to be able to.
    pub host_may_write: Option<&'a (dyn Fn() -> bool + Sync)>,
    /// Asked now and then whether [`Outcome::footprints`] are still wanted. Once it has answered false, they
    /// are no longer recorded in full.
    pub needs_footprints: Option<&'a (dyn Fn() -> bool + Sync)>,
    /// The most bytes for the race detector, and as many again for the work-items' registers and private memory.
    pub memory_limit: usize,
    /// How to run and what to check.
    pub options: Options,
    /// Called now and then during a long launch, from any thread, with the work-groups done and to do.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
    /// Takes the findings so far, from any thread, once a launch has run for a second, so that they are not
    /// lost if it never ends. The outcome then holds only the later ones and the later repeats.
    pub early_findings: Option<&'a (dyn Fn(Vec<Finding>) + Sync)>,
    /// Hears of all that the launch does.
    pub observer: Option<&'a dyn Observer>,
}

impl<'a> Launch<'a> {
    /// A launch with every check, on one thread.
    pub fn new(program: &'a Program, kernel: usize, range: NdRange, arguments: &'a [Argument]) -> Self {
        Self {
            program,
            kernel,
            range,
            arguments,
            find_svm: None,
            host_may_write: None,
            needs_footprints: None,
            memory_limit: default_limit(),
            options: Options::default(),
            progress: None,
            early_findings: None,
            observer: None,
        }
    }

    /// The allocations of the arguments and of the program-scope variables that it may write, each once.
    pub fn written(&self) -> Vec<&'a Arc<Allocation>> {
        let Ok(code) = self.program.code(self.kernel, Markers::Omitted) else { return Vec::new() };
        let is_written = |index| code.effects.writes_indirectly || code.effects.written.contains(index);
        let arguments = self.arguments.iter().enumerate().filter(|&(index, _)| is_written(index));
        let variables = self.program.variables().values().filter(|it| it.access == KernelAccess::ReadWrite);
        let bindings = arguments.filter_map(|(_, argument)| argument.binding()).chain(variables);
        let mut written: Vec<_> = bindings.filter(|it| !it.released).map(|it| &it.allocation).collect();
        written.sort_unstable_by_key(|allocation| Arc::as_ptr(allocation));
        written.dedup_by_key(|allocation| Arc::as_ptr(allocation));
        written
    }
}

/// How a launch runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// What to look for.
    pub checks: Checks,
    /// Run only so many work-groups, which [`NdRange::sample`] chooses. What the others could have written counts
    /// as defined.
    pub max_groups: u64,
    /// Run only the work-group with this id.
    pub only_group: Option<[u64; 3]>,
    /// The most threads to use, the calling one included. A short launch uses only the calling one.
    pub threads: usize,
    /// The work-items in a sub-group, a power of two. Sub-groups follow the linear local id, and a group's
    /// last one may be smaller.
    pub sub_group_size: u32,
    /// Whether to fill in [`Outcome::footprints`].
    pub footprints: bool,
    /// The most bytes of `printf` output to keep.
    pub printf_limit: usize,
    /// The seed of another legal order of execution.
    pub order: Option<u64>,
    /// What local and private memory hold before they are written.
    pub junk: Junk,
    /// Take the work-items of a sub-group to run in lock-step, which orders their accesses.
    pub assume_lock_step: bool,
    /// A kernel that needs more than this is reported as a hang, and then allowed to finish.
    pub forward_progress: ForwardProgress,
    /// When to stop the launch, without a finding.
    pub deadline: Option<Instant>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            checks: Checks::ALL,
            max_groups: u64::MAX,
            only_group: None,
            threads: 1,
            sub_group_size: 32,
            footprints: false,
            printf_limit: usize::MAX,
            order: None,
            junk: Junk::default(),
            assume_lock_step: false,
            forward_progress: ForwardProgress::INDEPENDENT,
            deadline: None,
        }
    }
}

/// What a launch did.
#[derive(Debug, Default)]
pub struct Outcome {
    /// One finding for each fault and place, with its count, in a repeatable order.
    pub findings: Vec<Finding>,
    /// What `printf` wrote, in the order of the work-groups.
    pub printed: Vec<u8>,
    /// The bytes touched in each allocation that was touched, if [`Options::footprints`] asked for them.
    pub footprints: Vec<Footprint>,
    /// Whether a `hang`, `trap` or `unsupported` finding cut the launch short.
    pub aborted: bool,
    /// The work-groups that [`Options::max_groups`] left out.
    pub skipped_groups: u64,
}
