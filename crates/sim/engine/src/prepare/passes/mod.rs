//! The analyses and clean-ups of a draft. None of them may remove or move anything that could be a fault.

mod accesses;
mod definitions;
mod graph;
mod guesses;
mod loops;
mod tidy;
mod waiters_first;

use fixedbitset::FixedBitSet;

pub(super) use self::definitions::{Definitions, Place};
pub(super) use self::graph::{Flow, Graph};
use super::draft::Draft;

/// Runs every pass, and returns the slots that can affect whether a loop ends.
pub(super) fn run(draft: &mut Draft) -> FixedBitSet {
    let flow = Flow::new(draft);
    accesses::find_written(draft, &flow);
    accesses::find_plainly_accessed(draft, &flow);
    accesses::find_revisits(draft, &flow);
    tidy::remove_dead_code(draft, &flow);
    guesses::mark(draft, &flow);
    loops::find_polling(draft, &flow);
    waiters_first::reorder(draft);
    loops::find_memory_independent(draft, &flow);
    let watched = loops::find_steering(draft, &flow);
    tidy::shorten(draft);
    watched
}
