//! Judges cells that hold the value of whichever work-item won: the last to exchange, or the first to claim a place.
//!
//! A device's winner must be one of the values that the work-items *offer*. For an atomic exchange those are noted in
//! any run. For a plain store they are noted in a run in which every work-item takes itself for the first.

use clscope_engine::StoreLog;
use rustc_hash::FxHashMap;

use super::multiset::differing;
use crate::case::Runner;
use crate::cells::{Cells, Part};

pub struct Winners<'a, 'c> {
    pub runner: &'a mut Runner<'c>,
    pub cells: &'a Cells,
    pub runs: &'a [Vec<u64>],
    pub reference: &'a [u64],
    /// The stores of an ordinary run.
    pub log: &'a StoreLog,
    /// Those of the other kind of run, once that has been tried.
    pub each_first: Option<Option<StoreLog>>,
}

impl Winners<'_, '_> {
    /// The cells of a part in which the device's values are wrong, and those that cannot be judged.
    pub fn judge(&mut self, part: &[u32], device: &[u64]) -> [Vec<usize>; 2] {
        let Self { cells, runs, reference, .. } = *self;
        let (Part { memory, store, store_index, .. }, case) =
            (cells.part(part[0] as usize), self.runner.case);
        let is_new = |&cell: &usize| runs.iter().all(|run| run[cell] != device[cell]);
        let mut open: Vec<_> = differing(part, [reference, device]).filter(is_new).collect();
        let Some((store, index)) = store.zip(store_index).filter(|_| !open.is_empty()) else {
            return [Vec::new(), open];
        };
        let log = match store.atomic.is_some() {
            true => Some(self.log),
            false => self.each_first.get_or_insert_with(|| self.runner.record_each_first()).as_ref(),
        };
        let Some(log) = log else { return [Vec::new(), open] };

        let is_offered = |values: &[u64], cell: usize| {
            log.was_offered(case.memories[memory].address(cells.cells[cell].offset), values[cell])
        };
        // The cells whose values were not offered that often, for any place.
        let excess = |values: &[u64]| {
            let mut counts = FxHashMap::<u64, usize>::default();
            let is_excess = |&cell: &usize| {
                *counts.entry(values[cell]).and_modify(|count| *count += 1).or_insert(1)
                    > log.times_offered(index, values[cell])
            };
            part.iter().map(|&cell| cell as usize).filter(is_excess).collect::<Vec<_>>()
        };
        // The offers are taken to be all that can win only if they cover the winners of every run.
        let mut wrong = Vec::new();
        let mut is_covered =
            runs.iter().all(|run| differing(part, [reference, run]).all(|cell| is_offered(run, cell)));
        if !is_covered && store.atomic.is_none() && runs.iter().all(|run| excess(run).is_empty()) {
            (wrong, open) =
                excess(device).into_iter().partition(|&cell| log.times_offered(index, device[cell]) > 0);
            is_covered = true;
        } else {
            open.retain(|&cell| !is_offered(device, cell));
        }
        // Rounding could change what the work-items offer.
        if is_covered && !open.is_empty() && log.has_all_offers() && self.runner.is_exact() {
            wrong.append(&mut open);
        }
        [wrong, open]
    }
}
