//! The way in for every call, and the whole path of the commonest ones.
//!
//! A call that only passes values and returns a status, such as `clSetKernelArg` or `clRetainEvent`, costs two
//! readings of the clock and a dozen stores. That path is compiled into each wrapper and cannot panic.
//! Everything else goes on to [`Passage`].

use std::ffi::c_void;

use clscope_opencl::{CL_SUCCESS, Class, Function, MAX_PARAMS, Pass, Type};
use clscope_record::State;

use crate::Args;
use crate::passage::{ANY, LAUNCH, Passage};
use crate::processor::prefetch_after;
use crate::thread::Inside;
use crate::ways_in::{Route, Target};

/// Whether the signature of `function` allows the quick path.
pub const fn fits(function: Function) -> bool {
    let mut params = function.params();
    while let [first, rest @ ..] = params {
        if !matches!(first.pass, Pass::Value(_) | Pass::Bytes { .. }) {
            return false;
        }
        params = rest;
    }
    matches!(function.row().returns, Some(Type::Status)) && !function.is(Class::WAIT)
}

/// The indices of the parameter that points to bytes and of the one that counts them.
const fn bytes_param(function: Function) -> Option<(usize, usize)> {
    let mut index = 0;
    while index < function.params().len() {
        if let Pass::Bytes { size } = function.params()[index].pass {
            return Some((index, size));
        }
        index += 1;
    }
    None
}

const fn function(id: u16) -> Function {
    Function::from_id(id).unwrap()
}

/// Makes the call, and records it if it is the program's own. `call` calls an address with the arguments.
///
/// # Safety
/// `given` must be the arguments that the program passed to the route's function, whose id is `ID`.
#[inline(always)]
pub unsafe fn intercept<const ID: u16, const N: usize>(
    route: &'static Route,
    given: [u64; N],
    call: impl FnOnce(*const c_void) -> u64,
) -> u64 {
    let (function, padded) = (const { function(ID) }, || -> Args {
        std::array::from_fn::<_, MAX_PARAMS, _>(|index| *given.get(index).unwrap_or(&0))
    });
    // SAFETY: the caller's promise. After a success, the driver has read the bytes.
    unsafe {
        let (mut inside, address) = match (Inside::enter(), route.target) {
            (Some(inside), Target::Address(address)) => (inside, address),
            (None, Target::Address(address)) => return call(address),
            (Some(inside), _) => return Passage::<ANY>::run(inside, route, &padded()),
            (None, _) => return route.call(&padded()),
        };
        let has_entered = const { fits(self::function(ID)) }
            && inside.attached().is_some_and(|writer| {
                prefetch_after(writer.stream.next_address());
                let is_wanted = writer.session.plans[ID as usize].is_quick
                    && writer.session.run.state() == State::Recording;
                is_wanted
                    && writer.process.backlog.is_empty()
                    && writer.stream.try_enter(writer.clock.now(), function, given)
            });
        if !has_entered {
            let run = if ID == LAUNCH { Passage::<LAUNCH>::run } else { Passage::<ANY>::run };
            return run(inside, route, &padded());
        }

        let writer_id = inside.writer_id();
        let result = call(address);
        // A child that was forked inside the call has another writer, and no part in the call.
        let is_same_writer = inside.writer_id() == writer_id;
        if let Some(writer) = inside.attached().filter(|_| is_same_writer) {
            let end_ns = writer.clock.now();
            prefetch_after(writer.stream.next_address());
            let has_ended = result as i32 == CL_SUCCESS && {
                let pointer =
                    const { bytes_param(self::function(ID)) }.filter(|&(index, _)| given[index] != 0);
                let bytes = |(index, size): (usize, usize)| {
                    (index, std::slice::from_raw_parts(given[index] as *const u8, given[size] as usize))
                };
                writer.stream.try_exit(end_ns, function, pointer.map(bytes))
            };
            if !has_ended {
                Passage::<ANY>::end_quick_call(inside, route, &padded(), result, end_ns);
            }
        }
        result
    }
}
