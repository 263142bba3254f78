//! The platform.

use clscope_frontend::features::{self, Version};
use clscope_opencl as cl;

use crate::boundary::{self, Out, Query, Text};
use crate::error::{Error, Result, require};
use crate::objects::device;
use crate::report;

/// `CL_PLATFORM_VERSION` and `CL_DEVICE_VERSION`.
pub const VERSION: &str = concat!("OpenCL 3.0 clscope ", env!("CARGO_PKG_VERSION"));

/// A `cl_version`.
pub fn numeric_version((major, minor, patch): Version) -> u32 {
    major << 22 | minor << 12 | patch
}

/// Answers with an array of `cl_name_version`.
pub fn answer_versions<'a>(query: Query, entries: impl Iterator<Item = (&'a str, Version)>) -> Result<()> {
    let entry = |(text, version): (&str, Version)| {
        let mut name = [0; 64];
        name.iter_mut().zip(text.bytes()).for_each(|(to, byte)| *to = byte as _);
        cl::cl_name_version { version: numeric_version(version), name }
    };
    query.list(&entries.map(entry).collect::<Vec<_>>())
}

/// The extensions of the platform, which are also those of its device.
pub fn extensions() -> impl Iterator<Item = (&'static str, Version)> {
    let in_kernels = features::EXTENSIONS.iter().map(|extension| (extension.name, extension.version));
    [("cl_khr_icd", (1, 0, 0))].into_iter().chain(in_kernels)
}

/// Those, as one string.
pub fn extension_names() -> String {
    extensions().map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

/// Checks a platform argument. Null stands for the only platform, as it does with the ICD loaders.
pub fn check(platform: usize) -> Result<()> {
    let is_ours = report::start() && (platform == 0 || platform == device::platform().addr());
    require!(is_ours, cl::CL_INVALID_PLATFORM, "platform is {platform:#x}, which is not a platform");
    Ok(())
}

/// Checks a platform argument that must not be null.
fn check_given(platform: usize) -> Result<()> {
    require!(platform != 0, cl::CL_INVALID_PLATFORM, "platform is NULL");
    check(platform)
}

/// Checks the arguments of a call that lists platforms or devices.
pub fn check_listing<T: Copy>(room: u32, list: Out<T>, count: Out<u32>) -> Result<()> {
    let name = list.name();
    require!(room > 0 || list.is_null(), cl::CL_INVALID_VALUE, "num_entries is 0, but {name} is not NULL");
    require!(
        !list.is_null() || !count.is_null(),
        cl::CL_INVALID_VALUE,
        "{name} and {} are both NULL",
        count.name()
    );
    Ok(())
}

/// `clGetPlatformIDs`.
pub fn list(room: u32, platforms: Out<cl::cl_platform_id>, count: Out<u32>) -> Result<()> {
    check_listing(room, platforms, count)?;
    if !report::start() {
        count.set(0);
        return Err(Error::blameless(cl::CL_PLATFORM_NOT_FOUND_KHR));
    }
    platforms.set(device::platform());
    count.set(1);
    Ok(())
}

/// `clGetPlatformInfo`.
pub fn info(platform: usize, name: u32, query: Query) -> Result<()> {
    check(platform)?;
    match name {
        cl::CL_PLATFORM_PROFILE => query.text("FULL_PROFILE"),
        cl::CL_PLATFORM_VERSION => query.text(VERSION),
        cl::CL_PLATFORM_NUMERIC_VERSION => query.uint(numeric_version((3, 0, 0))),
        // Scripts written for Oclgrind pick the platform by its name.
        cl::CL_PLATFORM_NAME if report::settings().as_oclgrind => query.text("Oclgrind (clscope)"),
        cl::CL_PLATFORM_NAME | cl::CL_PLATFORM_VENDOR => query.text("clscope"),
        cl::CL_PLATFORM_EXTENSIONS => query.text(extension_names()),
        cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION => answer_versions(query, extensions()),
        cl::CL_PLATFORM_HOST_TIMER_RESOLUTION => query.ulong(1),
        cl::CL_PLATFORM_ICD_SUFFIX_KHR => query.text("CLSCOPE"),
        _ => query.unknown(),
    }
}

/// `clGetExtensionFunctionAddress`.
pub fn any_extension_function(name: Text) -> Result<usize> {
    Ok(boundary::extension_address(&name.or_empty()))
}

/// `clGetExtensionFunctionAddressForPlatform`.
pub fn extension_function(platform: usize, name: Text) -> Result<usize> {
    check_given(platform)?;
    any_extension_function(name)
}

/// `clUnloadCompiler`. The compiler is another process, so there is nothing to unload.
pub fn unload_any_compiler(_: cl::Function) -> Result<()> {
    Ok(())
}

/// `clUnloadPlatformCompiler`.
pub fn unload_compiler(platform: usize) -> Result<()> {
    check_given(platform)
}
