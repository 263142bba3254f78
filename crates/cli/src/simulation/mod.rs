//! What `check` and `kernel` share: settings handed to the simulator, and the verdict that comes back.

mod flags;
mod poses;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use clscope_findings::{Address, Completion, Error, LogReplacement, Outputs, Session, Summary};
use clscope_settings::{
    Dialect, FLAGS, LAUNCHER_STREAMS_VARIABLE, PROFILE_VARIABLE, STAND_IN_VARIABLE, Settings, Value,
    flag_value, pass_profile,
};
pub use flags::Flags;

use self::poses::{Pose, Turn};
use crate::failure::{Failure, remark};
use crate::launch::Ending;
use crate::scratch::FolderLock;

const LIKE: &str = "CLSCOPE_LIKE";

type Variables = BTreeMap<String, OsString>;

/// A run on the simulator that has been set up.
pub struct Simulation {
    pub settings: Settings,
    pub session: Session,
    pub outputs: Outputs,
    /// What the simulator must find in its environment.
    variables: Variables,
    /// The run that this one was started in, if any.
    outer: Option<Address>,
    /// What is left in the session for the simulator, apart from the device.
    published: Variables,
    /// The devices of `--like`.
    poses: Vec<Pose>,
    /// What became of each so far, if there are several.
    turns: RefCell<Vec<Turn>>,
    _lock: FolderLock,
}

impl Simulation {
    /// Checks the settings and the output files, none of which may be one of `inputs`.
    pub fn start(flags: &Flags, dialect: Dialect, inputs: Vec<PathBuf>, log: LogReplacement) -> Result<Self> {
        let mut variables = flags.variables()?;
        variables
            .insert(STAND_IN_VARIABLE.to_owned(), if dialect == Dialect::Oclgrind { "1" } else { "" }.into());
        let lookup = |name: &str| variables.get(name).cloned().or_else(|| env::var_os(name));
        let wanted = flag_value("like-device", &lookup).map(|wanted| wanted.display().to_string());
        let poses = flag_value("like", &lookup).map(|list| poses::read(&list, wanted.as_deref()));
        let poses = poses.transpose()?.unwrap_or_default();
        let files: Vec<_> = poses.iter().filter_map(|pose| pose.file.clone()).collect();
        ensure!(
            !files.is_empty() || !variables.contains_key("CLSCOPE_LIKE_DEVICE"),
            "--like-device picks a device in a file, and --like names no file"
        );
        let first = device_variables(poses.first());
        let mut settings =
            Settings::from_variables(&|name| first.get(name).cloned().or_else(|| lookup(name)))?;
        let inputs = [inputs, files, pin_inputs(&mut settings, &mut variables)?].concat();
        if let Some(root) = &settings.source_root {
            std::fs::read_dir(root).with_context(|| format!("--source-root {}", root.display()))?;
        }
        for path in &settings.plugins {
            clscope_plugin::Library::open(path)?;
        }
        let outer = Address::find();
        let session = Session::start(&mut settings)?;
        let outputs = Outputs::for_launcher(&mut settings, &inputs, session.address().folder(), log)?;
        variables.insert(Address::VARIABLE.to_owned(), session.address().as_os_str().into());
        let _lock = FolderLock::new(session.address().folder());
        let (published, turns) = Default::default();
        let mut simulation =
            Self { settings, session, outputs, variables, outer, published, poses, turns, _lock };
        simulation.publish()?;
        simulation.pose(0)?;
        Ok(simulation)
    }

