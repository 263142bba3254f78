//! `clscope kernel`: an ordinary OpenCL host program that runs one `.sim` file.
//!
//! The same code drives the simulator and a real device; only the library differs.

mod arguments;
pub mod build;
mod child;
mod compare;
pub mod device;
mod dump;
mod limits;
mod memory;
mod program;
mod signals;
mod wait;

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clscope_findings::{Completion, Finding, Kind, LogReplacement, Process};
use clscope_names::display_name;
use clscope_opencl::cl_event;
use clscope_settings::Dialect;
use clscope_simfile::{Data, SimFile};

use self::arguments::Plan;
use self::device::Device;
use self::limits::Excess;
use self::memory::Objects;
use self::program::Kernel;
use self::wait::End;
use crate::failure::remark;
use crate::simulation::{Flags, Simulation};

#[derive(clap::Args)]
pub struct Args {
    /// The launch: its program, kernel, sizes and arguments
    #[arg(value_name = "FILE.sim")]
    file: PathBuf,
    /// Print every buffer after the run, not only those marked `dump`
    #[arg(long)]
    dump: bool,
    /// Print all global memory after the run, as bytes
    #[arg(short, long)]
    global_mem: bool,
    /// Run on a real device, unchecked, and time it: a number from `clscope doctor` or part of a name
    #[arg(long, value_name = "D", group = "real", conflicts_with = "like")]
    device: Option<String>,
    /// Run on the simulator and on this device, and show where the results differ
    #[arg(long, value_name = "D", group = "real")]
    compare: Option<String>,
    /// Units in the last place by which floating-point results may differ
    #[arg(long, value_name = "N", default_value_t = 0, requires = "compare")]
    ulp: u64,
    /// Time this many runs on the device, each from the file's data
    #[arg(long, value_name = "N", default_value_t = 1, requires = "real", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args, dialect: Dialect) -> Result<u8> {
    let file = SimFile::read(&args.file)?;
    let mut simulation = Simulation::start(&args.flags, dialect, inputs(&file), LogReplacement::AtEnd)?;
    if !simulation.has_several_devices() {
        return run_here(args, &file, &simulation, None);
    }
    // SAFETY: no other thread has been started. The children leave the verdict to this process.
    let ending = simulation
        .for_each_device(|simulation| unsafe { child::run(|| run_here(args, &file, simulation, Some(0))) })?;
    let summary = simulation.session.summary();
    simulation.print_summary(&summary);
    let completion =
        if summary.has_results() && !ending.is_interruption() { Completion::Ran } else { Completion::Failed };
    let status = simulation.finish(&summary, completion, 0)?;
    Ok(if ending.status() == 0 { status } else { ending.status() })
}

/// Runs the launch in this process. Given a `verdict`, it writes no summary and no output file.
fn run_here(args: &Args, file: &SimFile, simulation: &Simulation, verdict: Option<u8>) -> Result<u8> {
    // SAFETY: no other thread has been started yet.
    unsafe {
        for (name, value) in simulation.environment() {
            match value {
                Some(value) => std::env::set_var(name, value),
                None => std::env::remove_var(name),
            }
        }
        for (&limit, value) in file.limits.iter().filter(|(limit, _)| limits::is_default(**limit)) {
            std::env::set_var(&limits::variables(limit)[0], value.to_string());
        }
        // A call that fails here is a fault of the file, and is reported as one, with its line.
        std::env::set_var("CLSCOPE_NO_CHECK_API", "1");
        // The host calls are clscope's own.
        std::env::set_var("CLSCOPE_NO_CALL_SITES", "1");
    }
    let job = Job { args, file, simulation, verdict: Cell::new(verdict) };
    let outcome = job.run();
    let verdict = job.conclude(if outcome.is_ok() { Completion::Ran } else { Completion::Failed });
    match outcome? {
        0 => verdict,
        mismatch => verdict.and(Ok(mismatch)),
    }
}

