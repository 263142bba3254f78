//! The findings of one thread, one for each kind of fault and place, and the origins of undefined values.

use std::hash::BuildHasher;
use std::mem::Discriminant;

use clscope_findings::{Detail, Finding, Kind, Origin, Severity, Use};
use clscope_ir::{Handle, Variable};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::context::Context;
use crate::code::SiteId;
use crate::emit::OriginId;
use crate::pointer::Tag;

/// What makes two faults one finding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub site: SiteId,
    pub variety: Variety,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Variety {
    /// With whether the access at fault, if there is one, writes.
    Fault(Kind, Severity, bool),
    Undefined(Discriminant<Use>, bool),
    /// The other access's site, and whether each access writes.
    Race {
        other: SiteId,
        writes: [bool; 2],
        same_group: bool,
    },
    /// The hash of a plugin's message.
    Message(u64),
}

impl Key {
    pub fn new(site: SiteId, detail: &Detail) -> Self {
        let fault = |writes| Variety::Fault(detail.kind(), detail.severity(), writes);
        let variety = match detail {
            Detail::Plugin { plugin, message, .. } => {
                Variety::Message(FxBuildHasher.hash_one((plugin, message)))
            }
            Detail::OutOfBounds { access, .. }
            | Detail::UseAfterFree { access: Some(access), .. }
            | Detail::Misaligned { access, .. }
            | Detail::AccessViolation { access, .. } => fault(access.kind.writes()),
            _ => fault(false),
        };
        Self { site, variety }
    }
}

/// A read of undefined memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub tag: Tag,
    pub site: SiteId,
}

/// The findings of one worker.
#[derive(Default)]
pub(crate) struct Log {
    /// Each finding with its team and its place among this worker's findings.
    findings: FxHashMap<Key, ((u64, usize), Finding)>,
    recorded: usize,
    /// The races in a group, by the group's number, that were first seen since its last barrier.
    provisional: Vec<(u64, Key)>,
    /// The origins after those that stand for variables.
    sources: Vec<Source>,
    origins: FxHashMap<Source, OriginId>,
}

impl Log {
    /// Counts a fault of which there is a finding already, and returns whether there is.
    pub(super) fn count(&mut self, key: Key, count: u64) -> bool {
        self.findings.get_mut(&key).map(|known| known.1.count += count).is_some()
    }

    pub(super) fn insert(&mut self, key: Key, team: u64, finding: Finding) {
        self.recorded += 1;
        self.findings.insert(key, ((team, self.recorded), finding));
    }

    /// Shows a race between groups from its other access, of `size` bytes if that is known. Which of the two
    /// came first is up to the threads, so such a race is always shown at the later place in the code.
    pub(super) fn turn_round(&mut self, key: Key, size: Option<u64>) {
        if let Some((_, Finding { site, detail: Detail::DataRace { access, other_access, other, .. }, .. })) =
            self.findings.get_mut(&key)
        {
            std::mem::swap(site, other);
            std::mem::swap(&mut access.kind, other_access);
            let size = size.unwrap_or(access.size);
            let excess = if size > access.size { access.offset as u64 % size } else { 0 };
            (access.size, access.offset, access.address) =
                (size, access.offset - excess as i64, access.address - excess);
        }
    }

    /// Records a fault that is at no place in the kernel.
    pub fn add(&mut self, team: u64, detail: Detail) {
        self.insert(Key::new(0, &detail), team, Finding::on_host(detail));
    }

    /// Marks a race within a group as one that a divergence may yet explain.
    pub(super) fn hold(&mut self, group: u64, key: Key) {
        self.provisional.push((group, key));
    }

    /// Keeps the provisional races of these groups, which have met as they should or finished.
    pub fn confirm(&mut self, groups: std::ops::Range<u64>) {
        self.provisional.retain(|(group, _)| !groups.contains(group));
    }

    /// Drops the provisional races of a group that has diverged: they are the work of the skipped barrier.
    pub fn withdraw(&mut self, group: u64) {
        for (_, key) in self.provisional.extract_if(.., |entry| entry.0 == group) {
            self.findings.remove(&key);
        }
    }

    pub fn origin(&mut self, context: &Context<'_>, source: Source) -> OriginId {
        *self.origins.entry(source).or_insert_with(|| {
            self.sources.push(source);
            OriginId((context.module.variables.len() + self.sources.len()) as u32)
        })
    }

    pub fn explain(&self, context: &Context<'_>, origin: OriginId) -> Option<Origin> {
        let index = (origin.computed().0 as usize).checked_sub(1)?;
        let Some(source) = index.checked_sub(context.module.variables.len()) else {
            return Some(Origin { object: context.variable(Handle::new(index)), read: None });
        };
        let Source { tag, site } = self.sources[source];
        Some(Origin {
            object: context.object(tag)?,
            read: Some(context.location(context.code.sites[site as usize].location)),
        })
    }

    /// Gives away the faults that have been counted since the last time.
    pub fn hand_over(&mut self, sink: &dyn Fn(Finding)) {
        let is_provisional = |key: &Key| self.provisional.iter().any(|entry| entry.1 == *key);
        let fresh =
            self.findings.iter_mut().filter(|(key, entry)| entry.1.count != 0 && !is_provisional(key));
        let mut fresh: Vec<_> = fresh.map(|(_, entry)| entry).collect();
        fresh.sort_by_key(|entry| entry.0);
        for (_, finding) in fresh {
            sink(finding.clone());
            finding.count = 0;
        }
    }

    /// Takes in another worker's findings. Of two alike, the one from the earlier team is shown.
    pub fn absorb(&mut self, other: Self) {
        for (key, mut entry) in other.findings {
            if let Some(mut known) = self.findings.remove(&key) {
                if known.0 < entry.0 {
                    std::mem::swap(&mut known, &mut entry);
                }
                entry.1.count += known.1.count;
            }
            self.findings.insert(key, entry);
        }
    }

    /// The findings, in the order in which one thread would make them.
    pub fn into_findings(self) -> Vec<Finding> {
        let mut findings: Vec<_> = self.findings.into_values().filter(|entry| entry.1.count != 0).collect();
        findings.sort_by_key(|entry| entry.0);
        findings.into_iter().map(|entry| entry.1).collect()
    }
}

impl OriginId {
    /// The origin of a variable's first contents.
    pub fn of_variable(variable: Handle<Variable>) -> Self {
        Self(variable.index() as u32 + 1)
    }
}
