//! The program's pointers, as types that are safe to use and that know their argument's name.
//!
//! They are made only at the boundary, where the specification says what each must point to. What is left to
//! check is what any driver can: whether a pointer is null. Programs pass pointers of any alignment, so
//! values are copied in and out.

use std::ffi::CStr;
use std::{ptr, slice};

use clscope_opencl as cl;

use super::{Arguments, Parameter};
use crate::error::{Error, Result};
use crate::host_memory::HostMemory;
use crate::region::Rect;

fn null_argument(name: &str) -> Error {
    Error::new(cl::CL_INVALID_VALUE, format!("{name} is NULL"))
}

/// Null, or as many values as the call's other arguments say.
#[derive(Clone, Copy)]
pub struct In<T> {
    pointer: *const T,
    name: &'static str,
}

impl<T> Parameter for In<T> {
    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (address, name) = arguments.next();
        Ok(Self { pointer: ptr::with_exposed_provenance(address as usize), name })
    }
}

impl<T: Copy> In<T> {
    /// A null pointer.
    pub const NULL: Self = Self { pointer: ptr::null(), name: "" };

    /// The argument's name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether it is null.
    pub fn is_null(self) -> bool {
        self.pointer.is_null()
    }

    /// The value at `index`, or `None` for a null pointer.
    pub fn get(self, index: usize) -> Option<T> {
        // SAFETY: the program promised the values that the call's other arguments describe.
        (!self.is_null()).then(|| unsafe { self.pointer.add(index).read_unaligned() })
    }

    /// The value at `index`. The pointer must not be null.
    pub fn at(self, index: usize) -> Result<T> {
        self.get(index).ok_or_else(|| null_argument(self.name))
    }

    /// The first three values. The pointer must not be null.
    pub fn triple(self) -> Result<[T; 3]> {
        Ok([self.at(0)?, self.at(1)?, self.at(2)?])
    }

    /// The first `count` values; none for a null pointer.
    pub fn iter(self, count: usize) -> impl Iterator<Item = T> {
        (0..count).map_while(move |index| self.get(index))
    }
}

impl In<u64> {
    /// The names and values of a property list, read only as far as they are asked for.
    pub fn properties(self) -> impl Iterator<Item = (u64, u64)> {
        (0..).step_by(2).map_while(move |index| {
            let name = self.get(index).filter(|&name| name != 0)?;
            Some((name, self.get(index + 1)?))
        })
    }

    /// A property list with its final zero, as a query returns it; empty for a null pointer.
    pub fn property_list(self) -> Vec<u64> {
        self.properties().flat_map(<[u64; 2]>::from).chain((!self.is_null()).then_some(0)).collect()
    }
}

/// Null, or room for as many values as the call's other arguments say.
#[derive(Clone, Copy)]
pub struct Out<T> {
    pointer: *mut T,
    name: &'static str,
}

impl<T> Parameter for Out<T> {
    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (address, name) = arguments.next();
        Ok(Self { pointer: ptr::with_exposed_provenance_mut(address as usize), name })
    }
}

impl<T: Copy> Out<T> {
    /// A null pointer.
    pub const NULL: Self = Self { pointer: ptr::null_mut(), name: "" };

    /// # Safety
    /// `pointer` must be null or writable for as long as the result is used.
    pub(super) unsafe fn new(pointer: *mut T) -> Self {
        Self { pointer, name: "" }
    }

    /// The argument's name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether it is null.
    pub fn is_null(self) -> bool {
        self.pointer.is_null()
    }

    /// Checks that it is not null.
    pub fn required(self) -> Result<Self> {
        if self.is_null() { Err(null_argument(self.name)) } else { Ok(self) }
    }

    /// Stores `value`, unless the pointer is null.
    pub fn set(self, value: T) {
        self.fill([value]);
    }

    /// Stores `values`, unless the pointer is null, in which case they are not even made.
    pub fn fill(self, values: impl IntoIterator<Item = T>) {
        if !self.is_null() {
            for (index, value) in values.into_iter().enumerate() {
                // SAFETY: the program promised the room that the call's other arguments describe.
                unsafe { self.pointer.add(index).write_unaligned(value) };
            }
        }
    }
}

/// Null, or as many bytes as the call's other arguments say.
#[derive(Clone, Copy)]
pub struct Bytes {
    pointer: *mut u8,
    name: &'static str,
}

impl Parameter for Bytes {
    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (address, name) = arguments.next();
        Ok(Self { pointer: ptr::with_exposed_provenance_mut(address as usize), name })
    }
}

impl Bytes {
    /// # Safety
    /// `pointer` must be null or lead to as many bytes as are read, for as long as the result is used.
    pub(super) unsafe fn new(pointer: *const u8, name: &'static str) -> Self {
        Self { pointer: pointer.cast_mut(), name }
    }

    /// The argument's name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether it is null.
    pub fn is_null(self) -> bool {
        self.pointer.is_null()
    }

    /// Checks that it is not null.
    pub fn required(self) -> Result<Self> {
        if self.is_null() { Err(null_argument(self.name)) } else { Ok(self) }
    }

    /// Its address.
    pub fn address(self) -> usize {
        self.pointer.expose_provenance()
    }

    /// A copy of the first `size` bytes. The pointer must not be null.
    pub fn to_vec(self, size: usize) -> Result<Vec<u8>> {
        // SAFETY: the program promised `size` bytes for the length of the call.
        Ok(unsafe { slice::from_raw_parts(self.required()?.pointer, size) }.to_vec())
    }

    /// The bytes as values to read.
    pub fn input<T>(self) -> In<T> {
        In { pointer: self.pointer.cast(), name: self.name }
    }

    /// The bytes as room for values.
    pub fn output<T>(self) -> Out<T> {
        Out { pointer: self.pointer.cast(), name: self.name }
    }

    /// What the pointer at `index` leads to, where these bytes are an array of pointers.
    pub fn pointee(self, index: usize) -> Result<Self> {
        Ok(Self { pointer: self.input().at(index)?, name: self.name })
    }

    /// The bytes as a C string.
    pub fn text(self) -> Text {
        Text(self)
    }

    /// The rows of `rect`, counted from this pointer, for a command to use later.
    pub fn lend(self, rect: Rect) -> Result<HostMemory> {
        let address = self.required()?.address();
        if rect.checked_end().and_then(|end| end.checked_add(address)).is_none() {
            let reason = format!("the bytes at {} ({address:#x}) run past the end of memory", self.name);
            return Err(Error::new(cl::CL_INVALID_VALUE, reason));
        }
        // SAFETY: the program passed this pointer and these sizes for a command.
        Ok(unsafe { HostMemory::new(rect.shifted(address)) })
    }
}

/// Null, or a C string.
#[derive(Clone, Copy)]
pub struct Text(Bytes);

impl Parameter for Text {
    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Bytes::take(arguments) }.map(Self)
    }
}

impl Text {
    /// The bytes before the terminator. The pointer must not be null.
    pub fn to_vec(self) -> Result<Vec<u8>> {
        // SAFETY: the program promised a terminated string.
        Ok(unsafe { CStr::from_ptr(self.0.required()?.pointer.cast()) }.to_bytes().to_vec())
    }

    /// The string. The pointer must not be null.
    pub fn required(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.to_vec()?).into_owned())
    }

    /// The string, which is empty for a null pointer.
    pub fn or_empty(self) -> String {
        self.required().unwrap_or_default()
    }
}
