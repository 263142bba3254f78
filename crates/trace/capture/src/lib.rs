//! Saves a running program's launches as `.sim` files.
//!
//! The agent shows a [`Capturer`] each call that succeeds, and lets it make each launch. A launch that is wanted
//! is preceded by reads of its memory, which wait for what it waits for, and is itself held back until the
//! files are written. So nothing blocks, the data are those that the kernel starts with, and a kernel that
//! crashes or hangs has been saved by then.

mod describe;
mod handover;
mod ledger;
mod objects;
mod reader;
mod sources;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clscope_loader::info;
use clscope_opencl::{self as cl, Dispatch, Function, MAX_PARAMS};
use handover::Handover;
pub use ledger::{Fate, Ledger};
use objects::Objects;

type Args = [u64; MAX_PARAMS];

/// Which launches to save, and where.
pub struct Request {
    pub kernels: glob::Pattern,
    /// Each kernel's launches are numbered from 1, across all processes.
    pub launches: RangeInclusive<u64>,
    pub folder: PathBuf,
    pub ledger: Ledger,
}

/// The state of one process's capture.
pub struct Capturer {
    request: Request,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    objects: Objects,
    /// By the kernel's name.
    counts: HashMap<String, Count>,
}

#[derive(Default)]
struct Count {
    /// No more of its launches are wanted.
    is_over: bool,
    /// Numbers that went to launches which the driver then rejected.
    spare: Vec<u64>,
}

impl Capturer {
    pub fn new(request: Request) -> Self {
        Self { request, state: Mutex::default() }
    }

    /// Whether calls of `function` must be made through [`launch`](Self::launch).
    pub fn launches(function: Function) -> bool {
        matches!(function, Function::clEnqueueNDRangeKernel | Function::clEnqueueTask)
    }

    /// Takes note of a call.
    ///
    /// # Safety
    /// The driver must have accepted `args` and returned `result`.
    pub unsafe fn observe(&self, api: &Dispatch, function: Function, args: &Args, result: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            if function == Function::clCommandNDRangeKernelKHR
                && let Some(name) =
                    kernel_name(api, args[3]).filter(|name| self.request.kernels.matches(name))
            {
                let reason = "a launch in a command buffer cannot be captured; enqueue the kernel directly";
                self.request.ledger.note(&name, &Fate::Refused(reason.to_owned()));
            }
            self.state().objects.observe(function, args, result);
        }
    }

    /// Makes a launch with `call`, and saves it if it is wanted. It gives the call's status.
    ///
    /// # Safety
    /// `args` must be the program's arguments to `function`. The wait list among them must be readable.
    pub unsafe fn launch(
        &'static self,
        api: &'static Dispatch,
        function: Function,
        args: &Args,
        call: impl Fn(&Args) -> i32,
    ) -> i32 {
        // SAFETY: the caller's promise.
        unsafe {
            let is_known = self.state().objects.kernel(args[1]).is_some();
            let name = is_known.then(|| kernel_name(api, args[1])).flatten();
            let Some((number, name)) = name.and_then(|name| Some((self.claim(&name)?, name))) else {
                return call(args);
            };
            let stem = format!("{name}-{number}");

            let kernel = self.state().objects.snapshot(args[1]);
            let described = self.request.launches.contains(&number).then(|| {
                let launch = describe::launch(api, &kernel?, &name, &stem)?;
                Handover::start(api, &self.request, launch, function, args)
            });
            let status = match &described {
                Some(Ok(handover)) => handover.launch(args, call),
                _ => call(args),
            };
            match described {
                _ if status != cl::CL_SUCCESS => {
                    self.state().counts.entry(name).or_default().spare.push(number)
                }
                Some(Err(reason)) => self.request.ledger.note(&stem, &Fate::Refused(reason)),
                _ => {}
            }
            status
        }
    }

    /// The number of this launch of the kernel `name`, while any may still be wanted.
    fn claim(&self, name: &str) -> Option<u64> {
        let mut state = self.state();
        let count = state.counts.entry(name.to_owned()).or_default();
        if let Some(number) = count.spare.pop() {
            return Some(number);
        }
        // A kernel that does not match is counted once, so that the user can be told its name.
        let number = (!count.is_over).then(|| self.request.ledger.count(name))?;
        let is_wanted = self.request.kernels.matches(name);
        count.is_over = !is_wanted || number.is_none_or(|number| number >= *self.request.launches.end());
        number.filter(|_| is_wanted)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

unsafe fn kernel_name(api: &Dispatch, kernel: u64) -> Option<String> {
    // SAFETY: the caller vouches for the kernel, and `info` passes buffers of the size that it states.
    let name = info::text(|n, v, r| unsafe {
        api.clGetKernelInfo(kernel as _, cl::CL_KERNEL_FUNCTION_NAME, n, v, r)
    });
    // The name becomes part of a file's.
    name.ok().filter(|name| !name.is_empty() && !name.contains(['/', '\n', '\t']))
}
