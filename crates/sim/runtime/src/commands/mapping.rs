//! Maps and unmaps. The program gets a pointer to the device's own bytes, so nothing is copied.

use std::ops::Range;
use std::sync::Arc;

use clscope_findings::AccessKind;

use super::place::check_not_freed;
use super::{Origin, Place, Work};
use crate::objects::{Mapping, Mem, View};
use crate::observe::{self, MemoryEvent};
use crate::order::Touch;
use crate::region::overlap;

/// Puts a mapping into effect.
pub struct Map {
    /// What is mapped.
    pub place: Place,
    /// The mapping.
    pub mapping: Arc<Mapping>,
}

impl Work for Map {
    fn run(&self, origin: &Origin) -> Vec<Touch> {
        let (view, for_writing) = (&self.place.view, self.mapping.for_writing);
        check_not_freed(view, origin);
        view.storage.mappings.lock().active.push(self.mapping.clone());
        view.storage.define_mapped(&self.mapping);
        self.place.announce(MemoryEvent::Mapped { for_writing });
        vec![touch(view, &self.mapping)]
    }

    fn may_write(&self, _: &Range<usize>) -> bool {
        false
    }

    fn uses_program_memory(&self) -> bool {
        false
    }
}

/// Ends a mapping.
pub struct Unmap {
    /// The bytes of the mapped object.
    pub view: View,
    /// The mapping.
    pub mapping: Arc<Mapping>,
    /// A memory object is deleted only after its commands.
    pub _object: Option<Arc<Mem>>,
}

impl Work for Unmap {
    fn run(&self, origin: &Origin) -> Vec<Touch> {
        check_not_freed(&self.view, origin);
        let storage = &self.view.storage;
        storage.mappings.lock().active.retain(|mapping| !Arc::ptr_eq(mapping, &self.mapping));
        for range in self.mapping.ranges.as_slice() {
            observe::memory(&storage.allocation, MemoryEvent::Unmapped, storage.offsets(range));
        }
        vec![touch(&self.view, &self.mapping)]
    }

    fn may_write(&self, addresses: &Range<usize>) -> bool {
        // Once they are unmapped the bytes are the device's again, to change or to free.
        overlap(&self.view.addresses, addresses)
    }

    fn uses_program_memory(&self) -> bool {
        false
    }
}

/// The host's accesses through a mapping lie between its map and its unmap, so both stand for them.
fn touch(view: &View, mapping: &Mapping) -> Touch {
    view.touch(if mapping.for_writing { AccessKind::Write } else { AccessKind::Read }, mapping.ranges.clone())
}
