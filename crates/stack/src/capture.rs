//! Walks the calling thread's stack with the system's unwinder.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;

use crate::modules;

const CONTINUE: c_int = 0;
const STOP: c_int = 5;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, walk: *mut c_void)
    -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
}

struct Walk<'a> {
    frames: &'a mut [u64],
    found: usize,
    own: &'a Range<u64>,
}

/// Fills `frames` with return addresses, innermost first, and gives the part that it filled. Frames in the
/// shared library that this crate is part of are left out.
pub fn capture(frames: &mut [u64]) -> &[u64] {
    static OWN: OnceLock<Range<u64>> = OnceLock::new();
    let _busy = clscope_fork::busy();
    let own = OWN.get_or_init(|| {
        let here = visit as *const () as u64;
        // The first module is the program, whose frames are wanted even if this code is linked into it.
        modules()
            .into_iter()
            .skip(1)
            .map(|module| module.addresses)
            .find(|range| range.contains(&here))
            .unwrap_or(0..0)
    });
    let mut walk = Walk { frames, found: 0, own };
    // SAFETY: `visit` takes its second argument as the `Walk`, which outlives the call.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    &walk.frames[..walk.found]
}

extern "C" fn visit(context: *mut c_void, walk: *mut c_void) -> c_int {
    // SAFETY: the unwinder passes its context and the pointer that `capture` gave it.
    let (address, walk) = unsafe { (_Unwind_GetIP(context) as u64, &mut *walk.cast::<Walk>()) };
    if address == 0 || walk.found == walk.frames.len() {
        return STOP;
    }
    if !walk.own.contains(&address) {
        walk.frames[walk.found] = address;
        walk.found += 1;
    }
    CONTINUE
}
