//! Calls of the program's functions, and of the built-ins that a module imports by their mangled names.

use clscope_ir::builtin::BuiltinFn;
use clscope_ir::{Op as Ir, ValueId};
use clscope_spirv::Instruction;
use spirv::{FunctionParameterAttribute, Op};

use super::memory::{Access, load};
use crate::builder::{Blame, Result, never_defined, unsupported};
use crate::lowering::demangle::demangle;
use crate::lowering::requests::StructArguments;
use crate::spirv::faults::invalid;
use crate::spirv::program::Symbol;
use crate::spirv::translator::{Translator, Value};

/// The functions that a failed `assert` calls.
const ASSERT_FAILURES: [&str; 2] = ["__assert_fail", "__devicelib_assert_fail"];

pub(super) fn translate(
    values: &mut Translator<'_, '_>,
    op: Op,
    instruction: Instruction<'_>,
) -> Result<Option<Value>> {
    if op != Op::FunctionCall {
        return Ok(None);
    }
    let (index, id) = (values.index(), instruction.word(2)?);
    let (header, result) = (index.definition_as(id, Op::Function)?, values.ty(instruction.word(0)?)?);
    let mut arguments = arguments(values, header, instruction)?;
    // SYCL's device library only notes a failed `assert` in a variable, which its runtime does not read by default.
    if result.part_count == 0 && index.name(id).is_some_and(|name| ASSERT_FAILURES.contains(&&*name)) {
        values.out.trap();
        return Ok(Some(Value::Nothing));
    }
    let symbol = match values.program.resolve(Symbol { unit: values.unit, id }) {
        Ok(symbol) => symbol,
        Err(name) if demangle(name).is_some_and(|(function, _)| BuiltinFn::named(function).is_some()) => {
            let callee = values.program.builtins.resolve(values.out.parent, name, result.plain())?;
            let value = values.out.call(result.plain(), Ir::CallBuiltin(callee, arguments.into()));
            return Ok(Some(value.map_or(Value::Nothing, Value::from)));
        }
        Err(name) => {
            let name = clscope_names::function_name(name);
            // A driver may well provide a function whose name is reserved.
            let is_reserved =
                name.starts_with("__") || name.starts_with("llvm.") || name.starts_with("intel_");
            return match is_reserved {
                true => unsupported(format_args!("the function `{name}`")),
                false => Err(never_defined(name, Blame::Program)),
            };
        }
    };
    let callee = values.program.functions.request(values.out.parent, symbol, StructArguments::FromCaller);
    // A struct or an array is returned through a variable of the caller's.
    let is_aggregate = result.plain().is_none() && result.part_count > 0;
    let variable = is_aggregate.then(|| values.out.private_variable(result.size, result.align, None));
    arguments.splice(..0, variable);
    Ok(Some(match (values.out.call(result.plain(), Ir::Call(callee, arguments.into())), variable) {
        (Some(value), _) => value.into(),
        (None, Some(variable)) => load(values, &variable.into(), &result, Access::UNALIGNED)?,
        (None, None) => Value::Nothing,
    }))
}

/// The parts of all arguments, which must have the types that the function is declared with.
fn arguments(
    values: &mut Translator<'_, '_>,
    header: Instruction<'_>,
    call: Instruction<'_>,
) -> Result<Vec<ValueId>> {
    let index = values.index();
    let (declared, ids) = (index.definition_as(header.word(3)?, Op::TypeFunction)?, call.words_from(3));
    let expected = values.ty(declared.word(1)?)?;
    if declared.words_from(2).len() != ids.len() || expected.plain() != values.ty(call.word(0)?)?.plain() {
        return invalid("the call does not suit the function's type");
    }
    let parameters = index.module.instructions_after(header).flatten();
    let mut parameters = parameters.take_while(|next| next.op() == Some(Op::FunctionParameter));
    let mut arguments = Vec::new();
    for (&id, &ty) in ids.iter().zip(declared.words_from(2)) {
        let (mut operand, ty) = (values.operand(id)?, values.ty(ty)?);
        // A struct that is passed by value is read here. Any other address is only handed on.
        let parameter = parameters.next().and_then(|parameter| parameter.word(1).ok());
        if let Value::Plain(address) = &operand.value
            && parameter.is_some_and(|id| index.has_attribute(id, FunctionParameterAttribute::ByVal))
        {
            operand.value = address.checked(&mut values.out).into();
        }
        let (parts, types) = (values.parts(operand)?, values.parts_of(&ty)?);
        if !parts.iter().map(|&part| values.out.draft.ty(part)).eq(types.into_iter().map(|part| part.1)) {
            return invalid(format_args!("the argument %{id} has the wrong type"));
        }
        arguments.extend(parts);
    }
    Ok(arguments)
}
