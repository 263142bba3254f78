//! Reads and writes bytes that other threads may be reading and writing too.
//!
//! A kernel with a race makes the engine's threads race, and in Rust a race between plain accesses is
//! undefined behaviour. So each access here behaves as relaxed atomic accesses of single bytes, and the worst
//! outcome is the torn value that a device could also give. `machine` makes those accesses.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering};

use super::machine;

/// A view of an allocation or of local memory. Its methods panic on a range outside it.
#[derive(Clone, Copy)]
pub(crate) struct Bytes<'a> {
    start: *mut u8,
    size: usize,
    /// Whether other threads can reach the bytes.
    is_shared: bool,
    memory: PhantomData<&'a [u8]>,
}

impl<'a> Bytes<'a> {
    /// # Safety
    /// `size` bytes at `start` must be valid for `'a`, and no reference may cover them during that time.
    #[inline]
    pub unsafe fn shared(start: *mut u8, size: usize) -> Self {
        Self { start, size, is_shared: true, memory: PhantomData }
    }

    #[inline]
    pub fn exclusive(bytes: &'a mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), size: bytes.len(), is_shared: false, memory: PhantomData }
    }

    #[inline(always)]
    fn at(self, offset: usize, length: usize) -> *mut u8 {
        assert!(length <= self.size && offset <= self.size - length, "a range outside its memory");
        self.start.wrapping_add(offset)
    }

    /// Reads a number of 1, 2, 4 or 8 bytes.
    #[inline(always)]
    pub fn number(self, offset: usize, size: usize) -> u64 {
        assert!(matches!(size, 1 | 2 | 4 | 8));
        // SAFETY: `at` has checked the range.
        unsafe { machine::load(self.at(offset, size), size) }
    }

    /// Reads four words that follow each other.
    #[inline(always)]
    pub fn four_words(self, offset: usize) -> [u32; 4] {
        // SAFETY: `at` has checked the range.
        unsafe { machine::load_four_words(self.at(offset, 16)) }
    }

    /// Whether these bytes are at `offset`.
    pub fn holds(self, offset: usize, bytes: &[u8]) -> bool {
        bytes.iter().zip(offset..).all(|(&byte, at)| self.number(at, 1) == u64::from(byte))
    }

    #[inline]
    pub fn read(self, offset: usize, into: &mut [u8]) {
        // SAFETY: `at` has checked the range.
        unsafe { machine::copy(self.at(offset, into.len()), into.as_mut_ptr(), into.len()) };
    }

    #[inline(always)]
    pub fn write(self, offset: usize, bytes: &[u8]) {
        let to = self.at(offset, bytes.len());
        // SAFETY: `at` has checked the range.
        unsafe {
            match *bytes {
                [a, b, c, d] => machine::store(to, u32::from_le_bytes([a, b, c, d]).into(), 4),
                [a] => machine::store(to, a.into(), 1),
                [a, b] => machine::store(to, u16::from_le_bytes([a, b]).into(), 2),
                _ => match bytes.as_chunks() {
                    (words @ ([_] | [_, _]), []) => {
                        for (index, &word) in words.iter().enumerate() {
                            machine::store(to.add(8 * index), u64::from_le_bytes(word), 8);
                        }
                    }
                    _ => machine::copy(bytes.as_ptr(), to, bytes.len()),
                },
            }
        }
    }

    /// Copies `length` bytes from a place that may overlap with the destination.
    pub fn copy_from(self, offset: usize, source: Bytes<'_>, source_offset: usize, length: usize) {
        // SAFETY: `at` has checked both ranges.
        unsafe { machine::copy(source.at(source_offset, length), self.at(offset, length), length) };
    }

    /// Replaces a number of 2, 4 or 8 bytes with `change(old)`, if that is `Some`, and returns both. That is one
    /// atomic step for other threads and the host, provided that the number is aligned.
    #[inline(always)]
    pub fn update(
        self,
        offset: usize,
        size: usize,
        change: impl Fn(u64) -> Option<u64>,
    ) -> (u64, Option<u64>) {
        const ORDER: Ordering = Ordering::SeqCst;
        assert!(matches!(size, 2 | 4 | 8));
        let (at, mut new) = (self.at(offset, size), None);
        let mut change = |old: u64| {
            new = change(old);
            new
        };
        // SAFETY: `at` has checked the range, and an atomic is made only where it is aligned.
        let old = unsafe {
            if !self.is_shared || at.addr() & (size - 1) != 0 {
                let old = machine::load(at, size);
                change(old).inspect(|&new| machine::store(at, new, size));
                old
            } else if size == 4 {
                let change = |old: u32| change(old.into()).map(|new| new as u32);
                AtomicU32::from_ptr(at.cast())
                    .fetch_update(ORDER, ORDER, change)
                    .unwrap_or_else(|old| old)
                    .into()
            } else if size == 2 {
                let change = |old: u16| change(old.into()).map(|new| new as u16);
                AtomicU16::from_ptr(at.cast())
                    .fetch_update(ORDER, ORDER, change)
                    .unwrap_or_else(|old| old)
                    .into()
            } else {
                AtomicU64::from_ptr(at.cast()).fetch_update(ORDER, ORDER, change).unwrap_or_else(|old| old)
            }
        };
        (old, new)
    }
}
