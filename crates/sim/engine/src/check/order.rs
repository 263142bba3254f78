//! Happens-before for the work-groups that run together.
//!
//! A team has one clock, which ticks at barriers and releases. A barrier settles, for its group or sub-group
//! and for the memory that its flags name, every access up to the present clock. What a work-item has learnt
//! through atomics is its view, a node of the launch's graph of `releases`.
//!
//! Fences follow C11: a release fence arms the work-item's later atomic writes, and an acquire fence takes in
//! what its earlier atomic reads saw. OpenCL 1.x has no such rules, so with its atomics `mem_fence` and a
//! global barrier both count as fences of the whole device, which is how programs use them.

use std::ops::Range;
use std::sync::Arc;

use clscope_findings::AccessKind;
use parking_lot::Mutex;

use super::releases::{Channel, Fact, Node, Question, Releases};
use super::stamp::{Reach, Stamps};
use crate::code::{fence, order};

/// The extra work-items of a group that do its async copies, one for each copy in flight.
pub(crate) const COPIERS: u32 = u64::BITS;

/// The memories that fences tell apart. Images count as global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fenced {
    Local,
    Global,
}

impl Fenced {
    pub fn named_by(flags: u64) -> impl Iterator<Item = Self> + Clone {
        let named = [(fence::LOCAL, Self::Local), (fence::GLOBAL | fence::IMAGE, Self::Global)];
        named.into_iter().filter(move |(bits, _)| flags & bits != 0).map(|(_, space)| space)
    }
}

/// How an earlier access stands to the present one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Ordered,
    Concurrent,
    /// It belongs to an async copy that has not been waited for.
    InFlight,
}

/// The shape of a launch, as far as ordering cares.
#[derive(Clone, Default)]
pub(crate) struct Rules {
    pub stamps: Stamps,
    /// The work-items of a whole group. The [`COPIERS`] are numbered from here on.
    pub group_size: usize,
    pub sub_group_size: usize,
    pub has_local_memory: bool,
    /// Present if the kernel can synchronise through atomics.
    pub releases: Option<Arc<Mutex<Releases>>>,
}

#[derive(Clone, Default)]
struct GroupOrder {
    settled: [u64; 2],
    /// Empty until the first sub-group barrier.
    sub_groups_settled: Vec<[u64; 2]>,
    /// The clocks of the async copies that have not been waited for.
    in_flight: Vec<u64>,
}

/// One work-item's knowledge of one memory. The arrays are for its own group and for the device.
#[derive(Clone, Copy, Default)]
struct Knowledge {
    view: Node,
    /// What its atomic reads saw, for its next acquire fence.
    seen: [Node; 2],
    /// What its last release fence passes on.
    armed: [Option<Fact>; 2],
    uses_legacy_atomics: bool,
}

/// An atomic access, for [`TeamOrder::atomic`].
pub(crate) struct AtomicEvent {
    /// The work-item's index in the team.
    pub member: usize,
    pub address: u64,
    pub space: Fenced,
    pub reads: bool,
    pub writes: bool,
    pub order: u64,
    pub reach: Reach,
    pub legacy: bool,
}

/// What is ordered among the accesses of one team. Its members are numbered group by group.
#[derive(Default)]
pub(crate) struct TeamOrder {
    rules: Rules,
    first_group: u64,
    now: u64,
    settled_everywhere: [u64; 2],
    groups: Vec<GroupOrder>,
    /// Empty until the first fence or atomic that matters.
    members: Vec<[Knowledge; 2]>,
}

fn acquires(order: u64) -> bool {
    matches!(order, order::ACQUIRE | order::ACQ_REL | order::SEQ_CST)
}

fn releases(order: u64) -> bool {
    matches!(order, order::RELEASE | order::ACQ_REL | order::SEQ_CST)
}

/// The audiences within a reach: 0 for the group, 1 for the device.
fn audiences(reach: Reach, space: Fenced) -> Range<usize> {
    match (reach, space) {
        (Reach::WorkItem, _) => 0..0,
        (Reach::Device, Fenced::Global) => 0..2,
        _ => 0..1,
    }
}

impl TeamOrder {
    /// Starts over for `count` groups with consecutive numbers.
    pub fn reset(&mut self, rules: &Rules, first_group: u64, count: usize) {
        self.rules.clone_from(rules);
        (self.first_group, self.now, self.settled_everywhere) = (first_group, 1, [0; 2]);
        self.groups.clear();
        self.groups.resize(count, GroupOrder::default());
        self.members.clear();
    }

