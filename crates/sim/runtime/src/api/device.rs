//! The device, and all that it says of itself.

use std::iter;

use clscope_frontend::features;
use clscope_opencl as cl;

use super::platform::{self, answer_versions};
use crate::boundary::{Arguments, Handles, Out, Parameter, Query};
use crate::error::{Error, Result, require};
use crate::objects::device::{self, limits};
use crate::{report, schedule};

/// Whichever type a program asks for, it finds the simulator.
const TYPES: u64 = cl::CL_DEVICE_TYPE_CPU | cl::CL_DEVICE_TYPE_GPU | cl::CL_DEVICE_TYPE_ACCELERATOR;
const FP_CONFIG: u64 = cl::CL_FP_DENORM | cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST | cl::CL_FP_FMA;
const ATOMIC_CAPABILITIES: u64 = cl::CL_DEVICE_ATOMIC_ORDER_RELAXED
    | cl::CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | cl::CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | cl::CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | cl::CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
/// The properties that a queue can have.
pub const QUEUE_PROPERTIES: u64 = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::CL_QUEUE_PROFILING_ENABLE;

/// An argument that is the device's handle.
pub struct Device;

impl Parameter for Device {
    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (handle, name) = arguments.next();
        check(handle as usize, name).map(|()| Self)
    }
}

/// Checks that `handle` is the device's.
pub fn check(handle: usize, argument: impl std::fmt::Display) -> Result<()> {
    require!(handle != 0, cl::CL_INVALID_DEVICE, "{argument} is NULL");
    require!(
        handle == device::handle().addr(),
        cl::CL_INVALID_DEVICE,
        "{argument} is {handle:#x}, which is not a device"
    );
    Ok(())
}

/// Checks a list of devices, which may be empty.
pub fn check_list(devices: Handles) -> Result<()> {
    let name = devices.list.name();
    let mut handles = devices.check_consistent(cl::CL_INVALID_VALUE)?.addresses();
    handles.try_for_each(|(index, handle)| check(handle, format_args!("{name}[{index}]")))
}

/// Checks that the device is of one of the types asked for.
pub fn check_type(device_type: u64) -> Result<()> {
    let ours = TYPES | cl::CL_DEVICE_TYPE_DEFAULT;
    require!(
        device_type == cl::CL_DEVICE_TYPE_ALL
            || (device_type != 0 && device_type & !(ours | cl::CL_DEVICE_TYPE_CUSTOM) == 0),
        cl::CL_INVALID_DEVICE_TYPE,
        "device_type is {device_type:#x}, which is not a set of device types"
    );
    if device_type & ours == 0 { Err(Error::blameless(cl::CL_DEVICE_NOT_FOUND)) } else { Ok(()) }
}

/// `clGetDeviceIDs`.
pub fn list(
    platform: usize,
    device_type: u64,
    room: u32,
    devices: Out<cl::cl_device_id>,
    count: Out<u32>,
) -> Result<()> {
    platform::check(platform)?;
    platform::check_listing(room, devices, count)?;
    check_type(device_type).inspect_err(|_| count.set(0))?;
    devices.set(device::handle());
    count.set(1);
    Ok(())
}

/// `clRetainDevice` and `clReleaseDevice`, which do nothing to a root device.
pub fn retain_or_release(_: Device) -> Result<()> {
    Ok(())
}

/// `clGetHostTimer`.
pub fn host_timer(_: Device, host: Out<u64>) -> Result<()> {
    host.required()?.set(schedule::now());
    Ok(())
}

/// `clGetDeviceAndHostTimer`.
pub fn both_timers(_: Device, device: Out<u64>, host: Out<u64>) -> Result<()> {
    let now = schedule::now();
    [device.required()?, host.required()?].into_iter().for_each(|timer| timer.set(now));
    Ok(())
}

/// `clGetDeviceInfo`.
pub fn info(_: Device, name: u32, query: Query) -> Result<()> {
    let answers = [identity, execution, memory, images, language, absent_features];
    answers.into_iter().find_map(|answer| answer(name, query)).unwrap_or_else(|| query.unknown())
}

