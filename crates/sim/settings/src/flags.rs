//! The table of flags: each one's name, help and effect on the [`Settings`].

use std::ffi::OsStr;
use std::path::PathBuf;

use clscope_device::{DeviceProfile, Limit};
use clscope_opencl as cl;
use glob::Pattern;

use crate::settings::Settings;

/// A flag or a variable has a value that it cannot take.
#[derive(Debug, thiserror::Error)]
#[error("bad value `{value}` for {name}: {cause}")]
pub struct BadValue {
    name: String,
    value: String,
    cause: String,
}

impl BadValue {
    pub(crate) fn new(name: &str, value: &OsStr, cause: String) -> Self {
        Self { name: name.to_owned(), value: value.display().to_string(), cause }
    }
}

/// What a flag takes, and where that goes.
#[derive(Clone, Copy)]
pub enum Value {
    /// Nothing. Its variable is `1` or `0`.
    Switch(fn(&mut Settings, bool)),
    /// A whole number in an inclusive range, with an optional `K`, `M` or `G`.
    Number { label: &'static str, range: (u64, u64), set: fn(&mut Settings, u64) },
    /// Text. The values of a repeated flag are joined by `separator`, if there is one.
    Text { label: &'static str, separator: Option<&'static str>, set: SetText },
    /// A file that clscope writes.
    Output(fn(&mut Settings) -> &mut Option<PathBuf>),
    /// Files that clscope reads, separated by colons.
    Inputs(fn(&mut Settings) -> &mut Vec<PathBuf>),
    /// A folder. The launcher makes its path absolute.
    Folder(fn(&mut Settings) -> &mut Option<PathBuf>),
    /// A program's name or path.
    Program(fn(&mut Settings) -> &mut Option<PathBuf>),
}

type SetText = fn(&mut Settings, &str) -> Result<(), String>;

/// One setting as the user spells it.
#[derive(Clone, Copy)]
pub struct Flag {
    /// The long name, without dashes.
    pub name: &'static str,
    /// The short name, if any.
    pub short: Option<char>,
    /// The section of the help that lists it.
    pub heading: &'static str,
    /// One line of help.
    pub help: &'static str,
    /// What it takes.
    pub value: Value,
}

impl Flag {
    /// The variable `CLSCOPE_<NAME>`.
    pub fn variable(&self) -> String {
        format!("CLSCOPE_{}", self.name.to_uppercase().replace('-', "_"))
    }

    /// The variable `OCLGRIND_<NAME>`.
    pub fn oclgrind_variable(&self) -> String {
        self.variable().replacen("CLSCOPE", "OCLGRIND", 1)
    }

    /// Whether `clscope kernel` needs it to give a saved launch the same device and the same findings.
    pub(crate) fn shapes_a_launch(&self) -> bool {
        let is_of_device = self.heading == DEVICE && self.name != "num-threads";
        is_of_device || ["uniform-writes", "assume-lockstep", "seed", "nan"].contains(&self.name)
    }

    /// The flag that undoes this one: `no-data-races` for `data-races`, and the other way round.
    pub fn opposite(&self) -> Option<&'static Flag> {
        let undoes = |a: &Flag, b: &Flag| a.name.strip_prefix("no-") == Some(b.name);
        FLAGS.iter().find(|other| undoes(self, other) || undoes(other, self))
    }

    /// Stores `value`. An error calls the flag `spelling`.
    pub fn apply(&self, settings: &mut Settings, spelling: &str, value: &OsStr) -> Result<(), BadValue> {
        let text = value.to_string_lossy();
        let stored = match self.value {
            Value::Switch(set) => switch(&text).map(|on| set(settings, on)),
            Value::Number { range, set, .. } => number(&text, range).map(|number| set(settings, number)),
            Value::Text { set, .. } => set(settings, &text),
            Value::Output(field) | Value::Folder(field) | Value::Program(field) => {
                *field(settings) = Some(value.into());
                Ok(())
            }
            Value::Inputs(field) => {
                let paths = std::env::split_paths(value).filter(|path| !path.as_os_str().is_empty());
                *field(settings) = paths.collect();
                Ok(())
            }
        };
        stored.map_err(|cause| BadValue::new(spelling, value, cause))
    }
}

