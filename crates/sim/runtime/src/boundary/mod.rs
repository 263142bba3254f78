//! Turns the words of a call into a handler's arguments, and its result into a word.
//!
//! A handler says by its parameter types how to read the words: see [`Parameter`]. The one promise that the
//! program's pointers are valid is made when the [`Arguments`] are. Each pointer then takes its length from the
//! table of the API, and cannot outlive the call.

mod arguments;
mod host_pointer;
mod parameters;
mod pointers;
mod query;
mod strings;

use clscope_opencl as cl;

pub use self::arguments::{Arguments, Parameter};
pub use self::host_pointer::{HostPointer, HostRows};
pub use self::parameters::{Callback, Events, Handles, NativeCall, SizedBytes};
pub use self::pointers::{Bytes, In, Out};
pub use self::query::Query;
pub use self::strings::{Binaries, Properties, Text, Texts};
use crate::error::Result;

/// What a successful call returns.
pub trait Answer {
    /// The C function's result.
    fn into_word(self) -> u64;
}

impl Answer for () {
    fn into_word(self) -> u64 {
        cl::CL_SUCCESS as u64
    }
}

/// An address.
impl Answer for usize {
    fn into_word(self) -> u64 {
        self as u64
    }
}

impl<T> Answer for *mut T {
    fn into_word(self) -> u64 {
        self.expose_provenance() as u64
    }
}

/// A Rust function that implements a C one. `Parameters` only tells the implementations apart.
pub trait Handler<'call, Parameters> {
    /// How many of the C function's arguments it takes.
    const WORDS: usize;

    /// Reads its parameters and calls it.
    fn call(self, arguments: &mut Arguments<'call>) -> Result<u64>;
}

macro_rules! handlers {
    ($(($($parameter:ident),*))*) => {$(
        impl<'call, Body, Returned: Answer, $($parameter: Parameter<'call>),*> Handler<'call, ($($parameter,)*)> for Body
        where
            Body: FnOnce($($parameter),*) -> Result<Returned>,
        {
            const WORDS: usize = 0 $(+ $parameter::WORDS)*;

            #[inline(always)]
            fn call(self, arguments: &mut Arguments<'call>) -> Result<u64> {
                self($($parameter::take(arguments)?),*).map(Answer::into_word)
            }
        }
    )*};
}
handlers! { (A) (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E) (A, B, C, D, E, F) (A, B, C, D, E, F, G) }

/// Something to do with a function's [`Handler`], whatever its type.
pub trait Visitor<'call> {
    /// What comes of it.
    type Output;

    /// Does it.
    fn visit<Parameters, H: Handler<'call, Parameters>>(self, handler: H) -> Self::Output;
}
