//! Turns a kernel's arguments into the headers of a `.sim` file, and says which memory must be read for them.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use clscope_loader::info::{self, Plain};
use clscope_opencl::{self as cl, Dispatch};
use clscope_simfile::{
    Access, Addressing, Argument, ChannelOrder, ChannelType, Data, Element, Filter, Image, ImageType, Object,
    Sampler, SimFile, Svm,
};

use crate::objects::{Setting, Snapshot};
use crate::sources::Sources;

/// A launch, without its sizes and its data.
pub struct Launch {
    /// `KERNEL-N`, with which the name of each of its files begins.
    pub stem: String,
    pub file: SimFile,
    pub sources: Arc<Sources>,
    pub reads: Vec<Read>,
}

/// Memory whose contents go to a file.
pub struct Read {
    pub file: String,
    pub bytes: u64,
    pub from: Place,
    /// The host may read it. Otherwise it has to be copied on the device first.
    pub is_readable: bool,
}

#[derive(Clone, Copy)]
pub enum Place {
    Buffer(cl::cl_mem),
    Image { image: cl::cl_mem, region: [usize; 3] },
    Shared(u64),
}

struct Describer<'a> {
    api: &'a Dispatch,
    snapshot: &'a Snapshot,
    launch: Launch,
    /// The name of the header of each object or allocation that has one.
    names: HashMap<u64, String>,
}

