//! Turns a function as a reader drafts it, with every variable in memory, into one that keeps the IR's promises.
//!
//! A compiler's usual passes may not run, because they assume that the program has no bugs. These remove only
//! work that cannot fail, and each takes time about linear in the size of the function.

mod blocks;
mod dead_code;
mod draft;
mod exits;
pub(crate) mod fold;
mod loops;
mod narrow;
pub(crate) mod optimised;
mod promote;
mod simplify;

use clscope_ir::{Arena, Function, Variable};

use crate::builder::fault::Result;

pub(crate) use draft::Draft;
pub(crate) use fold::sign_extend;
pub(crate) use promote::promotable;

/// Runs every pass. The draft's first block is the entry.
pub(crate) fn finish(mut draft: Draft, variables: &mut Arena<Variable>) -> Result<Function> {
    exits::shorten(&mut draft, variables);
    blocks::tidy(&mut draft);
    // This must come before promotion. Afterwards, a read of `v[i].x` would look the same as a copy of all of
    // `v[i]` to a variable of which only `x` is used.
    if draft.function.values.items().iter().any(|value| value.ty.width > 1) {
        simplify::simplify(&mut draft);
        narrow::narrow(&mut draft);
    }
    promote::promote(&mut draft, variables);
    simplify::simplify(&mut draft);
    blocks::tidy(&mut draft);
    dead_code::remove(&mut draft.function);
    loops::arrange(&mut draft)?;
    Ok(draft.into_function())
}
