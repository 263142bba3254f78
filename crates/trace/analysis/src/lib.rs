//! Turns recordings into a model: objects, clocks, totals, advice and diffs.
