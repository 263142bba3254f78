//! The closing summary: a count for each finding, the totals, and what was left unchecked.

use std::path::Path;

use clscope_settings::Settings;

use clscope_names::display_name;

use super::{counted, from_working_folder, printable, shortened};
use crate::store::{Shown, Standing};
use crate::{Finding, Kind, Report, Summary};

/// How many pieces of unchecked work the verdict names.
const NAMED_GAPS: usize = 20;
/// How many findings of one cause share a row of the table.
const FINDINGS_IN_A_ROW: usize = 16;

/// One row for each report that was printed, and under it the findings of its cause that it did not list.
pub(crate) fn table(summary: &Summary) -> String {
    // The verdict names unchecked work, so a row would only add its location.
    let has_row = |&Report { lead: group, .. }: &Report<'_>| {
        let is_named = group.finding.kind().is_gap() && group.finding.site.location().is_none();
        group.shown != Shown::Nowhere && !is_named
    };
    let shown: Vec<_> = summary.reports().into_iter().filter(has_row).collect();
    if shown.is_empty() {
        return String::new();
    }
    let mut text = format!("{:>10}  {:<16}  where\n", "count", "kind");
    let mut row = |count: u64, finding: &Finding, place: String| {
        let place = match &finding.devices[..] {
            [] => place,
            devices => format!("{place}; as {}", devices.join(", ")),
        };
        text += &format!("{count:>10}  {:<16}  {}\n", finding.kind().name(), printable(&place));
    };
    for Report { lead, others } in shown {
        let (listed, unlisted): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|other| other.standing == Standing::Listed);
        let count = listed.iter().fold(lead.finding.count, |sum, it| sum.saturating_add(it.finding.count));
        let more = if listed.is_empty() { String::new() } else { format!(", and {} more", listed.len()) };
        row(count, &lead.finding, place(&lead.finding) + &more);
        let mut unlisted: Vec<_> = unlisted.iter().map(|other| &other.finding).collect();
        unlisted.sort_by_key(|it| (row_of(it), it.location().map(|at| at.line)));
        let alike = unlisted.chunk_by(|a, b| row_of(a).is_some() && row_of(a) == row_of(b));
        for findings in alike.flat_map(|findings| findings.chunks(FINDINGS_IN_A_ROW)) {
            let count = findings.iter().fold(0u64, |sum, it| sum.saturating_add(it.count));
            row(count, findings[0], format!("  same cause: {}", places(findings)));
        }
    }
    text
}

/// What the findings of one cause must have in common to share a row. One that is in no kernel has its own.
fn row_of(finding: &Finding) -> Option<(Kind, &str, &str)> {
    Some((finding.kind(), finding.kernel()?, &finding.site.location().and(finding.location())?.file))
}

/// "a.cl:4, 7, 8, kernel `k`", for findings that share a row and are in the order of their lines.
fn places(findings: &[&Finding]) -> String {
    let Some((_, kernel, file)) = row_of(findings[0]).filter(|_| findings.len() > 1) else {
        return place(findings[0]);
    };
    let mut lines: Vec<_> = findings.iter().filter_map(|it| Some(it.location()?.line.to_string())).collect();
    lines.dedup();
    format!(
        "{}:{}, kernel `{}`",
        from_working_folder(Path::new(file)).display(),
        lines.join(", "),
        display_name(kernel)
    )
}

fn place(finding: &Finding) -> String {
    match (finding.site.location().and(finding.location()), &finding.launch) {
        (Some(location), Some(launch)) => {
            format!("{}, kernel `{}`", shortened(location), display_name(&launch.kernel))
        }
        _ => finding.message(),
    }
}

/// The line of totals, and then one for each reason to trust them less.
pub(crate) fn verdict(summary: &Summary, settings: &Settings) -> String {
    let totals = &summary.totals;
    let mut found = match (totals.errors, totals.warnings) {
        (0, 0) => "no findings".to_owned(),
        (errors, warnings) => format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")),
    };
    if totals.suppressed > 0 {
        found += &format!(", {} suppressed", totals.suppressed);
    }
    let findings = summary.groups.iter().map(|group| &group.finding);
    let mut gaps = findings.filter(|finding| finding.kind().is_gap()).peekable();
    let mut checked = match (totals.launches_checked, totals.launches_skipped) {
        (0, 0) if totals.launches_unfinished == 0 && gaps.peek().is_none() => {
            "no kernel was launched, so none was checked".to_owned()
        }
        (launches, _) => format!("{} checked", counted(launches, "launch")),
    };
    if totals.processes > 1 {
        checked += &format!(" in {}", counted(totals.processes, "process"));
    }

    let unprinted =
        summary.reports().iter().filter(|report| report.lead.shown == Shown::Nowhere).count() as u64;
    let caveats = [
        (unprinted, "finding", "not printed, past --max-errors"),
        (totals.launches_unfinished, "launch", "did not finish, and so went unchecked"),
        (totals.launches_skipped, "launch", "left unchecked by --kernel"),
        (totals.groups_skipped, "work-group", "skipped and left unchecked by --quick or --sample-groups"),
        (totals.failed_builds, "program", "did not build, and so went unchecked"),
    ];
    let mut text = format!("clscope: {found}; {checked}\n");
    for (count, noun, what) in caveats.into_iter().filter(|(count, ..)| *count > 0) {
        text += &format!("clscope: {} {what}\n", counted(count, noun));
    }
    for gap in gaps.by_ref().take(NAMED_GAPS) {
        text += &format!("clscope: not checked: {}\n", printable(&gap.message()));
    }
    if let more @ 1.. = gaps.count() {
        text += &format!("clscope: not checked: {more} more, which --findings lists\n");
    }
    if settings.require_kernels && totals.launches_checked == 0 {
        text += "clscope: the run fails because of --require-kernels\n";
    }
    text
}
