//! The geometric functions. `half` is computed in `float`.

use clscope_builtins::Scalar;
use clscope_builtins::geometric::{self, Point, single};
use clscope_ir::Type;

use super::{Call, Lowered, Unknown, convert, ir_scalar, loops, require};
use crate::emit::{Datum, Emit, Operand, Slot};
use crate::lane_op::LaneOp;

pub(super) const NAMES: [&str; 8] =
    ["cross", "dot", "distance", "length", "normalize", "fast_distance", "fast_length", "fast_normalize"];

pub(super) fn lower(emit: &mut dyn Emit, call: Call) -> Lowered {
    let scalar @ Scalar::Float(_) = call.component(0)? else { return Err(Unknown) };
    let ty = call.arguments[0].ty;
    require(ty.width <= 4 && call.arguments.iter().all(|operand| operand.ty == ty))?;

    let working = if scalar == Scalar::HALF { Scalar::FLOAT } else { scalar };
    let mut widen = |operand: &Operand| -> Vec<_> {
        operand.slots.iter().map(|&slot| convert::cast(emit, scalar, working, slot)).collect()
    };
    let vectors: Vec<_> = call.arguments.iter().map(&mut widen).collect();
    let mut algebra = Algebra::new(emit, working);
    let slots = match (call.name().trim_start_matches("fast_"), &vectors[..]) {
        ("dot", [p, q]) => vec![algebra.dot(p, q)],
        ("cross", [p, q]) if ty.width >= 3 => algebra.cross(p, q),
        ("length", [p]) => algebra.length(p),
        ("distance", [p, q]) => {
            let difference: Vec<_> = p.iter().zip(q).map(|(&p, &q)| algebra.subtract(p, q)).collect();
            algebra.length(&difference)
        }
        ("normalize", [p]) => algebra.normalize(p),
        _ => return Err(Unknown),
    };
    call.returning(scalar, slots.into_iter().map(|slot| convert::cast(emit, working, scalar, slot)))
}

/// Emits arithmetic on vectors of `float` or of `double`.
struct Algebra<'a> {
    emit: &'a mut dyn Emit,
    scalar: Scalar,
    product: LaneOp,
    difference: LaneOp,
}

impl<'a> Algebra<'a> {
    fn new(emit: &'a mut dyn Emit, scalar: Scalar) -> Self {
        let (product, difference) = if scalar == Scalar::FLOAT {
            (LaneOp::binary(|x: f32, y: f32| x * y), LaneOp::binary(|x: f32, y: f32| x - y))
        } else {
            (LaneOp::binary(|x: f64, y: f64| x * y), LaneOp::binary(|x: f64, y: f64| x - y))
        };
        Self { emit, scalar, product, difference }
    }

    fn multiply(&mut self, x: Slot, y: Slot) -> Slot {
        self.emit.apply(&self.product, &[x, y])
    }

    fn subtract(&mut self, x: Slot, y: Slot) -> Slot {
        self.emit.apply(&self.difference, &[x, y])
    }

    fn dot(&mut self, p: &[Slot], q: &[Slot]) -> Slot {
        let fma = loops::find("fma", self.scalar).expect("float and double have loops for fma");
        let first = self.multiply(p[0], q[0]);
        (1..p.len()).fold(first, |sum, index| self.emit.apply(&fma, &[p[index], q[index], sum]))
    }

    /// Nothing is fused here, so that parallel vectors give exactly zero. The operands' `w` is not used.
    fn cross(&mut self, p: &[Slot], q: &[Slot]) -> Vec<Slot> {
        let mut result = Vec::new();
        for (i, j) in [(1, 2), (2, 0), (0, 1)] {
            let (forward, backward) = (self.multiply(p[i], q[j]), self.multiply(p[j], q[i]));
            result.push(self.subtract(forward, backward));
        }
        result.resize(p.len(), self.emit.constant(ir_scalar(self.scalar), 0));
        result
    }

    fn length(&mut self, p: &[Slot]) -> Vec<Slot> {
        if self.scalar == Scalar::DOUBLE {
            return self.of_point(p, 1, |point| [geometric::length(point); 4]);
        }
        let length = self.wide_length(p);
        vec![convert::cast(self.emit, Scalar::DOUBLE, Scalar::FLOAT, length)]
    }

    fn normalize(&mut self, p: &[Slot]) -> Vec<Slot> {
        if self.scalar == Scalar::DOUBLE {
            return self.of_point(p, p.len(), geometric::normalize);
        }
        let (length, divide) = (self.wide_length(p), LaneOp::binary(single::normalize));
        p.iter().map(|&component| self.emit.apply(&divide, &[component, length])).collect()
    }

    /// The length of a `float` vector, as a `double`.
    fn wide_length(&mut self, p: &[Slot]) -> Slot {
        let (zero, add_square) =
            (self.emit.constant(ir_scalar(Scalar::DOUBLE), 0), LaneOp::binary(single::add_square));
        let sum = p.iter().fold(zero, |sum, &component| self.emit.apply(&add_square, &[sum, component]));
        self.emit.apply(&LaneOp::unary(f64::sqrt), &[sum])
    }

    /// The first `width` components of a function of a whole `double` vector.
    fn of_point(&mut self, p: &[Slot], width: usize, function: fn(Point) -> Point) -> Vec<Slot> {
        let operand = Operand::new(ir_scalar(Scalar::DOUBLE), p.iter().copied());
        let (given, result) = (p.len(), Type { width: width as u8, ..operand.ty });
        let computed = self.emit.per_item(
            &[operand],
            Some(result),
            Box::new(move |item| {
                let inputs = [0, 1, 2, 3]
                    .map(|index| if index < given { item.get(0, index) } else { Datum::default() });
                let outputs = function(inputs.map(|input| f64::from_bits(input.bits)));
                for (index, output) in outputs[..width].iter().enumerate() {
                    item.set(index, Datum::computed(output.to_bits(), inputs));
                }
            }),
        );
        computed.into_iter().flat_map(|operand| operand.slots).collect()
    }
}
