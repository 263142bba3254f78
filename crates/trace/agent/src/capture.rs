//! Hands calls to the capturer, in a run of `clscope capture`, `clscope verify` or `clscope profile --explain`.

use std::io;
use std::sync::{Once, OnceLock};

use clscope_capture::{Capturer, FinishedCall, Host, Ledger, Request};
use clscope_opencl as cl;
use clscope_record::{Run, State, monotonic_ns};

use crate::fork_local::ForkLocal;
use crate::route::{Position, Route, Target};
use crate::{Args, peek, session, signals, thread};

pub static CAPTURER: ForkLocal<OnceLock<Option<Capturer>>> = ForkLocal::new();

#[inline(always)]
fn capturer(run: &Run) -> Option<&'static Capturer> {
    let request = run.options().capture.as_ref()?;
    let start = || -> io::Result<_> {
        let request: Request = serde_json::from_value(request.clone())?;
        // A profile's folder is kept, so its ledger lies with the launches.
        let ledger = Ledger::open(if run.options().profile { &request.folder } else { run.folder() })?;
        Ok(Capturer::new(request, ledger, Host { unobserved, spawn, now_ns: monotonic_ns, is_timing }))
    };
    // A profile is worth having without its launches.
    let give_up = |error: &io::Error| {
        if !run.options().profile {
            run.fail(error);
        }
    };
    CAPTURER.get().get_or_init(|| start().inspect_err(give_up).ok()).as_ref()
}

fn is_timing() -> bool {
    session::existing().is_some_and(|session| {
        session.run.state() == State::Recording
            && session.plans[cl::Function::clEnqueueNDRangeKernel as usize].is_selected
    })
}

fn unobserved(work: &mut dyn FnMut()) {
    match thread::current().position.get() {
        Position::Outside => thread::between_calls(&mut |_, _| work()),
        // The driver runs this inside one of the program's calls, so further calls count as the driver's.
        _ => work(),
    }
}

fn spawn(work: Box<dyn FnOnce() + Send>) {
    signals::blocked(|| _ = std::thread::Builder::new().name("clscope".to_owned()).spawn(work));
}

extern "C" fn at_exit() {
    CAPTURER.existing().and_then(|capturer| capturer.get()?.as_ref()).inspect(|capturer| capturer.at_exit());
}

/// Makes any call for which [`Capturer::launches`] does not hold.
///
/// # Safety
/// `args` must be valid for the route's function.
pub unsafe fn call(run: &Run, route: &Route, args: &Args) -> u64 {
    let capturer = capturer(run);
    // SAFETY: the caller's promise.
    let make = || unsafe {
        match capturer.filter(|capturer| capturer.saves_results()) {
            Some(capturer) => capturer.call(route.api, route.function, args, |args| route.call(args)),
            None => route.call(args),
        }
    };
    match capturer.filter(|_| Capturer::frees(route.function)) {
        Some(capturer) => {
            let Target::Address(address) = route.target else { return make() };
            let (function, address, copy) = (route.function, address as usize, *args);
            // SAFETY: these arguments are a context and an address, and the capturer keeps both valid.
            let later = move || _ = unsafe { function.call(address as *const _, &copy) };
            capturer.free((route.api, function), args, make, later)
        }
        None => make(),
    }
}

/// Makes a call for which [`Capturer::launches`] holds.
///
/// # Safety
/// `args` must be valid for the route's function.
pub unsafe fn launch(run: &Run, route: &Route, args: &Args) -> u64 {
    let list = route.function.params().len() - 2;
    let bytes = args[list - 1] as usize * 8;
    let is_readable = !peek::array(args[list], bytes, clscope_record::MAX_PART_BYTES).is_cut;
    // SAFETY: the caller's promise, and the wait list has been read.
    unsafe {
        match capturer(run).filter(|_| is_readable) {
            Some(capturer) => {
                let result = capturer.launch(route.api, route.function, args, |args| route.call(args));
                // Handlers run in reverse order, so one that is set after a launch runs before the driver's.
                static AT_EXIT: Once = Once::new();
                AT_EXIT.call_once(|| _ = libc::atexit(at_exit));
                result
            }
            None => route.call(args),
        }
    }
}

/// The time at which a call begins, for [`observe`]. Other runs are spared the reading of the clock.
#[inline(always)]
pub fn begin(run: &Run) -> u64 {
    if run.options().capture.is_some() { monotonic_ns() } else { 0 }
}

/// # Safety
/// The driver must have returned `result` and `status` for `args`.
#[inline(always)]
pub unsafe fn observe(run: &Run, route: &Route, args: &Args, began_ns: u64, result: u64, status: i32) {
    if let Some(capturer) = capturer(run).filter(|_| status == cl::CL_SUCCESS) {
        let call =
            FinishedCall { function: route.function, args, result, began_ns, ended_ns: monotonic_ns() };
        // SAFETY: the caller's promise.
        unsafe { capturer.observe(route.api, &call) };
    }
}
