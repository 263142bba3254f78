//! Creating programs, and asking about them.

use std::sync::Arc;

use clscope_frontend::{Binary, BinaryKind};
use clscope_ir::AddressSpace;
use clscope_opencl as cl;

use super::device::{self, Device};
use crate::boundary::{Binaries, Handles, Out, Query, Texts};
use crate::error::{Error, Result, require};
use crate::executable::Executable;
use crate::objects::{Context, InContext, Object, Program, Source, handles};

/// The code of `program`, which must have been built.
pub fn executable(program: &Program) -> Result<Arc<Executable>> {
    let build = program.build.lock();
    build.executable.clone().ok_or_else(|| {
        let state = match build.status {
            cl::CL_BUILD_ERROR => "failed to build",
            cl::CL_BUILD_SUCCESS => "has not been linked into an executable",
            _ => "has not been built",
        };
        let code = cl::CL_INVALID_PROGRAM_EXECUTABLE;
        // On a real device the build would have succeeded, and so would this call.
        if build.is_unsupported {
            Error::blameless(code)
        } else {
            Error::new(code, format!("{} {state}", program.label()))
        }
    })
}

/// `clCreateProgramWithSource`.
pub fn create_with_source(
    context: Arc<Context>,
    count: u32,
    (strings, _lengths): (Texts<'_>, usize),
) -> Result<cl::cl_program> {
    require!(count > 0, cl::CL_INVALID_VALUE, "count is 0");
    let mut text = Vec::new();
    for index in 0..count as usize {
        let mut part = strings.get(index)?;
        // Programs often count the terminator, or pass a whole array that the text only begins.
        part.truncate(part.iter().position(|&byte| byte == 0).unwrap_or(part.len()));
        text.append(&mut part);
    }
    Ok(Program::new(context, Source::Text(text)).publish())
}

/// `clCreateProgramWithBinary`.
pub fn create_with_binary(
    context: Arc<Context>,
    devices: Handles<'_>,
    binaries: Binaries<'_>,
    statuses: Out<'_, i32>,
) -> Result<cl::cl_program> {
    device::check_list(devices.check_not_empty()?)?;
    let read = |index: usize| {
        let bytes = binaries.get(index)?;
        let length = bytes.len();
        Binary::from_bytes(&bytes).map_err(|error| {
            Error::new(cl::CL_INVALID_BINARY, format!("binaries[{index}] ({length} bytes): {error}"))
        })
    };
    let binaries: Vec<_> = (0..devices.count as usize).map(read).collect();
    statuses.fill(
        binaries.iter().map(|binary| binary.as_ref().map_or_else(|error| error.code, |_| cl::CL_SUCCESS)),
    );
    let binary = binaries.into_iter().collect::<Result<Vec<_>>>()?.swap_remove(0);
    Ok(Program::new(context, Source::Binary(binary)).publish())
}

/// `clGetProgramInfo`.
pub fn info(program: Arc<Program>, name: u32, query: Query<'_>) -> Result<()> {
    let binary = || program.build.lock().binary.as_ref().map(Binary::to_bytes).unwrap_or_default();
    match name {
        cl::CL_PROGRAM_REFERENCE_COUNT => query.uint(program.header().reference_count()),
        cl::CL_PROGRAM_CONTEXT => query.handle(program.context().handle()),
        cl::CL_PROGRAM_NUM_DEVICES => query.uint(1),
        cl::CL_PROGRAM_DEVICES => query.handle(handles::device()),
        cl::CL_PROGRAM_SOURCE => match &program.source {
            Source::Text(text) => query.text(text),
            Source::Spirv { .. } | Source::Binary(_) | Source::Linked => query.text(""),
        },
        cl::CL_PROGRAM_IL => match &program.source {
            Source::Spirv { given, .. } => query.list(given),
            Source::Text(_) | Source::Binary(_) | Source::Linked => query.list::<u8>(&[]),
        },
        cl::CL_PROGRAM_BINARY_SIZES => query.size(binary().len()),
        cl::CL_PROGRAM_BINARIES => query.program_binary(&binary()),
        cl::CL_PROGRAM_NUM_KERNELS => query.size(executable(&program)?.loaded.module().kernels.len()),
        cl::CL_PROGRAM_KERNEL_NAMES => query.text(executable(&program)?.kernel_names().join(";")),
        cl::CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | cl::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            executable(&program)?;
            query.flag(false)
        }
        _ => query.unknown(),
    }
}

/// `clGetProgramBuildInfo`.
pub fn build_info(program: Arc<Program>, _: Device, name: u32, query: Query<'_>) -> Result<()> {
    let build = program.build.lock();
    match name {
        cl::CL_PROGRAM_BUILD_STATUS => query.int(build.status),
        cl::CL_PROGRAM_BUILD_OPTIONS => query.text(&build.options),
        cl::CL_PROGRAM_BUILD_LOG => query.text(&build.log),
        cl::CL_PROGRAM_BINARY_TYPE => query.uint(match build.binary.as_ref().map(Binary::kind) {
            None => cl::CL_PROGRAM_BINARY_TYPE_NONE,
            Some(BinaryKind::Object) => cl::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(BinaryKind::Library) => cl::CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(BinaryKind::Executable) => cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            let variables =
                build.executable.iter().flat_map(|executable| executable.loaded.module().variables.items());
            let global = variables.filter(|variable| variable.space == AddressSpace::Global);
            query.size(global.map(|variable| variable.size as usize).sum())
        }
        _ => query.unknown(),
    }
}