/// The files that no output may replace.
fn inputs(file: &SimFile) -> Vec<PathBuf> {
    let data = file.arguments.iter().filter_map(|argument| match &argument.data {
        Data::File(path) => Some(path),
        _ => None,
    });
    let sources = file.linked.iter().map(|source| &source.program).chain([&file.program]);
    let masks = file.arguments.iter().filter_map(|argument| argument.unset.as_ref());
    data.chain(masks).chain(sources).map(|path| file.locate(path)).chain([file.path.clone()]).collect()
}

struct Job<'a> {
    args: &'a Args,
    file: &'a SimFile,
    simulation: &'a Simulation,
    /// The exit status that the findings give, once they have been written.
    verdict: Cell<Option<u8>>,
}

impl Job<'_> {
    /// Gives the exit status for a mismatch, and 0 where the findings are to decide.
    fn run(&self) -> Result<u8> {
        let (args, settings) = (self.args, &self.simulation.settings);
        if args.compare.is_some() && settings.quick {
            bail!("--compare needs every work-group's results, which --quick does not compute");
        }
        // The loader is opened first, since `dlopen` would give the simulator for its name once that is loaded.
        let real =
            args.device.as_ref().or(args.compare.as_ref()).map(|name| Device::real(name)).transpose()?;
        if let Some(device) = real.as_ref().filter(|_| args.compare.is_none()) {
            return self.replay(device);
        }

        let simulator = Device::simulator()?;
        let (plan, objects, launch) = match self.start(&simulator) {
            Err(_) if self.is_explained_by_a_finding() => return Ok(0),
            started => started?,
        };
        let end = self.wait(&simulator, launch)?;
        let summary = self.simulation.session.summary();
        let stopped = summary.groups.iter().any(|group| group.finding.kind().stops_launch());
        match end {
            End::Failed(_) if summary.totals.errors > 0 => return Ok(0),
            End::Failed(error) => return Err(error),
            End::Finished(_) => self.print(&plan, &objects)?,
        }
        match real {
            Some(device) if stopped => {
                remark(format_args!("the launch did not finish, so it is not run on {}", device.name))
            }
            Some(device) => return self.compare(&device, &plan, &objects),
            None => {}
        }
        Ok(0)
    }

    fn start<'a>(&'a self, simulator: &'a Device) -> Result<(Plan<'a>, Objects<'a>, cl_event)> {
        let kernel = Kernel::build(simulator, self.file, &self.simulation.settings)?;
        let plan = Plan::new(self.file, kernel.parameters()?)?;
        if let Some(Excess { error, limit }) = limits::first_excess(&plan, simulator)? {
            let Some(limit) = limit else { bail!(error) };
            if limits::is_default(limit) && self.simulation.settings.dialect == Dialect::Clscope {
                let what = format!("kernel `{}` never ran: {error}", display_name(&self.file.kernel));
                let remedy = format!("if your devices allow it, raise the limit with `--{}`", limit.word());
                let process = Process::new(std::process::id(), ["clscope", "kernel"]);
                self.simulation.session.add_gap(Finding::incomplete(what, remedy), process);
            }
            bail!("{error}; --{} raises it", limit.word());
        }
        let objects = Objects::create(simulator, &plan)?;
        let launch = kernel.enqueue(&plan, &objects)?;
        Ok((plan, objects, launch))
    }

    /// Whether a launch that could not start is the simulator's shortcoming, and not a fault of the file.
    /// Oclgrind's exit status ignores findings, so its stand-in must still fail with the error.
    fn is_explained_by_a_finding(&self) -> bool {
        let groups = self.simulation.session.summary().groups;
        self.simulation.settings.dialect == Dialect::Clscope
            && groups.iter().any(|group| matches!(group.finding.kind(), Kind::Unsupported | Kind::Incomplete))
    }

    /// Writes the output files and, if the launch ran, the summary. Only the first call does anything.
    fn conclude(&self, completion: Completion) -> Result<u8> {
        if let Some(status) = self.verdict.get() {
            return Ok(status);
        }
        self.verdict.set(Some(0));
        let (summary, settings) = (self.simulation.session.summary(), &self.simulation.settings);
        // A run on a device alone may ask the simulator for types, and does not fail if that cannot build the kernel.
        let is_judged = self.args.device.is_none() || settings.require_kernels;
        if completion == Completion::Ran && is_judged && (summary.has_results() || settings.require_kernels) {
            self.simulation.print_summary(&summary);
        }
        let status = self.simulation.finish(&summary, completion, 0)?;
        let status = if is_judged { status } else { 0 };
        self.verdict.set(Some(status));
        Ok(status)
    }

    fn replay(&self, device: &Device) -> Result<u8> {
        let settings = &self.simulation.settings;
        let kernel = Kernel::build(device, self.file, settings)?;
        // A driver names a parameter's type by its typedef, if at all. The simulator sees through that.
        let ask_simulator = || Kernel::build(&Device::simulator()?, self.file, settings)?.parameters();
        let plan = match kernel.parameters().and_then(|parameters| Plan::new(self.file, parameters)) {
            Ok(plan) if plan.is_typed() => plan,
            untyped => ask_simulator().and_then(|parameters| Plan::new(self.file, parameters)).or(untyped)?,
        };
        self.timed(device, &kernel, &plan, &|objects| self.print(&plan, objects).map(|()| 0))
    }

    fn compare(&self, device: &Device, plan: &Plan, simulated: &Objects) -> Result<u8> {
        // The findings come first, since a faulty kernel may take the process down with it.
        self.conclude(Completion::Ran)?;
        let kernel = Kernel::build(device, self.file, &self.simulation.settings)?;
        self.timed(device, &kernel, plan, &|real| {
            compare::report(plan, simulated, real, &device.name, self.args.ulp)
        })
    }

    /// Runs on a real device, says how long that took, and hands the results to `then`.
    fn timed(
        &self,
        device: &Device,
        kernel: &Kernel,
        plan: &Plan,
        then: &dyn Fn(&Objects) -> Result<u8>,
    ) -> Result<u8> {
        if let Some(excess) = limits::first_excess(plan, device)? {
            bail!(excess.error);
        }
        signals::report_crashes();
        let mut times = Vec::new();
        loop {
            let objects = Objects::create(device, plan)?;
            match self.wait(device, kernel.enqueue(plan, &objects)?)? {
                End::Finished(time) => times.push(time),
                End::Failed(error) => return Err(error),
            }
            if times.len() == self.args.repeat as usize {
                remark(format_args!(
                    "kernel `{}` took {} on {}",
                    display_name(&self.file.kernel),
                    timing(&mut times),
                    device.name
                ));
                return then(&objects);
            }
        }
    }

    fn wait(&self, device: &Device, launch: cl_event) -> Result<End> {
        let simulation = self.simulation;
        wait::for_launch(device, launch, &display_name(&self.file.kernel), &simulation.settings, &|| {
            remark("interrupted: the launch did not finish");
            if let Err(error) = self.conclude(Completion::Failed) {
                remark(error);
            }
            let _ = std::fs::remove_dir_all(simulation.session.address().folder());
        })
    }

    fn print(&self, plan: &Plan, objects: &Objects) -> Result<()> {
        dump::arguments(plan, objects, |header| self.args.dump || header.dump)?;
        if self.args.global_mem { dump::global_memory(plan, objects) } else { Ok(()) }
    }
}

fn timing(times: &mut [Duration]) -> String {
    times.sort();
    let milliseconds = |time: Duration| format!("{:.3} ms", time.as_secs_f64() * 1e3);
    match times {
        [only] => milliseconds(*only),
        _ => {
            let (median, best) = (milliseconds(times[times.len() / 2]), milliseconds(times[0]));
            format!("{median} (median of {}; best {best})", times.len())
        }
    }
}
