//! Reads, writes, copies and fills, of buffers, images and SVM alike.
//!
//! Definedness goes with the bytes from one allocation to another, and whatever the host supplies is defined.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use clscope_findings::{Access, AccessKind, Bounds, Detail, Lifetime, Space};
use smallvec::smallvec;

use super::read_back;
use super::rows::{DeviceRows, check_host_ptr, check_not_freed};
use crate::host_memory::{HostMemory, ends_are_readable};
use crate::memory::{View, ownership};
use crate::order::{AccessedObject, MemoryUse, Owner, Usage};
use crate::origin::Origin;
use crate::region::Rect;
use crate::sanitizer::Lifted;
use crate::schedule::{Addresses, Execution, Needs, Views, Work};
use crate::tools::MemoryEvent;
use crate::{host_rules, process, withheld};

/// The most bytes in all [`Backup`]s. A write without one reads the program's own memory at exit too.
const MAX_BACKED_UP: usize = 256 << 20;

static BACKED_UP: AtomicUsize = AtomicUsize::new(0);

/// The source of a write as it was at the enqueue.
struct Backup(Vec<u8>);

impl Backup {
    fn of(source: HostMemory) -> Option<Self> {
        let _lifted = Lifted::new(source.rect().hull());
        let has_room =
            BACKED_UP.load(Ordering::Relaxed).saturating_add(source.rect().size()) <= MAX_BACKED_UP;
        let bytes = (has_room && source.is_readable()).then(|| source.to_vec())??;
        BACKED_UP.fetch_add(bytes.len(), Ordering::Relaxed);
        Some(Self(bytes))
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        BACKED_UP.fetch_sub(self.0.len(), Ordering::Relaxed);
    }
}

/// Whether the program waits inside the enqueue, and so cannot take its memory back before the command has run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocking {
    No,
    Yes,
}

/// The source or the destination of a copy.
pub enum Side {
    /// Device memory.
    Device(DeviceRows),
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

    fn access(&self, kind: AccessKind, origin: &Origin) -> MemoryUse {
        match self {
            Self::Device(place) => place.access(kind, origin),
            Self::Host(memory) => {
                let object = AccessedObject::host(memory.rect().hull());
                MemoryUse {
                    object,
                    owner: Owner::Program,
                    usage: Usage::Exact(kind),
                    ranges: memory.rect().ranges(),
                }
            }
        }
    }

    fn view(&self) -> Option<&View> {
        if let Self::Device(place) = self { Some(&place.view) } else { None }
    }

    /// How far its bytes lie from its addresses, which they do if commands work on a copy of the program's memory.
    fn shift(&self) -> usize {
        let cached = self.view().map(|view| &view.storage).filter(|storage| storage.is_cached());
        cached.map_or(0, |storage| {
            storage.allocation().as_ptr().expose_provenance().wrapping_sub(storage.address())
        })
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
    from: Side,
    to: Side,
    blocking: Blocking,
    backup: OnceLock<Backup>,
}

impl Copy {
    /// A copy of the bytes of `from`.
    pub fn new(from: Side, to: Side, blocking: Blocking) -> Self {
        Self { from, to, blocking, backup: OnceLock::new() }
    }

    /// Reports a side that is not there, where a driver would crash.
    fn has_memory(&self, side: &Side, kind: AccessKind, origin: &Origin) -> bool {
        let (addresses, function) = (side.rect().hull(), origin.function.name());
        let (detail, note) = match side {
            Side::Device(place) => return check_host_ptr(&place.view, origin),
            Side::Host(_) if self.blocking == Blocking::Yes && !ends_are_readable(&addresses) => {
                let (size, address) = (addresses.len() as u64, addresses.start as u64);
                let access = Access { kind, space: Space::Global, size, address, offset: 0 };
                let note = format!("the host memory given to {function} has been freed or is too short");
                (Detail::OutOfBounds { access, object: None, bounds: Bounds::Wild }, note)
            }
            Side::Host(memory) if self.blocking == Blocking::No && !memory.is_readable() => {
                let object = AccessedObject::host(addresses).describe();
                let note = format!("the program freed it before its non-blocking {function} had run");
                (Detail::UseAfterFree { access: None, object, lifetime: Lifetime::Released }, note)
            }
            Side::Host(_) => return true,
        };
        origin.report(detail).note(note).send();
        false
    }

