//! How the simulator starts in a process, and how it ends there.

use std::sync::LazyLock;

use clscope_debugger::Debugger;
use clscope_findings::{Detail, Reporter};
use clscope_observers::{Counts, Plugins, Services, Tool, Tools, Workloads};
use clscope_output::terminal;

use crate::report::Report;
use crate::{process, threads, tools};

const SERVICES: Services = Services {
    print: |text| process::print(text.as_bytes()),
    remark: |text| process::reporter().remark(text),
    report: |detail| Report::new(detail).send(),
};

/// Reads the settings, joins the run and attaches the tools, once. Returns false, having said why, on a failure.
pub fn start() -> bool {
    static HAS_STARTED: LazyLock<bool> =
        LazyLock::new(|| threads::with_large_stack(|| join_run() && attach_tools()));
    *HAS_STARTED
}

fn join_run() -> bool {
    let joined = Reporter::for_this_process().inspect_err(|error| terminal::remark(error));
    let Ok(reporter) = joined else { return false };
    process::install(reporter);
    // SAFETY: the handler lasts as long as the process, since the library is never unloaded.
    unsafe { libc::atexit(finish) };
    true
}

fn attach_tools() -> bool {
    let settings = process::settings();
    let mut attached: Vec<Box<dyn Tool>> = Vec::new();
    if let Some(counts) = Counts::new(settings, SERVICES) {
        attached.push(Box::new(counts));
    }
    if let Some(workloads) = Workloads::new(settings, SERVICES) {
        attached.push(Box::new(workloads));
    }
    if !settings.plugins.is_empty() {
        match Plugins::load(&settings.plugins, SERVICES) {
            Ok(plugins) => attached.push(Box::new(plugins)),
            Err(error) => {
                // The program will find no platform, and may well carry on without OpenCL.
                let what = format!("the simulator did not start: {error}");
                Report::new(Detail::Incomplete {
                    what,
                    remedy: "mend the plugin, or leave it out".to_owned(),
                })
                .send();
                return false;
            }
        }
    }
    if settings.interactive {
        attached.push(Box::new(Debugger::new(settings, SERVICES)));
    }
    tools::install(Tools(attached));
    true
}

/// Closes the run if no launcher will, and fails the process if the user has asked for that.
extern "C" fn finish() {
    threads::with_large_stack(tools::finish);
    if let Some(status) = threads::with_large_stack(|| process::reporter().finish()) {
        flush_and_exit(status);
    }
}

/// Ends a process that cannot go on.
pub fn exit(status: u8) -> ! {
    finish();
    flush_and_exit(status)
}

fn flush_and_exit(status: u8) -> ! {
    // SAFETY: a null stream means every stream, and `_exit` has no preconditions.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status.into())
    }
}
