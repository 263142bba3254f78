//! Reads, writes, copies and fills, of buffers, images and SVM alike.
//!
//! Definedness goes with the bytes from one allocation to another, and whatever the host supplies is defined.

use std::ops::Range;
use std::{ptr, slice};

use clscope_findings::{Access, AccessKind, Bounds, Detail, Lifetime, Space};

use super::place::{check_not_freed, has_its_host_ptr};
use super::{Origin, Place, Target, Work};
use crate::host_memory::{HostMemory, ends_are_readable};
use crate::observe::MemoryEvent;
use crate::order::{Owner, Touch};
use crate::region::{Rect, overlap};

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
    /// Reports a side that is not there, where a driver would crash.
    fn has_memory(&self, side: &Side, kind: AccessKind, origin: &Origin) -> bool {
        let (addresses, function) = (side.rect().hull(), origin.function.name());
        let (detail, note) = match side {
            Side::Device(place) => return has_its_host_ptr(&place.view, origin),
            Side::Host(_) if self.is_blocking && !ends_are_readable(&addresses) => {
                let (size, address) = (addresses.len() as u64, addresses.start as u64);
                let access = Access { kind, space: Space::Global, size, address, offset: 0 };
                let note = format!("the host memory given to {function} has been freed or is too short");
                (Detail::OutOfBounds { access, object: None, bounds: Bounds::Wild }, note)
            }
            Side::Host(memory) if !self.is_blocking && !memory.is_readable() => {
                let object = Target::host(addresses).describe();
                let note = format!("the program freed it before its non-blocking {function} had run");
                (Detail::UseAfterFree { access: None, object, lifetime: Lifetime::Released }, note)
            }
            Side::Host(_) => return true,
        };
        origin.report(detail).note(note).send();
        false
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
        let sides = [(&self.from, AccessKind::Read), (&self.to, AccessKind::Write)];
        if self.to.rect().size() == 0
            || !sides.iter().all(|&(side, kind)| self.has_memory(side, kind, origin))
        {
            return Vec::new();
        }
        let touches = sides.iter().map(|&(side, kind)| side.access(kind, origin)).collect();
        for (from, to) in self.from.rect().rows().zip(self.to.rect().rows()) {
            self.copy_row(&from, &to);
        }
        if let Side::Device(Place { view, .. }) = &self.to {
            // Mapped SVM can be a destination, and the host may yet overwrite what came undefined.
            view.active_mappings().iter().for_each(|mapping| view.storage.define_mapped(mapping));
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
        let source = match &self.from {
            Side::Host(memory) => *memory,
            // SAFETY: the program passed these addresses, in memory that it may write at any time.
            Side::Device(place) if place.is_svm() && place.view.storage.is_fine_grained => unsafe {
                HostMemory::new(place.rect)
            },
            Side::Device(_) => return None,
        };
        (!self.is_blocking && source.rect().size() > 0).then_some(source)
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
        if self.place.rect.size() == 0 || !has_its_host_ptr(&self.place.view, origin) {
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

/// A migration. There is only one memory, so it has nothing to move.
pub struct Migrate {
    /// What is migrated.
    pub places: Vec<Place>,
    /// `CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED`.
    pub discards: bool,
}

impl Work for Migrate {
    fn run(&self, origin: &Origin) -> Vec<Touch> {
        self.places.iter().for_each(|place| check_not_freed(&place.view, origin));
        let discard = |place: &Place| {
            place.rows().for_each(|row| place.view.storage.allocation.mark_undefined(row));
            place.view.touch(AccessKind::Write, place.rect.ranges())
        };
        if self.discards { self.places.iter().map(discard).collect() } else { Vec::new() }
    }

    fn may_write(&self, _: &Range<usize>) -> bool {
        false
    }

    fn uses_program_memory(&self) -> bool {
        false
    }
}
