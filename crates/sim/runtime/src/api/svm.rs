//! Shared virtual memory, and the calls that work alike for [unified shared memory](super::usm).

use std::ffi::c_void;
use std::sync::Arc;
use std::{iter, ptr};

use clscope_device::Limit;
use clscope_engine::Allocation;
use clscope_findings::{AccessKind, ObjectKind, UsmKind};
use clscope_opencl::{self as cl, Function};

use super::enqueue::Enqueue;
use super::svm_rows::{check_context, rows_in, side};
use super::{mapping, memory, transfer};
use crate::boundary::{Bytes, Callback, Events, Handles, HostPointer, In};
use crate::call_site::CallSite;
use crate::commands::{Blocking, Copy, DeviceRows, Fill, FreeSvm, LateUse, Unmap};
use crate::error::{Error, Result, fail, require};
use crate::leaks;
use crate::memory::svm::{self, Request};
use crate::memory::{MemFlags, View};
use crate::objects::{Context, InContext, Object, Queue, Retained};
use crate::origin::Origin;
use crate::region::{Rect, overlap};
use crate::schedule::{self, Task};
use crate::{process, refusals};

/// `clSVMAlloc`.
pub fn allocate(context: Arc<Context>, flags: u64, size: usize, alignment: usize) -> Result<usize> {
    require!(
        flags & cl::CL_MEM_SVM_ATOMICS == 0,
        cl::CL_INVALID_VALUE,
        "the device does not support CL_MEM_SVM_ATOMICS"
    );
    let flags = memory::check_flags(flags, MemFlags::KERNEL | cl::CL_MEM_SVM_FINE_GRAIN_BUFFER)?;
    require!(
        !flags.has(cl::CL_MEM_SVM_FINE_GRAIN_BUFFER)
            || process::device().svm_capabilities & cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
        cl::CL_INVALID_VALUE,
        "the device does not support CL_MEM_SVM_FINE_GRAIN_BUFFER"
    );
    allocate_block(&context, Request::Svm(flags), size, alignment)
}

/// Checks a size and an alignment, and returns the address of a new block.
pub fn allocate_block(context: &Context, request: Request, size: usize, alignment: usize) -> Result<usize> {
    require!(size > 0, cl::CL_INVALID_BUFFER_SIZE, "size is 0");
    require!(
        alignment == 0 || alignment.is_power_of_two(),
        cl::CL_INVALID_VALUE,
        "alignment is {alignment}, not a power of two"
    );
    let fits = refusals::check_limit(Limit::Allocation, size as u64, cl::CL_INVALID_BUFFER_SIZE, || {
        format!("size is {size}")
    });
    refusals::allocation(
        fits.and_then(|()| {
            svm::allocate(context.label(), request, size, alignment.max(Allocation::ALIGNMENT))
        }),
    )
}

/// Whether `function` belongs to the extension for USM.
fn is_for_usm(function: Function) -> bool {
    function.name().ends_with("INTEL")
}

/// The block, perhaps a freed one, that `address` points into.
fn block_at(address: usize, argument: &str) -> Result<View> {
    require!(address != 0, cl::CL_INVALID_VALUE, "{argument} is NULL");
    match svm::find(address) {
        Some(block) => Ok(block.view),
        None => {
            fail!(cl::CL_INVALID_VALUE, "{argument} is {address:#x}, which is in no SVM or USM allocation")
        }
    }
}

/// Reports those of `addresses` that are in the SVM of another context.
fn check_owners(addresses: impl IntoIterator<Item = usize>, context: &Context, function: Function) {
    addresses.into_iter().filter_map(svm::find).for_each(|block| check_context(&block, context, function));
}

/// The block that starts at `address`, which the program has not freed before.
fn block_to_free(function: Function, address: usize, argument: &str) -> Result<View> {
    let view = block_at(address, argument)?;
    if view.is_given_up() {
        return Err(Error::released(&view.label, &argument));
    }
    let is_usm = matches!(view.label.memory, Some((ObjectKind::Usm(_), _)));
    require!(
        is_usm == is_for_usm(function),
        cl::CL_INVALID_VALUE,
        "{argument} is {}, which only {} frees",
        view.label,
        if is_usm { "clMemFreeINTEL" } else { "clSVMFree" }
    );
    let offset = address - view.addresses.start;
    require!(
        offset == 0,
        cl::CL_INVALID_VALUE,
        "{argument} is {offset} bytes into {}, not at its start",
        view.label
    );
    Ok(view)
}

