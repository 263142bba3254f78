//! `device-idle`: between the first kernel and the last, no device had a command for most of the time.
//!
//! Only the program's own time counts, not that of builds, of other long calls or of pauses.

use super::{Draft, Evidence, Finding, Occurrences};
use crate::coverage::{Coverage, share_out};
use crate::units::{counted, duration, percent};
use crate::{Command, Place, Rule, Span, Text, Timing};

/// Shorter gaps are the cost of a round trip, which `needless-sync` is about.
const MIN_GAP_NS: u64 = 1_000_000;
const MIN_PERCENT: f64 = 50.0;
/// The gaps must add up to this, which is more than a busy machine takes from a program now and then.
const MIN_IDLE_NS: u64 = 50_000_000;
/// Fewer gaps than this may be a change of phase, and must add up to twice as much.
const SEVERAL_GAPS: usize = 3;

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let commands = || evidence.commands.clone().map(|index| evidence.model.commands.get(index));
    let is_unknown = |command: Command| command.timing == Timing::NotCollected;
    if !evidence.run.is_profile || evidence.is_filtered || commands().any(is_unknown) {
        return None;
    }
    let timed = || commands().filter(|command| command.timing == Timing::Timed);
    let hull =
        |one: Span, other: Span| Span::new(one.start_ns.min(other.start_ns), one.end_ns.max(other.end_ns));
    let kernels =
        timed().filter(|command| command.kind.is_compute()).map(|kernel| kernel.span()).reduce(hull);
    let working = kernels.or_else(|| timed().map(|command| command.span()).reduce(hull))?;

    // Once a command is submitted, any delay is the driver's.
    let submitted = timed().map(|command| Span::new(command.submit_ns, command.end_ns));
    let busy: Coverage = submitted.chain(evidence.run.pauses.iter().copied()).collect();
    let mut gaps: Vec<_> = busy
        .gaps()
        .filter(|gap| gap.overlap_ns(working) >= MIN_GAP_NS)
        .map(|gap| (gap.duration_ns() - evidence.long_calls.within(gap), gap))
        .filter(|&(idle_ns, _)| idle_ns >= MIN_GAP_NS)
        .collect();
    let idle_ns: u64 = gaps.iter().map(|(idle_ns, _)| idle_ns).sum();
    let pauses = evidence.run.pauses.iter().copied().collect();
    let running = timed().map(|command| command.span()).collect();
    let [paused_ns, _, in_calls_ns] = share_out(working, [&pauses, &running, evidence.long_calls]);
    let share = percent(idle_ns, working.duration_ns() - paused_ns - in_calls_ns).min(100.0);
    if share < MIN_PERCENT || idle_ns < MIN_IDLE_NS * if gaps.len() < SEVERAL_GAPS { 2 } else { 1 } {
        return None;
    }

    let process = evidence.model.queues[timed().next()?.queue as usize].process;
    let mut occurrences = Occurrences::default();
    gaps.iter()
        .for_each(|&(_, span)| occurrences.add(Place { process, span, ..Place::default() }, Text::EMPTY));
    gaps.sort_unstable();
    let draft = Draft {
        rule: Rule::DeviceIdle,
        subject: String::new(),
        message: format!("the device had nothing to do for {share:.0}% of the time, while the host worked or slept"),
        evidence: vec![format!(
            "{} in the {} from its first kernel to its last; the longest was {}",
            counted(occurrences.count, "gap"),
            duration(working.duration_ns() - paused_ns),
            duration(gaps.last()?.0),
        )],
        fix: "Enqueue the next commands and call clFlush before the host does its own work, with a second set of \
              buffers if need be, or move that work to the device. Ranges from clscope.h show what the host was doing."
            .to_owned(),
        at_stake_ns: idle_ns,
    };
    Some(occurrences.report(evidence, draft))
}
