//! The events that the agent holds for each queue, and their collection.
//!
//! No lock is held during a call to the driver, which may run a callback that enqueues.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError, RwLock};

use clscope_loader::info;
use clscope_opencl::{self as cl, Dispatch};
use clscope_record::CommandTimes;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::processor::prefetch_after;
use crate::session::Session;
use crate::thread::Inside;
use crate::ways_in::Route;
use crate::{Args, lock};

/// A queue is swept, without a wait to prompt it, when it holds this many events.
const CROWD: usize = 1024;
/// A sweep after a wait gives up at this many unfinished commands, so that many waits stay cheap.
const PATIENCE: usize = 4;

/// How the program made a queue.
#[derive(Clone)]
pub struct Asked {
    /// It did not ask for profiling, and the agent has turned that on.
    pub is_forced: bool,
    pub route: &'static Route,
    pub args: Args,
    /// A copy of its list of properties, if it passed one.
    pub properties: Option<Vec<u64>>,
}

impl Asked {
    /// Makes another queue in the same way, and gives it or 0.
    ///
    /// # Safety
    /// The first one's context and device must be alive.
    pub unsafe fn make_again(&self) -> u64 {
        let mut args = self.args;
        (args[2], args[3]) = (self.properties.as_ref().map_or(args[2], |list| list.as_ptr() as u64), 0);
        // SAFETY: the caller's promise; the error code has no place now.
        unsafe { self.route.call(&args) }
    }
}

/// Which commands to look at.
#[derive(Clone, Copy, PartialEq)]
pub enum Sweep {
    /// The queue's first so many commands, which are known to have finished.
    Finished(u64),
    Front,
    Whole,
    /// All, if they have become many.
    IfCrowded,
    /// The front of a queue that the program has released.
    Released,
    /// All, at exit. Nothing is released, as that could make a driver wait or unload.
    Last,
}

struct Held {
    event: u64,
    id: u64,
    /// How many commands the queue had before it.
    position: u64,
}

pub struct Queue(Mutex<State>);

struct State {
    asked: Asked,
    references: u32,
    held: VecDeque<Held>,
    commands: u64,
    crowd: usize,
}

/// The queues of a process. An entry outlives its queue, since the queue's events do, until the handle is used again.
#[derive(Default)]
pub struct Queues {
    by_handle: RwLock<FxHashMap<u64, &'static Queue>>,
    /// Those that the program has released, and whose commands may not have finished.
    released: Mutex<Vec<&'static Queue>>,
    devices: Mutex<FxHashSet<u64>>,
    has_forced: AtomicBool,
}

impl Queues {
    #[inline]
    pub fn get(&self, handle: u64) -> Option<&'static Queue> {
        self.by_handle.read().unwrap_or_else(PoisonError::into_inner).get(&handle).copied()
    }

    pub fn all(&self) -> Vec<&'static Queue> {
        self.by_handle.read().unwrap_or_else(PoisonError::into_inner).values().copied().collect()
    }

    pub fn add(&self, handle: u64, asked: Asked) {
        self.has_forced.fetch_or(asked.is_forced, Relaxed);
        let new = || State {
            asked: asked.clone(),
            references: 0,
            held: VecDeque::new(),
            commands: 0,
            crowd: CROWD,
        };
        let mut by_handle = self.by_handle.write().unwrap_or_else(PoisonError::into_inner);
        let mut state =
            lock(&by_handle.entry(handle).or_insert_with(|| Box::leak(Box::new(Queue(Mutex::new(new()))))).0);
        (state.asked, state.references) = (asked, 1);
    }

    pub fn retain(&self, handle: u64) {
        self.get(handle).into_iter().for_each(|queue| lock(&queue.0).references += 1);
    }

    pub fn release(&self, handle: u64) {
        let Some(queue) = self.get(handle) else { return };
        let mut state = lock(&queue.0);
        if state.references == 1 {
            lock(&self.released).push(queue);
        }
        state.references = state.references.saturating_sub(1);
    }

    /// A sweep of [`Sweep::Released`] puts a queue back if it still has commands.
    pub fn take_released(&self) -> Vec<&'static Queue> {
        mem::take(&mut lock(&self.released))
    }

    pub fn is_new_device(&self, device: u64) -> bool {
        lock(&self.devices).insert(device)
    }

    pub fn has_forced(&self) -> bool {
        self.has_forced.load(Relaxed)
    }

    pub fn set_forced(&self, queue: &Queue, is_forced: bool) {
        self.has_forced.fetch_or(is_forced, Relaxed);
        lock(&queue.0).asked.is_forced = is_forced;
    }
}

