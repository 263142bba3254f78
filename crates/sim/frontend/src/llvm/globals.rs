//! Global, constant and local variables, and their initializers.

use clscope_ir::{AddressSpace, Handle, Initializer, Location, Module, Relocation, Storage, Variable};
use rustc_hash::FxHashMap;

use super::link::{Linked, Symbol, source_name};
use super::syntax::{Global, Opcode, Operand, Term, Ty, unescape};
use crate::builder::{Blame, Fault, Result, malformed, sign_extend, unsupported};
use crate::lowering::initializer::{MAX_INITIALIZER_BYTES, put};

/// A variable whose initializer is still to be evaluated. Initializers can point to other variables in a
/// chain of any length, so they are queued and not evaluated by recursion.
struct Pending<'a> {
    variable: Handle<Variable>,
    unit: usize,
    value: Operand<'a>,
}

/// The variables outside functions that have been added to the module so far.
#[derive(Default)]
pub(super) struct Globals<'a> {
    handles: FxHashMap<Symbol, Handle<Variable>>,
    uninitialized: Vec<Pending<'a>>,
}

impl<'a> Globals<'a> {
    /// Adds the variables in global memory, whose total size the host can ask for even if they are unused.
    pub fn add_program_scope_variables(
        &mut self,
        linked: &mut Linked<'a>,
        module: &mut Module,
    ) -> Result<()> {
        for (symbol, entity) in linked.definitions() {
            let qualifiers = entity.line.split_once(" global ").map_or("", |parts| parts.0);
            let is_sanitizer_data = qualifiers.contains("private unnamed_addr");
            if entity.body.is_none() && qualifiers.ends_with("addrspace(1)") && !is_sanitizer_data {
                self.variable(linked, module, symbol)?;
            }
        }
        Ok(())
    }

    /// The variable that a unit means by a name.
    ///
    /// For the name of a function this gives `None`, and its address is taken to be null. clang stores such an
    /// address in a block literal, but calls the block directly.
    pub fn named_variable(
        &mut self,
        linked: &mut Linked<'a>,
        module: &mut Module,
        unit: usize,
        name: &'a str,
    ) -> Result<Option<Handle<Variable>>> {
        match linked.resolve(unit, name) {
            Some(symbol) if linked.entity(symbol).body.is_none() => {
                self.variable(linked, module, symbol).map(Some)
            }
            Some(_) => Ok(None),
            None => {
                let message = format!("`{}` is declared, but never defined", source_name(name));
                Err(Fault::new(Blame::Program, message))
            }
        }
    }

    fn variable(
        &mut self,
        linked: &mut Linked<'a>,
        module: &mut Module,
        symbol: Symbol,
    ) -> Result<Handle<Variable>> {
        if let Some(&known) = self.handles.get(&symbol) {
            return Ok(known);
        }
        let entity = linked.entity(symbol);
        let global = Global::parse(entity.line)?;
        let unit = &mut linked.units[symbol.unit];
        let layout = unit.index.layouts.layout(global.ty())?;
        // Without debug information, the symbol is the best name: `kernel.tile`, `.str`, `__const.f.taps`.
        let is_literal = entity.line.contains("unnamed_addr");
        let variable = module.variables.push(Variable {
            name: if is_literal {
                String::new()
            } else {
                source_name(entity.name.rsplit('.').next().unwrap_or_default())
            },
            space: if global.space == AddressSpace::Private { AddressSpace::Constant } else { global.space },
            size: layout.size,
            align: global.align.unwrap_or(layout.align),
            storage: Storage::Memory,
            initializer: None,
            data_type: None,
            declared: Location::default(),
            parameter: None,
        });
        if let Some(description) = unit.index.node(global.debug).reference("var") {
            unit.describe(module, variable, description)?;
        }
        if global.space != AddressSpace::Local {
            self.uninitialized.push(Pending { variable, unit: symbol.unit, value: global.initializer });
        }
        self.handles.insert(symbol, variable);
        Ok(variable)
    }

