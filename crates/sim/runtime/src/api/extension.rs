//! clscope's own extension: what `clscope kernel` needs beyond OpenCL.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::Ordering;

use clscope_opencl as cl;

use crate::boundary::{Bytes, Out, Text};
use crate::commands::judged;
use crate::error::{Error, Result};
use crate::objects::{Context, Event, Object, Program, Source, compiler};
use crate::threads;

/// A `clGetKernelArgInfo` query: the name of the scalar type of the value or the pointee, through typedefs.
pub const CL_KERNEL_ARG_BASE_TYPE_NAME_CLSCOPE: u32 = 0x4CC0;

/// `clSetProgramSourceNameCLSCOPE`: names the file that the source came from, and looks for headers beside it.
pub fn set_source_name(program: usize, path: Text<'_>) -> Result<()> {
    *Program::find(program, "program")?.path.lock() = Some(OsString::from_vec(path.bytes()?.to_vec()).into());
    Ok(())
}

/// `clCreateProgramWithLlvmCLSCOPE`: a program from LLVM bitcode or assembly, still to be built.
pub fn create_with_llvm(context: usize, llvm: Bytes<'_>) -> Result<cl::cl_program> {
    let (context, llvm) = (Context::find(context, "context")?, llvm.to_vec()?);
    let binary = threads::with_large_stack(|| compiler().import(&llvm));
    let binary = binary.map_err(|error| Error::new(cl::CL_INVALID_BINARY, error.to_string()))?;
    Ok(Program::new(context, Source::Binary(binary)).publish())
}

/// `clKeepNextLaunchCLSCOPE`: keeps the next launch with its inputs, as a request in JSON says.
pub fn keep_next_launch(request: Text<'_>) -> Result<()> {
    judged::request(serde_json::from_slice(request.bytes()?).map_err(bad_json)?)
}

/// `clJudgeLaunchCLSCOPE`: compares a device's results with those of the kept launch, and answers in JSON.
pub fn judge_launch<'a>(
    findings: Text<'_>,
    results: impl Fn(usize, usize) -> Option<&'a [u8]>,
) -> Result<Vec<u8>> {
    let findings = serde_json::from_slice(findings.bytes()?).map_err(bad_json)?;
    serde_json::to_vec(&judged::judge(findings, results)).map_err(bad_json)
}

fn bad_json(error: serde_json::Error) -> Error {
    Error::new(cl::CL_INVALID_VALUE, error.to_string())
}

/// `clGetEventProgressCLSCOPE`: the work-groups of a launch that are done, and those in all.
pub fn progress(event: usize, done: Out<'_, u64>, total: Out<'_, u64>) -> Result<()> {
    let progress = &Event::find(event, "event")?.origin.progress;
    done.set(progress[0].load(Ordering::Relaxed));
    total.set(progress[1].load(Ordering::Relaxed));
    Ok(())
}
