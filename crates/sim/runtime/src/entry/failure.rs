//! What becomes of a call that fails or panics.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};

use clscope_findings::{Detail, HostRole, Lifetime};
use clscope_opencl as cl;

use crate::call_site::CallSite;
use crate::error::{Cause, Error, Result, internal_failure};
use crate::objects::Context;
use crate::report::Report;
use crate::startup;

/// Keeps a `fork` from copying a call halfway, and a panic from reaching the program, which sees a failed call.
#[inline(always)]
pub fn guarded<T>(function: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let _busy = clscope_fork::busy();
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let cause = Cause::Fault(Box::new(internal_failure(payload.as_ref())), None);
        let error = Error { cause, ..Error::blameless(cl::CL_OUT_OF_RESOURCES) };
        // The panic may have come from the reporter.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| failed_call(function, &error, None)));
        Err(error)
    })
}

/// Reports a failed call, and tells the error callback of the context that it concerned.
pub fn failed_call(function: &str, error: &Error, context: Option<&Context>) {
    if matches!(error.cause, Cause::None) || !startup::start() {
        return;
    }
    let code = cl::status_name(error.code).map_or_else(|| error.code.to_string(), str::to_owned);
    let outcome = format!("`{function}` failed with {code}: {}", error.reason);
    let report = match &error.cause {
        Cause::Released(label) => {
            let lifetime = Lifetime::ReleasedHandle { function: function.to_owned() };
            let detail = Detail::UseAfterFree { access: None, object: label.describe(), lifetime };
            Report::new(detail).note(outcome.clone())
        }
        Cause::Fault(detail, _) if matches!(**detail, Detail::Unsupported { .. }) => {
            Report::new((**detail).clone())
        }
        Cause::Fault(detail, _) => Report::new((**detail).clone()).note(outcome.clone()),
        Cause::Misuse | Cause::None => Report::new(Detail::Api {
            function: function.to_owned(),
            error: code,
            reason: error.reason.clone(),
        }),
    };
    report.site(HostRole::Call, &CallSite::here()).about(error.object()).send();

    // A callback that makes a failing call must not be called again from inside itself.
    thread_local! {
        static NOTIFYING: RefCell<()> = const { RefCell::new(()) };
    }
    NOTIFYING.with(|notifying| {
        if let (Some(context), Ok(_guard)) = (context, notifying.try_borrow_mut()) {
            context.notify(&outcome);
        }
    });
}

/// Runs a function that is not in the table of the API, and reports its failure.
pub fn status_of(function: &str, body: impl FnOnce() -> Result<()>) -> cl::cl_int {
    let result = guarded(function, || body().inspect_err(|error| failed_call(function, error, None)));
    result.map_or_else(|error| error.code, |()| cl::CL_SUCCESS)
}
