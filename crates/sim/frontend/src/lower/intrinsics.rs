//! LLVM's intrinsics, as IR operations or OpenCL built-ins.
//!
//! Plain OpenCL C needs only the first few. The rest come from clang's `__builtin_*` functions and from
//! bitcode that has been optimised.

use clscope_ir::{BinaryOp, CastOp, IntPredicate, Op, Scalar, Type, ValueId};

use super::function::{Lowered, Translator};
use crate::llvm::{Call, Result, unsupported};

/// Intrinsics that are a built-in under another name, and whether its integers are signed.
const RENAMED: &[(&str, &str, bool)] = &[
    ("ctpop", "popcount", false),
    ("maxnum", "fmax", true),
    ("minnum", "fmin", true),
    ("nearbyint", "rint", true),
    ("roundeven", "rint", true),
    ("sadd.sat", "add_sat", true),
    ("smax", "max", true),
    ("smin", "min", true),
    ("ssub.sat", "sub_sat", true),
    ("uadd.sat", "add_sat", false),
    ("umax", "max", false),
    ("umin", "min", false),
    ("usub.sat", "sub_sat", false),
];

/// Intrinsics that are the built-in of the same name.
const SAME_NAME: &[&str] = &[
    "acos", "asin", "atan", "atan2", "ceil", "copysign", "cos", "cosh", "exp", "exp10", "exp2", "fabs",
    "floor", "fma", "log", "log10", "log2", "pow", "rint", "round", "sin", "sinh", "sqrt", "tan", "tanh",
    "trunc",
];

/// The name without the types that follow it: `sadd.sat` for `sadd.sat.v4i32`.
fn stem(name: &str) -> &str {
    let is_type = |part: &str| {
        part.starts_with(['i', 'f', 'v', 'p']) && part[1..].starts_with(|c: char| c.is_ascii_digit())
    };
    let mut stem = name;
    while let Some((shorter, _)) = stem.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        stem = shorter;
    }
    stem
}

