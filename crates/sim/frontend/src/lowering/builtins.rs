//! Finds the built-in behind a symbol that the program calls and does not define.

use clscope_ir::{AddressSpace, ArgType, Builtin, Handle, Module, Numeric, Type};
use rustc_hash::FxHashMap;

use super::demangle::{demangle, without_parameters};
use crate::builder::{Blame, ModuleBuilder, Result, mentions, never_defined, overload_blame, unsupported};

/// Parts of the names of the helpers and built-ins for pipes and device-side enqueue.
const ABSENT_FEATURES: &[&str] =
    &["_pipe", "enqueue_", "__get_kernel_", "ndrange_", "_default_queue", "12ocl_clkevent"];

/// The symbols that have been resolved, which saves demangling at every call.
#[derive(Default)]
pub(crate) struct Builtins<'a>(FxHashMap<&'a str, Handle<Builtin>>);

impl<'a> Builtins<'a> {
    pub fn resolve(
        &mut self,
        builder: &mut ModuleBuilder,
        symbol: &'a str,
        result: Option<Type>,
    ) -> Result<Handle<Builtin>> {
        if let Some(&known) = self.0.get(symbol) {
            return Ok(known);
        }
        let pointer = |space, pointee| vec![ArgType::Pointer(space, Box::new(pointee))];
        let signature = match symbol {
            "printf" => Some((symbol, pointer(AddressSpace::Constant, ArgType::Number(Numeric::Char, 1)))),
            "__to_global" | "__to_local" | "__to_private" => {
                Some((&symbol[2..], pointer(AddressSpace::Generic, ArgType::Void)))
            }
            _ if ABSENT_FEATURES.iter().any(|part| symbol.starts_with('_') && symbol.contains(part)) => {
                return unsupported("pipes or device-side enqueue");
            }
            _ => demangle(symbol),
        };
        let Some((name, parameters)) = signature else {
            return Err(never_defined(without_parameters(symbol), symbol_blame(&builder.module, symbol)));
        };
        let handle = builder.builtin(name, &parameters, result)?;
        self.0.insert(symbol, handle);
        Ok(handle)
    }
}

/// Who is to blame for a symbol with no definition. clang itself calls the C library for some `__builtin_*`
/// functions, and its own run-time library for some operators.
fn symbol_blame(module: &Module, symbol: &str) -> Blame {
    if symbol.starts_with("_Z") {
        return overload_blame(module);
    }
    let is_helper = symbol.starts_with("__atomic_") || symbol.starts_with("__") && !mentions(module, symbol);
    if is_helper || mentions(module, &format!("__builtin_{symbol}")) {
        Blame::Simulator
    } else {
        Blame::Program
    }
}
