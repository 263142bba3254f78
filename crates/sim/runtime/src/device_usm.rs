//! Reports the host's use of device USM at the instruction that makes it, and lets the program go on.
//!
//! Such a use faults while the allocation's [seal](crate::seal) is closed. The handler of that fault never replaces
//! one of the program's or a sanitizer's: with one of those, no seal is closed.

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

use clscope_findings::{HostFault, HostRole};

use crate::call_site::CallSite;
use crate::memory::svm;
use crate::report::Report;
use crate::{host_rules, seal};

/// Closes the seals of the allocations that no command is using. The program is about to go on with its own work.
pub fn seal_idle() {
    close(seal::take_open());
}

/// Closes the seal of a new allocation.
pub fn seal_new(address: usize) {
    close(vec![address]);
}

fn close(addresses: Vec<usize>) {
    let views = addresses.into_iter().filter_map(svm::find).map(|block| block.view);
    let open: Vec<_> = views.filter(|view| view.storage.has_seal()).collect();
    if open.is_empty() {
        return;
    }
    if !handles_faults() {
        let what = "the program handles SIGSEGV itself, so the host's reads of device USM cannot be seen";
        return seal::report_unwatched(what, "leave that handler out, as with pytest's `-p no:faulthandler`");
    }
    open.iter().for_each(|view| view.storage.close_seal());
}

/// Installs the handler unless another is there. Returns whether it is in place.
fn handles_faults() -> bool {
    let handler = on_fault as *const () as usize;
    // SAFETY: all-zero bytes are a `sigaction`, and the handler has the signature that the flag asks for.
    unsafe {
        let [mut present, mut ours]: [libc::sigaction; 2] = mem::zeroed();
        (ours.sa_sigaction, ours.sa_flags) = (handler, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGSEGV, ptr::null(), &raw mut present);
        present.sa_sigaction == handler
            || present.sa_sigaction == libc::SIG_DFL
                && libc::sigaction(libc::SIGSEGV, &raw const ours, ptr::null_mut()) == 0
    }
}

/// A fault in a seal comes from the program's own access and not from inside an allocator, so it is safe to report here.
extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`, and `errno` is this thread's own.
    let (address, was_sent, errno) =
        unsafe { ((*info).si_addr().addr(), (*info).si_code <= 0, *libc::__errno_location()) };
    match (!was_sent).then(|| svm::find(address / seal::page_size() * seal::page_size())).flatten() {
        Some(block) if block.view.storage.claims_fault() => {
            let (view, _busy) = (block.view, clscope_fork::busy());
            view.storage.yield_to_host();
            let fault = HostFault::DeviceUsmTouched { offset: (address - view.addresses.start) as u64 };
            let report = Report::new(host_rules::detail(fault, &view.label));
            report.site(HostRole::Call, &CallSite::interrupted()).about(Some(&view.label)).send();
        }
        // SAFETY: the calls have no preconditions. The process ends as it would have, once the handler returns.
        _ => unsafe {
            libc::signal(signal, libc::SIG_DFL);
            if was_sent {
                libc::raise(signal);
            }
        },
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}
