//! Models of caches, which tell repeated reads from traffic to memory.

use crate::counts::model::Stride;

/// The size of a line in a CPU's caches, and of what a GPU's memory delivers at once.
pub const LINE_BYTES: u64 = 64;

/// A set-associative cache that evicts the least recently used line.
pub struct Cache {
    /// For each set, its lines with the most recently used first.
    lines: Vec<u64>,
    ways: usize,
    placement: Placement,
}

/// How a line finds its set.
#[derive(Clone, Copy)]
pub enum Placement {
    /// By the low bits of its number, so that strides of a power of two crowd into few sets.
    LowBits,
    /// By its place in its page, and by the page's physical address, which is as good as random.
    Paged,
    Hashed,
}

impl Cache {
    /// `lines / ways` must be a power of two.
    pub fn new(lines: u64, ways: usize, placement: Placement) -> Self {
        Self { lines: vec![u64::MAX; lines as usize], ways, placement }
    }

    /// Uses a line, and says whether it had to be fetched.
    pub fn misses(&mut self, line: u64) -> bool {
        const LINES_IN_PAGE: u64 = 4096 / LINE_BYTES;
        let hash = |number: u64| number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let number = match self.placement {
            Placement::LowBits => line,
            Placement::Paged => hash(line / LINES_IN_PAGE) * LINES_IN_PAGE + line % LINES_IN_PAGE,
            Placement::Hashed => hash(line),
        };
        let start = (number as usize).wrapping_mul(self.ways) & (self.lines.len() - 1);
        let set = &mut self.lines[start..start + self.ways];
        let found = set.iter().position(|&held| held == line);
        set.copy_within(..found.unwrap_or(self.ways - 1), 1);
        set[0] = line;
        found.is_none()
    }
}

/// What the caches of a CPU made of one access in the source.
#[derive(Clone, Copy, Default)]
pub struct Misses {
    pub first_level: u64,
    pub second_level: u64,
    /// Between its successive addresses, in the CPU's order.
    pub stride: Stride,
    last_address: Option<u64>,
}

struct Pending {
    address: u64,
    size: u32,
    site: u32,
}

/// The caches of one core.
///
/// The simulator runs a work-group's work-items in step, but a CPU runs each vector of them up to the next barrier
/// before it starts another. So the accesses wait here, and go through the caches in that order.
pub struct Core {
    first_level: Cache,
    second_level: Cache,
    /// For each vector of work-items, its accesses since the last barrier.
    pending: Vec<Vec<Pending>>,
    pending_count: usize,
    /// By site.
    pub misses: Vec<Misses>,
}

impl Default for Core {
    fn default() -> Self {
        Self {
            first_level: Cache::new((32 << 10) / LINE_BYTES, 8, Placement::LowBits),
            second_level: Cache::new((1 << 20) / LINE_BYTES, 16, Placement::Paged),
            pending: Vec::new(),
            pending_count: 0,
            misses: Vec::new(),
        }
    }
}

impl Core {
    /// Bounds memory. Each work-item has still made a long run of accesses by then.
    const MAX_PENDING: usize = 1 << 21;

    pub fn access(&mut self, vector: usize, site: usize, addresses: &[u64], size: u64) {
        if self.pending.len() <= vector {
            self.pending.resize_with(vector + 1, Vec::new);
        }
        if self.misses.len() <= site {
            self.misses.resize(site + 1, Misses::default());
        }
        let (size, site) = (size.try_into().unwrap_or(u32::MAX), site as u32);
        self.pending[vector].extend(addresses.iter().map(|&address| Pending { address, size, site }));
        self.pending_count += addresses.len();
        if self.pending_count > Self::MAX_PENDING {
            self.catch_up();
        }
    }

    /// Runs the accesses so far.
    pub fn catch_up(&mut self) {
        self.pending_count = 0;
        for Pending { address, size, site } in self.pending.iter_mut().flat_map(std::mem::take) {
            let misses = &mut self.misses[site as usize];
            if let Some(last) = misses.last_address.replace(address) {
                misses.stride.vote(last, address);
            }
            for line in address / LINE_BYTES..(address + u64::from(size)).div_ceil(LINE_BYTES) {
                if self.first_level.misses(line) {
                    misses.first_level += 1;
                    misses.second_level += u64::from(self.second_level.misses(line));
                }
            }
        }
    }
}