    /// Gathers the settings to be left in the session, for processes that lose their environment on the way.
    ///
    /// The outputs go only there. In the environment, a `clscope` inside this run would take them for its own.
    fn publish(&mut self) -> Result<()> {
        let mut published = Variables::new();
        let outer = self.outer.as_ref().map(Address::variables).unwrap_or_default();
        for flag in FLAGS {
            let name = flag.variable();
            match flag.value {
                Value::Output(field) => {
                    self.variables.remove(&name);
                    let path = field(&mut self.settings);
                    *path = path.take().or_else(|| outer.get(&name).map(PathBuf::from));
                    published.extend(path.clone().map(|path| (name, path.into())));
                }
                _ if flag.name == "suppressions" => {
                    self.variables.insert(
                        name,
                        env::join_paths(&self.settings.suppressions)
                            .context("TMPDIR must not contain `:`")?,
                    );
                }
                _ => published.extend([name, flag.oclgrind_variable()].into_iter().filter_map(|name| {
                    let value = env::var_os(&name)?;
                    Some((name, value))
                })),
            }
        }
        if self.settings.source_root.is_none() {
            // The program may change its folder.
            published
                .extend(env::current_dir().map(|folder| ("CLSCOPE_SOURCE_ROOT".to_owned(), folder.into())));
        }
        if self.settings.interactive {
            self.variables.insert(LAUNCHER_STREAMS_VARIABLE.to_owned(), share_streams().into());
        }
        published.extend(self.variables.clone());
        self.published = published;
        Ok(())
    }

    /// Makes the simulator pose as the device at `position` in `--like`, if there is one.
    fn pose(&mut self, position: usize) -> Result<()> {
        let mut variables = device_variables(self.poses.get(position));
        self.variables
            .extend(variables.get_key_value(LIKE).map(|(name, value)| (name.clone(), value.clone())));
        for (name, value) in &self.published {
            variables.entry(name.clone()).or_insert_with(|| value.clone());
        }
        Ok(self.session.address().publish(&variables)?)
    }

    /// Whether the run poses as several devices in turn.
    pub fn has_several_devices(&self) -> bool {
        self.poses.len() > 1
    }

    /// Calls `run` once for each device, until the user interrupts. Gives the first ending that is a failure.
    pub fn for_each_device(&mut self, mut run: impl FnMut(&Self) -> Result<Ending>) -> Result<Ending> {
        if !self.has_several_devices() {
            return run(self);
        }
        // SAFETY: `lseek` touches no memory. It fails on a pipe or a terminal, and does so again below.
        let start_of_input = unsafe { libc::lseek(libc::STDIN_FILENO, 0, libc::SEEK_CUR) };
        let mut first_failure = None;
        for position in 0..self.poses.len() {
            self.pose(position)?;
            let Pose { label, profile, .. } = &self.poses[position];
            remark(format_args!("as {label}: {}", profile.name));
            // SAFETY: as above. Each turn reads a file on standard input from the same place.
            unsafe { libc::lseek(libc::STDIN_FILENO, start_of_input, libc::SEEK_SET) };
            let before = self.session.summary().totals;
            let ending = run(self)?;
            self.session.end_turn(label);
            let after = self.session.summary().totals;
            self.turns.borrow_mut().push(Turn {
                label: label.clone(),
                launches_checked: after.launches_checked.saturating_sub(before.launches_checked),
                failed_builds: after.failed_builds.saturating_sub(before.failed_builds),
                status: ending.status(),
            });
            if ending.is_interruption() {
                return Ok(ending);
            }
            first_failure = first_failure.or(Some(ending).filter(|ending| ending.status() != 0));
        }
        Ok(first_failure.unwrap_or(Ending::Exited(0)))
    }

    /// Prints the findings that were made at the end of the run, the totals, and a line for each of several devices.
    pub fn print_summary(&self, summary: &Summary) {
        self.outputs.print_summary(summary, &self.settings);
        let turns = self.turns.borrow();
        let width = turns.iter().map(|turn| turn.label.chars().count()).max().unwrap_or(0);
        turns.iter().for_each(|turn| remark(turn.line(summary, width)));
        if self.misses_required_kernels() && summary.totals.launches_checked > 0 {
            remark("the run fails because of --require-kernels");
        }
    }

    /// Whether `--require-kernels` was given, and one of several devices checked no launch.
    fn misses_required_kernels(&self) -> bool {
        self.settings.require_kernels && self.turns.borrow().iter().any(|turn| turn.launches_checked == 0)
    }