    pub fn initialize(&mut self, linked: &mut Linked<'a>, module: &mut Module) -> Result<()> {
        while let Some(Pending { variable, unit, value }) = self.uninitialized.pop() {
            let mut evaluator =
                Evaluator { globals: self, linked, module, unit, contents: Initializer::default() };
            evaluator.write(0, &value)?;
            let contents = evaluator.contents;
            module.variables[variable].initializer = Some(contents);
        }
        Ok(())
    }
}

/// Evaluates one initializer.
struct Evaluator<'a, 'b> {
    globals: &'b mut Globals<'a>,
    linked: &'b mut Linked<'a>,
    module: &'b mut Module,
    unit: usize,
    contents: Initializer,
}

impl<'a> Evaluator<'a, '_> {
    fn write(&mut self, at: u64, value: &Operand<'a>) -> Result<()> {
        let layouts = &mut self.linked.units[self.unit].index.layouts;
        match (&value.term, &value.ty) {
            (Term::Zero | Term::Undef | Term::Poison, _) => Ok(()),
            (Term::Wide(halves), _) => {
                put(&mut self.contents, at, halves.map(u64::to_le_bytes).as_flattened())
            }
            (Term::Text(text), _) => put(&mut self.contents, at, &unescape(text)),
            (Term::Elements(elements), Ty::Struct { .. } | Ty::Named(_)) => {
                let record = layouts.record(&value.ty)?;
                record
                    .fields
                    .iter()
                    .zip(elements)
                    .try_for_each(|(field, element)| self.write(at + field.0, element))
            }
            (Term::Elements(elements), _) => {
                let Some(first) = elements.first() else { return Ok(()) };
                let stride = layouts.layout(&first.ty)?.size;
                let place = |index: u64| at + stride.saturating_mul(index).min(MAX_INITIALIZER_BYTES);
                elements.iter().zip(0..).try_for_each(|(element, index)| self.write(place(index), element))
            }
            _ => match (self.evaluate(value)?, value.ty.value()?.scalar.size()) {
                ((None, bits), size) => put(&mut self.contents, at, &bits.to_le_bytes()[..size as usize]),
                ((Some(target), offset), 8) => {
                    self.contents.relocations.push(Relocation { at, target, offset });
                    Ok(())
                }
                _ => unsupported("part of an address in an initializer"),
            },
        }
    }

    /// A scalar, as a number of bytes from a variable or from zero.
    fn evaluate(&mut self, value: &Operand<'a>) -> Result<(Option<Handle<Variable>>, i64)> {
        let expression = match &value.term {
            Term::Zero | Term::Undef | Term::Poison => return Ok((None, 0)),
            Term::Bits(bits) => return Ok((None, sign_extend(*bits, value.ty.value()?.scalar))),
            Term::Global(name) => {
                return Ok((self.globals.named_variable(self.linked, self.module, self.unit, name)?, 0));
            }
            Term::Expression(expression) => expression,
            _ => return malformed("an initializer that is not constant"),
        };
        match &**expression {
            Opcode::Cast { name: "bitcast" | "addrspacecast" | "ptrtoint" | "inttoptr", value, .. } => {
                self.evaluate(value)
            }
            Opcode::ElementPointer { element, base, indices } => {
                let (target, mut offset) = self.evaluate(base)?;
                for step in self.linked.units[self.unit].index.layouts.steps(element, indices)? {
                    let index = match step.index {
                        Some(index) => self.evaluate(index)?.1,
                        None => 1,
                    };
                    offset = offset.wrapping_add(index.wrapping_mul(step.bytes));
                }
                Ok((target, offset))
            }
            _ => unsupported("arithmetic on addresses in an initializer"),
        }
    }
}

/// Whether the definition of a variable at program scope is that of a `const` one in global memory.
pub(super) fn is_const_global(line: &str) -> bool {
    line.split(' ').skip_while(|word| !word.starts_with("addrspace")).take(2).eq(["addrspace(1)", "constant"])
}
