//! The comparison of two recordings.

use clscope_analysis::units::{bytes, count, duration};
use clscope_analysis::{Change, Diff, Rule};

use super::Terminal;
use super::page::{BAD, BOLD, GOOD, Grid, PLAIN, Page, WARNING};

/// The diff, with at most `max_rows` in each table.
pub fn diff(diff: &Diff, [before, after]: [&str; 2], terminal: Terminal, max_rows: usize) -> String {
    let mut page = Page::new(terminal);
    page.paragraph((BOLD, "before  "), PLAIN, before);
    page.paragraph((BOLD, "after   "), PLAIN, after);
    for remark in &diff.remarks {
        page.paragraph((WARNING, "note: "), PLAIN, remark);
    }
    let tables = [
        ("Kernels", &diff.kernels),
        ("Transfers", &diff.transfers),
        ("Ranges", &diff.ranges),
        ("Calls", &diff.calls),
    ];
    let tables = tables.into_iter().filter(|(_, changes)| !changes.is_empty());
    let mut grids = vec![grid("Time", &diff.time, usize::MAX)];
    grids.extend(tables.map(|(title, changes)| grid(title, changes, max_rows)));
    page.grids(&grids);

    page.end_line();
    let [before, after] = [diff.peak_memory_before_bytes, diff.peak_memory_after_bytes].map(bytes);
    page.paragraph((BOLD, "Peak device memory  "), PLAIN, &format!("{before} before, {after} after"));
    for (label, rules) in
        [("New advice          ", &diff.new_advice), ("Resolved advice     ", &diff.resolved_advice)]
    {
        if !rules.is_empty() {
            page.paragraph(
                (BOLD, label),
                PLAIN,
                &rules.iter().copied().map(Rule::name).collect::<Vec<_>>().join(", "),
            );
        }
    }
    if let Some(gate) = diff.gate {
        page.end_line();
        for (table, change) in diff.regressions() {
            let what = if table == "time" {
                format!("{} time", change.name)
            } else {
                format!("{table} `{}`", change.title())
            };
            let [before, after] = [change.before_ns, change.after_ns].map(duration);
            let sentence = format!("{what} went from {before} to {after} ({})", growth(change));
            page.paragraph((BAD.bold(), "regression: "), PLAIN, &sentence);
        }
        if !diff.regression {
            page.line(GOOD, format!("No regression above {}%.", gate.percent));
        }
    }
    page.text
}

fn growth(change: &Change) -> String {
    match (change.before_count, change.after_count, change.percent) {
        (0, 1.., _) => "new".to_owned(),
        (1.., 0, _) => "gone".to_owned(),
        (_, _, Some(percent)) => format!("{percent:+.1}%"),
        (_, _, None) => "-".to_owned(),
    }
}

fn grid(title: &str, changes: &[Change], max_rows: usize) -> Grid {
    let has_counts = changes.iter().any(|change| change.before_count + change.after_count > 0);
    let headings = [title, "before", "after", "change", "percent", "count"];
    let width = headings.len() - usize::from(!has_counts);
    let row = |change: &Change| {
        let Change { before_ns, after_ns, before_count, after_count, .. } = *change;
        let sign = if after_ns < before_ns { '-' } else { '+' };
        let counts = if before_count == after_count {
            count(after_count)
        } else {
            format!("{} → {}", count(before_count), count(after_count))
        };
        let difference = format!("{sign}{}", duration(after_ns.abs_diff(before_ns)));
        let cells = [
            change.title().to_owned(),
            duration(before_ns),
            duration(after_ns),
            difference,
            growth(change),
            counts,
        ];
        (cells[..width].to_vec(), if change.regression { BAD } else { PLAIN })
    };
    Grid {
        headings: (0..width).map(|index| (headings[index].to_owned(), index > 0)).collect(),
        rows: changes.iter().take(max_rows).map(row).collect(),
        omitted: changes.len().saturating_sub(max_rows),
    }
}
