//! Where this process runs: its host, its MPI rank and its user's cache, and output paths that name them.

mod pattern;

use std::env;
use std::ffi::CStr;
use std::path::PathBuf;

pub use pattern::{PatternError, expand};

/// Where Open MPI, PMIx, MPICH and Slurm put the rank. Slurm comes last, since `mpirun` may run inside a job.
const RANK_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];

/// The machine's name.
pub fn name() -> String {
    let mut buffer = [0_u8; 256];
    // SAFETY: the length leaves the last byte zero.
    unsafe { libc::gethostname(buffer.as_mut_ptr().cast(), buffer.len() - 1) };
    CStr::from_bytes_until_nul(&buffer).map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

/// This process's MPI rank, if a launcher gave it one.
pub fn rank() -> Option<u32> {
    RANK_VARIABLES.iter().find_map(|variable| env::var(variable).ok()?.parse().ok())
}

/// The path in `variable`, unless it is relative: that would mean another place after each `chdir`.
pub fn absolute_path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// clscope's folder in the user's cache, which may not have been made yet. A home that is missing, as a service's
/// often is, gives none.
pub fn cache_folder() -> Option<PathBuf> {
    let home = || absolute_path_in("HOME").filter(|home| home.is_dir());
    Some(absolute_path_in("XDG_CACHE_HOME").or_else(|| Some(home()?.join(".cache")))?.join("clscope"))
}
