//! The steps of a judgement: compare bytes, find the values, and then explain what differs by unset bytes, by the
//! order of atomics, by rounding, and by the size of the work-groups.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clscope_engine::{GlobalAtomics, Junk, NdRange, Options, Outcome, Program, StoreLog, StoreRecorder};
use clscope_verdict::{Comparison, Findings};

use crate::case::{Case, Memory, Runner, joined, stored};
use crate::cells::{Cells, Evidence};
use crate::layout::Layout;
use crate::order::Order;
use crate::ranges::Ranges;
use crate::rounding::Trials;
use crate::worst::Describer;

/// Memory is compared in blocks of this size, so that no value lies in two.
const BLOCK: usize = 128;
/// In how many orders a launch is run at first, and before any of its values is called wrong.
const ORDERS: [u64; 2] = [4, 32];
/// Atomics may send values anywhere in an object, so one of up to this size, or this many times its stored bytes, is
/// compared whole.
const WHOLE_OBJECT: usize = 4 << 20;
const WHOLE_OBJECT_FACTOR: usize = 4;
/// A run with errors or in another order gets the least time, and a multiple of what the plain one took.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE_FACTOR: u32 = 50;
/// How long other sizes of work-groups are tried.
const GROUP_SIZE_TIME: Duration = Duration::from_secs(10);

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

/// The blocks of an object in which the simulator's memory now differs from `result`, and how many bytes do.
fn differences(memory: &Memory, result: &[u8]) -> (Vec<Range<usize>>, usize) {
    let (mut ranges, mut count, mut buffer) = (Vec::<Range<usize>>::new(), 0, vec![0; BLOCK << 9]);
    for (theirs, start) in result.chunks(buffer.len()).zip((0..).step_by(buffer.len())) {
        let ours = &mut buffer[..theirs.len()];
        memory.read(start, ours);
        let blocks = ours.chunks(BLOCK).zip(theirs.chunks(BLOCK)).zip((start..).step_by(BLOCK));
        for ((ours, theirs), start) in blocks.filter(|((ours, theirs), _)| ours != theirs) {
            count += ours.iter().zip(theirs).filter(|(ours, theirs)| ours != theirs).count();
            match ranges.last_mut().filter(|last| last.end == start) {
                Some(last) => last.end += ours.len(),
                None => ranges.push(start..start + ours.len()),
            }
        }
    }
    (ranges, count)
}

