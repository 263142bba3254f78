//! The dispatch table, and the symbols that a loader has.

use std::ffi::c_void;

use clscope_opencl::{self as cl, Dispatch, Function, Word};

use super::failure::{failed_call, guarded};
use super::routes::route;
use super::{availability, extension};
use crate::boundary::{Arguments, Handler, Visitor};
use crate::error::{Error, Result};
use crate::objects::handles;

/// Calls a handler with these arguments.
struct Invoke<'a, 'call>(&'a mut Arguments<'call>);

impl<'call> Visitor<'call> for Invoke<'_, 'call> {
    type Output = Result<u64>;

    fn visit<Parameters, H: Handler<'call, Parameters>>(self, handler: H) -> Result<u64> {
        let result = handler.call(self.0);
        debug_assert!(result.is_err() || self.0.taken() == H::WORDS);
        result
    }
}

/// Runs a call of `function`, and returns its result.
///
/// # Safety
/// `words` must be arguments that the specification allows, or ones for which it names an error.
unsafe fn enter(function: Function, words: &[u64]) -> u64 {
    // SAFETY: the caller's promise.
    let mut arguments = unsafe { Arguments::new(function, words) };
    let result = guarded(function.name(), || {
        handles::install(&DISPATCH);
        extension::ENTRY_POINTS.get_or_init(|| address_of);
        let result = availability::check(function).and_then(|()| {
            route(function, Invoke(&mut arguments)).unwrap_or_else(|| {
                Err(Error::new(
                    cl::CL_INVALID_OPERATION,
                    "the device does not have this function's extension",
                ))
            })
        });
        result.inspect_err(|error| failed_call(function.name(), error, arguments.context()))
    });
    let (status, returned) = match result {
        Ok(word) => (cl::CL_SUCCESS, Some(word)),
        Err(error) => (error.code, error.returned),
    };
    // SAFETY: the caller vouches for `errcode_ret`, which this sets to any status.
    let failure = unsafe { function.fail(words, status) };
    returned.unwrap_or(failure)
}

/// The C function that enters the handler of a function of the API.
macro_rules! entry_point {
    ($name:ident($($param:ident: $type:ty),*) -> $returns:ty) => {{
        #[allow(clippy::too_many_arguments, reason = "the API's own signatures")]
        unsafe extern "C-unwind" fn entry($($param: $type),*) -> $returns {
            // SAFETY: the program answers for its arguments, and no function returns a callback.
            unsafe { Word::from_word(enter(Function::$name, &[$($param.to_word()),*])) }
        }
        entry
    }};
}

macro_rules! extension_entry_points {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $returns:ty;)*) => {
        /// The entry point of a function that has no place in the dispatch table.
        fn address_of(function: Function) -> *const c_void {
            match function {
                $(Function::$name => entry_point!($name($($param: $type),*) -> $returns) as *const c_void,)*
            }
        }
    };
}
cl::with_all_functions!(extension_entry_points);

macro_rules! entry_points {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $returns:ty;)*) => {
        /// Every entry point of the dispatch table.
        pub(super) static DISPATCH: Dispatch = Dispatch {$(
            $name: Some(entry_point!($name($($param: $type),*) -> $returns)),
        )*};
    };
}
cl::with_dispatch_functions!(entry_points);
clscope_loader::export_api!(DISPATCH);

/// What an ICD loader asks a driver for its platforms.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn clIcdGetPlatformIDsKHR(
    num_entries: u32,
    platforms: *mut cl::cl_platform_id,
    num_platforms: *mut u32,
) -> cl::cl_int {
    // SAFETY: the loader's arguments are passed on as they came.
    unsafe { DISPATCH.clGetPlatformIDs(num_entries, platforms, num_platforms) }
}
