//! The interface of `cl_loader_layers`, which reaches programs that bring a loader of their own.

use std::ffi::c_void;
use std::ptr;

use clscope_opencl::{self as cl, Dispatch};

use super::routes;
use crate::session;

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(name: u32, size: usize, value: *mut c_void, size_ret: *mut usize) -> i32 {
    let answer: &[u8] = match name {
        cl::CL_LAYER_API_VERSION => &cl::CL_LAYER_API_VERSION_100.to_ne_bytes(),
        cl::CL_LAYER_NAME => b"clscope\0",
        _ => return cl::CL_INVALID_VALUE,
    };
    if !value.is_null() && size < answer.len() {
        return cl::CL_INVALID_VALUE;
    }
    // SAFETY: the loader passes null, or room for `size` bytes and for a size.
    unsafe {
        if !value.is_null() {
            value.cast::<u8>().copy_from_nonoverlapping(answer.as_ptr(), answer.len());
        }
        size_ret.as_mut().into_iter().for_each(|size| *size = answer.len());
    }
    cl::CL_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    entries: u32,
    target: *const *const c_void,
    entries_ret: *mut u32,
    layer_ret: *mut *const Dispatch,
) -> i32 {
    if target.is_null() || entries_ret.is_null() || layer_ret.is_null() {
        return cl::CL_INVALID_VALUE;
    }
    keep_loader();
    // SAFETY: the loader passes a dispatch table of that many entries, and two places for the answer.
    unsafe {
        let target = std::slice::from_raw_parts(target, entries as usize);
        let address = |function: cl::Function| {
            function.row().slot.and_then(|slot| target.get(slot).copied()).unwrap_or(ptr::null())
        };
        let below: &Dispatch = Box::leak(Box::new(Dispatch::from_addresses(address)));
        let layer = Dispatch::from_addresses(|function| match address(function) {
            none if none.is_null() => none,
            real => routes::wrap(function, real, below).unwrap_or(real),
        });
        *entries_ret = entries.min(Dispatch::FUNCTIONS.len() as u32);
        *layer_ret = Box::leak(Box::new(layer));
    }
    cl::CL_SUCCESS
}

/// A profile asks about the events that it holds as late as at exit, when the program may have closed the loader.
fn keep_loader() {
    if session::get().is_some_and(|session| session.run.options().profile)
        && let [caller] = *clscope_stack::capture(&mut [0])
    {
        clscope_loader::keep_loaded(caller as *const c_void);
    }
}

/// Newer loaders silently reject a layer without this.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    entries: u32,
    target: *const *const c_void,
    entries_ret: *mut u32,
    layer_ret: *mut *const Dispatch,
    properties: *const u64,
) -> i32 {
    // SAFETY: the loader passes null or a list that ends with a zero. The interface defines no property yet.
    if unsafe { properties.as_ref() }.is_some_and(|&first| first != 0) {
        return cl::CL_INVALID_PROPERTY;
    }
    // SAFETY: the loader's arguments are passed on.
    unsafe { clInitLayer(entries, target, entries_ret, layer_ret) }
}

/// The loader is about to unload its drivers.
#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> i32 {
    crate::profile::collect_at_exit();
    cl::CL_SUCCESS
}
