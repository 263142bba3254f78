//! As much of OpenCL as the demo's programs need, with objects that release themselves.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Context as _, Result};
use clscope_loader::{Library, devices, info};
use clscope_opencl::{self as cl, Dispatch};

use crate::kernel::device::{created, succeeded};

/// One reference to an object.
pub struct Owned<T> {
    handle: *mut T,
    release: Option<unsafe extern "C-unwind" fn(*mut T) -> i32>,
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: this is the handle's own release function, and the reference is ours.
            unsafe { release(self.handle) };
        }
    }
}

pub type Queue = Owned<cl::_cl_command_queue>;
pub type Buffer = Owned<cl::_cl_mem>;
pub type Kernel = Owned<cl::_cl_kernel>;
pub type Event = Owned<cl::_cl_event>;

/// A context on the machine's first GPU, or else its first device.
pub struct Context<'a> {
    api: &'a Dispatch,
    device: cl::cl_device_id,
    context: Owned<cl::_cl_context>,
}

impl<'a> Context<'a> {
    pub fn new(library: &'a Library) -> Result<Self> {
        let api = &library.api;
        let devices = devices::list(api);
        let gpu = devices.iter().find(|device| device.kind & cl::CL_DEVICE_TYPE_GPU != 0);
        let device = gpu.or(devices.first()).ok_or(devices::SelectError::NoDevices)?.id;
        // SAFETY: the device is one of this library's.
        let handle = created("clCreateContext", |status| unsafe {
            api.clCreateContext(null(), 1, &raw const device, None, null_mut(), status)
        })?;
        Ok(Self { api, device, context: Owned { handle, release: api.clReleaseContext } })
    }

    pub fn queue(&self) -> Result<Queue> {
        let (api, context) = (self.api, self.context.handle);
        // SAFETY: `text` passes a buffer of the size that it states.
        let version =
            info::text(|n, v, r| unsafe { api.clGetDeviceInfo(self.device, cl::CL_DEVICE_VERSION, n, v, r) });
        // SAFETY: the context holds the device.
        let handle = created("clCreateCommandQueue", |status| unsafe {
            match version.is_ok_and(|version| version.starts_with("OpenCL 1.")) {
                true => api.clCreateCommandQueue(context, self.device, 0, status),
                false => api.clCreateCommandQueueWithProperties(context, self.device, null(), status),
            }
        })?;
        Ok(Owned { handle, release: api.clReleaseCommandQueue })
    }

    pub fn buffer(&self, floats: usize) -> Result<Buffer> {
        let (api, bytes) = (self.api, floats * size_of::<f32>());
        // SAFETY: there is no host pointer.
        let handle = created("clCreateBuffer", |status| unsafe {
            api.clCreateBuffer(self.context.handle, cl::CL_MEM_READ_WRITE, bytes, null_mut(), status)
        })?;
        Ok(Owned { handle, release: api.clReleaseMemObject })
    }

    /// Builds `source`, and gives the kernels with these names.
    pub fn build<const N: usize>(&self, source: &str, names: [&CStr; N]) -> Result<[Kernel; N]> {
        let api = self.api;
        let (mut text, length) = (source.as_ptr().cast::<c_char>(), source.len());
        // SAFETY: there is one string, of that length.
        let handle = created("clCreateProgramWithSource", |status| unsafe {
            api.clCreateProgramWithSource(self.context.handle, 1, &raw mut text, &raw const length, status)
        })?;
        let program = Owned { handle, release: api.clReleaseProgram };
        // SAFETY: the program is alive, and `text` passes a buffer of the size that it states.
        unsafe {
            let status = api.clBuildProgram(program.handle, 0, null(), null(), None, null_mut());
            let log = |n, v, r| {
                api.clGetProgramBuildInfo(program.handle, self.device, cl::CL_PROGRAM_BUILD_LOG, n, v, r)
            };
            succeeded("clBuildProgram", status).with_context(|| info::text(log).unwrap_or_default())?;
        }
        let kernels = names.iter().map(|name| {
            // SAFETY: the program is built, and the name is a C string.
            let handle = created("clCreateKernel", |status| unsafe {
                api.clCreateKernel(program.handle, name.as_ptr(), status)
            })?;
            Ok(Owned { handle, release: api.clReleaseKernel })
        });
        kernels.collect::<Result<Vec<_>>>()?.try_into().ok().context("a kernel is missing")
    }

