//! The device.

use clscope_findings::{Detail, HostRole};
use clscope_opencl as cl;

use super::platform;
use crate::boundary::{Arguments, Handles, Out, Parameter, Query};
use crate::call_site::CallSite;
use crate::error::{Error, Result, require};
use crate::objects::handles;
use crate::report::Report;
use crate::{device_type, process, schedule, sycl};

/// An argument that is the device's handle.
pub struct Device;

impl Parameter<'_> for Device {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (handle, name) = arguments.next();
        check(handle as usize, name).map(|()| Self)
    }
}

/// Checks that `handle` is the device's.
pub fn check(handle: usize, argument: impl std::fmt::Display) -> Result<()> {
    require!(handle != 0, cl::CL_INVALID_DEVICE, "{argument} is NULL");
    require!(
        handle == handles::device().addr(),
        cl::CL_INVALID_DEVICE,
        "{argument} is {handle:#x}, which is not a device"
    );
    Ok(())
}

/// Checks a list of devices, which may be empty.
pub fn check_list(devices: Handles<'_>) -> Result<()> {
    let name = devices.list.name();
    let mut handles = devices.check_consistent(cl::CL_INVALID_VALUE)?.addresses();
    handles.try_for_each(|(index, handle)| check(handle, format_args!("{name}[{index}]")))
}

/// Checks that the device is of one of the types asked for, and returns those.
pub fn check_type(device_type: u64) -> Result<u64> {
    // OpenCV keeps `CL_DEVICE_TYPE_ALL` in an `int`. Common drivers accept that, so its kernels must be checked.
    if device_type == u64::MAX {
        let what = "device_type is -1, which a driver may refuse with CL_INVALID_DEVICE_TYPE".to_owned();
        let remedy = "keep CL_DEVICE_TYPE_ALL in a cl_device_type, and not in an int".to_owned();
        Report::new(Detail::Suspicious { what, remedy }).site(HostRole::Call, &CallSite::here()).send();
        return Ok(cl::CL_DEVICE_TYPE_ALL);
    }
    let known = cl::CL_DEVICE_TYPE_DEFAULT
        | cl::CL_DEVICE_TYPE_CPU
        | cl::CL_DEVICE_TYPE_GPU
        | cl::CL_DEVICE_TYPE_ACCELERATOR
        | cl::CL_DEVICE_TYPE_CUSTOM;
    require!(
        device_type == cl::CL_DEVICE_TYPE_ALL || (device_type != 0 && device_type & !known == 0),
        cl::CL_INVALID_DEVICE_TYPE,
        "device_type is {device_type:#x}, which is not a set of device types"
    );
    if device_type::matches(device_type) {
        Ok(device_type)
    } else {
        Err(Error::blameless(cl::CL_DEVICE_NOT_FOUND))
    }
}

/// `clGetDeviceIDs`.
pub fn list(
    platform: usize,
    device_type: u64,
    room: u32,
    devices: Out<'_, cl::cl_device_id>,
    count: Out<'_, u32>,
) -> Result<()> {
    platform::check(platform)?;
    platform::check_listing(room, devices, count)?;
    let device_type = check_type(device_type).inspect_err(|_| count.set(0))?;
    if !devices.is_null() {
        device_type::granted(device_type);
    }
    devices.set(handles::device());
    count.set(1);
    Ok(())
}

/// `clRetainDevice` and `clReleaseDevice`, which do nothing to a root device.
pub fn retain_or_release(_: Device) -> Result<()> {
    Ok(())
}

/// `clGetHostTimer`.
pub fn host_timer(_: Device, host: Out<'_, u64>) -> Result<()> {
    host.required()?.set(schedule::now());
    Ok(())
}

/// `clGetDeviceAndHostTimer`.
pub fn both_timers(_: Device, device: Out<'_, u64>, host: Out<'_, u64>) -> Result<()> {
    let now = schedule::now();
    [device.required()?, host.required()?].into_iter().for_each(|timer| timer.set(now));
    Ok(())
}

/// `clGetDeviceInfo`. What is not in the device's profile is the same whichever device the simulator poses as.
pub fn info(_: Device, name: u32, query: Query<'_>) -> Result<()> {
    if let Some(answer) = sycl::answering_device().answer(name) {
        return query.list(&answer);
    }
    match name {
        _ if !process::device().has_query(name) => query.unknown(),
        cl::CL_DEVICE_TYPE => query.ulong(device_type::stated()),
        cl::CL_DEVICE_PLATFORM => query.handle(handles::platform()),
        cl::CL_DEVICE_REFERENCE_COUNT => query.uint(1),
        cl::CL_DEVICE_AVAILABLE
        | cl::CL_DEVICE_COMPILER_AVAILABLE
        | cl::CL_DEVICE_LINKER_AVAILABLE
        | cl::CL_DEVICE_ENDIAN_LITTLE => query.flag(true),
        cl::CL_DEVICE_ADDRESS_BITS => query.uint(64),
        cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => query.uint(3),

        // The rest are the optional features that the simulator does not have.
        cl::CL_DEVICE_PIPE_SUPPORT => query.flag(false),
        cl::CL_DEVICE_MAX_PIPE_ARGS
        | cl::CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | cl::CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | cl::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | cl::CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | cl::CL_DEVICE_PARTITION_MAX_SUB_DEVICES => query.uint(0),
        cl::CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | cl::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | cl::CL_DEVICE_PARTITION_AFFINITY_DOMAIN => query.ulong(0),
        cl::CL_DEVICE_PARENT_DEVICE => query.handle(cl::cl_device_id::default()),
        cl::CL_DEVICE_PARTITION_PROPERTIES | cl::CL_DEVICE_PARTITION_TYPE => {
            query.list::<cl::cl_device_partition_property>(&[0])
        }
        cl::CL_DEVICE_BUILT_IN_KERNELS => query.text(""),
        cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => query.list::<u8>(&[]),
        _ => query.unknown(),
    }
}
