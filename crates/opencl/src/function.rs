//! The functions of the API, and what the table says of each.

use std::ffi::c_void;

use crate::generated::functions::ROWS;
use crate::{Class, Type, Word};

/// No function has more parameters than this.
pub const MAX_PARAMS: usize = 16;

/// One function's row in the table.
#[derive(Debug)]
pub struct Row {
    pub function: Function,
    pub name: &'static str,
    pub params: &'static [Param],
    /// `None` for `void`.
    pub returns: Option<Type>,
    pub classes: Class,
    /// Its index in the ICD dispatch table.
    pub slot: Option<usize>,
    /// Loaders export it under the symbol version `OPENCL_` and this.
    pub version_node: Option<&'static str>,
    /// The version of OpenCL that deprecated it.
    pub deprecated: Option<&'static str>,
    /// Set if this is an earlier signature of a provisional function, whose current one has a row of the same
    /// name: the extension, and the version of it that changed the signature.
    pub until: Option<(&'static str, u32)>,
}

/// One parameter of a function.
#[derive(Debug)]
pub struct Param {
    pub name: &'static str,
    pub pass: Pass,
}

/// How a parameter is passed. Numbers in here are the indices of other parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pass {
    /// By value, or a pointer to data that is no concern of a trace.
    Value(Type),
    /// An array that the driver reads.
    In { of: Type, len: Len },
    /// An array that the driver writes.
    Out { of: Type, len: Len },
    /// Bytes whose type the token in `key` selects. An output if `len` is [`Len::Written`].
    Keyed { key: usize, len: Len },
    /// Bytes of no known type: a kernel argument or a fill pattern.
    Bytes { size: usize },
    /// A string that ends with a zero.
    Text,
    /// The same, of `wchar_t`.
    WideText,
    /// An array of strings, each with a length or else a closing zero.
    Texts { count: usize, lengths: Option<usize> },
    /// A list of keys and values that ends with a zero.
    Properties,
    /// `errcode_ret`.
    ErrorCode,
    /// A function of the program's.
    Callback,
}

/// How many elements an array has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Len {
    Fixed(usize),
    /// That many, of which the driver may read fewer even when the call succeeds.
    AtMost(usize),
    /// A parameter counts them.
    Param(usize),
    /// A parameter gives their size in bytes.
    Bytes(usize),
    /// There is room for `capacity`, and the driver says through `count` how many there are.
    Written {
        capacity: usize,
        count: usize,
    },
}

impl Pass {
    /// Whether the driver writes through this parameter.
    pub const fn is_output(self) -> bool {
        matches!(self, Self::Out { .. } | Self::ErrorCode | Self::Keyed { len: Len::Written { .. }, .. })
    }
}

macro_rules! define_function {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $returns:ty;)*) => {
        /// A function of the API. Its discriminant is its id in recordings, which never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Function { $($name),* }

        impl Function {
            /// How many functions there are.
            pub const COUNT: usize = [$(Self::$name),*].len();

            /// Calls `address` as this function, with each argument and the result as a [`Word`].
            ///
            /// # Safety
            /// `address` must be an implementation of this function, and `args` valid for it.
            #[inline]
            pub unsafe fn call(self, address: *const c_void, args: &[u64; MAX_PARAMS]) -> u64 {
                type Caller = unsafe fn(*const c_void, &[u64; MAX_PARAMS]) -> u64;
                static CALLERS: [Caller; Function::COUNT] = [$(|address, args| {
                    type Signature = unsafe extern "C-unwind" fn($($type),*) -> $returns;
                    let [$($param,)* ..] = *args;
                    // SAFETY: the caller of `call` vouches for the address and the arguments.
                    unsafe { std::mem::transmute::<*const c_void, Signature>(address)($(Word::from_word($param)),*) }.to_word()
                }),*];
                // SAFETY: as above.
                unsafe { CALLERS[self as usize](address, args) }
            }
        }
    };
}
with_all_functions!(define_function);

impl Function {
    /// Every function, in the order of their ids.
    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|row| row.function)
    }

    #[inline]
    pub const fn from_id(id: u16) -> Option<Self> {
        if (id as usize) < Self::COUNT { Some(ROWS[id as usize].function) } else { None }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|function| function.name() == name)
    }

    #[inline]
    pub const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    #[inline]
    pub fn name(self) -> &'static str {
        self.row().name
    }

    #[inline]
    pub const fn params(self) -> &'static [Param] {
        self.row().params
    }

    /// The index of the parameter called `name`.
    pub fn param(self, name: &str) -> Option<usize> {
        self.params().iter().position(|param| param.name == name)
    }

    /// The index of the parameter that makes an enqueue wait for its command.
    pub const fn blocking_param(self) -> Option<usize> {
        let mut index = 0;
        while index < self.params().len() {
            if matches!(self.params()[index].name.as_bytes().first_chunk(), Some(b"blocking")) {
                return Some(index);
            }
            index += 1;
        }
        None
    }

    /// Whether it is in any of `classes`.
    #[inline]
    pub const fn is(self, classes: Class) -> bool {
        self.row().classes.meets(classes)
    }
}
