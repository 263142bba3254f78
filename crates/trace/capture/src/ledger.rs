//! What the processes of a capture share with one another and with the launcher: how often each kernel has
//! been launched, and what became of the launches that were wanted.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::shared::SharedWords;

/// The positions of the shared words. A hash table of keys and their counts follows them.
const BACKLOG: usize = 0;
const IS_STOPPED: usize = 1;
const LOST: usize = 2;
const TABLE: usize = 4;
const SLOTS: usize = 1 << 17;
const WORDS: usize = TABLE + 2 * SLOTS;
const MAX_PROBES: usize = 4096;

/// A supervised program is held up while this many bytes of finished launches wait for the launcher.
const MAX_BACKLOG: u64 = 1 << 30;
/// What a launch counts for at least, which bounds the number of small ones.
const MIN_WEIGHT: u64 = MAX_BACKLOG / 1024;

/// One launch of a run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LaunchId {
    pub kernel: String,
    /// From 1, among the launches of that name. It is 0 for a launch that has not been counted.
    pub number: u64,
}

impl LaunchId {
    /// `KERNEL-N`, with which the name of each of its files begins.
    pub fn stem(&self) -> String {
        match (clscope_names::file_stem(&self.kernel), self.number) {
            (kernel, 0) => kernel.into_owned(),
            (kernel, number) => format!("{kernel}-{number}"),
        }
    }
}

/// Why a launch is saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// It is one of the request's launches.
    Chosen,
    /// The launcher takes a quick look at its results.
    Screening,
    /// Its inputs are kept only until it ends, in case it does not.
    Standby,
}

/// What became of a launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CaptureStatus {
    /// It has been enqueued, and has not started.
    Waiting,
    /// Its inputs are saved, and its results are to follow.
    Running,
    /// All that was asked for is saved. The launcher passes `weight` to [`Ledger::take_from_backlog`].
    Saved { weight: u64 },
    /// It has no work-items.
    Empty,
    /// The program has made it fail through a user event, so it never ran.
    Cancelled,
    /// It cannot be saved, for this reason.
    Refused(String),
    /// It ended with this status of the driver's, or else one of so many `others` after it in its queue did.
    Failed { status: i32, others: usize },
    /// It was running when the supervision's time ran out, or else one of so many `others` was.
    Hung { others: usize },
}

/// A change of a launch's status.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub launch: LaunchId,
    pub purpose: Option<Purpose>,
    pub status: CaptureStatus,
    pub process: u32,
}

/// What a profile needs to know of a launch that it has chosen. Times are those of the recording.
#[derive(Serialize, Deserialize)]
pub struct Typical {
    pub launch: LaunchId,
    pub pid: u32,
    /// A time during the call that enqueued it.
    pub time_ns: u64,
    /// Why the contents of its memory are not saved, if they are not.
    pub lacks_contents: Option<String>,
    pub private_memory_bytes: Option<u64>,
    /// The library of the device's driver.
    pub driver: Option<PathBuf>,
}

/// A line of the journal.
#[derive(Serialize, Deserialize)]
pub enum Note {
    /// The first launch of a kernel with this name.
    Kernel(String),
    /// A process has begun to keep its [`ProcessState`](crate::ProcessState) in this file.
    Process(PathBuf),
    Launch(Entry),
    Typical(Typical),
    /// In a profile: from when to when a call or a launch was held up.
    Saving([u64; 2]),
}

/// Counters and a journal, in the run's folder.
pub struct Ledger {
    folder: PathBuf,
    words: SharedWords,
}

/// What a counter is known by. It is never 0, which marks a free slot.
pub fn key(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish().max(1)
}

impl Ledger {
    /// Begins a ledger. The caller counts as its launcher.
    pub fn create(folder: &Path) -> io::Result<Self> {
        File::create_new(folder.join("journal"))?;
        Ok(Self { folder: folder.to_owned(), words: SharedWords::create(&folder.join("counters"), WORDS)? })
    }

