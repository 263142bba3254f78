//! The small part of a page's data: what was run, its lanes, and the report with its links to the timeline.

use std::collections::BTreeSet;

use clscope_analysis::{Model, Span, units};
use serde::Serialize;

use super::encode::Data;
use super::kernels::{self, Kernel, Spot};
use super::lanes::{Group, joined};
use super::options::Options;
use super::tables::{Table, Target, linked_tables};

/// `viewer/src/data/format.js` describes the fields.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest<'a> {
    pub title: String,
    summary: Vec<String>,
    facts: Vec<(String, String)>,
    start_unix_ms: u64,
    notes: Vec<String>,
    view_command: &'a str,
    span: [u64; 2],
    pauses: Vec<[u64; 2]>,
    split: [(&'static str, u64); 5],
    runs: Vec<Run<'a>>,
    groups: &'a [Group],
    tables: Vec<Table>,
    advice: Vec<Advice<'a>>,
    kernels: Vec<Kernel<'a>>,
}

#[derive(Serialize)]
struct Run<'a> {
    label: &'a str,
    pauses: Vec<[u64; 2]>,
    savings: Vec<[u64; 2]>,
    split: [(&'static str, u64); 5],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Advice<'a> {
    rule: &'static str,
    message: &'a str,
    evidence: &'a [String],
    fix: &'a str,
    stake_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Target>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spot: Option<Spot<'a>>,
}

impl<'a> Manifest<'a> {
    pub fn new(
        model: &'a Model,
        options: &'a Options,
        span: Span,
        groups: &'a [Group],
        data: &'a Data,
        omissions: &[String],
    ) -> Self {
        let advice = model.advice.iter().zip(&data.advice_targets).map(|(advice, target)| Advice {
            rule: advice.rule.name(),
            message: &advice.message,
            evidence: &advice.evidence,
            fix: &advice.fix,
            stake_ns: advice.at_stake_ns,
            target: target.clone(),
            spot: advice.source.as_ref().and_then(|source| Spot::of(model, source)),
        });
        let runs = model.runs.iter().zip(&model.summary.ranks).map(|(run, totals)| Run {
            label: &run.label,
            pauses: run.pauses.iter().copied().map(edges).collect(),
            savings: run.savings.iter().copied().map(edges).collect(),
            split: totals.time.parts(),
        });
        Self {
            title: title(model),
            summary: summary(model),
            facts: facts(model),
            start_unix_ms: model.start_unix_ns / 1_000_000,
            notes: notes(model, options).into_iter().chain(omissions.iter().cloned()).collect(),
            view_command: &options.view_command,
            span: edges(span),
            pauses: shared_pauses(model).into_iter().map(edges).collect(),
            split: model.summary.time.parts(),
            runs: runs.collect(),
            groups,
            tables: linked_tables(model, groups, &data.labels),
            advice: advice.collect(),
            kernels: kernels::describe(model, &data.analysis_links),
        }
    }
}

fn edges(span: Span) -> [u64; 2] {
    [span.start_ns, span.end_ns]
}

/// The first run's command, without the folder of its program.
fn title(model: &Model) -> String {
    match model.runs.first().map(|run| (run, run.command.as_slice())) {
        Some((_, [program, arguments @ ..])) => {
            let name = program.rsplit('/').next().unwrap_or(program);
            arguments.iter().fold(name.to_owned(), |title, argument| title + " " + argument)
        }
        Some((run, [])) => run.label.clone(),
        None => String::new(),
    }
}

fn summary(model: &Model) -> Vec<String> {
    let calls = model.summary.calls.iter().map(|calls| calls.durations.count).sum();
    let runs = if model.runs.iter().all(|run| run.rank.is_some()) { "rank" } else { "recording" };
    let several_runs = (model.runs.len() > 1).then_some((model.runs.len() as u64, runs));
    let counts = several_runs.into_iter().chain([(calls, "call"), (model.summary.commands, "command")]);
    let devices: BTreeSet<&String> =
        model.devices.iter().map(|device| &device.name).filter(|name| !name.is_empty()).collect();
    counts.map(|(count, noun)| units::counted(count, noun)).chain(devices.into_iter().cloned()).collect()
}

/// Names and values. A name without a value is a heading.
fn facts(model: &Model) -> Vec<(String, String)> {
    let mut facts = Vec::new();
    let mut add = |heading: Option<String>, fields: &[(&str, String)]| {
        facts.extend(heading.map(|heading| (heading, String::new())));
        facts.extend(
            fields
                .iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(name, value)| (name.to_string(), value.clone())),
        );
    };
    let bytes_if_any = |bytes| if bytes > 0 { units::bytes(bytes) } else { String::new() };
    add(None, &[("peak memory", bytes_if_any(model.summary.peak_memory_bytes))]);
    if let Some(imbalance) = &model.summary.imbalance {
        add(
            None,
            &[(
                "imbalance",
                format!("{} is {:.1}% busier than the mean", imbalance.busiest, imbalance.percent),
            )],
        );
    }
    for run in &model.runs {
        let fields = [
            ("command", run.command.join(" ")),
            ("host", run.host.clone()),
            ("recording", run.path.clone()),
            ("exit status", run.exit_status.map(|status| status.to_string()).unwrap_or_default()),
        ];
        add((model.runs.len() > 1).then(|| run.label.clone()), &fields);
    }
    for device in model.devices.iter().filter(|device| !device.name.is_empty()) {
        let clock = device.clock.map(|clock| format!("{:+.1} ppm against the host's", clock.drift_ppm));
        let fields = [
            ("name", joined(&[&device.name, &device.vendor])),
            ("driver", joined(&[&device.platform, &device.driver])),
            ("compute units", device.compute_units.to_string()),
            ("memory", bytes_if_any(device.global_memory_bytes)),
            ("clock drift", clock.unwrap_or_default()),
        ];
        add(Some(model.qualified(device.process, &device.label)), &fields);
    }
    facts
}

fn notes(model: &Model, options: &Options) -> Vec<String> {
    let mut notes = model.summary.remarks.clone();
    if let Some(window) = options.window {
        let [from, to, whole] = [window.start_ns, window.end_ns, model.end_ns].map(units::duration);
        notes.push(format!(
            "The timeline shows {from} to {to} of {whole}. The totals and the advice are of the whole run."
        ));
    }
    notes
}

/// The times at which every run was paused. Shading the others would hide ranks that were recording.
fn shared_pauses(model: &Model) -> Vec<Span> {
    let overlaps = |first: Vec<Span>, second: Vec<Span>| {
        let overlaps = first.iter().flat_map(|a| {
            let later = &second[second.partition_point(|b| b.end_ns <= a.start_ns)..];
            let touching = later.iter().take_while(|b| b.start_ns < a.end_ns);
            touching.map(|b| Span::new(a.start_ns.max(b.start_ns), a.end_ns.min(b.end_ns)))
        });
        overlaps.filter(|overlap| overlap.duration_ns() > 0).collect()
    };
    model.runs.iter().map(|run| run.pauses.clone()).reduce(overlaps).unwrap_or_default()
}
