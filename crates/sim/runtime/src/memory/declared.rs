//! The allocations that a kernel may reach through pointers in memory, as `clSetKernelExecInfo` has declared them.

use clscope_findings::{ObjectKind, UsmKind};
use rustc_hash::FxHashSet;

use crate::label::Label;

/// Each list holds the keys of blocks, and is replaced as a whole by the next call that names it.
#[derive(Clone, Default)]
pub struct Declared {
    /// `CL_KERNEL_EXEC_INFO_SVM_PTRS`.
    pub svm: FxHashSet<u64>,
    /// `CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL`.
    pub usm: FxHashSet<u64>,
    /// The kinds of which every allocation may be reached.
    pub kinds: FxHashSet<UsmKind>,
}

impl Declared {
    /// Whether the kernel may reach this block.
    pub fn includes(&self, block: &Label) -> bool {
        matches!(block.memory, Some((ObjectKind::Usm(kind), _)) if self.kinds.contains(&kind))
            || self.svm.contains(&block.key())
            || self.usm.contains(&block.key())
    }
}
