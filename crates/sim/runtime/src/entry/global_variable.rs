//! The C functions with which SYCL's runtime reads and writes a program-scope variable.

use std::ffi::{c_char, c_void};

use clscope_findings::AccessKind;
use clscope_opencl::{self as cl, Function};

use super::failure::status_of;
use crate::api::global_variable::{self, Transfer};
use crate::boundary::{Arguments, Parameter, Text};
use crate::commands::Blocking;
use crate::error::Result;

/// Their names.
pub const READ: &str = "clEnqueueReadGlobalVariableINTEL";
pub const WRITE: &str = "clEnqueueWriteGlobalVariableINTEL";

/// Either function. `WRITES` says which.
#[allow(clippy::too_many_arguments, reason = "the extension's own signature")]
pub unsafe extern "C" fn enqueue<const WRITES: bool>(
    queue: cl::cl_command_queue,
    program: cl::cl_program,
    name: *const c_char,
    blocking: cl::cl_bool,
    size: usize,
    offset: usize,
    pointer: *mut c_void,
    wait_count: u32,
    wait_list: *const cl::cl_event,
    event: *mut cl::cl_event,
) -> cl::cl_int {
    let (function, kind) = if WRITES { (WRITE, AccessKind::Write) } else { (READ, AccessKind::Read) };
    // The other arguments are those of a copy of USM that has `pointer` on both sides.
    let [queue, pointer, wait_list, event] =
        [queue.addr(), pointer.expose_provenance(), wait_list.expose_provenance(), event.expose_provenance()];
    let words = [queue, blocking as usize, pointer, pointer, size, wait_count as usize, wait_list, event];
    let words = words.map(|word| word as u64);
    let body = || -> Result<()> {
        // SAFETY: the program answers for its arguments, of which `name` is a C string.
        let (mut arguments, name) =
            unsafe { (Arguments::new(Function::clEnqueueMemcpyINTEL, &words), Text::new(name, "name")) };
        let (queue, blocking): (usize, Blocking) = Parameter::take(&mut arguments)?;
        let (destination, source) = Parameter::take(&mut arguments)?;
        let (size, events) = Parameter::take(&mut arguments)?;
        let (program, pointer) = (program.addr(), if WRITES { source } else { destination });
        global_variable::enqueue(
            Transfer { queue, program, name, blocking, size, offset, pointer, events },
            kind,
        )
    };
    status_of(function, body)
}