impl Settings {
    /// The name of the flag that raises `limit` to `value`, if the limit is a default and the flag goes so high.
    pub fn flag_to_raise(&self, limit: Limit, value: u64) -> Option<&'static str> {
        let name = match limit {
            Limit::Allocation => "global-mem-size",
            Limit::ConstantBuffer => "constant-mem-size",
            Limit::LocalMemory => "local-mem-size",
            Limit::WorkGroup => "max-wgsize",
            Limit::ImageSide => "max-image-size",
        };
        let flag = FLAGS.iter().find(|flag| flag.name == name)?;
        let goes_so_high = matches!(flag.value, Value::Number { range: (_, max), .. } if value <= max);
        (goes_so_high && self.default_limits.contains(&limit)).then_some(name)
    }
}

pub(crate) fn switch(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("expected 1 or 0".to_owned()),
    }
}

fn number(text: &str, (min, max): (u64, u64)) -> Result<u64, String> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let scale = match unit.to_ascii_uppercase().as_str() {
        "" => Some(1),
        "K" | "KIB" => Some(1 << 10),
        "M" | "MIB" => Some(1 << 20),
        "G" | "GIB" => Some(1 << 30),
        _ => None,
    };
    let number = digits.parse::<u64>().ok().zip(scale).and_then(|(number, scale)| number.checked_mul(scale));
    number
        .filter(|number| (min..=max).contains(number))
        .ok_or_else(|| format!("expected a whole number from {min} to {max}"))
}

fn set_kernels(settings: &mut Settings, globs: &str) -> Result<(), String> {
    let patterns =
        globs.split(',').map(|glob| Pattern::new(glob.trim()).map_err(|error| error.msg.to_owned()));
    settings.kernels = patterns.collect::<Result<_, _>>()?;
    Ok(())
}

