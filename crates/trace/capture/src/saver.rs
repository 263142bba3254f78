//! Enqueues a launch among the commands that save it.
//!
//! ```text
//! reads of the inputs -> gate -> the launch -> reads of the results -> gate -> marker
//! ```
//!
//! The second half is there only if results are asked for. The program then gets the marker's event in place of the
//! launch's, and the queues of the context are ordered around the whole sequence.

use std::sync::Arc;

use clscope_loader::info;
use clscope_opencl::{self as cl, Call, Dispatch};
use clscope_simfile::{Object, SimFile};

use crate::allocations::Kind;
use crate::describe::{Description, Read, Storage};
use crate::enqueue_lock::{Exclusive, Shared};
use crate::event::Event;
use crate::ffi::{array, failed, lock};
use crate::files::Files;
use crate::gate::{Gate, Gates, Side};
use crate::launch::Launch;
use crate::ledger::{CaptureStatus, LaunchId, Purpose};
use crate::limits;
use crate::process::Process;
use crate::queues::{self, OtherQueues};
use crate::request::Contents;
use crate::staging::Pool;
use crate::watch::Progress;

/// A launch whose inputs are being read, and which is yet to be enqueued itself.
///
/// Dropping a gate may write files, so the gates are the last fields: other threads are let in before that.
pub struct Saver {
    api: &'static Dispatch,
    gates: &'static Gates,
    launch: Launch,
    context: cl::cl_context,
    turn: Turn,
    /// They are known if the launch is to be isolated.
    other_queues: Option<OtherQueues<'static>>,
    _pool: Pool<'static>,
    files: Arc<Files>,
    inputs: Arc<Gate>,
    results: Option<Arc<Gate>>,
}

