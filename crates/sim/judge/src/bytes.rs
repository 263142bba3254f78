//! Compares the bytes that the simulator holds now with a device's results.

use std::ops::Range;
use std::sync::Arc;

use clscope_engine::{Footprint, Outcome, StoreLog};

use crate::case::Memory;

/// Memory is compared in blocks of this size, so that no value lies in two.
pub const BLOCK: usize = 128;

/// The blocks of an object in which the simulator's memory now differs from `result`, and how many bytes do.
pub fn differences(memory: &Memory, result: &[u8]) -> (Vec<Range<usize>>, usize) {
    let (mut ranges, mut count, mut buffer) = (Vec::<Range<usize>>::new(), 0, vec![0; BLOCK << 9]);
    for (theirs, start) in result.chunks(buffer.len()).zip((0..).step_by(buffer.len())) {
        let ours = &mut buffer[..theirs.len()];
        memory.read(start, ours);
        let blocks = ours.chunks(BLOCK).zip(theirs.chunks(BLOCK)).zip((start..).step_by(BLOCK));
        for ((ours, theirs), start) in blocks.filter(|((ours, theirs), _)| ours != theirs) {
            count += ours.iter().zip(theirs).filter(|(ours, theirs)| ours != theirs).count();
            match ranges.last_mut().filter(|last| last.end == start) {
                Some(last) => last.end += ours.len(),
                None => ranges.push(start..start + ours.len()),
            }
        }
    }
    (ranges, count)
}

/// How many bytes differ in all the objects that have results.
pub fn differing_bytes(memories: &[Memory], results: &[Option<&[u8]>]) -> usize {
    memories.iter().zip(results).filter_map(|(memory, result)| Some(differences(memory, (*result)?).1)).sum()
}

/// What a run did to an object's allocation, if it touched that.
pub fn footprint<'a>(outcome: &'a Outcome, memory: &Memory) -> Option<&'a Footprint> {
    outcome.footprints.iter().find(|it| Arc::ptr_eq(&it.allocation, &memory.binding.allocation))
}

/// The offsets into an object of a range of its allocation.
pub fn within(memory: &Memory, range: Range<usize>) -> Range<usize> {
    let window = &memory.binding.window;
    let offset = |at: usize| at.clamp(window.start, window.end) - window.start;
    offset(range.start)..offset(range.end)
}

/// The first byte that a run has read and not stored, and that something changed on the device. The device's
/// work-items may have read another value there.
pub fn changed_input(memory: &Memory, result: &[u8], (outcome, log): (&Outcome, &StoreLog)) -> Option<usize> {
    let mut ours = Vec::new();
    footprint(outcome, memory)?.read.ranges().map(|range| within(memory, range)).find_map(|mut range| {
        ours.resize(range.len(), 0);
        memory.read(range.start, &mut ours);
        let (start, is_same) = (range.start, ours == result[range.clone()]);
        let is_changed =
            |&at: &usize| ours[at - start] != result[at] && log.last_store(memory.address(at)).is_none();
        if is_same { None } else { range.find(is_changed) }
    })
}

/// How many words of an object the device has changed although a run did not store them.
pub fn foreign_words(memory: &Memory, result: &[u8], log: &StoreLog) -> u64 {
    let is_foreign = |start: usize| {
        let (mut ours, theirs) = ([0; 4], &result[start..result.len().min(start + 4)]);
        memory.read(start, &mut ours[..theirs.len()]);
        (0..theirs.len())
            .any(|at| ours[at] != theirs[at] && log.last_store(memory.address(start + at)).is_none())
    };
    differences(memory, result)
        .0
        .into_iter()
        .flat_map(|range| range.step_by(4))
        .filter(|&start| is_foreign(start))
        .count() as u64
}
