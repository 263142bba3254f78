//! Shell completions and man pages, made from the command line's definition.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

pub fn completions(mut command: Command, shell: Shell) -> Result<u8> {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "clscope", &mut script);
    io::stdout().write_all(&script)?;
    Ok(0)
}

pub fn man_pages(command: Command, folder: &Path) -> Result<u8> {
    clap_mangen::generate_to(command, folder)
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(0)
}
