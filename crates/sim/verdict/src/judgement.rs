//! The verdict on one launch.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a launch came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every byte agrees.
    Same,
    /// The differences are ones that the specification permits.
    Rounding,
    /// They follow from the order of atomics, which a device may choose.
    Schedule,
    /// The results differ, and the kernel has a finding that explains it.
    ProgramBug,
    /// The kernel is clean, and the device's results are not permitted ones.
    Differs,
    /// The launch stored a NaN or an infinity that it had made.
    NonFinite,
    /// The launch did not end in time.
    Hang,
    /// The driver failed or died in the launch.
    DeviceFault,
    /// The launch could not be repeated or judged.
    #[default]
    Unchecked,
}

impl Verdict {
    /// Every verdict, in the order of the manual.
    pub const ALL: [Self; 9] = [
        Self::Same,
        Self::Rounding,
        Self::Schedule,
        Self::ProgramBug,
        Self::Differs,
        Self::NonFinite,
        Self::Hang,
        Self::DeviceFault,
        Self::Unchecked,
    ];

    /// The name in messages and files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Rounding => "rounding",
            Self::Schedule => "schedule",
            Self::ProgramBug => "program-bug",
            Self::Differs => "differs",
            Self::NonFinite => "non-finite",
            Self::Hang => "hang",
            Self::DeviceFault => "device-fault",
            Self::Unchecked => "unchecked",
        }
    }

    /// Whether it fails the run.
    pub fn fails(self) -> bool {
        !matches!(self, Self::Same | Self::Rounding | Self::Schedule)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The part of a launch that was repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// The work-groups that ran on the simulator.
    pub run: u64,
    /// Those of the whole launch.
    pub total: u64,
}

/// A verdict with its grounds. `clscope kernel --verdict` writes it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Judgement {
    /// What the launch came to.
    pub verdict: Verdict,
    /// The grounds in one line, without the verdict or the kernel's name.
    pub summary: String,
    /// Why the launch is unchecked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The file of the finding that is to blame, or of the operation that stored the worst value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The kind of that finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
    /// The values that were compared.
    pub values: u64,
    /// Those that are not the simulator's.
    pub differing: u64,
    /// Those of them that are not permitted.
    pub wrong: u64,
    /// Those of them of which nothing can be said.
    pub unjudged: u64,
    /// Present if only some work-groups were repeated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Sample>,
    /// The worst values, or the finding that is to blame, as lines for people.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
}

impl Judgement {
    /// The judgement of a launch that could not be repeated.
    pub fn unchecked(reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self { verdict: Verdict::Unchecked, summary: reason.clone(), reason: Some(reason), ..Self::default() }
    }
}
