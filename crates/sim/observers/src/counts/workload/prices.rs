//! What one operation costs by itself: the operations that it counts as, and the instructions that it takes.
//!
//! The numbers of instructions are round figures for a GPU, on which a `float` multiply-add is one.

use clscope_ir::builtin::{Geometric, Math, Operation};
use clscope_ir::{
    BinaryOp, Builtin, CastOp, Constant, Function, Instruction, Module, Op, Scalar, Type, ValueId,
};
use clscope_workload::Work;

/// An integer division by a number that the compiler does not know.
const DIVISION: f64 = 20.0;
pub const DIVISION_BY_CONSTANT: f64 = 3.0;
const FLOAT_DIVISION: f64 = 8.0;
/// A function that the hardware approximates, such as `native_exp`.
const NATIVE_FUNCTION: f64 = 4.0;
const LIBRARY_FUNCTION: f64 = 20.0;
/// A division or a function needs this many times the steps to reach the precision of a `double`.
const MORE_STEPS_FOR_DOUBLE: f64 = 2.0;
/// An access takes a place in the queue of the memory unit too.
pub const ACCESS: f64 = 2.0;
const BARRIER: f64 = 2.0;

/// The cost of `instruction` for one work-item, without that of its accesses to memory.
pub fn of(module: &Module, function: &Function, instruction: &Instruction) -> Work {
    let Some(result) = instruction.result.map(|value| function.type_of(value)) else {
        let is_barrier = matches!(instruction.op, Op::CallBuiltin(builtin, _)
            if module.builtins[builtin].properties().convergence.is_some());
        return other(if is_barrier { BARRIER } else { 0.0 });
    };
    let width = f64::from(result.width);
    match instruction.op {
        Op::Binary { op: BinaryOp::FDiv, .. } => float(result, 1.0, FLOAT_DIVISION),
        Op::Binary { .. } if result.scalar.is_float() => float(result, 1.0, 1.0),
        Op::Binary {
            op: BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem, right, ..
        } => integer(result, division(function, right)),
        Op::Binary { .. } => integer(result, 1.0),
        Op::MulAdd(_) => float(result, 2.0, 1.0),
        Op::CompareFloat(_, left, _) => float(function.type_of(left), 0.0, 1.0),
        Op::CompareInt(..) | Op::Select { .. } | Op::Extract { .. } | Op::Insert { .. } => other(width),
        Op::Offset { index: Some(_), .. } => other(1.0),
        Op::Cast(CastOp::Bitcast, _) => Work::default(),
        Op::Cast(_, value) => conversion(function.type_of(value), result),
        Op::CallBuiltin(builtin, ref arguments) => {
            let operand = arguments.first().map_or(result, |&value| function.type_of(value));
            of_builtin(&module.builtins[builtin], operand, result)
        }
        _ => Work::default(),
    }
}

/// Whether `work` is that of an integer division by a number that the compiler does not know.
pub fn is_division(work: &Work) -> bool {
    work.integer_operations > 0.0 && work.issues >= DIVISION * work.integer_operations
}

fn division(function: &Function, divisor: ValueId) -> f64 {
    match function.values[divisor].constant {
        Some(Constant::Bits(bits)) if bits.is_power_of_two() => 1.0,
        Some(_) => DIVISION_BY_CONSTANT,
        None => DIVISION,
    }
}

fn of_builtin(builtin: &Builtin, operand: Type, result: Type) -> Work {
    let is_approximate = ["native_", "half_", "fast_"].iter().any(|prefix| builtin.name.starts_with(prefix));
    let root = if is_approximate { NATIVE_FUNCTION } else { FLOAT_DIVISION };
    match builtin.operation() {
        Operation::Math(Math::Fma | Math::Mad) => float(result, 2.0, 1.0),
        Operation::Math(Math::Mix) => float(result, 3.0, 2.0),
        Operation::Math(Math::Fabs | Math::Copysign | Math::Sign) => other(result.width.into()),
        Operation::Math(
            Math::Fmax | Math::Fmin | Math::Step | Math::Degrees | Math::Radians | Math::Fdim,
        ) => float(result, 1.0, 1.0),
        Operation::Math(Math::Ceil | Math::Floor | Math::Rint | Math::Round | Math::Trunc | Math::Fract) => {
            float(result, 1.0, 2.0)
        }
        Operation::Math(Math::Rsqrt) => float(result, 1.0, NATIVE_FUNCTION),
        Operation::Math(Math::Sqrt | Math::Exp | Math::Exp2) => float(result, 1.0, root),
        Operation::Math(_) if is_approximate => float(result, 1.0, NATIVE_FUNCTION),
        Operation::Math(_) => float(operand, 1.0, LIBRARY_FUNCTION),
        Operation::Geometric(Geometric::Dot) => float(operand, 2.0, 1.0),
        Operation::Geometric(Geometric::Cross) => float(operand, 3.0, 2.0),
        Operation::Geometric(_) => float(operand, 3.0, 2.0 + root / f64::from(operand.width)),
        Operation::Common(_) | Operation::Relational(_) if operand.scalar.is_float() => {
            float(operand, 0.0, 1.0)
        }
        Operation::Common(_) | Operation::IntegerFn(_) | Operation::IntegerDot(_) => integer(result, 1.0),
        Operation::Convert(_) => conversion(operand, result),
        Operation::Query(_) | Operation::ImageQuery(_) | Operation::VectorMemory(_) => Work::default(),
        _ => other(result.width.into()),
    }
}

/// So many operations and instructions for each component of `ty`.
fn float(ty: Type, operations: f64, instructions: f64) -> Work {
    let [flops, issues] = [operations, instructions].map(|each| each * f64::from(ty.width));
    let steps = if instructions >= NATIVE_FUNCTION { MORE_STEPS_FOR_DOUBLE } else { 1.0 };
    match ty.scalar {
        Scalar::F64 => Work { flops, double_flops: flops, double_issues: issues * steps, ..Work::default() },
        _ => Work { flops, issues, ..Work::default() },
    }
}

fn integer(ty: Type, instructions: f64) -> Work {
    Work { integer_operations: ty.width.into(), ..other(instructions * f64::from(ty.width)) }
}

fn conversion(from: Type, to: Type) -> Work {
    match (from.scalar, to.scalar) {
        (from, to) if from == to => Work::default(),
        (Scalar::F64, _) | (_, Scalar::F64) => Work { conversions: to.width.into(), ..Work::default() },
        (from, into) if from.is_float() || into.is_float() => other(2.0 * f64::from(to.width)),
        _ => Work::default(),
    }
}

fn other(issues: f64) -> Work {
    Work { issues, ..Work::default() }
}
