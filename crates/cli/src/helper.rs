//! The command with which clscope runs itself as a helper.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The variables of clscope's that a helper keeps. The others would make the simulator pose as another device or skip
/// work, or have it write the user's files.
const KEPT: [&str; 4] = ["CLSCOPE_CACHE_DIR", "CLSCOPE_CLANG", "CLSCOPE_NUM_THREADS", "CLSCOPE_SOURCE_ROOT"];

/// clscope's own executable, with a subcommand.
pub fn clscope(subcommand: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap_or_else(|_| "/proc/self/exe".into()));
    // The executable may have been started under another of its names.
    command.arg0("clscope").arg(subcommand);
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if (name.starts_with("CLSCOPE_") || name.starts_with("OCLGRIND_")) && !KEPT.contains(&name.as_str()) {
            command.env_remove(name);
        }
    }
    command
}
