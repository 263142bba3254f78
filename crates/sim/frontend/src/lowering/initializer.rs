//! Collects the first contents of a global or constant variable.

use clscope_ir::Initializer;

use crate::builder::{Result, unsupported};

/// How far into a variable its initializer may be other than zero.
pub(crate) const MAX_INITIALIZER_BYTES: u64 = 256 << 20;

/// Writes bytes at an offset in the variable.
pub(crate) fn put(initializer: &mut Initializer, at: u64, bytes: &[u8]) -> Result<()> {
    let end = at + bytes.len() as u64;
    check_total(end)?;
    let contents = &mut initializer.bytes;
    contents.resize(contents.len().max(end as usize), 0);
    contents[at as usize..end as usize].copy_from_slice(bytes);
    Ok(())
}

/// Checks the number of bytes that initializers have been given.
pub(crate) fn check_total(bytes: u64) -> Result<()> {
    if bytes > MAX_INITIALIZER_BYTES { unsupported("initializers of more than 256 MiB") } else { Ok(()) }
}
