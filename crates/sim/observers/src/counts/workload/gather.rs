//! Turns the counts of a sample's steps into the workload of the whole launch, by place in the source.

use std::collections::{BTreeMap, BTreeSet};

use clscope_engine::observe::Position;
use clscope_ir::{Function, Handle, Kernel, Location, Module, Op, Scalar, SourceFile, ValueId};
use clscope_workload::{Access, AccessKind, Branch, Excerpt, File, Line, Splits, StrayDouble, Workload};

use super::accesses;
use super::callers::Callers;
use super::flow::Flow;
use super::sample::{BlockCounts, Sample};
use crate::counts::excerpt::{Sources, Syntax, double_literals, shortened};
use crate::counts::lines::only_closes_block;
use crate::short_name;
use crate::steps::Step;

/// The most characters of a line, and the most lines of a file, that are kept.
const MAX_LINE: usize = 400;
const MAX_LINES: usize = 4000;
/// A longer stretch of a function without code that ran is left out.
const MAX_GAP: u32 = 12;

/// The sample, with what is needed to read it.
pub struct Gatherer<'a> {
    module: &'a Module,
    sources: Sources<'a>,
    callers: Callers,
    kernel: &'a Kernel,
    flow: &'a Flow,
    sample: &'a Sample<'a>,
    scale: f64,
}

/// The steps that ran, each with the counts of its block.
fn ran<'a>(module: &'a Module, sample: &Sample<'_>) -> impl Iterator<Item = (Step<'a>, BlockCounts)> {
    let end = |step: Step<'_>| Position { index: step.block.instructions.len(), ..step.position };
    Step::all(module).map(move |step| (step, sample.blocks[end(step)])).filter(|(_, counts)| counts.items > 0)
}

impl<'a> Gatherer<'a> {
    /// `module` has its locations in the user's files. The launch is `scale` times the sample.
    pub fn new(
        module: &'a Module,
        kernel: &'a Kernel,
        flow: &'a Flow,
        sample: &'a Sample<'a>,
        scale: f64,
    ) -> Self {
        let counts: Vec<_> = ran(module, sample).map(|(step, counts)| (step, counts.items)).collect();
        let callers = Callers::new(module, kernel.function, &counts);
        Self { module, sources: Sources::new(module), callers, kernel, flow, sample, scale }
    }

    /// The workload, without the sizes of the launch and of the device.
    pub fn workload(&self) -> Workload {
        let locals = self.kernel.local_variables.iter().map(|&variable| &self.module.variables[variable]);
        let largest_local = locals.filter(|it| it.declared.line != 0).max_by_key(|variable| variable.size);
        Workload {
            local_memory_bytes: self.sample.local_bytes.unwrap_or(0),
            private_memory_bytes: self.kernel.private_size,
            depends_on_data: ran(self.module, self.sample)
                .any(|(step, _)| self.sample.compiled[step.position].is_indirect),
            heading: self.heading(),
            largest_local: largest_local
                .map(|variable| self.sources.excerpt(variable.declared, Syntax::Line)),
            files: self.files(),
            arrays: self.sample.accesses.arrays.estimate(self.scale),
            accesses: self.accesses(),
            branches: self.branches(),
            stray_doubles: self.stray_doubles(),
            ..Workload::default()
        }
    }

    fn heading(&self) -> Excerpt {
        let at = self.callers.heading;
        let mut near = (at.line.saturating_sub(3)..=at.line).rev().map(|line| Location { line, ..at });
        let is_required = self.kernel.required_group_size.is_some();
        let attribute =
            near.find(|&at| is_required && self.sources.line(at).contains("reqd_work_group_size"));
        self.sources.excerpt(attribute.unwrap_or(at), Syntax::Line)
    }

    fn accesses(&self) -> Vec<Access> {
        let mut merged: BTreeMap<_, Access> = BTreeMap::new();
        for (key, access) in self.sample.accesses.estimate(self.scale) {
            let step = Step::at(self.module, key.position);
            let at = self.sources.excerpt(
                key.caller.unwrap_or_else(|| self.callers.main(step)),
                Syntax::of_access(&step, key.kind == AccessKind::Write),
            );
            merged
                .entry((at.clone(), key.kind, key.space, access.array.clone()))
                .and_modify(|sum| accesses::add(sum, &access, 1.0))
                .or_insert(Access { at, ..access });
        }
        merged.into_values().collect()
    }

    fn branches(&self) -> Vec<Branch> {
        let mut merged: BTreeMap<Excerpt, Branch> = BTreeMap::new();
        for (step, counts) in ran(self.module, self.sample)
            .filter(|(step, counts)| step.op().is_none() && counts.splits.count > 0.0)
        {
            let at = self.sources.excerpt(self.callers.main(step), Syntax::Branch);
            let branch = merged.entry(at.clone()).or_insert(Branch { at, ..Branch::default() });
            let cycle = step.block.innermost_loop.map(|cycle| &step.function.loops[cycle]);
            branch.is_loop |=
                cycle.is_some_and(|it| step.block.terminator.successors().any(|to| !it.contains(to)));
            branch.executions = branch.executions.max(counts.items as f64 * self.scale);
            branch.division_issues +=
                self.sample.compiled[step.position].divisions * counts.issues as f64 * self.scale;
            branch.splits.add(&Splits { runs: counts.issues as f64, ..counts.splits }, self.scale);
        }
        merged.into_values().collect()
    }

