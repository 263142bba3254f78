//! What names mean at a place in the source.

use clscope_ir::{DataKind, Handle, Location, Module, Numeric, Variable};

use super::{Number, Type};

#[derive(Clone, Copy)]
pub struct Scope<'m> {
    pub module: &'m Module,
    pub location: Location,
}

impl Scope<'_> {
    /// The variables that have been declared here, innermost first. Some may be hidden by earlier ones.
    fn variables(&self) -> impl Iterator<Item = (Handle<Variable>, &Variable)> {
        let Self { module, location } = *self;
        let scopes = std::iter::successors(Some(location.scope), move |&scope| module.scopes[scope].parent);
        scopes.flat_map(move |scope| {
            module.variables.iter().filter(move |(_, Variable { name, declared, parameter, .. })| {
                let comes_later =
                    parameter.is_none() && declared.file == location.file && declared.line > location.line;
                declared.scope == scope && !name.is_empty() && !comes_later
            })
        })
    }

    pub(super) fn variable(&self, name: &str) -> Option<Handle<Variable>> {
        self.variables().find(|(_, variable)| variable.name == name).map(|(handle, _)| handle)
    }

    /// The function's own variables that can be named here.
    pub fn of_function(&self) -> Vec<Handle<Variable>> {
        let is_own = |variable: &Variable| self.module.scopes[variable.declared.scope].parent.is_some();
        let visible =
            self.variables().filter(|&(handle, it)| is_own(it) && self.variable(&it.name) == Some(handle));
        visible.map(|(handle, _)| handle).collect()
    }

    /// An enumerator, or a constant of the language.
    pub(super) fn constant(&self, name: &str) -> Option<Number> {
        match name {
            "true" | "false" => return Some(Number::integer(Numeric::Bool, (name == "true").into())),
            "NULL" => return Some(Number::integer(Numeric::Long, 0)),
            _ => {}
        }
        self.module.data_types.items().iter().find_map(|ty| {
            let DataKind::Enum(numeric, enumerators) = &ty.kind else { return None };
            let &(_, value) = enumerators.iter().find(|(known, _)| known == name)?;
            Some(Number::integer(*numeric, value.into()))
        })
    }

    /// A built-in type, or one that the program declares and uses: `float4`, `Tally`, `struct node`.
    pub(super) fn named_type(&self, name: &str) -> Option<Type> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let numeric = match stem {
            "size_t" | "uintptr_t" => Some(Numeric::ULong),
            "ptrdiff_t" | "intptr_t" => Some(Numeric::Long),
            _ => Numeric::ALL.into_iter().find(|numeric| numeric.name() == stem),
        };
        let width = match &name[stem.len()..] {
            "" => Some(1),
            digits => digits.parse().ok().filter(|width| [2, 3, 4, 8, 16].contains(width)),
        };
        numeric.zip(width).map(|(numeric, width)| Type::Number(numeric, width)).or_else(|| {
            let (handle, _) = self.module.data_types.iter().find(|(_, ty)| ty.name == name)?;
            Some(Type::declared(self.module, handle))
        })
    }
}
