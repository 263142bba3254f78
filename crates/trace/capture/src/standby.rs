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

/// What saving a launch is taken to cost. It happens later, so it cannot be measured in time.
const COST_OF_FILES: Duration = Duration::from_millis(2);
const NANOSECONDS_PER_BYTE: u64 = 2;

/// When the time that has been spent so far will have been earned.
pub struct Allowance(Mutex<Instant>);

impl Allowance {
    pub fn new() -> Self {
        Self(Mutex::new(Instant::now().checked_sub(AT_START * SHARE).unwrap_or_else(Instant::now)))
    }

    /// Whether it is worth describing a launch.
    pub fn has_time_left(&self) -> bool {
        self.left() >= 2 * COST_OF_FILES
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
        let cost = COST_OF_FILES + Duration::from_nanos(bytes.saturating_mul(NANOSECONDS_PER_BYTE));
        (cost <= self.left()).then(|| self.spend(cost)).map(|()| description)
    }

    fn left(&self) -> Duration {
        (lock(&self.0).elapsed() / SHARE).min(MOST_SAVED_UP)
    }

    fn spend(&self, cost: Duration) {
        let mut earned_at = lock(&self.0);
        let forfeited = earned_at.elapsed().saturating_sub(MOST_SAVED_UP * SHARE);
        *earned_at += forfeited + cost * SHARE;
    }
}
