//! Lets a launch run alone among the queues of its context, so that its results are those of that launch only.
//!
//! The launch's reads wait for a marker in every other queue, and a barrier in each of those waits until the results
//! are saved. Each such wait leads from a later command to an earlier one, so it can cause a deadlock only if an
//! earlier command waits for the host. While one may, as with a user event that is not set yet, nothing is isolated.

use std::collections::{HashMap, HashSet};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, Weak};

use clscope_loader::info::{self, Plain};
use clscope_opencl::{self as cl, Call, Dispatch, Function};

use crate::event::Event;
use crate::ffi::{array, lock};

/// A reference to a queue that is released when it is dropped.
pub struct Queue {
    api: &'static Dispatch,
    pub handle: cl::cl_command_queue,
}

impl Queue {
    /// # Safety
    /// `handle` must be a queue of `api`, and be alive.
    pub unsafe fn retain(api: &'static Dispatch, handle: cl::cl_command_queue) -> Self {
        // SAFETY: the caller's promise.
        unsafe { api.clRetainCommandQueue(handle) };
        Self { api, handle }
    }

    pub fn flush(&self) {
        // SAFETY: the queue is alive.
        unsafe { self.api.clFlush(self.handle) };
    }

    /// A command that ends when all that the queue holds now has.
    fn mark(&self) -> Result<Event, i32> {
        // SAFETY: the queue is alive.
        unsafe { Event::marker(self.api, self.handle, &[]) }.inspect(|_| self.flush())
    }

    /// Makes every later command wait for `event`.
    fn hold_until(&self, event: &Event) -> Result<(), i32> {
        // SAFETY: both objects are alive.
        info::check(unsafe {
            self.api.clEnqueueBarrierWithWaitList(self.handle, 1, &event.handle, null_mut())
        })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: this reference is ours.
        unsafe { self.api.clReleaseCommandQueue(self.handle) };
    }
}

/// A property of a queue.
///
/// # Safety
/// The driver must be able to tell whether `queue` is one.
pub unsafe fn ask<T: Plain>(api: &Dispatch, queue: cl::cl_command_queue, name: u32) -> Result<T, i32> {
    // SAFETY: the caller's promise, and `info` passes a buffer of the size that it states.
    info::value(|n, v, r| unsafe { api.clGetCommandQueueInfo(queue, name, n, v, r) })
}

struct Known {
    api: &'static Dispatch,
    context: usize,
    is_in_order: bool,
    /// The program's references.
    references: u32,
}

/// The program's queues, and whether their commands may be waiting for the host.
#[derive(Default)]
pub struct Queues {
    live: Mutex<HashMap<usize, Known>>,
    /// For each context, the event that ends the isolation of its latest launch, until that is set.
    isolations: Mutex<HashMap<usize, Weak<Event>>>,
    user_events: Mutex<UserEvents>,
    /// The program uses some way in which a command can wait for the host without an event that says so.
    has_hidden_waits: AtomicBool,
    /// The errors to which the program has set user events.
    cancellations: Mutex<HashSet<i32>>,
    made: AtomicU64,
}

/// The program's user events that are not set.
#[derive(Default)]
struct UserEvents {
    unused: HashSet<usize>,
    /// A command has been given these to wait for.
    awaited: HashSet<usize>,
}

/// How far other commands are kept away from a launch.
#[derive(Clone, Copy, Default)]
pub enum Isolation {
    #[default]
    None,
    /// There is no other queue, but one that is made later cannot be held back. `made` have been made so far.
    WhileNoQueueIsMade {
        made: u64,
    },
    Full,
}

/// The queues whose commands could run beside a launch.
pub struct OtherQueues<'a> {
    all: &'a Queues,
    context: usize,
    queues: Vec<Queue>,
    /// What the launch must wait for in order to be alone, if it can be.
    markers: Option<Vec<Event>>,
}

impl Queues {
    /// Takes note of a call that the driver has yet to see.
    pub fn before(&self, call: Call) {
        match call {
            // The queue is forgotten first, so that no other thread uses it once it is gone.
            Call::clReleaseCommandQueue { command_queue } => {
                let mut live = lock(&self.live);
                if let Some(queue) = live.get_mut(&(command_queue as usize)) {
                    queue.references -= 1;
                    if queue.references == 0 {
                        live.remove(&(command_queue as usize));
                    }
                }
            }
            Call::clSetUserEventStatus { execution_status: status @ ..0, .. } => {
                lock(&self.cancellations).insert(status);
            }
            Call::clEnqueueNativeKernel { .. } | Call::clEnqueueWaitSemaphoresKHR { .. } => {
                self.has_hidden_waits.store(true, SeqCst);
            }
            Call::clSVMAlloc { flags, .. } if flags & cl::CL_MEM_SVM_ATOMICS != 0 => {
                self.has_hidden_waits.store(true, SeqCst);
            }
            _ => {}
        }
    }

    /// Takes note of the events that a command is about to wait for.
    ///
    /// # Safety
    /// `args` must be the program's arguments to `function`.
    pub unsafe fn note_wait_list(&self, function: Function, args: &[u64]) {
        let mut events = lock(&self.user_events);
        if !events.unused.is_empty()
            && let Some(list) = function.param("event_wait_list").or_else(|| function.param("event_list"))
        {
            // SAFETY: the caller's promise. Every wait list follows its length.
            for event in unsafe { array(args[list] as *const usize, args[list - 1] as u32 as usize) } {
                if events.unused.remove(&event) {
                    events.awaited.insert(event);
                }
            }
        }
    }

