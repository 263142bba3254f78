//! Compares the values of some cells as multisets.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// A hash of a multiset. That of a union is the sum of those of its members.
pub fn fingerprint(items: impl Iterator<Item = impl Hash>) -> u64 {
    items.fold(0, |sum: u64, item| {
        let hash = FxBuildHasher.hash_one(item);
        sum.wrapping_add(
            (hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(31).wrapping_mul(hash | 1),
        )
    })
}

pub fn values_of<'a>(members: &'a [u32], values: &'a [u64]) -> impl Iterator<Item = u64> + 'a {
    members.iter().map(|&cell| values[cell as usize])
}

pub fn differing(members: &[u32], [ours, theirs]: [&[u64]; 2]) -> impl Iterator<Item = usize> {
    members.iter().map(|&cell| cell as usize).filter(move |&cell| ours[cell] != theirs[cell])
}

/// The positions of the `items` that are left once each of `expected` has been matched with one.
pub fn surplus(items: impl Iterator<Item = u64>, expected: impl Iterator<Item = u64>) -> Vec<usize> {
    let mut left: FxHashMap<u64, usize> = FxHashMap::default();
    expected.for_each(|item| *left.entry(item).or_default() += 1);
    let mut is_matched =
        |item| left.get_mut(&item).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    items.enumerate().filter(|&(_, item)| !is_matched(item)).map(|(position, _)| position).collect()
}
