//! The command line of `clscope kernel`.

use std::path::PathBuf;

use super::tolerance::Tolerance;
use crate::seconds;
use crate::simulation::Flags;

/// What `--compare` takes for the results in the file.
pub const SAVED: &str = "saved";
const DEFAULT_BUDGET: f64 = 30.0;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("real").multiple(true))]
pub struct Args {
    /// The launch: its program, kernel, sizes and arguments
    #[arg(value_name = "FILE.sim")]
    pub file: PathBuf,
    /// Print every buffer after the run, not only those marked `dump`
    #[arg(long)]
    pub dump: bool,
    /// Print all global memory after the run, as bytes
    #[arg(short, long)]
    pub global_mem: bool,
    /// Run on a real device, unchecked, and time it: a number from `clscope doctor` or part of a name
    #[arg(long, value_name = "D", group = "real", conflicts_with = "like")]
    pub device: Option<String>,
    /// Judge this device's results, or with `saved` those in the file; with --device, compare the two devices
    #[arg(long, value_name = "D", group = "real")]
    pub compare: Option<String>,
    /// Let floating-point results be N units in the last place apart; this then gives the exit status
    #[arg(long, value_name = "N", requires = "compare")]
    ulp: Option<u64>,
    /// Let floating-point results differ by this part of the simulator's; this then gives the exit status
    #[arg(long, value_name = "R", requires = "compare", value_parser = tolerance, allow_negative_numbers = true)]
    rtol: Option<f64>,
    /// Let results differ by this much, on top of --rtol; this then gives the exit status
    #[arg(long, value_name = "A", requires = "compare", value_parser = tolerance, allow_negative_numbers = true)]
    atol: Option<f64>,
    /// Judge a sample of the work-groups if all would take longer on the simulator; `inf` for never [default: 30]
    #[arg(long, value_name = "SECONDS", requires = "compare", value_parser = budget, allow_negative_numbers = true)]
    budget: Option<f64>,
    /// Write the verdict and its grounds as JSON
    #[arg(long, value_name = "FILE", requires = "compare")]
    pub verdict: Option<PathBuf>,
    /// For `verify`: if the verdict is `differs`, save a few work-groups that show it in this folder
    #[arg(long, hide = true, requires = "compare")]
    pub excerpt: Option<PathBuf>,
    /// For `verify`: treat the source as a program's string, so that suppressions match the user's own files
    #[arg(long, hide = true)]
    pub unnamed: bool,
    /// Time this many runs on the device, each from the file's data
    #[arg(long, value_name = "N", default_value_t = 1, requires = "real", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: u32,
    #[command(flatten)]
    pub flags: Flags,
}

impl Args {
    /// The tolerance that takes the place of the verdict, if the user gave one.
    pub fn tolerance(&self) -> Option<Tolerance> {
        let Self { ulp, rtol, atol, .. } = *self;
        (ulp.is_some() || rtol.or(atol).is_some()).then_some(Tolerance { ulp, rtol, atol })
    }

    /// The seconds that one run on the simulator should take, if a sample may stand for the launch.
    pub fn budget(&self) -> Option<f64> {
        Some(self.budget.unwrap_or(DEFAULT_BUDGET))
            .filter(|budget| budget.is_finite() && self.tolerance().is_none())
    }
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..f64::INFINITY).contains(value))
        .ok_or("expected a number from 0, such as 1e-5")
}

fn budget(text: &str) -> Result<f64, String> {
    match text {
        "inf" => Ok(f64::INFINITY),
        _ => {
            seconds::above_zero(text).map(|it| it.as_secs_f64()).map_err(|error| format!("{error}, or `inf`"))
        }
    }
}
