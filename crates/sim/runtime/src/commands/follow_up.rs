//! What is done about a launch once it has a finding: saving it, and running it again to see what a race changes or
//! where work-items parted.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use clscope_engine::{self as engine, Binding, Inputs, OutOfMemory};
use clscope_findings::{Detail, Effect, Finding, Frame, Launch};

use crate::executable::{Executable, KernelCounts};
use crate::sync::Mutex;
use crate::{process, save};

/// Most races show in a kernel's first launches. Only for so many, and up to this size, are the inputs copied in
/// case of one. Other launches are run again from the memory that they left, so that a clean run pays nothing.
const EARLY_LAUNCHES: u32 = 3;
const MAX_COPIED_BYTES: usize = 2 << 20;
/// How many launches of a kernel are saved although their findings only repeat earlier ones.
const MAX_SAVED_REPEATS: u32 = 10;
/// The runs in other orders get the least time, and a multiple of the launch's own, up to the most.
const LEAST_RERUN_TIME: Duration = Duration::from_secs(5);
const RERUN_TIME_FACTOR: u32 = 10;
const MOST_RERUN_TIME: Duration = Duration::from_secs(30);

/// Whether the launch has run to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Unfinished,
    Finished,
}

/// The state of that work for one launch.
pub struct FollowUp<'a> {
    executable: &'a Executable,
    launch: engine::Launch<'a>,
    number: u64,
    started: Instant,
    /// The memory as it was before the launch, and the SVM blocks that the launch has reached through pointers.
    before: Mutex<Result<(Inputs, Vec<Binding>), OutOfMemory>>,
    saved: OnceLock<Option<PathBuf>>,
    effect: OnceLock<Option<Effect>>,
    /// A race was reported while the launch ran, so without its effect.
    owes_effect: AtomicBool,
}

/// Counts one more, and returns whether the count was below the limit.
fn count_up_to(count: &AtomicU32, limit: u32) -> bool {
    count
        .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| (count < limit).then_some(count + 1))
        .is_ok()
}

impl<'a> FollowUp<'a> {
    /// To be made before the launch with this number begins.
    pub fn new(executable: &'a Executable, launch: engine::Launch<'a>, number: u64) -> Self {
        let KernelCounts { launches, .. } = &executable.counts[launch.kernel];
        let inputs = if save::folder().is_some() {
            Inputs::take(&launch.written(), usize::MAX)
        } else if launch.options.checks.data_races && count_up_to(launches, EARLY_LAUNCHES) {
            Ok(Inputs::take(&launch.written(), MAX_COPIED_BYTES).unwrap_or_default())
        } else {
            Ok(Inputs::default())
        };
        let (before, started) = (Mutex::new(inputs.map(|inputs| (inputs, Vec::new()))), Instant::now());
        let (saved, effect, owes_effect) = Default::default();
        Self { executable, launch, number, started, before, saved, effect, owes_effect }
    }

    /// Hears that the launch is about to use an SVM block that a pointer has led it to.
    pub fn reach(&self, block: &Binding) {
        let mut before = self.before.lock();
        let Ok((inputs, blocks)) = &mut *before else { return };
        if save::folder().is_some() && !blocks.iter().any(|known| known.id == block.id) {
            blocks.push(block.clone());
            if !block.released
                && let Err(error) = inputs.add(&block.allocation)
            {
                *before = Err(error);
            }
        }
    }

    /// Adds to a finding that is new and not suppressed.
    pub fn examine(&self, finding: &mut Finding, stage: Stage) {
        if let Some(path) = self.save() {
            finding.saved = Some(path.to_string_lossy().into_owned());
            finding.replay_flags = process::settings().replay_flags.clone();
        }
        match (&finding.detail, stage) {
            (Detail::DataRace { .. }, Stage::Finished) => {
                self.effect().into_iter().for_each(|effect| finding.set_effect(effect))
            }
            (Detail::DataRace { harmless: None, .. }, Stage::Unfinished) => {
                self.owes_effect.store(true, Ordering::Relaxed)
            }
            (Detail::Divergence { .. }, _) => finding.parted = self.parting(finding),
            _ => {}
        }
    }

    /// Hears that the launch has repeated an earlier finding.
    pub fn note_repeat(&self) {
        let KernelCounts { saved_repeats, .. } = &self.executable.counts[self.launch.kernel];
        if self.saved.get().is_none() && count_up_to(saved_repeats, MAX_SAVED_REPEATS) {
            self.save();
        }
    }

    /// Hears that the launch has run to its end, and that all its findings have been reported.
    pub fn finish(&self) {
        if let Some(effect) = self.owes_effect.load(Ordering::Relaxed).then(|| self.effect()).flatten() {
            let launch = Launch { kernel: self.kernel_name().to_owned(), number: self.number };
            process::reporter().add_effect(launch, effect.clone());
        }
    }

    fn kernel_name(&self) -> &str {
        &self.executable.loaded.module().kernels[self.launch.kernel].name
    }

    fn save(&self) -> Option<&PathBuf> {
        let (folder, sources) = save::folder().zip(self.executable.sources.as_ref())?;
        let write = || match &*self.before.lock() {
            Ok((inputs, blocks)) => {
                save::launch(folder, (&self.launch, self.number), sources, (inputs, blocks))
            }
            Err(error) => Err(error.to_string()),
        };
        let explain = |reason: &String| {
            let (number, kernel) = (self.number, clscope_names::display_name(self.kernel_name()));
            process::reporter().remark(&format!("launch {number} of `{kernel}` is not saved: {reason}"));
        };
        self.saved.get_or_init(|| write().inspect_err(explain).ok()).as_ref()
    }

    fn parting(&self, finding: &Finding) -> Option<Frame> {
        let before = self.before.lock();
        let (inputs, _) = before.as_ref().ok()?;
        engine::parting(&self.launch, inputs, finding, Instant::now() + LEAST_RERUN_TIME)
    }

    fn effect(&self) -> Option<&Effect> {
        let find = || {
            let time = (LEAST_RERUN_TIME + self.started.elapsed() * RERUN_TIME_FACTOR).min(MOST_RERUN_TIME);
            let before = self.before.lock();
            let (inputs, _) = before.as_ref().ok()?;
            engine::effect_of_order(&self.launch, inputs, Instant::now() + time)
        };
        self.effect.get_or_init(find).as_ref()
    }
}
