//! The host's copies to and from a program-scope variable, which SYCL's `device_global` needs.
//!
//! These are functions of Intel's drivers that the Khronos registry lacks, so the table of the API has no row for them.
//! Their commands are copies of USM.

use clscope_findings::AccessKind;
use clscope_opencl as cl;

use super::enqueue::Enqueue;
use super::program;
use super::svm_rows::{rows_in, side};
use crate::boundary::{Events, HostPointer, Text};
use crate::commands::{Blocking, Copy, Side};
use crate::error::{Result, fail, require};
use crate::label::Label;
use crate::memory::{Storage, View};
use crate::objects::{Object, Program, Queue, require_same_context};
use crate::region::Rect;

/// The arguments that `clEnqueueReadGlobalVariableINTEL` and `clEnqueueWriteGlobalVariableINTEL` have in common.
pub struct Transfer<'call> {
    pub queue: usize,
    pub program: usize,
    pub name: Text<'call>,
    pub blocking: Blocking,
    pub size: usize,
    pub offset: usize,
    pub pointer: HostPointer,
    pub events: Events<'call>,
}

/// Enqueues a copy that accesses the variable in this way.
pub fn enqueue(transfer: Transfer<'_>, kind: AccessKind) -> Result<()> {
    let Transfer { name, blocking, size, offset, pointer, events, .. } = transfer;
    let (queue, program) =
        (Queue::find(transfer.queue, "command_queue")?, Program::find(transfer.program, "program")?);
    require_same_context(&queue, &program)?;
    let (executable, name) = (program::executable(&program)?, name.or_empty());
    let Some(variable) = executable.loaded.host_variable(&name) else {
        fail!(
            cl::CL_INVALID_ARG_VALUE,
            "{} has no variable that the host knows as `{name}`",
            program.label()
        );
    };
    let length = variable.size();
    require!(offset <= length, cl::CL_INVALID_VALUE, "offset is {offset}, but `{name}` has {length} bytes");
    let storage = Storage::of_variable(variable.clone());
    let (start, label) = (storage.address(), Label::of_variable(&name, length));
    let view = View::new(storage, start..start + length, label);
    let variable = Side::Device(rows_in(view, Rect::line(start + offset, size), kind, &format!("`{name}`"))?);

    let enqueue = Enqueue::new(&queue, cl::CL_COMMAND_MEMCPY_INTEL, events)?.blocking(blocking);
    // SAFETY: the call describes `size` bytes at the pointer.
    let rows = unsafe { pointer.rows(Rect::line(0, size)) };
    enqueue.run(match kind {
        AccessKind::Write => Copy::new(side(rows, AccessKind::Read)?, variable, blocking),
        _ => Copy::new(variable, side(rows, AccessKind::Write)?, blocking),
    })
}
