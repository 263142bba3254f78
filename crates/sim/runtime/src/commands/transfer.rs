//! Reads, writes, copies and fills, of buffers, images and SVM alike.
//!
//! Definedness goes with the bytes from one allocation to another, and whatever the host supplies is defined.

use std::ops::Range;
use std::sync::Arc;
use std::{ptr, slice};

use clscope_findings::{Access, AccessKind, Detail, HostRole, Lifetime, ObjectKind, Space, Violation};

use super::{Origin, Target, Work};
use crate::host_memory::HostMemory;
use crate::objects::{Mem, View};
use crate::observe::{self, MemoryEvent};
use crate::order::{Owner, Touch};
use crate::region::{Ranges, Rect, overlap};

/// Rows of bytes in a memory object or in SVM.
#[derive(Clone)]
pub struct Place {
    /// The object's bytes.
    pub view: View,
    /// The addresses of the rows.
    pub rect: Rect,
    /// A memory object is deleted only after its commands.
    _object: Option<Arc<Mem>>,
}

impl Place {
    /// The rows at the offsets of `rect`, which lie inside `mem`.
    pub fn in_mem(mem: &Arc<Mem>, rect: Rect) -> Self {
        Self {
            view: mem.view.clone(),
            rect: rect.shifted(mem.view.addresses.start),
            _object: Some(mem.clone()),
        }
    }

    /// The rows at the addresses of `rect`, which lie inside an SVM block.
    pub fn in_svm(view: View, rect: Rect) -> Self {
        Self { view, rect, _object: None }
    }

    /// Each row, as offsets into the allocation.
    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.rect.rows().map(|row| self.view.storage.offsets(&row))
    }

    /// Tells the observers of `event` on each row.
    pub fn announce(&self, event: MemoryEvent) {
        self.rows().for_each(|row| observe::memory(&self.view.storage.allocation, event, row));
    }

    /// Whether the bytes are the program's own.
    pub fn is_program_memory(&self) -> bool {
        self.view.storage.owner == Owner::Program
    }

    /// Reports SVM that has been freed, which is still safe to use.
    pub fn check_not_freed(&self, origin: &Origin) {
        if self.view.storage.is_freed() {
            let lifetime = Lifetime::ReleasedHandle { function: origin.function.name().to_owned() };
            let detail = Detail::UseAfterFree { access: None, object: self.view.tag.describe(), lifetime };
            origin.report(detail).about(Some(&self.view.tag)).send();
        }
    }

    /// Checks an access by the command, and returns it.
    fn access(&self, kind: AccessKind, origin: &Origin) -> Touch {
        let ranges = self.rect.ranges();
        self.check_not_freed(origin);
        // An SVM pointer is also a host pointer, and as one may be used while it is mapped.
        if !matches!(self.view.tag.memory, Some((ObjectKind::Svm, _))) {
            self.check_not_mapped(kind, &ranges, origin);
        }
        self.view.touch(kind, ranges)
    }

    fn check_not_mapped(&self, kind: AccessKind, ranges: &Ranges, origin: &Origin) {
        let mappings = self.view.active_mappings();
        let forbidding = mappings.iter().filter(|mapping| mapping.for_writing || kind.writes());
        let Some((mapping, shared)) = forbidding
            .map(|mapping| (mapping, mapping.ranges.first_overlap(ranges)))
            .max_by_key(|(_, shared)| shared.is_some())
        else {
            return;
        };
        let violation = Violation::Mapped { for_writing: mapping.for_writing, overlaps: shared.is_some() };
        let bytes = shared.unwrap_or_else(|| self.rect.hull());
        let access = Access {
            kind,
            space: Space::Global,
            size: bytes.len() as u64,
            address: bytes.start as u64,
            offset: (bytes.start - self.view.addresses.start) as i64,
        };
        let detail = Detail::AccessViolation { access, object: self.view.tag.describe(), violation };
        origin.report(detail).about(Some(&self.view.tag)).site(HostRole::Mapped, &mapping.site).send();
    }
}

/// The source or the destination of a copy.
pub enum Side {
    /// Device memory.
    Device(Place),
    /// The program's memory.
    Host(HostMemory),
}

impl Side {
    /// The addresses of its rows.
    pub fn rect(&self) -> Rect {
        match self {
            Self::Device(place) => place.rect,
            Self::Host(memory) => memory.rect(),
        }
    }

    fn access(&self, kind: AccessKind, origin: &Origin) -> Touch {
        match self {
            Self::Device(place) => place.access(kind, origin),
            Self::Host(memory) => {
                let object = Target::host(memory.rect().hull());
                Touch { object, owner: Owner::Program, kind, ranges: memory.rect().ranges() }
            }
        }
    }

