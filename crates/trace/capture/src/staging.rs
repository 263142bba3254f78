//! Copies a launch's memory to the host, without blocking.
//!
//! A read needs its target when it is enqueued, and a program can enqueue thousands of launches before the first
//! has run. But on an in-order queue, a launch's reads start only after the launch before has been saved. So all
//! launches of such a queue use the same areas in turn, and the memory does not grow with their number.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::slice;
use std::sync::{Arc, Mutex, Weak};

use clscope_loader::info;
use clscope_opencl::{self as cl, Dispatch};

use crate::describe::{Read, Storage};
use crate::event::{Event, wait_list};
use crate::ffi::{failed, lock};

/// Room for one read.
pub struct Area {
    api: &'static Dispatch,
    /// It is not filled beforehand, so it takes up no memory until a read has run.
    start: *mut u8,
    capacity: usize,
    /// A buffer of the same size, through which memory that the host may not read is copied. It can be null.
    on_device: cl::cl_mem,
}

// SAFETY: OpenCL's objects may be used from any thread, and only the driver writes to the bytes.
unsafe impl Send for Area {}
// SAFETY: as above.
unsafe impl Sync for Area {}

impl Area {
    /// # Safety
    /// `context` must be alive.
    unsafe fn new(api: &'static Dispatch, context: cl::cl_context, read: &Read) -> Result<Self, String> {
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(read.bytes)
            .map_err(|_| format!("there is no memory for a copy of {} bytes", read.bytes))?;
        let mut area =
            Self { api, start: bytes.as_mut_ptr(), capacity: bytes.capacity(), on_device: null_mut() };
        std::mem::forget(bytes);
        if !read.is_readable {
            let mut status = cl::CL_SUCCESS;
            // SAFETY: the caller vouches for the context.
            area.on_device =
                unsafe { api.clCreateBuffer(context, 0, area.capacity, null_mut(), &raw mut status) };
            info::check(status).map_err(failed("making a buffer for a copy"))?;
        }
        Ok(area)
    }

    fn suits(&self, read: &Read) -> bool {
        read.bytes <= self.capacity && (read.is_readable || !self.on_device.is_null())
    }

    /// Starts `read` once `events` are done, and gives its own event.
    ///
    /// # Safety
    /// The area must have been taken for `read`, and be kept until the event has finished.
    #[rustfmt::skip]
    pub unsafe fn enqueue(&self, read: &Read, queue: cl::cl_command_queue, events: &[cl::cl_event]) -> Result<Event, i32> {
        let Self { api, on_device, .. } = *self;
        let (count, after) = wait_list(events);
        let (target, bytes, origin) = (self.start.cast::<c_void>(), read.bytes, [0; 3].as_ptr());
        let mut event = null_mut();
        let done = &raw mut event;
        // SAFETY: the driver checks the objects, and the area has room for the bytes.
        unsafe {
            info::check(match (&read.from, read.is_readable) {
                (&Storage::Svm(address), _) =>
                    api.clEnqueueSVMMemcpy(queue, cl::CL_FALSE, target, address as _, bytes, count, after, done),
                (&Storage::Usm { address, copy, .. }, _) =>
                    copy(queue, cl::CL_FALSE, target, address as _, bytes, count, after, done),
                (&Storage::Buffer(buffer), true) =>
                    api.clEnqueueReadBuffer(queue, buffer, cl::CL_FALSE, 0, bytes, target, count, after, done),
                (&Storage::Buffer(buffer), false) =>
                    api.clEnqueueCopyBuffer(queue, buffer, on_device, 0, 0, bytes, count, after, done),
                (Storage::Image { image, region }, true) => api.clEnqueueReadImage(
                    queue, *image, cl::CL_FALSE, origin, region.as_ptr(), 0, 0, target, count, after, done),
                (Storage::Image { image, region }, false) => api.clEnqueueCopyImageToBuffer(
                    queue, *image, on_device, origin, region.as_ptr(), 0, count, after, done),
            })?;
            if !read.is_readable {
                let copied = event;
                let status = api.clEnqueueReadBuffer(queue, on_device, cl::CL_FALSE, 0, bytes, target, 1, &copied, &mut event);
                api.clReleaseEvent(copied);
                info::check(status)?;
            }
            Ok(Event::adopt(api, event))
        }
    }

    /// # Safety
    /// `read` must have finished in this area, and no other may start while the slice is in use.
    pub unsafe fn contents(&self, read: &Read) -> &[u8] {
        // SAFETY: the read has filled these bytes.
        unsafe { slice::from_raw_parts(self.start, read.bytes) }
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        // SAFETY: these are the parts of the vector that `new` forgot, and the buffer is this area's own.
        unsafe {
            drop(Vec::from_raw_parts(self.start, 0, self.capacity));
            if !self.on_device.is_null() {
                self.api.clReleaseMemObject(self.on_device);
            }
        }
    }
}

/// For each in-order queue, the areas that its waiting launches hold.
#[derive(Default)]
pub struct Pools(Mutex<HashMap<usize, Vec<Weak<Area>>>>);

/// A queue's areas while one thread enqueues a launch. Another thread's reads could come between this one's and
/// its launch, so that thread gets other areas.
pub struct Pool<'a> {
    pools: &'a Pools,
    /// The queue, if it is in order.
    queue: Option<usize>,
    unused: Vec<Arc<Area>>,
    used: Vec<Arc<Area>>,
}

impl Pools {
    pub fn borrow(
        &self,
        queue: cl::cl_command_queue,
        properties: cl::cl_command_queue_properties,
    ) -> Pool<'_> {
        let queue = (properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0).then_some(queue as usize);
        let areas = queue.and_then(|queue| lock(&self.0).remove(&queue));
        let mut unused: Vec<_> = areas.iter().flatten().filter_map(Weak::upgrade).collect();
        unused.sort_by_key(|area| area.capacity);
        Pool { pools: self, queue, unused, used: Vec::new() }
    }
}

impl Pool<'_> {
    /// # Safety
    /// `context` must be that of the queue.
    pub unsafe fn take(
        &mut self,
        api: &'static Dispatch,
        context: cl::cl_context,
        read: &Read,
    ) -> Result<Arc<Area>, String> {
        let area = match self.unused.iter().position(|area| area.suits(read)) {
            Some(position) => self.unused.remove(position),
            // SAFETY: the caller's promise.
            None => Arc::new(unsafe { Area::new(api, context, read) }?),
        };
        self.used.push(area.clone());
        Ok(area)
    }
}

impl Drop for Pool<'_> {
    fn drop(&mut self) {
        if let Some(queue) = self.queue {
            let areas = self.unused.iter().chain(&self.used).map(Arc::downgrade).collect();
            lock(&self.pools.0).insert(queue, areas);
        }
    }
}
