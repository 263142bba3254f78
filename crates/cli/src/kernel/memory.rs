//! A launch's objects on one device: creates them, binds them to the kernel, and reads them back.

use std::borrow::Cow;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{self, null, null_mut};

use anyhow::{Result, ensure};
use clscope_opencl as cl;
use clscope_simfile::{Access, Argument, Data, Object, Sampler, Svm};
use clscope_verdict::Handle;

use super::arguments::{Entry, Plan, Takes};
use super::device::{Device, created, succeeded};
use super::image::describe;
use super::relocations::Relocations;

/// The object or value that was created for a header.
#[derive(Clone)]
enum Created {
    Value(Vec<u8>),
    Local(usize),
    /// Null for a null pointer.
    Buffer(cl::cl_mem),
    Image(cl::cl_mem, [usize; 3]),
    Sampler(cl::cl_sampler),
    Svm(*mut u8),
}

/// One object for each header. Memory is released when this is dropped.
pub struct Objects<'a> {
    device: &'a Device,
    created: Vec<Created>,
    memory_objects: Vec<cl::cl_mem>,
    allocations: Vec<*mut c_void>,
    relocations: Relocations,
}

impl<'a> Objects<'a> {
    pub fn create(device: &'a Device, plan: &Plan) -> Result<Self> {
        let mut objects = Self {
            device,
            created: Vec::new(),
            memory_objects: Vec::new(),
            allocations: Vec::new(),
            relocations: Relocations::default(),
        };
        // Any value or buffer may point into an allocation, so those get their addresses first.
        let allocate = |entry: &Entry| match &entry.argument.object {
            Object::Svm(_) => {
                objects.make(entry, None, None).map(Some).map_err(|error| plan.error(entry, error))
            }
            _ => Ok(None),
        };
        let allocated = plan.entries.iter().map(allocate).collect::<Result<Vec<_>, _>>()?;
        for (entry, allocation) in plan.entries.iter().zip(allocated) {
            if let Some(allocation) = allocation {
                objects.created.push(allocation);
                continue;
            }
            if let Some(pattern) = large_fill(plan, entry) {
                let object = objects.make(entry, None, None).and_then(|object| {
                    objects.fill(&object, entry.argument.size as usize, &pattern)?;
                    Ok(object)
                });
                objects.created.push(object.map_err(|error| plan.error(entry, error))?);
                continue;
            }
            let has_own_data =
                matches!(entry.argument.object, Object::Plain | Object::Image { parent: None, .. });
            let mut data = if has_own_data && entry.parameter.takes != Takes::Local {
                objects.contents(plan, entry)?
            } else {
                None
            };
            if let (Object::Plain, Some(data)) = (&entry.argument.object, &mut data) {
                objects.relocations.apply(data);
            }
            let parent = plan.parent(entry.argument).map(|position| objects.created[position].clone());
            let object = match data.as_deref().zip(objects.written_runs(plan, entry)?) {
                Some((data, runs)) => objects.make(entry, parent, None).and_then(|object| {
                    objects.write_runs(&object, data, &runs)?;
                    Ok(object)
                }),
                None => objects.make(entry, parent, data),
            };
            objects.created.push(object.map_err(|error| plan.error(entry, error))?);
        }
        for (entry, object) in plan.entries.iter().zip(&objects.created) {
            if let (Object::Svm(_), Created::Svm(pointer)) = (&entry.argument.object, object)
                && let Some(mut data) = objects.contents(plan, entry)?
            {
                objects.relocations.apply(&mut data);
                for run in objects
                    .written_runs(plan, entry)?
                    .unwrap_or_else(|| std::iter::once(0..data.len()).collect())
                {
                    // SAFETY: the run lies within the header's size, which both the allocation and the data have.
                    unsafe {
                        objects.copy_svm(pointer.add(run.start), data[run.start..].as_ptr(), run.len())?
                    };
                }
            }
        }
        Ok(objects)
    }

    /// A real device gets zeros for `noinit`, which is what the simulator holds there. Bytes that the kernel does not
    /// write then compare equal.
    fn contents(&self, plan: &Plan, entry: &Entry) -> Result<Option<Vec<u8>>> {
        let zeros = || (!self.device.is_simulator).then(|| vec![0; entry.argument.size as usize]);
        Ok(plan.bytes(entry)?.or_else(zeros))
    }

