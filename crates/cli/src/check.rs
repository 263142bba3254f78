//! `clscope check`: runs a program with the simulator as its only OpenCL platform.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use clscope_findings::{Completion, Finding, LogReplacement, Process, Session, Severity, Summary};
use clscope_loader::search;
use clscope_settings::{Dialect, Settings};

use crate::bundles::{AGENT, SIMULATOR};
use crate::failure::remark;
use crate::launch::leftovers::Leftover;
use crate::launch::{Ending, Launcher};
use crate::simulation::{Flags, Simulation};

#[derive(clap::Args)]
pub struct Args {
    /// Also replace a loader that ignores OCL_ICD_VENDORS and that the program opens by its path
    #[arg(long, env = "CLSCOPE_AUDIT", value_parser = clap::builder::FalseyValueParser::new())]
    audit: bool,
    /// Wait this long for processes that outlive the program, counted from the simulator's last work
    #[arg(long, env = "CLSCOPE_WAIT", value_name = "SECONDS", default_value_t = 20)]
    wait: u64,
    /// The program and its arguments
    #[arg(value_name = "PROG", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args, dialect: Dialect) -> Result<u8> {
    let inputs = Launcher::new(&args.program)?.inputs();
    let mut simulation = Simulation::start(&args.flags, dialect, inputs, LogReplacement::AtStart)?;
    let ending = simulation.for_each_device(|simulation| run_program(args, simulation))?;
    let summary = simulation.session.summary();
    simulation.print_summary(&summary);
    if let Some(advice) = advice(&summary, &simulation.settings).filter(|_| dialect == Dialect::Clscope) {
        remark(advice);
    }
    let completion = match ending {
        Ending::Exited(status) if status == 0 || summary.totals.launches_checked > 0 => Completion::Ran,
        _ => Completion::Failed,
    };
    simulation.finish(&summary, completion, ending.status())
}

/// What to try when a run has checked nothing.
fn advice(Summary { totals, groups, .. }: &Summary, settings: &Settings) -> Option<&'static str> {
    let launches = [totals.launches_checked, totals.launches_skipped, totals.launches_unfinished];
    let has_errors =
        groups.iter().any(|it| !it.finding.kind().is_gap() && it.finding.severity() == Severity::Error);
    match totals.processes {
        0 => groups.is_empty().then_some(NEVER_REACHED),
        _ => (launches == [0; 3] && !has_errors && !settings.device.is_posed()).then_some(TRY_ANOTHER_DEVICE),
    }
}

/// Runs the program once, with all the processes that it starts.
fn run_program(args: &Args, simulation: &Simulation) -> Result<Ending> {
    let (mut launch, dialect) = (Launcher::new(&args.program)?, simulation.settings.dialect);
    let session = &simulation.session;
    for (name, value) in simulation.environment() {
        match value {
            Some(value) => launch.command().env(name, value),
            None => launch.command().env_remove(name),
        };
    }
    // This goes before the entry of any run that this one is inside, and after the agent's folder.
    launch.insert_in_list("LD_LIBRARY_PATH", &session.address().library_path_entry(), |it| AGENT.owns(it));
    // A program that asks for the loader by name gets the simulator itself; one that has a loader of its own
    // finds the simulator there as the only driver.
    let audit = args.audit
        || launch.rpath_loader().is_some_and(|loader| !search::reads_variable(&loader, c"OCL_ICD_VENDORS"));
    launch.replace_loader(&SIMULATOR)?;
    if audit {
        launch.redirect_loader(&SIMULATOR)?;
    }
    offer_as_only_driver(launch.command(), &SIMULATOR.library()?);
    steer_sycl(launch.command());
    pass_through_tox(launch.command());
    launch.offer_fork_server(session.address().folder())?;
    if Path::new(&args.program[0]).ends_with("valgrind") {
        quieten_valgrind(launch.command(), session.address().folder())?;
    }

    let running = launch.spawn()?;
    let (ending, leftovers) = match dialect {
        Dialect::Clscope => running.wait_for_all(Duration::from_secs(args.wait), || session.progress()),
        Dialect::Oclgrind => (running.wait(|| session.in_use()), Vec::new()),
    };
    leftovers.iter().for_each(|leftover| note_leftover(leftover, session));
    if let (Ending::Killed(signal), Dialect::Clscope) = (ending, dialect) {
        remark(format_args!("the program was killed by signal {signal}; this is what was found until then"));
    }
    Ok(ending)
}

