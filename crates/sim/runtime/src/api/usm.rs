//! `cl_intel_unified_shared_memory`.
//!
//! Its allocations are SVM blocks: one on the device is like coarse-grained SVM that cannot be mapped, and the others
//! are like fine-grained SVM. So copies, fills and frees share their handlers' code with [`super::svm`].

use std::ptr;
use std::sync::Arc;

use clscope_findings::UsmKind;
use clscope_opencl::{self as cl, Function};

use super::device::{self, Device};
use super::enqueue::Enqueue;
use super::svm_rows::check_context;
use super::{memory, properties, svm as shared};
use crate::boundary::{Events, Properties, Query};
use crate::commands::DeviceRows;
use crate::device_usm;
use crate::error::{Result, describe_token, require};
use crate::memory::svm::{self, Request, Usm};
use crate::objects::{Context, InContext, Object, Queue, handles};
use crate::region::Rect;
use crate::schedule;

/// The functions of the extension.
pub const FUNCTIONS: [Function; 12] = [
    Function::clHostMemAllocINTEL,
    Function::clDeviceMemAllocINTEL,
    Function::clSharedMemAllocINTEL,
    Function::clMemFreeINTEL,
    Function::clMemBlockingFreeINTEL,
    Function::clGetMemAllocInfoINTEL,
    Function::clSetKernelArgMemPointerINTEL,
    Function::clEnqueueMemsetINTEL,
    Function::clEnqueueMemFillINTEL,
    Function::clEnqueueMemcpyINTEL,
    Function::clEnqueueMigrateMemINTEL,
    Function::clEnqueueMemAdviseINTEL,
];

const PLACEMENTS: u64 =
    cl::CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | cl::CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
/// The values that the specification reserves for advice. None of them has a meaning yet.
const RESERVED_ADVICE: std::ops::RangeInclusive<u32> = 0x4208..=0x420f;

/// The size and the alignment of an allocation.
type Shape = (usize, usize);

/// `clHostMemAllocINTEL`.
pub fn allocate_on_host(context: Arc<Context>, list: Properties<'_>, shape: Shape) -> Result<usize> {
    allocate(&context, Usm { kind: UsmKind::Host, flags: 0, has_device: false }, list, shape)
}

/// `clDeviceMemAllocINTEL`.
pub fn allocate_on_device(
    context: Arc<Context>,
    _: Device,
    list: Properties<'_>,
    shape: Shape,
) -> Result<usize> {
    let address = allocate(&context, Usm { kind: UsmKind::Device, flags: 0, has_device: true }, list, shape)?;
    device_usm::seal_new(address);
    Ok(address)
}

/// `clSharedMemAllocINTEL`.
pub fn allocate_shared(
    context: Arc<Context>,
    device: usize,
    list: Properties<'_>,
    shape: Shape,
) -> Result<usize> {
    let has_device = device != 0;
    if has_device {
        device::check(device, "device")?;
    }
    allocate(&context, Usm { kind: UsmKind::Shared, flags: 0, has_device }, list, shape)
}

fn allocate(context: &Context, usm: Usm, list: Properties<'_>, (size, alignment): Shape) -> Result<usize> {
    let code = cl::CL_INVALID_PROPERTY;
    let ([flags], _) = properties::read(list, [cl::CL_MEM_ALLOC_FLAGS_INTEL], code)?;
    let flags = flags.unwrap_or(0);
    let unknown = flags & !(PLACEMENTS | cl::CL_MEM_ALLOC_WRITE_COMBINED_INTEL);
    require!(unknown == 0, code, "CL_MEM_ALLOC_FLAGS_INTEL has {unknown:#x}, which is no flag");
    require!(
        flags & PLACEMENTS == 0 || usm.kind == UsmKind::Shared,
        code,
        "CL_MEM_ALLOC_FLAGS_INTEL has an initial placement, which only a shared allocation can have"
    );
    require!(flags & PLACEMENTS != PLACEMENTS, code, "CL_MEM_ALLOC_FLAGS_INTEL has both initial placements");
    shared::allocate_block(context, Request::Usm(Usm { flags, ..usm }), size, alignment)
}

