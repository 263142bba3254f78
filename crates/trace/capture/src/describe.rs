//! Turns a kernel's arguments into the headers of a `.sim` file, and says which memory must be read for them.

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use clscope_loader::info::{self, Plain};
use clscope_opencl::{self as cl, Dispatch};
use clscope_saving::{Source, value_header};
use clscope_simfile::{
    Access, Addressing, Argument, ChannelOrder, ChannelType, Data, Filter, Image, ImageType, Object, Sampler,
    SimFile, Svm,
};

use crate::allocations::{Allocation, Hold, Kind};
use crate::ffi::failed;
use crate::objects::{Snapshot, Value};
use crate::reach::Candidates;

/// A launch, without its sizes and its data.
pub struct Description {
    /// `KERNEL-N`, with which the name of each of its files begins.
    pub stem: String,
    pub file: SimFile,
    pub sources: Vec<Arc<Source>>,
    pub reads: Vec<Read>,
    /// Those of the reads that are saved only if the launch can reach them.
    pub candidates: Candidates,
    _holds: Vec<Hold>,
}

impl Description {
    /// The size of all its memory.
    pub fn bytes(&self) -> u64 {
        self.reads.iter().map(|read| read.bytes as u64).sum()
    }
}

/// Memory whose contents go to a file.
pub struct Read {
    pub file: String,
    pub bytes: usize,
    pub from: Storage,
    /// The host may read it. Otherwise it has to be copied on the device first.
    pub is_readable: bool,
}

pub enum Storage {
    Buffer(cl::cl_mem),
    Image { image: cl::cl_mem, region: [usize; 3] },
    Svm(u64),
    Usm { address: u64, kind: Kind, copy: CopyUsm },
}

/// `clEnqueueMemcpyINTEL`.
pub type CopyUsm = unsafe extern "C-unwind" fn(
    cl::cl_command_queue,
    cl::cl_bool,
    *mut c_void,
    *const c_void,
    usize,
    u32,
    *const cl::cl_event,
    *mut cl::cl_event,
) -> i32;

/// Its methods are safe because [`launch`] makes it only for objects that are alive.
struct Describer<'a> {
    api: &'a Dispatch,
    snapshot: &'a Snapshot,
    /// A second kernel of the same function, on which arguments can be tried.
    probe: cl::cl_kernel,
    description: Description,
    /// The name of the header of each object or allocation that has one.
    names: HashMap<u64, String>,
}

/// # Safety
/// `kernel` and the objects of its snapshot must be alive.
pub unsafe fn launch(
    api: &Dispatch,
    kernel: cl::cl_kernel,
    snapshot: &Snapshot,
    name: &str,
    stem: &str,
) -> Result<Description, String> {
    let program = &snapshot.kernel.program;
    let sources = program.sources()?;
    if let Some(reason) =
        sources.iter().find_map(|source| source.hidden_input(name, program.has_run.load(SeqCst)))
    {
        return Err(reason);
    }
    let file = clscope_saving::sim_file(stem, name, &sources)?;

    let c_name = CString::new(name).unwrap_or_default();
    // SAFETY: the kernel keeps its program alive, and `info` passes buffers of the size that it states.
    let (probe, parameters) = unsafe {
        let ask = |name| move |n, v, r| api.clGetKernelInfo(kernel, name, n, v, r);
        let program = info::value(ask(cl::CL_KERNEL_PROGRAM)).map_err(failed("clGetKernelInfo"))?;
        let parameters: u32 = info::value(ask(cl::CL_KERNEL_NUM_ARGS)).map_err(failed("clGetKernelInfo"))?;
        let mut status = cl::CL_SUCCESS;
        let probe = api.clCreateKernel(program, c_name.as_ptr(), &raw mut status);
        info::check(status).map_err(failed("clCreateKernel"))?;
        (probe, parameters)
    };
    let (reads, candidates) = Default::default();
    let description = Description {
        stem: stem.to_owned(),
        file,
        sources,
        reads,
        candidates,
        _holds: snapshot.holds.clone(),
    };
    let mut describer = Describer { api, snapshot, probe, description, names: HashMap::new() };
    let described = describer.add_all(parameters);
    // SAFETY: the probe was made above.
    unsafe { api.clReleaseKernel(probe) };
    described.map(|()| describer.description)
}

