//! The settings, and their two sets of defaults.

use std::path::PathBuf;

use clscope_device::{DeviceProfile, Limit};
use glob::Pattern;

/// Whose messages, prompt and exit statuses a run has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// clscope's own.
    #[default]
    Clscope,
    /// Oclgrind's, for the scripts that read its output.
    Oclgrind,
}

/// Everything that the user can ask of the simulator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// Look for data races and queue races.
    pub data_races: bool,
    /// Also report races in which every writer stores the same value.
    pub uniform_writes: bool,
    /// Track undefined values.
    pub uninitialized: bool,
    /// Warn of division by zero and signed overflow.
    pub arithmetic: bool,
    /// Report the operations that make a NaN or an infinity which reaches memory.
    pub non_finite: bool,
    /// Explain failed calls.
    pub check_api: bool,
    /// Check how the host program shares memory and objects with the device.
    pub host_rules: bool,
    /// Report every object that is left at exit, and not only those that pile up.
    pub leaks: bool,
    /// Take the work-items of a sub-group to run in lock-step.
    pub assume_lockstep: bool,
    /// Run in another legal way, chosen by this number.
    pub seed: Option<u64>,
    /// Run only the first and last work-group of each launch.
    pub quick: bool,
    /// Run only so many work-groups of each launch.
    pub sample_groups: Option<u64>,
    /// Check only kernels with these names; all if empty. See [`Settings::checks_kernel`].
    pub kernels: Vec<Pattern>,

    /// Added to the options of every build.
    pub build_options: String,
    /// The compiler, in place of the one on `PATH`.
    pub clang: Option<PathBuf>,
    /// Save each program's LLVM IR in the temporary folder.
    pub dump_spir: bool,
    /// Have findings in a `.sim` file's program name its real file, and not `input.cl`.
    pub names_source_files: bool,

    /// The threads that may share a launch. Without it there is one for each core.
    pub num_threads: Option<usize>,
    /// The device that the simulator poses as.
    pub device: DeviceProfile,
    /// What the user should know of how it was read. A launcher says that itself.
    pub device_notes: Vec<String>,
    /// The device's limits that are only clscope's defaults, and so say nothing of the user's real device.
    pub default_limits: Vec<Limit>,
    /// The flags that give `clscope kernel` this device and these checks, as words for a command line.
    pub replay_flags: Vec<String>,

    /// How findings are worded.
    pub dialect: Dialect,
    /// Where findings are printed, in place of standard error.
    pub log: Option<PathBuf>,
    /// Do not look up the host calls that led to a finding.
    pub no_call_sites: bool,
    /// How many host frames a finding shows, if the user chose.
    pub stack_depth: Option<usize>,
    /// Where to look for the files that a program's text came from. Without it, the working folder.
    pub source_root: Option<PathBuf>,
    /// Where to write each program's source, and each launch that has a finding.
    pub save: Option<PathBuf>,
    /// The names of the kinds of finding that are to be errors.
    pub error_kinds: Vec<String>,
    /// The names of the kinds of finding that are to be warnings.
    pub warning_kinds: Vec<String>,
    /// How many distinct findings are printed.
    pub max_errors: u64,
    /// The exit status of a run that fails, if the user chose one.
    pub error_exitcode: Option<u8>,
    /// Let warnings fail the run.
    pub fail_on_warning: bool,
    /// Fail a run that checked no launch.
    pub require_kernels: bool,
    /// Where to write the findings as JSON lines.
    pub findings: Option<PathBuf>,
    /// Where to write the findings as SARIF.
    pub sarif: Option<PathBuf>,
    /// Suppression files.
    pub suppressions: Vec<PathBuf>,
    /// Where to write suppressions for the findings.
    pub gen_suppressions: Option<PathBuf>,

    /// Stop in the debugger.
    pub interactive: bool,
    /// Have the debugger run one work-item at a time, and not a whole group in step.
    pub debugs_items_singly: bool,
    /// Print a histogram of instructions after each launch.
    pub inst_counts: bool,
    /// Print the source annotated with counts.
    pub line_counts: bool,
    /// Where to write kernel coverage.
    pub lcov: Option<PathBuf>,
    /// Plugin libraries.
    pub plugins: Vec<PathBuf>,
}

impl Settings {
    /// clscope's defaults: every check is on.
    pub fn standard() -> Self {
        Self {
            data_races: true,
            uninitialized: true,
            arithmetic: true,
            check_api: true,
            host_rules: true,
            names_source_files: true,
            default_limits: Limit::ALL.to_vec(),
            max_errors: 1000,
            ..Self::default()
        }
    }

    /// Oclgrind's defaults: only the checks that cannot be turned off, on a small device.
    pub fn oclgrind() -> Self {
        Self {
            device: DeviceProfile::oclgrind(),
            dialect: Dialect::Oclgrind,
            debugs_items_singly: true,
            max_errors: 1000,
            error_exitcode: Some(0),
            ..Self::default()
        }
    }

    /// The most work-groups of a launch that run, if some may be left out.
    pub fn max_groups(&self) -> Option<u64> {
        if self.quick { Some(2) } else { self.sample_groups }
    }

    /// Whether launches of this kernel are checked, or only run.
    pub fn checks_kernel(&self, name: &str) -> bool {
        self.kernels.is_empty() || self.kernels.iter().any(|pattern| clscope_names::matches(pattern, name))
    }

    /// Gives the device a limit that the user has chosen.
    pub(crate) fn choose_limit(&mut self, limit: Limit, value: u64) {
        limit.set(&mut self.device, value);
        self.default_limits.retain(|&other| other != limit);
        if limit == Limit::Allocation && self.default_limits.contains(&Limit::ConstantBuffer) {
            self.device.max_constant_buffer_size = self.device.max_constant_buffer_size.min(value);
        }
    }
}
