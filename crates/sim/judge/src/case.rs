//! A launch that is kept with its inputs, so that it can be run again in place.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clscope_engine::{
    Allocation, Argument, Atomics, Binding, Checks, Engine, Errors, Footprint, ForwardProgress,
    GlobalAtomics, Inputs, Launch, NdRange, Options, Outcome, Perturbation, Program, StoreLog, StoreRecorder,
    Subnormals,
};
use clscope_findings::ObjectKind;
use clscope_verdict::{Request, Sample, is_sub_group_size};

use crate::stopwatch::Stopwatch;

/// A launch that no sample can stand for may take this many times the budget.
const OVERRUN: f64 = 30.0;
/// Judging so many stored bytes counts as a second of the budget.
const BYTES_PER_SECOND: f64 = (8 << 20) as f64;
/// Stored ranges that are closer than this are restored in one piece.
const GAP: usize = 4096;

/// An object with memory of its own.
pub struct Memory {
    /// All of it.
    pub binding: Binding,
    /// What to call it where no parameter leads to it.
    pub name: String,
    /// Something else may have written to it while the device ran the launch.
    pub is_concurrent: bool,
}

/// A launch, and all that is needed to run it again.
pub struct Case {
    kernel: usize,
    pub(crate) range: NdRange,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) memories: Vec<Memory>,
    pub(crate) request: Request,
    options: Options,
    writable: Vec<Arc<Allocation>>,
    inputs: Inputs,
    /// Whether the checked run has reached its end.
    pub(crate) is_finished: bool,
}

impl Case {
    /// Keeps a launch that is about to run.
    pub fn new(launch: &Launch<'_>, memories: Vec<Memory>, request: Request) -> Result<Self, String> {
        let mut writable = launch.written();
        if launch.program.follows_pointers(launch.kernel) {
            let blocks = memories.iter().map(|it| &it.binding).filter(|it| it.kind == ObjectKind::Svm);
            writable.extend(blocks.map(|it| &it.allocation));
        }
        let inputs = Inputs::take(&writable, usize::MAX).map_err(|error| error.to_string())?;
        let writable = writable.into_iter().cloned().collect();
        let sub_group_size = request.sub_group_size.filter(|&size| is_sub_group_size(size));
        let mut case = Self {
            kernel: launch.kernel,
            range: launch.range,
            arguments: launch.arguments.to_vec(),
            memories,
            options: Options {
                sub_group_size: sub_group_size.map_or(launch.options.sub_group_size, |size| size as u32),
                ..launch.options
            },
            request,
            inputs,
            writable,
            is_finished: false,
        };
        if let Some(budget) = case.request.budget {
            if case.options.max_groups == u64::MAX {
                case.options.max_groups = case.groups_within(launch.program, budget);
            }
            case.options.deadline = after(2.0 * OVERRUN * budget);
        }
        Ok(case)
    }

    /// The options with which the launch is to be checked.
    pub fn options(&self) -> Options {
        self.options
    }

    /// The size of each object.
    pub fn sizes(&self) -> impl Iterator<Item = usize> {
        self.memories.iter().map(Memory::size)
    }

    /// Hears how the checked run ended.
    pub fn conclude(&mut self, outcome: &Outcome) {
        self.is_finished = !outcome.aborted;
    }

    pub(crate) fn sample(&self) -> Option<Sample> {
        let total = self.range.groups().iter().product();
        Some(Sample { run: self.options.max_groups, total }).filter(|sample| sample.run < total)
    }

    /// The size of the device's sub-groups, if the simulator cannot have it.
    pub(crate) fn unmatched_sub_group_size(&self) -> Option<u64> {
        self.request.sub_group_size.filter(|&size| !is_sub_group_size(size))
    }

    pub(crate) fn is_writable(&self, memory: &Memory) -> bool {
        self.writable.iter().any(|allocation| Arc::ptr_eq(allocation, &memory.binding.allocation))
    }

