//! Events.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use clscope_findings::{Detail, HostRole};
use clscope_opencl::{self as cl, Function};

use super::enqueue::check_none_failed;
use crate::boundary::{Callback, Handles, Query};
use crate::call_site::CallSite;
use crate::device_usm;
use crate::error::{Result, require};
use crate::objects::{Context, Event, InContext, Object, Retained, require_same_context};
use crate::report::Report;
use crate::schedule::{self, status};
use crate::{callback_rules, host_rules};

/// `clCreateUserEvent`.
pub fn create_user(context: Arc<Context>) -> Result<cl::cl_event> {
    Ok(Event::for_user(context).publish())
}

/// `clSetUserEventStatus`.
pub fn set_user_status(event: Arc<Event>, outcome: i32) -> Result<()> {
    let (label, made_by) = (event.label(), event.origin.function.name());
    require!(event.queue.is_none(), cl::CL_INVALID_EVENT, "{label} is from {made_by}, and not a user event");
    require!(
        outcome <= status::COMPLETE,
        cl::CL_INVALID_VALUE,
        "execution_status is {outcome}, which is neither CL_COMPLETE nor negative"
    );
    let was_open = schedule::set_user_event(&event.command, outcome);
    require!(was_open, cl::CL_INVALID_OPERATION, "{label} was already set, to {}", event.command.status());
    Ok(())
}

/// `clWaitForEvents`.
pub fn wait(function: Function, events: Handles<'_>) -> Result<()> {
    let events = events.check_not_empty()?.objects::<Event>()?;
    events.iter().try_for_each(|event| require_same_context(&events[0], event))?;
    callback_rules::check(function.name());
    let enqueued = || events.iter().filter_map(|event| Some((event.queue.as_ref()?, event.position)));
    enqueued().for_each(|(queue, _)| queue.flushes.flush());
    enqueued().for_each(|(queue, position)| queue.check_wait_for(position));
    events.iter().for_each(|event| schedule::wait(&event.command, function.name()));
    device_usm::seal_idle();
    check_none_failed(&events)
}

/// The event's status. A query flushes nothing, so a loop of them may never see the command end.
fn poll(event: &Event) -> i32 {
    let present = schedule::poll(&event.command);
    let Some(flushes) = event.queue.as_ref().map(|queue| &queue.flushes) else { return present };
    let only_polls = event.polled_at.swap(flushes.last(), Ordering::Relaxed) == flushes.last();
    if present == status::COMPLETE && !flushes.covers(event.position) {
        flushes.flush_up_to(event.position);
        if only_polls && event.origin.is_of_this_thread() && host_rules::are_checked() {
            let name = event.origin.name();
            let what =
                format!("`clGetEventInfo` polls for the end of `{name}`, whose queue has not been flushed");
            let remedy =
                "a driver may hold that command back for ever; call `clFlush` on its queue first".to_owned();
            let report =
                Report::new(Detail::Suspicious { what, remedy }).site(HostRole::Call, &CallSite::here());
            report.site(HostRole::OtherCommand, &event.origin.site).habit("polling without a flush").send();
        }
    }
    present
}

/// `clGetEventInfo`.
pub fn info(event: Arc<Event>, name: u32, query: Query<'_>) -> Result<()> {
    match name {
        cl::CL_EVENT_COMMAND_QUEUE => {
            query.handle(event.queue.as_ref().map(|queue| queue.handle()).unwrap_or_default())
        }
        cl::CL_EVENT_CONTEXT => query.handle(event.context().handle()),
        cl::CL_EVENT_COMMAND_TYPE => query.uint(event.command_type),
        cl::CL_EVENT_COMMAND_EXECUTION_STATUS => query.int(poll(&event)),
        cl::CL_EVENT_REFERENCE_COUNT => query.uint(event.header().reference_count()),
        _ => query.unknown(),
    }
}

/// `clGetEventProfilingInfo`.
pub fn profiling_info(event: Arc<Event>, name: u32, query: Query<'_>) -> Result<()> {
    let (label, code) = (event.label(), cl::CL_PROFILING_INFO_NOT_AVAILABLE);
    require!(event.queue.is_some(), code, "{label} is a user event");
    require!(event.is_profiled, code, "the queue of {label} does not have CL_QUEUE_PROFILING_ENABLE");
    let present = schedule::poll(&event.command);
    require!(present == status::COMPLETE, code, "{label} is not complete: its status is {present}");
    let status = match name {
        cl::CL_PROFILING_COMMAND_QUEUED => status::QUEUED,
        cl::CL_PROFILING_COMMAND_SUBMIT => status::SUBMITTED,
        cl::CL_PROFILING_COMMAND_START => status::RUNNING,
        cl::CL_PROFILING_COMMAND_END | cl::CL_PROFILING_COMMAND_COMPLETE => status::COMPLETE,
        _ => return query.unknown(),
    };
    query.ulong(event.command.time_of(status))
}

/// `clSetEventCallback`.
pub fn set_callback(
    event: Arc<Event>,
    trigger: i32,
    callback: Callback<unsafe extern "C-unwind" fn(cl::cl_event, i32, *mut c_void)>,
) -> Result<()> {
    callback.required()?;
    require!(
        (status::COMPLETE..=status::SUBMITTED).contains(&trigger),
        cl::CL_INVALID_VALUE,
        "command_exec_callback_type is {trigger}, not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
    );
    // The callback may use the handle even if the program has released it by then.
    let held = Retained::new(event.clone());
    let call = move |status| {
        if let Some((function, user_data)) = callback.get() {
            // SAFETY: the program gave this function to be called so.
            clscope_fork::idle(|| unsafe { function(held.handle(), status, user_data) });
        }
    };
    schedule::add_callback(&event.command, trigger, Box::new(call));
    Ok(())
}
