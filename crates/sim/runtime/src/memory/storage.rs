//! The bytes behind memory objects and SVM.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use clscope_engine::{Allocation, HostWrites, Junk, OutOfMemory};
use clscope_findings::HeldFinding;
use clscope_opencl as cl;

use super::arena::{self, Span};
use super::cache::Cache;
use super::exposure::Exposure;
use super::mappings::{Mapping, MappingSet, Mappings};
use super::pool::Renewals;
use super::records::Records;
use super::residence::Residence;
use super::snapshot::{Lifetime, Snapshot};
use super::unwritten::Unwritten;
use crate::error::{Error, Result};
use crate::host_memory::{HostMemory, ends_are_readable};
use crate::order::Owner;
use crate::region::{Ranges, Rect};
use crate::seal::{self, Seal};
use crate::sync::Mutex;
use crate::tools::{self, MemoryEvent};
use crate::{host_rules, process, sanitizer, withheld};

/// How the program can reach some storage, other than through commands.
#[derive(Clone, Copy)]
pub enum Sharing {
    /// Through a mapping: the storage of a buffer or an image.
    Mapped,
    /// It is the program's own memory: `CL_MEM_USE_HOST_PTR`.
    Lent(HostMemory),
    /// Through a mapping at its own address: coarse-grained SVM. Device USM is the same, but cannot be mapped.
    Coarse,
    /// At any time, even during a launch: fine-grained SVM, and host and shared USM.
    Fine,
}

/// Whether a block of SVM or USM has pages to itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pages {
    Shared,
    Sealed,
}

/// How many storages have been made over the program's own memory.
pub(super) static LENT: AtomicU64 = AtomicU64::new(0);

/// What the guards around the simulator's own memory hold, so that a stray zero shows too.
const GUARD_BYTE: u8 = 0xa5;

/// One allocation, which a buffer shares with its sub-buffers and images.
pub struct Storage {
    allocation: Arc<Allocation>,
    /// What stands for the program's memory while a command runs at exit.
    substitute: Mutex<Option<Cache>>,
    cache: Option<Cache>,
    /// How the program can reach it.
    pub sharing: Sharing,
    /// What is mapped.
    pub mappings: Mutex<Mappings>,
    /// Its place in the device's memory.
    pub residence: Residence,
    exposure: Mutex<Option<Box<Exposure>>>,
    is_exposed: AtomicBool,
    has_been_used: AtomicBool,
    /// Its rank among the storages over the program's own memory, from 1.
    pub(super) lent_id: u64,
    /// What a pool has said of it.
    pub renewals: Renewals,
    /// The records with padding that a kernel last stored in it.
    pub records: Mutex<Option<Records>>,
    /// For host and shared USM, the words that nothing may have written yet.
    unwritten: Mutex<Option<Unwritten>>,
    /// For device USM, what keeps the host from its pages.
    seal: Option<Seal>,
    /// Whether the host has been warned of reading bytes of it that nothing wrote.
    pub was_read_unwritten: AtomicBool,
    /// That warning while it can be taken back, and the address that the host read the bytes to.
    pub held_read_back: Mutex<Option<(usize, HeldFinding)>>,
    freed: AtomicBool,
    /// Whether the observers have been told of it.
    is_announced: bool,
    /// Keeps the addresses of SVM mapped.
    _span: Option<Span>,
}

fn pointer_to(address: usize) -> NonNull<u8> {
    NonNull::new(ptr::with_exposed_provenance_mut(address)).expect("storage is not at null")
}

impl Storage {
    /// New, undefined memory for a buffer or an image.
    pub fn allocate(size: usize) -> Result<Arc<Self>> {
        let allocation = Allocation::new(size).map_err(out_of_memory)?;
        Ok(Self::new(allocation, Sharing::Mapped, None).announced())
    }

    /// New SVM, which is undefined unless it is fine-grained.
    pub fn svm(size: usize, alignment: usize, sharing: Sharing) -> Result<Arc<Self>> {
        let host_writes =
            if matches!(sharing, Sharing::Fine) { HostWrites::Unseen } else { HostWrites::Seen };
        Self::in_arena(size, alignment, sharing, host_writes, Pages::Shared)
    }

    /// New device USM.
    pub fn device_usm(size: usize, alignment: usize) -> Result<Arc<Self>> {
        // The debugger and plugins read memory by themselves, and a sanitizer sees the host's reads anyway.
        let is_sealed = host_rules::are_checked()
            && !tools::touch_memory()
            && !sanitizer::is_present()
            && seal::has_room();
        let pages = if is_sealed { Pages::Sealed } else { Pages::Shared };
        Self::in_arena(size, alignment, Sharing::Coarse, HostWrites::Seen, pages)
    }