fn identity(name: u32, query: Query) -> Option<Result<()>> {
    let as_oclgrind = report::settings().as_oclgrind;
    Some(match name {
        cl::CL_DEVICE_NAME if as_oclgrind => query.text("Oclgrind Simulator (clscope)"),
        cl::CL_DEVICE_NAME => query.text("clscope simulator"),
        cl::CL_DEVICE_TYPE if as_oclgrind => query.ulong(TYPES | cl::CL_DEVICE_TYPE_DEFAULT),
        cl::CL_DEVICE_TYPE => query.ulong(TYPES),
        cl::CL_DEVICE_VENDOR => query.text("clscope"),
        cl::CL_DEVICE_VENDOR_ID => query.uint(0),
        cl::CL_DEVICE_PLATFORM => query.handle(device::platform()),
        cl::CL_DEVICE_PROFILE => query.text("FULL_PROFILE"),
        cl::CL_DEVICE_VERSION => query.text(platform::VERSION),
        cl::CL_DEVICE_NUMERIC_VERSION => query.uint(platform::numeric_version((3, 0, 0))),
        cl::CL_DRIVER_VERSION => query.text(env!("CARGO_PKG_VERSION")),
        // The form that the specification asks for, with no date: nothing has been submitted to Khronos.
        cl::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => query.text("v0000-01-01-00"),
        cl::CL_DEVICE_EXTENSIONS => query.text(platform::extension_names()),
        cl::CL_DEVICE_EXTENSIONS_WITH_VERSION => answer_versions(query, platform::extensions()),
        cl::CL_DEVICE_REFERENCE_COUNT => query.uint(1),
        cl::CL_DEVICE_AVAILABLE
        | cl::CL_DEVICE_COMPILER_AVAILABLE
        | cl::CL_DEVICE_LINKER_AVAILABLE
        | cl::CL_DEVICE_ENDIAN_LITTLE
        | cl::CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => query.flag(true),
        _ => return None,
    })
}

fn execution(name: u32, query: Query) -> Option<Result<()>> {
    let limits = limits();
    Some(match name {
        cl::CL_DEVICE_MAX_COMPUTE_UNITS => query.uint(limits.compute_units),
        cl::CL_DEVICE_MAX_CLOCK_FREQUENCY => query.uint(1000),
        cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => query.uint(3),
        cl::CL_DEVICE_MAX_WORK_ITEM_SIZES => query.list(&[limits.work_group; 3]),
        cl::CL_DEVICE_MAX_WORK_GROUP_SIZE => query.size(limits.work_group),
        cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => query.size(limits.preferred_group_multiple()),
        cl::CL_DEVICE_MAX_NUM_SUB_GROUPS => query.uint(limits.work_group.div_ceil(limits.sub_group) as u32),
        cl::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => query.flag(true),
        cl::CL_DEVICE_EXECUTION_CAPABILITIES => query.ulong(cl::CL_EXEC_KERNEL | cl::CL_EXEC_NATIVE_KERNEL),
        cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => query.ulong(QUEUE_PROPERTIES),
        cl::CL_DEVICE_PROFILING_TIMER_RESOLUTION => query.size(1),
        cl::CL_DEVICE_MAX_PARAMETER_SIZE => query.size(4096),
        cl::CL_DEVICE_PRINTF_BUFFER_SIZE => query.size(device::PRINTF_BUFFER_SIZE),
        _ => return None,
    })
}

