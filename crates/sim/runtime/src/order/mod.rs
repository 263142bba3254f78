//! The `queue-race` check: commands that touch the same bytes with nothing to order them.
//!
//! Every command starts at a [`Clock`]: the join of the clocks of the commands that it waits for, and of
//! the host clock at the time it was enqueued. The process has one host clock. It moves past a command
//! whenever the program learns that the command is done: by a wait, a blocking call, a callback or a query.
//! A user event takes the host clock of the moment it is set.
//!
//! With one clock for all threads, a wait in one thread orders later enqueues in another even if the two
//! never synchronise. That race is missed, and the program's own locks need not be understood.

mod access;
mod clock;
mod history;
mod watches;

use std::ops::Range;
use std::sync::Arc;

use clscope_findings::{AccessKind, Command, Detail, HostFault, HostRole, Lifetime};
use clscope_opencl::Function;

use self::access::Conflict;
pub use self::access::{AccessedObject, MemoryUse, Owner, Usage};
pub use self::clock::{Clock, Stamp};
use self::history::{History, Race};
use self::watches::Watches;
pub use self::watches::{Role, Watch};
use crate::origin::Origin;
use crate::report::Report;
use crate::sync::Mutex;

/// The moment after the commands that have used some object.
#[derive(Default)]
pub struct Users(Mutex<Clock>);

impl Users {
    /// Counts the users of a part of the object as its own.
    pub fn include(&self, part: &Self) {
        let theirs = part.clock();
        self.0.lock().join(&theirs);
    }

    /// The moment.
    pub fn clock(&self) -> Clock {
        self.0.lock().clone()
    }
}

/// What is known of the order of commands.
#[derive(Default)]
pub struct Order {
    host: Clock,
    history: History<Arc<Origin>>,
    /// The sources of non-blocking writes.
    pub sources: Watches,
    /// The destinations of non-blocking reads.
    pub destinations: Watches,
    /// Findings to report once the scheduler's lock is free.
    pub reports: Vec<Report>,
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
        self.history.prune(clock);
    }

    /// Hears that the program has enqueued a command that may write `addresses`.
    pub fn write_enqueued(&mut self, addresses: Range<usize>) {
        self.reports.extend(self.sources.settle_at(addresses.clone()).iter().map(changed_source));
        self.reports.extend(self.destinations.settle_at(addresses).iter().map(changed_destination));
    }

    /// Whether any of the program's memory is watched.
    pub fn is_watching(&self) -> bool {
        !self.sources.is_empty() || !self.destinations.is_empty()
    }

    /// Stops watching the memory of a command that has not run, and never will.
    pub fn forget(&mut self, command: u64) {
        self.sources.forget(command);
        self.destinations.forget(command);
    }

    /// Hears that a command is about to run.
    pub fn starting(&mut self, command: u64) {
        self.reports.extend(self.destinations.disarm(command).map(changed_destination));
    }

    /// Hears that a command which started at `clock` has run, and moves `clock` past it.
    pub fn ran(
        &mut self,
        command: u64,
        origin: &Arc<Origin>,
        clock: &mut Clock,
        uses: Vec<MemoryUse>,
    ) -> Stamp {
        self.history.prune(clock);
        if uses.is_empty() {
            // It was skipped, and a finding has said why.
            self.forget(command);
        }
        for memory_use in &uses {
            self.reports.extend(
                self.history.race(clock, memory_use).and_then(|race| queue_race(origin, memory_use, &race)),
            );
        }
        let stamp = self.history.record(clock, origin.clone(), uses);
        self.sources.place(command, stamp);
        self.destinations.place(command, stamp);
        stamp
    }

    /// Counts the command that ended at `after` among some `users`.
    pub fn add_user(&self, users: &Users, after: &Clock) {
        let mut clock = users.0.lock();
        clock.join(after);
        self.history.prune(&mut clock);
    }

    /// Hears that the program knows everything before `clock` to be done.
    ///
    /// `oldest` is the host clock at the enqueue of the oldest command that is still to run.
    pub fn observed(&mut self, clock: &Clock, oldest: Option<&Clock>) {
        let earlier = self.host.clone();
        self.host.join(clock);
        self.history.prune(&mut self.host);
        if self.is_watching() {
            for last in self.host.gained_since(&earlier) {
                self.reports.extend(self.sources.settle_up_to(last).iter().map(changed_source));
                self.reports.extend(self.destinations.settle_up_to(last).iter().map(changed_destination));
            }
        }
        self.history.retire(oldest.unwrap_or(&self.host));
    }
}

/// The finding for a race between the command from `origin`, which made `memory_use`, and an earlier one.
fn queue_race(origin: &Origin, memory_use: &MemoryUse, race: &Race<Arc<Origin>>) -> Option<Report> {
    let (label, object, other) =
        (memory_use.object.label.as_ref(), memory_use.object.describe(), &*race.other);
    if let Some((freer, user)) = [(origin, other), (other, origin)]
        .into_iter()
        .find(|(freer, _)| [Function::clSVMFree, Function::clMemFreeINTEL].contains(&freer.function))
    {
        // The host has made its reads by the time that it frees the block, and the unmap touches nothing.
        if race.conflict == Conflict::EndOfReading {
            return None;
        }
        let detail = Detail::UseAfterFree { access: None, object, lifetime: Lifetime::Released };
        let note = format!(
            "{} does not wait, and `{}` was not known to be done",
            freer.function.name(),
            user.name()
        );
        return Some(user.report(detail).note(note).about(label));
    }
    let detail = match race.conflict {
        // The specification gives atomics of two launches an inclusive scope only on SVM.
        Conflict::Atomics if memory_use.object.is_svm => return None,
        Conflict::Possible => Detail::Incomplete {
            what: format!(
                "`{}` and `{}` both use {} and nothing orders them, but they could not be compared for races, \
                 because `{1}` began while the program had a single queue",
                origin.name(),
                other.name(),
                object.name
            ),
            remedy: "create the second queue before the first launch".to_owned(),
        },
        Conflict::Plain | Conflict::EndOfReading | Conflict::Atomics => Detail::QueueRace {
            object,
            offset: race.bytes.start.saturating_sub(memory_use.object.addresses.start) as u64,
            size: race.bytes.len() as u64,
            command: origin.describe(memory_use.usage.kind()),
            other: other.describe(race.other_usage.kind()),
            atomics: race.conflict == Conflict::Atomics,
        },
    };
    Some(origin.report(detail).site(HostRole::OtherCommand, &other.site).about(label))
}

fn changed_destination(watch: &Watch) -> Report {
    let fault = HostFault::ChangedDestination { function: watch.origin.function.name().to_owned() };
    watch.origin.report(Detail::Host { fault, object: None })
}

fn changed_source(watch: &Watch) -> Report {
    let host = Command { name: "the host program".to_owned(), is_kernel: false, queue: None, writes: true };
    let size = watch.memory.rect().size();
    watch.origin.report(Detail::QueueRace {
        object: AccessedObject::host(0..size).describe(),
        offset: 0,
        size: size as u64,
        command: host,
        other: watch.origin.describe(AccessKind::Read),
        atomics: false,
    })
}
