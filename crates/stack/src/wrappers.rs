//! Knows the code that only passes a call on: bindings of OpenCL, standard libraries and test runners.

const NAMESPACES: &[&str] = &[
    "cl::",
    "boost::compute::",
    "viennacl::",
    "core::",
    "alloc::",
    "ocl::",
    "ocl_core::",
    "opencl3::",
    "cl3::",
    "pyopencl::",
    "pybind11::",
    "nanobind::",
    "testing::internal::",
];

/// Parts of the paths of their sources and modules.
const PATHS: &[&str] = &[
    // C and C++.
    "/CL/cl.hpp",
    "/CL/cl2.hpp",
    "/CL/opencl.hpp",
    "/boost/compute/",
    "/libc.so",
    "/libpthread.so",
    "/libstdc++.so",
    "/libffi",
    "/ld-linux",
    "/libgomp",
    // SYCL's runtimes.
    "/libsycl",
    "/libur_loader",
    "/libur_adapter_",
    "/libpi_opencl",
    "/libacpp-rt",
    "/librt-backend-ocl",
    // Python.
    "-packages/pyopencl/",
    "/clscope/_pyopencl_pools.py",
    "-packages/pytools/",
    "-packages/_pytest/",
    "-packages/pytest/",
    "-packages/pluggy/",
    "-packages/xdist/",
    "-packages/execnet/",
    "-packages/clscope/",
    "/bin/pytest",
    "/_cffi_backend",
    "/lib-dynload/",
    "/Modules/_ctypes/",
];

/// Whether a frame in `function` is a wrapper's. `path` is that of its source or its module.
pub fn is_wrapper(function: &str, path: &str) -> bool {
    // Python gives a name in angle brackets to code that is in no file.
    let is_generated = path.starts_with('<')
        && !["<stdin>", "<string>", "<ipython-input", "<python-input"]
            .iter()
            .any(|typed| path.starts_with(typed));
    let is_pythons_own = ["/lib/python3", "/lib64/python3"].iter().any(|folder| path.contains(folder))
        && !path.contains("-packages/");
    is_generated
        || is_pythons_own
        || function == "_start"
        || clscope_names::is_library_file(path)
        || clscope_names::is_library_function(qualified_name(function))
        || PATHS.iter().any(|part| path.contains(part))
        || NAMESPACES.iter().any(|namespace| qualified_name(function).starts_with(namespace))
}

/// A C++ function's name without the type that it returns, which comes first for a template.
fn qualified_name(function: &str) -> &str {
    let (mut depth, mut start) = (0_u32, 0);
    for (at, character) in function.char_indices() {
        match character {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            ' ' if depth == 0 && !function[..at].ends_with("operator") => start = at + 1,
            '(' if depth == 0 => break,
            _ => {}
        }
    }
    &function[start..]
}

#[cfg(test)]
mod tests {
    use super::is_wrapper;

    #[test]
    fn a_function_that_only_returns_or_takes_a_wrappers_type_is_the_users() {
        assert!(is_wrapper("int cl::Kernel::setArg<int>(unsigned int, int const&)", ""));
        assert!(!is_wrapper("cl::Buffer upload<float>(std::vector<float> const&)", "/home/app/main.cpp"));
        assert!(!is_wrapper("run(cl::CommandQueue&)", ""));
    }

    #[test]
    fn an_installed_package_is_no_wrapper() {
        assert!(is_wrapper("run", "/usr/lib/python3.11/threading.py"));
        assert!(is_wrapper("wrapper", "/env/lib/python3.11/site-packages/pyopencl/array.py"));
        assert!(!is_wrapper("medfilt2d", "/env/lib/python3.11/site-packages/silx/opencl/medfilt.py"));
    }
}
