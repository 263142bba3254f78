//! What the page's view of each kernel shows. `viewer/src/data/kernels.js` describes the fields.

use std::cmp::Reverse;

use clscope_analysis::{Analysis, KernelTotals, Launch, Model, SourceLine, Text};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::tables::{MAX_ROWS, Target};

/// A program may give each launch other sizes. The page lists those that took the most time.
const MAX_SHAPES: usize = 12;

/// One for each row of the table of kernels, in the same order.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kernel<'a> {
    name: &'a str,
    symbol: &'a str,
    count: u64,
    total_ns: u64,
    median_ns: u64,
    shapes: Vec<Shape>,
    omitted_shapes: usize,
    analyses: Vec<LinkedAnalysis<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_analysed: Option<&'a str>,
}

/// The launches of a kernel that have the same sizes.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shape {
    launch: Launch,
    count: u64,
    total_ns: u64,
}

#[derive(Serialize)]
struct LinkedAnalysis<'a> {
    #[serde(flatten)]
    analysis: &'a Analysis,
    #[serde(flatten)]
    links: &'a AnalysisLinks,
}

/// Where the launches of an analysis are on the timeline, if the page shows them.
#[derive(Serialize)]
pub struct AnalysisLinks {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// The slice of the launch that was counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice: Option<u32>,
}

/// A line in the view of a kernel.
#[derive(Serialize)]
pub struct Spot<'a> {
    kernel: usize,
    shape: usize,
    file: &'a str,
    line: u32,
}

impl<'a> Spot<'a> {
    pub fn of(model: &Model, source: &'a SourceLine) -> Option<Self> {
        let kernel = shown(model).position(|kernel| kernel.name == source.kernel)?;
        Some(Self { kernel, shape: source.shape, file: &source.file, line: source.line })
    }
}

/// The kernels that the page's table has room for.
pub fn shown(model: &Model) -> impl Iterator<Item = &KernelTotals> {
    model.summary.kernels.iter().take(MAX_ROWS)
}

/// `links` has a list for each kernel that is shown.
pub fn describe<'a>(model: &'a Model, links: &'a [Vec<AnalysisLinks>]) -> Vec<Kernel<'a>> {
    let mut shapes = shapes_by_symbol(model);
    let describe = |(kernel, links): (&'a KernelTotals, &'a Vec<AnalysisLinks>)| {
        let mut shapes = shapes.remove(kernel.name.as_str()).unwrap_or_default();
        shapes.sort_by_key(|Shape { launch, count, total_ns }| {
            (Reverse((*total_ns, *count)), launch.global, launch.local)
        });
        let omitted_shapes = shapes.len().saturating_sub(MAX_SHAPES);
        shapes.truncate(MAX_SHAPES);
        let analyses =
            kernel.analyses().zip(links).map(|(analysis, links)| LinkedAnalysis { analysis, links });
        Kernel {
            name: &kernel.display_name,
            symbol: &kernel.name,
            count: kernel.durations.count,
            total_ns: kernel.durations.total_ns,
            median_ns: kernel.durations.median_ns,
            shapes,
            omitted_shapes,
            analyses: analyses.collect(),
            not_analysed: kernel.not_analysed.as_deref(),
        }
    };
    shown(model).zip(links).map(describe).collect()
}

fn shapes_by_symbol(model: &Model) -> FxHashMap<&str, Vec<Shape>> {
    let mut totals = FxHashMap::<(Text, Launch), Shape>::default();
    for command in model.commands.iter() {
        let Some(&launch) = model.launches.get(command.launch as usize) else { continue };
        // Launches that differ only in their offsets have one shape.
        let launch = Launch { offset: [0; 3], ..launch };
        let shape = totals.entry((command.name, launch)).or_insert(Shape { launch, count: 0, total_ns: 0 });
        shape.count += 1;
        shape.total_ns = shape.total_ns.saturating_add(command.span().duration_ns());
    }
    let mut shapes = FxHashMap::<&str, Vec<Shape>>::default();
    for ((name, _), shape) in totals {
        shapes.entry(model.texts.symbol(name)).or_default().push(shape);
    }
    shapes
}
