//! What recent commands touched, and which of them a new command races with.
//!
//! Commands that have run are laid out in chains: a command extends a chain whose last command is ordered
//! before it, or else starts a new one. An in-order queue thus needs one chain however long it runs, and
//! a vector clock over chains tells in one comparison that a whole chain is harmless.
//!
//! The history is bounded. It forgets a command once every command still to run is ordered after it, which
//! loses nothing, and forgets the oldest when it is full, which can miss a race but never invents one.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use clscope_findings::AccessKind;

use super::{Clock, Stamp};
use crate::region::Ranges;

const MAX_CHAINS: usize = 512;
const MAX_RECORDS_IN_CHAIN: usize = 256;
const MAX_RANGES_IN_CHAIN: usize = 1 << 18;
/// How far back to look for a record that a new one repeats, which is the longest loop that takes no room.
const REPEAT_WINDOW: usize = 16;

/// Whose bytes an address names. Addresses are reused, so only those of one owner are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The program's own memory, which a `CL_MEM_USE_HOST_PTR` object shares.
    Program,
    /// The storage with this key.
    Storage(u64),
}

/// Bytes that a command accessed in one way.
#[derive(Clone, Debug)]
pub struct Touch<Object> {
    /// What to call the memory in a finding.
    pub object: Object,
    /// Whose bytes they are.
    pub owner: Owner,
    /// How they were accessed.
    pub kind: AccessKind,
    /// Their addresses.
    pub ranges: Ranges,
}

impl<Object> Touch<Object> {
    fn conflict(&self, other: &Self) -> Option<Range<usize>> {
        let atomic = |kind| matches!(kind, AccessKind::AtomicRead | AccessKind::AtomicWrite);
        let can_race = self.owner == other.owner
            && (self.kind.writes() || other.kind.writes())
            && !(atomic(self.kind) && atomic(other.kind));
        can_race.then(|| self.ranges.first_overlap(&other.ranges))?
    }

    fn repeats(&self, other: &Self) -> bool {
        self.owner == other.owner && self.kind == other.kind && self.ranges == other.ranges
    }
}

/// Two accesses to the same bytes by commands that nothing orders.
pub struct Race<Label, Object> {
    /// The memory, as the command that ran later knows it.
    pub object: Object,
    /// The first addresses that both touched.
    pub bytes: Range<usize>,
    /// Whether the later command writes them.
    pub writes: bool,
    /// The command that ran earlier.
    pub other: Arc<Label>,
    /// Whether the earlier command writes them.
    pub other_writes: bool,
}

struct Record<Label, Object> {
    rank: u64,
    label: Arc<Label>,
    touches: Vec<Touch<Object>>,
}

impl<Label, Object> Record<Label, Object> {
    fn range_count(&self) -> usize {
        self.touches.iter().map(|touch| touch.ranges.as_slice().len()).sum()
    }

    fn repeats(&self, other: &Self) -> bool {
        self.touches.len() == other.touches.len()
            && self.touches.iter().zip(&other.touches).all(|(mine, theirs)| mine.repeats(theirs))
    }
}

struct Chain<Label, Object> {
    /// The place of its last command.
    tail: Stamp,
    records: VecDeque<Record<Label, Object>>,
    range_count: usize,
}

impl<Label, Object> Chain<Label, Object> {
    /// The records that `clock` does not cover, latest first.
    fn unordered(&self, clock: &Clock) -> impl Iterator<Item = &Record<Label, Object>> {
        let covered = |rank| clock.covers(Stamp { rank, ..self.tail });
        self.records.iter().rev().take_while(move |record| !covered(record.rank))
    }

    fn push(&mut self, record: Record<Label, Object>) {
        // Whatever races with an earlier copy of this record also races with this one.
        let window = self.records.len().saturating_sub(REPEAT_WINDOW)..self.records.len();
        if let Some(index) = window.rev().find(|&index| self.records[index].repeats(&record)) {
            self.remove(index);
        }
        self.tail.rank = record.rank;
        self.range_count += record.range_count();
        self.records.push_back(record);
        while self.records.len() > MAX_RECORDS_IN_CHAIN
            || (self.range_count > MAX_RANGES_IN_CHAIN && self.records.len() > 1)
        {
            self.remove(0);
        }
    }

    fn remove(&mut self, index: usize) {
        self.range_count -= self.records.remove(index).map_or(0, |record| record.range_count());
    }
}

/// The accesses of commands that some later command may not be ordered after.
pub struct History<Label, Object> {
    /// Sorted by chain number.
    chains: Vec<Chain<Label, Object>>,
    last_rank: u64,
}

impl<Label, Object> Default for History<Label, Object> {
    fn default() -> Self {
        Self { chains: Vec::new(), last_rank: 0 }
    }
}

