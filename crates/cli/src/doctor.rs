//! `clscope doctor`: what OpenCL this machine has, whether clscope can get in, and how to mend what is wrong.
//!
//! Whatever loads a driver runs in a child process, so a driver that crashes is a finding and not the end.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::Result;
use clscope_host::compilers;
use clscope_loader::{Library, devices, search};
use clscope_opencl as cl;
use clscope_output::terminal::escape_lines;
use clscope_text::escape;

use crate::bundles;

const NO_DRIVER: &str =
    "install your device's driver, or pocl-opencl-icd for the CPU; `clscope check` needs none";

/// Prints its lines, and remembers whether any was a fault.
struct Report {
    has_fault: bool,
}

impl Report {
    fn heading(&self, text: &str) -> io::Result<()> {
        writeln!(io::stdout(), "{}", escape_lines(text))
    }

    fn fact(&self, text: impl AsRef<str>) -> io::Result<()> {
        writeln!(io::stdout(), "  {}", escape_lines(text.as_ref()))
    }

    fn fault(&mut self, text: impl AsRef<str>, remedy: impl AsRef<str>) -> io::Result<()> {
        self.has_fault = true;
        self.fact(format!(
            "PROBLEM: {}\n    {}",
            text.as_ref(),
            remedy.as_ref().trim().replace('\n', "\n    ")
        ))
    }
}

/// Exits with 1 if anything needs mending.
pub fn run() -> Result<u8> {
    let mut report = Report { has_fault: false };
    let loader = loaders(&mut report)?;
    drivers(&mut report)?;
    if loader.is_some() {
        report.heading("Devices")?;
        match own(&["probe", "--list"]) {
            Ok(list) if list.is_empty() => report.fault("the loader finds no device", NO_DRIVER)?,
            Ok(list) => list.lines().try_for_each(|line| report.fact(line))?,
            Err(error) => report.fault("listing the devices failed, probably in a driver", error)?,
        }
    }
    ways_in(&mut report, loader.as_deref())?;
    simulator(&mut report)?;
    Ok(report.has_fault.into())
}

/// Lists the loaders, and gives the one that programs get.
fn loaders(report: &mut Report) -> Result<Option<PathBuf>> {
    report.heading("Loaders")?;
    let mut files: Vec<(PathBuf, PathBuf)> = Vec::new();
    for file in search::candidates(std::ptr::null()) {
        let real = fs::canonicalize(&file)?;
        if files.iter().all(|(_, known)| *known != real) {
            let layers = if search::has_layers(&file) { "has layers" } else { "has no layers" };
            report.fact(format!(
                "{}: {layers}{}",
                file.display(),
                if files.is_empty() { "; programs get this one" } else { "" }
            ))?;
            files.push((file, real));
        }
    }
    if files.is_empty() {
        report.fault(
            "there is no libOpenCL.so.1",
            "install ocl-icd-libopencl1, or your system's OpenCL ICD loader; `clscope check` needs none",
        )?;
    }
    Ok(files.into_iter().next().map(|(file, _)| file))
}

fn drivers(report: &mut Report) -> Result<()> {
    report.heading("Drivers")?;
    for variable in ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_LAYERS"] {
        env::var(variable)
            .iter()
            .try_for_each(|value| report.fact(format!("{variable}={}", escape(value))))?;
    }
    let folder = env::var_os("OCL_ICD_VENDORS").map_or_else(|| "/etc/OpenCL/vendors".into(), PathBuf::from);
    let entries = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = entries.filter(|file| file.extension() == Some("icd".as_ref())).collect();
    files.sort();
    for file in &files {
        let library = fs::read_to_string(file).unwrap_or_default().trim().to_owned();
        match own(&["probe", "--driver", &library]) {
            Ok(_) => report.fact(format!("{}: {}", file.display(), escape(&library)))?,
            Err(error) => report.fault(
                format!("{} names a driver that does not load", file.display()),
                format!("{error}reinstall that driver, or remove the file"),
            )?,
        }
    }
    if files.is_empty() && !folder.is_file() {
        report.fact(format!("{} has no .icd file", folder.display()))?;
    }
    Ok(())
}

