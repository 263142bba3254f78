//! The steps of a judgement: compare bytes, find the values, and then explain what differs by unset bytes, by the
//! order of atomics, by rounding, and by the size of the work-groups.

use std::ops::Range;
use std::time::{Duration, Instant};

use clscope_engine::{GlobalAtomics, Outcome, Program, StoreLog, StoreRecorder};
use clscope_verdict::{Comparison, Findings};

use crate::case::{Case, Memory, Runner, joined, stored};
use crate::cells::{Cells, Evidence};
use crate::layout::Layout;
use crate::order::Order;
use crate::ranges::Ranges;
use crate::rounding::Trials;
use crate::worst::Describer;
use crate::{arbitrary, bytes, group_size};

/// In how many orders a launch is run at first, and before any of its values is called wrong.
const ORDERS: [u64; 2] = [4, 32];
/// Atomics may send values anywhere in an object, so one of up to this size, or this many times its stored bytes, is
/// compared whole.
const WHOLE_OBJECT: usize = 4 << 20;
const WHOLE_OBJECT_FACTOR: usize = 4;
/// A run with errors or in another order gets the least time, and a multiple of what the plain one took.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE_FACTOR: u32 = 50;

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
    let mut judge = Judge { runner, layouts: &layouts, results, findings, blank: blank.clone() };
    judge.judge().unwrap_or_else(|obstacle| Comparison { obstacle: Some(obstacle), ..blank })
}

struct Judge<'a> {
    runner: Runner<'a>,
    layouts: &'a [Layout<'a>],
    results: &'a [Option<&'a [u8]>],
    findings: Findings,
    /// The comparison of a launch in which nothing differs.
    blank: Comparison,
}

