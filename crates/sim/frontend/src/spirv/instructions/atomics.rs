//! The atomic instructions, as calls of the atomic functions of OpenCL 1.x or of C11.

use clscope_ir::{AddressSpace, ArgType, Scalar, Type, ValueId};
use clscope_spirv::Instruction;
use spirv::{MemorySemantics, Op, Scope};

use super::library::{self, Argument};
use super::synchronization::{
    ACQUIRE, BOTH_MEMORIES, RELAXED, RELEASE, SEQ_CST, is_relaxed, known, look_up, memory_order,
    memory_scope, words,
};
use crate::builder::Signedness::{self, Signed, Unsigned};
use crate::builder::{I32, Result};
use crate::lowering::lowered::Lowered;
use crate::spirv::faults::invalid;
use crate::spirv::index::Id;
use crate::spirv::translator::{Translator, Value};

/// OpenCL C 2.0, as `OpSource` writes it.
const FIRST_WITH_SCOPES: u32 = 200_000;

/// Tables for [`look_up`], by `memory_order`: what is left of it without its release, only its acquire, and only its release.
const WITHOUT_RELEASE: &[u64] = &[RELAXED, RELAXED, ACQUIRE, RELAXED, ACQUIRE, SEQ_CST];
const ACQUIRE_PART: &[u64] = &[RELAXED, RELAXED, ACQUIRE, RELAXED, ACQUIRE, ACQUIRE];
const RELEASE_PART: &[u64] = &[RELAXED, RELAXED, RELAXED, RELEASE, RELEASE, RELEASE];

/// What an instruction does, by the ends of the names of its functions.
struct Function {
    c11: &'static str,
    legacy: Option<&'static str>,
    signedness: Signedness,
}

fn function(op: Op) -> Option<Function> {
    let (c11, legacy, signedness) = match op {
        Op::AtomicLoad => ("load", None, Signed),
        Op::AtomicStore => ("store", None, Signed),
        Op::AtomicExchange => ("exchange", Some("xchg"), Signed),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => ("cmpxchg", Some("cmpxchg"), Signed),
        Op::AtomicIIncrement => ("inc", Some("inc"), Signed),
        Op::AtomicIDecrement => ("dec", Some("dec"), Signed),
        Op::AtomicIAdd => ("fetch_add", Some("add"), Signed),
        Op::AtomicISub => ("fetch_sub", Some("sub"), Signed),
        Op::AtomicSMin => ("fetch_min", Some("min"), Signed),
        Op::AtomicUMin => ("fetch_min", Some("min"), Unsigned),
        Op::AtomicSMax => ("fetch_max", Some("max"), Signed),
        Op::AtomicUMax => ("fetch_max", Some("max"), Unsigned),
        Op::AtomicAnd => ("fetch_and", Some("and"), Signed),
        Op::AtomicOr => ("fetch_or", Some("or"), Signed),
        Op::AtomicXor => ("fetch_xor", Some("xor"), Signed),
        Op::AtomicFAddEXT => ("fetch_add", None, Signed),
        Op::AtomicFMinEXT => ("fetch_min", None, Signed),
        Op::AtomicFMaxEXT => ("fetch_max", None, Signed),
        Op::AtomicFlagTestAndSet => ("flag_test_and_set", None, Signed),
        Op::AtomicFlagClear => ("flag_clear", None, Signed),
        _ => return None,
    };
    Some(Function { c11, legacy, signedness })
}

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let Some(function) = function(op) else { return Ok(None) };
    let has_result = !matches!(op, Op::AtomicStore | Op::AtomicFlagClear);
    let result = has_result.then(|| values.result_type(instruction)).transpose()?;
    let operands = instruction.words_from(if has_result { 2 } else { 0 });
    let (pointer, scope, semantics, failure, given) = match (op, operands) {
        (
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak,
            &[pointer, scope, equal, unequal, value, comparator],
        ) => (pointer, scope, equal, Some(unequal), vec![comparator, value]),
        (Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak, _) => {
            return invalid("there must be six operands");
        }
        (_, &[pointer, scope, semantics, ref given @ ..]) => {
            (pointer, scope, semantics, None, given.to_vec())
        }
        _ => return invalid("there are too few operands"),
    };
    let takes_value = !matches!(
        op,
        Op::AtomicLoad
            | Op::AtomicIIncrement
            | Op::AtomicIDecrement
            | Op::AtomicFlagTestAndSet
            | Op::AtomicFlagClear
    );
    let given = given.into_iter().map(|id| values.value(id)).collect::<Result<Vec<_>>>()?;
    let ty = match op {
        Op::AtomicFlagTestAndSet | Op::AtomicFlagClear => I32,
        _ => result.or(given.first().map(|&value| values.out.draft.ty(value))).unwrap_or(I32),
    };
    let has_values = given.len() == usize::from(takes_value) + usize::from(failure.is_some());
    let suits = |value: &ValueId| values.out.draft.ty(*value) == ty;
    let is_flag_test = op == Op::AtomicFlagTestAndSet;
    if ty.width != 1
        || !has_values
        || !given.iter().all(suits)
        || is_flag_test && result != Some(Type::scalar(Scalar::Bool))
    {
        return invalid("the operands or the result have the wrong types");
    }
    let (numeric, address) = (library::numeric(ty.scalar, function.signedness)?, values.address(pointer)?.0);
    let legacy = function.legacy.filter(|_| values.index().has_opencl_c_builtins());
    let (name, object, ordering) = match legacy {
        Some(end) if is_legacy(values, (pointer, &address), scope, semantics)? => {
            let start = if ty.size() == 8 { "atom" } else { "atomic" };
            (format!("{start}_{end}"), ArgType::Number(numeric, 1), Vec::new())
        }
        _ => (
            format!("atomic_{}_explicit", function.c11),
            ArgType::Atomic(numeric),
            ordering(values, scope, semantics, failure)?,
        ),
    };
    let is_fenced = orders_both_memories(values, semantics)?;
    if is_fenced && op != Op::AtomicLoad {
        fence(values, &ordering, RELEASE_PART)?;
    }
    let checked = address.checked(&mut values.out);
    let mut arguments = vec![library::pointer(values, checked, object)?];
    arguments.extend(given.into_iter().map(|value| Argument(ArgType::Number(numeric, 1), value)));
    arguments.extend(words(values, &ordering)?);
    let old = library::call(values, &name, &arguments, result)?;
    if is_fenced && has_result {
        fence(values, &ordering, ACQUIRE_PART)?;
    }
    Ok(Some(old.map_or(Value::Nothing, Value::from)))
}

