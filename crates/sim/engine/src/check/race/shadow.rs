//! The race shadow: for each cell of memory, two stamps for each class of access.
//!
//! A page's cells are as large as its accesses allow, from 16 bytes down to 1. Each class has two *planes*,
//! which are arrays with a stamp for each cell. A plane exists only once it is needed. A buffer that is
//! written in words therefore costs 2 bytes for each byte, and 4 if it is also read. It costs almost nothing
//! while its accesses can be kept as `ranges`, and a quarter or a half once the launch has moved on and its
//! planes are `packed`.

use std::collections::VecDeque;
use std::sync::OnceLock;

use parking_lot::{Mutex, MutexGuard};

use super::class::{CLASSES, Class, WRITE_PLANES};
use super::evicted::Evicted;
use super::packed::PackedPlane;
use super::ranges::Ranges;
use crate::lanes::bits::ones;
use crate::memory::{Allocation, Budget, Snapshot};

/// The bytes that a page stands for.
pub(super) const PAGE: usize = 4096;
/// The base 2 logarithm of the largest cell.
pub(super) const COARSEST: u32 = 4;

/// The stamps for one page of memory.
#[derive(Default)]
pub(super) struct Page {
    /// Empty once any plane is in use.
    pub ranges: Ranges,
    /// The base 2 logarithm of a cell's size.
    pub shift: u32,
    /// A bit for each plane that is in use.
    pub present: u32,
    pub planes: Vec<Box<[u64]>>,
    /// The planes of the classes that have an entry in `evicted`.
    pub has_evicted: u32,
    /// By class and then by cell.
    pub evicted: Vec<Box<[Evicted]>>,
    /// The planes by their numbers, while the page is packed. None is in use then.
    packed: Box<[(usize, PackedPlane)]>,
    /// The memory before the first write, if the launch may have to be undone.
    original: Option<Box<Snapshot>>,
}

impl Page {
    /// Readies a page of `size` bytes for accesses of a class that are aligned to `1 << shift`.
    #[inline]
    pub fn prepare(&mut self, size: usize, shift: u32, class: Class, budget: &Budget) {
        if self.present == 0 {
            self.shift = shift;
        } else if shift < self.shift {
            self.refine(size, shift, budget);
        }
        if self.present >> class.plane() & 1 == 0 {
            self.add_plane(class.plane(), size.div_ceil(1 << self.shift), budget);
        }
    }

    /// Turns the ranges into a stamp for each cell. `step` is the difference between neighbours' stamps.
    fn expand_ranges(&mut self, size: usize, step: u64, budget: &Budget) {
        for range in std::mem::take(&mut self.ranges).iter() {
            self.prepare(size, range.shift.into(), range.class, budget);
            let cells = usize::from(range.start) >> self.shift..usize::from(range.end()) >> self.shift;
            let cells_shift = u32::from(range.shift) - self.shift;
            for (cell, stamp) in (0u64..).zip(&mut self.planes[range.class.plane()][cells]) {
                *stamp = range.first + (cell >> cells_shift) * step;
            }
        }
    }

    /// Whether its accesses, if it has any, are kept as ranges.
    #[inline]
    pub fn has_no_cells(&self) -> bool {
        self.present == 0 && self.packed.is_empty()
    }

    /// Packs the planes, if all of them can be.
    fn pack(&mut self, step: u64, budget: &Budget) {
        let pack = |plane: usize| Some((plane, PackedPlane::new(&self.planes[plane], step.ilog2())?));
        if self.has_evicted == 0
            && self.present != 0
            && let Some(packed) = ones(self.present.into()).map(pack).collect::<Option<Box<[_]>>>()
        {
            budget
                .give_back(packed.iter().map(|(at, it)| size_of_val(&*self.planes[*at]) - it.bytes()).sum());
            (self.packed, self.planes, self.present) = (packed, Vec::new(), 0);
        }
    }

    /// Puts the packed planes back in use, and returns by how many bytes they have grown.
    fn unpack(&mut self) -> usize {
        let mut growth = 0;
        for (plane, packed) in std::mem::take(&mut self.packed) {
            self.planes.resize_with((plane + 1).next_multiple_of(4), Box::default);
            self.planes[plane] = packed.unpack();
            self.present |= 1 << plane;
            growth += size_of_val(&*self.planes[plane]) - packed.bytes();
        }
        growth
    }

    /// Starts using a plane, with the memory that it had before [`LocalPage::clear`] if that fits.
    #[cold]
    pub fn add_plane(&mut self, plane: usize, cells: usize, budget: &Budget) {
        if self.planes.len() <= plane {
            self.planes.resize_with((plane + 1).next_multiple_of(4), Box::default);
        }
        if self.planes[plane].len() == cells {
            self.planes[plane].fill(0);
        } else {
            budget.take(cells * size_of::<u64>());
            self.planes[plane] = vec![0; cells].into();
        }
        self.present |= 1 << plane;
    }

    /// The evicted accesses of a class that has a plane.
    pub fn evicted_mut(&mut self, class: Class, cell: usize, budget: &Budget) -> &mut Evicted {
        if self.has_evicted & class.planes() == 0 {
            let cells = self.planes[class.plane()].len();
            budget.take(cells * size_of::<Evicted>());
            self.evicted.resize_with(self.evicted.len().max(class.index() + 1), Box::default);
            self.evicted[class.index()] = defaults(cells);
            self.has_evicted |= class.planes();
        }
        &mut self.evicted[class.index()][cell]
    }

