//! Reads a program's `RPATH`.

use std::fs::File;
use std::path::{Path, PathBuf};

use goblin::elf::Elf;
use memmap2::Mmap;

/// The first loader on the `RPATH` of `executable`. A `RUNPATH` turns `RPATH` off.
pub fn loader(executable: &Path) -> Option<PathBuf> {
    let executable = executable.canonicalize().ok()?;
    // SAFETY: the file is only read, and is about to be mapped in the same way in order to run.
    let bytes = unsafe { Mmap::map(&File::open(&executable).ok()?) }.ok()?;
    let elf = Elf::parse(&bytes).ok().filter(|elf| elf.runpaths.is_empty())?;
    let origin = executable.parent()?.to_str()?;
    let folders = elf.rpaths.iter().flat_map(|list| list.split(':'));
    folders
        .map(|folder| PathBuf::from(folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)))
        .flat_map(|folder| clscope_loader::NAMES.map(|name| folder.join(name)))
        .find(|file| file.is_file())
}
