//! Barriers and fences, and SPIR-V's scopes and memory semantics in the terms of OpenCL C.
//!
//! Those are operands like any other, and SYCL computes them at run time unless it is optimised. So they are
//! translated by arithmetic, which the builder folds where they are constants.

use clscope_ir::builtin::ExecutionScope;
use clscope_ir::{BinaryOp, Op as Ir, ValueId};
use clscope_spirv::Instruction;
use spirv::{MemorySemantics, Op, Scope};

use super::library::{self, Argument};
use crate::builder::{I32, Result, unsupported};
use crate::spirv::index::Id;
use crate::spirv::translator::{Translator, Value};

/// The values of OpenCL C's `memory_order`.
pub(super) const RELAXED: u64 = 0;
pub(super) const ACQUIRE: u64 = 2;
pub(super) const RELEASE: u64 = 3;
const ACQ_REL: u64 = 4;
pub(super) const SEQ_CST: u64 = 5;

/// `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`.
pub(super) const BOTH_MEMORIES: u64 = 3;

/// The bits of memory semantics that give the order.
const ORDER_BITS: u64 = 0x1e;

/// The value of an operand, if it is a constant.
pub(super) fn known(values: &mut Translator<'_, '_>, id: Id) -> Result<Option<u64>> {
    values.integer(id).map(|value| values.out.draft.bits_of(value))
}

/// Whether the memory semantics are known to order nothing.
pub(super) fn is_relaxed(values: &mut Translator<'_, '_>, semantics: Id) -> Result<bool> {
    Ok(known(values, semantics)?.is_some_and(|bits| bits & ORDER_BITS == 0))
}

/// The work-items that an instruction's scope of execution names.
pub(super) fn execution_scope(values: &mut Translator<'_, '_>, id: Id) -> Result<ExecutionScope> {
    match known(values, id)?.and_then(|scope| Scope::from_u32(scope as u32)) {
        Some(Scope::Workgroup) => Ok(ExecutionScope::WorkGroup),
        Some(Scope::Subgroup) => Ok(ExecutionScope::SubGroup),
        _ => unsupported("a scope of execution other than the constants Workgroup and Subgroup"),
    }
}

/// The entry at an index, in a table of up to eight numbers below 16. The table is packed into one `uint`, so that the
/// result is a constant if the index is one.
pub(super) fn look_up(values: &mut Translator<'_, '_>, entries: &[u64], index: ValueId) -> ValueId {
    let digits = entries.iter().rfold(0, |higher, entry| higher << 4 | entry);
    let (table, shift) =
        (values.out.draft.number(I32, digits), values.out.apply_number(BinaryOp::Shl, index, 2));
    let shifted = values.out.apply(BinaryOp::LShr, table, shift);
    values.out.apply_number(BinaryOp::And, shifted, 0xf)
}

/// The `memory_scope` for a scope.
pub(super) fn memory_scope(values: &mut Translator<'_, '_>, id: Id) -> Result<ValueId> {
    // The values of OpenCL C for CrossDevice, Device, Workgroup, Subgroup and Invocation.
    const SCOPES: &[u64] = &[3, 2, 1, 4, 0];
    values.integer_as(id, I32).map(|scope| look_up(values, SCOPES, scope))
}

/// The `memory_order` for memory semantics.
pub(super) fn memory_order(values: &mut Translator<'_, '_>, id: Id) -> Result<ValueId> {
    // By the three bits for Acquire, Release and AcquireRelease, of which the first two together mean the third.
    const ORDERS: &[u64] = &[RELAXED, ACQUIRE, RELEASE, ACQ_REL, ACQ_REL, ACQ_REL, ACQ_REL, ACQ_REL];
    let semantics = values.integer_as(id, I32)?;
    let shifted = values.out.apply_number(BinaryOp::LShr, semantics, 1);
    let weaker = values.out.apply_number(BinaryOp::And, shifted, 7);
    let strongest = values.out.apply_number(
        BinaryOp::And,
        semantics,
        MemorySemantics::SEQUENTIALLY_CONSISTENT.bits().into(),
    );
    let (condition, otherwise) = (library::is_nonzero(values, strongest), look_up(values, ORDERS, weaker));
    let then = values.out.draft.number(I32, SEQ_CST);
    Ok(values.out.emit(I32, Ir::Select { condition, then, otherwise }))
}

