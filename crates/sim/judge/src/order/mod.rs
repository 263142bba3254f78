//! Finds what stays the same in every order of a launch's atomics, by running it in several.
//!
//! One cell may stay put in all of those by chance, so the unit is the part: all that one operation stored in one
//! object. If a part's cells move, the first of these that holds in every run is what the device must keep to:
//!
//! | What holds | Example | What is compared |
//! |---|---|---|
//! | The part has the same values | A compaction | Its values, sorted |
//! | It has floating-point values that hardly move | A sum | Each value, as with rounding |
//! | Several parts have the same values together | Linked lists and their heads | Their values, sorted |
//! | It has the same value beside each key of a set | The sums in a hash table | Each value, by its key |
//! | Its values, sorted, have the same gaps | Offsets from `atomic_add` | Those gaps |
//! | Nothing | The last of several exchanges, or a compaction that overflows | Whether a work-item offers the value. Otherwise it is unjudged |
//!
//! Parts that move together form records, such as keys and their values, and those must stay whole too.

mod multiset;
mod offsets;
mod records;
mod winners;

use std::collections::{BTreeMap, BTreeSet};

use clscope_engine::{Options, StoreLog};

use self::multiset::{differing, fingerprint, values_of};
use self::offsets::{gaps, misplaced_offsets};
use self::records::{Records, Table};
use self::winners::Winners;
use crate::case::Runner;
use crate::cells::{Cells, Part};

/// The runs hold at most this many values together.
const MOST_VALUES: usize = 1 << 25;
/// A floating-point value that moves by more than this part of its size is not just a sum.
const SUM_MOVEMENT: f64 = 1.0 / 64.0;
/// Of more parts than this, not every group is tried, but only all of them together.
const MOST_JOINED: usize = 14;
/// Fewer offsets than this have the same gaps too easily.
const LEAST_OFFSETS: usize = 4;

/// What the order of the atomics may change.
#[derive(Default)]
pub struct Order {
    /// Sets of cells whose values may come in any order.
    pub sets: Vec<Vec<u32>>,
    /// Some values are sums whose terms may come in any order.
    pub has_sums: bool,
    /// The values of each run.
    pub runs: Vec<Vec<u64>>,
    /// The simulator's values in its usual order.
    reference: Vec<u64>,
    records: Vec<Records>,
    tables: Vec<Table>,
    /// Parts that have offsets, and parts of which nothing holds.
    offsets: Vec<Vec<u32>>,
    free: Vec<Vec<u32>>,
    /// For each cell, whether it is in one of those two.
    decided: Vec<bool>,
}

/// What the order says of the device's values, apart from those that are compared once they are sorted.
#[derive(Default)]
pub struct Reordering {
    /// The offsets that leave wrong gaps, and the first cell of each record that is made of pieces of others.
    pub misplaced: Vec<usize>,
    pub unjudged: Vec<usize>,
    pub is_reordered: bool,
}

