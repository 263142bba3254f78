//! Vector clocks over chains of commands.

use smallvec::SmallVec;

/// A command's place in the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// A run of commands, each ordered after the one before.
    pub chain: u64,
    /// Its rank among all commands, in the order in which they ran.
    pub rank: u64,
}

/// The commands that are ordered before some moment: the latest of each chain, sorted by chain.
#[derive(Clone, Debug, Default)]
pub struct Clock(SmallVec<[Stamp; 2]>);

impl Clock {
    /// Whether the command at `stamp` is ordered before this moment.
    pub fn covers(&self, stamp: Stamp) -> bool {
        self.position(stamp.chain).is_ok_and(|index| self.0[index].rank >= stamp.rank)
    }

    /// Orders the command at `stamp`, and so its chain up to there, before this moment.
    pub fn add(&mut self, stamp: Stamp) {
        match self.position(stamp.chain) {
            Ok(index) => self.0[index].rank = self.0[index].rank.max(stamp.rank),
            Err(index) => self.0.insert(index, stamp),
        }
    }

    /// Orders everything before `other` before this moment too.
    pub fn join(&mut self, other: &Self) {
        for &stamp in &other.0 {
            self.add(stamp);
        }
    }

    /// Drops the chains that no longer matter.
    pub fn retain_chains(&mut self, matters: impl Fn(u64) -> bool) {
        self.0.retain(|stamp| matters(stamp.chain));
    }

    fn position(&self, chain: u64) -> Result<usize, usize> {
        self.0.binary_search_by_key(&chain, |stamp| stamp.chain)
    }
}
