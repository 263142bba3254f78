//! The part of some storage that one object covers.

use std::ops::Range;
use std::sync::Arc;

use clscope_findings::AccessKind;

use super::mappings::Mapping;
use super::storage::Storage;
use crate::label::Label;
use crate::order::{AccessedObject, MemoryUse, Usage, Users};
use crate::region::Ranges;

/// The part of some storage that one object covers.
#[derive(Clone)]
pub struct View {
    /// The memory.
    pub storage: Arc<Storage>,
    /// The object's addresses.
    pub addresses: Range<usize>,
    /// The object.
    pub label: Arc<Label>,
    /// The commands that have used the object.
    pub users: Arc<Users>,
}

impl View {
    /// The `addresses` of `storage`, as the object `label`.
    pub fn new(storage: Arc<Storage>, addresses: Range<usize>, label: Arc<Label>) -> Self {
        Self { storage, addresses, label, users: Arc::default() }
    }

    /// The object's offsets into the allocation.
    pub fn window(&self) -> Range<usize> {
        self.storage.offsets(&self.addresses)
    }

    /// The object's size, or the smaller one that a pool has given it.
    pub fn usable_size(&self) -> usize {
        self.storage.renewals.size_of(&self.label).unwrap_or(self.addresses.len())
    }

    /// What a finding says of an object that a pool has made smaller.
    pub fn pool_note(&self) -> Option<String> {
        let (size, label) = (self.storage.renewals.size_of(&self.label)?, &self.label);
        Some(format!("a pool has handed out only {size} of the {} bytes of {label}", label.size()))
    }

    /// Whether the program has released the object or asked to free it.
    ///
    /// SVM is freed later, by a command. A call must ask this and not [`Storage::is_freed`], or its outcome would
    /// depend on how far the device has got.
    pub fn is_given_up(&self) -> bool {
        self.label.released.get().is_some()
    }

    /// An access to these addresses through the object.
    pub fn memory_use(&self, kind: AccessKind, ranges: Ranges) -> MemoryUse {
        // A use of freed SVM has been reported as such, and need not also race with the freeing.
        let ranges = if self.storage.is_freed() { Ranges::default() } else { ranges };
        let object = AccessedObject {
            label: Some(self.label.clone()),
            addresses: self.addresses.clone(),
            is_svm: self.storage.is_svm(),
        };
        MemoryUse { object, owner: self.storage.owner(), usage: Usage::Exact(kind), ranges }
    }

    /// Ends the open mapping of this object for which the program was given `pointer`.
    pub fn close_mapping(&self, pointer: usize) -> Option<Arc<Mapping>> {
        self.storage.mappings.lock().close(&self.label, pointer)
    }

    /// All the object's addresses.
    pub fn whole(&self) -> Ranges {
        self.addresses.clone().into()
    }
}
