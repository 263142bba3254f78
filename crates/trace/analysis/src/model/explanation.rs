//! Why a kernel takes the time that it does, as `profile --explain` works it out.
//!
//! The serialised form is that of `report --json`, so fields are only ever added. Counts are those of one whole
//! launch. Shares run from 0 to 1. Strings hold the program's own text, so each output must escape them.

use serde::{Deserialize, Serialize};

use super::advice::Rule;
use super::tables::Launch;

/// The analysis of the launches of one kernel that have one shape.
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    pub bound: Bound,
    /// What bounds it, in one sentence.
    pub verdict: String,
    pub device: String,
    pub model: DeviceKind,
    pub peaks: Peaks,

    pub launch: Launch,
    /// The size of the work-groups that were counted. It is a guess if the driver chose theirs.
    pub group_size: [u64; 3],
    pub groups: u64,
    /// How many of the groups ran on the simulator. The counts are scaled from those.
    pub counted_groups: u64,
    /// How many launches have this shape, and their time together.
    pub launches: u64,
    pub total_ns: u64,
    /// The time of one launch, from which the rates follow.
    pub duration_ns: u64,
    /// The launch that was counted, as an index into [`Model::commands`](super::Model).
    #[serde(skip)]
    pub command: u32,
    /// All the launches of this shape, likewise.
    #[serde(skip)]
    pub commands: Vec<u32>,

    /// The bytes of global and constant memory that the work-items read and wrote, however often each.
    pub global_bytes: u64,
    /// The least that must have passed between the device's memory and its caches.
    pub memory_bytes: u64,
    /// The bytes of local memory that the work-items read and wrote.
    pub local_bytes: u64,
    /// Floating-point operations of any precision. A multiply-add is two.
    pub flops: u64,
    /// Those of them that are on `double`s.
    pub double_flops: u64,
    pub integer_operations: u64,
    /// `flops` for each of the `memory_bytes`, which is the roofline's horizontal axis.
    pub intensity: f64,
    pub flops_per_second: f64,
    /// The rate of `memory_bytes`.
    pub bytes_per_second: f64,
    /// The share of the peak of arithmetic that it reached, for its mix of precisions.
    pub compute_share: f64,
    /// The share of the peak of bandwidth that it reached. It exceeds 1 if the data were in a cache already.
    pub bandwidth_share: f64,
    /// How busy the model takes each part of the device to be, the busiest first.
    pub utilisation: Vec<Utilisation>,

    pub resources: Resources,
    /// Single accesses, branches and `double` operations, with the most time at stake first.
    pub sites: Vec<Site>,
    /// The code that ran. The kernel's own file is first.
    pub source: Vec<Listing>,
    /// A sentence for each reason to trust the figures less.
    pub notes: Vec<String>,
}

/// What limits a kernel's speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// The rate of the device's memory, its caches or its local memory.
    Memory,
    /// The rate of instructions.
    Compute,
    /// No part of the device is busy, so the work-items mostly wait.
    Latency,
    /// Starting the launch and its work-groups takes much of its time.
    Launch,
}

impl Bound {
    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Compute => "compute",
            Self::Latency => "latency",
            Self::Launch => "launch",
        }
    }
}

/// Which model of a device the costs follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceKind {
    #[default]
    Gpu,
    Cpu,
}

impl DeviceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "GPU",
            Self::Cpu => "CPU",
        }
    }
}

/// What short built-in kernels reached on a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Peaks {
    /// The bandwidth of its memory, which is the roofline's slope.
    pub bytes_per_second: f64,
    /// The roofline's ceiling for `float`.
    pub flops_per_second: f64,
    /// The ceiling for `double`, or 0 if the device has none.
    pub double_flops_per_second: f64,
    /// The bandwidth of its second-level cache.
    pub cache_bytes_per_second: f64,
    /// The bandwidth of its local memory, which stands for the first-level cache too.
    pub local_bytes_per_second: f64,
    /// Stores that each go to another line of memory.
    pub scattered_stores_per_second: f64,
    /// Atomic operations that all go to one line of global memory.
    pub atomics_per_second: f64,
    /// Work-groups that do nothing.
    pub groups_per_second: f64,
    /// The time of a launch that does nothing.
    pub launch_ns: f64,
    /// The time of a read from memory that must wait for the one before.
    pub latency_ns: f64,
    /// The bandwidth for data that are read again and again, by rising size.
    pub working_sets: [WorkingSet; 5],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkingSet {
    pub bytes: u64,
    pub bytes_per_second: f64,
}

