//! Takes the program's calls from the agent, and decides which launches are saved.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use clscope_loader::info;
use clscope_opencl::{self as cl, Call, Class, Dispatch, Function, MAX_PARAMS, ObjectKind, Type, Word};

use crate::describe::{self, Description};
use crate::ffi::lock;
use crate::gate::Gates;
use crate::launch::Launch;
use crate::ledger::{CaptureStatus, LaunchId, Ledger, Purpose, key};
use crate::numbering::{Claim, Numbering};
use crate::objects::{FinishedCall, Objects};
use crate::process::{Host, Process};
use crate::process_state::{LaunchKey, ProcessState};
use crate::program::Program;
use crate::request::{Contents, Launches, Request};
use crate::saver::Saver;
use crate::typical::Chooser;
use crate::watch::{Progress, Watch};
use crate::watchdog::Watchdog;

type Args = [u64; MAX_PARAMS];

const LONGEST_WAIT_TO_FREE: Duration = Duration::from_secs(10);

/// The state of one process's capture.
pub struct Capturer {
    process: Process,
    objects: Mutex<Objects>,
    numbering: Numbering,
    gates: Gates,
    /// It is there if typical launches are asked for.
    chooser: Option<Chooser>,
    watchdog: Watchdog,
    first_launch: Once,
}

/// A launch's number among the kernels of its name, and among those of its program if that matters.
struct Numbers {
    by_name: Claim,
    by_program: Option<Claim>,
}

impl Capturer {
    pub fn new(request: Request, ledger: Ledger, host: Host) -> Self {
        let (objects, numbering, gates, watchdog) = Default::default();
        let chooser = match request.launches {
            Launches::Typical { max_bytes } => Some(Chooser::new(max_bytes)),
            _ => None,
        };
        let process = Process::new(request, ledger, host);
        Self { process, objects, numbering, gates, chooser, watchdog, first_launch: Once::new() }
    }

    /// Whether calls of `function` must be made through [`launch`](Self::launch).
    pub fn launches(function: Function) -> bool {
        matches!(function, Function::clEnqueueNDRangeKernel | Function::clEnqueueTask)
    }

    /// Whether calls of `function` must be made through [`free`](Self::free).
    pub fn frees(function: Function) -> bool {
        matches!(function, Function::clMemFreeINTEL | Function::clMemBlockingFreeINTEL)
    }