fn memory(name: u32, query: Query) -> Option<Result<()>> {
    let limits = limits();
    Some(match name {
        cl::CL_DEVICE_ADDRESS_BITS => query.uint(64),
        cl::CL_DEVICE_GLOBAL_MEM_SIZE => query.ulong(limits.global_memory),
        cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE => query.ulong(limits.allocation),
        cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => query.ulong(limits.constant_buffer),
        cl::CL_DEVICE_MAX_CONSTANT_ARGS => query.uint(64),
        cl::CL_DEVICE_LOCAL_MEM_TYPE => query.uint(cl::CL_LOCAL),
        cl::CL_DEVICE_LOCAL_MEM_SIZE => query.ulong(limits.local_memory),
        cl::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | cl::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            query.size(limits.allocation.min(16 << 20) as usize)
        }
        cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN => query.uint(8 * device::BASE_ALIGNMENT as u32),
        cl::CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => query.uint(device::BASE_ALIGNMENT as u32),
        cl::CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => query.uint(cl::CL_READ_WRITE_CACHE),
        cl::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => query.uint(64),
        cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => query.ulong(1 << 20),
        // Libraries that see unified memory share their own with the device, where definedness is lost.
        cl::CL_DEVICE_HOST_UNIFIED_MEMORY | cl::CL_DEVICE_ERROR_CORRECTION_SUPPORT => query.flag(false),
        cl::CL_DEVICE_SVM_CAPABILITIES => {
            query.ulong(cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
        }
        cl::CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => query.ulong(ATOMIC_CAPABILITIES),
        cl::CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            query.ulong(ATOMIC_CAPABILITIES | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        cl::CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => query.uint(0),
        _ => return None,
    })
}

fn images(name: u32, query: Query) -> Option<Result<()>> {
    Some(match name {
        cl::CL_DEVICE_IMAGE_SUPPORT => query.flag(true),
        cl::CL_DEVICE_MAX_READ_IMAGE_ARGS => query.uint(128),
        cl::CL_DEVICE_MAX_WRITE_IMAGE_ARGS | cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => query.uint(64),
        cl::CL_DEVICE_MAX_SAMPLERS => query.uint(32),
        cl::CL_DEVICE_IMAGE2D_MAX_WIDTH | cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            query.size(device::MAX_IMAGE_2D_SIDE)
        }
        cl::CL_DEVICE_IMAGE3D_MAX_WIDTH
        | cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | cl::CL_DEVICE_IMAGE3D_MAX_DEPTH => query.size(device::MAX_IMAGE_3D_SIDE),
        cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => query.size(device::MAX_IMAGE_BUFFER_WIDTH),
        cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => query.size(device::MAX_IMAGE_LAYERS),
        cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT | cl::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => query.uint(1),
        _ => return None,
    })
}

fn language(name: u32, query: Query) -> Option<Result<()>> {
    let all_roundings = FP_CONFIG | cl::CL_FP_ROUND_TO_ZERO | cl::CL_FP_ROUND_TO_INF;
    Some(match name {
        cl::CL_DEVICE_OPENCL_C_VERSION => {
            let (major, minor, _) = features::DEFAULT_LANGUAGE;
            query.text(format!("OpenCL C {major}.{minor} clscope"))
        }
        cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            answer_versions(query, features::LANGUAGE_VERSIONS.iter().map(|&version| ("OpenCL C", version)))
        }
        cl::CL_DEVICE_OPENCL_C_FEATURES => {
            answer_versions(query, features::FEATURES.iter().map(|feature| (feature.name, feature.version)))
        }
        cl::CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            query.flag(features::has("__opencl_c_work_group_collective_functions"))
        }
        cl::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            query.flag(features::has("__opencl_c_generic_address_space"))
        }
        cl::CL_DEVICE_SINGLE_FP_CONFIG => {
            query.ulong(all_roundings | cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        cl::CL_DEVICE_DOUBLE_FP_CONFIG => query.ulong(all_roundings),
        cl::CL_DEVICE_HALF_FP_CONFIG => query.ulong(FP_CONFIG),
        cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => query.uint(1),
        _ => return None,
    })
}

fn absent_features(name: u32, query: Query) -> Option<Result<()>> {
    Some(match name {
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
        cl::CL_DEVICE_IL_VERSION | cl::CL_DEVICE_BUILT_IN_KERNELS => query.text(""),
        cl::CL_DEVICE_ILS_WITH_VERSION | cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => {
            answer_versions(query, iter::empty())
        }
        _ => return None,
    })
}
