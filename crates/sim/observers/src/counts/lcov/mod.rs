//! `--lcov`: adds a launch's counts to a file that all processes of a run share.

mod tracefile;

use std::fs::{self, OpenOptions};
use std::hash::BuildHasher;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{self, Path, PathBuf};

use clscope_ir::SourceFile;
use clscope_output::terminal::escape;
use clscope_source::SourceMap;
use rustc_hash::FxBuildHasher;

use self::tracefile::Tracefile;
use crate::counts::excerpt::lines_of;
use crate::counts::lines::FileCounts;

/// Adds `files`, which are among a program's `sources`, to the tracefile at `path`.
pub fn merge_into(path: &Path, files: &[FileCounts<'_>], sources: &SourceMap) -> io::Result<()> {
    let mut output = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
    let mut earlier = None;
    if output.metadata()?.is_file() {
        output.lock()?;
        let mut bytes = Vec::new();
        output.read_to_end(&mut bytes)?;
        earlier = Tracefile::parse(&String::from_utf8_lossy(&bytes));
    }
    // A pipe, or a file that others also write to, cannot be rewritten. It gets further records, which lcov adds up.
    let replaces = earlier.is_some();
    let mut tracefile = earlier.unwrap_or_default();
    for counts in files {
        tracefile.add(&escape(locate(counts.source, sources, path)?.as_os_str().as_encoded_bytes()), counts);
    }
    let text = tracefile.to_string();
    if replaces {
        // The file is not emptied first, or a kill at that moment would lose everything. If the old text was
        // longer, empty lines overwrite its end until the file is cut.
        let padding = "\n".repeat((output.metadata()?.len() as usize).saturating_sub(text.len()));
        OpenOptions::new().write(true).open(path)?.write_all([&*text, &padding].concat().as_bytes())?;
        output.set_len(text.len() as u64)?;
    } else {
        output.write_all(text.as_bytes())?;
    }
    // A child that was forked meanwhile shares the lock, and would keep it after the file is closed here.
    let _ = output.unlock();
    Ok(())
}

/// The path of a file that holds the source, which `genhtml` needs. For a program that was passed as a string,
/// this writes such a file.
fn locate(source: &SourceFile, sources: &SourceMap, tracefile: &Path) -> io::Result<PathBuf> {
    let named = path::absolute(&source.name).unwrap_or_default();
    let is_only_a_name = source.text.is_none() && !named.is_file();
    let renamed = is_only_a_name.then(|| sources.text_of(sources.file_named(&source.name)?)).flatten();
    let Some(text) = source.text.as_deref().or(renamed.as_deref()) else { return Ok(named) };
    let is_same = |bytes: Vec<u8>| lines_of(&String::from_utf8_lossy(&bytes)).eq(lines_of(text));
    if !tracefile.is_file() || (named.is_file() && fs::read(&named).is_ok_and(is_same)) {
        return Ok(named.canonicalize().unwrap_or(named));
    }
    let folder = clscope_findings::coverage_sources(&tracefile.canonicalize()?);
    let name = escape(named.file_name().unwrap_or_default().as_encoded_bytes());
    let copy = folder.join(format!("{:016x}-{name}", FxBuildHasher.hash_one(text)));
    if !copy.exists() {
        clscope_output::replace(&copy, text.as_bytes())?;
    }
    Ok(copy)
}
