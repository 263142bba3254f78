//! Copies failed launches to the folder that the user has named, without ever replacing the user's work.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, ensure};
use clscope_capture::LaunchId;

use crate::output::files_under;

/// The ending of the folder, beside a launch's `.sim` file, that holds a few of its work-groups as a launch of their own.
pub const SMALL_LAUNCH: &str = "small";
/// Once this much has been kept, only the first failed launch of each kernel is.
const MAX_BYTES: u64 = 1 << 30;
/// The start of a kept `.sim` file, by which a later run knows that it may replace the launch.
const HEADING: &str = "# Saved by clscope verify:";

pub struct FailedLaunches {
    folder: PathBuf,
    bytes: u64,
    kernels: HashSet<String>,
}

impl FailedLaunches {
    /// The folder is made only when a launch fails, but one that cannot be is refused before the program runs.
    pub fn new(folder: PathBuf) -> Result<Self> {
        let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
        ensure!(
            nearest.is_dir(),
            "cannot write to {}: {} is not a folder",
            folder.display(),
            nearest.display()
        );
        Ok(Self { folder, bytes: 0, kernels: HashSet::new() })
    }

    /// Copies the launch that is saved in the folder `from`, with `note` in its first line. It gives the new `.sim`
    /// file, or nothing if enough has been kept.
    pub fn keep(&mut self, launch: &LaunchId, from: &Path, note: &str) -> io::Result<Option<PathBuf>> {
        if !self.kernels.insert(launch.kernel.clone()) && self.bytes > MAX_BYTES {
            return Ok(None);
        }
        let (stem, sim) = (launch.stem(), format!("{}.sim", launch.stem()));
        let mut folder = self.folder.clone();
        for number in 2.. {
            if make_way(&folder, &stem)? {
                break;
            }
            folder = self.folder.join(number.to_string());
        }
        // The `.sim` file comes last, so one that exists has all that it names.
        for file in files_under(from)?.iter().filter(|file| **file != from.join(&sim)) {
            let bytes = fs::read(file)?;
            self.bytes += bytes.len() as u64;
            clscope_output::replace(&folder.join(file.strip_prefix(from).unwrap_or(file)), &bytes)?;
        }
        let text = format!("{HEADING} {note}\n{}", fs::read_to_string(from.join(&sim))?);
        clscope_output::replace(&folder.join(&sim), text.as_bytes())?;
        Ok(Some(folder.join(sim)))
    }
}

/// Removes what an earlier `verify` left of the launch `stem` in `folder`. If any of it has been edited, or has come
/// from elsewhere, it all stays and this gives `false`.
fn make_way(folder: &Path, stem: &str) -> io::Result<bool> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(true),
        entries => entries?.collect::<io::Result<Vec<_>>>()?,
    };
    let prefix = format!("{stem}.");
    let earlier: Vec<_> =
        entries.iter().filter(|it| it.file_name().to_string_lossy().starts_with(&prefix)).collect();
    let is_verifys =
        fs::read(folder.join(format!("{stem}.sim"))).is_ok_and(|it| it.starts_with(HEADING.as_bytes()));
    for entry in &earlier {
        if !is_verifys || !files_under(&entry.path())?.iter().all(|file| clscope_output::is_own_output(file))
        {
            return Ok(false);
        }
    }
    for entry in earlier {
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())
        } else {
            fs::remove_file(entry.path())
        }?;
    }
    Ok(true)
}
