//! Safe forms of the `clGet…Info` idiom.
//!
//! Each takes the query as a closure over its last three parameters: size, value and returned size.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use clscope_opencl::CL_SUCCESS;

/// A type of which all-zero bytes, and whatever a driver writes, are values.
///
/// # Safety
/// Every bit pattern must be valid.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: these are integers, or structs of integers.
        unsafe impl Plain for $type {}
    )*};
}
plain!(u8, i32, u32, u64, usize, isize, clscope_opencl::cl_name_version, clscope_opencl::cl_image_format);

// SAFETY: any address is a raw pointer.
unsafe impl<T> Plain for *mut T {}

/// Turns a status into a `Result`.
pub fn check(status: i32) -> Result<(), i32> {
    if status == CL_SUCCESS { Ok(()) } else { Err(status) }
}

/// An answer of fixed size.
#[inline]
pub fn value<T: Plain>(query: impl FnOnce(usize, *mut c_void, *mut usize) -> i32) -> Result<T, i32> {
    let mut value = MaybeUninit::<T>::zeroed();
    check(query(size_of::<T>(), value.as_mut_ptr().cast(), null_mut()))?;
    // SAFETY: every bit pattern is a `T`.
    Ok(unsafe { value.assume_init() })
}

/// An answer that is an array.
pub fn array<T: Plain>(query: impl Fn(usize, *mut c_void, *mut usize) -> i32) -> Result<Vec<T>, i32> {
    let mut size = 0;
    check(query(0, null_mut(), &raw mut size))?;
    // SAFETY: every bit pattern is a `T`.
    let mut values = vec![unsafe { std::mem::zeroed::<T>() }; size / size_of::<T>()];
    if !values.is_empty() {
        check(query(size_of_val(values.as_slice()), values.as_mut_ptr().cast(), null_mut()))?;
    }
    Ok(values)
}

/// An answer that is a string.
pub fn text(query: impl Fn(usize, *mut c_void, *mut usize) -> i32) -> Result<String, i32> {
    let bytes = array::<u8>(query)?;
    Ok(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned())
}
