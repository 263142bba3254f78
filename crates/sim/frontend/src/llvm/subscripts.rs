//! Recovers the subscripts of a constant address from a clang older than 19.
//!
//! Those versions carry an index that is too large into the next dimension, and merge pointer arithmetic into
//! the last index. For a `local int tile[2][4]`, the faulty `tile[0][5]` and the correct `(&tile[0][0])[5]` both
//! become `tile[1][1]`. The bounds sanitizer lists every subscript just before its address is used, so an address
//! is matched with the latest subscripts that give it when they are carried in the same way.

use clscope_ir::ValueId;
use smallvec::{SmallVec, smallvec};

use super::link::Linked;
use super::syntax::{Global, Operand, Step, Term};
use crate::lowering::lowered::{Lowered, Subscripts};

/// The constant subscripts whose addresses have not been used yet.
#[derive(Default)]
pub(super) struct SourceSubscripts {
    /// Each subscript with its array's length, the latest last.
    pending: Vec<(i64, u64)>,
    /// The latest address, which `v[0][4].y = 1` uses twice.
    latest: Option<(ValueId, Subscripts)>,
}

impl SourceSubscripts {
    /// Notes a subscript that the sanitizer lists. That of a vector has no length, and is left out.
    pub fn note(&mut self, linked: &Linked<'_>, unit: usize, bits: u64, description: &str) {
        self.latest = None;
        self.pending.extend(described_subscript(linked, unit, bits, description));
    }

    /// Takes the subscripts that give the indices of these steps. There is one for each step, with 0 where the
    /// source has none.
    pub fn take(&mut self, steps: &[Step<'_, '_>]) -> Option<SmallVec<[i64; 4]>> {
        self.pending.last()?;
        let mut written = smallvec![0; steps.len()];
        let (mut rest, mut carry) = (&self.pending[..], 0_i64);
        for (step, subscript) in steps.iter().zip(&mut written).rev().filter(|(step, _)| step.index.is_some())
        {
            if let [earlier @ .., (latest, length)] = rest
                && step.length == Some(*length)
            {
                (rest, *subscript) = (earlier, *latest);
            }
            let excess = subscript.checked_add(carry)?.checked_sub(step.constant()?)?;
            carry = match step.length {
                _ if excess == 0 => 0,
                Some(length) if excess > 0 && excess.checked_rem(length.cast_signed())? == 0 => {
                    excess / length.cast_signed()
                }
                _ => return None,
            };
        }
        self.pending.truncate(rest.len());
        Some(written)
    }

    /// Gives an address the subscripts that it had when it was used a moment ago, or else remembers its own.
    pub fn share_with_repeated_use(&mut self, address: &mut Lowered) {
        match &self.latest {
            Some((value, subscripts)) if *value == address.value && address.subscripts.checks.is_empty() => {
                address.subscripts = subscripts.clone()
            }
            _ => self.latest = Some((address.value, address.subscripts.clone())),
        }
    }
}

/// The description is `{location, array type, index type}`, and each type is `{kind, size and sign, name}`.
fn described_subscript(linked: &Linked<'_>, unit: usize, bits: u64, description: &str) -> Option<(i64, u64)> {
    let [_, array, index] = fields_of(linked, unit, description)?;
    let [_, _, Operand { term: Term::Text(name), .. }] = fields_of(linked, unit, array.global()?)? else {
        return None;
    };
    let [_, Operand { term: Term::Bits(info), .. }, _] = fields_of(linked, unit, index.global()?)? else {
        return None;
    };
    // The name is `'int[4]'`, or `'Row' (aka 'int[4]')`.
    let length = name.split_once('[')?.1.split_once(']')?.0.parse().ok()?;
    let unused_bits = if info & 1 == 1 { 64 - (1 << (info >> 1).min(6)) } else { 0 };
    Some(((bits << unused_bits).cast_signed() >> unused_bits, length))
}

fn fields_of<'a>(linked: &Linked<'a>, unit: usize, global: &str) -> Option<[Operand<'a>; 3]> {
    let entity = linked.entity(linked.resolve(unit, global)?);
    let Term::Elements(fields) = Global::parse(entity.line).ok()?.initializer.term else { return None };
    fields.into_vec().try_into().ok()
}
