//! clang's 128-bit `long long`, which the front end computes in halves, against Rust's own integers.

use fastrand::Rng;

use crate::{Case, for_each_seed};

const ITEMS: usize = 200;

type Operation = fn(u128, u128) -> u128;

/// Expressions of the unsigned `a` and `b`, and of `x` and `y`, which are the same bits as signed.
const OPERATIONS: &[(&str, Operation)] = &[
    ("a + b", u128::wrapping_add),
    ("a - b", u128::wrapping_sub),
    ("a * b", u128::wrapping_mul),
    ("a / b", |a, b| a / b),
    ("a % b", |a, b| a % b),
    ("x / y", |a, b| (a.cast_signed().wrapping_div(b.cast_signed())).cast_unsigned()),
    ("x % y", |a, b| (a.cast_signed().wrapping_rem(b.cast_signed())).cast_unsigned()),
    ("(ulong)a % 1000ULL", |a, _| u128::from(a as u64 % 1000)),
    ("(long)a / 7LL", |a, _| i128::from(a as i64 / 7).cast_unsigned()),
    ("(int)a * 3LL ^ (uint)b", |a, b| (i128::from(a as i32) * 3).cast_unsigned() ^ u128::from(b as u32)),
    ("a << b", |a, b| a << (b % 128)),
    ("a >> b", |a, b| a >> (b % 128)),
    ("x >> b", |a, b| (a.cast_signed() >> (b % 128)).cast_unsigned()),
    ("a < b ? a & b : a | b", |a, b| if a < b { a & b } else { a | b }),
    ("(x >= y) + 2 * (a == b)", |a, b| {
        u128::from(a.cast_signed() >= b.cast_signed()) + 2 * u128::from(a == b)
    }),
    ("as_ulong((double)x)", |a, _| (a.cast_signed() as f64).to_bits().into()),
    ("as_uint((float)(a >> 1))", |a, _| ((a >> 1) as f32).to_bits().into()),
    ("(long long)((long)a * 1e9)", |a, _| ((a as i64 as f64 * 1e9) as i128).cast_unsigned()),
];

/// Not zero, and of any length and either sign.
fn operand(rng: &mut Rng) -> u128 {
    let bits = if rng.u8(..4) == 0 { u128::MAX } else { rng.u128(..) };
    let magnitude = (bits >> rng.u32(..128)).max(1);
    if rng.bool() { magnitude } else { magnitude.wrapping_neg() }
}

fn halves(value: u128) -> String {
    format!("{} {}", value as u64, value >> 64)
}

#[test]
fn every_operation_is_exact() {
    let stores: Vec<_> =
        OPERATIONS.iter().map(|(expression, _)| format!("  *out++ = {expression};")).collect();
    let source = format!(
        "typedef unsigned long long Wide;
         kernel void k(global ulong *results, global ulong *operands) {{
           global Wide *out = (global Wide *)results + {} * get_global_id(0);
           global Wide *in = (global Wide *)operands + 2 * get_global_id(0);
           Wide a = in[0], b = in[1];
           long long x = a, y = b;\n{}\n}}",
        OPERATIONS.len(),
        stores.join("\n"),
    );
    for_each_seed("long-long", 0..3, |seed, sandbox| {
        let mut rng = Rng::with_seed(seed);
        let pairs: Vec<_> = (0..ITEMS).map(|_| [operand(&mut rng), operand(&mut rng)]).collect();
        let operands: Vec<_> = pairs.as_flattened().iter().copied().map(halves).collect();
        let (results_size, operands) = (16 * ITEMS * OPERATIONS.len(), operands.join(" "));
        let sim = format!(
            "kernel.cl k {ITEMS} 1 1 1 1 1\n<size={results_size} noinit dump>\n<size={}> {operands}\n",
            32 * ITEMS
        );
        let (outcome, findings) = Case { source: source.clone(), sim }.simulate(sandbox, seed, &[])?;
        let words: Vec<_> =
            outcome.stdout.lines().filter_map(|line| Some(line.split_once("] = ")?.1)).collect();
        if !findings.is_empty() || 8 * words.len() != results_size {
            return Err(outcome.stderr);
        }
        let cases = pairs.iter().flat_map(|pair| OPERATIONS.iter().map(move |operation| (pair, operation)));
        match cases
            .zip(words.chunks(2))
            .find(|(([a, b], (_, exact)), got)| got.join(" ") != halves(exact(*a, *b)))
        {
            Some((([a, b], (expression, _)), got)) => {
                Err(format!("{expression} of {a} and {b} gave {got:?}"))
            }
            None => Ok(()),
        }
    });
}
