//! Binds the functions of `clscope_builtins` to the engine's lanes, definedness and checked memory.
//!
//! A call is expanded once, when its kernel is prepared. Work-item functions, barriers, atomics and async
//! copies act on the engine's own state, and do not come here.

mod collective;
mod convert;
mod elementwise;
mod geometric;
mod image;
mod loops;
mod printf;
mod select;
mod shortcut;
mod vector_memory;

use clscope_builtins::Scalar as Component;
use clscope_ir::{ArgType, Builtin, Type};

use crate::emit::{Emit, Operand, Slot};

/// The built-in is not one that the simulator has.
#[derive(Debug)]
pub(crate) struct Unknown;

/// A call's result, if it has one.
type Lowered = Result<Option<Operand>, Unknown>;

/// Emits the instructions of one call, and returns its result if it has one.
pub(crate) fn lower(emit: &mut dyn Emit, builtin: &Builtin, arguments: &[Operand]) -> Lowered {
    let call = Call { builtin, arguments };
    let name = call.name();
    let is_family = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match name {
        "printf" => printf::lower(emit, call),
        "any" | "all" => select::any_or_all(emit, call),
        "shuffle" | "shuffle2" => select::shuffle(emit, call),
        _ if geometric::NAMES.contains(&name) => geometric::lower(emit, call),
        _ if is_family(&["vload"]) => vector_memory::load(emit, call),
        _ if is_family(&["vstore"]) => vector_memory::store(emit, call),
        _ if is_family(&["read_image"]) => image::read(emit, call),
        _ if is_family(&["write_image"]) => image::write(emit, call),
        _ if is_family(&["get_image_"]) => image::query(emit, call),
        _ if is_family(&["work_group_", "sub_group_"]) => collective::lower(emit, call),
        _ => elementwise::lower(emit, call),
    }
}

/// One call of a built-in.
///
/// A program can declare a function of its own with a built-in's name and any signature, so whatever does
/// not fit is [`Unknown`] rather than a panic.
#[derive(Clone, Copy)]
struct Call<'a> {
    builtin: &'a Builtin,
    arguments: &'a [Operand],
}

impl<'a> Call<'a> {
    fn name(self) -> &'a str {
        &self.builtin.name
    }

    /// The type of the components of a parameter that is a scalar or vector.
    fn component(self, index: usize) -> Result<Component, Unknown> {
        match self.builtin.parameters.get(index) {
            Some(ArgType::Number(numeric, _)) => Component::from_name(numeric.name()).ok_or(Unknown),
            _ => Err(Unknown),
        }
    }

    /// The result's type, whose components must be as large as `component`.
    fn result(self, component: Component) -> Result<Type, Unknown> {
        self.builtin
            .result
            .filter(|ty| !ty.scalar.is_pointer() && ty.scalar.bits() == component.bits())
            .ok_or(Unknown)
    }

    /// The result made of `slots`, which hold values of type `component`.
    fn returning(self, component: Component, slots: impl IntoIterator<Item = Slot>) -> Lowered {
        let ty = self.result(component)?;
        let result = Operand::new(ty.scalar, slots);
        require(result.ty == ty)?;
        Ok(Some(result))
    }
}

fn require(fits: bool) -> Result<(), Unknown> {
    if fits { Ok(()) } else { Err(Unknown) }
}

/// The IR's type for a component.
fn ir_scalar(component: Component) -> clscope_ir::Scalar {
    use clscope_ir::Scalar;
    match (component, component.bits()) {
        (Component::HALF, _) => Scalar::F16,
        (Component::FLOAT, _) => Scalar::F32,
        (Component::DOUBLE, _) => Scalar::F64,
        (_, 8) => Scalar::I8,
        (_, 16) => Scalar::I16,
        (_, 32) => Scalar::I32,
        _ => Scalar::I64,
    }
}
