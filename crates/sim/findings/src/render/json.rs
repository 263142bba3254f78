//! The findings file: one JSON object a line. Fields may be added, and are never renamed or removed.

use std::borrow::Cow;

use serde::Serialize;

use super::{explain, related};
use crate::{Argument, Detail, Effect, Group, Kind, Location, Severity, WorkItem};

#[derive(Serialize)]
struct Line<'a> {
    kind: Kind,
    severity: Severity,
    message: String,
    count: u64,
    cause: String,
    pid: u32,
    command: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    display_name: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<&'a str>,
    #[serde(flatten)]
    position: Option<Position<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    work_item: Option<WorkItem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    saved: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    devices: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    arguments: &'a [Argument],
    related: Vec<Related<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Position<'a> {
    file: &'a str,
    line: u32,
    column: u32,
}

#[derive(Serialize)]
struct Related<'a> {
    role: &'static str,
    #[serde(flatten)]
    position: Position<'a>,
    message: String,
}

fn position(location: &Location) -> Position<'_> {
    Position { file: &location.file, line: location.line, column: location.column }
}

/// The value of the field `effect`.
pub(super) fn effect_name(effect: &Effect) -> &'static str {
    match effect {
        Effect::ChangesResults(_) => "changes-results",
        Effect::NoneSeen => "none-seen",
    }
}

/// The text of the file.
pub(crate) fn json_lines(groups: &[Group]) -> String {
    let text = |group| serde_json::to_string(&line(group)).expect("strings and numbers always serialise");
    groups.iter().map(|group| text(group) + "\n").collect()
}

fn line(group: &Group) -> Line<'_> {
    let finding = &group.finding;
    let explanation = explain(finding);
    let places = related(group).into_iter().filter(|place| place.location.line > 0);
    Line {
        kind: finding.kind(),
        severity: finding.severity(),
        message: explanation.message,
        count: finding.count,
        cause: format!("{:016x}", group.cause),
        pid: group.process.pid,
        command: &group.process.command,
        kernel: finding.kernel(),
        display_name: finding.display_name(),
        launch: finding.launch.as_ref().map(|launch| launch.number),
        function: match &finding.detail {
            Detail::Api { function, .. } => Some(function),
            _ => finding.site.stack.first().map(|frame| frame.function.as_str()),
        },
        position: finding.location().map(position),
        source: finding.location().and_then(|location| location.text.as_deref()),
        object: finding.detail.object().map(|object| object.name.as_str()).filter(|name| !name.is_empty()),
        work_item: finding.site.work_item,
        effect: finding.effect.as_ref().map(effect_name),
        saved: finding.saved.as_deref(),
        devices: &finding.devices,
        program: finding.program.as_deref(),
        test: finding.test.as_deref(),
        arguments: &finding.arguments,
        related: places
            .map(|place| Related {
                role: place.role,
                position: position(place.location),
                message: place.label,
            })
            .collect(),
        notes: explanation.notes,
    }
}
