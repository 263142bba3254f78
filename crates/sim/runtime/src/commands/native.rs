//! Commands that run the program's own code, and the freeing of SVM, which may.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use clscope_findings::AccessKind;

use super::{Origin, Work};
use crate::objects::{Mem, View, svm};
use crate::order::Touch;

/// A call of a host function. What it does with its buffers cannot be seen, so it is never part of a race.
pub struct NativeKernel {
    /// The function.
    pub function: unsafe extern "C-unwind" fn(*mut c_void),
    /// Its arguments, with the buffers' addresses filled in.
    pub arguments: Vec<u8>,
    /// Those buffers.
    pub buffers: Vec<Arc<Mem>>,
}

impl Work for NativeKernel {
    fn run(&self, _: &Origin) -> Vec<Touch> {
        // The function may expect any alignment that `malloc` gives.
        let mut block = vec![0_u128; self.arguments.len().div_ceil(size_of::<u128>())];
        let pointer = if block.is_empty() { std::ptr::null_mut() } else { block.as_mut_ptr().cast::<u8>() };
        // SAFETY: the block has room for the arguments, and the program gave the function to be called so.
        unsafe {
            if !pointer.is_null() {
                pointer.copy_from_nonoverlapping(self.arguments.as_ptr(), self.arguments.len());
            }
            (self.function)(pointer.cast());
        }
        for buffer in &self.buffers {
            buffer.view.storage.allocation.mark_defined(buffer.view.window());
        }
        Vec::new()
    }

    fn may_write(&self, _: &Range<usize>) -> bool {
        true
    }

    fn uses_program_memory(&self) -> bool {
        true
    }

    fn announces_itself(&self) -> bool {
        true
    }
}

/// Frees SVM blocks, or has the program's function do so.
pub enum FreeSvm {
    /// The blocks. Freeing counts as a write, so that a command which may still use them is caught.
    Blocks(Vec<View>),
    /// A call of the program's function.
    Callback(Box<dyn Fn() + Send + Sync>),
}

impl Work for FreeSvm {
    fn run(&self, _: &Origin) -> Vec<Touch> {
        match self {
            Self::Blocks(views) => {
                let touches = views.iter().map(|view| view.touch(AccessKind::Write, view.whole())).collect();
                views.iter().for_each(svm::free);
                touches
            }
            Self::Callback(call) => {
                call();
                Vec::new()
            }
        }
    }

    fn may_write(&self, addresses: &Range<usize>) -> bool {
        match self {
            Self::Blocks(views) => {
                views.iter().any(|view| crate::region::overlap(&view.addresses, addresses))
            }
            Self::Callback(_) => true,
        }
    }

    fn uses_program_memory(&self) -> bool {
        matches!(self, Self::Callback(_))
    }

    fn announces_itself(&self) -> bool {
        matches!(self, Self::Callback(_))
    }
}