    /// Takes note of a call that has returned `result`.
    pub fn after(&self, call: Call, result: u64) {
        let has_succeeded = result as i32 == cl::CL_SUCCESS;
        match call {
            Call::clRetainCommandQueue { command_queue } if has_succeeded => {
                lock(&self.live).entry(command_queue as usize).and_modify(|queue| queue.references += 1);
            }
            Call::clCreateUserEvent { .. } if result != 0 => {
                _ = lock(&self.user_events).unused.insert(result as usize)
            }
            Call::clSetUserEventStatus { event, .. } if has_succeeded => {
                let mut events = lock(&self.user_events);
                events.unused.remove(&(event as usize));
                events.awaited.remove(&(event as usize));
            }
            _ => {}
        }
    }

    /// Takes note of a new queue, and keeps it from disturbing a launch that is isolated now.
    ///
    /// # Safety
    /// `handle` must be a queue that `api` has just made.
    pub unsafe fn add(&self, api: &'static Dispatch, handle: cl::cl_command_queue) {
        // SAFETY: the caller's promise.
        unsafe {
            let context = ask::<usize>(api, handle, cl::CL_QUEUE_CONTEXT).unwrap_or(0);
            let properties = ask::<u64>(api, handle, cl::CL_QUEUE_PROPERTIES).unwrap_or(0);
            if properties & cl::CL_QUEUE_ON_DEVICE != 0 {
                return;
            }
            let is_in_order = properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
            lock(&self.live).insert(handle as usize, Known { api, context, is_in_order, references: 1 });
            self.made.fetch_add(1, SeqCst);
            let isolation = lock(&self.isolations).get(&context).and_then(Weak::upgrade);
            if let Some(end) = isolation {
                let _ = Queue::retain(api, handle).hold_until(&end);
            }
        }
    }

    /// Whether a command that has been enqueued may be waiting for something that the host has yet to do.
    pub fn may_wait_for_host(&self) -> bool {
        self.has_hidden_waits.load(SeqCst) || !lock(&self.user_events).awaited.is_empty()
    }

    /// Whether a command that has this `status` was made to fail on purpose, through a user event.
    pub fn is_cancellation(&self, status: i32) -> bool {
        // Some drivers pass the program's own error on, and PoCL gives -1.
        let passed_on = [cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -1];
        let errors = lock(&self.cancellations);
        errors.contains(&status) || !errors.is_empty() && passed_on.contains(&status)
    }

    /// Whether a launch that has just ended was alone.
    pub fn has_kept(&self, isolation: Isolation) -> bool {
        match isolation {
            Isolation::None => false,
            Isolation::WhileNoQueueIsMade { made } => made == self.made.load(SeqCst),
            Isolation::Full => true,
        }
    }

    /// The live queues for which `is_wanted` holds.
    fn select(&self, is_wanted: impl Fn(usize, &Known) -> bool) -> Vec<Queue> {
        let live = lock(&self.live);
        let wanted = live.iter().filter(|(handle, queue)| is_wanted(**handle, queue));
        // SAFETY: a queue leaves the table before the program's last release, and the table is locked.
        wanted.map(|(&handle, queue)| unsafe { Queue::retain(queue.api, handle as _) }).collect()
    }

    /// Enqueues a marker in `queue`, unless the program has released that.
    pub fn mark(&self, queue: usize) -> Option<Result<Event, i32>> {
        self.select(|handle, _| handle == queue).first().map(Queue::mark)
    }

    pub fn flush_all(&self) {
        self.select(|_, _| true).iter().for_each(Queue::flush);
    }

    /// Begins to isolate a launch that is about to be enqueued on `own`.
    pub fn other_queues(&self, context: cl::cl_context, own: cl::cl_command_queue) -> OtherQueues<'_> {
        let context = context as usize;
        let queues = self.select(|handle, queue| {
            queue.context == context && (handle != own as usize || !queue.is_in_order)
        });
        let can_be_alone = queues.is_empty() || !self.may_wait_for_host();
        let markers = can_be_alone.then(|| queues.iter().map(|queue| queue.mark().ok()).collect()).flatten();
        OtherQueues { all: self, context, queues, markers }
    }
}

impl OtherQueues<'_> {
    /// The events after which the other queues have nothing more to do.
    pub fn markers(&self) -> impl Iterator<Item = cl::cl_event> {
        self.markers.iter().flatten().map(|marker| marker.handle)
    }

    /// Makes the other queues' later commands wait for `end`.
    pub fn hold_until(&self, end: &Arc<Event>) -> Isolation {
        if self.markers.is_none() || self.queues.iter().any(|queue| queue.hold_until(end).is_err()) {
            Isolation::None
        } else if self.all.may_wait_for_host() {
            Isolation::WhileNoQueueIsMade { made: self.all.made.load(SeqCst) }
        } else {
            lock(&self.all.isolations).insert(self.context, Arc::downgrade(end));
            Isolation::Full
        }
    }
}
