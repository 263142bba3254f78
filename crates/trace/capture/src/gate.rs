//! A user event that is set once a launch's memory has been read and written to files.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::sync::{Arc, Mutex, Weak};

use clscope_loader::info;
use clscope_opencl::{self as cl, Dispatch};

use crate::event::Event;
use crate::ffi::{failed, lock};
use crate::files::Files;
use crate::ledger::Note;
use crate::process::Counted;
use crate::request::Launches;

/// Which side of the kernel a gate is on.
#[derive(Clone, Copy)]
pub enum Side {
    Inputs,
    Results,
}

/// The thread that enqueues the launch has one reference to this, and each command that the gate follows has one.
/// Whichever goes last writes the files and opens the gate.
pub struct Gate {
    api: &'static Dispatch,
    side: Side,
    files: Option<Arc<Files>>,
    pub event: Arc<Event>,
    /// The status of the first command that failed, or else `CL_COMPLETE`.
    status: AtomicI32,
    /// In a profile: when the first of its reads started, on the host's clock.
    start_ns: AtomicU64,
    /// PoCL 3.1 crashes if a command fails whose event has been released.
    commands: Mutex<Vec<Arc<Event>>>,
    /// It counts among the process's closed gates, until it is opened.
    closed: Mutex<Option<Counted<'static>>>,
}

/// The gates that may still be closed.
#[derive(Default)]
pub struct Gates(Mutex<Vec<Weak<Gate>>>);

impl Gates {
    fn add(&self, gate: &Arc<Gate>) {
        let mut gates = lock(&self.0);
        if gates.len() == gates.capacity() {
            gates.retain(|gate| gate.strong_count() > 0);
            let alive = gates.len();
            gates.reserve(alive);
        }
        gates.push(Arc::downgrade(gate));
    }

    fn alive(&self) -> Vec<Arc<Gate>> {
        lock(&self.0).iter().filter_map(Weak::upgrade).collect()
    }

    /// Opens the gates that follow a command which has failed. PoCL 3.1 runs no callback for such a command.
    pub fn abandon_failed(&self) {
        for gate in self.alive() {
            let commands = lock(&gate.commands).clone();
            if let Some(status) = commands.iter().map(|command| command.status()).find(|&status| status < 0) {
                gate.abandon(Some(status));
            }
        }
    }

    /// Opens every gate, as the process exits. Intel's CPU runtime crashes then if a launch waits for two user events.
    pub fn abandon_all(&self) {
        self.alive().iter().for_each(|gate| gate.abandon(None));
    }
}

impl Gate {
    /// # Safety
    /// `context` must be alive.
    pub unsafe fn new(
        api: &'static Dispatch,
        context: cl::cl_context,
        files: &Arc<Files>,
        side: Side,
        gates: &Gates,
    ) -> Result<Arc<Self>, String> {
        // SAFETY: the caller's promise.
        let event = Arc::new(unsafe { Event::user(api, context) }.map_err(failed("clCreateUserEvent"))?);
        let gate = Arc::new(Self {
            api,
            side,
            files: Some(files.clone()),
            event,
            status: AtomicI32::new(cl::CL_COMPLETE),
            start_ns: AtomicU64::new(u64::MAX),
            commands: Mutex::default(),
            closed: Mutex::new(Some(files.process.closed_gates.join())),
        });
        gates.add(&gate);
        Ok(gate)
    }

    /// Opens the gate without saving anything. The areas stay for as long as a read may still write to them.
    fn abandon(&self, failure: Option<i32>) {
        self.files.iter().for_each(|files| files.abandon(failure));
        self.open();
    }

    fn open(&self) {
        let closed = lock(&self.closed).take();
        closed.inspect(|_| self.event.complete());
    }

    /// Keeps the event of a command that waits for the gate.
    pub fn keep(&self, command: &Arc<Event>) {
        lock(&self.commands).push(command.clone());
    }

