//! `vload` and `vstore` in all their forms, as the engine's ordinary checked loads and stores.

use clscope_builtins::float::Rounding;
use clscope_builtins::{Conversion, Scalar};
use clscope_ir::Type;

use super::{Call, Lowered, Unknown, convert, ir_scalar, require};
use crate::emit::{Emit, Operand};

pub(super) fn load(emit: &mut dyn Emit, call: Call) -> Lowered {
    let ([index, pointer], Some(result)) = (call.arguments, call.builtin.result) else { return Err(Unknown) };
    let form = Form::parse(call.name(), "vload", result)?;
    let (address, align) = form.address(emit, pointer, index)?;
    let stored = emit.load(&address, form.stored, align);
    if !form.converts {
        return Ok(Some(stored));
    }
    let widened = stored.slots.iter().map(|&half| convert::cast(emit, Scalar::HALF, Scalar::FLOAT, half));
    call.returning(Scalar::FLOAT, widened)
}

pub(super) fn store(emit: &mut dyn Emit, call: Call) -> Lowered {
    let ([value, index, pointer], None) = (call.arguments, call.builtin.result) else { return Err(Unknown) };
    let form = Form::parse(call.name(), "vstore", value.ty)?;
    let from = call.component(0)?;
    let to = if form.converts { Scalar::HALF } else { from };
    let conversion = Conversion { from, to, rounding: form.rounding, saturate: false };
    let stored = Operand::new(
        form.stored.scalar,
        value.slots.iter().map(|&slot| convert::apply(emit, conversion, slot)),
    );
    let (address, align) = form.address(emit, pointer, index)?;
    emit.store(&address, &stored, align);
    Ok(None)
}

/// What a name such as `vstorea_half3_rtz` says.
struct Form {
    /// The type in memory.
    stored: Type,
    /// Whether memory holds `half` and the kernel something wider.
    converts: bool,
    /// Whether the address is aligned for the whole vector, of which three components count as four.
    aligned: bool,
    rounding: Rounding,
}

impl Form {
    /// Reads the name of a function that begins with `verb` and gives or takes a `value`.
    fn parse(name: &str, verb: &str, value: Type) -> Result<Self, Unknown> {
        let rest = name.strip_prefix(verb).ok_or(Unknown)?;
        let aligned = rest.starts_with("a_half");
        let after_half = rest.strip_prefix(if aligned { "a_half" } else { "_half" });
        let rest = after_half.unwrap_or(rest);
        let (digits, rounding) = match rest.split_once('_') {
            Some((digits, suffix)) => (digits, Rounding::from_suffix(suffix).ok_or(Unknown)?),
            None => (rest, Rounding::NearestEven),
        };
        let width = if digits.is_empty() { Ok(1) } else { digits.parse() };
        require(width == Ok(value.width) && !value.scalar.is_pointer() && value.scalar.bits() >= 8)?;
        let converts = after_half.is_some();
        let stored = if converts { Type { scalar: ir_scalar(Scalar::HALF), ..value } } else { value };
        Ok(Self { stored, converts, aligned, rounding })
    }

    /// The address of vector number `index`, and the alignment that it must have.
    fn address(
        &self,
        emit: &mut dyn Emit,
        pointer: &Operand,
        index: &Operand,
    ) -> Result<(Operand, u32), Unknown> {
        require(pointer.ty.scalar.is_pointer() && index.ty == Type::scalar(ir_scalar(Scalar::ULONG)))?;
        let size = self.stored.size();
        let (stride, align) = if self.aligned {
            (size.next_power_of_two(), size.next_power_of_two())
        } else {
            (size, self.stored.scalar.size())
        };
        Ok((emit.offset(pointer, index.slots[0], stride.into()), align))
    }
}
