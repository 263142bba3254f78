//! Host call stacks and their symbols.
//!
//! [`capture`] takes return addresses, [`modules`] says which file each belongs to, and `Symbols` (behind the
//! feature `symbols`) turns them into functions, files and lines, in this process or later in another.
//!
//! Both may take the dynamic linker's lock, so they count as [`clscope_fork::busy`].

mod capture;
mod modules;
#[cfg(feature = "symbols")]
mod symbols;

pub use capture::capture;
pub use modules::{Module, generation, modules};
#[cfg(feature = "symbols")]
pub use symbols::{Frame, Symbols};
