//! `--compare`: gets a device's results, has them judged, and says what came of it.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use clscope_findings::{Completion, Kind};
use clscope_opencl as cl;
use clscope_output::Output;
use clscope_verdict::{Comparison, Findings, Judgement, Request, Verdict};

use super::args::SAVED;
use super::arguments::Plan;
use super::device::Device;
use super::job::{Job, Simulated};
use super::program::Kernel;
use super::results::{Results, SIMULATOR};
use super::verdict::{self, Explained};
use super::wait::{self, End};
use super::{excerpt, judge, tolerance};
use crate::failure::remark;

/// The search for a finding that a sample has missed gets this many times the budget.
const FURTHER_BUDGET: f64 = 10.0;

struct Comparer<'a> {
    job: &'a Job<'a>,
    output: Option<&'a Output>,
}

/// Compares the results of the device called `wanted`, and gives the exit status for that.
pub fn run(job: &Job, wanted: &str, output: Option<&Output>) -> Result<u8> {
    let comparer = Comparer { job, output };
    let status = comparer.compare(wanted);
    if let Err(error) = &status {
        comparer.write(&Judgement::unchecked(format!("{error:#}")))?;
    }
    status
}

impl Comparer<'_> {
    fn compare(&self, wanted: &str) -> Result<u8> {
        let Job { args, file, simulation, .. } = self.job;
        ensure!(
            args.tolerance().is_none() || simulation.settings.max_groups().is_none(),
            "a tolerance needs every work-group's results, which --quick and --sample-groups do not compute"
        );
        ensure!(
            wanted != SAVED || file.has_results(),
            "{} holds no results to compare; save the launch with `clscope capture --results`",
            file.path.display()
        );
        // The loader is opened first, since `dlopen` would give the simulator for its name once that is loaded.
        let first = args.device.as_deref().map(Device::real).transpose()?;
        let second = (wanted != SAVED).then(|| Device::real(wanted)).transpose()?;
        match first {
            Some(first) => self.two_devices(&first, second.as_ref()),
            None => self.one_device(second.as_ref()),
        }
    }

    /// Judges the results of a real device, or else those in the file.
    fn one_device(&self, real: Option<&Device>) -> Result<u8> {
        let Job { args, file, simulation, .. } = self.job;
        let kernel = real.map(|device| Kernel::build(device, file, &simulation.settings));
        let mut request = self.request(kernel.as_ref().and_then(|kernel| kernel.as_ref().ok()));
        if file.arguments.iter().any(|header| header.dump) || args.dump || args.global_mem {
            request.budget = None;
        }
        let (simulator, mut saved) = (Device::simulator()?, None);
        let simulated = self.job.simulate(&simulator, &mut |plan, objects| {
            saved = real.is_none().then(|| self.saved(plan)).transpose()?;
            judge::keep_next_launch(&simulator, plan, objects, request.clone())
        })?;
        if real.is_some() || simulated.is_none() {
            // The findings come first, since a faulty kernel may take the process down with it.
            self.job.conclude(Completion::Ran)?;
        }
        let Some(Simulated { plan, objects }) = &simulated else { return self.unfinished() };
        let results = match (real.zip(kernel), saved) {
            (Some((device, _)), _) if self.job.has_finding(Kind::stops_launch) => {
                remark(format_args!("the launch did not finish, so it is not run on {}", device.name));
                return self.unfinished();
            }
            (Some((device, kernel)), _) => match self.results_of(device, &kernel?, plan)? {
                Ok(results) => results,
                Err(fault) => return self.announce(fault.into()),
            },
            (None, saved) => saved.context("there are no results to compare")?,
        };
        let ours = args.tolerance().map(|_| Results::read(SIMULATOR, plan, objects)).transpose()?;
        let (mut explained, comparison) = self.judge(&simulator, simulated.as_ref(), &results)?;
        if comparison.sample.is_some() {
            let has_nan = simulation.settings.non_finite
                && !explained.judgement.verdict.fails()
                && results.has_new_non_finite(plan)?;
            if has_nan || (comparison.wrong > 0 && explained.judgement.verdict != Verdict::ProgramBug) {
                explained =
                    self.look_further(&simulator, request, &comparison, (&results.author, has_nan))?;
            }
        }
        if let Some((folder, excerpt)) = args.excerpt.as_ref().zip(comparison.excerpt.as_ref())
            && explained.judgement.verdict == Verdict::Differs
            && let Err(error) = excerpt::save(folder, plan, &results, excerpt)
        {
            explained.judgement.text += &format!("A smaller launch could not be saved: {error}\n");
        }
        self.job.conclude(Completion::Ran)?;
        match ours {
            Some(ours) => self.tolerate(explained, plan, [&ours, &results], &comparison.writable),
            None => self.announce(explained),
        }
    }

    /// Checks more of the work-groups than a sample had, for the finding that explains its wrong values or, with
    /// `has_nan`, the device's NaN. A race needs two groups to show.
    fn look_further(
        &self,
        simulator: &Device,
        request: Request,
        comparison: &Comparison,
        (device, has_nan): (&str, bool),
    ) -> Result<Explained> {
        let request = Request { budget: request.budget.map(|budget| budget * FURTHER_BUDGET), ..request };
        let simulated = self.job.launch(simulator, &mut |plan, objects| {
            judge::keep_next_launch(simulator, plan, objects, request.clone())
        })?;
        let mut comparison = comparison.clone();
        if let Some(Simulated { plan, objects }) = simulated.as_ref().filter(|_| has_nan) {
            let nothing = Results { author: String::new(), contents: vec![None; plan.entries.len()] };
            if judge::compare(simulator, plan, objects, &nothing, Findings::Clean)?.sample.is_some() {
                let obstacle = "the device stored a NaN or an infinity, and the launch is too long to repeat whole within --budget";
                comparison.obstacle = Some(obstacle.to_owned());
            }
        }
        Ok(verdict::rule(&comparison, &self.job.simulation.session.summary(), device))
    }

    /// Compares a device's results with another's, or else with those in the file. If they differ, the simulator
    /// poses as the first device and says which are wrong.
    fn two_devices(&self, first: &Device, second: Option<&Device>) -> Result<u8> {
        let Job { file, simulation, .. } = self.job;
        let (kernel, plan) = self.job.build(first)?;
        let ours = self.results_of(first, &kernel, &plan)?;
        let other_kernel =
            second.map(|device| Kernel::build(device, file, &simulation.settings)).transpose()?;
        let theirs = match second.zip(other_kernel.as_ref()) {
            Some((device, kernel)) => self.results_of(device, kernel, &plan)?,
            None => Ok(self.saved(&plan)?),
        };
        let (ours, theirs) = match (ours, theirs) {
            (Ok(ours), Ok(theirs)) => (ours, theirs),
            (Err(fault), _) | (_, Err(fault)) => return self.announce(fault.into()),
        };
        let (simulator, mut verdicts) = (Device::simulator()?, Vec::new());
        let mut writable: Vec<_> = plan.entries.iter().map(|entry| !entry.parameter.is_const).collect();
        let has_subnormals = |device: &Device| {
            device.info(cl::CL_DEVICE_SINGLE_FP_CONFIG).is_ok_and(|it: u64| it & cl::CL_FP_DENORM != 0)
        };
        let differ = ours
            .contents
            .iter()
            .zip(&theirs.contents)
            .any(|(ours, theirs)| theirs.is_some() && ours != theirs);
        for (results, kernel) in
            [(&ours, Some(&kernel)), (&theirs, other_kernel.as_ref())].into_iter().filter(|_| differ)
        {
            let request =
                Request { may_flush: second.is_some_and(|it| !has_subnormals(it)), ..self.request(kernel) };
            let simulated = self.job.launch(&simulator, &mut |plan, objects| {
                judge::keep_next_launch(&simulator, plan, objects, request.clone())
            })?;
            let (explained, comparison) = self.judge(&simulator, simulated.as_ref(), results)?;
            writable = if comparison.writable.is_empty() { writable } else { comparison.writable };
            verdicts.push(explained);
        }
        self.job.conclude(Completion::Ran)?;
        let explained = verdict::between(
            tolerance::count(&plan, [&ours, &theirs], &writable),
            [&ours.author, &theirs.author],
            verdicts,
        );
        match self.job.args.tolerance() {
            Some(_) => self.tolerate(explained, &plan, [&ours, &theirs], &writable),
            None => self.announce(explained),
        }
    }

    /// What the simulator is asked for, apart from the objects. `kernel` has been built for a real device.
    fn request(&self, kernel: Option<&Kernel>) -> Request {
        let Job { args, file, simulation, .. } = self.job;
        let largest = simulation.settings.device.max_work_group_size as u64;
        Request {
            objects: Vec::new(),
            budget: args.budget(),
            sub_group_size: kernel
                .map_or(file.sub_group_size, |kernel| kernel.sub_group_size(file))
                .filter(|_| !args.flags.has("sub-group-size")),
            free_group_size: file.local.is_none().then_some(largest),
            may_flush: false,
            wants_excerpt: args.excerpt.is_some(),
        }
    }

    fn saved(&self, plan: &Plan) -> Result<Results> {
        let described = plan
            .file
            .device
            .as_ref()
            .and_then(|path| clscope_device::read_file(&plan.file.locate(path), None).ok());
        Results::saved(described.as_ref().map_or("the saved device", |it| &it.profile.name), plan)
    }

    /// Runs the launch on a real device. If the driver fails in it, that is the verdict.
    fn results_of(
        &self,
        device: &Device,
        kernel: &Kernel,
        plan: &Plan,
    ) -> Result<Result<Results, Judgement>> {
        let fault = |summary| Judgement { verdict: Verdict::DeviceFault, summary, ..Judgement::default() };
        // This verdict stays if the kernel takes the process down.
        if self.output.is_some_and(Output::is_file) {
            self.write(&fault(format!("the kernel crashed on {}", device.name)))?;
        }
        Ok(match self.job.timed(device, kernel, plan)? {
            (objects, End::Finished(_)) => Ok(Results::read(&device.name, plan, &objects)?),
            (_, End::Failed(error)) => Err(fault(format!("{error:#}"))),
        })
    }

    fn judge(
        &self,
        simulator: &Device,
        simulated: Option<&Simulated>,
        results: &Results,
    ) -> Result<(Explained, Comparison)> {
        let summary = self.job.simulation.session.summary();
        let comparison = match simulated {
            Some(Simulated { plan, objects }) => wait::with_status("judging the results", || {
                judge::compare(simulator, plan, objects, results, verdict::findings(&summary))
            })?,
            None => not_run(),
        };
        Ok((verdict::rule(&comparison, &summary, &results.author), comparison))
    }

    /// Gives the verdict on a launch that a finding has kept from running to its end on the simulator.
    fn unfinished(&self) -> Result<u8> {
        self.announce(verdict::rule(&not_run(), &self.job.simulation.session.summary(), "the device"))
    }

    fn write(&self, judgement: &Judgement) -> Result<()> {
        let text = serde_json::to_string(judgement)? + "\n";
        Ok(self.output.map_or(Ok(()), |output| output.write(text.as_bytes()))?)
    }

    /// Prints and writes a verdict, and gives its exit status.
    fn announce(&self, Explained { judgement, listing }: Explained) -> Result<u8> {
        self.write(&judgement)?;
        // A reader that has seen enough of the listing must not turn the verdict into a success.
        let _ = io::stdout().write_all(listing.as_bytes());
        remark(format_args!("{}: {}", judgement.verdict, judgement.summary));
        Ok(if judgement.verdict.fails() {
            self.job.simulation.settings.error_exitcode.unwrap_or(1)
        } else {
            0
        })
    }

    /// Prints and writes a verdict, and then lets the user's tolerance give the exit status.
    fn tolerate(
        &self,
        explained: Explained,
        plan: &Plan,
        results: [&Results; 2],
        writable: &[bool],
    ) -> Result<u8> {
        self.announce(explained.judgement.into())?;
        Ok(tolerance::report(plan, results, writable, self.job.args.tolerance().unwrap_or_default()))
    }
}

fn not_run() -> Comparison {
    Comparison {
        obstacle: Some("the launch did not run to its end on the simulator".to_owned()),
        ..Comparison::default()
    }
}
