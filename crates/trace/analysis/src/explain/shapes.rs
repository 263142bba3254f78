//! Sorts a run's launches by shape, and chooses the ones to analyse.
//!
//! Launches have one shape if they are of the same kernel of the same program, on the same kind of device, with the
//! same sizes.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::stored::LaunchKey;
use crate::model::{Launch, Model, Text, Timing};

/// A kernel is analysed if it takes this share of the time in kernels, and so are its further shapes that do.
pub const MIN_SHARE: f64 = 0.005;
const MAX_SHAPES_OF_KERNEL: usize = 4;
pub const MAX_ANALYSES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ShapeKey {
    pub kernel: Text,
    /// Equal for programs with the same text and options.
    pub program: u64,
    /// The device's name.
    pub device: Text,
    pub launch: Launch,
}

/// The launches of one run, while it is being read.
#[derive(Default)]
pub struct Launches(FxHashMap<ShapeKey, Vec<u32>>);

impl Launches {
    pub fn add(&mut self, key: ShapeKey, command: u32) {
        let launch = Launch { offset: [0; 3], ..key.launch };
        self.0.entry(ShapeKey { launch, ..key }).or_default().push(command);
    }
}

pub struct Shape {
    pub kernel: Text,
    pub launch: Launch,
    /// Those of its launches that were timed, in order.
    pub commands: Vec<u32>,
    pub total_ns: u64,
    pub median_ns: u64,
}

/// When a launch was enqueued, its command, and the index of its shape.
type Enqueued = (u64, u32, usize);

/// The shapes of one run.
pub struct Shapes {
    /// The longest first.
    pub all: Vec<Shape>,
    /// By kernel and process id, in order.
    enqueued: FxHashMap<(String, u32), Vec<Enqueued>>,
    /// What turns a recorded time into one of the model.
    clock_offset_ns: u64,
}

/// How much of a launch was saved. More is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Saved {
    Nothing,
    WithoutContents,
    Whole,
}

pub fn duration_ns(model: &Model, command: u32) -> u64 {
    model.commands.get(command as usize).span().duration_ns()
}

impl Shapes {
    /// `clock_offset_ns` is added to recorded times, with wrapping.
    pub fn new(model: &Model, launches: Launches, clock_offset_ns: u64) -> Self {
        let shape = |(key, mut commands): (ShapeKey, Vec<u32>)| {
            let all = commands.clone();
            commands.retain(|&command| model.commands.timing[command as usize] == Timing::Timed);
            let mut times: Vec<_> = commands.iter().map(|&command| duration_ns(model, command)).collect();
            times.sort_unstable();
            // Of two launches the slower is more likely to have been held up, as a first launch often is.
            let median_ns = times.get(times.len().saturating_sub(1) / 2).copied().unwrap_or(0);
            let total_ns = times.into_iter().fold(0, u64::saturating_add);
            (Shape { kernel: key.kernel, launch: key.launch, commands, total_ns, median_ns }, all)
        };
        let mut shapes: Vec<_> = launches.0.into_iter().map(shape).collect();
        shapes.sort_by_key(|(shape, all)| (Reverse(shape.total_ns), all[0]));
        let mut enqueued: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, (shape, all)) in shapes.iter().enumerate() {
            for &command in all {
                let process = model.queues[model.commands.queue[command as usize] as usize].process;
                let entry = (model.commands.enqueue_ns[command as usize], command, index);
                enqueued
                    .entry((shape.kernel, model.processes[process as usize].pid))
                    .or_default()
                    .push(entry);
            }
        }
        let by_symbol = |((kernel, pid), mut entries): ((Text, u32), Vec<_>)| {
            entries.sort_unstable();
            ((model.texts.symbol(kernel).to_owned(), pid), entries)
        };
        let enqueued = enqueued.into_iter().map(by_symbol).collect();
        Self { all: shapes.into_iter().map(|(shape, _)| shape).collect(), enqueued, clock_offset_ns }
    }

    /// The command and the shape of a launch, if that shape has any times.
    pub fn find(&self, key: &LaunchKey) -> Option<(u32, usize)> {
        let entries = self.enqueued.get(&(key.kernel.clone(), key.pid))?;
        let time_ns = key.time_ns.wrapping_add(self.clock_offset_ns);
        let (_, command, shape) =
            entries[entries.partition_point(|entry| entry.0 <= time_ns).saturating_sub(1)];
        (self.all[shape].total_ns > 0).then_some((command, shape))
    }

    /// The time of each kernel.
    pub fn kernel_times(&self) -> FxHashMap<Text, u64> {
        let mut times: FxHashMap<Text, u64> = FxHashMap::default();
        for shape in &self.all {
            let time = times.entry(shape.kernel).or_default();
            *time = time.saturating_add(shape.total_ns);
        }
        times
    }

    /// The indices of the `candidates` to analyse, the most important first: for each shape that matters, the launch
    /// whose time is nearest to the median.
    pub fn choose(&self, model: &Model, candidates: &[(LaunchKey, Saved)]) -> Vec<usize> {
        let mut best = vec![None; self.all.len()];
        for (index, (key, saved)) in candidates.iter().enumerate() {
            let Some((command, shape)) = self.find(key) else { continue };
            let distance = duration_ns(model, command).abs_diff(self.all[shape].median_ns);
            best[shape] = best[shape].max(Some((*saved, Reverse(distance), index)));
        }
        let kernel_times = self.kernel_times();
        let least_ns = MIN_SHARE * kernel_times.values().map(|&ns| ns as f64).sum::<f64>();
        let (mut chosen, mut counts) = (Vec::new(), FxHashMap::default());
        for (shape, best) in self.all.iter().zip(best) {
            let (Some((.., index)), count) = (best, counts.entry(shape.kernel).or_insert(0)) else {
                continue;
            };
            let stands_for_ns = if *count == 0 { kernel_times[&shape.kernel] } else { shape.total_ns };
            if stands_for_ns as f64 >= least_ns && *count < MAX_SHAPES_OF_KERNEL {
                chosen.push((Reverse(stands_for_ns), index));
                *count += 1;
            }
        }
        chosen.sort_unstable();
        chosen.into_iter().take(MAX_ANALYSES).map(|(_, index)| index).collect()
    }
}
