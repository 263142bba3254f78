//! The answers of the `clGet*Info` calls.

use clscope_opencl::{self as cl, Names, Token};

use super::{Arguments, Bytes, Out, Parameter};
use crate::error::{Error, Result, fail, require};

const EXTENSION_SUFFIXES: [&str; 9] =
    ["_KHR", "_EXT", "_AMD", "_APPLE", "_ARM", "_IMG", "_INTEL", "_NV", "_QCOM"];

/// A constant's name, or else its value.
pub fn describe_token(value: impl Into<u64>) -> String {
    let value = value.into();
    Token::find(value).map_or_else(|| format!("{value:#x}"), |token| token.name.to_owned())
}

/// Flags as C would write them.
pub fn describe_flags(names: &Names, flags: u64) -> String {
    let mut text = String::new();
    names.write_flags(flags, &mut text);
    text
}

/// `param_value_size`, `param_value` and `param_value_size_ret`.
#[derive(Clone, Copy)]
pub struct Query {
    name: u64,
    room: usize,
    value: Bytes,
    size_ret: Out<usize>,
}

impl Parameter for Query {
    const WORDS: usize = 3;

    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (room, value, size_ret) = unsafe { Parameter::take(arguments) }?;
        Ok(Self::new(arguments.named("param_name").unwrap_or_default(), room, value, size_ret))
    }
}

impl Query {
    pub(super) fn new(name: u64, room: usize, value: Bytes, size_ret: Out<usize>) -> Self {
        Self { name, room, value, size_ret }
    }

    /// `param_value_size`.
    pub fn room(self) -> usize {
        self.room
    }

    /// Checks that an answer of `size` bytes fits, tells its size, and gives the place for it.
    pub fn reserve(self, size: usize) -> Result<Bytes> {
        require!(
            self.value.is_null() || self.room >= size,
            cl::CL_INVALID_VALUE,
            "param_value_size is {}, but {} takes {size} bytes",
            self.room,
            describe_token(self.name)
        );
        self.size_ret.set(size);
        Ok(self.value)
    }

    /// Answers with an array.
    pub fn list<T: Copy>(self, values: &[T]) -> Result<()> {
        self.reserve(size_of_val(values))?.output().fill(values.iter().copied());
        Ok(())
    }

    /// Answers with a handle or a pointer.
    pub fn handle<T>(self, value: *mut T) -> Result<()> {
        self.list(&[value])
    }

    /// Answers with a `cl_int`.
    pub fn int(self, value: i32) -> Result<()> {
        self.list(&[value])
    }

    /// Answers with a `cl_uint` or an enumeration.
    pub fn uint(self, value: u32) -> Result<()> {
        self.list(&[value])
    }

    /// Answers with a `cl_ulong` or a bit-field.
    pub fn ulong(self, value: u64) -> Result<()> {
        self.list(&[value])
    }

    /// Answers with a `size_t`.
    pub fn size(self, value: usize) -> Result<()> {
        self.list(&[value])
    }

    /// Answers with a `cl_bool`.
    pub fn flag(self, value: bool) -> Result<()> {
        self.uint(value.into())
    }

    /// Answers with a string.
    pub fn text(self, text: impl AsRef<[u8]>) -> Result<()> {
        self.list(&[text.as_ref(), b"\0"].concat())
    }

    /// Refuses a `param_name` that the call does not know. Programs probe for extensions that way, so the
    /// query of an extension is no fault.
    pub fn unknown(self) -> Result<()> {
        let name = describe_token(self.name);
        if EXTENSION_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            return Err(Error::blameless(cl::CL_INVALID_VALUE));
        }
        fail!(cl::CL_INVALID_VALUE, "param_name is {name}, which this call does not answer")
    }
}
