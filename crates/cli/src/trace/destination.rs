//! Where a trace goes.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::output;

pub struct Destination {
    file: File,
    /// `None` for standard output.
    path: Option<PathBuf>,
    /// Whether it is one of the streams that the program inherits.
    is_inherited: bool,
}

fn identity(file: &fs::Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

fn duplicate(stream: BorrowedFd) -> io::Result<File> {
    stream.try_clone_to_owned().map(File::from)
}

impl Destination {
    /// Opens the file that `pattern` names, or else standard output.
    pub fn open(pattern: Option<&Path>, inputs: &[PathBuf]) -> Result<Self> {
        let Some(pattern) = pattern else {
            let file = duplicate(io::stdout().as_fd()).context("cannot write to standard output")?;
            return Ok(Self { file, path: None, is_inherited: true });
        };
        // Opening `/dev/stderr` anew would empty the file behind it, and write over the program's lines.
        let path = output::path(pattern, inputs)?;
        let is_at_path = |stream: &File| matches!((stream.metadata(), path.metadata()), (Ok(a), Ok(b)) if identity(&a) == identity(&b));
        let inherited = [io::stdout().as_fd(), io::stderr().as_fd()]
            .map(duplicate)
            .into_iter()
            .flatten()
            .find(is_at_path);
        Ok(match inherited {
            Some(file) => Self { file, path: Some(path), is_inherited: true },
            None => Self { file: output::create(pattern, inputs)?.1, path: Some(path), is_inherited: false },
        })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// The file's device and inode, if the program writes to it too and someone may see the order of the lines.
    pub fn shared_with_program(&self) -> Option<(u64, u64)> {
        let file = identity(&self.file.metadata().ok().filter(|_| self.is_inherited)?);
        fs::metadata("/dev/null").map_or(true, |null| identity(&null) != file).then_some(file)
    }

    /// Removes the last bytes of a file that is the trace's alone.
    pub fn cut_off(&self, bytes: usize) {
        if let (false, Ok(end)) = (self.is_inherited, (&self.file).stream_position()) {
            let _ = self.file.set_len(end.saturating_sub(bytes as u64));
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.path {
            Some(path) => path.display().fmt(out),
            None => out.write_str("standard output"),
        }
    }
}
