//! The ICD dispatch table.

use std::ffi::c_void;

use crate::{CL_INVALID_OPERATION, Function, Pass, Returned, Word};

macro_rules! define_dispatch {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $returns:ty;)*) => {
        /// `cl_icd_dispatch`. Each entry is also a method, which fails with `CL_INVALID_OPERATION` where
        /// the entry is empty.
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct Dispatch {
            $(pub $name: Option<unsafe extern "C-unwind" fn($($type),*) -> $returns>,)*
        }

        #[allow(clippy::too_many_arguments, reason = "the API's own signatures")]
        impl Dispatch {
            /// A table without entries.
            pub const EMPTY: Self = Self { $($name: None,)* };

            /// The function in each slot.
            pub const FUNCTIONS: &[Function] = &[$(Function::$name),*];

            $(
                /// # Safety
                /// The arguments must be valid for the C function.
                #[inline]
                pub unsafe fn $name(&self, $($param: $type),*) -> $returns {
                    // SAFETY: the caller vouches for the arguments.
                    unsafe {
                        match self.$name {
                            Some(function) => function($($param),*),
                            None => missing(Function::$name, &[$($param.to_word()),*]),
                        }
                    }
                }
            )*
        }
    };
}
with_dispatch_functions!(define_dispatch);

/// # Safety
/// `errcode_ret`, if it is among `args`, must be null or writable.
#[cold]
unsafe fn missing<R: Returned>(function: Function, args: &[u64]) -> R {
    // SAFETY: the caller's promise.
    unsafe { function.fail(args, CL_INVALID_OPERATION) };
    R::failure(CL_INVALID_OPERATION)
}

impl Function {
    /// Does what a driver does when a call fails with `status`, and gives the word that it returns.
    ///
    /// # Safety
    /// `errcode_ret`, if it is among `args`, must be null or writable.
    pub unsafe fn fail(self, args: &[u64], status: i32) -> u64 {
        let error_code = self.params().iter().zip(args).find(|(param, _)| param.pass == Pass::ErrorCode);
        // SAFETY: the caller's promise.
        if let Some(code) = error_code.and_then(|(_, &address)| unsafe { (address as *mut i32).as_mut() }) {
            *code = status;
        }
        if self.row().returns == Some(crate::Type::Status) { status.to_word() } else { 0 }
    }
}

impl Dispatch {
    /// Fills each slot with the address that `find` gives; null leaves it empty.
    ///
    /// # Safety
    /// Each address must be null or an implementation of that function.
    pub unsafe fn from_addresses(mut find: impl FnMut(Function) -> *const c_void) -> Self {
        let addresses: [_; Self::FUNCTIONS.len()] = std::array::from_fn(|slot| find(Self::FUNCTIONS[slot]));
        // SAFETY: the table is an array of optional function pointers, and the caller vouches for each.
        unsafe { std::mem::transmute::<[*const c_void; Self::FUNCTIONS.len()], Self>(addresses) }
    }

    /// The address of `function`, or null.
    pub fn address(&self, function: Function) -> *const c_void {
        let addresses = std::ptr::from_ref(self).cast::<*const c_void>();
        // SAFETY: the table is an array of optional function pointers, one for each slot.
        function.row().slot.map_or(std::ptr::null(), |slot| unsafe { *addresses.add(slot) })
    }
}
