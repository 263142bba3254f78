//! Describes the worst of the values in which a device's results differ.

use clscope_ir::Module;
use clscope_verdict::{Difference, Fault, Source};

use crate::cells::Cells;
use crate::layout::Layout;
use crate::ranges::Ranges;

/// How many values are described.
const LISTED: usize = 10;
const NEGLIGIBLE: f64 = 1.0 / 1024.0;

pub struct Describer<'a> {
    pub module: &'a Module,
    pub layouts: &'a [Layout<'a>],
    pub cells: &'a Cells,
    pub ranges: &'a Ranges<'a>,
    /// The simulator's values and the device's, as they lie in memory. Those of `ranges` are sorted within each set.
    pub unsorted: [&'a [u64]; 2],
}

impl Describer<'_> {
    fn describe(&self, cell: usize, fault: Fault) -> Difference {
        let (own, part) = (self.cells.cells[cell], self.cells.part(cell));
        let source =
            part.store.map(|store| store.location).filter(|location| location.line != 0).map(|location| {
                let file = &self.module.files[location.file];
                Source {
                    file: file.name.clone(),
                    line: location.line,
                    text: file.line(location.line).map(str::to_owned),
                }
            });
        let layout = &self.layouts[part.memory];
        let argument = layout.argument(own.offset).to_owned();
        Difference {
            argument,
            place: layout.place(own.offset, own.number),
            is_integer: own.number.precision().is_none(),
            fault,
            source,
        }
    }

    fn format(&self, cell: usize, values: &[u64]) -> String {
        self.cells.cells[cell].number.format(values[cell])
    }

    /// The few cells that lie furthest from the simulator's values, worst first. Objects have their own units, so
    /// each distance is measured by the typical value of its part.
    fn furthest(&self, cells: &[usize]) -> Vec<usize> {
        let badness = |cell: usize| {
            let distance = self.ranges.deviation(cell, self.ranges.device[cell]).abs();
            if distance.is_finite() {
                distance / Some(self.ranges.typical(cell)).filter(|&size| size != 0.0).unwrap_or(1.0)
            } else {
                f64::INFINITY
            }
        };
        let mut ranked: Vec<_> = cells.iter().map(|&cell| (badness(cell), cell)).collect();
        let by_rank = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if ranked.len() > LISTED {
            ranked.select_nth_unstable_by(LISTED, by_rank);
            ranked.truncate(LISTED);
        }
        ranked.sort_unstable_by(by_rank);
        ranked.into_iter().map(|(_, cell)| cell).collect()
    }

    /// The name of an object over half of whose stored values are among the unjudged `cells`, if there is one.
    ///
    /// Noise that vanishes beside the launch's other floating-point results does not count. An object may hold nothing
    /// but rounding errors, as the imaginary part of a real signal does.
    pub fn unjudged_object(&self, cells: &[usize]) -> Option<String> {
        let is_real = |&cell: &usize| self.cells.cells[cell].number.precision().is_some();
        let largest =
            (0..self.cells.len()).filter(is_real).map(|cell| self.ranges.typical(cell)).fold(0.0, f64::max);
        let vanishes = |&cell: &usize| {
            is_real(&cell)
                && self.ranges.is_noise(cell)
                && self.ranges.deviation(cell, self.ranges.device[cell]).abs() < NEGLIGIBLE * largest
        };
        let mut balances = vec![0_i64; self.layouts.len()];
        (0..self.cells.len())
            .map(|cell| self.cells.part(cell))
            .for_each(|part| balances[part.memory] -= i64::from(part.store.is_some()));
        let counted =
            || cells.iter().filter(|&cell| !vanishes(cell) && self.cells.part(*cell).store.is_some());
        counted().for_each(|&cell| balances[self.cells.part(cell).memory] += 2);
        let &cell = counted().find(|&&cell| balances[self.cells.part(cell).memory] > 0)?;
        Some(self.layouts[self.cells.part(cell).memory].argument(self.cells.cells[cell].offset).to_owned())
    }

    pub fn unjudged(&self, cells: &[usize]) -> Vec<Difference> {
        let describe = |cell| {
            let [simulator, device] =
                [&self.ranges.reference, &self.ranges.device].map(|values| self.format(cell, values));
            self.describe(cell, Fault::Unjudged { simulator, device })
        };
        self.furthest(cells).into_iter().map(describe).collect()
    }

    /// Counts the wrong values, and describes the worst. `cells` are in order, and are those that are wrong once
    /// the `sets` have been sorted. `misplaced` are offsets and records that are wrong in any order.
    pub fn wrong(&self, cells: &[usize], sets: &[Vec<u32>], misplaced: &[usize]) -> (u64, Vec<Difference>) {
        let (mut alone, mut count, mut listed) = (vec![false; self.cells.len()], misplaced.len(), Vec::new());
        cells.iter().for_each(|&cell| alone[cell] = true);
        for set in sets {
            let shifted = set.iter().filter(|&&cell| std::mem::take(&mut alone[cell as usize])).count();
            if shifted > 0 {
                // One lost value shifts all those that are sorted after it.
                let [missing, surplus] = self.unmatched(set);
                count += missing.len().max(surplus.len()).max(1);
                listed.extend(self.in_set(set, &missing, 0).chain(self.in_set(set, &surplus, 1)));
            }
        }
        let mismatched = |&cell: &usize| {
            self.describe(cell, Fault::Mismatched { value: self.format(cell, self.unsorted[1]) })
        };
        listed.extend(misplaced.iter().take(LISTED).map(mismatched));

        let alone: Vec<_> = cells.iter().copied().filter(|&cell| alone[cell]).collect();
        let mut worst: Vec<_> = self.furthest(&alone).into_iter().map(|cell| self.outside(cell)).collect();
        worst.truncate(LISTED - listed.len().min(LISTED / 2));
        worst.extend(listed);
        worst.truncate(LISTED);
        ((count + alone.len()) as u64, worst)
    }

    fn outside(&self, cell: usize) -> Difference {
        let (number, limits) = (self.cells.cells[cell].number, self.ranges.limits(cell));
        let end = |limit| number.format(number.moved(self.ranges.reference[cell], limit));
        let [simulator, device] =
            [&self.ranges.reference, &self.ranges.device].map(|values| self.format(cell, values));
        let permitted = (limits != [0.0; 2]).then(|| limits.map(end));
        self.describe(cell, Fault::Outside { simulator, device, permitted })
    }

    /// The values of a set that only the simulator has, and those that only the device has.
    fn unmatched(&self, set: &[u32]) -> [Vec<u64>; 2] {
        let Ranges { reference, device, .. } = self.ranges;
        let number = self.cells.cells[set[0] as usize].number;
        let ([mut missing, mut surplus], mut ours, mut theirs) = ([Vec::new(), Vec::new()], 0, 0);
        while let (Some(&cell), Some(&other)) = (set.get(ours), set.get(theirs)) {
            let (cell, value) = (cell as usize, device[other as usize]);
            let [least, most] = self.ranges.limits(cell);
            if (least..=most).contains(&self.ranges.deviation(cell, value)) {
                (ours, theirs) = (ours + 1, theirs + 1);
            } else if number.rank(reference[cell]) < number.rank(value) {
                missing.push(reference[cell]);
                ours += 1;
            } else {
                surplus.push(value);
                theirs += 1;
            }
        }
        missing.extend(set[ours..].iter().map(|&cell| reference[cell as usize]));
        surplus.extend(set[theirs..].iter().map(|&cell| device[cell as usize]));
        [missing, surplus]
    }

    /// Describes the first few of some values by their places on one side: 0 for the simulator, and 1 for the device.
    fn in_set(&self, set: &[u32], values: &[u64], side: usize) -> impl Iterator<Item = Difference> {
        values.iter().take(LISTED / 2).filter_map(move |&bits| {
            let cell =
                set.iter().map(|&cell| cell as usize).rfind(|&cell| self.unsorted[side][cell] == bits)?;
            let value = self.format(cell, self.unsorted[side]);
            Some(
                self.describe(
                    cell,
                    if side == 0 { Fault::Missing { value } } else { Fault::Surplus { value } },
                ),
            )
        })
    }
}
