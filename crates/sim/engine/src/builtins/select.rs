//! The functions that only choose among their operands: `select`, `any`, `all` and the shuffles.
//!
//! They are built so that an undefined component that is not chosen has no effect.

use clscope_builtins::{Integer, Scalar};

use super::loops::with_unsigned;
use super::{Call, Lowered, Unknown, convert, ir_scalar, require};
use crate::emit::{Emit, Slot};
use crate::lane_op::{LaneOp, Spread};

/// One component of `select`. In a vector only the top bit of the condition counts.
pub(super) fn component(
    emit: &mut dyn Emit,
    bits: u32,
    vector: bool,
    [condition, if_set, if_clear]: [Slot; 3],
) -> Slot {
    let condition = if vector { emit.apply(&top_bit(bits), &[condition]) } else { condition };
    emit.apply(&choice(bits), &[condition, if_set, if_clear])
}

pub(super) fn any_or_all(emit: &mut dyn Emit, call: Call) -> Lowered {
    let ([vector], Scalar::Int(integer)) = (call.arguments, call.component(0)?) else { return Err(Unknown) };
    let combine = if call.name() == "all" { and(integer.bits) } else { or(integer.bits) };
    let combined =
        vector.slots[1..].iter().fold(vector.slots[0], |so_far, &slot| emit.apply(&combine, &[so_far, slot]));
    let truth = emit.apply(&top_bit(integer.bits), &[combined]);
    let result = convert::resize(emit, integer, Integer { bits: 32, signed: true }, truth);
    call.returning(Scalar::INT, [result])
}

/// Each component of the result is a tree of choices, one level for each bit of its index.
pub(super) fn shuffle(emit: &mut dyn Emit, call: Call) -> Lowered {
    let [sources @ .., mask] = call.arguments else { return Err(Unknown) };
    let scalar = call.component(0)?;
    let bits = scalar.bits();
    let components: Vec<Slot> = sources.iter().flat_map(|source| source.slots.iter().copied()).collect();
    require(components.len().is_power_of_two() && components.len() <= 32)?;
    require(call.arguments.iter().all(|operand| operand.ty.scalar.bits() == bits))?;

    let (and, choice) = (and(bits), choice(bits));
    let mut result = Vec::new();
    for &index in &mask.slots {
        let mut candidates = components.clone();
        for level in 0..components.len().ilog2() {
            let bit = emit.constant(ir_scalar(scalar), 1 << level);
            let odd = emit.apply(&and, &[index, bit]);
            candidates =
                candidates.chunks(2).map(|pair| emit.apply(&choice, &[odd, pair[1], pair[0]])).collect();
        }
        result.push(candidates[0]);
    }
    call.returning(scalar, result)
}

fn choice(bits: u32) -> LaneOp {
    with_unsigned!(bits, T => LaneOp::ternary(|condition: T, x: T, y: T| if condition != 0 { x } else { y }))
        .spreading(Spread::Choice)
}

fn top_bit(bits: u32) -> LaneOp {
    with_unsigned!(bits, T => LaneOp::unary(|x: T| x >> (T::BITS - 1))).spreading(Spread::Moved)
}

fn and(bits: u32) -> LaneOp {
    with_unsigned!(bits, T => LaneOp::binary(|x: T, y: T| x & y)).spreading(Spread::Masking)
}

pub(super) fn or(bits: u32) -> LaneOp {
    with_unsigned!(bits, T => LaneOp::binary(|x: T, y: T| x | y)).spreading(Spread::Masking)
}
