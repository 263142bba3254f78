//! Arranges a model for the page: groups of lanes, each a stack of rows in which nothing overlaps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;

use clscope_analysis::{LaneKind, Model, Span, Timing};
use serde::Serialize;

/// What is stacked deeper than this shares the last row. A range that is opened in a loop and never closed
/// would otherwise ask for millions of rows.
const MAX_ROWS: usize = 128;

/// A process's host side, or one of its devices.
#[derive(Serialize)]
pub struct Group {
    pub title: String,
    pub subtitle: String,
    /// An index into [`Model::runs`].
    pub run: u32,
    pub lanes: Vec<Lane>,
}

#[derive(Serialize)]
pub struct Lane {
    pub kind: Kind,
    pub title: String,
    pub subtitle: String,
    /// Row by row, indices into the model's table for `kind`, in the order of their starts.
    #[serde(skip)]
    pub items: Vec<Vec<u32>>,
    /// The queue, or the entry of [`Model::memory`], that it shows.
    #[serde(skip)]
    pub source: usize,
    /// Where each row begins in the page's columns, and where the last ends. Encoding fills it.
    pub rows: Vec<u32>,
}

/// What a lane holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Queue,
    Calls,
    Ranges,
    Marks,
    Gaps,
    Memory,
}

/// The starts and ends of the items of one kind.
#[derive(Clone, Copy)]
pub struct Times<'a> {
    starts: &'a [u64],
    ends: &'a [u64],
}

impl<'a> Times<'a> {
    pub fn of(model: &'a Model, kind: Kind) -> Self {
        let (starts, ends): (&[u64], &[u64]) = match kind {
            Kind::Queue => (&model.commands.start_ns, &model.commands.end_ns),
            Kind::Calls => (&model.calls.start_ns, &model.calls.end_ns),
            Kind::Ranges => (&model.ranges.start_ns, &model.ranges.end_ns),
            Kind::Marks => (&model.marks.time_ns, &model.marks.time_ns),
            Kind::Gaps => (&model.gaps.start_ns, &model.gaps.end_ns),
            Kind::Memory => (&[], &[]),
        };
        Self { starts, ends }
    }

    #[inline]
    pub fn span(self, item: u32) -> Span {
        Span::new(self.starts[item as usize], self.ends[item as usize])
    }
}

/// The lanes that have something in `window`, process by process.
pub fn arrange(model: &Model, window: Span) -> Vec<Group> {
    let mut hosts = host_groups(model, window);
    let mut devices: Vec<Vec<Group>> = model.processes.iter().map(|_| Vec::new()).collect();
    for (device, lanes) in model.devices.iter().zip(queue_lanes(model, window)) {
        if !lanes.is_empty() {
            let subtitle = joined(&[&device.label, &device.platform]);
            devices[device.process as usize].push(Group {
                title: model.qualified(device.process, device.title()),
                subtitle,
                run: model.processes[device.process as usize].run,
                lanes,
            });
        }
    }
    // Gaps and memory are counted by process, so they can stand under a device only if there is just one.
    let mut add = |process: usize, lane| match devices[process].as_mut_slice() {
        [only] => only.lanes.push(lane),
        _ => hosts[process].lanes.push(lane),
    };
    let times = Times::of(model, Kind::Gaps);
    let gaps = distribute(&model.gaps.process, model.processes.len(), |gap| touches(times.span(gap), window));
    for (process, gaps) in gaps.into_iter().enumerate().filter(|(_, gaps)| !gaps.is_empty()) {
        add(process, Lane::new(Kind::Gaps, "idle", "no command", stack(gaps, times)));
    }
    for (source, memory) in model.memory.iter().enumerate().filter(|(_, memory)| memory.peak_bytes > 0) {
        add(memory.process as usize, Lane { source, ..Lane::new(Kind::Memory, "memory", "", Vec::new()) });
    }
    let groups = hosts.into_iter().zip(devices).flat_map(|(host, devices)| [host].into_iter().chain(devices));
    groups.filter(|group| !group.lanes.is_empty()).collect()
}

impl Lane {
    fn new(kind: Kind, title: &str, subtitle: &str, items: Vec<Vec<u32>>) -> Self {
        Self {
            kind,
            title: title.to_owned(),
            subtitle: subtitle.to_owned(),
            items,
            source: 0,
            rows: Vec::new(),
        }
    }
}

