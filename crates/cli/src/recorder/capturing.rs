//! Runs a program whose launches are saved: what `capture` and `verify` share.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::process::Command;

use anyhow::{Context, Result};
use clscope_capture::{Launches, Ledger, Request};
use clscope_names::display_name;
use clscope_record::Run;
use clscope_text::escape;
use tempfile::TempDir;

use super::Recorder;
use crate::failure::{Failure, remark};
use crate::scratch::FolderLock;

/// The variables that turn off libraries' caches of binaries. One without a value is removed.
const CACHE_SWITCHES: &[(&str, Option<&str>)] = &[
    ("PYOPENCL_NO_CACHE", Some("1")),
    ("OPENCV_OPENCL_CACHE_ENABLE", Some("0")),
    // This is tinygrad's. Its `CCACHE` would do too, but many Makefiles run that as a command.
    ("CACHELEVEL", Some("0")),
    ("GGML_OPENCL_KERNEL_CACHE_DIR", Some("off")),
    ("SYCL_CACHE_PERSISTENT", Some("0")),
    ("CLFFT_CACHE_PATH", None),
    ("VIENNACL_CACHE_PATH", None),
];

/// Makes the program build its kernels from source, since a launch from a cached binary cannot be saved.
pub fn disable_binary_caches(command: &mut Command) {
    for &(name, value) in CACHE_SWITCHES {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

/// Parses the value of `--launch`.
pub fn launches(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = if text == "all" { ("1", "") } else { text.split_once("..").unwrap_or((text, text)) };
    let last = if last.is_empty() { Some(u64::MAX) } else { last.trim_start_matches('=').parse().ok() };
    let range = first.parse().ok().zip(last).map(|(first, last)| first..=last);
    range
        .filter(|range| *range.start() > 0 && !range.is_empty())
        .ok_or("give a number from 1, a range such as 2..5, or `all`")
}

/// A run that saves launches, in a folder that goes when the value does.
pub struct Capture {
    pub run: Run,
    pub ledger: Ledger,
    _scratch: (TempDir, FolderLock),
}

impl Capture {
    pub fn begin(recorder: &mut Recorder, request: &Request) -> Result<Self> {
        disable_binary_caches(recorder.launch.command());
        recorder.options.capture = Some(serde_json::to_value(request)?);
        let (run, _scratch) = recorder.create_transient_run()?;
        let ledger = Ledger::create(run.folder())
            .with_context(|| Failure::internal("cannot use the temporary folder, which TMPDIR names"))?;
        Ok(Self { run, ledger, _scratch })
    }

    /// Why launches may have been missed altogether, if they may.
    pub fn gap(&self) -> Option<String> {
        let lost = (self.ledger.lost_notes() > 0)
            .then(|| "the program could not write to the temporary folder, which TMPDIR names".to_owned());
        lost.or(self.run.failure().map(|error| format!("clscope failed inside the program: {error}")))
    }
}

/// Tells the user of launches that they asked for and that never came. `counts` has each kernel that was launched.
/// If none of those matches, a remark that starts with `nothing` says so.
pub fn remark_misses(request: &Request, counts: &BTreeMap<String, u64>, nothing: Option<&str>) {
    let matching: Vec<_> = counts.iter().filter(|(kernel, _)| request.wants(kernel)).collect();
    if let Launches::Range(range) = &request.launches {
        for (kernel, count) in matching.iter().filter(|(_, count)| *count < range.start()) {
            let (kernel, first) = (escape(&*display_name(kernel)), range.start());
            remark(format_args!("`{kernel}` has no launch {first}: its last was launch {count}"));
        }
    }
    match nothing {
        Some(nothing) if counts.is_empty() => remark(format_args!(
            "{nothing}: the program launched no kernel that clscope could see; `clscope trace` shows its calls"
        )),
        Some(nothing) if matching.is_empty() => {
            let launched =
                counts.keys().map(|kernel| escape(&*display_name(kernel))).collect::<Vec<_>>().join(", ");
            remark(format_args!(
                "{nothing}: no kernel matches `{}`; the program launched {launched}",
                request.kernels
            ));
        }
        _ => {}
    }
}
