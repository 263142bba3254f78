//! How a launch's work-items are dealt to lanes, and what the work-item functions return.
//!
//! A *batch* is up to 256 work-items that run each instruction together, one in each lane. A *team* is what one
//! thread runs at a time: the batches of one large work-group, or one batch that holds several small ones. The
//! work-items of a team are its *members*, and are numbered from 0, group by group.

use std::ops::Range;

use clscope_findings::WorkItem;
use clscope_ir::builtin::Query;

use super::mask::{CHUNK, MAX_LANES, Mask};
use super::permutation::Permutation;

/// The bytes of registers that a batch should stay within. A kernel with many registers gets narrower
/// batches, which pay more for each instruction but fit in the second-level cache.
const REGISTER_BUDGET: usize = 384 * 1024;
const MIN_WIDTH: usize = 64;
/// Small groups share a batch as long as their local memories together stay below this.
const LOCAL_BUDGET: usize = 512 * 1024;

/// The index space. Unused dimensions have sizes of 1 and an offset of 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// `get_work_dim`.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [u64; 3],
    /// The work-items in each dimension. Their product fits a `u64`; with a 0, nothing runs.
    pub global: [u64; 3],
    /// The size of a whole work-group. Where it does not divide `global`, the last groups are smaller.
    pub local: [u64; 3],
}

impl NdRange {
    /// A one-dimensional range without an offset.
    pub fn linear(global: u64, local: u64) -> Self {
        Self { dimensions: 1, offset: [0; 3], global: [global, 1, 1], local: [local, 1, 1] }
    }

    /// The work-groups in each dimension.
    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]))
    }

    /// The ids of the work-groups that run if at most `max_groups` do, in the order of their linear ids.
    pub fn sample(&self, max_groups: u64) -> impl Iterator<Item = [u64; 3]> + use<> {
        let groups = self.groups();
        let total = groups.iter().product::<u64>();
        let count = total.min(max_groups);
        (0..count).map(move |number| split(sampled(number, count, total), groups))
    }
}

/// The linear id of the group with this number, in a sample of `count` out of `total` groups.
///
/// The range is cut into `count` even parts, and each gives one group. The first and the last group are always
/// taken, since faults gather at the edges. The others are drawn at random, because a fixed stride could meet only
/// one column of a two-dimensional range.
fn sampled(number: u64, count: u64, total: u64) -> u64 {
    if count == total || number == 0 {
        return number;
    }
    if number + 1 == count {
        return total - 1;
    }
    let start = |part: u64| (u128::from(part) * u128::from(total) / u128::from(count)) as u64;
    fastrand::Rng::with_seed(number).u64(start(number)..start(number + 1))
}

/// How many groups keep their neighbours in a scattered order, since together they use whole lines of a cache.
fn run_of(group_size: usize) -> u64 {
    (MAX_LANES / group_size.max(1)).max(1) as u64
}

/// What decides the layout of a launch, besides its range.
pub(crate) struct Constraints {
    pub sub_group_size: usize,
    /// Whether the kernel requires its sub-group size. That size is then the maximum sub-group size even in a
    /// smaller work-group.
    pub is_sub_group_size_required: bool,
    /// The most work-groups to run. [`NdRange::sample`] says which they are.
    pub max_groups: u64,
    /// The id of the one work-group to run. It overrides `max_groups`.
    pub only_group: Option<[u64; 3]>,
    pub max_groups_per_team: usize,
    /// Whether the first few groups to run are spread over the range.
    pub is_scattered: bool,
    /// Observers model warps of 32 work-items, which must not straddle batches.
    pub has_whole_warps: bool,
    /// The registers of one work-item, in words of 32 bits.
    pub frame_words: usize,
    /// The size of one group's local memory.
    pub local_size: usize,
}

