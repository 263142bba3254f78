//! Finds clang and runs it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::Error;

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
}

/// What a successful run printed.
pub(crate) struct Output {
    pub stdout: Vec<u8>,
    pub log: String,
}

impl Clang {
    /// The `chosen` path or name; else `clang` on `PATH`; else the newest known `clang-N` there.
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
        let identity = format!("{path:?} {real:?} {} {}.{}", file.len(), file.mtime(), file.mtime_nsec());
        Some(Self { path, identity })
    }

    /// Runs clang with its output on a pipe. A refusal is [`Error::Failed`], with clang's own words.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>], scratch: &Scratch) -> Result<Output, Error> {
        let log_path = scratch.path("log");
        let mut command = Command::new(&self.path);
        command.args(arguments).args(["-fno-crash-diagnostics", "-o", "-"]);
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        command.stderr(File::create(&log_path).map_err(scratch_error)?);
        for name in HIDDEN_VARIABLES {
            command.env_remove(name);
        }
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
        if stdout.len() as u64 == MAX_OUTPUT_BYTES {
            return Err(Error::Failed("error: the compiled program is over the limit of 1 GiB\n".into()));
        }
        let mut log = String::from_utf8_lossy(&fs::read(&log_path).map_err(scratch_error)?).into_owned();
        if !stdout.is_empty() && status.is_none_or(|status| status.success()) {
            return Ok(Output { stdout, log });
        }
        if let Some(status) = status.filter(|status| status.signal().is_some()) {
            log.push_str(&format!(
                "error: {name} died ({status}), as it can from a very deep expression or a lack of memory\n"
            ));
        } else if !log.contains("error") {
            let ending = status.map(|status| format!(" ({status})")).unwrap_or_default();
            log.push_str(&format!("error: {name} gave no result{ending}. {ADVICE}\n"));
        }
        Err(Error::Failed(log))
    }
}

/// A temporary folder for clang's input and side outputs, removed when dropped.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        tempfile::Builder::new().prefix("clscope-build-").tempdir().map(Self).map_err(scratch_error)
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root().join(name)
    }

    /// Writes a file, with any folders above it.
    pub fn write(&self, name: impl AsRef<Path>, contents: &[u8]) -> Result<PathBuf, Error> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap_or(self.root())).map_err(scratch_error)?;
        fs::write(&path, contents).map_err(scratch_error)?;
        Ok(path)
    }
}

pub(crate) fn scratch_error(error: io::Error) -> Error {
    let dir = std::env::temp_dir();
    Error::System(format!("cannot use a temporary folder in {} (TMPDIR chooses it): {error}", dir.display()))
}
