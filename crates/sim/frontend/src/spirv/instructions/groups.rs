//! The instructions that a whole work-group or sub-group runs together, and every reduction and scan.

use clscope_ir::builtin::ExecutionScope;
use clscope_ir::{ArgType, Scalar, Type, ValueId};
use clscope_spirv::Instruction;
use spirv::{GroupOperation, Op};

use super::library::{self, Argument};
use super::synchronization::execution_scope;
use crate::builder::Signedness::{self, Signed, Unsigned};
use crate::builder::{I32, I64, Result, unsupported};
use crate::spirv::faults::invalid;
use crate::spirv::translator::{Translator, Value};

/// The work-items that must run a reduction or a scan.
#[derive(Clone, Copy, PartialEq)]
enum Members {
    /// All of the scope, with an operator that OpenCL C has for that.
    All,
    /// All of the scope, with another operator.
    AllByExtension,
    Active,
}

fn prefix(scope: ExecutionScope) -> &'static str {
    match scope {
        ExecutionScope::WorkGroup => "work_group",
        ExecutionScope::SubGroup => "sub_group",
    }
}

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let word = |position| instruction.word(position);
    let value = match op {
        _ if let Some(operator) = operator(op) => fold(values, instruction, operator)?,
        Op::GroupAll | Op::GroupAny => {
            let (scope, [truth]) = (execution_scope(values, word(2)?)?, values.values(instruction, 3)?);
            let name = format!("{}_{}", prefix(scope), if op == Op::GroupAll { "all" } else { "any" });
            library::predicate(values, truth).and_then(|truth| library::ask(values, &name, &[truth]))?
        }
        Op::GroupBroadcast => {
            let (scope, [value, id]) = (execution_scope(values, word(2)?)?, values.values(instruction, 3)?);
            let id_type = if scope == ExecutionScope::WorkGroup { I64 } else { I32 };
            let ids: Vec<_> =
                library::split(values, id)?.into_iter().map(|id| values.out.resize(id, id_type)).collect();
            exchange(values, &format!("{}_broadcast", prefix(scope)), &[value], &ids)?
        }
        Op::GroupAsyncCopy => async_copy(values, instruction)?,
        Op::GroupWaitEvents => {
            require_work_group(values, word(0)?)?;
            let (count, list) = (values.integer_as(word(1)?, I32)?, values.address(word(2)?)?.0.value);
            let arguments =
                [library::number(values, count, Signed)?, library::pointer(values, list, ArgType::Event)?];
            return library::call(values, "wait_group_events", &arguments, None)
                .map(|_| Some(Value::Nothing));
        }
        _ => return Ok(None),
    };
    Ok(Some(value.into()))
}

/// Calls a function that gives a work-item the value of another. It takes values of one type, and then integers.
pub(super) fn exchange(
    values: &mut Translator<'_, '_>,
    name: &str,
    moved: &[ValueId],
    integers: &[ValueId],
) -> Result<ValueId> {
    let ty = values.out.draft.ty(moved[0]);
    let passed = if ty.scalar == Scalar::Bool { Type { scalar: Scalar::I32, ..ty } } else { ty };
    let operands: Vec<_> =
        moved.iter().map(|&value| values.out.resize(value, passed)).chain(integers.iter().copied()).collect();
    library::of_numbers(values, name, Unsigned, &operands, passed).map(|result| values.out.resize(result, ty))
}

fn operator(op: Op) -> Option<(&'static str, Signedness, Members)> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => ("add", Signed, Members::All),
        Op::GroupSMin | Op::GroupFMin => ("min", Signed, Members::All),
        Op::GroupUMin => ("min", Unsigned, Members::All),
        Op::GroupSMax | Op::GroupFMax => ("max", Signed, Members::All),
        Op::GroupUMax => ("max", Unsigned, Members::All),
        Op::GroupIMulKHR | Op::GroupFMulKHR => ("mul", Signed, Members::AllByExtension),
        Op::GroupBitwiseAndKHR => ("and", Signed, Members::AllByExtension),
        Op::GroupBitwiseOrKHR => ("or", Signed, Members::AllByExtension),
        Op::GroupBitwiseXorKHR => ("xor", Signed, Members::AllByExtension),
        Op::GroupLogicalAndKHR => ("logical_and", Signed, Members::AllByExtension),
        Op::GroupLogicalOrKHR => ("logical_or", Signed, Members::AllByExtension),
        Op::GroupLogicalXorKHR => ("logical_xor", Signed, Members::AllByExtension),
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => ("add", Signed, Members::Active),
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => ("mul", Signed, Members::Active),
        Op::GroupNonUniformSMin | Op::GroupNonUniformFMin => ("min", Signed, Members::Active),
        Op::GroupNonUniformUMin => ("min", Unsigned, Members::Active),
        Op::GroupNonUniformSMax | Op::GroupNonUniformFMax => ("max", Signed, Members::Active),
        Op::GroupNonUniformUMax => ("max", Unsigned, Members::Active),
        Op::GroupNonUniformBitwiseAnd => ("and", Signed, Members::Active),
        Op::GroupNonUniformBitwiseOr => ("or", Signed, Members::Active),
        Op::GroupNonUniformBitwiseXor => ("xor", Signed, Members::Active),
        Op::GroupNonUniformLogicalAnd => ("logical_and", Signed, Members::Active),
        Op::GroupNonUniformLogicalOr => ("logical_or", Signed, Members::Active),
        Op::GroupNonUniformLogicalXor => ("logical_xor", Signed, Members::Active),
        _ => return None,
    })
}