    pub fn open(folder: &Path) -> io::Result<Self> {
        Ok(Self { folder: folder.to_owned(), words: SharedWords::open(&folder.join("counters"), WORDS)? })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The counter for `key`, unless the table is full. `on_first_use` runs in one process of the run, once.
    pub(crate) fn counter(&self, key: u64, on_first_use: impl FnOnce()) -> Option<&AtomicU64> {
        for probe in 0..MAX_PROBES {
            let slot = TABLE + 2 * ((key as usize).wrapping_add(probe) % SLOTS);
            match self.words[slot].compare_exchange(0, key, SeqCst, SeqCst) {
                Ok(_) => on_first_use(),
                Err(owner) if owner == key => {}
                Err(_) => continue,
            }
            return Some(&self.words[slot + 1]);
        }
        None
    }

    /// Appends a line. One write to a file that is opened for appending is not mixed with others.
    pub(crate) fn write(&self, note: &Note) {
        let append = || {
            let line = serde_json::to_string(note)? + "\n";
            OpenOptions::new().append(true).open(self.folder.join("journal"))?.write_all(line.as_bytes())
        };
        if append().is_err() {
            self.count_lost_note();
        }
    }

    pub(crate) fn count_lost_note(&self) {
        self.words[LOST].fetch_add(1, SeqCst);
    }

    pub(crate) fn note(&self, launch: &LaunchId, purpose: Option<Purpose>, status: CaptureStatus) {
        self.write(&Note::Launch(Entry {
            launch: launch.clone(),
            purpose,
            status,
            process: std::process::id(),
        }));
    }

    /// The whole lines of the journal from the byte `position` on, which is moved past them.
    pub fn read(&self, position: &mut u64) -> io::Result<Vec<Note>> {
        let mut file = BufReader::new(File::open(self.folder.join("journal"))?);
        file.seek(SeekFrom::Start(*position))?;
        let (mut notes, mut line) = (Vec::new(), Vec::new());
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            *position += line.len() as u64;
            match serde_json::from_slice(&line) {
                Ok(note) => notes.push(note),
                Err(_) => self.count_lost_note(),
            }
            line.clear();
        }
        Ok(notes)
    }

    /// How many notes could not be written or read, as happens on a full disk.
    pub fn lost_notes(&self) -> u64 {
        self.words[LOST].load(SeqCst)
    }

    /// How often kernels of this name have been launched.
    pub fn launches_of(&self, kernel: &str) -> u64 {
        self.counter(key(kernel), || ()).map_or(0, |count| count.load(SeqCst))
    }

    /// Each kernel that was launched with its count, and the last status of each launch.
    pub fn totals(&self) -> io::Result<(BTreeMap<String, u64>, BTreeMap<LaunchId, CaptureStatus>)> {
        let (mut counts, mut statuses) = (BTreeMap::new(), BTreeMap::new());
        for note in self.read(&mut 0)? {
            match note {
                Note::Kernel(name) => _ = counts.insert(name.clone(), self.launches_of(&name)),
                Note::Launch(entry) => _ = statuses.insert(entry.launch, entry.status),
                Note::Process(_) | Note::Typical(_) | Note::Saving(_) => {}
            }
        }
        Ok((counts, statuses))
    }

    /// Tells the program's processes that no more launches are wanted.
    pub fn stop(&self) {
        self.words[IS_STOPPED].store(1, SeqCst);
    }

    pub fn is_stopped(&self) -> bool {
        self.words[IS_STOPPED].load(SeqCst) != 0
    }

    pub(crate) fn has_lost_its_launcher(&self) -> bool {
        self.words.has_lost_its_creator()
    }

    /// Counts a finished launch of so many bytes as waiting for the launcher, and gives its weight.
    pub(crate) fn add_to_backlog(&self, bytes: u64) -> u64 {
        let weight = bytes.max(MIN_WEIGHT);
        self.words[BACKLOG].fetch_add(weight, SeqCst);
        weight
    }

    /// Says that a launch's files have been removed.
    pub fn take_from_backlog(&self, weight: u64) {
        self.words[BACKLOG].fetch_sub(weight, SeqCst);
    }

    /// Waits until the launcher has caught up. The backlog holds only finished launches, so the launcher needs
    /// nothing from the program to work it off, and this cannot deadlock.
    pub(crate) fn wait_for_room(&self) {
        while self.words[BACKLOG].load(SeqCst) >= MAX_BACKLOG && !self.is_stopped() {
            if self.has_lost_its_launcher() {
                self.stop();
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::SeqCst;
    use std::thread;
    use std::time::Duration;

    use super::{Ledger, MAX_BACKLOG};

    #[test]
    fn keys_that_share_a_slot_have_their_own_counts() {
        let folder = tempfile::tempdir().unwrap();
        let (launcher, program) =
            (Ledger::create(folder.path()).unwrap(), Ledger::open(folder.path()).unwrap());
        let count = |ledger: &Ledger, key| ledger.counter(key, || ()).unwrap().fetch_add(1, SeqCst);
        assert_eq!([count(&launcher, 5), count(&program, 5 + (1 << 40)), count(&program, 5)], [0, 0, 1]);
    }

    #[test]
    fn a_full_backlog_holds_the_program_until_it_shrinks_or_the_launcher_is_gone() {
        let folder = tempfile::tempdir().unwrap();
        let (launcher, program) =
            (Ledger::create(folder.path()).unwrap(), Ledger::open(folder.path()).unwrap());
        let weight = program.add_to_backlog(MAX_BACKLOG);
        thread::scope(|scope| {
            let waiter = scope.spawn(|| program.wait_for_room());
            thread::sleep(Duration::from_millis(30));
            assert!(!waiter.is_finished());
            launcher.take_from_backlog(weight);
        });
        assert!(!program.is_stopped());
        program.add_to_backlog(MAX_BACKLOG);
        drop(launcher);
        program.wait_for_room();
        assert!(program.is_stopped());
    }
}