impl<Label, Object: Clone> History<Label, Object> {
    /// The latest race, for each of `touches`, of a command that starts at `clock`.
    pub fn races(&self, clock: &Clock, touches: &[Touch<Object>]) -> Vec<Race<Label, Object>> {
        let race_of = |touch: &Touch<Object>| {
            self.chains.iter().flat_map(|chain| chain.unordered(clock)).find_map(|record| {
                record.touches.iter().find_map(|earlier| {
                    touch.conflict(earlier).map(|bytes| Race {
                        object: touch.object.clone(),
                        bytes,
                        writes: touch.kind.writes(),
                        other: Arc::clone(&record.label),
                        other_writes: earlier.kind.writes(),
                    })
                })
            })
        };
        touches.iter().filter_map(race_of).collect()
    }

    /// Remembers a command that started at `clock`, and moves `clock` past it.
    pub fn record(&mut self, clock: &mut Clock, label: Arc<Label>, touches: Vec<Touch<Object>>) -> Stamp {
        self.last_rank += 1;
        let rank = self.last_rank;
        let index = self.chains.iter().position(|chain| clock.covers(chain.tail)).unwrap_or_else(|| {
            self.make_room();
            let tail = Stamp { chain: rank, rank };
            self.chains.push(Chain { tail, records: VecDeque::new(), range_count: 0 });
            self.chains.len() - 1
        });
        self.chains[index].push(Record { rank, label, touches });
        clock.add(self.chains[index].tail);
        self.chains[index].tail
    }

    /// Forgets the chains that `known` covers. Every command still to run must start at or after it.
    pub fn retire(&mut self, known: &Clock) {
        self.chains.retain(|chain| !known.covers(chain.tail));
    }

    /// Whether the chain is still remembered.
    pub fn has_chain(&self, number: u64) -> bool {
        self.chains.binary_search_by_key(&number, |chain| chain.tail.chain).is_ok()
    }

    /// The moment after every command that has run.
    pub fn everything(&self) -> Clock {
        let mut clock = Clock::default();
        self.chains.iter().for_each(|chain| clock.add(chain.tail));
        clock
    }

    fn make_room(&mut self) {
        if self.chains.len() >= MAX_CHAINS
            && let Some(stalest) = (0..self.chains.len()).min_by_key(|&index| self.chains[index].tail.rank)
        {
            self.chains.remove(stalest);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use clscope_findings::AccessKind;
    use proptest::prelude::{any, prop_assert_eq, proptest};
    use proptest::test_runner::{Config, RngSeed};

    use super::{Clock, History, MAX_CHAINS, Owner, Touch};
    use crate::region::Rect;

    fn touch(byte: usize, writes: bool) -> Vec<Touch<()>> {
        let kind = if writes { AccessKind::Write } else { AccessKind::Read };
        vec![Touch { object: (), owner: Owner::Program, kind, ranges: Rect::line(byte, 1).ranges() }]
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        /// Each command waits for a random few earlier ones; the oracle is the graph's transitive closure.
        #[test]
        fn agrees_with_reachability(commands in any::<[(u32, u32, u8, bool); 24]>()) {
            let mut history = History::default();
            let mut done: Vec<(Clock, u32, usize, bool)> = Vec::new();
            for (waits, sieve, byte, writes) in commands {
                let byte = usize::from(byte % 4);
                let mut clock = Clock::default();
                let mut ancestors = 0;
                for (index, (after, theirs, ..)) in done.iter().enumerate() {
                    if waits & sieve & (1 << index) != 0 {
                        clock.join(after);
                        ancestors |= theirs | (1 << index);
                    }
                }
                let expected = done.iter().enumerate().any(|(index, &(_, _, other_byte, other_writes))| {
                    ancestors & (1 << index) == 0 && other_byte == byte && (writes || other_writes)
                });
                prop_assert_eq!(!history.races(&clock, &touch(byte, writes)).is_empty(), expected);
                history.record(&mut clock, Arc::new(()), touch(byte, writes));
                done.push((clock, ancestors, byte, writes));
            }
        }
    }

    #[test]
    fn a_loop_does_not_push_out_an_old_command() {
        let mut history = History::default();
        let mut clock = Clock::default();
        history.record(&mut clock, Arc::new("first"), touch(0, true));
        for step in 0..5000 {
            history.record(&mut clock, Arc::new("loop"), touch(1 + step % 3, true));
        }
        assert_eq!(history.chains[0].records.len(), 4);
        assert_eq!(*history.races(&Clock::default(), &touch(0, false))[0].other, "first");
    }

    #[test]
    fn unordered_commands_take_bounded_room() {
        let mut history = History::default();
        for byte in 0..2 * MAX_CHAINS {
            history.record(&mut Clock::default(), Arc::new(()), touch(byte, true));
        }
        assert_eq!(history.chains.len(), MAX_CHAINS);
        history.retire(&history.everything());
        assert!(history.chains.is_empty());
    }
}
