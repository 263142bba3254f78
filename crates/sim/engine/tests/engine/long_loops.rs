//! Loops that few work-items stay in for long, which run in a form of their own, give the same values and findings.

use std::sync::LazyLock;

use clscope_engine::{Allocation, NdRange, Options, Program};
use clscope_findings::Kind;

use crate::{buffer, found, program, run, words};

static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    program(
        "#define KERNEL(name) kernel void name(global const uint *in, global const uint *turns, global uint *out)
        KERNEL(hash) {
          uint id = get_global_id(0), sum = id, last = 5;
          for (uint i = 0; i < turns[id]; i++) {
            for (uint j = 0; j < 3; j++) sum = sum * 31 + in[(i + j) % 1000];
            if (sum % 7 == 0) last = i;
          }
          out[id] = sum ^ last;
        }
        KERNEL(overrun) { uint sum = 0; for (uint i = 0; i < 1100; i++) sum += in[i]; *out = sum; }
        KERNEL(overflow) { int sum = INT_MAX - 777; for (uint i = 0; i < 1000; i++) sum++; *out = sum; }
        KERNEL(unset) { uint i = 0; while (i < 999 && in[i] != 1) i++; *out = i; }",
    )
});

#[test]
fn values() {
    let input: Vec<u32> = (0..1000u32).map(|index| index.wrapping_mul(2_654_435_761)).collect();
    for long in [vec![], vec![0], vec![17, 18, 200], (0..256).collect()] {
        let turns: Vec<_> = (0..256).map(|id| if long.contains(&id) { 1500 + id } else { id % 3 }).collect();
        let expected = turns.iter().zip(0u32..).map(|(&turns, id)| {
            let (mut sum, mut last) = (id, 5);
            for i in 0..turns {
                sum = (0..3)
                    .fold(sum, |sum, j| sum.wrapping_mul(31).wrapping_add(input[(i as usize + j) % 1000]));
                last = if sum % 7 == 0 { i } else { last };
            }
            sum ^ last
        });
        let out = buffer(&[0; 256]);
        let buffers = [&buffer(&input), &buffer(&turns), &out];
        let outcome = run(&PROGRAM, "hash", NdRange::linear(256, 256), &buffers, Options::default());
        assert_eq!((found(&outcome), words(&out)), (vec![], expected.collect()));
    }
}

#[test]
fn faults_in_late_iterations() {
    let partly_set = Allocation::new(4000).unwrap();
    partly_set.fill(0..2800, &[0]);
    for (name, input, finding, count, value) in [
        ("overrun", buffer(&[2; 1000]), (Kind::OutOfBounds, 10), 100, 2000),
        ("overflow", buffer(&[0]), (Kind::Arithmetic, 11), 1, i32::MAX as u32 + 223),
        ("unset", partly_set, (Kind::Uninitialized, 12), 299, 999),
    ] {
        // After about 30 launches the loop has run for long enough to become machine code.
        for _ in 0..40 {
            let out = buffer(&[0]);
            let outcome = run(
                &PROGRAM,
                name,
                NdRange::linear(1, 1),
                &[&input, &buffer(&[0]), &out],
                Options::default(),
            );
            assert_eq!(
                (found(&outcome), outcome.findings[0].count, words(&out)),
                (vec![finding], count, vec![value])
            );
        }
    }
}
