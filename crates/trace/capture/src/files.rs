//! Writes a launch's files, first with its inputs and then with its results, and tells the launcher of each step.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use clscope_opencl as cl;
use clscope_simfile::SimFile;

use crate::describe::Description;
use crate::device::Device;
use crate::ffi::lock;
use crate::ledger::{CaptureStatus, LaunchId, Purpose};
use crate::process::Process;
use crate::queues::Isolation;
use crate::request::Contents;
use crate::staging::Area;
use crate::watch::PendingLaunch;

/// A launch on its way to the disk.
pub struct Files {
    pub process: &'static Process,
    pub launch: LaunchId,
    pub purpose: Purpose,
    pub description: Description,
    /// One for each of the description's reads. They hold the inputs, and later the results.
    pub areas: Vec<Arc<Area>>,
    /// It is known if its profile is asked for.
    pub device: Option<Arc<Device>>,
    pub state: Mutex<State>,
}

// SAFETY: the description holds handles of OpenCL's objects, which may be used from any thread.
unsafe impl Send for Files {}
// SAFETY: as above.
unsafe impl Sync for Files {}

#[derive(Default)]
pub struct State {
    /// The whole `.sim` file, from when the driver has accepted the launch until something goes wrong.
    pub file: Option<SimFile>,
    pub pending: Option<Arc<PendingLaunch>>,
    pub isolation: Isolation,
    /// For each read, whether the host may write to its memory during the launch.
    pub open_to_host: Vec<bool>,
    pub has_saved_inputs: bool,
}

impl Files {
    /// Whether its results are to be saved.
    pub fn has_results(&self) -> bool {
        self.process.request.contents == Contents::InputsAndResults && self.purpose != Purpose::Standby
    }

    /// The launcher hears of a launch on standby only if it does not end well.
    pub fn note(&self, status: CaptureStatus) {
        if self.purpose != Purpose::Standby {
            self.process.ledger.note(&self.launch, Some(self.purpose), status);
        }
    }

    /// Makes sure that nothing more is saved. If that is because a command has failed, `failure` is its status.
    pub fn abandon(&self, failure: Option<i32>) {
        match lock(&self.state).file.take().and(failure) {
            Some(status) if self.process.queues.is_cancellation(status) => {
                self.note(CaptureStatus::Cancelled)
            }
            Some(_) => self.note(CaptureStatus::Refused("a command that it waited for failed".to_owned())),
            None => {}
        }
    }

    /// Saves the inputs, which the areas hold if `status`, that of their reads, is good.
    ///
    /// # Safety
    /// The reads must have ended, and the kernel must be held back.
    pub unsafe fn save_inputs(&self, status: i32) {
        let Self { process, description: Description { stem, sources, candidates, .. }, .. } = self;
        if status != cl::CL_COMPLETE {
            self.abandon(Some(status));
        }
        let _writer = process.writers.join();
        if self.has_results() && process.request.supervision.is_some() {
            process.ledger.wait_for_room();
        }
        let mut state = lock(&self.state);
        let folder = process.request.folder_of(&self.launch);
        let is_wanted = self.purpose == Purpose::Standby || !process.ledger.is_stopped();
        if let Some(file) = state.file.as_mut().filter(|_| is_wanted) {
            let start = Instant::now();
            let saved = contain_panics(|| {
                // SAFETY: the caller's promise. The next reads into these areas follow the kernel.
                let contents = candidates.keep_reachable(file, unsafe { self.contents() }.collect())?;
                let name = file.device.as_ref().and_then(|name| name.to_str());
                let profile = name.zip(self.device.as_ref().map(|device| device.profile.as_bytes()));
                clscope_saving::write(&folder, stem, sources, file, contents.into_iter().chain(profile))
            });
            process.standby.learn(start.elapsed(), self.description.bytes());
            state.has_saved_inputs = saved.is_ok();
            self.note(match saved {
                Ok(()) if self.has_results() => CaptureStatus::Running,
                Ok(()) => CaptureStatus::Saved { weight: 0 },
                Err(reason) => CaptureStatus::Refused(reason),
            });
        }
        if let Some((watch, pending)) = process.watch.get().zip(state.pending.as_ref()) {
            if self.purpose == Purpose::Standby {
                pending.remove_at_its_end(folder);
            }
            if status == cl::CL_COMPLETE {
                watch.start(pending);
            }
        }
    }

    /// Saves the results, which the areas hold if `status`, that of the kernel and the reads, is good.
    ///
    /// # Safety
    /// The reads must have ended, and whatever follows them in the queue must be held back.
    pub unsafe fn save_results(&self, status: i32) {
        let process = self.process;
        let _writer = process.writers.join();
        let mut state = lock(&self.state);
        if let Some((watch, pending)) = process.watch.get().zip(state.pending.as_ref())
            && status == cl::CL_COMPLETE
        {
            watch.finish(pending);
        }
        let Some(mut file) = state.file.take().filter(|_| state.has_saved_inputs) else { return };
        if status != cl::CL_COMPLETE {
            return self.note(CaptureStatus::Failed { status, others: 0 });
        }
        let was_alone = process.queues.has_kept(state.isolation);
        for (read, is_open_to_host) in self.description.reads.iter().zip(&state.open_to_host) {
            let owners = file.arguments.iter_mut().filter(|it| it.data.file() == Some(read.file.as_ref()));
            owners.for_each(|argument| argument.concurrent = *is_open_to_host || !was_alone);
        }
        let (folder, stem) = (process.request.folder_of(&self.launch), &self.description.stem);
        let kept: HashSet<_> = file.arguments.iter().filter_map(|it| it.data.file()).collect();
        // SAFETY: the caller's promise.
        let results: Vec<_> =
            unsafe { self.contents() }.filter(|(name, _)| kept.contains(Path::new(name))).collect();
        let input_bytes: u64 = results.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        let saved = contain_panics(|| clscope_saving::add_results(&folder, stem, file, results.into_iter()));
        self.note(match saved {
            Ok(bytes) if process.request.supervision.is_some() => {
                CaptureStatus::Saved { weight: process.ledger.add_to_backlog(input_bytes + bytes) }
            }
            Ok(_) => CaptureStatus::Saved { weight: 0 },
            Err(reason) => CaptureStatus::Refused(reason),
        });
    }

    /// The name of each read's file of inputs, and what its area holds now.
    ///
    /// # Safety
    /// No read into the areas may be under way or start while the slices are in use.
    unsafe fn contents(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let reads = self.description.reads.iter().zip(&self.areas);
        // SAFETY: the caller's promise.
        reads.map(|(read, area)| (read.file.as_str(), unsafe { area.contents(read) }))
    }
}

/// This code runs in the driver's callbacks, where a panic would end the program.
fn contain_panics<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("clscope failed while saving it".to_owned()))
}
