//! Calls the built-in functions of OpenCL C that instructions stand for.

use clscope_ir::{ArgType, Builtin, IntPredicate, Numeric, Op, Scalar, Type, ValueId};

use crate::builder::{I32, Result, Signedness, unsupported};
use crate::spirv::faults::invalid;
use crate::spirv::translator::Translator;

/// How the names of the built-ins begin that OpenCL C does not have.
const PRIVATE_PREFIX: &str = "__clscope_";

/// A value, and the type of OpenCL C that it is passed as.
#[derive(Clone)]
pub(super) struct Argument(pub ArgType, pub ValueId);

/// The type of OpenCL C for a scalar.
pub(super) fn numeric(scalar: Scalar, signedness: Signedness) -> Result<Numeric> {
    let has_sign = |n: &Numeric| n.is_float() || n.is_signed() == (signedness == Signedness::Signed);
    let found =
        Numeric::ALL.into_iter().filter(has_sign).find(|n| n.scalar() == scalar && *n != Numeric::Bool);
    found.map_or_else(|| invalid("a number was expected"), Ok)
}

pub(super) fn number_type(ty: Type, signedness: Signedness) -> Result<ArgType> {
    Ok(ArgType::Number(numeric(ty.scalar, signedness)?, ty.width))
}

pub(super) fn number(
    values: &Translator<'_, '_>,
    value: ValueId,
    signedness: Signedness,
) -> Result<Argument> {
    Ok(Argument(number_type(values.out.draft.ty(value), signedness)?, value))
}

/// An argument that is a `uint` or a vector of them.
pub(super) fn unsigned(values: &Translator<'_, '_>, value: ValueId) -> Result<Argument> {
    number(values, value, Signedness::Unsigned)
}

pub(super) fn pointer(values: &Translator<'_, '_>, value: ValueId, pointee: ArgType) -> Result<Argument> {
    match values.out.draft.ty(value).space() {
        Some(space) => Ok(Argument(ArgType::Pointer(space, Box::new(pointee)), value)),
        None => invalid("a pointer was expected"),
    }
}

pub(super) fn call(
    values: &mut Translator<'_, '_>,
    name: &str,
    arguments: &[Argument],
    result: Option<Type>,
) -> Result<Option<ValueId>> {
    let parameters: Vec<_> = arguments.iter().map(|argument| argument.0.clone()).collect();
    let Some(builtin) = Builtin::new(name, &parameters, result) else {
        return unsupported(format_args!("the function `{name}`"));
    };
    let callee = values
        .out
        .parent
        .intern(Builtin { name: name.trim_start_matches(PRIVATE_PREFIX).to_owned(), ..builtin });
    Ok(values
        .out
        .call(result, Op::CallBuiltin(callee, arguments.iter().map(|argument| argument.1).collect())))
}

/// Calls a function that has a result.
pub(super) fn compute(
    values: &mut Translator<'_, '_>,
    name: &str,
    arguments: &[Argument],
    result: Type,
) -> Result<ValueId> {
    call(values, name, arguments, Some(result))
        .map(|value| value.expect("a call with a result's type has a result"))
}

/// Calls a function whose operands are numbers of one signedness.
pub(super) fn of_numbers(
    values: &mut Translator<'_, '_>,
    name: &str,
    signedness: Signedness,
    operands: &[ValueId],
    result: Type,
) -> Result<ValueId> {
    let arguments =
        operands.iter().map(|&operand| number(values, operand, signedness)).collect::<Result<Vec<_>>>()?;
    compute(values, name, &arguments, result)
}

/// A `Bool` as the `int` that OpenCL C takes for it.
pub(super) fn predicate(values: &mut Translator<'_, '_>, value: ValueId) -> Result<Argument> {
    let widened = values.out.resize(value, Type { scalar: Scalar::I32, ..values.out.draft.ty(value) });
    number(values, widened, Signedness::Signed)
}

/// Calls a function that answers with an `int`, and gives that as a `Bool`.
pub(super) fn ask(values: &mut Translator<'_, '_>, name: &str, arguments: &[Argument]) -> Result<ValueId> {
    compute(values, name, arguments, I32).map(|answer| is_nonzero(values, answer))
}

pub(super) fn is_nonzero(values: &mut Translator<'_, '_>, value: ValueId) -> ValueId {
    let zero = values.out.draft.number(values.out.draft.ty(value), 0);
    values.out.compare_int(IntPredicate::Ne, value, zero)
}

/// Each component of a value, as a scalar.
pub(super) fn split(values: &mut Translator<'_, '_>, value: ValueId) -> Result<Vec<ValueId>> {
    let ty = values.out.draft.ty(value);
    if ty.width == 1 {
        return Ok(vec![value]);
    }
    let components = values.out.draft.components(value).into_iter();
    components.map(|component| values.out.compose(Type::scalar(ty.scalar), vec![component])).collect()
}

/// The value that has all the components of these.
pub(super) fn join(values: &mut Translator<'_, '_>, pieces: &[ValueId], ty: Type) -> Result<ValueId> {
    let components = pieces.iter().flat_map(|&piece| values.out.draft.components(piece)).collect();
    values.out.compose(ty, components)
}
