//! The findings as a SARIF 2.1.0 log, for code-scanning services and editors.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::json::effect_name;
use super::rules::rule;
use super::{explain, from_working_folder, related};
use crate::{Group, Kind, Location, Summary};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// What relative paths start from: the working folder.
const BASE: &str = "SRCROOT";

/// The text of the log.
pub(crate) fn sarif(summary: &Summary) -> String {
    let rules = Kind::ALL.map(rule);
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "clscope", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "originalUriBaseIds": bases(),
            "columnKind": "unicodeCodePoints",
            "results": [],
            "properties": {
                "launchesChecked": summary.totals.launches_checked,
                "launchesUnfinished": summary.totals.launches_unfinished,
                "launchesSkipped": summary.totals.launches_skipped,
                "workGroupsSkipped": summary.totals.groups_skipped,
                "suppressed": summary.totals.suppressed,
                "failedBuilds": summary.totals.failed_builds,
            },
        }],
    });
    // As a tree of values a result takes many times the room of its text, so each is written by itself.
    let results: Vec<String> = summary.groups.iter().map(|group| format!("\n{}", result(group))).collect();
    format!("{log:#}\n").replacen(r#""results": []"#, &format!(r#""results": [{}]"#, results.join(",")), 1)
}

fn result(group: &Group) -> Value {
    let finding = &group.finding;
    let places = related(group).into_iter().filter(|place| place.location.line > 0).enumerate();
    let places = places.map(|(id, place)| {
        json!({"id": id, "physicalLocation": physical(place.location), "message": message(&place.label)})
    });
    let mut result = json!({
        "ruleId": finding.kind(),
        "ruleIndex": Kind::ALL.iter().position(|&kind| kind == finding.kind()),
        "level": finding.severity(),
        "message": message(&explain(finding).message),
        "occurrenceCount": finding.count.clamp(1, i32::MAX as u64),
        "locations": Vec::from_iter(place_to_blame(group).map(|place| json!({"physicalLocation": place}))),
        "relatedLocations": places.collect::<Vec<_>>(),
    });
    let mut properties = json!({
        "kernel": finding.kernel(),
        "display_name": finding.display_name(),
        "launch": finding.launch.as_ref().map(|launch| launch.number),
        "cause": format!("{:016x}", group.cause),
        "effect": finding.effect.as_ref().map(effect_name),
        "devices": Some(&finding.devices).filter(|devices| !devices.is_empty()),
        "program": finding.program,
        "test": finding.test,
    });
    if let Some(properties) = properties.as_object_mut() {
        properties.retain(|_, value| !value.is_null());
    }
    result["properties"] = properties;
    result
}

/// Single braces would be read as placeholders.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

/// The finding's line or, without one, the start of the program: code-scanning services refuse a result that is nowhere.
fn place_to_blame(group: &Group) -> Option<Value> {
    let program = || Some(physical(&Location::new(shlex::split(&group.process.command)?.first()?, 1, 0)));
    group.finding.location().map(physical).or_else(program)
}

/// The rest of the line from the location's column, with the whole line as its context.
fn physical(location: &Location) -> Value {
    let (line, start) = (location.line, (location.column as usize).saturating_sub(1));
    // A snippet is a part of the file that the location names, so it has the quotation marks of a literal.
    let text =
        location.relocation().map(|relocation| relocation.written.as_str()).or(location.text.as_deref());
    let parts = text.and_then(|text| text.split_at_checked(start));
    let column = parts.map_or(start, |(before, _)| before.chars().count()) + 1;
    let mut place = json!({
        "artifactLocation": artifact(&location.file),
        "region": {"startLine": line, "startColumn": column, "endLine": line},
    });
    if let Some((before, rest)) = parts {
        place["region"]["endColumn"] = json!(column + rest.chars().count());
        place["region"]["snippet"] = json!({"text": rest});
        if !before.is_empty() {
            place["contextRegion"] = json!({"startLine": line, "snippet": {"text": text}});
        }
    }
    place
}

/// Relative to the working folder where possible, since services match paths against the repository's.
fn artifact(file: &str) -> Value {
    // A path such as `build/../src/a.c`, or one through a symbolic link, would match none of those.
    let file = Path::new(file);
    let without_dots = |_| file.components().filter(|&part| part != Component::CurDir).collect();
    let resolved = file.canonicalize().unwrap_or_else(without_dots);
    let path = from_working_folder(&resolved);
    if path.is_absolute() { json!({"uri": uri(path)}) } else { json!({"uri": uri(path), "uriBaseId": BASE}) }
}

fn bases() -> Value {
    // A base ends in a slash, which joining an empty name adds.
    std::env::current_dir().map_or(json!({}), |folder| json!({BASE: {"uri": uri(&folder.join(""))}}))
}

fn uri(path: &Path) -> String {
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}
