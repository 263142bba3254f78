//! An undefined operand makes a result undefined exactly when the result depends on it.

use crate::{Buffer, Kernels, kinds, one_item};

/// Expressions of the undefined `u` (an `int`), of `f` and `v`, whose `x` alone is defined, and of `one`.
const DEFINED: &[&str] = &[
    "select(u, 5, one)",
    "select((int2)(5, u), (int2)(u, 6), (int2)(u & 0xffff, -one)).y",
    "select((int2)(5, u), (int2)(u, 6), (int2)(u & 0xffff, -one)).x",
    "bitselect(u, 5, -one)",
    "bitselect(5, u, 0xff * one) >> 8",
    "shuffle(v, (uint2)(one - 1, 4)).y",
    "shuffle2(v, (int4)(7), (uint2)(u << 3 | 4, 1)).x",
    "any((int2)(u, -one))",
    "all((int2)(u, one))",
    "rotate(u & 0xffff, 16 * one) & 0xffff",
    "upsample((short)u, (ushort)one) & 0xffff",
    "convert_uchar(u << 8)",
    "convert_int4(f).x",
    "sin(f).x",
    "fmax(f, 2.0f).x",
    "min(u & 0xff, -one)",
    "cross((float4)(f.xxx, f.w), (float4)(1, 2, 3, f.w)).z",
    "copysign(2.0f, as_float(u & 0xffff))",
];

const UNDEFINED: &[&str] = &[
    "select(5, u, one)",
    "select(5, 6, u)",
    "bitselect(u, 5, one)",
    "shuffle(v, (uint2)(one)).x",
    "shuffle((int2)(5, 6), (uint2)(u)).x",
    "any((int2)(u, one))",
    "upsample((short)u, (ushort)one) >> 16",
    "convert_uchar_sat(u << 8)",
    "sin(f).y",
    "erf(f.y)",
    "dot(f, f)",
    "length(convert_double4(f))",
    "max(u, one)",
    "mad24(one, one, u)",
    "work_group_reduce_add(u)",
    "work_group_broadcast(one, 5)",
];

#[test]
fn only_what_matters_spreads() {
    let kernel = |(index, expression)| {
        format!(
            "kernel void k{index}(global int *out) {{
                 int u, one = get_global_size(0); float4 f; int4 v; f.x = v.x = 3;
                 *out = {expression};
             }}\n"
        )
    };
    let kernels = Kernels::new(&DEFINED.iter().chain(UNDEFINED).enumerate().map(kernel).collect::<String>());
    for (index, expression) in DEFINED.iter().chain(UNDEFINED).enumerate() {
        let outcome = kernels.run(&format!("k{index}"), one_item(), &[Buffer::undefined(4).argument()]);
        let expected: &[&str] = if index < DEFINED.len() { &[] } else { &["uninitialized"] };
        assert_eq!(kinds(&outcome), expected, "{expression}");
    }
}
