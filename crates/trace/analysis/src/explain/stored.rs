//! What `profile --explain` stores with a recording: counts and measurements, from which each reader works out the
//! analysis. Fields are only ever added, and those that a file lacks take their defaults.

use std::fs;
use std::io;
use std::path::Path;

use clscope_record::EXPLANATION_FILE;
use clscope_workload::Workload;
use serde::{Deserialize, Serialize};

use crate::model::{DeviceKind, Peaks};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Explanation {
    /// When launches were being saved, as pairs of times on the recording's clock.
    pub savings: Vec<[u64; 2]>,
    pub launches: Vec<Explained>,
}

/// Finds a launch among a recording's commands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchKey {
    pub kernel: String,
    pub pid: u32,
    /// A time during the call that enqueued it.
    pub time_ns: u64,
}

/// A launch that was chosen for analysis.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explained {
    pub key: LaunchKey,
    /// Its counts, or why it has none.
    pub outcome: Result<Counted, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counted {
    pub machine: Machine,
    /// For each work-item, as far as the driver tells.
    pub registers: Option<u32>,
    pub private_memory_bytes: Option<u64>,
    pub workload: Workload,
}

/// A real device.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub name: String,
    pub kind: DeviceKind,
    pub compute_units: u32,
    pub clock_mhz: u32,
    pub room: Room,
    pub peaks: Peaks,
}

/// What one compute unit of a GPU can hold at once. Each is 0 if it is not known.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Room {
    pub work_items: u64,
    pub groups: u64,
    pub local_memory_bytes: u64,
    pub registers: u64,
}

impl Explanation {
    /// The error is a reason why kernels have no analysis.
    pub(crate) fn read(recording: &Path) -> Result<Self, String> {
        let path = recording.join(EXPLANATION_FILE);
        let read = || -> io::Result<Self> { Ok(serde_json::from_slice(&fs::read(&path)?)?) };
        read().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => "the run ended before its launches had been counted".to_owned(),
            _ => format!("cannot read {}: {error}", path.display()),
        })
    }
}
