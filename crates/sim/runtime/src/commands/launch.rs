//! A kernel launch: binds the arguments, runs the engine, and passes on its findings and its output.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clscope_engine::{self as engine, Allocation, Checks, Footprint, ForwardProgress, Junk, NdRange};
use clscope_findings::{AccessKind, Detail, Finding, HostRole, Kind, Outcome, PendingLaunch};
use rustc_hash::FxHashMap;

use super::follow_up::{FollowUp, Stage};
use super::judged;
use super::launch_memory::{Given, LaunchMemory};
use super::operand::{Operand, binding};
use super::rows::check_host_ptr;
use crate::call_site::CallSite;
use crate::executable::Executable;
use crate::memory::{Declared, View, arena, svm};
use crate::objects::Queue;
use crate::order::{MemoryUse, Usage};
use crate::origin::Origin;
use crate::report::Report;
use crate::schedule::{Addresses, Execution, Needs, Views, Work};
use crate::sync::Mutex;
use crate::{address_inputs, process, sub_group_size, tools};

/// A launch this small notes the bytes that it touches even if no other command could race with it yet.
const ALWAYS_TRACKED_WORK_ITEMS: u64 = 1 << 12;

/// The SVM blocks that a launch has followed pointers into, by [`key_of`] their allocations.
type Reached = Mutex<FxHashMap<usize, View>>;

fn key_of(allocation: &Arc<Allocation>) -> usize {
    Arc::as_ptr(allocation).addr()
}

/// One run of a kernel.
pub struct Launch {
    /// The program.
    pub executable: Arc<Executable>,
    /// The kernel's position in it.
    pub kernel: usize,
    /// The work-items.
    pub range: NdRange,
    /// One for each parameter.
    pub operands: Vec<Operand>,
    /// The calls that set its scalar arguments, by index.
    pub set_at: Vec<(u32, CallSite)>,
    /// The blocks that `clSetKernelExecInfo` has named.
    pub declared_svm: Option<Arc<Declared>>,
    /// Stands for it in the summary until it has ended. It is absent if `--kernel` leaves the launch unchecked.
    pub pending: Option<PendingLaunch>,
}

impl Launch {
    fn is_checked(&self) -> bool {
        self.pending.is_some()
    }

    /// Whether no later command can race with it, so that it need not go on noting the bytes that it touches.
    ///
    /// Noting them slows some kernels by half. In a program with a single in-order queue, the commands that are
    /// enqueued so far are ordered with this one, and once a thread waits for it so are those still to come.
    fn cannot_race(&self, execution: &Execution<'_>) -> bool {
        self.range.global.iter().product::<u64>() > ALWAYS_TRACKED_WORK_ITEMS
            && (execution.is_awaited)()
            && !Queue::unordered_commands_are_possible()
            // `clSVMFree` is in no queue.
            && !self.operands.iter().filter_map(Operand::view).any(|view| view.storage.is_svm())
            && (!self.follows_pointers() || arena::used_chunks().is_empty())
    }