    /// The family of the doubles that a step computes with, if they are stray.
    fn stray_family(&self, step: Step<'_>) -> Option<usize> {
        let instruction = step.block.instructions.get(step.position.index)?;
        let mut values = Vec::from_iter(instruction.result);
        instruction.op.for_each_operand(|value| values.push(value));
        let is_double = |&value: &ValueId| {
            step.function.type_of(value).scalar == Scalar::F64
                && step.function.values[value].constant.is_none()
        };
        self.flow.stray_family(step.position.function, values.into_iter().find(is_double)?)
    }

    fn stray_doubles(&self) -> Vec<StrayDouble> {
        let mut variables: BTreeMap<usize, BTreeSet<Excerpt>> = BTreeMap::new();
        let mut lines: BTreeMap<Excerpt, (StrayDouble, BTreeSet<usize>)> = BTreeMap::new();
        for (step, counts) in ran(self.module, self.sample) {
            let Some(family) = self.stray_family(step) else { continue };
            if let Some(&Op::Assign(variable, _)) = step.op() {
                let variable = &self.module.variables[variable];
                let at = Excerpt {
                    text: variable.name.clone(),
                    ..self.sources.excerpt(variable.declared, Syntax::Line)
                };
                variables.entry(family).or_default().extend((at.line != 0).then_some(at));
            }
            let work = self.sample.compiled[step.position].work;
            if work.double_issues + work.conversions > 0.0 {
                let at = self.sources.excerpt(self.callers.main(step), Syntax::Line);
                let (line, families) = lines.entry(at.clone()).or_insert_with(|| {
                    let literals = double_literals(self.sources.line(self.callers.main(step)));
                    (StrayDouble { at, literals, ..StrayDouble::default() }, BTreeSet::new())
                });
                line.executions = line.executions.max(counts.items as f64 * self.scale);
                line.work.add(&work, counts.items as f64 * self.scale, counts.issues as f64 * self.scale);
                families.insert(family);
            }
        }
        let with_variables = |(line, families): (StrayDouble, BTreeSet<usize>)| StrayDouble {
            variables: families
                .iter()
                .filter_map(|family| variables.get(family))
                .flatten()
                .take(8)
                .cloned()
                .collect(),
            ..line
        };
        lines.into_values().map(with_variables).collect()
    }

    fn files(&self) -> Vec<File> {
        let mut files: BTreeMap<Handle<SourceFile>, BTreeMap<u32, Line>> = BTreeMap::new();
        let mut functions: BTreeMap<(Handle<Function>, Handle<SourceFile>), BTreeSet<u32>> = BTreeMap::new();
        for (step, counts) in ran(self.module, self.sample) {
            let [items, issues] = [counts.items, counts.issues].map(|count| count as f64 * self.scale);
            for (at, share) in self.callers.of(step) {
                let line = files.entry(at.file).or_default().entry(at.line).or_default();
                line.work.add(&self.sample.compiled[step.position].work, items * share, issues * share);
                if at == step.location() && step.is_code() && !only_closes_block(&step, self.sources.line(at))
                {
                    line.executions = line.executions.max(items);
                }
            }
            for at in
                [step.location(), step.function.location].into_iter().filter(|&at| self.callers.is_own(at))
            {
                functions.entry((step.position.function, at.file)).or_default().insert(at.line);
            }
        }
        let heading = self.callers.heading;
        files.entry(heading.file).or_default().entry(self.heading().line).or_default();
        for ((_, file), numbers) in functions {
            let ends = numbers.iter().skip(1).chain(numbers.last());
            let between = numbers
                .iter()
                .zip(ends)
                .flat_map(|(&from, &to)| from..=if to - from > MAX_GAP { from } else { to });
            between.for_each(|number| _ = files.entry(file).or_default().entry(number).or_default());
        }

        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_by_key(|(file, _)| *file != heading.file);
        let listing = |(file, lines): (Handle<SourceFile>, BTreeMap<u32, Line>)| {
            let line = |(index, (number, line)): (usize, (u32, Line))| {
                let text = if index < MAX_LINES {
                    self.sources.line(Location { file, line: number, ..heading })
                } else {
                    ""
                };
                Line { number, text: shortened(text, MAX_LINE), ..line }
            };
            File {
                name: short_name(&self.module.files[file]).to_owned(),
                lines: lines.into_iter().enumerate().map(line).collect(),
            }
        };
        files.into_iter().map(listing).collect()
    }
}
