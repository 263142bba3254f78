//! The `queue-race` check: commands that touch the same bytes with nothing to order them.
//!
//! Every command starts at a [`Clock`]: the join of the clocks of the commands that it waits for, and of
//! the host clock at the time it was enqueued. The process has one host clock. It moves past a command
//! whenever the program learns that the command is done: by a wait, a blocking call, a callback or a query.
//! A user event takes the host clock of the moment it is set.
//!
//! With one clock for all threads, a wait in one thread orders later enqueues in another even if the two
//! never synchronise. That race is missed, and the program's own locks need not be understood.

mod clock;
mod history;
mod sources;

use std::sync::Arc;

use clscope_findings::{Command, Detail, HostRole, Lifetime};
use clscope_opencl::Function;

pub use self::clock::{Clock, Stamp};
use self::history::History;
pub use self::history::Owner;
use self::sources::{ChangedSource, Sources};
use crate::commands::{Origin, Target, Work};
use crate::host_memory::HostMemory;
use crate::report::Report;

/// Bytes that a command accessed in one way.
pub type Touch = history::Touch<Target>;

/// What is known of the order of commands.
#[derive(Default)]
pub struct Order {
    host: Clock,
    history: History<Origin, Target>,
    sources: Sources,
}

impl Order {
    /// What the program knows to be done.
    pub fn host_clock(&self) -> Clock {
        self.host.clone()
    }

    /// The moment after every command that has run.
    pub fn everything(&self) -> Clock {
        self.history.everything()
    }

    /// Drops from `clock` what the history has forgotten, which keeps clocks short.
    pub fn prune(&self, clock: &mut Clock) {
        clock.retain_chains(|chain| self.history.has_chain(chain));
    }

    /// Hears that the program has enqueued `work`.
    pub fn enqueued(&mut self, work: &dyn Work) -> Vec<Report> {
        self.sources.settle_before(work).into_iter().map(changed_source).collect()
    }

    /// Watches the source of a non-blocking write, which no unfinished command may write.
    pub fn watch(&mut self, command: u64, origin: Arc<Origin>, source: HostMemory) {
        self.sources.watch(command, origin, source);
    }

    /// Stops watching the sources of the writes whose origin is not `kept`.
    pub fn retain_watches(&mut self, kept: impl Fn(&Origin) -> bool) {
        self.sources.retain_origins(kept);
    }

    /// Hears that a command which started at `clock` has ended, and moves `clock` past it.
    pub fn ended(
        &mut self,
        command: u64,
        origin: &Arc<Origin>,
        clock: &mut Clock,
        touches: Vec<Touch>,
    ) -> Vec<Report> {
        let races = self.history.races(clock, &touches);
        let stamp = (!touches.is_empty()).then(|| self.history.record(clock, origin.clone(), touches));
        self.sources.place(command, stamp);
        if stamp.is_some_and(|stamp| stamp.chain == stamp.rank) {
            // A new chain may have pushed out an old one.
            self.sources.retain_chains(|chain| self.history.has_chain(chain));
        }
        races.into_iter().map(|race| queue_race(origin, &race)).collect()
    }

    /// Hears that the program knows everything before `clock` to be done.
    ///
    /// `oldest` is the host clock at the enqueue of the oldest command that is still to run.
    pub fn observed(&mut self, clock: &Clock, oldest: Option<&Clock>) -> Vec<Report> {
        self.host.join(clock);
        let changed = self.sources.settle_known(&self.host);
        self.history.retire(oldest.unwrap_or(&self.host));
        self.host.retain_chains(|chain| self.history.has_chain(chain));
        changed.into_iter().map(changed_source).collect()
    }
}

fn queue_race(origin: &Origin, race: &history::Race<Origin, Target>) -> Report {
    let tag = race.object.tag.as_ref();
    if let Some(user) = [(origin, &*race.other), (&*race.other, origin)]
        .into_iter()
        .find_map(|(freer, user)| (freer.function == Function::clSVMFree).then_some(user))
    {
        let detail = Detail::UseAfterFree {
            access: None,
            object: race.object.describe(),
            lifetime: Lifetime::Released,
        };
        let note =
            format!("clSVMFree does not wait, and `{}` was not known to be done", user.describe(false).name);
        return user.report(detail).note(note).about(tag);
    }
    let detail = Detail::QueueRace {
        object: race.object.describe(),
        offset: race.bytes.start.saturating_sub(race.object.addresses.start) as u64,
        size: race.bytes.len() as u64,
        command: origin.describe(race.writes),
        other: race.other.describe(race.other_writes),
    };
    origin.report(detail).site(HostRole::OtherCommand, &race.other.site).about(tag)
}

fn changed_source(changed: ChangedSource) -> Report {
    let host = Command { name: "the host program".to_owned(), is_kernel: false, queue: None, writes: true };
    changed.origin.report(Detail::QueueRace {
        object: Target::host(0..changed.size).describe(),
        offset: 0,
        size: changed.size as u64,
        command: host,
        other: changed.origin.describe(false),
    })
}
