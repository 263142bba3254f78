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
//! | Its values, sorted, have the same gaps | Offsets from `atomic_add` | Those gaps |
//! | Nothing | The last of several exchanges, or a compaction that overflows | Whether a work-item offers the value. Otherwise it is unjudged |
//!
//! Parts that move together form records, such as keys and their values, and those must stay whole too.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher};

use clscope_engine::{Options, Store, StoreLog};
use rustc_hash::{FxBuildHasher, FxHashMap};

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
    /// Parts that each have one piece of every record.
    records: Vec<Record>,
    /// Parts that have offsets, and parts of which nothing holds.
    offsets: Vec<Vec<u32>>,
    free: Vec<Vec<u32>>,
    /// For each cell, whether it is in one of those two.
    decided: Vec<bool>,
}

struct Record {
    count: usize,
    parts: Vec<Vec<u32>>,
}

/// What the order says of the device's values, apart from those that are compared once they are sorted.
#[derive(Default)]
pub struct Reordering {
    /// The offsets that leave wrong gaps, and the first cell of each record that is made of pieces of others.
    pub misplaced: Vec<usize>,
    pub unjudged: Vec<usize>,
    pub is_reordered: bool,
}

/// A hash of a multiset. That of a union is the sum of those of its members.
fn fingerprint(items: impl Iterator<Item = impl Hash>) -> u64 {
    items.fold(0, |sum: u64, item| {
        let hash = FxBuildHasher.hash_one(item);
        sum.wrapping_add(
            (hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(31).wrapping_mul(hash | 1),
        )
    })
}

fn values_of<'a>(members: &'a [u32], values: &'a [u64]) -> impl Iterator<Item = u64> + 'a {
    members.iter().map(|&cell| values[cell as usize])
}

fn differing(members: &[u32], [ours, theirs]: [&[u64]; 2]) -> impl Iterator<Item = usize> {
    members.iter().map(|&cell| cell as usize).filter(move |&cell| ours[cell] != theirs[cell])
}

impl Order {
    /// Runs the launch in `count` other orders. `reference` has its values in the usual one.
    pub fn find(runner: &mut Runner<'_>, cells: &Cells, reference: &[u64], count: u64) -> Self {
        if count == 0 {
            return Self::default();
        }
        let mut order = Self { decided: vec![false; cells.len()], ..Self::default() };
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

        let (own, rest): (Vec<_>, Vec<_>) =
            moving.into_iter().partition(|part| order.keeps_values(part, reference));
        order.records = order.find_records(cells, &own, reference);
        order.sets = merge_queues(cells, own);
        let typical = cells.typical(reference);
        let (sums, rest): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|part| order.is_sum(cells, part, reference, &typical));
        order.has_sums = !sums.is_empty();
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for part in rest {
            let first = cells.cells[part[0] as usize].number;
            alike.entry((first.size(), first.precision().is_some())).or_default().push(part);
        }
        let rest: Vec<_> = alike.into_values().flat_map(|parts| order.join(parts, reference)).collect();
        rest.iter().flatten().for_each(|&cell| order.decided[cell as usize] = true);
        let keeps_gaps = |part: &Vec<u32>| {
            part.len() >= LEAST_OFFSETS
                && part.iter().all(|&cell| cells.cells[cell as usize].number.precision().is_none())
                && order.runs.iter().all(|run| misplaced_offsets(part, run, reference, |_| true).is_empty())
        };
        (order.offsets, order.free) = rest.into_iter().partition(keeps_gaps);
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

    fn is_sum(&self, cells: &Cells, members: &[u32], reference: &[u64], typical: &[f64]) -> bool {
        members.iter().all(|&cell| {
            let (own, expected) = (cells.cells[cell as usize], reference[cell as usize]);
            let most = SUM_MOVEMENT * own.number.value(expected).abs().max(typical[own.part as usize]);
            let most = if own.number.precision().is_some() { most } else { 0.0 };
            self.runs.iter().all(|run| own.number.deviation(run[cell as usize], expected).abs() <= most)
        })
    }

    /// Joins the parts that were stored equally often at the result of one atomic, if their records then stay whole in
    /// every run. Two atomics serve the work-items in the same order on the simulator, but need not on a device.
    fn find_records(&self, cells: &Cells, parts: &[Vec<u32>], reference: &[u64]) -> Vec<Record> {
        let mut by_count: BTreeMap<_, Vec<Vec<u32>>> = BTreeMap::new();
        for part in parts {
            let Part { store: Some(Store { ticket: Some(ticket), width, .. }), member, .. } =
                cells.part(part[0] as usize)
            else {
                continue;
            };
            let width = if member.is_some() { 1 } else { width };
            if part.len().is_multiple_of(width) {
                by_count.entry((ticket, part.len() / width)).or_default().push(part.clone());
            }
        }
        let is_whole = |record: &Record| {
            let expected = fingerprint(record.hashes(reference));
            record.parts.iter().map(Vec::len).sum::<usize>() > record.count
                && self.runs.iter().all(|run| fingerprint(record.hashes(run)) == expected)
        };
        by_count.into_iter().map(|((_, count), parts)| Record { count, parts }).filter(is_whole).collect()
    }

    /// Whether [`Self::rule`] alone judges a cell.
    pub fn decides(&self, cell: usize) -> bool {
        self.decided.get(cell) == Some(&true)
    }

    /// Sorts the values within each set.
    pub fn sorted(&self, cells: &Cells, mut values: Vec<u64>) -> Vec<u64> {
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
        self.rule_on_free(runner, cells, log, [reference, device], &mut found);
        found.misplaced.extend(self.records.iter().flat_map(|record| record.mismatched(device, reference)));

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

    /// Judges the parts that hold the values of whichever work-items won a contest.
    fn rule_on_free(
        &self,
        runner: &mut Runner<'_>,
        cells: &Cells,
        log: &StoreLog,
        [reference, device]: [&[u64]; 2],
        found: &mut Reordering,
    ) {
        let case = runner.case;
        let mut candidates = None;
        for part in &self.free {
            let address =
                |cell: usize| case.memories[cells.part(cell).memory].address(cells.cells[cell].offset);
            let is_seen = |cell: usize| {
                self.runs.iter().any(|run| run[cell] == device[cell])
                    || log.was_offered(address(cell), device[cell])
            };
            let mut open: Vec<_> =
                differing(part, [reference, device]).filter(|&cell| !is_seen(cell)).collect();
            let is_offered = |run: &Vec<u64>| {
                differing(part, [reference, run]).all(|cell| log.was_offered(address(cell), run[cell]))
            };
            if cells.part(part[0] as usize).store.is_some_and(|store| store.is_atomic) {
                // Rounding could change what the work-items offer.
                if !open.is_empty()
                    && log.has_all_offers()
                    && self.runs.iter().all(is_offered)
                    && runner.is_exact()
                {
                    found.misplaced.append(&mut open);
                }
            } else if let Some(store) = cells.part(part[0] as usize).store_index.filter(|_| !open.is_empty())
                && let Some(candidates) = candidates.get_or_insert_with(|| runner.candidates())
            {
                let is_placed = |values: &[u64], cell: usize| {
                    values[cell] == reference[cell] || candidates.was_offered(address(cell), values[cell])
                };
                // The cells whose values were not offered that often.
                let excess = |values: &[u64]| {
                    let mut counts = FxHashMap::<u64, usize>::default();
                    let is_excess = |&cell: &usize| {
                        let count = counts.entry(values[cell]).and_modify(|count| *count += 1).or_insert(1);
                        *count > candidates.times_offered(store, values[cell])
                    };
                    part.iter().map(|&cell| cell as usize).filter(is_excess).collect::<Vec<_>>()
                };
                if self.runs.iter().all(|run| part.iter().all(|&cell| is_placed(run, cell as usize))) {
                    open.retain(|&cell| !is_placed(device, cell));
                } else if self.runs.iter().all(|run| excess(run).is_empty()) {
                    // A value that nobody offered may be a rounded one.
                    let is_known = |&cell: &usize| candidates.times_offered(store, device[cell]) > 0;
                    let doubled: Vec<_>;
                    (doubled, open) = excess(device).into_iter().partition(is_known);
                    found.misplaced.extend(doubled);
                }
            }
            found.unjudged.extend(open);
        }
    }
}

impl Record {
    fn hashes(&self, values: &[u64]) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |index| {
            let mut hasher = DefaultHasher::new();
            for part in &self.parts {
                let width = part.len() / self.count;
                values_of(&part[index * width..][..width], values).for_each(|bits| hasher.write_u64(bits));
            }
            hasher.finish()
        })
    }

    /// The device's records that the simulator lacks. Parts that differ by rounding, or that lack a value, are left
    /// out, since they are judged by themselves.
    fn mismatched(&self, device: &[u64], reference: &[u64]) -> Vec<usize> {
        let is_exact = |part: &&Vec<u32>| {
            fingerprint(values_of(part, device)) == fingerprint(values_of(part, reference))
        };
        let exact = Self { count: self.count, parts: self.parts.iter().filter(is_exact).cloned().collect() };
        let Some(first) = exact.parts.first() else { return Vec::new() };
        let surplus = surplus(exact.hashes(device), exact.hashes(reference));
        surplus.into_iter().map(|index| first[index * (first.len() / self.count)] as usize).collect()
    }
}