    /// Works out when a command that has just ended began, since a profile leaves out the time from then on.
    ///
    /// # Safety
    /// `event` must be alive.
    unsafe fn note_start(&self, event: cl::cl_event) {
        let process = self.files.as_ref().map(|files| files.process);
        let Some(process) = process.filter(|it| matches!(it.request.launches, Launches::Typical { .. }))
        else {
            return;
        };
        let ask = |query| {
            // SAFETY: the caller's promise, and `info` passes a buffer of the size that it states.
            info::value::<u64>(|n, v, r| unsafe { self.api.clGetEventProfilingInfo(event, query, n, v, r) })
        };
        let times = ask(cl::CL_PROFILING_COMMAND_START).ok().zip(ask(cl::CL_PROFILING_COMMAND_END).ok());
        let took_ns = times.map_or(0, |(start, end)| end.saturating_sub(start));
        self.start_ns.fetch_min((process.host.now_ns)().saturating_sub(took_ns), SeqCst);
    }

    /// Keeps the gate closed until `event` has ended.
    pub fn follow(self: &Arc<Self>, event: &Arc<Event>) -> Result<(), String> {
        self.keep(event);
        // If the call fails, the reference is never dropped, so the driver can still write to the areas.
        let reference = Arc::into_raw(self.clone()).cast_mut().cast();
        // SAFETY: the event is alive, and the callback takes the reference back.
        let status =
            unsafe { self.api.clSetEventCallback(event.handle, cl::CL_COMPLETE, Some(on_end), reference) };
        info::check(status).map_err(failed("clSetEventCallback"))
    }

    /// Enqueues the reads of the launch's memory after `events`, and follows them.
    ///
    /// # Safety
    /// The launch's objects must be alive. Nothing else may use the areas from when `events` end until the gate opens.
    pub unsafe fn read(
        self: &Arc<Self>,
        queue: cl::cl_command_queue,
        events: &[cl::cl_event],
    ) -> Result<(), String> {
        if let Some(files) = &self.files {
            for (read, area) in files.description.reads.iter().zip(&files.areas) {
                // SAFETY: the driver checks the queue and the events. The callback's reference keeps the area.
                let command =
                    unsafe { area.enqueue(read, queue, events) }.map_err(failed("reading its memory"))?;
                self.follow(&Arc::new(command))?;
            }
        }
        Ok(())
    }
}

unsafe extern "C-unwind" fn on_end(event: cl::cl_event, status: i32, gate: *mut c_void) {
    // SAFETY: this is the reference that `Gate::follow` made for this callback.
    let gate = unsafe { Arc::from_raw(gate.cast_const().cast::<Gate>()) };
    let _ = gate.status.compare_exchange(cl::CL_COMPLETE, status, SeqCst, SeqCst);
    let Some(process) = gate.files.as_ref().map(|files| files.process) else { return };
    if status != cl::CL_COMPLETE && process.is_exiting.load(SeqCst) {
        // Intel's CPU runtime fails the commands that are left while it is torn down, and crashes if it is called then.
        return std::mem::forget(gate);
    }
    let mut gate = Some(gate);
    (process.host.unobserved)(&mut || {
        // SAFETY: the event is alive during its callback.
        gate.take().inspect(|gate| unsafe { gate.note_start(event) });
    });
}

impl Drop for Gate {
    fn drop(&mut self) {
        // The areas are let go first, so that they are gone by the time the program sees the launch end.
        if let Some(files) = self.files.take() {
            // NVIDIA's driver tells callbacks that a command is complete even if it has failed.
            let failure =
                lock(&self.commands).iter().map(|command| command.status()).find(|&status| status < 0);
            let (status, process) = (failure.unwrap_or(self.status.load(SeqCst)), files.process);
            // SAFETY: every read has ended, and what could disturb the areas waits for the event.
            unsafe {
                match self.side {
                    Side::Inputs => files.save_inputs(status),
                    Side::Results => files.save_results(status),
                }
            }
            drop(files);
            let start_ns = self.start_ns.load(SeqCst);
            if start_ns != u64::MAX {
                process.ledger.write(&Note::Saving([start_ns, (process.host.now_ns)()]));
            }
        }
        self.commands = Mutex::default();
        self.open();
    }
}