    /// How many groups can be checked in about `budget` seconds, as ever larger samples show.
    fn groups_within(&self, program: &Program, budget: f64) -> u64 {
        let (total, mut runner) = (self.range.groups().iter().product::<u64>(), Runner::new(self, program));
        let (mut groups, mut estimate) = (2, None);
        while groups <= total / 4 {
            let options = Options { max_groups: groups, deadline: after(OVERRUN * budget), ..self.options };
            let stopwatch = Stopwatch::start();
            let outcome = runner.run_with(program, self.range, options, |engine, launch| engine.run(launch));
            if outcome.aborted {
                // The groups may be waiting for others that are not in the sample.
                estimate = None;
                break;
            }
            let bytes: usize = outcome.footprints.iter().flat_map(stored).map(|range| range.len()).sum();
            let cost = stopwatch.seconds().max(bytes as f64 / BYTES_PER_SECOND);
            estimate = Some(cost / groups as f64);
            if cost > budget / 16.0 {
                break;
            }
            groups = groups.saturating_mul(4);
        }
        if groups > 2 || total >= 8 {
            // A sample makes all that the kernel can write count as defined.
            runner.dirty = None;
            runner.restore();
        }
        let Some(each) = estimate else { return u64::MAX };
        let has_atomics = || runner.recorder().is_ok_and(|it| it.atomics() != GlobalAtomics::Absent);
        match each * total as f64 / budget {
            ..=1.5 => u64::MAX,
            ..=OVERRUN if has_atomics() => u64::MAX,
            _ => ((budget / each) as u64).max(2),
        }
    }
}

fn after(seconds: f64) -> Option<Instant> {
    Instant::now().checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

/// The ranges of an allocation that a run wrote: those of plain stores in order, and then those of atomics.
pub(crate) fn stored(footprint: &Footprint) -> impl Iterator<Item = Range<usize>> {
    footprint.written.ranges().chain(footprint.atomic_written.ranges())
}

/// Sorts ranges, and joins those that are at most `gap` apart.
pub(crate) fn joined(mut ranges: Vec<Range<usize>>, gap: usize) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let is_near = next.start <= kept.end + gap;
        if is_near {
            kept.end = kept.end.max(next.end);
        }
        is_near
    });
    ranges
}

/// Runs a case again and again. Each run starts from the inputs, and leaves its results in the launch's own memory.
pub(crate) struct Runner<'a> {
    pub case: &'a Case,
    pub program: &'a Program,
    /// The case's own, unless another size of work-groups is being tried.
    pub range: NdRange,
    /// The options of an unchecked run.
    pub options: Options,
    /// How long such a run may take.
    pub time_limit: Option<Duration>,
    engine: Engine,
    /// What has been written since the inputs were last restored, unless that may be anything.
    dirty: Option<Vec<(Arc<Allocation>, Range<usize>)>>,
}

impl<'a> Runner<'a> {
    pub fn new(case: &'a Case, program: &'a Program) -> Self {
        let options =
            Options { checks: Checks::NONE, forward_progress: ForwardProgress::INDEPENDENT, ..case.options };
        Self {
            case,
            program,
            range: case.range,
            options,
            time_limit: None,
            engine: Engine::new(),
            dirty: None,
        }
    }

