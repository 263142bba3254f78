//! The findings as a SARIF 2.1.0 log, for code-scanning services and editors.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{explain, from_working_folder, related};
use crate::{Group, Kind, Location, Summary};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The text of the log.
pub(crate) fn sarif(summary: &Summary) -> String {
    let rules = Kind::ALL.map(|kind| json!({"id": kind, "shortDescription": {"text": description(kind)}}));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "clscope", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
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
        json!({"id": id, "physicalLocation": physical(place.location), "message": {"text": place.label}})
    });
    let mut result = json!({
        "ruleId": finding.kind(),
        "ruleIndex": Kind::ALL.iter().position(|&kind| kind == finding.kind()),
        "level": finding.severity(),
        "message": {"text": explain(finding).message},
        "occurrenceCount": finding.count.clamp(1, i32::MAX as u64),
        "locations": Vec::from_iter(finding.location().map(|at| json!({"physicalLocation": physical(at)}))),
        "relatedLocations": places.collect::<Vec<_>>(),
    });
    if let Some(launch) = &finding.launch {
        result["properties"] = json!({"kernel": launch.kernel, "launch": launch.number});
    }
    result
}

fn physical(location: &Location) -> Value {
    let mut region = json!({"startLine": location.line});
    if let Some(bytes) = (location.column as usize).checked_sub(1) {
        let text = location.text.as_deref().and_then(|text| text.get(..bytes));
        region["startColumn"] = json!(text.map_or(bytes, |before| before.chars().count()) + 1);
    }
    if let Some(text) = &location.text {
        region["snippet"] = json!({"text": text});
    }
    json!({"artifactLocation": {"uri": uri(&location.file)}, "region": region})
}

/// Relative to the working folder where possible, since services match paths against the repository's.
fn uri(file: &str) -> String {
    let path = from_working_folder(Path::new(file));
    let path = path.strip_prefix(".").unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED))
}