    /// A footprint, as uses of the objects that the launch was given or has reached.
    fn uses<'a>(
        &'a self,
        footprint: &'a Footprint,
        reached: &Reached,
    ) -> impl Iterator<Item = MemoryUse> + use<'a> {
        let block = reached.lock().get(&key_of(&footprint.allocation)).cloned();
        let sets = [
            (AccessKind::Read, &footprint.read),
            (AccessKind::Write, &footprint.written),
            (AccessKind::AtomicRead, &footprint.atomic_read),
            (AccessKind::AtomicWrite, &footprint.atomic_written),
        ];
        sets.into_iter().filter_map(move |(kind, set)| {
            let first = set.ranges().next()?.start;
            let view = self.operands.iter().filter_map(Operand::view).chain(&block).find(|view| {
                Arc::ptr_eq(&view.storage.allocation(), &footprint.allocation)
                    && view.window().contains(&first)
            })?;
            let base = view.storage.address();
            Some(
                view.memory_use(
                    kind,
                    set.ranges().map(|range| base + range.start..base + range.end).collect(),
                ),
            )
        })
    }

    /// All that it could have touched. This matters only if another thread creates a queue during the launch.
    fn possible_uses(&self) -> Vec<MemoryUse> {
        let memory_use = |(index, operand): (usize, &Operand)| {
            let view = operand.view()?;
            let writes = self.executable.loaded.may_write(self.kernel, index);
            let kind = if writes { AccessKind::Write } else { AccessKind::Read };
            Some(MemoryUse { usage: Usage::Possible(kind), ..view.memory_use(kind, view.whole()) })
        };
        self.operands.iter().enumerate().filter_map(memory_use).collect()
    }

    fn follows_pointers(&self) -> bool {
        self.executable.loaded.follows_pointers(self.kernel)
    }

    fn options(&self) -> engine::Options {
        let settings = process::settings();
        let checks = Checks {
            data_races: settings.data_races,
            uniform_writes: settings.uniform_writes,
            uninitialized: settings.uninitialized,
            arithmetic: settings.arithmetic,
            aliasing: settings.host_rules,
            non_finite: settings.non_finite,
            ..Checks::ALL
        };
        engine::Options {
            checks: if self.is_checked() { checks } else { Checks::NONE },
            max_groups: settings.max_groups().filter(|_| self.is_checked()).unwrap_or(u64::MAX),
            only_group: None,
            threads: process::threads(),
            sub_group_size: sub_group_size::of(&self.executable.loaded.module().kernels[self.kernel]),
            footprints: self.is_checked() && settings.data_races,
            printf_limit: process::device().printf_buffer_size,
            order: settings.seed,
            junk: Junk::new(settings.seed),
            assume_lock_step: settings.assume_lockstep,
            forward_progress: if self.is_checked() {
                self.forward_progress()
            } else {
                ForwardProgress::INDEPENDENT
            },
            deadline: None,
        }
    }

    fn forward_progress(&self) -> ForwardProgress {
        let (device, group_size) = (process::device(), self.range.local.iter().product::<u64>());
        let limits = [
            device.resident_groups.map(u64::from),
            device.resident_work_items.map(|items| items / group_size),
        ];
        ForwardProgress {
            within_sub_groups: device.lane_forward_progress,
            resident_groups: limits.into_iter().flatten().min().map(|groups| groups.max(1)),
        }
    }

    fn report(&self, mut finding: Finding, origin: &Origin, reached: &Reached) -> Report {
        let key = finding.detail.object().and_then(|object| object.id);
        let is_at_fault = |view: &&View| Some(view.label.key()) == key;
        let view = self.views().into_iter().chain(reached.lock().values()).find(is_at_fault).cloned();
        let view = view.as_ref();
        let mapping = match (&finding.detail, view) {
            (Detail::AccessViolation { access, .. }, Some(view)) => {
                let address = access.address as usize;
                let mappings = view.storage.mappings.lock();
                let at_fault = mappings.active.at(&(address..address + 1)).next();
                at_fault.or_else(|| mappings.active.at(&view.addresses).next()).cloned()
            }
            _ => None,
        };
        let module = self.executable.loaded.module();
        let bytes = |index: usize| match self.operands.get(index)? {
            Operand::Plain(engine::Argument::Bytes(bytes)) => Some(&bytes[..]),
            _ => None,
        };
        finding.arguments = address_inputs::find(module, &module.kernels[self.kernel], &finding, bytes);
        let is_input =
            |(index, _): &&(u32, _)| finding.arguments.iter().any(|argument| argument.index == *index);
        let inputs: Vec<_> = self.set_at.iter().filter(is_input).collect();
        let mut report =
            origin.blame(Report::in_kernel(finding, &self.executable)).about(view.map(|view| &view.label));
        if let Some(mapping) = mapping {
            report = report.site(HostRole::Mapped, &mapping.site);
        }
        inputs.into_iter().fold(report, |report, (index, site)| report.site(HostRole::Argument(*index), site))
    }
}

