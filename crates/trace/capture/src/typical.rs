//! Saves a few launches of each shape for `profile --explain`, within a budget.
//!
//! Which kernels take the time is known only when the run is over, and a kernel may be launched just once. So the first
//! launch of each shape is saved. Its 4th, 16th and so on are saved too while that is cheap, since a first launch often
//! has other data than the rest. A launch that does not fit the budget is saved without the contents of its memory,
//! which is enough for the many kernels whose addresses and branches do not depend on them.

use std::collections::HashMap;
use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use clscope_loader::{info, library_at};
use clscope_opencl::{self as cl, Call, Dispatch};
use clscope_simfile::{Data, SimFile};

use crate::describe::Description;
use crate::ffi::lock;
use crate::gate::Gates;
use crate::launch::Launch;
use crate::ledger::{CaptureStatus, LaunchId, Ledger, Note, Purpose, Typical, key};
use crate::process::Process;
use crate::queues;
use crate::saver::Saver;

/// Past this many shapes of one kernel, a new one is saved only if the launch's number is a power of two.
const SHAPES_OF_KERNEL: u64 = 12;
/// Bounds the memory for counting shapes, and the number of files of the whole run.
const MAX_SHAPES: usize = 1 << 16;
const MAX_LAUNCHES: u64 = 2048;
/// The later launches of shapes that have been saved may take so many bytes, and more for each second of the run.
const BYTES_FOR_REPEATS: u64 = 64 << 20;
const BYTES_FOR_REPEATS_PER_SECOND: u64 = 16 << 20;

/// Chooses among the launches of one process.
pub struct Chooser {
    max_bytes: u64,
    start: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    shapes: HashMap<u64, Shape>,
    shapes_of_kernel: HashMap<u64, u64>,
    repeated_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Shape {
    launches: u64,
    has_contents: bool,
}

/// A launch that is to be saved.
pub struct Choice {
    shape: u64,
    is_first: bool,
    has_contents: bool,
}

impl Chooser {
    pub fn new(max_bytes: u64) -> Self {
        Self { max_bytes, start: Instant::now(), state: Mutex::default() }
    }

    /// Counts a launch of a program with this `fingerprint`, and says whether to save it.
    ///
    /// # Safety
    /// The launch's sizes must be readable if its number of dimensions is valid.
    pub unsafe fn choose(
        &self,
        api: &Dispatch,
        launch: &Launch,
        id: &LaunchId,
        fingerprint: u64,
    ) -> Option<Choice> {
        if matches!(launch.call, Call::clEnqueueNDRangeKernel { work_dim: 0 | 4.., .. }) {
            return None;
        }
        // SAFETY: the caller's promise, and the driver checks the queue.
        let (sizes, device) = unsafe {
            let device: usize = queues::ask(api, launch.queue, cl::CL_QUEUE_DEVICE).ok()?;
            (launch.with_sizes(SimFile::new(PathBuf::new(), "", [1; 3], None))?, device)
        };
        let kernel = key(&id.kernel);
        let shape = key((kernel, fingerprint, device, sizes.dimensions, sizes.global, sizes.local));
        let State { shapes, shapes_of_kernel, .. } = &mut *lock(&self.state);
        if shapes.len() >= MAX_SHAPES && !shapes.contains_key(&shape) {
            return None;
        }
        let known = shapes.entry(shape).or_default();
        known.launches += 1;
        let is_wanted = if known.launches == 1 {
            let count = shapes_of_kernel.entry(kernel).or_default();
            *count += 1;
            *count <= SHAPES_OF_KERNEL || id.number.is_power_of_two()
        } else {
            known.launches.is_power_of_two() && known.launches.ilog2().is_multiple_of(2)
        };
        is_wanted.then_some(Choice { shape, is_first: known.launches == 1, has_contents: known.has_contents })
    }

    /// Takes `bytes` from the budget, or says why it has no room for them.
    fn reserve(&self, ledger: &Ledger, choice: &Choice, bytes: u64) -> Result<(), String> {
        let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20);
        if bytes > self.max_bytes / 2 {
            let [bytes, most] = [bytes, self.max_bytes / 2].map(mebibytes);
            return Err(format!("they take {bytes} MiB, and the limit for one launch is {most} MiB"));
        }
        let mut state = lock(&self.state);
        let for_repeats = BYTES_FOR_REPEATS + BYTES_FOR_REPEATS_PER_SECOND * self.start.elapsed().as_secs();
        // Half the budget is kept for the shapes that turn out to be frequent.
        let limit = if choice.is_first || choice.has_contents { self.max_bytes / 2 } else { self.max_bytes };
        let is_affordable = !choice.has_contents || state.repeated_bytes + bytes <= for_repeats;
        let used = ledger.counter(key("bytes of typical launches"), || ()).filter(|_| is_affordable);
        used.and_then(|used| {
            used.fetch_update(SeqCst, SeqCst, |used| Some(used + bytes).filter(|&sum| sum <= limit)).ok()
        })
        .ok_or_else(|| {
            format!("earlier launches had taken the {} MiB that there is room for", mebibytes(limit))
        })?;
        state.repeated_bytes += if choice.has_contents { bytes } else { 0 };
        state.shapes.entry(choice.shape).or_default().has_contents = true;
        Ok(())
    }