/// A group for each process, which may be empty.
fn host_groups(model: &Model, window: Span) -> Vec<Group> {
    let mut groups: Vec<Group> = (model.processes.iter().zip(0..))
        .map(|(process, index)| {
            let (pid, host) = (format!("pid {}", process.pid), &model.runs[process.run as usize].host);
            let subtitle = joined(&[&pid, host, &process.command.join(" ")]);
            Group { title: model.qualified(index, "Host"), subtitle, run: process.run, lanes: Vec::new() }
        })
        .collect();

    let owners = [
        (Kind::Ranges, &model.ranges.lane),
        (Kind::Marks, &model.marks.lane),
        (Kind::Calls, &model.calls.lane),
    ];
    let mut members = owners.map(|(kind, owners)| {
        let times = Times::of(model, kind);
        (kind, distribute(owners, model.lanes.len(), |item| touches(times.span(item), window)))
    });
    for (index, lane) in model.lanes.iter().enumerate() {
        for (kind, members) in members.iter_mut().filter(|(_, members)| !members[index].is_empty()) {
            let subtitle = match (*kind, lane.kind) {
                (Kind::Calls, LaneKind::Thread(tid)) => format!("thread {tid}"),
                (Kind::Marks, _) => "marks".to_owned(),
                _ => "ranges".to_owned(),
            };
            let items = stack(take(&mut members[index]), Times::of(model, *kind));
            groups[lane.process as usize].lanes.push(Lane::new(*kind, &lane.name, &subtitle, items));
        }
    }
    groups
}

/// The lanes of each device.
fn queue_lanes(model: &Model, window: Span) -> Vec<Vec<Lane>> {
    let commands = &model.commands;
    let members = distribute(&commands.queue, model.queues.len(), |item| {
        let item = item as usize;
        commands.timing[item] != Timing::NotAsked
            && touches(Span::new(commands.queued_ns[item], commands.end_ns[item]), window)
    });
    let mut lanes: Vec<Vec<Lane>> = model.devices.iter().map(|_| Vec::new()).collect();
    for (source, (queue, members)) in model.queues.iter().zip(members).enumerate() {
        if !members.is_empty() {
            let order = if queue.out_of_order { "out of order" } else { "in order" };
            let items = stack(members, Times::of(model, Kind::Queue));
            lanes[queue.device as usize]
                .push(Lane { source, ..Lane::new(Kind::Queue, &queue.name, order, items) });
        }
    }
    lanes
}

fn touches(span: Span, window: Span) -> bool {
    span.start_ns <= window.end_ns && span.end_ns >= window.start_ns
}

/// The parts that are not empty, with dots between them.
pub fn joined(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

/// The items that are wanted, by their owner.
fn distribute(owners: &[u32], count: usize, is_wanted: impl Fn(u32) -> bool) -> Vec<Vec<u32>> {
    let mut members = vec![Vec::new(); count];
    for (&owner, item) in owners.iter().zip(0..).filter(|&(_, item)| is_wanted(item)) {
        members[owner as usize].push(item);
    }
    members
}

/// Puts each item in the highest row that is free when it starts. Where items nest, that is its depth.
fn stack(mut items: Vec<u32>, times: Times) -> Vec<Vec<u32>> {
    // Items are listed as they ended, so of two with the same span the later one is the outer.
    items.sort_by_key(|&item| (times.span(item).start_ns, Reverse((times.span(item).end_ns, item))));
    let mut rows: Vec<Vec<u32>> = Vec::new();
    let (mut busy, mut free) = (BinaryHeap::new(), BinaryHeap::new());
    for item in items {
        let span = times.span(item);
        while let Some(&Reverse((_, row))) = busy.peek().filter(|Reverse((end, _))| *end <= span.start_ns) {
            busy.pop();
            free.push(Reverse(row));
        }
        let row = free.pop().map_or(rows.len().min(MAX_ROWS - 1), |Reverse(row)| row);
        if row == rows.len() {
            rows.push(Vec::new());
        }
        rows[row].push(item);
        if row < MAX_ROWS - 1 {
            busy.push(Reverse((span.end_ns, row)));
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::{MAX_ROWS, Times, stack};

    fn stacked(spans: &[(u64, u64)]) -> Vec<Vec<u32>> {
        let (starts, ends): (Vec<u64>, Vec<u64>) = spans.iter().copied().unzip();
        stack((0..spans.len() as u32).collect(), Times { starts: &starts, ends: &ends })
    }

    #[test]
    fn nested_items_lie_at_their_depth() {
        assert_eq!(stacked(&[(0, 4), (0, 4), (5, 6), (0, 9), (9, 12)]), [vec![3, 4], vec![1, 2], vec![0]]);
    }

    #[test]
    fn overlapping_items_take_the_highest_free_row() {
        assert_eq!(stacked(&[(0, 5), (1, 9), (2, 4), (6, 8), (7, 8)]), [vec![0, 3], vec![1], vec![2, 4]]);
    }

    #[test]
    fn the_last_row_takes_all_that_is_too_deep() {
        let rows = stacked(&(0..1000).map(|start| (start, 2000)).collect::<Vec<_>>());
        assert_eq!((rows.len(), rows[MAX_ROWS - 1].len()), (MAX_ROWS, 1001 - MAX_ROWS));
    }
}
