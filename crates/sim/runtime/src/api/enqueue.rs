//! What every enqueue has in common: the wait list, the event, and blocking.

use std::sync::Arc;

use clscope_opencl as cl;

use crate::boundary::Events;
use crate::call_site::CallSite;
use crate::commands::Blocking;
use crate::device_usm;
use crate::error::{Result, require};
use crate::objects::{Event, Object, Placement, Queue, require_same_context};
use crate::origin::Origin;
use crate::refusals;
use crate::schedule::{self, Task, Work, status};
use crate::{callback_rules, label};

/// An enqueue whose wait list is valid.
pub struct Enqueue<'a> {
    queue: &'a Arc<Queue>,
    command_type: cl::cl_command_type,
    events: Events<'a>,
    wait_list: Vec<Arc<Event>>,
    placement: Placement,
    blocking: Blocking,
    /// What findings will say of the command.
    pub origin: Origin,
}

impl<'a> Enqueue<'a> {
    /// Checks the wait list.
    pub fn new(queue: &'a Arc<Queue>, command_type: cl::cl_command_type, events: Events<'a>) -> Result<Self> {
        let wait_list = events.wait_list()?;
        wait_list.iter().try_for_each(|event| require_same_context(queue, event))?;
        let origin = Origin::new(events.function, Some(queue.label().number), CallSite::here());
        Ok(Self {
            queue,
            command_type,
            events,
            wait_list,
            placement: Placement::default(),
            blocking: Blocking::No,
            origin,
        })
    }

    /// Says whether the call waits for its command.
    pub fn blocking(self, blocking: Blocking) -> Self {
        Self { blocking, ..self }
    }

    /// Enqueues a command that runs `work`.
    pub fn run(self, work: impl Work + 'static) -> Result<()> {
        // Giving memory up takes no room.
        if ![cl::CL_COMMAND_SVM_FREE, cl::CL_COMMAND_MIGRATE_MEM_OBJECTS].contains(&self.command_type) {
            work.views().iter().try_for_each(|view| refusals::residence(view.storage.residence.occupy()))?;
        }
        self.submit(Task::Run(Arc::new(work)))
    }

    /// Enqueues a command that has nothing to do but wait.
    pub fn nothing(self) -> Result<()> {
        self.submit(Task::Marker)
    }

    /// Enqueues a marker. Without a wait list it waits for every earlier command.
    pub fn marker(mut self) -> Result<()> {
        self.placement.after_all = self.wait_list.is_empty();
        self.nothing()
    }

    /// Enqueues a barrier: a marker for which every later command waits.
    pub fn barrier(mut self) -> Result<()> {
        self.placement.before_all = true;
        self.marker()
    }

    fn submit(self, task: Task) -> Result<()> {
        let origin = Arc::new(self.origin);
        let (flushes, position) = (&self.queue.flushes, self.queue.flushes.enqueue());
        label::count_command();
        for event in &self.wait_list {
            if let Some(other) = &event.queue {
                flushes.depend((position, &origin), &other.flushes, (event.position, &event.origin));
            }
        }
        let wait_list = self.wait_list.iter().map(|event| &*event.command);
        let command = self.queue.submit(origin.clone(), task, self.placement, wait_list);
        if self.blocking == Blocking::Yes {
            callback_rules::check(self.events.function.name());
            self.queue.check_wait_for(position);
            schedule::wait(&command, self.events.function.name());
            device_usm::seal_idle();
            check_none_failed(&self.wait_list)?;
        } else {
            schedule::throttle();
        }
        if !self.events.event.is_null() {
            self.events
                .event
                .set(Event::of_command(self.queue, self.command_type, origin, (command, position)).publish());
        }
        Ok(())
    }
}

/// Checks the events that a call has waited for.
pub fn check_none_failed(events: &[Arc<Event>]) -> Result<()> {
    for event in events {
        let status = event.command.status();
        require!(
            status >= status::COMPLETE,
            cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "{}, from {}, ended with the status {status}",
            event.label(),
            event.origin.function.name()
        );
    }
    Ok(())
}
