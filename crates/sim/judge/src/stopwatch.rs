//! Measures what a run costs, with little regard to how busy the machine is.
//!
//! `verify` judges at a low priority beside the program. If elapsed time decided, one wait for a processor during a
//! short trial would shrink the sample of work-groups that stands for the whole launch.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// A run costs at least this share of its elapsed time, so that a judge which is starved still meets its deadline.
const LEAST_SHARE: f64 = 0.1;

pub struct Stopwatch {
    start: Instant,
    cpu_time_before: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { start: Instant::now(), cpu_time_before: cpu_time() }
    }

    /// The seconds that the work since the start counts as.
    pub fn seconds(&self) -> f64 {
        cost(self.start.elapsed().as_secs_f64(), (cpu_time() - self.cpu_time_before).as_secs_f64())
    }
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().expect("CPU time is not negative")
}

fn cost(elapsed: f64, cpu_time: f64) -> f64 {
    cpu_time.clamp(LEAST_SHARE * elapsed, elapsed)
}

#[cfg(test)]
mod tests {
    use super::cost;

    #[test]
    fn waiting_for_a_processor_costs_little_and_more_threads_cost_nothing() {
        assert_eq!([cost(5.0, 1.0), cost(100.0, 1.0), cost(2.0, 16.0)], [1.0, 10.0, 2.0]);
    }
}
