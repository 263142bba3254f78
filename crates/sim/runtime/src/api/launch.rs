//! Enqueueing kernels.

use std::sync::Arc;

use clscope_builtins::image::ImageDesc;
use clscope_device::Limit;
use clscope_engine::{Argument, NdRange};
use clscope_findings::{Detail, Lifetime};
use clscope_ir::{AddressSpace, ParameterKind};
use clscope_opencl as cl;

use super::arguments::NamedParameter;
use super::buffer;
use super::enqueue::Enqueue;
use crate::boundary::{Events, Handles, In, NativeCall, Out};
use crate::commands::{Launch, NativeKernel, Operand};
use crate::error::{Result, fail, require};
use crate::label::Label;
use crate::memory::{Storage, View};
use crate::objects::{Arg, Kernel, Mem, Object, Queue, WeakArg, require_same_context};
use crate::origin::Origin;
use crate::{capacity, process, refusals, sub_group_size};

/// The most work-items in a group whose size the program leaves to us.
const CHOSEN_GROUP_SIZE: u64 = 256;

/// The first `dimensions` values of an array that may be null, and then `rest`.
fn sizes(values: In<'_, u64>, dimensions: u32, rest: u64) -> Option<[u64; 3]> {
    let value = |axis| if axis < dimensions as usize { values.get(axis) } else { Some(rest) };
    Some([value(0)?, value(1)?, value(2)?])
}

/// The largest local size that divides `global`, filling the first dimension first.
fn choose_local_size(global: [u64; 3]) -> [u64; 3] {
    let mut room = CHOSEN_GROUP_SIZE.min(process::device().max_work_group_size as u64);
    std::array::from_fn(|axis| {
        let (size, limit) = (global[axis], process::device().max_work_item_sizes[axis] as u64);
        let local =
            (1..=room.min(size).min(limit)).rev().find(|&local| size.is_multiple_of(local)).unwrap_or(1);
        room /= local;
        local
    })
}

fn check_local_size(kernel: &Kernel, range: &NdRange) -> Result<()> {
    let clscope_ir::Kernel { required_group_size, uniform_groups, .. } = kernel.declared();
    let (name, code) = (&kernel.display_name, cl::CL_INVALID_WORK_GROUP_SIZE);
    let shown = &range.local[..range.dimensions as usize];
    if let Some(required) = required_group_size {
        require!(
            range.local == *required,
            code,
            "local_work_size is {shown:?}, but `{name}` has reqd_work_group_size {required:?}"
        );
    }
    for (axis, &local) in shown.iter().enumerate() {
        require!(local > 0, code, "local_work_size[{axis}] is 0");
    }
    let (device, total) = (process::device(), range.local.into_iter().fold(1, u64::saturating_mul));
    if required_group_size.is_none() || total > device.max_work_group_size_amd as u64 {
        refusals::check_limit(Limit::WorkGroup, total, code, || {
            format!("local_work_size is {shown:?}, which makes {total} work-items")
        })?;
    }
    for (axis, (&local, limit)) in shown.iter().zip(device.max_work_item_sizes).enumerate() {
        require!(
            local <= limit as u64,
            cl::CL_INVALID_WORK_ITEM_SIZE,
            "local_work_size[{axis}] is {local}, more than CL_DEVICE_MAX_WORK_ITEM_SIZES[{axis}] ({limit})"
        );
    }
    for (axis, (global, local)) in range.global.into_iter().zip(range.local).enumerate() {
        require!(
            !uniform_groups || global.is_multiple_of(local),
            code,
            "in dimension {axis}, global_work_size ({global}) is not a multiple of local_work_size ({local}), \
             and `{name}` was built for uniform work-groups"
        );
        require!(
            device.non_uniform_work_group_support || global.is_multiple_of(local),
            code,
            "in dimension {axis}, global_work_size ({global}) is not a multiple of local_work_size ({local}), \
             and the device has only uniform work-groups"
        );
    }
    Ok(())
}

