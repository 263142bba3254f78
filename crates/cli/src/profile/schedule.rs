//! When a profile records: `--delay`, `--duration` and `--paused`.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clscope_record::{Note, Process, Run, State, Stream, monotonic_ns};

use crate::launch;

/// How often a program's own resumption is looked for.
const TICK: Duration = Duration::from_millis(20);

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Args {
    /// Start recording after S seconds
    #[arg(long, value_name = "S", value_parser = crate::seconds::from_zero)]
    delay: Option<Duration>,

    /// Stop recording S seconds after it starts; the program runs on
    #[arg(long, value_name = "S", value_parser = crate::seconds::from_zero)]
    duration: Option<Duration>,

    /// Start paused; SIGUSR1 to clscope, or clscope_resume() in the program, toggles recording
    #[arg(long)]
    paused: bool,
}

/// Pauses, resumes and closes a run at the times that were asked for.
pub struct Schedule {
    run: Arc<Run>,
    /// For the notes that say when.
    stream: Option<Stream>,
    resume_at: Option<Instant>,
    /// Becomes `close_at` when recording starts.
    duration: Option<Duration>,
    close_at: Option<Instant>,
    toggles: Option<u32>,
}

impl Schedule {
    /// Call this just before the program starts.
    pub fn start(args: &Args, run: Arc<Run>) -> io::Result<Self> {
        let is_needed = args.paused || args.delay.or(args.duration).is_some();
        let mut schedule = Self {
            stream: is_needed.then(|| Stream::create(run.clone(), Process::LAUNCHER)).transpose()?,
            run,
            resume_at: args.delay.map(|delay| Instant::now() + delay),
            duration: args.duration,
            close_at: None,
            toggles: args.paused.then(launch::count_usr1),
        };
        if args.paused || args.delay.is_some_and(|delay| !delay.is_zero()) {
            schedule.pause();
        }
        schedule.advance();
        Ok(schedule)
    }

    /// Does what is due, and gives the time until it should be called again.
    pub fn advance(&mut self) -> Duration {
        let now = Instant::now();
        while let Some(seen) = self.toggles.filter(|&seen| seen != launch::count_usr1()) {
            self.toggles = Some(seen.wrapping_add(1));
            if self.run.state() == State::Recording { self.pause() } else { self.resume() }
        }
        if self.resume_at.take_if(|at| *at <= now).is_some() {
            self.resume();
        }
        if let Some(duration) = self.duration.take_if(|_| self.run.state() == State::Recording) {
            self.close_at = Some(now + duration);
        }
        if self.close_at.take_if(|at| *at <= now).is_some() {
            self.run.close();
            self.note(&Note::Closed);
        }
        self.resume_at.into_iter().chain(self.close_at).map(|at| at - now).fold(TICK, Duration::min)
    }

    fn pause(&mut self) {
        if self.run.pause() {
            self.note(&Note::Paused);
        }
    }

    fn resume(&mut self) {
        if self.run.resume() {
            self.note(&Note::Resumed);
        }
    }

    fn note(&mut self, note: &Note) {
        self.stream.iter_mut().for_each(|stream| stream.note(monotonic_ns(), note));
    }
}