    fn in_arena(
        size: usize,
        alignment: usize,
        sharing: Sharing,
        host_writes: HostWrites,
        pages: Pages,
    ) -> Result<Arc<Self>> {
        let span = match (pages, seal::page_size()) {
            (Pages::Shared, _) => arena::allocate(size, alignment),
            (Pages::Sealed, page) => arena::allocate(size.next_multiple_of(page), alignment.max(page)),
        };
        let span = span.ok_or_else(|| out_of_memory(OutOfMemory(size)))?;
        let start = pointer_to(span.addresses.start);
        // SAFETY: the storage keeps the span, and every user of the allocation keeps the storage.
        let allocation = unsafe { Allocation::in_place(start, size, host_writes) };
        let addresses = span.addresses.clone();
        let mut storage = Self::new(allocation.map_err(out_of_memory)?, sharing, Some(span));
        // SAFETY: the storage keeps the span, gives out its bytes only by `allocation`, and breaks the seal when it goes.
        storage.seal = (pages == Pages::Sealed).then(|| unsafe { Seal::new(addresses) });
        let storage = storage.announced();
        storage.expose();
        if storage.is_exposed() {
            sanitizer::forbid(storage.extent());
        }
        Ok(storage)
    }

    /// New host or shared USM. See [`super::unwritten`].
    pub fn usm_within_hosts_reach(size: usize, alignment: usize) -> Result<Arc<Self>> {
        let storage = Self::in_arena(size, alignment, Sharing::Fine, HostWrites::Seen, Pages::Shared)?;
        if host_rules::are_checked() && process::settings().uninitialized {
            *storage.unwritten.lock() = Unwritten::new(&storage.allocation);
        }
        storage.define_if_fine_grained();
        Ok(storage)
    }

    /// Hears that a launch is about to use it.
    pub fn begin_launch(&self) {
        if self.is_fine_grained() {
            let mut unwritten = self.unwritten.lock();
            *unwritten = unwritten.take().and_then(|unwritten| unwritten.undefine(&self.allocation));
        }
    }

    /// Hears that the launch has ended.
    pub fn end_launch(&self) {
        self.allocation.unwatch();
        if self.is_fine_grained() {
            self.unwritten.lock().take_if(|unwritten| unwritten.is_all_written(&self.allocation));
        }
        self.define_if_fine_grained();
    }

    /// Counts all its bytes as defined if the host may set any of them at any time, unseen.
    pub fn define_if_fine_grained(&self) {
        if self.is_fine_grained() && !self.allocation.is_surely_defined(0, self.allocation.size()) {
            self.allocation.mark_defined(0..self.allocation.size());
        }
    }

    /// Something for a command to use in place of the freed SVM at `addresses`, which lie in `span`.
    pub fn freed(span: Span, addresses: &Range<usize>) -> Arc<Self> {
        assert!(span.addresses.start <= addresses.start && addresses.end <= span.addresses.end);
        // SAFETY: as in `svm`.
        let allocation =
            unsafe { Allocation::over_host_memory(pointer_to(addresses.start), addresses.len()) };
        let storage = Self::new(allocation, Sharing::Coarse, Some(span));
        storage.mark_freed();
        Arc::new(storage)
    }

    /// The memory of a program-scope variable, for a copy to or from it.
    pub fn of_variable(allocation: Arc<Allocation>) -> Arc<Self> {
        Arc::new(Self::new(allocation, Sharing::Mapped, None))
    }

    /// The program's own memory, which is one row.
    pub fn over(memory: HostMemory) -> Arc<Self> {
        let hull = memory.rect().hull();
        // SAFETY: with CL_MEM_USE_HOST_PTR the program answers for the memory while the object is in use.
        let allocation = unsafe { Allocation::over_host_memory(pointer_to(hull.start), hull.len()) };
        let mut storage = Self::new(allocation, Sharing::Lent(memory), None);
        if host_rules::are_checked() && ends_are_readable(&hull) {
            let _lifted = sanitizer::Lifted::new(hull.clone());
            storage.lent_id = LENT.fetch_add(1, Ordering::Relaxed) + 1;
            if process::settings().seed.is_some() && memory.is_readable() {
                storage.cache = Some(Cache::new(hull.start, &withheld::read(memory)));
            }
            // SAFETY: each command probes the ends of the object, or of the bytes that it names.
            let snapshot = unsafe { Snapshot::new(hull.clone(), Lifetime::Uncertain) };
            storage.start_exposure(Exposure::new(snapshot, hull));
        }
        storage.announced()
    }

