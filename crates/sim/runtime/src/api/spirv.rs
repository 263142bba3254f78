//! Programs in SPIR-V, and their specialization constants.

use std::sync::Arc;

use clscope_opencl as cl;
use clscope_spirv::{Module, SpecializationError};

use crate::boundary::{Bytes, SizedBytes};
use crate::error::{Error, Result, fail, require};
use crate::objects::{Context, Object, Program, Source};
use crate::process;
use crate::sync::Mutex;

fn require_spirv() -> Result<()> {
    let is_taken = !process::device().spirv_versions().is_empty();
    require!(is_taken, cl::CL_INVALID_OPERATION, "the device takes no intermediate language, such as SPIR-V");
    Ok(())
}

/// `clCreateProgramWithIL`. Only the header is checked here, so that other damage is explained by a build log.
pub fn create_program(context: Arc<Context>, SizedBytes(il): SizedBytes<'_>) -> Result<cl::cl_program> {
    require_spirv()?;
    let given = il.to_vec()?;
    require!(!given.is_empty(), cl::CL_INVALID_VALUE, "length is 0");
    let module =
        Module::from_bytes(&given).map_err(|damage| Error::new(cl::CL_INVALID_VALUE, damage.to_string()))?;
    Ok(Program::new(context, Source::Spirv { given, specialized: Mutex::new(module) }).publish())
}

/// `clSetProgramSpecializationConstant`.
pub fn set_specialization_constant(
    program: Arc<Program>,
    id: u32,
    size: usize,
    value: Bytes<'_>,
) -> Result<()> {
    require_spirv()?;
    let Source::Spirv { specialized, .. } = &program.source else {
        fail!(cl::CL_INVALID_PROGRAM, "{} was not created from SPIR-V", program.label());
    };
    // No constant is larger, and a wrong size must not make us read past the program's variable.
    let bytes = if size <= size_of::<u64>() { value.to_vec()? } else { Vec::new() };
    specialized.lock().specialize(id, &bytes).map_err(|error| match error {
        SpecializationError::NoSuchId => {
            Error::new(cl::CL_INVALID_SPEC_ID, format!("spec_id is {id}, but {error}"))
        }
        SpecializationError::WrongSize(_) => {
            Error::new(cl::CL_INVALID_VALUE, format!("spec_size is {size}, but {error}"))
        }
    })
}
