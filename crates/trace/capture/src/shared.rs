//! Numbers in a file that several processes map. They are current however a process ends.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::atomic::AtomicU64;

use memmap2::{MmapOptions, MmapRaw};

pub struct SharedWords {
    path: PathBuf,
    map: MmapRaw,
}

impl SharedWords {
    /// Makes a file of `count` zeros, which stays locked for as long as this process keeps the value.
    pub fn create(path: &Path, count: usize) -> io::Result<Self> {
        let mut file = OpenOptions::new().read(true).write(true).create_new(true).open(path)?;
        // A store to a hole in the file would raise SIGBUS on a full disk.
        file.write_all(&vec![0; count * size_of::<u64>()])?;
        // The mapping keeps the lock after the descriptor is closed. Some file systems have no locks.
        let _ = file.try_lock();
        Self::map(path, &file, count)
    }

    pub fn open(path: &Path, count: usize) -> io::Result<Self> {
        let file = OpenOptions::new().read(true).write(true).open(path)?;
        if file.metadata()?.len() != (count * size_of::<u64>()) as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Self::map(path, &file, count)
    }

    fn map(path: &Path, file: &File, count: usize) -> io::Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            map: MmapOptions::new().len(count * size_of::<u64>()).map_raw(file)?,
        })
    }

    /// Whether the process that made the file is known to have ended.
    pub fn has_lost_its_creator(&self) -> bool {
        match File::open(&self.path) {
            Ok(file) => {
                !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock | TryLockError::Error(_)))
            }
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }
}

impl Deref for SharedWords {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned and lives as long as `self`, and every access to it is atomic.
        unsafe { slice::from_raw_parts(self.map.as_ptr().cast(), self.map.len() / size_of::<u64>()) }
    }
}
