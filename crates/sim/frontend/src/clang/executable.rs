//! Finds clang and runs it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use clscope_host::compilers::{self, advice};

use super::language;
use super::scratch::{Scratch, scratch_error};
use crate::error::Error;

/// Variables that would change clang's result behind the cache's back, or load the host program's
/// instrumentation into it.
const HIDDEN_VARIABLES: &[&str] =
    &["CCC_OVERRIDE_OPTIONS", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LD_AUDIT", "LD_PRELOAD"];

/// The most assembly that one source may compile to.
const MAX_OUTPUT_BYTES: u64 = 1 << 30;

/// A clang executable.
#[derive(Clone, Debug)]
pub(crate) struct Clang {
    pub path: PathBuf,
    /// Changes when the executable does. Asking for `--version` would cost as much as a compilation.
    pub identity: String,
    form: Form,
    fork_server: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Plain,
    /// A script, or a program such as ccache, that may run another clang tomorrow.
    Wrapper,
    /// Zig's compiler, which is clang if that is its first argument.
    Zig,
}

impl Form {
    fn of(executable: &Path) -> Self {
        let mut magic = [0; 4];
        let is_read = File::open(executable).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
        match executable.file_name().unwrap_or_default().as_encoded_bytes() {
            _ if !is_read || magic != *b"\x7fELF" => Self::Wrapper,
            b"zig" => Self::Zig,
            name if name.starts_with(b"clang") => Self::Plain,
            _ => Self::Wrapper,
        }
    }
}

/// What a successful run printed.
pub(crate) struct Output {
    pub stdout: Vec<u8>,
    pub log: String,
}

impl Clang {
    /// Finds the `chosen` path or name. With none, takes `clang` on `PATH`, or else the newest known `clang-N`.
    pub fn find(chosen: Option<&Path>) -> Result<Self, Error> {
        let Some(chosen) = chosen else {
            return compilers::clangs().find_map(Self::at).ok_or_else(|| {
                let lack = "kernels are compiled with clang, and there is none on PATH";
                Error::NoCompiler(format!("{lack}. {}", advice()))
            });
        };
        let is_bare_name = chosen.parent() == Some(Path::new(""));
        let on_path = is_bare_name.then(|| compilers::on_path(chosen)).flatten();
        Self::at(on_path.unwrap_or_else(|| Path::new(".").join(chosen))).ok_or_else(|| {
            Error::NoCompiler(format!("`{}` is not an executable file. {}", chosen.display(), advice()))
        })
    }

    fn at(path: PathBuf) -> Option<Self> {
        let file = fs::metadata(&path).ok().filter(|_| compilers::is_executable(&path))?;
        let real = fs::canonicalize(&path).ok()?;
        let path = std::path::absolute(path).ok()?;
        let mut identity = format!("{path:?} {real:?} {} {}.{}", file.len(), file.mtime(), file.mtime_nsec());
        let form = Form::of(&real);
        if form == Form::Wrapper {
            // This prints the version, the real executable and all its arguments.
            let arguments =
                ["-###", "-x", "cl", "-target", "spir64", "-fsyntax-only", "-fdebug-compilation-dir=.", "-"];
            let output = command(&path).args(arguments).current_dir("/").output();
            identity.extend(output.map(|output| String::from_utf8_lossy(&output.stderr).into_owned()));
        }
        Some(Self { path, identity, form, fork_server: None })
    }

    /// Lets the fork server in this folder run it. A wrapper would gain nothing, since it starts clang anew, and Zig
    /// is a static executable.
    pub fn served_in(self, folder: Option<PathBuf>) -> Self {
        Self { fork_server: folder.filter(|_| self.form == Form::Plain), ..self }
    }

    /// Runs clang with its output on a pipe. If clang reports errors, that is [`Error::Failed`] with its log.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>], scratch: &Scratch) -> Result<Output, Error> {
        let log_path = scratch.path("log");
        let mut command = command(&self.path);
        if self.form == Form::Zig {
            scratch.write(Path::new("include").join(language::FILE), language::header().as_bytes())?;
            // There is no full header to turn to, so the table of built-in functions is always on.
            command.args(["clang", "-Qunused-arguments", "-Xclang", "-fdeclare-opencl-builtins", "-isystem"]);
            command.arg(scratch.path("include"));
        }
        command.args(arguments).args(["-fno-crash-diagnostics", "-o", "-"]);
        let ask = |folder| clscope_forkserver::run(folder, &command, &log_path, MAX_OUTPUT_BYTES);
        let (stdout, status) = match self.fork_server.as_deref().and_then(ask) {
            Some(answer) => (answer.stdout, Some(ExitStatus::from_raw(i32::from(answer.status) << 8))),
            None => self.start(command, &log_path)?,
        };
        let name = self.path.display();
        if stdout.len() as u64 == MAX_OUTPUT_BYTES {
            return Err(Error::Unsupported(
                "error: the compiled program is over the limit of 1 GiB\n".into(),
            ));
        }
        let mut log = String::from_utf8_lossy(&fs::read(&log_path).map_err(scratch_error)?).into_owned();
        if !stdout.is_empty() && status.is_none_or(|status| status.success()) {
            return Ok(Output { stdout, log });
        }
        let ending = status.map(|status| format!(" ({status})")).unwrap_or_default();
        if status.is_some_and(|status| status.signal().is_some()) || log.contains("frontend command failed") {
            let causes = "a very deep expression, a lack of memory or a bug of its own";
            log.push_str(&format!("error: {name} died{ending}, as it can from {causes}\n"));
        } else if log.contains("error") {
            return Err(Error::Failed(log));
        } else {
            log.push_str(&format!("error: {name} gave no result{ending}. {}\n", advice()));
        }
        Err(Error::Unsupported(log))
    }

    /// Runs clang as a child of this process, and gives its output and how it ended.
    fn start(&self, mut command: Command, log: &Path) -> Result<(Vec<u8>, Option<ExitStatus>), Error> {
        command.stdout(Stdio::piped()).stderr(File::create(log).map_err(scratch_error)?);
        let name = self.path.display();
        let mut child = command
            .spawn()
            .map_err(|error| Error::NoCompiler(format!("cannot run {name}: {error}. {}", advice())))?;
        let mut stdout = Vec::new();
        let pipe = child.stdout.take().expect("standard output is piped");
        let read = pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut stdout);
        // In a program that ignores SIGCHLD or reaps every child, there is no status left to collect.
        let status = child.wait().ok();
        read.map_err(|error| Error::System(format!("cannot read the output of {name}: {error}")))?;
        Ok((stdout, status))
    }
}

fn command(executable: &Path) -> Command {
    let mut command = Command::new(executable);
    command.stdin(Stdio::null()).env("CLANG_NO_DEFAULT_CONFIG", "1");
    for name in HIDDEN_VARIABLES {
        command.env_remove(name);
    }
    command
}
