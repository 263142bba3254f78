//! `device-idle`: between a process's first kernel and its last, no device had a command for most of the time.
//!
//! Only the program's own time counts, not that of builds, of other long calls or of pauses.

use std::collections::BTreeMap;

use super::evidence::{Draft, Evidence, LocalAdvice, Occurrences};
use crate::coverage::{Coverage, share_out};
use crate::units::{counted, duration, percent};
use crate::{Gaps, Place, Rule, Span, Text, Timing};

/// Shorter gaps are the cost of a round trip, which `needless-sync` is about.
const MIN_GAP_NS: u64 = 1_000_000;
const MIN_PERCENT: f64 = 50.0;
/// The gaps must add up to this, which is more than a busy machine takes from a program now and then.
const MIN_IDLE_NS: u64 = 50_000_000;
/// Fewer gaps than this may be a change of phase, and must add up to twice as much.
const SEVERAL_GAPS: usize = 3;

pub fn find(evidence: &Evidence, kept: &mut Gaps) -> Vec<LocalAdvice> {
    let Evidence { model, run, .. } = evidence;
    if !run.is_profile || evidence.is_filtered {
        return Vec::new();
    }
    let commands = || evidence.commands.clone().map(|index| model.commands.get(index));
    let timed = || commands().filter(|command| command.timing == Timing::Timed);
    let busy = commands().filter_map(|command| match command.timing {
        // Once a command is submitted, any delay is the driver's.
        Timing::Timed => Some(Span::new(command.submit_ns, command.end_ns)),
        Timing::Running | Timing::Submitted | Timing::NotCollected => {
            Some(Span::new(command.enqueue_ns, run.span.end_ns))
        }
        Timing::Failed | Timing::NotAsked => None,
    });
    let gaps: Vec<_> = Coverage::from_iter(busy.chain(run.pauses.iter().chain(&run.savings).copied()))
        .gaps()
        .filter(|gap| gap.duration_ns() >= MIN_GAP_NS)
        .map(|span| Gap { span, idle_ns: span.duration_ns() - evidence.long_calls.within(span) })
        .filter(|gap| gap.idle_ns >= MIN_GAP_NS)
        .collect();
    if !are_long(&gaps) {
        return Vec::new();
    }

    // The time between the processes of a script is no fault of any of them.
    let mut working: BTreeMap<u32, Span> = BTreeMap::new();
    let has_kernels = timed().any(|command| command.kind.is_compute());
    for command in timed().filter(|command| command.kind.is_compute() || !has_kernels) {
        let span = working.entry(model.queues[command.queue as usize].process).or_insert(command.span());
        *span = Span::new(span.start_ns.min(command.start_ns), span.end_ns.max(command.end_ns));
    }
    let pauses = run.pauses.iter().chain(&run.savings).copied().collect();
    let running = timed().map(|command| command.span()).collect();
    let judge = |(process, working): (u32, Span)| {
        let later = &gaps[gaps.partition_point(|gap| gap.span.start_ns < working.start_ns)..];
        let own = Some(&later[..later.partition_point(|gap| gap.span.end_ns <= working.end_ns)])
            .filter(|own| are_long(own))?;
        let [paused_ns, _, in_calls_ns] = share_out(working, [&pauses, &running, evidence.long_calls]);
        let share = percent(total_ns(own), working.duration_ns() - paused_ns - in_calls_ns).min(100.0);
        (share >= MIN_PERCENT).then(|| report(evidence, process, own, share, kept))
    };
    working.into_iter().filter_map(judge).collect()
}

/// A time when no device had a command.
struct Gap {
    span: Span,
    /// How much of it was the program's own.
    idle_ns: u64,
}

fn total_ns(gaps: &[Gap]) -> u64 {
    gaps.iter().map(|gap| gap.idle_ns).sum()
}

fn are_long(gaps: &[Gap]) -> bool {
    total_ns(gaps) >= if gaps.len() < SEVERAL_GAPS { 2 * MIN_IDLE_NS } else { MIN_IDLE_NS }
}

fn report(evidence: &Evidence, process: u32, gaps: &[Gap], share: f64, kept: &mut Gaps) -> LocalAdvice {
    let mut occurrences = Occurrences::default();
    gaps.iter()
        .for_each(|gap| occurrences.add(Place { process, span: gap.span, ..Place::default() }, Text::EMPTY));
    // A gap may hold a build, and showing that as idle would point the reader at the wrong thing.
    let pieces = gaps.iter().flat_map(|gap| evidence.long_calls.cut_out_of(gap.span, MIN_GAP_NS));
    let keep = |Span { start_ns, end_ns }| kept.push(crate::Gap { process, start_ns, end_ns });
    occurrences.instances.gaps = pieces.filter(|piece| piece.duration_ns() >= MIN_GAP_NS).map(keep).collect();
    let longest = duration(gaps.iter().map(|gap| gap.idle_ns).max().unwrap_or(0));
    let draft = Draft {
        rule: Rule::DeviceIdle,
        subject: String::new(),
        message: format!("the device had nothing to do for {share:.0}% of the time, while the host worked or slept"),
        evidence: vec![format!("{} between the first kernel and the last; the longest was {longest}", counted(occurrences.count, "gap"))],
        fix: "Enqueue the next commands and call clFlush before the host does its own work, with a second set of \
              buffers if need be, or move that work to the device. Ranges from clscope.h show what the host was doing."
            .to_owned(),
        at_stake_ns: total_ns(gaps),
    };
    occurrences.report(evidence, draft)
}
