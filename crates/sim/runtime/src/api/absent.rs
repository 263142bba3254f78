//! The optional features that the device does not have, refused as the specification asks.

use std::sync::Arc;

use clscope_opencl as cl;

use super::device::{self, Device};
use crate::boundary::{Handles, Query, Text};
use crate::error::{Result, fail};
use crate::objects::{Context, Mem, Object, Program};

/// `clCreateSubDevices`.
pub fn sub_devices(
    _: Device,
    _properties: usize,
    _count: u32,
    _devices: usize,
    _count_ret: usize,
) -> Result<()> {
    fail!(cl::CL_INVALID_VALUE, "the device cannot be partitioned")
}

/// `clSetDefaultDeviceCommandQueue`.
pub fn default_device_queue(_: Arc<Context>, _device: usize, _queue: usize) -> Result<()> {
    fail!(cl::CL_INVALID_OPERATION, "the device has no device-side queues")
}

/// `clCreatePipe`.
pub fn pipe(_: Arc<Context>, _flags: u64, _packets: (u32, u32), _properties: usize) -> Result<cl::cl_mem> {
    fail!(cl::CL_INVALID_OPERATION, "the device has no pipes")
}

/// `clGetPipeInfo`.
pub fn pipe_info(mem: Arc<Mem>, _name: u32, _: Query<'_>) -> Result<()> {
    fail!(cl::CL_INVALID_MEM_OBJECT, "{} is not a pipe", mem.label())
}

/// `clCreateProgramWithBuiltInKernels`.
pub fn built_in_kernels(_: Arc<Context>, devices: Handles<'_>, names: Text<'_>) -> Result<cl::cl_program> {
    device::check_list(devices.check_not_empty()?)?;
    fail!(
        cl::CL_INVALID_VALUE,
        "kernel_names is \"{}\", but the device has no built-in kernels",
        names.required()?
    )
}

/// `clSetProgramReleaseCallback`.
pub fn program_release_callback(_: Arc<Program>, _function: usize, _user_data: usize) -> Result<()> {
    fail!(cl::CL_INVALID_OPERATION, "the device has no destructors for program-scope variables")
}
