//! Kernels and their arguments.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Weak};

use clscope_builtins::image::{self, ImageDesc};
use rustc_hash::FxHashMap;

use super::context::object;
use super::mem::Mem;
use super::program::Program;
use super::registry::{Header, Object, Retained};
use super::sampler::Sampler;
use crate::call_site::CallSite;
use crate::executable::Executable;
use crate::label::{Kind, Label};
use crate::memory::{Declared, svm};
use crate::process;
use crate::refusals::{self, KernelKey};
use crate::sync::Mutex;

/// An object as an argument. A kernel does not retain it, so it may be gone by the launch.
pub struct WeakArg<T> {
    object: Weak<T>,
    /// Its name, size and call sites.
    pub label: Arc<Label>,
}

impl<T: Object> WeakArg<T> {
    /// Refers to `object`.
    pub fn new(object: &Arc<T>) -> Self {
        Self { object: Arc::downgrade(object), label: object.label().clone() }
    }

    /// The object, unless the program has released it.
    pub fn get(&self) -> Option<Arc<T>> {
        self.object.upgrade().filter(|object| object.header().is_valid())
    }
}

impl<T> Clone for WeakArg<T> {
    fn clone(&self) -> Self {
        Self { object: self.object.clone(), label: self.label.clone() }
    }
}

/// The value of an argument.
#[derive(Clone)]
pub enum Arg {
    /// A scalar, vector or struct, and the call that set it.
    Bytes(Vec<u8>, CallSite),
    /// A null pointer.
    Null,
    /// A buffer, or an image and its shape.
    Mem(WeakArg<Mem>, Option<ImageDesc>),
    /// An address in an SVM block.
    Svm(svm::Block, usize),
    /// An address that is in no memory which the device can reach.
    Unreachable(usize),
    /// So many bytes of local memory.
    Local(usize),
    /// A sampler and its modes.
    Sampler(WeakArg<Sampler>, image::Sampler),
}

/// Numbers the launches of all the kernels of one name in the process.
fn launch_counter(name: &str) -> Arc<AtomicU64> {
    static COUNTERS: LazyLock<Mutex<FxHashMap<String, Arc<AtomicU64>>>> = LazyLock::new(Mutex::default);
    COUNTERS.lock().entry(name.to_owned()).or_default().clone()
}

/// A `cl_kernel`.
pub struct Kernel {
    header: Header,
    /// The program that it is from.
    pub program: Retained<Program>,
    /// That program's code.
    pub executable: Arc<Executable>,
    /// Its position among the program's kernels.
    pub index: usize,
    /// Its name.
    pub name: Arc<str>,
    /// That name as messages give it.
    pub display_name: String,
    /// Whether `--kernel` lets its launches be checked.
    pub is_checked: bool,
    launches: Arc<AtomicU64>,
    /// What stands for it if the device refuses it.
    pub key: KernelKey,
    /// One for each parameter; `None` until it is set.
    pub arguments: Mutex<Vec<Option<Arg>>>,
    /// The keys of the SVM blocks that `clSetKernelExecInfo` has named.
    pub declared_svm: Mutex<Option<Arc<Declared>>>,
}
object!(Kernel, Kernel, _cl_kernel, |kernel| kernel.program.context());

impl Kernel {
    /// The kernel at `index` in the program's executable, with no argument set.
    pub fn new(program: Arc<Program>, executable: Arc<Executable>, index: usize) -> Arc<Self> {
        program.kernel_count.fetch_add(1, Ordering::Relaxed);
        let declared = &executable.loaded.module().kernels[index];
        Arc::new(Self {
            header: Header::new(Kind::Kernel),
            program: Retained::new(program),
            name: declared.name.as_str().into(),
            display_name: clscope_names::display_name(&declared.name).into_owned(),
            is_checked: process::settings().checks_kernel(&declared.name),
            launches: launch_counter(&declared.name),
            key: refusals::kernel_created(executable.tuning_invariant, &declared.name),
            arguments: Mutex::new(vec![None; declared.parameters.len()]),
            declared_svm: Mutex::default(),
            executable,
            index,
        })
    }

    /// Counts a launch, and returns its number, from 1.
    pub fn count_launch(&self) -> u64 {
        self.launches.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// What the source says of it.
    pub fn declared(&self) -> &clscope_ir::Kernel {
        &self.executable.loaded.module().kernels[self.index]
    }

    /// The bytes of local memory that it needs with `arguments`.
    pub fn local_memory(&self, arguments: &[Option<Arg>]) -> u64 {
        arguments.iter().fold(self.declared().local_size, |total, argument| match argument {
            Some(Arg::Local(size)) => total.saturating_add(*size as u64),
            _ => total,
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.kernel_count.fetch_sub(1, Ordering::Relaxed);
    }
}
