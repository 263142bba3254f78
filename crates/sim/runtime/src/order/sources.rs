//! Notices a program that changes the source of a non-blocking write before it knows the write is done.
//!
//! The source is hashed when the write is enqueued, and again just before the program learns that it is
//! complete. Until then the program cannot know whether the bytes have been read, so any change is a race,
//! whenever the copy really ran. A change that is undone in time is missed.

use std::collections::VecDeque;
use std::hash::Hasher;
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::{Clock, Stamp};
use crate::commands::{Origin, Work};
use crate::host_memory::HostMemory;

const MAX_WATCHES: usize = 256;

/// A source that changed, or was unmapped, too early.
pub struct ChangedSource {
    /// The write.
    pub origin: Arc<Origin>,
    /// The bytes in the source.
    pub size: usize,
}

struct Watch {
    command: u64,
    origin: Arc<Origin>,
    source: HostMemory,
    digest: Option<u64>,
    /// The write's place in the history, once it has run.
    stamp: Option<Stamp>,
}

/// The sources of the writes that the program does not know to be done.
#[derive(Default)]
pub struct Sources(VecDeque<Watch>);

impl Sources {
    /// Starts to watch the source of a command.
    pub fn watch(&mut self, command: u64, origin: Arc<Origin>, source: HostMemory) {
        if self.0.len() == MAX_WATCHES {
            self.0.pop_front();
        }
        self.0.push_back(Watch { command, origin, digest: digest(source), source, stamp: None });
    }

    /// Notes where a command landed in the history. One that has no place there is no longer watched.
    pub fn place(&mut self, command: u64, stamp: Option<Stamp>) {
        if let Ok(index) = self.0.binary_search_by_key(&command, |watch| watch.command) {
            self.0[index].stamp = stamp;
            if stamp.is_none() {
                self.0.remove(index);
            }
        }
    }

    /// Stops watching the writes whose chains are forgotten, since no clock will ever cover them.
    pub fn retain_chains(&mut self, remembered: impl Fn(u64) -> bool) {
        self.0.retain(|watch| watch.stamp.is_none_or(|stamp| remembered(stamp.chain)));
    }

    /// Stops watching the writes whose origin is not `kept`.
    pub fn retain_origins(&mut self, kept: impl Fn(&Origin) -> bool) {
        self.0.retain(|watch| kept(&watch.origin));
    }

    /// Takes a last look at the sources of the writes that `host` covers.
    pub fn settle_known(&mut self, host: &Clock) -> Vec<ChangedSource> {
        self.settle(|watch| watch.stamp.is_some_and(|stamp| host.covers(stamp)))
    }

    /// Takes a last look at the sources that `work` may write, since a later change need not be the program's.
    pub fn settle_before(&mut self, work: &dyn Work) -> Vec<ChangedSource> {
        self.settle(|watch| work.may_write(&watch.source.rect().hull()))
    }

    fn settle(&mut self, is_due: impl Fn(&Watch) -> bool) -> Vec<ChangedSource> {
        let mut changed = Vec::new();
        self.0.retain(|watch| {
            let due = is_due(watch);
            if due && digest(watch.source) != watch.digest {
                changed
                    .push(ChangedSource { origin: watch.origin.clone(), size: watch.source.rect().size() });
            }
            !due
        });
        changed
    }
}

fn digest(source: HostMemory) -> Option<u64> {
    source.is_readable().then(|| {
        let mut hasher = FxHasher::default();
        source.for_each_row(|row| hasher.write(row));
        hasher.finish()
    })
}
