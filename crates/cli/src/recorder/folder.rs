//! Makes way for a new recording, without ever removing anything else.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use clscope_record::Run;

use crate::view;

/// Checks that a recording may be made at `folder`: nothing is there but an empty folder or, with `force`,
/// a finished recording.
pub fn check(folder: &Path, force: bool) -> Result<()> {
    let is_empty = || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    if folder.symlink_metadata().is_ok() && !is_empty() {
        let name = folder.display();
        ensure!(Run::is_at(folder), "{name} exists and is not a recording, so it is not replaced");
        ensure!(
            !Run::is_going_on_at(folder),
            "another run is recording into {name}; put %p or %r in the name to tell runs apart"
        );
        ensure!(force, "{name} exists; use --force to replace it");
    }
    Ok(())
}

/// Takes away the recording that [`check`] has allowed to be replaced, and its page unless that is one of `inputs`.
pub fn clear(folder: &Path, inputs: &[PathBuf]) -> Result<()> {
    if Run::is_at(folder) {
        view::remove_page_of(folder, inputs)?;
        remove(folder).with_context(|| format!("cannot replace {}", folder.display()))
    } else {
        Ok(())
    }
}

/// Removes a recording's own files, and the folder if it holds no others.
pub fn remove(folder: &Path) -> io::Result<()> {
    clscope_record::files(folder)?.iter().try_for_each(fs::remove_file)?;
    let _ = fs::remove_dir(folder);
    Ok(())
}
