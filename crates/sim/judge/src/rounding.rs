//! Runs a launch with permitted errors injected, until the device's values lie in the ranges or clearly will not.
//!
//! A range only grows, so most launches are done after a few runs. The small errors are magnified, so that a device
//! hardly ever lies outside a few dozen runs by chance, even in a million values. That does not hold in a chaotic
//! kernel, where any run has values that no other had. So before a value is called wrong, *controls* are run: they
//! have errors of a real device's size, and are judged as the device is. If controls fail about as often as the
//! device, its failures prove nothing.

use std::time::{Duration, Instant};

use clscope_engine::{Errors, Options, Perturbation, Signs, Subnormals};

use crate::case::Runner;
use crate::cells::Cells;
use crate::order::Order;
use crate::ranges::{Ranges, Status};

/// By how much small errors are magnified, at first and after each run that does not end.
const FACTORS: [f64; 3] = [8.0, 2.0, 1.0];
/// The first runs, which try each kind of error.
const OPENING: [Option<Signs>; 10] = [
    Some(Signs::Random),
    Some(Signs::Random),
    Some(Signs::Outward),
    Some(Signs::Inward),
    None,
    None,
    Some(Signs::Up),
    Some(Signs::Down),
    Some(Signs::ByFunction),
    Some(Signs::Random),
];
/// A value that a run explains with a chance of one half is left after this many with a chance of 2^-24.
const LEAST_RUNS: u64 = 24;
const LEAST_CONTROLS: u64 = 4;
/// While time is left, a launch with at most `FEW` wrong values gets so many runs and as many controls.
const MOST_RUNS: u64 = 128;
const FEW: usize = 64;
/// More wrong values than `FEW` are final once so many runs in a row have hardly lessened them.
const STALLED_RUNS: u32 = 4;
/// How long the runs go on beyond the least number.
const EXTRA_TIME: Duration = Duration::from_secs(3);

/// A value is no chance outlier if it is this many times as far off as any control's was, and by `SLIGHT` of its scale.
const FAR_BEYOND_CONTROLS: f64 = 64.0;
const SLIGHT: f64 = 1.0 / 8192.0;

/// The values of one object that the controls have wrong.
#[derive(Clone, Copy, Default)]
struct Failures {
    /// How many an average control has.
    count: f64,
    /// The largest relative deviation among them.
    farthest: f64,
}

/// What became of the device's values.
#[derive(Default)]
pub struct Outliers {
    pub wrong: Vec<usize>,
    pub unjudged: Vec<usize>,
    /// Why those are unjudged.
    pub doubt: Option<&'static str>,
}

pub struct Trials<'a, 'c, 'r> {
    runner: &'a mut Runner<'c>,
    cells: &'a Cells,
    order: &'a Order,
    ranges: &'a mut Ranges<'r>,
    /// The differing cells that are not yet known to be permitted.
    open: Vec<usize>,
    /// Whether each run also takes the atomics in another order.
    is_shuffled: bool,
    /// The runs that have been started, and those of them that did not end.
    started: u64,
    endless: usize,
}

enum Run {
    Values(Vec<u64>),
    /// No step of the kernel has such errors.
    Needless,
    Endless,
}

impl<'a, 'c, 'r> Trials<'a, 'c, 'r> {
    pub fn new(
        runner: &'a mut Runner<'c>,
        cells: &'a Cells,
        order: &'a Order,
        ranges: &'a mut Ranges<'r>,
    ) -> Self {
        let open = ranges.differing().filter(|&cell| !order.decides(cell)).collect();
        Self { runner, cells, order, ranges, open, is_shuffled: false, started: 0, endless: 0 }
    }

    /// With `has_sums`, some values are sums whose terms may come in any order.
    pub fn rule(mut self, has_sums: bool) -> Result<Outliers, String> {
        self.is_shuffled = has_sums;
        let (start, mut stalled, mut needless) = (Instant::now(), 0, 0);
        let (mut wrong, mut is_measured) = (self.count_wrong(), false);
        for number in 0..MOST_RUNS {
            let has_opened = number >= OPENING.len() as u64;
            let is_final = match wrong {
                0 => has_opened || self.open.is_empty(),
                1..=FEW => number >= LEAST_RUNS && start.elapsed() > EXTRA_TIME,
                _ => has_opened && stalled >= STALLED_RUNS,
            };
            // The first two runs have every kind of error between them.
            if is_final || (number, needless) == (2, 2) || self.endless >= FACTORS.len() {
                break;
            }
            let later = Some(if number % 4 == 0 { Signs::ByFunction } else { Signs::Random });
            let signs = OPENING.get(number as usize).copied().unwrap_or(later);
            let factor = FACTORS[self.endless];
            match self.run(signs.map_or(Errors::None, |signs| Errors::Magnified { factor, signs }))? {
                Run::Values(values) => {
                    is_measured |= signs.is_some();
                    self.ranges.widen(&values);
                }
                Run::Needless => needless += 1,
                Run::Endless => self.endless += 1,
            }
            let before = std::mem::replace(&mut wrong, self.count_wrong());
            stalled = if wrong * 16 > before * 15 { stalled + 1 } else { 0 };
        }
        if !is_measured && self.endless > 0 {
            let doubt =
                Some("the kernel does not end once its results have the errors that a device may make");
            self.count_wrong();
            return Ok(Outliers { wrong: Vec::new(), unjudged: self.open, doubt });
        }
        let failures = if wrong > 0 && is_measured { self.run_controls(wrong)? } else { Vec::new() };
        Ok(self.conclude(&failures))
    }