enum Turn {
    Shared { _inside: Shared<'static> },
    Exclusive(Exclusive<'static>),
}

impl Saver {
    /// Enqueues the reads of the inputs.
    ///
    /// # Safety
    /// The description's objects must be alive, and the launch's wait list readable.
    pub unsafe fn new(
        api: &'static Dispatch,
        process: &'static Process,
        gates: &'static Gates,
        launch: Launch,
        (id, purpose): (LaunchId, Purpose),
        description: Description,
    ) -> Result<Self, String> {
        let (queue, unanswered) = (launch.queue, failed("clGetCommandQueueInfo"));
        // SAFETY: the driver checks the queue and the wait list. The areas are this launch's until its last gate opens.
        unsafe {
            let context = queues::ask(api, queue, cl::CL_QUEUE_CONTEXT).map_err(&unanswered)?;
            let properties = queues::ask(api, queue, cl::CL_QUEUE_PROPERTIES).map_err(&unanswered)?;
            let device = queues::ask(api, queue, cl::CL_QUEUE_DEVICE).map_err(&unanswered)?;
            let device = (process.request.contents != Contents::Inputs)
                .then(|| process.device(api, device, context))
                .transpose()?;
            let turn =
                if process.request.contents == Contents::InputsAndResults && purpose != Purpose::Standby {
                    Turn::Exclusive(process.enqueue_lock.close())
                } else {
                    Turn::Shared { _inside: process.enqueue_lock.enter() }
                };
            let is_isolated = matches!(turn, Turn::Exclusive(_))
                && device.as_ref().is_some_and(|it| !it.has_coupled_kernels);
            let other_queues = is_isolated.then(|| process.queues.other_queues(context, queue));

            let mut pool = process.pools.borrow(queue, properties);
            let areas = description
                .reads
                .iter()
                .map(|read| pool.take(api, context, read))
                .collect::<Result<_, _>>()?;
            let state = Default::default();
            let files = Arc::new(Files { process, launch: id, purpose, description, areas, device, state });
            let inputs = Gate::new(api, context, &files, Side::Inputs, gates)?;

            let mut events = array(launch.wait_list, launch.wait_count as usize);
            events.extend(other_queues.iter().flat_map(OtherQueues::markers));
            inputs.read(queue, &events)?;
            if files.areas.is_empty() && files.device.is_some() {
                // An open gate is taken to mean that the launch has nothing more to wait for.
                let marker = Event::marker(api, queue, &events).map_err(failed("enqueuing a marker"))?;
                inputs.follow(&Arc::new(marker))?;
            }
            api.clFlush(queue);
            Ok(Self {
                api,
                gates,
                launch,
                context,
                turn,
                other_queues,
                _pool: pool,
                files,
                inputs,
                results: None,
            })
        }
    }

    /// Enqueues the launch through `driver`, and the reads of its results.
    ///
    /// # Safety
    /// The launch's wait list must be readable, and `driver` must pass the call to the launch's own `api`.
    pub unsafe fn enqueue(mut self, driver: impl Fn(Call) -> u64) -> Result<(), i32> {
        let (api, launch, files) = (self.api, self.launch, self.files.clone());
        // SAFETY: the caller vouches for the wait list, and all else is used after the driver has accepted the launch.
        unsafe {
            let events =
                [array(launch.wait_list, launch.wait_count as usize), vec![self.inputs.event.handle]]
                    .concat();
            let event = Arc::new(launch.waiting_for(&events).enqueue(api, driver)?);
            self.inputs.keep(&event);
            let watch = files.process.watch.get();
            let pending = watch.map(|it| {
                it.add(files.launch.clone(), launch.place(api), Some(event.clone()), Progress::Held)
            });
            lock(&files.state).pending = pending;

            let prepared = self.whole_file().and_then(|file| {
                let marker = files.has_results().then(|| self.read_results(&event)).transpose();
                Ok((file, marker.map_err(CaptureStatus::Refused)?))
            });
            let marker = match prepared {
                Ok((file, marker)) => {
                    lock(&files.state).file = Some(file);
                    files.note(CaptureStatus::Waiting);
                    marker
                }
                Err(status) => {
                    files.note(status);
                    None
                }
            };
            launch.give_event(|| match marker {
                Some(marker) => files.process.proxy_events.add(marker, event),
                None => event.share(),
            });
            if files.device.is_some() {
                api.clFlush(launch.queue);
            }
        }
        Ok(())
    }

    /// The description's file with the launch's sizes, limits and device.
    ///
    /// # Safety
    /// The driver must have accepted the launch.
    unsafe fn whole_file(&self) -> Result<SimFile, CaptureStatus> {
        let Description { stem, file, .. } = &self.files.description;
        // SAFETY: the caller's promise.
        unsafe {
            let mut file = self.launch.with_sizes(file.clone()).ok_or(CaptureStatus::Empty)?;
            if let Some(device) = &self.files.device {
                file.device = Some(format!("{stem}.device.toml").into());
                device.add_its_choices(&self.launch, &mut file);
            } else {
                file.limits = limits::needed(self.api, &self.launch, &file)
                    .map_err(failed("asking for limits"))
                    .map_err(CaptureStatus::Refused)?;
            }
            Ok(file)
        }
    }

    /// Enqueues the reads that follow the kernel, and gives the marker that follows their gate.
    ///
    /// # Safety
    /// `kernel` must be the launch's event.
    unsafe fn read_results(&mut self, kernel: &Arc<Event>) -> Result<Arc<Event>, String> {
        let (api, queue) = (self.api, self.launch.queue);
        // SAFETY: the launch keeps its objects alive, and the inputs are saved before it starts.
        unsafe {
            let gate = self
                .results
                .insert(Gate::new(api, self.context, &self.files, Side::Results, self.gates)?)
                .clone();
            gate.follow(kernel)?;
            gate.read(queue, &[kernel.handle])?;
            let marker = Event::marker(api, queue, &[kernel.handle, gate.event.handle])
                .map(Arc::new)
                .map_err(failed("enqueuing a marker"))?;
            gate.keep(&marker);

            let isolation =
                self.other_queues.as_ref().map(|other_queues| other_queues.hold_until(&gate.event));
            let had_its_turn = matches!(&self.turn, Turn::Exclusive(closed) if !closed.was_bypassed());
            let open_to_host =
                self.files.description.reads.iter().map(|read| self.is_open_to_the_host(read)).collect();
            let mut state = lock(&self.files.state);
            state.isolation = isolation.filter(|_| had_its_turn).unwrap_or_default();
            state.open_to_host = open_to_host;
            Ok(marker)
        }
    }

    /// Whether the host can write to parts of this memory while a kernel runs.
    ///
    /// # Safety
    /// The memory must be alive.
    unsafe fn is_open_to_the_host(&self, read: &Read) -> bool {
        if let Storage::Buffer(memory) | Storage::Image { image: memory, .. } = read.from {
            // SAFETY: the caller's promise, and `info` passes a buffer of the size that it states.
            let maps = info::value(|n, v, r| unsafe {
                self.api.clGetMemObjectInfo(memory, cl::CL_MEM_MAP_COUNT, n, v, r)
            });
            return maps.is_ok_and(|maps: u32| maps > 0);
        }
        if let Storage::Usm { kind, .. } = read.from {
            return kind != Kind::DeviceUsm;
        }
        self.files.description.file.arguments.iter().any(|argument| {
            argument.data.file() == Some(read.file.as_ref())
                && matches!(argument.object, Object::Svm(svm) if svm.fine_grained)
        })
    }
}
