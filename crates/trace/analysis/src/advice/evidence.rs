//! What the rules have in common: the facts of a run, a tally of occurrences, and the advice that they make of those.

use std::ops::Range;

use crate::coverage::Coverage;
use crate::model::{Advice, Instances, Model, Place, Rule, Run, Span, Text, Timing, WallTime};
use crate::observed::{DecodedCall, EnqueuedCommand};
use crate::units;

/// How many places a piece of advice points to.
pub const MAX_PLACES: usize = 16;

/// Advice for one process or run.
pub struct LocalAdvice {
    /// Advice of one rule with the same subject is merged across processes.
    pub subject: String,
    pub advice: Advice,
}

/// What the rules judge a run by.
pub struct Evidence<'a> {
    pub model: &'a Model,
    pub run: &'a Run,
    pub time: WallTime,
    /// The indices of the run's commands.
    pub commands: Range<usize>,
    /// Whether only some functions were recorded.
    pub is_filtered: bool,
    /// When some thread was inside a long call.
    pub long_calls: &'a Coverage,
    /// When launches were being saved.
    pub savings: &'a Coverage,
}

impl Evidence<'_> {
    /// When a command ran, if that is known.
    pub fn ran(&self, command: u32) -> Option<Span> {
        let command = self.model.commands.get(command as usize);
        (command.timing == Timing::Timed).then(|| command.span())
    }

    /// Whether a repeated cost is worth a reader's time: it is a thousandth of the run, or comes once a second.
    pub fn matters(&self, count: u64, at_stake_ns: u64) -> bool {
        at_stake_ns >= self.time.wall_ns / 1000 || count >= self.time.wall_ns / 1_000_000_000
    }

    /// `at 1.20 ms`, and the caller if there is a stack.
    pub fn locate(&self, place: Place, stack: Text) -> String {
        let time = units::duration(place.span.start_ns.saturating_sub(self.run.span.start_ns));
        let is_own = |frame: &&str| {
            let (function, place) =
                frame.split_once(" at ").or_else(|| frame.split_once(" in ")).unwrap_or_default();
            !clscope_stack::is_wrapper(function, place)
        };
        let mut frames = self.model.text(stack).lines();
        match frames.clone().find(is_own).or(frames.next()) {
            Some(caller) => format!("at {time}, from {caller}"),
            None => format!("at {time}"),
        }
    }
}

/// A tally of the times that something happened.
#[derive(Clone, Default)]
pub struct Occurrences {
    pub count: u64,
    /// The time that their calls took.
    pub host_ns: u64,
    pub places: Vec<Place>,
    /// The stack of the first.
    pub stack: Text,
    pub instances: Instances,
}

impl Occurrences {
    #[inline]
    pub fn add(&mut self, place: Place, stack: Text) {
        if self.count == 0 {
            self.stack = stack;
        }
        self.count += 1;
        self.host_ns = self.host_ns.saturating_add(place.span.duration_ns());
        if self.places.len() < MAX_PLACES {
            self.places.push(place);
        }
        self.instances.add(place);
    }

    /// Counts the calls of `other` too. The places, the stack and the time stay those of `self`.
    pub fn include_calls(&mut self, other: &Self) {
        self.count += other.count;
        self.instances.calls.extend(&other.instances.calls);
    }

    #[inline]
    pub fn add_call(&mut self, decoded: &DecodedCall) {
        self.add(decoded.place, decoded.stack);
    }

    #[inline]
    pub fn add_command(&mut self, decoded: &DecodedCall, command: &EnqueuedCommand) {
        self.add(Place { command: command.index, ..decoded.place }, decoded.stack);
        self.host_ns = self.host_ns.saturating_sub(decoded.saving_ns);
    }

    /// How long each of their commands ran.
    pub fn device_times(&self, evidence: &Evidence) -> impl Iterator<Item = u64> {
        self.instances.commands.iter().filter_map(|&command| evidence.ran(command)).map(Span::duration_ns)
    }

    pub fn device_ns(&self, evidence: &Evidence) -> u64 {
        self.device_times(evidence).fold(0, u64::saturating_add)
    }

    /// There must have been at least one occurrence.
    pub fn report(&self, evidence: &Evidence, draft: Draft) -> LocalAdvice {
        let Draft { rule, subject, message, evidence: mut lines, fix, at_stake_ns } = draft;
        let first = if self.count > 1 { "first " } else { "" };
        lines.extend(
            self.places.first().map(|&place| format!("{first}{}", evidence.locate(place, self.stack))),
        );
        let on_device = |place: &Place| Place {
            span: place.command.and_then(|command| evidence.ran(command)).unwrap_or(place.span),
            ..*place
        };
        let places = self.places.iter().map(on_device).collect();
        let advice = Advice {
            rule,
            message,
            evidence: lines,
            fix,
            at_stake_ns,
            count: self.count,
            places,
            instances: vec![self.instances.clone()],
            source: None,
        };
        LocalAdvice { subject, advice }
    }
}

/// The middle one of `values`, or 0 if there are none.
pub fn median(mut values: Vec<u64>) -> u64 {
    let middle = values.len() / 2;
    if values.is_empty() { 0 } else { *values.select_nth_unstable(middle).1 }
}

/// What a rule has to say of some [`Occurrences`].
pub struct Draft {
    pub rule: Rule,
    pub subject: String,
    pub message: String,
    pub evidence: Vec<String>,
    pub fix: String,
    pub at_stake_ns: u64,
}
