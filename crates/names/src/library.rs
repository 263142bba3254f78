//! Knows the code that a C++ kernel gets from its compiler: SYCL's headers and the standard libraries.

/// Parts of the paths of their sources.
const PATHS: &[&str] = &[
    "/include/sycl/",
    "/include/CL/sycl/",
    "/include/CL/__spirv/",
    "/include/AdaptiveCpp/",
    "/include/oneapi/dpl/",
    "/include/c++/",
    "/libdevice/",
];

/// How the names of their functions begin.
const PREFIXES: &[&str] = &[
    "sycl::",
    "cl::sycl::",
    "hipsycl::",
    "oneapi::dpl::",
    "std::",
    "__gnu_cxx::",
    "__spirv",
    "__devicelib_",
    "__translate_ocl_",
    "spirv.llvm_",
    "__assert_fail",
];

/// Whether the source at `path` is a library's.
pub fn is_library_file(path: &str) -> bool {
    PATHS.iter().any(|part| path.contains(part))
}

/// Whether the function with this qualified name is a library's.
pub fn is_library_function(name: &str) -> bool {
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
