//! Times commands on their devices.
//!
//! Every queue is made with profiling on, and every command gets an event, which the agent holds until the
//! command is found finished. It looks after the program's own waits, and never waits itself. [`disguise`] keeps
//! the program from telling.

mod disguise;
mod queue;

use std::sync::atomic::{AtomicBool, Ordering};

use clscope_loader::info;
use clscope_opencl::{self as cl, Class, Dispatch, Function};
use clscope_record::{DeviceFacts, Note};
pub use disguise::{call_in_disguise, disguises};
pub use queue::Queues;
use queue::{Queue, Sweep};

use crate::passage::{Outcome, Passage};
use crate::process;
use crate::session::{self, guarded};
use crate::thread::Inside;

/// Whether a profile has anything to do at a call of `function`, other than an enqueue.
pub fn concerns(function: Function) -> bool {
    use Function::{clReleaseCommandQueue, clReleaseContext, clRetainCommandQueue};
    disguises(function) || matches!(function, clRetainCommandQueue | clReleaseCommandQueue | clReleaseContext)
}

fn queues() -> &'static Queues {
    &process::current().queues
}

/// Before `clFinish`, how many commands the queue has had. They will all have finished when it returns.
#[inline(always)]
pub fn before<const ID: u16>(passage: &Passage<ID>) -> Option<u64> {
    let is_finish = passage.function() == Function::clFinish && passage.session.run.options().profile;
    is_finish.then(|| queues().get(passage.args[0]).map(Queue::commands_so_far))?
}

/// A command whose event the agent has taken.
#[derive(Clone, Copy)]
pub struct Followed {
    pub id: u64,
    /// Its queue now holds enough events to be swept.
    is_crowded: bool,
}

/// Takes hold of the event of the command that a call has enqueued, and gives the command its id.
#[inline(always)]
pub fn follow<const ID: u16>(passage: &mut Passage<ID>, outcome: &Outcome) -> Option<Followed> {
    let (api, event) = (passage.route.api, Some(outcome.event).filter(|&event| event != 0)?);
    let id = passage.inside.writer(passage.session)?.stream.new_command_id();
    let is_the_programs = passage.args[passage.shape().event?] != 0;
    let mut is_crowded = false;
    // SAFETY: the driver has just made the event.
    unsafe {
        let queue = match passage.function() {
            Function::clEnqueueCommandBufferKHR => queue_of(api, event),
            _ => queues().get(passage.args[0]),
        };
        match queue {
            Some(queue) if !is_the_programs || api.clRetainEvent(event as _) == cl::CL_SUCCESS => {
                is_crowded = queue.push(event, id)
            }
            None if !is_the_programs => _ = api.clReleaseEvent(event as _),
            _ => {}
        }
    }
    Some(Followed { id, is_crowded })
}

