//! `clscope profile`, which is also `ltpv`.

mod explain;
mod schedule;

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, FromArgMatches};
use clscope_analysis::Keep;
use clscope_output::Output;
pub use explain::probe;
use explain::{Explainer, KeptPeaks};
use schedule::Schedule;

use crate::failure::remark;
use crate::launch::Ending;
use crate::recorder::folder::{self, Earlier, Replace};
use crate::recorder::{self, Recorder};
use crate::{bundles, output, recordings, report, view};

/// Record host and device time, summarise it, and write the timeline page
#[derive(clap::Parser)]
pub struct Args {
    /// The recording's folder; the page goes beside it, as NAME.html [default: a new name here]
    #[arg(short, long, value_name = "NAME.clscope")]
    output: Option<PathBuf>,

    /// Replace an earlier recording and its page
    #[arg(long)]
    force: bool,

    /// Also say why the longest kernels take their time, line by line, by counting a launch of each on the simulator
    #[arg(long)]
    explain: bool,

    /// Measure the device's peaks for --explain again, in place of those that were kept
    #[arg(long, requires = "explain")]
    remeasure: bool,

    /// Write no page
    #[arg(long)]
    no_html: bool,

    /// Do not open the page in a browser
    #[arg(long)]
    no_open: bool,

    #[command(flatten)]
    schedule: schedule::Args,

    #[command(flatten)]
    selection: recorder::Selection,

    #[command(flatten)]
    program: recorder::Program,
}

pub fn run(args: &Args) -> Result<u8> {
    profile(args, Recorder::new(&args.program)?)
}

/// Runs the command line of `ltpv`. Programs built with LTPV's own header look for its library in `LD_PRELOAD`.
pub fn ltpv(words: Vec<OsString>) -> Result<u8> {
    let command = Args::command().name("ltpv").version(concat!("(clscope) ", env!("CARGO_PKG_VERSION")));
    let args = Args::from_arg_matches(&command.get_matches_from(words))?;
    let mut recorder = Recorder::new(&args.program)?;
    recorder.launch.append_to_list("LD_PRELOAD", &bundles::AGENT.folder()?.join("libltpv.so"));
    profile(&args, recorder)
}

fn profile(args: &Args, mut recorder: Recorder) -> Result<u8> {
    recorder.options.profile = true;
    args.selection.apply(&mut recorder.options)?;
    let folder = match &args.output {
        Some(pattern) => output::folder(pattern, &recorder.inputs())?,
        None => new_folder(recorder.program_name())
            .context("cannot make a recording here; name another place with -o")?,
    };
    folder::check(&folder, if args.force { Replace::Recording } else { Replace::Nothing })?;
    let page = (!args.no_html).then(|| view::page_of(&folder)).transpose()?;
    if let Some(page) = &page {
        clscope_output::refuse_inputs(page, &recorder.inputs())?;
        ensure!(
            view::may_write(page),
            "{} exists and is not a timeline page, so it is not replaced",
            page.display()
        );
        ensure!(args.force || !page.is_file(), "{} exists; use --force to replace it", page.display());
    }
    let page = page.map(|page| Output::new(&page, &recorder.inputs())).transpose()?;

    let kept_peaks = if args.remeasure { KeptPeaks::Replace } else { KeptPeaks::Use };
    let explainer = args.explain.then(|| Explainer::begin(&mut recorder, kept_peaks)).transpose()?;
    let ending = record(recorder, &args.schedule, &folder)?;
    // The recording is there whatever happens now, so the status stays the program's.
    if let Some(Err(error)) = explainer.map(|explainer| explainer.finish(&folder)) {
        remark(format_args!("{error:#}"));
    }
    if let Err(error) = present(&folder, page.as_ref(), args) {
        remark(format_args!("{error:#}"));
    }
    Ok(ending.status())
}

/// Prints the summary, and writes the page.
fn present(folder: &Path, page: Option<&Output>, args: &Args) -> Result<()> {
    let model = recordings::load(
        &[folder.to_owned()],
        if page.is_some() { view::keep_for_page() } else { Keep::Totals },
    )?;
    report::print_summary(&model);
    remark(format_args!("the recording is in {}", folder.display()));
    let Some(page) = page else { return Ok(()) };
    view::write(&model, Default::default(), page)?;
    if !args.no_open {
        view::open(page);
    }
    Ok(())
}

/// Makes the first folder `PROGRAM-N.clscope` that is free, with the rank before N under MPI.
fn new_folder(program: &str) -> io::Result<PathBuf> {
    let rank = clscope_host::rank().map(|rank| format!("-rank{rank}")).unwrap_or_default();
    let names = (1..).map(|number| PathBuf::from(format!("{program}{rank}-{number}.clscope")));
    let mut attempts = names
        .filter(|name| !name.with_extension("html").exists())
        .map(|name| DirBuilder::new().mode(0o700).create(&name).map(|()| name));
    attempts
        .find(|attempt| !attempt.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists))
        .expect("the names never run out")
}

fn record(recorder: Recorder, schedule: &schedule::Args, folder: &Path) -> Result<Ending> {
    let (earlier, inputs) = (Earlier::set_aside(folder)?, recorder.inputs());
    let run = Arc::new(recorder.create_run(folder)?);
    let mut schedule = Schedule::start(schedule, run.clone())
        .with_context(|| format!("cannot record into {}", folder.display()))?;
    let mut running = recorder.start(&run)?;
    earlier.discard(&inputs);
    let ending = loop {
        match running.poll(|| run.has_writers()) {
            Some(ending) => break ending,
            None => running.sleep(schedule.advance()),
        }
    };
    recorder::end_run(&run, ending);
    drop(schedule);
    if run.processes() == 0 && run.failure().is_none() {
        recorder::remark_no_calls();
    }
    if let Err(error) = clscope_record::trim(folder) {
        remark(error);
    }
    Ok(ending)
}
