//! Values in the form in which `clGetDeviceInfo` returns them.

/// A major, minor and patch number.
pub type Version = (u32, u32, u32);

/// A `cl_version`.
pub fn numeric_version((major, minor, patch): Version) -> u32 {
    major << 22 | minor << 12 | patch
}

/// The numbers in a `cl_version`.
pub(crate) fn split_version(version: u32) -> Version {
    (version >> 22, version >> 12 & 0x3ff, version & 0xfff)
}

/// The version in a word such as `1.2` or `3.0.0`.
pub(crate) fn dotted_version(word: &str) -> Option<Version> {
    let numbers = word.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u32>>>()?;
    match numbers[..] {
        [major @ ..1024, minor @ ..1024] => Some((major, minor, 0)),
        [major @ ..1024, minor @ ..1024, patch @ ..4096] => Some((major, minor, patch)),
        _ => None,
    }
}

/// The version in an answer such as `OpenCL 3.0 CUDA` or `OpenCL C 1.2`.
pub(crate) fn stated_version(text: &str) -> Option<Version> {
    dotted_version(text.strip_prefix("OpenCL")?.split_whitespace().find(|word| *word != "C")?)
}

/// A value that can answer a query.
pub trait Answer {
    /// The bytes of its C type.
    fn to_bytes(&self) -> Vec<u8>;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Answer for $type {
            fn to_bytes(&self) -> Vec<u8> {
                self.to_ne_bytes().to_vec()
            }
        }
    )*};
}
numbers!(u32, u64, usize);

/// A `cl_bool`.
impl Answer for bool {
    fn to_bytes(&self) -> Vec<u8> {
        u32::from(*self).to_bytes()
    }
}

/// A C string.
impl Answer for String {
    fn to_bytes(&self) -> Vec<u8> {
        [self.as_bytes(), b"\0"].concat()
    }
}

/// A `cl_name_version`.
impl Answer for (&str, Version) {
    fn to_bytes(&self) -> Vec<u8> {
        const NAME_SIZE: usize = 64;
        let name = self.0.bytes().take(NAME_SIZE - 1).chain(std::iter::repeat(0)).take(NAME_SIZE);
        numeric_version(self.1).to_ne_bytes().into_iter().chain(name).collect()
    }
}

/// A `cl_version`.
impl Answer for Version {
    fn to_bytes(&self) -> Vec<u8> {
        numeric_version(*self).to_bytes()
    }
}

/// An array.
impl<T: Answer> Answer for [T] {
    fn to_bytes(&self) -> Vec<u8> {
        self.iter().flat_map(T::to_bytes).collect()
    }
}