/// `clMemBlockingFreeINTEL`.
pub fn free_when_unused(function: Function, context: Arc<Context>, address: usize) -> Result<()> {
    if let Some(view) = shared::give_up(function, &context, address)? {
        schedule::wait_for_users(&view, function.name());
        svm::free(&view);
    }
    Ok(())
}

/// `clGetMemAllocInfoINTEL`. Any pointer may be asked about.
pub fn info(context: Arc<Context>, address: usize, name: u32, query: Query<'_>) -> Result<()> {
    let block = svm::find(address).filter(|block| {
        block.view.addresses.contains(&address)
            && !block.view.is_given_up()
            && block.context.as_ref().is_some_and(|owner| Arc::ptr_eq(owner, context.label()))
    });
    let (usm, addresses) = block.and_then(|block| Some((block.usm?, block.view.addresses))).unzip();
    let addresses = addresses.unwrap_or_default();
    match name {
        cl::CL_MEM_ALLOC_TYPE_INTEL => query.uint(match usm.map(|usm| usm.kind) {
            Some(UsmKind::Host) => cl::CL_MEM_TYPE_HOST_INTEL,
            Some(UsmKind::Device) => cl::CL_MEM_TYPE_DEVICE_INTEL,
            Some(UsmKind::Shared) => cl::CL_MEM_TYPE_SHARED_INTEL,
            None => cl::CL_MEM_TYPE_UNKNOWN_INTEL,
        }),
        cl::CL_MEM_ALLOC_BASE_PTR_INTEL => query.size(addresses.start),
        cl::CL_MEM_ALLOC_SIZE_INTEL => query.size(addresses.len()),
        cl::CL_MEM_ALLOC_DEVICE_INTEL => query.handle(if usm.is_some_and(|usm| usm.has_device) {
            handles::device()
        } else {
            ptr::null_mut()
        }),
        cl::CL_MEM_ALLOC_FLAGS_INTEL => query.ulong(usm.map_or(0, |usm| usm.flags)),
        _ => query.unknown(),
    }
}

/// `clEnqueueMemsetINTEL`, which older programs use for a fill with one byte.
pub fn set_bytes(
    queue: Arc<Queue>,
    address: usize,
    value: i32,
    size: usize,
    events: Events<'_>,
) -> Result<()> {
    shared::fill_with(&queue, address, vec![value as u8], size, events)
}

/// `clEnqueueMigrateMemINTEL`.
pub fn migrate(queue: Arc<Queue>, range: (usize, usize), flags: u64, events: Events<'_>) -> Result<()> {
    let enqueue = Enqueue::new(&queue, cl::CL_COMMAND_MIGRATEMEM_INTEL, events)?;
    memory::migrate_places(enqueue, hinted_rows(&queue, range, events.function), flags)
}

/// `clEnqueueMemAdviseINTEL`.
pub fn advise(queue: Arc<Queue>, range: (usize, usize), advice: u32, events: Events<'_>) -> Result<()> {
    let enqueue = Enqueue::new(&queue, cl::CL_COMMAND_MEMADVISE_INTEL, events)?;
    require!(
        advice == 0 || RESERVED_ADVICE.contains(&advice),
        cl::CL_INVALID_VALUE,
        "advice is {}, which the device does not support",
        describe_token(advice)
    );
    memory::migrate_places(enqueue, hinted_rows(&queue, range, events.function), 0)
}

/// The bytes that a hint is about. The specification forbids no range, so what lies in no allocation is ignored.
fn hinted_rows(queue: &Arc<Queue>, (address, size): (usize, usize), function: Function) -> Vec<DeviceRows> {
    let rows = svm::find(address).map(|block| {
        check_context(&block, queue.context(), function);
        let size = size.min(block.view.addresses.end - address);
        DeviceRows::in_svm(block.view, Rect::line(address, size))
    });
    rows.into_iter().collect()
}
