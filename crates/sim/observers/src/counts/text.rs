//! The counts as text for a terminal.

use std::path::Path;

use clscope_device::MemoryModel;
use clscope_output::terminal::escape_lines;

use super::excerpt::lines_of;
use super::histogram::InstructionCount;
use super::listing::{FileTotals, LineTotals, Listing};
use super::tally::Ratio;
use super::weights::Waste;
use crate::short_name;

/// Of a file of host code, only the lines that are within so many of a kernel's are listed.
const NEAR: u32 = 3;
/// How many accesses and branches are ranked.
const MAX_RANKED: usize = 20;
const HEADINGS: [&str; 9] =
    ["executions", "global", "constant", "local", "private", "divergent", "uncoalesced", "conflicts", "line"];

/// `--inst-counts`, in Oclgrind's layout.
pub fn histogram(kernel: &str, rows: &[InstructionCount]) -> String {
    let mut text = format!("Instructions executed for kernel '{}':\n", clscope_names::display_name(kernel));
    for InstructionCount { name, count, bytes } in rows {
        let bytes = bytes.map(|bytes| format!(" ({bytes} bytes)")).unwrap_or_default();
        text += &format!("{count:16} - {name}{bytes}\n");
    }
    escape_lines(text + "\n")
}

/// `--line-counts`: the source, with the totals beside each line. It is empty if nothing ran.
pub fn listing(listing: &Listing, MemoryModel { sector_bytes, banks, bank_bytes }: MemoryModel) -> String {
    if listing.files.is_empty() {
        return String::new();
    }
    let tables: String = listing.files.iter().filter(|file| file.is_used()).map(table).collect();
    let ranking = ranking(&listing.weights.ranked(listing.sub_group_size));
    escape_lines(format!(
        "{tables}{ranking}Memory columns are bytes read and written. The next three are slow/all, for sub-groups of {} \
         work-items,\nglobal memory in sectors of {sector_bytes} bytes, and local memory in {banks} banks of \
         {bank_bytes} bytes.\n",
        listing.sub_group_size
    ))
}

/// The list of single accesses and branches, or nothing if none wastes anything.
fn ranking(ranked: &[Waste<'_>]) -> String {
    let Some(worst) = ranked.first() else { return String::new() };
    let width = format!("{:.0}", worst.excess).len();
    let mut text = "Excess sectors, passes through the banks and instructions:\n".to_owned();
    for Waste { excess, at, kind, summary } in ranked.iter().take(MAX_RANKED) {
        text += &format!(
            "  {excess:width$.0}  {}:{}:{}  {kind} `{}`: {summary}\n",
            at.file, at.line, at.column, at.text
        );
    }
    if ranked.len() > MAX_RANKED {
        text += &format!("  and {} more\n", ranked.len() - MAX_RANKED);
    }
    text + "\n"
}

/// Whether a file holds its kernels in string literals, so that most of it is not worth listing.
fn is_host_code(name: &str) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|it| ["c", "cc", "cpp", "cxx", "py", "rs"].iter().any(|host| it == *host))
}

fn table(file: &FileTotals) -> String {
    let unused = file.unused_lines();
    let mut numbered: Vec<(u32, &str)> = match &file.source.text {
        Some(text) if is_host_code(&file.source.name) => {
            let is_near_code = |number: u32| {
                file.lines
                    .range(number.saturating_sub(NEAR)..=number + NEAR)
                    .any(|(near, _)| !unused.contains(near))
            };
            (1..).zip(lines_of(text)).filter(|&(number, _)| is_near_code(number)).collect()
        }
        Some(text) => (1..).zip(lines_of(text)).collect(),
        None => file.lines.keys().map(|&number| (number, "")).collect(),
    };
    numbered.retain(|(number, _)| !unused.contains(number));
    let mut rows = vec![(HEADINGS.map(str::to_owned), "")];
    rows.extend(numbered.into_iter().map(|(number, text)| (cells(number, file.lines.get(&number)), text)));
    let widths: [usize; HEADINGS.len()] =
        std::array::from_fn(|column| rows.iter().map(|(row, _)| row[column].len()).max().unwrap_or(0));

    let mut table = format!("Line counts for {}:\n", short_name(&file.source));
    for (row, text) in rows {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}")).collect();
        table += format!("{} | {text}", cells.join(" ")).trim_end();
        table.push('\n');
    }
    table + "\n"
}

fn cells(number: u32, line: Option<&LineTotals>) -> [String; HEADINGS.len()] {
    let executions = line.map(|line| line.executions.to_string()).unwrap_or_default();
    let costs = line.map(|line| line.costs).unwrap_or_default();
    let [global, constant, local, private] =
        costs.bytes.map(|bytes| if bytes == 0 { String::new() } else { bytes.to_string() });
    let [divergent, uncoalesced, conflicts] = [costs.divergent, costs.uncoalesced, costs.conflicting]
        .map(|Ratio { slow, all }| if all == 0 { String::new() } else { format!("{slow}/{all}") });
    [executions, global, constant, local, private, divergent, uncoalesced, conflicts, number.to_string()]
}
