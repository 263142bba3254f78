//! Runs a file's launch on the simulator or on a real device, and ends the run.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Result, bail};
use clscope_findings::{Completion, Finding, Kind, Process};
use clscope_names::display_name;
use clscope_opencl::cl_event;
use clscope_settings::Dialect;
use clscope_simfile::SimFile;

use super::args::Args;
use super::arguments::Plan;
use super::device::Device;
use super::limits::{self, Excess};
use super::memory::Objects;
use super::program::Kernel;
use super::wait::{self, End};
use super::{dump, signals};
use crate::failure::remark;
use crate::simulation::Simulation;

pub struct Job<'a> {
    pub args: &'a Args,
    pub file: &'a SimFile,
    pub simulation: &'a Simulation,
    /// The exit status that the findings give, once they have been written.
    pub status: Cell<Option<u8>>,
}

/// A launch that has run on the simulator.
pub struct Simulated<'a> {
    pub plan: Plan<'a>,
    pub objects: Objects<'a>,
}

/// Is called just before a launch is enqueued.
pub type Hook<'h> = &'h mut dyn FnMut(&Plan, &Objects) -> Result<()>;

impl<'a> Job<'a> {
    /// Runs the launch on the simulator, and prints the memory that was asked for.
    pub fn simulate(&self, simulator: &'a Device, before: Hook) -> Result<Option<Simulated<'a>>> {
        let simulated = self.launch(simulator, before)?;
        simulated.iter().try_for_each(|it| self.print(&it.plan, &it.objects))?;
        Ok(simulated)
    }

    /// Runs the launch on the simulator. It gives nothing if a finding says why there are no results.
    pub fn launch(&self, simulator: &'a Device, before: Hook) -> Result<Option<Simulated<'a>>> {
        let (simulated, launch) = match self.start(simulator, before) {
            Err(_) if self.is_explained_by_a_finding() => return Ok(None),
            started => started?,
        };
        match self.wait(simulator, launch)? {
            End::Failed(_) if self.simulation.session.summary().totals.errors > 0 => Ok(None),
            End::Failed(error) => Err(error),
            End::Finished(_) => Ok(Some(simulated)),
        }
    }

    fn start(&self, simulator: &'a Device, before: Hook) -> Result<(Simulated<'a>, cl_event)> {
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
        before(&plan, &objects)?;
        let launch = kernel.enqueue(&plan, &objects)?;
        Ok((Simulated { plan, objects }, launch))
    }

    pub fn has_finding(&self, is_wanted: fn(Kind) -> bool) -> bool {
        self.simulation.session.summary().groups.iter().any(|group| is_wanted(group.finding.kind()))
    }

    /// Whether a launch that could not start is the simulator's shortcoming, and not a fault of the file.
    /// Oclgrind's exit status ignores findings, so its stand-in must still fail with the error.
    fn is_explained_by_a_finding(&self) -> bool {
        self.simulation.settings.dialect == Dialect::Clscope && self.has_finding(Kind::is_gap)
    }

    /// Writes the output files and, if the launch ran, the summary. Only the first call does anything.
    pub fn conclude(&self, completion: Completion) -> Result<u8> {
        if let Some(status) = self.status.get() {
            return Ok(status);
        }
        self.status.set(Some(0));
        let (summary, settings) = (self.simulation.session.summary(), &self.simulation.settings);
        // A run on a device alone may ask the simulator for types, and does not fail if that cannot build the kernel.
        let is_judged = self.args.device.is_none() || self.args.compare.is_some() || settings.require_kernels;
        if completion == Completion::Ran && is_judged && (summary.has_results() || settings.require_kernels) {
            self.simulation.print_summary(&summary);
        }
        let status = self.simulation.finish(&summary, completion, 0)?;
        let status = if is_judged { status } else { 0 };
        self.status.set(Some(status));
        Ok(status)
    }

    /// Builds the kernel for a real device.
    pub fn build<'d>(&self, device: &'d Device) -> Result<(Kernel<'d>, Plan<'a>)> {
        let settings = &self.simulation.settings;
        let kernel = Kernel::build(device, self.file, settings)?;
        // A driver names a parameter's type by its typedef, if at all. The simulator sees through that.
        let ask_simulator = || Kernel::build(&Device::simulator()?, self.file, settings)?.parameters();
        let plan = match kernel.parameters().and_then(|parameters| Plan::new(self.file, parameters)) {
            Ok(plan) if plan.is_typed() => plan,
            untyped => ask_simulator().and_then(|parameters| Plan::new(self.file, parameters)).or(untyped)?,
        };
        Ok((kernel, plan))
    }

    /// Runs the launch on a real device, and prints the memory that was asked for.
    pub fn replay(&self, device: &Device) -> Result<()> {
        let (kernel, plan) = self.build(device)?;
        match self.timed(device, &kernel, &plan)? {
            (objects, End::Finished(_)) => self.print(&plan, &objects),
            (_, End::Failed(error)) => Err(error),
        }
    }

    /// Runs on a real device, and says how long that took. Gives the objects and the end of the last run.
    pub fn timed<'d>(&self, device: &'d Device, kernel: &Kernel, plan: &Plan) -> Result<(Objects<'d>, End)> {
        if let Some(excess) = limits::first_excess(plan, device)? {
            bail!(excess.error);
        }
        signals::report_crashes();
        let mut times = Vec::new();
        loop {
            let objects = Objects::create(device, plan)?;
            let end = self.wait(device, kernel.enqueue(plan, &objects)?)?;
            let End::Finished(time) = end else { return Ok((objects, end)) };
            times.push(time);
            if times.len() == self.args.repeat as usize {
                let (name, time) = (display_name(&self.file.kernel), timing(&mut times));
                remark(format_args!("kernel `{name}` took {time} on {}", device.name));
                return Ok((objects, end));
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
