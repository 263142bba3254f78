//! Judges accesses by the device's model of memory.
//!
//! A *request* is one access by the active work-items of one sub-group. A request counts as slow only if it
//! costs more than the same number of contiguous bytes would at their worst alignment.

use clscope_device::MemoryModel;
use clscope_workload::Requests;
use smallvec::{SmallVec, smallvec};

/// The runs of consecutive units of `unit` bytes that accesses of `size` bytes touch, each unit once.
pub fn runs(sorted_addresses: &[u64], size: u64, unit: u64) -> impl Iterator<Item = std::ops::Range<u64>> {
    let mut covered = 0;
    sorted_addresses.iter().map(move |address| {
        let end = (address + size).div_ceil(unit);
        (address / unit).max(std::mem::replace(&mut covered, end))..end
    })
}

fn count(sorted_addresses: &[u64], size: u64, unit: u64) -> u64 {
    runs(sorted_addresses, size, unit).map(|run| run.end - run.start).sum()
}

/// The bytes that one pass through the banks serves, which is also a line of the first-level cache.
pub fn pass_bytes(model: MemoryModel) -> u64 {
    model.banks as u64 * model.bank_bytes
}

/// One request to global memory.
pub fn global(model: MemoryModel, sorted_addresses: &[u64], size: u64) -> Requests {
    let bytes = count(sorted_addresses, size, 1);
    let touched_and_ideal = |unit| {
        let (touched, needed) = (count(sorted_addresses, size, unit), bytes.div_ceil(unit));
        (touched as f64, if touched > needed + 1 { needed } else { touched } as f64)
    };
    let (sectors, ideal_sectors) = touched_and_ideal(model.sector_bytes);
    let (passes, ideal_passes) = touched_and_ideal(pass_bytes(model));
    Requests { sectors, ideal_sectors, passes, ideal_passes, ..plain(sorted_addresses, size) }
}

/// What happens when several work-items of a request name one word of local memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SameWord {
    /// It is read or written once for all of them.
    Shared,
    /// They take turns, as atomics do.
    InTurn,
}

/// One request to local memory. It takes as many passes as its busiest bank has words to serve.
pub fn local(model: MemoryModel, sorted_addresses: &[u64], size: u64, same_word: SameWord) -> Requests {
    let mut words_in_bank: SmallVec<[u64; 32]> = smallvec![0; model.banks];
    let mut serve = |addresses| {
        for word in runs(addresses, size, model.bank_bytes).flatten() {
            words_in_bank[word as usize % model.banks] += 1;
        }
    };
    match same_word {
        SameWord::Shared => serve(sorted_addresses),
        SameWord::InTurn => sorted_addresses.chunks(1).for_each(serve),
    }
    let even_share = words_in_bank.iter().sum::<u64>().div_ceil(model.banks as u64);
    let passes = words_in_bank.iter().copied().max().unwrap_or(0);
    Requests { passes: passes as f64, ideal_passes: even_share as f64, ..plain(sorted_addresses, size) }
}

/// One request, without what it costs.
pub fn plain(addresses: &[u64], size: u64) -> Requests {
    let lanes = addresses.len() as f64;
    Requests { count: 1.0, lanes, bytes: lanes * size as f64, ..Requests::default() }
}

/// Finds the distance that most neighbouring addresses have, by Boyer and Moore's majority vote.
#[derive(Clone, Copy, Default)]
pub struct Stride {
    candidate: i64,
    lead: u64,
    /// How many distances were the candidate of their time, out of all.
    agreeing: u64,
    all: u64,
}

impl Stride {
    pub fn vote(&mut self, from: u64, to: u64) {
        let distance = to.wrapping_sub(from) as i64;
        let agrees = distance == self.candidate || self.all == 0;
        if self.lead == 0 {
            self.candidate = distance;
        }
        self.lead = if distance == self.candidate { self.lead + 1 } else { self.lead - 1 };
        self.agreeing += u64::from(agrees);
        self.all += 1;
    }

    /// Counts the addresses of one request, in the order of its work-items.
    pub fn vote_all(&mut self, addresses: &[u64]) {
        addresses.windows(2).for_each(|pair| self.vote(pair[0], pair[1]));
    }

    pub fn usual(&self) -> Option<i64> {
        (2 * self.agreeing > self.all).then_some(self.candidate)
    }
}

#[cfg(test)]
mod tests {
    use super::{MemoryModel, SameWord, Stride, global, local};

    const MODEL: MemoryModel = MemoryModel { sector_bytes: 32, banks: 32, bank_bytes: 4 };

    fn strided(start: u64, stride: u64) -> Vec<u64> {
        (0..32).map(|item| start + item * stride).collect()
    }

    #[test]
    fn only_gaps_make_a_request_uncoalesced() {
        let sectors = |start, stride, size| {
            let request = global(MODEL, &strided(start, stride), size);
            [request.sectors, request.ideal_sectors]
        };
        assert_eq!(sectors(1024, 4, 4), [4.0, 4.0]);
        assert_eq!(sectors(1028, 4, 4), [5.0, 5.0], "an offset");
        assert_eq!(sectors(1024, 0, 4), [1.0, 1.0], "a broadcast");
        assert_eq!(sectors(1024, 16, 16), [16.0, 16.0], "vectors");
        assert_eq!(sectors(1024, 8, 4), [8.0, 4.0]);
        assert_eq!(sectors(1024, 256, 4), [32.0, 4.0]);
    }

    #[test]
    fn only_different_words_of_one_bank_conflict() {
        let degree =
            |stride, size| local(MODEL, &strided(0, stride), size, SameWord::Shared).conflict_degree();
        assert_eq!(degree(0, 4), 1.0, "a broadcast");
        assert_eq!(degree(1, 1), 1.0, "bytes of one word");
        assert_eq!(degree(16, 16), 1.0, "vectors");
        assert_eq!(degree(33 * 4, 4), 1.0, "a padded column");
        assert_eq!(degree(8, 4), 2.0);
        assert_eq!(degree(32 * 4, 4), 32.0);
        assert_eq!(local(MODEL, &strided(0, 0), 4, SameWord::InTurn).conflict_degree(), 32.0, "atomics");
    }

    #[test]
    fn a_stride_is_the_distance_that_most_neighbours_have() {
        let usual = |addresses: Vec<u64>| {
            let mut stride = Stride::default();
            stride.vote_all(&addresses);
            stride.usual()
        };
        assert_eq!(usual((0..32).map(|item| item % 16 * 4096 + item / 16 * 4).collect()), Some(4096));
        assert_eq!(usual((0..32).rev().collect()), Some(-1));
        assert_eq!(usual((0..32).map(|item| item * item).collect()), None);
    }
}