fn ways_in(report: &mut Report, loader: Option<&Path>) -> Result<()> {
    report.heading("Tracing")?;
    match bundles::AGENT.library() {
        Ok(agent) => report.fact(format!("agent: {}", agent.display()))?,
        Err(error) => return Ok(report.fault("the agent is not available", format!("{error:#}"))?),
    }
    let (Some(loader), clscope) = (loader, env::current_exe()?) else {
        return Ok(report.fact("not tried without a loader")?);
    };
    let ways = [
        ("linked, or opened by name", "--", OsStr::new(clscope_loader::NAMES[0]), true),
        ("opened by its path, as a layer", "--", loader.as_os_str(), search::has_layers(loader)),
        ("opened by its path, with --audit", "--audit", loader.as_os_str(), true),
    ];
    for (way, flag, library, is_possible) in ways {
        let words: [&OsStr; 5] =
            ["trace".as_ref(), flag.as_ref(), clscope.as_ref(), "probe".as_ref(), library];
        match is_possible.then(|| own(&words)) {
            None => {
                report.fact(format!("{way}: this loader has no layers, so such a program needs --audit"))?
            }
            Some(Ok(trace)) if trace.matches("clGetPlatformIDs(0,").count() == 1 => {
                report.fact(format!("{way}: works"))?
            }
            Some(Ok(_)) => report.fault(
                format!("{way}: the call was not seen"),
                "look for something that resets LD_LIBRARY_PATH, OPENCL_LAYERS or LD_AUDIT",
            )?,
            Some(Err(error)) => report.fault(format!("{way}: the trial failed"), error)?,
        }
    }
    Ok(())
}

fn simulator(report: &mut Report) -> Result<()> {
    report.heading("Simulator")?;
    for clang in compilers::clangs() {
        let version =
            output(Command::new(&clang).arg("-dumpversion")).unwrap_or_else(|_| "does not run".to_owned());
        report.fact(format!("{}: {}", clang.display(), escape(version.trim())))?;
    }
    if let Some(zig) = compilers::fallback() {
        report.fact(format!("{}: used in place of clang", zig.display()))?;
    }
    let folder = clscope_output::temporary_folder("clscope-doctor-")?;
    fs::write(folder.path().join("trial.cl"), "kernel void trial(global int *out) { *out = 6 * 7; }")?;
    let sim = folder.path().join("trial.sim");
    fs::write(&sim, "trial.cl trial 1 1 1 1 1 1 <size=4 fill=0 dump>")?;
    match own(&["kernel".as_ref(), sim.as_os_str()]) {
        Ok(dump) if dump.contains("out[0] = 42") => report.fact("building and checking a kernel: works")?,
        Ok(error) | Err(error) => report.fault("a kernel could not be checked", error)?,
    }
    Ok(())
}

/// Runs clscope itself.
fn own(args: &[impl AsRef<OsStr>]) -> Result<String, String> {
    output(Command::new(env::current_exe().map_err(|error| error.to_string())?).args(args))
}

/// A command's output, or what it said when it failed.
fn output(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    match output.status.code() {
        Some(0) => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Some(_) => Err(String::from_utf8_lossy(&output.stderr).replace("clscope: ", "")),
        None => Err(format!("it ended with {}\n", output.status)),
    }
}

/// The child process that `doctor` tries things in.
#[derive(clap::Args)]
pub struct ProbeArgs {
    /// The loader, or with --driver an ICD
    library: Option<PathBuf>,
    /// Only load it
    #[arg(long)]
    driver: bool,
    /// Print the devices
    #[arg(long)]
    list: bool,
}

pub fn probe(args: &ProbeArgs) -> Result<u8> {
    let library = match args.library.as_ref().map_or_else(Library::open_loader, Library::open) {
        Err(clscope_loader::OpenError::NotOpenCl(_)) if args.driver => return Ok(0),
        other => other?,
    };
    if args.list {
        let kinds = [
            (cl::CL_DEVICE_TYPE_GPU, "GPU"),
            (cl::CL_DEVICE_TYPE_CPU, "CPU"),
            (cl::CL_DEVICE_TYPE_ACCELERATOR, "accelerator"),
        ];
        for (number, device) in devices::list(&library.api).iter().enumerate() {
            let kind =
                kinds.iter().find(|(bit, _)| device.kind & bit != 0).map_or("custom", |(_, kind)| kind);
            writeln!(
                io::stdout(),
                "{number}: {} ({kind}, {})",
                escape(&device.name),
                escape(&device.platform_name)
            )?;
        }
    } else if !args.driver {
        devices::platforms(&library.api);
    }
    Ok(0)
}
