//! The state behind each kind of handle. The specification's rules for using it are in [`crate::api`].

mod context;
pub mod device;
mod event;
mod kernel;
mod mem;
mod program;
mod queue;
pub mod registry;
mod sampler;
mod storage;
pub mod svm;

pub use self::context::{Context, ErrorCallback, require_same_context};
pub use self::event::Event;
pub use self::kernel::{Arg, Bound, Family, Kernel};
pub use self::mem::{Mem, MemFlags};
pub use self::program::{Build, Executable, Program, Source, compiler};
pub use self::queue::{Placement, Queue};
pub use self::sampler::Sampler;
pub use self::storage::{Mapping, Storage, View};

use crate::schedule;
use crate::sync::Mutex;

/// The program's destructor callbacks for an object. Dropping this calls them, latest first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    /// Adds one.
    pub fn push(&self, destructor: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(destructor));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let destructors = std::mem::take(&mut *self.0.lock());
        if !destructors.is_empty() {
            schedule::call_destructors(|| destructors.into_iter().rev().for_each(|destructor| destructor()));
        }
    }
}