/// Checks a call that frees the block at `address`, and returns the block unless that is null.
pub fn give_up(function: Function, context: &Context, address: usize) -> Result<Option<View>> {
    if address == 0 {
        return Ok(None);
    }
    let view = block_to_free(function, address, function.params()[1].name)?;
    check_owners([address], context, function);
    view.label.released.get_or_init(CallSite::here);
    leaks::released(&view.label);
    Ok(Some(view))
}

/// `clSVMFree` and `clMemFreeINTEL`.
pub fn free(function: Function, context: Arc<Context>, address: usize) -> Result<()> {
    let Some(view) = give_up(function, &context, address)? else { return Ok(()) };
    let site = view.label.released.get().cloned().unwrap_or_default();
    // As a command that waits for nothing, it races with those that are not known to be done with the block.
    let work = Task::Run(Arc::new(FreeSvm::Blocks(vec![view])));
    schedule::submit(Arc::new(Origin::new(function, None, site)), work, iter::empty());
    schedule::throttle();
    Ok(())
}

/// `clEnqueueSVMFree`.
pub fn enqueue_free(
    queue: Arc<Queue>,
    pointers: Handles<'_>,
    callback: Callback<unsafe extern "C-unwind" fn(cl::cl_command_queue, u32, *mut *mut c_void, *mut c_void)>,
    events: Events<'_>,
) -> Result<()> {
    let addresses: Vec<_> =
        pointers.check_consistent(cl::CL_INVALID_VALUE)?.addresses().map(|(_, address)| address).collect();
    let enqueue = Enqueue::new(&queue, cl::CL_COMMAND_SVM_FREE, events)?;
    if callback.get().is_some() {
        let queue = Retained::new(queue.clone());
        return enqueue.run(FreeSvm::Callback(Box::new(move || {
            let mut pointers: Vec<_> =
                addresses.iter().map(|&address| ptr::with_exposed_provenance_mut(address)).collect();
            if let Some((function, user_data)) = callback.get() {
                // SAFETY: the program gave this function to be called so.
                unsafe { function(queue.handle(), pointers.len() as u32, pointers.as_mut_ptr(), user_data) };
            }
        })));
    }
    check_owners(addresses.iter().copied(), queue.context(), Function::clEnqueueSVMFree);
    let given = addresses.into_iter().enumerate().filter(|&(_, address)| address != 0);
    let views = given
        .map(|(index, address)| block_to_free(events.function, address, &format!("svm_pointers[{index}]")));
    let views = views.collect::<Result<Vec<_>>>()?;
    for view in &views {
        view.label.released.get_or_init(|| enqueue.origin.site.clone());
        leaks::released(&view.label);
    }
    enqueue.run(FreeSvm::Blocks(views))
}

/// `clEnqueueSVMMemcpy` and `clEnqueueMemcpyINTEL`.
pub fn copy(
    queue: Arc<Queue>,
    blocking: Blocking,
    destination: HostPointer,
    source: HostPointer,
    size: usize,
    events: Events<'_>,
) -> Result<()> {
    let command =
        if is_for_usm(events.function) { cl::CL_COMMAND_MEMCPY_INTEL } else { cl::CL_COMMAND_SVM_MEMCPY };
    let enqueue = Enqueue::new(&queue, command, events)?;
    check_owners([destination.address(), source.address()], queue.context(), enqueue.origin.function);
    // SAFETY: the call describes `size` bytes at each pointer.
    let [to, from] = [destination, source].map(|pointer| unsafe { pointer.rows(Rect::line(0, size)) });
    let (to, from) = (side(to, AccessKind::Write)?, side(from, AccessKind::Read)?);
    require!(
        !overlap(&from.rect().hull(), &to.rect().hull()),
        cl::CL_MEM_COPY_OVERLAP,
        "size is {size}, but dst_ptr and src_ptr are only {} bytes apart",
        destination.address().abs_diff(source.address())
    );
    enqueue.blocking(blocking).run(Copy::new(from, to, blocking))
}

