//! Every comparison of floats, written with the four that the IR has.

use clscope_ir::{BinaryOp, FloatPredicate, ValueId};

use crate::builder::FunctionBuilder;

/// What a comparison asks of two numbers.
#[derive(Clone, Copy)]
pub(crate) enum Relation {
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// It holds for any two numbers.
    Any,
    /// It holds for no two numbers.
    None,
}

/// What a comparison gives if an operand is a NaN.
#[derive(Clone, Copy)]
pub(crate) enum WithNan {
    Fails,
    Holds,
}

pub(crate) fn compare(
    out: &mut FunctionBuilder<'_>,
    relation: Relation,
    with_nan: WithNan,
    [a, b]: [ValueId; 2],
) -> ValueId {
    let opposite = match (with_nan, relation) {
        (WithNan::Fails, _) => return compare_ordered(out, relation, a, b),
        (_, Relation::Unequal) => return out.compare_float(FloatPredicate::Ne, a, b),
        (_, Relation::Equal) => Relation::Unequal,
        (_, Relation::Less) => Relation::GreaterOrEqual,
        (_, Relation::LessOrEqual) => Relation::Greater,
        (_, Relation::Greater) => Relation::LessOrEqual,
        (_, Relation::GreaterOrEqual) => Relation::Less,
        (_, Relation::Any) => Relation::None,
        (_, Relation::None) => Relation::Any,
    };
    let opposite = compare_ordered(out, opposite, a, b);
    out.apply_number(BinaryOp::Xor, opposite, 1)
}

fn compare_ordered(out: &mut FunctionBuilder<'_>, relation: Relation, a: ValueId, b: ValueId) -> ValueId {
    let mut either_way = |less| {
        let (below, above) = (out.compare_float(less, a, b), out.compare_float(less, b, a));
        out.apply(BinaryOp::Or, below, above)
    };
    match relation {
        Relation::Unequal => either_way(FloatPredicate::Lt),
        Relation::Any => either_way(FloatPredicate::Le),
        Relation::Equal => out.compare_float(FloatPredicate::Eq, a, b),
        Relation::Less => out.compare_float(FloatPredicate::Lt, a, b),
        Relation::LessOrEqual => out.compare_float(FloatPredicate::Le, a, b),
        Relation::Greater => out.compare_float(FloatPredicate::Lt, b, a),
        Relation::GreaterOrEqual => out.compare_float(FloatPredicate::Le, b, a),
        Relation::None => out.compare_float(FloatPredicate::Lt, a, a),
    }
}