/// The layout of a launch. The groups that run are numbered from 0, in the order of their linear ids.
pub(crate) struct Geometry {
    pub range: NdRange,
    groups: [u64; 3],
    /// `group_total` counts the groups in the range, and `group_count` those of them that run.
    pub group_total: u64,
    pub group_count: u64,
    only_group: Option<[u64; 3]>,
    /// The order of the runs of groups, if it is not their own.
    scattering: Option<Permutation>,
    /// The work-items of a whole group. Each group of a team takes this many member numbers, even if it is
    /// smaller.
    pub group_size: usize,
    /// A power of two. No sub-group straddles two batches.
    pub sub_group_size: usize,
    max_sub_group_size: usize,
    pub groups_per_team: usize,
    pub team_count: u64,
    /// The lanes of a batch.
    pub width: usize,
    pub batches_per_team: usize,
}

/// One work-group.
#[derive(Clone, Copy, Default)]
pub(crate) struct Group {
    pub id: [u64; 3],
    pub size: [u64; 3],
}

impl Group {
    pub fn items(&self) -> usize {
        self.size.iter().product::<u64>() as usize
    }

    /// The local id that has this linear id.
    fn local_id(&self, item: usize) -> [u64; 3] {
        split(item as u64, self.size)
    }
}

fn split(linear: u64, sizes: [u64; 3]) -> [u64; 3] {
    if linear < sizes[0] {
        return [linear, 0, 0];
    }
    [linear % sizes[0], linear / sizes[0] % sizes[1], linear / sizes[0] / sizes[1]]
}

impl Geometry {
    pub fn new(range: NdRange, constraints: &Constraints) -> Self {
        assert!(constraints.sub_group_size.is_power_of_two(), "the size of a sub-group is a power of two");
        let groups = range.groups();
        let group_total = groups.iter().product::<u64>();
        let only_group = constraints.only_group;
        let group_count = if only_group.is_some() { 1 } else { group_total.min(constraints.max_groups) };
        let group_size = range.local.iter().product::<u64>() as usize;

        let mut width = MAX_LANES;
        while width > MIN_WIDTH.max(constraints.sub_group_size)
            && constraints.frame_words * 4 * width > REGISTER_BUDGET
        {
            width /= 2;
        }
        let room = (width / group_size).min(LOCAL_BUDGET / constraints.local_size.max(1));
        let groups_per_team = room.min(constraints.max_groups_per_team).min(group_count as usize).max(1);
        let step = if constraints.has_whole_warps { 2 * CHUNK } else { CHUNK };
        let members = groups_per_team * group_size;
        let batches_per_team = members.div_ceil(width);
        let step = if batches_per_team > 1 { step.max(constraints.sub_group_size) } else { step };
        Self {
            range,
            groups,
            group_total,
            group_count,
            only_group,
            scattering: constraints
                .is_scattered
                .then(|| Permutation::spread(group_count / run_of(group_size))),
            group_size,
            sub_group_size: constraints.sub_group_size,
            max_sub_group_size: match constraints.is_sub_group_size_required {
                true => constraints.sub_group_size,
                false => constraints.sub_group_size.min(group_size),
            },
            groups_per_team,
            team_count: group_count.div_ceil(groups_per_team as u64),
            width: members.div_ceil(batches_per_team).next_multiple_of(step),
            batches_per_team,
        }
    }

    /// The numbers of a team's groups.
    pub fn groups_of(&self, team: u64) -> Range<u64> {
        let first = team * self.groups_per_team as u64;
        first..self.group_count.min(first + self.groups_per_team as u64)
    }

    /// The number of a member's group, and its linear id in that group.
    pub fn locate(&self, team: u64, member: usize) -> (u64, usize) {
        (team * self.groups_per_team as u64 + (member / self.group_size) as u64, member % self.group_size)
    }

    /// The lanes of some members, with the index of each batch that they are in.
    pub fn lanes_of(&self, members: Range<usize>) -> impl Iterator<Item = (usize, Mask)> + use<> {
        let width = self.width;
        (members.start / width..members.end.div_ceil(width)).map(move |batch| {
            let lane = |member: usize| member.saturating_sub(batch * width).min(width);
            (batch, Mask::range(lane(members.start)..lane(members.end)))
        })
    }