impl Order {
    /// Runs the launch in `count` other orders. `reference` has its values in the usual one, and `device` the device's.
    pub fn find(
        runner: &mut Runner<'_>,
        cells: &Cells,
        [reference, device]: [&[u64]; 2],
        count: u64,
    ) -> Self {
        if count == 0 {
            return Self::default();
        }
        let mut order =
            Self { decided: vec![false; cells.len()], reference: reference.to_vec(), ..Self::default() };
        for seed in (0..count).take((MOST_VALUES / cells.len().max(1)).max(2)) {
            if !runner.run(runner.program, Options { order: Some(seed), threads: 1, ..runner.options }) {
                break;
            }
            order.runs.push(cells.canonical(cells.simulated(&runner.case.memories)));
        }
        let moves = |members: &Vec<u32>| {
            order.runs.iter().any(|run| values_of(members, run).ne(values_of(members, reference)))
        };
        let moving: Vec<_> = cells.by_part().into_iter().filter(moves).collect();

        let (mut own, rest): (Vec<_>, Vec<_>) =
            moving.into_iter().partition(|part| order.keeps_values(part, reference));
        order.records = records::find(cells, &own, reference, &order.runs);
        order.tables = order.records.iter().filter_map(|records| records.table(device, reference)).collect();
        let in_tables: BTreeSet<_> =
            order.tables.iter().flat_map(|table| &table.columns).map(|column| column[0]).collect();
        own.retain(|part| !in_tables.contains(&part[0]));
        order.sets = merge_queues(cells, own);
        let typical = cells.typical(reference);
        let (sums, rest): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|part| is_sum(cells, part, reference, &order.runs, &typical));
        order.has_sums = !sums.is_empty();
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for part in rest {
            let first = cells.cells[part[0] as usize].number;
            alike.entry((first.size(), first.precision().is_some())).or_default().push(part);
        }
        let rest: Vec<_> = alike.into_values().flat_map(|parts| order.join(parts, reference)).collect();
        let rest = order.find_tables(cells, rest, &typical);
        rest.iter().flatten().for_each(|&cell| order.decided[cell as usize] = true);
        let keeps_gaps = |part: &Vec<u32>| {
            part.len() >= LEAST_OFFSETS
                && part.iter().all(|&cell| cells.cells[cell as usize].number.precision().is_none())
                && order.runs.iter().all(|run| misplaced_offsets(part, run, reference, |_| true).is_empty())
        };
        // Several atomics may take their offsets from one counter.
        let all = rest.concat();
        (order.offsets, order.free) =
            if keeps_gaps(&all) { (vec![all], Vec::new()) } else { rest.into_iter().partition(keeps_gaps) };
        order
    }

    /// Whether every run has the same values in some cells, in any order.
    fn keeps_values(&self, members: &[u32], reference: &[u64]) -> bool {
        let expected = fingerprint(values_of(members, reference));
        self.runs.iter().all(|run| fingerprint(values_of(members, run)) == expected)
    }

    /// Makes a set of each group of parts that keep their values together, the smallest groups first. Returns the
    /// parts that are in none.
    fn join(&mut self, mut parts: Vec<Vec<u32>>, reference: &[u64]) -> Vec<Vec<u32>> {
        // How a part's values change over the runs, as one number. A group keeps its values if these add up to 0.
        let change = |part: &Vec<u32>| {
            let expected = fingerprint(values_of(part, reference));
            let changes =
                self.runs.iter().map(|run| fingerprint(values_of(part, run)).wrapping_sub(expected));
            changes.fold(0, |all: u64, change| all.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(change))
        };
        let changes: Vec<_> = parts.iter().map(change).collect();
        let mut groups: Vec<Vec<usize>> = vec![(0..parts.len()).collect()];
        if parts.len() <= MOST_JOINED {
            groups = (1..1_usize << parts.len())
                .map(|mask| (0..parts.len()).filter(|at| mask >> at & 1 == 1).collect())
                .collect();
            groups.sort_by_key(Vec::len);
        }
        for group in groups {
            let total = group.iter().fold(0, |total: u64, &at| total.wrapping_add(changes[at]));
            if total == 0 && group.iter().all(|&at| !parts[at].is_empty()) {
                self.sets.push(group.iter().flat_map(|&at| std::mem::take(&mut parts[at])).collect());
            }
        }
        parts.retain(|part| !part.is_empty());
        parts
    }

    /// Makes a table of the `parts` of each array whose values follow the keys in a set, exactly or as sums. Returns
    /// the other parts.
    fn find_tables(&mut self, cells: &Cells, parts: Vec<Vec<u32>>, typical: &[f64]) -> Vec<Vec<u32>> {
        let (mut arrays, mut rest) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        parts
            .into_iter()
            .for_each(|part| arrays.entry(cells.part(part[0] as usize).memory).or_default().push(part));
        for parts in arrays.into_values() {
            let column = parts.concat();
            let holds = |table: &Table| {
                let aligned = |values: &Vec<u64>| {
                    let mut values = values.clone();
                    table.align(cells, &mut values, &self.reference);
                    values
                };
                let expected = aligned(&self.reference);
                self.runs.iter().all(|run| is_sum(cells, &column, &expected, &[aligned(run)], typical))
            };
            match self
                .sets
                .iter()
                .filter_map(|keys| Table::of_arrays(cells, keys, &column, &self.reference))
                .find(holds)
            {
                Some(table) => {
                    self.tables.push(table);
                    self.has_sums = true;
                }
                None => rest.extend(parts),
            }
        }
        rest
    }

    /// Whether [`Self::rule`] alone judges a cell.
    pub fn decides(&self, cell: usize) -> bool {
        self.decided.get(cell) == Some(&true)
    }

    /// Sorts the values within each set, and puts those of tables where the simulator has their keys.
    pub fn sorted(&self, cells: &Cells, mut values: Vec<u64>) -> Vec<u64> {
        self.tables.iter().for_each(|table| table.align(cells, &mut values, &self.reference));
        for set in &self.sets {
            let (number, mut own) =
                (cells.cells[set[0] as usize].number, Vec::from_iter(values_of(set, &values)));
            own.sort_unstable_by_key(|&bits| number.rank(bits));
            set.iter().zip(own).for_each(|(&cell, bits)| values[cell as usize] = bits);
        }
        values
    }

    /// Judges the device's values, as they lie in memory.
    pub fn rule(
        &self,
        runner: &mut Runner<'_>,
        cells: &Cells,
        log: &StoreLog,
        [reference, device]: [&[u64]; 2],
    ) -> Reordering {
        let mut found = Reordering::default();
        for part in &self.offsets {
            let runs = || self.runs.iter().map(Vec::as_slice).chain([reference]);
            let is_size = |gap| runs().any(|run| gaps(part, run).1.contains(&gap));
            found.misplaced.extend(misplaced_offsets(part, device, reference, is_size));
        }
        let mut winners = Winners { runner, cells, runs: &self.runs, reference, log, each_first: None };
        for [wrong, unjudged] in self.free.iter().map(|part| winners.judge(part, device)) {
            found.misplaced.extend(wrong);
            found.unjudged.extend(unjudged);
        }
        found.misplaced.extend(self.records.iter().flat_map(|records| records.mismatched(device, reference)));

        // Rounding alone leaves a set about as far from the simulator's in memory as it is when both are sorted.
        let sorted = [reference, device].map(|values| self.sorted(cells, values.to_vec()));
        let distance = |set: &[u32], [ours, theirs]: [&[u64]; 2]| -> f64 {
            let each = |&cell: &u32| {
                cells.cells[cell as usize].number.deviation(theirs[cell as usize], ours[cell as usize])
            };
            set.iter().map(|cell| each(cell).abs().min(f32::MAX.into())).sum()
        };
        found.is_reordered = self
            .offsets
            .iter()
            .chain(&self.free)
            .any(|part| differing(part, [reference, device]).next().is_some())
            || self.sets.iter().any(|set| {
                distance(set, [reference, device]) > 2.0 * distance(set, [&sorted[0], &sorted[1]])
            });
        found
    }
}

