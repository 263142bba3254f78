//! The totals of a model. Their serialised form is that of `report --json`, so fields are only ever added.

use serde::Serialize;

use super::explanation::Analysis;
use super::span::Span;
use super::tables::CommandKind;

/// Totals over all runs. Each table is sorted by total time, longest first, except `ranks`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// Whether every recording is whole, and of a program that was not killed.
    pub complete: bool,
    /// A sentence for each thing that is missing or was adjusted.
    pub remarks: Vec<String>,
    /// How many calls could not be recorded, plus `uncollected`.
    pub dropped: u64,
    pub processes: usize,
    /// How many commands were enqueued.
    pub commands: u64,
    /// How many commands of a profile have no times, though they are not known to have failed.
    pub uncollected: u64,
    pub failed_commands: u64,
    /// The commands that had started and not ended when the recording did. They count as `uncollected` too.
    pub running: Vec<RunningCommand>,
    /// With several runs, the mean.
    pub time: WallTime,
    /// The most that any one process held.
    pub peak_memory_bytes: u64,
    pub calls: Vec<CallTotals>,
    pub kernels: Vec<KernelTotals>,
    pub transfers: Vec<TransferTotals>,
    pub queues: Vec<QueueTotals>,
    pub contexts: Vec<ContextTotals>,
    pub ranges: Vec<RangeTotals>,
    /// One for each run, in the same order.
    pub ranks: Vec<RankTotals>,
    /// `None` with one run.
    pub imbalance: Option<Imbalance>,
}

/// A command that was still running when the recording ended.
#[derive(Clone, Debug, Serialize)]
pub struct RunningCommand {
    /// The kernel's name, or else that of the function that enqueued it.
    pub name: String,
    pub display_name: String,
    pub kind: CommandKind,
    /// As [`Model::qualified`](super::Model::qualified) gives it.
    pub queue: String,
    /// When it was first and last seen running.
    #[serde(flatten)]
    pub span: Span,
    /// Whether the driver itself called it running, and not just submitted.
    #[serde(rename = "confirmed")]
    pub is_confirmed: bool,
}

/// Where the recorded time went. Each moment counts once, under the first part that applies, so the five
/// parts add up to `wall_ns`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct WallTime {
    /// The length of the run, without its pauses.
    pub wall_ns: u64,
    /// A kernel was running.
    pub kernel_ns: u64,
    /// A transfer was running.
    pub transfer_ns: u64,
    /// A thread was building a program.
    pub build_ns: u64,
    /// A thread was blocked in a wait or a blocking call.
    pub waiting_ns: u64,
    /// None of these: the program was doing something else.
    pub idle_ns: u64,
}

impl WallTime {
    /// For how long a kernel or a transfer was running.
    pub fn device_ns(&self) -> u64 {
        self.kernel_ns + self.transfer_ns
    }

    /// The parts with their names, in the order in which they are shown.
    pub fn parts(&self) -> [(&'static str, u64); 5] {
        [
            ("build", self.build_ns),
            ("transfer", self.transfer_ns),
            ("kernel", self.kernel_ns),
            ("waiting", self.waiting_ns),
            ("idle", self.idle_ns),
        ]
    }
}

/// How long some things took. The median and the 95th percentile are exact for up to 4,096 of them, and within
/// 0.4% for more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Durations {
    pub count: u64,
    /// How many of them have a duration. The other fields are of these.
    pub timed: u64,
    pub total_ns: u64,
    pub mean_ns: u64,
    pub min_ns: u64,
    pub median_ns: u64,
    pub p95_ns: u64,
    pub max_ns: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct CallTotals {
    pub name: &'static str,
    pub errors: u64,
    #[serde(flatten)]
    pub durations: Durations,
}

/// The launches of the kernels with one name.
#[derive(Clone, Debug, Serialize)]
pub struct KernelTotals {
    /// As the program gave it to OpenCL.
    pub name: String,
    /// As people read it: a C++ kernel's is demangled and shortened.
    pub display_name: String,
    #[serde(flatten)]
    pub durations: Durations,
    /// Under `--explain`: that of the shape of launch which took the most time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis: Option<Analysis>,
    /// Those of its other shapes, the longest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_analyses: Vec<Analysis>,
    /// Under `--explain`: why it has no analysis, or none for the shape which took the most time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_analysed: Option<String>,
}

impl KernelTotals {
    /// The analyses of all its shapes, the longest first.
    pub fn analyses(&self) -> impl Iterator<Item = &Analysis> {
        self.analysis.iter().chain(&self.other_analyses)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct TransferTotals {
    pub kind: CommandKind,
    pub bytes: u64,
    /// Over the timed transfers. `None` if there are none, and for maps and unmaps, which need not copy.
    pub bytes_per_second: Option<f64>,
    #[serde(flatten)]
    pub durations: Durations,
}

/// The commands of one queue.
#[derive(Clone, Debug, Serialize)]
pub struct QueueTotals {
    /// An index into [`Model::queues`](super::Model).
    #[serde(skip)]
    pub queue: u32,
    /// As [`Model::qualified`](super::Model::qualified) gives it.
    pub name: String,
    pub device: String,
    pub bytes: u64,
    #[serde(flatten)]
    pub durations: Durations,
}

/// The commands of one context's queues.
#[derive(Clone, Debug, Serialize)]
pub struct ContextTotals {
    /// As [`Model::qualified`](super::Model::qualified) gives it.
    pub name: String,
    pub bytes: u64,
    pub peak_memory_bytes: u64,
    #[serde(flatten)]
    pub durations: Durations,
}

/// The ranges with one name.
#[derive(Clone, Debug, Serialize)]
pub struct RangeTotals {
    pub name: String,
    #[serde(flatten)]
    pub durations: Durations,
}

/// The totals of one run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RankTotals {
    pub label: String,
    pub rank: Option<u32>,
    pub host: String,
    pub calls: u64,
    pub commands: u64,
    pub bytes: u64,
    pub peak_memory_bytes: u64,
    #[serde(flatten)]
    pub time: WallTime,
}

/// How unevenly the runs kept their devices busy with kernels and transfers.
#[derive(Clone, Debug, Serialize)]
pub struct Imbalance {
    /// The label of the busiest run.
    pub busiest: String,
    pub max_ns: u64,
    pub mean_ns: u64,
    pub min_ns: u64,
    /// By how much the busiest exceeds the mean.
    pub percent: f64,
}
