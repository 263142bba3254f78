//! Translates `shufflevector`.

use clscope_ir::{Component, Constant, Type, ValueId};

use super::syntax::{Operand, Term};
use crate::builder::{FunctionBuilder, Result};

pub(super) fn shuffle(
    out: &mut FunctionBuilder<'_>,
    first: ValueId,
    second: ValueId,
    mask: &Operand<'_>,
) -> Result<ValueId> {
    let ty = Type { width: mask.ty.value()?.width, ..out.draft.ty(first) };
    let choices = [out.draft.components(first), out.draft.components(second)].concat();
    let unused = Component { value: out.draft.constant(ty, Constant::Undefined(None)), index: 0 };
    let choose = |term: &Term<'_>| match term {
        Term::Zero => choices[0],
        Term::Bits(position) => choices.get(*position as usize).copied().unwrap_or(unused),
        _ => unused,
    };
    let components = match &mask.term {
        Term::Elements(positions) => positions.iter().map(|position| choose(&position.term)).collect(),
        same => vec![choose(same); ty.width.into()],
    };
    out.compose(ty, components)
}