    /// Runs a kernel from one square image to another.
    pub fn launch(
        &self,
        queue: &Queue,
        kernel: &Kernel,
        images: [&Buffer; 2],
        side: usize,
        after: &[&Event],
    ) -> Result<Event> {
        for (index, image) in (0..).zip(images) {
            let value = (&raw const image.handle).cast();
            // SAFETY: the value is a handle, of that size.
            succeeded("clSetKernelArg", unsafe {
                self.api.clSetKernelArg(kernel.handle, index, size_of::<cl::cl_mem>(), value)
            })?;
        }
        let global = [side; 2];
        // SAFETY: there is a size for each dimension.
        self.enqueue("clEnqueueNDRangeKernel", after, |count, list, event| unsafe {
            self.api.clEnqueueNDRangeKernel(
                queue.handle,
                kernel.handle,
                2,
                null(),
                global.as_ptr(),
                null(),
                count,
                list,
                event,
            )
        })
    }

    /// Starts to copy `data` into a buffer, from its element `first`.
    ///
    /// # Safety
    /// `data` must stay as it is until the event has finished.
    pub unsafe fn write(
        &self,
        queue: &Queue,
        buffer: &Buffer,
        first: usize,
        data: &[f32],
        after: &[&Event],
    ) -> Result<Event> {
        let (offset, bytes, from) = (first * size_of::<f32>(), size_of_val(data), data.as_ptr().cast());
        // SAFETY: the caller's promise.
        self.enqueue("clEnqueueWriteBuffer", after, |count, list, event| unsafe {
            self.api.clEnqueueWriteBuffer(
                queue.handle,
                buffer.handle,
                cl::CL_FALSE,
                offset,
                bytes,
                from,
                count,
                list,
                event,
            )
        })
    }

    /// Starts to copy a buffer into `data`.
    ///
    /// # Safety
    /// `data` must stay alive and unused until the event has finished.
    pub unsafe fn read(
        &self,
        queue: &Queue,
        buffer: &Buffer,
        data: &mut [f32],
        after: &[&Event],
    ) -> Result<Event> {
        let (bytes, to) = (size_of_val(data), data.as_mut_ptr().cast());
        // SAFETY: the caller's promise.
        self.enqueue("clEnqueueReadBuffer", after, |count, list, event| unsafe {
            self.api.clEnqueueReadBuffer(
                queue.handle,
                buffer.handle,
                cl::CL_FALSE,
                0,
                bytes,
                to,
                count,
                list,
                event,
            )
        })
    }

    fn enqueue(
        &self,
        function: &str,
        after: &[&Event],
        call: impl FnOnce(u32, *const cl::cl_event, *mut cl::cl_event) -> i32,
    ) -> Result<Event> {
        let list: Vec<_> = after.iter().map(|event| event.handle).collect();
        let mut handle = null_mut();
        succeeded(
            function,
            call(list.len() as u32, if list.is_empty() { null() } else { list.as_ptr() }, &raw mut handle),
        )?;
        Ok(Owned { handle, release: self.api.clReleaseEvent })
    }

    pub fn flush(&self, queue: &Queue) -> Result<()> {
        // SAFETY: the queue is alive.
        succeeded("clFlush", unsafe { self.api.clFlush(queue.handle) })
    }

    pub fn finish(&self, queue: &Queue) -> Result<()> {
        // SAFETY: the queue is alive.
        succeeded("clFinish", unsafe { self.api.clFinish(queue.handle) })
    }
}

/// What `include/clscope.h` gives a C program: named ranges, which do nothing without the profiler.
pub struct Ranges {
    begin: Option<unsafe extern "C" fn(*const c_char)>,
    end: Option<unsafe extern "C" fn()>,
}

impl Ranges {
    /// Under the profiler, `library` is its agent.
    pub fn new(library: &Library) -> Self {
        let [begin, end] =
            ["clscope_agent_range_begin", "clscope_agent_range_end"].map(|name| library.symbol(name));
        // SAFETY: each address is null or that of the agent's function, which has this signature.
        unsafe {
            Self {
                begin: std::mem::transmute::<*const c_void, Option<unsafe extern "C" fn(*const c_char)>>(
                    begin,
                ),
                end: std::mem::transmute::<*const c_void, Option<unsafe extern "C" fn()>>(end),
            }
        }
    }

    /// Does `work` inside a range.
    pub fn around<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let name = CString::new(name).unwrap_or_default();
        if let Some(begin) = self.begin {
            // SAFETY: the name is a C string.
            unsafe { begin(name.as_ptr()) };
        }
        let result = work();
        if let Some(end) = self.end {
            // SAFETY: the function has no preconditions.
            unsafe { end() };
        }
        result
    }
}
