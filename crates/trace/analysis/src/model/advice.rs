//! Advice as data.

use serde::{Serialize, Serializer};

use super::span::Span;

/// One thing to change. Its strings hold the program's own names, so each output must escape them.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub rule: Rule,
    /// What is wrong, in one sentence.
    pub message: String,
    /// The facts behind it, a line each.
    pub evidence: Vec<String>,
    pub fix: String,
    /// About how much time the fix could save. It is 0 for advice that is not about time.
    pub at_stake_ns: u64,
    /// How often it happened.
    pub count: u64,
    /// The first few times that it happened.
    pub places: Vec<Place>,
    /// Every time that it happened, process by process. The first is the process that the figures are of.
    #[serde(skip)]
    pub instances: Vec<Instances>,
    /// Where in a kernel's source, for the advice of `--explain`.
    #[serde(flatten)]
    pub source: Option<SourceLine>,
}

/// The place in a kernel that a piece of advice is about.
#[derive(Clone, Debug, Serialize)]
pub struct SourceLine {
    /// The name of the row of [`Summary::kernels`](super::Summary) that has the analysis.
    pub kernel: String,
    /// Which of its analyses: 0 for `analysis`, and from 1 for `other_analyses`.
    #[serde(skip)]
    pub shape: usize,
    pub file: String,
    pub line: u32,
    /// The byte in the line, from 1, or 0 for the whole line.
    pub column: u32,
}

/// What a piece of advice is about in one process, as indices into the model's tables of the same names.
#[derive(Clone, Debug, Default)]
pub struct Instances {
    /// There are none under [`Keep::Totals`](super::Keep).
    pub calls: Vec<u32>,
    pub commands: Vec<u32>,
    pub gaps: Vec<u32>,
}

impl Instances {
    /// Adds the command at `place`, or else the call there.
    #[inline]
    pub(crate) fn add(&mut self, place: Place) {
        match place.command {
            Some(command) => self.commands.push(command),
            None => self.calls.extend(place.call),
        }
    }
}

/// Somewhere on the timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Place {
    pub process: u32,
    #[serde(flatten)]
    pub span: Span,
    /// The call there, if it is one that is shown. It means nothing under [`Keep::Totals`](super::Keep).
    #[serde(skip)]
    pub call: Option<u32>,
    /// The command there, if it is one.
    #[serde(skip)]
    pub command: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    FailedCall,
    LeakedObject,
    RepeatedBuild,
    AllocationInLoop,
    NeedlessSync,
    SmallTransfers,
    DeviceIdle,
    UncoalescedAccess,
    BankConflict,
    DivergentBranch,
    DoubleArithmetic,
    AtomicContention,
    RepeatedRead,
    LowOccupancy,
    SmallLaunch,
    WorkGroupSize,
    DeprecatedCall,
}

impl Rule {
    pub fn name(self) -> &'static str {
        match self {
            Self::FailedCall => "failed-call",
            Self::LeakedObject => "leaked-object",
            Self::RepeatedBuild => "repeated-build",
            Self::AllocationInLoop => "allocation-in-loop",
            Self::NeedlessSync => "needless-sync",
            Self::SmallTransfers => "small-transfers",
            Self::DeviceIdle => "device-idle",
            Self::UncoalescedAccess => "uncoalesced-access",
            Self::BankConflict => "bank-conflict",
            Self::DivergentBranch => "divergent-branch",
            Self::DoubleArithmetic => "double-arithmetic",
            Self::AtomicContention => "atomic-contention",
            Self::RepeatedRead => "repeated-read",
            Self::LowOccupancy => "low-occupancy",
            Self::SmallLaunch => "small-launch",
            Self::WorkGroupSize => "work-group-size",
            Self::DeprecatedCall => "deprecated-call",
        }
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
