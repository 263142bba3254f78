//! What the end-to-end tests share: a scratch folder in which to build C programs and run `clscope`.

#![forbid(unsafe_code)]

mod outcome;
pub mod spirv;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use outcome::{Outcome, Run};
use tempfile::TempDir;

/// The clangs to test: those in `CLSCOPE_TEST_CLANGS`, or one for each form of LLVM IR.
pub fn clangs() -> Vec<String> {
    let names = std::env::var("CLSCOPE_TEST_CLANGS").unwrap_or("clang-14 clang-19 clang-22".into());
    assert!(!names.trim().is_empty(), "CLSCOPE_TEST_CLANGS names no compiler");
    names.split_whitespace().map(String::from).collect()
}

/// Makes a [`Sandbox`] for the `clscope` that Cargo built for this test, or for the one that
/// `CLSCOPE_UNDER_TEST` names, such as an installed copy.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::Sandbox::new(env!("CARGO_BIN_EXE_clscope"), env!("CARGO_TARGET_TMPDIR"))
    };
}

/// A scratch folder that is every command's working folder, and is removed when this is dropped.
pub struct Sandbox {
    folder: TempDir,
    clscope: PathBuf,
    /// Shared by all tests, so that libraries are unpacked and kernels compiled once.
    cache: PathBuf,
}

impl Sandbox {
    /// Use [`sandbox!`].
    pub fn new(clscope: &str, shared: &str) -> Self {
        let clscope = std::env::var_os("CLSCOPE_UNDER_TEST").map_or_else(|| clscope.into(), PathBuf::from);
        let cache = Path::new(shared).join("cache");
        fs::create_dir_all(&cache).unwrap();
        Self { folder: TempDir::new().unwrap(), clscope, cache }
    }

    /// The absolute path of `name` in the folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        let bytes = fs::read(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The path of the executable under test.
    pub fn executable(&self) -> &Path {
        &self.clscope
    }

    /// A command that runs in the folder, without input.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).stdin(Stdio::null()).env("XDG_CACHE_HOME", &self.cache);
        command.env_remove("LD_LIBRARY_PATH");
        command
    }

    /// A command for `clscope` with `args`. [`Run::run`] runs it.
    pub fn clscope(&self, args: &[&str]) -> Command {
        let mut command = self.command(&self.clscope);
        command.args(args);
        command
    }

    /// A command for a shell script, in which `clscope` is the executable under test.
    pub fn shell(&self, script: &str) -> Command {
        let path = format!("{}:{}", self.clscope.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = self.command("bash");
        command.env("PATH", path).args(["-c", script]);
        command
    }

    /// Compiles the C or C++ file `source`, a path from the repository's root, to `output` in the folder.
    /// `flags` come last, and include the libraries to link.
    pub fn compile(&self, source: impl AsRef<Path>, output: &str, flags: &[&str]) -> PathBuf {
        let source = repository().join(source);
        let compiler =
            if source.extension().is_some_and(|extension| extension == "c") { "cc" } else { "c++" };
        let output = self.path(output);
        fs::create_dir_all(output.parent().unwrap()).unwrap();
        let mut command = self.command(compiler);
        command
            .args(["-g", "-Wall", "-Wextra", "-Werror", "-pthread"])
            .arg(source)
            .arg("-o")
            .arg(&output)
            .args(flags);
        command.run().expect_status(0);
        output
    }
}

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The Python that `make setup` has given the packages of `requirements-test.txt`.
pub fn python() -> PathBuf {
    let python = repository().join("target/venv/bin/python");
    assert!(python.exists(), "{} is missing; run `make setup`", python.display());
    python
}

/// The executable of the package `ziglang`, which the wheel offers in place of clang.
pub fn zig() -> PathBuf {
    let script = "import ziglang; print(ziglang.__path__[0], end='')";
    Path::new(&Command::new(python()).args(["-c", script]).run().expect_status(0).stdout).join("zig")
}
