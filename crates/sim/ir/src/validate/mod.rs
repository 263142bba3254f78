//! Checks that a module keeps the promises in this crate's documentation, so that the engine can rely on them.

mod flow;
mod typing;

pub use self::typing::is_well_typed;
use crate::{AddressSpace, DataKind, Kernel, Location, Module, ParameterKind, Storage, Variable};

/// Why a module is invalid. The cause is a bug in a reader, or input that no compiler wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid(pub String);

impl std::fmt::Display for Invalid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Invalid {}

type Check = Result<(), &'static str>;

fn require(condition: bool, otherwise: &'static str) -> Check {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// Checks handles, types, dominance, block order, loops and the order of functions.
pub fn validate(module: &Module) -> Result<(), Invalid> {
    debug_information(module).map_err(|reason| Invalid(reason.into()))?;
    for item in module.variables.items() {
        variable(module, item).map_err(|reason| Invalid(format!("variable `{}`: {reason}", item.name)))?;
    }
    for (handle, function) in module.functions.iter() {
        let checked =
            flow::check(function).map_err(String::from).and_then(|()| typing::check(module, handle));
        checked.map_err(|reason| Invalid(format!("function `{}`: {reason}", function.name)))?;
    }
    for item in &module.kernels {
        kernel(module, item).map_err(|reason| Invalid(format!("kernel `{}`: {reason}", item.name)))?;
    }
    Ok(())
}

fn location(module: &Module, at: Location) -> Check {
    require(module.files.get(at.file).is_some() && module.scopes.get(at.scope).is_some(), "bad location")
}

fn debug_information(module: &Module) -> Check {
    location(module, Location::default())?;
    for (handle, scope) in module.scopes.iter() {
        require(
            scope.parent.map_or(handle.index() == 0, |parent| parent < handle),
            "a scope precedes its parent",
        )?;
        if let Some(inlined) = &scope.inlined {
            location(module, inlined.call)?;
            require(inlined.call.scope < handle, "an inlined body precedes its call")?;
        }
    }
    for (handle, data_type) in module.data_types.iter() {
        let sound = match &data_type.kind {
            DataKind::Pointer(_, pointee) => pointee.is_none_or(|ty| module.data_types.get(ty).is_some()),
            DataKind::Array(element, _) => *element < handle,
            DataKind::Struct(members) | DataKind::Union(members) => members.iter().all(|m| m.ty < handle),
            DataKind::Number(_, width) => (1..=32).contains(width),
            DataKind::Enum(..) | DataKind::Opaque => true,
        };
        require(sound, "a data type is malformed or precedes its parts")?;
    }
    Ok(())
}

fn variable(module: &Module, variable: &Variable) -> Check {
    location(module, variable.declared)?;
    require(variable.align.is_power_of_two(), "bad alignment")?;
    require(variable.space != AddressSpace::Generic, "in the generic address space")?;
    require(variable.storage == Storage::Memory || variable.space == AddressSpace::Private, "bad storage")?;
    require(variable.data_type.is_none_or(|ty| module.data_types.get(ty).is_some()), "bad data type")?;
    let per_program = matches!(variable.space, AddressSpace::Global | AddressSpace::Constant);
    require(variable.initializer.is_some() == per_program, "initializer does not suit the address space")?;
    let Some(initializer) = &variable.initializer else { return Ok(()) };
    require(initializer.bytes.len() as u64 <= variable.size, "initializer is too long")?;
    initializer.relocations.iter().try_for_each(|pointer| {
        let has_target = module.variables.get(pointer.target).is_some_and(|v| v.initializer.is_some());
        require(has_target && pointer.at.saturating_add(8) <= variable.size, "bad relocation")
    })
}

fn kernel(module: &Module, kernel: &Kernel) -> Check {
    let function = module.functions.get(kernel.function).ok_or("no such function")?;
    require(function.parameters.len() == kernel.parameters.len(), "wrong number of parameters")?;
    for (parameter, &value) in kernel.parameters.iter().zip(&function.parameters) {
        let ty = function.type_of(value);
        let fits = match parameter.kind {
            ParameterKind::Pointer(AddressSpace::Private | AddressSpace::Generic) => false,
            ParameterKind::Pointer(space) => ty.space() == Some(space),
            ParameterKind::Value { size } => ty.space().is_none() && u64::from(ty.size()) <= size,
            ParameterKind::Struct { .. } | ParameterKind::Sampler => {
                ty.space() == Some(AddressSpace::Constant)
            }
            ParameterKind::Image(..) => ty.space() == Some(AddressSpace::Global),
        };
        require(fits, "a parameter's kind does not suit its type")?;
    }
    let is_local = |&handle| module.variables.get(handle).is_some_and(|v| v.space == AddressSpace::Local);
    require(kernel.local_variables.iter().all(is_local), "bad local variable")
}
