//! `needless-sync`: a thread waited for an in-order queue, used no result, and put more in the same queue.
//!
//! A wait may have a reason, and does not count, if the commands before it touch the host's memory, if the thread
//! then asks about an event or frees memory, or if another queue is involved. Nor does a wait after a long batch,
//! which bounds the queue's length. Where kernels can reach the host's memory directly, no wait counts.

use rustc_hash::FxHashMap;

use super::evidence::{Draft, Evidence, LocalAdvice, Occurrences, median};
use crate::observed::{DecodedCall, EnqueuedCommand};
use crate::units::{count, duration, percent};
use crate::{CommandKind, Place, Rule, Span, Text};

const MIN_WAITS: u64 = 16;
/// A wait after more commands than this is taken to be deliberate.
const MAX_BATCH: u32 = 8;
/// The share of a loop's step that its wait must cost.
const MIN_PERCENT: f64 = 1.0;
/// Without device times, a wait must be this short, so that the round trip is much of it.
const SHORT_WAIT_NS: u64 = 500_000;

/// The commands that a thread has enqueued since it last waited.
#[derive(Clone, Copy, Default)]
struct Batch {
    queue: Option<u32>,
    commands: u32,
    /// When the first was enqueued.
    start_ns: u64,
    last_command: Option<u32>,
    last_event: u64,
    /// Whether the last was a blocking command, after which a new batch begins.
    has_blocked: bool,
    /// Whether waiting for them may have a reason.
    needs_wait: bool,
}

/// A wait that is needless if the next command goes to the same queue.
#[derive(Clone, Copy)]
struct Wait {
    batch: Batch,
    place: Place,
    own_ns: u64,
    stack: Text,
    function: &'static str,
}

/// One turn of a loop with a needless wait in it.
struct Step {
    /// The commands before and after the wait.
    before: u32,
    after: u32,
    wait_ns: u64,
    /// From the start of the batch to the first command after the wait.
    whole_ns: u64,
}

impl Step {
    /// Without the wait the device need not have stood still, and the host would have gained at most the wait.
    fn saving_ns(&self, evidence: &Evidence) -> Option<u64> {
        let gap = Span::new(evidence.ran(self.before)?.end_ns, evidence.ran(self.after)?.start_ns);
        Some((gap.duration_ns() - evidence.savings.within(gap)).min(self.wait_ns))
    }
}

#[derive(Default)]
struct Thread {
    batch: Batch,
    wait: Option<Wait>,
}

#[derive(Default)]
pub struct Syncs {
    /// By lane.
    threads: FxHashMap<u32, Thread>,
    is_memory_shared: bool,
    needless: Occurrences,
    function: &'static str,
    /// The needless waits whose commands the model keeps.
    steps: Vec<Step>,
}

impl Syncs {
    pub fn shares_memory(&mut self) {
        self.is_memory_shared = true;
    }

    /// Forgets what the threads were doing, after a pause.
    pub fn interrupted(&mut self) {
        self.threads.clear();
    }

    #[inline]
    pub fn used_result(&mut self, decoded: &DecodedCall) {
        if let Some(thread) = self.threads.get_mut(&decoded.lane) {
            thread.wait = None;
        }
    }

    #[inline]
    pub fn enqueued(&mut self, decoded: &DecodedCall, command: &EnqueuedCommand) {
        let Thread { batch, wait } = self.threads.entry(decoded.lane).or_default();
        let now_ns = decoded.place.span.start_ns;
        if let Some(wait) = wait.take().filter(|wait| wait.batch.queue == Some(command.queue)) {
            self.needless.add(wait.place, wait.stack);
            self.function = wait.function;
            if let (Some(before), Some(after)) = (wait.batch.last_command, command.index) {
                let (wait_ns, whole_ns) = (wait.own_ns, now_ns.saturating_sub(wait.batch.start_ns));
                self.steps.push(Step { before, after, wait_ns, whole_ns });
            }
        }

        let is_on_device = command.launch.is_some()
            || matches!(
                command.kind,
                CommandKind::Copy | CommandKind::Fill | CommandKind::Marker | CommandKind::Barrier
            );
        let is_mixed = batch.commands > 0 && !batch.has_blocked && batch.queue != Some(command.queue);
        // A blocking command has waited for itself and for all before it.
        let touches_host = !command.is_blocking && (batch.needs_wait || !is_on_device);
        let begins = batch.commands == 0 || batch.has_blocked;
        *batch = Batch {
            queue: Some(command.queue),
            commands: if begins { 1 } else { batch.commands.saturating_add(1) },
            start_ns: if begins { now_ns } else { batch.start_ns },
            has_blocked: command.is_blocking,
            last_command: command.index,
            last_event: command.event,
            needs_wait: touches_host || is_mixed || !command.is_in_order,
        };
    }

    pub fn finished(&mut self, decoded: &DecodedCall, queue: u32) {
        self.waited(decoded, |batch| batch.queue == Some(queue));
    }

    pub fn waited_for_events(&mut self, decoded: &DecodedCall, mut events: impl Iterator<Item = u64>) {
        self.waited(decoded, |batch| events.any(|event| event == batch.last_event));
    }

    fn waited(&mut self, decoded: &DecodedCall, covers: impl FnOnce(&Batch) -> bool) {
        let Some(thread) = self.threads.get_mut(&decoded.lane).filter(|thread| thread.batch.commands > 0)
        else {
            return;
        };
        if covers(&thread.batch) {
            let batch = std::mem::take(&mut thread.batch);
            let wait = Wait {
                batch,
                place: decoded.place,
                own_ns: decoded.place.span.duration_ns().saturating_sub(decoded.saving_ns),
                stack: decoded.stack,
                function: decoded.call.function.name(),
            };
            thread.wait = Some(wait).filter(|_| !batch.needs_wait && batch.commands <= MAX_BATCH);
        }
    }

    pub fn finish(self, evidence: &Evidence) -> Option<LocalAdvice> {
        let waits = &self.needless;
        if waits.count < MIN_WAITS || self.is_memory_shared {
            return None;
        }
        let (at_stake_ns, cost) = if evidence.run.is_profile {
            let savings: Vec<_> = self.steps.iter().filter_map(|step| step.saving_ns(evidence)).collect();
            let stalled_ns = savings.iter().copied().fold(0, u64::saturating_add);
            // A driver may compile a kernel during the first step, so the typical step is what counts.
            let share =
                percent(median(savings), median(self.steps.iter().map(|step| step.whole_ns).collect()));
            if share < MIN_PERCENT {
                return None;
            }
            let stalled = duration(stalled_ns);
            (
                stalled_ns,
                format!("they left the device without work for {stalled}, {share:.0}% of a typical step"),
            )
        } else {
            let quickest_ns = waits.places.iter().map(|place| place.span.duration_ns()).min()?;
            if quickest_ns > SHORT_WAIT_NS {
                return None;
            }
            let cost = format!("they took {}, with the commands' own time", duration(waits.host_ns));
            (quickest_ns * waits.count, cost)
        };
        let draft = Draft {
            rule: Rule::NeedlessSync,
            subject: String::new(),
            message: format!(
                "{} calls to {} were followed only by more commands for the same in-order queue",
                count(waits.count),
                self.function
            ),
            evidence: vec![cost],
            fix: "An in-order queue runs its commands one after another. \
                  Enqueue them all, and wait only where the host needs a result."
                .to_owned(),
            at_stake_ns,
        };
        evidence.matters(waits.count, at_stake_ns).then(|| waits.report(evidence, draft))
    }
}
