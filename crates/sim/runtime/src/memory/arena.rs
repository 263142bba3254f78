//! Addresses for SVM that are given out only once, so that a pointer to a freed block is recognised for ever.
//!
//! Blocks are cut one after the other from large chunks of address space. The pages of a block go back to the
//! system when it is no longer used, but its addresses stay reserved.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use clscope_findings::Detail;

use crate::report::Report;
use crate::sync::Mutex;

const CHUNK_SIZE: usize = 64 << 20;
/// The addresses that one page table serves. Giving back as many at once frees the table too.
const PAGE_TABLE_SPAN: usize = 2 << 20;
/// Unused bytes after each block, so that a pointer just past its end points into no other.
pub(super) const GAP: usize = 128;

/// A mapping of zeroed memory.
struct Chunk(Range<usize>);

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: every `Span` in the chunk holds it, so nothing of ours uses these addresses any more.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(self.0.start), self.0.len()) };
    }
}

/// Maps `size` zeroed bytes. They replace those at `address` if one is given.
///
/// # Safety
/// The bytes to be replaced must be the arena's own, and out of use.
unsafe fn map(address: Option<usize>, size: usize) -> Option<usize> {
    let (at, fixed) =
        (ptr::with_exposed_provenance_mut(address.unwrap_or(0)), address.map_or(0, |_| libc::MAP_FIXED));
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | fixed;
    // SAFETY: the caller's promise.
    let start = unsafe { libc::mmap(at, size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    (start != libc::MAP_FAILED).then(|| start.expose_provenance())
}

struct Arena {
    /// Each chunk and the end of the part that has been given out, by the chunk's address.
    chunks: BTreeMap<usize, (Arc<Chunk>, usize)>,
    /// The address of the chunk that small blocks are cut from.
    current: usize,
    /// The bytes in all chunks.
    reserved: usize,
    /// The end of each block that is in use, by its start.
    in_use: BTreeMap<usize, usize>,
}

static ARENA: Mutex<Arena> =
    Mutex::new(Arena { chunks: BTreeMap::new(), current: 0, reserved: 0, in_use: BTreeMap::new() });

/// Some of the arena's addresses, which stay mapped while this lives.
pub struct Span {
    /// The addresses.
    pub addresses: Range<usize>,
    chunk: Arc<Chunk>,
}

impl Drop for Span {
    fn drop(&mut self) {
        let mut arena = ARENA.lock();
        arena.in_use.remove(&self.addresses.start);
        let unused = arena.unused_around(self.addresses.start, &self.chunk);
        // SAFETY: the call has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        for unit in [PAGE_TABLE_SPAN, page] {
            let start = unused.start.next_multiple_of(unit).max(self.addresses.start / unit * unit);
            let end = (unused.end / unit * unit).min((self.addresses.end + GAP).next_multiple_of(unit));
            if start < end {
                // SAFETY: no block that is in use has these bytes, and the lock keeps one from being made there.
                unsafe { map(Some(start), end - start) };
            }
        }
    }
}

impl Arena {
    /// The run of addresses around `address` that has been given out, and that no block in use has.
    fn unused_around(&self, address: usize, chunk: &Chunk) -> Range<usize> {
        let before = self.in_use.range(chunk.0.start..=address).next_back();
        let after = self.in_use.range(address + 1..chunk.0.end).next();
        let given_out = self.chunks.get(&chunk.0.start).map_or(chunk.0.end, |&(_, end)| end);
        before.map_or(chunk.0.start, |(_, end)| (end + GAP).next_multiple_of(GAP))
            ..after.map_or(given_out, |(&start, _)| start)
    }

    fn cut(&mut self, chunk: usize, size: usize, alignment: usize) -> Option<Span> {
        let (chunk, given_out) = self.chunks.get_mut(&chunk)?;
        let start = given_out.checked_next_multiple_of(alignment)?;
        *given_out =
            start.checked_add((size + GAP).next_multiple_of(GAP)).filter(|&end| end <= chunk.0.end)?;
        self.in_use.insert(start, start + size);
        Some(Span { addresses: start..start + size, chunk: chunk.clone() })
    }

    /// Gives up the chunks that are all freed, if they take more addresses than the process can spare.
    /// Returns that limit if it did.
    fn shrink(&mut self) -> Option<u64> {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is valid for writes.
        unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
        // Stacks lie near the end of the address space, which has only 512 GiB under some kernels for Arm.
        let space = (ptr::from_ref(&limit).addr() as u64).next_power_of_two();
        let limit = space.min(limit.rlim_cur) / 4;
        let is_freed = |chunk: &Arc<Chunk>| Arc::strong_count(chunk) == 1;
        let freed =
            || self.chunks.values().filter(|(chunk, _)| is_freed(chunk)).map(|(chunk, _)| chunk.0.len());
        if self.reserved as u64 <= limit || freed().sum::<usize>() as u64 <= limit {
            return None;
        }
        self.reserved -= freed().sum::<usize>();
        self.chunks.retain(|_, (chunk, _)| !is_freed(chunk));
        Some(limit)
    }
}

/// `size` zeroed bytes at addresses that have not been given out before, or `None` if the host has no room.
pub fn allocate(size: usize, alignment: usize) -> Option<Span> {
    let mut arena = ARENA.lock();
    let current = arena.current;
    if let Some(span) = arena.cut(current, size, alignment) {
        return Some(span);
    }
    let reached_limit = arena.shrink();
    let needed =
        size.checked_add(alignment)?.checked_add(2 * GAP)?.checked_next_multiple_of(PAGE_TABLE_SPAN)?;
    let length = if needed > CHUNK_SIZE / 8 { needed } else { CHUNK_SIZE };
    // SAFETY: nothing is replaced.
    let span = unsafe { map(None, length) }.and_then(|start| {
        arena.chunks.insert(start, (Arc::new(Chunk(start..start + length)), start));
        arena.reserved += length;
        if length > needed {
            arena.current = start;
        }
        arena.cut(start, size, alignment)
    });
    drop(arena);
    if let Some(limit) = reached_limit {
        let what = format!(
            "the program has freed more than {} MiB of SVM, a quarter of the addresses that it may have, so a use \
             of the blocks freed so far will not be noticed",
            limit >> 20
        );
        let remedy = "raise the limit of `ulimit -v`, or check a shorter run".to_owned();
        Report::new(Detail::Incomplete { what, remedy }).send();
    }
    span
}

/// The run of freed addresses that `address` is in, if it is in one.
pub fn freed_around(address: usize) -> Option<Span> {
    let arena = ARENA.lock();
    let (_, (chunk, given_out)) = arena.chunks.range(..=address).next_back()?;
    let addresses = (address < *given_out).then(|| arena.unused_around(address, chunk))?;
    addresses.contains(&address).then(|| Span { addresses, chunk: chunk.clone() })
}

/// The addresses of the chunks that have a block in use.
pub fn used_chunks() -> Vec<Range<usize>> {
    let arena = ARENA.lock();
    let chunk_from = |address| {
        let (&start, _) = arena.in_use.range(address..).next()?;
        arena.chunks.range(..=start).next_back().map(|(_, (chunk, _))| chunk.0.clone())
    };
    std::iter::successors(chunk_from(0), |last| chunk_from(last.end)).collect()
}
