//! The functions that work on each component by itself: math, integer, common, relational, conversions.

use clscope_builtins::math::full_precision_name;
use clscope_builtins::{Conversion, Elementwise, Integer, Scalar};
use clscope_ir::ArgType;

use super::{Call, Lowered, Unknown, convert, ir_scalar, loops, require, select, shortcut};
use crate::emit::{Emit, Operand, Slot};
use crate::lane_op::LaneOp;

pub(super) fn lower(emit: &mut dyn Emit, call: Call) -> Lowered {
    // These two exist only behind `native_` and `half_`.
    require(!matches!(call.name(), "divide" | "recip"))?;
    let name = full_precision_name(call.name());
    let (operands, pointer) = match (call.builtin.parameters.last(), call.arguments) {
        (Some(ArgType::Pointer(..)), [operands @ .., pointer]) => (operands, Some(pointer)),
        _ => (call.arguments, None),
    };
    let types = (0..operands.len()).map(|index| call.component(index)).collect::<Result<Vec<_>, _>>()?;
    let width = operands.iter().map(|operand| operand.ty.width).max().ok_or(Unknown)?;
    require(operands.iter().all(|operand| operand.ty.width == width || operand.ty.width == 1))?;
    let function = Elementwise::find(name, &types, width > 1).ok_or(Unknown)?;

    if let Some(pointer) = pointer {
        let second = Elementwise::find_stored(name, &types).ok_or(Unknown)?;
        let op = if name == "sincos" { lane_op("cos", &types, second) } else { general(&types, second) };
        let slots = for_each_component(operands, width, |slots| emit.apply(&op, slots));
        let value = Operand::new(ir_scalar(second.result()), slots);
        emit.store(pointer, &value, value.ty.size().next_power_of_two());
    }

    let op = lane_op(name, &types, function);
    let conversion = Conversion::from_name(name, types[0]);
    let uniform_type = types.iter().all(|&scalar| scalar == types[0]);
    let same_size = types.iter().all(|scalar| scalar.bits() == types[0].bits());
    let slots = for_each_component(operands, width, |slots| match (name, conversion, types[0], slots) {
        (_, Some(conversion), _, &[x]) => convert::apply(emit, conversion, x),
        ("select", _, scalar, &[x, y, condition]) if same_size => {
            select::component(emit, scalar.bits(), width > 1, [condition, y, x])
        }
        ("clamp", _, Scalar::Int(integer), &[x, least, greatest]) if uniform_type => {
            let raised = emit.apply(&loops::greater(integer), &[x, least]);
            emit.apply(&loops::lesser(integer), &[raised, greatest])
        }
        ("upsample", _, Scalar::Int(integer), &[high, low]) if same_size => {
            upsample(emit, integer, high, low)
        }
        _ => emit.apply(&op, slots),
    });
    call.returning(function.result(), slots)
}

/// Calls `compute` with the first component of every operand, then the second, and so on.
fn for_each_component(
    operands: &[Operand],
    width: u8,
    mut compute: impl FnMut(&[Slot]) -> Slot,
) -> Vec<Slot> {
    let slots_at = |index| operands.iter().map(|operand| operand.component(index)).collect::<Vec<_>>();
    (0..usize::from(width)).map(|index| compute(&slots_at(index))).collect()
}

/// The quickest way to run `function`, which is called `name`.
fn lane_op(name: &str, types: &[Scalar], function: Elementwise) -> LaneOp {
    let quick = match types[0] {
        first if types.iter().any(|&scalar| scalar != first) => None,
        Scalar::FLOAT if let Some(partial) = loops::find_shortcut(name) => {
            Some(shortcut::completed(partial, function))
        }
        scalar => loops::find(name, scalar),
    };
    quick.unwrap_or_else(|| general(types, function))
}

/// `function`, called for one lane at a time.
pub(super) fn general(types: &[Scalar], function: Elementwise) -> LaneOp {
    let sizes: Vec<_> = types.iter().map(|scalar| scalar.bits()).collect();
    LaneOp::each(&sizes, function.result().bits(), move |x, y, z| function.evaluate([x, y, z]))
}

/// `upsample` as a shift and an or, so that each half keeps its own definedness.
fn upsample(emit: &mut dyn Emit, integer: Integer, high: Slot, low: Slot) -> Slot {
    let narrow = Integer { signed: false, ..integer };
    let wide = Integer { bits: 2 * narrow.bits, ..narrow };
    let [high, low] = [high, low].map(|half| convert::resize(emit, narrow, wide, half));
    // The high half's upper bits are zero, so rotating it shifts it.
    let count = emit.constant(ir_scalar(Scalar::Int(wide)), narrow.bits.into());
    let shifted = emit.apply(&loops::rotate(wide.bits), &[high, count]);
    emit.apply(&select::or(wide.bits), &[shifted, low])
}
