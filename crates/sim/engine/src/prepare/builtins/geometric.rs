//! The geometric functions. `half` is computed in `float`, and the `fast_` forms at full precision.

use clscope_builtins::Scalar;
use clscope_ir::builtin::Geometric;
use clscope_ir::{BinaryOp, FloatMode, Type};

use super::call::{Call, Expanded, NoOverload, require};
use super::convert;
use crate::prepare::builder::Builder;
use crate::prepare::code::ItemFunction;
use crate::prepare::draft::{Operand, Slot};
use crate::prepare::opcode::Opcode;

pub(super) fn expand(builder: &mut Builder, call: Call, function: Geometric) -> Expanded {
    let scalar @ Scalar::Float(_) = call.component(0)? else { return Err(NoOverload) };
    let ty = call.arguments[0].ty;
    require(ty.width <= 4 && call.arguments.iter().all(|operand| operand.ty == ty))?;

    // A device may round each step of these two to `half`, and may add a dot product's terms in any order.
    let has_own_steps = builder.is_perturbed && matches!(function, Geometric::Dot | Geometric::Cross);
    if has_own_steps {
        builder.float_mode |= FloatMode::REASSOCIATE;
    }
    let working = if scalar == Scalar::HALF && !has_own_steps { Scalar::FLOAT } else { scalar };
    let widen = |operand: &Operand| -> Vec<_> {
        operand.slots.iter().map(|&slot| convert::cast(builder, scalar, working, slot)).collect()
    };
    let vectors: Vec<_> = call.arguments.iter().map(widen).collect();
    let mut algebra = Algebra { builder, call, scalar: working };
    let slots = match (function, &vectors[..]) {
        (Geometric::Dot, [p, q]) => vec![algebra.dot(p, q)],
        (Geometric::Cross, [p, q]) if ty.width >= 3 => algebra.cross(p, q),
        (Geometric::Length, [p]) => algebra.length(p),
        (Geometric::Distance, [p, q]) => {
            let difference: Vec<_> =
                p.iter().zip(q).map(|(&p, &q)| algebra.apply(BinaryOp::FSub, p, q)).collect();
            algebra.length(&difference)
        }
        (Geometric::Normalize, [p]) => algebra.normalize(p),
        _ => return Err(NoOverload),
    };
    call.returning(scalar, slots.into_iter().map(|slot| convert::cast(builder, working, scalar, slot)))
}

/// Emits arithmetic on vectors of `float` or of `double`.
struct Algebra<'a> {
    builder: &'a mut Builder,
    call: Call<'a>,
    scalar: Scalar,
}

impl Algebra<'_> {
    fn apply(&mut self, op: BinaryOp, x: Slot, y: Slot) -> Slot {
        self.builder.compute(Opcode::Float(op, self.scalar.to_ir()), &[x, y])
    }

    fn dot(&mut self, p: &[Slot], q: &[Slot]) -> Slot {
        let (first, mul_add) = (self.apply(BinaryOp::FMul, p[0], q[0]), Opcode::MulAdd(self.scalar.to_ir()));
        (1..p.len()).fold(first, |sum, index| self.builder.compute(mul_add, &[p[index], q[index], sum]))
    }

    /// Nothing is fused here, so that parallel vectors give exactly zero. The operands' `w` is not used.
    fn cross(&mut self, p: &[Slot], q: &[Slot]) -> Vec<Slot> {
        let mut result = Vec::new();
        for (i, j) in [(1, 2), (2, 0), (0, 1)] {
            let forward = self.apply(BinaryOp::FMul, p[i], q[j]);
            let backward = self.apply(BinaryOp::FMul, p[j], q[i]);
            result.push(self.apply(BinaryOp::FSub, forward, backward));
        }
        result.resize(p.len(), self.builder.constant(self.scalar.to_ir(), 0));
        result
    }

    fn length(&mut self, p: &[Slot]) -> Vec<Slot> {
        if self.scalar == Scalar::DOUBLE {
            return self.of_doubles(ItemFunction::Length, p, 1);
        }
        let length = self.wide_length(p);
        vec![convert::cast(self.builder, Scalar::DOUBLE, Scalar::FLOAT, length)]
    }

    fn normalize(&mut self, p: &[Slot]) -> Vec<Slot> {
        if self.scalar == Scalar::DOUBLE {
            return self.of_doubles(ItemFunction::Normalize, p, p.len());
        }
        let length = self.wide_length(p);
        p.iter().map(|&component| self.builder.compute(Opcode::Normalize, &[component, length])).collect()
    }

    /// The length of a `float` vector, as a `double`, in which the squares cannot overflow.
    fn wide_length(&mut self, p: &[Slot]) -> Slot {
        let zero = self.builder.long(0);
        let sum = p.iter().fold(zero, |sum, &x| self.builder.compute(Opcode::AddSquare, &[sum, x]));
        self.builder.compute(Opcode::RootOfSquares(self.call.builtin.function), &[sum])
    }

    /// A function of a whole `double` vector, whose result has `width` components.
    fn of_doubles(&mut self, function: ItemFunction, p: &[Slot], width: usize) -> Vec<Slot> {
        let operand = Operand::new(self.scalar.to_ir(), p.iter().copied());
        let ty = Type { width: width as u8, ..operand.ty };
        let result = self.call.per_item(self.builder, function, &[operand], Some(ty));
        result.into_iter().flat_map(|result| result.slots).collect()
    }
}
