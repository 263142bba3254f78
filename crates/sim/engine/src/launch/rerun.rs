//! Finds out whether a race changes the results of its launch, by running the launch again in other orders.
//!
//! The runs are unchecked, on one thread, and on copies of all that the launch may write. So the program notices
//! nothing, and the answer does not depend on timing.

use std::sync::Arc;
use std::time::Instant;

use clscope_builtins::Scalar;
use clscope_findings::{Difference, Effect};

use super::engine::{Engine, usual_plan};
use super::inputs::Inputs;
use super::request::{Launch, Options};
use crate::check::{Checks, LaunchPlan};
use crate::memory::{Allocation, Argument, Binding, KernelAccess};
use crate::prepare::code::Tag;
use crate::schedule::ForwardProgress;

/// Two orders and their opposites. Two racing lanes show no difference if they run together in both orders,
/// which has a chance of about 1 in 16.
const SEEDS: [u64; 4] = [0, 1, 2, 3];
/// How many bytes are compared at a time.
const STEP: usize = 1 << 16;

/// A copy that takes the place of an allocation which the launch may write.
struct Scratch<'a> {
    original: &'a Allocation,
    /// What it holds at the start of each run.
    start: &'a Allocation,
    work: Arc<Allocation>,
}

/// The copies of all that a launch may write.
pub(super) struct Copies<'a>(Vec<Scratch<'a>>);

impl Copies<'_> {
    /// Resets the copies to their contents at the start of a run.
    pub fn reset(&self) {
        self.0.iter().for_each(|it| it.work.copy_from(0, it.start, 0, it.work.size()));
    }
}

/// What the order of execution does to the results of a launch that has ended.
///
/// The runs start from `inputs`. Memory that `inputs` has no copy of starts with its present contents. There
/// is no answer if the runs need too much memory or have not ended by the deadline, or if the kernel follows
/// pointers that copies would break.
pub fn effect_of_order(launch: &Launch<'_>, inputs: &Inputs, deadline: Instant) -> Option<Effect> {
    on_copies(launch, inputs, deadline, |rerun, copies| {
        let (mut engine, options) = (Engine::new(), rerun.options);
        let mut run = |order| {
            copies.reset();
            (!engine.run(&Launch { options: Options { order, ..options }, ..*rerun }).aborted).then_some(())
        };
        run(options.order)?;
        let first = Inputs::take(&copies.0.iter().map(|it| &it.work).collect::<Vec<_>>(), usize::MAX).ok()?;
        let plan = usual_plan(rerun)?;
        for seed in SEEDS {
            run(Some(seed))?;
            if let Some(difference) = first_difference(&plan, &first) {
                return Some(Effect::ChangesResults(Box::new(difference)));
            }
        }
        Some(Effect::NoneSeen)
    })
}

/// Gives `work` an unchecked launch like `launch` that writes only to copies, unless those cannot be made.
pub(super) fn on_copies<T>(
    launch: &Launch<'_>,
    inputs: &Inputs,
    deadline: Instant,
    work: impl FnOnce(&Launch<'_>, &Copies<'_>) -> Option<T>,
) -> Option<T> {
    let (written, own_program) = (launch.written(), launch.program.with_own_variables().ok()?);
    let has_svm =
        launch.arguments.iter().filter_map(Argument::binding).any(|it| it.kind.is_named_by_address());
    let size = written.iter().map(|allocation| allocation.size()).fold(0, usize::saturating_add);
    if size > launch.memory_limit / 4
        || (launch.program.follows_pointers(launch.kernel) && (has_svm || own_program.is_some()))
    {
        return None;
    }
    let program = own_program.as_ref().unwrap_or(launch.program);
    let variables = launch.program.variables().values().zip(program.variables().values());
    let variables: Vec<_> = variables.filter(|(old, _)| old.access == KernelAccess::ReadWrite).collect();
    let scratch_for = |original: &&'_ Arc<Allocation>| {
        let variable = variables.iter().find(|(old, _)| Arc::ptr_eq(&old.allocation, original));
        variable
            .map_or_else(|| Allocation::new(original.size()).ok(), |(_, own)| Some(own.allocation.clone()))
    };
    let scratches = written
        .iter()
        .map(|original| Some(Scratch { original, start: inputs.of(original), work: scratch_for(original)? }));
    let scratches = scratches.collect::<Option<Vec<_>>>()?;
    let arguments: Vec<_> =
        launch.arguments.iter().map(|argument| redirected(argument, &scratches)).collect();
    let options = Options {
        checks: Checks::NONE,
        threads: 1,
        footprints: false,
        forward_progress: ForwardProgress::INDEPENDENT,
        deadline: Some(deadline),
        ..launch.options
    };
    let rerun = Launch { options, ..Launch::new(program, launch.kernel, launch.range, &arguments) };
    work(&rerun, &Copies(scratches))
}

fn redirected(argument: &Argument, scratches: &[Scratch<'_>]) -> Argument {
    let mut argument = argument.clone();
    if let Argument::Buffer(binding) | Argument::Pointer(binding, _) | Argument::Image(binding, _) =
        &mut argument
        && let Some(scratch) = scratches.iter().find(|it| std::ptr::eq(it.original, &*binding.allocation))
    {
        *binding = Binding { allocation: scratch.work.clone(), shared_with_host: false, ..binding.clone() };
    }
    argument
}

/// The first value of the launch's objects that is not as in `earlier`.
fn first_difference(plan: &LaunchPlan<'_>, earlier: &Inputs) -> Option<Difference> {
    plan.objects.regions().find_map(|(index, region)| {
        let Binding { allocation: now, window, .. } = &*region.binding;
        let before = earlier.of(now);
        let read = |allocation: &Allocation, start: usize, length: usize| {
            let mut bytes = vec![0; length.min(window.end - start)];
            allocation.read(start, &mut bytes);
            bytes
        };
        let mut starts = window.clone().step_by(STEP).take_while(|_| !std::ptr::eq(before, &**now));
        let offset = starts.find_map(|start| {
            let [old, new] = [before, now].map(|allocation| read(allocation, start, STEP));
            Some(start - window.start + old.iter().zip(&new).position(|(old, new)| old != new)?)
        })?;
        let scalar = plan.kernel.parameters.get(index as usize).and_then(|it| Scalar::of(it.element?));
        let size = scalar.map_or(4, |scalar| scalar.bits() as usize / 8);
        let offset = offset - offset % size;
        let values =
            [before, now].map(|allocation| shown(scalar, &read(allocation, window.start + offset, size)));
        Some(Difference { object: plan.object(Tag::Global(index))?, offset: offset as u64, values })
    })
}

/// A value in decimal, or in hexadecimal if its type is not known.
fn shown(scalar: Option<Scalar>, bytes: &[u8]) -> String {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match scalar {
        Some(Scalar::Int(integer)) => integer.decode(bits).to_string(),
        Some(Scalar::Float(precision)) if precision.bits() == 64 => format!("{:?}", precision.decode(bits)),
        Some(Scalar::Float(precision)) => format!("{:?}", precision.decode(bits) as f32),
        None => format!("{bits:#010x}"),
    }
}
