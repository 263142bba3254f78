//! The objects that a process holds: their references, their histories and the memory that they take.

use clscope_opencl::{Function, ObjectKind};
use clscope_text::Object;
use rustc_hash::FxHashMap;

use super::Seen;
use crate::{MemoryUse, Place, Text};

/// An object keeps this many of its first retains and releases.
const MAX_STEPS: usize = 8;
/// While this many objects are held, further events are not followed.
const MAX_FOLLOWED: usize = 1 << 16;

/// A call that changed an object's count of references.
#[derive(Clone, Copy)]
pub struct Step {
    pub function: Function,
    pub place: Place,
    pub stack: Text,
    /// The count after the call.
    pub references: u32,
}

impl Step {
    fn new(seen: &Seen, references: u32) -> Self {
        Self { function: seen.call.function, place: seen.place, stack: seen.stack, references }
    }
}

/// What a memory object or an allocation of shared memory takes.
#[derive(Clone, Copy, Default)]
pub struct Storage {
    /// Its size, whether or not the bytes are its own.
    pub bytes: u64,
    /// The size of an image's pixel.
    pub element_bytes: u64,
    /// The name of its context.
    pub context: Text,
    /// The handle of the object whose bytes it shows, or 0.
    pub parent: u64,
    /// Whether the bytes are the program's own array, or another API's.
    pub is_borrowed: bool,
}

impl Storage {
    /// How many bytes it adds to the device's memory.
    pub fn own_bytes(&self) -> u64 {
        if self.parent == 0 { self.bytes } else { 0 }
    }
}

/// What an entry of the ledger is.
#[derive(Clone)]
pub enum Name {
    Object(Object),
    /// Shared memory, with its number.
    Shared(u64),
}

impl Name {
    fn is_event(&self) -> bool {
        matches!(self, Self::Object(Object { kind: ObjectKind::Event, .. }))
    }
}

pub struct Held {
    pub name: Name,
    /// How many references the program has.
    pub references: u32,
    /// How many sub-buffers and images keep it alive.
    children: u32,
    pub storage: Storage,
    pub birth: Step,
    pub steps: Vec<Step>,
    /// How many retains and releases there were, in all.
    pub step_count: u64,
}

#[derive(Default)]
pub struct Ledger {
    /// By handle or address.
    held: FxHashMap<u64, Held>,
    /// Whether some events were not followed.
    pub has_overflowed: bool,
    pub memory: MemoryUse,
    keeps_graph: bool,
    events_from_ns: u64,
    bytes: u64,
    /// What each context holds now, and the most that it has held.
    pub contexts: FxHashMap<Text, (u64, u64)>,
}

impl Ledger {
    pub fn new(process: u32, keeps_graph: bool) -> Self {
        Self { memory: MemoryUse { process, ..MemoryUse::default() }, keeps_graph, ..Self::default() }
    }

    /// Everything that the program has not released.
    pub fn held(&self) -> impl Iterator<Item = &Held> {
        let is_known =
            |held: &Held| !held.name.is_event() || held.birth.place.span.start_ns >= self.events_from_ns;
        self.held.values().filter(move |held| held.references > 0 && is_known(held))
    }

    pub fn storage(&self, handle: u64) -> Storage {
        self.held.get(&handle).map(|held| held.storage).unwrap_or_default()
    }

    pub fn create(&mut self, seen: &Seen, handle: u64, name: Name, storage: Storage) {
        // The driver has reused the handle, so its last owner is gone, though the release may be still to come.
        self.destroy(handle, seen.place.span.end_ns);
        if self.held.len() >= MAX_FOLLOWED && name.is_event() {
            self.has_overflowed = true;
            return;
        }
        if let Some(parent) = self.held.get_mut(&storage.parent) {
            parent.children += 1;
        }
        self.change(&storage, seen.place.span.end_ns, u64::saturating_add);
        let birth = Step::new(seen, 1);
        self.held.insert(
            handle,
            Held { name, references: 1, children: 0, storage, birth, steps: Vec::new(), step_count: 0 },
        );
    }

    pub fn retain(&mut self, seen: &Seen, handle: u64) {
        if let Some(held) = self.held.get_mut(&handle) {
            held.step(seen, held.references.saturating_add(1));
        }
    }

    /// Drops a reference, and gives the object's storage if that was the program's last.
    pub fn release(&mut self, seen: &Seen, handle: u64) -> Option<Storage> {
        let span = seen.place.span;
        // A release that began before the object was made is of the handle's last owner.
        let held = self.held.get_mut(&handle).filter(|held| held.birth.place.span.end_ns <= span.start_ns)?;
        if held.references > 1 {
            held.step(seen, held.references - 1);
            return None;
        }
        held.references = 0;
        let storage = held.storage;
        if held.children == 0 {
            self.destroy(handle, span.end_ns);
        }
        Some(storage)
    }

    /// Stops vouching for the events made so far, since their retains and releases have gone unrecorded.
    pub fn forget_events_before(&mut self, time_ns: u64) {
        self.events_from_ns = time_ns;
    }

    fn destroy(&mut self, mut handle: u64, time_ns: u64) {
        while let Some(Held { storage, .. }) = self.held.remove(&handle) {
            self.change(&storage, time_ns, u64::saturating_sub);
            let Some(parent) = self.held.get_mut(&storage.parent) else { return };
            parent.children = parent.children.saturating_sub(1);
            if parent.children > 0 || parent.references > 0 {
                return;
            }
            handle = storage.parent;
        }
    }

    fn change(&mut self, storage: &Storage, time_ns: u64, apply: fn(u64, u64) -> u64) {
        let bytes = storage.own_bytes();
        if bytes == 0 {
            return;
        }
        self.bytes = apply(self.bytes, bytes);
        self.memory.peak_bytes = self.memory.peak_bytes.max(self.bytes);
        let (now, peak) = self.contexts.entry(storage.context).or_default();
        *now = apply(*now, bytes);
        *peak = (*peak).max(*now);
        if self.keeps_graph {
            self.memory.time_ns.push(time_ns.max(self.memory.time_ns.last().copied().unwrap_or(0)));
            self.memory.bytes.push(self.bytes);
        }
    }
}

impl Held {
    fn step(&mut self, seen: &Seen, references: u32) {
        self.references = references;
        self.step_count += 1;
        if self.steps.len() < MAX_STEPS {
            self.steps.push(Step::new(seen, references));
        }
    }
}