    fn count_wrong(&mut self) -> usize {
        self.open.retain(|&cell| self.ranges.status(cell) != Status::Permitted);
        self.open.iter().filter(|&&cell| self.ranges.status(cell) == Status::Wrong).count()
    }

    fn run(&mut self, errors: Errors) -> Result<Run, String> {
        let seed = self.started;
        self.started += 1;
        // Both runs of each pair of opposite signs must not get the same treatment every time.
        let subnormals =
            if (seed + seed / 16).is_multiple_of(2) { Subnormals::Kept } else { Subnormals::Flushed };
        let may_flush = self.runner.case.request.may_flush;
        let Some(program) =
            self.runner.launch().perturbed(Perturbation { seed, errors, subnormals, may_flush })?
        else {
            return Ok(Run::Needless);
        };
        let order =
            (self.is_shuffled && errors != Errors::None).then_some(seed).or(self.runner.options.order);
        if !self.runner.run(&program, Options { order, ..self.runner.options }) {
            return Ok(Run::Endless);
        }
        let values = self.cells.canonical(self.cells.simulated(&self.runner.case.memories));
        Ok(Run::Values(self.order.sorted(self.cells, values)))
    }

    /// For each object, what the controls have wrong.
    fn run_controls(&mut self, wrong: usize) -> Result<Vec<Failures>, String> {
        let (start, mut failures, mut controls) =
            (Instant::now(), vec![Failures::default(); self.runner.case.memories.len()], 0);
        while controls < LEAST_CONTROLS
            || (wrong <= FEW && controls < MOST_RUNS && start.elapsed() < EXTRA_TIME)
        {
            let values = match self.run(Errors::Typical)? {
                Run::Values(values) => values,
                Run::Needless => self.ranges.reference.clone(),
                Run::Endless => break,
            };
            for (cell, &value) in values.iter().enumerate() {
                let is_wrong = value != self.ranges.reference[cell]
                    && self.ranges.status_of(cell, value) == Status::Wrong;
                if is_wrong && !self.order.decides(cell) {
                    let Failures { count, farthest } = &mut failures[self.cells.part(cell).memory];
                    *count += 1.0;
                    *farthest = farthest.max(self.ranges.relative_deviation(cell, value));
                }
            }
            self.ranges.widen(&values);
            controls += 1;
        }
        Ok(failures
            .into_iter()
            .map(|it| Failures { count: it.count / controls.max(1) as f64, ..it })
            .collect())
    }

    /// Sorts the open cells. A few wrong values prove nothing in an object where controls fail as badly, or among many
    /// that move too far to be judged.
    fn conclude(mut self, failures: &[Failures]) -> Outliers {
        self.count_wrong();
        let (memory_of, is_wrong) =
            (|cell| self.cells.part(cell).memory, |cell| self.ranges.status(cell) == Status::Wrong);
        let mut counts = vec![[0.0; 2]; self.runner.case.memories.len()];
        self.open.iter().for_each(|&cell| counts[memory_of(cell)][usize::from(is_wrong(cell))] += 1.0);
        let is_chance = |cell: usize| {
            let [unjudged, wrong] = counts[memory_of(cell)];
            let Failures { count, farthest } = failures.get(memory_of(cell)).copied().unwrap_or_default();
            let deviation = self.ranges.relative_deviation(cell, self.ranges.device[cell]);
            let is_like_controls = deviation <= (FAR_BEYOND_CONTROLS * farthest).max(SLIGHT);
            (count > 0.0 && wrong <= 4.0 * count + 4.0 && is_like_controls) || 8.0 * wrong <= unjudged
        };
        let (wrong, unjudged): (Vec<_>, Vec<_>) =
            self.open.iter().partition(|&&cell| is_wrong(cell) && !is_chance(cell));
        let doubt = (!unjudged.is_empty())
            .then_some("the errors that a device may make can change them to almost anything");
        Outliers { wrong, unjudged, doubt }
    }
}
