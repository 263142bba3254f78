//! Adds the global, constant and local variables to the module.

use clscope_ir::{AddressSpace, Handle, Initializer, Location, Module, Storage, Variable};
use clscope_spirv::HostVariable;
use spirv::{Decoration, Op};

use super::faults::{invalid, within};
use super::program::{Program, Symbol};
use super::types::address_space;
use crate::builder::Result;

/// llvm-spirv turns `memset` into a copy from an array of bytes, and gives that copy the alignment of its destination.
/// No type has a larger one than this.
const FILLER_ALIGNMENT: u32 = 128;

/// Adds the variables in global memory, whose total size the host can ask for even if they are unused.
pub(super) fn add_program_scope_variables(program: &mut Program<'_>, module: &mut Module) -> Result<()> {
    for unit in 0..program.units.len() {
        let index = program.units[unit].index;
        for &id in &index.variables {
            let (symbol, definition) = (Symbol { unit, id }, index.definition(id)?);
            let space = within(definition, || address_space(definition.word(2)?))?;
            let is_own =
                program.resolve(symbol) == Ok(symbol) && !index.is_decorated(id, Decoration::BuiltIn);
            if is_own && space == AddressSpace::Global {
                variable(program, module, symbol)?;
            }
        }
        for HostVariable { id, name } in index.module.host_variables() {
            let handle = variable(program, module, Symbol { unit, id })?;
            module.host_variables.push((name, handle));
        }
    }
    Ok(())
}

/// The variable that an `OpVariable` outside the functions stands for.
pub(super) fn variable(
    program: &mut Program<'_>,
    module: &mut Module,
    symbol: Symbol,
) -> Result<Handle<Variable>> {
    let symbol = match program.resolve(symbol) {
        Ok(symbol) => symbol,
        Err(name) => return invalid(format_args!("`{name}` is declared, but never defined")),
    };
    if let Some(&known) = program.variables.get(&symbol) {
        return Ok(known);
    }
    let definition = program.units[symbol.unit].index.definition_as(symbol.id, Op::Variable)?;
    within(definition, || {
        let unit = &mut program.units[symbol.unit];
        let pointer = unit.types.get(definition.word(0)?)?;
        let pointee = unit.types.pointee(&pointer)?;
        let space = match address_space(definition.word(2)?)? {
            // clang puts some literals in the private address space.
            AddressSpace::Private => AddressSpace::Constant,
            AddressSpace::Generic => return invalid("a variable cannot have the storage class Generic"),
            space => space,
        };
        // Without debug information, the symbol is the best name: `kernel.tile`, `.str`, `__const.f.taps`.
        let name =
            unit.index.name(symbol.id).filter(|name| !name.starts_with('.') && !name.starts_with("__const"));
        let name = name.unwrap_or_default();
        let is_filler = space == AddressSpace::Constant
            && name.is_empty()
            && !unit.index.is_decorated(symbol.id, Decoration::Alignment);
        let align = if is_filler { FILLER_ALIGNMENT } else { unit.types.alignment(symbol.id, &pointee)? };
        let handle = module.variables.push(Variable {
            name: clscope_names::function_name(name.rsplit('.').next().unwrap_or_default()).into_owned(),
            space,
            size: pointee.size,
            align,
            storage: Storage::Memory,
            initializer: (space != AddressSpace::Local).then(Initializer::default),
            data_type: None,
            declared: Location::default(),
            parameter: None,
        });
        unit.debug.describe_global(module, handle, symbol.id)?;
        program.uninitialized.extend((space != AddressSpace::Local).then_some(symbol));
        program.variables.insert(symbol, handle);
        Ok(handle)
    })
}