impl<'a> Translator<'a, '_> {
    /// Translates a call to `llvm.NAME`.
    pub fn intrinsic(&mut self, name: &str, call: &Call<'a>) -> Result<Option<Lowered>> {
        match stem(name) {
            "lifetime.start" => self.lifetime(true, &call.arguments)?,
            "lifetime.end" => self.lifetime(false, &call.arguments)?,
            "memcpy" | "memcpy.inline" | "memmove" => self.copy(&call.arguments)?,
            "memset" | "memset.inline" => self.fill(&call.arguments)?,
            "trap" => self.trap = self.trap.or(Some((self.output.len(), self.location))),
            "assume" | "donothing" | "fake.use" | "prefetch" | "sideeffect" | "var.annotation" => {}
            _ if name.ends_with(".i128") && !name.starts_with("expect") => {
                return unsupported(format_args!("`llvm.{name}`, on a `long long`"));
            }
            stem => {
                let arguments = call.arguments.iter().map(|argument| self.value(&argument.operand));
                let arguments = arguments.collect::<Result<Vec<_>>>()?;
                return self.computation(stem, &arguments).map(Some);
            }
        }
        Ok(None)
    }

    fn computation(&mut self, name: &str, arguments: &[ValueId]) -> Result<Lowered> {
        if let Some(&(_, builtin, signed)) = RENAMED.iter().find(|entry| entry.0 == name) {
            return self.library_call(builtin, signed, arguments).map(Lowered::from);
        }
        let value = match (name, arguments) {
            _ if SAME_NAME.contains(&name) => self.library_call(name, true, arguments)?,
            ("fmuladd", &[a, b, c]) => self.emit(self.draft.ty(a), Op::MulAdd([a, b, c])),
            ("expect" | "expect.with.probability", &[value, ..]) => value,
            ("is.constant", _) => self.draft.number(Type::scalar(Scalar::Bool), 0),
            ("abs", &[value, _]) => self.library_call("abs", true, &[value])?,
            ("ctlz", &[value, _]) => self.library_call("clz", false, &[value])?,
            ("cttz", &[value, _]) => self.library_call("ctz", false, &[value])?,
            ("bswap", &[value]) => self.reverse(value, 8),
            ("bitreverse", &[value]) => self.reverse(value, 1),
            ("fshl", &[high, low, count]) => self.funnel([BinaryOp::Shl, BinaryOp::LShr], high, low, count),
            ("fshr", &[high, low, count]) => self.funnel([BinaryOp::LShr, BinaryOp::Shl], low, high, count),
            ("is.fpclass", &[value, classes]) => self.float_class(value, classes)?,
            (_, &[a, b]) if name.ends_with(".with.overflow") => return self.with_overflow(name, a, b),
            _ => return unsupported(format_args!("the LLVM intrinsic `llvm.{name}`")),
        };
        Ok(value.into())
    }

    /// Reverses the order of the groups of `unit` bits, by swapping ever larger neighbours.
    fn reverse(&mut self, mut value: ValueId, mut unit: u32) -> ValueId {
        while unit < self.draft.ty(value).scalar.bits() {
            let low_halves = u64::MAX / ((1 << unit) + 1);
            let low = self.apply_number(BinaryOp::And, value, low_halves);
            let raised = self.apply_number(BinaryOp::Shl, low, unit.into());
            let shifted = self.apply_number(BinaryOp::LShr, value, unit.into());
            let lowered = self.apply_number(BinaryOp::And, shifted, low_halves);
            value = self.apply(BinaryOp::Or, raised, lowered);
            unit *= 2;
        }
        value
    }

    /// Shifts `main`, bringing in bits of `other`. That moves in two steps, so that a count of 0 takes none.
    pub fn funnel(
        &mut self,
        [shift, opposite]: [BinaryOp; 2],
        main: ValueId,
        other: ValueId,
        count: ValueId,
    ) -> ValueId {
        let shifted = self.apply(shift, main, count);
        let remaining = self.apply_number(BinaryOp::Xor, count, u64::MAX);
        let once = self.apply_number(opposite, other, 1);
        let brought_in = self.apply(opposite, once, remaining);
        self.apply(BinaryOp::Or, shifted, brought_in)
    }

    fn with_overflow(&mut self, name: &str, a: ValueId, b: ValueId) -> Result<Lowered> {
        let signed = name.starts_with('s');
        let (op, saturating) = match name.get(1..4) {
            Some("add") => (BinaryOp::Add, "add_sat"),
            Some("sub") => (BinaryOp::Sub, "sub_sat"),
            _ => (BinaryOp::Mul, "mul_hi"),
        };
        let value = self.apply(op, a, b);
        let ty = self.draft.ty(value);
        let expected = match op {
            BinaryOp::Mul if signed => {
                self.apply_number(BinaryOp::AShr, value, (ty.scalar.bits() - 1).into())
            }
            BinaryOp::Mul => self.draft.number(ty, 0),
            _ => value,
        };
        let actual = self.library_call(saturating, signed, &[a, b])?;
        Ok(Lowered { flag: Some(self.compare_int(IntPredicate::Ne, actual, expected)), ..value.into() })
    }

    /// Whether a float is in one of the classes of a mask. Each class is a range of bit patterns.
    fn float_class(&mut self, value: ValueId, classes: ValueId) -> Result<ValueId> {
        let ty = self.draft.ty(value);
        let (scalar, fraction_bits, classes) = match (ty.scalar, self.draft.bits_of(classes)) {
            (Scalar::F16, Some(classes)) => (Scalar::I16, 10, classes),
            (Scalar::F32, Some(classes)) => (Scalar::I32, 23, classes),
            (Scalar::F64, Some(classes)) => (Scalar::I64, 52, classes),
            _ => return unsupported("this form of `llvm.is.fpclass`"),
        };
        let (sign, normal) = (1_u64 << (scalar.bits() - 1), 1_u64 << fraction_bits);
        let (infinity, quiet) = (sign - normal, sign - normal / 2);
        // The first magnitude and the one past the last, and the mask's bits for negative and positive.
        let ranges = [
            (infinity + 1, quiet, [0, 0]),
            (quiet, sign, [1, 1]),
            (infinity, infinity + 1, [2, 9]),
            (normal, infinity, [3, 8]),
            (1, normal, [4, 7]),
            (0, 1, [5, 6]),
        ];
        let integer = Type { scalar, ..ty };
        let bits = self.emit(integer, Op::Cast(CastOp::Bitcast, value));
        let mut result = self.draft.number(Type { scalar: Scalar::Bool, ..ty }, 0);
        for (first, end, flags) in ranges {
            for (base, _) in [sign, 0].into_iter().zip(flags).filter(|(_, flag)| classes >> flag & 1 != 0) {
                let distance = self.apply_number(BinaryOp::Sub, bits, base + first);
                let length = self.draft.number(integer, end - first);
                let inside = self.compare_int(IntPredicate::ULt, distance, length);
                result = self.apply(BinaryOp::Or, result, inside);
            }
        }
        Ok(result)
    }
}
