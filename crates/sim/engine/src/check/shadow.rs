//! The race shadow: for each cell of memory, up to two stamps for each kind of access.
//!
//! A page's cells are as large as its accesses allow, from 16 bytes down to 1, and each of its eight planes
//! exists only once it is needed. A buffer that is written in words so costs 2 bytes for each byte, and 4 if
//! it is also read.

use std::sync::OnceLock;

use clscope_findings::AccessKind;
use parking_lot::{Mutex, MutexGuard};

use crate::memory::{Allocation, Snapshot};

/// The bytes that a page stands for.
pub(crate) const PAGE: usize = 4096;
/// The base 2 logarithm of the largest cell.
pub(crate) const COARSEST: u32 = 4;

/// The index of a kind's first plane. Its second plane is the next.
pub(crate) const fn plane_of(kind: AccessKind) -> usize {
    match kind {
        AccessKind::Read => 0,
        AccessKind::Write => 2,
        AccessKind::AtomicRead => 4,
        AccessKind::AtomicWrite => 6,
    }
}

pub(crate) fn kind_of(plane: usize) -> AccessKind {
    [AccessKind::Read, AccessKind::Write, AccessKind::AtomicRead, AccessKind::AtomicWrite][plane / 2]
}

/// The stamps for one page of memory.
#[derive(Default)]
pub(crate) struct Page {
    /// The base 2 logarithm of a cell's size.
    pub shift: u32,
    /// A bit for each plane that is in use.
    pub present: u8,
    pub planes: [Box<[u64]>; 8],
    /// In local memory, the latest clock for each kind of access.
    pub newest: [u64; 4],
    /// The memory before the first write, if the launch may have to be taken back.
    pub original: Option<Box<Snapshot>>,
}

impl Page {
    /// Readies a page of `size` bytes for accesses aligned to `1 << shift` that are recorded in `plane`.
    #[inline]
    pub fn prepare(&mut self, size: usize, shift: u32, plane: usize) {
        if self.present == 0 {
            self.shift = shift;
        } else if shift < self.shift {
            self.refine(size, shift);
        }
        if self.present >> plane & 1 == 0 {
            self.add(plane, size.div_ceil(1 << self.shift));
        }
    }

    /// Starts using a plane, with the memory that it had before [`Self::clear`] if that fits.
    #[cold]
    pub fn add(&mut self, plane: usize, cells: usize) {
        if self.planes[plane].len() == cells {
            self.planes[plane].fill(0);
        } else {
            self.planes[plane] = vec![0; cells].into();
        }
        self.present |= 1 << plane;
    }

    /// Forgets every access.
    pub fn clear(&mut self) {
        (self.present, self.newest) = (0, [0; 4]);
    }

    /// Puts back only the cells that were written, since the host may be using the others.
    fn restore(&self, allocation: &Allocation) {
        let Some(original) = &self.original else { return };
        for kind in [AccessKind::Write, AccessKind::AtomicWrite] {
            let mut start = 0;
            for run in self.planes[plane_of(kind)].chunk_by(|&a, &b| (a == 0) == (b == 0)) {
                let end = start + (run.len() << self.shift);
                if run[0] != 0 {
                    original.restore(allocation, start..end);
                }
                start = end;
            }
        }
    }

    #[cold]
    fn refine(&mut self, size: usize, shift: u32) {
        for plane in crate::bit_set::ones(self.present.into()) {
            let coarse = &self.planes[plane];
            let cells = (0..size.div_ceil(1 << shift)).map(|cell| coarse[cell >> (self.shift - shift)]);
            self.planes[plane] = cells.collect();
        }
        self.shift = shift;
    }
}

const LEAF_PAGES: usize = 32;
const BRANCH_LEAVES: usize = 128;

type Leaf = Box<[Mutex<Page>]>;
type Branch = Box<[OnceLock<Leaf>]>;

/// The pages of an allocation during one launch, which threads share. Its cost follows what is touched.
pub(crate) struct SharedShadow {
    pages: usize,
    branches: Box<[OnceLock<Branch>]>,
}

impl SharedShadow {
    pub fn new(size: usize) -> Self {
        let pages = size.div_ceil(PAGE);
        Self { pages, branches: defaults(pages.div_ceil(LEAF_PAGES * BRANCH_LEAVES)) }
    }

    #[inline]
    pub fn lock(&self, page: usize) -> MutexGuard<'_, Page> {
        let leaves = || defaults(BRANCH_LEAVES.min(self.pages.div_ceil(LEAF_PAGES)));
        let branch = self.branches[page / (LEAF_PAGES * BRANCH_LEAVES)].get_or_init(leaves);
        let leaf =
            branch[page / LEAF_PAGES % BRANCH_LEAVES].get_or_init(|| defaults(LEAF_PAGES.min(self.pages)));
        leaf[page % LEAF_PAGES].lock()
    }

    /// Undoes the writes to the pages that have their originals.
    pub fn restore(&self, allocation: &Allocation) {
        let leaves = self.branches.iter().filter_map(OnceLock::get).flatten().filter_map(OnceLock::get);
        leaves.flatten().for_each(|page| page.lock().restore(allocation));
    }
}

fn defaults<T: Default>(count: usize) -> Box<[T]> {
    std::iter::repeat_with(T::default).take(count).collect()
}