/// The index space of a launch. Without a global size there are no work-items.
fn read_range(
    kernel: &Kernel,
    dimensions: u32,
    [offset, global, local]: [In<'_, u64>; 3],
) -> Result<NdRange> {
    require!(
        (1..=3).contains(&dimensions),
        cl::CL_INVALID_WORK_DIMENSION,
        "work_dim is {dimensions}, not 1, 2 or 3"
    );
    let offset = sizes(offset, dimensions, 0).unwrap_or_default();
    let global = sizes(global, dimensions, 1).unwrap_or_default();
    for (axis, (offset, global)) in offset.into_iter().zip(global).enumerate() {
        require!(
            offset.checked_add(global).is_some(),
            cl::CL_INVALID_GLOBAL_OFFSET,
            "in dimension {axis}, global_work_offset ({offset}) plus global_work_size ({global}) overflows size_t"
        );
    }
    require!(
        global.contains(&0) || global.into_iter().try_fold(1, u64::checked_mul).is_some(),
        cl::CL_INVALID_GLOBAL_WORK_SIZE,
        "global_work_size is {global:?}, which makes more work-items than size_t can count"
    );
    let local = sizes(local, dimensions, 1).or(kernel.declared().required_group_size);
    Ok(NdRange { dimensions, offset, global, local: local.unwrap_or_else(|| choose_local_size(global)) })
}

/// The kernel's arguments as they are now, all of which must be set and fit the device.
fn read_arguments(kernel: &Arc<Kernel>) -> Result<Vec<Arg>> {
    let arguments = kernel.arguments.lock();
    let mut values = Vec::with_capacity(arguments.len());
    for (index, argument) in arguments.iter().enumerate() {
        let slot = NamedParameter::new(kernel, index)?;
        let Some(argument) = argument else { fail!(cl::CL_INVALID_KERNEL_ARGS, "{slot} has not been set") };
        if let (Arg::Mem(WeakArg { label, .. }, _), ParameterKind::Pointer(AddressSpace::Constant)) =
            (argument, slot.parameter.kind)
        {
            let size = label.size() as u64;
            refusals::check_limit(Limit::ConstantBuffer, size, cl::CL_OUT_OF_RESOURCES, || {
                format!("{slot} is {label}, of {size} bytes")
            })?;
        }
        values.push(argument.clone());
    }
    let (needed, name) = (kernel.local_memory(&arguments), &kernel.display_name);
    refusals::check_limit(Limit::LocalMemory, needed, cl::CL_OUT_OF_RESOURCES, || {
        format!("`{name}` needs {needed} bytes of local memory")
    })?;
    Ok(values)
}

/// Reports an argument that was released while it was bound.
fn report_released(kernel: &Kernel, index: usize, label: &Arc<Label>, origin: &Origin) {
    if kernel.is_checked {
        let object = clscope_findings::Object {
            name: kernel.declared().parameters[index].name.clone(),
            ..label.describe()
        };
        let lifetime = Lifetime::ReleasedArgument { index: index as u32 };
        origin.report(Detail::UseAfterFree { access: None, object, lifetime }).about(Some(label)).send();
    }
}

/// Blank memory for a launch to use in place of a released object.
fn placeholder(label: Arc<Label>, image: Option<ImageDesc>) -> Result<Operand> {
    let storage = Storage::allocate(label.size())?;
    storage.allocation().mark_defined(0..label.size());
    let addresses = storage.address()..storage.address() + label.size();
    Ok(Operand::Placeholder(View::new(storage, addresses, label), image))
}

fn launch(enqueue: Enqueue<'_>, kernel: &Arc<Kernel>, range: NdRange) -> Result<()> {
    try_launch(enqueue, kernel, range).inspect_err(|error| {
        if kernel.is_checked {
            refusals::launch_failed(kernel.key, &kernel.display_name, error);
        }
    })
}

fn try_launch(mut enqueue: Enqueue<'_>, kernel: &Arc<Kernel>, range: NdRange) -> Result<()> {
    let arguments = read_arguments(kernel)?;
    if range.global.contains(&0) {
        return enqueue.nothing();
    }
    check_local_size(kernel, &range)?;
    capacity::check_launch(kernel.declared())?;
    for argument in &arguments {
        match argument {
            Arg::Mem(bound, _) => bound.get().map_or(Ok(()), |mem| mem.view.storage.residence.occupy())?,
            Arg::Svm(block, _) => block.view.storage.residence.occupy()?,
            _ => {}
        }
    }
    let number = kernel.count_launch();
    enqueue.origin.launch = Some((kernel.name.clone(), number));
    if let Some(warning) = sub_group_size::warning(kernel.declared()).filter(|_| kernel.is_checked) {
        enqueue.origin.report(warning).send();
    }
    let mut set_at = Vec::new();
    let operand = |(index, argument)| {
        Ok(match argument {
            Arg::Bytes(bytes, site) => {
                set_at.push((index as u32, site));
                Operand::Plain(Argument::Bytes(bytes))
            }
            Arg::Null => Operand::Plain(Argument::Null),
            Arg::Local(size) => Operand::Plain(Argument::Local(size)),
            Arg::Sampler(bound, modes) => {
                if bound.get().is_none() {
                    report_released(kernel, index, &bound.label, &enqueue.origin);
                }
                Operand::Plain(Argument::Sampler(modes))
            }
            Arg::Svm(block, address) => Operand::Svm(block, address),
            Arg::Unreachable(address) => Operand::Unreachable(address),
            Arg::Mem(bound, image) => match bound.get() {
                Some(mem) => Operand::Mem(mem),
                None => {
                    report_released(kernel, index, &bound.label, &enqueue.origin);
                    placeholder(bound.label, image)?
                }
            },
        })
    };
    let operands = arguments.into_iter().enumerate().map(operand).collect::<Result<_>>()?;
    let pending = kernel.is_checked.then(|| process::reporter().launch_enqueued(&kernel.name, number));
    refusals::launch_enqueued(kernel.key);
    enqueue.run(Launch {
        executable: kernel.executable.clone(),
        kernel: kernel.index,
        range,
        operands,
        set_at,
        declared_svm: kernel.declared_svm.lock().clone(),
        pending,
    })
}

/// `clEnqueueNDRangeKernel`.
pub fn nd_range(
    queue: Arc<Queue>,
    kernel: Arc<Kernel>,
    dimensions: u32,
    (offset, global, local): (In<'_, u64>, In<'_, u64>, In<'_, u64>),
    events: Events<'_>,
) -> Result<()> {
    require_same_context(&queue, &kernel)?;
    let range = read_range(&kernel, dimensions, [offset, global, local])?;
    launch(Enqueue::new(&queue, cl::CL_COMMAND_NDRANGE_KERNEL, events)?, &kernel, range)
}

/// `clEnqueueTask`.
pub fn task(queue: Arc<Queue>, kernel: Arc<Kernel>, events: Events<'_>) -> Result<()> {
    require_same_context(&queue, &kernel)?;
    launch(Enqueue::new(&queue, cl::CL_COMMAND_TASK, events)?, &kernel, NdRange::linear(1, 1))
}

/// `clGetKernelSuggestedLocalWorkSize`.
pub fn suggested_local_size(
    queue: Arc<Queue>,
    kernel: Arc<Kernel>,
    dimensions: u32,
    (offset, global): (In<'_, u64>, In<'_, u64>),
    suggested: Out<'_, u64>,
) -> Result<()> {
    require_same_context(&queue, &kernel)?;
    read_arguments(&kernel)?;
    let range = read_range(&kernel, dimensions, [offset, global, In::NULL])?;
    require!(
        !range.global.contains(&0),
        cl::CL_INVALID_GLOBAL_WORK_SIZE,
        "global_work_size is NULL or has a 0"
    );
    suggested.required()?.fill(range.local);
    Ok(())
}

/// `clEnqueueNativeKernel`.
pub fn native(
    queue: Arc<Queue>,
    NativeCall { function, arguments: block }: NativeCall<'_>,
    (buffers, locations): (Handles<'_>, In<'_, usize>),
    events: Events<'_>,
) -> Result<()> {
    let code = cl::CL_INVALID_VALUE;
    let Some(function) = function else { fail!(code, "user_func is NULL") };
    let size = block.len();
    require!(block.is_null() == (size == 0), code, "args is {:#x}, but cb_args is {size}", block.address());
    buffers.check_consistent(code)?.check_companion(locations.name(), locations.address(), code)?;
    let mut arguments = if size == 0 { Vec::new() } else { block.to_vec()? };
    let mut used = Vec::new();
    for (index, handle) in buffers.addresses() {
        let mut address = 0;
        if handle != 0 {
            let mem = Mem::find(handle, format_args!("mem_list[{index}]"))?;
            buffer::check_is_buffer(&mem)?;
            require_same_context(&queue, &mem)?;
            address = mem.view.addresses.start;
            used.push(mem);
        }
        let offset = locations.at(index)?.wrapping_sub(block.address());
        let Some(slot) = arguments.get_mut(offset..).and_then(<[u8]>::first_chunk_mut) else {
            fail!(code, "args_mem_loc[{index}] does not point into the {size} bytes of args");
        };
        *slot = address.to_ne_bytes();
    }
    Enqueue::new(&queue, cl::CL_COMMAND_NATIVE_KERNEL, events)?.run(NativeKernel {
        function,
        arguments,
        buffers: used,
    })
}
