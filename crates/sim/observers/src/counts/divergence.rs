//! Finds the branch that each idle lane is waiting on.
//!
//! Each sub-group has a stack of the branches that have it split, each with the lanes that ran that branch. When
//! fewer lanes than that run a block, the missing ones are idle because of the branch. A branch leaves the stack once
//! its lanes have met again, or others run. In `if (a) { if (b) f(); }`, the lanes that miss `f` for want of `a` are
//! therefore put down to the first branch, and the rest to the second.

use clscope_engine::observe::{Member, Position};

/// How a team's work-items make up sub-groups.
#[derive(Clone, Copy)]
pub struct Layout {
    pub group_size: usize,
    /// At most 128.
    pub sub_group_size: usize,
}

/// The active work-items of one sub-group.
#[derive(Clone, Copy)]
pub struct SubGroup<'v> {
    /// Its number in the team.
    pub index: usize,
    pub members: &'v [Member],
    /// The member in its first lane.
    first: Member,
}

impl Layout {
    /// The `active` work-items, one sub-group at a time.
    pub fn sub_groups(self, mut active: &[Member]) -> impl Iterator<Item = SubGroup<'_>> {
        let Self { group_size, sub_group_size } = self;
        std::iter::from_fn(move || {
            let (group, item) = (active.first()? / group_size, active[0] % group_size);
            let first = active[0] - item % sub_group_size;
            let end = (first + sub_group_size).min((group + 1) * group_size);
            let is_whole = active.get(end - first - 1) == Some(&(end - 1));
            let count = if is_whole { end - first } else { active.partition_point(|&member| member < end) };
            let index = group * group_size.div_ceil(sub_group_size) + item / sub_group_size;
            Some(SubGroup { index, members: active.split_off(..count)?, first })
        })
    }
}

impl SubGroup<'_> {
    fn lanes(&self) -> u128 {
        match self.members {
            [.., last] if last - self.first + 1 == self.members.len() => !0 >> (128 - self.members.len()),
            members => members.iter().fold(0, |lanes, member| lanes | 1 << (member - self.first)),
        }
    }
}

struct Entry {
    branch: Position,
    lanes: u128,
    /// Whether its lanes have been seen apart.
    has_split: bool,
}

/// Lanes that are idle while a block runs.
pub struct Idle {
    pub branch: Position,
    pub lanes: u32,
    /// Whether this is the first sign that the branch's latest run split the sub-group.
    pub is_new: bool,
}

/// The stacks of the sub-groups that one thread is running.
#[derive(Default)]
pub struct Divergence(Vec<Vec<Entry>>);

impl Divergence {
    /// Forgets the work-groups that have ended.
    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    /// Notes that a sub-group has run a block, which ends in `branch` if it has one. `blame` is told of its idle lanes.
    pub fn ran(&mut self, sub_group: SubGroup<'_>, branch: Option<Position>, mut blame: impl FnMut(Idle)) {
        if self.0.len() <= sub_group.index {
            self.0.resize_with(sub_group.index + 1, Vec::new);
        }
        let (stack, lanes) = (&mut self.0[sub_group.index], sub_group.lanes());
        while stack.pop_if(|entry| entry.lanes == lanes || lanes & !entry.lanes != 0).is_some() {}
        let mut is_new = stack.last_mut().is_some_and(|entry| !std::mem::replace(&mut entry.has_split, true));
        // Lanes leave a loop one by one, and all of them wait on its one condition.
        if matches!(stack.as_slice(), [.., outer, inner] if outer.branch == inner.branch) {
            stack.pop();
        }
        let mut inner = lanes;
        for entry in stack.iter().rev() {
            let idle = entry.lanes & !std::mem::replace(&mut inner, entry.lanes);
            blame(Idle {
                branch: entry.branch,
                lanes: idle.count_ones(),
                is_new: std::mem::take(&mut is_new),
            });
        }
        stack.extend(branch.map(|branch| Entry { branch, lanes, has_split: false }));
    }
}
