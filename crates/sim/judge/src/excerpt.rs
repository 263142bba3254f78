//! Finds a few work-groups that store a wrong value's permitted counterpart just as the whole launch does.
//!
//! Leaving groups out changes what `get_global_size`, `get_group_id` and their kin return. So each candidate is run, and
//! counts only if it is clean and every byte that it stores is the one that the whole launch stored.

use std::ops::Range;

use clscope_engine::{NdRange, Outcome, StoreRecorder};
use clscope_findings::Severity;
use clscope_verdict::{Excerpt, Touched};

use crate::bytes;
use crate::case::{Memory, Runner, joined, stored};

/// An excerpt has at most one in so many of the launch's work-groups.
const LEAST_REDUCTION: u64 = 4;

/// A run of some of the work-groups.
struct Trial {
    excerpt: Excerpt,
    /// Each run of bytes that it stored, with the position of its object and its offset there.
    stores: Vec<(usize, usize, Vec<u8>)>,
}

/// The smallest excerpt that stores the byte at `address`, if there is one.
pub fn find(runner: &mut Runner<'_>, recorder: StoreRecorder, address: u64) -> Option<Excerpt> {
    let (recorder, memories) = (recorder.watching(address), &runner.case.memories);
    let group = runner.record(&recorder).1.author_of_watched()?;
    let trials: Vec<_> =
        candidates(runner.range, group).filter_map(|range| try_range(runner, range)).collect();

    let (outcome, log) = runner.record(&recorder);
    let is_faithful = |trial: &Trial| {
        let addresses = |&(position, offset, ref bytes): &(usize, usize, Vec<u8>)| {
            memories[position].address(offset)..memories[position].address(offset + bytes.len())
        };
        let agrees = |run @ (position, offset, bytes): &(usize, usize, Vec<u8>)| {
            addresses(run).all(|address| log.last_store(address).is_some())
                && *bytes == contents(&memories[*position], *offset..offset + bytes.len())
        };
        trial.stores.iter().any(|run| addresses(run).contains(&address)) && trial.stores.iter().all(agrees)
    };
    trials.into_iter().find(is_faithful).filter(|_| !outcome.aborted).map(|trial| trial.excerpt)
}

/// The group alone; the groups up to it, whose ids stay the same; and the whole rows or slices up to it.
fn candidates(whole: NdRange, group: [u64; 3]) -> impl Iterator<Item = NdRange> {
    let start = [0, 1, 2].map(|axis| group[axis] * whole.local[axis]);
    let end = [0, 1, 2].map(|axis| whole.global[axis].min(start[axis] + whole.local[axis]));
    let outermost = whole.groups().iter().rposition(|&groups| groups > 1).unwrap_or(0);
    let ranges = [
        NdRange {
            offset: [0, 1, 2].map(|axis| whole.offset[axis] + start[axis]),
            global: [0, 1, 2].map(|axis| end[axis] - start[axis]),
            ..whole
        },
        NdRange { global: end, ..whole },
        NdRange {
            global: [0, 1, 2].map(|axis| if axis == outermost { end } else { whole.global }[axis]),
            ..whole
        },
    ];
    let size = |range: &NdRange| range.groups().iter().product::<u64>();
    ranges.into_iter().filter(move |range| size(range) <= size(&whole) / LEAST_REDUCTION)
}

fn try_range(runner: &mut Runner<'_>, range: NdRange) -> Option<Trial> {
    let outcome = runner.check(range);
    let memories = &runner.case.memories;
    let objects: Vec<_> = memories.iter().map(|memory| touched(&outcome, memory)).collect();
    let stores = objects.iter().enumerate().flat_map(|(position, object)| {
        let run =
            move |range: &Range<usize>| (position, range.start, contents(&memories[position], range.clone()));
        object.stored.iter().map(run)
    });
    let (stores, NdRange { offset, global, local, .. }) = (stores.collect(), range);
    let is_clean =
        !outcome.aborted && outcome.findings.iter().all(|it| it.detail.severity() != Severity::Error);
    is_clean.then_some(Trial { excerpt: Excerpt { offset, global, local, objects }, stores })
}

fn touched(outcome: &Outcome, memory: &Memory) -> Touched {
    let Some(footprint) = bytes::footprint(outcome, memory) else { return Touched::default() };
    let within = |range| bytes::within(memory, range);
    let reads = footprint.read.ranges().chain(footprint.atomic_read.ranges());
    let used =
        reads.chain(stored(footprint)).map(within).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
    Touched { used: used.unwrap_or_default(), stored: joined(stored(footprint).map(within).collect(), 0) }
}

fn contents(memory: &Memory, range: Range<usize>) -> Vec<u8> {
    let mut bytes = vec![0; range.len()];
    memory.read(range.start, &mut bytes);
    bytes
}
