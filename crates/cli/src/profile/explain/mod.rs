//! `profile --explain`: has the program save typical launches, and counts the ones that matter once it has ended.
//!
//! The counts and the device's peaks are stored with the recording. The analysis is worked out by whoever reads that.

mod child;
mod machine;
mod peaks;
pub mod probe;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};
use clscope_analysis::{Counted, Explained, Explanation, LaunchKey, Machine, Saved};
use clscope_capture::{CaptureStatus, Contents, Launches, Ledger, Note, Request, Typical};
use clscope_record::{EXPLANATION_FILE, Recording};
use clscope_simfile::SimFile;
use clscope_workload::{Hardware, Order, Workload};
use tempfile::TempDir;

pub use self::machine::KeptPeaks;
use self::machine::RealDevice;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::recorder::{Recorder, capturing};
use crate::scratch::FolderLock;

/// The most that saved launches may take of the temporary folder, unless that is more than half of its free space.
const MAX_BYTES: u64 = 4 << 30;
/// The patience of the simulator with one launch, which is [`Order::seconds`].
const SECONDS_FOR_LAUNCH: f64 = 10.0;
/// A helper also has to compile the program and to load its data.
const TIME_FOR_HELPER: Duration = Duration::from_secs(90);
/// After this long, only the launches that matter most are still counted.
const TIME_FOR_ALL: Duration = Duration::from_secs(20);
const ALWAYS_COUNTED: usize = 4;
/// Each helper holds a launch's memory twice, so few run at once.
const MAX_HELPERS: usize = 4;

/// A run of `--explain`, from before the program starts.
pub struct Explainer {
    request: Request,
    ledger: Ledger,
    library: Option<PathBuf>,
    kept_peaks: KeptPeaks,
    program_files: Vec<PathBuf>,
    _scratch: (TempDir, FolderLock),
}

/// A launch that the program chose to save, and what became of that.
struct Candidate {
    typical: Typical,
    status: CaptureStatus,
}

/// A launch that is ready to be counted.
struct Job {
    file: PathBuf,
    profile: PathBuf,
    hardware: Hardware,
    machine: Machine,
}

impl Explainer {
    /// Makes `recorder` save launches.
    pub fn begin(recorder: &mut Recorder, kept_peaks: KeptPeaks) -> Result<Self> {
        let unusable = || Failure::internal("cannot use the temporary folder, which TMPDIR names");
        let scratch = clscope_output::temporary_folder("clscope-explain-").with_context(unusable)?;
        let (lock, folder) = (FolderLock::new(scratch.path()), std::path::absolute(scratch.path())?);
        let ledger = Ledger::create(&folder).with_context(unusable)?;
        let launches = Launches::Typical { max_bytes: MAX_BYTES.min(free_bytes(&folder) / 2) };
        let request = Request {
            kernels: glob::Pattern::new("*")?,
            launches,
            contents: Contents::InputsAndProfile,
            folder,
            supervision: None,
        };
        capturing::disable_binary_caches(recorder.launch.command());
        recorder.options.capture = Some(serde_json::to_value(&request)?);
        // An executable holds the kernel's text too, but has no lines.
        let is_source = |file: &PathBuf| {
            let mut start = Vec::new();
            fs::File::open(file).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok()
                && !start.contains(&0)
        };
        let files = recorder.inputs().into_iter().filter_map(|file| fs::canonicalize(file).ok());
        let program_files = files.filter(|file| file.is_file()).filter(is_source).collect();
        Ok(Self {
            request,
            ledger,
            library: recorder.options.library.clone(),
            kept_peaks,
            program_files,
            _scratch: (scratch, lock),
        })
    }

