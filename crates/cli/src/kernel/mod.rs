//! `clscope kernel`: an ordinary OpenCL host program that runs one `.sim` file.
//!
//! The same code drives the simulator and a real device; only the library differs.

mod args;
mod arguments;
pub mod build;
mod child;
mod compare;
pub mod device;
mod dump;
mod excerpt;
mod image;
mod job;
mod judge;
mod limits;
mod memory;
mod program;
mod relocations;
mod results;
mod signals;
mod tolerance;
mod verdict;
mod wait;

use std::cell::Cell;
use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use anyhow::{Result, ensure};
use clscope_findings::{Completion, LogReplacement};
use clscope_output::Output;
use clscope_settings::{Dialect, flag_value};
use clscope_simfile::SimFile;
use clscope_verdict::is_sub_group_size;

pub use self::args::Args;
use self::args::SAVED;
use self::device::Device;
use self::job::Job;
use crate::simulation::Simulation;

pub fn run(args: &Args, dialect: Dialect) -> Result<u8> {
    let file = SimFile::read(&args.file)?;
    let output = args.verdict.as_ref().map(|path| Output::new(path, &inputs(&file))).transpose()?;
    // SAFETY: no other thread has been started yet.
    unsafe { pose(args, &file)? };
    let mut simulation = Simulation::start(&args.flags, dialect, inputs(&file), LogReplacement::AtEnd)?;
    simulation.settings.names_source_files &= !args.unnamed || !file.linked.is_empty();
    if !simulation.has_several_devices() {
        return run_here(args, &file, &simulation, output.as_ref(), None);
    }
    ensure!(output.is_none(), "--verdict holds one verdict, so --like must name one device");
    // SAFETY: no other thread has been started. The children leave the summary to this process.
    let ending = simulation.for_each_device(|simulation| unsafe {
        child::run(|| run_here(args, &file, simulation, None, Some(0)))
    })?;
    let summary = simulation.session.summary();
    simulation.print_summary(&summary);
    let completion =
        if summary.has_results() && !ending.is_interruption() { Completion::Ran } else { Completion::Failed };
    let status = simulation.finish(&summary, completion, 0)?;
    Ok(if ending.status() == 0 { status } else { ending.status() })
}

/// Has the simulator pose as the device that it is compared with, or else as the one that the file was saved from,
/// unless the user names another.
///
/// # Safety
/// This process must have no other thread.
unsafe fn pose(args: &Args, file: &SimFile) -> Result<()> {
    let is_given = |flag| args.flags.has(flag) || flag_value(flag, &|name| env::var_os(name)).is_some();
    let compared = args
        .compare
        .as_ref()
        .and(args.device.as_ref().or(args.compare.as_ref()))
        .filter(|&name| name != SAVED);
    let (like, sub_group_size) = match (compared, &file.device) {
        _ if is_given("like") => return Ok(()),
        (Some(name), _) => (Some(OsString::from(format!("device:{name}"))), None),
        (None, Some(path)) => (Some(path::absolute(file.locate(path))?.into()), file.sub_group_size),
        (None, None) => (None, file.sub_group_size),
    };
    let sub_group_size =
        sub_group_size.filter(|&size| is_sub_group_size(size) && !is_given("sub-group-size"));
    // SAFETY: the caller's promise.
    unsafe {
        like.inspect(|like| env::set_var("CLSCOPE_LIKE", like));
        sub_group_size.inspect(|size| env::set_var("CLSCOPE_SUB_GROUP_SIZE", size.to_string()));
    }
    Ok(())
}

/// Runs the launch in this process, and writes any verdict to `output`. Given a `status`, it writes no summary and no
/// other output file.
fn run_here(
    args: &Args,
    file: &SimFile,
    simulation: &Simulation,
    output: Option<&Output>,
    status: Option<u8>,
) -> Result<u8> {
    // SAFETY: no other thread has been started yet.
    unsafe {
        for (name, value) in simulation.environment() {
            match value {
                Some(value) => env::set_var(name, value),
                None => env::remove_var(name),
            }
        }
        for (&limit, value) in file.limits.iter().filter(|(limit, _)| limits::is_default(**limit)) {
            env::set_var(&limits::variables(limit)[0], value.to_string());
        }
        // A call that fails here is a fault of the file, and is reported as one, with its line.
        env::set_var("CLSCOPE_NO_CHECK_API", "1");
        // The host calls are clscope's own.
        env::set_var("CLSCOPE_NO_CALL_SITES", "1");
    }
    let job = Job { args, file, simulation, status: Cell::new(status) };
    let outcome = match (&args.compare, &args.device) {
        (Some(wanted), _) => compare::run(&job, wanted, output),
        (None, Some(wanted)) => Device::real(wanted).and_then(|device| job.replay(&device)).map(|()| 0),
        (None, None) => {
            Device::simulator().and_then(|simulator| job.simulate(&simulator, &mut |_, _| Ok(())).map(|_| 0))
        }
    };
    let status = job.conclude(if outcome.is_ok() { Completion::Ran } else { Completion::Failed });
    match outcome? {
        0 => status,
        mismatch => status.and(Ok(mismatch)),
    }
}

/// The files that no output may replace.
fn inputs(file: &SimFile) -> Vec<PathBuf> {
    file.named_files().map(|path| file.locate(path)).chain([file.path.clone()]).collect()
}