/// The `cl_mem_fence_flags` for memory semantics.
pub(super) fn fence_flags(values: &mut Translator<'_, '_>, id: Id) -> Result<ValueId> {
    let (semantics, out) = (values.integer_as(id, I32)?, &mut values.out);
    // WorkgroupMemory and CrossWorkgroupMemory are bits 8 and 9, and ImageMemory is bit 11.
    let [buffers, images] = [(8, 3), (9, 4)].map(|(shift, mask)| {
        let shifted = out.apply_number(BinaryOp::LShr, semantics, shift);
        out.apply_number(BinaryOp::And, shifted, mask)
    });
    Ok(out.apply(BinaryOp::Or, buffers, images))
}

/// The `cl_mem_fence_flags` for the memory semantics of a barrier.
fn barrier_flags(values: &mut Translator<'_, '_>, id: Id) -> Result<ValueId> {
    const CLK_GLOBAL_MEM_FENCE: u64 = 2;
    let (flags, out) = (fence_flags(values, id)?, &mut values.out);
    let file = out.parent.module.files.get(out.location.file).filter(|_| out.location.line > 0);
    if clscope_names::is_implicit_barrier(file.map(|file| file.name.as_str()), &out.draft.function.name) {
        return Ok(out.apply_number(BinaryOp::Or, flags, CLK_GLOBAL_MEM_FENCE));
    }
    Ok(flags)
}

pub(super) fn words(values: &Translator<'_, '_>, operands: &[ValueId]) -> Result<Vec<Argument>> {
    operands.iter().map(|&operand| library::unsigned(values, operand)).collect()
}

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    let word = |position| instruction.word(position);
    let (name, operands) = match op {
        Op::ControlBarrier => {
            let (scope, flags) = (execution_scope(values, word(0)?)?, barrier_flags(values, word(2)?)?);
            let is_own_scope = known(values, word(0)?)? == known(values, word(1)?)?;
            match scope {
                ExecutionScope::WorkGroup if is_own_scope => ("barrier", vec![flags]),
                ExecutionScope::WorkGroup => {
                    ("work_group_barrier", vec![flags, memory_scope(values, word(1)?)?])
                }
                ExecutionScope::SubGroup => {
                    ("sub_group_barrier", vec![flags, memory_scope(values, word(1)?)?])
                }
            }
        }
        Op::MemoryBarrier => {
            // llvm-spirv names no memory in the fences that clang's own atomic functions give.
            let is_of_clang = known(values, word(0)?)? == Some(Scope::CrossDevice as u64)
                && known(values, word(1)?)?.is_some_and(|bits| bits & !ORDER_BITS == 0);
            let flags = if is_of_clang {
                values.out.draft.number(I32, BOTH_MEMORIES)
            } else {
                fence_flags(values, word(1)?)?
            };
            match legacy_fence(values, word(0)?, word(1)?)? {
                Some(name) => (name, vec![flags]),
                None => (
                    "atomic_work_item_fence",
                    vec![flags, memory_order(values, word(1)?)?, memory_scope(values, word(0)?)?],
                ),
            }
        }
        _ => return Ok(None),
    };
    library::call(values, name, &words(values, &operands)?, None).map(|_| Some(Value::Nothing))
}

/// The function of OpenCL 1.x that llvm-spirv writes with these operands.
fn legacy_fence(values: &mut Translator<'_, '_>, scope: Id, semantics: Id) -> Result<Option<&'static str>> {
    if !values.index().has_opencl_c_builtins() || known(values, scope)? != Some(Scope::Workgroup as u64) {
        return Ok(None);
    }
    Ok(
        match known(values, semantics)?
            .map(|bits| MemorySemantics::from_bits_retain((bits & ORDER_BITS) as u32))
        {
            Some(MemorySemantics::ACQUIRE_RELEASE) => Some("mem_fence"),
            Some(MemorySemantics::ACQUIRE) => Some("read_mem_fence"),
            Some(MemorySemantics::RELEASE) => Some("write_mem_fence"),
            _ => None,
        },
    )
}