/// The names in a list that commas separate.
fn names(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn set_error_kinds(settings: &mut Settings, kinds: &str) -> Result<(), String> {
    settings.error_kinds = names(kinds);
    Ok(())
}

fn set_warning_kinds(settings: &mut Settings, kinds: &str) -> Result<(), String> {
    settings.warning_kinds = names(kinds);
    Ok(())
}

fn set_build_options(settings: &mut Settings, options: &str) -> Result<(), String> {
    options.clone_into(&mut settings.build_options);
    Ok(())
}

fn set_sub_group_size(settings: &mut Settings, text: &str) -> Result<(), String> {
    let size = text.parse().ok().filter(|size: &u32| size.is_power_of_two() && *size <= 128);
    settings.device.set_sub_group_size(size.ok_or("expected a power of two from 1 to 128")?);
    Ok(())
}

fn set_base_alignment(settings: &mut Settings, text: &str) -> Result<(), String> {
    let bytes = number(text, (1, 1 << 20)).ok().filter(|bytes| bytes.is_power_of_two());
    settings.device.mem_base_addr_align = 8 * bytes.ok_or("expected a power of two from 1 to 1M")? as u32;
    Ok(())
}

fn set_device_type(settings: &mut Settings, text: &str) -> Result<(), String> {
    settings.device.device_type = Some(match text.to_ascii_lowercase().as_str() {
        "gpu" => cl::CL_DEVICE_TYPE_GPU,
        "cpu" => cl::CL_DEVICE_TYPE_CPU,
        "accelerator" => cl::CL_DEVICE_TYPE_ACCELERATOR,
        "all" => DeviceProfile::EVERY_TYPE,
        _ => return Err("expected gpu, cpu, accelerator or all".to_owned()),
    });
    Ok(())
}

/// The profile is read before any flag is applied, so that the flags for single limits win over it.
fn read_earlier(_: &mut Settings, _: &str) -> Result<(), String> {
    Ok(())
}

const CHECKS: &str = "Checks";
const FINDINGS: &str = "Findings";
const COMPILER: &str = "Compiler";
const DEVICE: &str = "Simulated device";
const INSPECTION: &str = "Inspection";

const fn flag(heading: &'static str, name: &'static str, value: Value, help: &'static str) -> Flag {
    Flag { name, short: None, heading, help, value }
}

const fn count(min: u64, max: u64, set: fn(&mut Settings, u64)) -> Value {
    Value::Number { label: "N", range: (min, max), set }
}

const fn bytes(max: u64, set: fn(&mut Settings, u64)) -> Value {
    Value::Number { label: "BYTES", range: (1, max), set }
}

/// Every flag that `check` and `kernel` share. A `no-` flag follows the flag that it undoes, and so wins.
#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    flag(CHECKS, "data-races", Value::Switch(|s, on| s.data_races = on),
        "Look for data races and queue races (clscope's default)"),
    flag(CHECKS, "no-data-races", Value::Switch(|s, off| s.data_races &= !off),
        "Do not look for data races or queue races"),
    flag(CHECKS, "uniform-writes", Value::Switch(|s, on| s.uniform_writes = on),
        "Also report races in which every writer stores the same value"),
    flag(CHECKS, "uninitialized", Value::Switch(|s, on| s.uninitialized = on),
        "Track uninitialised values (clscope's default)"),
    flag(CHECKS, "no-uninitialized", Value::Switch(|s, off| s.uninitialized &= !off),
        "Do not track uninitialised values"),
    flag(CHECKS, "arithmetic", Value::Switch(|s, on| s.arithmetic = on),
        "Warn of overflow and other undefined results (clscope's default)"),
    flag(CHECKS, "no-arithmetic", Value::Switch(|s, off| s.arithmetic &= !off),
        "Do not warn of overflow or other undefined results"),
    flag(CHECKS, "nan", Value::Switch(|s, on| s.non_finite = on),
        "Report each operation that makes a NaN or an infinity which is stored"),
    flag(CHECKS, "check-api", Value::Switch(|s, on| s.check_api = on),
        "Explain each OpenCL call that fails (clscope's default)"),
    flag(CHECKS, "no-check-api", Value::Switch(|s, off| s.check_api &= !off),
        "Do not report OpenCL calls that fail"),
    flag(CHECKS, "leaks", Value::Switch(|s, on| s.leaks = on),
        "Report every object that is never released"),
    flag(CHECKS, "assume-lockstep", Value::Switch(|s, on| s.assume_lockstep = on),
        "Take the work-items of a sub-group to run in lock-step"),
    flag(CHECKS, "seed", count(0, u64::MAX, |s, n| s.seed = Some(n)),
        "Run in another legal way, chosen by N"),
    Flag { short: Some('q'), ..flag(CHECKS, "quick", Value::Switch(|s, on| s.quick = on),
        "Run only the first and last work-group of each launch") },
    flag(CHECKS, "sample-groups", count(1, u64::MAX, |s, n| s.sample_groups = Some(n)),
        "Run only N work-groups of each launch, spread over its range"),
    flag(CHECKS, "kernel", Value::Text { label: "GLOB", separator: Some(","), set: set_kernels },
        "Check only these kernels, and run the rest at full speed"),

    flag(FINDINGS, "log", Value::Output(|s| &mut s.log),
        "Print findings to this file in place of standard error"),
    flag(FINDINGS, "max-errors", count(0, u64::MAX, |s, n| s.max_errors = n),
        "Print at most this many distinct findings; checking goes on [default: 1000]"),
    flag(FINDINGS, "no-call-sites", Value::Switch(|s, on| s.no_call_sites = on),
        "Do not name the host calls that led to a finding, which saves reading debug information"),
    flag(FINDINGS, "stack-depth", count(1, 256, |s, n| s.stack_depth = Some(n as usize)),
        "Host frames to show"),
    flag(FINDINGS, "source-root", Value::Folder(|s| &mut s.source_root),
        "Where to look for the files that a program's text came from [default: the working folder]"),
    flag(FINDINGS, "save", Value::Folder(|s| &mut s.save),
        "Write each program's source, and each launch that has a finding as KERNEL-N.sim"),
    flag(FINDINGS, "findings", Value::Output(|s| &mut s.findings),
        "Write the findings as JSON, one object a line"),
    flag(FINDINGS, "sarif", Value::Output(|s| &mut s.sarif),
        "Write the findings as SARIF 2.1.0"),
    flag(FINDINGS, "suppressions", Value::Inputs(|s| &mut s.suppressions),
        "Only count the findings that this file lists"),
    flag(FINDINGS, "gen-suppressions", Value::Output(|s| &mut s.gen_suppressions),
        "Write a suppression for each finding"),
    flag(FINDINGS, "error-exitcode", count(0, 255, |s, n| s.error_exitcode = Some(n as u8)),
        "Exit status when an error is found; 0 keeps the program's own [default: 1]"),
    flag(FINDINGS, "error", Value::Text { label: "KINDS", separator: Some(","), set: set_error_kinds },
        "Make errors of these kinds of finding"),
    flag(FINDINGS, "warn", Value::Text { label: "KINDS", separator: Some(","), set: set_warning_kinds },
        "Make warnings of these kinds of finding"),
    flag(FINDINGS, "fail-on-warning", Value::Switch(|s, on| s.fail_on_warning = on),
        "Let warnings fail the run too"),
    flag(FINDINGS, "require-kernels", Value::Switch(|s, on| s.require_kernels = on),
        "Fail a run that checked no launch"),

    flag(COMPILER, "build-options", Value::Text { label: "OPTIONS", separator: Some(" "), set: set_build_options },
        "Add these options to every build"),
    flag(COMPILER, "clang", Value::Program(|s| &mut s.clang),
        "The compiler [default: clang or clang-N on PATH, or the wheel's ziglang]"),
    flag(COMPILER, "dump-spir", Value::Switch(|s, on| s.dump_spir = on),
        "Save each program as .ll and .bc in the temporary folder"),
    flag(COMPILER, "disable-pch", Value::Switch(|_, _| ()),
        "Does nothing: clscope needs no precompiled headers"),
    flag(COMPILER, "pch-dir", Value::Text { label: "DIR", separator: None, set: |_, _| Ok(()) },
        "Does nothing: clscope needs no precompiled headers"),

    flag(DEVICE, "like", Value::Text { label: "X", separator: Some(","), set: read_earlier },
        "Pose as this device: a preset, a file with clinfo's output or a profile, or device:D. \
         With several, or `all`, run once as each. `clscope devices` lists them"),
    flag(DEVICE, "like-device", Value::Text { label: "D", separator: None, set: read_earlier },
        "In a file with several devices: a number or part of a name [default: the first GPU]"),
    flag(DEVICE, "device-type", Value::Text { label: "TYPE", separator: None, set: set_device_type },
        "What CL_DEVICE_TYPE says: gpu, cpu, accelerator or all"),
    flag(DEVICE, "num-threads", count(1, 4096, |s, n| s.num_threads = Some(n as usize)),
        "Threads that run work-groups [default: one per core]"),
    flag(DEVICE, "compute-units", count(1, 1 << 20, |s, n| s.device.set_compute_units(n as u32)),
        "Compute units that the device reports"),
    flag(DEVICE, "global-mem-size", bytes(1 << 46, |s, n| s.choose_limit(Limit::Allocation, n)),
        "Size of global memory; sizes may end in K, M or G"),
    flag(DEVICE, "constant-mem-size", bytes(1 << 46, |s, n| s.choose_limit(Limit::ConstantBuffer, n)),
        "Size of constant memory"),
    flag(DEVICE, "local-mem-size", bytes(1 << 30, |s, n| s.choose_limit(Limit::LocalMemory, n)),
        "Size of a work-group's local memory"),
    flag(DEVICE, "max-wgsize", count(1, 1 << 16, |s, n| s.choose_limit(Limit::WorkGroup, n)),
        "Most work-items in a work-group"),
    flag(DEVICE, "max-image-size", count(1, 1 << 40, |s, n| s.choose_limit(Limit::ImageSide, n)),
        "Allow images to have at least so many pixels along each side, and so many layers"),
    flag(DEVICE, "mem-base-align", Value::Text { label: "BYTES", separator: None, set: set_base_alignment },
        "What the origin of a sub-buffer must be a multiple of"),
    flag(DEVICE, "sub-group-size", Value::Text { label: "N", separator: None, set: set_sub_group_size },
        "Work-items in a sub-group, a power of two"),

    Flag { short: Some('i'), ..flag(INSPECTION, "interactive", Value::Switch(|s, on| s.interactive = on),
        "Stop in the debugger at each kernel's start and at each finding") },
    flag(INSPECTION, "inst-counts", Value::Switch(|s, on| s.inst_counts = on),
        "Print a histogram of the instructions that each launch executed"),
    flag(INSPECTION, "line-counts", Value::Switch(|s, on| s.line_counts = on),
        "Print the kernel's source with executions, memory traffic and divergence per line"),
    flag(INSPECTION, "lcov", Value::Output(|s| &mut s.lcov),
        "Write the kernels' line coverage in LCOV format"),
    flag(INSPECTION, "plugins", Value::Inputs(|s| &mut s.plugins),
        "Load these plugin libraries, separated by colons"),
];
