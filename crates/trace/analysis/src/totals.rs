//! Adds up calls, commands and ranges, and makes the [`Summary`] of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clscope_opencl::Function;
use clscope_record::{Call, Integrity};
use rustc_hash::FxHashMap;

use crate::distribution::Distribution;
use crate::observed::EnqueuedCommand;
use crate::units::{counted, duration};
use crate::{
    CallTotals, CommandKind, ContextTotals, Durations, Imbalance, KernelTotals, Model, QueueTotals,
    RangeTotals, RankTotals, RunningCommand, Summary, Text, Timing, TransferTotals, WallTime,
};

/// One row of a table while it grows.
#[derive(Clone, Default)]
struct Row {
    count: u64,
    errors: u64,
    bytes: u64,
    /// The bytes of those that have a duration.
    timed_bytes: u64,
    distribution: Distribution,
}

impl Row {
    #[inline]
    fn count(&mut self, count: u64, bytes: u64) {
        self.count += count;
        self.bytes = self.bytes.saturating_add(bytes);
    }

    fn durations(self) -> Durations {
        self.distribution.finish(self.count)
    }
}

pub struct Totals {
    /// By function.
    calls: Vec<Row>,
    kernels: FxHashMap<Text, Row>,
    /// By kind.
    kinds: [Row; CommandKind::ALL.len()],
    /// By queue.
    queues: Vec<Row>,
    ranges: FxHashMap<Text, Row>,
    /// The peak memory of each context, by its process and name.
    context_peaks: BTreeMap<(u32, String), u64>,
    /// The counts of the current run.
    current: RankTotals,
    runs: Vec<(RankTotals, Integrity)>,
}

impl Default for Totals {
    fn default() -> Self {
        Self {
            calls: vec![Row::default(); Function::COUNT],
            kernels: FxHashMap::default(),
            kinds: Default::default(),
            queues: Vec::new(),
            ranges: FxHashMap::default(),
            context_peaks: BTreeMap::new(),
            current: RankTotals::default(),
            runs: Vec::new(),
        }
    }
}

impl Totals {
    #[inline]
    pub fn add_call(&mut self, call: &Call, saving_ns: u64) {
        let row = &mut self.calls[call.function as usize];
        row.count += 1;
        row.errors += u64::from(call.failed());
        if call.end_ns.is_some() {
            row.distribution.add(call.duration_ns().saturating_sub(saving_ns));
        }
        self.current.calls += 1;
    }

    /// Counts a command. Its duration is taken from the model at the end.
    #[inline]
    pub fn count_command(&mut self, command: &EnqueuedCommand) {
        if command.kind.is_compute() {
            self.kernels.entry(command.name).or_default().count += 1;
        }
        self.kinds[command.kind as usize].count(1, command.bytes);
        if self.queues.len() <= command.queue as usize {
            self.queues.resize(command.queue as usize + 1, Row::default());
        }
        self.queues[command.queue as usize].count(1, command.bytes);
        self.current.commands += 1;
        self.current.bytes = self.current.bytes.saturating_add(command.bytes);
    }

    pub fn add_range(&mut self, name: Text, duration_ns: u64) {
        let row = self.ranges.entry(name).or_default();
        row.count += 1;
        row.distribution.add(duration_ns);
    }

    pub fn add_context(&mut self, process: u32, name: &str, peak_bytes: u64) {
        self.context_peaks.insert((process, name.to_owned()), peak_bytes);
    }

    /// Ends a run. The counts of `rank` are filled in here.
    pub fn end_run(&mut self, rank: RankTotals, integrity: &Integrity) {
        let RankTotals { calls, commands, bytes, .. } = std::mem::take(&mut self.current);
        self.runs.push((RankTotals { calls, commands, bytes, ..rank }, integrity.clone()));
    }

