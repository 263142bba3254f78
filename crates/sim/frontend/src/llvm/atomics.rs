//! clang's own atomics (`__sync_*`, `__atomic_*` and `__c11_atomic_*`), as calls of OpenCL's `atomic_*_explicit`.

use clscope_ir::{ArgType, CastOp, Instruction, IntPredicate, Numeric, Op, Scalar, Type, ValueId};

use super::syntax::Atomic;
use crate::builder::{FunctionBuilder, I32, I64, Result, malformed, unsupported};
use crate::lowering::lowered::Lowered;

const UINT: ArgType = ArgType::Number(Numeric::UInt, 1);

/// `memory_scope_work_item` and `memory_scope_device`.
const WORK_ITEM: u64 = 0;
const DEVICE: u64 = 2;

/// `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`.
const LOCAL_AND_GLOBAL: u64 = 3;

fn memory_order(name: &str) -> Result<u64> {
    Ok(match name {
        "unordered" | "monotonic" => 0,
        "acquire" => 2,
        "release" => 3,
        "acq_rel" => 4,
        "seq_cst" => 5,
        _ => return malformed(format_args!("the memory order `{name}`")),
    })
}

fn memory_scope(name: &str) -> Result<u64> {
    Ok(match name {
        "singlethread" => WORK_ITEM,
        "workgroup" => 1,
        "" | "device" => DEVICE,
        "subgroup" => 4,
        _ => return unsupported(format_args!("the memory scope `{name}`")),
    })
}

/// A function of the C library's that older clangs call instead, such as `__atomic_fetch_add_4`.
pub(super) struct LibraryAtomic<'a> {
    operation: &'a str,
    ty: Type,
    has_scope: bool,
}

impl<'a> LibraryAtomic<'a> {
    pub fn named(symbol: &'a str) -> Option<Self> {
        let scoped = symbol.strip_prefix("__opencl_atomic_");
        let (operation, size) = scoped.or(symbol.strip_prefix("__atomic_"))?.rsplit_once('_')?;
        let ty = [("4", I32), ("8", I64)].into_iter().find(|known| known.0 == size)?.1;
        Some(Self { operation: operation.trim_start_matches("fetch_"), ty, has_scope: scoped.is_some() })
    }
}

/// Translates an atomic instruction or a fence.
pub(super) fn instruction(
    out: &mut FunctionBuilder<'_>,
    atomic: &Atomic<'_>,
    operands: &[Lowered],
) -> Result<Option<Lowered>> {
    let scope = memory_scope(atomic.scope)?;
    let numbers = atomic.orders.iter().map(|order| memory_order(order)).chain([Ok(scope)]);
    let semantics = numbers.map(|number| Ok(out.draft.number(I32, number?))).collect::<Result<Vec<_>>>()?;
    let Some((pointer, values)) = operands.split_first() else {
        // A fence for one work-item only keeps an optimiser from moving accesses.
        if scope != WORK_ITEM {
            let arguments = [&[out.draft.number(I32, LOCAL_AND_GLOBAL)], &semantics[..]].concat();
            call_builtin(out, "atomic_work_item_fence", vec![UINT; 3], None, arguments)?;
        }
        return Ok(None);
    };
    let mut values = values.iter().map(|operand| operand.value).collect::<Vec<_>>();
    let ty = atomic.ty.value()?;
    let ("cmpxchg", &[expected, _]) = (atomic.name, &values[..]) else {
        return Ok(atomic_call(out, atomic.name, ty, pointer, &values, &semantics)?.map(Lowered::from));
    };
    // OpenCL's function takes the expected value in a variable, and leaves the old one there.
    let (variable, align) = (out.private_variable(ty.size().into(), ty.size(), Some(ty)), ty.size());
    out.effect(Op::Store { pointer: variable, value: expected, align, volatile: false });
    values[0] = variable;
    atomic_call(out, "compare_exchange", ty, pointer, &values, &semantics)?;
    let old = out.emit(ty, Op::Load { pointer: variable, align, volatile: false });
    Ok(Some(Lowered { flag: Some(out.compare_int(IntPredicate::Eq, old, expected)), ..old.into() }))
}

