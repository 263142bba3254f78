//! The reader of LLVM assembly: it links compiled units and gives them to the module builder.
//!
//! Work starts from the kernels, so only the functions and constants that they reach are ever parsed.

mod arithmetic;
mod atomics;
mod function;
mod globals;
mod intrinsics;
mod kernel;
mod layouts;
mod link;
mod overflows;
mod program;
mod signs;
mod subscripts;
mod syntax;
mod translator;
mod type_nodes;
mod unit;
mod vectors;

use clscope_device::DeviceProfile;
use clscope_ir::FloatMode;
pub(crate) use syntax::{OverflowWarning, may_hide_subscripts};

use self::link::Linked;
use self::program::Program;
use crate::binary;
use crate::builder::{ModuleBuilder, Result};

/// Reads units, each with the mode that its build options give to all its floating-point operations.
pub(crate) fn read(
    units: &[(&binary::Unit, FloatMode)],
    device: &DeviceProfile,
    builder: &mut ModuleBuilder,
) -> Result<()> {
    let mut program = Program::new(Linked::new(units, builder)?, device);
    program.globals.add_program_scope_variables(&mut program.linked, &mut builder.module)?;
    kernel::add_all(&mut program, builder)?;
    while let Some(request) = program.functions.next() {
        function::translate(&mut program, builder, request)?;
    }
    program.globals.initialize(&mut program.linked, &mut builder.module)
}