impl<'a> Judge<'a> {
    fn compared(&self) -> impl Iterator<Item = (usize, &'a Memory, &'a [u8])> + use<'a> {
        let objects = self.runner.case.memories.iter().zip(self.results).enumerate();
        objects.filter_map(|(position, (memory, result))| Some((position, memory, (*result)?)))
    }

    fn differing_bytes(&self) -> usize {
        self.compared().map(|(_, memory, result)| differences(memory, result).1).sum()
    }

    fn judge(&mut self) -> Result<Comparison, String> {
        let is_sample = self.blank.sample.is_some();
        if !is_sample && self.differing_bytes() == 0 {
            return Ok(self.blank.clone());
        }
        let recorder = self.runner.recorder()?;
        if recorder.has_atomics() || self.findings != Findings::Clean {
            self.runner.options.threads = 1;
        }
        let mut comparison = self.compare(&recorder)?;
        let fails = |it: &Comparison| it.wrong > 0 || 2 * it.unjudged > it.stored;
        if let Some(most) =
            self.runner.case.request.free_group_size.filter(|_| recorder.sees_groups() && fails(&comparison))
        {
            if is_sample || self.choose_group_size(most) {
                comparison = if is_sample { comparison } else { self.compare(&recorder)? };
                let obstacle =
                    "the results depend on the size of the work-groups, which the program left to the driver";
                comparison.obstacle = fails(&comparison).then(|| obstacle.to_owned());
            }
        }
        if is_sample
            && (comparison.values == 0 || recorder.atomics() == GlobalAtomics::Used && fails(&comparison))
        {
            let obstacle = match recorder.atomics() {
                GlobalAtomics::Absent => {
                    "the launch is too long to repeat whole, and a sample of its work-groups stored nothing"
                }
                _ => {
                    "the launch is too long to repeat whole, and its work-groups depend on each other through atomics"
                }
            };
            comparison.obstacle = Some(obstacle.to_owned());
        }
        Ok(comparison)
    }

    /// Takes the size of work-groups whose results are nearest to the device's, of those with up to `most`
    /// work-items. Returns whether the results depend on that size.
    fn choose_group_size(&mut self, most: u64) -> bool {
        let (own, start) = (self.runner.range, Instant::now());
        let divisors = |axis: usize| {
            (1..=most.min(own.global[axis])).filter(move |&size| own.global[axis].is_multiple_of(size))
        };
        let sizes =
            divisors(0).flat_map(|x| divisors(1).flat_map(move |y| divisors(2).map(move |z| [x, y, z])));
        let mut sizes: Vec<_> =
            sizes.filter(|local| local.iter().product::<u64>() <= most && *local != own.local).collect();
        // Drivers like long rows.
        sizes.sort_by_key(|local| (local[2], local[1], u64::MAX - local[0]));
        let mut tried = Vec::new();
        for local in [own.local].into_iter().chain(sizes) {
            self.runner.range = NdRange { local, ..own };
            if self.runner.run(self.runner.program, self.runner.options) {
                tried.push((self.differing_bytes(), local));
            }
            if tried.last().is_some_and(|&(bytes, _)| bytes == 0)
                || (tried.len() > 1 && start.elapsed() > GROUP_SIZE_TIME)
            {
                break;
            }
        }
        self.runner.range.local =
            tried.iter().min_by_key(|(bytes, _)| bytes).map_or(own.local, |&(_, local)| local);
        tried.iter().any(|&(bytes, _)| bytes != tried[0].0)
    }

    fn compare(&mut self, recorder: &StoreRecorder) -> Result<Comparison, String> {
        let start = Instant::now();
        let (outcome, log) = self.runner.record(recorder);
        if outcome.aborted {
            return Err("the launch did not end when it was run again".to_owned());
        }
        self.runner.patience = Some(LEAST_PATIENCE + PATIENCE_FACTOR * start.elapsed());
        let mut cells = self.cells(recorder, &outcome, &log);
        let mut raw = [cells.simulated(&self.runner.case.memories), cells.within(self.results)];
        if raw[0] != raw[1] && self.findings != Findings::Faulty {
            self.drop_unset(&mut cells, &mut raw);
        }
        let stored = (0..cells.len()).filter(|&cell| cells.part(cell).store.is_some()).count() as u64;
        let differing = raw[0].iter().zip(&raw[1]).filter(|(ours, theirs)| ours != theirs).count() as u64;
        let values =
            if self.blank.sample.is_some() { stored } else { self.blank.values.max(stored).max(differing) };
        let counts = Comparison { values, stored, differing, ..self.blank.clone() };
        if differing == 0 {
            return Ok(counts);
        }
        let values = raw.map(|values| cells.canonical(values));
        if !recorder.has_atomics() && self.findings != Findings::Suppressed {
            return self.explain(&cells, &log, &values, &Order::default(), counts);
        }
        let mut comparison = counts.clone();
        for count in ORDERS {
            let order = Order::find(&mut self.runner, &cells, &values[0], count);
            comparison = self.explain(&cells, &log, &values, &order, counts.clone())?;
            if comparison.wrong == 0 {
                break;
            }
        }
        Ok(comparison)
    }

    /// The cells that a run has stored, and those in which the device differs from it.
    fn cells(&self, recorder: &StoreRecorder, outcome: &Outcome, log: &StoreLog) -> Cells {
        let (mut cells, is_sample) = (Cells::default(), self.blank.sample.is_some());
        for (position, memory, result) in self.compared() {
            let (window, is_own) = (&memory.binding.window, |it| Arc::ptr_eq(it, &memory.binding.allocation));
            let footprint = outcome.footprints.iter().find(|footprint| is_own(&footprint.allocation));
            let inside = |range: Range<usize>| {
                range.start.clamp(window.start, window.end) - window.start
                    ..range.end.clamp(window.start, window.end) - window.start
            };
            let mut ranges: Vec<_> = footprint.into_iter().flat_map(stored).map(inside).collect();
            let bytes: usize = ranges.iter().map(Range::len).sum();
            if !is_sample && !memory.is_concurrent {
                ranges.extend(differences(memory, result).0);
                if recorder.has_atomics()
                    && bytes > 0
                    && memory.size() <= WHOLE_OBJECT.max(WHOLE_OBJECT_FACTOR * bytes)
                {
                    ranges.push(0..memory.size());
                }
            }
            let (first, layout) = (cells.len(), &self.layouts[position]);
            cells.add(
                &Evidence { position, memory, layout, stores: recorder.stores(), log },
                &joined(ranges, 0),
            );
            if let Some(footprint) = footprint.filter(|_| is_sample) {
                // The groups that were left out may have updated these too.
                let mut own = cells.cells.split_off(first);
                let is_shared =
                    |start| footprint.atomic_written.overlap_with_range(start..start + 1).is_some();
                own.retain(|cell| !is_shared(window.start + cell.offset));
                cells.cells.extend(own);
            }
        }
        cells
    }

    /// Leaves out the cells that are copies of memory which nothing had written, such as a struct's unset members.
    /// Those change when such memory holds junk.
    fn drop_unset(&mut self, cells: &mut Cells, raw: &mut [Vec<u64>; 2]) {
        let mut is_unset = vec![false; cells.len()];
        // A byte of junk can equal the simulator's own by chance.
        for seed in 0..4 {
            if !self
                .runner
                .run(self.runner.program, Options { junk: Junk::new(Some(seed)), ..self.runner.options })
            {
                break;
            }
            let values = cells.simulated(&self.runner.case.memories);
            (0..cells.len()).for_each(|cell| is_unset[cell] |= values[cell] != raw[0][cell]);
            if !is_unset.contains(&true) {
                return;
            }
        }
        fn keep_set<T>(items: &mut Vec<T>, is_unset: &[bool]) {
            let mut flags = is_unset.iter();
            items.retain(|_| flags.next() == Some(&false));
        }
        keep_set(&mut cells.cells, &is_unset);
        raw.iter_mut().for_each(|values| keep_set(values, &is_unset));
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
        let by_order = order.rule(&self.runner, cells, log, [reference, device]);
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
