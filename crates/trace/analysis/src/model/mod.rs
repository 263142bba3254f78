//! What is known of one or more recordings, in a form that no longer depends on their format.
//!
//! Every time is in nanoseconds from the start of the earliest recording, on the host's clock. A `u32` named
//! after a table, such as `lane` or `queue`, is an index into that table of the [`Model`].

mod advice;
mod explanation;
mod span;
mod summary;
mod tables;
mod texts;

pub use advice::{Advice, Instances, Place, Rule, SourceLine};
pub use explanation::{
    Analysis, Bound, DeviceKind, ListedLine, Listing, OccupancyLimit, Peaks, Resources, Site, SiteKind,
    Utilisation, WorkingSet,
};
use serde::Serialize;
pub use span::Span;
pub use summary::{
    CallTotals, ContextTotals, Durations, Imbalance, KernelTotals, QueueTotals, RangeTotals, RankTotals,
    RunningCommand, Summary, TransferTotals, WallTime,
};
pub use tables::{
    Call, Calls, Command, CommandKind, Commands, Gap, Gaps, Launch, Mark, Marks, Range, Ranges, Timing,
};
pub use texts::{Text, TextList, Texts};

/// How much a model keeps beyond its summary and advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Calls, ranges and marks are only counted. Commands are kept if the recording is a profile, but
    /// without their calls, sizes and arguments.
    Totals,
    /// Every table is filled.
    Timeline {
        /// How many calls of each run keep their arguments and results. Failed and unfinished ones always do.
        call_texts: usize,
        /// Those are the first that end at or after this time.
        texts_from_ns: u64,
    },
}

/// One or more recordings on one clock.
#[derive(Debug, Default)]
pub struct Model {
    /// Time 0 on the wall clock.
    pub start_unix_ns: u64,
    /// No time in the model is later.
    pub end_ns: u64,
    pub texts: Texts,
    /// In the order of their ranks, else as given.
    pub runs: Vec<Run>,
    pub processes: Vec<Process>,
    pub lanes: Vec<Lane>,
    pub devices: Vec<Device>,
    pub queues: Vec<Queue>,
    /// Run by run, in the order in which they ended.
    pub calls: Calls,
    /// In the order of their calls.
    pub commands: Commands,
    /// The distinct sizes that kernels were launched with.
    pub launches: Vec<Launch>,
    /// Pairs of a command and a command in its wait list, in the order of the first.
    pub dependencies: Vec<(u32, u32)>,
    /// Run by run, in the order in which they ended.
    pub ranges: Ranges,
    pub marks: Marks,
    /// Those that `device-idle` advice is about.
    pub gaps: Gaps,
    /// One for each process that allocated device memory.
    pub memory: Vec<MemoryUse>,
    pub summary: Summary,
    /// The most time at stake comes first.
    pub advice: Vec<Advice>,
}

impl Model {
    /// The text behind a handle.
    pub fn text(&self, text: Text) -> &str {
        self.texts.get(text)
    }

    /// `name`, preceded by the process's label if there is more than one process: `rank 1 queue#2`.
    pub fn qualified(&self, process: u32, name: &str) -> String {
        match self.processes.as_slice() {
            [_] => name.to_owned(),
            processes => format!("{} {name}", processes[process as usize].label),
        }
    }
}

/// One recording.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    /// The recording's folder, as it was named.
    pub path: String,
    /// `rank 2`, or else the folder's name.
    pub label: String,
    pub command: Vec<String>,
    pub host: String,
    pub rank: Option<u32>,
    /// Whether commands were timed on their devices.
    pub is_profile: bool,
    #[serde(flatten)]
    pub span: Span,
    /// When nothing was being recorded, in order.
    pub pauses: Vec<Span>,
    /// Under `--explain`: when the program was held up while a launch was saved, in order. Wall time, and the totals of
    /// calls and ranges, leave that out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub savings: Vec<Span>,
    /// The program's exit status, or 128 and the signal that killed it, if anyone saw it end.
    pub exit_status: Option<u8>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Process {
    pub run: u32,
    pub pid: u32,
    /// Tells it from the model's other processes: `pid 4711`, `rank 2` or `rank 2 pid 4711`.
    pub label: String,
    pub command: Vec<String>,
}

/// A row of the host's timeline.
#[derive(Clone, Debug, Serialize)]
pub struct Lane {
    pub process: u32,
    pub kind: LaneKind,
    /// The thread's name, or `lane 3`.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LaneKind {
    /// The thread with this id: its calls, its marks and its ranges, which nest.
    Thread(u32),
    /// The ranges that the program timed itself and gave this number, as LTPV's macros do. They may overlap.
    Numbered(i32),
}

/// A device as one process knew it. Only a profile has more than its `label`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Device {
    pub process: u32,
    /// `device#1`.
    pub label: String,
    pub name: String,
    pub vendor: String,
    pub driver: String,
    pub platform: String,
    pub compute_units: u32,
    pub global_memory_bytes: u64,
    /// `None` if none of its commands was timed.
    pub clock: Option<ClockFit>,
}

impl Device {
    /// Its name if that is known, else its label.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { &self.label } else { &self.name }
    }
}

/// How a device's clock was mapped to the host's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ClockFit {
    /// How many nanoseconds the device's clock gains in a millisecond, over its longest piece.
    pub drift_ppm: f64,
    /// How many straight pieces it took: one more than the clock's jumps and bends.
    pub pieces: usize,
    /// How many commands were shortened, because their times could not be true as the driver gave them.
    pub shortened: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Queue {
    pub process: u32,
    pub device: u32,
    /// `queue#1`.
    pub name: String,
    /// `context#1`.
    pub context: String,
    pub out_of_order: bool,
}

/// The bytes of buffers, images and shared memory that a process held, over time.
#[derive(Clone, Debug, Default)]
pub struct MemoryUse {
    pub process: u32,
    pub peak_bytes: u64,
    /// From each of these times, in order, the process held the `bytes` with the same index. Both are empty
    /// under [`Keep::Totals`].
    pub time_ns: Vec<u64>,
    pub bytes: Vec<u64>,
}
