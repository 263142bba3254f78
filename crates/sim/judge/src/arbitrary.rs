//! Finds the cells that may hold anything on a device: addresses, and copies of memory that nothing had written.

use clscope_engine::{Junk, Options};
use clscope_findings::ObjectKind;

use crate::case::{Memory, Runner};
use crate::cells::Cells;
use crate::number::Number;

/// A byte of junk can equal the simulator's own by chance, so several kinds are tried.
const JUNK_SEEDS: u64 = 4;

/// Marks the cells that point into a buffer. Only SVM has the same addresses everywhere.
pub fn mark_addresses(memories: &[Memory], cells: &Cells, values: &[u64], marks: &mut [bool]) {
    let buffers = memories.iter().filter(|memory| memory.binding.kind != ObjectKind::Svm);
    let extents: Vec<_> = buffers.map(|memory| memory.address(0)..=memory.address(memory.size())).collect();
    let is_address = |number, bits| {
        matches!(number, Number::Signed(8) | Number::Unsigned(8))
            && extents.iter().any(|extent| extent.contains(bits))
    };
    for ((cell, bits), mark) in cells.cells.iter().zip(values).zip(marks) {
        *mark |= is_address(cell.number, bits);
    }
}

/// Marks the cells that change when unwritten memory holds junk, such as the unset members of a copied struct.
pub fn mark_unset(runner: &mut Runner<'_>, cells: &Cells, reference: &[u64], marks: &mut [bool]) {
    let mut run = |junk| {
        let has_ended = runner.run(runner.program, Options { junk, ..runner.options });
        has_ended.then(|| cells.simulated(&runner.case.memories))
    };
    let Some(first) = run(Junk::new(Some(0))).filter(|values| values != reference) else { return };
    // The run that gave `reference` was watched, which can change the order of its atomics.
    let Some(plain) = run(Junk::default()).filter(|values| *values != first) else { return };
    for values in [first].into_iter().chain((1..JUNK_SEEDS).map_while(|seed| run(Junk::new(Some(seed))))) {
        (0..cells.len()).for_each(|cell| marks[cell] |= values[cell] != plain[cell]);
    }
}

/// Removes the items that are marked.
pub fn remove<T>(items: &mut Vec<T>, marks: &[bool]) {
    let mut marks = marks.iter();
    items.retain(|_| marks.next() == Some(&false));
}
