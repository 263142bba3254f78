//! Finds and reads the recordings that a command is given.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use clscope_analysis::{Keep, Model};
use clscope_record::{Error, Recording, Run};
use clscope_text::escape;

use crate::failure::remark;
use crate::progress::Progress;

/// The recordings that were named, each once, or else the newest in the working folder.
pub fn find(named: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if !named.is_empty() {
        let mut seen = std::collections::HashSet::new();
        let is_new =
            |path: &&PathBuf| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.to_path_buf()));
        return Ok(named.iter().filter(is_new).cloned().collect());
    }
    let entries = fs::read_dir(".").context("cannot look for a recording here")?;
    let here: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.file_name().into())
        // A run that is not kept has a folder too, and the working folder may be the temporary one.
        .filter(|path: &PathBuf| {
            Run::is_at(path) && !matches!(Recording::open(path), Err(Error::NotARecording(_)))
        })
        .collect();
    let newest = here
        .iter()
        .max_by_key(|path| start(path))
        .context("there is no recording here; name one, or make one with `clscope profile PROG`")?;
    if here.len() > 1 {
        remark(format_args!(
            "reading {}, the newest recording here",
            escape(newest.as_os_str().as_encoded_bytes())
        ));
    }
    Ok(vec![newest.clone()])
}

/// When a recording began. One that cannot be read has its folder's time, so that its error is not passed over.
fn start(path: &Path) -> Option<SystemTime> {
    match Recording::open(path) {
        Ok(recording) => Some(UNIX_EPOCH + Duration::from_nanos(recording.run.start_unix_ns())),
        Err(_) => path.metadata().and_then(|folder| folder.modified()).ok(),
    }
}

pub fn open(paths: &[PathBuf]) -> Result<Vec<Recording>> {
    Ok(paths.iter().map(|path| Recording::open(path)).collect::<Result<_, _>>()?)
}

/// Reads the recordings at `paths` into one model.
pub fn load(paths: &[PathBuf], keep: Keep) -> Result<Model> {
    let recordings = open(paths)?;
    let (progress, total) = (Progress::new("reading"), recordings.iter().map(Recording::bytes).sum());
    Ok(clscope_analysis::load(&recordings, keep, &mut |done| progress.set(done, total))?)
}

/// Says on standard error what a model lacks, for outputs that have no place for that.
pub fn remark_on(model: &Model) {
    model.summary.remarks.iter().map(escape).for_each(remark);
}
