//! Waits for a launch, with progress on a terminal, and lets a signal end the wait in good order.

use std::io::{self, IsTerminal, Write};
use std::ptr::null_mut;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::Result;
use clscope_loader::info;
use clscope_opencl as cl;
use clscope_output::terminal::escape;
use clscope_settings::Settings;

use super::device::{Device, failed};
use super::signals::Interruptions;

const TICK: Duration = Duration::from_millis(100);
/// A launch that is over sooner shows no progress.
const QUIET_START: Duration = Duration::from_millis(500);

type GetProgress = unsafe extern "C-unwind" fn(cl::cl_event, *mut u64, *mut u64) -> i32;

/// How a launch ended.
pub enum End {
    /// With its time on the device.
    Finished(Duration),
    Failed(anyhow::Error),
}

/// Waits for `event`. If a signal comes first, `interrupted` is called to clean up, and the signal ends the process.
pub fn for_launch(
    device: &Device,
    event: cl::cl_event,
    kernel: &str,
    settings: &Settings,
    interrupted: &dyn Fn(),
) -> Result<End> {
    let (api, address) = (device.api, event as usize);
    let (sender, receiver) = mpsc::channel();
    // SAFETY: the event is never released.
    let wait = move || unsafe { api.clWaitForEvents(1, &(address as cl::cl_event)) };
    thread::Builder::new().spawn(move || sender.send(wait()))?;

    // The debugger has its own uses for Ctrl-C and for the terminal.
    let interruptions = (!settings.interactive).then(Interruptions::catch);
    let on_terminal = is_on_terminal();
    let mut line = StatusLine::default();
    let start = Instant::now();
    let status = loop {
        match receiver.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) => {}
            ended => break ended?,
        }
        if let Some(signal) = interruptions.as_ref().and_then(Interruptions::signal) {
            drop((line, interruptions));
            interrupted();
            // SAFETY: neither call touches memory. The launch is still running, so no destructor may run.
            unsafe {
                libc::raise(signal);
                libc::_exit(128 + signal);
            }
        }
        if on_terminal && !settings.interactive && start.elapsed() > QUIET_START {
            line.show(&progress(device, event, kernel, start.elapsed()));
        }
    };
    // SAFETY: this flushes every C stream, so that the kernel's `printf` comes before the dumps.
    unsafe { libc::fflush(null_mut()) };
    if status != cl::CL_SUCCESS {
        return Ok(End::Failed(
            failed("clWaitForEvents", status).context(format!("the launch failed on {}", device.name)),
        ));
    }
    // SAFETY: `info` passes a buffer of the size that it states.
    let time =
        |query| info::value::<u64>(|n, v, r| unsafe { api.clGetEventProfilingInfo(event, query, n, v, r) });
    let measured = time(cl::CL_PROFILING_COMMAND_END)
        .and_then(|end| Ok(end.saturating_sub(time(cl::CL_PROFILING_COMMAND_START)?)));
    Ok(End::Finished(measured.map_or(start.elapsed(), Duration::from_nanos)))
}

fn is_on_terminal() -> bool {
    io::stderr().is_terminal() && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Does `work` on this thread, and shows on a terminal for how long it has been doing `what`.
pub fn with_status<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    let show = move || {
        let (start, mut line) = (Instant::now(), StatusLine::default());
        while ended.recv_timeout(QUIET_START) == Err(RecvTimeoutError::Timeout) {
            line.show(&format!("{what} for {:.0} s", start.elapsed().as_secs_f64()));
        }
    };
    thread::scope(|scope| {
        // The channel closes when the work is done, which ends the other thread.
        let _running = running;
        if is_on_terminal() {
            scope.spawn(show);
        }
        work()
    })
}

fn progress(device: &Device, event: cl::cl_event, kernel: &str, elapsed: Duration) -> String {
    let (mut done, mut total) = (0, 0);
    // SAFETY: the type is that of the simulator's function, which writes the two counts.
    unsafe {
        device
            .extension::<GetProgress>(c"clGetEventProgressCLSCOPE")
            .map(|get| get(event, &raw mut done, &raw mut total))
    };
    let (name, seconds) = (escape(kernel.chars().take(20).collect::<String>()), elapsed.as_secs_f64());
    let fraction = done as f64 / total as f64;
    match done {
        0 => format!("{name}: running for {seconds:.0} s"),
        _ => format!(
            "{name}: {:.0}%, {done} of {total} work-groups, {:.0} s left",
            100.0 * fraction,
            seconds / fraction - seconds
        ),
    }
}

/// A line that is rewritten in place and wiped at the end. The cursor stays at its start, so that findings
/// and `printf` output, which the simulator writes at any time, simply overwrite it.
#[derive(Default)]
struct StatusLine {
    width: usize,
}

impl StatusLine {
    fn show(&mut self, text: &str) {
        self.width = self.width.max(text.len());
        let _ = io::stderr().write_all(format!("{text:width$}\r", width = self.width).as_bytes());
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        if self.width > 0 {
            self.show("");
        }
    }
}
