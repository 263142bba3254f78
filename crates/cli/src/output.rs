//! Output paths: their patterns, and the rule that no output replaces an input.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Expands the patterns in an output path, and [`check`]s it.
pub fn path(pattern: &Path, inputs: &[impl AsRef<Path>]) -> Result<PathBuf> {
    let path = clscope_host::expand(pattern)?;
    check(&path, inputs)?;
    Ok(path)
}

/// Refuses an output path that is, or lies inside, any of `inputs`.
pub fn check(path: &Path, inputs: &[impl AsRef<Path>]) -> Result<()> {
    let identity = |path: &Path| {
        fs::metadata(path)
            .ok()
            .filter(|file| file.is_file() || file.is_dir())
            .map(|file| (file.dev(), file.ino()))
    };
    let folder = fs::canonicalize(path).ok().and_then(|real| identity(real.parent()?));
    for input in inputs.iter().map(AsRef::as_ref) {
        let clashes = identity(input).is_some_and(|input| [identity(path), folder].contains(&Some(input)));
        ensure!(!clashes, "will not write {}: that would replace {}", path.display(), input.display());
    }
    Ok(())
}

/// Creates or empties the file at [`path`].
pub fn create(pattern: &Path, inputs: &[impl AsRef<Path>]) -> Result<(PathBuf, File)> {
    let path = path(pattern, inputs)?;
    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok((path, file))
}
