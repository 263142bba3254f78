//! Counters in a file that every process of a run maps.
//!
//! An update is one atomic operation on shared memory. So it costs no system call, needs no lock that a
//! `fork` or a crash could leave held, and survives SIGKILL. The file has a fixed size.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use memmap2::{MmapMut, MmapRaw};

const SLOTS: usize = 1 << 17;
/// Keeps a lookup short when the table is nearly full.
const MAX_PROBES: usize = 256;

/// Totals of the whole run.
#[repr(C)]
pub(crate) struct Counters {
    pub processes: AtomicU64,
    pub launches_checked: AtomicU64,
    pub launches_skipped: AtomicU64,
    pub groups_skipped: AtomicU64,
    pub failed_builds: AtomicU64,
    /// Findings that asked to be printed, including those past `--max-errors`.
    pub printed: AtomicU64,
    /// Errors without a record: the table or the disk was full, or the process died first.
    pub unrecorded_errors: AtomicU64,
    /// The same for warnings.
    pub unrecorded_warnings: AtomicU64,
}

/// What is known about one key.
#[repr(C)]
pub(crate) struct Slot {
    /// 0 while the slot is free.
    key: AtomicU64,
    pub count: AtomicU64,
    pub suppressed: AtomicBool,
}

#[repr(C)]
struct Layout {
    counters: Counters,
    slots: [Slot; SLOTS],
}

/// The mapped file.
pub(crate) struct Tally(MmapRaw);

impl Tally {
    /// Gives an empty file its size. The blocks are reserved now, or a full disk would be a SIGBUS later.
    pub fn create(file: &File) -> io::Result<Self> {
        // SAFETY: the descriptor is open for as long as `file` is borrowed.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size_of::<Layout>() as libc::off_t) } {
            0 => Self::open(file),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }

    /// Maps a file that `create` prepared.
    pub fn open(file: &File) -> io::Result<Self> {
        let map = MmapRaw::map_raw(file)?;
        if map.len() != size_of::<Layout>() {
            return Err(io::Error::other("it belongs to another version of clscope"));
        }
        Ok(Self(map))
    }

    /// A tally that only this process sees.
    pub fn private() -> io::Result<Self> {
        Ok(Self(MmapMut::map_anon(size_of::<Layout>())?.into()))
    }

    fn layout(&self) -> &Layout {
        // SAFETY: the mapping is page-aligned, has the size of `Layout` and lives as long as `self`. It
        // started as zeros, which are valid, and every process changes it only through these atomics.
        unsafe { &*self.0.as_ptr().cast() }
    }

    pub fn counters(&self) -> &Counters {
        &self.layout().counters
    }

    /// The slot of `key`, and whether this call is the run's first to ask for it. `None` if there is no room.
    pub fn claim(&self, key: u64) -> Option<(&Slot, bool)> {
        let key = key.max(1);
        (0..MAX_PROBES).find_map(|probe| {
            let slot = &self.layout().slots[(key as usize).wrapping_add(probe) % SLOTS];
            match slot.key.compare_exchange(0, key, Relaxed, Relaxed) {
                Ok(_) => Some((slot, true)),
                Err(owner) => (owner == key).then_some((slot, false)),
            }
        })
    }
}
