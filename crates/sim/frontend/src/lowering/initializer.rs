//! Collects the first contents of a global or constant variable.

use clscope_ir::Initializer;

use crate::builder::{Result, unsupported};

/// How far into a variable its initializer may be other than zero.
pub(crate) const MAX_INITIALIZER_BYTES: u64 = 256 << 20;

/// Writes bytes at an offset in the variable.
pub(crate) fn put(initializer: &mut Initializer, at: u64, bytes: &[u8]) -> Result<()> {
    let end = at + bytes.len() as u64;
    if end > MAX_INITIALIZER_BYTES {
        return unsupported("initializers of more than 256 MiB");
    }
    let contents = &mut initializer.bytes;
    contents.resize(contents.len().max(end as usize), 0);
    contents[at as usize..end as usize].copy_from_slice(bytes);
    Ok(())
}
