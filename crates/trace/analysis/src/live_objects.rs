//! The objects that a process holds: their references, their histories and the memory that they take.

use clscope_handles::{Entry, Handles};
use clscope_opencl::{Function, ObjectKind};
use clscope_text::Object;
use rustc_hash::FxHashMap;

use crate::model::{Keep, MemoryUse, Place, Text};
use crate::observed::DecodedCall;

/// An object keeps this many of its first retains and releases.
const MAX_CHANGES: usize = 8;
/// While this many objects are alive, further events are not followed, and the advice says "at least".
const MAX_FOLLOWED: usize = 1 << 16;

/// A call that changed an object's count of references.
#[derive(Clone, Copy)]
pub struct CountChange {
    pub function: Function,
    pub place: Place,
    pub stack: Text,
    /// The count after the call.
    pub references: u32,
}

impl CountChange {
    fn new(decoded: &DecodedCall, references: u32) -> Self {
        Self { function: decoded.call.function, place: decoded.place, stack: decoded.stack, references }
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

/// What an object is called.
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

pub struct LiveObject {
    pub name: Name,
    /// How many sub-buffers and images keep it alive.
    children: u32,
    pub storage: Storage,
    pub creation: CountChange,
    pub changes: Vec<CountChange>,
    /// How many retains and releases there were, in all.
    pub change_count: u64,
}

#[derive(Default)]
pub struct LiveObjects {
    /// By handle or address.
    held: Handles<LiveObject>,
    /// Whether some events were not followed.
    pub has_overflowed: bool,
    pub memory: MemoryUse,
    keeps_graph: bool,
    events_from_ns: u64,
    bytes: u64,
    /// What each context holds now, and the most that it has held.
    pub contexts: FxHashMap<Text, (u64, u64)>,
}

impl LiveObjects {
    pub fn new(process: u32, keep: Keep) -> Self {
        let keeps_graph = keep != Keep::Totals;
        Self { memory: MemoryUse { process, ..MemoryUse::default() }, keeps_graph, ..Self::default() }
    }

    /// Everything that the program has not released.
    pub fn unreleased(&self) -> impl Iterator<Item = &Entry<LiveObject>> {
        let is_known = |held: &LiveObject| {
            !held.name.is_event() || held.creation.place.span.start_ns >= self.events_from_ns
        };
        self.held.entries().filter(move |entry| entry.references > 0 && is_known(&entry.value))
    }

    pub fn storage(&self, handle: u64) -> Storage {
        self.held.get(handle).map(|entry| entry.value.storage).unwrap_or_default()
    }

    /// The function that made an object.
    pub fn maker(&self, handle: u64) -> Option<Function> {
        self.held.get(handle).map(|entry| entry.value.creation.function)
    }

    pub fn create(&mut self, decoded: &DecodedCall, handle: u64, name: Name, storage: Storage) {
        // If the handle is in use, its previous object has been destroyed, even if that release has not returned yet.
        self.destroy(handle, decoded.place.span.end_ns);
        if self.held.entries().len() >= MAX_FOLLOWED && name.is_event() {
            self.has_overflowed = true;
            return;
        }
        if let Some(parent) = self.held.get_mut(storage.parent) {
            parent.value.children += 1;
        }
        self.change(&storage, decoded.place.span.end_ns, u64::saturating_add);
        let held = LiveObject {
            name,
            children: 0,
            storage,
            creation: CountChange::new(decoded, 1),
            changes: Vec::new(),
            change_count: 0,
        };
        self.held.insert(handle, held, decoded.place.span.end_ns);
    }

    pub fn retain(&mut self, decoded: &DecodedCall, handle: u64) {
        if let Some(entry) = self.held.retain(handle) {
            entry.value.note_change(decoded, entry.references);
        }
    }

    /// Drops a reference, and gives the object's storage if that was the program's last.
    pub fn release(&mut self, decoded: &DecodedCall, handle: u64) -> Option<Storage> {
        let Entry { value: held, references, .. } = self.held.release(handle, decoded.place.span.start_ns)?;
        if *references > 0 {
            held.note_change(decoded, *references);
            return None;
        }
        let storage = held.storage;
        if held.children == 0 {
            self.destroy(handle, decoded.place.span.end_ns);
        }
        Some(storage)
    }

    /// Leaves the events created so far out of [`unreleased`](Self::unreleased), since a pause may have hidden releases.
    pub fn forget_events_before(&mut self, time_ns: u64) {
        self.events_from_ns = time_ns;
    }

    fn destroy(&mut self, mut handle: u64, time_ns: u64) {
        while let Some(LiveObject { storage, .. }) = self.held.remove(handle) {
            self.change(&storage, time_ns, u64::saturating_sub);
            let Some(parent) = self.held.get_mut(storage.parent) else { return };
            parent.value.children = parent.value.children.saturating_sub(1);
            if parent.value.children > 0 || parent.references > 0 {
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

impl LiveObject {
    fn note_change(&mut self, decoded: &DecodedCall, references: u32) {
        self.change_count += 1;
        if self.changes.len() < MAX_CHANGES {
            self.changes.push(CountChange::new(decoded, references));
        }
    }
}
