//! Gives each opcode the code that computes it. No earlier stage knows how an opcode is run.

mod builtin;
mod domain;
mod float;
mod half;
mod integer;
mod packed;

use clscope_builtins::geometric::single;
use clscope_ir::{AddressSpace, BinaryOp};
use rustc_hash::FxHashMap;

use super::code::Tag;
use super::formulas::Tracing;
use super::opcode::{Computation, Opcode, Overflow};
use crate::lanes::op::{LaneOp, Linearity, Spread};

/// Binds opcodes, so that all instructions with the same opcode share its code.
pub(super) struct Binder {
    bound: FxHashMap<Computation, LaneOp>,
    /// The opcodes of the operations that have no alarms.
    opcodes: Vec<Opcode>,
    tracing: Tracing,
}

impl Default for Binder {
    /// A binder for folding constants. It treats making a NaN as a fault, so such an operation is not folded
    /// and can be checked when it runs.
    fn default() -> Self {
        Self::new(Tracing::NonFinite)
    }
}

impl Binder {
    pub fn new(tracing: Tracing) -> Self {
        Self { bound: FxHashMap::default(), opcodes: Vec::new(), tracing }
    }

    /// The simulator computes the same results in every float mode. The mode only decides which operands are
    /// a fault.
    pub fn bind(&mut self, computation: Computation) -> &LaneOp {
        self.bound.entry(computation).or_insert_with(|| {
            let op = match computation.opcode {
                Opcode::Integer(op, bits, Overflow::SpoilsResult) => integer::in_vector(op, bits),
                opcode => bind(opcode),
            };
            match computation.formula(self.tracing) {
                Some(formula) => domain::judged(op, formula, self.tracing),
                None => {
                    self.opcodes.push(computation.opcode);
                    op.with_opcode_index(self.opcodes.len() - 1)
                }
            }
        })
    }

    pub fn into_opcodes(self) -> Vec<Opcode> {
        self.opcodes
    }
}

pub(super) fn bind(opcode: Opcode) -> LaneOp {
    let op = match opcode {
        _ if let Some(op) = half::find(opcode) => op,
        Opcode::Integer(op, bits, overflow) => integer::binary(op, bits, overflow),
        Opcode::CompareInt(predicate, bits) => integer::compare(predicate, bits),
        Opcode::Select(bits) => integer::select(bits).spreading(Spread::Choice),
        Opcode::SignExtend { from, to } => integer::extend_sign(from, to).spreading(Spread::Moved),
        Opcode::Field { from, shift, to } => integer::field(from, shift, to).spreading(Spread::Moved),
        Opcode::Index { bits, extension, scale, offset } => {
            integer::index(bits, extension, scale, offset as u64)
        }
        Opcode::Float(op, scalar) => float::binary(op, scalar),
        Opcode::Negate(scalar) => float::negate(scalar).spreading(Spread::Bitwise),
        Opcode::MulAdd(scalar) => float::mul_add(scalar),
        Opcode::CompareFloat(predicate, scalar) => float::compare(predicate, scalar),
        Opcode::Cast { op, from, to } => float::cast(op, from, to),
        Opcode::Convert(conversion) => builtin::convert(conversion),
        Opcode::Builtin(function) => builtin::elementwise(function),
        Opcode::Word(function) => packed::bind(function),
        Opcode::FieldOffset(..) => LaneOp::each(&[32; 2], 32, |offset, _, _| offset),
        Opcode::AddSquare => LaneOp::binary(single::add_square),
        Opcode::RootOfSquares(_) => LaneOp::unary(f64::sqrt),
        Opcode::Normalize => LaneOp::binary(single::normalize),
        Opcode::Flush => LaneOp::unary(super::subnormals::flushed),
        Opcode::IsIn(space) => LaneOp::each(&[32], 1, move |tag, _, _| {
            u64::from(match Tag::from_bits(tag) {
                Tag::Private(_) => space == AddressSpace::Private,
                Tag::Local(_) => space == AddressSpace::Local,
                _ => space == AddressSpace::Global,
            })
        }),
    };
    assert_eq!(
        (op.result_bits(), op.operator().is_some()),
        (opcode.result_bits(), opcode.can_fault()),
        "{opcode:?}"
    );
    op.linear(linearity(opcode))
}

fn linearity(opcode: Opcode) -> Linearity {
    match opcode {
        Opcode::Integer(BinaryOp::Add | BinaryOp::Sub, 32 | 64, _) | Opcode::Index { .. } => {
            Linearity::InBoth
        }
        Opcode::Integer(BinaryOp::Mul, 32 | 64, _) => Linearity::InEither,
        Opcode::Integer(BinaryOp::Shl, 32 | 64, _)
        | Opcode::SignExtend { from: 32, to: 64 }
        | Opcode::Field { from: 32 | 64, shift: 0, to: 32 | 64 } => Linearity::InFirst,
        _ => Linearity::None,
    }
}
