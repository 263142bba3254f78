//! `clscope paths` and `clscope links`.

use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};

use crate::bundles;

/// The tools that clscope stands in for when it is called by their names.
const STAND_INS: [&str; 4] = ["ocltrace", "ltpv", "oclgrind", "oclgrind-kernel"];

#[derive(clap::Args)]
pub struct PathsArgs {
    /// What to locate; without it, everything is listed
    part: Option<Part>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// The library that records a program, for LD_PRELOAD
    Agent,
    /// The simulator, for use as an ICD
    Simulator,
    /// The folder of the C headers
    Include,
    /// The library behind --audit, for LD_AUDIT
    Audit,
}

impl Part {
    fn path(self) -> Result<PathBuf> {
        match self {
            Self::Agent => bundles::AGENT.library(),
            Self::Simulator => bundles::SIMULATOR.library(),
            Self::Include => bundles::INCLUDE.folder(),
            Self::Audit => bundles::AUDIT.library(),
        }
    }
}

pub fn paths(args: &PathsArgs) -> Result<u8> {
    let mut out = io::stdout().lock();
    match args.part {
        Some(part) => writeln!(out, "{}", part.path()?.display())?,
        None => {
            for (name, part) in [
                ("agent", Part::Agent),
                ("simulator", Part::Simulator),
                ("include", Part::Include),
                ("audit", Part::Audit),
            ] {
                writeln!(out, "{name:10}{}", part.path()?.display())?;
            }
        }
    }
    Ok(0)
}

pub fn links(folder: &Path) -> Result<u8> {
    let clscope = env::current_exe().context("cannot tell where clscope is")?;
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let links = STAND_INS.map(|name| folder.join(name));
    let is_ours = |link: &Path| {
        fs::read_link(link).is_ok_and(|target| target == clscope || target.ends_with("clscope"))
    };
    if let Some(taken) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_ours(link)) {
        bail!("{} exists and is no link to clscope; remove it or choose another folder", taken.display());
    }
    for link in &links {
        let make = || {
            if is_ours(link) {
                fs::remove_file(link)?;
            }
            symlink(&clscope, link)
        };
        make().with_context(|| format!("cannot make {}", link.display()))?;
    }
    Ok(0)
}
