//! Formats values and calls as text.

use std::fmt::Write;

use clscope_opencl::{Function, Pass, Type};
pub use clscope_output::terminal::escape;
use clscope_output::terminal::push_escaped;
use clscope_record::Part;

use crate::{Decoder, List, Object, Value};

/// Without `verbose`, lists and strings are cut at these lengths.
const SHORT_LIST: usize = 32;
const SHORT_TEXT: usize = 256;
const SHORT_SOURCE: usize = 64;

/// How calls are formatted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Addresses in the place of names.
    pub raw: bool,
    /// Parameter names, addresses beside names, and whole arrays and strings.
    pub verbose: bool,
    /// `(nil)` for most null pointers, as ocltrace has it.
    pub ocltrace: bool,
}

impl Style {
    /// Writes `name(arguments) = result`.
    #[inline]
    pub fn write_call(self, decoder: Decoder, out: &mut String) {
        let result = decoder.call.end_ns.map(|_| |out: &mut String| self.write_result(decoder, out));
        write_line(decoder.call.function, |index, out| self.write_argument(decoder, index, out), result, out);
    }

    /// Writes the argument of parameter `index`.
    #[inline(always)]
    pub fn write_argument(self, decoder: Decoder, index: usize, out: &mut String) {
        let param = &decoder.call.function.params()[index];
        if self.verbose {
            out.push_str(param.name);
            out.push('=');
        }
        match (decoder.argument(index), param.pass) {
            (
                Value::Null,
                Pass::ErrorCode | Pass::In { of: Type::Size, .. } | Pass::Out { of: Type::Size, .. },
            ) => out.push_str("NULL"),
            (value, _) => self.write_value(decoder, value, out),
        }
    }

    /// Writes what a call returned, and its error code unless the line shows that elsewhere.
    #[inline(always)]
    pub fn write_result(self, decoder: Decoder, out: &mut String) {
        let call = decoder.call;
        match decoder.result() {
            Some(result) => self.write_value(decoder, result, out),
            None => out.push_str("void"),
        }
        let is_status_shown = || {
            let mut params = call.function.params().iter().zip(call.args);
            matches!(call.function.row().returns, Some(Type::Status))
                || self.ocltrace
                    && params.any(|(param, &arg)| matches!(param.pass, Pass::ErrorCode) && arg != 0)
        };
        if call.failed() && !is_status_shown() {
            out.push_str(" (");
            self.write_value(decoder, Decoder::status(call.status), out);
            out.push(')');
        }
    }

