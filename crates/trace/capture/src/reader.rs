//! Copies a launch's memory to the host, without blocking.

use std::ffi::c_void;
use std::ptr::null_mut;

use clscope_loader::info;
use clscope_opencl::{self as cl, Dispatch};

use crate::describe::{Place, Read};

/// Enqueues reads that wait for what the launch waits for.
pub struct Reader<'a> {
    pub api: &'a Dispatch,
    pub context: cl::cl_context,
    pub queue: cl::cl_command_queue,
    pub count: u32,
    pub after: *const cl::cl_event,
}

impl Reader<'_> {
    /// Starts `read`, and gives its event.
    ///
    /// # Safety
    /// Its objects must be alive, and `target` must have its size until the event has finished.
    pub unsafe fn enqueue(&self, read: &Read, target: *mut c_void) -> Result<cl::cl_event, i32> {
        let Self { api, context, queue, count, after } = *self;
        let (bytes, origin, mut event) = (read.bytes as usize, [0; 3], null_mut());
        // SAFETY: the caller vouches for the objects and for the target's size.
        let status = unsafe {
            match read.from {
                Place::Shared(address) => api.clEnqueueSVMMemcpy(
                    queue,
                    cl::CL_FALSE,
                    target,
                    address as _,
                    bytes,
                    count,
                    after,
                    &raw mut event,
                ),
                Place::Buffer(buffer) if read.is_readable => api.clEnqueueReadBuffer(
                    queue,
                    buffer,
                    cl::CL_FALSE,
                    0,
                    bytes,
                    target,
                    count,
                    after,
                    &raw mut event,
                ),
                Place::Image { image, region } if read.is_readable => api.clEnqueueReadImage(
                    queue,
                    image,
                    cl::CL_FALSE,
                    origin.as_ptr(),
                    region.as_ptr(),
                    0,
                    0,
                    target,
                    count,
                    after,
                    &raw mut event,
                ),
                from => {
                    let (mut status, mut copied) = (0, null_mut());
                    let copy = api.clCreateBuffer(
                        context,
                        cl::CL_MEM_READ_WRITE,
                        bytes,
                        null_mut(),
                        &raw mut status,
                    );
                    info::check(status)?;
                    status = match from {
                        Place::Image { image, region } => api.clEnqueueCopyImageToBuffer(
                            queue,
                            image,
                            copy,
                            origin.as_ptr(),
                            region.as_ptr(),
                            0,
                            count,
                            after,
                            &raw mut copied,
                        ),
                        Place::Buffer(buffer) => api.clEnqueueCopyBuffer(
                            queue,
                            buffer,
                            copy,
                            0,
                            0,
                            bytes,
                            count,
                            after,
                            &raw mut copied,
                        ),
                        Place::Shared(_) => cl::CL_INVALID_VALUE,
                    };
                    if status == cl::CL_SUCCESS {
                        status = api.clEnqueueReadBuffer(
                            queue,
                            copy,
                            cl::CL_FALSE,
                            0,
                            bytes,
                            target,
                            1,
                            &raw const copied,
                            &raw mut event,
                        );
                        api.clReleaseEvent(copied);
                    }
                    api.clReleaseMemObject(copy);
                    status
                }
            }
        };
        info::check(status).map(|()| event)
    }
}