/// `clEnqueueSVMMemFill` and `clEnqueueMemFillINTEL`.
pub fn fill(
    queue: Arc<Queue>,
    address: usize,
    (bytes, pattern_size): (Bytes<'_>, usize),
    size: usize,
    events: Events<'_>,
) -> Result<()> {
    let pattern = transfer::pattern(bytes, pattern_size, (events.function.params()[1].name, address), size)?;
    fill_with(&queue, address, pattern, size, events)
}

/// Enqueues a fill with a valid pattern.
pub fn fill_with(
    queue: &Arc<Queue>,
    address: usize,
    pattern: Vec<u8>,
    size: usize,
    events: Events<'_>,
) -> Result<()> {
    let (function, argument) = (events.function, events.function.params()[1].name);
    let command =
        if is_for_usm(function) { cl::CL_COMMAND_MEMFILL_INTEL } else { cl::CL_COMMAND_SVM_MEMFILL };
    let enqueue = Enqueue::new(queue, command, events)?;
    check_owners([address], queue.context(), function);
    let place =
        rows_in(block_at(address, argument)?, Rect::line(address, size), AccessKind::Write, argument)?;
    enqueue.run(Fill { place, pattern })
}

/// `clEnqueueSVMMap`.
pub fn map(
    queue: Arc<Queue>,
    blocking: Blocking,
    flags: u64,
    address: usize,
    size: usize,
    events: Events<'_>,
) -> Result<()> {
    let enqueue = Enqueue::new(&queue, cl::CL_COMMAND_SVM_MAP, events)?.blocking(blocking);
    check_owners([address], queue.context(), enqueue.origin.function);
    mapping::check_flags(flags)?;
    require!(size > 0, cl::CL_INVALID_VALUE, "size is 0");
    let place = rows_in(
        block_at(address, "svm_ptr")?,
        Rect::line(address, size),
        if flags == cl::CL_MAP_READ { AccessKind::Read } else { AccessKind::Write },
        "svm_ptr",
    )?;
    require!(
        !matches!(place.view.label.memory, Some((ObjectKind::Usm(UsmKind::Device), _))),
        cl::CL_INVALID_VALUE,
        "svm_ptr is in {}, which is device USM and cannot be mapped",
        place.view.label
    );
    if place.view.storage.is_fine_grained() {
        without_mapping(enqueue, place.view)
    } else {
        mapping::map(enqueue, place, flags, MemFlags(0)).map(drop)
    }
}

/// `clEnqueueSVMUnmap`.
pub fn unmap(queue: Arc<Queue>, address: usize, events: Events<'_>) -> Result<()> {
    let enqueue = Enqueue::new(&queue, cl::CL_COMMAND_SVM_UNMAP, events)?;
    check_owners([address], queue.context(), enqueue.origin.function);
    let view = block_at(address, "svm_ptr")?;
    match view.close_mapping(address) {
        Some(mapping) => enqueue.run(Unmap { view, mapping, _object: None }),
        // The mappings of a block go with it, at a time that the program cannot know.
        None if view.storage.is_fine_grained() || view.is_given_up() => without_mapping(enqueue, view),
        None => fail!(
            cl::CL_INVALID_VALUE,
            "svm_ptr is {address:#x}, which is not an open mapping of {}",
            view.label
        ),
    }
}

/// Enqueues a map or an unmap that changes nothing. It is still a use of a block that the program has freed.
fn without_mapping(enqueue: Enqueue<'_>, view: View) -> Result<()> {
    if view.is_given_up() { enqueue.run(LateUse(view)) } else { enqueue.nothing() }
}

/// `clEnqueueSVMMigrateMem`.
pub fn migrate(
    queue: Arc<Queue>,
    pointers: Handles<'_>,
    sizes: In<'_, usize>,
    flags: u64,
    events: Events<'_>,
) -> Result<()> {
    let enqueue = Enqueue::new(&queue, cl::CL_COMMAND_SVM_MIGRATE_MEM, events)?;
    let mut places = Vec::new();
    for (index, address) in pointers.check_not_empty()?.addresses() {
        let view = block_at(address, &format!("svm_pointers[{index}]"))?;
        check_owners([address], queue.context(), enqueue.origin.function);
        let room = view.addresses.end - address;
        let rect = match sizes.get(index).unwrap_or(0) {
            0 => Rect::line(view.addresses.start, view.addresses.len()),
            size if size <= room => Rect::line(address, size),
            size => fail!(
                cl::CL_INVALID_VALUE,
                "sizes[{index}] is {size}, but {} has {room} bytes from there on",
                view.label
            ),
        };
        places.push(DeviceRows::in_svm(view, rect));
    }
    memory::migrate_places(enqueue, places, flags)
}
