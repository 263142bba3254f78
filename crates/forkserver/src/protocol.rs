//! What the client and the server say to each other, and where they meet.
//!
//! The client sends one [`Request`]. The worker answers with its standard output, then [`END`] and its exit status.

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The name of the server's socket, in the folder that the run's processes share.
pub const SOCKET: &str = "forkserver";
/// The name of a link to the program that is served. The first client makes it.
pub const PROGRAM: &str = "forkserver-program";
/// The name of a link that holds that client's `LD_LIBRARY_PATH`, with which the program is loaded.
pub const LIBRARY_PATH: &str = "forkserver-library-path";
/// An answer without this is from a worker that has died, or has refused the request.
pub const END: &[u8] = b"\0the worker has exited with ";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub view: View,
    pub folder: OsString,
    /// They start with the program's name.
    pub arguments: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    /// The file for standard error.
    pub log: OsString,
}

/// What decides the files that a process finds and may read. A worker serves only a client with its own view,
/// and so not one in a container, or one that has changed its user or the path of its libraries.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// The device and inode of the program, the root folder and the mount namespace.
    files: [(u64, u64); 3],
    user: u32,
    library_path: Option<OsString>,
}

impl View {
    pub fn of_this_process(program: &Path) -> io::Result<Self> {
        let identity = |path: &Path| path.metadata().map(|file| (file.dev(), file.ino()));
        let files = [identity(program)?, identity("/".as_ref())?, identity("/proc/self/ns/mnt".as_ref())?];
        let library_path = std::env::var_os("LD_LIBRARY_PATH").filter(|list| !list.is_empty());
        // SAFETY: this call has no preconditions.
        Ok(Self { files, user: unsafe { libc::geteuid() }, library_path })
    }
}
