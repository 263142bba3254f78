//! Which functions a posed device has, by its version of OpenCL and its optional features.

use clscope_device::DeviceProfile;
use clscope_opencl::{self as cl, Function};

use crate::error::{Result, require};
use crate::{process, startup};

/// Fails a call that the device would not serve. A real driver of an earlier version may well crash in it.
#[inline(always)]
pub fn check(function: Function) -> Result<()> {
    let is_in_every_driver = function.row().version_node == Some("1.0") && needed_feature(function).is_none();
    if is_in_every_driver || !startup::start() || !process::device().is_posed() {
        return Ok(());
    }
    check_on(function, process::device())
}

fn check_on(function: Function, device: &DeviceProfile) -> Result<()> {
    let (code, (major, minor, _)) = (cl::CL_INVALID_OPERATION, device.platform_numeric_version());
    if let Some(needed) = function.row().version_node {
        let digits = needed.as_bytes();
        let is_recent_enough = (u32::from(digits[0] - b'0'), u32::from(digits[2] - b'0')) <= (major, minor);
        // An extension gives these the same code under another name.
        let is_of_extension = match function {
            Function::clCreateCommandQueueWithProperties => device.has("cl_khr_create_command_queue"),
            Function::clGetKernelSuggestedLocalWorkSize => device.has("cl_khr_suggested_local_work_size"),
            Function::clCreateProgramWithIL => device.has("cl_khr_il_program"),
            _ => false,
        };
        require!(
            is_recent_enough || is_of_extension,
            code,
            "it is a function of OpenCL {needed}, and the platform has {major}.{minor}"
        );
    }
    let Some(feature) = needed_feature(function) else { return Ok(()) };
    let (has, name) = match feature {
        Feature::Images => (device.image_support, "images"),
        Feature::NativeKernels => {
            (device.execution_capabilities & cl::CL_EXEC_NATIVE_KERNEL != 0, "native kernels")
        }
        Feature::SubGroups => (device.has_sub_groups(), "sub-groups"),
        Feature::Svm => (device.svm_capabilities != 0, "shared virtual memory"),
        Feature::Timers => (device.platform_host_timer_resolution != 0, "timer that the host can read"),
    };
    require!(has, code, "the device has no {name}");
    Ok(())
}

enum Feature {
    Images,
    NativeKernels,
    SubGroups,
    Svm,
    Timers,
}

#[inline(always)]
fn needed_feature(function: Function) -> Option<Feature> {
    Some(match function {
        Function::clCreateImage
        | Function::clCreateImage2D
        | Function::clCreateImage3D
        | Function::clCreateImageWithProperties
        | Function::clCreateSampler
        | Function::clCreateSamplerWithProperties => Feature::Images,
        Function::clEnqueueNativeKernel => Feature::NativeKernels,
        Function::clGetKernelSubGroupInfo | Function::clGetKernelSubGroupInfoKHR => Feature::SubGroups,
        Function::clSVMAlloc
        | Function::clSetKernelArgSVMPointer
        | Function::clEnqueueSVMMemcpy
        | Function::clEnqueueSVMMemFill => Feature::Svm,
        Function::clGetHostTimer | Function::clGetDeviceAndHostTimer => Feature::Timers,
        _ => return None,
    })
}