    #[inline(always)]
    pub fn write_value<'a>(self, decoder: Decoder<'a>, value: Value<'a>, out: &mut String) {
        match value {
            Value::Name(name) => out.push_str(name),
            Value::Unsigned(number) => write_number(number, out),
            Value::Signed(number) => out.push_str(itoa::Buffer::new().format(number)),
            Value::Null => out.push_str(if self.ocltrace { "(nil)" } else { "NULL" }),
            Value::Object { object, handle } => {
                self.write_named(handle, out, |out| write_object(object, out))
            }
            Value::List(list) => self.write_list(decoder, list, out),
            _ => self.write_rare(value, out),
        }
    }

    fn write_rare(self, value: Value, out: &mut String) {
        match value {
            Value::Hex(bits) => write_hex(bits, out),
            Value::Float(number) => _ = write!(out, "{number:?}"),
            Value::FloatBits { bits, reading } if bits >> 32 == 0 => {
                _ = write!(out, "{bits:#x} /* {:?}f */", reading as f32)
            }
            Value::FloatBits { bits, reading } => _ = write!(out, "{bits:#x} /* {reading:?} */"),
            Value::Flags(names, flags) => names.write_flags(flags, out),
            Value::Version(packed) => {
                _ = write!(out, "{}.{}.{}", packed >> 22, packed >> 12 & 0x3ff, packed & 0xfff)
            }
            Value::Region { word, number, offset, address } => self.write_named(address, out, |out| {
                _ = write!(out, "{word}#{number}");
                if offset > 0 {
                    _ = write!(out, "+{offset}");
                }
            }),
            Value::Pointer(address) | Value::Function(address) if self.raw || self.verbose => {
                write_hex(address, out)
            }
            Value::Pointer(_) => out.push_str("<ptr>"),
            Value::Function(_) => out.push_str("<fn>"),
            Value::Text(text) => self.write_text(text, SHORT_TEXT, out),
            Value::WideText(text) => {
                self.write_text(Part { bytes: narrow(text).as_bytes(), ..text }, SHORT_TEXT, out)
            }
            Value::Name(_)
            | Value::Unsigned(_)
            | Value::Signed(_)
            | Value::Null
            | Value::Object { .. }
            | Value::List(_) => {}
        }
    }

    #[inline]
    fn write_named(self, address: u64, out: &mut String, write_name: impl FnOnce(&mut String)) {
        if !self.raw {
            write_name(out);
            if !self.verbose {
                return;
            }
            out.push('@');
        }
        write_hex(address, out);
    }

    fn write_list<'a>(self, decoder: Decoder<'a>, list: List<'a>, out: &mut String) {
        out.push('{');
        let mut count = 0;
        let goes_on = decoder.each(list, &mut |field, value| {
            if count == SHORT_LIST && !self.verbose {
                return false;
            }
            if count > 0 {
                out.push_str(", ");
            }
            count += 1;
            if let Some(field) = field {
                out.push_str(field);
                out.push('=');
            }
            match (list, value) {
                (List::Texts(_), Value::Text(text)) => self.write_text(text, SHORT_SOURCE, out),
                _ => self.write_value(decoder, value, out),
            }
            true
        });
        if goes_on {
            out.push_str(if count > 0 { ", ..." } else { "..." });
        }
        out.push('}');
    }

    fn write_text(self, text: Part, short: usize, out: &mut String) {
        let mut end = if self.verbose { text.bytes.len() } else { text.bytes.len().min(short) };
        while end > short - 4 && text.bytes.get(end).is_some_and(|byte| byte & 0xc0 == 0x80) {
            end -= 1;
        }
        out.push('"');
        write_quoted(&text.bytes[..end], out);
        out.push_str(if text.is_cut || end < text.bytes.len() { "\"..." } else { "\"" });
    }
}

/// Lays out the line of a call. `argument` writes the argument with the given index, and there is no `result` if the
/// call never returned.
#[inline(always)]
pub fn write_line(
    function: Function,
    mut argument: impl FnMut(usize, &mut String),
    result: Option<impl FnOnce(&mut String)>,
    out: &mut String,
) {
    out.push_str(function.name());
    out.push('(');
    for index in 0..function.params().len() {
        if index > 0 {
            out.push_str(", ");
        }
        argument(index, out);
    }
    match result {
        Some(result) => {
            out.push_str(") = ");
            result(out);
        }
        None => out.push_str(") <unfinished ...>"),
    }
}

fn write_object(object: &Object, out: &mut String) {
    out.push_str(object.kind.label());
    out.push('#');
    write_number(object.number, out);
    if let Some(label) = object.label.as_ref().map(|label| &label.shown) {
        out.push('<');
        if label.bytes().all(|byte| byte.is_ascii_graphic()) {
            out.push_str(label);
        } else {
            push_escaped(label.as_bytes(), out);
        }
        out.push('>');
    }
}

#[inline(always)]
pub(crate) fn write_number(number: u64, out: &mut String) {
    match u8::try_from(number) {
        Ok(digit @ ..10) => out.push((b'0' + digit).into()),
        _ => out.push_str(itoa::Buffer::new().format(number)),
    }
}

fn write_hex(bits: u64, out: &mut String) {
    out.push_str("0x");
    let digits = (bits | 1).ilog2() / 4 + 1;
    out.extend(
        (0..digits).rev().map(|digit| char::from(b"0123456789abcdef"[(bits >> (4 * digit) & 15) as usize])),
    );
}

/// Text of 32-bit characters as a string.
pub(crate) fn narrow(text: Part) -> String {
    let characters = text.bytes.as_chunks().0.iter().map(|&unit| char::from_u32(u32::from_le_bytes(unit)));
    characters.map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// Adds `text` as it stands between quotation marks.
fn write_quoted(text: &[u8], out: &mut String) {
    for piece in text.split_inclusive(|byte| b"\"\\".contains(byte)) {
        match piece {
            [start @ .., last @ (b'"' | b'\\')] => {
                push_escaped(start, out);
                out.extend(['\\', char::from(*last)]);
            }
            _ => push_escaped(piece, out),
        }
    }
}
