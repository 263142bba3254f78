//! What one process knows of its capture, and shares with the driver's callbacks and the watchdog.

use std::collections::HashMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use clscope_opencl::{self as cl, Dispatch};

use crate::device::Device;
use crate::enqueue_lock::EnqueueLock;
use crate::ffi::lock;
use crate::ledger::{CaptureStatus, Ledger};
use crate::proxy_events::ProxyEvents;
use crate::queues::Queues;
use crate::request::Request;
use crate::staging::Pools;
use crate::standby::Allowance;
use crate::watch::{Failure, Watch};

/// What the capturer needs from the library that holds it.
#[derive(Clone, Copy)]
pub struct Host {
    /// Runs work whose OpenCL calls must not be taken for the program's.
    pub unobserved: fn(&mut dyn FnMut()),
    /// Starts a thread that takes none of the program's signals.
    pub spawn: fn(Box<dyn FnOnce() + Send>),
    /// The clock of the recording.
    pub now_ns: fn() -> u64,
    /// Whether launches are being timed, in a profile.
    pub is_timing: fn() -> bool,
}

pub struct Process {
    pub request: Request,
    pub ledger: Ledger,
    pub host: Host,
    pub pools: Pools,
    pub queues: Queues,
    pub standby: Allowance,
    pub enqueue_lock: EnqueueLock,
    pub proxy_events: ProxyEvents,
    /// It is there under supervision, from the first launch on.
    pub watch: OnceLock<Watch>,
    /// The gates that wait for reads, or for files to be written.
    pub closed_gates: Counter,
    /// The threads that are writing files, or waiting for room to.
    pub writers: Counter,
    /// The exit handlers have begun, so the driver may be torn down at any moment.
    pub is_exiting: AtomicBool,
    devices: Mutex<HashMap<usize, Result<Arc<Device>, String>>>,
}

impl Process {
    pub fn new(request: Request, ledger: Ledger, host: Host) -> Self {
        let (pools, queues, enqueue_lock, proxy_events, watch, closed_gates, writers, is_exiting, devices) =
            Default::default();
        Self {
            request,
            ledger,
            host,
            standby: Allowance::new(),
            pools,
            queues,
            enqueue_lock,
            proxy_events,
            watch,
            closed_gates,
            writers,
            is_exiting,
            devices,
        }
    }

    /// # Safety
    /// The objects must be `api`'s, and be alive.
    pub unsafe fn device(
        &self,
        api: &Dispatch,
        id: cl::cl_device_id,
        context: cl::cl_context,
    ) -> Result<Arc<Device>, String> {
        let known = lock(&self.devices).get(&(id as usize)).cloned();
        known.unwrap_or_else(|| {
            // SAFETY: the caller's promise.
            let device = unsafe { Device::new(api, id, context) }.map(Arc::new);
            lock(&self.devices).insert(id as usize, device.clone());
            device
        })
    }

    /// Finds out which launches have ended, and reports one that the driver has failed.
    pub fn poll_launches(&self) {
        self.report(self.watch.get().and_then(Watch::poll));
    }

    /// Makes sure that every launch's end can be seen.
    pub fn add_last_events(&self) {
        self.report(
            self.watch.get().and_then(|watch| watch.add_last_events(|queue| self.queues.mark(queue))),
        );
    }

    fn report(&self, failure: Option<Failure>) {
        let Some(Failure { launch, status, others }) = failure else { return };
        if self.queues.is_cancellation(status) {
            self.watch.get().into_iter().for_each(Watch::forget_failure);
        } else {
            self.ledger.note(&launch, None, CaptureStatus::Failed { status, others });
        }
    }
}

/// Counts the [`Counted`]s that are alive.
#[derive(Default)]
pub struct Counter(AtomicUsize);

pub struct Counted<'a>(&'a Counter);

impl Counter {
    pub fn join(&self) -> Counted<'_> {
        self.0.fetch_add(1, SeqCst);
        Counted(self)
    }

    pub fn count(&self) -> usize {
        self.0.load(SeqCst)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, SeqCst);
    }
}
