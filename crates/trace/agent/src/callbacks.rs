//! Wraps the program's callbacks. A driver may run one inside a call, and the calls that it makes then are the
//! program's, unlike those that the driver makes into itself.

use std::ffi::c_void;
use std::mem::transmute;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use clscope_opencl::{self as cl, Function};

use crate::Args;
use crate::thread::as_the_program;

/// What the driver gets as `user_data`.
struct Closure {
    callback: u64,
    user_data: *mut c_void,
    /// The driver calls it exactly once. The others are rare enough to be left allocated.
    is_for_once: bool,
}

/// A closure that the driver has not accepted yet.
pub struct Ticket(*mut Closure);

impl Ticket {
    /// The call failed, so the callback will not run.
    pub fn cancel(self) {
        // SAFETY: the pointer came from `Box::into_raw`, and the driver has not kept it.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

/// Defines a callback that takes these parameters and then a closure.
macro_rules! trampoline {
    ($name:ident($($param:ident: $type:ty),*)) => {
        unsafe extern "C-unwind" fn $name($($param: $type,)* closure: *mut Closure) {
            // SAFETY: the driver passes back what `wrap` gave it, with a callback of these parameters.
            unsafe {
                let Closure { callback, user_data, is_for_once } = *closure;
                if is_for_once {
                    drop(Box::from_raw(closure));
                }
                let callback = transmute::<u64, unsafe extern "C-unwind" fn($($type,)* *mut c_void)>(callback);
                as_the_program(|| callback($($param,)* user_data));
            }
        }
    };
}
trampoline!(on_object(object: *mut c_void));
trampoline!(on_event(event: cl::cl_event, status: i32));
trampoline!(on_error(text: *const c_void, data: *const c_void, size: usize));
trampoline!(on_free(queue: cl::cl_command_queue, count: u32, pointers: *mut *mut c_void));

/// Replaces the callback in `args[index]`, and the `user_data` after it.
pub fn wrap(function: Function, args: &mut Args, index: usize) -> Option<Ticket> {
    let callback = Some(args[index]).filter(|&callback| callback != 0)?;
    let (trampoline, is_for_once) = match function {
        Function::clEnqueueNativeKernel => {
            args[index] = native_trampoline(callback).unwrap_or(callback);
            return None;
        }
        Function::clCreateContext | Function::clCreateContextFromType => (on_error as *const (), false),
        Function::clSetEventCallback => (on_event as *const (), true),
        _ if function.is(cl::Class::FREE) => (on_free as *const (), true),
        _ => (on_object as *const (), !function.is(cl::Class::BUILD)),
    };
    let closure =
        Box::into_raw(Box::new(Closure { callback, user_data: args[index + 1] as *mut c_void, is_for_once }));
    (args[index], args[index + 1]) = (trampoline as u64, closure as u64);
    is_for_once.then_some(Ticket(closure))
}

/// Native kernels have no `user_data`, so each of the first few functions gets a trampoline of its own.
static NATIVE_KERNELS: [AtomicU64; 8] = [const { AtomicU64::new(0) }; 8];

fn native_trampoline(kernel: u64) -> Option<u64> {
    type Kernel = unsafe extern "C-unwind" fn(*mut c_void);
    unsafe extern "C-unwind" fn run<const SLOT: usize>(args: *mut c_void) {
        // SAFETY: the slot holds the program's function, and these are the arguments that it expects.
        as_the_program(|| unsafe { transmute::<u64, Kernel>(NATIVE_KERNELS[SLOT].load(Acquire))(args) });
    }
    let trampolines: [Kernel; 8] =
        [run::<0>, run::<1>, run::<2>, run::<3>, run::<4>, run::<5>, run::<6>, run::<7>];
    let claim = |slot: &AtomicU64| {
        slot.compare_exchange(0, kernel, AcqRel, Acquire).map_or_else(|there| there == kernel, |_| true)
    };
    NATIVE_KERNELS.iter().position(claim).map(|slot| trampolines[slot] as usize as u64)
}
