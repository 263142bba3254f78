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
    /// The driver calls it exactly once. That of a build may run after a failure, and is left allocated.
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
trampoline!(on_free(queue: cl::cl_command_queue, count: u32, pointers: *mut *mut c_void));

/// Replaces the callback in `args[index]`, and for most functions the `user_data` after it.
pub fn wrap(function: Function, args: &mut Args, index: usize) -> Option<Ticket> {
    let callback = Some(args[index]).filter(|&callback| callback != 0)?;
    let (trampoline, is_for_once) = match function {
        Function::clEnqueueNativeKernel => {
            args[index] = for_native_kernel(callback);
            return None;
        }
        // With `cl_arm_printf`, the driver hands this `user_data` to another callback too.
        Function::clCreateContext | Function::clCreateContextFromType => {
            args[index] = for_context(callback);
            return None;
        }
        Function::clSetEventCallback => (on_event as *const (), true),
        _ if function.is(cl::Class::FREE) => (on_free as *const (), true),
        _ => (on_object as *const (), !function.is(cl::Class::BUILD)),
    };
    let closure =
        Box::into_raw(Box::new(Closure { callback, user_data: args[index + 1] as *mut c_void, is_for_once }));
    (args[index], args[index + 1]) = (trampoline as u64, closure as u64);
    is_for_once.then_some(Ticket(closure))
}

/// Defines a function that wraps a callback with these parameters and needs no closure: each of the first few
/// callbacks gets a trampoline of its own, and later ones stay as they are.
macro_rules! slots {
    ($name:ident($($param:ident: $type:ty),*)) => {
        fn $name(callback: u64) -> u64 {
            type Callback = unsafe extern "C-unwind" fn($($type),*);
            static SLOTS: [AtomicU64; 8] = [const { AtomicU64::new(0) }; 8];
            unsafe extern "C-unwind" fn run<const SLOT: usize>($($param: $type),*) {
                // SAFETY: the slot holds the program's function, and these are the arguments that it expects.
                as_the_program(|| unsafe { transmute::<u64, Callback>(SLOTS[SLOT].load(Acquire))($($param),*) });
            }
            let trampolines: [Callback; 8] =
                [run::<0>, run::<1>, run::<2>, run::<3>, run::<4>, run::<5>, run::<6>, run::<7>];
            let claim = |slot: &AtomicU64| {
                slot.compare_exchange(0, callback, AcqRel, Acquire).map_or_else(|there| there == callback, |_| true)
            };
            SLOTS.iter().position(claim).map_or(callback, |slot| trampolines[slot] as usize as u64)
        }
    };
}
slots!(for_native_kernel(args: *mut c_void));
slots!(for_context(text: *const c_void, data: *const c_void, size: usize, user_data: *mut c_void));
