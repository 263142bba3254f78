//! The operations that work-group and sub-group reductions and scans combine values with.

use crate::Scalar;
use crate::math::{fmax, fmin};

/// The last part of a name such as `work_group_reduce_add`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
    LogicalAnd,
    LogicalOr,
    LogicalXor,
}

/// An associative operation on one type.
#[derive(Clone, Copy, Debug)]
pub struct Combiner {
    operator: Operator,
    scalar: Scalar,
}

impl Combiner {
    /// The operation that a collective's name ends in, such as `add` or `logical_or`.
    pub fn find(name: &str, scalar: Scalar) -> Option<Self> {
        let operator = match (name, scalar) {
            ("add", _) => Operator::Add,
            ("mul", _) => Operator::Mul,
            ("min", _) => Operator::Min,
            ("max", _) => Operator::Max,
            ("and", Scalar::Int(_)) => Operator::And,
            ("or", Scalar::Int(_)) => Operator::Or,
            ("xor", Scalar::Int(_)) => Operator::Xor,
            ("logical_and", Scalar::Int(_)) => Operator::LogicalAnd,
            ("logical_or", Scalar::Int(_)) => Operator::LogicalOr,
            ("logical_xor", Scalar::Int(_)) => Operator::LogicalXor,
            _ => return None,
        };
        Some(Self { operator, scalar })
    }

    /// The combination of no values, which an exclusive scan gives its first work-item.
    pub fn identity(self) -> u64 {
        match (self.operator, self.scalar) {
            (Operator::Mul | Operator::LogicalAnd, scalar) => scalar.encode_real(1.0),
            (Operator::And, scalar) => scalar.mask(),
            (Operator::Min, Scalar::Int(integer)) => integer.wrap(integer.max()),
            (Operator::Max, Scalar::Int(integer)) => integer.wrap(integer.min()),
            (Operator::Min, Scalar::Float(precision)) => precision.encode(f64::INFINITY),
            (Operator::Max, Scalar::Float(precision)) => precision.encode(f64::NEG_INFINITY),
            _ => 0,
        }
    }

    /// Adds `value` to the combination of the values before it, if there were any.
    pub fn accumulate(self, before: Option<u64>, value: u64) -> u64 {
        match (before, self.scalar) {
            (None, Scalar::Float(_)) => value,
            (Some(before), Scalar::Float(precision)) => {
                let (x, y) = (precision.decode(before), precision.decode(value));
                precision.encode(match self.operator {
                    Operator::Min => fmin(x, y),
                    Operator::Max => fmax(x, y),
                    Operator::Mul => x * y,
                    _ => x + y,
                })
            }
            (before, Scalar::Int(integer)) => {
                let (x, y) =
                    (integer.decode(before.unwrap_or_else(|| self.identity())), integer.decode(value));
                integer.wrap(match self.operator {
                    Operator::Add => x + y,
                    Operator::Mul => x.wrapping_mul(y),
                    Operator::Min => x.min(y),
                    Operator::Max => x.max(y),
                    Operator::And => x & y,
                    Operator::Or => x | y,
                    Operator::Xor => x ^ y,
                    Operator::LogicalAnd => (x != 0 && y != 0).into(),
                    Operator::LogicalOr => (x != 0 || y != 0).into(),
                    Operator::LogicalXor => ((x != 0) != (y != 0)).into(),
                })
            }
        }
    }
}