    fn new(allocation: Arc<Allocation>, sharing: Sharing, span: Option<Span>) -> Self {
        Self {
            allocation,
            substitute: Mutex::default(),
            cache: None,
            sharing,
            mappings: Mutex::default(),
            residence: Residence::default(),
            exposure: Mutex::default(),
            is_exposed: AtomicBool::new(false),
            has_been_used: AtomicBool::new(false),
            lent_id: 0,
            renewals: Renewals::default(),
            records: Mutex::default(),
            unwritten: Mutex::default(),
            seal: None,
            was_read_unwritten: AtomicBool::new(false),
            held_read_back: Mutex::default(),
            freed: AtomicBool::new(false),
            is_announced: false,
            _span: span,
        }
    }

    fn announced(mut self) -> Arc<Self> {
        if !self.is_lent() {
            self.allocation.litter(Junk::new(process::settings().seed));
        }
        self.is_announced = true;
        tools::memory(&self.allocation, MemoryEvent::Allocated, 0..self.allocation.size());
        Arc::new(self)
    }

    /// The bytes and their definedness.
    pub fn allocation(&self) -> Arc<Allocation> {
        if let Some(seal) = &self.seal {
            return seal.open(&self.allocation);
        }
        let substitute =
            self.is_lent().then(|| self.substitute.lock().as_ref().map(|it| it.copy.clone())).flatten();
        substitute
            .unwrap_or_else(|| self.cache.as_ref().map_or(&self.allocation, |cache| &cache.copy).clone())
    }

    /// Whether it is device USM that has, or has had, a [seal].
    pub fn has_seal(&self) -> bool {
        self.seal.is_some()
    }

    /// Closes that, unless the bytes are in use.
    pub fn close_seal(&self) {
        self.seal.iter().for_each(|seal| seal.close(&self.allocation));
    }

    /// Lets the host use the bytes from now on. Its first use has been reported, and the rest would only repeat that.
    pub fn yield_to_host(&self) {
        self.break_seal();
        self.is_exposed.store(false, Ordering::Relaxed);
        self.allocation.mark_defined(0..self.allocation.size());
    }

    /// Whether a fault in its pages can be due to its seal.
    pub fn claims_fault(&self) -> bool {
        self.seal.as_ref().is_some_and(|seal| seal.claims_fault())
    }

    /// Opens its seal for good.
    pub fn break_seal(&self) {
        self.seal.iter().for_each(|seal| seal.break_open());
    }

    /// Whether it is the program's own memory.
    pub fn is_lent(&self) -> bool {
        matches!(self.sharing, Sharing::Lent(_))
    }

    /// Whether it is SVM.
    pub fn is_svm(&self) -> bool {
        matches!(self.sharing, Sharing::Coarse | Sharing::Fine)
    }

    /// Whether it is fine-grained SVM.
    pub fn is_fine_grained(&self) -> bool {
        matches!(self.sharing, Sharing::Fine)
    }

    /// Has commands work on a copy, if the bytes are the program's own. See [`withheld`].
    pub fn start_withholding(&self) {
        let Sharing::Lent(memory) = self.sharing else { return };
        // What becomes of the array once `main` has returned is no fault.
        self.is_exposed.store(false, Ordering::Relaxed);
        let mut substitute = self.substitute.lock();
        if substitute.is_none() && self.cache.is_none() && memory.is_readable() {
            *substitute = Some(Cache::new(self.address(), &withheld::read(memory)));
        }
    }

    /// Ends that, and withholds what was written to the copy.
    pub fn stop_withholding(&self) {
        if let (Sharing::Lent(memory), Some(substitute)) = (self.sharing, self.substitute.lock().take())
            && let Some(bytes) = substitute.news(0..self.allocation.size(), memory)
        {
            withheld::write(memory, bytes);
        }
    }

    /// Whether commands work on a copy of the program's memory. See [`super::cache`].
    pub fn is_cached(&self) -> bool {
        self.cache.is_some()
    }

    /// The cache, and each of `rows` as offsets and as the program's memory.
    fn cached_rows(&self, rows: &Ranges) -> impl Iterator<Item = (&Cache, Range<usize>, HostMemory)> {
        let rows = self.cache.iter().flat_map(|cache| rows.as_slice().iter().map(move |row| (cache, row)));
        // SAFETY: only storage over the program's memory has a cache, and `offsets` refuses rows before it.
        let array = |row: &Range<usize>| unsafe { HostMemory::new(Rect::line(row.start, row.len())) };
        rows.map(move |(cache, row)| (cache, self.offsets(row), array(row)))
            .filter(|(.., row)| row.is_readable())
    }

