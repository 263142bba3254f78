//! Takes the place of a program's `main`, so that the program becomes a fork server once it has been loaded and
//! its constructors have run.

use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;

use clscope_forkserver::Main;

type Start = unsafe extern "C" fn(
    Main,
    c_int,
    *mut *mut c_char,
    *mut c_void,
    *mut c_void,
    *mut c_void,
    *mut c_void,
) -> c_int;

static MAIN: OnceLock<Main> = OnceLock::new();

unsafe extern "C" fn serve(_: c_int, _: *mut *mut c_char, _: *mut *mut c_char) -> c_int {
    // SAFETY: this is where `main` would have been called, and `Host` has set up the standard streams.
    MAIN.get().map_or(1, |&main| unsafe { clscope_forkserver::serve(main) })
}

/// The C library's function of this name, but with [`serve`] for `main`.
///
/// # Safety
/// Only an executable's start-up code calls it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __libc_start_main(
    main: Main,
    count: c_int,
    arguments: *mut *mut c_char,
    init: *mut c_void,
    fini: *mut c_void,
    linker_fini: *mut c_void,
    stack_end: *mut c_void,
) -> c_int {
    MAIN.get_or_init(|| main);
    // SAFETY: the C library is loaded after this one, and its function has this signature.
    unsafe {
        let start = libc::dlsym(libc::RTLD_NEXT, c"__libc_start_main".as_ptr());
        std::mem::transmute::<*mut c_void, Start>(start)(
            serve,
            count,
            arguments,
            init,
            fini,
            linker_fini,
            stack_end,
        )
    }
}
