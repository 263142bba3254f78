//! The model as trace viewers want it: tracks of slices that nest, with arrows between them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use clscope_analysis::{LaneKind, Model, Span, Timing, units};
use rustc_hash::{FxHashMap, FxHashSet};

use super::common::Lines;

/// What a track's slices are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Calls,
    Ranges,
    Commands,
}

pub struct Track {
    /// An index into the model's processes.
    pub process: u32,
    pub name: String,
    /// The lane and the id of the thread whose calls it holds.
    pub thread: Option<(u32, u32)>,
    pub content: Content,
    /// Indices into the table of its content. Each slice comes after those that start earlier or enclose it.
    pub rows: Vec<u32>,
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Text(&'a str),
    Number(u64),
}

/// One slice. Its vectors are reused from one to the next.
#[derive(Default)]
pub struct Slice<'a> {
    pub name: &'a str,
    pub category: &'static str,
    pub span: Span,
    pub details: Vec<(&'static str, Value<'a>)>,
    /// The ids of the arrows that start and that end here.
    pub arrows_out: Vec<u64>,
    pub arrows_in: Vec<u64>,
}

pub struct Timeline<'a> {
    model: &'a Model,
    pub tracks: Vec<Track>,
    /// An id for each process. It is the real one unless an earlier process, on another host, had that too.
    pub pids: Vec<u32>,
    /// The same for the thread that each track is, or is shown as.
    pub tids: Vec<u32>,
    /// For each thread's lane, the index of the track that shows its marks.
    pub lane_tracks: Vec<usize>,
    lines: Lines,
    launches: Vec<[Option<String>; 3]>,
    /// What bounds each command that `--explain` has an analysis for.
    bounds: FxHashMap<u32, &'static str>,
    /// The name of each error code among the calls.
    statuses: FxHashMap<i32, String>,
    /// The indices of the model's dependencies, in the order of the commands that were waited for.
    waited_for: Vec<u32>,
}

impl<'a> Timeline<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut waited_for: Vec<_> = (0..model.dependencies.len() as u32).collect();
        waited_for.sort_by_key(|&index| model.dependencies[index as usize].1);
        let codes: FxHashSet<_> = model.calls.status.iter().copied().filter(|&status| status != 0).collect();
        let analyses = model.summary.kernels.iter().flat_map(clscope_analysis::KernelTotals::analyses);
        let tracks = tracks(model);
        let mut lane_tracks = vec![0; model.lanes.len()];
        for (index, track) in tracks.iter().enumerate() {
            if let Some((lane, _)) = track.thread {
                lane_tracks[lane as usize] = index;
            }
        }
        Self {
            model,
            tids: unique_ids(tracks.iter().map(|track| track.thread.map_or(0, |(_, tid)| tid))),
            tracks,
            lane_tracks,
            pids: unique_ids(model.processes.iter().map(|process| process.pid)),
            lines: Lines::new(model),
            launches: super::common::launch_texts(model),
            bounds: analyses
                .flat_map(|it| it.commands.iter().map(|&command| (command, it.bound.name())))
                .collect(),
            statuses: codes.into_iter().map(|code| (code, units::status(code))).collect(),
            waited_for,
        }
    }

    /// `rank 2: ./app`.
    pub fn process_name(&self, process: usize) -> String {
        let model = self.model;
        let run = &model.runs[model.processes[process].run as usize];
        let program =
            model.processes[process].command.first().or(run.command.first()).map_or("", String::as_str);
        if model.runs.len() > 1 { format!("{}: {program}", run.label) } else { program.to_owned() }
    }

    /// Makes `slice` the one for `row` of a track.
    pub fn describe<'b>(&'b self, content: Content, row: u32, slice: &mut Slice<'b>) {
        slice.details.clear();
        slice.arrows_out.clear();
        slice.arrows_in.clear();
        slice.span = span(self.model, content, row);
        match content {
            Content::Calls => self.describe_call(row, slice),
            Content::Commands => self.describe_command(row, slice),
            Content::Ranges => {
                (slice.name, slice.category) =
                    (self.model.text(self.model.ranges.name[row as usize]), "range")
            }
        }
    }

    fn describe_call<'b>(&'b self, row: u32, slice: &mut Slice<'b>) {
        let (model, call) = (self.model, self.model.calls.get(row as usize));
        (slice.name, slice.category) = (call.function.name(), "call");
        let error = self.statuses.get(&call.status).map_or("", String::as_str);
        let texts = [("call", self.lines.call(row)), ("error", error), ("stack", model.text(call.stack))];
        slice.add_texts(texts);
        if let Ok(command) = model.commands.call.binary_search(&row) {
            slice.arrows_out.extend(self.is_timed(command as u32).then_some(enqueue_arrow(command as u32)));
        }
    }

    fn describe_command<'b>(&'b self, row: u32, slice: &mut Slice<'b>) {
        let (model, command) = (self.model, self.model.commands.get(row as usize));
        // A transfer must not share its name with its call, or queries by name would count both.
        slice.name = if command.kind.is_compute() { model.text(command.name) } else { command.kind.name() };
        slice.category = command.kind.name();
        let sizes = self.launches.get(command.launch as usize).into_iter().flatten();
        slice.add_texts(
            ["global", "local", "offset"].into_iter().zip(sizes.map(|size| size.as_deref().unwrap_or(""))),
        );
        slice.add_texts([("arguments", self.lines.command_arguments(row))]);
        slice.add_texts([("bound", self.bounds.get(&row).copied().unwrap_or(""))]);
        slice.details.extend(command.kind.is_transfer().then_some(("bytes", Value::Number(command.bytes))));
        slice.details.push(("queued_to_submit_ns", Value::Number(command.submit_ns - command.queued_ns)));
        slice.details.push(("submit_to_start_ns", Value::Number(command.start_ns - command.submit_ns)));

        let pairs = &model.dependencies;
        let first = pairs.partition_point(|&(waiter, _)| waiter < row);
        let incoming = (first..pairs.len()).take_while(|&index| pairs[index].0 == row);
        slice.arrows_in.push(enqueue_arrow(row));
        slice.arrows_in.extend(incoming.filter(|&index| self.is_timed(pairs[index].1)).map(wait_arrow));
        let first = self.waited_for.partition_point(|&index| pairs[index as usize].1 < row);
        let outgoing = self.waited_for[first..].iter().map(|&index| index as usize);
        let outgoing = outgoing.take_while(|&index| pairs[index].1 == row);
        slice.arrows_out.extend(outgoing.filter(|&index| self.is_timed(pairs[index].0)).map(wait_arrow));
    }

    fn is_timed(&self, command: u32) -> bool {
        self.model.commands.timing[command as usize] == Timing::Timed
    }
}

