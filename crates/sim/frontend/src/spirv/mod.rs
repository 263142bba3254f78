//! The reader of SPIR-V: it links modules of the OpenCL environment and gives them to the module builder.
//!
//! One pass notes where everything outside the functions is. Types, constants, debug information and functions are
//! then read only when a kernel reaches them, since most of a module that SYCL has built is never needed.

mod body;
mod capabilities;
mod constants;
mod debug;
mod faults;
mod function;
mod globals;
mod index;
mod instructions;
mod kernel;
mod numbers;
mod program;
mod records;
mod translator;
mod types;

use clscope_device::DeviceProfile;
use clscope_ir::FloatMode;
use clscope_spirv::Module;

use self::index::Index;
use self::program::Program;
use crate::binary::Unit;
use crate::builder::{ModuleBuilder, Result};

/// Reads units, each with the mode that its build options give to all its floating-point operations.
pub(crate) fn read(
    units: &[(&Unit, FloatMode)],
    device: &DeviceProfile,
    builder: &mut ModuleBuilder,
) -> Result<()> {
    let modules =
        units.iter().map(|(unit, _)| Module::from_bytes(&unit.code)).collect::<Result<Vec<_>, _>>()?;
    let indices = modules.iter().map(|module| checked_index(module, device)).collect::<Result<Vec<_>>>()?;
    let mut program = Program::new(indices.iter().zip(units.iter().map(|unit| unit.1)), builder)?;
    globals::add_program_scope_variables(&mut program, &mut builder.module)?;
    kernel::add_all(&mut program, builder)?;
    while let Some(request) = program.functions.next() {
        function::translate(&mut program, builder, request)?;
    }
    constants::initialize_variables(&mut program, &mut builder.module)
}

/// Checks what can be checked of a unit before it is linked.
pub(crate) fn check(unit: &Unit, device: &DeviceProfile) -> Result<()> {
    checked_index(&Module::from_bytes(&unit.code)?, device).map(drop)
}

fn checked_index<'a>(module: &'a Module, device: &DeviceProfile) -> Result<Index<'a>> {
    let index = Index::new(module)?;
    capabilities::check(&index, device)?;
    Ok(index)
}
