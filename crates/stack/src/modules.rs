//! The files that are loaded into this process.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The program or a shared library, as loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub path: PathBuf,
    /// What was added to the addresses in the file.
    pub bias: u64,
    /// Where it lies in memory.
    pub addresses: Range<u64>,
}

/// Every loaded module, the program first.
pub fn modules() -> Vec<Module> {
    let _busy = clscope_fork::busy();
    let mut modules: Vec<Module> = Vec::new();
    // SAFETY: `add` takes its last argument as the vector, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut modules).cast()) };
    modules
}

unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, modules: *mut c_void) -> c_int {
    // SAFETY: the linker passes a valid description, and the pointer that `modules` gave it.
    let (info, modules) = unsafe { (&*info, &mut *modules.cast::<Vec<Module>>()) };
    // SAFETY: both are part of that description.
    let (name, headers) = unsafe {
        (CStr::from_ptr(info.dlpi_name), std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()))
    };
    let segments = || headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
    let start = segments().map(|header| header.p_vaddr).min().unwrap_or(0);
    let end = segments().map(|header| header.p_vaddr + header.p_memsz).max().unwrap_or(0);
    let path = if name.is_empty() {
        std::env::current_exe()
    } else {
        std::path::absolute(OsStr::from_bytes(name.to_bytes()))
    };
    let bias = info.dlpi_addr;
    modules.push(Module {
        path: path.unwrap_or_default(),
        bias,
        addresses: bias.wrapping_add(start)..bias.wrapping_add(end),
    });
    0
}

/// A number that changes whenever a module is loaded or unloaded.
pub fn generation() -> u64 {
    unsafe extern "C" fn read(info: *mut libc::dl_phdr_info, _: usize, count: *mut c_void) -> c_int {
        // SAFETY: the linker passes a valid description, and the pointer that it was given.
        unsafe { *count.cast::<u64>() = (*info).dlpi_adds + (*info).dlpi_subs };
        1
    }
    let _busy = clscope_fork::busy();
    let mut count = 0_u64;
    // SAFETY: `read` takes its last argument as the count, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(read), (&raw mut count).cast()) };
    count
}