fn fails(comparison: &Comparison) -> bool {
    comparison.wrong > 0 || 2 * comparison.unjudged > comparison.stored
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
            case.request.free_group_size.filter(|_| recorder.sees_groups() && fails(&comparison))
        {
            let may_depend = is_sample || group_size::choose(&mut self.runner, self.results, most);
            if may_depend && self.runner.range != case.range {
                comparison = self.compare(&recorder)?;
            }
            if may_depend && fails(&comparison) {
                let obstacle = "the results may depend on the size of the work-groups, which the program left to the driver";
                comparison.obstacle = Some(obstacle.to_owned());
            }
        }
        let flaw = match recorder.atomics() {
            GlobalAtomics::Absent if comparison.values == 0 => {
                Some("a sample of its work-groups stored nothing")
            }
            GlobalAtomics::Blind | GlobalAtomics::Used if 2 * comparison.unjudged >= comparison.stored => {
                Some("all its work-groups add to the results through atomics")
            }
            GlobalAtomics::Used if fails(&comparison) => {
                Some("its work-groups depend on each other through atomics")
            }
            _ => None,
        };
        if let Some(flaw) = flaw.filter(|_| is_sample) {
            comparison.obstacle =
                Some(format!("the launch is too long to repeat whole within --budget, and {flaw}"));
        }
        Ok(comparison)
    }

    /// Runs the launch with its stores noted, and judges the device's values by that run.
    fn compare(&mut self, recorder: &StoreRecorder) -> Result<Comparison, String> {
        let start = Instant::now();
        let (outcome, log) = self.runner.record(recorder);
        if outcome.aborted {
            return Err("the launch did not end when it was run again".to_owned());
        }
        self.runner.patience = Some(LEAST_PATIENCE + PATIENCE_FACTOR * start.elapsed());
        let (memories, is_sample) = (&self.runner.case.memories, self.blank.sample.is_some());
        let interference = self.interference(&outcome, &log);
        let mut cells = self.cells(recorder, &outcome, &log);
        // The groups that a sample leaves out may have made atomic updates to the same cells.
        let is_shared = |cell| is_sample && cells.part(cell).store.is_some_and(|store| store.is_atomic);
        let mut marks: Vec<_> = (0..cells.len()).map(is_shared).collect();
        let shared = marks.iter().filter(|&&is_shared| is_shared).count() as u64;
        let mut raw = [cells.simulated(memories), cells.within(self.results)];
        if (0..cells.len()).any(|cell| raw[0][cell] != raw[1][cell] && !marks[cell]) {
            arbitrary::mark_addresses(memories, &cells, &raw[0], &mut marks);
            if self.findings != Findings::Faulty {
                arbitrary::mark_unset(&mut self.runner, &cells, &raw[0], &mut marks);
            }
        }
        arbitrary::remove(&mut cells.cells, &marks);
        raw.iter_mut().for_each(|values| arbitrary::remove(values, &marks));

        let stored =
            shared + (0..cells.len()).filter(|&cell| cells.part(cell).store.is_some()).count() as u64;
        let differing = raw[0].iter().zip(&raw[1]).filter(|(ours, theirs)| ours != theirs).count() as u64;
        let values = if is_sample { stored } else { self.blank.values.max(stored).max(differing) };
        let mut comparison = Comparison { values, stored, differing, ..self.blank.clone() };
        if differing > 0 {
            let values = raw.map(|values| cells.canonical(values));
            let has_orders = recorder.has_atomics() || self.findings == Findings::Suppressed;
            for &count in if has_orders { &ORDERS[..] } else { &[0] } {
                let order = Order::find(&mut self.runner, &cells, &values[0], count);
                comparison = self.explain(&cells, &log, &values, &order, comparison)?;
                if comparison.wrong == 0 {
                    break;
                }
            }
        }
        if shared > 0 {
            comparison.unjudged += shared;
            comparison
                .doubt
                .get_or_insert_with(|| "the work-groups that were left out update them too".to_owned());
        }
        Ok(Comparison { obstacle: interference.filter(|_| fails(&comparison)), ..comparison })
    }

    /// Says how the device's work-items may have read other inputs than the simulator's did, if they may have.
    fn interference(&self, outcome: &Outcome, log: &StoreLog) -> Option<String> {
        let mut exposed =
            self.compared().filter(|(_, memory, _)| memory.is_concurrent || self.blank.sample.is_some());
        exposed.find_map(|(position, memory, result)| {
            let name = self.layouts[position].argument(bytes::changed_input(memory, result, (outcome, log))?);
            Some(match memory.is_concurrent {
                true => format!("the host or another command changed `{name}` while the launch was reading it"),
                false => format!(
                    "the launch is too long to repeat whole within --budget, and its work-groups read parts of `{name}` \
                     that others write, which is a data race unless atomics order them"
                ),
            })
        })
    }

    /// The cells that a run has stored, and those in which the device differs from it.
    fn cells(&self, recorder: &StoreRecorder, outcome: &Outcome, log: &StoreLog) -> Cells {
        let (mut cells, is_sample) = (Cells::default(), self.blank.sample.is_some());
        for (position, memory, result) in self.compared() {
            let stores = bytes::footprint(outcome, memory).into_iter().flat_map(stored);
            let mut ranges: Vec<_> = stores.map(|range| bytes::within(memory, range)).collect();
            let bytes: usize = ranges.iter().map(Range::len).sum();
            if !is_sample && !memory.is_concurrent {
                ranges.extend(bytes::differences(memory, result).0);
                if recorder.has_atomics()
                    && bytes > 0
                    && memory.size() <= WHOLE_OBJECT.max(WHOLE_OBJECT_FACTOR * bytes)
                {
                    ranges.push(0..memory.size());
                }
            }
            let layout = &self.layouts[position];
            cells.add(
                &Evidence { position, memory, layout, stores: recorder.stores(), log },
                &joined(ranges, 0),
            );
        }
        cells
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

        let (module, layouts) = (self.runner.program.module(), self.layouts);
        let describer = Describer { module, layouts, cells, ranges: &ranges, unsorted: [reference, device] };
        let (wrong, worst) = describer.wrong(&by_rounding.wrong, &order.sets, &by_order.misplaced);
        let doubt = (!by_order.unjudged.is_empty())
            .then_some("they depend on the order of the atomics in a way that follows no known rule");
        let unjudged = [by_rounding.unjudged, by_order.unjudged].concat();
        Ok(Comparison {
            wrong,
            unjudged: unjudged.len() as u64,
            is_reordered: by_order.is_reordered,
            doubt: by_rounding.doubt.or(doubt).map(str::to_owned),
            worst: if wrong > 0 { worst } else { describer.unjudged(&unjudged) },
            ..counts
        })
    }
}
