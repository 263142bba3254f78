//! The machine code of each operation computes what its loop does, and faults where that does.

use clscope_ir::{BinaryOp, FloatMode, FloatPredicate, IntPredicate, Scalar};

use super::bind::Binder;
use super::code::{Reg, ScalarLoop, ScalarStep, TieredLoop};
use super::formulas::Tracing;
use super::opcode::{Computation, Extension, Opcode, Overflow};
use crate::lanes::bits::low_bits;

fn opcodes() -> Vec<Opcode> {
    use BinaryOp::{AShr, Add, And, FAdd, FDiv, FMul, FSub, LShr, Mul, Or, SDiv, Shl, Sub, URem, Xor};
    use IntPredicate::{Eq, Ne, SLe, SLt, ULe, ULt};
    let mut all = vec![Opcode::SignExtend { from: 32, to: 64 }, Opcode::SignExtend { from: 8, to: 32 }];
    for bits in [8, 32, 64] {
        all.extend(
            [Add, Sub, Mul, SDiv, URem, Shl, LShr, AShr, And, Or, Xor].map(|op| Opcode::wrapping(op, bits)),
        );
        for overflow in [Overflow::IsFault, Overflow::SpoilsResult] {
            all.extend([Add, Sub, Mul].map(|op| Opcode::Integer(op, bits, overflow)));
        }
        all.extend([Eq, Ne, SLt, SLe, ULt, ULe].map(|predicate| Opcode::CompareInt(predicate, bits)));
        all.extend([
            Opcode::Select(bits),
            Opcode::bit(bits, 5),
            Opcode::Field { from: bits, shift: 0, to: 8 },
        ]);
    }
    all.extend([Opcode::Field { from: 32, shift: 0, to: 64 }, Opcode::Field { from: 64, shift: 32, to: 32 }]);
    for (bits, extension) in [(32, Extension::Sign), (32, Extension::Zero), (64, Extension::Sign)] {
        all.extend([4, 12, -8].map(|scale| Opcode::Index { bits, extension, scale, offset: -20 }));
    }
    for scalar in [Scalar::F16, Scalar::F32, Scalar::F64] {
        all.extend([FAdd, FSub, FMul, FDiv].map(|op| Opcode::Float(op, scalar)));
        let predicates = [FloatPredicate::Eq, FloatPredicate::Ne, FloatPredicate::Lt, FloatPredicate::Le];
        all.extend(predicates.map(|predicate| Opcode::CompareFloat(predicate, scalar)));
        all.push(Opcode::MulAdd(scalar));
    }
    all
}

/// An operand of so many bits that is often near an edge.
fn operand(random: &mut fastrand::Rng, bits: u32) -> u64 {
    let edges = [0, 1 << (bits - 1), f32::INFINITY.to_bits().into(), f64::INFINITY.to_bits(), random.u64(..)];
    let distances = [0, 1, u64::MAX, random.u64(..) >> random.u32(..64)];
    random.choice(edges).unwrap().wrapping_add(random.choice(distances).unwrap()) & low_bits(bits)
}

fn compiled(steps: Vec<ScalarStep>, opcodes: &[Opcode]) -> TieredLoop {
    let code = TieredLoop::new(ScalarLoop {
        steps,
        entry: 0,
        registers: vec![Reg::ZERO; 4],
        written: vec![0, 1, 2, 3],
    });
    [u32::MAX / 2, 0].into_iter().for_each(|iterations| code.note_interpreted(iterations, opcodes));
    code
}

#[test]
fn machine_code_agrees_with_the_interpreter() {
    let mut random = fastrand::Rng::with_seed(1);
    for (opcode, tracing) in
        opcodes().into_iter().flat_map(|it| [(it, Tracing::Off), (it, Tracing::NonFinite)])
    {
        let mut binder = Binder::new(tracing);
        let op = binder.bind(Computation { opcode, float_mode: FloatMode::empty() }).clone();
        let steps = vec![ScalarStep::Apply { op: op.clone(), to: 3, from: [0, 1, 2] }, ScalarStep::Leave(7)];
        let code = compiled(steps, &binder.into_opcodes());
        let is_nan = |bits: u64| match opcode {
            Opcode::Float(_, Scalar::F32) | Opcode::MulAdd(Scalar::F32) => {
                f32::from_bits(bits as u32).is_nan()
            }
            Opcode::Float(_, Scalar::F64) | Opcode::MulAdd(Scalar::F64) => f64::from_bits(bits).is_nan(),
            _ => false,
        };
        for _ in 0..500 {
            let [a, b, c] =
                op.operand_bits().map(|bits| if bits == 0 { 0 } else { operand(&mut random, bits.into()) });
            let mut values = [0; _];
            values[..3].copy_from_slice(&[a, b, c]);
            let ending = code.native().unwrap().run(&mut values, 1, &mut |_, _, _| None).map(|it| it.next);
            let (expected, is_fault) = op.checked(a, b, c);
            assert_eq!(ending, if is_fault { Err(0) } else { Ok(7) }, "{opcode:?} of {a:x} {b:x} {c:x}");
            let is_same = values[3] == expected || (is_nan(values[3]) && is_nan(expected));
            assert!(
                is_fault || is_same,
                "{opcode:?} of {a:x} {b:x} {c:x} is {expected:x}, not {:x}",
                values[3]
            );
        }
    }
}

#[test]
fn machine_code_loops_until_it_leaves_or_a_step_cannot_be_taken() {
    // It follows a list until the next address is 0. The values are an address, a tag and the address before.
    let code = compiled(
        vec![
            ScalarStep::Move { to: 2, from: 0 },
            ScalarStep::CheckIndex { to: 1, tag: 1, index: 0, length: 100 },
            ScalarStep::Load { to: 0, address: 0, tag: 1, size: 4, align: 2 },
            ScalarStep::Branch { condition: 0, then: 4, otherwise: 6 },
            ScalarStep::Jump(5),
            ScalarStep::Repeat(0, 3),
            ScalarStep::Leave(9),
        ],
        &[],
    );
    let run = |first, most| {
        let mut values = [0; _];
        values[..2].copy_from_slice(&[first, 77]);
        let mut load = |tag, address: u64, shape| {
            assert_ne!(address, 60, "a panic stops the loop");
            (address != 20 && (tag, shape) == (77, (4, 2))).then(|| address - 1)
        };
        let ending = code.native().unwrap().run(&mut values, most, &mut load);
        ending.map(|stretch| (stretch.next, stretch.back_edges, values[2]))
    };
    assert_eq!([run(10, 50), run(10, 4)], [Ok((9, 9, 1)), Ok((3, 4, 7))]);
    assert_eq!([run(25, 50), run(100, 50), run(62, 50)], [Err(5), Err(0), Err(2)]);
}