    fn copy_rows(&self) {
        let rows = self.from.rect().rows().zip(self.to.rect().rows());
        if let (Some(from), Some(to)) = (self.from.view(), self.to.view()) {
            let (reader, writer) = (from.storage.allocation(), to.storage.allocation());
            for (source, destination) in rows {
                let (source, destination) = (from.storage.offsets(&source), to.storage.offsets(&destination));
                writer.copy_from(destination.start, &reader, source.start, source.len());
            }
            return;
        }
        let writer = self.to.view().map(|view| (view.storage.allocation(), &view.storage));
        let shifts = [&self.from, &self.to].map(Side::shift);
        let _lifted = Lifted::new(self.from.rect().hull());
        for (from, to) in rows {
            let source = ptr::with_exposed_provenance::<u8>(from.start.wrapping_add(shifts[0]));
            let destination = ptr::with_exposed_provenance_mut(to.start.wrapping_add(shifts[1]));
            // SAFETY: each row is either lent by the program or inside an allocation.
            unsafe { ptr::copy(source, destination, to.len()) };
            writer.iter().for_each(|(allocation, storage)| allocation.mark_defined(storage.offsets(&to)));
        }
    }

    /// Tells the checks and the observers of the copy that has been made.
    fn finish(&self) {
        if let Side::Device(from) = &self.from {
            from.announce(MemoryEvent::Read);
        }
        let Side::Device(to) = &self.to else { return };
        match &self.from {
            Side::Device(from) => {
                let records = from.view.storage.records.lock().clone();
                if let Some(records) = records {
                    *to.view.storage.records.lock() = Some(records.moved(from.rect.start, to.rect.start));
                }
            }
            Side::Host(from) => read_back::note_write(to, from.rect().start),
        }
        to.written();
    }

    /// Makes a copy to or from the program's memory without writing there. See [`withheld`].
    fn copy_withholding(&self) {
        let _lifted = Lifted::new(self.from.rect().hull());
        let (size, width) = (self.to.rect().size(), self.to.rect().extent[0]);
        let bytes = match &self.from {
            Side::Host(memory) => {
                self.backup.get().map_or_else(|| withheld::read(*memory), |backup| backup.0.clone())
            }
            Side::Device(place) => {
                let (mut bytes, allocation) = (vec![0; size], place.view.storage.allocation());
                place
                    .rows()
                    .zip(bytes.chunks_mut(width))
                    .for_each(|(row, into)| allocation.read(row.start, into));
                bytes
            }
        };
        match &self.to {
            Side::Host(memory) => withheld::write(*memory, bytes),
            Side::Device(place) => {
                let allocation = place.view.storage.allocation();
                place
                    .rows()
                    .zip(bytes.chunks(width))
                    .for_each(|(row, from)| allocation.write(row.start, from));
            }
        }
    }
}

impl Work for Copy {
    fn run(&self, &Execution { origin, withholds, .. }: &Execution<'_>) -> Vec<MemoryUse> {
        let sides = [(&self.from, AccessKind::Read), (&self.to, AccessKind::Write)];
        let is_needed = |side: &Side, kind: AccessKind| {
            !(withholds && side.view().is_none() && (kind.writes() || self.backup.get().is_some()))
        };
        if self.to.rect().size() == 0
            || sides.iter().any(|&(side, kind)| is_needed(side, kind) && !self.has_memory(side, kind, origin))
        {
            return Vec::new();
        }
        let is_first_use = self.from.view().is_some_and(|view| !view.storage.has_been_used());
        let uses = sides.iter().map(|&(side, kind)| side.access(kind, origin)).collect();
        if withholds && self.views().len() < 2 {
            self.copy_withholding();
        } else {
            self.copy_rows();
        }
        if let Side::Device(DeviceRows { view, rect, .. }) = &self.to {
            // Mapped SVM can be a destination, and the host may yet overwrite what came undefined.
            view.storage.define_if_fine_grained();
            let mappings = view.storage.mappings.lock();
            mappings.active.writable_at(&rect.hull()).for_each(|mapping| view.storage.define_mapped(mapping));
        }
        if let (Side::Device(from), Side::Host(to), false) = (&self.from, &self.to, withholds) {
            read_back::check(from, origin, is_first_use.then_some(to.rect().start));
            if to.rect().start == from.rect.start {
                ownership::after_fetch(&from.view, &from.rect.hull());
            }
        }
        self.finish();
        uses
    }