impl<'a> Slice<'a> {
    fn add_texts(&mut self, texts: impl IntoIterator<Item = (&'static str, &'a str)>) {
        let present = texts.into_iter().filter(|(_, text)| !text.is_empty());
        self.details.extend(present.map(|(name, text)| (name, Value::Text(text))));
    }
}

fn enqueue_arrow(command: u32) -> u64 {
    2 * u64::from(command) + 1
}

fn wait_arrow(dependency: usize) -> u64 {
    2 * dependency as u64 + 2
}

/// `ids`, with each repeat replaced by a number above any that Linux gives to a process or a thread.
fn unique_ids(ids: impl Iterator<Item = u32>) -> Vec<u32> {
    const SPARE: u32 = 1 << 22;
    let mut seen = FxHashSet::default();
    let unique = |(index, id)| if (1..SPARE).contains(&id) && seen.insert(id) { id } else { SPARE + index };
    (0..).zip(ids).map(unique).collect()
}

fn span(model: &Model, content: Content, row: u32) -> Span {
    let (starts, ends) = match content {
        Content::Calls => (&model.calls.start_ns, &model.calls.end_ns),
        Content::Ranges => (&model.ranges.start_ns, &model.ranges.end_ns),
        Content::Commands => (&model.commands.start_ns, &model.commands.end_ns),
    };
    Span::new(starts[row as usize], ends[row as usize])
}

/// For each of `count` owners, the rows that have it in `owners`.
fn group(count: usize, owners: &[u32]) -> Vec<Vec<u32>> {
    let mut groups = vec![Vec::new(); count];
    (0..).zip(owners).for_each(|(row, &owner)| groups[owner as usize].push(row));
    groups
}

fn tracks(model: &Model) -> Vec<Track> {
    let mut tracks = Vec::new();
    let mut add = |process, name: String, thread: Option<(u32, u32)>, content, rows: Vec<u32>| {
        if rows.is_empty() && thread.is_none() {
            return;
        }
        for (level, rows) in arrange(model, content, rows).into_iter().enumerate() {
            let name = if level == 0 { name.clone() } else { format!("{name} ({})", level + 1) };
            tracks.push(Track { process, name, thread: thread.filter(|_| level == 0), content, rows });
        }
    };
    let calls = group(model.lanes.len(), &model.calls.lane);
    let ranges = group(model.lanes.len(), &model.ranges.lane);
    for (((index, lane), calls), ranges) in (0..).zip(&model.lanes).zip(calls).zip(ranges) {
        let (thread, ranges_name) = match lane.kind {
            LaneKind::Thread(tid) => (Some((index, tid)), format!("ranges of {} {tid}", lane.name)),
            LaneKind::Numbered(_) => (None, lane.name.clone()),
        };
        add(lane.process, lane.name.clone(), thread, Content::Calls, calls);
        add(lane.process, ranges_name, None, Content::Ranges, ranges);
    }
    for (queue, mut rows) in model.queues.iter().zip(group(model.queues.len(), &model.commands.queue)) {
        rows.retain(|&row| model.commands.timing[row as usize] == Timing::Timed);
        let name = format!("{} on {}", queue.name, model.devices[queue.device as usize].title());
        add(queue.process, name, None, Content::Commands, rows);
    }
    tracks
}

/// Distributes rows over tracks. The first track takes the slices that nest or follow one another, and further tracks
/// take those that would overlap. Commands never nest.
fn arrange(model: &Model, content: Content, mut rows: Vec<u32>) -> Vec<Vec<u32>> {
    rows.sort_by_key(|&row| {
        let span = span(model, content, row);
        // Of two calls with the same times, the outer one has the later row. An empty command comes before one that starts with it.
        let is_nested = content != Content::Commands;
        (span.start_ns, if is_nested { (!span.end_ns, !row) } else { (span.end_ns, row) })
    });
    let mut tracks = vec![Vec::new()];
    let mut open_ends: Vec<u64> = Vec::new();
    let mut overflow_ends = BinaryHeap::new();
    for row in rows {
        let span = span(model, content, row);
        while open_ends.pop_if(|end| *end <= span.start_ns).is_some() {}
        if open_ends.last().is_none_or(|&end| content != Content::Commands && span.end_ns <= end) {
            open_ends.push(span.end_ns);
            tracks[0].push(row);
            continue;
        }
        let track = match overflow_ends.peek() {
            Some(&Reverse((end, track))) if end <= span.start_ns => {
                overflow_ends.pop();
                track
            }
            _ => {
                tracks.push(Vec::new());
                tracks.len() - 1
            }
        };
        tracks[track].push(row);
        overflow_ends.push(Reverse((span.end_ns, track)));
    }
    tracks
}
