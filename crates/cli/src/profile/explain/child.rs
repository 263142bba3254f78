//! Runs a helper for a limited time.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

pub struct Finished {
    pub stdout: String,
    /// Why it failed, in one line.
    pub complaint: Option<String>,
}

/// Runs `command`, and kills it after `limit`. What it had printed by then is kept.
pub fn run(command: &mut Command, limit: Duration) -> Finished {
    let mut attempt = || -> io::Result<Finished> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut child =
            command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        let start = Instant::now();
        while child.try_wait()?.is_none() && start.elapsed() < limit {
            thread::sleep(Duration::from_millis(5));
        }
        let complaint = match child.try_wait()? {
            Some(status) if status.success() => None,
            Some(status) => {
                Some(first_error(&contents(stderr)?).unwrap_or_else(|| format!("it ended with {status}")))
            }
            None => {
                child.kill().and_then(|()| child.wait())?;
                Some(format!("it took over {} s", limit.as_secs()))
            }
        };
        Ok(Finished { stdout: contents(stdout)?, complaint })
    };
    attempt().unwrap_or_else(|error| Finished { stdout: String::new(), complaint: Some(error.to_string()) })
}

fn contents(mut file: fs::File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(1 << 20).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A finding's heading or a compiler's message if there is one, and else the last thing that clscope said.
fn first_error(stderr: &str) -> Option<String> {
    let error =
        stderr.lines().find_map(|line| Some(&line[line.find("error[").or_else(|| line.find("error: "))?..]));
    error.or_else(|| stderr.lines().rev().find_map(|line| line.strip_prefix("clscope: "))).map(str::to_owned)
}
