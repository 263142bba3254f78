//! The types of parameter that stand for several arguments: lists of handles, events and callbacks.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use clscope_opencl::{self as cl, Function, Pass, Word};

use super::arguments::{Arguments, Parameter};
use super::pointers::{Bytes, In, Out};
use crate::error::{Result, require};
use crate::objects::{Event, Object};

/// A count, and then an array of that many handles.
#[derive(Clone, Copy)]
pub struct Handles<'call> {
    /// The count.
    pub count: u32,
    count_name: &'static str,
    /// The array.
    pub list: In<'call, usize>,
}

impl<'call> Parameter<'call> for Handles<'call> {
    const WORDS: usize = 2;

    fn take(arguments: &mut Arguments<'call>) -> Result<Self> {
        let (count, count_name) = arguments.next();
        Ok(Self { count: count as u32, count_name, list: In::take(arguments)? })
    }
}

impl<'call> Handles<'call> {
    /// An empty list.
    pub const NONE: Self = Self { count: 0, count_name: "", list: In::NULL };

    /// Checks that the count and the array are both given or both absent.
    pub fn check_consistent(self, code: cl::cl_int) -> Result<Self> {
        self.check_companion(self.list.name(), self.list.address(), code)
    }

    /// The same for another array that has this count: the argument `name`, at `address`.
    pub fn check_companion(self, name: &str, address: usize, code: cl::cl_int) -> Result<Self> {
        let (count, count_name) = (self.count, self.count_name);
        require!(count == 0 || address != 0, code, "{count_name} is {count}, but {name} is NULL");
        require!(count > 0 || address == 0, code, "{count_name} is 0, but {name} is not NULL");
        Ok(self)
    }

    /// Checks that there is at least one.
    pub fn check_not_empty(self) -> Result<Self> {
        require!(self.count > 0, cl::CL_INVALID_VALUE, "{} is 0", self.count_name);
        self.check_consistent(cl::CL_INVALID_VALUE)
    }

    /// The handles, with their positions.
    pub fn addresses(self) -> impl Iterator<Item = (usize, usize)> + use<'call> {
        self.list.iter().enumerate()
    }

    /// The objects, all of which must be valid.
    pub fn objects<T: Object>(self) -> Result<Vec<Arc<T>>> {
        let name = self.list.name();
        self.addresses().map(|(index, handle)| T::find(handle, format_args!("{name}[{index}]"))).collect()
    }
}

/// The three arguments that end an enqueue: the events to wait for, and where to return the command's.
#[derive(Clone, Copy)]
pub struct Events<'call> {
    /// The function that is being called.
    pub function: Function,
    /// The wait list.
    pub waits: Handles<'call>,
    /// Null, or where the program wants an event.
    pub event: Out<'call, cl::cl_event>,
}

impl<'call> Parameter<'call> for Events<'call> {
    const WORDS: usize = 3;

    fn take(arguments: &mut Arguments<'call>) -> Result<Self> {
        let (function, waits, event) = Parameter::take(arguments)?;
        Ok(Self { function, waits, event })
    }
}

impl Events<'_> {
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

impl<'call, F> Parameter<'call> for Callback<F>
where
    Option<F>: Word,
{
    const WORDS: usize = 2;

    fn take(arguments: &mut Arguments<'call>) -> Result<Self> {
        assert_eq!(arguments.pass(), Pass::Callback);
        // SAFETY: the argument is null or a function. Whoever calls it vouches for its type.
        let function = unsafe { Word::from_word(arguments.next().0) };
        Ok(Self { function, user_data: arguments.next().0 as usize })
    }
}

impl<F: Copy> Callback<F> {
    /// The function and its data, if there is a function.
    pub fn get(self) -> Option<(F, *mut c_void)> {
        Some((self.function?, ptr::with_exposed_provenance_mut(self.user_data)))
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

/// The `user_func`, `args` and `cb_args` of `clEnqueueNativeKernel`.
pub struct NativeCall<'call> {
    /// The function.
    pub function: Option<unsafe extern "C-unwind" fn(*mut c_void)>,
    /// The block that it is to get a copy of.
    pub arguments: Bytes<'call>,
}

impl<'call> Parameter<'call> for NativeCall<'call> {
    const WORDS: usize = 3;

    fn take(arguments: &mut Arguments<'call>) -> Result<Self> {
        assert_eq!(arguments.function(), Function::clEnqueueNativeKernel);
        let (Callback { function, user_data }, size) = Parameter::take(arguments)?;
        // SAFETY: the specification has `args` point to `cb_args` bytes.
        let arguments = unsafe { Bytes::new(ptr::with_exposed_provenance(user_data), size, "args") };
        Ok(Self { function, arguments })
    }
}

/// An address, and then the number of bytes there.
pub struct SizedBytes<'call>(pub Bytes<'call>);

impl<'call> Parameter<'call> for SizedBytes<'call> {
    const WORDS: usize = 2;

    fn take(arguments: &mut Arguments<'call>) -> Result<Self> {
        assert_eq!(arguments.function(), Function::clCreateProgramWithIL);
        let ((address, name), (length, _)) = (arguments.next(), arguments.next());
        // SAFETY: the specification has `il` point to `length` bytes.
        Ok(Self(unsafe { Bytes::new(ptr::with_exposed_provenance(address as usize), length as usize, name) }))
    }
}
