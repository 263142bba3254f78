//! What one launch did on the simulator, in the form that the profiler reads.
//!
//! `profile --explain` hands the simulator an [`Order`] and gets back a [`Workload`], which it stores with the
//! recording. So fields are only ever added, and those that a file lacks take their defaults. A workload holds no
//! times. Its counts are scaled from a sample of the work-groups to the whole launch, which is why they are floats.

#![forbid(unsafe_code)]

mod requests;

use std::path::PathBuf;

pub use requests::{Memory, Requests, Splits};
use serde::{Deserialize, Serialize};

/// The variable that holds an [`Order`] as JSON.
pub const VARIABLE: &str = "CLSCOPE_WORKLOAD";

/// Asks the simulator for the workload of the launch that it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    /// The file for the answer, which is a `Result<Workload, String>` as JSON.
    pub output: PathBuf,
    /// The folder of the saved launch. Sources in it are copies, whose originals are to be looked for.
    pub copies: PathBuf,
    /// Files that the program was started with. They are preferred if its text is found in several places.
    pub program_files: Vec<PathBuf>,
    pub hardware: Hardware,
    /// No more work-groups are started after this long, and one that takes twice as long is given up.
    pub seconds: f64,
}

/// How the device runs work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hardware {
    /// In sub-groups of the device's size, many of them at once.
    Gpu,
    /// So many at a time, in the lanes of a vector, and those from one barrier to the next.
    Cpu { lanes: u32 },
}

/// The counts of one launch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Workload {
    pub group_size: [u64; 3],
    pub groups: u64,
    pub counted_groups: u64,
    /// The work-items that run an instruction together. One such run is an *issue*.
    pub sub_group_size: u32,
    pub sector_bytes: u64,
    /// The bytes that local memory, or the first-level cache, serves in one pass.
    pub pass_bytes: u64,
    /// For each work-group, with its arguments.
    pub local_memory_bytes: u64,
    /// For each work-item: its arrays and structs.
    pub private_memory_bytes: u64,
    /// Whether an address or a branch depends on what memory holds.
    pub depends_on_data: bool,
    /// The kernel's `reqd_work_group_size` if it has one, and else its heading.
    pub heading: Excerpt,
    /// The declaration of its largest variable in local memory.
    pub largest_local: Option<Excerpt>,
    pub files: Vec<File>,
    pub arrays: Vec<Array>,
    pub accesses: Vec<Access>,
    pub branches: Vec<Branch>,
    pub stray_doubles: Vec<StrayDouble>,
}

/// An expression in the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Excerpt {
    pub file: String,
    pub line: u32,
    /// The byte of the line at which `text` starts, from 1, or 0 if that is not known.
    pub column: u32,
    pub text: String,
}

/// The lines of a file that belong to functions which ran.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    pub name: String,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    pub number: u32,
    pub text: String,
    #[serde(skip_serializing_if = "is_zero")]
    pub executions: f64,
    #[serde(flatten)]
    pub work: Work,
}

/// Arithmetic: the operations that the source states, and the instructions that a compiler would leave of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    #[serde(skip_serializing_if = "is_zero")]
    pub flops: f64,
    /// Those of the `flops` that are on doubles.
    #[serde(skip_serializing_if = "is_zero")]
    pub double_flops: f64,
    #[serde(skip_serializing_if = "is_zero")]
    pub integer_operations: f64,
    /// Issues of every instruction but the next two kinds.
    #[serde(skip_serializing_if = "is_zero")]
    pub issues: f64,
    #[serde(skip_serializing_if = "is_zero")]
    pub double_issues: f64,
    /// Issues of conversions to or from `double`.
    #[serde(skip_serializing_if = "is_zero")]
    pub conversions: f64,
}

fn is_zero(count: &f64) -> bool {
    *count == 0.0
}

impl Work {
    /// Adds `each` for so many work-items, which took so many issues to run it.
    pub fn add(&mut self, each: &Self, items: f64, issues: f64) {
        self.flops += each.flops * items;
        self.double_flops += each.double_flops * items;
        self.integer_operations += each.integer_operations * items;
        self.issues += each.issues * issues;
        self.double_issues += each.double_issues * issues;
        self.conversions += each.conversions * issues;
    }
}

/// A buffer, an image or a variable in global or constant memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Array {
    pub name: String,
    /// The bytes of the lines that the launch touches, each line once.
    pub footprint_bytes: f64,
    /// The same, with a line that is both read and written counted twice.
    pub moved_bytes: f64,
    /// How many of the `moved_bytes` work-items asked for.
    pub used_bytes: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AccessKind {
    #[default]
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    #[default]
    Global,
    Constant,
    Local,
    /// An image, whose layout in memory is the device's secret.
    Image,
}

/// One access in the source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    pub at: Excerpt,
    pub kind: AccessKind,
    pub space: Space,
    /// The name of what it goes to, which may be empty.
    pub array: String,
    /// Whether its address comes from memory.
    pub is_indirect: bool,
    /// How often work-items ran it, and the bytes that they asked for.
    pub executions: f64,
    pub bytes: f64,
    /// What a compiler would leave of it. It has none if it would be merged with another access.
    pub requests: Requests,
    /// The bytes that go past the first-level cache, in whole sectors or lines.
    pub missed_bytes: f64,
    /// On a CPU, the bytes that go past the second-level cache too.
    pub far_bytes: f64,
    /// On a GPU, how often a sub-group has to wait for it, given that it overlaps with its neighbours.
    pub waits: f64,
    /// For a global atomic: the operations, one after another, at the place in memory that gets the most.
    pub hottest_line: f64,
    /// For a global atomic: the operations that would be left if each work-group made one for each address.
    pub distinct_in_group: f64,
}

impl Access {
    /// Whether data decide where its work-items go. One that only reads a size or a base from memory has a stride.
    pub fn follows_data(&self) -> bool {
        self.is_indirect && self.requests.stride.is_none()
    }
}

/// A branch that split sub-groups.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Branch {
    pub at: Excerpt,
    pub executions: f64,
    /// Whether it leaves a loop.
    pub is_loop: bool,
    /// The issues of the integer divisions that its condition needs.
    pub division_issues: f64,
    pub splits: Splits,
}

/// A line that computes in `double`, although no `double` from the host comes into that or goes back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StrayDouble {
    pub at: Excerpt,
    pub executions: f64,
    pub work: Work,
    /// The literals on the line that are doubles.
    pub literals: Vec<String>,
    /// The declarations of the `double` variables that take part.
    pub variables: Vec<Excerpt>,
}
