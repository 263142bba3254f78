//! Values that move together, such as a key and its payload.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};

use clscope_engine::Store;
use rustc_hash::{FxHashMap, FxHashSet};

use super::multiset::{fingerprint, surplus, values_of};
use crate::cells::{Cells, Part};

/// Parts that each have one piece of every one of `count` records.
pub struct Records {
    count: usize,
    parts: Vec<Vec<u32>>,
}

/// Joins the parts that were stored equally often at the result of one atomic, if their records then stay whole in
/// every run. Two atomics serve the work-items in the same order on the simulator, but need not on a device.
pub fn find(cells: &Cells, parts: &[Vec<u32>], reference: &[u64], runs: &[Vec<u64>]) -> Vec<Records> {
    let mut by_count: BTreeMap<_, Vec<Vec<u32>>> = BTreeMap::new();
    for part in parts {
        let Part { store: Some(Store { source_atomic: Some(atomic), width, .. }), member, .. } =
            cells.part(part[0] as usize)
        else {
            continue;
        };
        let width = if member.is_some() { 1 } else { width };
        if part.len().is_multiple_of(width) {
            by_count.entry((atomic, part.len() / width)).or_default().push(part.clone());
        }
    }
    let is_whole = |records: &Records| {
        let expected = fingerprint(records.hashes(reference));
        records.parts.iter().map(Vec::len).sum::<usize>() > records.count
            && runs.iter().all(|run| fingerprint(records.hashes(run)) == expected)
    };
    by_count.into_iter().map(|((_, count), parts)| Records { count, parts }).filter(is_whole).collect()
}

fn is_exact(part: &[u32], device: &[u64], reference: &[u64]) -> bool {
    fingerprint(values_of(part, device)) == fingerprint(values_of(part, reference))
}

impl Records {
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
    pub fn mismatched(&self, device: &[u64], reference: &[u64]) -> Vec<usize> {
        let exact = Self {
            count: self.count,
            parts: self.parts.iter().filter(|part| is_exact(part, device, reference)).cloned().collect(),
        };
        let Some(first) = exact.parts.first() else { return Vec::new() };
        let surplus = surplus(exact.hashes(device), exact.hashes(reference));
        surplus.into_iter().map(|index| first[index * (first.len() / self.count)] as usize).collect()
    }

    /// The table of the pieces that differ on the device, keyed by the most varied piece that does not.
    pub fn table(&self, device: &[u64], reference: &[u64]) -> Option<Table> {
        let (exact, rounded): (Vec<_>, Vec<_>) =
            self.parts.iter().partition(|part| is_exact(part, device, reference));
        let variety = |part: &&Vec<u32>| FxHashSet::from_iter(values_of(part, reference)).len();
        let keys = exact.into_iter().filter(|part| part.len() == self.count).max_by_key(variety)?;
        let columns = rounded.into_iter().flat_map(|part| {
            let width = part.len() / self.count;
            (0..width).map(move |first| part[first..].iter().copied().step_by(width).collect())
        });
        Some(Table::new(keys.clone(), columns.collect(), reference)).filter(|table| !table.columns.is_empty())
    }
}

/// Cells whose values go wherever a key goes. They may differ by rounding, so they cannot be hashed with it.
pub struct Table {
    keys: Vec<u32>,
    /// Each has a cell for each key.
    pub columns: Vec<Vec<u32>>,
    /// The rows that have each key in the simulator's own run.
    rows: FxHashMap<u64, Vec<usize>>,
}

impl Table {
    fn new(keys: Vec<u32>, columns: Vec<Vec<u32>>, reference: &[u64]) -> Self {
        Self { rows: rows_by_key(&keys, reference), keys, columns }
    }

    /// The table in which each cell of `column` belongs to the one of `keys` that has its index in another array, as
    /// in a hash table.
    pub fn of_arrays(cells: &Cells, keys: &[u32], column: &[u32], reference: &[u64]) -> Option<Self> {
        let index = |cell: u32| cells.cells[cell as usize].offset / cells.cells[cell as usize].number.size();
        let by_index: FxHashMap<_, _> = keys.iter().map(|&key| (index(key), key)).collect();
        let keys = column.iter().map(|&cell| by_index.get(&index(cell)).copied()).collect::<Option<_>>()?;
        Some(Self::new(keys, vec![column.to_vec()], reference))
    }

    /// Moves the values of a run to the rows that their keys have in `reference`. Those of equal keys are sorted, and
    /// a key that the run has another number of gets the values of `reference`.
    pub fn align(&self, cells: &Cells, values: &mut [u64], reference: &[u64]) {
        let own_rows = rows_by_key(&self.keys, values);
        for column in &self.columns {
            let (number, own) =
                (cells.cells[column[0] as usize].number, Vec::from_iter(values_of(column, values)));
            for (key, rows) in &self.rows {
                let mut found: Vec<_> =
                    match own_rows.get(key).filter(|own_rows| own_rows.len() == rows.len()) {
                        Some(own_rows) => own_rows.iter().map(|&row| own[row]).collect(),
                        None => rows.iter().map(|&row| reference[column[row] as usize]).collect(),
                    };
                found.sort_unstable_by_key(|&bits| number.rank(bits));
                rows.iter().zip(found).for_each(|(&row, bits)| values[column[row] as usize] = bits);
            }
        }
    }
}

fn rows_by_key(keys: &[u32], values: &[u64]) -> FxHashMap<u64, Vec<usize>> {
    let mut rows = FxHashMap::<_, Vec<_>>::default();
    values_of(keys, values).enumerate().for_each(|(row, key)| rows.entry(key).or_default().push(row));
    rows
}
