//! Builds the shared libraries and embeds them with the C headers, since `cargo install` installs only
//! executables.
//!
//! `CLSCOPE_EMBED=agent` or `=simulator` builds only that library, which speeds up work on one half of the
//! project, and an empty value builds neither.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each bundle's name and packages, and the folder that holds the crates which only it needs. The library of the first
/// package has the bundle's name.
const BUNDLES: [(&str, &[&str], &str); 3] = [
    ("agent", &["clscope-agent"], "crates/trace"),
    ("simulator", &["clscope-runtime", "clscope-forkserver-preload"], "crates/sim"),
    ("audit", &["clscope-audit"], "crates/trace/audit"),
];
const SHARED: &[&str] = &[
    "Cargo.toml",
    "Cargo.lock",
    "include",
    "crates/device",
    "crates/fork",
    "crates/forkserver",
    "crates/host",
    "crates/loader",
    "crates/names",
    "crates/opencl",
    "crates/output",
    "crates/saving",
    "crates/simfile",
    "crates/spirv",
    "crates/stack",
    "crates/workload",
];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let chosen = env::var("CLSCOPE_EMBED").unwrap_or_else(|_| "agent,simulator".to_owned());
    let is_wanted = |name: &str| chosen.contains(name) || name == "audit" && !chosen.is_empty();

    println!("cargo::rerun-if-env-changed=CLSCOPE_EMBED");
    let wanted: Vec<_> = BUNDLES.iter().filter(|(name, ..)| is_wanted(name)).collect();
    for path in wanted.iter().map(|(.., folder)| folder).chain(SHARED) {
        // Checkouts that share a target folder share this list, so an absolute path would watch the wrong one.
        println!("cargo::rerun-if-changed=../../{path}");
    }

    let packages: Vec<_> = wanted.iter().flat_map(|(_, packages, _)| *packages).copied().collect();
    let built = build(&root, &out, &packages)?;
    let mut code = String::new();
    for (name, packages, _) in BUNDLES {
        let stems = [format!("clscope_{name}")]
            .into_iter()
            .chain(packages[1..].iter().map(|it| it.replace('-', "_")));
        let files = stems.map(|stem| built.join(format!("lib{stem}.so"))).filter(|_| is_wanted(name));
        code += &bundle(name, &files.collect::<Vec<_>>(), &out)?;
    }
    let mut headers: Vec<_> =
        fs::read_dir(root.join("include"))?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    headers.sort();
    code += &bundle("include", &headers, &out)?;
    Ok(fs::write(out.join("bundles.rs"), code)?)
}

/// Builds `packages`, and gives the folder in which their libraries are.
fn build(root: &Path, out: &Path, packages: &[&str]) -> Result<PathBuf> {
    let profile = if env::var("PROFILE")? == "release" { "embedded" } else { "embedded-dev" };
    // `out` is TARGET/PROFILE/build/PACKAGE/out. A folder beside the profiles serves `check`, `build` and `test`.
    let mut folder = out.ancestors().nth(4).unwrap_or(out).join("libraries");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(root).args(["build", "--locked", "--profile", profile, "--target-dir"]).arg(&folder);
    cargo
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_BUILD_TARGET");
    cargo.args(packages.iter().flat_map(|package| ["--package", package]));
    let target = env::var("TARGET")?;
    if target != env::var("HOST")? {
        cargo.args(["--target", &target]);
        folder.push(target);
    }
    if !packages.is_empty() && !cargo.status()?.success() {
        return Err("the shared libraries did not build".into());
    }
    Ok(folder.join(profile))
}

/// The definition of one `Bundle`. It embeds copies in `out`, since another build may replace `files` after they
/// have been hashed.
fn bundle(name: &str, files: &[PathBuf], out: &Path) -> Result<String> {
    let mut hash = DefaultHasher::new();
    let mut entries = String::new();
    for file in files {
        let file_name = file.file_name().ok_or("a file has no name")?;
        let bytes = fs::read(file)?;
        (file_name, &bytes).hash(&mut hash);
        fs::write(out.join(file_name), bytes)?;
        entries += &format!("({file_name:?}, include_bytes!({file_name:?})), ");
    }
    let (constant, hash) = (name.to_uppercase(), hash.finish());
    Ok(format!(
        "pub static {constant}: Bundle = Bundle {{ name: {name:?}, hash: {hash}, files: &[{entries}] }};\n"
    ))
}
