//! Runs the user's program with one of clscope's libraries in the place of the OpenCL loader.

pub mod leftovers;
mod rpath;
mod running;
mod signals;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::Result;
use clscope_forkserver::Host;
use clscope_loader::redirect;
pub use running::{Ending, Running};
pub use signals::count_usr1;

use crate::bundles::{self, Bundle};
use crate::failure::Failure;

/// A program that is about to run. It keeps clscope's standard streams.
pub struct Launcher {
    command: Command,
    executable: PathBuf,
    fork_server: Option<Host>,
}

impl Launcher {
    /// Looks for the program that the first of `words` names, as a shell would.
    pub fn new(words: &[OsString]) -> Result<Self> {
        let (name, args) = words.split_first().ok_or_else(|| anyhow::anyhow!("no program was given"))?;
        let executable =
            which::which(name).map_err(|_| Failure::not_started(name.display(), &why_not_runnable(name)))?;
        let mut command = Command::new(&executable);
        command.arg0(name).args(args);
        Ok(Self { command, executable, fork_server: None })
    }

    /// The files that no output may replace: the program, and each file that an argument names, as a whole or
    /// in one of the forms `--input=FILE`, `if=FILE`, `-iFILE` and `@FILE`.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let names = self.command.get_args().map(OsStr::as_bytes).flat_map(|word| {
            let value = word.splitn(2, |&byte| byte == b'=').nth(1);
            let attached = match word {
                [b'-', b'-', ..] => None,
                [b'-', _, rest @ ..] | [b'@', rest @ ..] => Some(rest),
                _ => None,
            };
            [Some(word), value, attached].into_iter().flatten()
        });
        let files = names.map(|name| PathBuf::from(OsStr::from_bytes(name))).filter(|path| path.is_file());
        files.chain([self.executable.clone()]).collect()
    }

    /// The command, for setting and removing variables.
    pub fn command(&mut self) -> &mut Command {
        &mut self.command
    }

    /// The loader that the program's `RPATH` reaches, which `LD_LIBRARY_PATH` cannot override.
    pub fn rpath_loader(&self) -> Option<PathBuf> {
        rpath::loader(&self.executable)
    }

    /// Offers the bundle's library under the loader's names, on `LD_LIBRARY_PATH`.
    pub fn replace_loader(&mut self, bundle: &Bundle) -> Result<()> {
        // An agent that is already there stays in front, so that `clscope trace clscope check` sees the calls.
        self.insert_in_list("LD_LIBRARY_PATH", &bundle.folder()?, |folder| bundles::AGENT.owns(folder));
        Ok(())
    }

    /// Also replaces a loader that is reached through `RPATH` or by its path, which takes `LD_AUDIT`.
    pub fn redirect_loader(&mut self, bundle: &Bundle) -> Result<()> {
        self.append_to_list("LD_AUDIT", &bundles::AUDIT.library()?);
        self.command.env(redirect::VARIABLE, bundle.library()?);
        Ok(())
    }

    /// Offers a fork server for the simulator's compiler in the run's `folder`, for as long as the program runs.
    pub fn offer_fork_server(&mut self, folder: &Path) -> Result<()> {
        let library = bundles::SIMULATOR.folder()?.join("libclscope_forkserver_preload.so");
        // This fails if the folder's path is too long for a socket. Builds are then only slower.
        self.fork_server = Host::listen(folder, library).ok();
        Ok(())
    }

    /// Puts `path` last in the colon-separated list `variable`.
    pub fn append_to_list(&mut self, variable: &str, path: &Path) {
        self.insert_in_list(variable, path, |_| true);
    }

    /// Puts `path` in the list `variable`, after the leading entries that are to stay in front.
    pub fn insert_in_list(&mut self, variable: &str, path: &Path, stays_in_front: impl Fn(&Path) -> bool) {
        let set_here = self.command.get_envs().find(|(name, _)| *name == variable);
        let old = set_here.map_or_else(|| env::var_os(variable), |(_, list)| list.map(OsStr::to_owned));
        let old = old.filter(|list| !list.is_empty());
        let mut list: Vec<_> = old.iter().flat_map(env::split_paths).filter(|entry| entry != path).collect();
        list.insert(list.iter().take_while(|entry| stays_in_front(entry)).count(), path.to_owned());
        self.command.env(
            variable,
            list.iter().map(|entry| entry.as_os_str()).collect::<Vec<_>>().join(OsStr::new(":")),
        );
    }

    /// Starts the program. From here on clscope outlives Ctrl-C, and passes on signals that are sent to it.
    pub fn spawn(mut self) -> Result<Running> {
        Ok(Running::start(&mut self.command, self.fork_server)
            .map_err(|error| Failure::not_started(self.executable.display(), &error))?)
    }
}

fn why_not_runnable(name: &OsStr) -> io::Error {
    if !name.as_encoded_bytes().contains(&b'/') {
        let hint = if Path::new(name).is_file() {
            format!("; did you mean ./{}?", name.display())
        } else {
            String::new()
        };
        return io::Error::new(io::ErrorKind::NotFound, format!("it is not on PATH{hint}"));
    }
    match Path::new(name).metadata() {
        Ok(file) if file.is_dir() => io::Error::other("it is a folder"),
        Ok(_) => io::Error::other("it is not executable"),
        Err(error) => error,
    }
}
