//! A set of byte offsets, for the bytes that a command really touched.
//!
//! Most kernels sweep a buffer in order, so the set is one growing span, with a sparse bitmap for whatever
//! does not touch that span.

use std::ops::Range;

const WORD: usize = 64;
/// The bytes that one block of the bitmap stands for.
const BLOCK: usize = 32 * 1024;

type Block = [u64; BLOCK / WORD];

/// A set of offsets into an allocation.
#[derive(Clone, Debug, Default)]
pub struct ByteSet {
    span: Range<usize>,
    blocks: Vec<Option<Box<Block>>>,
}

impl From<Range<usize>> for ByteSet {
    fn from(span: Range<usize>) -> Self {
        Self { span, blocks: Vec::new() }
    }
}

impl ByteSet {
    /// Whether it holds nothing.
    pub fn is_empty(&self) -> bool {
        self.span.is_empty() && self.blocks.is_empty()
    }

    /// Adds a range.
    #[inline]
    pub fn insert(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        if range.start <= self.span.end && self.span.start <= range.end {
            self.span = self.span.start.min(range.start)..self.span.end.max(range.end);
        } else if self.span.is_empty() {
            self.span = range;
        } else if range.start % WORD + range.len() < WORD {
            *self.word_mut(range.start / WORD) |= ((1 << range.len()) - 1) << (range.start % WORD);
        } else {
            self.insert_long(range);
        }
    }

    /// Adds all of another set.
    pub fn extend(&mut self, other: &Self) {
        self.insert(other.span.clone());
        for (index, bits) in other.words(0..usize::MAX) {
            *self.word_mut(index) |= bits;
        }
    }

    /// The first run of bytes that is both here and in `range`.
    pub fn overlap_with_range(&self, range: Range<usize>) -> Option<Range<usize>> {
        let in_span = Some(self.span.start.max(range.start)).filter(|&at| at < self.span.end.min(range.end));
        let in_bitmap = self.words(range.clone()).next().map(|(index, bits)| first_byte(index, bits));
        let start = in_span.into_iter().chain(in_bitmap).min()?;
        Some(start..self.run_end(start, range.end))
    }

    /// The first run of bytes that is in both sets.
    pub fn overlap(&self, other: &Self) -> Option<Range<usize>> {
        let with_spans = [(self, other), (other, self)]
            .map(|(set, spanned)| set.overlap_with_range(spanned.span.clone()).map(|run| run.start));
        let in_bitmaps = self.words(0..other.blocks.len() * BLOCK).find_map(|(index, bits)| {
            Some(bits & other.word(index)).filter(|&both| both != 0).map(|both| first_byte(index, both))
        });
        let start = with_spans.into_iter().flatten().chain(in_bitmaps).min()?;
        Some(start..other.run_end(start, self.run_end(start, usize::MAX)))
    }

    /// The runs of bytes, in order.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let from = |start| self.overlap_with_range(start..usize::MAX);
        std::iter::successors(from(0), move |last| from(last.end))
    }

    /// A quick test that may say no for a range that is wholly in the set.
    #[inline]
    pub(crate) fn surely_covers(&self, range: Range<usize>) -> bool {
        self.span.start <= range.start && range.end <= self.span.end
    }

    fn insert_long(&mut self, mut range: Range<usize>) {
        if range.len() > self.span.len() {
            std::mem::swap(&mut range, &mut self.span);
        }
        for index in range.start / WORD..range.end.div_ceil(WORD) {
            *self.word_mut(index) |= bits_of(index, &range);
        }
    }

    /// Where the run that holds `start` ends, or `limit` if that comes first.
    fn run_end(&self, start: usize, limit: usize) -> usize {
        let mut end = start;
        while end < limit {
            if self.span.contains(&end) {
                end = self.span.end;
            }
            match (self.word(end / WORD) >> (end % WORD)).trailing_ones() {
                0 => break,
                length => end += length as usize,
            }
        }
        end.min(limit)
    }

    /// The words of the bitmap that have bits in `range`, with only those bits.
    fn words(&self, range: Range<usize>) -> impl Iterator<Item = (usize, u64)> + '_ {
        let range = range.start..range.end.min(self.blocks.len() * BLOCK);
        let (first, end) = (range.start / WORD, range.end.div_ceil(WORD));
        (range.start / BLOCK..range.end.div_ceil(BLOCK))
            .filter(|&block| self.blocks[block].is_some())
            .flat_map(move |block| first.max(block * BLOCK / WORD)..end.min((block + 1) * BLOCK / WORD))
            .map(move |index| (index, self.word(index) & bits_of(index, &range)))
            .filter(|&(_, bits)| bits != 0)
    }

    fn word(&self, index: usize) -> u64 {
        let block = self.blocks.get(index / (BLOCK / WORD)).and_then(Option::as_ref);
        block.map_or(0, |block| block[index % (BLOCK / WORD)])
    }

    #[inline]
    fn word_mut(&mut self, index: usize) -> &mut u64 {
        let block = index / (BLOCK / WORD);
        if block >= self.blocks.len() {
            self.blocks.resize(block + 1, None);
        }
        &mut self.blocks[block].get_or_insert_with(new_block)[index % (BLOCK / WORD)]
    }
}

#[cold]
fn new_block() -> Box<Block> {
    Box::new([0; BLOCK / WORD])
}

fn first_byte(index: usize, bits: u64) -> usize {
    index * WORD + bits.trailing_zeros() as usize
}

/// The bits of word `index` that lie in `range`.
fn bits_of(index: usize, range: &Range<usize>) -> u64 {
    let below = |end: usize| !u64::MAX.unbounded_shl(end.saturating_sub(index * WORD).min(WORD) as u32);
    below(range.end) & !below(range.start)
}
