//! What a supervised process was doing when it ended, kept where the launcher can read it afterwards.

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::ledger::{Ledger, Note, key};
use crate::shared::SharedWords;

/// The positions of the words. A launch takes two: the key of its kernel's name, or 0 for none, and its number.
const PROCESS: usize = 0;
const CALLS: usize = 1;
const HAS_EXITED: usize = 2;
const ENQUEUING: usize = 3;
const RUNNING: usize = 5;
const OTHERS: usize = 7;
const IS_ON_CPU: usize = 8;
const WORDS: usize = 9;

/// A launch, by the key of its kernel's name and its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchKey {
    kernel: u64,
    pub number: u64,
}

impl LaunchKey {
    pub(crate) fn new(kernel: &str, number: u64) -> Self {
        Self { kernel: key(kernel), number }
    }

    pub fn is_of(self, kernel: &str) -> bool {
        self.kernel == key(kernel)
    }
}

/// The launch that is most likely the one on the device.
#[derive(Clone, Copy, Debug)]
pub struct Suspect {
    pub launch: LaunchKey,
    /// How many other launches, at most, could have been running in its place.
    pub others: u64,
    /// Whether its device runs kernels inside the process.
    pub is_on_cpu: bool,
}

pub struct ProcessState(SharedWords);

/// Counts an OpenCL call as under way while it lives.
pub struct InCall<'a>(&'a AtomicU64);

impl ProcessState {
    /// Begins those of the calling process, and tells the launcher.
    pub(crate) fn create(ledger: &Ledger) -> io::Result<Self> {
        let process = std::process::id();
        // A process keeps its id through `exec`, and ids are used again.
        let path = ledger.folder().join(format!("{:016x}.state", key((process, std::time::Instant::now()))));
        let words = SharedWords::create(&path, WORDS)?;
        words[PROCESS].store(process.into(), SeqCst);
        ledger.write(&Note::Process(path));
        Ok(Self(words))
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        SharedWords::open(path, WORDS).map(Self)
    }

    pub fn process(&self) -> u32 {
        self.0[PROCESS].load(SeqCst) as u32
    }

    pub fn has_ended(&self) -> bool {
        self.0.has_lost_its_creator()
    }

    pub(crate) fn enter_call(&self) -> InCall<'_> {
        self.0[CALLS].fetch_add(1, Relaxed);
        InCall(&self.0[CALLS])
    }

    /// Whether a thread is inside a call that enqueues or waits.
    pub fn is_in_call(&self) -> bool {
        self.0[CALLS].load(SeqCst) > 0
    }

    pub(crate) fn set_exited(&self) {
        self.0[HAS_EXITED].store(1, SeqCst);
    }

    /// Whether the process has run its exit handlers.
    pub fn has_exited(&self) -> bool {
        self.0[HAS_EXITED].load(SeqCst) != 0
    }

    pub(crate) fn set_enqueuing(&self, launch: Option<LaunchKey>) {
        self.store(ENQUEUING, launch);
    }

    /// The launch that the driver has been given and has not answered for yet.
    pub fn enqueuing(&self) -> Option<LaunchKey> {
        self.load(ENQUEUING)
    }

    pub(crate) fn set_suspect(&self, suspect: Option<Suspect>) {
        self.store(RUNNING, suspect.map(|it| it.launch));
        self.0[OTHERS].store(suspect.map_or(0, |it| it.others), Relaxed);
        self.0[IS_ON_CPU].store(suspect.is_some_and(|it| it.is_on_cpu).into(), Relaxed);
    }

    pub fn suspect(&self) -> Option<Suspect> {
        let (others, is_on_cpu) = (self.0[OTHERS].load(SeqCst), self.0[IS_ON_CPU].load(SeqCst) != 0);
        self.load(RUNNING).map(|launch| Suspect { launch, others, is_on_cpu })
    }

    fn store(&self, position: usize, launch: Option<LaunchKey>) {
        self.0[position + 1].store(launch.map_or(0, |it| it.number), Relaxed);
        self.0[position].store(launch.map_or(0, |it| it.kernel), Relaxed);
    }

    fn load(&self, position: usize) -> Option<LaunchKey> {
        let (kernel, number) = (self.0[position].load(SeqCst), self.0[position + 1].load(SeqCst));
        (kernel != 0).then_some(LaunchKey { kernel, number })
    }
}

impl Drop for InCall<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
