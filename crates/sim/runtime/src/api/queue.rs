//! Command-queues, markers and barriers.

use std::sync::Arc;

use clscope_opencl::{self as cl, Function};

use super::device::Device;
use super::enqueue::Enqueue;
use crate::boundary::{Events, Handles, Out, Properties, Query};
use crate::device_usm;
use crate::error::{Result, describe_flags, fail, require};
use crate::objects::{Context, Event, InContext, Object, Queue, handles};
use crate::{callback_rules, process, schedule};

const HOST_PROPERTIES: u64 = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::CL_QUEUE_PROFILING_ENABLE;

fn check_properties(properties: u64, valid: u64) -> Result<()> {
    let names = |flags| describe_flags(&cl::names::COMMAND_QUEUE_PROPERTIES, flags);
    require!(
        properties & !valid == 0,
        cl::CL_INVALID_VALUE,
        "{} is not a valid property here",
        names(properties & !valid)
    );
    let has = |flag| properties & flag != 0;
    for (flag, needed) in [
        (cl::CL_QUEUE_ON_DEVICE_DEFAULT, cl::CL_QUEUE_ON_DEVICE),
        (cl::CL_QUEUE_ON_DEVICE, cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
    ] {
        require!(!has(flag) || has(needed), cl::CL_INVALID_VALUE, "{} needs {}", names(flag), names(needed));
    }
    require!(
        !has(cl::CL_QUEUE_ON_DEVICE),
        cl::CL_INVALID_QUEUE_PROPERTIES,
        "the device has no device-side queues"
    );
    let missing = properties & !process::device().queue_properties;
    require!(missing == 0, cl::CL_INVALID_QUEUE_PROPERTIES, "the device does not support {}", names(missing));
    Ok(())
}

/// `clCreateCommandQueue`.
pub fn create(context: Arc<Context>, _: Device, properties: u64) -> Result<cl::cl_command_queue> {
    check_properties(properties, HOST_PROPERTIES)?;
    callback_rules::check("clCreateCommandQueue");
    Ok(Queue::new(context, properties, Vec::new()).publish())
}

/// `clCreateCommandQueueWithProperties`.
pub fn create_with_properties(
    context: Arc<Context>,
    _: Device,
    list: Properties<'_>,
) -> Result<cl::cl_command_queue> {
    let known = [cl::CL_QUEUE_PROPERTIES, cl::CL_QUEUE_SIZE];
    let ([properties, size], list) = super::properties::read(list, known, cl::CL_INVALID_VALUE)?;
    let properties = properties.unwrap_or(0);
    check_properties(properties, HOST_PROPERTIES | cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_ON_DEVICE_DEFAULT)?;
    require!(size.is_none(), cl::CL_INVALID_VALUE, "CL_QUEUE_SIZE needs CL_QUEUE_ON_DEVICE");
    callback_rules::check("clCreateCommandQueueWithProperties");
    Ok(Queue::new(context, properties, list).publish())
}

/// `clReleaseCommandQueue`. It only has to flush the queue, so it orders nothing.
pub fn release(function: Function, queue: Arc<Queue>) -> Result<()> {
    queue.flushes.flush();
    if queue.release()?
        && let Some(end) = queue.end()
    {
        schedule::let_finish(&end, function.name());
    }
    Ok(())
}

/// `clGetCommandQueueInfo`.
pub fn info(queue: Arc<Queue>, name: u32, query: Query<'_>) -> Result<()> {
    match name {
        cl::CL_QUEUE_CONTEXT => query.handle(queue.context().handle()),
        cl::CL_QUEUE_DEVICE => query.handle(handles::device()),
        cl::CL_QUEUE_REFERENCE_COUNT => query.uint(queue.header().reference_count()),
        cl::CL_QUEUE_PROPERTIES => query.ulong(queue.properties()),
        cl::CL_QUEUE_PROPERTIES_ARRAY => query.list(&queue.property_list),
        cl::CL_QUEUE_DEVICE_DEFAULT => query.handle(cl::cl_command_queue::default()),
        cl::CL_QUEUE_SIZE => {
            fail!(
                cl::CL_INVALID_COMMAND_QUEUE,
                "{} is not a device-side queue, so it has no size",
                queue.label()
            )
        }
        _ => query.unknown(),
    }
}

/// `clSetCommandQueueProperty`.
pub fn set_property(queue: Arc<Queue>, properties: u64, enable: bool, old: Out<'_, u64>) -> Result<()> {
    check_properties(properties, HOST_PROPERTIES)?;
    let before = queue.properties();
    old.set(before);
    queue.set_properties(if enable { before | properties } else { before & !properties });
    Ok(())
}

/// `clFlush`. Every command goes to the device as it is enqueued, so the call is only noted.
pub fn flush(queue: Arc<Queue>) -> Result<()> {
    queue.flushes.flush();
    Ok(())
}

/// `clFinish`.
pub fn finish(function: Function, queue: Arc<Queue>) -> Result<()> {
    callback_rules::check(function.name());
    queue.flushes.flush();
    queue.flushes.check_wait(0..=u64::MAX);
    if let Some(end) = queue.end() {
        schedule::wait(&end, function.name());
    }
    device_usm::seal_idle();
    Ok(())
}

/// `clEnqueueMarkerWithWaitList`.
pub fn marker(queue: Arc<Queue>, events: Events<'_>) -> Result<()> {
    Enqueue::new(&queue, cl::CL_COMMAND_MARKER, events)?.marker()
}

/// `clEnqueueBarrierWithWaitList`.
pub fn barrier(queue: Arc<Queue>, events: Events<'_>) -> Result<()> {
    Enqueue::new(&queue, cl::CL_COMMAND_BARRIER, events)?.barrier()
}

/// `clEnqueueMarker`.
pub fn marker_after_all(function: Function, queue: Arc<Queue>, event: Out<'_, cl::cl_event>) -> Result<()> {
    marker(queue, Events { function, waits: Handles::NONE, event: event.required()? })
}

/// `clEnqueueBarrier`.
pub fn barrier_after_all(function: Function, queue: Arc<Queue>) -> Result<()> {
    barrier(queue, Events { function, waits: Handles::NONE, event: Out::NULL })
}

/// `clEnqueueWaitForEvents`.
pub fn wait_for_events(function: Function, queue: Arc<Queue>, waits: Handles<'_>) -> Result<()> {
    waits.check_not_empty()?.objects::<Event>()?;
    barrier(queue, Events { function, waits, event: Out::NULL })
}