/// # Safety
/// The snapshot's objects must be alive.
pub unsafe fn launch(api: &Dispatch, snapshot: &Snapshot, name: &str, stem: &str) -> Result<Launch, String> {
    let sources = snapshot.kernel.built.clone()?;
    let mut file = SimFile::new(format!("{stem}.cl"), name, [1; 3], None);
    let include = (!sources.headers.is_empty()).then(|| format!("-I {stem}.headers"));
    file.build_options = sources.options.iter().cloned().chain(include).collect::<Vec<_>>().join(" ");
    let launch = Launch { stem: stem.to_owned(), file, sources, reads: Vec::new() };
    let mut describer = Describer { api, snapshot, launch, names: HashMap::new() };

    // SAFETY: the caller's promise.
    unsafe {
        for (&index, setting) in &snapshot.kernel.settings {
            let argument =
                describer.argument(index, setting).map_err(|reason| format!("argument {index} {reason}"))?;
            describer.launch.file.arguments.push(argument);
        }
    }
    for &address in &snapshot.kernel.indirect {
        describer
            .allocation(address)
            .map_err(|reason| format!("a pointer of clSetKernelExecInfo {reason}"))?;
    }
    Ok(describer.launch)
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

impl Describer<'_> {
    unsafe fn argument(&mut self, index: u64, setting: &Setting) -> Result<Argument, String> {
        let of = |object| Argument { object, ..Argument::default() };
        // SAFETY: the caller vouches for the objects.
        unsafe {
            Ok(match *setting {
                Setting::Memory(handle) => self.memory(handle as _, false)?,
                Setting::Sampler(handle) => of(Object::Sampler(self.sampler(handle as _)?)),
                Setting::Pointer(0) => of(Object::Null),
                Setting::Pointer(address) => {
                    let (parent, start) = self.allocation(address)?;
                    let size = start + self.snapshot.allocations[&start].bytes - address;
                    Argument { size, ..of(Object::Part { parent, offset: address - start }) }
                }
                Setting::Size(8) if !self.takes_no_value(index, 24) => of(Object::Null),
                Setting::Size(size) => Argument { size, ..of(Object::Plain) },
                Setting::Bytes(ref bytes) if *bytes == [0; 8] && self.takes_no_value(index, 8) => {
                    of(Object::Null)
                }
                Setting::Bytes(ref bytes) => {
                    let element = if bytes.len() % 4 == 0 { Element::UInt } else { Element::UChar };
                    let values: Vec<_> = bytes
                        .chunks(element.size())
                        .map(|value| element.format_exactly(element.bits(value), true))
                        .collect();
                    let data = Data::Values(values.join(" "));
                    Argument {
                        size: bytes.len() as u64,
                        element: Some(element),
                        hex: true,
                        data,
                        ..of(Object::Plain)
                    }
                }
            })
        }
    }

    /// Whether the parameter accepts `size` with a null value, as local memory does for any size and a buffer for
    /// a handle's. Drivers describe parameters only on request, so this is tried on a kernel of our own.
    unsafe fn takes_no_value(&self, index: u64, size: usize) -> bool {
        let name = CString::new(self.launch.file.kernel.as_str()).unwrap_or_default();
        // SAFETY: the kernel that is being launched keeps its program alive.
        unsafe {
            let kernel =
                self.api.clCreateKernel(self.snapshot.kernel.program as _, name.as_ptr(), null_mut());
            let is_accepted = self.api.clSetKernelArg(kernel, index as u32, size, null()) == cl::CL_SUCCESS;
            self.api.clReleaseKernel(kernel);
            is_accepted
        }
    }

    unsafe fn ask<T: Plain>(&self, memory: cl::cl_mem, name: u32) -> Result<T, String> {
        let is_about_image = (cl::CL_IMAGE_FORMAT..=cl::CL_IMAGE_NUM_SAMPLES).contains(&name);
        let query = if is_about_image { Dispatch::clGetImageInfo } else { Dispatch::clGetMemObjectInfo };
        // SAFETY: the caller vouches for the object, and `info` passes buffers of the size that it states.
        info::value(|n, v, r| unsafe { query(self.api, memory, name, n, v, r) }).map_err(unanswered)
    }

    /// The buffer whose bytes `memory` uses, which may be itself.
    unsafe fn root(&self, memory: cl::cl_mem) -> cl::cl_mem {
        // SAFETY: the caller vouches for the object, which keeps its parent alive.
        unsafe {
            let parent = self
                .ask::<cl::cl_mem>(memory, cl::CL_MEM_ASSOCIATED_MEMOBJECT)
                .ok()
                .filter(|parent| !parent.is_null());
            parent.map_or(memory, |parent| self.root(parent))
        }
    }

    /// The name of the header of `memory`, which gets an extra one if it has none yet.
    unsafe fn name_of(&mut self, memory: cl::cl_mem) -> Result<String, String> {
        if !self.names.contains_key(&(memory as u64)) {
            // SAFETY: the caller vouches for the object.
            let argument = unsafe { self.memory(memory, true) }?;
            self.launch.file.arguments.push(argument);
        }
        Ok(self.names[&(memory as u64)].clone())
    }

    unsafe fn memory(&mut self, memory: cl::cl_mem, extra: bool) -> Result<Argument, String> {
        if let Some(name) = self.names.get(&(memory as u64)) {
            return Ok(Argument { object: Object::Same(name.clone()), ..Argument::default() });
        }
        // SAFETY: the caller vouches for the object, and the snapshot's other objects are alive too.
        unsafe {
            let (kind, flags) =
                (self.ask(memory, cl::CL_MEM_TYPE)?, self.ask::<u64>(memory, cl::CL_MEM_FLAGS)?);
            // A part is saved by itself unless another argument shares its buffer, which may be far larger.
            let others = self.snapshot.kernel.settings.values().filter_map(|other| {
                if let Setting::Memory(other) = other { Some(*other as cl::cl_mem) } else { None }
            });
            let is_shared =
                others.filter(|&other| other != memory).any(|other| self.root(other) == self.root(memory));
            let parent = Some(self.ask::<cl::cl_mem>(memory, cl::CL_MEM_ASSOCIATED_MEMOBJECT)?)
                .filter(|parent| !parent.is_null() && is_shared);
            let parent = match parent {
                Some(parent) if self.ask::<u32>(parent, cl::CL_MEM_TYPE)? == cl::CL_MEM_OBJECT_BUFFER => {
                    Some(self.name_of(parent)?)
                }
                _ => None,
            };

            let (object, size, place) = if kind == cl::CL_MEM_OBJECT_BUFFER {
                let offset = self.ask(memory, cl::CL_MEM_OFFSET)?;
                let object = parent.map_or(Object::Plain, |parent| Object::Part { parent, offset });
                (object, self.ask(memory, cl::CL_MEM_SIZE)?, Place::Buffer(memory))
            } else {
                let image =
                    self.image(memory, known(ImageType::from_code(kind), "a type")?, parent.is_some())?;
                let size = image.extent.iter().product::<u64>()
                    * self.ask::<u64>(memory, cl::CL_IMAGE_ELEMENT_SIZE)?;
                (
                    Object::Image { image, parent },
                    size,
                    Place::Image { image: memory, region: image.extent.map(|length| length as usize) },
                )
            };
            let is_readable = flags & (cl::CL_MEM_HOST_NO_ACCESS | cl::CL_MEM_HOST_WRITE_ONLY) == 0;
            Ok(self.named(
                memory as u64,
                Argument { object, extra, size, access: access(flags), ..Argument::default() },
                place,
                is_readable,
            ))
        }
    }

    /// Gives a header a name, and a file of contents unless it uses another's memory.
    fn named(&mut self, identity: u64, mut argument: Argument, from: Place, is_readable: bool) -> Argument {
        let name = format!("memory{}", self.names.len() + 1);
        if argument.object.parent().is_none() {
            let file = format!("{}.{name}.bin", self.launch.stem);
            argument.data = Data::File(file.clone().into());
            self.launch.reads.push(Read { file, bytes: argument.size, from, is_readable });
        }
        self.names.insert(identity, name.clone());
        Argument { name: Some(name), ..argument }
    }

    unsafe fn image(
        &self,
        memory: cl::cl_mem,
        image_type: ImageType,
        has_parent: bool,
    ) -> Result<Image, String> {
        let lengths: &[u32] = match image_type {
            ImageType::Image1d | ImageType::Image1dBuffer => &[cl::CL_IMAGE_WIDTH],
            ImageType::Image1dArray => &[cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_ARRAY_SIZE],
            ImageType::Image2d => &[cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_HEIGHT],
            ImageType::Image2dArray => &[cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_HEIGHT, cl::CL_IMAGE_ARRAY_SIZE],
            ImageType::Image3d => &[cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_HEIGHT, cl::CL_IMAGE_DEPTH],
        };
        // SAFETY: the caller vouches for the image.
        unsafe {
            let mut extent = [1; 3];
            for (length, &name) in extent.iter_mut().zip(lengths) {
                *length = self.ask(memory, name)?;
            }
            let format: cl::cl_image_format = self.ask(memory, cl::CL_IMAGE_FORMAT)?;
            Ok(Image {
                image_type,
                extent,
                channel_order: known(ChannelOrder::from_code(format.image_channel_order), "a channel order")?,
                channel_type: known(
                    ChannelType::from_code(format.image_channel_data_type),
                    "a channel type",
                )?,
                row_pitch: if has_parent && image_type == ImageType::Image2d {
                    self.ask(memory, cl::CL_IMAGE_ROW_PITCH)?
                } else {
                    0
                },
            })
        }
    }

    unsafe fn sampler(&self, sampler: cl::cl_sampler) -> Result<Sampler, String> {
        let ask = |name| {
            // SAFETY: the caller vouches for the sampler, and `info` passes buffers of the size that it states.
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

    /// The name and the start of the allocation that holds `address`, which gets an extra header if it has none yet.
    fn allocation(&mut self, address: u64) -> Result<(String, u64), String> {
        let found = self
            .snapshot
            .allocations
            .range(..=address)
            .next_back()
            .filter(|(start, allocation)| address - **start < allocation.bytes);
        let (&start, allocation) =
            found.ok_or("points to memory of unknown size; allocate it with clSVMAlloc")?;
        if !self.names.contains_key(&start) {
            let object = Object::Svm(Svm {
                fine_grained: allocation.flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0,
                address: Some(start),
            });
            let argument = Argument {
                object,
                extra: true,
                size: allocation.bytes,
                access: access(allocation.flags),
                ..Argument::default()
            };
            let argument = self.named(start, argument, Place::Shared(start), true);
            self.launch.file.arguments.push(argument);
        }
        Ok((self.names[&start].clone(), start))
    }
}
