//! The entry point.

use clscope_findings::{Detail, Finding, Site};

use super::request::{Launch, Outcome};
use crate::check::race::Replay;
use crate::check::{LaunchChecks, LaunchPlan};
use crate::exec::Context;
use crate::lanes::geometry::{Constraints, Geometry};
use crate::lanes::simd::DefaultFloatMode;
use crate::memory::{Bindings, ObjectTable, OutOfMemory};
use crate::observe::{Interest, Observer};
use crate::prepare::code::Code;
use crate::prepare::{Markers, Tracing};
use crate::schedule::{self, Host, Order, Policy, Shuffle, Workspace};

/// Runs launches, one at a time, and keeps its working memory from one to the next.
#[derive(Default)]
pub struct Engine {
    workspace: Workspace,
}

impl Engine {
    /// An engine that holds nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs a launch to its end on the calling thread. A long one is joined by threads that end with it.
    pub fn run(&mut self, launch: &Launch<'_>) -> Outcome {
        let _mode = DefaultFloatMode::enter();
        let markers = match launch.observer.map(Observer::interest) {
            None => Markers::Omitted,
            Some(Interest::Everything | Interest::SharedMemory) => Markers::Included,
            Some(Interest::Sample) => Markers::Sparse,
        };
        let tracing = if launch.options.checks.non_finite { Tracing::NonFinite } else { Tracing::Off };
        let outcome = launch.program.traced_code(launch.kernel, markers, tracing).and_then(|code| {
            self.run_code(launch, code, launch.options.threads)
                .map_err(|error| format!("a launch for which {error}"))
        });
        outcome.unwrap_or_else(|what| Outcome {
            findings: vec![Finding::new(Detail::Unsupported { what }, Site::default())],
            aborted: true,
            ..Outcome::default()
        })
    }

    fn run_code(&mut self, launch: &Launch<'_>, code: &Code, threads: usize) -> Result<Outcome, OutOfMemory> {
        let policy = policy(launch, code);
        let mut checks = LaunchChecks::new(plan(launch, code, policy)?, launch.memory_limit);
        let threads = if checks.aliases.need_one_thread(&checks.plan) { 1 } else { threads };
        let threads = schedule::threads_that_fit(&checks.plan, threads, launch.memory_limit)?;
        if threads > 1 && launch.observer.is_none() {
            checks.replay = Replay::if_useful(&checks.plan);
        }
        let context = Context::new(checks, launch.observer, launch.options.printf_limit);
        schedule::run(&context, threads, policy, host(launch), &mut self.workspace);

        let thread = &mut self.workspace.thread;
        let (mut results, mut printed) =
            (std::mem::take(&mut thread.checks), std::mem::take(&mut thread.printed));
        if context.checks.replay.is_decided() {
            context.checks.undo();
            drop((context, results));
            return self.run_code(launch, code, 1);
        }
        let (plan, aborted) = (context.plan(), context.is_stopped());
        let skipped_groups = plan.geometry.group_total - plan.geometry.group_count;
        if aborted || skipped_groups != 0 {
            plan.objects.assume_written();
        }
        context.checks.unchecked().into_iter().for_each(|detail| results.log.add(detail));
        printed.sort_by_key(|(team, _)| *team);
        Ok(Outcome {
            findings: results.log.into_findings(plan),
            footprints: results.footprints.finish(&plan.objects),
            printed: printed.into_iter().flat_map(|(_, text)| text).collect(),
            aborted,
            skipped_groups,
        })
    }
}

/// The plan of a launch that no observer watches.
pub(super) fn usual_plan<'a>(launch: &Launch<'a>) -> Option<LaunchPlan<'a>> {
    let code = launch.program.code(launch.kernel, Markers::Omitted).ok()?;
    plan(launch, code, policy(launch, code)).ok()
}

fn policy(launch: &Launch<'_>, code: &Code) -> Policy {
    let options = &launch.options;
    let order = match launch.observer {
        Some(observer) if observer.one_at_a_time() => Order::OneAtATime,
        _ => options.order.map_or(Order::Usual, |seed| Order::Shuffled(Shuffle::new(seed))),
    };
    let groups = launch.range.groups().iter().product();
    Policy::new(order, options.forward_progress, options.assume_lock_step, (&code.effects, groups))
}

fn plan<'a>(launch: &Launch<'a>, code: &'a Code, policy: Policy) -> Result<LaunchPlan<'a>, OutOfMemory> {
    let (module, options) = (launch.program.module(), launch.options);
    let kernel = &module.kernels[launch.kernel];
    let bindings = Bindings {
        arguments: launch.arguments,
        variables: launch.program.variables(),
        find_svm: launch.find_svm,
    };
    let objects = ObjectTable::new(module, kernel, code, bindings)?;
    let constraints = Constraints {
        sub_group_size: options.sub_group_size as usize,
        is_sub_group_size_required: kernel.required_sub_group_size.is_some(),
        max_groups: options.max_groups,
        only_group: options.only_group,
        max_groups_per_team: policy.max_groups_per_team(),
        is_scattered: launch.observer.is_some_and(|observer| observer.interest() == Interest::Sample),
        has_whole_warps: launch.observer.is_some(),
        frame_words: code.frame_words,
        local_size: objects.local_size(),
    };
    Ok(LaunchPlan {
        module,
        kernel,
        code,
        geometry: Geometry::new(launch.range, &constraints),
        objects,
        checks: options.checks,
        in_lock_step: options.assume_lock_step,
        junk: options.junk,
        memo: launch.program.memo(launch.kernel),
    })
}

fn host<'a>(launch: &Launch<'a>) -> Host<'a> {
    Host {
        progress: launch.progress,
        early_findings: launch.early_findings,
        may_write: launch.host_may_write,
        needs_footprints: launch.needs_footprints,
        wants_footprints: launch.options.footprints,
        memory_limit: launch.memory_limit,
        deadline: launch.options.deadline,
    }
}
