//! Decides whether there is time to save the inputs of a launch that was not chosen, in case it hangs or crashes.
//!
//! Such launches may take about a tenth of the program's time. That covers every launch of a short program, and
//! every launch that runs for long compared with the copying of its memory.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::describe::Description;
use crate::ffi::lock;

const SHARE: u32 = 10;
const AT_START: Duration = Duration::from_secs(1);
const MOST_SAVED_UP: Duration = Duration::from_secs(5);

/// What saving a launch is taken to cost apart from its bytes, until that has been measured, and at least.
const FIRST_GUESS: Duration = Duration::from_millis(20);
const LEAST_COST: Duration = Duration::from_millis(2);
const NANOSECONDS_PER_BYTE: u64 = 2;

pub struct Allowance {
    /// When the time that has been spent so far will have been earned.
    earned_at: Mutex<Instant>,
    /// A running mean of what a launch's files cost. It is far higher on a slow file system or in a sandbox.
    cost_of_files: Mutex<Duration>,
}

fn cost_of_bytes(bytes: u64) -> Duration {
    Duration::from_nanos(bytes.saturating_mul(NANOSECONDS_PER_BYTE))
}

impl Allowance {
    pub fn new() -> Self {
        let earned_at = Instant::now().checked_sub(AT_START * SHARE).unwrap_or_else(Instant::now);
        Self { earned_at: Mutex::new(earned_at), cost_of_files: Mutex::new(FIRST_GUESS) }
    }

    /// Hears how long it took to write a launch of so many bytes.
    pub fn learn(&self, writing: Duration, bytes: u64) {
        // The reads, the gate and the removal of the files take about as long again.
        let cost = (2 * writing.saturating_sub(cost_of_bytes(bytes))).max(LEAST_COST);
        let mut mean = lock(&self.cost_of_files);
        *mean = (3 * *mean + cost) / 4;
    }

    /// Whether it is worth describing a launch.
    pub fn has_time_left(&self) -> bool {
        self.left() >= 2 * *lock(&self.cost_of_files)
    }

    /// The description of a launch that there is time to save. The time for describing it is spent either way.
    pub fn afford(&self, describe: impl FnOnce() -> Result<Description, String>) -> Option<Description> {
        let start = Instant::now();
        let description = describe();
        self.spend(start.elapsed());
        let description = description.ok()?;
        let texts =
            description.sources.iter().flat_map(|source| source.headers.values().chain([&source.text]));
        let bytes = description.bytes() + texts.map(|text| text.len() as u64).sum::<u64>();
        let cost = *lock(&self.cost_of_files) + cost_of_bytes(bytes);
        (cost <= self.left()).then(|| self.spend(cost)).map(|()| description)
    }

    fn left(&self) -> Duration {
        (lock(&self.earned_at).elapsed() / SHARE).min(MOST_SAVED_UP)
    }

    fn spend(&self, cost: Duration) {
        let mut earned_at = lock(&self.earned_at);
        let forfeited = earned_at.elapsed().saturating_sub(MOST_SAVED_UP * SHARE);
        *earned_at += forfeited + cost * SHARE;
    }
}
