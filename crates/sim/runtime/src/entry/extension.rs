//! The functions that a program finds by their names, among them those of clscope's own extension.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

use clscope_opencl::{self as cl, Function};

use super::failure::status_of;
use super::global_variable;
use crate::api::{extension, platform, usm};
use crate::boundary::{Bytes, Out, Text};
use crate::error::Result;
use crate::objects::handles;
use crate::{process, startup};

/// Finds the entry point of a function that has no place in the dispatch table. The entry points lead here, so the
/// first call hands it over.
pub static ENTRY_POINTS: OnceLock<fn(Function) -> *const c_void> = OnceLock::new();

/// `clGetExtensionFunctionAddress`.
pub fn address(name: Text<'_>) -> Result<usize> {
    let dispatch = handles::dispatch();
    let has = |extension| startup::start() && process::device().has(extension);
    let has_usm = || startup::start() && process::device().has_usm();
    let address = match name.or_empty().as_str() {
        "clIcdGetPlatformIDsKHR" => dispatch.address(Function::clGetPlatformIDs),
        // ICD loaders ask for this one too.
        "clGetPlatformInfo" => dispatch.address(Function::clGetPlatformInfo),
        "clCreateCommandQueueWithPropertiesKHR" if has("cl_khr_create_command_queue") => {
            dispatch.address(Function::clCreateCommandQueueWithProperties)
        }
        "clGetKernelSuggestedLocalWorkSizeKHR" if has("cl_khr_suggested_local_work_size") => {
            dispatch.address(Function::clGetKernelSuggestedLocalWorkSize)
        }
        "clCreateProgramWithILKHR" if has("cl_khr_il_program") => {
            dispatch.address(Function::clCreateProgramWithIL)
        }
        "clGetKernelSubGroupInfoKHR" => dispatch.address(Function::clGetKernelSubGroupInfoKHR),
        "clSetProgramSourceNameCLSCOPE" => set_program_source_name as *const c_void,
        "clCreateProgramWithLlvmCLSCOPE" => create_program_with_llvm as *const c_void,
        "clGetEventProgressCLSCOPE" => get_event_progress as *const c_void,
        "clKeepNextLaunchCLSCOPE" => keep_next_launch as *const c_void,
        "clJudgeLaunchCLSCOPE" => judge_launch as *const c_void,
        "clExemptHostCLSCOPE" => exempt_host as *const c_void,
        global_variable::READ if has_usm() => global_variable::enqueue::<false> as *const c_void,
        global_variable::WRITE if has_usm() => global_variable::enqueue::<true> as *const c_void,
        other => {
            let of_usm = usm::FUNCTIONS.into_iter().find(|function| function.name() == other);
            of_usm
                .filter(|_| has_usm())
                .zip(ENTRY_POINTS.get())
                .map_or(ptr::null(), |(function, find)| find(function))
        }
    };
    Ok(address.expose_provenance())
}

/// `clGetExtensionFunctionAddressForPlatform`.
pub fn address_for_platform(platform: usize, name: Text<'_>) -> Result<usize> {
    platform::check_given(platform)?;
    address(name)
}

unsafe extern "C" fn set_program_source_name(program: cl::cl_program, path: *const c_char) -> cl::cl_int {
    // SAFETY: the extension asks for a C string.
    let path = unsafe { Text::new(path, "path") };
    status_of("clSetProgramSourceNameCLSCOPE", || extension::set_source_name(program.addr(), path))
}

unsafe extern "C" fn create_program_with_llvm(
    context: cl::cl_context,
    llvm: *const c_void,
    length: usize,
    errcode_ret: *mut cl::cl_int,
) -> cl::cl_program {
    // SAFETY: the extension asks for `length` bytes, and for null or room for a status.
    let (llvm, errcode_ret) =
        unsafe { (Bytes::new(llvm.cast(), length, "llvm"), Out::new(errcode_ret, 1, "errcode_ret")) };
    let mut program = ptr::null_mut();
    errcode_ret.set(status_of("clCreateProgramWithLlvmCLSCOPE", || {
        program = extension::create_with_llvm(context.addr(), llvm)?;
        Ok(())
    }));
    program
}

unsafe extern "C" fn keep_next_launch(request: *const c_char) -> cl::cl_int {
    // SAFETY: the extension asks for a C string.
    let request = unsafe { Text::new(request, "request") };
    status_of("clKeepNextLaunchCLSCOPE", || extension::keep_next_launch(request))
}

/// Calls `answer` with `context` and the bytes of the comparison.
unsafe extern "C" fn judge_launch(
    findings: *const c_char,
    results: *const *const u8,
    answer: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    context: *mut c_void,
) -> cl::cl_int {
    // SAFETY: the extension asks for a C string, and for a pointer to the contents of each object of the request,
    // or null. `answer` does not keep the bytes.
    status_of("clJudgeLaunchCLSCOPE", || unsafe {
        let result = |position, size| {
            let start: *const u8 = *results.add(position);
            (!start.is_null()).then(|| std::slice::from_raw_parts(start, size))
        };
        let comparison = extension::judge_launch(Text::new(findings, "findings"), result)?;
        answer(context, comparison.as_ptr(), comparison.len());
        Ok(())
    })
}

extern "C" fn exempt_host() {
    crate::host_rules::exempt_this_process();
}

unsafe extern "C" fn get_event_progress(event: cl::cl_event, done: *mut u64, total: *mut u64) -> cl::cl_int {
    // SAFETY: the extension asks for null or room for a number in each.
    let (done, total) = unsafe { (Out::new(done, 1, "done"), Out::new(total, 1, "total")) };
    status_of("clGetEventProgressCLSCOPE", || extension::progress(event.addr(), done, total))
}
