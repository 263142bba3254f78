//! The scalar form of a loop as machine code, which Cranelift makes once the loop has run for long.
//!
//! Interpreting a step costs about ten times as much as the step itself. The machine code does exactly what the
//! interpreter of [`ScalarLoop`] does, and stops at the same steps. Only the payload of a NaN that is computed
//! from two NaNs can differ, as it can between the scalar and the vector form.

mod operations;
mod steps;

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use parking_lot::Mutex;

use self::steps::{Answer, Entry, LoadFunction, STOPPED};
use super::scalar_loop::{ScalarLoop, Stretch, Values};
use crate::prepare::opcode::Opcode;

/// A loop is compiled after so many interpreted iterations, which take about as long as compiling it.
const ITERATIONS_BEFORE_COMPILING: u32 = 20_000;

/// A loop's scalar form, and its machine code once that is worth making.
pub(crate) struct TieredLoop {
    // The machine code points to the operations of the steps, so it comes first and is dropped first.
    native: OnceLock<Option<NativeLoop>>,
    scalar: ScalarLoop,
    iterations: AtomicU32,
}

impl TieredLoop {
    pub fn new(scalar: ScalarLoop) -> Self {
        Self { native: OnceLock::new(), scalar, iterations: AtomicU32::new(0) }
    }

    pub fn scalar(&self) -> &ScalarLoop {
        &self.scalar
    }

    pub fn native(&self) -> Option<&NativeLoop> {
        self.native.get()?.as_ref()
    }

    /// Counts interpreted iterations, and compiles the loop if they are now many. It stays interpreted where the system
    /// forbids executable memory.
    pub fn note_interpreted(&self, iterations: u32, opcodes: &[Opcode]) {
        if self.native.get().is_none()
            && self.iterations.fetch_add(iterations, Ordering::Relaxed) >= ITERATIONS_BEFORE_COMPILING
        {
            self.native.get_or_init(|| NativeLoop::compile(&self.scalar, opcodes));
        }
    }
}

pub(crate) struct NativeLoop {
    entry: Entry,
    _memory: CodeMemory,
}

impl NativeLoop {
    fn compile(scalar: &ScalarLoop, opcodes: &[Opcode]) -> Option<Self> {
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        let flags = [("opt_level", "speed"), ("enable_verifier", verifies)];
        let builder = JITBuilder::with_flags(&flags, cranelift_module::default_libcall_names()).ok()?;
        let mut memory = CodeMemory(Mutex::new(Some(JITModule::new(builder))));
        let module = memory.0.get_mut().as_mut()?;
        let mut context = module.make_context();
        steps::translate(scalar, opcodes, &mut context.func, module.target_config());
        let function = module.declare_anonymous_function(&context.func.signature).ok()?;
        module.define_function(function, &mut context).ok()?;
        module.finalize_definitions().ok()?;
        // SAFETY: `translate` has given the function this signature.
        let entry =
            unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(function)) };
        Some(Self { entry, _memory: memory })
    }

    /// Runs the loop over at most so many back edges. If it meets a step that it cannot take, the error is the number
    /// of back edges taken before that. `load` takes a pointer's tag and address, a size and an alignment.
    #[inline]
    pub fn run<F>(&self, values: &mut Values, most: u32, load: &mut F) -> Result<Stretch, u32>
    where
        F: FnMut(u64, u64, (usize, u32)) -> Option<u64>,
    {
        unsafe extern "C" fn call<F>(
            load: *mut c_void,
            tag: u64,
            address: u64,
            size: u64,
            align: u64,
        ) -> Answer
        where
            F: FnMut(u64, u64, (usize, u32)) -> Option<u64>,
        {
            // SAFETY: the machine code passes on the pointer that it was given below.
            let load = unsafe { &mut *load.cast::<F>() };
            Answer::of(|| load(tag, address, (size as usize, align as u32)))
        }
        let function: LoadFunction = call::<F>;
        // SAFETY: the code touches only the values, whose positions are bytes, and the operations of its own loop.
        let ending =
            unsafe { (self.entry)(values.as_mut_ptr(), most.into(), function, (&raw mut *load).cast()) };
        match ((ending >> 32) as u32, ending as u32) {
            (STOPPED, back_edges) => Err(back_edges),
            (next, back_edges) => Ok(Stretch { next, back_edges }),
        }
    }
}

/// Frees the machine code when it is dropped. The lock only lets threads share it.
struct CodeMemory(Mutex<Option<JITModule>>);

impl Drop for CodeMemory {
    fn drop(&mut self) {
        if let Some(module) = self.0.get_mut().take() {
            // SAFETY: the only pointer to the code is dropped with this.
            unsafe { module.free_memory() };
        }
    }
}
