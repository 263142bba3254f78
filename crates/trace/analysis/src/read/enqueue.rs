//! Turns an enqueue call into a command.

use clscope_opencl::{Class, Function, ObjectKind};
use clscope_text::{Style, Value};

use super::builder::Builder;
use super::kernels::launch_of;
use super::process::Process;
use super::roles::Enqueue;
use crate::explain::shapes::ShapeKey;
use crate::model::{Command, CommandKind, Text, TextList, Texts, Timing};
use crate::observed::{DecodedCall, EnqueuedCommand};

/// Observes an enqueue call that succeeded.
pub fn observe(process: &mut Process, builder: &mut Builder, decoded: &DecodedCall, params: &Enqueue) {
    let call = decoded.call;
    if call.function.is(Class::FREE) {
        decoded.words(2).for_each(|address| process.release(decoded, address));
    }
    let event = params.event.and_then(|index| decoded.words(index).next()).unwrap_or(0);
    let mut index = None;
    if decoded.is_shown {
        let mut command = describe(process, builder, decoded, params, event);
        if builder.keeps_commands {
            index = Some(keep(process, builder, decoded, params, &command));
            command.index = index;
        }
        builder.totals.count_command(&command);
        process.rules.enqueued(decoded, &command);
    }
    // The event may have the handle of one in the wait list that has since been released.
    if event != 0 {
        process.create(builder, decoded, ObjectKind::Event, event);
        process.events.extend(index.map(|index| (event, index)));
    }
}

fn describe(
    process: &mut Process,
    builder: &mut Builder,
    decoded: &DecodedCall,
    params: &Enqueue,
    event: u64,
) -> EnqueuedCommand {
    let call = decoded.call;
    let arg = |index: Option<usize>| index.map_or(0, |index| call.args[index]);
    let handle = match params.kind {
        CommandKind::CommandBuffer => decoded.words(1).next().unwrap_or(call.args[2]),
        _ => call.args[0],
    };
    let known = process.queue(&mut builder.model, decoded, handle);
    let bytes = bytes_of(process, decoded, params);
    let launch = launch_of(call);
    let kernel = launch.and_then(|_| process.kernels.get(&call.args[1]));
    let limits =
        kernel.and_then(|kernel| kernel.limits.iter().find(|limits| limits.device == known.device_handle));
    let name = kernel.map(|kernel| kernel.name).filter(|&name| name != Text::EMPTY).unwrap_or_else(|| {
        // A process that was forked knows the names of its parent's kernels, and nothing else of them.
        let inherited = launch.and_then(|_| decoded.names.get(call.args[1])?.label.as_deref());
        let texts = &mut builder.model.texts;
        inherited.map(|name| texts.add_kernel(name)).unwrap_or_else(|| texts.add(call.function.name()))
    });
    let (kind, memory) =
        usm_copy(process, decoded).unwrap_or((params.kind, (arg(params.memory), arg(params.offset))));
    let queue = &builder.model.queues[known.index as usize];
    EnqueuedCommand {
        index: None,
        queue: known.index,
        is_in_order: !queue.out_of_order,
        kind,
        name,
        bytes,
        is_blocking: arg(params.blocking) != 0,
        event,
        memory,
        launch,
        limits: limits.copied(),
        compute_units: builder.model.devices[queue.device as usize].compute_units,
    }
}

/// A copy of USM that has the device on one side only is a write or a read. This gives that kind, and the allocation
/// on the device with the offset into it.
fn usm_copy(process: &Process, decoded: &DecodedCall) -> Option<(CommandKind, (u64, u64))> {
    let call = (decoded.call.function == Function::clEnqueueMemcpyINTEL).then_some(decoded.call)?;
    let on_device = |name| {
        let address = call.arg(name)?;
        let (.., offset) = decoded.names.region(address)?;
        let maker = process.objects.maker(address - offset)?;
        (maker != Function::clHostMemAllocINTEL).then_some((address - offset, offset))
    };
    match (on_device("dst_ptr"), on_device("src_ptr")) {
        (Some(destination), None) => Some((CommandKind::Write, destination)),
        (None, Some(source)) => Some((CommandKind::Read, source)),
        _ => None,
    }
}

