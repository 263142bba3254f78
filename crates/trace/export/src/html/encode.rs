//! Turns rows of items into the columns of a page.

use std::thread;

use clscope_analysis::{Analysis, MemoryUse, Model, Span};

use super::codec::{Column, TextBlocks, pack};
use super::instances::InstanceColumn;
use super::kernels::{self, AnalysisLinks};
use super::labels::{Label, Labels};
use super::lanes::{Group, Kind, Lane, Times};
use super::merging::{Bundle, Granularities, Granularity, bundles};
use super::options::{DEFAULT_LIMIT, Options};
use super::places::SliceIndex;
use super::tables::Target;
use super::{fields, holdups};

/// With the default limit, texts are left out rather than let the data grow past this.
const MAX_DATA_BYTES: usize = 29_000_000;

/// The graph of one process's memory keeps the extremes of this many stretches of time.
const MAX_MEMORY_STRETCHES: u64 = 100_000;

/// The bulk of a page.
pub struct Data {
    /// Named texts, each safe inside a `script` element.
    pub sections: Vec<(&'static str, String)>,
    pub labels: Labels,
    /// One for each piece of the model's advice.
    pub advice_targets: Vec<Option<Target>>,
    /// For each kernel that is shown, one for each of its analyses.
    pub analysis_links: Vec<Vec<AnalysisLinks>>,
    /// A sentence for each thing that did not fit.
    pub omissions: Vec<String>,
}

/// Encodes the lanes, and notes in each where its rows went.
pub fn encode(
    model: &Model,
    groups: &mut [Group],
    granularities: &Granularities,
    options: &Options,
    progress: &mut dyn FnMut(u64, u64),
) -> Data {
    let mut lanes: Vec<&mut Lane> = groups.iter_mut().flat_map(|group| &mut group.lanes).collect();
    lanes.sort_by_key(|lane| lane.kind != Kind::Queue);
    let total = lanes.iter().flat_map(|lane| &lane.items).map(|row| row.len() as u64).sum();

    let mut slices = SliceColumns::new(model);
    let [mut memory_time, mut memory_bytes] = Default::default();
    let mut holdups = Vec::new();
    for lane in lanes {
        if lane.kind == Kind::Memory {
            let window = options.window.unwrap_or(Span::new(0, model.end_ns));
            lane.rows =
                encode_memory(&model.memory[lane.source], window, &mut memory_time, &mut memory_bytes);
            continue;
        }
        if lane.kind == Kind::Queue {
            holdups.extend(holdups::find(model, lane));
        }
        lane.rows.push(slices.gap.len());
        for row in &lane.items {
            slices.push_row(lane.kind, row, granularities.of(lane.kind), &mut |done| progress(done, total));
            lane.rows.push(slices.gap.len());
        }
    }

    let mut omissions = Vec::new();
    let mut columns = vec![("memoryTime", memory_time), ("memoryBytes", memory_bytes)];
    columns.extend(slices.command_columns());
    columns.extend(slices.dependency_columns(options.call_limit(), &mut omissions));
    columns.push(("blocker", slices.blocker_column(holdups)));
    let SliceColumns { gap, duration, idle, label, merged, texts, labels, places, .. } = slices;
    let mut instances = InstanceColumn::new(model, &places);
    let advice_targets = model.advice.iter().map(|advice| instances.add_advice(advice)).collect();
    let mut link = |analysis: &Analysis| AnalysisLinks {
        target: instances.add_launches(analysis),
        slice: places.command(analysis.command),
    };
    let analysis_links =
        kernels::shown(model).map(|kernel| kernel.analyses().map(&mut link).collect()).collect();
    columns.extend([
        ("gap", gap),
        ("duration", duration),
        ("idle", idle),
        ("label", label),
        ("merged", merged),
        ("instances", instances.column),
    ]);
    let mut sections = pack_all(columns);
    sections.push(("labels", pack(&labels.to_json(model))));

    let budget = MAX_DATA_BYTES.saturating_mul(options.limit.div_ceil(DEFAULT_LIMIT));
    let (texts, ends, is_whole) =
        texts.finish(budget.saturating_sub(sections.iter().map(|(_, text)| text.len()).sum()));
    sections.extend([("textEnd", pack(&ends.into_bytes())), ("texts", texts)]);
    if !is_whole {
        omissions.push("The page leaves out the arguments of later calls, to stay small. To see them, give `clscope view` --from and --to.".to_owned());
    }
    Data { sections, labels, advice_targets, analysis_links, omissions }
}

fn pack_all(columns: Vec<(&'static str, Column)>) -> Vec<(&'static str, String)> {
    thread::scope(|scope| {
        let jobs: Vec<_> = columns
            .into_iter()
            .map(|(name, column)| scope.spawn(move || (name, pack(&column.into_bytes()))))
            .collect();
        jobs.into_iter().map(|job| job.join().expect("packing does not panic")).collect()
    })
}

/// The columns that every slice has.
struct SliceColumns<'a> {
    model: &'a Model,
    gap: Column,
    duration: Column,
    idle: Column,
    label: Column,
    merged: Column,
    texts: TextBlocks,
    labels: Labels,
    places: SliceIndex,
    /// The start of each slice so far.
    starts: Vec<u64>,
    /// The commands of each slice of a queue. These slices come first.
    commands: Vec<&'a [u32]>,
    items_done: u64,
}

impl<'a> SliceColumns<'a> {
    fn new(model: &'a Model) -> Self {
        let [gap, duration, idle, label, merged] = Default::default();
        let places = SliceIndex::new(model);
        let (texts, labels, starts, commands) = Default::default();
        Self {
            model,
            gap,
            duration,
            idle,
            label,
            merged,
            texts,
            labels,
            places,
            starts,
            commands,
            items_done: 0,
        }
    }

