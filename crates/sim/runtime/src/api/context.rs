//! Contexts.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use clscope_opencl as cl;

use super::notify::{Notify, notification};
use super::{device, platform, properties};
use crate::boundary::{Callback, Handles, Properties, Query};
use crate::error::{Result, require};
use crate::objects::{Context, ErrorCallback, Object, handles};

/// The `pfn_notify` of `clCreateContext`.
type OnError = Callback<unsafe extern "C-unwind" fn(*const c_char, *const c_void, usize, *mut c_void)>;

fn error_callback(on_error: OnError) -> ErrorCallback {
    Box::new(move |message| {
        if let Some((function, user_data)) = on_error.get() {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the program gave this function to be called so.
            clscope_fork::idle(|| unsafe { function(message.as_ptr(), ptr::null(), 0, user_data) });
        }
    })
}

fn context_properties(list: Properties<'_>) -> Result<Vec<u64>> {
    let (known, code) =
        ([cl::CL_CONTEXT_PLATFORM, cl::CL_CONTEXT_INTEROP_USER_SYNC], cl::CL_INVALID_PROPERTY);
    let ([platform, user_sync], list) = properties::read(list, known, code)?;
    require!(platform != Some(0), cl::CL_INVALID_PLATFORM, "CL_CONTEXT_PLATFORM is NULL");
    platform::check(platform.unwrap_or(0) as usize)?;
    let user_sync = user_sync.unwrap_or(0);
    require!(user_sync <= 1, code, "CL_CONTEXT_INTEROP_USER_SYNC is {user_sync}, not a cl_bool");
    Ok(list)
}

fn publish(properties: Vec<u64>, on_error: OnError) -> cl::cl_context {
    crate::callback_rules::check("clCreateContext");
    super::census::take_at_exit();
    Context::new(properties, error_callback(on_error)).publish()
}

/// `clCreateContext`.
pub fn create(properties: Properties<'_>, devices: Handles<'_>, on_error: OnError) -> Result<cl::cl_context> {
    let properties = context_properties(properties)?;
    on_error.optional()?;
    device::check_list(devices.check_not_empty()?)?;
    Ok(publish(properties, on_error))
}

/// `clCreateContextFromType`.
pub fn create_from_type(
    properties: Properties<'_>,
    device_type: u64,
    on_error: OnError,
) -> Result<cl::cl_context> {
    let properties = context_properties(properties)?;
    on_error.optional()?;
    crate::device_type::granted(device::check_type(device_type)?);
    Ok(publish(properties, on_error))
}

/// `clGetContextInfo`.
pub fn info(context: Arc<Context>, name: u32, query: Query<'_>) -> Result<()> {
    match name {
        cl::CL_CONTEXT_REFERENCE_COUNT => query.uint(context.header().reference_count()),
        cl::CL_CONTEXT_NUM_DEVICES => query.uint(1),
        cl::CL_CONTEXT_DEVICES => query.handle(handles::device()),
        cl::CL_CONTEXT_PROPERTIES => query.list(&context.properties),
        _ => query.unknown(),
    }
}

/// `clSetContextDestructorCallback`.
pub fn set_destructor(context: Arc<Context>, callback: Notify<Context>) -> Result<()> {
    context.destructors.push(notification(&*context, callback.required()?));
    Ok(())
}
