//! Output paths with patterns in them, and drafts that an interruption must not leave behind.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use clscope_output::{Draft, Output};

use crate::disposition;

/// The file that `pattern` names, which must not be one of `inputs`.
pub fn file(pattern: &Path, inputs: &[PathBuf]) -> Result<Output> {
    Ok(Output::new(&clscope_host::expand(pattern)?, inputs)?)
}

/// The folder that `pattern` names, which must not be one of `inputs`.
pub fn folder(pattern: &Path, inputs: &[PathBuf]) -> Result<PathBuf> {
    let path = clscope_host::expand(pattern)?;
    clscope_output::refuse_inputs(&path, inputs)?;
    Ok(path)
}

/// The path of the process's one large draft, for the signal handler.
static DRAFT: OnceLock<CString> = OnceLock::new();

/// Begins an output that takes a while to write. A signal that ends clscope meanwhile removes the draft.
pub fn begin_large(output: &Output) -> Result<Draft> {
    let draft = output.begin()?;
    if let Some(path) = draft.temporary_path()
        && DRAFT.set(CString::new(path.as_os_str().as_bytes())?).is_ok()
    {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGABRT] {
            // SAFETY: the handler makes only async-signal-safe calls.
            unsafe { disposition::handle(signal, remove_and_die) };
        }
    }
    Ok(draft)
}

extern "C" fn remove_and_die(signal: c_int) {
    // SAFETY: the path is a C string that lives on, and all three calls are async-signal-safe.
    unsafe {
        if let Some(path) = DRAFT.get() {
            libc::unlink(path.as_ptr());
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// `path` itself, or if it is a folder, the files at any depth in it.
pub fn files_under(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.symlink_metadata()?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let nested: std::io::Result<Vec<_>> =
        std::fs::read_dir(path)?.map(|entry| files_under(&entry?.path())).collect();
    Ok(nested?.concat())
}
