//! Links units: which definition each name in each unit stands for.

use std::collections::hash_map::Entry;

use clscope_ir::FloatMode;
use rustc_hash::FxHashMap;

use super::syntax::{Entity, Linkage, unescape_text};
use super::unit::Unit;
use crate::binary;
use crate::builder::{Blame, Fault, ModuleBuilder, Result};
use crate::lowering::demangle::without_parameters;
use crate::lowering::kernels::KERNEL_BODY_PREFIX;

/// A definition: its unit, and its position among that unit's entities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Symbol {
    pub unit: usize,
    entity: usize,
}

/// The units of a program, with their definitions by name.
#[derive(Default)]
pub(super) struct Linked<'a> {
    pub units: Vec<Unit<'a>>,
    internal: FxHashMap<(usize, &'a str), Symbol>,
    exported: FxHashMap<&'a str, (Symbol, Linkage)>,
}

impl<'a> Linked<'a> {
    pub fn new(units: &[(&'a binary::Unit, FloatMode)], builder: &mut ModuleBuilder) -> Result<Self> {
        let units = units.iter().map(|&(unit, float_mode)| Unit::new(unit, float_mode, builder));
        let mut linked = Self { units: units.collect::<Result<_>>()?, ..Self::default() };
        for (symbol, Entity { name, linkage, .. }) in all_definitions(&linked.units) {
            if linkage == Linkage::Internal {
                linked.internal.insert((symbol.unit, name), symbol);
                continue;
            }
            match linked.exported.entry(name) {
                Entry::Occupied(_) if linkage == Linkage::Weak => {}
                Entry::Occupied(earlier) if earlier.get().1 != Linkage::Weak => {
                    let message = format!("`{}` is defined more than once", source_name(name));
                    return Err(Fault::new(Blame::Program, message));
                }
                entry => _ = entry.insert_entry((symbol, linkage)),
            }
        }
        Ok(linked)
    }

    /// The definition that a unit means by a name.
    pub fn resolve(&self, unit: usize, name: &str) -> Option<Symbol> {
        self.internal.get(&(unit, name)).or_else(|| self.exported.get(name).map(|export| &export.0)).copied()
    }

    pub fn entity(&self, symbol: Symbol) -> Entity<'a> {
        self.units[symbol.unit].index.entities[symbol.entity]
    }

    /// The definitions that linking kept, in order.
    pub fn definitions(&self) -> Vec<(Symbol, Entity<'a>)> {
        let kept =
            |(symbol, entity): &(Symbol, Entity<'a>)| self.resolve(symbol.unit, entity.name) == Some(*symbol);
        all_definitions(&self.units).filter(kept).collect()
    }
}

fn all_definitions<'a>(units: &[Unit<'a>]) -> impl Iterator<Item = (Symbol, Entity<'a>)> {
    units.iter().enumerate().flat_map(|(unit, contents)| {
        let entities = contents.index.entities.iter().enumerate();
        entities.map(move |(entity, found)| (Symbol { unit, entity }, *found))
    })
}

/// What the source calls a symbol.
pub(super) fn source_name(symbol: &str) -> String {
    let symbol = unescape_text(symbol);
    symbol.strip_prefix(KERNEL_BODY_PREFIX).unwrap_or(without_parameters(&symbol)).to_owned()
}
