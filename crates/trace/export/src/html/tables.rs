//! The report's tables, with a link from each row to the slices that it counts.

use clscope_analysis::{CommandKind, Model};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::labels::{Labels, Subject};
use super::lanes::{Group, Kind};
use crate::tables::{self, Cell, Column, TableId};

/// A longer table would be slow to lay out, and nobody scrolls that far.
pub const MAX_ROWS: usize = 1000;

#[derive(Serialize)]
pub struct Table {
    id: TableId,
    title: &'static str,
    columns: Vec<Column>,
    rows: Vec<Row>,
    omitted: usize,
}

#[derive(Serialize)]
struct Row {
    cells: Vec<Cell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Target>,
}

/// Something on the timeline.
#[derive(Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// The slices with any of these labels.
    Labels(Vec<u32>),
    /// The slices of some lanes, each from its first until before its last number.
    Lanes(Vec<[u32; 2]>),
    /// A part of the column `instances`: where it begins, where the worst process's slices end, and where it ends.
    Instances([u32; 3]),
}

pub fn linked_tables(model: &Model, groups: &[Group], labels: &Labels) -> Vec<Table> {
    let link = |table: tables::Table| {
        let mut targets = targets(model, table.id, groups, labels);
        let omitted = table.rows.len().saturating_sub(MAX_ROWS);
        let rows = table.rows.into_iter().take(MAX_ROWS).enumerate().map(|(index, cells)| {
            let target = match (table.id, &cells[0]) {
                // Two kernels may read alike, so they go by their symbols.
                (TableId::Kernels, _) => targets.remove(&model.summary.kernels[index].name),
                (_, Cell::Text(name)) => targets.remove(name),
                _ => None,
            };
            Row { cells, target }
        });
        Table { id: table.id, title: table.title, columns: table.columns, rows: rows.collect(), omitted }
    };
    tables::all(model).into_iter().map(link).collect()
}

/// What each row of a table leads to, by the row's name.
fn targets(model: &Model, table: TableId, groups: &[Group], labels: &Labels) -> FxHashMap<String, Target> {
    let labelled = labels.all.iter().zip(0..).filter_map(|(label, number)| {
        let name = match (table, label.subject) {
            (TableId::Transfers, Subject::Command(kind, _)) => kind.name(),
            (TableId::Kernels, Subject::Command(CommandKind::Kernel | CommandKind::CommandBuffer, name)) => {
                model.texts.symbol(name)
            }
            (TableId::Ranges, Subject::Range(name)) => model.text(name),
            (TableId::Calls, Subject::Call(function)) => function.name(),
            _ => return None,
        };
        Some((name.to_owned(), number))
    });
    let queue_lanes = groups.iter().flat_map(|group| &group.lanes).filter(|lane| lane.kind == Kind::Queue);
    let lanes = queue_lanes.filter_map(|lane| {
        let queue = &model.queues[lane.source];
        let name = match table {
            TableId::Queues => model.qualified(queue.process, &queue.name),
            TableId::Contexts => model.qualified(queue.process, &queue.context),
            TableId::Ranks => model.runs[model.processes[queue.process as usize].run as usize].label.clone(),
            _ => return None,
        };
        Some((name, [*lane.rows.first()?, *lane.rows.last()?]))
    });
    by_name(labelled, Target::Labels).chain(by_name(lanes, Target::Lanes)).collect()
}

fn by_name<T>(
    named: impl Iterator<Item = (String, T)>,
    target: fn(Vec<T>) -> Target,
) -> impl Iterator<Item = (String, Target)> {
    let mut lists = FxHashMap::<String, Vec<T>>::default();
    named.for_each(|(name, value)| lists.entry(name).or_default().push(value));
    lists.into_iter().map(move |(name, list)| (name, target(list)))
}
