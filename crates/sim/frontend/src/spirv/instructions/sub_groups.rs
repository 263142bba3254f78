//! The votes, ballots and shuffles among the active work-items of a sub-group, and Intel's block reads and writes.

use clscope_ir::builtin::ExecutionScope;
use clscope_ir::{ArgType, BinaryOp, Scalar, Type, ValueId};
use clscope_spirv::Instruction;
use spirv::{GroupOperation, Op};

use super::groups::exchange;
use super::images;
use super::library::{self, Argument};
use super::synchronization::{execution_scope, words};
use crate::builder::{I32, Result, Signedness, unsupported};
use crate::spirv::faults::invalid;
use crate::spirv::translator::{Translator, Value};

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let value = match op {
        _ if (Op::GroupNonUniformElect..=Op::GroupNonUniformShuffleDown).contains(&op)
            || op == Op::GroupNonUniformRotateKHR =>
        {
            if execution_scope(values, instruction.word(2)?)? != ExecutionScope::SubGroup {
                return unsupported(format_args!("{instruction} across a work-group"));
            }
            non_uniform(values, op, instruction)?
        }
        Op::SubgroupShuffleINTEL => shuffle::<1>(values, instruction, "intel_sub_group_shuffle", 2)?,
        Op::SubgroupShuffleXorINTEL => shuffle::<1>(values, instruction, "intel_sub_group_shuffle_xor", 2)?,
        Op::SubgroupShuffleDownINTEL => shuffle::<2>(values, instruction, "intel_sub_group_shuffle_down", 2)?,
        Op::SubgroupShuffleUpINTEL => shuffle::<2>(values, instruction, "intel_sub_group_shuffle_up", 2)?,
        Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => {
            let ty = values.result_type(instruction)?;
            let place = block_place(values, op == Op::SubgroupImageBlockReadINTEL, instruction, 2, ty)?;
            library::compute(values, &block_function("read", ty)?, &place, ty)?
        }
        Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => {
            let is_image = op == Op::SubgroupImageBlockWriteINTEL;
            let [data] = values.values(instruction, 1 + usize::from(is_image))?;
            let ty = values.out.draft.ty(data);
            let mut arguments = block_place(values, is_image, instruction, 0, ty)?;
            arguments.push(library::unsigned(values, data)?);
            return library::call(values, &block_function("write", ty)?, &arguments, None)
                .map(|_| Some(Value::Nothing));
        }
        Op::SubgroupBlockPrefetchINTEL => return Ok(Some(Value::Nothing)),
        _ => return Ok(None),
    };
    Ok(Some(value.into()))
}

/// An instruction that has `N` values from a word on, and after them only integers.
fn shuffle<const N: usize>(
    values: &mut Translator<'_, '_>,
    instruction: Instruction<'_>,
    name: &str,
    first: usize,
) -> Result<ValueId> {
    let moved = values.values::<N>(instruction, first)?;
    let integers = instruction
        .words_from(first + N)
        .iter()
        .map(|&id| values.integer_as(id, I32))
        .collect::<Result<Vec<_>>>()?;
    exchange(values, name, &moved, &integers)
}

fn non_uniform(values: &mut Translator<'_, '_>, op: Op, instruction: Instruction<'_>) -> Result<ValueId> {
    let result = values.result_type(instruction)?;
    let name = match op {
        Op::GroupNonUniformBroadcast => "sub_group_non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "sub_group_broadcast_first",
        Op::GroupNonUniformShuffle => "sub_group_shuffle",
        Op::GroupNonUniformShuffleXor => "sub_group_shuffle_xor",
        Op::GroupNonUniformShuffleUp => "sub_group_shuffle_up",
        Op::GroupNonUniformShuffleDown => "sub_group_shuffle_down",
        Op::GroupNonUniformRotateKHR if instruction.word(5).is_ok() => "sub_group_clustered_rotate",
        Op::GroupNonUniformRotateKHR => "sub_group_rotate",
        Op::GroupNonUniformElect => return library::ask(values, "sub_group_elect", &[]),
        Op::GroupNonUniformBallotBitCount => {
            let name = match GroupOperation::from_u32(instruction.word(3)?) {
                Some(GroupOperation::Reduce) => "sub_group_ballot_bit_count",
                Some(GroupOperation::InclusiveScan) => "sub_group_ballot_inclusive_scan",
                Some(GroupOperation::ExclusiveScan) => "sub_group_ballot_exclusive_scan",
                _ => return invalid("the group operation does not suit the instruction"),
            };
            return values
                .values(instruction, 4)
                .and_then(|[ballot]| of_ballot(values, name, ballot, result));
        }
        _ => return vote(values, op, instruction, result),
    };
    shuffle::<1>(values, instruction, name, 3)
}

