//! Judges a device's results by running the launch again, in the other ways that a device may run it.
//!
//! | Module | Its job |
//! |---|---|
//! | `case` | Keeps the launch with its inputs, chooses a sample of its groups, and runs it again |
//! | `stopwatch` | Measures the cost of the trials from which that sample is chosen |
//! | `judge` | The steps of a judgement, in order |
//! | `bytes`, `selection` | Compare memory as bytes, and choose those that need a closer look |
//! | `cells`, `layout`, `number` | Divide memory into values, and give each its type and its name |
//! | `arbitrary` | Finds the values that may be anything |
//! | `order` | Finds what stays the same in every order of the atomics |
//! | `rounding`, `ranges` | Find how far each value moves when permitted errors are injected |
//! | `group_size` | Finds the size of work-groups that a driver chose |
//! | `placement` | Tells whether a value depends on the addresses of the buffers |
//! | `worst` | Describes the worst values |
//! | `excerpt` | Finds a few work-groups that show a wrong value by themselves |
//!
//! `docs/internals/judging.md` gives the method and the reasons for it.

mod arbitrary;
mod bytes;
mod case;
mod cells;
mod excerpt;
mod group_size;
mod judge;
mod layout;
mod number;
mod order;
mod placement;
mod ranges;
mod rounding;
mod selection;
mod stopwatch;
mod worst;

pub use case::{Case, Memory};
pub use judge::judge;
