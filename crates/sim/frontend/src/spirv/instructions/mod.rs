//! Translates the instructions inside a block. Each family has a module, which gives `None` for those of the others.

mod annotations;
mod arithmetic;
mod atomics;
mod built_in_variables;
mod calls;
mod composites;
mod conversions;
mod groups;
mod images;
mod library;
mod logic;
mod memory;
mod odd_integers;
mod opencl_std;
mod sub_groups;
mod synchronization;

use clscope_spirv::Instruction;
use spirv::{Decoration, FPRoundingMode, Op};

pub(super) use self::annotations::Annotations;
pub(super) use self::memory::{Access, load, store};
use super::index::is_continuation;
use super::translator::{Translator, Value};
use crate::builder::{Result, unsupported};

type Family = fn(&mut Translator<'_, '_>, Op, Instruction<'_>) -> Result<Option<Value>>;

/// Integers of odd sizes come first, since they use the opcodes of the other families. Then come the most frequent.
const FAMILIES: [Family; 13] = [
    odd_integers::translate,
    memory::translate,
    conversions::translate,
    arithmetic::translate,
    logic::translate,
    calls::translate,
    composites::translate,
    opencl_std::translate,
    synchronization::translate,
    atomics::translate,
    groups::translate,
    sub_groups::translate,
    images::translate,
];

/// Translates an instruction that is neither a phi, debug information nor a terminator.
pub(super) fn translate(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<()> {
    let lacking = || unsupported(format_args!("the instruction {instruction}"));
    let Some(op) = instruction.op() else { return lacking() };
    if is_hint(op) || is_continuation(op) {
        return Ok(());
    }
    match FAMILIES.iter().find_map(|family| family(values, op, instruction).transpose()) {
        None => lacking(),
        Some(Ok(Value::Nothing)) => Ok(()),
        Some(value) => {
            let (value, ty) = (value?, values.ty(instruction.word(0)?)?);
            let id = instruction.word(1)?;
            let rounding = values.index().decoration(id, Decoration::FPRoundingMode);
            if rounding.is_some_and(|mode| mode != FPRoundingMode::RTE as u32) && !is_conversion(op) {
                return unsupported(format_args!("{instruction} with another rounding mode than to nearest"));
            }
            values.define(id, ty, value)
        }
    }
}

/// Whether an instruction converts between numbers. OpenCL allows a rounding mode only on these.
fn is_conversion(op: Op) -> bool {
    (Op::ConvertFToU..=Op::FConvert).contains(&op)
}

/// Whether an instruction only tells an optimiser something.
fn is_hint(op: Op) -> bool {
    matches!(
        op,
        Op::Nop
            | Op::LoopMerge
            | Op::SelectionMerge
            | Op::LoopControlINTEL
            | Op::AssumeTrueKHR
            | Op::AliasDomainDeclINTEL
            | Op::AliasScopeDeclINTEL
            | Op::AliasScopeListDeclINTEL
            | Op::RestoreMemoryINTEL
    )
}
