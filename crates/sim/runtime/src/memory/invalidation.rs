//! Finds the bytes of a `CL_MAP_WRITE_INVALIDATE_REGION` mapping that the host did not write.
//!
//! The map fills the bytes with a marker, which it may since their contents are undefined. Each aligned word that
//! still holds the marker at the unmap is unwritten.

use std::ops::Range;

use clscope_engine::Allocation;

use crate::region::{Ranges, intersection};
use crate::sanitizer;

/// As a float it is a NaN, and as an integer it is far from every round number.
const MARKER: [u8; 4] = 0xffb7_c95d_u32.to_ne_bytes();
const WORD: usize = MARKER.len();
const CHUNK: usize = 4096;
/// In more bytes than these, random data could hold the marker by chance, so a few words prove nothing.
const MAX_CERTAIN_BYTES: usize = 64 << 10;
const CHANCE_WORDS: usize = 2;

/// The parts of an allocation that have been filled with the marker, as offsets.
pub struct Marked(Vec<Range<usize>>);

impl Marked {
    /// Fills the whole words of `rows`.
    pub fn new(allocation: &Allocation, rows: impl Iterator<Item = Range<usize>>) -> Self {
        let words = |part: Range<usize>| part.start.next_multiple_of(WORD)..part.end / WORD * WORD;
        let parts: Vec<_> = rows.map(words).filter(|part| !part.is_empty()).collect();
        parts.iter().for_each(|part| allocation.fill(part.clone(), &MARKER));
        Self(parts)
    }

    /// The work of searching them, in bytes. Each part costs as much as some bytes do.
    pub fn cost(&self) -> usize {
        self.0.iter().map(|part| part.len() + 256).sum()
    }

    /// Those of its words that lie in `range`. Its parts must be in order.
    pub fn within(&self, range: &Range<usize>) -> Self {
        let parts = self.0[self.0.partition_point(|part| part.end <= range.start)..].iter();
        Self(parts.take_while(|part| part.start < range.end).map(|part| intersection(part, range)).collect())
    }

    /// Makes the words that still hold the marker undefined, and returns them.
    pub fn undefine_unwritten(&self, allocation: &Allocation) -> Self {
        let (mut unwritten, mut buffer) = (Vec::<Range<usize>>::new(), [0; CHUNK]);
        for part in &self.0 {
            for start in part.clone().step_by(CHUNK) {
                let chunk = &mut buffer[..CHUNK.min(part.end - start)];
                allocation.read(start, chunk);
                let words = chunk.as_chunks::<WORD>().0;
                if sanitizer::quietly(|| words.iter().fold(false, |any, word| any | (*word == MARKER))) {
                    let is_marker = |&index: &usize| sanitizer::quietly(|| words[index] == MARKER);
                    let offsets = (0..words.len()).filter(is_marker).map(|index| start + index * WORD);
                    let runs: Ranges = offsets.map(|offset| offset..offset + WORD).collect();
                    unwritten.extend_from_slice(runs.as_slice());
                }
            }
        }
        let total = |parts: &[Range<usize>]| parts.iter().map(Range::len).sum::<usize>();
        if total(&self.0) > MAX_CERTAIN_BYTES && total(&unwritten) <= CHANCE_WORDS * WORD {
            unwritten.clear();
        }
        unwritten.iter().for_each(|run| allocation.mark_undefined(run.clone()));
        Self(unwritten)
    }
}