    fn is_program_memory(&self) -> bool {
        match self {
            Self::Device(place) => place.is_program_memory(),
            Self::Host(_) => true,
        }
    }
}

/// A read, a write or a copy. Both sides have the same extent.
pub struct Copy {
    /// The source.
    pub from: Side,
    /// The destination.
    pub to: Side,
    /// Whether the program waits inside the enqueue, and so cannot take its memory back.
    pub is_blocking: bool,
}

impl Copy {
    /// Reports the program's memory if it has gone since the enqueue, where a driver would crash.
    fn has_its_memory(&self, origin: &Origin) -> bool {
        let gone = [&self.from, &self.to].into_iter().find_map(|side| match side {
            Side::Host(memory) if !self.is_blocking && !memory.is_readable() => Some(memory.rect().hull()),
            _ => None,
        });
        if let Some(addresses) = gone.clone() {
            let object = Target::host(addresses).describe();
            let note =
                format!("the program freed it before its non-blocking {} had run", origin.function.name());
            origin
                .report(Detail::UseAfterFree { access: None, object, lifetime: Lifetime::Released })
                .note(note)
                .send();
        }
        gone.is_none()
    }

    fn copy_row(&self, from: &Range<usize>, to: &Range<usize>) {
        let (source, destination) =
            (ptr::with_exposed_provenance(from.start), ptr::with_exposed_provenance_mut(to.start));
        match (&self.from, &self.to) {
            (Side::Device(from_place), Side::Device(to_place)) => {
                let (reader, writer) = (&from_place.view.storage, &to_place.view.storage);
                let (from, to) = (reader.offsets(from), writer.offsets(to));
                writer.allocation.copy_from(to.start, &reader.allocation, from.start, to.len());
            }
            (Side::Host(_), Side::Device(place)) => {
                // SAFETY: the program lent this row.
                let bytes = unsafe { slice::from_raw_parts(source, from.len()) };
                place.view.storage.allocation.write(place.view.storage.offsets(to).start, bytes);
            }
            // SAFETY: the program lent the destination, and the source is lent or inside an allocation.
            (_, Side::Host(_)) => unsafe { ptr::copy::<u8>(source, destination, to.len()) },
        }
    }
}

impl Work for Copy {
    fn run(&self, origin: &Origin) -> Vec<Touch> {
        if self.to.rect().size() == 0 || !self.has_its_memory(origin) {
            return Vec::new();
        }
        let touches =
            vec![self.from.access(AccessKind::Read, origin), self.to.access(AccessKind::Write, origin)];
        for (from, to) in self.from.rect().rows().zip(self.to.rect().rows()) {
            self.copy_row(&from, &to);
        }
        for (side, event) in [(&self.from, MemoryEvent::Read), (&self.to, MemoryEvent::Written)] {
            if let Side::Device(place) = side {
                place.announce(event);
            }
        }
        touches
    }

    fn may_write(&self, addresses: &Range<usize>) -> bool {
        overlap(&self.to.rect().hull(), addresses)
    }

    fn uses_program_memory(&self) -> bool {
        self.from.is_program_memory() || self.to.is_program_memory()
    }

    fn lent_source(&self) -> Option<HostMemory> {
        match self.from {
            Side::Host(memory) if !self.is_blocking && memory.rect().size() > 0 => Some(memory),
            _ => None,
        }
    }
}

/// Repeats a pattern over each row.
pub struct Fill {
    /// The rows.
    pub place: Place,
    /// The pattern.
    pub pattern: Vec<u8>,
}

impl Work for Fill {
    fn run(&self, origin: &Origin) -> Vec<Touch> {
        if self.place.rect.size() == 0 {
            return Vec::new();
        }
        let touch = self.place.access(AccessKind::Write, origin);
        self.place.rows().for_each(|row| self.place.view.storage.allocation.fill(row, &self.pattern));
        self.place.announce(MemoryEvent::Written);
        vec![touch]
    }

    fn may_write(&self, addresses: &Range<usize>) -> bool {
        overlap(&self.place.rect.hull(), addresses)
    }

    fn uses_program_memory(&self) -> bool {
        self.place.is_program_memory()
    }
}

/// A migration with `CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED`. Any other migration has nothing to do.
pub struct Discard(pub Vec<Place>);

impl Work for Discard {
    fn run(&self, _: &Origin) -> Vec<Touch> {
        let discard = |place: &Place| {
            place.rows().for_each(|row| place.view.storage.allocation.mark_undefined(row));
            place.view.touch(AccessKind::Write, place.rect.ranges())
        };
        self.0.iter().map(discard).collect()
    }

    fn may_write(&self, _: &Range<usize>) -> bool {
        false
    }

    fn uses_program_memory(&self) -> bool {
        false
    }
}
