//! Kernels too large to inline, whose functions are really called.

use std::fmt::Write;

use clscope_engine::{NdRange, Options};
use clscope_findings::Kind;

use crate::{buffer, found, program, run, words};

/// Each function calls the one before from two places, of which a work-item takes one.
const DEPTH: u32 = 24;

fn expected(level: u32, x: u32) -> u32 {
    if level == 0 {
        return (0..x % 5).fold(x, |sum, step| sum.wrapping_mul(3) ^ step);
    }
    let inner = if x >> (level % 7) & 1 == 1 { x + level } else { x ^ 21 };
    expected(level - 1, inner).wrapping_add([x, level][x as usize % 2])
}

#[test]
fn a_tree_of_millions_of_calls_runs_and_keeps_its_stack() {
    let mut text =
        "uint f0(uint x, global uint *p) { uint s = x; for (uint i = 0; i < x % 5; i++) s = s * 3 ^ i; \
                    return s + p[x > 9999]; }\n"
            .to_owned();
    for (below, level) in (0..DEPTH).zip(1..) {
        writeln!(
            text,
            "uint f{level}(uint x, global uint *p) {{ uint kept[2] = {{x, {level}}}; \
             return (x >> {level} % 7 & 1 ? f{below}(x + {level}, p) : f{below}(x ^ 21, p)) + kept[x % 2]; }}"
        )
        .unwrap();
    }
    writeln!(text, "kernel void k(global uint *x, global uint *zero) {{ x += get_global_id(0); *x = f{DEPTH}(*x, zero); }}").unwrap();
    let program = program(&text);

    let inputs: Vec<u32> = (0..40).chain([20_000]).collect();
    let values = buffer(&inputs);
    let outcome = run(&program, "k", NdRange::linear(41, 41), &[&values, &buffer(&[0])], Options::default());
    assert_eq!(words(&values), inputs.iter().map(|&x| expected(DEPTH, x)).collect::<Vec<_>>());
    assert_eq!(found(&outcome), [(Kind::OutOfBounds, 1)]);
    let lines = outcome.findings[0].site.stack.iter().map(|frame| frame.location.line);
    assert!(lines.eq(1..=DEPTH + 2), "{:?}", outcome.findings[0].site);
}