    /// Enqueues a chosen launch through `driver`, after the reads that save it. `describe` describes its arguments.
    ///
    /// # Safety
    /// As for [`Saver::new`] and [`Saver::enqueue`]. The kernel must be alive.
    pub unsafe fn enqueue(
        &self,
        (api, process, gates): (&'static Dispatch, &'static Process, &'static Gates),
        (launch, id, choice): (Launch, LaunchId, Choice),
        describe: impl FnOnce(&LaunchId) -> Result<Description, String>,
        driver: impl Fn(Call) -> u64,
    ) -> Result<(), i32> {
        let (ledger, start_ns) = (&process.ledger, (process.host.now_ns)());
        let plainly = || info::check(driver(launch.call) as i32);
        let count = ledger.counter(key("number of typical launches"), || ());
        if count.is_none_or(|count| count.fetch_add(1, SeqCst) >= MAX_LAUNCHES) {
            return plainly();
        }
        let mut description = describe(&id);
        let lacks_contents =
            description.as_ref().ok().and_then(|it| self.reserve(ledger, &choice, it.bytes()).err());
        if let (Ok(description), Some(_)) = (&mut description, &lacks_contents) {
            if choice.has_contents {
                return plainly();
            }
            description.reads.clear();
            let filled = description.file.arguments.iter_mut().filter(|it| matches!(it.data, Data::File(_)));
            filled.for_each(|argument| argument.data = Data::NoInit);
        }
        let time_ns = (process.host.now_ns)();
        // SAFETY: the caller's promise. The driver has accepted the launch by the time that it is asked about.
        unsafe {
            let purpose = Purpose::Chosen;
            match description
                .and_then(|it| Saver::new(api, process, gates, launch, (id.clone(), purpose), it))
            {
                Ok(saver) => saver.enqueue(&driver)?,
                Err(reason) => {
                    plainly()?;
                    ledger.note(&id, Some(purpose), CaptureStatus::Refused(reason));
                }
            }
            let device: cl::cl_device_id =
                queues::ask(api, launch.queue, cl::CL_QUEUE_DEVICE).unwrap_or_default();
            let query = cl::CL_KERNEL_PRIVATE_MEM_SIZE;
            let private =
                info::value(|n, v, r| api.clGetKernelWorkGroupInfo(launch.kernel, device, query, n, v, r));
            ledger.write(&Note::Typical(Typical {
                launch: id,
                pid: std::process::id(),
                time_ns,
                lacks_contents,
                private_memory_bytes: private.ok(),
                driver: driver_file(api, device),
            }));
        }
        ledger.write(&Note::Saving([start_ns, (process.host.now_ns)()]));
        Ok(())
    }
}

/// The library that holds the table of functions which an installable driver puts first in each of its objects.
///
/// # Safety
/// `device` must be null or one of `api`'s.
unsafe fn driver_file(api: &Dispatch, device: cl::cl_device_id) -> Option<PathBuf> {
    // SAFETY: the caller's promise. The table is read only if the platform says that it is installable.
    unsafe {
        let platform =
            info::value(|n, v, r| api.clGetDeviceInfo(device, cl::CL_DEVICE_PLATFORM, n, v, r)).ok()?;
        let extensions =
            info::text(|n, v, r| api.clGetPlatformInfo(platform, cl::CL_PLATFORM_EXTENSIONS, n, v, r));
        extensions.ok()?.split_whitespace().find(|&name| name == "cl_khr_icd")?;
        std::path::absolute(library_at(device.cast::<*const c_void>().read())?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::{BYTES_FOR_REPEATS, Choice, Chooser};
    use crate::ledger::Ledger;

    #[test]
    fn the_budget_holds_over_processes_and_keeps_half_for_frequent_shapes() {
        const GIB: u64 = 1 << 30;
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::create(folder.path()).unwrap();
        let reserve = |is_first, has_contents, bytes| {
            Chooser::new(4 * GIB).reserve(&ledger, &Choice { shape: 1, is_first, has_contents }, bytes)
        };
        assert!(reserve(true, false, 2 * GIB + 1).unwrap_err().contains("limit for one launch is 2048 MiB"));
        assert!(reserve(true, false, GIB).is_ok());
        assert!(reserve(false, true, BYTES_FOR_REPEATS + GIB / 2).is_err(), "a costly repeat");
        assert!(reserve(true, false, GIB).is_ok());
        assert!(reserve(true, false, 1).is_err());
        assert!(reserve(false, false, 2 * GIB).is_ok());
        assert!(reserve(false, false, 1).unwrap_err().contains("4096 MiB"));
    }
}