/// Says that a process is still there at the end of the run. Unless it is a daemon, it may yet do unchecked work.
fn note_leftover(leftover: &Leftover, session: &Session) {
    let process = Process::new(leftover.pid, leftover.command.iter().map(String::as_str));
    if leftover.is_daemon {
        remark(format_args!("{process} goes on as a daemon, and what it does from now on is not checked"));
    } else {
        let what = format!("{process} outlived the program, and was still running at the end of the run");
        let remedy = "have the program stop it or wait for it, or give it more time with --wait SECONDS";
        session.add_gap(Finding::incomplete(what, remedy), process);
    }
}

const TRY_ANOTHER_DEVICE: &str = "a program may pass over a device that it does not know: try `--like nvidia`, or \
                                  another from `clscope devices`, and `--device-type cpu` for a SYCL program that \
                                  wants a CPU";

const NEVER_REACHED: &str = "the program never reached clscope's OpenCL platform. If it does use OpenCL, then
  - it may have stopped first, or may need an option to choose OpenCL;
  - it may clear its environment, be setuid or 32-bit, or pass its work to a process that clscope did not start;
  - it may open a vendor's libOpenCL.so by its path: try --audit.";

fn offer_as_only_driver(command: &mut Command, simulator: &Path) {
    // To ocl-icd, a library in OCL_ICD_VENDORS is the only driver. To the Khronos loader and its descendants
    // it is a folder without drivers, and OCL_ICD_FILENAMES supplies the one.
    command.env("OCL_ICD_VENDORS", simulator).env("OCL_ICD_FILENAMES", simulator);
    // A loader that reads both lists it twice. Those all have layers, and as the first layer, the one next to
    // the drivers, the simulator answers every call itself.
    let layers = env::var_os("OPENCL_LAYERS").unwrap_or_default();
    let others =
        env::split_paths(&layers).filter(|layer| !layer.as_os_str().is_empty() && layer != simulator);
    let layers: Vec<OsString> = [simulator.to_owned()].into_iter().chain(others).map(Into::into).collect();
    command.env("OPENCL_LAYERS", layers.join(OsStr::new(":"))).env_remove("OCL_ICD_DEFAULT_PLATFORM");
    // A choice among the machine's real devices would now fail.
    for (variable, first_device) in [("PYOPENCL_CTX", "0"), ("PYOPENCL_TEST", "0")] {
        if env::var_os(variable).is_some() {
            command.env(variable, first_device);
        }
    }
}

/// A SYCL runtime prefers its other back ends, on which the program would run unchecked.
fn steer_sycl(command: &mut Command) {
    command.env("ONEAPI_DEVICE_SELECTOR", "opencl:*").env("ACPP_VISIBILITY_MASK", "ocl");
    // These choose among the machine's real devices.
    for variable in ["SYCL_DEVICE_FILTER", "SYCL_DEVICE_ALLOWLIST", "UR_ADAPTERS_FORCE_LOAD"] {
        command.env_remove(variable);
    }
    // Its cache knows a device only by name, so the device that the simulator poses as would get our binaries.
    command.env("SYCL_CACHE_PERSISTENT", "0");
}

/// The optimised code of the simulator's compiler branches on bytes that do not matter, which Valgrind would report
/// among the program's own errors. The engine is not exempt, since the bytes that it uses are the program's.
fn quieten_valgrind(command: &mut Command, folder: &Path) -> Result<()> {
    const SUPPRESSION: &str = "{\nclscope-compiler\nMemcheck:Cond\nfun:*clscope_frontend*\n}\n";
    let file = folder.join("valgrind.supp");
    std::fs::write(&file, SUPPRESSION)?;
    let mut options = env::var_os("VALGRIND_OPTS").unwrap_or_default();
    options.push(" --suppressions=");
    options.push(file);
    command.env("VALGRIND_OPTS", options);
    Ok(())
}

/// tox drops the variables above, and a loader that a Python wheel brings would then find the real drivers.
fn pass_through_tox(command: &mut Command) {
    const VARIABLES: &str =
        "OCL_ICD_*,OPENCL_LAYERS,LD_AUDIT,CLSCOPE_*,ONEAPI_DEVICE_SELECTOR,ACPP_VISIBILITY_MASK";
    // The sections are those of tox.ini, tox.toml and pyproject.toml.
    let sections = ["testenv", "env_run_base", "tool.tox.env_run_base"];
    let added = sections.map(|section| OsString::from(format!("{section}.pass_env+={VARIABLES}")));
    let overrides: Vec<_> = env::var_os("TOX_OVERRIDE").into_iter().chain(added).collect();
    command.env("TOX_OVERRIDE", overrides.join(OsStr::new(";")));
}
