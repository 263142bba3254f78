//! A block of global memory at a fixed host address.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use super::budget::OutOfMemory;
use super::bytes::Bytes;
use super::definedness::Definedness;
use super::junk::Junk;
use super::watch::Watches;

/// An allocation of at least this size asks for huge pages. With small ones, page faults take longer than a
/// simple kernel does.
const HUGE: usize = 8 << 20;
const HUGE_PAGE: usize = 2 << 20;
/// A fill repeats a block of at most this many bytes, so that the block stays in the cache.
const FILL_BLOCK: usize = 32 << 10;

/// Whether the simulator sees each write that the host makes to an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostWrites {
    /// It does, so its bytes start out undefined.
    Seen,
    /// It does not, as with fine-grained SVM, so every byte always counts as defined.
    Unseen,
}

impl HostWrites {
    fn definedness(self, size: usize) -> Result<Definedness, OutOfMemory> {
        if self == Self::Seen { Definedness::new(size) } else { Ok(Definedness::untracked()) }
    }
}

/// The bytes behind a buffer, an image, an SVM block or a program-scope variable, and which of them are
/// defined.
///
/// Any number of threads may read and write it at once, since the simulated program may race on it. Every method
/// that takes a range panics if it lies outside the allocation.
#[derive(Debug)]
pub struct Allocation {
    start: NonNull<u8>,
    size: usize,
    source: Source,
    definedness: Definedness,
    watches: Watches<Self>,
}

/// Where the bytes of an allocation come from.
#[derive(Clone, Copy, Debug)]
enum Source {
    /// This block of the heap, which the allocation frees.
    Heap(NonNull<u8>, Layout),
    /// The caller's own memory.
    Caller,
    /// The simulated program's memory, which may be write-protected.
    Program,
}

