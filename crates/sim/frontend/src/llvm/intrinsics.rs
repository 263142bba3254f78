//! Translates the LLVM intrinsics that compute a value, into IR operations or OpenCL built-ins.
//!
//! Plain OpenCL C needs only `fmuladd`. The rest come from clang's `__builtin_*` functions and from bitcode that
//! has been optimised.

use clscope_ir::{BinaryOp, Op, Scalar, Type, ValueId};

use crate::builder::Signedness::{self, Signed, Unsigned};
use crate::builder::{FunctionBuilder, Result, bits, unsupported};
use crate::lowering::lowered::Lowered;

/// Intrinsics that are a built-in under another name, and how it reads its integers.
const RENAMED: &[(&str, &str, Signedness)] = &[
    ("ctpop", "popcount", Unsigned),
    ("maxnum", "fmax", Signed),
    ("minnum", "fmin", Signed),
    ("nearbyint", "rint", Signed),
    ("roundeven", "rint", Signed),
    ("sadd.sat", "add_sat", Signed),
    ("smax", "max", Signed),
    ("smin", "min", Signed),
    ("ssub.sat", "sub_sat", Signed),
    ("uadd.sat", "add_sat", Unsigned),
    ("umax", "max", Unsigned),
    ("umin", "min", Unsigned),
    ("usub.sat", "sub_sat", Unsigned),
];

/// Intrinsics that are the built-in of the same name.
const SAME_NAME: &[&str] = &[
    "acos", "asin", "atan", "atan2", "ceil", "copysign", "cos", "cosh", "exp", "exp10", "exp2", "fabs",
    "floor", "fma", "log", "log10", "log2", "pow", "rint", "round", "sin", "sinh", "sqrt", "tan", "tanh",
    "trunc",
];

/// The name without the types that follow it: `sadd.sat` for `sadd.sat.v4i32`.
pub(super) fn stem(name: &str) -> &str {
    let is_type = |part: &str| {
        part.starts_with(['i', 'f', 'v', 'p']) && part[1..].starts_with(|c: char| c.is_ascii_digit())
    };
    let mut stem = name;
    while let Some((shorter, _)) = stem.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        stem = shorter;
    }
    stem
}

/// Translates a call of the intrinsic with this stem.
pub(super) fn compute(out: &mut FunctionBuilder<'_>, name: &str, arguments: &[ValueId]) -> Result<Lowered> {
    if let Some(&(_, builtin, signedness)) = RENAMED.iter().find(|entry| entry.0 == name) {
        return out.library_call(builtin, signedness, arguments).map(Lowered::from);
    }
    let value = match (name, arguments) {
        _ if SAME_NAME.contains(&name) => out.library_call(name, Signed, arguments)?,
        ("fmuladd", &[a, b, c]) => out.emit(out.draft.ty(a), Op::MulAdd([a, b, c])),
        ("expect" | "expect.with.probability", &[value, ..]) => value,
        ("is.constant", _) => out.draft.number(Type::scalar(Scalar::Bool), 0),
        ("abs", &[value, _]) => out.library_call("abs", Signed, &[value])?,
        ("ctlz", &[value, _]) => out.library_call("clz", Unsigned, &[value])?,
        ("cttz", &[value, _]) => out.library_call("ctz", Unsigned, &[value])?,
        ("bswap", &[value]) => bits::reverse(out, value, 8),
        ("bitreverse", &[value]) => bits::reverse(out, value, 1),
        ("fshl", &[high, low, count]) => bits::funnel(out, [BinaryOp::Shl, BinaryOp::LShr], high, low, count),
        ("fshr", &[high, low, count]) => bits::funnel(out, [BinaryOp::LShr, BinaryOp::Shl], low, high, count),
        ("is.fpclass", &[value, classes]) => bits::float_class(out, value, classes)?,
        (_, &[a, b]) if name.ends_with(".with.overflow") => {
            let op = match name.get(1..4) {
                Some("add") => BinaryOp::Add,
                Some("sub") => BinaryOp::Sub,
                _ => BinaryOp::Mul,
            };
            let signedness = if name.starts_with('s') { Signed } else { Unsigned };
            let (value, overflowed) = bits::with_overflow(out, op, signedness, [a, b])?;
            return Ok(Lowered { flag: Some(overflowed), ..value.into() });
        }
        _ => return unsupported(format_args!("the LLVM intrinsic `llvm.{name}`")),
    };
    Ok(value.into())
}
