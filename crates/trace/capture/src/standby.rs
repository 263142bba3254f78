//! Decides whether there is time to save the inputs of a launch that was not chosen, in case it hangs or crashes.
//!
//! Such launches may take about a tenth of the program's time. That covers every launch of a short program, and
//! every launch that runs for long compared with the copying of its memory.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::ffi::lock;

const SHARE: u32 = 10;
const AT_START: Duration = Duration::from_secs(1);
const MOST_SAVED_UP: Duration = Duration::from_secs(5);

/// What looking at a launch's arguments is taken to cost, and what saving it is, apart from its bytes.
const LOOK: Duration = Duration::from_micros(200);
const SAVE: Duration = Duration::from_millis(2);
const NANOSECONDS_PER_BYTE: u64 = 2;

/// The time that may still be spent, and when that was last worked out.
pub struct Allowance(Mutex<(Duration, Instant)>);

impl Allowance {
    pub fn new() -> Self {
        Self(Mutex::new((AT_START, Instant::now())))
    }

    /// Whether it is worth finding out how much memory a launch has.
    pub fn permits_a_look(&self) -> bool {
        self.spend(LOOK, SAVE)
    }

    pub fn permits_saving(&self, bytes: u64) -> bool {
        self.spend(SAVE + Duration::from_nanos(bytes.saturating_mul(NANOSECONDS_PER_BYTE)), Duration::ZERO)
    }

    /// Takes `cost` from the allowance, if that leaves at least `reserve`.
    fn spend(&self, cost: Duration, reserve: Duration) -> bool {
        let (left, since) = &mut *lock(&self.0);
        let now = Instant::now();
        (*left, *since) = ((*left + (now - *since) / SHARE).min(MOST_SAVED_UP), now);
        let is_affordable = *left >= cost + reserve;
        if is_affordable {
            *left -= cost;
        }
        is_affordable
    }
}