    /// Makes a call that frees USM through `driver`, once no launch that is being saved can read that memory. If such
    /// a launch may be waiting for the program, this returns at once, and `later` makes the call after another one.
    pub fn free(
        &self,
        (api, function): (&'static Dispatch, Function),
        &[context, start, ..]: &Args,
        driver: impl FnOnce() -> u64,
        later: impl FnOnce() + Send + 'static,
    ) -> u64 {
        let mut objects = lock(&self.objects);
        let hold = objects.allocations.forget_usm(context, start);
        // The blocking call is also the program's own wait for the launches that use the memory.
        let can_wait =
            function == Function::clMemBlockingFreeINTEL || !objects.allocations.may_be_held_by_the_program();
        drop(objects);
        let limit = if can_wait { LONGEST_WAIT_TO_FREE } else { Duration::ZERO };
        let Some(hold) = hold.filter(|hold| !hold.outlasts_the_others(limit)) else { return driver() };
        // SAFETY: the context has an allocation, so it is alive. It is kept so until that is freed.
        unsafe { api.clRetainContext(context as cl::cl_context) };
        let free = move || {
            later();
            // SAFETY: as above.
            unsafe { api.clReleaseContext(context as cl::cl_context) };
        };
        lock(&self.objects).allocations.postpone(hold, Box::new(free));
        cl::CL_SUCCESS.to_word()
    }

    /// Whether all other calls must be made through [`call`](Self::call).
    pub fn saves_results(&self) -> bool {
        self.process.request.contents == Contents::InputsAndResults
    }

    /// Lets the launches that are still queued be saved. It must run before the driver's own exit handlers.
    pub fn at_exit(&self) {
        self.watchdog.at_exit(&self.process);
        (self.process.host.unobserved)(&mut || self.gates.abandon_all());
    }

    /// Takes note of a call.
    ///
    /// # Safety
    /// The driver must have accepted it.
    pub unsafe fn observe(&self, api: &Dispatch, call: &FinishedCall) {
        // SAFETY: the caller's promise.
        unsafe {
            if let Call::clCommandNDRangeKernelKHR { kernel, .. } = Call::new(call.function, call.args) {
                if let Some(kernel) = lock(&self.objects).kernel(kernel) {
                    kernel.program.has_run.store(true, SeqCst);
                }
                if let Some(name) = kernel_name(api, kernel) {
                    self.refuse_uncounted(
                        name,
                        "a launch in a command buffer cannot be captured; enqueue the kernel directly",
                    );
                }
            }
            if let Call::clSetUserEventStatus { execution_status: ..0, .. } =
                Call::new(call.function, call.args)
            {
                self.gates.abandon_failed();
            }
            let mut objects = lock(&self.objects);
            objects.observe(api, call);
            let due = objects.allocations.take_due();
            drop(objects);
            due.into_iter().for_each(|free| free());
        }
    }

    /// Makes any call but a launch through `driver`, and gives its result.
    ///
    /// # Safety
    /// `args` must be the program's arguments to `function`, and `driver` must pass them to `api`.
    pub unsafe fn call(
        &self,
        api: &'static Dispatch,
        function: Function,
        args: &Args,
        driver: impl Fn(&Args) -> u64,
    ) -> u64 {
        let Process { queues, enqueue_lock, proxy_events, watch, .. } = &self.process;
        let makes_queue = function.row().returns == Some(Type::Object(ObjectKind::Queue));
        let waits =
            function.is(Class::WAIT) || function.blocking_param().is_some_and(|flag| args[flag] as u32 != 0);
        // SAFETY: the caller's promise.
        let call = unsafe { Call::new(function, args) };
        queues.before(call);
        if function.is(Class::ENQUEUE) {
            // SAFETY: the caller's promise.
            unsafe { queues.note_wait_list(function, args) };
        }
        let result = {
            let _inside = (function.is(Class::ENQUEUE) || makes_queue).then(|| enqueue_lock.enter());
            let is_with_device = function.is(Class::ENQUEUE | Class::WAIT) || function == Function::clFlush;
            let _in_call = watch.get().filter(|_| is_with_device).map(|watch| watch.state.enter_call());
            // SAFETY: the caller's promise. A queue that the driver has just returned is alive.
            unsafe {
                let result = proxy_events.call(call, |call| driver(&call.args()));
                if makes_queue && result != 0 {
                    queues.add(api, result as _);
                }
                result
            }
        };
        queues.after(call, result);
        // Some drivers keep a buffer for as long as the event of a launch that used it.
        let frees_memory = matches!(function, Function::clReleaseMemObject | Function::clReleaseContext);
        if let Some(watch) = watch.get().filter(|_| waits || frees_memory) {
            if waits && function.row().returns == Some(Type::Status) && result as i32 != cl::CL_SUCCESS {
                self.process.add_last_events();
            }
            self.process.poll_launches();
            watch.release_ended();
        }
        result
    }

    /// Makes a launch through `driver`, and saves it if it is wanted. It gives the call's result.
    ///
    /// # Safety
    /// `args` must be the program's arguments to `function`, and `driver` must pass them to `api`. The wait list among
    /// them must be readable.
    pub unsafe fn launch(
        &'static self,
        api: &'static Dispatch,
        function: Function,
        args: &Args,
        driver: impl Fn(&Args) -> u64,
    ) -> u64 {
        // SAFETY: the caller's promise. A kernel that is known here is alive, as is one that the driver has accepted.
        unsafe {
            // The driver rejects a wait list that lacks its events or its count, and must see it unchanged.
            let launch = Launch::new(Call::new(function, args))
                .filter(|it| (it.wait_count == 0) == it.wait_list.is_null());
            let Some(launch) = launch else { return driver(args) };
            self.process.queues.note_wait_list(function, args);
            let program = lock(&self.objects).kernel(launch.kernel).map(|kernel| kernel.program.clone());
            let known = program.and_then(|program| {
                let name = kernel_name(api, launch.kernel)?;
                Some((self.number(&name, &program)?, name, program))
            });
            let Some((numbers, kernel, program)) = known else {
                let result = driver(args);
                if result == cl::CL_SUCCESS.to_word() {
                    let name = kernel_name(api, launch.kernel).unwrap_or_else(|| "?".to_owned());
                    self.refuse_uncounted(
                        name,
                        "clscope did not see the kernel being made, or has no room to count it",
                    );
                }
                return result;
            };

            let id = LaunchId { kernel, number: numbers.by_name.number };
            let watch = self.watch();
            let _in_call = watch.map(|watch| watch.state.enter_call());
            watch.inspect(|watch| watch.state.set_enqueuing(Some(LaunchKey::new(&id.kernel, id.number))));
            let purpose = self.purpose(&id.kernel, &numbers);
            let chooser = self.chooser.as_ref().filter(|_| (self.process.host.is_timing)());
            let chosen =
                chooser.and_then(|it| Some((it, it.choose(api, &launch, &id, fingerprint(&program))?)));
            let driver = |call: Call| driver(&call.args());
            let enqueued = match chosen {
                Some((chooser, choice)) => {
                    let describe = |id: &LaunchId| self.describe(api, &launch, id);
                    chooser.enqueue((api, &self.process, &self.gates), (launch, id, choice), describe, driver)
                }
                None => self.enqueue(api, launch, id, purpose, driver),
            };
            if let Some(watch) = watch {
                watch.state.set_enqueuing(None);
                watch.release_ended();
                self.watchdog.wake(&self.process, watch);
            }
            match enqueued {
                Ok(()) => program.has_run.store(true, SeqCst),
                Err(_) => [Some(numbers.by_name), numbers.by_program]
                    .into_iter()
                    .flatten()
                    .for_each(|claim| self.numbering.give_back(&self.process.ledger, claim)),
            }
            enqueued.err().unwrap_or(cl::CL_SUCCESS).to_word()
        }
    }

    /// # Safety
    /// As for [`launch`](Self::launch). The kernel must be alive.
    unsafe fn enqueue(
        &'static self,
        api: &'static Dispatch,
        launch: Launch,
        id: LaunchId,
        purpose: Option<Purpose>,
        driver: impl Fn(Call) -> u64,
    ) -> Result<(), i32> {
        let process = &self.process;
        // SAFETY: the caller's promise.
        unsafe {
            let saver = purpose.map(|purpose| {
                let describe = || self.describe(api, &launch, &id);
                let description = match purpose {
                    Purpose::Standby => {
                        self.process.standby.afford(describe).ok_or("there is no time to save it")?
                    }
                    Purpose::Chosen | Purpose::Screening => describe()?,
                };
                Saver::new(api, process, &self.gates, launch, (id.clone(), purpose), description)
            });
            let refusal = match saver {
                Some(Ok(saver)) => return saver.enqueue(driver),
                Some(Err(reason)) if purpose != Some(Purpose::Standby) => Some(reason),
                _ => None,
            };

            let _inside = process.enqueue_lock.enter();
            let watch = process.watch.get().map(|watch| (watch, launch.place(api)));
            let event =
                if watch.is_some_and(|(watch, place)| !launch.event.is_null() || watch.needs_event(place)) {
                    Some(launch.enqueue(api, driver)?)
                } else {
                    info::check(driver(launch.call) as i32).map(|()| None)?
                };
            if let Some(reason) = refusal {
                process.ledger.note(&id, purpose, CaptureStatus::Refused(reason));
            }
            event.iter().for_each(|event| launch.give_event(|| event.share()));
            if let Some((watch, place)) = watch {
                watch.add(id, place, event.map(Arc::new), Progress::Unknown);
            }
            Ok(())
        }
    }

    /// # Safety
    /// The launch's kernel must be alive.
    unsafe fn describe(&self, api: &Dispatch, launch: &Launch, id: &LaunchId) -> Result<Description, String> {
        // SAFETY: the caller's promise, and the snapshot has only objects that are alive.
        unsafe {
            let snapshot = lock(&self.objects).snapshot(api, launch.kernel)?;
            describe::launch(api, launch.kernel, &snapshot, &id.kernel, &id.stem())
        }
    }

    fn number(&self, name: &str, program: &Program) -> Option<Numbers> {
        let Process { request, ledger, .. } = &self.process;
        let by_name = self.numbering.by_name(ledger, name)?;
        let by_program = (request.launches == Launches::Doubling)
            .then(|| self.numbering.by_program(ledger, name, fingerprint(program)));
        Some(Numbers { by_name, by_program: by_program.flatten() })
    }

    /// Why this launch of `kernel` is to be saved, if it is.
    fn purpose(&self, kernel: &str, numbers: &Numbers) -> Option<Purpose> {
        let Process { request, ledger, .. } = &self.process;
        let is_chosen = match &request.launches {
            Launches::Range(range) => range.contains(&numbers.by_name.number),
            Launches::Typical { .. } => false,
            Launches::Doubling => numbers
                .by_program
                .iter()
                .chain([&numbers.by_name])
                .any(|claim| claim.number.is_power_of_two()),
        };
        let is_wanted = !ledger.is_stopped() && request.wants(kernel);
        match request.supervision {
            _ if is_wanted && is_chosen => Some(Purpose::Chosen),
            Some(supervision) if is_wanted && supervision.screens_the_rest => Some(Purpose::Screening),
            Some(_) if self.process.standby.has_time_left() => Some(Purpose::Standby),
            _ => None,
        }
    }

    /// The watch over this process's launches, if it is supervised.
    fn watch(&self) -> Option<&Watch> {
        let Process { request, ledger, watch, .. } = &self.process;
        request.supervision?;
        self.first_launch.call_once(|| match ProcessState::create(ledger) {
            Ok(state) => _ = watch.set(Watch::new(state)),
            Err(_) => ledger.count_lost_note(),
        });
        watch.get()
    }

    fn refuse_uncounted(&self, kernel: String, reason: &str) {
        let Process { request, ledger, .. } = &self.process;
        if request.wants(&kernel) {
            let status = CaptureStatus::Refused(reason.to_owned());
            ledger.note(&LaunchId { kernel, number: 0 }, Some(Purpose::Chosen), status);
        }
    }
}

/// A number that is the same for programs with the same sources and options.
fn fingerprint(program: &Program) -> u64 {
    program.sources().unwrap_or_default().iter().fold(0, |others, source| key((others, source.fingerprint())))
}

/// # Safety
/// `kernel` must be alive.
unsafe fn kernel_name(api: &Dispatch, kernel: cl::cl_kernel) -> Option<String> {
    // SAFETY: the caller vouches for the kernel, and `info` passes buffers of the size that it states.
    let name =
        info::text(|n, v, r| unsafe { api.clGetKernelInfo(kernel, cl::CL_KERNEL_FUNCTION_NAME, n, v, r) });
    name.ok().filter(|name| !name.is_empty())
}
