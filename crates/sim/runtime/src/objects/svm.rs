//! Shared virtual memory: the process's allocations, found by address.
//!
//! A freed allocation stays for a while, so that its address is not reused and a use of it can be caught.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use clscope_findings::ObjectKind;

use super::registry::{Kind, Tag};
use super::{MemFlags, Storage, View};
use crate::error::Result;
use crate::report::CallSite;
use crate::sync::Mutex;

const MAX_FREED_BLOCKS: usize = 64;
/// The latest block stays whatever its size, and does not count.
const MAX_FREED_BYTES: usize = 64 << 20;

/// What `clSVMAlloc` returned.
#[derive(Clone)]
pub struct Block {
    /// Its bytes.
    pub view: View,
    /// Its flags.
    pub flags: MemFlags,
}

struct Table {
    by_address: BTreeMap<usize, Block>,
    /// The freed blocks among those, oldest first.
    freed: VecDeque<Range<usize>>,
}

static TABLE: Mutex<Table> = Mutex::new(Table { by_address: BTreeMap::new(), freed: VecDeque::new() });

/// Allocates a block, and returns its address.
pub fn allocate(flags: MemFlags, size: usize, alignment: usize) -> Result<usize> {
    let storage =
        Storage::allocate(size, alignment, flags.has(clscope_opencl::CL_MEM_SVM_FINE_GRAIN_BUFFER))?;
    let address = storage.address();
    let tag = Tag::next(Kind::Svm, Some((ObjectKind::Svm, size)), CallSite::here());
    let block = Block { view: View { storage, addresses: address..address + size, tag }, flags };
    TABLE.lock().by_address.insert(address, block);
    Ok(address)
}

/// Frees a block.
pub fn free(view: &View) {
    view.storage.mark_freed();
    let mut table = TABLE.lock();
    table.freed.push_back(view.addresses.clone());
    while table.freed.len() > MAX_FREED_BLOCKS
        || table.freed.iter().rev().skip(1).map(Range::len).sum::<usize>() > MAX_FREED_BYTES
    {
        if let Some(oldest) = table.freed.pop_front() {
            table.by_address.remove(&oldest.start);
        }
    }
}

/// The block, perhaps a freed one, that `address` points into or just past.
pub fn find(address: usize) -> Option<Block> {
    let table = TABLE.lock();
    let (_, block) = table.by_address.range(..=address).next_back()?;
    (address <= block.view.addresses.end).then(|| block.clone())
}

/// Whether any block has one of these addresses.
pub fn overlaps(addresses: &Range<usize>) -> bool {
    let table = TABLE.lock();
    let last_before_end = table.by_address.range(..addresses.end).next_back();
    last_before_end.is_some_and(|(_, block)| block.view.addresses.end > addresses.start)
}

/// Every block, with the freed ones that are still kept.
pub fn all() -> Vec<Block> {
    TABLE.lock().by_address.values().cloned().collect()
}