fn fold(
    values: &mut Translator<'_, '_>,
    instruction: Instruction<'_>,
    (operator, signedness, members): (&str, Signedness, Members),
) -> Result<ValueId> {
    let (scope, [value]) = (execution_scope(values, instruction.word(2)?)?, values.values(instruction, 4)?);
    let group = match (scope, members) {
        (_, Members::All) => prefix(scope),
        (ExecutionScope::WorkGroup, Members::AllByExtension) => "__clscope_work_group",
        (ExecutionScope::SubGroup, Members::AllByExtension) => "__clscope_sub_group",
        (ExecutionScope::SubGroup, Members::Active) => "sub_group_non_uniform",
        (ExecutionScope::WorkGroup, Members::Active) => {
            return unsupported("non-uniform arithmetic across a work-group");
        }
    };
    let (name, cluster) = match GroupOperation::from_u32(instruction.word(3)?) {
        Some(GroupOperation::Reduce) => (format!("{group}_reduce_{operator}"), None),
        Some(GroupOperation::InclusiveScan) => (format!("{group}_scan_inclusive_{operator}"), None),
        Some(GroupOperation::ExclusiveScan) => (format!("{group}_scan_exclusive_{operator}"), None),
        Some(GroupOperation::ClusteredReduce) if members == Members::Active => {
            let size = values.integer_as(instruction.word(5)?, I32)?;
            (format!("sub_group_clustered_reduce_{operator}"), Some(library::unsigned(values, size)?))
        }
        _ => return invalid("the group operation does not suit the instruction"),
    };
    // The functions take no vectors.
    let (ty, mut results) = (values.out.draft.ty(value), Vec::new());
    let passed = Type::scalar(if ty.scalar == Scalar::Bool { Scalar::I32 } else { ty.scalar });
    for component in library::split(values, value)? {
        let component = values.out.resize(component, passed);
        let arguments: Vec<_> =
            [library::number(values, component, signedness)?].into_iter().chain(cluster.clone()).collect();
        let result = library::compute(values, &name, &arguments, passed)?;
        results.push(values.out.resize(result, Type::scalar(ty.scalar)));
    }
    library::join(values, &results, ty)
}

fn require_work_group(values: &mut Translator<'_, '_>, scope: u32) -> Result<()> {
    match execution_scope(values, scope)? {
        ExecutionScope::WorkGroup => Ok(()),
        ExecutionScope::SubGroup => unsupported("an async copy by a sub-group"),
    }
}

fn async_copy(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<ValueId> {
    let word = |position| instruction.word(position);
    require_work_group(values, word(2)?)?;
    let Some(element) =
        values.address(word(3)?)?.1.plain().and_then(|ty| library::number_type(ty, Signed).ok())
    else {
        return unsupported("an async copy of other elements than numbers");
    };
    let mut arguments = Vec::new();
    for position in [3, 4] {
        let pointer = values.address(word(position)?)?.0.handed_on(&mut values.out);
        arguments.push(library::pointer(values, pointer, element.clone())?);
    }
    let (count, stride) = (values.integer_as(word(5)?, I64)?, values.integer_as(word(6)?, I64)?);
    arguments.push(library::unsigned(values, count)?);
    let is_strided = values.out.draft.bits_of(stride) != Some(1);
    arguments.extend(is_strided.then(|| library::unsigned(values, stride)).transpose()?);
    arguments.push(Argument(ArgType::Event, values.value(word(7)?)?));
    let name = if is_strided { "async_work_group_strided_copy" } else { "async_work_group_copy" };
    values.result_type(instruction).and_then(|event| library::compute(values, name, &arguments, event))
}
