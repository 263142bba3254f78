//! Takes the checks out of an optimised function that only the source's own code can be held to.
//!
//! An optimiser computes one member's address from another's, moves reads out of a variable's scope, and lets values
//! that the source never uses be anything. None of that is a bug in the program.

mod contents;
mod speculation;

use clscope_ir::{Arena, Constant, Module, Op, Storage, Variable};

pub(crate) use self::contents::Role;
use super::draft::{Draft, resolve};

/// The inputs of each phi must be in the order of their blocks.
pub(crate) fn relax(draft: &mut Draft, module: &mut Module, role: Role) {
    remove_checks(draft, &mut module.variables);
    speculation::undo(draft, module, role);
}

fn remove_checks(draft: &mut Draft, variables: &mut Arena<Variable>) {
    draft.function.is_optimised = true;
    for &variable in &draft.function.variables {
        variables[variable].storage = Storage::Memory;
    }
    let mut replacements = draft.identity();
    for value in draft.function.values.handles() {
        if draft.constant_of(value) == Some(&Constant::Undefined(None)) {
            replacements[value.index()] = draft.number(draft.ty(value), 0);
        }
    }
    let mut blocks = std::mem::take(&mut draft.function.blocks);
    for block in blocks.items_mut() {
        block.instructions.retain_mut(|instruction| match (&mut instruction.op, instruction.result) {
            (Op::CheckIndex { pointer, .. } | Op::Confine { pointer, .. }, Some(result)) => {
                replacements[result.index()] = *pointer;
                false
            }
            (Op::LifetimeStart(_) | Op::LifetimeEnd(_), _) => false,
            (Op::Copy { size, padding, .. }, _) => {
                *padding = draft.bits_of(*size).map(|size| 0..size).into_iter().collect();
                true
            }
            // The debugger must not show the zero that stands in for a value which has been optimised away.
            (Op::Assign(variable, value), _)
                if draft.constant_of(*value) == Some(&Constant::Undefined(None)) =>
            {
                *value = draft.constant(draft.ty(*value), Constant::Undefined(Some(*variable)));
                true
            }
            _ => true,
        });
    }
    let replace = |value| resolve(&replacements, value);
    for block in blocks.items_mut() {
        block
            .phis
            .iter_mut()
            .flat_map(|phi| &mut phi.incoming)
            .for_each(|(_, value)| *value = replace(*value));
        block.terminator.operand_mut().into_iter().for_each(|value| *value = replace(*value));
        for instruction in &mut block.instructions {
            // An optimiser folds arithmetic on an undefined constant and drops its store, so these are the program's.
            let is_use = matches!(instruction.op, Op::Binary { .. } | Op::Store { .. });
            let is_undefined = |value| draft.constant_of(value) == Some(&Constant::Undefined(None));
            instruction
                .op
                .map_operands(|value| if is_use && is_undefined(value) { value } else { replace(value) });
        }
    }
    draft.function.blocks = blocks;
}