    /// The variables that the simulator's process must have, and with `None` those that it must not have.
    pub fn environment(&self) -> impl Iterator<Item = (String, Option<&OsString>)> {
        let outputs = FLAGS.iter().filter(|flag| matches!(flag.value, Value::Output(_)));
        let removed = outputs.flat_map(|flag| [(flag.variable(), None), (flag.oclgrind_variable(), None)]);
        removed.chain(self.variables.iter().map(|(name, value)| (name.clone(), Some(value))))
    }

    /// Ends the run and writes the output files. Gives the exit status for a failed run, or else `otherwise`.
    pub fn finish(&self, summary: &Summary, completion: Completion, otherwise: u8) -> Result<u8> {
        self.session.close(self.outer.as_ref());
        let mut errors = self.outputs.write(summary, completion);
        let last = errors.pop();
        errors.into_iter().for_each(remark);
        match last {
            None if self.misses_required_kernels() => Ok(self.settings.error_exitcode.unwrap_or(1).max(1)),
            None => Ok(summary.failure_status(&self.settings).unwrap_or(otherwise)),
            Some(error @ Error::Output(clscope_output::Error::Used { .. })) => Err(error.into()),
            Some(error) => Err(Failure::internal(error).into()),
        }
    }
}

/// The variables that give the simulator this device.
fn device_variables(pose: Option<&Pose>) -> Variables {
    let pairs = pose.map(|Pose { name, profile, .. }| {
        [(LIKE.to_owned(), name.clone()), (PROFILE_VARIABLE.to_owned(), pass_profile(name, profile))]
    });
    pairs.into_iter().flatten().collect()
}

/// The folder in which the debugger can open clscope's own streams, past a test runner that has replaced the program's.
fn share_streams() -> String {
    for stream in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // A file that is opened again has a position of its own, so both handles must append, or one would overwrite
        // the other's text.
        if std::path::Path::new(&format!("/proc/self/fd/{stream}")).is_file() {
            // SAFETY: these calls touch no memory.
            unsafe {
                libc::fcntl(stream, libc::F_SETFL, libc::fcntl(stream, libc::F_GETFL) | libc::O_APPEND)
            };
        }
    }
    format!("/proc/{}/fd", std::process::id())
}

/// Makes the paths of files to be read absolute, since the program may change its folder, and lists them.
fn pin_inputs(settings: &mut Settings, variables: &mut Variables) -> Result<Vec<PathBuf>> {
    let mut inputs = Vec::new();
    for flag in FLAGS {
        match flag.value {
            Value::Inputs(field) if !field(settings).is_empty() => {
                // A bare name that is not here is left to be searched for, as a plugin's may be.
                let pinned =
                    |path: &PathBuf| if path.exists() { path::absolute(path) } else { Ok(path.clone()) };
                let paths = field(settings).iter().map(pinned).collect::<Result<Vec<_>, _>>()?;
                let list = env::join_paths(&paths)
                    .with_context(|| format!("--{} cannot take a path with `:`", flag.name))?;
                variables.insert(flag.variable(), list);
                inputs.extend(paths);
            }
            Value::Folder(field) => {
                let Some(folder) = field(settings) else { continue };
                *folder =
                    path::absolute(&*folder).with_context(|| format!("--{} needs a folder", flag.name))?;
                variables.insert(flag.variable(), folder.clone().into());
            }
            Value::Program(field) => {
                // The simulator runs inside the program, and could not tell where clscope is installed.
                *field(settings) = field(settings).take().or_else(clscope_host::compilers::fallback);
                let Some(name) = field(settings) else { continue };
                let missing = || format!("--{} {}: no such program", flag.name, name.display());
                let program = path::absolute(which::which(&*name).ok().with_context(missing)?)?;
                variables.insert(flag.variable(), program.clone().into());
                inputs.push(program);
            }
            _ => {}
        }
    }
    Ok(inputs)
}
