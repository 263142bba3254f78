//! The order that barriers of only some work-items of a sub-group give, as PTX's `bar.warp.sync` with a mask does.
//!
//! ```c
//! tile[id] = id;
//! asm("bar.warp.sync %0;" :: "r"(id < 16 ? 0xffff : 0xffff0000));
//! out[id] = tile[id ^ 16];   // a race: the two halves have not met
//! ```
//!
//! Each work-item of such a sub-group has a vector clock, and those that meet take the maximum of theirs.

use rustc_hash::FxHashMap;

/// A set of work-items, by their ids in the sub-group. A mask has 32 bits.
pub(crate) type Named = u32;
const WIDTH: usize = Named::BITS as usize;

/// For each work-item, the clock up to which each other's accesses happen before its own.
type VectorClocks = [[u64; WIDTH]; WIDTH];

/// The vector clocks of those of a team's sub-groups that have passed such a barrier.
#[derive(Default)]
pub(super) struct PartialBarriers(FxHashMap<usize, Box<VectorClocks>>);

impl PartialBarriers {
    pub fn reset(&mut self) {
        self.0.clear();
    }

    pub fn pass(&mut self, sub_group: usize, named: Named, clock: u64) {
        let clocks = self.0.entry(sub_group).or_insert_with(|| Box::new([[0; WIDTH]; WIDTH]));
        let ids = || (0..WIDTH).filter(|id| named >> id & 1 != 0);
        let joined = std::array::from_fn(|other| match named >> other & 1 {
            0 => ids().map(|id| clocks[id][other]).max().unwrap_or(0),
            _ => clock,
        });
        ids().for_each(|id| clocks[id] = joined);
    }

    /// Whether what the work-item `old` did at `clock` happens before what the work-item `new` does now.
    pub fn orders(&self, sub_group: usize, (old, clock): (usize, u64), new: usize) -> bool {
        self.0.get(&sub_group).is_some_and(|clocks| clock <= clocks[new][old])
    }
}