    /// Counts the launches that matter, and stores the results with the `recording`.
    pub fn finish(self, recording: &Path) -> Result<()> {
        self.ledger.stop();
        let (mut candidates, mut statuses, mut savings) = (Vec::new(), BTreeMap::new(), Vec::new());
        for note in self.ledger.read(&mut 0)? {
            match note {
                Note::Typical(typical) => candidates.push(typical),
                Note::Saving(span) => savings.push(span),
                Note::Launch(entry) => _ = statuses.insert(entry.launch, entry.status),
                _ => {}
            }
        }
        let with_status = |typical: Typical| Candidate {
            status: statuses.remove(&typical.launch).unwrap_or(CaptureStatus::Waiting),
            typical,
        };
        let candidates: Vec<_> = candidates.into_iter().map(with_status).collect();
        let keys: Vec<_> = candidates.iter().map(|candidate| (candidate.key(), candidate.saved())).collect();
        let chosen = clscope_analysis::choose_launches(Recording::open(recording)?, &keys)?;
        let chosen: Vec<_> = chosen.into_iter().map(|index| &candidates[index]).collect();

        let outcomes = self.count_all(&chosen);
        let launches =
            chosen.iter().zip(outcomes).map(|(it, outcome)| Explained { key: it.key(), outcome }).collect();
        let path = recording.join(EXPLANATION_FILE);
        clscope_output::replace(&path, &serde_json::to_vec(&Explanation { savings, launches })?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn count_all(&self, chosen: &[&Candidate]) -> Vec<Result<Counted, String>> {
        // The peaks come first and alone, since the simulator would compete with a device that is this CPU.
        let mut devices = BTreeMap::new();
        let jobs: Vec<_> = chosen.iter().map(|candidate| self.prepare(candidate, &mut devices)).collect();

        let (next, start, progress) = (AtomicUsize::new(0), Instant::now(), Progress::new("counting"));
        let (workloads, registers) = (Mutex::new(BTreeMap::new()), Mutex::new(BTreeMap::new()));
        thread::scope(|scope| {
            for (device, _) in devices.values() {
                scope.spawn(|| {
                    let own = jobs.iter().flatten().filter(|job| job.machine.name == device.profile.name);
                    let files: Vec<_> = own.map(|job| job.file.as_path()).collect();
                    let counts = device.registers(&files);
                    registers
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .extend(files.into_iter().zip(counts));
                });
            }
            for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(MAX_HELPERS) {
                scope.spawn(|| {
                    while let index = next.fetch_add(1, SeqCst)
                        && let Some(job) = jobs.get(index)
                    {
                        let is_late = index >= ALWAYS_COUNTED && start.elapsed() > TIME_FOR_ALL;
                        let Some(job) = job.as_ref().ok().filter(|_| !is_late) else { continue };
                        let workload = self.count(job);
                        workloads.lock().unwrap_or_else(PoisonError::into_inner).insert(index, workload);
                        progress.set(index as u64 + 1, jobs.len() as u64);
                    }
                });
            }
        });

        let mut workloads = workloads.into_inner().unwrap_or_else(PoisonError::into_inner);
        let registers = registers.into_inner().unwrap_or_else(PoisonError::into_inner);
        let outcome = |(index, Candidate { typical, .. }): (usize, &&Candidate)| {
            let job = jobs[index].as_ref().map_err(String::clone)?;
            let late = || {
                format!("the kernels that take longer used up the {} s for counting", TIME_FOR_ALL.as_secs())
            };
            let workload = workloads.remove(&index).ok_or_else(late)?;
            if let Some(reason) = typical
                .lacks_contents
                .as_ref()
                .filter(|_| !workload.as_ref().is_ok_and(|it| !it.depends_on_data))
            {
                return Err(format!("what it does depends on its data, which were not saved: {reason}"));
            }
            Ok(Counted {
                machine: job.machine.clone(),
                registers: registers.get(job.file.as_path()).copied().flatten(),
                // A CPU's driver gives a fixed figure for private memory.
                private_memory_bytes: typical.private_memory_bytes.filter(|_| job.hardware == Hardware::Gpu),
                workload: workload?,
            })
        };
        chosen.iter().enumerate().map(outcome).collect()
    }

    /// `devices` has those that have been measured, by the text of their profiles.
    fn prepare(
        &self,
        candidate: &Candidate,
        devices: &mut BTreeMap<String, (RealDevice, Result<Machine, String>)>,
    ) -> Result<Job, String> {
        match &candidate.status {
            CaptureStatus::Saved { .. } => {}
            CaptureStatus::Refused(reason) => return Err(format!("its launch could not be saved: {reason}")),
            _ => return Err("the program ended before its launch had been saved".to_owned()),
        }
        let file = self.request.file_of(&candidate.typical.launch);
        let unreadable = |error: &dyn std::fmt::Display| format!("its saved launch cannot be read: {error}");
        let launch = SimFile::read(&file).map_err(|error| unreadable(&error))?;
        let profile = launch.locate(launch.device.as_ref().ok_or_else(|| unreadable(&"it names no device"))?);
        let (device, machine) = match devices
            .entry(fs::read_to_string(&profile).map_err(|error| unreadable(&error))?)
        {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let profile =
                    clscope_device::read_text(new.key(), None).map_err(|error| unreadable(&error))?.profile;
                let device = RealDevice {
                    profile,
                    library: self.library.clone(),
                    driver: candidate.typical.driver.clone(),
                };
                let machine = device.machine(self.kept_peaks);
                new.insert((device, machine))
            }
        };
        Ok(Job { file, profile, hardware: device.hardware(), machine: machine.clone()? })
    }

    fn count(&self, job: &Job) -> Result<Workload, String> {
        let order = Order {
            output: job.file.with_extension("workload"),
            copies: self.request.folder.clone(),
            program_files: self.program_files.clone(),
            hardware: job.hardware,
            seconds: SECONDS_FOR_LAUNCH,
        };
        let mut command = crate::helper::clscope("kernel");
        command
            .args(["--no-data-races", "--no-uninitialized", "--no-arithmetic", "--max-errors", "1"])
            .arg(&job.file);
        command.env(
            clscope_workload::VARIABLE,
            serde_json::to_string(&order).map_err(|error| error.to_string())?,
        );
        let finished = child::run(command.arg("--like").arg(&job.profile), TIME_FOR_HELPER);
        match fs::read(&order.output) {
            Ok(answer) => serde_json::from_slice(&answer).map_err(|error| error.to_string())?,
            Err(error) => {
                let cause = finished.complaint.unwrap_or_else(|| error.to_string());
                let folder = format!("{}/", self.request.folder.display());
                Err(format!("the simulator could not run it: {}", cause.replace(&folder, "")))
            }
        }
    }
}

impl Candidate {
    fn key(&self) -> LaunchKey {
        let Typical { launch, pid, time_ns, .. } = &self.typical;
        LaunchKey { kernel: launch.kernel.clone(), pid: *pid, time_ns: *time_ns }
    }

    fn saved(&self) -> Saved {
        match (&self.status, &self.typical.lacks_contents) {
            (CaptureStatus::Saved { .. }, None) => Saved::Whole,
            (CaptureStatus::Saved { .. }, Some(_)) => Saved::WithoutContents,
            _ => Saved::Nothing,
        }
    }
}

/// The free space of the file system that holds `folder`, or no limit if that cannot be told.
fn free_bytes(folder: &Path) -> u64 {
    let Ok(path) = std::ffi::CString::new(folder.as_os_str().as_bytes()) else { return u64::MAX };
    // SAFETY: all-zero bytes are a `statvfs`, and the path is a C string.
    unsafe {
        let mut status: libc::statvfs = std::mem::zeroed();
        if libc::statvfs(path.as_ptr(), &raw mut status) == 0 {
            status.f_bavail.saturating_mul(status.f_frsize)
        } else {
            u64::MAX
        }
    }
}