/// The order, for a compare-exchange the order on failure, and the scope.
fn ordering(
    values: &mut Translator<'_, '_>,
    scope: Id,
    semantics: Id,
    failure: Option<Id>,
) -> Result<Vec<ValueId>> {
    let mut operands = vec![memory_order(values, semantics)?];
    if let Some(failure) = failure {
        let order = memory_order(values, failure)?;
        // Given one order, SYCL passes it for both outcomes.
        let is_as_written = values.index().has_opencl_c_builtins();
        operands.push(if is_as_written { order } else { look_up(values, WITHOUT_RELEASE, order) });
    }
    operands.push(memory_scope(values, scope)?);
    Ok(operands)
}

/// Whether the source called a function of OpenCL 1.x, which is atomic for the whole device.
///
/// llvm-spirv makes those relaxed, and gives them the scope of the work-group. Since OpenCL C 2.0 the functions of C11
/// can be so too, but they take a generic pointer, or one to a type whose name begins with `atomic_`.
fn is_legacy(
    values: &mut Translator<'_, '_>,
    (pointer, address): (Id, &Lowered),
    scope: Id,
    semantics: Id,
) -> Result<bool> {
    let (scope, is_relaxed) = (
        known(values, scope)?.and_then(|scope| Scope::from_u32(scope as u32)),
        is_relaxed(values, semantics)?,
    );
    if values.index().opencl_c_version().is_some_and(|version| version < FIRST_WITH_SCOPES) {
        // The others are clang's own atomic functions.
        return Ok(is_relaxed || scope == Some(Scope::Workgroup));
    }
    let is_generic = values.operand(pointer)?.ty.plain() == Some(Type::pointer(AddressSpace::Generic));
    let is_of_c11 =
        address.root_type.is_some_and(|ty| values.out.parent.module.data_types[ty].name.contains("atomic_"));
    Ok(!is_generic && !is_of_c11 && is_relaxed && matches!(scope, Some(Scope::Workgroup | Scope::Device)))
}

/// Whether an atomic may have to order both local and global memory, although it is not sequentially consistent.
///
/// SYCL's atomics do, and say so in their semantics. Those of OpenCL C order only the memory that their object is in.
fn orders_both_memories(values: &mut Translator<'_, '_>, semantics: Id) -> Result<bool> {
    const BOTH: MemorySemantics =
        MemorySemantics::WORKGROUP_MEMORY.union(MemorySemantics::CROSS_WORKGROUP_MEMORY);
    let given = known(values, semantics)?.map(|bits| MemorySemantics::from_bits_retain(bits as u32));
    let may = given.is_none_or(|given| {
        given.contains(BOTH) && !given.contains(MemorySemantics::SEQUENTIALLY_CONSISTENT)
    });
    Ok(may && !values.index().has_opencl_c_builtins() && !is_relaxed(values, semantics)?)
}

/// A fence of both memories, with a part of an atomic's order. `ordering` begins with that order, and ends with the scope.
fn fence(values: &mut Translator<'_, '_>, ordering: &[ValueId], part: &[u64]) -> Result<()> {
    let (flags, order) = (values.out.draft.number(I32, BOTH_MEMORIES), look_up(values, part, ordering[0]));
    library::call(
        values,
        "atomic_work_item_fence",
        &words(values, &[flags, order, ordering[ordering.len() - 1]])?,
        None,
    )
    .map(drop)
}
