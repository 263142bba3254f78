//! The findings as a SARIF 2.1.0 log, for code-scanning services and editors.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::{explain, from_working_folder, related};
use crate::{Group, Kind, Location, Summary};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// What relative paths start from: the working folder.
const BASE: &str = "SRCROOT";

/// The text of the log.
pub(crate) fn sarif(summary: &Summary) -> String {
    let rules = Kind::ALL.map(|kind| json!({"id": kind, "shortDescription": {"text": description(kind)}}));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "clscope", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "originalUriBaseIds": bases(),
            "columnKind": "unicodeCodePoints",
            "results": summary.groups.iter().map(result).collect::<Vec<_>>(),
            "properties": {
                "launchesChecked": summary.totals.launches_checked,
                "launchesSkipped": summary.totals.launches_skipped,
                "workGroupsSkipped": summary.totals.groups_skipped,
                "suppressed": summary.totals.suppressed,
                "failedBuilds": summary.totals.failed_builds,
            },
        }],
    });
    format!("{log:#}\n")
}

fn description(kind: Kind) -> &'static str {
    match kind {
        Kind::OutOfBounds => "An access outside its object, or through a null pointer",
        Kind::UseAfterFree => "A use of a released object, or of a variable whose scope has ended",
        Kind::Misaligned => "An access through a pointer that is not aligned for its type",
        Kind::AccessViolation => "An access to read-only, write-only or mapped memory that is not allowed",
        Kind::DataRace => "Unordered accesses by two work-items, one of them a write",
        Kind::QueueRace => "Unordered commands that touch the same bytes, one of them writing",
        Kind::Uninitialized => {
            "An uninitialised value decides a branch or an address, or reaches global memory"
        }
        Kind::Divergence => "A barrier, collective or async copy that work-items do not reach together",
        Kind::AsyncCopy => "A bad or missing wait for an async copy",
        Kind::Hang => "A kernel or program that can never finish",
        Kind::Trap => "A kernel that reached a trap, or code marked as unreachable",
        Kind::Unsupported => "Something that clscope cannot simulate, and so has not checked",
        Kind::Arithmetic => "Integer division by zero, or signed overflow",
        Kind::Api => "An OpenCL call that failed",
        Kind::Plugin => "A finding of a plugin",
    }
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
    if let Some(launch) = &finding.launch {
        result["properties"] = json!({"kernel": launch.kernel, "launch": launch.number});
    }
    result
}

/// Single braces would be read as placeholders.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

/// The finding's line or, without one, the program: code-scanning services refuse a result that is nowhere.
fn place_to_blame(group: &Group) -> Option<Value> {
    let program = || Some(json!({"artifactLocation": artifact(shlex::split(&group.command)?.first()?)}));
    group.finding.location().map(physical).or_else(program)
}

/// The rest of the line from the location's column, with the whole line as its context.
fn physical(location: &Location) -> Value {
    let mut place =
        json!({"artifactLocation": artifact(&location.file), "region": {"startLine": location.line}});
    let start = (location.column as usize).saturating_sub(1);
    let parts = location.text.as_deref().and_then(|text| text.split_at_checked(start));
    if location.column > 0 {
        place["region"]["startColumn"] = json!(parts.map_or(start, |(before, _)| before.chars().count()) + 1);
    }
    if let Some((before, rest)) = parts {
        place["region"]["snippet"] = json!({"text": rest});
        if !before.is_empty() {
            place["contextRegion"] = json!({"startLine": location.line, "snippet": {"text": location.text}});
        }
    }
    place
}

/// Relative to the working folder where possible, since services match paths against the repository's.
fn artifact(file: &str) -> Value {
    // A path from a build folder, such as `build/../src/a.c`, would match none of those.
    let resolved = Path::new(file).canonicalize().ok().filter(|_| file.split('/').any(|part| part == ".."));
    let path = from_working_folder(resolved.as_deref().unwrap_or(Path::new(file)));
    let path = path.strip_prefix(".").unwrap_or(path);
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
