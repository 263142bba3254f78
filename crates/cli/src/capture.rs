//! `clscope capture`.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clscope_capture::{CaptureStatus, Contents, Launches, Request};
use clscope_text::escape;
use glob::Pattern;

use crate::failure::remark;
use crate::output;
use crate::recorder::capturing::{self, Capture};
use crate::recorder::{self, Recorder};

/// Save launches from a real run as .sim files, for `clscope kernel`
#[derive(clap::Args)]
pub struct Args {
    /// The kernels to save
    #[arg(long, value_name = "GLOB", default_value = "*")]
    kernel: Pattern,

    /// Which launches of each kernel, counted from 1: N, A..B or all
    #[arg(long, value_name = "N", default_value = "1", value_parser = capturing::launches)]
    launch: RangeInclusive<u64>,

    /// The folder for KERNEL-N.sim, with its source and data
    #[arg(short, long, value_name = "DIR", default_value = "captures")]
    output: PathBuf,

    /// Also save what the device computed, for `clscope kernel --compare saved`
    #[arg(long)]
    results: bool,

    /// Replace earlier captures of the same launches
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    program: recorder::Program,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut recorder = Recorder::new(&args.program)?;
    let inputs = recorder.inputs();
    let folder = output::folder(&args.output, &inputs)?;
    let unwritable = || format!("cannot write to {}", folder.display());
    clscope_output::create_private_folder(&folder).with_context(unwritable)?;
    tempfile::tempfile_in(&folder).with_context(unwritable)?;
    for file in files_in_the_way(&folder, args) {
        clscope_output::refuse_inputs(&file, &inputs)?;
        if !args.force {
            bail!("{} exists; use --force to replace it, or another folder", file.display());
        }
    }

    let request = Request {
        kernels: args.kernel.clone(),
        launches: Launches::Range(args.launch.clone()),
        contents: if args.results { Contents::InputsAndResults } else { Contents::Inputs },
        folder: std::path::absolute(&folder)?,
        supervision: None,
    };
    let capture = Capture::begin(&mut recorder, &request)?;
    let ending = recorder.start(&capture.run)?.wait(|| capture.run.has_writers());
    recorder::end_run(&capture.run, ending);
    summarise(&capture, &request, &folder)?;
    Ok(ending.status())
}

/// The files in `folder` whose names are those of launches that may be saved.
fn files_in_the_way(folder: &Path, args: &Args) -> impl Iterator<Item = PathBuf> {
    let is_wanted = |path: &PathBuf| {
        let (kernel, rest) = path.file_name()?.to_str()?.split_once('-')?;
        let (number, _) = rest.split_once('.')?;
        let is_ours = ["sim", "cl", "headers", "bin", "toml"].contains(&rest.rsplit('.').next()?);
        // The stem of a C++ kernel ends in a hash, and does not tell which patterns match the kernel.
        let is_hash = |word: &str| word.len() == 8 && word.chars().all(|it| it.is_ascii_hexdigit());
        let may_match =
            args.kernel.matches(kernel) || kernel.rsplit_once('_').is_some_and(|(_, end)| is_hash(end));
        Some(is_ours && may_match && args.launch.contains(&number.parse().ok()?))
    };
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(move |path| is_wanted(path) == Some(true))
}

fn summarise(capture: &Capture, request: &Request, folder: &Path) -> Result<()> {
    const LISTED: usize = 20;
    let (counts, statuses) = capture.ledger.totals()?;
    let mut saved = 0;
    for (launch, status) in &statuses {
        let stem = launch.stem();
        let file = escape(folder.join(format!("{stem}.sim")).to_string_lossy().as_bytes());
        let refuse =
            |reason: &str| remark(format_args!("cannot capture {}: {}", escape(&stem), escape(reason)));
        match status {
            CaptureStatus::Saved { .. } => {
                saved += 1;
                if saved <= LISTED {
                    remark(format_args!("saved {file}"));
                }
            }
            CaptureStatus::Refused(reason) => refuse(reason),
            CaptureStatus::Empty => refuse("it has no work-items; choose another with --launch"),
            CaptureStatus::Cancelled => refuse("the program called it off"),
            CaptureStatus::Waiting => refuse("the program ended before that launch could start"),
            CaptureStatus::Running | CaptureStatus::Hung { .. } => {
                remark(format_args!(
                    "saved {file} without results: the program ended before that launch did"
                ));
            }
            CaptureStatus::Failed { status, .. } => {
                let status = clscope_analysis::units::status(*status);
                remark(format_args!("saved {file} without results: the launch failed with {status}"));
            }
        }
    }
    if saved > LISTED {
        remark(format_args!("saved {saved} launches in all"));
    }
    capture.gap().inspect(|gap| remark(format_args!("launches may have been missed: {gap}")));
    capturing::remark_misses(request, &counts, statuses.is_empty().then_some("nothing was captured"));
    Ok(())
}
