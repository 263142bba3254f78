//! Runs a program with the agent in it: what `trace`, `profile` and `capture` share.

pub mod capturing;
pub mod folder;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clscope_loader::{Library, devices, search};
use clscope_record::{self as record, Options, Run};
use tempfile::TempDir;

use crate::bundles;
use crate::failure::{Failure, remark};
use crate::launch::{Ending, Launcher, Running};
use crate::scratch::FolderLock;

/// The options that say what to record.
#[derive(clap::Args)]
#[group(skip)]
pub struct Selection {
    /// Only these functions: names, globs and classes (create, retain, release, query, enqueue, launch,
    /// transfer, wait, build, kernel, memory, event), with commas between them; `!` negates
    #[arg(short = 'e', long = "trace", value_name = "SET")]
    sets: Vec<String>,

    /// Record the call stack of each call
    #[arg(short = 'k', long)]
    stack: bool,
}

impl Selection {
    pub fn apply(&self, options: &mut Options) -> Result<()> {
        options.only =
            (!self.sets.is_empty()).then(|| clscope_text::select(&self.sets.join(","))).transpose()?;
        options.stacks = self.stack;
        Ok(())
    }
}

/// The program, and the options that say which OpenCL it gets.
#[derive(clap::Args)]
pub struct Program {
    /// Forward calls to this OpenCL library instead of the program's own loader
    #[arg(short, long, value_name = "LIB")]
    library: Option<PathBuf>,

    /// Show the program only this device: a number from `clscope doctor`, or part of a name
    #[arg(long, value_name = "D")]
    device: Option<String>,

    /// Also catch a loader without layers that the program opens by its path (uses LD_AUDIT)
    #[arg(long)]
    audit: bool,

    /// The program and its arguments
    #[arg(value_name = "PROG", required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

/// A program that is ready to be recorded.
pub struct Recorder {
    pub launch: Launcher,
    pub options: Options,
    command: Vec<String>,
}

impl Recorder {
    /// Checks all that can be checked before anything is written.
    pub fn new(args: &Program) -> Result<Self> {
        let mut launch = Launcher::new(&args.program)?;
        let library = args.library.as_deref().map(locate).transpose()?;
        let rpath_loader = launch.rpath_loader();
        let device = args
            .device
            .as_deref()
            .map(|wanted| identify(wanted, library.as_ref().or(rpath_loader.as_ref())))
            .transpose()?;

        let is_out_of_reach =
            rpath_loader.is_some_and(|loader| library.is_some() || !search::has_layers(&loader));
        launch.replace_loader(&bundles::AGENT)?;
        if args.audit || is_out_of_reach {
            launch.redirect_loader(&bundles::AGENT)?;
        }
        // The last layer is the nearest to the program.
        launch.append_to_list("OPENCL_LAYERS", &bundles::AGENT.library()?);

        let command = args.program.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        Ok(Self { launch, options: Options { library, device, ..Options::default() }, command })
    }

    /// The files that no output may replace.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.launch.inputs().into_iter().chain(self.options.library.clone()).collect()
    }

    /// The program's name, without its folder.
    pub fn program_name(&self) -> &str {
        self.command[0].rsplit('/').next().unwrap_or_default()
    }

    /// Begins the run in `folder`.
    pub fn create_run(&self, folder: &Path) -> Result<Run> {
        Run::create(folder, self.command.clone(), self.options.clone())
            .with_context(|| format!("cannot record into {}", folder.display()))
    }

    /// Begins a run that is not kept, in a folder that goes when the second value does.
    pub fn create_transient_run(&mut self) -> Result<(Run, (TempDir, FolderLock))> {
        self.options.transient = true;
        let unusable = || Failure::internal("cannot use the temporary folder, which TMPDIR names");
        let scratch = clscope_output::temporary_folder("clscope-run-").with_context(unusable)?;
        let lock = FolderLock::new(scratch.path());
        Ok((self.create_run(scratch.path()).with_context(unusable)?, (scratch, lock)))
    }

    /// Starts the program. If it cannot be started, no recording is left behind.
    pub fn start(mut self, run: &Run) -> Result<Running> {
        let command = self.launch.command().env(record::VARIABLE, run.folder());
        // The dynamic linker would split a name that holds one of its separators.
        if !run.folder().as_os_str().as_encoded_bytes().iter().any(|byte| b":;".contains(byte)) {
            let list =
                command.get_envs().find(|(name, _)| *name == "LD_LIBRARY_PATH").and_then(|(_, list)| list);
            let list =
                [list.unwrap_or_default(), run.folder().join(record::MARKER).as_os_str()].join(":".as_ref());
            command.env("LD_LIBRARY_PATH", list);
        }
        self.launch.spawn().inspect_err(|_| _ = folder::remove(run.folder()))
    }
}

/// Notes how the program ended, and tells any process that is left to stop recording.
pub fn end_run(run: &Run, ending: Ending) {
    run.set_end(match ending {
        Ending::Exited(status) => record::Ending::Exited(status),
        Ending::Killed(signal) => record::Ending::Killed(signal as u8),
    });
    run.close();
}

/// Tells the user that nothing was seen, with the likely cause.
pub fn remark_no_calls() {
    remark(
        "the program made no OpenCL call that clscope could see. If its environment was cleared, as by `env -i` or \
         sudo, put clscope after that command. If it opens a loader by its path, try --audit. A statically linked or \
         setuid program cannot be traced",
    );
}

/// The file that `-l` names, by a path that still holds when the program changes its folder.
fn locate(library: &Path) -> Result<PathBuf> {
    let is_here = library.is_file() || library.components().count() > 1;
    let name = if is_here { std::path::absolute(library)? } else { library.to_owned() };
    let opened = Library::open(&name)?;
    ensure!(
        !opened.is_agent(),
        "{} is clscope's own agent, which only forwards calls; give -l an OpenCL loader or driver",
        library.display()
    );
    opened.file().with_context(|| format!("cannot tell which file {} is", library.display()))
}

/// The device that `wanted` picks, in the form of [`Options::device`].
fn identify(wanted: &str, library: Option<&PathBuf>) -> Result<(String, String, usize)> {
    let devices = devices::list(&library.map_or_else(Library::open_loader, Library::open)?.api);
    let position = devices::select(&devices, wanted)?;
    let devices::Device { platform_name, name, .. } = devices[position].clone();
    let namesakes = devices[..position]
        .iter()
        .filter(|other| other.platform_name == platform_name && other.name == name)
        .count();
    Ok((platform_name, name, namesakes))
}
