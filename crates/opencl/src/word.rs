//! Every argument and result of the API fits in one 64-bit word.

/// A type that converts to and from a word. Signed values are sign-extended.
pub trait Word: Copy {
    fn to_word(self) -> u64;

    /// # Safety
    /// For a callback, `word` must be zero or the address of a function of that type.
    unsafe fn from_word(word: u64) -> Self;
}

macro_rules! by_cast {
    ($($type:ty $(where $pointee:ident)?),*) => {$(
        impl$(<$pointee>)? Word for $type {
            #[inline]
            fn to_word(self) -> u64 {
                self as _
            }

            #[inline]
            unsafe fn from_word(word: u64) -> Self {
                word as Self
            }
        }
    )*};
}
by_cast!(i32, u32, u64, usize, *const T where T, *mut T where T);

macro_rules! callback {
    ($($param:ident),*) => {
        impl<$($param),*> Word for Option<unsafe extern "C-unwind" fn($($param),*)> {
            #[inline]
            fn to_word(self) -> u64 {
                self.map_or(0, |function| function as usize as u64)
            }

            #[inline]
            unsafe fn from_word(word: u64) -> Self {
                // SAFETY: an optional function pointer is an address, zero for `None`.
                unsafe { std::mem::transmute::<u64, Self>(word) }
            }
        }
    };
}
callback!(A);
callback!(A, B);
callback!(A, B, C);
callback!(A, B, C, D);

impl Word for () {
    fn to_word(self) -> u64 {
        0
    }

    unsafe fn from_word(_: u64) -> Self {}
}

/// A type that a function of the API returns.
pub trait Returned {
    /// What a call that fails with `status` returns.
    fn failure(status: i32) -> Self;
}

impl Returned for i32 {
    fn failure(status: i32) -> Self {
        status
    }
}

impl<T> Returned for *mut T {
    fn failure(_: i32) -> Self {
        std::ptr::null_mut()
    }
}

impl Returned for () {
    fn failure(_: i32) -> Self {}
}
