//! A launch as the program enqueues it.

use clscope_loader::info;
use clscope_opencl::{self as cl, Call, Dispatch};
use clscope_simfile::SimFile;

use crate::event::{Event, wait_list};
use crate::ffi::array;
use crate::queues;
use crate::watch::Place;

/// A call of `clEnqueueNDRangeKernel` or `clEnqueueTask`.
#[derive(Clone, Copy)]
pub struct Launch {
    pub call: Call,
    pub queue: cl::cl_command_queue,
    pub kernel: cl::cl_kernel,
    pub wait_count: u32,
    pub wait_list: *const cl::cl_event,
    /// Where the program wants the launch's event, or null.
    pub event: *mut cl::cl_event,
}

impl Launch {
    pub fn new(call: Call) -> Option<Self> {
        let (Call::clEnqueueNDRangeKernel {
            command_queue,
            kernel,
            num_events_in_wait_list,
            event_wait_list,
            event,
            ..
        }
        | Call::clEnqueueTask { command_queue, kernel, num_events_in_wait_list, event_wait_list, event }) =
            call
        else {
            return None;
        };
        Some(Self {
            call,
            queue: command_queue,
            kernel,
            wait_count: num_events_in_wait_list,
            wait_list: event_wait_list,
            event,
        })
    }

    /// The same launch with another wait list, which must outlive the value.
    pub fn waiting_for(self, events: &[cl::cl_event]) -> Self {
        let (wait_count, wait_list) = wait_list(events);
        Self { wait_count, wait_list, ..self }
    }

    /// Makes the call through `driver`, and gives the launch's event.
    ///
    /// # Safety
    /// `driver` must pass the call to `api`.
    pub unsafe fn enqueue(&self, api: &'static Dispatch, driver: impl Fn(Call) -> u64) -> Result<Event, i32> {
        let with_event = |place| {
            let mut call = self.call;
            if let Call::clEnqueueNDRangeKernel { num_events_in_wait_list, event_wait_list, event, .. }
            | Call::clEnqueueTask { num_events_in_wait_list, event_wait_list, event, .. } = &mut call
            {
                (*num_events_in_wait_list, *event_wait_list, *event) =
                    (self.wait_count, self.wait_list, place);
            }
            driver(call) as i32
        };
        // SAFETY: the caller's promise.
        unsafe { Event::of(api, with_event) }
    }

    /// Gives the program the event that `make` returns, if it has asked for one.
    ///
    /// # Safety
    /// The driver must have accepted the launch.
    pub unsafe fn give_event(&self, make: impl FnOnce() -> cl::cl_event) {
        if !self.event.is_null() {
            // SAFETY: the driver would have written there.
            unsafe { self.event.write_unaligned(make()) };
        }
    }

    /// # Safety
    /// The driver must be able to tell whether the launch's queue is one.
    pub unsafe fn place(&self, api: &Dispatch) -> Place {
        // SAFETY: the caller's promise, and `info` passes a buffer of the size that it states.
        unsafe {
            let properties = queues::ask(api, self.queue, cl::CL_QUEUE_PROPERTIES).unwrap_or(0_u64);
            let kind = queues::ask(api, self.queue, cl::CL_QUEUE_DEVICE).and_then(|device| {
                info::value(|n, v, r| api.clGetDeviceInfo(device, cl::CL_DEVICE_TYPE, n, v, r))
            });
            Place {
                queue: self.queue as usize,
                is_in_order: properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
                is_on_cpu: kind.is_ok_and(|kind: u64| kind & cl::CL_DEVICE_TYPE_CPU != 0),
            }
        }
    }

    /// `file` with this launch's sizes and offset, unless it has no work-items.
    ///
    /// # Safety
    /// The driver must have accepted the launch.
    pub unsafe fn with_sizes(&self, file: SimFile) -> Option<SimFile> {
        let Call::clEnqueueNDRangeKernel {
            work_dim,
            global_work_offset,
            global_work_size,
            local_work_size,
            ..
        } = self.call
        else {
            return Some(SimFile { dimensions: 1, global: [1; 3], local: Some([1; 3]), ..file });
        };
        let triple = |start, rest| {
            // SAFETY: the driver has read the array.
            let given: Vec<usize> = unsafe { array(start, work_dim as usize) };
            [0, 1, 2].map(|axis| given.get(axis).map_or(rest, |&size| size as u64))
        };
        let global = triple(global_work_size, 1);
        if global_work_size.is_null() || global.contains(&0) {
            return None;
        }
        // Some drivers take local sizes of 0 as leave to choose them.
        let local = Some(triple(local_work_size, 1))
            .filter(|local| !local_work_size.is_null() && !local.contains(&0));
        Some(SimFile { dimensions: work_dim, offset: triple(global_work_offset, 0), global, local, ..file })
    }
}
