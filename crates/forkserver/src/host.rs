//! Starts the server when its first client comes, and ends it.
//!
//! The server is a child of the launcher and not of the user's program, which may be waiting for all its children.

use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::JoinHandle;
use std::{fs, io, thread};

use crate::protocol::{LIBRARY_PATH, PROGRAM, SOCKET};
use crate::server::await_client;

/// The offer of a server. Dropping it ends the server, which the process must then reap among its other children.
pub struct Host {
    /// The server ends when this is closed, also if the launcher is killed.
    lifeline: UnixStream,
    starter: Option<JoinHandle<()>>,
    socket: PathBuf,
}

impl Host {
    /// Listens in `folder`, which only the user may write to. `library` is the one to preload.
    pub fn listen(folder: &Path, library: PathBuf) -> io::Result<Self> {
        let [socket, link, library_path] = [SOCKET, PROGRAM, LIBRARY_PATH].map(|name| folder.join(name));
        let (listener, (lifeline, other_end)) = (UnixListener::bind(&socket)?, UnixStream::pair()?);
        let starter = thread::Builder::new().spawn(move || {
            // On any failure the listener is closed, and so each client is turned away.
            if await_client(&listener, &other_end)
                && let Ok(program) = link.read_link()
            {
                let mut server = Command::new(program);
                // A static executable ignores the library, and with this argument it exits at once.
                server.arg("--version").env("LD_PRELOAD", library).env_remove("LD_AUDIT");
                server.env("LD_LIBRARY_PATH", library_path.read_link().unwrap_or_default());
                server.stdin(OwnedFd::from(listener)).stdout(OwnedFd::from(other_end)).stderr(Stdio::null());
                _ = server.spawn();
            }
        })?;
        Ok(Self { lifeline, starter: Some(starter), socket })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.socket);
        _ = self.lifeline.shutdown(std::net::Shutdown::Both);
        _ = self.starter.take().map(JoinHandle::join);
    }
}
