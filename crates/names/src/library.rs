//! Knows the code that a C++ kernel gets from its compiler: SYCL's headers and the standard libraries.

use std::path::Path;

/// Parts of the paths of their sources.
const PATHS: &[&str] = &[
    "/include/CL/sycl/",
    "/include/CL/__spirv/",
    "/include/AdaptiveCpp/",
    "/include/oneapi/dpl/",
    "/include/c++/",
];

/// Folders that users' projects have too, each with a file that only the library's has.
const COMMON_FOLDERS: &[(&str, &str)] =
    &[("/include/sycl/", "sycl.hpp"), ("/libdevice/", "fallback-cassert.cpp")];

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
    // A source that is not on this machine cannot be shown, so it counts as the library's.
    let is_in = |&(folder, landmark): &(&str, &str)| {
        path.split_once(folder).is_some_and(|(root, _)| {
            Path::new(&format!("{root}{folder}{landmark}")).exists() || !Path::new(path).exists()
        })
    };
    PATHS.iter().any(|part| path.contains(part)) || COMMON_FOLDERS.iter().any(is_in)
}

/// Whether the function with this qualified name is a library's.
pub fn is_library_function(name: &str) -> bool {
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether a barrier is the one that Intel's SYCL headers put into reductions and between the loops of a
/// `parallel_for_work_group`. It names only local memory, but those headers order global memory with it too.
///
/// `file` is the barrier's source, if that is known. Otherwise the name of its `function` decides, into which an
/// optimiser may have inlined it.
pub fn is_implicit_barrier(file: Option<&str>, function: &str) -> bool {
    match file {
        Some(file) => file.ends_with("/include/sycl/group.hpp"),
        None => ["detail::workGroupBarrier", " (NDRangeReduction)", " (MainKrn)"]
            .iter()
            .any(|it| function.ends_with(it)),
    }
}