impl Queue {
    pub fn asked(&self) -> Asked {
        lock(&self.0).asked.clone()
    }

    pub fn is_forced(&self) -> bool {
        lock(&self.0).asked.is_forced
    }

    pub fn commands_so_far(&self) -> u64 {
        lock(&self.0).commands
    }

    pub fn holds(&self, event: u64) -> bool {
        lock(&self.0).held.iter().rev().any(|held| held.event == event)
    }

    /// Takes over a reference to `event`, and tells whether the events have become many.
    #[inline]
    pub fn push(&self, event: u64, id: u64) -> bool {
        let mut state = lock(&self.0);
        let position = state.commands;
        state.held.push_back(Held { event, id, position });
        state.commands += 1;
        state.held.len() >= state.crowd
    }

    /// Records the commands that have finished, and lets their events go.
    pub fn sweep(&'static self, session: &'static Session, inside: &mut Inside, how: Sweep) {
        let (api, mut held) = {
            let mut state = lock(&self.0);
            if state.held.len() < if how == Sweep::IfCrowded { state.crowd } else { 1 } {
                return;
            }
            (state.asked.route.api, mem::take(&mut state.held))
        };

        let now = |inside: &mut Inside| inside.writer(session).map_or(0, |writer| writer.clock.now());
        let (start_ns, mut unfinished) = (now(inside), Vec::new());
        let patience = if matches!(how, Sweep::Finished(_) | Sweep::Front | Sweep::Released) {
            PATIENCE
        } else {
            usize::MAX
        };
        while let Some(command) = held.pop_front_if(|_| unfinished.len() < patience) {
            let is_known = matches!(how, Sweep::Finished(count) if command.position < count);
            // SAFETY: the agent holds a reference to the event.
            let Some((status, device_ns)) = (unsafe { fate(api, command.event as _, is_known) }) else {
                unfinished.push(command);
                continue;
            };
            let seen_ns = if is_known { start_ns } else { now(inside) };
            if let Some(writer) = inside.writer(session) {
                prefetch_after(writer.stream.next_address());
                writer.stream.command(&CommandTimes { id: command.id, seen_ns, status, device_ns });
            }
            if how != Sweep::Last {
                // SAFETY: this gives up that reference.
                unsafe { api.clReleaseEvent(command.event as _) };
            }
        }

        unfinished.into_iter().rev().for_each(|command| held.push_front(command));
        let mut state = lock(&self.0);
        held.append(&mut state.held);
        if patience == usize::MAX || held.len() < state.crowd / 4 {
            state.crowd = CROWD.max(2 * held.len());
        }
        match (how, held.is_empty()) {
            (Sweep::Released, true) => {}
            (Sweep::Released, false) => {
                state.held = held;
                lock(&super::queues().released).push(self);
            }
            _ => state.held = held,
        }
    }
}

/// A command's final status and its times, or `None` if it has not finished.
unsafe fn fate(api: &Dispatch, event: cl::cl_event, has_finished: bool) -> Option<(i32, Option<[u64; 4]>)> {
    // SAFETY: the caller vouches for the event, and `info` passes buffers of the size that it states.
    unsafe {
        let status = || {
            let status = info::value(|n, v, r| {
                api.clGetEventInfo(event, cl::CL_EVENT_COMMAND_EXECUTION_STATUS, n, v, r)
            });
            Some(status.unwrap_or_else(|error| error)).filter(|&status| status <= cl::CL_COMPLETE)
        };
        let times = || {
            let time = |name| info::value(|n, v, r| api.clGetEventProfilingInfo(event, name, n, v, r)).ok();
            let (queued, submit) =
                (time(cl::CL_PROFILING_COMMAND_QUEUED)?, time(cl::CL_PROFILING_COMMAND_SUBMIT)?);
            Some([queued, submit, time(cl::CL_PROFILING_COMMAND_START)?, time(cl::CL_PROFILING_COMMAND_END)?])
        };
        // Only a command that has completed has times, which saves asking for its status.
        if let Some(times) = has_finished.then(times).flatten() {
            return Some((cl::CL_COMPLETE, Some(times)));
        }
        status().map(|status| (status, (status == cl::CL_COMPLETE).then(times).flatten()))
    }
}
