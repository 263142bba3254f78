//! Follows the objects of one process.

use clscope_opencl::{self as cl, Function, ObjectKind, properties};
use clscope_record::DeviceFacts;
use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::kernels::Kernel;
use super::roles::Role;
use crate::advice::Rules;
use crate::live_objects::{LiveObjects, Name, Storage};
use crate::model::{Device, Keep, Model, Queue, Span, Text};
use crate::observed::DecodedCall;

/// A queue of the model, as a handle leads to it.
#[derive(Clone, Copy)]
pub struct KnownQueue {
    pub index: u32,
    pub device_handle: u64,
}

/// One process. Its maps are by handle, and an entry stays until the driver reuses the handle.
#[derive(Default)]
pub struct Process {
    /// Its index in the model.
    pub index: u32,
    pub objects: LiveObjects,
    pub rules: Rules,
    /// Whether it ran its exit handlers.
    pub has_exited: bool,
    devices: FxHashMap<u64, u32>,
    /// A command buffer's handle leads to its first queue.
    queues: FxHashMap<u64, KnownQueue>,
    pub kernels: FxHashMap<u64, Kernel>,
    /// What tells each program that was built from those with another text or other options.
    recipes: FxHashMap<u64, u64>,
    /// The command of each event.
    pub events: FxHashMap<u64, u32>,
    /// The number of each user event, as the timer knows it.
    pub user_events: FxHashMap<u64, usize>,
    /// The size of each mapping, by its address.
    pub mappings: FxHashMap<u64, u64>,
    /// The text of each stack so far.
    pub stacks: FxHashMap<Vec<u8>, Text>,
}

impl Process {
    pub fn new(index: u32, keep: Keep) -> Self {
        Self { index, objects: LiveObjects::new(index, keep), ..Self::default() }
    }

    /// Observes a call that succeeded, hidden or not. Enqueues go to [`enqueue`](super::enqueue) instead.
    #[inline]
    pub fn succeeded(&mut self, builder: &mut Builder, decoded: &DecodedCall, role: Role) {
        let call = decoded.call;
        match role {
            Role::Other | Role::Enqueue(_) => {}
            Role::SetArgument if !builder.keeps_timeline() => {}
            Role::SetArgument => {
                self.kernels.entry(call.args[0]).or_default().set_argument(decoded.decoder())
            }
            Role::Create(kind) => self.create(builder, decoded, kind, call.result),
            Role::CreateKernels => {
                decoded.words(2).for_each(|kernel| self.create(builder, decoded, ObjectKind::Kernel, kernel))
            }
            Role::Retain => self.objects.retain(decoded, call.args[0]),
            Role::Release => self.release(decoded, call.args[0]),
            Role::Allocate => self.allocate_shared(&mut builder.model, decoded),
            Role::Free(address) => self.release(decoded, call.args[address]),
            Role::Build => {
                self.recipes.extend(self.rules.builds.recipe(decoded).map(|recipe| (call.args[0], recipe)));
                self.rules.builds.built(decoded);
            }
            Role::Specialize => self.rules.builds.specialized(decoded),
            Role::Finish => {
                let queue = self.queue(&mut builder.model, decoded, call.args[0]).index;
                builder.timer.saw_drained(queue, decoded.place.span);
                self.rules.syncs.finished(decoded, queue);
            }
            Role::SetUserEvent => {
                if let Some(&event) = self.user_events.get(&call.args[0]) {
                    builder.timer.unfinished.set_user_event(event, decoded.place.span.start_ns);
                }
            }
            Role::WaitForEvents => {
                decoded.words(1).for_each(|event| self.saw_event_finished(builder, decoded, event));
                self.rules.syncs.waited_for_events(decoded, decoded.words(1));
            }
            Role::AskEvent => {
                if call.args[1] == u64::from(cl::CL_EVENT_COMMAND_EXECUTION_STATUS)
                    && call.pointee(3).is_some_and(|status| status.bytes == cl::CL_COMPLETE.to_le_bytes())
                {
                    self.saw_event_finished(builder, decoded, call.args[0]);
                }
                self.rules.syncs.used_result(decoded);
            }
        }
    }

    /// Observes what the agent asked of a device, and gives the device's index.
    pub fn describe_device(&mut self, model: &mut Model, facts: DeviceFacts) -> u32 {
        let index = self.device(model, facts.handle);
        let DeviceFacts { name, vendor, driver, platform, compute_units, global_memory_bytes, .. } = facts;
        let device = &mut model.devices[index as usize];
        *device =
            Device { name, vendor, driver, platform, compute_units, global_memory_bytes, ..device.clone() };
        index
    }

