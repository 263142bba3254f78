//! `clscope devices`: lists the devices that `--like` can name, or prints the profile of one.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, anyhow};
use clscope_device::{Described, Preset};
use clscope_loader::{Library, devices};
use clscope_opencl as cl;
use clscope_output::terminal::escape;
use clscope_settings::Like;

use crate::failure::remark;

#[derive(clap::Args)]
pub struct Args {
    /// Print this device's profile as TOML: a preset, a file with clinfo's output, or device:D
    #[arg(value_name = "X", value_hint = clap::ValueHint::FilePath)]
    device: Option<OsString>,
    /// In a file with several devices: a number or part of a name [default: the first GPU]
    #[arg(long, value_name = "D", requires = "device")]
    like_device: Option<String>,
}

pub fn run(args: &Args) -> Result<u8> {
    let text = match &args.device {
        Some(name) => profile(name, args.like_device.as_deref())?,
        None => list(),
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(0)
}

fn list() -> String {
    let mut text = "Presets:\n".to_owned();
    for preset in Preset::ALL {
        text += &format!("  {:<10}  {}\n", preset.name, preset.profile().description);
    }
    text += "\nThis machine:\n";
    let found = Library::open_loader().map(|library| devices::list(&library.api)).unwrap_or_default();
    for (number, device) in found.iter().enumerate() {
        let names = escape(format!("{} ({})", device.name, device.platform_name));
        text += &format!("  {:<10}  {names}\n", format!("device:{number}"));
    }
    if found.is_empty() {
        text += "  no OpenCL device\n";
    }
    text
}

fn profile(name: &OsStr, wanted: Option<&str>) -> Result<String> {
    let Described { profile, notes } = match Like::new(name) {
        Like::Machine(wanted) => ask_driver(wanted)?,
        like => {
            like.read(wanted).map_err(|cause| anyhow!(cause)).with_context(|| name.display().to_string())?
        }
    };
    notes.iter().for_each(|note| remark(format_args!("{}: {note}", name.display())));
    Ok(profile.to_toml())
}

fn ask_driver(wanted: &str) -> Result<Described> {
    let api = Library::open_loader()?.api;
    let list = devices::list(&api);
    let device = &list[devices::select(&list, wanted)?];
    let mut status = cl::CL_SUCCESS;
    // SAFETY: the device is one of `api`'s, and the context is used only if it was made.
    let described = unsafe {
        let context = api.clCreateContext(null(), 1, &raw const device.id, None, null_mut(), &raw mut status);
        let context = (status == cl::CL_SUCCESS).then_some(context);
        let described = clscope_capture::describe_device(&api, device.id, context);
        context.map(|context| api.clReleaseContext(context));
        described
    };
    described.with_context(|| device.name.clone())
}