    /// Only the simulator knows which bytes were written, so a real device gets them all.
    fn written_runs(&self, plan: &Plan, entry: &Entry) -> Result<Option<Vec<Range<usize>>>> {
        Ok(plan.written_runs(entry)?.filter(|_| self.device.is_simulator))
    }

    fn fill(&self, object: &Created, size: usize, pattern: &[u8]) -> Result<()> {
        let (Device { api, queue, .. }, Created::Buffer(buffer)) = (self.device, object) else {
            return Ok(());
        };
        let (from, length) = (pattern.as_ptr().cast(), pattern.len());
        // SAFETY: the call copies the pattern before it returns.
        let status =
            unsafe { api.clEnqueueFillBuffer(*queue, *buffer, from, length, 0, size, 0, null(), null_mut()) };
        succeeded("clEnqueueFillBuffer", status)
    }

    /// Writes some runs of `data` to a new buffer or image of the same size.
    fn write_runs(&mut self, object: &Created, data: &[u8], runs: &[Range<usize>]) -> Result<()> {
        let Device { api, context, queue, .. } = self.device;
        // SAFETY: each run lies within `data` and the buffer, the image has the buffer's size, and the writes block.
        unsafe {
            // A run can end inside a pixel, so an image is filled from a buffer.
            let buffer = match *object {
                Created::Buffer(buffer) => buffer,
                _ => {
                    let buffer = created("clCreateBuffer", |status| {
                        api.clCreateBuffer(*context, 0, data.len(), null_mut(), status)
                    })?;
                    self.memory_objects.push(buffer);
                    buffer
                }
            };
            for run in runs {
                let (from, size) = (data[run.clone()].as_ptr().cast(), run.len());
                let status = api.clEnqueueWriteBuffer(
                    *queue,
                    buffer,
                    cl::CL_TRUE,
                    run.start,
                    size,
                    from,
                    0,
                    null(),
                    null_mut(),
                );
                succeeded("clEnqueueWriteBuffer", status)?;
            }
            let Created::Image(image, extent) = object else { return Ok(()) };
            let (origin, region) = ([0; 3], extent.as_ptr());
            let status = api.clEnqueueCopyBufferToImage(
                *queue,
                buffer,
                *image,
                0,
                origin.as_ptr(),
                region,
                0,
                null(),
                null_mut(),
            );
            succeeded("clEnqueueCopyBufferToImage", status)
        }
    }

    fn make(&mut self, entry: &Entry, parent: Option<Created>, mut data: Option<Vec<u8>>) -> Result<Created> {
        let (argument, Device { api, context, .. }) = (entry.argument, self.device);
        let size = argument.size as usize;
        let access = match argument.access {
            // Giving no flag lets a sub-buffer inherit the access of its parent.
            Access::ReadWrite => 0,
            Access::ReadOnly => cl::CL_MEM_READ_ONLY,
            Access::WriteOnly => cl::CL_MEM_WRITE_ONLY,
        };
        let flags = access | if data.is_some() { cl::CL_MEM_COPY_HOST_PTR } else { 0 };
        let host = data.as_mut().map_or(null_mut(), |data| data.as_mut_ptr().cast());
        let parent_buffer = if let Some(Created::Buffer(buffer)) = parent { buffer } else { null_mut() };
        let object = match (&argument.object, parent) {
            _ if entry.parameter.takes == Takes::Local => return Ok(Created::Local(size)),
            _ if entry.parameter.takes == Takes::Value => {
                return Ok(Created::Value(data.unwrap_or_else(|| vec![0; size])));
            }
            (Object::Same(_), Some(parent)) => return Ok(parent),
            (Object::Null | Object::Same(_), _) => return Ok(Created::Buffer(null_mut())),
            // OpenCL has no empty buffers, so programs pass a null pointer for an empty array.
            (Object::Plain, _) if size == 0 => return Ok(Created::Buffer(null_mut())),
            (Object::Sampler(sampler), _) => return self.sampler(sampler),
            (Object::Svm(svm), _) => return self.allocate(svm, access, size),
            (Object::Part { offset, .. }, Some(Created::Svm(base))) => {
                return Ok(Created::Svm(base.wrapping_add(*offset as usize)));
            }
            (Object::Part { offset, .. }, _) => {
                let region = cl::cl_buffer_region { origin: *offset as usize, size };
                let (kind, region) = (cl::CL_BUFFER_CREATE_TYPE_REGION, ptr::from_ref(&region).cast());
                // SAFETY: this kind of sub-buffer is described by a region.
                Created::Buffer(created("clCreateSubBuffer", |status| unsafe {
                    api.clCreateSubBuffer(parent_buffer, flags, kind, region, status)
                })?)
            }
            (Object::Image { image, .. }, _) => {
                let (format, shape) = describe(image, parent_buffer);
                // SAFETY: the data, if any, has the size of the image without gaps.
                let handle = created("clCreateImage", |status| unsafe {
                    api.clCreateImage(*context, flags, &raw const format, &raw const shape, host, status)
                })?;
                Created::Image(handle, image.extent.map(|side| side as usize))
            }
            // SAFETY: the data, if any, has `size` bytes.
            (Object::Plain, _) => Created::Buffer(created("clCreateBuffer", |status| unsafe {
                api.clCreateBuffer(*context, flags, size, host, status)
            })?),
        };
        if let Created::Buffer(handle) | Created::Image(handle, _) = object {
            self.memory_objects.push(handle);
        }
        Ok(object)
    }

