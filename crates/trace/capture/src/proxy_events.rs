//! Makes the marker that follows a launch's results pass for the launch's own event.
//!
//! Whatever waits for a launch may go on to overwrite its memory. So the program gets the event of a marker, which
//! completes only when the results have been read. Queries that would tell the two apart go to the real event.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use clscope_opencl::{self as cl, Call, Word};

use crate::event::Event;
use crate::ffi::lock;

/// A callback may ask about its event after the program has released it. So many such events are remembered.
const REMEMBERED: usize = 64;

struct Pair {
    marker: Arc<Event>,
    launch: Arc<Event>,
}

struct Proxy {
    pair: Arc<Pair>,
    /// The program's references to the marker.
    references: u32,
    has_callback: bool,
}

#[derive(Default)]
struct Table {
    by_marker: HashMap<usize, Proxy>,
    /// The markers that are kept only for their callbacks, oldest first.
    released: VecDeque<Arc<Pair>>,
}

#[derive(Default)]
pub struct ProxyEvents(Mutex<Table>);

impl ProxyEvents {
    /// Gives the event that the program is to have in the place of `launch`.
    pub fn add(&self, marker: Arc<Event>, launch: Arc<Event>) -> cl::cl_event {
        self.forget_oldest();
        let handle = marker.share();
        let proxy = Proxy { pair: Arc::new(Pair { marker, launch }), references: 1, has_callback: false };
        lock(&self.0).by_marker.insert(handle as usize, proxy);
        handle
    }

    /// Makes `call` through `driver`, on the real event if it asks about a marker.
    ///
    /// # Safety
    /// The call's arguments must be the program's.
    pub unsafe fn call(&self, mut call: Call, driver: impl Fn(Call) -> u64) -> u64 {
        match call {
            Call::clRetainEvent { event } => self.change(event, |it| it.references += 1),
            Call::clSetEventCallback { event, .. } => self.change(event, |it| it.has_callback = true),
            Call::clReleaseEvent { event } => self.release(event),
            Call::clGetEventProfilingInfo { ref mut event, .. }
            | Call::clGetEventInfo { ref mut event, param_name: cl::CL_EVENT_COMMAND_TYPE, .. } => {
                if let Some(pair) = self.pair(*event) {
                    *event = pair.launch.handle;
                    return driver(call);
                }
            }
            Call::clGetEventInfo {
                event,
                param_name: cl::CL_EVENT_COMMAND_EXECUTION_STATUS,
                param_value,
                ..
            } => {
                let result = driver(call);
                let has_answer = result == cl::CL_SUCCESS.to_word() && !param_value.is_null();
                if let Some(pair) = self.pair(event).filter(|_| has_answer) {
                    // SAFETY: the driver has just written the status there.
                    unsafe { param_value.cast::<i32>().write_unaligned(pair.status()) };
                }
                return result;
            }
            _ => {}
        }
        driver(call)
    }

    fn pair(&self, marker: cl::cl_event) -> Option<Arc<Pair>> {
        lock(&self.0).by_marker.get(&(marker as usize)).map(|it| it.pair.clone())
    }

    fn change(&self, marker: cl::cl_event, change: impl FnOnce(&mut Proxy)) {
        lock(&self.0).by_marker.get_mut(&(marker as usize)).map(change);
    }

    fn release(&self, marker: cl::cl_event) {
        let mut table = lock(&self.0);
        let Some(proxy) = table.by_marker.get_mut(&(marker as usize)) else { return };
        proxy.references = proxy.references.saturating_sub(1);
        match *proxy {
            Proxy { references: 1.., .. } => {}
            Proxy { has_callback: true, ref pair, .. } => {
                let pair = pair.clone();
                table.released.push_back(pair);
            }
            _ => {
                let forgotten = table.by_marker.remove(&(marker as usize));
                // The driver is never called under the lock, since its callbacks come here too.
                drop(table);
                drop(forgotten);
            }
        }
    }

    fn forget_oldest(&self) {
        loop {
            let table = lock(&self.0);
            let oldest = table.released.front().filter(|_| table.released.len() > REMEMBERED).cloned();
            drop(table);
            let Some(oldest) = oldest.filter(|pair| pair.marker.status() <= cl::CL_COMPLETE) else { return };
            let (mut table, handle) = (lock(&self.0), oldest.marker.handle as usize);
            table.released.pop_front_if(|pair| Arc::ptr_eq(pair, &oldest));
            if table.by_marker.get(&handle).is_some_and(|it| it.references == 0) {
                table.by_marker.remove(&handle);
            }
        }
    }
}

impl Pair {
    /// The launch's status, except that it counts as running until its results have been read.
    fn status(&self) -> i32 {
        match self.launch.status() {
            cl::CL_COMPLETE => self.marker.status().min(cl::CL_RUNNING),
            status => status,
        }
    }
}
