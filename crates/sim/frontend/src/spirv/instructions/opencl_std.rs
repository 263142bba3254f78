//! The extended instructions of `OpenCL.std`, nearly all of which are a built-in function of the same name.

use clscope_ir::{ArgType, CastOp, Numeric, Op as Ir, Scalar, Type, ValueId};
use clscope_spirv::Instruction;
use spirv::{Op, OpenclStd100Op as Std};

use super::conversions::rounding_suffix;
use super::library::{self, Argument};
use crate::builder::Signedness::{self, Signed, Unsigned};
use crate::builder::{I32, I64, Result, unsupported};
use crate::spirv::faults::invalid;
use crate::spirv::index::{ExtendedSet, Id};
use crate::spirv::translator::{Translator, Value};
use crate::spirv::types::Kind;

/// The position of an extended instruction's first operand.
const FIRST: usize = 4;

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    if op != Op::ExtInst {
        return Ok(None);
    }
    let (set, number) = (instruction.word(2)?, instruction.word(3)?);
    let function = match (values.index().set(set), Std::from_u32(number)) {
        (Some(ExtendedSet::OpenCl), Some(function)) => function,
        (Some(ExtendedSet::OpenCl), None) => {
            return invalid(format_args!("OpenCL.std has no instruction {number}"));
        }
        _ => {
            let name = values.index().definition_as(set, Op::ExtInstImport)?.string(1)?.0;
            return unsupported(format_args!("the extended instructions of {name:?}"));
        }
    };
    let result = values.ty(instruction.word(0)?)?.plain();
    let value = match function {
        Std::prefetch => None,
        Std::printf => printf(values, instruction)?,
        // llvm-spirv writes this for `a * b + c` where the language lets it be fused.
        Std::mad => {
            let operands = values.values::<3>(instruction, FIRST)?;
            Some(values.out.emit(values.out.draft.ty(operands[0]), Ir::MulAdd(operands)))
        }
        _ if (Std::vloadn..=Std::vstorea_halfn_r).contains(&function) => {
            vector_memory(values, function, instruction, result)?
        }
        _ => plain(values, function, instruction.words_from(FIRST), result)?,
    };
    Ok(Some(value.map_or(Value::Nothing, Value::from)))
}

/// An operand that is a number, or a pointer to one.
fn argument(values: &mut Translator<'_, '_>, id: Id, signedness: Signedness) -> Result<Argument> {
    let operand = values.operand(id)?;
    if !matches!(operand.ty.kind, Kind::Pointer(..)) {
        return values.value_of(operand).and_then(|value| library::number(values, value, signedness));
    }
    let (address, pointee) = values.address(id)?;
    let pointee =
        pointee.plain().and_then(|ty| library::number_type(ty, signedness).ok()).unwrap_or(ArgType::Void);
    let value = address.handed_on(&mut values.out);
    library::pointer(values, value, pointee)
}

fn plain(
    values: &mut Translator<'_, '_>,
    function: Std,
    operands: &[Id],
    result: Option<Type>,
) -> Result<Option<ValueId>> {
    let spelt = format!("{function:?}");
    let (name, signedness) = match (function, spelt.split_at_checked(2)) {
        (Std::fclamp, _) => ("clamp", Signed),
        (Std::fmax_common, _) => ("max", Signed),
        (Std::fmin_common, _) => ("min", Signed),
        (Std::nan, _) => ("nan", Unsigned),
        (_, Some(("s_", name))) => (name, Signed),
        (_, Some(("u_", name))) => (name, Unsigned),
        _ => (spelt.as_str(), Signed),
    };
    let ends_unsigned = matches!(function, Std::s_upsample | Std::shuffle | Std::shuffle2);
    let mut arguments = Vec::new();
    for (position, &id) in operands.iter().enumerate() {
        let is_unsigned = ends_unsigned && position + 1 == operands.len();
        arguments.push(argument(values, id, if is_unsigned { Unsigned } else { signedness })?);
    }
    if result.is_none() {
        return invalid("the result has the wrong type");
    }
    library::call(values, name, &arguments, result)
}

/// The operands are the value that is stored, the offset and the pointer, and then a width or a rounding mode.
fn vector_memory(
    values: &mut Translator<'_, '_>,
    function: Std,
    instruction: Instruction<'_>,
    result: Option<Type>,
) -> Result<Option<ValueId>> {
    let spelt = format!("{function:?}");
    let (stem, rounds) = spelt.strip_suffix("_r").map_or((spelt.as_str(), false), |stem| (stem, true));
    let mut arguments = Vec::new();
    if stem.starts_with("vstore") {
        arguments.push(argument(values, instruction.word(FIRST)?, Signed)?);
    }
    let first = FIRST + arguments.len();
    let Some(moved) = arguments.first().map(|data| values.out.draft.ty(data.1)).or(result) else {
        return invalid("the result has the wrong type");
    };
    let offset = values.integer_as(instruction.word(first)?, I64)?;
    arguments.extend([
        library::unsigned(values, offset)?,
        argument(values, instruction.word(first + 1)?, Signed)?,
    ]);
    let width = if moved.width == 1 { String::new() } else { moved.width.to_string() };
    let rounding = if rounds { rounding_suffix(instruction.word(first + 2)?)? } else { "" };
    library::call(values, &format!("{}{width}{rounding}", stem.trim_end_matches('n')), &arguments, result)
}

fn printf(values: &mut Translator<'_, '_>, instruction: Instruction<'_>) -> Result<Option<ValueId>> {
    let format = values.address(instruction.word(FIRST)?)?.0.value;
    let Argument(parameter, format) = library::pointer(values, format, ArgType::Number(Numeric::Char, 1))?;
    let mut arguments = vec![format];
    for &id in instruction.words_from(FIRST + 1) {
        // A string stays in the address space that it is known to be in.
        let value = match values.operand(id)?.value {
            Value::Plain(lowered) => lowered.value,
            _ => values.value(id)?,
        };
        // The engine expects C's default promotions, which SPIR-V leaves to the consumer.
        arguments.push(match values.out.draft.ty(value) {
            Type { scalar: Scalar::F16 | Scalar::F32, width: 1 } => {
                values.out.emit(Type::scalar(Scalar::F64), Ir::Cast(CastOp::FloatResize, value))
            }
            Type { scalar: Scalar::Bool | Scalar::I8 | Scalar::I16, width: 1 } => {
                values.out.resize(value, I32)
            }
            _ => value,
        });
    }
    let callee = values.out.parent.builtin("printf", &[parameter], Some(I32))?;
    Ok(values.out.call(Some(I32), Ir::CallBuiltin(callee, arguments.into())))
}
