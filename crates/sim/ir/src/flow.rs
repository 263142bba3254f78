//! Facts about control flow: predecessors, block order and dominance. Nothing here recurses.

use crate::{Arena, Block, Handle};

/// The nodes that node 0 reaches, each before its successors except along cycles. Of two successors
/// that could go either way, the one listed first comes first.
pub fn reverse_post_order<I>(count: usize, successors: impl Fn(usize) -> I) -> Vec<usize>
where
    I: DoubleEndedIterator<Item = usize>,
{
    let mut seen = vec![false; count];
    let mut order = Vec::with_capacity(count);
    let mut stack = vec![(0, successors(0))];
    seen[0] = true;
    while let Some((node, rest)) = stack.last_mut() {
        if let Some(next) = rest.rfind(|&next| !seen[next]) {
            seen[next] = true;
            stack.push((next, successors(next)));
        } else {
            order.push(*node);
            stack.pop();
        }
    }
    order.reverse();
    order
}

/// The distinct predecessors of each block.
#[derive(Clone, Debug)]
pub struct Predecessors(Vec<Vec<Handle<Block>>>);

impl Predecessors {
    /// Finds them.
    pub fn new(blocks: &Arena<Block>) -> Self {
        let mut lists = vec![Vec::new(); blocks.len()];
        for (handle, block) in blocks.iter() {
            for successor in block.terminator.successors() {
                let list = &mut lists[successor.index()];
                if list.last() != Some(&handle) {
                    list.push(handle);
                }
            }
        }
        Self(lists)
    }

    /// The predecessors of a block, in order.
    pub fn of(&self, block: Handle<Block>) -> &[Handle<Block>] {
        &self.0[block.index()]
    }
}

/// The dominator tree, by Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".
#[derive(Clone, Debug)]
pub struct Dominators {
    parent: Vec<usize>,
    /// Each block's position in a pre-order walk of the tree, and the size of its subtree.
    position: Vec<usize>,
    size: Vec<usize>,
}

impl Dominators {
    /// Builds the tree. Every block but the first must have an earlier predecessor.
    pub fn new(predecessors: &Predecessors) -> Self {
        const UNKNOWN: usize = usize::MAX;
        let count = predecessors.0.len();
        let mut parent = vec![UNKNOWN; count];
        parent[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in 1..count {
                // Latest first, so that many early exits to one block take one walk up the tree.
                let known =
                    predecessors.0[block].iter().rev().map(|p| p.index()).filter(|&p| parent[p] != UNKNOWN);
                let common = known.reduce(|a, b| common_ancestor(&parent, a, b)).unwrap_or(0);
                changed |= std::mem::replace(&mut parent[block], common) != common;
            }
        }
        let mut size = vec![1; count];
        for block in (1..count).rev() {
            size[parent[block]] += size[block];
        }
        let mut position = vec![0; count];
        let mut next_free = vec![1; count];
        for block in 1..count {
            position[block] = next_free[parent[block]];
            next_free[parent[block]] += size[block];
            next_free[block] = position[block] + 1;
        }
        Self { parent, position, size }
    }

    /// The immediate dominator; for the first block, itself.
    pub fn parent(&self, block: Handle<Block>) -> Handle<Block> {
        Handle::new(self.parent[block.index()])
    }

    /// Whether every path to `block` goes through `dominator`, which may be the block itself.
    pub fn dominates(&self, dominator: Handle<Block>, block: Handle<Block>) -> bool {
        let start = self.position[dominator.index()];
        (start..start + self.size[dominator.index()]).contains(&self.position[block.index()])
    }

    /// The blocks in pre-order: each is followed by all that it dominates.
    pub fn pre_order(&self) -> Vec<Handle<Block>> {
        let mut order = vec![Handle::new(0); self.parent.len()];
        for (block, &position) in self.position.iter().enumerate() {
            order[position] = Handle::new(block);
        }
        order
    }
}

fn common_ancestor(parent: &[usize], mut a: usize, mut b: usize) -> usize {
    while a != b {
        if a > b {
            a = parent[a];
        } else {
            b = parent[b];
        }
    }
    a
}
