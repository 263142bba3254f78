//! Tells the user of each verdict that fails the run, writes the file of verdicts, and sums up at the end.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clscope_analysis::units::counted;
use clscope_capture::{LaunchId, Request};
use clscope_findings::{Location, Suppressions};
use clscope_names::display_name;
use clscope_output::terminal::{escape, escape_lines};
use clscope_output::{Draft, Output};
use clscope_simfile::SimFile;
use clscope_verdict::{Judgement, Verdict};
use serde::Serialize;

use super::case::{Case, Task};
use super::failed_launches::{FailedLaunches, SMALL_LAUNCH};
use super::places;
use crate::failure::remark;
use crate::recorder::capturing;

/// What a verdict means for the rest of the run.
#[derive(PartialEq)]
pub enum Consequence {
    None,
    /// Something is known to be wrong, so the first wrong launch has been found.
    ShowsAFault,
}

/// A line of the file of verdicts.
#[derive(Serialize)]
struct Record<'a> {
    kernel: Option<&'a str>,
    display_name: Option<&'a str>,
    launch: Option<u64>,
    #[serde(flatten)]
    judgement: &'a Judgement,
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<u32>,
    suppressed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    capture: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    small_capture: Option<String>,
}

#[derive(Default)]
struct Totals {
    verdicts: BTreeMap<Verdict, u64>,
    kernels: BTreeSet<String>,
    devices: BTreeSet<String>,
    suppressed: u64,
    values: u64,
    unjudged: u64,
    /// The launches of which only some work-groups were repeated.
    sampled: u64,
    /// The failures that were not printed, because an earlier launch of their kernel had failed in the same way.
    repeats: u64,
}

pub struct Report {
    request: Request,
    suppressions: Suppressions,
    failed_launches: FailedLaunches,
    verdicts: Option<(Output, io::Result<Draft>)>,
    totals: Totals,
    /// The kernel, verdict and line of each failure that has been printed.
    shown: HashSet<(Option<String>, Verdict, Option<u32>)>,
    has_stopped: bool,
}

impl Report {
    pub fn new(
        request: &Request,
        suppressions: Suppressions,
        failed_launches: FailedLaunches,
        verdicts: Option<Output>,
    ) -> Result<Self> {
        let begin = |output: Output| {
            let output = output.watched();
            let mut draft = output.begin()?;
            output.reveal(&mut draft);
            anyhow::Ok((output, Ok(draft)))
        };
        let (verdicts, (totals, shown)) = (verdicts.map(begin).transpose()?, Default::default());
        Ok(Self {
            request: request.clone(),
            suppressions,
            failed_launches,
            verdicts,
            totals,
            shown,
            has_stopped: false,
        })
    }

    pub fn has_failed(&self) -> bool {
        !self.shown.is_empty()
    }

    /// Whether no launch has a verdict.
    pub fn is_empty(&self) -> bool {
        self.totals.verdicts.is_empty()
    }

    pub fn has_compared_values(&self) -> bool {
        self.totals.values > 0
    }

    /// Notes that no more launches are judged.
    pub fn stop(&mut self) {
        self.has_stopped = true;
    }

    pub fn has_stopped(&self) -> bool {
        self.has_stopped
    }

    pub fn add(&mut self, case: &Case, mut judgement: Judgement) -> Consequence {
        let launch = case.launch.as_ref();
        let kernel = launch.map(|launch| launch.kernel.as_str());
        let saved = launch.map(|launch| self.request.file_of(launch)).filter(|file| file.exists());
        let device = saved.as_deref().and_then(device_name);
        if let Some(launch) = launch.filter(|_| judgement.verdict.fails()) {
            places::renumber(&mut judgement, launch.number);
            places::name_source(&mut judgement, &self.request.file_of(launch).with_extension("cl"));
            places::move_to_own_file(&mut judgement, &self.request.folder_of(launch));
        }
        let location =
            judgement.file.as_ref().map(|file| Location::new(file, judgement.line.unwrap_or(0), 0));
        let is_suppressed = judgement.verdict.fails()
            && self.suppressions.cover_verdict(judgement.verdict.name(), kernel, location.as_ref());
        let fails = judgement.verdict.fails() && !is_suppressed;

        let heading = format!("{}: {}", judgement.verdict.name(), subject(launch));
        let kept = launch.filter(|_| fails && saved.is_some()).and_then(|launch| self.keep(launch, &heading));
        if let Some(launch) = launch {
            places::move_to_folder(
                &mut judgement,
                &self.request.folder_of(launch),
                kept.as_deref().and_then(Path::parent),
            );
        }
        if fails && self.shown.insert((kernel.map(str::to_owned), judgement.verdict, judgement.line)) {
            print_failure(case, &judgement, &heading, kept.as_deref());
        } else {
            self.totals.repeats += u64::from(fails);
        }

        self.write(&Record {
            kernel,
            display_name: kernel.map(display_name).as_deref(),
            launch: launch.map(|launch| launch.number).filter(|&number| number > 0),
            judgement: &judgement,
            device: device.as_deref(),
            pid: case.process,
            suppressed: is_suppressed,
            small_capture: kept
                .as_deref()
                .and_then(small_launch)
                .map(|file| file.to_string_lossy().into_owned()),
            capture: kept.map(|file| file.to_string_lossy().into_owned()),
        });
        self.totals.add(&judgement, kernel, device);
        self.totals.suppressed += u64::from(is_suppressed);
        if fails && judgement.verdict != Verdict::Unchecked {
            Consequence::ShowsAFault
        } else {
            Consequence::None
        }
    }

