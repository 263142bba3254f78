//! `clscope check`: runs a program with the simulator as its only OpenCL platform.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use clscope_loader::search;

use crate::bundles::SIMULATOR;
use crate::failure::remark;
use crate::launch::{Ending, Launch};
use crate::simulation::{Flags, Manner, Simulation};

#[derive(clap::Args)]
pub struct Args {
    /// Also replace a loader that ignores OCL_ICD_VENDORS and that the program opens by its path
    #[arg(long, env = "CLSCOPE_AUDIT", value_parser = clap::builder::FalseyValueParser::new())]
    audit: bool,
    /// The program and its arguments
    #[arg(value_name = "PROG", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args, manner: Manner) -> Result<u8> {
    let mut launch = Launch::new(&args.program)?;
    let simulation = Simulation::start(&args.flags, manner, launch.inputs())?;
    launch.command().envs(&simulation.variables);
    // A program that asks for the loader by name gets the simulator itself; one that has a loader of its own
    // finds the simulator there as the only driver.
    let audit = args.audit
        || launch.rpath_loader().is_some_and(|loader| !search::reads_variable(&loader, c"OCL_ICD_VENDORS"));
    launch.stand_in(&SIMULATOR, audit)?;
    offer_as_only_driver(launch.command(), &SIMULATOR.library()?);

    let ending = launch.spawn()?.wait(|| simulation.session.in_use());
    let summary = simulation.session.summary();
    if let (Ending::Killed(signal), Manner::Clscope) = (ending, manner) {
        remark(format_args!("the program was killed by signal {signal}; this is what was found until then"));
    }
    summary.print(&simulation.settings, true);
    if summary.totals.processes == 0 && manner == Manner::Clscope {
        remark(NEVER_REACHED);
    }
    simulation.finish(&summary, ending.status())
}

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