fn bytes_of(process: &mut Process, decoded: &DecodedCall, params: &Enqueue) -> u64 {
    let call = decoded.call;
    let listed = |name| call.function.param(name).into_iter().flat_map(|index| decoded.words(index));
    let bytes = match *params {
        Enqueue { mapped: Some(address), .. } => process.mappings.remove(&call.args[address]).unwrap_or(0),
        Enqueue { size: Some(size), .. } => call.args[size],
        Enqueue { region: Some(region), image, .. } => {
            let element_bytes =
                image.map_or(1, |image| process.objects.storage(call.args[image]).element_bytes);
            decoded.words(region).fold(element_bytes, u64::saturating_mul)
        }
        Enqueue { kind: CommandKind::Migrate, .. } => {
            let whole_objects = listed("mem_objects").map(|handle| process.objects.storage(handle).bytes);
            whole_objects.chain(listed("sizes")).fold(0, u64::saturating_add)
        }
        _ => 0,
    };
    if params.kind == CommandKind::Map {
        let returns_address =
            matches!(call.function, Function::clEnqueueMapBuffer | Function::clEnqueueMapImage);
        let address = if returns_address { Some(call.result) } else { call.arg("svm_ptr") };
        process.mappings.extend(address.map(|address| (address, bytes)));
    }
    bytes
}

/// Adds the command to the model, and gives its index.
fn keep(
    process: &mut Process,
    builder: &mut Builder,
    decoded: &DecodedCall,
    params: &Enqueue,
    command: &EnqueuedCommand,
) -> u32 {
    let arguments = match command.launch {
        _ if !builder.keeps_timeline() => TextList::default(),
        Some(_) => {
            process.kernels.entry(decoded.call.args[1]).or_default().arguments(&mut builder.model.texts)
        }
        None => memory_arguments(decoded, &mut builder.model.texts),
    };
    let launch = command.launch.filter(|_| builder.keeps_timeline());
    let launch = launch.map_or(Command::NO_LAUNCH, |launch| builder.launch_index(launch));
    let (id, span) = (decoded.call.command(), decoded.place.span);
    let Builder { model, timer, launches_by_shape, .. } = builder;
    let index = model.commands.push(Command {
        call: decoded.place.call.unwrap_or(0),
        queue: command.queue,
        kind: command.kind,
        name: command.name,
        bytes: command.bytes,
        launch,
        arguments,
        enqueue_ns: span.start_ns,
        queued_ns: span.start_ns,
        submit_ns: span.start_ns,
        start_ns: span.start_ns,
        end_ns: span.start_ns,
        timing: if id.is_some() { Timing::NotCollected } else { Timing::NotAsked },
        status: 0,
    });
    timer.enqueued(&mut model.commands, id, span.end_ns);

    if let Some((launches, launch)) = launches_by_shape.as_mut().zip(command.launch) {
        let program = process.kernels.get(&decoded.call.args[1]).map_or(0, |kernel| kernel.program);
        let device =
            model.texts.add(&model.devices[model.queues[command.queue as usize].device as usize].name);
        launches.add(ShapeKey { kernel: command.name, program, device, launch }, index);
    }
    let wait_list = params.wait_list.filter(|&list| decoded.call.args[list] != 0);
    for event in wait_list.into_iter().flat_map(|list| decoded.words(list)) {
        model.dependencies.extend(process.events.get(&event).map(|&before| (index, before)));
        if let Some(&event) = process.user_events.get(&event) {
            timer.unfinished.waits_for_user_event(index, event);
        }
    }
    if command.is_blocking && command.kind == CommandKind::Write {
        timer.wrote_blocking(index);
    } else if command.is_blocking {
        timer.saw_finished(index, span.end_ns);
        if command.is_in_order {
            timer.saw_drained(command.queue, span);
        }
    }
    index
}

/// The memory objects and addresses among the arguments of a call.
fn memory_arguments(decoded: &DecodedCall, texts: &mut Texts) -> TextList {
    let decoder = decoded.decoder();
    let names_memory = |&index: &usize| match decoder.argument(index) {
        Value::Object { object, .. } => {
            matches!(object.kind, ObjectKind::Memory | ObjectKind::CommandBuffer)
        }
        Value::Region { .. } => true,
        _ => false,
    };
    let named = (0..decoded.call.args.len()).filter(names_memory);
    texts.add_list(named, |index, out| Style::default().write_argument(decoder, index, out))
}
