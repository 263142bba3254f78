//! The names of C++ kernels and functions as people read them, and which code is a library's.
//!
//! A SYCL kernel is named after a type, often that of a lambda inside a lambda, and its symbol can have thousands of
//! characters. The symbol remains the kernel's identity. Whatever a person reads or types uses [`display_name`].

mod demangled;
mod kernel;
mod library;

pub use kernel::{display_name, file_stem, function_name, is_sycl_kernel, matches};
pub use library::{is_implicit_barrier, is_library_file, is_library_function};
