//! The report, in full and on one screen.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};
use clscope_analysis::units::{bytes, counted, duration, percent};
use clscope_analysis::{Advice, Model, Rule};

use super::page::{BOLD, FAINT, GOOD, Grid, PLAIN, Page, WARNING};
use super::{Terminal, analyses};
use crate::tables::{self, Table, TableId, Unit};

const BAR_WIDTH: usize = 40;
/// A narrower terminal goes without the columns that follow from others.
const FULL_WIDTH: usize = 90;
/// How many rows of a table, and how many pieces of advice, the summary has room for.
const SUMMARY_ROWS: usize = 3;

/// The full report, with at most `max_rows` in each table.
pub fn report(model: &Model, terminal: Terminal, max_rows: usize) -> String {
    let mut page = Page::new(terminal);
    heading(&mut page, model);
    page.end_line();
    wall_time(&mut page, model);
    let has_room = |column: &str| {
        !matches!(column, "mean" | "commands") || terminal.width.is_none_or(|width| width >= FULL_WIDTH)
    };
    let grids: Vec<_> = tables::all(model).iter().map(|table| grid(table, max_rows, has_room)).collect();
    page.grids(&grids);
    analyses::full(&mut page, model, max_rows);
    page.end_line();
    if model.advice.is_empty() {
        page.line(GOOD, NO_ADVICE);
    } else {
        page.line(BOLD, "Advice");
    }
    for (number, advice) in (1..).zip(&model.advice) {
        if number > 1 {
            page.end_line();
        }
        full_advice(&mut page, number, advice);
    }
    analyses::suggest(&mut page, model);
    page.text
}

/// The largest items of the report, in about 25 lines.
pub fn summary(model: &Model, terminal: Terminal) -> String {
    let mut page = Page::new(terminal);
    heading(&mut page, model);
    let time = model.summary.time;
    let share = |(name, ns)| format!("{name} {:.0}%", percent(ns, time.wall_ns));
    let shares: Vec<_> = parts(model).map(|(part, _)| share(part)).collect();
    if model.summary.peak_memory_bytes > 0 {
        page.add(BOLD, "Peak device memory ").add(PLAIN, bytes(model.summary.peak_memory_bytes)).end_line();
    }
    page.add(BOLD, "Wall time ")
        .add(PLAIN, format!("{}: {}", duration(time.wall_ns), shares.join(", ")))
        .end_line();

    let is_main = |table: &&Table| !matches!(table.id, TableId::Ranks | TableId::Queues | TableId::Contexts);
    let is_essential = |column: &str| !matches!(column, "mean" | "p95" | "max" | "errors");
    let tables = tables::all(model);
    let rows = if tables.iter().filter(is_main).count() > 3 { SUMMARY_ROWS - 1 } else { SUMMARY_ROWS };
    let short = |table| Grid { omitted: 0, ..grid(table, rows, is_essential) };
    page.grids(&tables.iter().filter(is_main).map(short).collect::<Vec<_>>());
    analyses::brief(&mut page, model, SUMMARY_ROWS);

    page.end_line();
    brief_advice(&mut page, &model.advice);
    analyses::suggest(&mut page, model);
    page.text
}

fn brief_advice(page: &mut Page, advice: &[Advice]) {
    if advice.is_empty() {
        return page.line(GOOD, NO_ADVICE);
    }
    page.add(BOLD, "Advice").add(FAINT, "  `clscope report` gives the evidence and the fixes").end_line();
    let (first, rest) = advice.split_at(advice.len().min(SUMMARY_ROWS));
    for advice in first {
        let stake = if advice.at_stake_ns > 0 {
            format!(" ({})", duration(advice.at_stake_ns))
        } else {
            String::new()
        };
        page.paragraph(
            (WARNING, &format!("  {}: ", advice.rule.name())),
            PLAIN,
            &format!("{}{stake}", advice.message),
        );
    }
    if !rest.is_empty() {
        let rules: BTreeSet<_> = rest.iter().map(|advice| advice.rule).collect();
        let names: Vec<_> = rules.into_iter().map(Rule::name).collect();
        page.paragraph((PLAIN, &format!("  and {} more: ", rest.len())), WARNING, &names.join(", "));
    }
}

const NO_ADVICE: &str = "No advice: none of the rules found anything to change.";

