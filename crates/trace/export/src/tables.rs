//! The tables of a report as data, for the terminal and the page alike.

use clscope_analysis::{Durations, Model, units};
use serde::Serialize;

/// Which of the [`Summary`](clscope_analysis::Summary)'s vectors a table shows. Its rows are in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TableId {
    Ranks,
    Kernels,
    Transfers,
    Ranges,
    Calls,
    Queues,
    Contexts,
}

#[derive(Debug, Serialize)]
pub struct Table {
    pub id: TableId,
    pub title: &'static str,
    /// The first names the row.
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Column {
    pub name: &'static str,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Text,
    Count,
    Nanoseconds,
    Bytes,
    BytesPerSecond,
}

/// It is serialised as a string, a number or `null`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell {
    Text(String),
    Number(u64),
    Empty,
}

impl Cell {
    /// The cell as people read it. Text is not escaped.
    pub fn show(&self, unit: Unit) -> String {
        match (self, unit) {
            (Self::Text(text), _) => text.clone(),
            (Self::Empty, _) => "-".to_owned(),
            (&Self::Number(number), Unit::Text | Unit::Count) => units::count(number),
            (&Self::Number(ns), Unit::Nanoseconds) => units::duration(ns),
            (&Self::Number(bytes), Unit::Bytes) => units::bytes(bytes),
            (&Self::Number(rate), Unit::BytesPerSecond) => units::bandwidth(rate as f64),
        }
    }
}

/// Every table that has rows, without the columns that are empty throughout.
pub fn all(model: &Model) -> Vec<Table> {
    let summary = &model.summary;
    let text = |text: &str| Cell::Text(text.to_owned());
    let unless_zero = |number| if number == 0 { Cell::Empty } else { Cell::Number(number) };
    let tables = [
        ranks(model),
        timed(
            TableId::Kernels,
            "Kernels",
            [],
            summary.kernels.iter().map(|row| (&*row.display_name, row.durations, [])),
        ),
        timed(
            TableId::Transfers,
            "Transfers",
            [("bytes", Unit::Bytes), ("bandwidth", Unit::BytesPerSecond)],
            summary.transfers.iter().map(|row| {
                let rate = row.bytes_per_second.map_or(Cell::Empty, |rate| Cell::Number(rate as u64));
                (row.kind.name(), row.durations, [Cell::Number(row.bytes), rate])
            }),
        ),
        timed(
            TableId::Ranges,
            "Ranges",
            [],
            summary.ranges.iter().map(|row| (&*row.name, row.durations, [])),
        ),
        timed(
            TableId::Calls,
            "Calls",
            [("errors", Unit::Count)],
            summary.calls.iter().map(|row| (row.name, row.durations, [unless_zero(row.errors)])),
        ),
        timed(
            TableId::Queues,
            "Queues",
            [("bytes", Unit::Bytes), ("device", Unit::Text)],
            summary
                .queues
                .iter()
                .map(|row| (&*row.name, row.durations, [unless_zero(row.bytes), text(&row.device)])),
        ),
        timed(
            TableId::Contexts,
            "Contexts",
            [("bytes", Unit::Bytes), ("peak memory", Unit::Bytes)],
            summary.contexts.iter().map(|row| {
                (&*row.name, row.durations, [unless_zero(row.bytes), unless_zero(row.peak_memory_bytes)])
            }),
        ),
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty()).map(Table::without_empty_columns).collect()
}

impl Table {
    fn without_empty_columns(mut self) -> Self {
        for index in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[index] == Cell::Empty) {
                self.columns.remove(index);
                self.rows.iter_mut().for_each(|row| _ = row.remove(index));
            }
        }
        self
    }
}

fn columns(named: impl IntoIterator<Item = (&'static str, Unit)>) -> Vec<Column> {
    named.into_iter().map(|(name, unit)| Column { name, unit }).collect()
}

/// A table of names and durations, with `extra` columns after them.
fn timed<'a, const N: usize>(
    id: TableId,
    title: &'static str,
    extra: [(&'static str, Unit); N],
    rows: impl Iterator<Item = (&'a str, Durations, [Cell; N])>,
) -> Table {
    let times = ["total", "mean", "median", "p95", "max"].map(|name| (name, Unit::Nanoseconds));
    let row = |(name, durations, extra): (&str, Durations, [Cell; N])| {
        let Durations { count, timed, total_ns, mean_ns, median_ns, p95_ns, max_ns, .. } = durations;
        let times = [total_ns, mean_ns, median_ns, p95_ns, max_ns];
        let times = times.map(|ns| if timed > 0 { Cell::Number(ns) } else { Cell::Empty });
        [Cell::Text(name.to_owned()), Cell::Number(count)].into_iter().chain(times).chain(extra).collect()
    };
    let named = [("name", Unit::Text), ("count", Unit::Count)].into_iter().chain(times).chain(extra);
    Table { id, title, columns: columns(named), rows: rows.map(row).collect() }
}

fn ranks(model: &Model) -> Table {
    let ranks = if model.runs.len() > 1 { model.summary.ranks.as_slice() } else { &[] };
    let row = |rank: &clscope_analysis::RankTotals| {
        let numbers =
            [rank.commands, rank.time.wall_ns].into_iter().chain(rank.time.parts().map(|(_, ns)| ns));
        let numbers = numbers.chain([rank.peak_memory_bytes]).map(Cell::Number);
        std::iter::once(Cell::Text(rank.label.clone()))
            .chain(numbers)
            .chain([Cell::Text(rank.host.clone())])
            .collect()
    };
    let parts = model.summary.time.parts().map(|(name, _)| (name, Unit::Nanoseconds));
    let named = [("name", Unit::Text), ("commands", Unit::Count), ("wall", Unit::Nanoseconds)]
        .into_iter()
        .chain(parts);
    Table {
        id: TableId::Ranks,
        title: if ranks.iter().all(|rank| rank.rank.is_some()) { "Ranks" } else { "Recordings" },
        columns: columns(named.chain([("peak memory", Unit::Bytes), ("host", Unit::Text)])),
        rows: ranks.iter().map(row).collect(),
    }
}
