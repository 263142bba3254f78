//! What atomics have published during a launch.
//!
//! Vector clocks would need an entry for each of a million work-items. Instead every release adds a node to
//! a graph, in constant time, and a work-item's knowledge is one node and all that it leads to. The graph is
//! searched only for a pair of accesses that would otherwise race.
//!
//! A later plain atomic store does not cut a chain of releases, as C11 says that it may. When the graph is
//! full, or a search is too long, whoever has acquired anything is taken to know everything. Each of these
//! can hide a race, and none can invent one.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::order::Fenced;

const MAX_NODES: usize = 1 << 21;
const MAX_SEARCH: usize = 1 << 12;

/// A body of knowledge. Nodes are numbered in order of time, and the default knows nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Node(u32);

/// The releases of one memory through one atomic object, for one group or for the whole device.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Channel {
    pub address: u64,
    pub space: Fenced,
    pub group: Option<u64>,
}

/// What a work-item vouches for: the accesses of itself, its sub-group and its group, each up to a clock.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Fact {
    pub group: u64,
    pub item: u32,
    pub sub_group: u32,
    pub clock: u64,
    pub sub_group_clock: u64,
    pub group_clock: u64,
    /// What it had learnt from others.
    pub view: Node,
}

/// An earlier access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Question {
    pub group: u64,
    pub item: usize,
    pub sub_group: usize,
    pub clock: u64,
    pub is_atomic: bool,
    pub is_copy: bool,
}

struct Release {
    node: Node,
    fact: Fact,
    /// The team's clock at the atomic itself.
    now: u64,
    /// It also stands for releases by others of the group that added nothing to it.
    merged: bool,
}

impl Release {
    fn covers(&self, access: &Question) -> bool {
        let fact = &self.fact;
        // The atomics that carry a fence's release come after that fence, but whoever acquires through them
        // may go on to reset the counter with a plain store.
        let is_own = fact.item as usize == access.item;
        let limit = if access.is_atomic && (is_own || self.merged) {
            self.now
        } else if access.is_copy || is_own {
            fact.clock
        } else if fact.sub_group as usize == access.sub_group {
            fact.sub_group_clock.max(fact.group_clock)
        } else {
            fact.group_clock
        };
        access.clock <= limit
    }
}

#[derive(Clone, Copy, Default)]
struct Links {
    /// For a release, the number of its channel from 1: it stands for all of that channel until then.
    channel: u32,
    /// For a join, its two parts. For a release, the view of its work-item and the last earlier release of
    /// the channel that had a view.
    parents: [Node; 2],
}

/// The graph.
#[derive(Default)]
pub(crate) struct Releases {
    links: Vec<Links>,
    heads: FxHashMap<Channel, Node>,
    /// The releases of each channel by each group.
    releases: FxHashMap<(u32, u64), SmallVec<[Release; 1]>>,
    /// For each group, its first release at each clock.
    times: FxHashMap<u64, SmallVec<[(u64, Node); 1]>>,
    full: bool,
    last_answer: Option<(Node, Question, bool)>,
}

impl Releases {
    /// What reading the atomic object would acquire.
    pub fn head(&self, channel: Channel) -> Option<Node> {
        if self.full { Some(Node(1)) } else { self.heads.get(&channel).copied() }
    }

    pub fn publish(&mut self, channel: Channel, fact: Fact, now: u64) {
        let head = self.heads.get(&channel).copied().unwrap_or_default();
        let before = self.links(head);
        let number = if before.channel == 0 { self.heads.len() as u32 + 1 } else { before.channel };
        if let Some(last) = self.releases.get_mut(&(number, fact.group)).and_then(|list| list.last_mut())
            && (last.fact == fact || (fact.clock <= last.fact.group_clock && fact.view == last.fact.view))
        {
            last.now = now;
            last.merged |= last.fact.item != fact.item;
            let node = last.node;
            return self.note_time(fact.group, now, node);
        }
        let earlier = if before.parents[0] == Node::default() { before.parents[1] } else { head };
        // A view of this very channel adds nothing to it.
        let view = if self.links(fact.view).channel == number { Node::default() } else { fact.view };
        let Some(node) = self.add(Links { channel: number, parents: [view, earlier] }) else { return };
        self.heads.insert(channel, node);
        self.releases.entry((number, fact.group)).or_default().push(Release {
            node,
            fact,
            now,
            merged: false,
        });
        self.note_time(fact.group, now, node);
    }

    /// Keeps each entry of `times` at or below every node that can vouch for its clock.
    fn note_time(&mut self, group: u64, now: u64, node: Node) {
        let times = self.times.entry(group).or_default();
        let mut now = now;
        while let Some(&(clock, _)) = times.last().filter(|last| last.1 >= node) {
            now = now.max(clock);
            times.pop();
        }
        if times.last().is_none_or(|last| last.0 < now) {
            times.push((now, node));
        }
    }

    /// The knowledge of both.
    pub fn join(&mut self, a: Node, b: Node) -> Node {
        let includes = |outer: Node, inner: Node| {
            let channel = self.links(outer).channel;
            inner == Node::default()
                || inner == outer
                || (channel != 0 && channel == self.links(inner).channel && inner < outer)
        };
        let parts = self.links(a);
        if includes(b, a) {
            b
        } else if includes(a, b)
            || (parts.channel == 0 && parts.parents.iter().any(|&part| includes(part, b)))
        {
            a
        } else {
            self.add(Links { channel: 0, parents: [a, b] }).unwrap_or(a)
        }
    }

    /// Whether `view` includes a release that came after the access.
    pub fn knows(&mut self, view: Node, access: &Question) -> bool {
        match self.last_answer {
            Some((node, question, answer)) if (node, question) == (view, *access) => answer,
            _ => {
                let answer = self.full || self.search(view, access);
                self.last_answer = Some((view, *access, answer));
                answer
            }
        }
    }

    fn search(&self, view: Node, access: &Question) -> bool {
        let Some(times) = self.times.get(&access.group) else { return false };
        let Some(&(_, oldest)) = times.get(times.partition_point(|time| time.0 < access.clock)) else {
            return false;
        };
        let mut pending = BinaryHeap::from([view]);
        let mut last = Node::default();
        for _ in 0..MAX_SEARCH {
            let Some(node) = pending.pop().filter(|&node| node >= oldest) else { return false };
            if std::mem::replace(&mut last, node) == node {
                continue;
            }
            let links = self.links(node);
            if let Some(list) = self.releases.get(&(links.channel, access.group)) {
                let until_then = list[..list.partition_point(|release| release.node <= node)].iter().rev();
                if until_then.take_while(|release| release.now >= access.clock).any(|r| r.covers(access)) {
                    return true;
                }
            }
            pending.extend(links.parents);
        }
        true
    }

    fn links(&self, node: Node) -> Links {
        (node.0 as usize).checked_sub(1).map_or(Links::default(), |index| self.links[index])
    }

    fn add(&mut self, links: Links) -> Option<Node> {
        self.full |= self.links.len() >= MAX_NODES;
        (!self.full).then(|| {
            self.links.push(links);
            Node(self.links.len() as u32)
        })
    }
}
