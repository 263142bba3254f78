//! Contexts.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use clscope_opencl as cl;

use super::{device, platform};
use crate::boundary::{Callback, Handles, In, Query, describe_token};
use crate::error::{Result, fail, require};
use crate::objects::registry::Object;
use crate::objects::{self, Context, ErrorCallback};

/// Reads a property list with `accept`, which refuses the names and values that it does not know.
///
/// `code` is the error for a name that comes twice.
pub fn read_properties(
    properties: In<u64>,
    code: cl::cl_int,
    mut accept: impl FnMut(u32, u64) -> Result<()>,
) -> Result<Vec<u64>> {
    let mut seen = Vec::new();
    for (name, value) in properties.properties() {
        require!(!seen.contains(&name), code, "{} has {} twice", properties.name(), describe_token(name));
        let Ok(token) = u32::try_from(name) else {
            fail!(code, "{} has {name:#x}, which is no property's name", properties.name());
        };
        accept(token, value)?;
        seen.push(name);
    }
    Ok(properties.property_list())
}

fn context_properties(properties: In<u64>) -> Result<Vec<u64>> {
    read_properties(properties, cl::CL_INVALID_PROPERTY, |name, value| match name {
        cl::CL_CONTEXT_PLATFORM => {
            require!(value != 0, cl::CL_INVALID_PLATFORM, "CL_CONTEXT_PLATFORM is NULL");
            platform::check(value as usize)
        }
        cl::CL_CONTEXT_INTEROP_USER_SYNC => {
            require!(
                value <= 1,
                cl::CL_INVALID_PROPERTY,
                "CL_CONTEXT_INTEROP_USER_SYNC is {value}, not a cl_bool"
            );
            Ok(())
        }
        _ => {
            fail!(cl::CL_INVALID_PROPERTY, "properties has {}, which is not supported", describe_token(name))
        }
    })
}

/// `clCreateContext`.
pub fn create(properties: In<u64>, devices: Handles, on_error: ErrorCallback) -> Result<cl::cl_context> {
    let properties = context_properties(properties)?;
    on_error.optional()?;
    device::check_list(devices.check_not_empty()?)?;
    Ok(Context::new(properties, on_error).publish())
}

/// `clCreateContextFromType`.
pub fn create_from_type(
    properties: In<u64>,
    device_type: u64,
    on_error: ErrorCallback,
) -> Result<cl::cl_context> {
    platform::check(0)?;
    let properties = context_properties(properties)?;
    on_error.optional()?;
    device::check_type(device_type)?;
    Ok(Context::new(properties, on_error).publish())
}

/// `clGetContextInfo`.
pub fn info(context: Arc<Context>, name: u32, query: Query) -> Result<()> {
    match name {
        cl::CL_CONTEXT_REFERENCE_COUNT => query.uint(context.header().reference_count()),
        cl::CL_CONTEXT_NUM_DEVICES => query.uint(1),
        cl::CL_CONTEXT_DEVICES => query.handle(objects::device::handle()),
        cl::CL_CONTEXT_PROPERTIES => query.list(&context.properties),
        _ => query.unknown(),
    }
}

/// A function that the program wants called with an object's handle.
pub type Notify<T> = Callback<unsafe extern "C-unwind" fn(*mut <T as Object>::Pointee, *mut c_void)>;

/// A call of `callback`, if there is one, with the handle that `object` has now.
pub fn notification<T: Object>(object: &T, callback: Notify<T>) -> impl FnOnce() + Send + use<T> {
    let handle = object.handle().expose_provenance();
    move || {
        if let Some((function, user_data)) = callback.get() {
            // SAFETY: the program gave this function to be called so.
            unsafe { function(ptr::with_exposed_provenance_mut(handle), user_data) };
        }
    }
}

/// `clSetContextDestructorCallback`.
pub fn set_destructor(context: Arc<Context>, callback: Notify<Context>) -> Result<()> {
    context.destructors.push(notification(&*context, callback.required()?));
    Ok(())
}
