//! Turns profiling on, and answers the program's queries as if it were not and the agent held no events.

use clscope_opencl::{self as cl, Function, Word, properties};

use super::queue::{Asked, Sweep};
use super::{queue_of, queues};
use crate::session::Session;
use crate::thread::Inside;
use crate::ways_in::Route;
use crate::{Args, peek};

const PROFILING: u64 = cl::CL_QUEUE_PROFILING_ENABLE;

pub(super) fn makes_queue(function: Function) -> bool {
    use Function::{
        clCreateCommandQueue, clCreateCommandQueueWithProperties, clCreateCommandQueueWithPropertiesKHR,
    };
    matches!(
        function,
        clCreateCommandQueue | clCreateCommandQueueWithProperties | clCreateCommandQueueWithPropertiesKHR
    )
}

/// The query for the reference count of an object that events may hold references to.
fn count_query(function: Function) -> Option<u32> {
    match function {
        Function::clGetEventInfo => Some(cl::CL_EVENT_REFERENCE_COUNT),
        Function::clGetCommandQueueInfo => Some(cl::CL_QUEUE_REFERENCE_COUNT),
        Function::clGetContextInfo => Some(cl::CL_CONTEXT_REFERENCE_COUNT),
        Function::clGetMemObjectInfo => Some(cl::CL_MEM_REFERENCE_COUNT),
        Function::clGetKernelInfo => Some(cl::CL_KERNEL_REFERENCE_COUNT),
        Function::clGetProgramInfo => Some(cl::CL_PROGRAM_REFERENCE_COUNT),
        Function::clGetCommandBufferInfoKHR => Some(cl::CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR),
        _ => None,
    }
}

/// Whether calls of `function` must go through [`call_in_disguise`].
#[inline(always)]
pub fn disguises(function: Function) -> bool {
    let is_about_profiling =
        matches!(function, Function::clGetEventProfilingInfo | Function::clSetCommandQueueProperty);
    makes_queue(function) || count_query(function).is_some() || is_about_profiling
}

/// # Safety
/// `args` must be valid for the route's function.
pub unsafe fn call_in_disguise(
    session: &'static Session,
    inside: &mut Inside,
    route: &'static Route,
    args: &Args,
) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match route.function {
            function if makes_queue(function) => make_queue(route, args),
            function if count_query(function) == Some(args[1] as u32) => {
                reference_count(session, inside, route, args)
            }
            Function::clGetCommandQueueInfo => queue_info(route, args),
            Function::clSetCommandQueueProperty => set_property(route, args),
            Function::clGetEventProfilingInfo
                if queues().has_forced()
                    && queue_of(route.api, args[0]).is_some_and(|queue| queue.is_forced()) =>
            {
                cl::CL_PROFILING_INFO_NOT_AVAILABLE.to_word()
            }
            _ => route.call(args),
        }
    }
}

unsafe fn make_queue(route: &'static Route, args: &Args) -> u64 {
    let (mut asked, mut changed, mut list) =
        (Asked { is_forced: false, route, args: *args, properties: None }, *args, Vec::new());
    let flags = if route.function == Function::clCreateCommandQueue {
        changed[2] |= PROFILING;
        Some(args[2])
    } else {
        let given = (args[2] != 0).then(|| peek::properties(args[2]));
        let words: Vec<_> = given.iter().flat_map(|given| peek::words(&given.bytes)).collect();
        let position = properties::position(&words, cl::CL_QUEUE_PROPERTIES);
        list.extend(if position.is_some() { &[][..] } else { &[cl::CL_QUEUE_PROPERTIES as u64, 0] });
        list.extend(if words.is_empty() { &[0][..] } else { &words });
        let flags = list[position.unwrap_or(1)];
        list[position.unwrap_or(1)] |= PROFILING;
        (changed[2], asked.properties) = (list.as_ptr() as u64, given.is_some().then_some(words));
        given.is_none_or(|given| !given.is_cut).then_some(flags)
    };

    // SAFETY: the caller vouches for `args`, and `changed` differs only in valid properties.
    unsafe {
        let may_force = flags.is_some_and(|flags| flags & (PROFILING | cl::CL_QUEUE_ON_DEVICE) == 0);
        let forced = may_force.then(|| route.call(&changed)).filter(|&queue| queue != 0);
        asked.is_forced = forced.is_some();
        // If that failed, the program gets the answer to its own request.
        let queue = forced.unwrap_or_else(|| route.call(args));
        if queue != 0 {
            queues().add(queue, asked);
        }
        queue
    }
}

unsafe fn queue_info(route: &Route, args: &Args) -> u64 {
    let Some(asked) = queues().get(args[0]).map(|queue| queue.asked()).filter(|asked| asked.is_forced) else {
        // SAFETY: the caller vouches for `args`.
        return unsafe { route.call(args) };
    };
    // SAFETY: as above. The queue keeps its context and device alive, and an answer is changed only after
    // the driver has written it.
    unsafe {
        // Drivers differ in how they echo a list, so a twin that is made as the program asked gives the answer.
        let twin = (args[1] as u32 == cl::CL_QUEUE_PROPERTIES_ARRAY)
            .then(|| asked.make_again())
            .filter(|&twin| twin != 0);
        let mut changed = *args;
        changed[0] = twin.unwrap_or(args[0]);
        let result = route.call(&changed);
        twin.into_iter().for_each(|twin| _ = route.api.clReleaseCommandQueue(twin as _));

        let flags = args[3] as *mut u64;
        if result as i32 == cl::CL_SUCCESS && args[1] as u32 == cl::CL_QUEUE_PROPERTIES && !flags.is_null() {
            flags.write_unaligned(flags.read_unaligned() & !PROFILING);
        }
        result
    }
}

unsafe fn set_property(route: &Route, args: &Args) -> u64 {
    let (flags, enables, old) = (args[1], args[2] != 0, args[3] as *mut u64);
    // SAFETY: the caller vouches for `args`. An answer is changed only after the driver has written it.
    unsafe {
        let Some(queue) = queues().get(args[0]) else { return route.call(args) };
        let mut changed = *args;
        changed[1] &= if enables { u64::MAX } else { !PROFILING };
        let result = route.call(&changed);
        if result as i32 == cl::CL_SUCCESS {
            if let Some(old) = old.as_mut().filter(|_| queue.is_forced()) {
                *old &= !PROFILING;
            }
            if flags & PROFILING != 0 {
                queues().set_forced(queue, !enables);
            }
        }
        result
    }
}

/// Lets go of finished commands first, and takes the agent's reference off an event that it still holds.
unsafe fn reference_count(session: &'static Session, inside: &mut Inside, route: &Route, args: &Args) -> u64 {
    // SAFETY: the caller vouches for `args`. An answer is changed only after the driver has written it.
    unsafe {
        if route.function != Function::clGetEventInfo {
            queues().all().into_iter().for_each(|queue| queue.sweep(session, inside, Sweep::Whole));
            return route.call(args);
        }
        let result = route.call(args);
        if let Some(count) = (args[3] as *mut u32).as_mut().filter(|_| result as i32 == cl::CL_SUCCESS)
            && queue_of(route.api, args[0]).is_some_and(|queue| queue.holds(args[0]))
        {
            *count = count.saturating_sub(1);
        }
        result
    }
}
