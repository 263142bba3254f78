//! Turns the counts of steps into counts of source lines.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use clscope_ir::{Function, Handle, Location, Module, SourceFile, Terminator};

use super::excerpt::Sources;
use super::tally::{Costs, Steps};
use crate::steps::{Step, reachable};

/// What one line did.
#[derive(Default)]
pub struct Line {
    pub executions: u64,
    pub costs: Costs,
    /// For each branch on the line, how often each of its ways was taken.
    pub branches: Vec<Vec<u64>>,
}

/// The lines of one file that have code, whether or not they ran.
pub struct FileCounts<'m> {
    pub source: &'m SourceFile,
    pub lines: BTreeMap<u32, Line>,
    /// The calls of each function, by its line and name.
    pub functions: BTreeMap<(u32, &'m str), u64>,
    /// Each function's first and last line, and whether the launch's kernel can reach it.
    pub extents: Vec<(RangeInclusive<u32>, bool)>,
}

/// The counts of each file that has code.
pub fn gather<'m>(module: &'m Module, kernel: Handle<Function>, steps: &Steps) -> Vec<FileCounts<'m>> {
    let empty = |source| FileCounts {
        source,
        lines: BTreeMap::new(),
        functions: BTreeMap::new(),
        extents: Vec::new(),
    };
    let mut files: Vec<_> = module.files.items().iter().map(empty).collect();
    let sources = Sources::new(module);
    // Within a function, a line has run as often as the step of it that ran most.
    let mut most: BTreeMap<(Handle<SourceFile>, u32, Handle<Function>), u64> = BTreeMap::new();
    for step in Step::all(module) {
        let (counts, position) = (steps[step.position].lock(), step.position);
        let mut note = |at: Location| {
            let executions = most.entry((at.file, at.line, position.function)).or_default();
            *executions = counts.executions.max(*executions);
        };
        let header = step.function.location;
        if position.block.index() == 0 && position.index == 0 && header.line != 0 {
            note(header);
            let calls = files[header.file.index()].functions.entry((header.line, &step.function.name));
            *calls.or_default() += counts.executions;
        }
        if step.is_code() && !only_closes_block(&step, sources.line(step.location())) {
            let at = step.location();
            note(at);
            let line = files[at.file.index()].lines.entry(at.line).or_default();
            line.costs += counts.costs;
            if !counts.taken.is_empty() {
                line.branches.push(counts.taken.clone());
            }
        }
    }
    let mut extents = BTreeMap::new();
    for ((file, line, function), executions) in most {
        files[file.index()].lines.entry(line).or_default().executions += executions;
        extents.entry((file, function)).or_insert([line; 2])[1] = line;
    }
    let reached = reachable(module, kernel);
    for ((file, function), [first, last]) in extents {
        files[file.index()].extents.push((first..=last, reached.binary_search(&function).is_ok()));
    }
    files.retain(|file| !file.lines.is_empty());
    files
}

/// Whether it is the jump at a closing brace, which would make `} else {` count as the branch above it.
pub fn only_closes_block(step: &Step<'_>, line: &str) -> bool {
    let rest = || line.get(step.location().column.checked_sub(1)? as usize..);
    step.op().is_none()
        && matches!(step.block.terminator, Terminator::Jump(_))
        && rest().is_some_and(|rest| rest.starts_with('}'))
}