    /// All the lanes of each sub-group that has one of `lanes`, in the batch that starts with this member.
    pub fn sub_groups(&self, first_member: usize, mut lanes: Mask) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let lane = lanes.first()?;
            let item = (first_member + lane) % self.group_size;
            let before = item & (self.sub_group_size - 1);
            let start = lane - before;
            let end = start + self.sub_group_size.min(self.group_size - (item - before));
            lanes -= Mask::range(start..end);
            Some(start..end)
        })
    }

    pub fn group(&self, number: u64) -> Group {
        let run = run_of(self.group_size);
        let number = self.scattering.map_or(number, |order| order.at(number / run) * run + number % run);
        let id = self
            .only_group
            .unwrap_or_else(|| split(sampled(number, self.group_count, self.group_total), self.groups));
        let NdRange { global, local, .. } = self.range;
        Group { id, size: [0, 1, 2].map(|axis| local[axis].min(global[axis] - id[axis] * local[axis])) }
    }

    pub fn work_item(&self, number: u64, item: usize) -> WorkItem {
        let group = self.group(number);
        let local = group.local_id(item);
        WorkItem {
            global: [0, 1, 2].map(|axis| self.first_id(&group, axis) + local[axis]),
            local,
            group: group.id,
        }
    }

    fn first_id(&self, group: &Group, axis: usize) -> u64 {
        self.range.offset[axis].wrapping_add(group.id[axis] * self.range.local[axis])
    }

    /// The part of a work-item function that is the same throughout a group. The function's value is this
    /// plus what [`Self::varying`] gives.
    pub fn fixed(&self, query: Query, axis: usize, group: &Group) -> u64 {
        let range = &self.range;
        let sub_groups = |items: usize| items.div_ceil(self.sub_group_size) as u64;
        match query {
            Query::WorkDim => range.dimensions.into(),
            Query::GlobalSize => range.global[axis],
            Query::GlobalId => self.first_id(group, axis),
            Query::GlobalOffset => range.offset[axis],
            Query::GlobalLinearId => self.linear([0, 1, 2].map(|axis| group.id[axis] * range.local[axis])),
            Query::LocalSize => group.size[axis],
            Query::EnqueuedLocalSize => range.local[axis],
            Query::NumGroups => self.groups[axis],
            Query::GroupId => group.id[axis],
            Query::MaxSubGroupSize => self.max_sub_group_size as u64,
            Query::NumSubGroups => sub_groups(group.items()),
            Query::EnqueuedNumSubGroups => sub_groups(self.group_size),
            Query::LocalId | Query::LocalLinearId => 0,
            Query::SubGroupSize | Query::SubGroupId | Query::SubGroupLocalId => 0,
        }
    }

    /// The part of a work-item function that depends only on the group's size and the place in it.
    pub fn varying(&self, query: Query, axis: usize, group: &Group, item: usize) -> u64 {
        let size = self.sub_group_size;
        match query {
            Query::GlobalId | Query::LocalId => group.local_id(item)[axis],
            Query::GlobalLinearId => self.linear(group.local_id(item)),
            Query::LocalLinearId => item as u64,
            Query::SubGroupSize => size.min(group.items() - item / size * size) as u64,
            Query::SubGroupId => (item / size) as u64,
            Query::SubGroupLocalId => (item % size) as u64,
            _ => 0,
        }
    }

    fn linear(&self, id: [u64; 3]) -> u64 {
        (id[2] * self.range.global[1] + id[1]) * self.range.global[0] + id[0]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::NdRange;

    #[test]
    fn a_sample_has_both_ends_no_repeats_and_many_columns() {
        let range = NdRange { dimensions: 2, offset: [0; 3], global: [64, 64, 1], local: [1; 3] };
        for count in [2, 3, 64, 4095, 4096, 5000] {
            let linear: Vec<_> = range.sample(count).map(|[x, y, _]| x + 64 * y).collect();
            assert_eq!(
                (linear.len() as u64, linear[0], linear[linear.len() - 1]),
                (count.min(4096), 0, 4095)
            );
            assert!(linear.is_sorted_by(|a, b| a < b));
        }
        assert!(range.sample(64).map(|[x, ..]| x).collect::<BTreeSet<_>>().len() > 32);
    }
}