/// Collects what a call has shown to be finished, and keeps track of queues.
#[inline(always)]
pub fn after<const ID: u16>(
    passage: &mut Passage<ID>,
    outcome: &Outcome,
    finished: Option<u64>,
    command: Option<Followed>,
) {
    let (function, shape) = (passage.function(), passage.shape());
    let Passage { session, route, args, inside } = passage;
    let has_waited = outcome.status == cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    if !session.run.options().profile || outcome.status != cl::CL_SUCCESS && !has_waited {
        return;
    }
    let mut sweep = |queue: Option<&'static Queue>, how| {
        queue.into_iter().for_each(|queue| queue.sweep(session, inside, how))
    };
    // SAFETY: the driver has accepted the arguments.
    unsafe {
        match function {
            Function::clFinish => sweep(queues().get(args[0]), Sweep::Finished(finished.unwrap_or(0))),
            Function::clWaitForEvents => {
                let mut last = None;
                for &event in std::slice::from_raw_parts(args[1] as *const u64, args[0] as usize) {
                    let queue = queue_of(route.api, event);
                    if last.replace(queue.map(std::ptr::from_ref)) != Some(queue.map(std::ptr::from_ref)) {
                        sweep(queue, Sweep::Front);
                    }
                }
            }
            Function::clGetEventInfo if args[1] == u64::from(cl::CL_EVENT_COMMAND_EXECUTION_STATUS) => {
                let has_finished =
                    (args[3] as *const i32).as_ref().is_some_and(|&status| status <= cl::CL_COMPLETE);
                sweep(has_finished.then(|| queue_of(route.api, args[0])).flatten(), Sweep::Front);
            }
            Function::clRetainCommandQueue => queues().retain(args[0]),
            Function::clReleaseCommandQueue | Function::clReleaseContext => {
                queues().release(args[0]);
                queues().take_released().into_iter().for_each(|queue| sweep(Some(queue), Sweep::Released));
            }
            Function::clEnqueueCommandBufferKHR => {
                queues().all().into_iter().for_each(|queue| sweep(Some(queue), Sweep::IfCrowded))
            }
            function if function.is(Class::ENQUEUE) => {
                if shape.blocking.is_some_and(|index| args[index] != 0) {
                    sweep(queues().get(args[0]), Sweep::Front);
                } else if command.is_some_and(|command| command.is_crowded) {
                    sweep(queues().get(args[0]), Sweep::IfCrowded);
                }
            }
            function if disguise::makes_queue(function) => {
                // Handlers run in reverse, so this one comes before those of the driver that has just started.
                static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
                if !IS_REGISTERED.swap(true, Ordering::Relaxed) {
                    libc::atexit(collect_at_exit);
                }
                if queues().is_new_device(args[1]) {
                    let note = Note::Device(describe(route.api, args[1] as _));
                    inside.writer(session).into_iter().for_each(|writer| writer.note(&note));
                }
            }
            _ => {}
        }
    }
}

/// Records the commands that have finished by now.
pub fn collect_now() {
    collect_all(Sweep::Whole);
}

/// Does not run if `exit` was called inside a call or from a signal's handler there, when the driver's locks may be held.
pub extern "C" fn collect_at_exit() {
    collect_all(Sweep::Last);
}

fn collect_all(how: Sweep) {
    if let (Some(session), Some(mut inside)) = (session::get(), Inside::enter()) {
        guarded(session, || {
            queues().all().into_iter().for_each(|queue| queue.sweep(session, &mut inside, how))
        });
    }
}

/// # Safety
/// The driver must be able to take `event`.
unsafe fn queue_of(api: &Dispatch, event: u64) -> Option<&'static Queue> {
    // SAFETY: the caller's promise; `info` passes buffers of the size that it states.
    queues().get(
        info::value(|n, v, r| unsafe { api.clGetEventInfo(event as _, cl::CL_EVENT_COMMAND_QUEUE, n, v, r) })
            .ok()?,
    )
}

unsafe fn describe(api: &Dispatch, device: cl::cl_device_id) -> DeviceFacts {
    // SAFETY: the caller vouches for the device, and `info` passes buffers of the size that it states.
    unsafe {
        let ask = |name| move |n, v, r| api.clGetDeviceInfo(device, name, n, v, r);
        let platform = info::value(ask(cl::CL_DEVICE_PLATFORM));
        let platform = platform.and_then(|platform| {
            info::text(|n, v, r| api.clGetPlatformInfo(platform, cl::CL_PLATFORM_NAME, n, v, r))
        });
        DeviceFacts {
            handle: device as u64,
            name: info::text(ask(cl::CL_DEVICE_NAME)).unwrap_or_default(),
            vendor: info::text(ask(cl::CL_DEVICE_VENDOR)).unwrap_or_default(),
            driver: info::text(ask(cl::CL_DRIVER_VERSION)).unwrap_or_default(),
            platform: platform.unwrap_or_default(),
            kind: info::value(ask(cl::CL_DEVICE_TYPE)).unwrap_or(0),
            compute_units: info::value(ask(cl::CL_DEVICE_MAX_COMPUTE_UNITS)).unwrap_or(0),
            max_work_group_size: info::value(ask(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)).unwrap_or(0),
            global_memory_bytes: info::value(ask(cl::CL_DEVICE_GLOBAL_MEM_SIZE)).unwrap_or(0),
            timer_resolution_ns: info::value(ask(cl::CL_DEVICE_PROFILING_TIMER_RESOLUTION)).unwrap_or(0),
        }
    }
}
