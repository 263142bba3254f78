//! The functions of whole vectors: geometric ones, shuffles, `any` and `all`.

use crate::{Buffer, Kernels, one_item};

/// Evaluates each expression, a scalar or vector of `T`, and compares its components.
fn check(ty: &str, cases: &[(&str, &[f64])]) {
    let mut source = format!("#define T {ty}\n#define T2 {ty}2\n#define T3 {ty}3\n#define T4 {ty}4\n");
    source += "kernel void k(global double4 *out) {\n";
    for (index, (expression, expected)) in cases.iter().enumerate() {
        let (width, target) = if expected.len() == 1 {
            (String::new(), "x")
        } else {
            (expected.len().to_string(), &"xyzw"[..expected.len()])
        };
        source += &format!("out[{index}].{target} = convert_double{width}({expression});\n");
    }
    let output = Buffer::undefined(32 * cases.len());
    Kernels::new(&(source + "}")).run_clean("k", one_item(), &[output.argument()]);
    for ((expression, expected), found) in cases.iter().zip(output.read(f64::from_le_bytes).chunks(4)) {
        assert_eq!(&found[..expected.len()], *expected, "{expression} with {ty}");
    }
}

#[test]
fn geometric_functions() {
    for (ty, huge) in [("half", "HALF_MAX"), ("float", "FLT_MAX"), ("double", "DBL_MAX")] {
        check(
            ty,
            &[
                ("dot((T)2, (T)3)", &[6.0]),
                ("dot((T4)(1, 2, 3, 4), (T4)(5, 6, 7, 8))", &[70.0]),
                ("cross((T3)(1, 2, 3), (T3)(4, 5, 6))", &[-3.0, 6.0, -3.0]),
                ("cross((T4)(1, 2, 3, 9), (T4)(4, 5, 6, 9))", &[-3.0, 6.0, -3.0, 0.0]),
                ("length((T3)(2, -3, 6))", &[7.0]),
                ("length((T2)(1, -INFINITY))", &[f64::INFINITY]),
                ("distance((T2)(1, 1), (T2)(4, 5))", &[5.0]),
                ("normalize((T2)(0, 0))", &[0.0, 0.0]),
                ("normalize((T3)(7, -INFINITY, 0))", &[0.0, -1.0, 0.0]),
                (&format!("normalize((T4)({huge}))"), &[0.5; 4]),
                ("fast_normalize((float2)(0, -3))", &[0.0, -1.0]),
            ],
        );
    }
}

#[test]
fn shuffles_and_votes() {
    for ty in ["char", "long"] {
        check(
            ty,
            &[
                (&format!("shuffle((T4)(10, 11, 12, 13), (u{ty}2)(3, 0x41))"), &[13.0, 11.0]),
                (
                    &format!("shuffle2((T2)(10, 11), (T2)(12, 13), (u{ty}4)(2, 1, 7, 0))"),
                    &[12.0, 11.0, 13.0, 10.0],
                ),
                (
                    "(int4)(any((T3)(1, 2, -3)), any((T2)(1, 127)), all((T3)(-1, 2, -3)), all((T)-1))",
                    &[1.0, 0.0, 0.0, 1.0],
                ),
            ],
        );
    }
}
