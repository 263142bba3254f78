//! A decoded argument or result. Nothing here is allocated: a list is decoded as it is walked.

use clscope_opencl::structs::Struct;
use clscope_opencl::{Names, Type};
use clscope_record::Part;

use crate::Object;

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Signed(i64),
    Unsigned(u64),
    Hex(u64),
    Float(f32),
    /// Bits of no known type that would be this ordinary floating-point number.
    FloatBits {
        bits: u64,
        reading: f64,
    },
    /// A constant.
    Name(&'static str),
    Flags(&'static Names, u64),
    Version(u32),
    Object {
        object: &'a Object,
        handle: u64,
    },
    /// An address in shared memory or in a mapping, as in `svm#1+64`.
    Region {
        word: &'static str,
        number: u64,
        offset: u64,
        address: u64,
    },
    /// Any other address in the program's data, which differs from run to run.
    Pointer(u64),
    /// The same for code.
    Function(u64),
    Text(Part<'a>),
    /// Text of 32-bit characters.
    WideText(Part<'a>),
    List(List<'a>),
}

/// Values in braces. [`Decoder::each`](crate::Decoder::each) walks them.
#[derive(Clone, Copy, Debug)]
pub enum List<'a> {
    Array {
        of: Type,
        part: Part<'a>,
    },
    Struct {
        layout: &'static Struct,
        bytes: &'a [u8],
    },
    /// Bytes of no known type.
    Untyped(Part<'a>),
    /// The strings that the parameter with this index points to.
    Texts(usize),
    /// What the driver stored through `errcode_ret`.
    Status(i32),
}
