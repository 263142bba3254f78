//! Turns a kernel's IR into [`Code`], which the interpreter runs.
//!
//! | Stage | What it does |
//! |---|---|
//! | `plan` | Decides which calls to inline, and where private variables go |
//! | `expand` | Writes a `draft`: scalar steps on slots, which are virtual registers, with `operation` and `builtins` |
//! | `confinement`, `alignment` | Add the `guards` of the accesses that may break a rule for their pointers |
//! | `subnormals` | Adds steps that flush subnormal values to zero, if the device does so |
//! | `perturb` | Adds the errors that a device may make, if a launch is run again to judge a device's results |
//! | `passes` | Finds what the kernel can write and what steers its loops, and removes needless steps |
//! | `allocate` | Gives the slots registers |
//! | `finish` | Makes the instructions, for which `bind` gives each `opcode` its vector loop |
//!
//! `insight` answers questions about a kernel that has a fault.
//!
//! Every stage takes time and memory in proportion to the kernel's length after inlining.

#![deny(unsafe_code)]

mod alignment;
mod allocate;
mod bind;
mod builder;
mod builtins;
pub(crate) mod code;
mod confinement;
mod draft;
mod expand;
mod expiry;
mod finish;
mod formulas;
mod guards;
pub(crate) mod insight;
mod instance;
mod markers;
#[cfg(test)]
mod native_tests;
mod opcode;
mod operation;
mod passes;
mod perturb;
mod plan;
mod subnormals;
mod values;
mod variables;

use clscope_ir::{Kernel, Module};

use self::builder::Builder;
pub use self::builtins::has_builtin;
use self::code::{Code, Objects};
use self::draft::Draft;
pub(crate) use self::formulas::Tracing;
pub(crate) use self::markers::Markers;
pub use self::perturb::{Atomics, Errors, GlobalAtomics, Perturbation, Signs, Store};
pub(crate) use self::perturb::{Setting, StoreSites};
use self::plan::Plan;
pub use self::subnormals::Subnormals;
use self::variables::AddressOf;

/// Prepares a kernel, or says what about it is unsupported.
pub(crate) fn prepare(
    module: &Module,
    kernel: &Kernel,
    (markers, subnormals, tracing): (Markers, Subnormals, Tracing),
    address_of: AddressOf<'_>,
) -> Result<Code, String> {
    let plan = Plan::new(module, kernel.function)?;
    let (mut draft, objects) = expand::expand(module, kernel.function, &plan, markers, address_of);
    draft.tracing = tracing;
    if subnormals == Subnormals::Flushed {
        subnormals::flush(&mut draft);
    }
    Ok(complete(draft, objects))
}

/// Prepares a kernel to compute with errors. It gives no code if they would change nothing.
pub(crate) fn perturbed(
    module: &Module,
    kernel: &Kernel,
    (perturbation, setting): (Perturbation, Setting<'_>),
    address_of: AddressOf<'_>,
) -> Result<Option<Code>, String> {
    let (plan, mut builder) = (Plan::new(module, kernel.function)?, Builder::new());
    builder.is_perturbed = true;
    let (mut draft, objects) =
        expand::expand_with(builder, module, kernel.function, &plan, Markers::Omitted, address_of);
    Ok(perturb::apply(&mut draft, perturbation, setting).then(|| complete(draft, objects)))
}

/// Prepares a kernel so that an observer can tell its stores apart by their sites.
pub(crate) fn with_numbered_stores(
    module: &Module,
    kernel: &Kernel,
    (subnormals, atomics): (Subnormals, Atomics),
    address_of: AddressOf<'_>,
) -> Result<(Code, StoreSites), String> {
    let plan = Plan::new(module, kernel.function)?;
    let (mut draft, objects) = expand::expand(module, kernel.function, &plan, Markers::Omitted, address_of);
    let sites = perturb::number_stores(&mut draft, atomics);
    if subnormals == Subnormals::Flushed {
        subnormals::flush(&mut draft);
    }
    Ok((complete(draft, objects), sites))
}

fn complete(mut draft: Draft, objects: Objects) -> Code {
    let watched = passes::run(&mut draft);
    let registers = allocate::allocate(&draft);
    finish::finish(draft, objects, &registers, &watched)
}

#[cfg(test)]
mod tests {
    use clscope_frontend::{Compiler, Settings, Source};
    use clscope_ir::FloatMode;

    use super::draft::Action;
    use super::expand::expand;
    use super::markers::Markers;
    use super::opcode::{Computation, Opcode};
    use super::plan::Plan;

    #[test]
    fn the_precision_that_the_program_asked_for_outlasts_the_passes() {
        let text = "kernel void k(global float *x) { cos(*x); *x = native_sin(half_sin(sin(*x))); }";
        let built =
            Compiler::new(Settings::default()).build(&Source::new(text.as_bytes()), "-cl-finite-math-only");
        let module = built.unwrap().module.unwrap();
        let kernel = module.kernels[0].function;
        let (mut draft, _) =
            expand(&module, kernel, &Plan::new(&module, kernel).unwrap(), Markers::Omitted, &|_| 0);
        super::passes::run(&mut draft);
        let names = draft.steps().filter_map(|step| match step.action {
            Action::Compute(Computation { opcode: Opcode::Builtin(function), float_mode }) => {
                Some((function.function().definition.name, float_mode.contains(FloatMode::NO_NANS)))
            }
            _ => None,
        });
        assert_eq!(names.collect::<Vec<_>>(), [("sin", true), ("half_sin", true), ("native_sin", true)]);
    }
}
