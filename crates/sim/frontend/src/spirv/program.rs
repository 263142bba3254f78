//! The modules of a program, linked, and what the reader knows of them while it translates one function after another.

use std::collections::hash_map::Entry;

use clscope_ir::{FloatMode, Handle, Variable};
use rustc_hash::FxHashMap;
use spirv::{ExecutionMode, LinkageType};

use super::debug::DebugInfo;
use super::faults::{invalid, within};
use super::index::{Id, Index};
use super::types::Types;
use crate::builder::{ModuleBuilder, Result, unsupported};
use crate::lowering::builtins::Builtins;
use crate::lowering::requests::Requests;

/// How many constituents of structs and arrays a program may handle as values, besides one for each of its words.
/// A few words can name any number of them, so this keeps time and memory in proportion.
const MAX_CONSTITUENTS: u64 = 1 << 21;

/// A function or a variable: its module, and its id there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Symbol {
    pub unit: usize,
    pub id: Id,
}

/// One module, with what has been made of it so far.
pub(super) struct Unit<'a> {
    pub index: &'a Index<'a>,
    pub types: Types<'a>,
    pub debug: DebugInfo<'a>,
    /// What the build options and the execution modes say of every floating-point operation.
    pub float_mode: FloatMode,
}

pub(super) struct Program<'a> {
    pub units: Vec<Unit<'a>>,
    pub builtins: Builtins<'a>,
    pub functions: Requests<Symbol>,
    /// The variables outside functions that have been added to the module.
    pub variables: FxHashMap<Symbol, Handle<Variable>>,
    /// Those whose initializer is still to be evaluated. Initializers can point to each other in a chain of any
    /// length, so they are queued and not evaluated by recursion.
    pub uninitialized: Vec<Symbol>,
    exports: FxHashMap<&'a str, (Symbol, LinkageType)>,
    constituents_left: u64,
}

impl<'a> Program<'a> {
    pub fn new(
        modules: impl Iterator<Item = (&'a Index<'a>, FloatMode)>,
        builder: &mut ModuleBuilder,
    ) -> Result<Self> {
        let (units, builtins, variables, uninitialized, exports) = Default::default();
        let (functions, constituents_left) = (Requests::new(), MAX_CONSTITUENTS);
        let mut program =
            Self { units, builtins, functions, variables, uninitialized, exports, constituents_left };
        for (index, float_mode) in modules {
            program.add_exports(index)?;
            program.constituents_left += index.module.word_count() as u64;
            let (types, debug) = (Types::new(index), DebugInfo::new(index, &mut builder.module));
            program.units.push(Unit { index, types, debug, float_mode: float_mode | own_float_mode(index) });
        }
        Ok(program)
    }

    fn add_exports(&mut self, index: &'a Index<'a>) -> Result<()> {
        for (&id, linkage) in index.linkage.iter().filter(|(_, linkage)| linkage.kind != LinkageType::Import)
        {
            match self.exports.entry(&linkage.name) {
                Entry::Occupied(_) if linkage.kind == LinkageType::LinkOnceODR => {}
                Entry::Occupied(earlier) if earlier.get().1 == LinkageType::Export => {
                    let name = clscope_names::function_name(&linkage.name);
                    return within(linkage.instruction, || {
                        invalid(format_args!("`{name}` is defined more than once"))
                    });
                }
                entry => _ = entry.insert_entry((Symbol { unit: self.units.len(), id }, linkage.kind)),
            }
        }
        Ok(())
    }

    /// The definition that has a name for linking.
    pub fn exported(&self, name: &str) -> Option<Symbol> {
        self.exports.get(name).map(|export| export.0)
    }

    /// The definition that a function or a variable stands for, or else the name that it is imported by in vain.
    pub fn resolve(&self, symbol: Symbol) -> Result<Symbol, &'a str> {
        match self.units[symbol.unit].index.linkage.get(&symbol.id) {
            Some(linkage) => self.exported(&linkage.name).ok_or(&linkage.name),
            None => Ok(symbol),
        }
    }

    /// Counts constituents that are about to be handled one by one.
    pub fn spend(&mut self, constituents: u64) -> Result<()> {
        let Some(left) = self.constituents_left.checked_sub(constituents) else {
            return unsupported(format_args!(
                "more than {MAX_CONSTITUENTS} members of structs and arrays as values"
            ));
        };
        self.constituents_left = left;
        Ok(())
    }
}

/// Kernels can share functions, so a function gets the freedom that any of them gives.
fn own_float_mode(index: &Index<'_>) -> FloatMode {
    let has = |mode| index.entry_points.iter().map(move |entry| index.has_mode(entry.function, mode));
    let mut mode = FloatMode::empty();
    mode.set(
        FloatMode::CONTRACT,
        index.entry_points.is_empty() || has(ExecutionMode::ContractionOff).any(|is| !is),
    );
    mode.set(FloatMode::FLUSH_SUBNORMALS, has(ExecutionMode::DenormFlushToZero).any(|is| is));
    mode
}
