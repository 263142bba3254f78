//! The accesses to a page as ranges, for as long as no two work-items share a byte of it.
//!
//! In `y[id] = a * x[id] + y[id]`, neighbouring work-items touch neighbouring bytes, so their stamps rise in equal steps.
//! One record then stands for a whole batch, and often for a whole page. The first access that does not fit this form
//! turns the ranges into a stamp for each cell.

use smallvec::SmallVec;

use super::class::Class;

/// With more ranges than this, a stamp for each cell takes about as little memory, and is quicker to search.
const MAX_RANGES: usize = 128;
/// A short range is added only to a list with fewer ranges than this. Scattered accesses would otherwise fill
/// the list.
const MAX_BEFORE_SHORT: usize = 4;
const SHORT: u16 = 4;

/// The accesses of neighbouring work-items at one instruction, each to the bytes after those of the one before.
#[derive(Clone, Copy)]
pub(super) struct AccessRange {
    /// The stamp of the first.
    pub first: u64,
    /// Its offset in the page.
    pub start: u16,
    pub count: u16,
    /// The base 2 logarithm of each one's size, to which it is aligned.
    pub shift: u8,
    pub class: Class,
}

impl AccessRange {
    pub fn end(&self) -> u16 {
        self.start + (self.count << self.shift)
    }

    /// The stamp that the access at an offset has, or would have if the range went on.
    fn stamp_at(&self, offset: u16, step: u64) -> u64 {
        self.first.wrapping_add(u64::from((offset - self.start) >> self.shift).wrapping_mul(step))
    }
}

/// The ranges of one page. Two ranges of the same class never overlap. Two of different classes overlap only
/// where the same work-item has made both accesses.
#[derive(Default)]
pub(super) struct Ranges {
    list: SmallVec<[AccessRange; 2]>,
    /// The end of the range that ends last.
    end: u16,
}

impl Ranges {
    pub fn iter(&self) -> impl Iterator<Item = &AccessRange> {
        self.list.iter()
    }

    /// Adds a range, or returns false if the page can no longer be kept as ranges. `step` is the difference
    /// between neighbours' stamps, and all the bits below it say when an access was made.
    #[inline]
    pub fn add(&mut self, new: AccessRange, step: u64) -> bool {
        if new.start < self.end {
            let mut replaced = None;
            for (index, old) in self.list.iter().enumerate() {
                if old.start >= new.end() || new.start >= old.end() {
                    continue;
                }
                let shared = old.start.max(new.start);
                let is_own =
                    old.shift == new.shift && old.stamp_at(shared, step) ^ new.stamp_at(shared, step) < step;
                if !is_own || (old.class == new.class && (old.start, old.count) != (new.start, new.count)) {
                    return false;
                }
                replaced = replaced.or((old.class == new.class).then_some(index));
            }
            if let Some(index) = replaced {
                self.list[index] = new;
                return true;
            }
        }
        let is_continued_by_new = |old: &&mut AccessRange| {
            (old.end(), old.shift, old.class) == (new.start, new.shift, new.class)
                && old.stamp_at(new.start, step) == new.first
        };
        let length = self.list.len();
        match self.list.iter_mut().rev().take(4).find(is_continued_by_new) {
            Some(old) => old.count += new.count,
            None if length >= if new.count < SHORT { MAX_BEFORE_SHORT } else { MAX_RANGES } => return false,
            None => self.list.push(new),
        }
        self.end = self.end.max(new.end());
        true
    }
}
