//! The bytes behind memory objects and SVM, and the parts of them that the host has mapped.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use clscope_engine::{Allocation, OutOfMemory};
use clscope_findings::AccessKind;
use clscope_opencl as cl;

use super::registry::Tag;
use crate::commands::Target;
use crate::error::{Error, Result};
use crate::host_memory::HostMemory;
use crate::observe::{self, MemoryEvent};
use crate::order::{Owner, Touch};
use crate::region::Ranges;
use crate::report::CallSite;
use crate::sync::Mutex;

/// A part of some storage that the program has asked to map.
pub struct Mapping {
    /// The object that it mapped.
    pub object: Arc<Tag>,
    /// The pointer that it was given.
    pub pointer: usize,
    /// The addresses that it may use.
    pub ranges: Ranges,
    /// Whether it may write them.
    pub for_writing: bool,
    /// The call.
    pub site: CallSite,
}

/// The mappings of some storage, which the program's calls and the device each see at their own time.
#[derive(Default)]
pub struct Mappings {
    /// From the enqueue of the map to the enqueue of the unmap.
    pub open: Vec<Arc<Mapping>>,
    /// From when the map runs to when the unmap does.
    pub active: Vec<Arc<Mapping>>,
}

/// One allocation, which a buffer shares with its sub-buffers and images.
pub struct Storage {
    /// The bytes and their definedness.
    pub allocation: Arc<Allocation>,
    /// Whose bytes they are.
    pub owner: Owner,
    /// Whether the host may use it without mapping it, even during a launch: fine-grained SVM.
    pub is_fine_grained: bool,
    /// What is mapped.
    pub mappings: Mutex<Mappings>,
    freed: AtomicBool,
}

impl Storage {
    /// New memory, which is undefined unless it is fine-grained.
    pub fn allocate(size: usize, alignment: usize, is_fine_grained: bool) -> Result<Arc<Self>> {
        static LAST_KEY: AtomicU64 = AtomicU64::new(0);
        let allocation = Allocation::owned(size, alignment, is_fine_grained).map_err(out_of_memory)?;
        let owner = Owner::Storage(LAST_KEY.fetch_add(1, Ordering::Relaxed));
        Ok(Self::new(allocation, owner, is_fine_grained))
    }

    /// The program's own memory, from the first byte of `memory` to the last.
    pub fn over(memory: HostMemory) -> Arc<Self> {
        let hull = memory.rect().hull();
        let start =
            NonNull::new(ptr::with_exposed_provenance_mut(hull.start)).expect("lent memory is not null");
        // SAFETY: with CL_MEM_USE_HOST_PTR the program answers for the memory while the object is in use.
        Self::new(unsafe { Allocation::over_host_memory(start, hull.len()) }, Owner::Program, false)
    }

    fn new(allocation: Arc<Allocation>, owner: Owner, is_fine_grained: bool) -> Arc<Self> {
        observe::memory(&allocation, MemoryEvent::Allocated, 0..allocation.size());
        Arc::new(Self {
            allocation,
            owner,
            is_fine_grained,
            mappings: Mutex::default(),
            freed: AtomicBool::new(false),
        })
    }

    /// The address of the first byte.
    pub fn address(&self) -> usize {
        self.allocation.as_ptr().expose_provenance()
    }

    /// `addresses` as offsets into the allocation.
    pub fn offsets(&self, addresses: &Range<usize>) -> Range<usize> {
        addresses.start - self.address()..addresses.end - self.address()
    }

    /// Counts the bytes of a writable mapping as defined, since what the host writes there cannot be seen.
    pub fn define_mapped(&self, mapping: &Mapping) {
        if mapping.for_writing {
            mapping
                .ranges
                .as_slice()
                .iter()
                .for_each(|range| self.allocation.mark_defined(self.offsets(range)));
        }
    }

    /// Whether it is SVM that has been freed, and is only kept to catch its use.
    pub fn is_freed(&self) -> bool {
        self.freed.load(Ordering::Relaxed)
    }

    pub(super) fn mark_freed(&self) {
        self.freed.store(true, Ordering::Relaxed);
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        observe::memory(&self.allocation, MemoryEvent::Released, 0..self.allocation.size());
    }
}

fn out_of_memory(error: OutOfMemory) -> Error {
    Error::new(cl::CL_MEM_OBJECT_ALLOCATION_FAILURE, error.to_string())
}

/// The part of some storage that one object covers.
#[derive(Clone)]
pub struct View {
    /// The memory.
    pub storage: Arc<Storage>,
    /// The object's addresses.
    pub addresses: Range<usize>,
    /// The object.
    pub tag: Arc<Tag>,
}

impl View {
    /// The object's offsets into the allocation.
    pub fn window(&self) -> Range<usize> {
        self.storage.offsets(&self.addresses)
    }

    /// An access to these addresses through the object.
    pub fn touch(&self, kind: AccessKind, ranges: Ranges) -> Touch {
        // A use of freed SVM has been reported as such, and need not also race with the freeing.
        let ranges = if self.storage.is_freed() { Ranges::default() } else { ranges };
        let object = Target { tag: Some(self.tag.clone()), addresses: self.addresses.clone() };
        Touch { object, owner: self.storage.owner, kind, ranges }
    }

    /// The mappings that are in effect on any of the object's bytes, through whichever object.
    pub fn active_mappings(&self) -> Vec<Arc<Mapping>> {
        let mappings = self.storage.mappings.lock();
        let touches_view = |mapping: &&Arc<Mapping>| mapping.ranges.first_overlap(&self.whole()).is_some();
        mappings.active.iter().filter(touches_view).cloned().collect()
    }

    /// Ends the open mapping of this object for which the program was given `pointer`.
    pub fn close_mapping(&self, pointer: usize) -> Option<Arc<Mapping>> {
        let open = &mut self.storage.mappings.lock().open;
        let index = open.iter().rposition(|mapping| self.owns(mapping) && mapping.pointer == pointer)?;
        Some(open.remove(index))
    }

    /// Whether `mapping` was made through this object.
    pub fn owns(&self, mapping: &Mapping) -> bool {
        Arc::ptr_eq(&mapping.object, &self.tag)
    }

    /// All the object's addresses.
    pub fn whole(&self) -> Ranges {
        std::iter::once(self.addresses.clone()).collect()
    }
}
