//! The analyses of `profile --explain`, in full and in brief.

use clscope_analysis::units::{bandwidth, bytes, count, counted, duration, flop_rate, flops};
use clscope_analysis::{Analysis, DeviceKind, KernelTotals, Model, OccupancyLimit, Site};

use super::page::{BOLD, FAINT, PLAIN, Page, WARNING};

/// How many of a kernel's accesses and branches the report lists, unless it is asked for fewer.
const MAX_SITES: usize = 8;
/// A kernel without an analysis is named if it takes this share of the time in kernels.
const WORTH_NAMING: f64 = 0.01;
/// A kernel dominates if it has half the time in kernels, and either this share of the run without its builds, or half
/// the time on the device and so many nanoseconds.
const DOMINANT_SHARE: f64 = 0.2;
const DOMINANT_NS: u64 = 10_000_000;

/// The kernels that `--explain` has something to say of.
fn explained(model: &Model) -> impl Iterator<Item = &KernelTotals> {
    let all_ns: f64 = model.summary.kernels.iter().map(|row| row.durations.total_ns as f64).sum();
    model.summary.kernels.iter().filter(move |row| {
        row.analysis.is_some()
            || row.not_analysed.is_some() && row.durations.total_ns as f64 >= WORTH_NAMING * all_ns
    })
}

fn percent(share: f64) -> String {
    if (0.0005..0.0095).contains(&share) {
        format!("{:.1}%", 100.0 * share)
    } else {
        format!("{:.0}%", 100.0 * share)
    }
}

/// One line for each of the first `max_rows` kernels.
pub fn brief(page: &mut Page, model: &Model, max_rows: usize) {
    for (index, row) in explained(model).take(max_rows).enumerate() {
        if index == 0 {
            page.end_line();
            page.add(BOLD, "Analysis")
                .add(FAINT, "  `clscope report` ranks the accesses and branches")
                .end_line();
        }
        let text = match (&row.not_analysed, &row.analysis) {
            (None, Some(analysis)) => format!("{}-bound: {}", analysis.bound.name(), analysis.verdict),
            (reason, _) => format!("not analysed: {}", reason.as_deref().unwrap_or_default()),
        };
        page.paragraph((PLAIN, "  "), PLAIN, &format!("{}: {text}", row.display_name));
    }
}

/// A section for each shape of the first `max_rows` kernels.
pub fn full(page: &mut Page, model: &Model, max_rows: usize) {
    for row in explained(model).take(max_rows) {
        let title = format!("Kernel `{}`", row.display_name);
        if let Some(reason) = &row.not_analysed {
            page.end_line();
            page.line(BOLD, &title);
            page.paragraph((WARNING, "  not analysed: "), PLAIN, reason);
        }
        for analysis in row.analyses() {
            page.end_line();
            page.line(BOLD, &title);
            figures(page, analysis);
            sites(page, &analysis.sites[..analysis.sites.len().min(max_rows).min(MAX_SITES)]);
        }
    }
}

