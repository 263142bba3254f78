//! References to OpenCL's events that are released when they are dropped.

use std::ptr::null_mut;

use clscope_loader::info;
use clscope_opencl::{self as cl, Dispatch};

pub struct Event {
    api: &'static Dispatch,
    pub handle: cl::cl_event,
}

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    /// # Safety
    /// `handle` must be an event of `api`, with a reference that is the caller's.
    pub unsafe fn adopt(api: &'static Dispatch, handle: cl::cl_event) -> Self {
        Self { api, handle }
    }

    /// The event of the command that `enqueue` makes.
    ///
    /// # Safety
    /// If `enqueue` succeeds, it must have stored an event of `api`, with a reference that is the caller's.
    pub unsafe fn of(
        api: &'static Dispatch,
        enqueue: impl FnOnce(*mut cl::cl_event) -> i32,
    ) -> Result<Self, i32> {
        let mut handle = null_mut();
        info::check(enqueue(&raw mut handle)).map(|()| Self { api, handle })
    }

    /// A command that completes after `events` do. With none, it waits for all that `queue` holds.
    ///
    /// # Safety
    /// The queue and the events must be alive.
    pub unsafe fn marker(
        api: &'static Dispatch,
        queue: cl::cl_command_queue,
        events: &[cl::cl_event],
    ) -> Result<Self, i32> {
        let (count, list) = wait_list(events);
        // SAFETY: the caller's promise.
        unsafe { Self::of(api, |event| api.clEnqueueMarkerWithWaitList(queue, count, list, event)) }
    }

    /// # Safety
    /// `context` must be alive.
    pub unsafe fn user(api: &'static Dispatch, context: cl::cl_context) -> Result<Self, i32> {
        let mut status = cl::CL_SUCCESS;
        // SAFETY: the caller's promise.
        let handle = unsafe { api.clCreateUserEvent(context, &raw mut status) };
        info::check(status).map(|()| Self { api, handle })
    }

    /// The execution status. A driver that cannot tell it has failed, so its error takes the place.
    pub fn status(&self) -> i32 {
        // SAFETY: the event is alive, and `info` passes a buffer of the size that it states.
        let status = info::value(|n, v, r| unsafe {
            self.api.clGetEventInfo(self.handle, cl::CL_EVENT_COMMAND_EXECUTION_STATUS, n, v, r)
        });
        status.unwrap_or_else(|error| error)
    }

    /// Completes a user event.
    pub fn complete(&self) {
        // SAFETY: the event is alive.
        unsafe { self.api.clSetUserEventStatus(self.handle, cl::CL_COMPLETE) };
    }

    /// A further reference, for the program.
    pub fn share(&self) -> cl::cl_event {
        // SAFETY: the event is alive.
        unsafe { self.api.clRetainEvent(self.handle) };
        self.handle
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this reference is ours.
        unsafe { self.api.clReleaseEvent(self.handle) };
    }
}

/// The two arguments of a wait list. An empty one must be a null pointer.
pub fn wait_list(events: &[cl::cl_event]) -> (u32, *const cl::cl_event) {
    (events.len() as u32, if events.is_empty() { std::ptr::null() } else { events.as_ptr() })
}
