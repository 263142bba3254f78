//! The bytes of a memory object or an SVM block that a command names, and whether it may use them.

use std::ops::Range;
use std::sync::Arc;

use clscope_findings::{Access, AccessKind, Bounds, Detail, HostRole, Lifetime, Object, Space, Violation};

use crate::host_memory::ends_are_readable;
use crate::memory::{Mapping, View, ownership};
use crate::objects::Mem;
use crate::order::MemoryUse;
use crate::origin::Origin;
use crate::region::{Ranges, Rect};
use crate::report::Report;
use crate::tools::{self, MemoryEvent};

/// Whether the object's memory is there: the program may have freed its `host_ptr`.
pub fn has_host_ptr(view: &View) -> bool {
    !view.storage.is_lent() || ends_are_readable(&view.addresses)
}

/// Reports an object whose `host_ptr` the program has freed. Returns false then, since using it would crash.
pub fn check_host_ptr(view: &View, origin: &Origin) -> bool {
    let is_gone = !has_host_ptr(view);
    if is_gone {
        let object = Object { name: format!("host_ptr of {}", view.label), ..view.label.describe() };
        let detail = Detail::UseAfterFree { access: None, object, lifetime: Lifetime::Released };
        let note = "the memory given with CL_MEM_USE_HOST_PTR has been freed or is too short; the command was skipped";
        origin.report(detail).note(note.to_owned()).about(Some(&view.label)).send();
    }
    !is_gone
}

/// Reports SVM that has been freed, which is still safe to use.
pub fn check_not_freed(view: &View, origin: &Origin) {
    if view.storage.is_freed() {
        let lifetime = Lifetime::ReleasedHandle { function: origin.function.name().to_owned() };
        let detail = Detail::UseAfterFree { access: None, object: view.label.describe(), lifetime };
        origin.report(detail).about(Some(&view.label)).send();
    }
}

/// Rows of bytes in a memory object or in SVM.
#[derive(Clone)]
pub struct DeviceRows {
    /// The object's bytes.
    pub view: View,
    /// The addresses of the rows.
    pub rect: Rect,
    /// A memory object is deleted only after its commands.
    _object: Option<Arc<Mem>>,
}

impl DeviceRows {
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
        self.rows().for_each(|row| tools::memory(&self.view.storage.allocation(), event, row));
    }

    /// Whether the bytes are the program's own.
    pub fn is_program_memory(&self) -> bool {
        self.view.storage.is_lent()
    }

    /// Whether it is named by an SVM pointer, and not through a memory object.
    pub fn is_svm(&self) -> bool {
        self.view.label.memory.is_some_and(|(kind, _)| kind.is_named_by_address())
    }

    /// Checks an access by the command, and returns it.
    pub(super) fn access(&self, kind: AccessKind, origin: &Origin) -> MemoryUse {
        let ranges = self.rect.ranges();
        check_not_freed(&self.view, origin);
        // An SVM pointer is also a host pointer, so a transfer may use it while it is mapped.
        if !self.is_svm() {
            self.check_not_mapped(kind, &ranges, origin);
        }
        self.check_in_use(kind, origin);
        self.view.storage.note_use();
        if !kind.writes() {
            ownership::before_read(&self.view, &ranges, origin);
        }
        self.view.memory_use(kind, ranges)
    }

    /// Hears that the command has written the rows.
    pub(super) fn written(&self) {
        ownership::after_write(&self.view, &self.rect.hull());
        self.announce(MemoryEvent::Written);
    }

    /// Reports rows that run past the size that a pool has given to the object.
    ///
    /// A command on the whole object is fair, since it has its size from `CL_MEM_SIZE`.
    pub(super) fn check_in_use(&self, kind: AccessKind, origin: &Origin) {
        let (hull, view) = (self.rect.hull(), &self.view);
        let size = view.usable_size();
        if hull.end > view.addresses.start + size && hull != view.addresses {
            let (address, offset) = (hull.start as u64, (hull.start - view.addresses.start) as i64);
            let access = Access { kind, space: Space::Global, size: hull.len() as u64, address, offset };
            let object = Some(Object { size: size as u64, ..view.label.describe() });
            let report = origin.report(Detail::OutOfBounds { access, object, bounds: Bounds::Outside });
            view.pool_note().into_iter().fold(report, Report::note).about(Some(&view.label)).send();
        }
    }

    fn check_not_mapped(&self, kind: AccessKind, ranges: &Ranges, origin: &Origin) {
        let mappings = self.view.storage.mappings.lock();
        let forbidding = |addresses| {
            let read_only = mappings.active.read_only_at(addresses).take_while(|_| kind.writes());
            mappings.active.writable_at(addresses).chain(read_only)
        };
        let hull = ranges.hull();
        let with_shared = |mapping: &Arc<Mapping>| (mapping.clone(), mapping.ranges.first_overlap(ranges));
        let overlapping = forbidding(&hull).map(with_shared).find(|(_, shared)| shared.is_some());
        let Some((mapping, shared)) =
            overlapping.or_else(|| forbidding(&self.view.addresses).map(with_shared).next())
        else {
            return;
        };
        drop(mappings);
        let violation = Violation::Mapped { for_writing: mapping.for_writing(), overlaps: shared.is_some() };
        let bytes = shared.unwrap_or_else(|| self.rect.hull());
        let access = Access {
            kind,
            space: Space::Global,
            size: bytes.len() as u64,
            address: bytes.start as u64,
            offset: (bytes.start - self.view.addresses.start) as i64,
        };
        let detail = Detail::AccessViolation { access, object: self.view.label.describe(), violation };
        origin.report(detail).about(Some(&self.view.label)).site(HostRole::Mapped, &mapping.site).send();
    }
}
