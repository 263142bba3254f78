//! A launch's arguments, and how the engine sees them.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use clscope_builtins::image::ImageDesc;
use clscope_engine::{self as engine, Allocation, Argument, Binding};
use clscope_findings::ObjectKind;

use crate::memory::{MemFlags, View, svm};
use crate::objects::Mem;

/// An argument as it was when the launch was enqueued.
pub enum Operand {
    /// One that refers to no global memory.
    Plain(Argument),
    /// A buffer or an image.
    Mem(Arc<Mem>),
    /// Blank memory in place of a released object.
    Placeholder(View, Option<ImageDesc>),
    /// An address in an SVM block.
    Svm(svm::Block, usize),
    /// An address that is not null, and is in no memory which the device can reach.
    Unreachable(usize),
}

impl Operand {
    /// The memory that it refers to.
    pub(super) fn view(&self) -> Option<&View> {
        match self {
            Self::Plain(_) | Self::Unreachable(_) => None,
            Self::Mem(mem) => Some(&mem.view),
            Self::Placeholder(view, _) | Self::Svm(svm::Block { view, .. }, _) => Some(view),
        }
    }

    /// The address that it points to, if it is an SVM pointer.
    pub(super) fn address(&self) -> Option<usize> {
        if let Self::Svm(_, address) = self { Some(*address) } else { None }
    }

    /// The argument as the engine takes it.
    pub(super) fn bind(&self) -> Argument {
        let (view, flags, image) = match self {
            Self::Plain(argument) => return argument.clone(),
            Self::Svm(block, address) => {
                return Argument::Pointer(
                    binding(&block.view, block.flags),
                    address - block.view.addresses.start,
                );
            }
            Self::Unreachable(address) => {
                let start =
                    NonNull::new(ptr::without_provenance_mut(*address)).expect("the address is not null");
                // SAFETY: it has no bytes, so every access is out of bounds and is not made.
                return Argument::Buffer(Binding::whole(unsafe { Allocation::over_host_memory(start, 0) }));
            }
            Self::Mem(mem) => (&mem.view, mem.flags, mem.image),
            Self::Placeholder(view, image) => (view, MemFlags(0), *image),
        };
        match image {
            Some(image) => Argument::Image(binding(view, flags), image),
            None => Argument::Buffer(binding(view, flags)),
        }
    }
}

/// The memory of `view` as the engine takes it.
pub(super) fn binding(view: &View, flags: MemFlags) -> Binding {
    let (storage, start) = (&view.storage, view.window().start);
    let mut mappings = Vec::new();
    for mapping in storage.mappings.lock().active.at(&view.addresses) {
        let rows = mapping.ranges.as_slice().iter().map(|range| storage.offsets(range));
        mappings.extend(rows.map(|range| engine::Mapping { range, for_writing: mapping.for_writing() }));
    }
    Binding {
        allocation: storage.allocation(),
        window: start..start + view.usable_size(),
        kind: view.label.memory.map_or(ObjectKind::Buffer, |(kind, _)| kind),
        access: flags.kernel_access(),
        mappings,
        released: storage.is_freed(),
        shared_with_host: storage.is_fine_grained(),
        id: Some(view.label.key()),
    }
}
