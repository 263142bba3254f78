//! How calls reach the agent: as the loader's stand-in, as its layer, and through extension pointers.
//!
//! A call may pass through more than one. Only the first records it, since the thread is then inside a call.

mod extensions;
mod layer;
mod routes;
mod stand_in;

pub use extensions::look_up;
pub use routes::{Route, Target};
