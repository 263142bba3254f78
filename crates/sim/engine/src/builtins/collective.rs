//! The work-group and sub-group collectives: votes, broadcasts, reductions and scans.

use clscope_builtins::Scalar;
use clscope_builtins::collective::Combiner;

use super::{Call, Lowered, Unknown, convert, ir_scalar, require};
use crate::emit::{Among, CollectiveBody, Datum, Emit, Operand};

pub(super) fn lower(emit: &mut dyn Emit, call: Call) -> Lowered {
    let (among, operation) = match call.name().split_once("_group_") {
        Some(("work", operation)) => (Among::WorkGroup, operation),
        Some(("sub", operation)) => (Among::SubGroup, operation),
        _ => return Err(Unknown),
    };
    let scalar = call.component(0)?;
    let result = call.result(scalar)?;
    require(result == call.arguments[0].ty)?;
    if operation == "broadcast" {
        return broadcast(emit, call, among);
    }
    require(call.arguments.len() == 1 && result.width == 1)?;
    let combiner = |prefix| Combiner::find(operation.strip_prefix(prefix)?, scalar);
    let body = match operation {
        "any" => vote(true),
        "all" => vote(false),
        _ if let Some(combiner) = combiner("reduce_") => reduce(combiner),
        _ if let Some(combiner) = combiner("scan_inclusive_") => scan(combiner, true),
        _ if let Some(combiner) = combiner("scan_exclusive_") => scan(combiner, false),
        _ => return Err(Unknown),
    };
    Ok(Some(emit.collective(among, call.arguments, &[], result, body)))
}

/// `any` or `all`: one member whose predicate is surely `decisive` settles it, whatever the others pass.
fn vote(decisive: bool) -> CollectiveBody {
    Box::new(move |columns, results| {
        let predicates = &columns[0];
        let is_sure =
            |predicate: &Datum| predicate.undefined == 0 || predicate.bits & !predicate.undefined != 0;
        let mut deciding = predicates.iter().filter(|predicate| (predicate.bits != 0) == decisive).peekable();
        let outcome = (deciding.peek().is_some() == decisive).into();
        let doubts = predicates.iter().copied().filter(|predicate| !is_sure(predicate));
        results[0].fill(if deciding.any(is_sure) {
            Datum::defined(outcome)
        } else {
            Datum::computed(outcome, doubts)
        });
    })
}

fn combine(combiner: Combiner, first: Datum, second: Datum) -> Datum {
    Datum::computed(combiner.combine(first.bits, second.bits), [first, second])
}

fn reduce(combiner: Combiner) -> CollectiveBody {
    Box::new(move |columns, results| {
        let total = columns[0].iter().copied().reduce(|before, value| combine(combiner, before, value));
        results[0].fill(total.unwrap_or_default());
    })
}

fn scan(combiner: Combiner, inclusive: bool) -> CollectiveBody {
    Box::new(move |columns, results| {
        let mut before = None;
        for (&value, result) in columns[0].iter().zip(&mut results[0]) {
            let including = before.map_or(value, |before| combine(combiner, before, value));
            *result =
                if inclusive { including } else { before.unwrap_or(Datum::defined(combiner.identity())) };
            before = Some(including);
        }
    })
}

/// Passes the value, then the source's id along each axis, then the group's size along all axes but the last.
fn broadcast(emit: &mut dyn Emit, call: Call, among: Among) -> Lowered {
    let value = &call.arguments[0];
    let (width, axes) = (value.slots.len(), call.arguments.len() - 1);
    require((1..=3).contains(&axes))?;
    let mut arguments = vec![value.clone()];
    let size_t = |slot| Operand::new(ir_scalar(Scalar::ULONG), [slot]);
    for (index, id) in call.arguments.iter().enumerate().skip(1) {
        let id = emit.require_defined(id).slots[0];
        arguments.push(size_t(convert::cast(emit, call.component(index)?, Scalar::ULONG, id)));
    }
    arguments.extend((0..axes - 1).map(|axis| size_t(emit.local_size(axis))));

    let body: CollectiveBody = Box::new(move |columns, results| {
        let (ids, sizes) = columns[width..].split_at(axes);
        let last = Some(ids[axes - 1][0].bits);
        let source = ids.iter().zip(sizes).rev().fold(last, |outer, (id, size)| {
            let (id, size) = (id[0].bits, size[0].bits);
            outer?.checked_mul(size)?.checked_add(id).filter(|_| id < size)
        });
        for (column, result) in columns.iter().zip(results) {
            // What a work-item outside the group would give is undefined.
            let chosen = source.and_then(|source| column.get(usize::try_from(source).ok()?));
            result.fill(chosen.copied().unwrap_or(Datum { undefined: !0, ..Datum::default() }));
        }
    });
    let ids: Vec<_> = (1..=axes).collect();
    Ok(Some(emit.collective(among, &arguments, &ids, value.ty, body)))
}