/// How busy one part of the device is.
#[derive(Clone, Debug, Serialize)]
pub struct Utilisation {
    /// As in `memory`, `second-level cache` or `instructions`.
    pub name: &'static str,
    pub share: f64,
}

/// What a work-group holds while it runs, and how many groups a compute unit therefore has at once.
#[derive(Clone, Debug, Serialize)]
pub struct Resources {
    /// For each work-group, with its arguments.
    pub local_memory_bytes: u64,
    /// For each work-item, as the driver gives it.
    pub private_memory_bytes: u64,
    /// For each work-item, if the driver tells.
    pub registers: Option<u32>,
    /// The share of the device's room for work-items that the launch fills. On a CPU, the share of its cores.
    pub occupancy: f64,
    /// What keeps the occupancy from being higher, if anything does.
    pub limited_by: Option<OccupancyLimit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OccupancyLimit {
    GroupSize,
    LocalMemory,
    Registers,
    /// The launch has too few work-groups.
    LaunchSize,
}

/// One access, branch or `double` operation in the source.
#[derive(Clone, Debug, Serialize)]
pub struct Site {
    pub kind: SiteKind,
    pub file: String,
    pub line: u32,
    /// The byte of the line at which `text` starts, from 1, or 0 if that is not known.
    pub column: u32,
    /// The expression, as in `B[k * n + col]`. It does not go past the end of the line.
    pub text: String,
    /// `global`, `constant`, `local` or `image`, for an access.
    pub space: Option<&'static str>,
    /// The parameter or variable that an access goes to, if that is known.
    pub array: Option<String>,
    /// How often work-items ran it.
    pub executions: u64,
    /// About how much of [`Analysis::total_ns`] its fault costs. It is 0 if it has none.
    pub at_stake_ns: u64,
    /// The rule that its fault comes under, whether or not that is worth advice.
    pub rule: Option<Rule>,
    /// Its figures in words, as in `stride 4,096 B, 32 sectors a request where 4 would do`.
    pub summary: String,
    /// The usual distance between the addresses of neighbouring work-items. In a loop on a CPU it is that between
    /// one work-item's successive addresses. There is none if the addresses are irregular.
    pub stride_bytes: Option<i64>,
    /// For global memory on a GPU: the sectors that a request touches, and the fewest that would hold its bytes.
    pub sectors_per_request: Option<f64>,
    pub ideal_sectors_per_request: Option<f64>,
    /// For local memory on a GPU: 1 without a conflict, and 32 for a 32-way one.
    pub conflict_degree: Option<f64>,
    /// The share of a sub-group's lanes that are idle: at an access, or in the code that a branch controls.
    pub idle_lanes: Option<f64>,
}

impl Site {
    /// `FILE:LINE:COLUMN`.
    pub fn place(&self) -> String {
        format!("{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SiteKind {
    Read,
    Write,
    Atomic,
    Branch,
    Double,
}

impl SiteKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic",
            Self::Branch => "branch",
            Self::Double => "double",
        }
    }
}

/// The lines of one file that belong to functions which ran, in order. Their numbers may have gaps.
#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    pub file: String,
    pub lines: Vec<ListedLine>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ListedLine {
    pub line: u32,
    pub text: String,
    /// How often work-items ran it. It is 0 for a line without code.
    pub executions: u64,
    pub global_bytes: u64,
    pub local_bytes: u64,
    pub flops: u64,
    /// The share of the kernel's time that the model puts on this line. The shares of all lines add up to 1.
    pub share: f64,
    /// The sum over its sites.
    pub at_stake_ns: u64,
}