impl Work for Launch {
    fn run(&self, execution: &Execution<'_>) -> Vec<MemoryUse> {
        let origin = execution.origin;
        if !self.views().iter().all(|view| check_host_ptr(view, origin)) {
            self.cancel();
            return Vec::new();
        }
        let (executable, declared_svm) = (&*self.executable, self.declared_svm.as_deref());
        let given = Given {
            executable,
            kernel: self.kernel,
            range: &self.range,
            operands: &self.operands,
            declared_svm,
        };
        let memory = LaunchMemory::new(given, origin);
        let arguments: Vec<_> = self.operands.iter().map(Operand::bind).collect();
        let (reached, options) = (Reached::default(), self.options());
        let plain = engine::Launch {
            options,
            ..engine::Launch::new(&self.executable.loaded, self.kernel, self.range, &arguments)
        };
        let options = judged::keep(&self.executable, &plain);
        let plain = engine::Launch { options, ..plain };
        let number = origin.launch.as_ref().map_or(0, |&(_, number)| number);
        let follow_up = FollowUp::new(&self.executable, plain, number);
        let find_svm = |address| {
            let svm::Block { view, flags, .. } = svm::find(address as usize)?;
            view.storage.renew_before(execution.id);
            let binding = binding(&view, flags);
            follow_up.reach(&binding);
            reached.lock().entry(key_of(&binding.allocation)).or_insert_with(|| {
                memory.reach(&view);
                view
            });
            Some(binding)
        };
        let progress = |done, total| {
            origin.progress[1].store(total, Ordering::Relaxed);
            origin.progress[0].store(done, Ordering::Relaxed);
        };
        let describe = |mut finding| {
            memory.explain(&mut finding);
            self.report(finding, origin, &reached)
        };
        let report = |finding| describe(finding).submit();
        let report_all = |findings: Vec<_>, stage| {
            let reports = findings.into_iter().map(describe).collect();
            if Report::submit_all(reports, &|finding| follow_up.examine(finding, stage))
                .contains(&Outcome::Repeat)
            {
                follow_up.note_repeat();
            }
        };
        let is_tracked = AtomicBool::new(true);
        let needs_footprints = || {
            if !memory.needs_footprints() && self.cannot_race(execution) {
                is_tracked.store(false, Ordering::Relaxed);
            }
            is_tracked.load(Ordering::Relaxed)
        };
        let notes_bytes =
            (options.footprints || (self.is_checked() && memory.needs_footprints())) && needs_footprints();
        let launch = engine::Launch {
            options: engine::Options { footprints: notes_bytes, ..options },
            find_svm: Some(&find_svm),
            host_may_write: Some(execution.program_is_awake),
            needs_footprints: Some(&needs_footprints),
            progress: Some(&progress),
            early_findings: Some(&|findings| report_all(findings, Stage::Unfinished)),
            ..plain
        };
        let footprints = tools::launch(
            tools::WatchedLaunch {
                launch: &launch,
                number,
                sources: self.executable.provenance(),
                report: &report,
            },
            |outcome| {
                let is_judged = judged::conclude(&outcome);
                process::print(&outcome.printed);
                let is_refused = outcome.findings.iter().any(|finding| finding.kind() == Kind::Unsupported);
                // A launch that was cut short would be so again.
                report_all(
                    outcome.findings,
                    if outcome.aborted { Stage::Unfinished } else { Stage::Finished },
                );
                if !outcome.aborted {
                    follow_up.finish();
                }
                let reporter = process::reporter();
                // The verdict on a judged launch says that it is of a sample.
                if outcome.skipped_groups > 0 && !is_judged {
                    reporter.groups_skipped(outcome.skipped_groups);
                }
                match self.pending {
                    Some(pending) if is_refused => reporter.launch_cancelled(pending),
                    Some(pending) => reporter.launch_checked(pending),
                    None => reporter.launch_skipped(),
                }
                outcome.footprints
            },
        );
        let is_tracked = is_tracked.load(Ordering::Relaxed);
        memory.finish((notes_bytes && is_tracked).then_some(&footprints), reached.lock().values());
        if !options.footprints {
            Vec::new()
        } else if is_tracked {
            footprints.iter().flat_map(|footprint| self.uses(footprint, &reached)).collect()
        } else {
            self.possible_uses()
        }
    }

    fn views(&self) -> Views<'_> {
        self.operands.iter().filter_map(Operand::view).collect()
    }

    fn may_write(&self) -> Addresses {
        let indirect = if self.follows_pointers() { arena::used_chunks() } else { Vec::new() };
        self.views().iter().map(|view| view.addresses.clone()).chain(indirect).collect()
    }

    fn needs(&self) -> Needs {
        Needs::memory_if(self.views().iter().any(|view| view.storage.is_lent()))
    }

    fn cancel(&self) {
        self.pending.into_iter().for_each(|pending| process::reporter().launch_cancelled(pending));
    }
}
