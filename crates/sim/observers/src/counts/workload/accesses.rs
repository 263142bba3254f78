//! Counts the accesses to global, constant and local memory, site by site.

use clscope_device::MemoryModel;
use clscope_engine::observe::{Position, View};
use clscope_ir::Location;
use clscope_workload::{Access, AccessKind, Hardware, Space};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::arrays::Arrays;
use super::caches::{Cache, Core, LINE_BYTES, Placement};
use super::compiled::{Compiled, Form};
use crate::counts::divergence::{Layout, SubGroup};
use crate::counts::model::{self, SameWord, Stride};

/// The part of a GPU's first-level cache that one work-group can count on, since several share it.
const FIRST_LEVEL_BYTES: u64 = 64 << 10;
/// A larger copy is taken to be made well, by a loop or by the hardware.
const MAX_BYTES_IN_PIECES: u64 = 256;
/// So many neighbouring bytes of a GPU's memory have their atomics done by one unit, a sector at a time.
const ATOMIC_UNIT_BYTES: u64 = 512;
/// Bounds the memory for the addresses of one atomic.
const MAX_ATOMIC_ADDRESSES: usize = 1 << 18;

type Addresses = SmallVec<[u64; 64]>;

/// What tells the sites apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub position: Position,
    /// For an access inside a library such as SYCL's: the user's own call that led to it.
    pub caller: Option<Location>,
    pub kind: AccessKind,
    pub space: Space,
}

struct Site {
    key: Key,
    counts: Access,
    stride: Stride,
    array: Option<usize>,
    /// For a global atomic, by line.
    contended: FxHashMap<u64, Contended>,
    /// For a global atomic: the present team's work-groups, each with each of its addresses.
    in_groups: FxHashSet<(usize, u64)>,
}

#[derive(Default)]
struct Contended {
    operations: u64,
    /// How many teams used the line, and the number of the last plus one.
    teams: u64,
    last_team: u64,
}

enum Caches {
    Gpu(Cache),
    Cpu(Core),
}

pub struct Accesses {
    layout: Layout,
    model: MemoryModel,
    caches: Caches,
    pub arrays: Arrays,
    sites: Vec<Site>,
    indices: FxHashMap<Key, usize>,
    teams: u64,
}

impl Accesses {
    pub fn new(layout: Layout, model: MemoryModel, hardware: Hardware) -> Self {
        let sectors = (FIRST_LEVEL_BYTES / model.sector_bytes).next_power_of_two();
        let caches = match hardware {
            Hardware::Gpu => Caches::Gpu(Cache::new(sectors, 8, Placement::Hashed)),
            Hardware::Cpu { .. } => Caches::Cpu(Core::default()),
        };
        let (arrays, sites, indices) = Default::default();
        Self { layout, model, caches, arrays, sites, indices, teams: 0 }
    }

    /// Counts an access of `size` bytes by the active work-items.
    pub fn add(&mut self, key: Key, compiled: &Compiled, size: u64, view: &dyn View) {
        let Some((first, address)) = view.active().first().and_then(|&it| Some((it, view.address(it)?)))
        else {
            return;
        };
        let index = *self.indices.entry(key).or_insert_with(|| {
            let counts = Access {
                kind: key.kind,
                space: key.space,
                is_indirect: compiled.is_indirect,
                ..Access::default()
            };
            let (stride, array, contended, in_groups) = Default::default();
            self.sites.push(Site { key, counts, stride, array, contended, in_groups });
            self.sites.len() - 1
        });
        let site = &mut self.sites[index];
        site.counts.executions += view.active().len() as f64;
        site.counts.bytes += view.active().len() as f64 * size as f64;
        let is_local = key.space == Space::Local;
        // All the work-items of one event go to one object.
        if !is_local || site.array.is_none() {
            site.array = self.arrays.find(view, first, address, site.array.unwrap_or(0));
        }
        let array = site.array.filter(|_| !is_local);
        let shift = array.map_or(0, |array| self.arrays.shift(array));

        for sub_group in self.layout.sub_groups(view.active()) {
            let addresses = sub_group.members.iter().filter_map(|&member| view.address(member));
            let mut addresses: Addresses = addresses.map(|address| address.wrapping_add(shift)).collect();
            self.sites[index].stride.vote_all(&addresses);
            addresses.sort_unstable();
            if let Some(array) = array.filter(|_| size > 0) {
                self.arrays.touch(array, &addresses, size, key.kind != AccessKind::Read);
                if key.kind == AccessKind::Atomic {
                    self.arrays.touch(array, &addresses, size, false);
                    self.contend(index, sub_group, &addresses);
                }
            }
            let (before, piece, pieces) = match compiled.form {
                Form::Merged => continue,
                Form::Widened { before, size } => (before, size, 1),
                Form::InPieces(piece)
                    if size <= MAX_BYTES_IN_PIECES && matches!(self.caches, Caches::Gpu(_)) =>
                {
                    (0, piece.min(size), size.div_ceil(piece))
                }
                Form::InPieces(_) | Form::AsWritten => (0, size, 1),
            };
            for number in 0..pieces {
                let step = if number == 0 { before.wrapping_neg() } else { piece };
                addresses.iter_mut().for_each(|address| *address = address.wrapping_add(step));
                self.request(index, sub_group.index, &addresses, piece, compiled.wait / pieces as f64);
            }
        }
    }

