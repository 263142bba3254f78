//! Gives each implementation of a function a wrapper of its own.
//!
//! A process may have several loaders, and each platform has its own extension functions. So every function
//! has a few wrappers, and each wrapper a route to the implementation that it stands for.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use clscope_opencl::{Dispatch, Function, Word};

use crate::Args;
use crate::quick::intercept;

/// The first slot is the stand-in's.
const SLOTS: usize = 8;

/// Where a wrapper's calls go.
pub struct Route {
    pub function: Function,
    pub target: Target,
    /// The rest of the API behind the same loader, for the agent's own calls.
    pub api: &'static Dispatch,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Address(*const c_void),
    /// There is no implementation, and calls fail with this status.
    Missing(i32),
}

// SAFETY: the address is that of a function.
unsafe impl Sync for Route {}

static ROUTES: [[AtomicPtr<Route>; SLOTS]; Function::COUNT] =
    [const { [const { AtomicPtr::new(ptr::null_mut()) }; SLOTS] }; Function::COUNT];

impl Route {
    /// Calls the implementation.
    ///
    /// # Safety
    /// `args` must be the program's, or as valid as those.
    #[inline]
    pub unsafe fn call(&self, args: &Args) -> u64 {
        // SAFETY: the caller's promise; the address implements this function.
        unsafe {
            match self.target {
                Target::Address(address) => self.function.call(address, args),
                Target::Missing(status) => self.function.fail(args, status),
            }
        }
    }

    /// Puts the route in `slot` unless that is taken, and gives whichever is then there.
    pub(super) fn claim(&self, slot: usize) -> &'static Self {
        let place = &ROUTES[self.function as usize][slot];
        if place.load(Acquire).is_null() {
            let new = Box::into_raw(Box::new(Self { ..*self }));
            let _ = place.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire);
        }
        // SAFETY: the slot is filled, and routes are never freed.
        unsafe { &*place.load(Acquire) }
    }
}

/// A wrapper that traces calls to `address`, unless the function has run out of wrappers.
pub(super) fn wrap(
    function: Function,
    address: *const c_void,
    api: &'static Dispatch,
) -> Option<*const c_void> {
    let route = Route { function, target: Target::Address(address), api };
    (1..SLOTS)
        .find(|&slot| route.claim(slot).target == route.target)
        .map(|slot| WRAPPERS[function as usize].0[slot])
}

#[inline(always)]
fn route(function: Function, slot: usize) -> &'static Route {
    // SAFETY: routes are never freed.
    let route = unsafe { ROUTES[function as usize][slot % SLOTS].load(Acquire).as_ref() };
    // Only the stand-in's wrappers are given out before they have one.
    route.unwrap_or_else(|| super::stand_in::connect(function))
}

struct Wrappers([*const c_void; SLOTS]);

// SAFETY: these are the addresses of functions.
unsafe impl Sync for Wrappers {}

macro_rules! define_wrappers {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $returns:ty;)*) => {
        #[allow(non_snake_case, reason = "the API's own names")]
        pub(super) mod wrappers {
            use std::mem::transmute;

            use super::{Function, Word, c_void, intercept, route};
            $(
                pub unsafe extern "C-unwind" fn $name<const SLOT: usize>($($param: $type),*) -> $returns {
                    #[inline(never)]
                    unsafe extern "C-unwind" fn shared($($param: $type,)* slot: usize) -> $returns {
                        const ID: u16 = Function::$name as u16;
                        type Signature = unsafe extern "C-unwind" fn($($type),*) -> $returns;
                        // SAFETY: these are the program's arguments, and the route leads to this function.
                        unsafe {
                            let call = |address| transmute::<*const c_void, Signature>(address)($($param),*).to_word();
                            Word::from_word(intercept::<ID, _>(route(Function::$name, slot), [$($param.to_word()),*], call))
                        }
                    }
                    // SAFETY: as above.
                    unsafe { shared($($param,)* SLOT) }
                }
            )*
        }

        static WRAPPERS: [Wrappers; Function::COUNT] = [$(define_wrappers!(@slots $name 0 1 2 3 4 5 6 7)),*];
    };
    (@slots $name:ident $($slot:literal)*) => { Wrappers([$(wrappers::$name::<$slot> as *const c_void),*]) };
}
clscope_opencl::with_all_functions!(define_wrappers);