    /// Has `write` bring `rows` of the program's memory up to date, if commands work on a copy.
    pub fn fetch(&self, rows: &Ranges, write: impl Fn(HostMemory, Vec<u8>)) {
        for (cache, offsets, array) in self.cached_rows(rows) {
            cache.news(offsets, array).into_iter().for_each(|bytes| write(array, bytes));
        }
    }

    /// Brings `rows` of that copy up to date.
    pub fn store(&self, rows: &Ranges) {
        for (cache, offsets, array) in self.cached_rows(rows) {
            cache.copy.write(offsets.start, &withheld::read(array));
        }
    }

    /// The addresses that are watched for the host's stray writes: the storage's own, and its guards.
    pub fn extent(&self) -> Range<usize> {
        let (start, end) = (self.address(), self.address() + self.allocation.size());
        match self.sharing {
            Sharing::Mapped => start - Allocation::GUARD..end + Allocation::GUARD,
            Sharing::Coarse => start..end + arena::GAP,
            Sharing::Lent(_) | Sharing::Fine => start..end,
        }
    }

    /// Begins to watch the simulator's own memory, to which the host is getting a pointer.
    pub(super) fn expose(&self) {
        if self.is_exposed() || self.is_freed() || !host_rules::are_checked() {
            return;
        }
        let (extent, start) = (self.extent(), self.address());
        let reach = match self.sharing {
            Sharing::Mapped => start..start,
            Sharing::Coarse => extent.clone(),
            Sharing::Lent(_) | Sharing::Fine => return,
        };
        for guard in [extent.start..start, start + self.allocation.size()..extent.end] {
            // SAFETY: the guards are allocated with the storage, and nothing else has them.
            unsafe { pointer_to(guard.start).write_bytes(GUARD_BYTE, guard.len()) };
        }
        // SAFETY: the storage keeps its extent.
        self.start_exposure(Exposure::new(unsafe { Snapshot::new(extent, Lifetime::Certain) }, reach));
    }

    fn start_exposure(&self, mut exposure: Exposure) {
        exposure.record(&self.extent(), &self.mappings.lock().active);
        *self.exposure.lock() = Some(Box::new(exposure));
        self.is_exposed.store(true, Ordering::Relaxed);
    }

    /// Whether the host's writes to it are watched.
    pub fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Relaxed)
    }

    /// Shows `visit` the state of that watch, if there is one, and the active mappings.
    pub(super) fn with_exposure<T>(&self, visit: impl FnOnce(&mut Exposure, &MappingSet) -> T) -> Option<T> {
        let mut exposure = self.is_exposed().then(|| self.exposure.lock())?;
        let _open = self.seal.as_ref().map(|seal| seal.open(&self.allocation));
        Some(visit(exposure.as_mut()?, &self.mappings.lock().active))
    }

    /// Hears that a command other than a map or an unmap uses it.
    pub fn note_use(&self) {
        self.has_been_used.store(true, Ordering::Relaxed);
    }

    /// Whether one has.
    pub fn has_been_used(&self) -> bool {
        self.has_been_used.load(Ordering::Relaxed)
    }

    /// Carries out what a pool has said before the command with this id was enqueued.
    pub fn renew_before(&self, command: u64) {
        let _open = self.seal.as_ref().map(|seal| seal.open(&self.allocation));
        self.renewals.apply_before(command, &self.allocation);
    }

    /// Whose bytes its addresses name.
    pub(super) fn owner(&self) -> Owner {
        if self.is_lent() { Owner::Program } else { Owner::Device(Arc::downgrade(&self.allocation)) }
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
        if mapping.for_writing() {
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
        self.break_seal();
        self.freed.store(true, Ordering::Relaxed);
        self.is_exposed.store(false, Ordering::Relaxed);
        *self.exposure.lock() = None;
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.break_seal();
        sanitizer::allow(self.extent());
        if self.is_announced {
            tools::memory(&self.allocation, MemoryEvent::Released, 0..self.allocation.size());
        }
    }
}

fn out_of_memory(error: OutOfMemory) -> Error {
    let remedy = Some("check a smaller problem, or use a machine with more memory".to_owned());
    Error { remedy, ..Error::new(cl::CL_MEM_OBJECT_ALLOCATION_FAILURE, error.to_string()) }
}
