//! Maps and unmaps. The program gets a pointer to the device's own bytes, so nothing is copied.

use std::sync::Arc;

use clscope_findings::AccessKind;
use smallvec::smallvec;

use super::read_back;
use super::rows::{DeviceRows, check_not_freed};
use crate::memory::{MapPurpose, Mapping, View, ownership};
use crate::objects::Mem;
use crate::order::{MemoryUse, Usage};
use crate::schedule::{Addresses, Execution, Needs, Views, Work};
use crate::tools::{self, MemoryEvent};
use crate::withheld;

/// Puts a mapping into effect.
pub struct Map {
    /// What is mapped.
    pub place: DeviceRows,
    /// The mapping.
    pub mapping: Arc<Mapping>,
}

impl Work for Map {
    fn run(&self, &Execution { origin, withholds, .. }: &Execution<'_>) -> Vec<MemoryUse> {
        let (view, mapping, for_writing) = (&self.place.view, &self.mapping, self.mapping.for_writing());
        check_not_freed(view, origin);
        self.place.check_in_use(if for_writing { AccessKind::Write } else { AccessKind::Read }, origin);
        ownership::before_map(view, mapping, origin);
        if mapping.purpose != MapPurpose::Overwrite {
            view.storage.fetch(&mapping.ranges, |array, bytes| {
                if withholds { withheld::write(array, bytes) } else { array.write(&bytes) }
            });
        }
        // A pinned buffer that no command has used is only host memory, which the program is about to fill.
        if !for_writing && !withholds && (view.storage.has_been_used() || !mapping.is_pinned) {
            read_back::check(&self.place, origin, None);
        }
        view.storage.mappings.lock().active.insert(mapping);
        view.storage.define_mapped(mapping);
        ownership::after_map(view, mapping);
        self.place.announce(MemoryEvent::Mapped { for_writing });
        vec![memory_use(view, &self.mapping)]
    }

    fn views(&self) -> Views<'_> {
        smallvec![&self.place.view]
    }

    fn may_write(&self) -> Addresses {
        let changes_bytes =
            self.mapping.purpose == MapPurpose::Overwrite || self.place.view.storage.is_cached();
        changes_bytes.then(|| self.mapping.ranges.hull()).into_iter().collect()
    }

    fn needs(&self) -> Needs {
        Needs::memory_if(self.place.is_program_memory())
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
    fn run(&self, &Execution { origin, .. }: &Execution<'_>) -> Vec<MemoryUse> {
        check_not_freed(&self.view, origin);
        let storage = &self.view.storage;
        storage.mappings.lock().active.remove(&self.mapping);
        if self.mapping.for_writing() {
            storage.store(&self.mapping.ranges);
        }
        ownership::after_unmap(&self.view, &self.mapping, origin);
        for range in self.mapping.ranges.as_slice() {
            tools::memory(&storage.allocation(), MemoryEvent::Unmapped, storage.offsets(range));
        }
        let usage =
            if self.mapping.for_writing() { Usage::Exact(AccessKind::Write) } else { Usage::EndOfReading };
        vec![MemoryUse { usage, ..memory_use(&self.view, &self.mapping) }]
    }

    fn views(&self) -> Views<'_> {
        smallvec![&self.view]
    }

    fn may_write(&self) -> Addresses {
        // Once they are unmapped the bytes are the device's again, to change or to free.
        smallvec![self.view.addresses.clone()]
    }

    fn needs(&self) -> Needs {
        Needs::memory_if(self.view.storage.is_lent())
    }

    fn ends_host_access(&self) -> bool {
        self.view.storage.is_exposed()
    }
}

/// A map or an unmap that changes nothing, of SVM that the program has asked to free.
pub struct LateUse(pub View);

impl Work for LateUse {
    fn run(&self, &Execution { origin, .. }: &Execution<'_>) -> Vec<MemoryUse> {
        check_not_freed(&self.0, origin);
        // If it has run first, this races with the free, unless the program has ordered the two.
        vec![self.0.memory_use(AccessKind::Read, self.0.whole())]
    }

    fn views(&self) -> Views<'_> {
        smallvec![&self.0]
    }
}

/// The host's accesses through a mapping lie between its map and its unmap, so both commands count as making them.
fn memory_use(view: &View, mapping: &Mapping) -> MemoryUse {
    view.memory_use(
        if mapping.for_writing() { AccessKind::Write } else { AccessKind::Read },
        mapping.ranges.clone(),
    )
}
