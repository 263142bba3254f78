//! Runs a program many times for the cost of starting it once.
//!
//! Three quarters of the time that clang takes for a small kernel go into loading its libraries. So the
//! launcher starts one clang, which a preloaded library stops just before `main`. For each request, that
//! *server* forks a *worker*, which calls `main` with the request's arguments. A worker serves one request, so no run can
//! affect another.
//!
//! The server only saves time. Whenever [`run`] gives no answer, the caller starts the program itself.

mod client;
mod host;
mod protocol;
mod server;

pub use client::{Answer, run};
pub use host::Host;
pub use server::{Main, serve};