    /// Lets go of the launch.
    pub fn retire(&mut self) {
        self.rules.releases = None;
    }

    #[inline]
    pub fn now(&self) -> u64 {
        self.now
    }

    /// Returns the clock before the tick. A clock that has run out stops, and from then on a barrier also
    /// settles the accesses after it: races are missed, and none is invented.
    pub fn tick(&mut self) -> u64 {
        let before = self.now;
        self.now = (before + 1).min(self.rules.stamps.last_clock());
        before
    }

    /// The clock up to which every access of the team is ordered with the rest of its group.
    #[inline]
    pub fn settled_everywhere(&self, space: Fenced) -> u64 {
        self.settled_everywhere[space as usize]
    }

    /// Brings [`Self::settled_everywhere`] up to date, after barriers or async copies.
    pub fn summarise(&mut self) {
        for space in 0..2 {
            let limits = self.groups.iter().map(|group| {
                group.in_flight.iter().fold(group.settled[space], |limit, started| limit.min(started - 1))
            });
            self.settled_everywhere[space] = limits.min().unwrap_or(0);
        }
    }

    /// Passes a barrier of the members of one group or sub-group. `clock` comes from [`Self::tick`].
    pub fn barrier(
        &mut self,
        members: Range<usize>,
        whole_group: bool,
        flags: u64,
        reach: Reach,
        clock: u64,
    ) {
        let Rules { group_size, sub_group_size, .. } = self.rules;
        let group = &mut self.groups[members.start / group_size];
        for space in Fenced::named_by(flags) {
            if whole_group {
                group.settled[space as usize] = clock;
            } else {
                group.sub_groups_settled.resize(group_size.div_ceil(sub_group_size), [0; 2]);
                group.sub_groups_settled[members.start % group_size / sub_group_size][space as usize] = clock;
            }
        }
        // As a fence, a barrier adds something only if it reaches further than those who meet at it.
        if self.members.is_empty() && reach <= if whole_group { Reach::WorkGroup } else { Reach::SubGroup } {
            return;
        }
        let Some(releases) = self.rules.releases.clone() else { return };
        let mut releases = releases.lock();
        for space in Fenced::named_by(flags) {
            let mut view = Node::default();
            for member in members.clone() {
                let known = *self.knowledge(member, space);
                let reach = if known.uses_legacy_atomics { Reach::Device } else { reach };
                for node in audiences(reach, space).map(|audience| known.seen[audience]).chain([known.view]) {
                    view = releases.join(view, node);
                }
            }
            for member in members.clone() {
                self.knowledge(member, space).view = view;
                let fact = self.fact(member, space, clock);
                for audience in audiences(reach, space) {
                    self.knowledge(member, space).armed[audience] = Some(fact);
                }
            }
        }
    }

    /// Passes a fence. The caller ticks the clock afterwards.
    pub fn fence(&mut self, releases: &mut Releases, member: usize, flags: u64, order: u64, reach: Reach) {
        for space in Fenced::named_by(flags) {
            let known = self.knowledge(member, space);
            for audience in audiences(reach, space).filter(|_| acquires(order)) {
                known.view = releases.join(known.view, std::mem::take(&mut known.seen[audience]));
            }
            let fact = self.fact(member, space, self.now);
            for audience in audiences(reach, space).filter(|_| self::releases(order)) {
                self.knowledge(member, space).armed[audience] = Some(fact);
            }
        }
    }

    /// Notes an atomic access that has just happened. Returns whether the caller must tick the clock.
    pub fn atomic(&mut self, releases: &mut Releases, event: &AtomicEvent) -> bool {
        let &AtomicEvent { member, address, order, .. } = event;
        let slot = member / self.rules.group_size;
        let reach =
            if event.space == Fenced::Local { event.reach.min(Reach::WorkGroup) } else { event.reach };
        let flags = fence::GLOBAL | if self.rules.has_local_memory { fence::LOCAL } else { 0 };
        let mut published = false;
        for (space, audience) in
            Fenced::named_by(flags).flat_map(|s| audiences(reach, s).map(move |a| (s, a)))
        {
            let channel =
                Channel { address, space, group: (audience == 0).then_some(self.first_group + slot as u64) };
            if let Some(head) = releases.head(channel).filter(|_| event.reads) {
                let known = self.knowledge(member, space);
                let into = if acquires(order) { &mut known.view } else { &mut known.seen[audience] };
                *into = releases.join(*into, head);
                known.uses_legacy_atomics |= event.legacy;
            }
            let armed = self.members.get(member).and_then(|known| known[space as usize].armed[audience]);
            let settled = self.groups[slot].settled[space as usize];
            let fact = if self::releases(order) {
                Some(self.fact(member, space, self.now))
            } else if event.legacy && audience == 1 && settled > armed.map_or(0, |fact| fact.clock) {
                Some(self.fact(member, space, settled))
            } else {
                armed
            };
            if let Some(fact) = fact.filter(|_| event.writes) {
                releases.publish(channel, fact, self.now);
                published = true;
            }
        }
        published
    }