fn heading(page: &mut Page, model: &Model) {
    let summary = &model.summary;
    let command = model.runs.first().map(|run| run.command.join(" ")).unwrap_or_default();
    page.line(BOLD, command);

    let mut facts = Vec::new();
    if summary.processes > 1 {
        facts.push(counted(summary.processes as u64, "process"));
    }
    facts.push(counted(summary.calls.iter().map(|row| row.durations.count).sum(), "call"));
    let mut devices: Vec<_> =
        model.devices.iter().map(|device| &*device.name).filter(|name| !name.is_empty()).collect();
    devices.sort_unstable();
    devices.dedup();
    let on = if devices.is_empty() { String::new() } else { format!(" on {}", devices.join(" and ")) };
    facts.push(format!("{}{on}", counted(summary.commands, "command")));
    let pauses = model.runs.iter().flat_map(|run| &run.pauses);
    if let paused_ns @ 1.. = pauses.map(|pause| pause.duration_ns()).fold(0, u64::saturating_add) {
        facts.push(format!("paused for {}", duration(paused_ns / model.runs.len() as u64)));
    }
    let savings = model.runs.iter().flat_map(|run| &run.savings);
    if let saving_ns @ 1.. = savings.map(|saving| saving.duration_ns()).fold(0, u64::saturating_add) {
        facts
            .push(format!("not counting {} to save launches", duration(saving_ns / model.runs.len() as u64)));
    }
    page.paragraph((PLAIN, ""), PLAIN, &facts.join(", "));
    for remark in &summary.remarks {
        page.paragraph((WARNING, "note: "), PLAIN, remark);
    }
}

/// The parts of the wall time that the recordings can tell, each with its colour.
fn parts(model: &Model) -> impl Iterator<Item = ((&'static str, u64), Style)> {
    let colors =
        [AnsiColor::Magenta, AnsiColor::Cyan, AnsiColor::Green, AnsiColor::Yellow, AnsiColor::BrightBlack];
    let has_device_times = model.runs.iter().any(|run| run.is_profile);
    let parts = model.summary.time.parts().into_iter().zip(colors.map(AnsiColor::on_default));
    parts.filter(move |((name, _), _)| has_device_times || !matches!(*name, "kernel" | "transfer"))
}

fn wall_time(page: &mut Page, model: &Model) {
    let wall_ns = model.summary.time.wall_ns;
    page.add(BOLD, format!("Wall time  {:>9}", duration(wall_ns)));
    if model.runs.len() > 1 {
        page.add(FAINT, format!("  the mean of {} recordings", model.runs.len()));
    }
    page.end_line();
    for ((name, ns), color) in parts(model) {
        let share = percent(ns, wall_ns);
        page.add(PLAIN, format!("  {name:<9}{:>9} {share:>5.1}%  ", duration(ns)))
            .add(color, bar(share))
            .end_line();
    }
    if model.summary.peak_memory_bytes > 0 {
        let whose = if model.summary.processes > 1 { " in one process" } else { "" };
        page.end_line();
        page.add(BOLD, "Peak device memory  ")
            .add(PLAIN, bytes(model.summary.peak_memory_bytes) + whose)
            .end_line();
    }
    if let Some(imbalance) = model.summary.imbalance.as_ref().filter(|imbalance| imbalance.max_ns > 0) {
        let [max, mean, min] = [imbalance.max_ns, imbalance.mean_ns, imbalance.min_ns].map(duration);
        let sentence = format!(
            "{:.1}%: {} kept its device busy for {max}; the mean is {mean} and the least {min}",
            imbalance.percent, imbalance.busiest
        );
        page.end_line();
        page.paragraph((BOLD, "Imbalance  "), PLAIN, &sentence);
    }
}

fn bar(percent: f64) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (percent / 100.0 * (8 * BAR_WIDTH) as f64).round() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

fn grid(table: &Table, max_rows: usize, is_wanted: impl Fn(&str) -> bool) -> Grid {
    let columns = || table.columns.iter().enumerate().filter(|(_, column)| is_wanted(column.name));
    let heading = |(index, column): (usize, &tables::Column)| {
        (if index == 0 { table.title } else { column.name }.to_owned(), column.unit != Unit::Text)
    };
    let rows = table.rows.iter().take(max_rows);
    Grid {
        headings: columns().map(heading).collect(),
        rows: rows
            .map(|row| (columns().map(|(index, column)| row[index].show(column.unit)).collect(), PLAIN))
            .collect(),
        omitted: table.rows.len().saturating_sub(max_rows),
    }
}

fn full_advice(page: &mut Page, number: usize, advice: &Advice) {
    page.add(PLAIN, format!("{number:>3}. ")).add(WARNING.bold(), advice.rule.name());
    if advice.at_stake_ns > 0 {
        page.add(PLAIN, format!(": {} at stake", duration(advice.at_stake_ns)));
    }
    page.end_line();
    page.paragraph((PLAIN, "     "), PLAIN, &advice.message);
    for line in &advice.evidence {
        page.paragraph((PLAIN, "       "), FAINT, line);
    }
    page.paragraph((GOOD, "     fix: "), PLAIN, &advice.fix);
}