    fn request(&mut self, index: usize, sub_group: usize, addresses: &[u64], size: u64, wait: f64) {
        let Site { key, counts, .. } = &mut self.sites[index];
        let cache = match &mut self.caches {
            Caches::Gpu(cache) => cache,
            Caches::Cpu(core) => {
                counts.requests.add(&model::plain(addresses, size), 1.0);
                // Local memory is small and used again by each group, so it stays in the caches.
                if key.space != Space::Local {
                    core.access(sub_group, index, addresses, size);
                }
                return;
            }
        };
        if key.space == Space::Local {
            let same_word = if key.kind == AccessKind::Atomic { SameWord::InTurn } else { SameWord::Shared };
            return counts.requests.add(&model::local(self.model, addresses, size, same_word), 1.0);
        }
        let request = model::global(self.model, addresses, size);
        counts.requests.add(&request, 1.0);
        // Stores and atomics always go on to the second level.
        let mut missed = request.sectors;
        if key.kind == AccessKind::Read {
            let sectors = model::runs(addresses, size, self.model.sector_bytes).flatten();
            missed = sectors.filter(|&sector| cache.misses(sector)).count() as f64;
            counts.waits += if missed > 0.0 { wait } else { 0.0 };
        }
        counts.missed_bytes += missed * self.model.sector_bytes as f64;
    }

    /// Counts the turns that a request of atomics takes at each line.
    fn contend(&mut self, index: usize, sub_group: SubGroup<'_>, sorted_addresses: &[u64]) {
        let (site, group) = (&mut self.sites[index], sub_group.members[0] / self.layout.group_size);
        let is_gpu = matches!(self.caches, Caches::Gpu(_));
        // A GPU's compiler combines the operations of a sub-group if it can tell that all have one address.
        let is_combined =
            is_gpu && !site.counts.is_indirect && sorted_addresses.first() == sorted_addresses.last();
        for &address in if is_combined { &sorted_addresses[..1] } else { sorted_addresses } {
            let is_new =
                site.in_groups.len() >= MAX_ATOMIC_ADDRESSES || site.in_groups.insert((group, address));
            site.counts.distinct_in_group += f64::from(u8::from(is_new));
        }
        let [unit, region] =
            if is_gpu { [self.model.sector_bytes, ATOMIC_UNIT_BYTES] } else { [LINE_BYTES; 2] };
        for in_unit in sorted_addresses.chunk_by(|one, other| one / unit == other / unit) {
            let number = in_unit[0] / region;
            if site.contended.len() >= MAX_ATOMIC_ADDRESSES && !site.contended.contains_key(&number) {
                continue;
            }
            // A GPU serves the different words of a sector at once.
            let turns = match is_gpu {
                _ if is_combined => 1,
                true => in_unit.chunk_by(u64::eq).map(<[u64]>::len).max().unwrap_or(0),
                false => in_unit.len(),
            };
            let line = site.contended.entry(number).or_default();
            line.operations += turns as u64;
            line.teams += u64::from(std::mem::replace(&mut line.last_team, self.teams + 1) != self.teams + 1);
        }
    }

    pub fn barrier(&mut self) {
        if let Caches::Cpu(core) = &mut self.caches {
            core.catch_up();
        }
    }

    pub fn end_team(&mut self) {
        self.barrier();
        self.arrays.end_team();
        self.sites.iter_mut().for_each(|site| site.in_groups.clear());
        self.teams += 1;
    }

    /// The counts of each site, without its place in the source, for a launch that is `scale` times the sample.
    pub fn estimate(&self, scale: f64) -> impl Iterator<Item = (Key, Access)> {
        self.sites.iter().enumerate().map(move |(index, site)| {
            let mut sample = site.counts.clone();
            sample.requests.stride = site.stride.usual();
            if let Caches::Cpu(core) = &self.caches {
                let misses = core.misses.get(index).copied().unwrap_or_default();
                sample.requests.stride = misses.stride.usual();
                sample.missed_bytes = (misses.first_level * LINE_BYTES) as f64;
                sample.far_bytes = (misses.second_level * LINE_BYTES) as f64;
            }
            // Only a line that most groups go to gets more operations when there are more groups.
            let operations = |line: &Contended| {
                line.operations as f64
                    * if 2 * line.teams > self.teams && line.teams > 1 { scale } else { 1.0 }
            };
            let array = site.array.map(|array| self.arrays.seen[array].name.clone()).unwrap_or_default();
            let mut whole = Access { array, kind: site.key.kind, space: site.key.space, ..Access::default() };
            add(&mut whole, &sample, scale);
            whole.hottest_line = site.contended.values().map(operations).fold(0.0, f64::max);
            (site.key, whole)
        })
    }
}

/// Adds `times` the counts of `other` to `sum`.
pub fn add(sum: &mut Access, other: &Access, times: f64) {
    sum.is_indirect |= other.is_indirect;
    sum.executions += other.executions * times;
    sum.bytes += other.bytes * times;
    sum.requests.add(&other.requests, times);
    sum.missed_bytes += other.missed_bytes * times;
    sum.far_bytes += other.far_bytes * times;
    sum.waits += other.waits * times;
    sum.hottest_line += other.hottest_line * times;
    sum.distinct_in_group += other.distinct_in_group * times;
}
