//! The random choices of a seeded order.
//!
//! The seeds `2n` and `2n + 1` make the same choices in opposite directions. So if work-item A runs before
//! work-item B under one seed, B runs before A under the other.

use crate::lanes::Mask;
use crate::lanes::permutation::Permutation;

/// Into how many sets a batch's lanes are dealt. Each set costs nearly as much to run as the whole batch.
const SETS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Shuffle {
    seed: u64,
    is_reversed: bool,
}

impl Shuffle {
    pub fn new(seed: u64) -> Self {
        Self { seed: seed / 2, is_reversed: seed % 2 == 1 }
    }

    /// The team at a position in a shuffled order of `teams` teams.
    pub(super) fn team_at(self, position: u64, teams: u64) -> u64 {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let order = Permutation::new(teams, random.u64(..teams), random.u64(..teams));
        order.at(if self.is_reversed { teams - 1 - position } else { position })
    }

    /// The choices within the team with this number. They do not depend on the thread that runs it.
    pub(super) fn draws(self, team: u64) -> Draws {
        let seed = fastrand::Rng::with_seed(self.seed).u64(..) ^ team;
        Draws { random: fastrand::Rng::with_seed(seed), is_reversed: self.is_reversed }
    }
}

/// The choices that one team is yet to make.
pub(super) struct Draws {
    random: fastrand::Rng,
    is_reversed: bool,
}

impl Draws {
    /// Puts things in the order of their turns.
    pub fn arrange<T>(&mut self, things: &mut [T]) {
        self.random.shuffle(things);
        if self.is_reversed {
            things.reverse();
        }
    }

    /// Deals sets of lanes into a few larger ones, in the order of their turns.
    pub fn deal(&mut self, mut units: Vec<Mask>) -> Vec<Mask> {
        self.random.shuffle(&mut units);
        let size = units.len().div_ceil(SETS).max(1);
        let mut sets: Vec<_> =
            units.chunks(size).map(|set| set.iter().fold(Mask::EMPTY, |all, &unit| all | unit)).collect();
        self.arrange(&mut sets);
        sets
    }
}

#[cfg(test)]
mod tests {
    use super::Shuffle;

    #[test]
    fn every_team_runs_once_and_odd_seeds_run_them_backwards() {
        for (teams, seed) in (1..40).flat_map(|teams| (0..8).map(move |seed| (teams, 2 * seed))) {
            let order = |seed| (0..teams).map(move |position| Shuffle::new(seed).team_at(position, teams));
            assert!(order(seed).eq(order(seed + 1).rev()));
            let mut sorted: Vec<_> = order(seed).collect();
            sorted.sort_unstable();
            assert!(sorted.into_iter().eq(0..teams));
        }
    }
}
