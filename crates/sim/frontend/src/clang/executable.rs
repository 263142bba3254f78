//! Finds clang and runs it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::ops::RangeInclusive;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use super::scratch::{Scratch, scratch_error};
use crate::error::Error;

/// The versions whose output the reader is known to understand.
const KNOWN_VERSIONS: RangeInclusive<u32> = 14..=22;
const LATER_VERSIONS: RangeInclusive<u32> = 23..=40;

const ADVICE: &str = "Install clang 14 or later (`apt install clang`, `dnf install clang` or \
                      `pacman -S clang`), or name one with --clang PATH or CLSCOPE_CLANG.";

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
    is_wrapper: bool,
    fork_server: Option<PathBuf>,
}

/// What a successful run printed.
pub(crate) struct Output {
    pub stdout: Vec<u8>,
    pub log: String,
}

impl Clang {
    /// Finds the `chosen` path or name. With none, takes `clang` on `PATH`, or else the newest known `clang-N`.
    pub fn find(chosen: Option<&Path>) -> Result<Self, Error> {
        let search_path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
        let on_path =
            |name: &Path| std::env::split_paths(&search_path).find_map(|dir| Self::at(dir.join(name)));
        if let Some(chosen) = chosen {
            let is_bare_name = chosen.parent() == Some(Path::new(""));
            let found = if is_bare_name { on_path(chosen) } else { None };
            return found.or_else(|| Self::at(Path::new(".").join(chosen))).ok_or_else(|| {
                Error::NoCompiler(format!("`{}` is not an executable file. {ADVICE}", chosen.display()))
            });
        }
        let versioned = KNOWN_VERSIONS.rev().chain(LATER_VERSIONS).map(|version| format!("clang-{version}"));
        let mut names = std::iter::once("clang".to_owned()).chain(versioned);
        names.find_map(|name| on_path(Path::new(&name))).ok_or_else(|| {
            Error::NoCompiler(format!("kernels are compiled with clang, and there is none on PATH. {ADVICE}"))
        })
    }

    fn at(path: PathBuf) -> Option<Self> {
        let file = fs::metadata(&path).ok()?;
        if !file.is_file() || file.permissions().mode() & 0o111 == 0 {
            return None;
        }
        let real = fs::canonicalize(&path).ok()?;
        let path = std::path::absolute(path).ok()?;
        let mut identity = format!("{path:?} {real:?} {} {}.{}", file.len(), file.mtime(), file.mtime_nsec());
        let is_wrapper = is_wrapper(&real);
        if is_wrapper {
            // This prints the version, the real executable and all its arguments.
            let arguments =
                ["-###", "-x", "cl", "-target", "spir64", "-fsyntax-only", "-fdebug-compilation-dir=.", "-"];
            let output = command(&path).args(arguments).current_dir("/").output();
            identity.extend(output.map(|output| String::from_utf8_lossy(&output.stderr).into_owned()));
        }
        Some(Self { path, identity, is_wrapper, fork_server: None })
    }

    /// Lets the fork server in this folder run it. A wrapper would gain nothing, since it starts clang anew.
    pub fn served_in(self, folder: Option<PathBuf>) -> Self {
        Self { fork_server: folder.filter(|_| !self.is_wrapper), ..self }
    }

    /// Runs clang with its output on a pipe. If clang reports errors, that is [`Error::Failed`] with its log.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>], scratch: &Scratch) -> Result<Output, Error> {
        let log_path = scratch.path("log");
        let mut command = command(&self.path);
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
            log.push_str(&format!("error: {name} gave no result{ending}. {ADVICE}\n"));
        }
        Err(Error::Unsupported(log))
    }

    /// Runs clang as a child of this process, and gives its output and how it ended.
    fn start(&self, mut command: Command, log: &Path) -> Result<(Vec<u8>, Option<ExitStatus>), Error> {
        command.stdout(Stdio::piped()).stderr(File::create(log).map_err(scratch_error)?);
        let name = self.path.display();
        let mut child = command
            .spawn()
            .map_err(|error| Error::NoCompiler(format!("cannot run {name}: {error}. {ADVICE}")))?;
        let mut stdout = Vec::new();
        let pipe = child.stdout.take().expect("standard output is piped");
        let read = pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut stdout);
        // In a program that ignores SIGCHLD or reaps every child, there is no status left to collect.
        let status = child.wait().ok();
        read.map_err(|error| Error::System(format!("cannot read the output of {name}: {error}")))?;
        Ok((stdout, status))
    }
}

/// Whether this is a script, or a program such as ccache, that may run another clang tomorrow.
fn is_wrapper(executable: &Path) -> bool {
    let mut magic = [0; 4];
    let is_native = File::open(executable).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
    let is_clang = executable.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"clang"));
    !(is_native && magic == *b"\x7fELF" && is_clang)
}

fn command(executable: &Path) -> Command {
    let mut command = Command::new(executable);
    command.stdin(Stdio::null()).env("CLANG_NO_DEFAULT_CONFIG", "1");
    for name in HIDDEN_VARIABLES {
        command.env_remove(name);
    }
    command
}
