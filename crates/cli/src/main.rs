//! The `clscope` command: arguments, launching and progress.

mod bundles;
mod capture;
mod check;
mod demo;
mod devices;
mod diff;
mod disposition;
mod doctor;
mod export;
mod failure;
mod helper;
mod install;
mod kernel;
mod launch;
mod manual;
mod oclgrind;
mod output;
mod profile;
mod progress;
mod recorder;
mod recordings;
mod report;
mod scratch;
mod seconds;
mod simulation;
mod trace;
mod verify;
mod view;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clscope_settings::Dialect;

/// Trace, profile and check unmodified OpenCL programs.
#[derive(Parser)]
#[command(name = "clscope", version, propagate_version = true, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Trace(trace::Args),
    Profile(profile::Args),
    Report(report::Args),
    /// Write the timeline page of recordings, and open it
    View(view::Args),
    Export(export::Args),
    Diff(diff::Args),
    /// Run a program on the simulator and report its bugs
    Check(check::Args),
    Verify(verify::Args),
    /// Run one launch from a .sim file, on the simulator or a real device
    Kernel(kernel::Args),
    /// List the devices that --like can pose as, or print the profile of one
    Devices(devices::Args),
    /// Profile a built-in program, then find the bug in a built-in kernel
    Demo(demo::Args),
    #[command(hide = true)]
    DemoProgram(demo::ProgramArgs),
    Capture(capture::Args),
    /// List loaders, devices and clang, try each way in, and say how to mend what is wrong
    Doctor,
    /// Print where the libraries and the C headers are
    Paths(install::PathsArgs),
    /// Make the links ocltrace, ltpv, oclgrind and oclgrind-kernel
    Links {
        /// The folder for the links
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print the script that completes clscope's commands and flags
    Completions {
        shell: clap_complete::Shell,
    },
    /// Write the man pages
    #[command(hide = true)]
    ManPages {
        folder: PathBuf,
    },
    #[command(hide = true)]
    Probe(doctor::ProbeArgs),
    #[command(hide = true)]
    ProbeDevice(profile::probe::Args),
}

fn main() -> ExitCode {
    disposition::survive_file_size_limit();
    run(env::args_os().collect()).unwrap_or_else(|error| failure::report(&error)).into()
}

/// Runs a command line, and gives the status to exit with.
fn run(args: Vec<OsString>) -> Result<u8> {
    let called_as = args.first().and_then(|name| Path::new(name).file_name()?.to_str());
    match called_as {
        Some("ocltrace") => trace::ocltrace(args),
        Some("ltpv") => profile::ltpv(args),
        Some("oclgrind") => Ok(oclgrind::program(args)),
        Some("oclgrind-kernel") => Ok(oclgrind::sim_file(args)),
        _ => match Cli::try_parse_from(args) {
            Ok(cli) => dispatch(cli.command),
            Err(error) => {
                let _ = failure::print_usage_error(&error);
                Ok(error.exit_code() as u8)
            }
        },
    }
}

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Trace(args) => trace::run(&args),
        Command::Profile(args) => profile::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Check(args) => check::run(&args, Dialect::Clscope),
        Command::Verify(args) => verify::run(&args),
        Command::Kernel(args) => kernel::run(&args, Dialect::Clscope),
        Command::Devices(args) => devices::run(&args),
        Command::View(args) => view::run(&args),
        Command::Demo(args) => demo::run(&args),
        Command::DemoProgram(args) => demo::run_program(&args),
        Command::Capture(args) => capture::run(&args),
        Command::Doctor => doctor::run(),
        Command::Probe(args) => doctor::probe(&args),
        Command::ProbeDevice(args) => profile::probe::run(&args),
        Command::Completions { shell } => manual::completions(Cli::command(), shell),
        Command::ManPages { folder } => manual::man_pages(Cli::command(), &folder),
        Command::Paths(args) => install::paths(&args),
        Command::Links { folder } => install::links(&folder),
    }
}
