//! What the launcher asks the program's processes to save.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::ledger::LaunchId;

/// Which launches to save, and where.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    #[serde(serialize_with = "write_pattern", deserialize_with = "read_pattern")]
    pub kernels: glob::Pattern,
    pub launches: Launches,
    pub contents: Contents,
    pub folder: PathBuf,
    pub supervision: Option<Supervision>,
}

/// A choice among a kernel's launches, which are numbered from 1 across all processes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Launches {
    Range(RangeInclusive<u64>),
    /// The 1st, 2nd, 4th, 8th and so on. Where several programs have a kernel of one name, also those of each program.
    Doubling,
    /// A few of each shape, whose memory takes at most so many bytes in all. The run is a profile.
    Typical {
        max_bytes: u64,
    },
}

/// What is saved beside a launch's source and arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Contents {
    /// Its memory as the kernel found it.
    Inputs,
    /// Also the device's profile.
    InputsAndProfile,
    /// Also its memory as the kernel left it, and the device's profile.
    InputsAndResults,
}

/// For a launcher that takes launches away while the program runs, and that is to learn of hangs and faults.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Supervision {
    /// A process ends itself when a launch has run for this long.
    pub timeout: Option<Duration>,
    /// The launches that are not chosen are saved too, as [`Purpose::Screening`](crate::Purpose::Screening).
    pub screens_the_rest: bool,
}

impl Request {
    /// Whether the kernel with this symbol is among those asked for.
    pub fn wants(&self, kernel: &str) -> bool {
        clscope_names::matches(&self.kernels, kernel)
    }

    /// The folder for a launch's files. Under supervision each launch has its own, which is quick to remove.
    pub fn folder_of(&self, launch: &LaunchId) -> PathBuf {
        if self.supervision.is_some() { self.folder.join(launch.stem()) } else { self.folder.clone() }
    }

    /// The `.sim` file of a launch, which exists once its inputs have been saved.
    pub fn file_of(&self, launch: &LaunchId) -> PathBuf {
        self.folder_of(launch).join(format!("{}.sim", launch.stem()))
    }
}

fn write_pattern<S: Serializer>(pattern: &glob::Pattern, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(pattern.as_str())
}

fn read_pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<glob::Pattern, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
}
