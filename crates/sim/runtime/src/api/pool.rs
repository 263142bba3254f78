//! The calls with which a program's own allocator says that memory which it hands out again is new.

use clscope_opencl as cl;

use crate::error::{Result, fail, require};
use crate::memory::{Renewal, View, svm};
use crate::objects::{Mem, Object};
use crate::schedule;

/// Whether the bytes that are named are all that the object now has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    WholeObject,
    Part,
}

fn renew(view: &View, offset: usize, size: usize, extent: Extent) -> Result<()> {
    let (window, label) = (view.window(), &view.label);
    require!(
        offset.checked_add(size).is_some_and(|end| end <= window.len()),
        cl::CL_INVALID_VALUE,
        "{size} bytes at offset {offset} run past the end of {label}, which has {} bytes",
        window.len()
    );
    let (after, first_unfinished) = schedule::command_ids();
    let (storage, start) = (&view.storage, window.start + offset);
    storage.renewals.push(match extent {
        Extent::WholeObject => Renewal { after, offsets: window, size: Some((label.key(), size)) },
        Extent::Part => Renewal { after, offsets: start..start + size, size: None },
    });
    // What no unfinished command precedes need not wait, which keeps the list short.
    storage.renew_before(first_unfinished);
    Ok(())
}

fn buffer(handle: usize) -> Result<View> {
    let mem = Mem::find(handle, "buffer")?;
    super::buffer::check_is_buffer(&mem)?;
    Ok(mem.view.clone())
}

/// `clscope_buffer_is_new`.
pub fn buffer_is_new(handle: usize, size: usize) -> Result<()> {
    renew(&buffer(handle)?, 0, size, Extent::WholeObject)
}

/// `clscope_region_is_new`.
pub fn region_is_new(handle: usize, offset: usize, size: usize) -> Result<()> {
    renew(&buffer(handle)?, offset, size, Extent::Part)
}

/// `clscope_svm_is_new`.
pub fn svm_is_new(address: usize, size: usize) -> Result<()> {
    renew(&block(address)?, 0, size, Extent::WholeObject)
}

fn block(address: usize) -> Result<View> {
    match svm::find(address).map(|block| block.view) {
        Some(view) if view.addresses.start == address && !view.is_given_up() => Ok(view),
        _ => fail!(
            cl::CL_INVALID_VALUE,
            "pointer is {address:#x}, which is not the start of a live SVM allocation"
        ),
    }
}
