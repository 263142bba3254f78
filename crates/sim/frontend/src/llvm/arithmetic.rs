//! Translates arithmetic, comparisons and casts.

use clscope_ir::{BinaryOp, CastOp, IntPredicate, Op, Scalar, Type, ValueId};

use super::syntax::Ty;
use crate::builder::Signedness::{Signed, Unsigned};
use crate::builder::{FunctionBuilder, I64, Result, malformed, unsupported, wide};
use crate::lowering::floats::{self, Relation, WithNan};
use crate::lowering::lowered::Lowered;

/// What signed overflow means for an operation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Overflow {
    Wraps,
    IsFault,
}

pub(super) fn binary(
    out: &mut FunctionBuilder<'_>,
    name: &str,
    overflow: Overflow,
    ty: &Ty<'_>,
    [left, right]: [Lowered; 2],
) -> Result<Lowered> {
    let op = match name {
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "mul" => BinaryOp::Mul,
        "sdiv" => BinaryOp::SDiv,
        "udiv" => BinaryOp::UDiv,
        "srem" => BinaryOp::SRem,
        "urem" => BinaryOp::URem,
        "shl" => BinaryOp::Shl,
        "lshr" => BinaryOp::LShr,
        "ashr" => BinaryOp::AShr,
        "and" => BinaryOp::And,
        "or" => BinaryOp::Or,
        "xor" => BinaryOp::Xor,
        "fadd" => BinaryOp::FAdd,
        "fsub" => BinaryOp::FSub,
        "fmul" => BinaryOp::FMul,
        "fdiv" => BinaryOp::FDiv,
        _ => return out.library_call("fmod", Signed, &[left.value, right.value]).map(Lowered::from),
    };
    if *ty == Ty::Wide {
        return wide::binary(out, op, left.wide(), right.wide()).map(Lowered::from);
    }
    let no_signed_wrap =
        overflow == Overflow::IsFault && matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul);
    let (left, right) = (left.value, right.value);
    Ok(out.emit(out.draft.ty(left), Op::Binary { op, left, right, no_signed_wrap }).into())
}

pub(super) fn compare(
    out: &mut FunctionBuilder<'_>,
    predicate: &str,
    ty: &Ty<'_>,
    [a, b]: [ValueId; 2],
) -> Result<ValueId> {
    if out.draft.ty(a).scalar.is_float() {
        return compare_floats(out, predicate, a, b);
    }
    let (predicate, a, b) = match predicate {
        "eq" => (IntPredicate::Eq, a, b),
        "ne" => (IntPredicate::Ne, a, b),
        "slt" => (IntPredicate::SLt, a, b),
        "sle" => (IntPredicate::SLe, a, b),
        "ult" => (IntPredicate::ULt, a, b),
        "ule" => (IntPredicate::ULe, a, b),
        "sgt" => (IntPredicate::SLt, b, a),
        "sge" => (IntPredicate::SLe, b, a),
        "ugt" => (IntPredicate::ULt, b, a),
        "uge" => (IntPredicate::ULe, b, a),
        _ => return malformed(format_args!("the comparison `{predicate}`")),
    };
    if *ty == Ty::Wide { wide::compare(out, predicate, a, b) } else { Ok(out.compare_int(predicate, a, b)) }
}

fn compare_floats(out: &mut FunctionBuilder<'_>, predicate: &str, a: ValueId, b: ValueId) -> Result<ValueId> {
    let (with_nan, relation) = match predicate {
        "ord" => (WithNan::Fails, Relation::Any),
        "uno" => (WithNan::Holds, Relation::None),
        _ => {
            let relation = match predicate.get(1..) {
                Some("eq") => Relation::Equal,
                Some("ne") => Relation::Unequal,
                Some("lt") => Relation::Less,
                Some("le") => Relation::LessOrEqual,
                Some("gt") => Relation::Greater,
                Some("ge") => Relation::GreaterOrEqual,
                _ => return unsupported(format_args!("the LLVM comparison `{predicate}`")),
            };
            (if predicate.starts_with('u') { WithNan::Holds } else { WithNan::Fails }, relation)
        }
    };
    Ok(floats::compare(out, relation, with_nan, [a, b]))
}

pub(super) fn cast(
    out: &mut FunctionBuilder<'_>,
    name: &str,
    lowered: Lowered,
    from: &Ty<'_>,
    to: &Ty<'_>,
) -> Result<Lowered> {
    if name != "bitcast" && (*from == Ty::Wide || *to == Ty::Wide) {
        return wide_cast(out, name, lowered.value, to);
    }
    let (mut value, from, to) = (lowered.value, from.value()?, to.value()?);
    let op = match name {
        _ if from == to => return Ok(lowered),
        _ if from.scalar.is_pointer() && to.scalar.is_pointer() => {
            return Ok(Lowered { value: out.emit(to, Op::Cast(CastOp::AddressSpace, value)), ..lowered });
        }
        "ptrtoint" | "ptrtoaddr" => {
            let address = out.emit(I64, Op::Cast(CastOp::PointerToInt, value));
            return Ok(out.resize(address, to).into());
        }
        "inttoptr" => {
            value = out.resize(value, I64);
            CastOp::IntToPointer
        }
        "bitcast" if from.scalar == Scalar::Bool || to.scalar == Scalar::Bool => {
            return unsupported("vectors of `bool` as bits");
        }
        "bitcast" => CastOp::Bitcast,
        "trunc" => CastOp::Truncate,
        "zext" => CastOp::ZeroExtend,
        "sext" => CastOp::SignExtend,
        "fptrunc" | "fpext" => CastOp::FloatResize,
        "fptosi" => CastOp::FloatToSigned,
        "fptoui" => CastOp::FloatToUnsigned,
        "sitofp" => CastOp::SignedToFloat,
        _ => CastOp::UnsignedToFloat,
    };
    if from.scalar == Scalar::Bool && to.scalar.is_float() {
        let widen = if op == CastOp::SignedToFloat { CastOp::SignExtend } else { CastOp::ZeroExtend };
        value = out.emit(Type { scalar: Scalar::I32, ..from }, Op::Cast(widen, value));
    }
    Ok(out.emit(to, Op::Cast(op, value)).into())
}

/// A conversion from or to 128 bits, other than `bitcast`.
fn wide_cast(out: &mut FunctionBuilder<'_>, name: &str, value: ValueId, to: &Ty<'_>) -> Result<Lowered> {
    Ok(match (name, to) {
        ("trunc", &Ty::Value(to)) => wide::truncate(out, value, to)?.into(),
        ("sitofp", &Ty::Value(to)) => wide::to_float(out, value, Signed, to)?.into(),
        ("uitofp", &Ty::Value(to)) => wide::to_float(out, value, Unsigned, to)?.into(),
        ("sext", Ty::Wide) => wide::from_integer(out, value, Signed)?.into(),
        ("zext", Ty::Wide) => wide::from_integer(out, value, Unsigned)?.into(),
        ("fptosi" | "fptoui", Ty::Wide) => wide::from_float(out, value)?.into(),
        ("ptrtoint", Ty::Wide) => {
            let address = out.emit(I64, Op::Cast(CastOp::PointerToInt, value));
            wide::from_integer(out, address, Unsigned)?.into()
        }
        _ => return unsupported(format_args!("`{name}` with a 128-bit integer")),
    })
}
