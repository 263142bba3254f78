//! Values as text.

use clscope_ir::{DataKind, Numeric};

use super::number::mask;
use super::{Expression, Item, Number, Type, Value};
use crate::Result;

/// The most elements shown of the arrays of one value.
const MAX_ELEMENTS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Radix {
    Decimal,
    /// For a float, its bits.
    Hexadecimal,
}

/// A scalar, or a vector as `(1,2,3,4)`.
pub fn show_numbers(numbers: &[Number], radix: Radix) -> String {
    let shown = numbers.iter().map(|&number| show_number(number, radix)).collect::<Vec<_>>().join(",");
    if numbers.len() == 1 { shown } else { format!("({shown})") }
}

fn show_number(number: Number, radix: Radix) -> String {
    let Number { numeric, bits, undefined } = number;
    if undefined == mask(numeric) || (undefined != 0 && numeric == Numeric::Bool) {
        return "<undefined>".to_owned();
    }
    if undefined != 0 {
        let digit = |nibble: u32| match undefined >> (4 * nibble) & 0xf {
            0 => format!("{:x}", bits >> (4 * nibble) & 0xf),
            _ => "?".to_owned(),
        };
        return format!(
            "<partly undefined: 0x{}>",
            (0..2 * numeric.size()).rev().map(digit).collect::<String>()
        );
    }
    // `Debug` gives the shortest digits that read back the same, with an exponent where that is shorter.
    let whole = |text: String| text.strip_suffix(".0").unwrap_or(&text).to_lowercase();
    match numeric {
        _ if radix == Radix::Hexadecimal => format!("{bits:#x}"),
        Numeric::Bool => (bits != 0).to_string(),
        Numeric::Half | Numeric::Float => whole(format!("{:?}", number.as_real() as f32)),
        Numeric::Double => whole(format!("{:?}", number.as_real())),
        _ => number.as_integer().to_string(),
    }
}

impl Item<'_> {
    /// Evaluates and shows.
    pub fn print(&self, expression: &Expression, radix: Radix) -> Result<String> {
        self.show(&self.evaluate(expression)?, radix)
    }

    pub fn show(&self, value: &Value, radix: Radix) -> Result<String> {
        Printer { item: self, radix, elements_left: MAX_ELEMENTS }.show(value)
    }
}

struct Printer<'a> {
    item: &'a Item<'a>,
    radix: Radix,
    elements_left: usize,
}

impl Printer<'_> {
    fn show(&mut self, value: &Value) -> Result<String> {
        let (item, module) = (self.item, self.item.module);
        let declared = match &value.ty {
            Type::Number(..) => return Ok(show_numbers(&item.numbers(value)?, self.radix)),
            Type::Pointer(_) => return Ok(show_numbers(&item.numbers(value)?, Radix::Hexadecimal)),
            Type::Array(_, length) => return self.array(value, *length),
            Type::Named(handle) => &module.data_types[*handle],
        };
        match &declared.kind {
            DataKind::Struct(members) | DataKind::Union(members) => {
                let mut parts = Vec::new();
                for member in members {
                    let shown = self.show(&value.part(Type::declared(module, member.ty), member.offset))?;
                    parts.push(if member.name.is_empty() {
                        shown
                    } else {
                        format!("{} = {shown}", member.name)
                    });
                }
                Ok(format!("{{{}}}", parts.join(", ")))
            }
            DataKind::Enum(_, enumerators) => {
                let number = item.scalar(value)?;
                let names = |(_, known): &&(String, i64)| {
                    Number::integer(number.numeric, (*known).into()).bits == number.bits
                };
                let name = enumerators
                    .iter()
                    .find(names)
                    .filter(|_| number.undefined == 0 && self.radix == Radix::Decimal);
                Ok(name.map_or_else(|| show_number(number, self.radix), |(name, _)| name.clone()))
            }
            _ => Ok(format!("<{}>", declared.name)),
        }
    }

    fn array(&mut self, value: &Value, length: u64) -> Result<String> {
        let mut parts = Vec::new();
        for index in 0..length {
            if self.elements_left == 0 {
                parts.push(format!("... {} more", length - index));
                break;
            }
            self.elements_left -= 1;
            parts.push(self.show(&self.item.element(value.clone(), index.into())?)?);
        }
        Ok(format!("{{{}}}", parts.join(", ")))
    }
}
