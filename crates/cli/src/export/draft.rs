//! A file that appears whole or not at all.

use std::ffi::{CString, c_int};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::NamedTempFile;

use crate::disposition;

/// The path of the process's one draft, for the signal handler.
static DRAFT: OnceLock<CString> = OnceLock::new();

/// A temporary file. It is removed unless it is published, also when the process is interrupted.
pub struct Draft {
    pub file: NamedTempFile,
    destination: PathBuf,
}

impl Draft {
    /// Begins a file that will take the place of `destination`, or of what that links to.
    pub fn beside(destination: &Path) -> io::Result<Self> {
        let destination = fs::canonicalize(destination).or_else(|_| std::path::absolute(destination))?;
        let folder = destination.parent().unwrap_or(&destination);
        // This error names only the cause, where the next one would name the temporary file too.
        fs::metadata(folder)?;
        let permissions =
            fs::metadata(&destination).map_or(Permissions::from_mode(0o666), |old| old.permissions());
        let file =
            tempfile::Builder::new().prefix(".clscope-").permissions(permissions).tempfile_in(folder)?;
        if DRAFT.set(CString::new(file.path().as_os_str().as_bytes())?).is_ok() {
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGABRT, libc::SIGXFSZ] {
                // SAFETY: the handler makes only async-signal-safe calls.
                unsafe { disposition::handle(signal, remove_and_die) };
            }
        }
        Ok(Self { file, destination })
    }

    pub fn publish(self) -> io::Result<()> {
        self.file.persist(&self.destination)?;
        Ok(())
    }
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