    pub fn launch(&self) -> Launch<'a> {
        Launch::new(self.program, self.case.kernel, self.range, &self.case.arguments)
    }

    pub fn recorder(&self) -> Result<StoreRecorder, String> {
        StoreRecorder::new(&self.launch(), Atomics::Ordinary)
    }

    /// Whether every device computes the kernel's values alike.
    pub fn is_exact(&self) -> bool {
        let perturbation = Perturbation {
            seed: 0,
            errors: Errors::Typical,
            subnormals: Subnormals::Flushed,
            may_flush: false,
        };
        self.launch().perturbed(perturbation).is_ok_and(|program| program.is_none())
    }

    /// Runs a preparation of the kernel, and returns whether it reached its end.
    pub fn run(&mut self, program: &Program, options: Options) -> bool {
        let options = Options { deadline: self.deadline(), ..options };
        !self.run_with(program, self.range, options, |engine, launch| engine.run(launch)).aborted
    }

    /// The same for the kernel itself on copies of its objects.
    pub fn run_on(&mut self, arguments: &[Argument]) -> bool {
        let options = Options { deadline: self.deadline(), ..self.options };
        let outcome = self.run_with(self.program, self.range, options, |engine, launch| {
            engine.run(&Launch { arguments, ..*launch })
        });
        // What it stored lies partly in those copies.
        self.dirty = None;
        !outcome.aborted
    }

    /// Runs every work-group of another range, with the checks.
    pub fn check(&mut self, range: NdRange) -> Outcome {
        let options = Options { max_groups: u64::MAX, deadline: self.deadline(), ..self.case.options };
        self.run_with(self.program, range, options, |engine, launch| engine.run(launch))
    }

    /// Runs the kernel and notes its stores.
    pub fn record(&mut self, recorder: &StoreRecorder) -> (Outcome, StoreLog) {
        let deadline = self.case.request.budget.and_then(|budget| after(4.0 * OVERRUN * budget));
        self.record_until(recorder, deadline)
    }

    /// What the kernel's plain stores offer if each work-item is the first at every atomic, unless it then never ends.
    pub fn record_each_first(&mut self) -> Option<StoreLog> {
        let recorder = StoreRecorder::new(&self.launch(), Atomics::EachFirst).ok()?;
        let (outcome, log) = self.record_until(&recorder, self.deadline());
        (!outcome.aborted).then_some(log)
    }

    /// When a run that starts now is stopped.
    fn deadline(&self) -> Option<Instant> {
        self.time_limit.map(|time| Instant::now() + time)
    }

    fn record_until(&mut self, recorder: &StoreRecorder, deadline: Option<Instant>) -> (Outcome, StoreLog) {
        let (options, mut log) = (Options { deadline, ..self.options }, StoreLog::default());
        let outcome = self.run_with(self.program, self.range, options, |engine, launch| {
            let outcome;
            (outcome, log) = recorder.run(engine, launch);
            outcome
        });
        (outcome, log)
    }

    fn run_with(
        &mut self,
        program: &Program,
        range: NdRange,
        options: Options,
        run: impl FnOnce(&mut Engine, &Launch<'_>) -> Outcome,
    ) -> Outcome {
        self.restore();
        let case = self.case;
        let find_svm = |address: u64| {
            let blocks = case.memories.iter().map(|it| &it.binding).filter(|it| it.kind == ObjectKind::Svm);
            let offset = |it: &Binding| address.checked_sub(it.allocation.address() + it.window.start as u64);
            let holds = |it: &&Binding| offset(it).is_some_and(|offset| offset <= it.window.len() as u64);
            blocks.filter(holds).min_by_key(|it| offset(it)).cloned()
        };
        let launch = Launch {
            find_svm: Some(&find_svm),
            host_may_write: Some(&|| false),
            options: Options { footprints: true, ..options },
            ..Launch::new(program, case.kernel, range, &case.arguments)
        };
        let outcome = run(&mut self.engine, &launch);
        let ranges = |footprint: &Footprint| {
            let allocation = footprint.allocation.clone();
            joined(stored(footprint).collect(), GAP).into_iter().map(move |range| (allocation.clone(), range))
        };
        self.dirty = (!outcome.aborted).then(|| outcome.footprints.iter().flat_map(ranges).collect());
        outcome
    }

    /// Gives the objects their inputs back.
    pub fn restore(&mut self) {
        let whole = || self.case.writable.iter().map(|it| (it.clone(), 0..it.size())).collect();
        for (allocation, range) in self.dirty.replace(Vec::new()).unwrap_or_else(whole) {
            allocation.copy_from(range.start, self.case.inputs.of(&allocation), range.start, range.len());
        }
    }
}
