//! Where clscope keeps what it can make again. None of these folders need exist yet.

use std::env;
use std::path::PathBuf;

/// The folder for compiled programs, unless there is no place for one.
pub fn programs() -> Option<PathBuf> {
    Some(chosen_cache()?.join("programs"))
}

/// The folder for the measured peaks of devices, unless there is no place for one.
pub fn peaks() -> Option<PathBuf> {
    Some(chosen_cache()?.join("peaks"))
}

fn chosen_cache() -> Option<PathBuf> {
    let chosen = env::var_os("CLSCOPE_CACHE_DIR").filter(|value| !value.is_empty()).map(PathBuf::from);
    chosen.or_else(users_cache)
}

/// The folders in which the embedded libraries may be unpacked for the user with this id, best first.
///
/// A run cannot do without them, so the temporary folders are tried too.
pub fn libraries(user: u32) -> impl Iterator<Item = PathBuf> {
    let usual = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
    let temporary = absolute_path_in("TMPDIR").into_iter().chain(usual);
    let cache = users_cache().map(|cache| cache.join("lib"));
    cache.into_iter().chain(temporary.map(move |base| base.join(format!("clscope-lib-{user}"))))
}

/// clscope's folder in the user's cache. There is none if the home folder is missing, as a service's often is.
fn users_cache() -> Option<PathBuf> {
    let home = || absolute_path_in("HOME").filter(|home| home.is_dir());
    Some(absolute_path_in("XDG_CACHE_HOME").or_else(|| Some(home()?.join(".cache")))?.join("clscope"))
}

/// The path in `variable`, unless it is relative: that would mean another place after each `chdir`.
fn absolute_path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}