// SAFETY: the pointers lead to bytes that no reference ever covers, and `Bytes` accesses them atomically.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// The alignment of every owned allocation: that of `long16`.
    pub const ALIGNMENT: usize = 128;

    /// This many bytes on each side of an owned allocation are unused, so that a stray write by the host does
    /// no harm.
    pub const GUARD: usize = 128;

    /// Zeroed memory that counts as undefined. The host pays for a page when it is first touched.
    pub fn new(size: usize) -> Result<Arc<Self>, OutOfMemory> {
        Self::owned(size, Self::ALIGNMENT, HostWrites::Seen)
    }

    /// Like [`Self::new`], aligned to at least `alignment`, a power of two.
    pub fn owned(size: usize, alignment: usize, host_writes: HostWrites) -> Result<Arc<Self>, OutOfMemory> {
        let alignment = alignment.max(Self::ALIGNMENT);
        // The allocator gives lazily zeroed pages only for small alignments, so the block is aligned here
        // instead. The slack also keeps a pointer just past the end from pointing into another allocation.
        let padded = size.checked_add(alignment + 2 * Self::GUARD).ok_or(OutOfMemory(size))?;
        let layout = Layout::array::<u8>(padded).map_err(|_| OutOfMemory(size))?;
        let definedness = host_writes.definedness(size)?;
        // SAFETY: the layout is not empty.
        let block = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(OutOfMemory(size))?;
        // SAFETY: the offset is below a guard plus `alignment`, which the block has to spare.
        let start =
            unsafe { block.add(Self::GUARD + (block.addr().get() + Self::GUARD).wrapping_neg() % alignment) };
        if size >= HUGE {
            let skip = start.addr().get().wrapping_neg() % HUGE_PAGE;
            // SAFETY: this only gives advice, about whole pages of the block. Without it they are small.
            unsafe {
                libc::madvise(
                    start.add(skip).as_ptr().cast(),
                    (size - skip) / HUGE_PAGE * HUGE_PAGE,
                    libc::MADV_HUGEPAGE,
                )
            };
        }
        Ok(Self::at(start, size, Source::Heap(block, layout), definedness))
    }

    fn at(start: NonNull<u8>, size: usize, source: Source, definedness: Definedness) -> Arc<Self> {
        Arc::new(Self { start, size, source, definedness, watches: Watches::new() })
    }

    /// The program's own memory, as with `CL_MEM_USE_HOST_PTR`. Every byte always counts as defined.
    ///
    /// # Safety
    /// `size` bytes at `start` must stay valid for as long as the allocation is read, written or launched on.
    pub unsafe fn over_host_memory(start: NonNull<u8>, size: usize) -> Arc<Self> {
        Self::at(start, size, Source::Program, Definedness::untracked())
    }

    /// Like [`Self::owned`], in zeroed memory that the caller has allocated.
    ///
    /// # Safety
    /// As for [`Self::over_host_memory`], and the bytes must be writable.
    pub unsafe fn in_place(
        start: NonNull<u8>,
        size: usize,
        host_writes: HostWrites,
    ) -> Result<Arc<Self>, OutOfMemory> {
        let definedness = host_writes.definedness(size)?;
        Ok(Self::at(start, size, Source::Caller, definedness))
    }

    /// Until [`Self::unwatch`], has `visit` called once for each part of it, just before a kernel first touches that
    /// part. Any of the launch's threads may make the call.
    pub fn watch(&self, visit: impl Fn(&Self, Range<usize>) + Send + Sync + 'static) {
        self.watches.add(self.size, Box::new(visit));
    }

    /// Ends every watch.
    pub fn unwatch(&self) {
        self.watches.clear();
    }

    #[inline(always)]
    pub(crate) fn is_watched(&self) -> bool {
        self.watches.exist()
    }

    /// Tells the watches that a kernel is about to touch these bytes.
    #[cold]
    pub(crate) fn announce(&self, range: Range<usize>) {
        self.watches.announce((self, self.size), range);
    }

    /// The first byte. Whoever writes through it calls [`Self::mark_defined`].
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// The address of the first byte, which is also its address in kernels.
    pub fn address(&self) -> u64 {
        self.start.addr().get() as u64
    }

    /// The length in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Copies bytes out.
    pub fn read(&self, offset: usize, into: &mut [u8]) {
        self.bytes().read(offset, into);
    }

    /// Copies bytes in, which makes them defined.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        self.bytes().write(offset, bytes);
        self.mark_defined(offset..offset + bytes.len());
    }

    /// Repeats a non-empty `pattern` over a range, which makes it defined.
    pub fn fill(&self, range: Range<usize>, pattern: &[u8]) {
        self.repeat(range.clone(), pattern);
        self.mark_defined(range);
    }

    /// Like [`Self::fill`], on up to so many threads if the range is large.
    pub fn fill_on(&self, threads: usize, range: Range<usize>, pattern: &[u8]) {
        let share = range.len().div_ceil(threads).max(HUGE).next_multiple_of(pattern.len());
        std::thread::scope(|scope| {
            for start in range.clone().step_by(share) {
                let end = range.end.min(start + share);
                let fill = move || self.repeat(start..end, pattern);
                if end == range.end || std::thread::Builder::new().spawn_scoped(scope, fill).is_err() {
                    fill();
                }
            }
        });
        self.mark_defined(range);
    }

    /// Puts junk into a new allocation, which does not make it defined.
    pub fn litter(&self, junk: Junk) {
        junk.pattern().inspect(|pattern| self.repeat(0..self.size, pattern));
    }

    /// A copy of the bytes and of their definedness, at another address.
    pub fn duplicate(&self) -> Result<Arc<Self>, OutOfMemory> {
        Self::new(self.size).inspect(|copy| copy.copy_from(0, self, 0, self.size))
    }

    fn repeat(&self, range: Range<usize>, pattern: &[u8]) {
        assert!(!pattern.is_empty(), "a fill needs a pattern");
        let (bytes, mut done) = (self.bytes(), pattern.len().min(range.len()));
        bytes.write(range.start, &pattern[..done]);
        let block = FILL_BLOCK.next_multiple_of(pattern.len());
        while done < range.len() {
            let step = done.min(block).min(range.len() - done);
            bytes.copy_from(range.start + done, bytes, range.start, step);
            done += step;
        }
    }

    /// Copies `length` bytes with their definedness. `source` may be this allocation.
    pub fn copy_from(&self, offset: usize, source: &Self, source_offset: usize, length: usize) {
        self.bytes().copy_from(offset, source.bytes(), source_offset, length);
        self.definedness.copy_from(offset, &source.definedness, source_offset, length);
    }

    /// Records that the host wrote a range, or could have, as through a writable mapping.
    pub fn mark_defined(&self, range: Range<usize>) {
        self.check_range(range.start, range.len());
        self.definedness.editor().define(range.start, range.len());
    }

    /// Records that a range has lost its contents, as after a migration with undefined content.
    pub fn mark_undefined(&self, range: Range<usize>) {
        self.check_range(range.start, range.len());
        self.definedness.editor().undefine(range.start, range.len());
    }

    /// Sets, for each byte from `offset`, the bits that are undefined. Returns whether there is any.
    pub fn undefined_bits(&self, offset: usize, into: &mut [u8]) -> bool {
        self.check_range(offset, into.len());
        self.definedness.editor().read(offset, into)
    }

    pub(crate) fn is_owned(&self) -> bool {
        !matches!(self.source, Source::Program)
    }

    #[inline]
    pub(crate) fn definedness(&self) -> &Definedness {
        &self.definedness
    }

    /// A quick test that may say no for bytes that are defined.
    #[inline]
    pub fn is_surely_defined(&self, offset: usize, length: usize) -> bool {
        self.definedness.is_complete() || self.definedness.is_surely_defined(offset, length)
    }

    #[inline]
    pub(crate) fn bytes(&self) -> Bytes<'_> {
        // SAFETY: each constructor makes or demands bytes that last as long as the allocation is used.
        unsafe { Bytes::shared(self.as_ptr(), self.size) }
    }

    fn check_range(&self, offset: usize, length: usize) {
        assert!(offset <= self.size && length <= self.size - offset, "range outside the allocation");
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Source::Heap(block, layout) = self.source {
            // SAFETY: `owned` allocated the block with this layout.
            unsafe { alloc::dealloc(block.as_ptr(), layout) };
        }
    }
}
