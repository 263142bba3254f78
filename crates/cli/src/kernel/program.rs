//! A launch's kernel: describes its parameters, and enqueues it.

use std::ffi::CString;
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::Result;
use clscope_loader::info;
use clscope_names::display_name;
use clscope_opencl as cl;
use clscope_settings::Settings;
use clscope_simfile::{Element, SimFile};

use super::arguments::{Parameter, Plan, Takes};
use super::build::Builder;
use super::device::{Device, created, failed, succeeded};
use super::memory::Objects;

/// The simulator's query for a parameter's type without typedefs.
const CL_KERNEL_ARG_BASE_TYPE_NAME_CLSCOPE: u32 = 0x4CC0;

/// A kernel that has been built for a device.
pub struct Kernel<'a> {
    device: &'a Device,
    handle: cl::cl_kernel,
}

impl<'a> Kernel<'a> {
    pub fn build(device: &'a Device, file: &SimFile, settings: &Settings) -> Result<Self> {
        let builder = Builder { device, file, settings };
        let (program, api) = (builder.program()?, &device.api);
        let name = CString::new(symbol_of(&file.kernel, device, program))?;
        // SAFETY: the program has been built, the name is a C string, and `info` passes a buffer of the size that
        // it states.
        unsafe {
            let handle =
                created("clCreateKernel", |status| api.clCreateKernel(program, name.as_ptr(), status));
            let handle = handle.map_err(|error| {
                let path = file.locate(&file.program);
                file.error(
                    file.lines.kernel,
                    why_no_kernel(&file.kernel, &path, &kernel_names(device, program), &error),
                )
            })?;
            Ok(Self { device, handle })
        }
    }

    pub fn parameters(&self) -> Result<Vec<Parameter>> {
        let api = &self.device.api;
        // SAFETY: `info` passes a buffer of the size that it states.
        let count = info::value(|n, v, r| unsafe {
            api.clGetKernelInfo(self.handle, cl::CL_KERNEL_NUM_ARGS, n, v, r)
        });
        let parameters = count.and_then(|count: u32| (0..count).map(|index| self.parameter(index)).collect());
        parameters.map_err(|status| failed("clGetKernelArgInfo", status))
    }

    fn parameter(&self, index: u32) -> Result<Parameter, i32> {
        let api = &self.device.api;
        // SAFETY: `info` passes a buffer of the size that it states.
        let call = |query, n, v, r| unsafe { api.clGetKernelArgInfo(self.handle, index, query, n, v, r) };
        let ask = |query| move |n, v, r| call(query, n, v, r);
        let base_name =
            self.device.is_simulator.then(|| info::text(ask(CL_KERNEL_ARG_BASE_TYPE_NAME_CLSCOPE)).ok());
        let type_name =
            base_name.flatten().map_or_else(|| info::text(ask(cl::CL_KERNEL_ARG_TYPE_NAME)), Ok)?;
        let takes = match info::value(ask(cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER))? {
            _ if type_name == "sampler_t" => Takes::Sampler,
            _ if type_name.starts_with("image") && type_name.ends_with("_t") => Takes::Image,
            cl::CL_KERNEL_ARG_ADDRESS_GLOBAL => Takes::Global,
            cl::CL_KERNEL_ARG_ADDRESS_CONSTANT => Takes::Constant,
            cl::CL_KERNEL_ARG_ADDRESS_LOCAL => Takes::Local,
            _ => Takes::Value,
        };
        let name = info::text(ask(cl::CL_KERNEL_ARG_NAME))?;
        let qualifiers: u64 = info::value(ask(cl::CL_KERNEL_ARG_TYPE_QUALIFIER))?;
        let access: u32 = info::value(ask(cl::CL_KERNEL_ARG_ACCESS_QUALIFIER))?;
        let is_const =
            qualifiers & cl::CL_KERNEL_ARG_TYPE_CONST != 0 || access == cl::CL_KERNEL_ARG_ACCESS_READ_ONLY;
        Ok(Parameter { name, takes, element: Element::of_parameter(&type_name), is_const })
    }

