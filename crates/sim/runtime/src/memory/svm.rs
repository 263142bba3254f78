//! Shared virtual memory and unified shared memory: the process's allocations, found by address.
//!
//! The addresses of a freed block are never given out again, so a use of it is caught however late it comes.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Weak};

use clscope_findings::{ObjectKind, UsmKind};

use super::flags::MemFlags;
use super::storage::{Sharing, Storage};
use super::view::View;
use super::{arena, ownership};
use crate::call_site::CallSite;
use crate::error::Result;
use crate::label::{Kind, Label};
use crate::sync::Mutex;

/// For how many freed blocks the name and call sites are kept. An older one is reported without them.
const NAMED_FREED_BLOCKS: usize = 1 << 14;

/// What an allocation of `cl_intel_unified_shared_memory` was asked to be.
#[derive(Clone, Copy)]
pub struct Usm {
    pub kind: UsmKind,
    /// `CL_MEM_ALLOC_FLAGS_INTEL`.
    pub flags: u64,
    /// Whether the call named the device.
    pub has_device: bool,
}

/// Which sort of block to allocate.
#[derive(Clone, Copy)]
pub enum Request {
    Svm(MemFlags),
    Usm(Usm),
}

/// What `clSVMAlloc` or one of the functions for USM returned.
#[derive(Clone)]
pub struct Block {
    /// Its bytes.
    pub view: View,
    /// Its flags.
    pub flags: MemFlags,
    /// Present if it is USM that has not been freed.
    pub usm: Option<Usm>,
    /// The context that it was allocated in, unless it has been freed.
    pub context: Option<Arc<Label>>,
}

/// What is left of a freed block.
struct Freed {
    label: Arc<Label>,
    /// It lives on while a kernel has it as an argument, or a command or a buffer uses it.
    storage: Weak<Storage>,
}

/// The blocks by their first address.
struct Table {
    live: BTreeMap<usize, Block>,
    freed: BTreeMap<usize, Freed>,
    /// The keys of `freed`, oldest first.
    freed_in_order: VecDeque<usize>,
}

static TABLE: Mutex<Table> =
    Mutex::new(Table { live: BTreeMap::new(), freed: BTreeMap::new(), freed_in_order: VecDeque::new() });

/// Allocates a block, and returns its address.
pub fn allocate(context: &Arc<Label>, request: Request, size: usize, alignment: usize) -> Result<usize> {
    let (kind, flags, usm, is_fine_grained) = match request {
        Request::Svm(flags) => {
            (ObjectKind::Svm, flags, None, flags.has(clscope_opencl::CL_MEM_SVM_FINE_GRAIN_BUFFER))
        }
        Request::Usm(usm) => (ObjectKind::Usm(usm.kind), MemFlags(0), Some(usm), usm.kind != UsmKind::Device),
    };
    let storage = match (is_fine_grained, usm) {
        (true, Some(_)) => Storage::usm_within_hosts_reach(size, alignment),
        (true, None) => Storage::svm(size, alignment, Sharing::Fine),
        (false, Some(_)) => Storage::device_usm(size, alignment),
        (false, None) => Storage::svm(size, alignment, Sharing::Coarse),
    }?;
    let address = storage.address();
    let label = Label::next(Kind::Svm, Some((kind, size)), CallSite::here());
    if !is_fine_grained {
        storage.residence.assign(&label);
    }
    let block = Block {
        view: View::new(storage, address..address + size, label),
        flags,
        usm,
        context: Some(context.clone()),
    };
    TABLE.lock().live.insert(address, block);
    Ok(address)
}

/// Frees a block.
pub fn free(view: &View) {
    ownership::before_free(view);
    view.storage.mark_freed();
    let (address, mut table) = (view.addresses.start, TABLE.lock());
    table.live.remove(&address);
    table.freed.insert(address, Freed { label: view.label.clone(), storage: Arc::downgrade(&view.storage) });
    table.freed_in_order.push_back(address);
    // Two for each new one, so that the table shrinks again after many blocks were kept for being in use.
    for _ in NAMED_FREED_BLOCKS..table.freed_in_order.len().min(NAMED_FREED_BLOCKS + 2) {
        let Some(oldest) = table.freed_in_order.pop_front() else { break };
        if table.freed.get(&oldest).is_some_and(|freed| freed.storage.strong_count() > 0) {
            table.freed_in_order.push_back(oldest);
        } else {
            table.freed.remove(&oldest);
        }
    }
}

/// The blocks that the program has not asked to free.
pub fn unfreed() -> Vec<View> {
    let table = TABLE.lock();
    let views = table.live.values().map(|block| &block.view);
    views.filter(|view| !view.is_given_up()).cloned().collect()
}

/// The block, perhaps a freed one, that `address` points into or just past.
pub fn find(address: usize) -> Option<Block> {
    let table = TABLE.lock();
    if let Some((_, block)) = table.live.range(..=address).next_back()
        && address <= block.view.addresses.end
    {
        return Some(block.clone());
    }
    let freed = table.freed.range(..=address).next_back();
    let named = freed.filter(|&(start, freed)| address <= start + freed.label.size());
    let named = named.map(|(&start, freed)| {
        (start..start + freed.label.size(), freed.label.clone(), freed.storage.upgrade())
    });
    drop(table);
    let remains = |addresses: Option<&Range<usize>>| {
        let span = arena::freed_around(address)?;
        let addresses = addresses.unwrap_or(&span.addresses).clone();
        let is_inside = span.addresses.start <= addresses.start && addresses.end <= span.addresses.end;
        is_inside.then(|| (Storage::freed(span, &addresses), addresses))
    };
    let view = match named {
        Some((addresses, label, Some(storage))) => View::new(storage, addresses, label),
        Some((addresses, label, None)) => View::new(remains(Some(&addresses))?.0, addresses, label),
        None => {
            let (storage, addresses) = remains(None)?;
            let label = Label::of_deleted(Kind::Svm, 0, Some((ObjectKind::Svm, addresses.len())));
            View::new(storage, addresses, label)
        }
    };
    Some(Block { view, flags: MemFlags(0), usm: None, context: None })
}
