//! The totals of each source line over all of a process's launches.

use std::collections::{BTreeMap, BTreeSet};

use clscope_ir::SourceFile;

use super::lines::FileCounts;
use super::tally::Costs;
use super::weights::Weights;

/// A `#line` directive can make a function seem to be of any length.
const MAX_FUNCTION_LINES: u32 = 1 << 20;

/// The totals so far.
#[derive(Default)]
pub struct Listing {
    pub sub_group_size: u32,
    pub files: Vec<FileTotals>,
    pub weights: Weights,
    /// The process whose totals they are. The child of a `fork` starts afresh.
    process: u32,
}

pub struct FileTotals {
    pub source: SourceFile,
    pub lines: BTreeMap<u32, LineTotals>,
    /// By the first and last line of each function: whether it belongs to a kernel that was launched.
    functions: BTreeMap<(u32, u32), bool>,
}

impl FileTotals {
    /// The lines of the functions that belong only to kernels which never ran, unless they share a line with another.
    pub fn unused_lines(&self) -> BTreeSet<u32> {
        let lines = |wanted: bool| -> BTreeSet<u32> {
            let functions = self.functions.iter().filter(|(_, is_used)| **is_used == wanted);
            functions
                .flat_map(|(&(first, last), _)| first..=last.min(first.saturating_add(MAX_FUNCTION_LINES)))
                .collect()
        };
        &lines(false) - &lines(true)
    }

    pub fn is_used(&self) -> bool {
        self.functions.values().any(|&is_used| is_used)
    }
}

#[derive(Default)]
pub struct LineTotals {
    pub executions: u64,
    pub costs: Costs,
}

impl Listing {
    /// Adds the counts of a launch.
    pub fn add(&mut self, files: &[FileCounts<'_>], sub_group_size: u32) {
        *self = Self { sub_group_size, ..self.take() };
        for counts in files {
            let index =
                self.files.iter().position(|file| file.source == *counts.source).unwrap_or_else(|| {
                    self.files.push(FileTotals {
                        source: counts.source.clone(),
                        lines: BTreeMap::new(),
                        functions: BTreeMap::new(),
                    });
                    self.files.len() - 1
                });
            for (lines, is_used) in &counts.extents {
                *self.files[index].functions.entry((*lines.start(), *lines.end())).or_default() |= is_used;
            }
            for (&number, line) in &counts.lines {
                let totals = self.files[index].lines.entry(number).or_default();
                totals.executions += line.executions;
                totals.costs += line.costs;
            }
        }
    }

    /// Takes out this process's totals.
    pub fn take(&mut self) -> Self {
        let (listing, process) = (std::mem::take(self), std::process::id());
        if listing.process == process { listing } else { Self { process, ..Self::default() } }
    }
}