    /// The queue with `handle`. One that the process inherited is added without a device.
    #[inline]
    pub fn queue(&mut self, model: &mut Model, decoded: &DecodedCall, handle: u64) -> KnownQueue {
        match self.queues.get(&handle) {
            Some(&known) => known,
            // It counts as out of order, so that nothing is concluded from the order of its commands.
            None => {
                self.add_queue(model, decoded, handle, [0, 0], cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
            }
        }
    }

    fn saw_event_finished(&mut self, builder: &mut Builder, decoded: &DecodedCall, event: u64) {
        let Some(&command) = self.events.get(&event) else { return };
        let (commands, now_ns) = (&builder.model.commands, decoded.place.span.end_ns);
        builder.timer.saw_finished(command, now_ns);
        let queue = commands.queue[command as usize];
        if !builder.model.queues[queue as usize].out_of_order {
            builder.timer.saw_drained(queue, Span::new(commands.enqueue_ns[command as usize], now_ns));
        }
    }

    fn device(&mut self, model: &mut Model, handle: u64) -> u32 {
        *self.devices.entry(handle).or_insert_with(|| {
            model.devices.push(Device { process: self.index, ..Device::default() });
            model.devices.len() as u32 - 1
        })
    }

    fn add_queue(
        &mut self,
        model: &mut Model,
        decoded: &DecodedCall,
        handle: u64,
        [context, device_handle]: [u64; 2],
        flags: u64,
    ) -> KnownQueue {
        let device = self.device(model, device_handle);
        model.devices[device as usize].label = decoded.name(device_handle, ObjectKind::Device);
        let (name, context) =
            (decoded.name(handle, ObjectKind::Queue), decoded.name(context, ObjectKind::Context));
        let out_of_order = flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
        model.queues.push(Queue { process: self.index, device, name, context, out_of_order });
        let known = KnownQueue { index: model.queues.len() as u32 - 1, device_handle };
        self.queues.insert(handle, known);
        known
    }

    pub fn create(&mut self, builder: &mut Builder, decoded: &DecodedCall, kind: ObjectKind, handle: u64) {
        let Some(object) = decoded.names.get(handle).filter(|object| object.kind == kind) else { return };
        let (model, call) = (&mut builder.model, decoded.call);
        let mut storage = Storage::default();
        match kind {
            ObjectKind::Event => {
                self.events.remove(&handle);
                self.user_events.remove(&handle);
                if call.function == Function::clCreateUserEvent && builder.keeps_commands {
                    self.user_events.insert(handle, builder.timer.unfinished.add_user_event());
                }
                if !decoded.is_shown || builder.is_filtered {
                    return;
                }
            }
            ObjectKind::Queue => {
                let owners = ["context", "device"].map(|name| call.arg(name).unwrap_or(0));
                self.add_queue(model, decoded, handle, owners, queue_flags(decoded));
            }
            ObjectKind::CommandBuffer => {
                let first = call.function.param("queues").and_then(|index| decoded.words(index).next());
                let queue = self.queue(model, decoded, first.unwrap_or(0));
                self.queues.insert(handle, queue);
            }
            ObjectKind::Kernel => {
                let source =
                    (call.function == Function::clCloneKernel).then(|| self.kernels.get(&call.args[0]));
                let mut kernel = source.flatten().cloned().unwrap_or_default();
                if let Some(label) = &object.label {
                    kernel.name = model.texts.add_kernel(label);
                }
                if call.function != Function::clCloneKernel {
                    let number = || decoded.names.get(call.args[0]).map_or(0, |program| program.number);
                    kernel.program = self.recipes.get(&call.args[0]).copied().unwrap_or_else(number);
                }
                kernel.limits.extend(call.kernel_limits().filter(|limits| limits.kernel == handle));
                self.kernels.insert(handle, kernel);
            }
            ObjectKind::Memory => {
                storage = self.storage_of(model, decoded);
                self.rules.allocated(decoded, &storage);
            }
            ObjectKind::Context => self.rules.builds.made_context(decoded),
            ObjectKind::Program => {
                self.recipes.remove(&handle);
                self.rules.builds.made_program(decoded);
            }
            _ => {}
        }
        self.objects.create(decoded, handle, Name::Object(object.clone()), storage);
    }

    fn storage_of(&self, model: &mut Model, decoded: &DecodedCall) -> Storage {
        let call = decoded.call;
        let words_of = |name| call.function.param(name).into_iter().flat_map(|index| decoded.words(index));
        let parent_in_description = std::mem::offset_of!(cl::cl_image_desc, mem_object) / 8;
        let (parent, stated_bytes) = match call.function {
            Function::clCreateSubBuffer => (Some(call.args[0]), words_of("buffer_create_info").nth(1)),
            _ => (words_of("image_desc").nth(parent_in_description), call.arg("size")),
        };
        let parent = parent.unwrap_or(0);
        let size = call.memory_size();
        let uses_host = call.arg("flags").is_some_and(|flags| flags & cl::CL_MEM_USE_HOST_PTR != 0);
        Storage {
            bytes: size.map(|size| size.bytes).or(stated_bytes).unwrap_or(0),
            element_bytes: size.map_or(0, |size| size.element_bytes),
            context: model.texts.add(&decoded.name(call.arg("context").unwrap_or(0), ObjectKind::Context)),
            parent,
            is_borrowed: uses_host || call.function.param("host_ptr").is_none() && parent == 0,
        }
    }

    fn allocate_shared(&mut self, model: &mut Model, decoded: &DecodedCall) {
        let call = decoded.call;
        let Some((_, number, 0)) = decoded.names.region(call.result) else { return };
        let storage = Storage {
            bytes: call.arg("size").unwrap_or(0),
            context: model.texts.add(&decoded.name(call.args[0], ObjectKind::Context)),
            ..Storage::default()
        };
        self.rules.allocated(decoded, &storage);
        self.rules.syncs.shares_memory();
        self.objects.create(decoded, call.result, Name::Shared(number), storage);
    }

    pub fn release(&mut self, decoded: &DecodedCall, handle: u64) {
        if let Some(storage) = self.objects.release(decoded, handle).filter(|storage| storage.bytes > 0) {
            self.rules.allocations.freed(decoded, &storage);
            self.rules.syncs.used_result(decoded);
        }
    }
}

fn queue_flags(decoded: &DecodedCall) -> u64 {
    if decoded.call.function == Function::clCreateCommandQueue {
        decoded.call.args[2]
    } else {
        let list: Vec<_> = decoded.words(2).collect();
        properties::position(&list, cl::CL_QUEUE_PROPERTIES).map_or(0, |position| list[position])
    }
}
