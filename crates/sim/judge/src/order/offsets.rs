//! Offsets from `atomic_add`. Sorted, they have the sizes of their pieces as gaps, in whatever order they were taken.

use super::multiset::surplus;

/// The cells in the order of their values, and the gap from each value to the next.
pub fn gaps(part: &[u32], values: &[u64]) -> (Vec<u32>, Vec<u64>) {
    let mut sorted = part.to_vec();
    sorted.sort_by_key(|&cell| values[cell as usize]);
    let gaps = sorted.windows(2).map(|pair| values[pair[1] as usize] - values[pair[0] as usize]).collect();
    (sorted, gaps)
}

/// The cells whose gaps `reference` lacks. The size of its last piece shows in no gap, so one may be new, if that
/// `is_size` of some piece.
pub fn misplaced_offsets(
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
