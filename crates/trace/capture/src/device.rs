//! Asks a driver what the simulator needs in order to pose as one of its devices.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use clscope_device::{Described, ImageFormats, ReadError};
use clscope_loader::info;
use clscope_opencl::{self as cl, Dispatch};
use clscope_simfile::SimFile;

use crate::launch::Launch;

/// The profile of `device`. Without a `context` that holds it, the profile has no formats of images.
///
/// # Safety
/// The objects must be `api`'s, and be alive.
pub unsafe fn describe(
    api: &Dispatch,
    device: cl::cl_device_id,
    context: Option<cl::cl_context>,
) -> Result<Described, ReadError> {
    // SAFETY: the caller vouches for the objects, and `info` passes buffers of the size that it states.
    unsafe {
        let platform = platform_of(api, device);
        let ask = |query: u32| {
            let answer = info::array::<u8>(|n, v, r| {
                if query < cl::CL_DEVICE_TYPE {
                    api.clGetPlatformInfo(platform, query, n, v, r)
                } else {
                    api.clGetDeviceInfo(device, query, n, v, r)
                }
            });
            answer.ok()
        };
        let formats = context.and_then(|context| image_formats(api, context)).unwrap_or_default();
        let mut described = clscope_device::read_driver(&ask, formats)?;
        described.profile.source = "the answers of its driver".to_owned();
        Ok(described)
    }
}

/// # Safety
/// `device` must be one of `api`'s.
unsafe fn platform_of(api: &Dispatch, device: cl::cl_device_id) -> cl::cl_platform_id {
    // SAFETY: the caller's promise, and `info` passes a buffer of the size that it states.
    info::value(|n, v, r| unsafe { api.clGetDeviceInfo(device, cl::CL_DEVICE_PLATFORM, n, v, r) })
        .unwrap_or(null_mut())
}

/// The formats of the 2D images that kernels may read, which are the most that a device has.
///
/// # Safety
/// `context` must be alive.
unsafe fn image_formats(api: &Dispatch, context: cl::cl_context) -> Option<ImageFormats> {
    let mut formats = vec![cl::cl_image_format { image_channel_order: 0, image_channel_data_type: 0 }; 1024];
    let (flags, kind, room) = (cl::CL_MEM_READ_ONLY, cl::CL_MEM_OBJECT_IMAGE2D, formats.len() as u32);
    let mut count = 0;
    // SAFETY: the caller vouches for the context, and `formats` has the room that the call is told of.
    let status = unsafe {
        api.clGetSupportedImageFormats(context, flags, kind, room, formats.as_mut_ptr(), &raw mut count)
    };
    info::check(status).ok()?;
    let pairs =
        formats.iter().take(count as usize).map(|it| (it.image_channel_order, it.image_channel_data_type));
    Some(ImageFormats::new(pairs))
}

type SuggestLocalSize = unsafe extern "C" fn(
    cl::cl_command_queue,
    cl::cl_kernel,
    u32,
    *const usize,
    *const usize,
    *mut usize,
) -> i32;
type AskSubGroups = unsafe extern "C-unwind" fn(
    cl::cl_kernel,
    cl::cl_device_id,
    u32,
    usize,
    *const c_void,
    usize,
    *mut c_void,
    *mut usize,
) -> i32;

/// What is known of a device that launches run on.
pub struct Device {
    id: usize,
    /// Its profile, as TOML.
    pub profile: String,
    /// Whether kernels on different queues may need each other in order to end, as on an FPGA.
    pub has_coupled_kernels: bool,
    suggest_local_size: Option<SuggestLocalSize>,
    ask_sub_groups: Option<AskSubGroups>,
}

impl Device {
    /// # Safety
    /// The objects must be `api`'s, and be alive.
    pub unsafe fn new(api: &Dispatch, id: cl::cl_device_id, context: cl::cl_context) -> Result<Self, String> {
        // SAFETY: the caller vouches for the objects, `info` passes buffers of the size that it states, and each
        // extension function has the type that it is given.
        unsafe {
            let platform = platform_of(api, id);
            let version =
                info::text(|n, v, r| api.clGetPlatformInfo(platform, cl::CL_PLATFORM_VERSION, n, v, r));
            if version
                .is_ok_and(|version| version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1"))
            {
                return Err("saving results needs a driver of OpenCL 1.2 or later".to_owned());
            }
            let described = describe(api, id, Some(context))
                .map_err(|error| format!("the simulator cannot pose as its device: {error}"))?;

            let ask = |name| move |n, v, r| api.clGetDeviceInfo(id, name, n, v, r);
            let extensions = info::text(ask(cl::CL_DEVICE_EXTENSIONS)).unwrap_or_default();
            // Some drivers abort in a function that they do not implement, so each is used only where it is announced.
            let function = |of_any: &[&str], name: &CStr| {
                if extensions.split_whitespace().any(|it| of_any.contains(&it)) {
                    api.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr())
                } else {
                    null_mut()
                }
            };
            let suggest =
                function(&["cl_khr_suggested_local_work_size"], c"clGetKernelSuggestedLocalWorkSizeKHR");
            let ask_sub_groups = if info::value(ask(cl::CL_DEVICE_MAX_NUM_SUB_GROUPS)).unwrap_or(0_u32) > 0 {
                api.clGetKernelSubGroupInfo
            } else {
                let address =
                    function(&["cl_khr_subgroups", "cl_intel_subgroups"], c"clGetKernelSubGroupInfoKHR");
                std::mem::transmute::<*mut c_void, Option<AskSubGroups>>(address)
            };
            let kind: u64 = info::value(ask(cl::CL_DEVICE_TYPE)).unwrap_or(0);
            Ok(Self {
                id: id as usize,
                profile: described.profile.to_toml(),
                has_coupled_kernels: kind & (cl::CL_DEVICE_TYPE_CPU | cl::CL_DEVICE_TYPE_GPU) == 0,
                suggest_local_size: std::mem::transmute::<*mut c_void, Option<SuggestLocalSize>>(suggest),
                ask_sub_groups,
            })
        }
    }

    /// Adds to `file` the sizes of work-groups and sub-groups that the driver chose, where it tells them.
    ///
    /// # Safety
    /// The driver must have accepted `launch`, which `file` describes, on this device.
    pub unsafe fn add_its_choices(&self, launch: &Launch, file: &mut SimFile) {
        let sizes = |triple: [u64; 3]| triple.map(|size| size as usize);
        let (offset, global) = (sizes(file.offset), sizes(file.global));
        if let (None, Some(suggest)) = (file.local, self.suggest_local_size) {
            let mut local = [1; 3];
            // SAFETY: the caller vouches for the objects, and each array has three elements.
            let status = unsafe {
                suggest(
                    launch.queue,
                    launch.kernel,
                    file.dimensions,
                    offset.as_ptr(),
                    global.as_ptr(),
                    local.as_mut_ptr(),
                )
            };
            file.local =
                (status == cl::CL_SUCCESS && !local.contains(&0)).then(|| local.map(|size| size as u64));
        }
        if let (Some(local), Some(ask)) = (file.local.map(sizes), self.ask_sub_groups) {
            let (name, bytes) =
                (cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, file.dimensions as usize * size_of::<usize>());
            // SAFETY: the caller vouches for the objects, and `info` passes a buffer of the size that it states.
            let size = info::value::<usize>(|n, v, r| unsafe {
                ask(launch.kernel, self.id as _, name, bytes, local.as_ptr().cast(), n, v, r)
            });
            file.sub_group_size = size.ok().filter(|&size| size > 0).map(|size| size as u64);
        }
    }
}
