//! `clscope demo`: profiles a built-in program, then checks a built-in kernel that has a bug.
//!
//! Both go through the ordinary commands, with clscope itself as the program.

mod opencl;
mod programs;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clscope_loader::{Library, devices};

use crate::bundles::SIMULATOR;
use crate::failure::{Failure, remark};

/// The status with which `check` tells the demo that it found the bug. No failure of clscope's has it.
const FOUND: i32 = 42;

#[derive(clap::Args)]
pub struct Args {
    /// The recording to write, or to replace. The page goes beside it
    #[arg(short, long, value_name = "NAME.clscope", default_value = "clscope-demo.clscope")]
    output: PathBuf,
    /// Do not open the page in a browser
    #[arg(long)]
    no_open: bool,
}

/// The arguments of the hidden command that is the demo's program.
#[derive(clap::Args)]
pub struct ProgramArgs {
    program: Program,
    /// The side of its images, in pixels
    #[arg(value_parser = clap::value_parser!(u16).range(1..=4096))]
    side: u16,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Program {
    Edges,
    Slope,
}

pub fn run(args: &Args) -> Result<u8> {
    let clscope = env::current_exe().context(Failure::internal("cannot find clscope's own executable"))?;
    let has_driver = Library::open_loader().is_ok_and(|loader| !devices::list(&loader.api).is_empty());

    remark("first, `clscope profile` on an edge detector that is written once well and once badly\n");
    let mut profile = Command::new(&clscope);
    profile
        .args(["profile", "--force", "--output"])
        .arg(&args.output)
        .args(args.no_open.then_some("--no-open"));
    if !has_driver {
        remark("this machine has no OpenCL driver, so the device is clscope's simulator\n");
        profile.arg("--library").arg(SIMULATOR.library()?);
        if env::var_os("CLSCOPE_CLANG").is_none() {
            profile.envs(clscope_host::compilers::fallback().map(|zig| ("CLSCOPE_CLANG", zig)));
        }
    }
    let side = if has_driver { "512" } else { "128" };
    let status = profile.arg(&clscope).args(["demo-program", "edges", side]).status()?;
    if !status.success() {
        // It has said why.
        return Ok(status.code().map_or(125, |code| code as u8));
    }

    remark("now, `clscope check` on a kernel with a bug that most drivers let pass\n");
    let mut check = Command::new(&clscope);
    check.args(["check", "--error-exitcode", &FOUND.to_string()]).arg(&clscope).args([
        "demo-program",
        "slope",
        "16",
    ]);
    ensure!(
        check.status()?.code() == Some(FOUND),
        Failure::internal("the check did not run; `clscope doctor` says what is missing")
    );
    remark("that is all. Try your own program: clscope trace|profile|check ./app");
    Ok(0)
}

pub fn run_program(args: &ProgramArgs) -> Result<u8> {
    match args.program {
        Program::Edges => programs::edges(args.side.into())?,
        Program::Slope => programs::slope(args.side.into())?,
    }
    Ok(0)
}
