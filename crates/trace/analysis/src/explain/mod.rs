//! `profile --explain`: joins the counts of the simulator with the times of the real device.
//!
//! `shapes` finds the launch that each stored workload belongs to. `loads` and `occupancy` are the model of the device,
//! `faults` shares the measured time out by it, and `verdict`, `sites` and `advice` put the results into words.

mod advice;
mod analysis;
mod faults;
mod loads;
mod occupancy;
pub mod shapes;
mod sites;
pub mod stored;
mod verdict;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use self::advice::Piece;
use self::shapes::{MAX_ANALYSES, MIN_SHARE, Shapes};
use self::stored::Explanation;
use crate::advice::{LocalAdvice, MAX_PLACES};
use crate::model::{Advice, Analysis, Instances, Model, Place, Rule, SourceLine};

/// A run of `profile --explain`, once it has been read.
pub struct ExplainedRun {
    pub shapes: Shapes,
    /// Or why it could not be read.
    pub explanation: Result<Explanation, String>,
}

/// What became of one shape.
struct Outcome {
    run: usize,
    total_ns: u64,
    analysed: Result<(Analysis, Vec<Piece>), String>,
}

/// Gives the kernels of `model` their analyses, and adds the advice that follows to `found`.
pub fn apply(model: &mut Model, runs: &[ExplainedRun], found: &mut Vec<LocalAdvice>) {
    if runs.is_empty() {
        return;
    }
    let mut outcomes: FxHashMap<String, Vec<Outcome>> = FxHashMap::default();
    for (run, ExplainedRun { shapes, explanation }) in runs.iter().enumerate() {
        for explained in explanation.iter().flat_map(|explanation| &explanation.launches) {
            let Some((command, shape)) = shapes.find(&explained.key) else { continue };
            let shape = &shapes.all[shape];
            let analysed =
                explained.outcome.as_ref().map(|counted| analysis::of(model, shape, command, counted));
            let outcome =
                Outcome { run, total_ns: shape.total_ns, analysed: analysed.map_err(String::clone) };
            outcomes.entry(explained.key.kernel.clone()).or_default().push(outcome);
        }
    }

    let unreadable = runs.iter().find_map(|run| run.explanation.as_ref().err());
    let all_ns: f64 = model.summary.kernels.iter().map(|row| row.durations.total_ns as f64).sum();
    let mut kernels = std::mem::take(&mut model.summary.kernels);
    for (position, row) in kernels.iter_mut().enumerate() {
        let mut outcomes = outcomes.remove(&row.name).unwrap_or_default();
        outcomes.sort_by_key(|outcome| Reverse(outcome.total_ns));
        row.not_analysed = match outcomes.first() {
            Some(outcome) => outcome.analysed.as_ref().err().cloned(),
            None if row.durations.timed == 0 => Some("none of its launches finished with a time".to_owned()),
            None if (row.durations.total_ns as f64) < MIN_SHARE * all_ns => {
                Some(format!("it takes under {}% of the time in kernels", 100.0 * MIN_SHARE))
            }
            None if position >= MAX_ANALYSES => Some(format!("{MAX_ANALYSES} other kernels take longer")),
            None if row.name.starts_with("clEnqueue") => {
                Some("only kernels that are enqueued directly can be saved".to_owned())
            }
            None => Some(unreadable.map_or("none of its launches was saved", String::as_str).to_owned()),
        };
        let (mut analyses, mut pieces) = (Vec::new(), Vec::new());
        // The shapes that were not looked at are taken to be like those that were.
        let scale =
            loads::ratio(row.durations.total_ns as f64, outcomes.iter().map(|it| it.total_ns as f64).sum());
        for Outcome { run, analysed, .. } in outcomes {
            let Ok((analysis, of_shape)) = analysed else { continue };
            let scaled = |piece: Piece| {
                (run, analyses.len(), Piece { at_stake_ns: piece.at_stake_ns * scale, ..piece })
            };
            pieces.extend(of_shape.into_iter().map(scaled));
            analyses.push(analysis);
        }
        let least_ns = MIN_SHARE * all_ns / runs.len() as f64;
        let advice =
            merge(model, &row.name, &analyses, pieces).filter(|it| it.advice.at_stake_ns as f64 >= least_ns);
        for mut local in advice.collect::<Vec<_>>() {
            rank_above_its_symptoms(&mut local.advice, &row.display_name, found);
            found.push(local);
        }
        let mut analyses = analyses.into_iter();
        (row.analysis, row.other_analyses) = (analyses.next(), analyses.collect());
    }
    model.summary.kernels = kernels;
}

/// Makes one piece of advice for each run of those that several shapes have at one line. Each of `pieces` has its run
/// and the index of its analysis.
fn merge(
    model: &Model,
    kernel: &str,
    analyses: &[Analysis],
    pieces: Vec<(usize, usize, Piece)>,
) -> impl Iterator<Item = LocalAdvice> {
    let mut merged: BTreeMap<(usize, Rule, String), Advice> = BTreeMap::new();
    for (run, shape, Piece { rule, at, message, evidence, fix, at_stake_ns }) in pieces {
        let subject = format!("{kernel} {}:{}:{}", at.file, at.line, at.column);
        let advice = merged.entry((run, rule, subject)).or_insert_with(|| Advice {
            rule,
            message,
            evidence,
            fix,
            at_stake_ns: 0,
            count: 0,
            places: Vec::new(),
            instances: vec![Instances::default()],
            source: Some(SourceLine {
                kernel: kernel.to_owned(),
                shape,
                file: at.file,
                line: at.line,
                column: at.column,
            }),
        });
        let commands = &analyses[shape].commands;
        advice.at_stake_ns = advice.at_stake_ns.saturating_add(at_stake_ns as u64);
        advice.count += commands.len() as u64;
        advice.instances[0].commands.extend(commands);
        let place = |&index: &u32| {
            let command = model.commands.get(index as usize);
            let process = model.queues[command.queue as usize].process;
            Place { process, span: command.span(), call: Some(command.call), command: Some(index) }
        };
        advice.places.extend(commands.iter().take(MAX_PLACES - advice.places.len()).map(place));
    }
    merged.into_iter().map(|((.., subject), advice)| LocalAdvice { subject, advice })
}

/// `work-group-size` and `small-launch` see one side of low occupancy, and its fix mends them too. So it has at least
/// their time at stake.
fn rank_above_its_symptoms(advice: &mut Advice, kernel: &str, found: &[LocalAdvice]) {
    let is_symptom = |other: &&LocalAdvice| {
        other.subject == kernel && matches!(other.advice.rule, Rule::WorkGroupSize | Rule::SmallLaunch)
    };
    if advice.rule == Rule::LowOccupancy {
        advice.at_stake_ns = found
            .iter()
            .filter(is_symptom)
            .map(|other| other.advice.at_stake_ns)
            .fold(advice.at_stake_ns, u64::max);
    }
}
