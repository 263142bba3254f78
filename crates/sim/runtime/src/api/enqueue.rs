//! What every enqueue has in common: the wait list, the event, and blocking.

use std::sync::Arc;

use clscope_opencl as cl;

use crate::boundary::Events;
use crate::commands::{Origin, Work};
use crate::error::{Result, require};
use crate::objects::registry::Object;
use crate::objects::{Event, Placement, Queue, require_same_context};
use crate::report::CallSite;
use crate::schedule::{self, Task, status};

/// An enqueue whose wait list is valid.
pub struct Enqueue<'a> {
    queue: &'a Arc<Queue>,
    command_type: cl::cl_command_type,
    events: Events,
    wait_list: Vec<Arc<Event>>,
    placement: Placement,
    is_blocking: bool,
    /// What findings will say of the command.
    pub origin: Origin,
}

impl<'a> Enqueue<'a> {
    /// Checks the wait list.
    pub fn new(queue: &'a Arc<Queue>, command_type: cl::cl_command_type, events: Events) -> Result<Self> {
        let wait_list = events.wait_list()?;
        wait_list.iter().try_for_each(|event| require_same_context(queue, event))?;
        let origin = Origin::new(events.function, Some(queue.tag().number), CallSite::here());
        Ok(Self {
            queue,
            command_type,
            events,
            wait_list,
            placement: Placement::default(),
            is_blocking: false,
            origin,
        })
    }

    /// Makes the call wait for its command.
    pub fn blocking(self, is_blocking: bool) -> Self {
        Self { is_blocking, ..self }
    }

    /// Enqueues a command that runs `work`.
    pub fn run(self, work: impl Work + 'static) -> Result<()> {
        self.submit(Task::Run(Arc::new(work)))
    }

    /// Enqueues a command that has nothing to do but wait.
    pub fn nothing(self) -> Result<()> {
        self.submit(Task::Mark)
    }

    /// Enqueues a marker, or a barrier. Without a wait list it waits for every earlier command.
    pub fn mark(self, is_barrier: bool) -> Result<()> {
        Self { placement: Placement { after_all: self.wait_list.is_empty(), before_all: is_barrier }, ..self }
            .nothing()
    }

    fn submit(self, task: Task) -> Result<()> {
        let origin = Arc::new(self.origin);
        let command = self.queue.submit(origin.clone(), task, self.placement, &self.wait_list);
        if self.is_blocking {
            schedule::wait(&command, self.events.function.name());
            check_none_failed(&self.wait_list)?;
        } else {
            schedule::pace();
        }
        if !self.events.event.is_null() {
            self.events
                .event
                .set(Event::of_command(self.queue, self.command_type, origin, command).publish());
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
            event.tag(),
            event.origin.function.name()
        );
    }
    Ok(())
}