    /// Sets the summary of `model`, which is otherwise complete.
    pub fn finish(mut self, model: &mut Model) {
        let contexts = self.time_commands(model);
        let with_timing =
            |timing| model.commands.timing.iter().filter(|&&found| found == timing).count() as u64;
        let ranks: Vec<_> = self.runs.iter().map(|(rank, _)| rank.clone()).collect();
        let running = running_commands(model);
        let uncollected = with_timing(Timing::NotCollected) + running.len() as u64;
        let mut summary = Summary {
            complete: self.runs.iter().all(|(_, integrity)| integrity.is_complete()),
            remarks: Vec::new(),
            dropped: self
                .runs
                .iter()
                .map(|(_, integrity)| integrity.dropped)
                .fold(uncollected, u64::saturating_add),
            processes: model.processes.len(),
            commands: ranks.iter().map(|rank| rank.commands).sum(),
            uncollected,
            failed_commands: with_timing(Timing::Failed),
            running,
            time: mean_time(&ranks),
            peak_memory_bytes: ranks.iter().map(|rank| rank.peak_memory_bytes).max().unwrap_or(0),
            calls: call_totals(self.calls),
            kernels: by_name(self.kernels)
                .map(|(name, durations)| KernelTotals {
                    name: model.texts.symbol(name).to_owned(),
                    display_name: model.text(name).to_owned(),
                    durations,
                    analysis: None,
                    other_analyses: Vec::new(),
                    not_analysed: None,
                })
                .collect(),
            transfers: transfer_totals(self.kinds),
            queues: queue_totals(model, self.queues),
            contexts,
            ranges: by_name(self.ranges)
                .map(|(name, durations)| RangeTotals { name: model.text(name).to_owned(), durations })
                .collect(),
            imbalance: imbalance(&ranks),
            ranks,
        };
        summary.remarks = remarks(model, &summary, &self.runs);
        model.summary = summary;
    }

    /// Adds the duration of each command to its rows, and gives the totals of the contexts.
    fn time_commands(&mut self, model: &Model) -> Vec<ContextTotals> {
        let mut indices: BTreeMap<(u32, &str), usize> = BTreeMap::new();
        let mut index_of = |key| {
            let next = indices.len();
            *indices.entry(key).or_insert(next)
        };
        let context_of: Vec<_> =
            model.queues.iter().map(|queue| index_of((queue.process, &*queue.context))).collect();
        self.context_peaks.keys().for_each(|(process, name)| _ = index_of((*process, name)));
        let mut contexts = vec![Row::default(); indices.len()];
        for (queue, &context) in self.queues.iter().zip(&context_of) {
            contexts[context].count(queue.count, queue.bytes);
        }

        for command in model.commands.iter().filter(|command| command.timing == Timing::Timed) {
            let (ns, queue) = (command.span().duration_ns(), command.queue as usize);
            self.queues[queue].distribution.add(ns);
            contexts[context_of[queue]].distribution.add(ns);
            if command.kind.is_compute() {
                self.kernels.entry(command.name).or_default().distribution.add(ns);
            } else {
                let row = &mut self.kinds[command.kind as usize];
                row.distribution.add(ns);
                row.timed_bytes = row.timed_bytes.saturating_add(command.bytes);
            }
        }

        let totals = indices.into_iter().map(|((process, name), index)| {
            let row = std::mem::take(&mut contexts[index]);
            ContextTotals {
                name: model.qualified(process, name),
                bytes: row.bytes,
                peak_memory_bytes: self.context_peaks.get(&(process, name.to_owned())).copied().unwrap_or(0),
                durations: row.durations(),
            }
        });
        longest_first(totals, |row| row.durations)
    }
}

fn running_commands(model: &Model) -> Vec<RunningCommand> {
    let indices = (0..model.commands.len()).filter(|&index| model.commands.timing[index].is_running());
    let describe = |index| {
        let command = model.commands.get(index);
        let queue = &model.queues[command.queue as usize];
        RunningCommand {
            name: model.texts.symbol(command.name).to_owned(),
            display_name: model.text(command.name).to_owned(),
            kind: command.kind,
            queue: model.qualified(queue.process, &queue.name),
            span: command.span(),
            is_confirmed: command.timing == Timing::Running,
        }
    };
    let mut running: Vec<_> = indices.map(describe).collect();
    running.sort_by_key(|command| Reverse(command.span.duration_ns()));
    running
}

fn running_remarks(running: &[RunningCommand]) -> impl Iterator<Item = String> {
    const NAMED: usize = 4;
    let named = running.iter().take(NAMED).map(
        |RunningCommand { display_name: name, kind, queue, span, is_confirmed, .. }| {
            let what = if *kind == CommandKind::Kernel { format!("kernel `{name}`") } else { name.clone() };
            let time = match span.duration_ns() {
                0 => String::new(),
                ns => format!(", after at least {}", duration(ns)),
            };
            let doubt = if *is_confirmed {
                ""
            } else {
                " (it was next in line; the driver did not say that it had started)"
            };
            format!("{what} on {queue} was still running at the end{time}{doubt}")
        },
    );
    let rest = running.len().saturating_sub(NAMED) as u64;
    named.chain(
        (rest > 0).then(|| {
            format!("`clscope report --json` lists {} still running", counted(rest, "other command"))
        }),
    )
}

fn longest_first<T>(rows: impl Iterator<Item = T>, durations: fn(&T) -> Durations) -> Vec<T> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse((durations(row).total_ns, durations(row).count)));
    rows
}

