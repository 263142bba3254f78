//! The server and its workers.

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::{env, ptr};

use crate::protocol::{END, Request, View};

/// A C program's `main`.
pub type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

unsafe extern "C" {
    fn on_exit(handler: unsafe extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    static environ: *mut *mut c_char;
}

/// Blocks until a client is waiting. Returns false if the other end of the `lifeline` is closed first.
pub(crate) fn await_client(listener: &UnixListener, lifeline: &UnixStream) -> bool {
    let mut watched = [listener.as_raw_fd(), lifeline.as_raw_fd()].map(|fd| libc::pollfd {
        fd,
        events: libc::POLLIN,
        revents: 0,
    });
    // SAFETY: the array has two entries.
    while unsafe { libc::poll(watched.as_mut_ptr(), 2, -1) } < 0 {
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return false;
        }
    }
    watched[1].revents == 0
}

/// Forks a worker for each client, and ends the process when the launcher lets go.
///
/// # Safety
/// The process has one thread and is ready for `main`. Its standard input is the listener, and its standard output
/// the lifeline.
pub unsafe fn serve(main: Main) -> ! {
    // SAFETY: the caller vouches for both descriptors and for the one thread, which makes `fork` safe.
    unsafe {
        let (listener, lifeline) = (UnixListener::from_raw_fd(0), UnixStream::from_raw_fd(1));
        while await_client(&listener, &lifeline)
            && let Ok((client, _)) = listener.accept()
        {
            if libc::fork() == 0 {
                // Returning from `work` means that the request is refused.
                _ = work(client, main);
                break;
            }
            while libc::waitpid(-1, ptr::null_mut(), libc::WNOHANG) > 0 {}
        }
        libc::_exit(0)
    }
}

/// Becomes the process that the client would have started.
///
/// # Safety
/// As for [`serve`].
unsafe fn work(mut client: UnixStream, main: Main) -> io::Result<Infallible> {
    let mut bytes = Vec::new();
    client.read_to_end(&mut bytes)?;
    let request: Request = postcard::from_bytes(&bytes).map_err(io::Error::other)?;
    if request.view != View::of_this_process("/proc/self/exe".as_ref())? {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    env::set_current_dir(&request.folder)?;
    let (input, log) = (File::open("/dev/null")?, File::create(&request.log)?);
    let arguments = request.arguments.into_iter().map(|word| Ok(CString::new(word.into_vec())?.into_raw()));
    let mut arguments = arguments.chain([Ok(ptr::null_mut())]).collect::<io::Result<Vec<_>>>()?;
    // SAFETY: there is one thread, so the environment may change. The arguments and the client outlive `main`,
    // because `exit` does not return.
    unsafe {
        libc::clearenv();
        request.environment.iter().for_each(|(name, value)| env::set_var(name, value));
        for (from, to) in [(input.as_raw_fd(), 0), (client.as_raw_fd(), 1), (log.as_raw_fd(), 2)] {
            libc::dup2(from, to);
        }
        on_exit(answer, (&raw mut client).cast());
        libc::exit(main(arguments.len() as c_int - 1, arguments.as_mut_ptr(), environ))
    }
}

/// Sends the exit status. It runs after the exit handlers that `main` has added, which flush its output, and
/// skips the older ones, which only take apart what the server has loaded.
unsafe extern "C" fn answer(status: c_int, client: *mut c_void) {
    // SAFETY: `work` has passed its stream, which is still alive.
    unsafe {
        libc::fflush(ptr::null_mut());
        let client = &mut *client.cast::<UnixStream>();
        _ = client.write_all(&[END, &[status as u8]].concat());
        // The client goes on at once, while the system clears this process away.
        _ = client.shutdown(std::net::Shutdown::Write);
        libc::_exit(status)
    }
}
