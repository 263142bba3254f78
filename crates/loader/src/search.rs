//! Repeats the dynamic linker's search for the loader.
//!
//! A shim cannot ask `dlopen` for `libOpenCL.so.1`, because the answer would be the shim.

use std::ffi::{CStr, OsStr, c_char, c_uint, c_void};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, ptr};

use crate::NAMES;

/// The files that could be the loader of the code at `address`, best first: those on its `RPATH`, on
/// `LD_LIBRARY_PATH`, on its `RUNPATH`, in the linker's cache and in the system's folders.
pub fn candidates(address: *const c_void) -> Vec<PathBuf> {
    let chosen: Vec<_> = env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths).collect();
    let (system, own): (Vec<_>, Vec<_>) =
        search_path(address).into_iter().partition(|folder| is_system(folder) && !chosen.contains(folder));
    let cache = fs::read("/etc/ld.so.cache").unwrap_or_default();
    let mut files = Vec::new();
    for name in NAMES {
        files.extend(own.iter().map(|folder| folder.join(name)));
        files.extend(cached(&cache, name));
        files.extend(system.iter().map(|folder| folder.join(name)));
    }
    files.retain(|file| file.is_file() && !is_for_another_processor(file));
    files
}

/// The linker passes over such a library, as over a 32-bit one beside the system's own.
fn is_for_another_processor(file: &Path) -> bool {
    let machine = |path: &Path| {
        let mut header = [0; 20];
        fs::File::open(path).and_then(|mut file| file.read_exact(&mut header)).ok()?;
        header.starts_with(b"\x7fELF").then_some([header[18], header[19]])
    };
    machine(file).zip(machine("/proc/self/exe".as_ref())).is_some_and(|(theirs, ours)| theirs != ours)
}

/// Whether the loader in `file` takes layers.
pub fn has_layers(file: &Path) -> bool {
    reads_variable(file, c"OPENCL_LAYERS")
}

/// Whether the loader in `file` knows the environment variable `name`.
pub fn reads_variable(file: &Path, name: &CStr) -> bool {
    let name = name.to_bytes_with_nul();
    fs::read(file).is_ok_and(|bytes| bytes.windows(name.len()).any(|window| window == name))
}

fn is_system(folder: &Path) -> bool {
    let folder = folder.to_string_lossy();
    let rest = folder.strip_prefix("/usr").unwrap_or(&folder);
    ["/lib", "/lib64"].contains(&rest)
        || rest.strip_prefix("/lib/").is_some_and(|triple| triple.ends_with("-linux-gnu"))
}

/// `Dl_serinfo`, which `count` of `Dl_serpath` follow.
#[repr(C)]
struct SearchInfo {
    size: usize,
    count: c_uint,
}

#[repr(C)]
struct SearchFolder {
    name: *const c_char,
    flags: c_uint,
}

/// The folders that the linker searches for the object that holds `address`, or else for the program.
fn search_path(address: *const c_void) -> Vec<PathBuf> {
    const RTLD_DL_LINKMAP: i32 = 2;
    // SAFETY: this follows dlinfo(3): ask for the size, then ask again into a buffer of that size. To glibc,
    // a link map is a handle.
    unsafe {
        let mut object = ptr::null_mut();
        if libc::dladdr1(address, &mut std::mem::zeroed(), &raw mut object, RTLD_DL_LINKMAP) == 0 {
            object = libc::dlopen(ptr::null(), libc::RTLD_LAZY);
        }
        let mut sizes = SearchInfo { size: 0, count: 0 };
        if libc::dlinfo(object, libc::RTLD_DI_SERINFOSIZE, (&raw mut sizes).cast()) != 0 {
            return Vec::new();
        }
        let count = sizes.count as usize;
        let mut buffer = vec![0_u64; sizes.size.div_ceil(8) + 2];
        let info = buffer.as_mut_ptr().cast::<SearchInfo>();
        info.write(sizes);
        if libc::dlinfo(object, libc::RTLD_DI_SERINFO, info.cast()) != 0 {
            return Vec::new();
        }
        let folders = std::slice::from_raw_parts(info.add(1).cast::<SearchFolder>(), count);
        folders.iter().map(|folder| path(CStr::from_ptr(folder.name))).collect()
    }
}

fn path(text: &CStr) -> PathBuf {
    OsStr::from_bytes(text.to_bytes()).into()
}

/// The files listed for `name` in the contents of `ld.so.cache`, for any architecture.
fn cached(cache: &[u8], name: &str) -> Vec<PathBuf> {
    const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
    const HEADER: usize = 48;
    const ENTRY: usize = 24;
    // Older systems put a table in an earlier format first.
    let Some(start) = cache.windows(MAGIC.len()).position(|window| window == MAGIC) else {
        return Vec::new();
    };
    let cache = &cache[start..];
    let number = |at: usize| Some(u32::from_ne_bytes(*cache.get(at..)?.first_chunk()?) as usize);
    let text = |at: usize| CStr::from_bytes_until_nul(cache.get(number(at)?..)?).ok();
    (0..number(MAGIC.len()).unwrap_or(0))
        .map(|index| HEADER + index * ENTRY)
        .map_while(|entry| Some((text(entry + 4)?, text(entry + 8)?)))
        .filter(|(key, _)| key.to_bytes() == name.as_bytes())
        .map(|(_, file)| path(file))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::{cached, candidates, is_for_another_processor};

    #[test]
    fn a_32_bit_library_is_passed_over() {
        let mut library = std::fs::read(&candidates(std::ptr::null())[0]).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        for (machine, is_other) in [(library[18], false), (3, true)] {
            library[18] = machine;
            std::fs::write(&file, &library).unwrap();
            assert_eq!(is_for_another_processor(file.path()), is_other);
        }
    }

    #[test]
    fn the_cache_lists_the_installed_loader() {
        let files = cached(&std::fs::read("/etc/ld.so.cache").unwrap(), "libOpenCL.so.1");
        assert!(files.iter().all(|file| file.is_file() && file.ends_with("libOpenCL.so.1")), "{files:?}");
        assert_eq!(files.first(), candidates(std::ptr::null()).first());
    }

    #[test]
    fn a_cut_cache_is_read_up_to_the_cut() {
        let cache = std::fs::read("/etc/ld.so.cache").unwrap();
        for length in [0, 19, 22, 48, 60, 1000] {
            assert!(cached(&cache[..length], "libOpenCL.so.1").is_empty());
        }
    }
}