    fn views(&self) -> Views<'_> {
        self.from.view().into_iter().chain(self.to.view()).collect()
    }

    fn may_write(&self) -> Addresses {
        smallvec![self.to.rect().hull()]
    }

    fn needs(&self) -> Needs {
        Needs::memory_if(self.from.is_program_memory() || self.to.is_program_memory())
    }

    fn back_up_source(&self) {
        if let Side::Host(source) = self.from
            && let Some(backup) = Backup::of(source)
        {
            self.backup.get_or_init(|| backup);
        }
    }

    fn lent_destination(&self) -> Option<HostMemory> {
        let Side::Host(memory) = self.to else { return None };
        (self.blocking == Blocking::No && memory.rect().size() > 0 && host_rules::are_checked())
            .then_some(memory)
    }

    fn lent_source(&self) -> Option<HostMemory> {
        let source = match &self.from {
            Side::Host(memory) => *memory,
            // SAFETY: the program passed these addresses, in memory that it may write at any time.
            Side::Device(place) if place.is_svm() && place.view.storage.is_fine_grained() => unsafe {
                HostMemory::new(place.rect)
            },
            Side::Device(_) => return None,
        };
        (self.blocking == Blocking::No && source.rect().size() > 0).then_some(source)
    }
}

/// Repeats a pattern over each row.
pub struct Fill {
    /// The rows.
    pub place: DeviceRows,
    /// The pattern.
    pub pattern: Vec<u8>,
}

impl Work for Fill {
    fn run(&self, &Execution { origin, .. }: &Execution<'_>) -> Vec<MemoryUse> {
        if self.place.rect.size() == 0 || !check_host_ptr(&self.place.view, origin) {
            return Vec::new();
        }
        let memory_use = self.place.access(AccessKind::Write, origin);
        self.place.rows().for_each(|row| {
            self.place.view.storage.allocation().fill_on(process::threads(), row, &self.pattern)
        });
        self.place.written();
        vec![memory_use]
    }

    fn views(&self) -> Views<'_> {
        smallvec![&self.place.view]
    }

    fn may_write(&self) -> Addresses {
        smallvec![self.place.rect.hull()]
    }

    fn needs(&self) -> Needs {
        Needs::memory_if(self.place.is_program_memory())
    }
}

/// A migration. There is only one memory, so it has nothing to move.
pub struct Migrate {
    /// What is migrated.
    pub places: Vec<DeviceRows>,
    /// `CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED`.
    pub discards: bool,
}

impl Work for Migrate {
    fn run(&self, &Execution { origin, .. }: &Execution<'_>) -> Vec<MemoryUse> {
        self.places.iter().for_each(|place| check_not_freed(&place.view, origin));
        let discard = |place: &DeviceRows| {
            place.rows().for_each(|row| place.view.storage.allocation().mark_undefined(row));
            place.view.storage.define_if_fine_grained();
            place.view.memory_use(AccessKind::Write, place.rect.ranges())
        };
        if self.discards { self.places.iter().map(discard).collect() } else { Vec::new() }
    }

    fn views(&self) -> Views<'_> {
        self.places.iter().map(|place| &place.view).collect()
    }
}
