//! Reads the value of a flag that takes seconds.

use std::time::Duration;

/// A number from 0, with or without an `s` after it.
pub fn from_zero(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|&seconds| seconds < 1e9);
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number of seconds, such as 2.5")
}

pub fn above_zero(text: &str) -> Result<Duration, &'static str> {
    from_zero(text).ok().filter(|it| !it.is_zero()).ok_or("give a number of seconds above 0")
}