/// Whether some cells hardly move in any run, as floating-point sums do. Integers must not move at all.
fn is_sum(cells: &Cells, members: &[u32], reference: &[u64], runs: &[Vec<u64>], typical: &[f64]) -> bool {
    members.iter().all(|&cell| {
        let (own, expected) = (cells.cells[cell as usize], reference[cell as usize]);
        let most = SUM_MOVEMENT * own.number.value(expected).abs().max(typical[own.part as usize]);
        let most = if own.number.precision().is_some() { most } else { 0.0 };
        runs.iter().all(|run| own.number.deviation(run[cell as usize], expected).abs() <= most)
    })
}

/// Joins the sets that come from different atomics which may share a counter. The simulator runs a large work-group's
/// atomics one after the other, so their results may never mix there, although they do on a device.
fn merge_queues(cells: &Cells, sets: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
    let may_mix = |first: u32, second: u32| {
        let [ours, theirs] = [first, second].map(|cell| cells.part(cell as usize));
        let [our_type, their_type] = [first, second].map(|cell| cells.cells[cell as usize].number);
        let source = |part: Part| part.store.and_then(|store| store.source_atomic);
        let shares_counter = match (ours.counters, theirs.counters) {
            (Some([least, most]), Some([start, end])) => least <= end && start <= most,
            _ => ours.memory == theirs.memory,
        };
        (ours.member, our_type.size(), our_type.precision())
            == (theirs.member, their_type.size(), their_type.precision())
            && (source(ours).is_none() || source(ours) != source(theirs))
            && shares_counter
    };
    let mut groups: Vec<Vec<Vec<u32>>> = Vec::new();
    for set in sets {
        let mixed = groups.extract_if(.., |group| group.iter().any(|other| may_mix(set[0], other[0])));
        let mut group: Vec<_> = mixed.flatten().collect();
        group.push(set);
        groups.push(group);
    }
    groups.into_iter().map(|group| group.concat()).collect()
}