    /// Keeps the page's present contents, unless it has kept earlier ones.
    #[inline]
    pub fn save(&mut self, allocation: &Allocation, start: usize, budget: &Budget) {
        if self.original.is_none() {
            budget.take(PAGE);
            self.original =
                Some(Box::new(Snapshot::take(allocation, start..allocation.size().min(start + PAGE))));
        }
    }

    /// Puts back only the cells that were written, since the host may be using the others.
    fn restore(mut self, allocation: &Allocation) {
        self.unpack();
        let Some(original) = &self.original else { return };
        for range in self.ranges.iter().filter(|range| range.class.writes()) {
            original.restore(allocation, range.start.into()..range.end().into());
        }
        for plane in ones((self.present & WRITE_PLANES).into()) {
            let mut start = 0;
            for run in self.planes[plane].chunk_by(|&a, &b| (a == 0) == (b == 0)) {
                let end = start + (run.len() << self.shift);
                if run[0] != 0 {
                    original.restore(allocation, start..end);
                }
                start = end;
            }
        }
    }

    #[cold]
    fn refine(&mut self, size: usize, shift: u32, budget: &Budget) {
        fn split<T: Clone>(coarse: &mut Box<[T]>, cells: usize, factor_shift: u32, budget: &Budget) {
            budget.take((cells - coarse.len()) * size_of::<T>());
            *coarse = (0..cells).map(|cell| coarse[cell >> factor_shift].clone()).collect();
        }
        let (cells, factor_shift) = (size.div_ceil(1 << shift), self.shift - shift);
        for plane in ones(self.present.into()) {
            split(&mut self.planes[plane], cells, factor_shift, budget);
        }
        for plane in ones(self.has_evicted.into()).step_by(2) {
            split(&mut self.evicted[Class::of_plane(plane).index()], cells, factor_shift, budget);
        }
        self.shift = shift;
    }
}

/// A page of a team's local memory. Only one group accesses each cell there, so a barrier can settle a whole
/// plane at once.
#[derive(Default)]
pub(super) struct LocalPage {
    pub page: Page,
    /// The latest clock in each class.
    pub newest: [u64; CLASSES],
}

impl LocalPage {
    /// Forgets every access.
    pub fn clear(&mut self) {
        (self.page.present, self.page.has_evicted, self.newest) = (0, 0, [0; CLASSES]);
    }
}

const LEAF_PAGES: usize = 32;
const BRANCH_LEAVES: usize = 128;
/// How many pages of an allocation may have cells before the oldest are packed.
const UNPACKED_PAGES: usize = 1024;

type Leaf = Box<[Mutex<Page>]>;
type Branch = Box<[OnceLock<Leaf>]>;

/// The pages of an allocation during one launch, which threads share. Its cost follows what is touched.
pub(super) struct SharedShadow {
    pages: usize,
    branches: Box<[OnceLock<Branch>]>,
    in_use: Mutex<InUse>,
}

/// The pages that have cells and are yet to be packed.
#[derive(Default)]
struct InUse {
    oldest_first: VecDeque<usize>,
    /// How often a packed page has been needed again. Each time, one more page may stay unpacked. So a launch that
    /// keeps coming back to its pages soon stops packing them, and no launch unpacks more pages than it has.
    returns: usize,
}

impl SharedShadow {
    pub fn new(size: usize) -> Self {
        let pages = size.div_ceil(PAGE);
        let branches = defaults(pages.div_ceil(LEAF_PAGES * BRANCH_LEAVES));
        Self { pages, branches, in_use: Mutex::default() }
    }

    #[inline(always)]
    pub fn lock(&self, page: usize) -> MutexGuard<'_, Page> {
        self.page(page).lock()
    }

    /// Gives cells to the locked page with this index and size, which has no plane in use, and packs an old page in
    /// exchange. `step` is the difference between neighbours' stamps.
    #[inline(never)]
    pub fn make_cells(&self, page: &mut Page, (index, size): (usize, usize), step: u64, budget: &Budget) {
        let is_return = !page.has_no_cells();
        budget.take(page.unpack());
        page.expand_ranges(size, step, budget);
        if self.pages <= UNPACKED_PAGES {
            return;
        }
        let mut in_use = self.in_use.lock();
        in_use.returns += usize::from(is_return);
        in_use.oldest_first.push_back(index);
        let is_full = in_use.oldest_first.len() > UNPACKED_PAGES + in_use.returns;
        let oldest = in_use.oldest_first.pop_front_if(|_| is_full);
        drop(in_use);
        // Waiting for a second page could deadlock, and one that is locked is in use anyway.
        if let Some(mut oldest) = oldest.and_then(|index| self.page(index).try_lock()) {
            oldest.pack(step, budget);
        }
    }

    #[inline(always)]
    fn page(&self, page: usize) -> &Mutex<Page> {
        let leaves = || defaults(BRANCH_LEAVES.min(self.pages.div_ceil(LEAF_PAGES)));
        let branch = self.branches[page / (LEAF_PAGES * BRANCH_LEAVES)].get_or_init(leaves);
        let leaf =
            branch[page / LEAF_PAGES % BRANCH_LEAVES].get_or_init(|| defaults(LEAF_PAGES.min(self.pages)));
        &leaf[page % LEAF_PAGES]
    }

    /// Undoes the writes to the pages that have been saved, and forgets all accesses.
    pub fn restore(&self, allocation: &Allocation) {
        let leaves = self.branches.iter().filter_map(OnceLock::get).flatten().filter_map(OnceLock::get);
        leaves.flatten().for_each(|page| std::mem::take(&mut *page.lock()).restore(allocation));
    }
}

fn defaults<T: Default>(count: usize) -> Box<[T]> {
    std::iter::repeat_with(T::default).take(count).collect()
}