    fn sampler(&self, sampler: &Sampler) -> Result<Created> {
        let Device { api, context, .. } = self.device;
        let (addressing, filter) = (sampler.addressing.code(), sampler.filter.code());
        // SAFETY: the call takes no pointer but that for its status.
        let call = |status| unsafe {
            api.clCreateSampler(*context, sampler.normalized.into(), addressing, filter, status)
        };
        created("clCreateSampler", call).map(Created::Sampler)
    }

    fn allocate(&mut self, svm: &Svm, access: u64, size: usize) -> Result<Created> {
        let (grain, flag, capability) = match svm.fine_grained {
            true => ("fine", cl::CL_MEM_SVM_FINE_GRAIN_BUFFER, cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
            false => ("coarse", 0, cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
        };
        // A driver without SVM has no `clSVMAlloc` in its dispatch table, and the loader would crash calling it.
        let offered: u64 = self.device.info(cl::CL_DEVICE_SVM_CAPABILITIES).unwrap_or(0);
        ensure!(offered & capability != 0, "{} has no {grain}-grained SVM", self.device.name);
        let access = if access == 0 { cl::CL_MEM_READ_WRITE } else { access };
        // SAFETY: the call takes no pointer.
        let pointer = unsafe { self.device.api.clSVMAlloc(self.device.context, access | flag, size, 0) };
        ensure!(!pointer.is_null(), "`clSVMAlloc` of {size} bytes failed");
        self.allocations.push(pointer);
        svm.address.inspect(|&captured| self.relocations.add(captured, pointer as u64, size as u64));
        Ok(Created::Svm(pointer.cast()))
    }

    /// # Safety
    /// Both pointers must be valid for `size` bytes.
    unsafe fn copy_svm(&self, to: *mut u8, from: *const u8, size: usize) -> Result<()> {
        let Device { api, queue, .. } = self.device;
        // SAFETY: the caller's promise; the call blocks.
        let status = unsafe {
            api.clEnqueueSVMMemcpy(*queue, cl::CL_TRUE, to.cast(), from.cast(), size, 0, null(), null_mut())
        };
        succeeded("clEnqueueSVMMemcpy", status)
    }

    /// Sets every argument of `kernel`.
    pub fn bind(&self, kernel: cl::cl_kernel, plan: &Plan) -> Result<()> {
        let api = &self.device.api;
        for (entry, object) in plan.entries.iter().zip(&self.created) {
            let Some(index) = entry.index else { continue };
            // SAFETY: each pointer is to a value of the size passed with it.
            let status = unsafe {
                let set = |size, value: *const c_void| api.clSetKernelArg(kernel, index, size, value);
                match object {
                    Created::Value(bytes) => set(bytes.len(), bytes.as_ptr().cast()),
                    Created::Local(size) => set(*size, null()),
                    Created::Buffer(handle) | Created::Image(handle, _) => {
                        set(size_of_val(handle), ptr::from_ref(handle).cast())
                    }
                    Created::Sampler(handle) => set(size_of_val(handle), ptr::from_ref(handle).cast()),
                    Created::Svm(pointer) => api.clSetKernelArgSVMPointer(kernel, index, pointer.cast()),
                }
            };
            succeeded("clSetKernelArg", status).map_err(|error| plan.error(entry, error))?;
        }
        if self.allocations.is_empty() {
            return Ok(());
        }
        let (size, list) = (size_of_val(self.allocations.as_slice()), self.allocations.as_ptr().cast());
        // SAFETY: the list has that size.
        succeeded("clSetKernelExecInfo", unsafe {
            api.clSetKernelExecInfo(kernel, cl::CL_KERNEL_EXEC_INFO_SVM_PTRS, size, list)
        })
    }

    /// How the host knows the memory of the header at `position`.
    pub fn handle(&self, position: usize) -> Option<Handle> {
        match self.created[position] {
            Created::Buffer(handle) | Created::Image(handle, _) => Some(Handle::Memory(handle.addr())),
            Created::Svm(pointer) => Some(Handle::Svm(pointer.addr())),
            Created::Value(_) | Created::Local(_) | Created::Sampler(_) => None,
        }
    }

    /// Contents that [`Self::read`] gave for the header at `position` on any device, as they would be on this one.
    pub fn localized<'d>(&self, position: usize, contents: &'d [u8]) -> Cow<'d, [u8]> {
        let mut contents = Cow::from(contents);
        if !self.relocations.is_empty() && !matches!(self.created[position], Created::Image(..)) {
            self.relocations.apply(contents.to_mut());
        }
        contents
    }

