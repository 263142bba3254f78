//! The steps of a judgement: compare bytes, find the values, and then explain what differs by unset bytes, by the
//! order of atomics, by rounding, and by the size of the work-groups.

use std::ops::Range;
use std::time::{Duration, Instant};

use clscope_engine::{GlobalAtomics, Outcome, Program, StoreLog, StoreRecorder};
use clscope_verdict::{Comparison, Findings};

use crate::case::{Case, Memory, Runner};
use crate::cells::{Cell, Cells, Evidence};
use crate::layout::Layout;
use crate::order::Order;
use crate::ranges::Ranges;
use crate::rounding::Trials;
use crate::selection::{self, Selection};
use crate::worst::Describer;
use crate::{arbitrary, bytes, excerpt, group_size, placement};

/// In how many orders a launch is run at first, and before any of its values is called wrong.
const ORDERS: [u64; 2] = [4, 32];
/// The order of atomics may move a value anywhere, so such a launch is judged in one portion, of at most this size.
const LARGEST_REORDERED: usize = 8 * selection::PORTION;
/// A run with errors or in another order gets the least time, and a multiple of what the plain one took.
const LEAST_TIME_LIMIT: Duration = Duration::from_secs(2);
const TIME_LIMIT_FACTOR: u32 = 50;
const TOO_LONG: &str = "the launch is too long to repeat whole within --budget";

/// Compares a device's results with those that the checked run of `case` has just left. `results` has the contents
/// of each of the case's objects, where they are known. The objects are left with the results of some other run.
pub fn judge(case: &Case, program: &Program, results: &[Option<&[u8]>], findings: Findings) -> Comparison {
    let runner = Runner::new(case, program);
    let layouts: Vec<_> = case.memories.iter().map(|memory| Layout::new(&runner.launch(), memory)).collect();
    let writable: Vec<_> = case.memories.iter().map(|memory| case.is_writable(memory)).collect();
    let counted = (0..layouts.len()).filter(|&position| writable[position] && results[position].is_some());
    let values = counted.map(|position| layouts[position].writable_values()).sum();
    let blank = Comparison { values, sample: case.sample(), writable, ..Comparison::default() };
    if !case.is_finished {
        let obstacle =
            "the launch takes too long on the simulator, and no sample of its work-groups can stand for it";
        return Comparison { obstacle: Some(obstacle.to_owned()), ..blank };
    }
    let mut judge =
        Judge { runner, layouts: &layouts, results, findings, blank: blank.clone(), first_wrong: None };
    judge.judge().unwrap_or_else(|obstacle| Comparison { obstacle: Some(obstacle), ..blank })
}

struct Judge<'a> {
    runner: Runner<'a>,
    layouts: &'a [Layout<'a>],
    results: &'a [Option<&'a [u8]>],
    findings: Findings,
    /// The comparison of a launch in which nothing differs.
    blank: Comparison,
    /// The first value that the kernel stores and that the device has wrong: its object's position, and its bytes.
    first_wrong: Option<(usize, Range<usize>)>,
}