pub(super) fn library_call(
    out: &mut FunctionBuilder<'_>,
    function: LibraryAtomic<'_>,
    arguments: &[Lowered],
) -> Result<Option<Lowered>> {
    let Some((pointer, rest)) = arguments.split_first() else {
        return malformed("an atomic of nothing");
    };
    let mut rest = rest.iter().map(|argument| argument.value).collect::<Vec<_>>();
    if !function.has_scope {
        rest.push(out.draft.number(I32, DEVICE));
    }
    let orders = if function.operation == "compare_exchange" { 2 } else { 1 };
    let (values, semantics) = rest.split_at(rest.len().saturating_sub(orders + 1));
    let result = atomic_call(out, function.operation, function.ty, pointer, values, semantics)?;
    Ok(result.map(Lowered::from))
}

/// `semantics` is the order, for a compare-exchange the order on failure, and the scope.
fn atomic_call(
    out: &mut FunctionBuilder<'_>,
    operation: &str,
    ty: Type,
    pointer: &Lowered,
    values: &[ValueId],
    semantics: &[ValueId],
) -> Result<Option<ValueId>> {
    let (name, result) = match operation {
        "load" | "exchange" => (operation.to_owned(), Some(ty)),
        "store" => (operation.to_owned(), None),
        "xchg" => ("exchange".to_owned(), Some(ty)),
        "compare_exchange" => ("compare_exchange_strong".to_owned(), Some(Type::scalar(Scalar::Bool))),
        "add" | "sub" | "and" | "or" | "xor" | "min" | "max" => (format!("fetch_{operation}"), Some(ty)),
        "umin" | "umax" | "fadd" | "fsub" | "fmin" | "fmax" => {
            (format!("fetch_{}", &operation[1..]), Some(ty))
        }
        _ => return unsupported(format_args!("the atomic operation `{operation}`")),
    };
    let suits = |n: &Numeric| {
        Type::scalar(n.scalar()) == ty && n.size() >= 4 && !(n.is_signed() && operation.starts_with('u'))
    };
    let Some(numeric) = Numeric::ALL.into_iter().find(suits) else {
        return unsupported(format_args!("atomic operations on {ty}"));
    };
    let object = atomic_object(out, pointer);
    let arguments = [&[object], values, semantics].concat();
    let mut parameters = Vec::new();
    for (position, &argument) in arguments[..=values.len()].iter().enumerate() {
        let ty = if position == 0 { ArgType::Atomic(numeric) } else { ArgType::Number(numeric, 1) };
        parameters.push(match out.draft.ty(argument).space() {
            Some(space) => ArgType::Pointer(space, Box::new(ty)),
            None => ty,
        });
    }
    parameters.resize(arguments.len(), UINT);
    call_builtin(out, &format!("atomic_{name}_explicit"), parameters, result, arguments)
}

/// The checked address. For `__sync_lock_release`, older clangs wrongly cast it to a private one first.
fn atomic_object(out: &mut FunctionBuilder<'_>, pointer: &Lowered) -> ValueId {
    let mut address = pointer.clone();
    if let Some(&Instruction { result, op: Op::Cast(CastOp::AddressSpace, uncast), .. }) =
        out.instructions().last()
        && result == Some(address.value)
    {
        address.value = uncast;
    }
    address.checked(out)
}

fn call_builtin(
    out: &mut FunctionBuilder<'_>,
    name: &str,
    parameters: Vec<ArgType>,
    result: Option<Type>,
    arguments: Vec<ValueId>,
) -> Result<Option<ValueId>> {
    let callee = out.parent.builtin(name, &parameters, result)?;
    Ok(out.call(result, Op::CallBuiltin(callee, arguments.into())))
}