fn figures(page: &mut Page, analysis: &Analysis) {
    let Analysis { launch, peaks, resources, .. } = analysis;
    let mut row =
        |label: &str, text: String| page.paragraph((FAINT, &format!("  {label:<11} ")), PLAIN, &text);
    row(
        "launch",
        format!(
            "{} in groups of {}, {} each, {}",
            launch.show(launch.global),
            launch.show(analysis.group_size),
            duration(analysis.duration_ns),
            counted(analysis.launches, "time")
        ),
    );
    row("bound", format!("{}: {}", analysis.bound.name(), analysis.verdict));
    row(
        "memory",
        format!(
            "{} at {}, {} of the peak of {}; work-items asked for {}{}",
            bytes(analysis.memory_bytes),
            bandwidth(analysis.bytes_per_second),
            percent(analysis.bandwidth_share),
            bandwidth(peaks.bytes_per_second),
            bytes(analysis.global_bytes),
            if analysis.local_bytes > 0 {
                format!(", and {} of local memory", bytes(analysis.local_bytes))
            } else {
                String::new()
            }
        ),
    );
    let is_double = analysis.double_flops > analysis.flops / 2;
    row(
        "arithmetic",
        match analysis.flops {
            0 => format!("no floating point, {}", counted(analysis.integer_operations, "integer operation")),
            _ => format!(
                "{} at {}, {} of the peak of {}{}; {:.2} flop a byte",
                flops(analysis.flops as f64),
                flop_rate(analysis.flops_per_second),
                percent(analysis.compute_share),
                flop_rate(if is_double { peaks.double_flops_per_second } else { peaks.flops_per_second }),
                if is_double { " in double" } else { "" },
                analysis.intensity
            ),
        },
    );
    let limit = match resources.limited_by {
        None => "",
        Some(OccupancyLimit::GroupSize) => ", limited by the size of its groups",
        Some(OccupancyLimit::LocalMemory) => ", limited by local memory",
        Some(OccupancyLimit::Registers) => ", limited by registers",
        Some(OccupancyLimit::LaunchSize) => ", limited by the number of groups",
    };
    row(
        "occupancy",
        format!(
            "{}{}{limit}; {}{} of private and {} of local memory",
            percent(resources.occupancy),
            if analysis.model == DeviceKind::Cpu { " of the cores" } else { "" },
            resources.registers.map(|it| format!("{}, ", counted(it.into(), "register"))).unwrap_or_default(),
            bytes(resources.private_memory_bytes),
            bytes(resources.local_memory_bytes),
        ),
    );
    let busy: Vec<_> = analysis
        .utilisation
        .iter()
        .take(3)
        .map(|part| format!("{} {}", part.name, percent(part.share)))
        .collect();
    row(
        "model",
        format!(
            "a {}, from {} of {}: {}",
            analysis.model.name(),
            count(analysis.counted_groups),
            counted(analysis.groups, "group"),
            busy.join(", ")
        ),
    );
    analysis.notes.iter().for_each(|note| row("note", note.clone()));
}

fn sites(page: &mut Page, sites: &[Site]) {
    if !sites.is_empty() {
        page.line(FAINT, "  at stake");
    }
    for site in sites {
        let stake = if site.at_stake_ns == 0 { "-".to_owned() } else { duration(site.at_stake_ns) };
        let text = format!("{} {} `{}`: {}", site.place(), site.kind.name(), site.text, site.summary);
        page.paragraph((PLAIN, &format!("  {stake:>8}    ")), PLAIN, &text);
    }
}

/// Suggests `--explain` for a plain profile in which one kernel dominates.
pub fn suggest(page: &mut Page, model: &Model) {
    let (time, kernels) = (model.summary.time, &model.summary.kernels);
    let Some(top) = kernels.first().filter(|top| top.analysis.is_none() && top.not_analysed.is_none()) else {
        return;
    };
    let all_ns: f64 = kernels.iter().map(|row| row.durations.total_ns as f64).sum();
    // Launches can overlap and runs are averaged, so the kernel gets its share of the wall time in kernels.
    let top_ns = time.kernel_ns as f64 * top.durations.total_ns as f64 / all_ns;
    let is_much = top_ns >= DOMINANT_SHARE * time.wall_ns.saturating_sub(time.build_ns) as f64
        || top_ns >= DOMINANT_NS.max(time.device_ns() / 2) as f64;
    if is_much && 2.0 * top.durations.total_ns as f64 >= all_ns && !top.name.starts_with("clEnqueue") {
        let share = percent(top.durations.total_ns as f64 / all_ns);
        let text = format!(
            "`{}` takes {share} of the time in kernels. `clscope profile --explain` says why, line by line.",
            top.display_name
        );
        page.paragraph((PLAIN, ""), PLAIN, &text);
    }
}
