//! The hand-over from the checked processes to the launcher: a private folder with two files.
//!
//! `tally` holds the counts, and `journal` one line of JSON for the first occurrence of each finding.
//! Both are up to date at every moment, so nothing depends on how a process ends.

mod tally;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub(crate) use tally::Tally;

use crate::{Error, Finding, Settings, Summary, Suppressions};

/// One finding as its process first saw it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub finding: Finding,
    /// The key of its count in the tally.
    pub variant: u64,
    /// Records with the same group are one finding to the user.
    pub group: u64,
    pub suppressed: bool,
    pub shown: Shown,
    pub pid: u32,
    pub command: String,
}

/// Where a finding was printed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Shown {
    Nowhere,
    Log,
    /// On a process's standard error, which may not be the launcher's.
    Stream(Option<StreamId>),
}

/// The device and inode of an open file.
pub(crate) type StreamId = (u64, u64);

/// Which file this process's standard error is just now.
pub(crate) fn standard_error_id() -> Option<StreamId> {
    let metadata = File::from(io::stderr().as_fd().try_clone_to_owned().ok()?).metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

/// Adds `text` to a file in one write, which keeps it whole among those of other processes.
///
/// The file is opened each time because a program may close, and reuse, any descriptor that we keep.
pub(crate) fn append(path: &Path, text: &str) -> io::Result<()> {
    OpenOptions::new().append(true).create(true).open(path)?.write_all(text.as_bytes())
}

/// Checks the suppressions and empties the outputs, so that trouble shows before the program has run.
pub(crate) fn prepare(settings: &Settings) -> Result<(), Error> {
    Suppressions::load(&settings.suppressions)?;
    let outputs =
        [&settings.log, &settings.findings, &settings.sarif, &settings.gen_suppressions, &settings.lcov];
    for path in outputs.into_iter().flatten() {
        // /dev/stdout and its like may lead to a file that holds the output of earlier commands.
        let is_stream =
            ["/dev/std", "/dev/fd/", "/proc/"].iter().any(|start| path.to_string_lossy().starts_with(start));
        let opened = OpenOptions::new().write(true).create(true).truncate(!is_stream).open(path);
        opened.map_err(Error::file("write", path))?;
    }
    Ok(())
}

enum Journal {
    File(PathBuf),
    Memory(Mutex<Vec<u8>>),
}

/// Where one process keeps its counts and records.
pub(crate) struct Store {
    pub tally: Tally,
    journal: Journal,
}

impl Store {
    /// For a process without a launcher, which must leave nothing behind however it ends.
    pub fn private() -> Result<Self, Error> {
        let tally = Tally::private().map_err(Error::file("map memory for", Path::new("the counts")))?;
        Ok(Self { tally, journal: Journal::Memory(Mutex::default()) })
    }

    /// Joins the session in `folder`. The mapping keeps a shared lock for as long as the process lives.
    pub fn join(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("tally");
        let tally = OpenOptions::new().read(true).write(true).open(&path).and_then(|file| {
            // A file system without locks only costs the wait for stragglers.
            let _ = file.lock_shared();
            Tally::open(&file)
        });
        Ok(Self {
            tally: tally.map_err(Error::file("open", &path))?,
            journal: Journal::File(folder.join("journal")),
        })
    }

    pub fn record(&self, record: &Record) -> io::Result<()> {
        // The line break comes first, so that a line cut short by a crash does not spoil the next.
        let line = format!("\n{}", serde_json::to_string(record)?);
        match &self.journal {
            Journal::File(path) => append(path, &line),
            Journal::Memory(bytes) => {
                bytes.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes())
            }
        }
    }

    pub fn summary(&self) -> Summary {
        let journal = match &self.journal {
            Journal::File(path) => fs::read(path).unwrap_or_default(),
            Journal::Memory(bytes) => bytes.lock().unwrap_or_else(PoisonError::into_inner).clone(),
        };
        let records =
            journal.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        Summary::gather(records.collect(), &self.tally)
    }
}

/// The launcher's side of a run. The folder is removed when this is dropped.
pub struct Session {
    folder: TempDir,
    file: File,
    store: Store,
}

impl Session {
    /// The variable that leads a [`Reporter`](crate::Reporter) to [`Session::folder`].
    pub const VARIABLE: &str = "CLSCOPE_SESSION";

    /// Starts a run, and empties its output files.
    pub fn start(settings: &Settings) -> Result<Self, Error> {
        prepare(settings)?;
        let parent = std::env::temp_dir();
        let parent = std::path::absolute(&parent).unwrap_or(parent);
        Self::create_in(&parent).map_err(Error::file("create a temporary folder in", &parent))
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("clscope-check-").tempdir_in(parent)?;
        let file = File::create_new(folder.path().join("tally"))?;
        let store =
            Store { tally: Tally::create(&file)?, journal: Journal::File(folder.path().join("journal")) };
        Ok(Self { folder, file, store })
    }

    /// The value for [`Session::VARIABLE`].
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Whether a process that has loaded the simulator is still alive.
    pub fn in_use(&self) -> bool {
        let locked = matches!(self.file.try_lock(), Err(fs::TryLockError::WouldBlock));
        let _ = self.file.unlock();
        locked
    }

    /// Everything reported so far.
    pub fn summary(&self) -> Summary {
        self.store.summary()
    }
}
