//! Asks the server for one run.

use std::collections::BTreeMap;
use std::io::Read;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use crate::protocol::{END, LIBRARY_PATH, PROGRAM, Request, SOCKET, View};

/// What a run gave.
pub struct Answer {
    pub stdout: Vec<u8>,
    pub status: u8,
}

/// Has the server in `folder` run `command`, with its standard error going to the file `log`.
///
/// There is no answer if no server runs there, if it serves another program, if the program dies, or if it
/// prints about `most` bytes or more.
pub fn run(folder: &Path, command: &Command, log: &Path, most: u64) -> Option<Answer> {
    let program = Path::new(command.get_program());
    // Making a link fails if another client has made it. The worker then compares the views.
    _ = env::var_os("LD_LIBRARY_PATH").map(|list| symlink(list, folder.join(LIBRARY_PATH)));
    if symlink(program, folder.join(PROGRAM)).is_err() && folder.join(PROGRAM).read_link().ok()? != program {
        return None;
    }
    let mut environment: BTreeMap<_, _> = env::vars_os().collect();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => environment.insert(name.into(), value.into()),
            None => environment.remove(name),
        };
    }
    let request = Request {
        view: View::of_this_process(program).ok()?,
        folder: env::current_dir().ok()?.into(),
        arguments: [command.get_program()].into_iter().chain(command.get_args()).map(Into::into).collect(),
        environment: environment.into_iter().collect(),
        log: log.into(),
    };
    let stream = UnixStream::connect(folder.join(SOCKET)).ok()?;
    send(&stream, &postcard::to_stdvec(&request).ok()?).ok()?;

    let mut stdout = Vec::new();
    stream.take(most).read_to_end(&mut stdout).ok()?;
    let status = stdout.pop()?;
    stdout.truncate(stdout.strip_suffix(END)?.len());
    Some(Answer { stdout, status })
}

/// Sends all that there is to send. A plain write to a server that has gone would kill the user's program with SIGPIPE.
fn send(stream: &UnixStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: the pointer and the length are those of `bytes`.
        let sent =
            unsafe { libc::send(stream.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL) };
        bytes = &bytes[usize::try_from(sent).map_err(|_| io::Error::last_os_error())?..];
    }
    stream.shutdown(Shutdown::Write)
}
