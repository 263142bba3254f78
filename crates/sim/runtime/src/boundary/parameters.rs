//! How each type of parameter is read from a call's arguments.

use std::sync::Arc;

use clscope_opencl::{self as cl, Function, Word};

use super::{Bytes, In, Out};
use crate::error::{Result, require};
use crate::objects::registry::Object;
use crate::objects::{Context, Event};

/// A call's arguments, read from left to right.
pub struct Arguments<'a> {
    function: Function,
    words: &'a [u64],
    next: usize,
    context: Option<Arc<Context>>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(function: Function, words: &'a [u64]) -> Self {
        Self { function, words, next: 0, context: None }
    }

    /// The next argument and its name in the specification.
    pub fn next(&mut self) -> (u64, &'static str) {
        self.next += 1;
        (self.words[self.next - 1], self.function.params()[self.next - 1].name)
    }

    /// How many have been read.
    pub(super) fn taken(&self) -> usize {
        self.next
    }

    /// The argument of this name, wherever it is.
    pub fn named(&self, name: &str) -> Option<u64> {
        self.function.param(name).map(|index| self.words[index])
    }

    /// The context of the first object among the arguments, which is told if the call fails.
    pub(super) fn context(&self) -> Option<&Context> {
        self.context.as_deref()
    }
}

/// A type that stands for some of a C function's arguments.
pub trait Parameter: Sized {
    /// How many.
    const WORDS: usize = 1;

    /// Reads them, and refuses a handle that is not valid.
    ///
    /// # Safety
    /// The next arguments must be of the C types that `Self` stands for, and what they point to must be as
    /// the specification asks for as long as the result is used.
    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self>;
}

macro_rules! by_cast {
    ($($type:ty),*) => {$(
        impl Parameter for $type {
            unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
                Ok(arguments.next().0 as Self)
            }
        }
    )*};
}
by_cast!(i32, u32, u64, usize);

impl Parameter for bool {
    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        Ok(arguments.next().0 != 0)
    }
}

/// The function that is being called.
impl Parameter for Function {
    const WORDS: usize = 0;

    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        Ok(arguments.function)
    }
}

/// A valid handle.
impl<T: Object> Parameter for Arc<T> {
    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (handle, name) = arguments.next();
        let object = T::find(handle as usize, name)?;
        arguments.context.get_or_insert_with(|| object.context().clone());
        Ok(object)
    }
}

/// Tuples only group arguments that belong together.
macro_rules! tuples {
    ($(($($member:ident),*))*) => {$(
        impl<$($member: Parameter),*> Parameter for ($($member,)*) {
            const WORDS: usize = 0 $(+ $member::WORDS)*;

            unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
                // SAFETY: the caller's promise.
                Ok(($(unsafe { $member::take(arguments) }?,)*))
            }
        }
    )*};
}
tuples! { (A, B) (A, B, C) }

/// A count, and then an array of that many handles.
#[derive(Clone, Copy)]
pub struct Handles {
    /// The count.
    pub count: u32,
    count_name: &'static str,
    /// The array.
    pub list: In<usize>,
}

impl Parameter for Handles {
    const WORDS: usize = 2;

    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (count, count_name) = arguments.next();
        // SAFETY: the caller's promise.
        Ok(Self { count: count as u32, count_name, list: unsafe { In::take(arguments) }? })
    }
}

impl Handles {
    /// An empty list.
    pub const NONE: Self = Self { count: 0, count_name: "", list: In::NULL };

    /// Another array that has the same count.
    pub fn with_list(self, list: Bytes) -> Self {
        Self { list: list.input(), ..self }
    }

    /// Checks that the count and the array are both given or both absent.
    pub fn check_consistent(self, code: cl::cl_int) -> Result<Self> {
        let (count, count_name, name) = (self.count, self.count_name, self.list.name());
        require!(count == 0 || !self.list.is_null(), code, "{count_name} is {count}, but {name} is NULL");
        require!(count > 0 || self.list.is_null(), code, "{count_name} is 0, but {name} is not NULL");
        Ok(self)
    }

    /// Checks that there is at least one.
    pub fn check_not_empty(self) -> Result<Self> {
        require!(self.count > 0, cl::CL_INVALID_VALUE, "{} is 0", self.count_name);
        self.check_consistent(cl::CL_INVALID_VALUE)
    }

    /// The handles, with their positions.
    pub fn addresses(self) -> impl Iterator<Item = (usize, usize)> {
        self.list.iter(self.count as usize).enumerate()
    }

    /// The objects, all of which must be valid.
    pub fn objects<T: Object>(self) -> Result<Vec<Arc<T>>> {
        let name = self.list.name();
        self.addresses().map(|(index, handle)| T::find(handle, format_args!("{name}[{index}]"))).collect()
    }
}

/// The three arguments that end an enqueue: the events to wait for, and where to return the command's.
#[derive(Clone, Copy)]
pub struct Events {
    /// The function that is being called.
    pub function: Function,
    /// The wait list.
    pub waits: Handles,
    /// Null, or where the program wants an event.
    pub event: Out<cl::cl_event>,
}

impl Parameter for Events {
    const WORDS: usize = 3;

    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (function, waits, event) = unsafe { Parameter::take(arguments) }?;
        Ok(Self { function, waits, event })
    }
}

impl Events {
    /// The events of the wait list.
    pub fn wait_list(&self) -> Result<Vec<Arc<Event>>> {
        let code = cl::CL_INVALID_EVENT_WAIT_LIST;
        self.waits.check_consistent(code)?.objects().map_err(|error| error.with_code(code))
    }
}

/// A function of the program, of type `F`, and its `user_data`.
#[derive(Clone, Copy)]
pub struct Callback<F> {
    function: Option<F>,
    user_data: usize,
}

impl<F> Parameter for Callback<F>
where
    Option<F>: Word,
{
    const WORDS: usize = 2;

    unsafe fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        // SAFETY: the caller promises null or a function of this type.
        let function = unsafe { Word::from_word(arguments.next().0) };
        Ok(Self { function, user_data: arguments.next().0 as usize })
    }
}

impl<F: Copy> Callback<F> {
    /// The function and its data, if there is a function.
    pub fn get(self) -> Option<(F, *mut std::ffi::c_void)> {
        Some((self.function?, std::ptr::with_exposed_provenance_mut(self.user_data)))
    }

    /// The data, where the specification says how many bytes it points to.
    pub fn data(self) -> Bytes {
        // SAFETY: the program passed this pointer, and answers for the bytes that the call describes.
        unsafe { Bytes::new(std::ptr::with_exposed_provenance(self.user_data), "args") }
    }

    /// Checks that there is a function.
    pub fn required(self) -> Result<Self> {
        require!(self.function.is_some(), cl::CL_INVALID_VALUE, "pfn_notify is NULL");
        Ok(self)
    }

    /// Checks that there is no data without a function.
    pub fn optional(self) -> Result<Self> {
        let is_whole = self.function.is_some() || self.user_data == 0;
        require!(
            is_whole,
            cl::CL_INVALID_VALUE,
            "pfn_notify is NULL, but user_data is {:#x}",
            self.user_data
        );
        Ok(self)
    }
}