fn access(flags: u64) -> Access {
    match flags & (cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY) {
        cl::CL_MEM_READ_ONLY => Access::ReadOnly,
        cl::CL_MEM_WRITE_ONLY => Access::WriteOnly,
        _ => Access::ReadWrite,
    }
}

fn unanswered(status: i32) -> String {
    format!("could not be asked about: {}", cl::status_name(status).unwrap_or("an unknown error"))
}

fn known<T>(value: Option<T>, what: &str) -> Result<T, String> {
    value.ok_or_else(|| format!("has {what} that .sim files cannot express"))
}

fn header_of(object: Object) -> Argument {
    Argument { object, ..Argument::default() }
}

impl Describer<'_> {
    fn add_all(&mut self, parameters: u32) -> Result<(), String> {
        let kernel = &self.snapshot.kernel;
        for index in 0..parameters {
            let value =
                kernel.arguments.get(&index).ok_or_else(|| format!("argument {index} was not set"))?;
            let argument =
                self.argument(index, value).map_err(|reason| format!("argument {index} {reason}"))?;
            self.description.file.arguments.push(argument);
        }
        for &address in &kernel.indirect {
            self.allocation(address)
                .map_err(|reason| format!("a pointer of clSetKernelExecInfo {reason}"))?;
        }
        for &allocation in &self.snapshot.reached {
            self.add_allocation(allocation)?;
        }
        let others =
            self.snapshot.allowed.iter().filter(|allocation| !self.names.contains_key(&allocation.start));
        self.description.candidates = Candidates::new(others.copied().collect(), |allocation| {
            self.add_allocation(allocation).map(|name| self.file_of(&name))
        })?;
        Ok(())
    }

    fn argument(&mut self, index: u32, value: &Value) -> Result<Argument, String> {
        const HANDLE: usize = size_of::<cl::cl_mem>();
        Ok(match *value {
            // A number can be equal to a buffer's handle.
            Value::Memory(handle) if self.is_buffer(handle as _)? && !self.takes_null(index, HANDLE) => {
                value_header(&handle.to_ne_bytes())
            }
            Value::Memory(handle) => self.memory(handle as _)?,
            Value::Sampler(handle) => header_of(Object::Sampler(self.sampler(handle as _)?)),
            Value::Queue => return Err("is a queue, which .sim files cannot express".to_owned()),
            Value::Pointer(0) | Value::Size(0) => header_of(Object::Null),
            Value::Pointer(address) => {
                let (parent, Allocation { start, bytes, .. }) = self.allocation(address)?;
                let part = Object::Part { parent, offset: address - start };
                Argument { size: start + bytes - address, ..header_of(part) }
            }
            Value::Size(size) if size == HANDLE as u64 && !self.takes_null(index, 3 * HANDLE) => {
                header_of(Object::Null)
            }
            Value::Size(size) => Argument { size, ..Argument::default() },
            Value::Bytes(ref bytes) if *bytes == [0; HANDLE] && self.takes_null(index, HANDLE) => {
                header_of(Object::Null)
            }
            Value::Bytes(ref bytes) => value_header(bytes),
        })
    }

    /// Whether the parameter accepts `size` with a null value, as local memory does for any size and a buffer for
    /// a handle's. Drivers describe a parameter only if the program was built with `-cl-kernel-arg-info`.
    fn takes_null(&self, index: u32, size: usize) -> bool {
        // SAFETY: the probe is alive.
        unsafe { self.api.clSetKernelArg(self.probe, index, size, null()) == cl::CL_SUCCESS }
    }

    fn ask<T: Plain>(&self, memory: cl::cl_mem, name: u32) -> Result<T, String> {
        let is_about_image = (cl::CL_IMAGE_FORMAT..=cl::CL_IMAGE_NUM_SAMPLES).contains(&name);
        let query = if is_about_image { Dispatch::clGetImageInfo } else { Dispatch::clGetMemObjectInfo };
        // SAFETY: the object is the kernel's or keeps one of those alive, and `info` passes buffers of the size
        // that it states.
        info::value(|n, v, r| unsafe { query(self.api, memory, name, n, v, r) }).map_err(unanswered)
    }

    fn is_buffer(&self, memory: cl::cl_mem) -> Result<bool, String> {
        Ok(self.ask::<u32>(memory, cl::CL_MEM_TYPE)? == cl::CL_MEM_OBJECT_BUFFER)
    }

    /// The object that `memory` was made from.
    fn parent(&self, memory: cl::cl_mem) -> Option<cl::cl_mem> {
        self.ask::<cl::cl_mem>(memory, cl::CL_MEM_ASSOCIATED_MEMOBJECT)
            .ok()
            .filter(|parent| !parent.is_null())
    }

    /// Whether another argument is made from the same object as `memory`.
    fn is_shared(&self, memory: cl::cl_mem) -> bool {
        let root = |memory| std::iter::successors(Some(memory), |&part| self.parent(part)).last();
        let mut values = self.snapshot.kernel.arguments.values();
        values.any(|value| matches!(*value, Value::Memory(other) if other != memory as u64 && root(other as _) == root(memory)))
    }

    /// The name of the header of `buffer`, which gets an extra one if it has none yet.
    fn name_of(&mut self, buffer: cl::cl_mem) -> Result<String, String> {
        if !self.is_buffer(buffer)? {
            return Err(
                "is made from an image that the kernel also uses, which .sim files cannot express".to_owned()
            );
        }
        if !self.names.contains_key(&(buffer as u64)) {
            let argument = self.memory(buffer)?;
            self.description.file.arguments.push(Argument { extra: true, ..argument });
        }
        Ok(self.names[&(buffer as u64)].clone())
    }

    fn memory(&mut self, memory: cl::cl_mem) -> Result<Argument, String> {
        if let Some(name) = self.names.get(&(memory as u64)) {
            return Ok(header_of(Object::Same(name.clone())));
        }
        let (kind, flags) = (self.ask(memory, cl::CL_MEM_TYPE)?, self.ask::<u64>(memory, cl::CL_MEM_FLAGS)?);
        // A part is saved without its buffer where it can be, since that may be far larger.
        let needs_parent = kind == cl::CL_MEM_OBJECT_IMAGE1D_BUFFER || self.is_shared(memory);
        let parent =
            self.parent(memory).filter(|_| needs_parent).map(|parent| self.name_of(parent)).transpose()?;

        let (object, size, storage) = if kind == cl::CL_MEM_OBJECT_BUFFER {
            let offset = self.ask(memory, cl::CL_MEM_OFFSET)?;
            let object = parent.map_or(Object::Plain, |parent| Object::Part { parent, offset });
            (object, self.ask(memory, cl::CL_MEM_SIZE)?, Storage::Buffer(memory))
        } else {
            let mut image = self.image(memory, known(ImageType::from_code(kind), "a type")?)?;
            if parent.is_some() && image.image_type == ImageType::Image2d {
                image.row_pitch = self.ask(memory, cl::CL_IMAGE_ROW_PITCH)?;
            }
            let size =
                image.extent.iter().product::<u64>() * self.ask::<u64>(memory, cl::CL_IMAGE_ELEMENT_SIZE)?;
            known(image.size().filter(|&packed| packed == size), "a layout of pixels")?;
            let region = image.extent.map(|length| length as usize);
            (Object::Image { image, parent }, size, Storage::Image { image: memory, region })
        };
        Ok(self.named(memory as u64, Argument { size, ..header_of(object) }, storage, flags))
    }

    /// The file for the contents of the header with this name.
    fn file_of(&self, name: &str) -> String {
        format!("{}.{name}.bin", self.description.stem)
    }

    /// Gives a header its access and a name, and a file of contents unless it uses another's memory.
    fn named(&mut self, identity: u64, mut argument: Argument, from: Storage, flags: u64) -> Argument {
        let name = format!("memory{}", self.names.len() + 1);
        if argument.object.parent().is_none() {
            let file = self.file_of(&name);
            let is_readable = flags & (cl::CL_MEM_HOST_NO_ACCESS | cl::CL_MEM_HOST_WRITE_ONLY) == 0;
            argument.data = Data::File(file.clone().into());
            self.description.reads.push(Read { file, bytes: argument.size as usize, from, is_readable });
        }
        self.names.insert(identity, name.clone());
        Argument { name: Some(name), access: access(flags), ..argument }
    }

    fn image(&self, memory: cl::cl_mem, image_type: ImageType) -> Result<Image, String> {
        let lengths: &[u32] = match image_type {
            ImageType::Image1d | ImageType::Image1dBuffer => &[cl::CL_IMAGE_WIDTH],
            ImageType::Image1dArray => &[cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_ARRAY_SIZE],
            ImageType::Image2d => &[cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_HEIGHT],
            ImageType::Image2dArray => &[cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_HEIGHT, cl::CL_IMAGE_ARRAY_SIZE],
            ImageType::Image3d => &[cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_HEIGHT, cl::CL_IMAGE_DEPTH],
        };
        let mut extent = [1; 3];
        for (length, &name) in extent.iter_mut().zip(lengths) {
            *length = self.ask(memory, name)?;
        }
        let has_several = |name| self.ask::<u32>(memory, name).is_ok_and(|count| count > 1);
        if has_several(cl::CL_IMAGE_NUM_MIP_LEVELS) || has_several(cl::CL_IMAGE_NUM_SAMPLES) {
            return Err("has mipmaps or several samples, which .sim files cannot express".to_owned());
        }
        let format: cl::cl_image_format = self.ask(memory, cl::CL_IMAGE_FORMAT)?;
        Ok(Image {
            image_type,
            extent,
            channel_order: known(ChannelOrder::from_code(format.image_channel_order), "a channel order")?,
            channel_type: known(ChannelType::from_code(format.image_channel_data_type), "a channel type")?,
            row_pitch: 0,
        })
    }

    fn sampler(&self, sampler: cl::cl_sampler) -> Result<Sampler, String> {
        let ask = |name| {
            // SAFETY: the sampler is the kernel's, and `info` passes buffers of the size that it states.
            info::value::<u32>(|n, v, r| unsafe { self.api.clGetSamplerInfo(sampler, name, n, v, r) })
                .map_err(unanswered)
        };
        Ok(Sampler {
            normalized: ask(cl::CL_SAMPLER_NORMALIZED_COORDS)? != 0,
            addressing: known(
                Addressing::from_code(ask(cl::CL_SAMPLER_ADDRESSING_MODE)?),
                "an addressing mode",
            )?,
            filter: known(Filter::from_code(ask(cl::CL_SAMPLER_FILTER_MODE)?), "a filter")?,
        })
    }

    /// The allocation that holds `address`, and the name of its header, which is added if there is none yet.
    fn allocation(&mut self, address: u64) -> Result<(String, Allocation), String> {
        let found = self.snapshot.allocations.get(&address);
        let allocation = *found.ok_or("points to memory of unknown size; allocate it as SVM or USM")?;
        Ok((self.add_allocation(allocation)?, allocation))
    }

    /// Gives the name of an allocation's header. USM is saved as coarse-grained SVM, which more devices can replay.
    fn add_allocation(
        &mut self,
        Allocation { start, bytes, kind, flags, context }: Allocation,
    ) -> Result<String, String> {
        if !self.names.contains_key(&start) {
            let svm =
                Svm { fine_grained: flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0, address: Some(start) };
            let argument = Argument { extra: true, size: bytes, ..header_of(Object::Svm(svm)) };
            let storage = match kind {
                Kind::Svm => Storage::Svm(start),
                _ => Storage::Usm { address: start, kind, copy: self.usm_copy_function(context as _)? },
            };
            let argument = self.named(start, argument, storage, flags);
            self.description.file.arguments.push(argument);
        }
        Ok(self.names[&start].clone())
    }

    fn usm_copy_function(&self, context: cl::cl_context) -> Result<CopyUsm, String> {
        let api = self.api;
        // SAFETY: an allocation's context is alive, `info` passes buffers of the size that it states, and the
        // function has the extension's type.
        let find = || unsafe {
            let devices =
                info::array(|n, v, r| api.clGetContextInfo(context, cl::CL_CONTEXT_DEVICES, n, v, r));
            let device = *devices.ok()?.first()?;
            let platform =
                info::value(|n, v, r| api.clGetDeviceInfo(device, cl::CL_DEVICE_PLATFORM, n, v, r)).ok()?;
            let address =
                api.clGetExtensionFunctionAddressForPlatform(platform, c"clEnqueueMemcpyINTEL".as_ptr());
            std::mem::transmute::<*mut c_void, Option<CopyUsm>>(address)
        };
        find().ok_or_else(|| "is USM, which the platform has no function to read".to_owned())
    }
}
