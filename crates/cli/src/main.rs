//! The `clscope` command: arguments, launching and progress.

mod bundles;
mod failure;
mod install;
mod launch;
mod output;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Trace, profile and check unmodified OpenCL programs.
#[derive(Parser)]
#[command(name = "clscope", version, propagate_version = true, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print where the libraries and the C headers are
    Paths(install::PathsArgs),
    /// Make the links ocltrace, ltpv, oclgrind and oclgrind-kernel
    Links {
        /// The folder for the links
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

fn main() -> ExitCode {
    run(env::args_os().collect()).unwrap_or_else(|error| failure::report(&error)).into()
}

/// Runs a command line, and gives the status to exit with.
fn run(args: Vec<OsString>) -> Result<u8> {
    let called_as = args.first().and_then(|name| Path::new(name).file_name()?.to_str());
    match called_as {
        _ => dispatch(Cli::parse_from(args).command),
    }
}

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Paths(args) => install::paths(&args),
        Command::Links { folder } => install::links(&folder),
    }
}
