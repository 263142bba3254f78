//! Finds integer arithmetic that has no defined result.
//!
//! An operation that can fault computes a flag beside each result, in the same vector loop, so this check needs
//! no state. For example, `side * side` is reported if `side` is an `int` of 65,536. A lane with an undefined
//! operand is left to the check of definedness.
//!
//! An overflow in a vector or in optimised code is left to the check of results, which reports it only if the result
//! is used.

use clscope_findings::{Arithmetic, Detail};

use super::reporter::Reporter;
use crate::lanes::bits::sign_extend;
use crate::lanes::op::LaneOp;
use crate::lanes::{Fault, Mask};

pub(crate) fn report_fault(reporter: &mut Reporter<'_>, op: &LaneOp, fault: Fault) {
    let (true, Some(operator)) = (reporter.plan.checks.arithmetic, op.operator()) else { return };
    let bits = u32::from(op.operand_bits()[0]);
    let [left, right] = fault.operands.map(|operand| sign_extend(operand, bits));
    let arithmetic = match operator {
        b'/' | b'%' if right == 0 => Arithmetic::DivisionByZero,
        _ => Arithmetic::Overflow { operator: operator.into(), left, right, bits },
    };
    reporter.report_times(fault.lane, fault.count.into(), Detail::Arithmetic(arithmetic));
}

/// Reports that lanes have reached a constant expression which the compiler found to have no value.
pub(crate) fn report_constant(reporter: &mut Reporter<'_>, lanes: Mask) {
    if reporter.plan.checks.arithmetic {
        reporter.report(lanes, Detail::Arithmetic(Arithmetic::Constant));
    }
}
