//! What one driver's compiler accepts beyond the standard.

use clscope_opencl::Type;

use crate::field::{Cause, Field, Value};

/// A family of instructions that one vendor's compiler lets kernels use directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsics {
    /// NVIDIA's inline PTX.
    Ptx,
    /// AMD's `__builtin_amdgcn_*` functions.
    Amdgcn,
}

impl Intrinsics {
    fn name(self) -> &'static str {
        match self {
            Self::Ptx => "ptx",
            Self::Amdgcn => "amdgcn",
        }
    }
}

impl Field for Vec<Intrinsics> {
    fn read(&mut self, value: &Value, _: Option<Type>) -> Result<(), Cause> {
        let named = |name: String| {
            let family = [Intrinsics::Ptx, Intrinsics::Amdgcn].into_iter().find(|it| it.name() == name);
            family.ok_or(format!("has `{name}`, which is neither `ptx` nor `amdgcn`"))
        };
        *self = value.items().into_iter().map(named).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn to_toml(&self, _: Option<Type>) -> toml::Value {
        self.iter().map(|family| family.name()).collect::<Vec<_>>().into()
    }
}

/// Whether one of `patterns` stands for the build option `word`. A pattern may end in `*`.
pub fn matches_option(patterns: &[String], word: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| pattern.strip_suffix('*').map_or(pattern == word, |it| word.starts_with(it)))
}