    /// Starts an async copy, and returns the clock that only its accesses have.
    pub fn start_copy(&mut self, slot: usize) -> u64 {
        self.tick();
        let clock = self.tick();
        if clock != self.now {
            self.groups[slot].in_flight.push(clock);
        }
        self.summarise();
        clock
    }

    pub fn finish_copy(&mut self, slot: usize, clock: u64) {
        self.groups[slot].in_flight.retain(|&started| started != clock);
        self.summarise();
    }

    pub fn is_copy(&self, stamp: u64) -> bool {
        self.rules.stamps.item(stamp) >= self.rules.group_size as u64
    }

    /// Compares the stamp of an earlier access with that of one that a member is making.
    pub fn judge(
        &self,
        space: Fenced,
        old: u64,
        old_kind: AccessKind,
        new: u64,
        new_kind: AccessKind,
    ) -> Verdict {
        let Rules { stamps, group_size, sub_group_size, .. } = self.rules;
        let is_atomic = |kind| matches!(kind, AccessKind::AtomicRead | AccessKind::AtomicWrite);
        let (clock, slot) = (stamps.clock(old), (stamps.group(new) - self.first_group) as usize);
        let (old_item, new_item) = (stamps.item(old) as usize, stamps.item(new) as usize);
        let group = &self.groups[slot];
        let sub_group = old_item / sub_group_size;
        // A copy starts with what the group's first work-item knows.
        let (is_copy, knower) = (self.is_copy(old), if self.is_copy(new) { 0 } else { new_item });
        let distance = match stamps.group(old) == stamps.group(new) {
            false => Reach::Device,
            true if old_item == new_item => return Verdict::Ordered,
            true if is_copy && group.in_flight.contains(&clock) => return Verdict::InFlight,
            true if is_copy || group_size == 1 => return Verdict::Ordered,
            true if sub_group == new_item / sub_group_size && !self.is_copy(new) => Reach::SubGroup,
            true => Reach::WorkGroup,
        };
        let sub_group_settled = group.sub_groups_settled.get(sub_group).map_or(0, |by| by[space as usize]);
        let ordered = (is_atomic(old_kind)
            && is_atomic(new_kind)
            && distance <= stamps.reach(old).min(stamps.reach(new)))
            || (distance <= Reach::WorkGroup && clock <= group.settled[space as usize])
            || (distance <= Reach::SubGroup && clock <= sub_group_settled)
            || self.members.get(slot * group_size + knower).is_some_and(|known| {
                let question = Question {
                    group: stamps.group(old),
                    item: old_item,
                    sub_group,
                    clock,
                    is_atomic: is_atomic(old_kind),
                    is_copy,
                };
                let view = known[space as usize].view;
                let releases = self.rules.releases.as_ref().filter(|_| view != Node::default());
                releases.is_some_and(|releases| releases.lock().knows(view, &question))
            });
        if ordered { Verdict::Ordered } else { Verdict::Concurrent }
    }

    fn knowledge(&mut self, member: usize, space: Fenced) -> &mut Knowledge {
        if self.members.is_empty() {
            self.members.resize(self.groups.len() * self.rules.group_size, Default::default());
        }
        &mut self.members[member][space as usize]
    }

    /// All that a member can vouch for, with its own accesses up to `clock`.
    fn fact(&self, member: usize, space: Fenced, clock: u64) -> Fact {
        let (slot, item) = (member / self.rules.group_size, member % self.rules.group_size);
        let (group, sub_group) = (&self.groups[slot], item / self.rules.sub_group_size);
        Fact {
            group: self.first_group + slot as u64,
            item: item as u32,
            sub_group: sub_group as u32,
            clock,
            group_clock: group.settled[space as usize],
            sub_group_clock: group.sub_groups_settled.get(sub_group).map_or(0, |by| by[space as usize]),
            view: self.members.get(member).map_or(Node::default(), |known| known[space as usize].view),
        }
    }
}