    fn keep(&mut self, launch: &LaunchId, heading: &str) -> Option<PathBuf> {
        let kept = self.failed_launches.keep(launch, &self.request.folder_of(launch), heading);
        kept.inspect_err(|error| {
            remark(format_args!("cannot save {}: {error}; -o names another folder", subject(Some(launch))))
        })
        .ok()?
    }

    fn write(&mut self, record: &Record) {
        if let Some((_, draft)) = &mut self.verdicts
            && let Ok(file) = draft
            && let Err(error) = serde_json::to_string(record)
                .map_err(io::Error::from)
                .and_then(|line| file.write_all((line + "\n").as_bytes()))
        {
            *draft = Err(error);
        }
    }

    /// Prints the last lines. `counts` has each kernel that was launched.
    pub fn summarise(&self, counts: &BTreeMap<String, u64>) {
        let totals = &self.totals;
        capturing::remark_misses(
            &self.request,
            counts,
            totals.verdicts.is_empty().then_some("nothing was verified"),
        );
        if totals.repeats > 0 {
            remark(format_args!(
                "{} failed like one that is shown above",
                counted(totals.repeats, "more launch")
            ));
        }
        if self.has_stopped && counts.values().sum::<u64>() > totals.verdicts.values().sum() {
            remark("launches after the first wrong one were not judged; --keep-going judges them");
        }
        if !totals.verdicts.is_empty() {
            remark(totals.line());
        }
    }

    /// Completes the file of verdicts.
    pub fn finish(self) -> Result<()> {
        let Some((output, draft)) = self.verdicts else { return Ok(()) };
        Ok(output.publish(draft.map_err(clscope_output::Error::io(output.name()))?)?)
    }
}

impl Totals {
    fn add(&mut self, judgement: &Judgement, kernel: Option<&str>, device: Option<String>) {
        *self.verdicts.entry(judgement.verdict).or_default() += 1;
        self.kernels.extend(kernel.map(str::to_owned));
        self.devices.extend(device);
        self.values += judgement.values;
        self.unjudged += judgement.unjudged;
        self.sampled += u64::from(judgement.groups.is_some());
    }

    fn line(&self) -> String {
        let launches = counted(self.verdicts.values().sum(), "launch");
        let mut line = format!("{launches} of {}", counted(self.kernels.len() as u64, "kernel"));
        let verdicts: Vec<_> =
            self.verdicts.iter().map(|(verdict, count)| format!("{count} {}", verdict.name())).collect();
        line += &format!(": {}", verdicts.join(", "));
        if self.suppressed > 0 {
            line += &format!("; {} suppressed", self.suppressed);
        }
        if self.sampled > 0 {
            line += &format!("; {} judged on a sample of the work-groups", self.sampled);
        }
        if self.unjudged > 0 {
            line += &format!("; {} of {} values could not be judged", self.unjudged, self.values);
        }
        if !self.devices.is_empty() {
            line += &format!("; on {}", self.devices.iter().map(escape).collect::<Vec<_>>().join(" and "));
        }
        line
    }
}

fn subject(launch: Option<&LaunchId>) -> String {
    match launch.map(|launch| (escape(&*display_name(&launch.kernel)), launch.number)) {
        None => "launches may have been missed".to_owned(),
        Some((kernel, 0)) => format!("a launch of `{kernel}`"),
        Some((kernel, number)) => format!("launch {number} of `{kernel}`"),
    }
}

/// The name of the device that a saved launch ran on.
fn device_name(path: &Path) -> Option<String> {
    let file = SimFile::read(path).ok()?;
    Some(clscope_device::read_file(&file.locate(file.device.as_ref()?), None).ok()?.profile.name)
}

/// The `.sim` file with a few work-groups of the launch that is `kept`, if there is one.
fn small_launch(kept: &Path) -> Option<PathBuf> {
    Some(kept.with_extension(SMALL_LAUNCH).join(kept.file_name()?)).filter(|file| file.exists())
}

fn print_failure(case: &Case, judgement: &Judgement, heading: &str, kept: Option<&Path>) {
    remark(format_args!("{heading}: {}", judgement.summary));
    let _ = io::stderr().write_all(escape_lines(&judgement.text).as_bytes());
    let quoted = |text: &str| escape(&*shlex::try_quote(text).unwrap_or_default());
    if let Some(folder) = kept.and_then(small_launch).as_deref().and_then(Path::parent) {
        let folder = quoted(&folder.to_string_lossy());
        remark(format_args!("{folder} has a few of its work-groups that show this, to send to the vendor"));
    }
    match (kept.map(|file| quoted(&file.to_string_lossy())), &case.task, &case.launch) {
        (Some(file), Task::Judge | Task::Screen, _) => {
            let nan = if judgement.verdict == Verdict::NonFinite { " --nan" } else { "" };
            remark(format_args!(
                "the launch is saved; `clscope kernel --compare saved{nan} {file}` judges it on any machine"
            ));
        }
        (Some(file), ..) => {
            remark(format_args!("its inputs are saved; `clscope kernel {file}` checks it on any machine"))
        }
        (None, Task::Explain(_), Some(LaunchId { kernel, number })) => {
            let kernel = quoted(&glob::Pattern::escape(kernel));
            remark(format_args!(
                "it was not saved; `--kernel {kernel} --launch {number}..` saves it and those after it"
            ));
        }
        (None, ..) => {}
    }
}
