//! The hidden command that asks a real device for its peaks, or for the registers of kernels.
//!
//! It is a process of its own, because a driver starts threads, takes over signals and may crash.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clscope_loader::{Library, devices, info};
use clscope_opencl as cl;
use clscope_settings::Settings;
use clscope_simfile::SimFile;

use super::peaks;
use crate::kernel::build::Builder;
use crate::kernel::device::Device;

/// What the command says if it cannot find the device.
pub const UNLISTED: &str = "clscope's own loader does not list it";

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    library: Option<PathBuf>,
    #[arg(long)]
    platform: String,
    #[arg(long)]
    device: String,
    /// Print a line for each of these launches, with its kernel's registers if they are known. Without any, print the
    /// peaks as JSON
    launches: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<u8> {
    let api = args.library.as_ref().map_or_else(Library::open_loader, Library::open)?.api;
    let found = devices::list(&api)
        .into_iter()
        .find(|it| it.platform_name == args.platform && it.name == args.device);
    let device = Device::open(api, &found.context(UNLISTED)?)?;
    if args.launches.is_empty() {
        serde_json::to_writer(io::stdout(), &peaks::measure(&device)?)?;
    }
    // Many kernels come from one program, whose log has them all.
    let mut logs = HashMap::new();
    for path in &args.launches {
        let mut file = SimFile::read(path)?;
        file.device_options += " -cl-nv-verbose";
        let options =
            file.build_options.replace(&*path.file_stem().unwrap_or_default().to_string_lossy(), "");
        let log = logs
            .entry((std::fs::read(file.locate(&file.program))?, options))
            .or_insert_with(|| build_log(&device, &file));
        let registers = log.as_ref().and_then(|log| registers(log, &file.kernel));
        writeln!(io::stdout(), "{}", registers.map(|count| count.to_string()).unwrap_or_default())?;
    }
    Ok(0)
}

fn build_log(device: &Device, file: &SimFile) -> Option<String> {
    let program = Builder { device, file, settings: &Settings::standard() }.program().ok()?;
    // SAFETY: the program has been built for the device, and `info` passes a buffer of the size that it states.
    info::text(|n, v, r| unsafe {
        device.api.clGetProgramBuildInfo(program, device.id, cl::CL_PROGRAM_BUILD_LOG, n, v, r)
    })
    .ok()
}

/// Reads what NVIDIA's assembler says of `kernel`.
fn registers(log: &str, kernel: &str) -> Option<u32> {
    let (_, rest) = log.split_once(&format!("Compiling entry function '{kernel}'"))?;
    rest.split_once("Used ")?.1.split_once(" registers")?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::registers;

    #[test]
    fn each_kernel_has_its_own_registers_in_a_log() {
        let log = "ptxas info    : Compiling entry function 'scale_all' for 'sm_90'\n\
                   ptxas info    : Used 16 registers, used 0 barriers\n\
                   ptxas info    : Compiling entry function 'scale' for 'sm_90'\n\
                   ptxas info    : Used 128 registers, used 1 barriers, 4224 bytes smem\n";
        assert_eq!(
            ["scale", "scale_all", "other"].map(|kernel| registers(log, kernel)),
            [Some(128), Some(16), None]
        );
    }
}