    /// The size of sub-groups that the device chooses for the file's launch, if it has sub-groups and can tell.
    pub fn sub_group_size(&self, file: &SimFile) -> Option<u64> {
        let Device { api, id, .. } = self.device;
        // A driver without sub-groups may have no such function in its dispatch table, and the loader would crash.
        self.device.info::<u32>(cl::CL_DEVICE_MAX_NUM_SUB_GROUPS).ok().filter(|&count| count > 0)?;
        // Where the driver chooses the work-groups, any size will do: most choose one size of sub-groups for a kernel.
        let local = file.local.unwrap_or([file.global[0].min(64), 1, 1]).map(|size| size as usize);
        let query = cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE;
        let local = &local[..file.dimensions as usize];
        // SAFETY: the input has that size, and `info` passes a buffer of the size that it states.
        let size = info::value::<usize>(|n, v, r| unsafe {
            api.clGetKernelSubGroupInfo(
                self.handle,
                *id,
                query,
                size_of_val(local),
                local.as_ptr().cast(),
                n,
                v,
                r,
            )
        });
        size.ok().filter(|&size| size > 0).map(|size| size as u64)
    }

    /// Sets the arguments and enqueues the kernel.
    pub fn enqueue(&self, plan: &Plan, objects: &Objects) -> Result<cl::cl_event> {
        let (device, file) = (self.device, plan.file);
        objects.bind(self.handle, plan)?;
        let sizes = |values: [u64; 3]| values.map(|value| value as usize);
        let (offset, global, local) = (sizes(file.offset), sizes(file.global), file.local.map(sizes));
        let mut event = null_mut();
        // SAFETY: each array has three elements, the most that a file's dimensions can be.
        let status = unsafe {
            device.api.clEnqueueNDRangeKernel(
                device.queue,
                self.handle,
                file.dimensions,
                // OpenCL 1.0 takes no offset, not even zeros.
                if offset == [0; 3] { null() } else { offset.as_ptr() },
                global.as_ptr(),
                local.as_ref().map_or(null(), |local| local.as_ptr()),
                0,
                null(),
                &raw mut event,
            )
        };
        let line =
            if status == cl::CL_INVALID_GLOBAL_WORK_SIZE { file.lines.global } else { file.lines.local };
        succeeded("clEnqueueNDRangeKernel", status).map_err(|error| file.error(line, error.to_string()))?;
        Ok(event)
    }
}

/// The names of the kernels of a program that has been built.
fn kernel_names(device: &Device, program: cl::cl_program) -> Vec<String> {
    // SAFETY: the program is the device's, and `info` passes a buffer of the size that it states.
    let names = info::text(|n, v, r| unsafe {
        device.api.clGetProgramInfo(program, cl::CL_PROGRAM_KERNEL_NAMES, n, v, r)
    });
    names.unwrap_or_default().split(';').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// The name by which OpenCL knows the kernel. A file may give a C++ kernel's display name, if only one kernel has it.
fn symbol_of(wanted: &str, device: &Device, program: cl::cl_program) -> String {
    let mut names = kernel_names(device, program);
    names.retain(|name| display_name(name) == wanted);
    <[_; 1]>::try_from(names).map_or_else(|_| wanted.to_owned(), |[name]| name)
}

fn why_no_kernel(wanted: &str, program: &Path, symbols: &[String], error: &anyhow::Error) -> String {
    let names: Vec<_> = symbols.iter().map(|symbol| display_name(symbol)).collect();
    match names.as_slice() {
        _ if symbols.iter().any(|symbol| symbol == wanted) => error.to_string(),
        _ if names.iter().any(|name| name == wanted) => {
            format!(
                "{} has several kernels that are shown as `{wanted}`; give the mangled name",
                program.display()
            )
        }
        [] => format!("{} has no kernel `{wanted}`, nor any other", program.display()),
        _ => format!("{} has no kernel `{wanted}`; it has {}", program.display(), names.join(", ")),
    }
}
