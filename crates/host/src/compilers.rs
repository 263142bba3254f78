//! Where this machine has a clang, and how its user gets one.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The versions whose output the simulator is known to understand, and those that may follow.
const KNOWN_VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;
const LATER_VERSIONS: std::ops::RangeInclusive<u32> = 23..=40;

/// The names of distributions in `/etc/os-release`, and the command that installs clang 14 or later there.
const INSTALLERS: &[(&[&str], &str)] = &[
    (&["debian", "ubuntu"], "apt install clang"),
    (&["fedora", "rhel", "centos"], "dnf install clang"),
    (&["suse", "opensuse"], "zypper install clang"),
    (&["arch"], "pacman -S clang"),
];

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The executable of this name in the first folder of `PATH` that has one.
pub fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    env::split_paths(&folders).map(|folder| folder.join(&name)).find(|path| is_executable(path))
}

/// The clangs on `PATH`, the one to prefer first.
pub fn clangs() -> impl Iterator<Item = PathBuf> {
    let versioned = KNOWN_VERSIONS.rev().chain(LATER_VERSIONS).map(|version| format!("clang-{version}"));
    std::iter::once("clang".to_owned()).chain(versioned).filter_map(on_path)
}

/// Zig, which has a clang inside, if the wheel has brought it and `PATH` has no clang that is new enough.
pub fn fallback() -> Option<PathBuf> {
    let major_version = |clang: PathBuf| {
        let output = Command::new(clang).arg("-dumpversion").output().ok()?;
        String::from_utf8_lossy(&output.stdout).split('.').next()?.parse::<u32>().ok()
    };
    zig_of_wheel().filter(|_| clangs().next().and_then(major_version) < Some(*KNOWN_VERSIONS.start()))
}

/// The executable of the Python package `ziglang`, if it is installed under the same prefix as this program.
fn zig_of_wheel() -> Option<PathBuf> {
    let program = env::current_exe().ok()?;
    let prefix = program.parent()?.parent()?;
    let pythons =
        ["lib", "lib64"].iter().flat_map(|name| fs::read_dir(prefix.join(name))).flatten().flatten();
    let packages = pythons.flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.path().join(name)));
    packages.map(|folder| folder.join("ziglang/zig")).filter(|zig| is_executable(zig)).max()
}

/// Tells the user of this system how to get a compiler.
pub fn advice() -> String {
    advice_for(&fs::read_to_string("/etc/os-release").unwrap_or_default())
}

fn advice_for(os_release: &str) -> String {
    let values =
        os_release.lines().filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")));
    let mut names = values.flat_map(|value| value.trim_matches(['"', '\'']).split(' '));
    let installer = names.find_map(|name| INSTALLERS.iter().find(|(names, _)| names.contains(&name)));
    let command = installer.map(|(_, command)| format!(" with `{command}`")).unwrap_or_default();
    format!(
        "Install clang 14 or later{command}, or name one with --clang PATH or CLSCOPE_CLANG. If clscope came \
         from its wheel, `pip install 'ziglang~=0.17.1'` adds one without root."
    )
}

#[cfg(test)]
mod tests {
    use super::advice_for;

    #[test]
    fn the_advice_has_the_command_of_the_distribution_or_of_its_relative() {
        for (os_release, start) in [
            ("VERSION_ID=\"12\"\nID=debian\n", "Install clang 14 or later with `apt install clang`, or"),
            ("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"", "Install clang 14 or later with `dnf install"),
            ("ID=\"sles\"\nID_LIKE=\"suse\"", "Install clang 14 or later with `zypper install"),
            ("ID=nixos", "Install clang 14 or later, or"),
        ] {
            assert!(advice_for(os_release).starts_with(start), "{}", advice_for(os_release));
        }
    }
}