    /// The contents of the header at `position`. Pointers into SVM are given as they were when captured.
    pub fn read(&self, plan: &Plan, position: usize) -> Result<Vec<u8>> {
        let Device { api, queue, .. } = self.device;
        let mut data = vec![0_u8; plan.entries[position].argument.size as usize];
        let (size, to) = (data.len(), data.as_mut_ptr());
        // SAFETY: `data` has the size of the object, and each call blocks.
        unsafe {
            match &self.created[position] {
                Created::Buffer(buffer) if buffer.is_null() => {}
                Created::Buffer(buffer) => {
                    let status = api.clEnqueueReadBuffer(
                        *queue,
                        *buffer,
                        cl::CL_TRUE,
                        0,
                        size,
                        to.cast(),
                        0,
                        null(),
                        null_mut(),
                    );
                    succeeded("clEnqueueReadBuffer", status)?;
                    self.relocations.undo(&mut data);
                }
                Created::Image(image, extent) => {
                    let (origin, region) = ([0; 3], extent.as_ptr());
                    let status = api.clEnqueueReadImage(
                        *queue,
                        *image,
                        cl::CL_TRUE,
                        origin.as_ptr(),
                        region,
                        0,
                        0,
                        to.cast(),
                        0,
                        null(),
                        null_mut(),
                    );
                    succeeded("clEnqueueReadImage", status)?;
                }
                Created::Svm(pointer) => {
                    self.copy_svm(to, *pointer, size)?;
                    self.relocations.undo(&mut data);
                }
                Created::Value(_) | Created::Local(_) | Created::Sampler(_) => data.clear(),
            }
        }
        Ok(data)
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        let Device { api, context, .. } = self.device;
        // SAFETY: each was made here and is released once. No launch is running: an interrupted one ends the process.
        unsafe {
            self.memory_objects.iter().rev().for_each(|&object| _ = api.clReleaseMemObject(object));
            self.allocations.iter().for_each(|&pointer| api.clSVMFree(*context, pointer));
        }
    }
}

/// The pattern of a buffer that is so large that the device had better fill it itself.
fn large_fill(plan: &Plan, entry: &Entry) -> Option<Vec<u8>> {
    let (argument, element) = (entry.argument, entry.argument.element_or(entry.parameter.element)?);
    let is_large_fill = matches!((&argument.object, &argument.data), (Object::Plain, Data::Fill(_)))
        && entry.is_memory()
        && argument.size >= 1 << 20
        && argument.size.is_multiple_of(element.size() as u64);
    let one = is_large_fill.then(|| Argument { size: element.size() as u64, ..argument.clone() })?;
    one.bytes(plan.file, Some(element)).ok()?
}
