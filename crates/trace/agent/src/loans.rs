//! Places that the agent lends the driver for outputs which the program did not ask for, or which would
//! overwrite an input.

use clscope_opencl::{self as cl, Function, Pass, Type};

use crate::passage::Outcome;
use crate::shape::Shape;
use crate::{Args, callbacks};

/// No driver has this error code.
const UNWRITTEN: i32 = i32::MIN;

/// The arguments as the driver gets them, and the places that some of them point to.
pub struct Loans {
    args: Args,
    status: i32,
    count: u64,
    event: u64,
    callback: Option<callbacks::Ticket>,
}

impl Loans {
    #[inline(always)]
    pub fn new(args: &Args) -> Self {
        Self { args: *args, status: UNWRITTEN, count: 0, event: 0, callback: None }
    }

    pub fn args(&self) -> &Args {
        &self.args
    }

    /// Changes only what cannot change whether the call succeeds.
    ///
    /// # Safety
    /// `self` must not move until the call has returned.
    #[inline(always)]
    pub unsafe fn lend(&mut self, function: Function, shape: &Shape, needs_event: bool) {
        let args = &mut self.args;
        if let Some(index) = shape.error_code {
            args[index] = &raw mut self.status as u64;
        }
        if let Some((_, count)) = shape.counted.filter(|&(array, count)| args[array] != 0 && args[count] == 0)
        {
            args[count] = &raw mut self.count as u64;
        }
        if let Some(index) = shape.event {
            let is_in_wait_list = shape.wait_list.is_some_and(|list| {
                args[list] != 0 && args[index].wrapping_sub(args[list]) < args[list - 1] * 8
            });
            // `clEnqueueMarker` fails without an event.
            if is_in_wait_list || args[index] == 0 && needs_event && function != Function::clEnqueueMarker {
                args[index] = &raw mut self.event as u64;
            }
        }
        if let Some(index) = shape.callback {
            self.callback = callbacks::wrap(function, args, index);
        }
    }

    /// # Safety
    /// The call must have been made with [`args`](Self::args), and have returned `result`.
    #[inline(always)]
    pub unsafe fn outcome(&self, function: Function, shape: &Shape, result: u64) -> Outcome {
        let status = match function.row().returns {
            Some(Type::Status) => result as i32,
            _ if self.status == UNWRITTEN => cl::CL_SUCCESS,
            _ => self.status,
        };
        let written =
            |index: usize| Some(self.args[index]).filter(|&address| address != 0 && status == cl::CL_SUCCESS);
        // SAFETY: the driver has just written through these.
        unsafe {
            let count = shape.counted.and_then(|(_, count)| {
                Some(match function.params()[count].pass {
                    Pass::Out { of: Type::UInt, .. } => {
                        (written(count)? as *const u32).read_unaligned().into()
                    }
                    _ => (written(count)? as *const u64).read_unaligned(),
                })
            });
            let event = shape.event.and_then(written).map(|address| (address as *const u64).read_unaligned());
            Outcome { result, status, count: count.unwrap_or(0), event: event.unwrap_or(0) }
        }
    }

    /// Gives the program what the driver wrote to the loans in place of its own pointers, `given`.
    ///
    /// # Safety
    /// Those pointers must be as good as the driver would have needed them to be.
    #[inline(always)]
    pub unsafe fn repay(&mut self, shape: &Shape, given: &Args, outcome: &Outcome) {
        let place = |index: Option<usize>| index.map(|index| given[index]).filter(|&address| address != 0);
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(address) = place(shape.error_code).filter(|_| self.status != UNWRITTEN) {
                (address as *mut i32).write_unaligned(self.status);
            }
            if let Some(address) = place(shape.event).filter(|_| self.event != 0) {
                (address as *mut u64).write_unaligned(self.event);
            }
        }
        if let Some(ticket) = self.callback.take().filter(|_| outcome.status != cl::CL_SUCCESS) {
            ticket.cancel();
        }
    }
}