fn call_totals(rows: Vec<Row>) -> Vec<CallTotals> {
    let used = Function::all().zip(rows).filter(|(_, row)| row.count > 0);
    let totals = used.map(|(function, row)| CallTotals {
        name: function.name(),
        errors: row.errors,
        durations: row.durations(),
    });
    longest_first(totals, |row| row.durations)
}

fn by_name(rows: FxHashMap<Text, Row>) -> impl Iterator<Item = (Text, Durations)> {
    let mut rows: Vec<_> = rows.into_iter().map(|(name, row)| (name, row.durations())).collect();
    rows.sort_unstable_by_key(|&(name, durations)| (Reverse((durations.total_ns, durations.count)), name));
    rows.into_iter()
}

fn transfer_totals(rows: [Row; CommandKind::ALL.len()]) -> Vec<TransferTotals> {
    let used =
        CommandKind::ALL.into_iter().zip(rows).filter(|(kind, row)| kind.is_transfer() && row.count > 0);
    let totals = used.map(|(kind, row)| {
        let (bytes, timed_bytes, durations) = (row.bytes, row.timed_bytes, row.durations());
        let has_rate = durations.total_ns > 0 && !matches!(kind, CommandKind::Map | CommandKind::Unmap);
        let bytes_per_second = has_rate.then(|| timed_bytes as f64 * 1e9 / durations.total_ns as f64);
        TransferTotals { kind, bytes, bytes_per_second, durations }
    });
    longest_first(totals, |row| row.durations)
}

fn queue_totals(model: &Model, rows: Vec<Row>) -> Vec<QueueTotals> {
    let used = (0..).zip(&model.queues).zip(rows).filter(|(_, row)| row.count > 0);
    let totals = used.map(|((index, queue), row)| {
        let device = &model.devices[queue.device as usize];
        QueueTotals {
            queue: index,
            name: model.qualified(queue.process, &queue.name),
            device: device.title().to_owned(),
            bytes: row.bytes,
            durations: row.durations(),
        }
    });
    longest_first(totals, |row| row.durations)
}

fn mean(ranks: &[RankTotals], part: fn(&WallTime) -> u64) -> u64 {
    let total: u128 = ranks.iter().map(|rank| u128::from(part(&rank.time))).sum();
    (total / ranks.len().max(1) as u128) as u64
}

fn mean_time(ranks: &[RankTotals]) -> WallTime {
    let mut time = WallTime {
        wall_ns: 0,
        kernel_ns: mean(ranks, |time| time.kernel_ns),
        transfer_ns: mean(ranks, |time| time.transfer_ns),
        build_ns: mean(ranks, |time| time.build_ns),
        waiting_ns: mean(ranks, |time| time.waiting_ns),
        idle_ns: mean(ranks, |time| time.idle_ns),
    };
    time.wall_ns = time.parts().iter().map(|(_, ns)| ns).sum();
    time
}

fn imbalance(ranks: &[RankTotals]) -> Option<Imbalance> {
    let busiest = ranks.iter().rev().max_by_key(|rank| rank.time.device_ns()).filter(|_| ranks.len() > 1)?;
    let (max_ns, mean_ns) = (busiest.time.device_ns(), mean(ranks, WallTime::device_ns));
    Some(Imbalance {
        busiest: busiest.label.clone(),
        max_ns,
        mean_ns,
        min_ns: ranks.iter().map(|rank| rank.time.device_ns()).min()?,
        percent: crate::units::percent(max_ns - mean_ns, mean_ns),
    })
}

fn remarks(model: &Model, summary: &Summary, runs: &[(RankTotals, Integrity)]) -> Vec<String> {
    let mut remarks = Vec::new();
    for (rank, integrity) in runs {
        let prefix = if runs.len() > 1 { format!("{}: ", rank.label) } else { String::new() };
        remarks.extend(integrity.remarks().into_iter().map(|remark| format!("{prefix}{remark}")));
    }
    remarks.extend(running_remarks(&summary.running));
    if let others @ 1.. = summary.uncollected - summary.running.len() as u64 {
        let commands = counted(others, if summary.running.is_empty() { "command" } else { "other command" });
        remarks.push(format!(
            "the times of {commands} could not be collected: unfinished when the recording ended, or not given by the driver"
        ));
    }
    if summary.commands > 0 && model.runs.iter().any(|run| !run.is_profile) {
        remarks.push("a trace has no device times; `clscope profile` records them".to_owned());
    }
    for device in &model.devices {
        if let Some(shortened @ 1..) = device.clock.map(|clock| clock.shortened) {
            let (commands, name) =
                (counted(shortened, "command"), model.qualified(device.process, device.title()));
            remarks.push(format!(
                "the times that {name} gave for {commands} were impossible, and have been cut to fit"
            ));
        }
    }
    remarks
}
