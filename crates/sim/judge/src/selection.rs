//! Chooses the bytes that are compared value by value, and divides them into portions that fit in memory.

use std::ops::Range;

use clscope_engine::Outcome;

use crate::bytes::{self, BLOCK};
use crate::case::{Case, joined, stored};

/// The bytes that are judged at a time. Each value takes about 75 bytes while it is judged.
pub const PORTION: usize = 8 << 20;
/// Atomics may send values anywhere in an object, so one of up to this size, or this many times its stored bytes, is
/// compared whole.
const WHOLE_OBJECT: usize = 4 << 20;
const WHOLE_OBJECT_FACTOR: usize = 4;

/// Ranges of bytes in order, each with the position of its object.
pub type Selection = Vec<(usize, Range<usize>)>;

/// The bytes that a run has just stored, and those in which the device differs from it.
pub fn select(case: &Case, results: &[Option<&[u8]>], outcome: &Outcome, has_atomics: bool) -> Selection {
    let mut selection = Vec::new();
    for (position, (memory, result)) in case.memories.iter().zip(results).enumerate() {
        let Some(result) = result else { continue };
        let stores = bytes::footprint(outcome, memory).into_iter().flat_map(stored);
        let mut ranges: Vec<_> = stores.map(|range| bytes::within(memory, range)).collect();
        let size: usize = ranges.iter().map(Range::len).sum();
        if case.sample().is_none() && !memory.is_concurrent {
            ranges.extend(bytes::differences(memory, result).0);
            if has_atomics && size > 0 && memory.size() <= WHOLE_OBJECT.max(WHOLE_OBJECT_FACTOR * size) {
                ranges.push(0..memory.size());
            }
        }
        selection.extend(joined(ranges, 0).into_iter().map(|range| (position, range)));
    }
    selection
}

pub fn size(selection: &Selection) -> usize {
    selection.iter().map(|(_, range)| range.len()).sum()
}

/// Divides a selection into portions of about `most` bytes. There is at least one.
pub fn portions(selection: Selection, most: usize) -> Vec<Selection> {
    let (mut portions, mut last, mut size) = (Vec::new(), Vec::new(), 0);
    for (position, mut range) in selection {
        while !range.is_empty() {
            if size >= most {
                portions.push(std::mem::take(&mut last));
                size = 0;
            }
            let end = range.end.min((range.start + (most - size)).next_multiple_of(BLOCK));
            last.push((position, range.start..end));
            (size, range.start) = (size + end - range.start, end);
        }
    }
    portions.push(last);
    portions
}

#[cfg(test)]
mod tests {
    use super::portions;

    #[test]
    fn portions_cover_the_selection_and_are_cut_between_values() {
        let expected = [vec![(0, 4..384)], vec![(0, 384..500), (1, 0..256)], vec![(1, 256..260)]];
        assert_eq!(portions(vec![(0, 4..500), (1, 0..260)], 300), expected);
        assert_eq!(portions(Vec::new(), 300), [[]]);
    }
}
