//! Parses types.

use std::rc::Rc;

use clscope_ir::{AddressSpace, Scalar, Type};

use super::cursor::Cursor;
use super::tree::Ty;
use crate::builder::Result;
use crate::lowering::demangle::address_space;

fn is_type_keyword(word: &str) -> bool {
    let is_integer =
        word.strip_prefix('i').is_some_and(|bits| bits.starts_with(|c: char| c.is_ascii_digit()));
    is_integer || matches!(word, "void" | "half" | "float" | "double" | "ptr" | "target" | "bfloat" | "fp128")
}

/// Reads the flags, linkage and attributes up to a type, showing each to `visit`.
pub(super) fn skip_keywords<'a>(cursor: &mut Cursor<'a>, mut visit: impl FnMut(&'a str)) -> Result<()> {
    while !matches!(cursor.peek_word(), word if word.is_empty() || is_type_keyword(word)) {
        visit(cursor.word());
        cursor.skip_parentheses()?;
    }
    Ok(())
}

/// Reads a type. Of a function type, only the result remains.
pub(super) fn parse_type<'a>(cursor: &mut Cursor<'a>) -> Result<Ty<'a>> {
    let mut ty = cursor.nested(parse_base_type)?;
    loop {
        match cursor.peek() {
            b'(' => cursor.skip_parentheses()?,
            b'*' | b'a' => {
                let space = parse_address_space(cursor)?;
                if !cursor.eat(b'*') {
                    return Ok(ty);
                }
                ty = Ty::Value(Type::pointer(space));
            }
            _ => return Ok(ty),
        }
    }
}

pub(super) fn parse_address_space(cursor: &mut Cursor<'_>) -> Result<AddressSpace> {
    if !cursor.eat_word("addrspace") {
        return Ok(AddressSpace::Private);
    }
    cursor.expect(b'(')?;
    let space = address_space(cursor.number()?)?;
    cursor.expect(b')').map(|()| space)
}

fn parse_base_type<'a>(cursor: &mut Cursor<'a>) -> Result<Ty<'a>> {
    if cursor.eat(b'%') {
        return cursor.name().map(Ty::Named);
    }
    if cursor.eat(b'[') {
        return parse_sequence(cursor, b']').map(|(length, element)| Ty::Array(length, Rc::new(element)));
    }
    if cursor.eat(b'{') {
        return Ok(Ty::Struct { fields: cursor.list(b'}', parse_type)?.into(), packed: false });
    }
    if cursor.eat(b'<') {
        return parse_vector_or_packed_struct(cursor);
    }
    let scalar = match cursor.word() {
        "" => return cursor.expected("a type"),
        "void" => return Ok(Ty::Void),
        "i1" => Scalar::Bool,
        "i8" => Scalar::I8,
        "i16" => Scalar::I16,
        "i32" => Scalar::I32,
        "i64" => Scalar::I64,
        "i128" => return Ok(Ty::Wide),
        "half" => Scalar::F16,
        "float" => Scalar::F32,
        "double" => Scalar::F64,
        "ptr" => Scalar::Pointer(parse_address_space(cursor)?),
        "target" => return parse_target_type(cursor),
        other => return Ok(Ty::Other(other)),
    };
    Ok(Ty::Value(Type::scalar(scalar)))
}

fn parse_sequence<'a>(cursor: &mut Cursor<'a>, close: u8) -> Result<(u64, Ty<'a>)> {
    let length = cursor.number()?;
    cursor.expect_word("x")?;
    let element = parse_type(cursor)?;
    cursor.expect(close).map(|()| (length, element))
}

fn parse_vector_or_packed_struct<'a>(cursor: &mut Cursor<'a>) -> Result<Ty<'a>> {
    if cursor.eat(b'{') {
        let fields = cursor.list(b'}', parse_type)?.into();
        return cursor.expect(b'>').map(|()| Ty::Struct { fields, packed: true });
    }
    Ok(match parse_sequence(cursor, b'>')? {
        (width, Ty::Value(Type { scalar, width: 1 }))
            if !scalar.is_pointer() && Type::allows_width(scalar, width) =>
        {
            Ty::Value(Type { scalar, width: width as u8 })
        }
        _ => Ty::Other("vector of pointers, or of more than 16 components"),
    })
}

/// Reads an image, sampler or event type. Before clang 17 these were pointers to opaque structs.
fn parse_target_type<'a>(cursor: &mut Cursor<'a>) -> Result<Ty<'a>> {
    cursor.expect(b'(')?;
    let parts = cursor.list(b')', |cursor| Ok(cursor.item()))?;
    let space = match parts.first().map_or("", |name| name.trim_matches('"')) {
        "spirv.Image" | "spirv.SignedImage" => AddressSpace::Global,
        "spirv.Sampler" => AddressSpace::Constant,
        "spirv.Event" => AddressSpace::Private,
        other => return Ok(Ty::Other(other)),
    };
    Ok(Ty::Value(Type::pointer(space)))
}