/// Joins the sets that several atomics have put into one array. The simulator runs a large work-group's atomics one
/// after the other, so their places may never mix there, although they do on a device.
fn merge_queues(cells: &Cells, sets: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
    let mut arrays = BTreeMap::<_, Vec<_>>::new();
    for set in sets {
        let (Part { memory, member, .. }, number) =
            (cells.part(set[0] as usize), cells.cells[set[0] as usize].number);
        arrays.entry((memory, member, number.size(), number.precision().is_some())).or_default().push(set);
    }
    let ticket = |set: &Vec<u32>| cells.part(set[0] as usize).store.and_then(|store| store.ticket);
    let merge = |sets: Vec<Vec<u32>>| {
        let has_one_ticket = sets.iter().all(|set| ticket(set).is_some() && ticket(set) == ticket(&sets[0]));
        if has_one_ticket { sets } else { vec![sets.concat()] }
    };
    arrays.into_values().flat_map(merge).collect()
}

/// The positions of the `items` that are left once each of `expected` has been matched with one.
fn surplus(items: impl Iterator<Item = u64>, expected: impl Iterator<Item = u64>) -> Vec<usize> {
    let mut left: FxHashMap<u64, usize> = FxHashMap::default();
    expected.for_each(|item| *left.entry(item).or_default() += 1);
    let mut is_matched =
        |item| left.get_mut(&item).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    items.enumerate().filter(|&(_, item)| !is_matched(item)).map(|(position, _)| position).collect()
}

/// The cells in the order of their values, and the gap from each value to the next.
fn gaps(part: &[u32], values: &[u64]) -> (Vec<u32>, Vec<u64>) {
    let mut sorted = part.to_vec();
    sorted.sort_by_key(|&cell| values[cell as usize]);
    let gaps = sorted.windows(2).map(|pair| values[pair[1] as usize] - values[pair[0] as usize]).collect();
    (sorted, gaps)
}

/// The cells whose gaps `reference` lacks. The size of its last piece shows in no gap, so one may be new, if that
/// `is_size` of some piece.
fn misplaced_offsets(
    part: &[u32],
    values: &[u64],
    reference: &[u64],
    is_size: impl Fn(u64) -> bool,
) -> Vec<usize> {
    let ((sorted, own), (expected_order, expected)) = (gaps(part, values), gaps(part, reference));
    let mut new = surplus(own.iter().copied(), expected.into_iter());
    if let [only] = new[..]
        && is_size(own[only])
    {
        new.clear();
    }
    let mut cells: Vec<_> = new.into_iter().map(|gap| sorted[gap + 1] as usize).collect();
    if values[sorted[0] as usize] != reference[expected_order[0] as usize] {
        cells.push(sorted[0] as usize);
    }
    cells
}