    fn push_row(
        &mut self,
        kind: Kind,
        row: &'a [u32],
        granularity: Granularity,
        progress: &mut dyn FnMut(u64),
    ) {
        let times = Times::of(self.model, kind);
        let (mut previous_end, mut text) = (0, String::new());
        for Bundle { items, span } in bundles(self.model, kind, row, granularity) {
            let slice = self.gap.len();
            let busy =
                items.iter().fold(0, |busy: u64, &item| busy.saturating_add(times.span(item).duration_ns()));
            let label = self.labels.number(Label::of_all(self.model, kind, items));
            self.gap.push(span.start_ns - previous_end);
            self.duration.push(span.duration_ns());
            self.idle.push(span.duration_ns().saturating_sub(busy));
            self.label.push(label.into());
            self.merged.push(if items.len() > 1 { items.len() as u64 } else { 0 });
            fields::describe(self.model, kind, items, &mut text);
            self.texts.push(label, &text);
            self.starts.push(span.start_ns);
            previous_end = span.end_ns;

            self.places.set(kind, items, slice);
            if kind == Kind::Queue {
                self.commands.push(items);
            }
            self.items_done += items.len() as u64;
            if slice.is_multiple_of(8192) {
                progress(self.items_done);
            }
        }
    }

    /// The columns that only commands have. A slice that stands for several has no call and no waiting time.
    fn command_columns(&self) -> [(&'static str, Column); 4] {
        let commands = &self.model.commands;
        let [mut calls, mut queued, mut submit, mut bytes]: [Column; 4] = Default::default();
        for (items, &start_ns) in self.commands.iter().zip(&self.starts) {
            let (call, queued_ns, submit_ns) = match **items {
                [only] => {
                    let command = commands.get(only as usize);
                    (self.places.call(command.call), command.queued_ns, command.submit_ns)
                }
                _ => (None, start_ns, start_ns),
            };
            calls.push_difference(call.map_or(-1, i64::from));
            queued.push_signed(queued_ns.wrapping_sub(call.map_or(0, |call| self.starts[call as usize])) as i64);
            submit.push(start_ns.saturating_sub(submit_ns));
            bytes.push(
                items.iter().fold(0, |sum: u64, &item| sum.saturating_add(commands.bytes[item as usize])),
            );
        }
        [("call", calls), ("queued", queued), ("submit", submit), ("bytes", bytes)]
    }

    /// The slice of a command that is shown by itself.
    fn alone(&self, command: u32) -> Option<u32> {
        self.places.command(command).filter(|&slice| self.commands[slice as usize].len() == 1)
    }

    /// For each command, how many slices before it the one that held it up is, or 0 if none did.
    fn blocker_column(&self, holdups: Vec<(u32, u32)>) -> Column {
        let mut distances = vec![0; self.commands.len()];
        for (command, blocker) in holdups {
            if let (Some(slice), Some(blocker)) = (self.alone(command), self.places.command(blocker)) {
                distances[slice as usize] = i64::from(slice) - i64::from(blocker);
            }
        }
        let mut column = Column::default();
        distances.into_iter().for_each(|distance| column.push_signed(distance));
        column
    }

    /// The dependencies between commands that are shown one by one.
    fn dependency_columns(&self, limit: usize, omissions: &mut Vec<String>) -> [(&'static str, Column); 2] {
        let shown = self
            .model
            .dependencies
            .iter()
            .filter_map(|&(waiter, awaited)| self.alone(waiter).zip(self.alone(awaited)));
        let mut pairs: Vec<(u32, u32)> = shown.take(limit.saturating_add(1)).collect();
        if pairs.len() > limit {
            pairs.pop();
            omissions.push(format!("The page shows only the first {limit} dependencies between commands."));
        }
        pairs.sort_unstable();
        pairs.dedup();
        let [mut waiters, mut awaiteds]: [Column; 2] = Default::default();
        for (waiter, awaited) in pairs {
            waiters.push_difference(waiter.into());
            awaiteds.push_difference(awaited.into());
        }
        [("waiter", waiters), ("awaited", awaiteds)]
    }
}

/// Adds the steps that matter in `window`, and gives where they begin and end. Where there are very many,
/// each short stretch of time keeps its highest step and its last.
fn encode_memory(memory: &MemoryUse, window: Span, times: &mut Column, bytes: &mut Column) -> Vec<u32> {
    let first = memory.time_ns.partition_point(|&time| time <= window.start_ns).saturating_sub(1);
    let steps: Vec<usize> = (first..memory.time_ns.partition_point(|&time| time <= window.end_ns)).collect();
    let stretch_ns = window.duration_ns() / MAX_MEMORY_STRETCHES + 1;
    let is_dense = steps.len() as u64 > 2 * MAX_MEMORY_STRETCHES;

    let begin = times.len();
    for stretch in
        steps.chunk_by(|&a, &b| is_dense && memory.time_ns[a] / stretch_ns == memory.time_ns[b] / stretch_ns)
    {
        let last = stretch[stretch.len() - 1];
        let highest =
            stretch.iter().copied().max_by_key(|&step| memory.bytes[step]).filter(|&step| step != last);
        for step in highest.into_iter().chain([last]) {
            times.push_difference(memory.time_ns[step] as i64);
            bytes.push_difference(memory.bytes[step] as i64);
        }
    }
    vec![begin, times.len()]
}