fn of_ballot(values: &mut Translator<'_, '_>, name: &str, ballot: ValueId, result: Type) -> Result<ValueId> {
    library::of_numbers(values, name, Signedness::Unsigned, &[ballot], I32)
        .map(|number| values.out.resize(number, result))
}

fn vote(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
    result: Type,
) -> Result<ValueId> {
    let [value] = values.values(instruction, 3)?;
    match op {
        Op::GroupNonUniformAll | Op::GroupNonUniformAny => {
            let name = if op == Op::GroupNonUniformAll {
                "sub_group_non_uniform_all"
            } else {
                "sub_group_non_uniform_any"
            };
            library::predicate(values, value).and_then(|truth| library::ask(values, name, &[truth]))
        }
        Op::GroupNonUniformAllEqual => {
            let mut are_equal = values.out.draft.number(Type::scalar(Scalar::Bool), 1);
            for component in library::split(values, value)? {
                let argument = match values.out.draft.ty(component).scalar {
                    Scalar::Bool => library::predicate(values, component)?,
                    _ => library::unsigned(values, component)?,
                };
                let is_equal = library::ask(values, "sub_group_non_uniform_all_equal", &[argument])?;
                are_equal = values.out.apply(BinaryOp::And, are_equal, is_equal);
            }
            Ok(are_equal)
        }
        Op::GroupNonUniformBallot => library::predicate(values, value)
            .and_then(|truth| library::compute(values, "sub_group_ballot", &[truth], result)),
        Op::GroupNonUniformInverseBallot => {
            library::ask(values, "sub_group_inverse_ballot", &words(values, &[value])?)
        }
        Op::GroupNonUniformBallotBitExtract => {
            let index = values.integer_as(instruction.word(4)?, I32)?;
            library::ask(values, "sub_group_ballot_bit_extract", &words(values, &[value, index])?)
        }
        Op::GroupNonUniformBallotFindLSB => of_ballot(values, "sub_group_ballot_find_lsb", value, result),
        _ => of_ballot(values, "sub_group_ballot_find_msb", value, result),
    }
}

fn block_function(verb: &str, ty: Type) -> Result<String> {
    let suffix = match ty.scalar {
        Scalar::I8 => "_uc",
        Scalar::I16 => "_us",
        Scalar::I32 => "",
        Scalar::I64 => "_ul",
        _ => return invalid("a block must be of integers"),
    };
    let width = if ty.width == 1 { String::new() } else { ty.width.to_string() };
    Ok(format!("intel_sub_group_block_{verb}{suffix}{width}"))
}

/// The arguments that say where a block is: an image and a coordinate, or a pointer.
fn block_place(
    values: &mut Translator<'_, '_>,
    is_image: bool,
    instruction: Instruction<'_>,
    first: usize,
    ty: Type,
) -> Result<Vec<Argument>> {
    if is_image {
        let (image, [coordinate]) =
            (images::argument(values, instruction.word(first)?)?, values.values(instruction, first + 1)?);
        return Ok(vec![image, library::number(values, coordinate, Signedness::Signed)?]);
    }
    let pointer = values.address(instruction.word(first)?)?.0.handed_on(&mut values.out);
    let element = ArgType::Number(library::numeric(ty.scalar, Signedness::Unsigned)?, 1);
    Ok(vec![library::pointer(values, pointer, element)?])
}
