//! The steps that tell an observer what a kernel does. A kernel that has no observer gets none of them.

use clscope_ir::{self as ir, AddressSpace, Handle, Variable};

use super::builder::{Builder, flatten};
use super::code::{Input, Marker, Op};
use super::draft::{Class, Operand};
use crate::observe::Event;

/// Whether a kernel is prepared for a launch with an observer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Markers {
    Omitted,
    Included,
    /// Those of [`Interest::Sample`](crate::observe::Interest).
    Sparse,
}

impl Markers {
    /// Emits an event with its operands.
    pub(super) fn mark(self, builder: &mut Builder, event: Event<'static>, operands: &[Operand]) {
        let (operands, inputs) = match self {
            Self::Omitted => return,
            Self::Included => flatten(operands),
            Self::Sparse => flatten(&[]),
        };
        builder.push(Op::Mark(Box::new(Marker { event, operands })), &[], &inputs);
    }

    /// The markers before and after an instruction.
    pub(super) fn around(self, op: &ir::Op, operands: &[Operand]) -> [Self; 2] {
        if self != Self::Sparse {
            return [self; 2];
        }
        let is_shared = |operand: &Operand| operand.ty.space().is_some_and(|it| it != AddressSpace::Private);
        let may_access = matches!(
            op,
            ir::Op::Load { .. }
                | ir::Op::Store { .. }
                | ir::Op::Copy { .. }
                | ir::Op::Fill { .. }
                | ir::Op::CallBuiltin(..)
        );
        [if may_access && operands.iter().any(is_shared) { self } else { Self::Omitted }, Self::Omitted]
    }
}

/// Updates the observer's copy of a variable that has no address.
pub(super) fn assign(builder: &mut Builder, variable: Handle<Variable>, value: &Operand) {
    let bits = value.ty.scalar.bits();
    let inputs = (0..value.ty.width).map(|component| Input::Promoted { variable, component, bits });
    let copy = Operand::new(value.ty.scalar, inputs.map(|input| builder.input(input, Class::of_bits(bits))));
    for (&to, &from) in copy.slots.iter().zip(&value.slots) {
        builder.push(Op::Assign, &[], &[to, from]);
    }
    builder.draft.promoted.insert(variable, copy);
}