impl<'a> Judge<'a> {
    fn compared(&self) -> impl Iterator<Item = (usize, &'a Memory, &'a [u8])> + use<'a> {
        let objects = self.runner.case.memories.iter().zip(self.results).enumerate();
        objects.filter_map(|(position, (memory, result))| Some((position, memory, (*result)?)))
    }

    fn judge(&mut self) -> Result<Comparison, String> {
        let (case, is_sample) = (self.runner.case, self.blank.sample.is_some());
        if self.compared().next().is_none()
            || !is_sample && bytes::differing_bytes(&case.memories, self.results) == 0
        {
            return Ok(self.blank.clone());
        }
        let recorder = self.runner.recorder()?;
        if recorder.has_atomics() || self.findings != Findings::Clean {
            // Runs that are to agree with each other need one order.
            self.runner.options.threads = 1;
        }
        let mut comparison = self.compare(&recorder)?;
        if let Some(most) =
            case.request.free_group_size.filter(|_| recorder.sees_groups() && comparison.fails())
        {
            let may_depend = is_sample || group_size::choose(&mut self.runner, self.results, most);
            if may_depend && self.runner.range != case.range {
                comparison = self.compare(&recorder)?;
            }
            if may_depend && comparison.fails() {
                let obstacle = "the results may depend on the size of the work-groups, which the program left to the driver";
                comparison.obstacle = Some(obstacle.to_owned());
            }
        }
        if let Some(size) =
            case.unmatched_sub_group_size().filter(|_| recorder.sees_sub_groups() && comparison.fails())
        {
            comparison.obstacle = Some(format!(
                "the kernel uses sub-groups, and the simulator has none of the device's size, {size}"
            ));
        }
        let flaw = match recorder.atomics() {
            GlobalAtomics::Absent if comparison.values == 0 => {
                Some("a sample of its work-groups stored nothing")
            }
            GlobalAtomics::UpdatesOnly | GlobalAtomics::ResultsUsed
                if 2 * comparison.unjudged >= comparison.stored =>
            {
                Some("all its work-groups add to the results through atomics")
            }
            GlobalAtomics::ResultsUsed if comparison.fails() => {
                Some("its work-groups depend on each other through atomics")
            }
            _ => None,
        };
        if let Some(flaw) = flaw.filter(|_| is_sample) {
            comparison.obstacle = Some(format!("{TOO_LONG}, and {flaw}"));
        }
        let is_devices_fault =
            comparison.wrong > 0 && comparison.obstacle.is_none() && self.findings == Findings::Clean;
        if let Some((position, bytes)) = self.first_wrong.clone().filter(|_| is_devices_fault) {
            let address = case.memories[position].address(bytes.start);
            if placement::decides(&mut self.runner, position, bytes) {
                let obstacle =
                    "the results depend on the addresses of the buffers, which each device chooses";
                comparison.obstacle = Some(obstacle.to_owned());
            } else if case.request.wants_excerpt {
                comparison.excerpt = excerpt::find(&mut self.runner, recorder, address);
            }
        }
        Ok(comparison)
    }

    fn record(&mut self, recorder: &StoreRecorder) -> Result<(Outcome, StoreLog), String> {
        let start = Instant::now();
        let (outcome, log) = self.runner.record(recorder);
        self.runner.time_limit = Some(LEAST_TIME_LIMIT + TIME_LIMIT_FACTOR * start.elapsed());
        if outcome.aborted {
            Err("the launch did not end when it was run again".to_owned())
        } else {
            Ok((outcome, log))
        }
    }

    /// Runs the launch with its stores noted, and judges the device's values by that run.
    fn compare(&mut self, recorder: &StoreRecorder) -> Result<Comparison, String> {
        let (outcome, mut log) = self.record(recorder)?;
        let (foreign, interference) = self.interference(&outcome, &log);
        let selection = selection::select(self.runner.case, self.results, &outcome, recorder.has_atomics());
        let has_orders = recorder.has_atomics() || self.findings == Findings::Suppressed;
        if has_orders && selection::size(&selection) > LARGEST_REORDERED {
            let most = LARGEST_REORDERED >> 20;
            return Err(format!(
                "the results differ, and over {most} MiB of them may depend on the order of atomics"
            ));
        }
        let portions =
            selection::portions(selection, if has_orders { LARGEST_REORDERED } else { selection::PORTION });
        let (mut total, mut has_run) = (Comparison { skipped: foreign, ..self.blank.clone() }, false);
        for portion in portions {
            if has_run {
                log = self.record(recorder)?.1;
            }
            let cells = self.cells(recorder, &log, &portion);
            let comparison = self.compare_cells(cells, &log, has_orders)?;
            has_run = comparison.differing + comparison.skipped > 0;
            total.add(comparison);
        }
        total.values = if total.sample.is_some() {
            total.stored
        } else {
            total.values.max(total.stored).max(total.differing)
        };
        if total.fails() {
            total.obstacle = total.obstacle.or(interference);
        }
        Ok(total)
    }

    /// How many words something other than the launch has changed on the device, and if that or a work-group outside
    /// the sample may have misled the comparison, how.
    fn interference(&self, outcome: &Outcome, log: &StoreLog) -> (u64, Option<String>) {
        let (mut foreign, mut reason) = (0, None);
        for (position, memory, result) in self.compared() {
            let name = |offset| self.layouts[position].argument(offset);
            if self.blank.sample.is_some() {
                let Some(name) = bytes::changed_input(memory, result, (outcome, log)).map(name) else {
                    continue;
                };
                reason = Some(format!(
                    "{TOO_LONG}, and its work-groups read parts of `{name}` that something else writes, which is a data \
                     race unless atomics order them"
                ));
            } else if memory.is_concurrent
                && let words @ 1.. = bytes::foreign_words(memory, result, log)
            {
                foreign += words;
                reason = Some(format!("the host or another command changed `{}` during the launch", name(0)));
            }
        }
        (foreign, reason)
    }

    fn cells(&self, recorder: &StoreRecorder, log: &StoreLog, selection: &Selection) -> Cells {
        let mut cells = Cells::default();
        for ranges in selection.chunk_by(|first, second| first.0 == second.0) {
            let position = ranges[0].0;
            let (memory, layout) = (&self.runner.case.memories[position], &self.layouts[position]);
            let evidence = Evidence { position, memory, layout, stores: recorder.stores(), log };
            cells.add(&evidence, ranges.iter().map(|(_, range)| range.clone()));
        }
        cells
    }

    /// Judges the device's values in some cells by those that the simulator holds now.
    fn compare_cells(
        &mut self,
        mut cells: Cells,
        log: &StoreLog,
        has_orders: bool,
    ) -> Result<Comparison, String> {
        let (memories, is_sample) = (&self.runner.case.memories, self.blank.sample.is_some());
        let mut raw = [cells.simulated(memories), cells.within(self.results)];
        let stored = (0..cells.len()).filter(|&cell| cells.part(cell).store.is_some()).count() as u64;
        // The groups that a sample leaves out may have made atomic updates to the same cells.
        let is_shared =
            |cell| is_sample && cells.part(cell).store.is_some_and(|store| store.atomic.is_some());
        let mut marks: Vec<_> = (0..cells.len()).map(is_shared).collect();
        let shared = marks.iter().filter(|&&is_shared| is_shared).count() as u64;
        let count_differing = |marks: &[bool]| {
            (0..cells.len()).filter(|&cell| raw[0][cell] != raw[1][cell] && !marks[cell]).count() as u64
        };
        let unequal = count_differing(&marks);
        if unequal > 0 {
            arbitrary::mark_addresses(memories, &cells, &raw[0], &mut marks);
            if self.findings != Findings::Faulty {
                arbitrary::mark_unset(&mut self.runner, &cells, &raw[0], &mut marks);
            }
        }
        let differing = count_differing(&marks);
        arbitrary::remove(&mut cells.cells, &marks);
        raw.iter_mut().for_each(|values| arbitrary::remove(values, &marks));

        let mut comparison =
            Comparison { stored, differing, skipped: unequal - differing, ..Comparison::default() };
        if differing > 0 {
            let values = raw.map(|values| cells.canonical(values));
            for &count in if has_orders { &ORDERS[..] } else { &[0] } {
                let order = Order::find(&mut self.runner, &cells, [&values[0], &values[1]], count);
                comparison = self.explain(&cells, log, &values, &order, comparison)?;
                if comparison.wrong == 0 {
                    break;
                } else if has_orders && order.runs.is_empty() {
                    comparison.obstacle = Some(
                        "the results differ, and the launch does not end in any other order of its atomics"
                            .to_owned(),
                    );
                    break;
                }
            }
        }
        let doubt = (shared > 0).then(|| "the work-groups that were left out update them too".to_owned());
        comparison.add(Comparison { unjudged: shared, doubt, ..Comparison::default() });
        Ok(comparison)
    }

    fn explain(
        &mut self,
        cells: &Cells,
        log: &StoreLog,
        [reference, device]: &[Vec<u64>; 2],
        order: &Order,
        counts: Comparison,
    ) -> Result<Comparison, String> {
        let mut ranges =
            Ranges::new(cells, order.sorted(cells, reference.clone()), order.sorted(cells, device.clone()));
        // What a race does to a sum is not permitted.
        let has_sums = order.has_sums && self.findings != Findings::Faulty;
        for run in order.runs.iter().filter(|_| has_sums) {
            ranges.widen(&order.sorted(cells, run.clone()));
        }
        let by_order = order.rule(&mut self.runner, cells, log, [reference, device]);
        let by_rounding = Trials::new(&mut self.runner, cells, order, &mut ranges).rule(has_sums)?;
        let first_wrong = by_rounding.wrong.iter().find(|&&cell| cells.part(cell).store.is_some());
        let place = |&cell: &usize| {
            let Cell { offset, number, .. } = cells.cells[cell];
            (cells.part(cell).memory, offset..offset + number.size())
        };
        self.first_wrong = self.first_wrong.take().or(first_wrong.map(place));

        let (module, layouts) = (self.runner.program.module(), self.layouts);
        let describer = Describer { module, layouts, cells, ranges: &ranges, unsorted: [reference, device] };
        let (wrong, worst) = describer.wrong(&by_rounding.wrong, &order.sets, &by_order.misplaced);
        let doubt = (!by_order.unjudged.is_empty())
            .then_some("they depend on the order of the atomics in a way that follows no known rule");
        let unjudged = [by_rounding.unjudged, by_order.unjudged].concat();
        Ok(Comparison {
            unjudged_object: describer.unjudged_object(&unjudged),
            wrong: wrong.min(counts.differing),
            unjudged: unjudged.len() as u64,
            is_reordered: by_order.is_reordered,
            doubt: by_rounding.doubt.or(doubt).map(str::to_owned),
            worst: if wrong > 0 { worst } else { describer.unjudged(&unjudged) },
            ..counts
        })
    }
}
