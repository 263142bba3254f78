//! `clSetKernelExecInfo`: which allocations a kernel reaches through pointers in memory.

use std::sync::Arc;

use clscope_findings::UsmKind;
use clscope_opencl::{self as cl, Function};
use rustc_hash::FxHashSet;

use super::svm_rows;
use crate::boundary::Bytes;
use crate::error::{Result, describe_token, fail, require};
use crate::memory::{Declared, svm};
use crate::objects::{InContext, Kernel};
use crate::process;

/// A kernel can reach allocations that are not named here too, but that is reported.
pub fn set(kernel: Arc<Kernel>, name: u32, size: usize, value: Bytes<'_>) -> Result<()> {
    require!(
        size == 0 || !value.is_null(),
        cl::CL_INVALID_VALUE,
        "param_value_size is {size}, but param_value is NULL"
    );
    let has_usm = process::device().has_usm();
    let allow = |kind| {
        let is_on = switch(size, value)?;
        change(&kernel, |declared| {
            _ = if is_on { declared.kinds.insert(kind) } else { declared.kinds.remove(&kind) }
        })
    };
    match name {
        cl::CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            let keys = blocks(&kernel, size, value)?;
            change(&kernel, |declared| declared.svm = keys)
        }
        cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL if has_usm => {
            let keys = blocks(&kernel, size, value)?;
            change(&kernel, |declared| declared.usm = keys)
        }
        cl::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL if has_usm => allow(UsmKind::Host),
        cl::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL if has_usm => allow(UsmKind::Device),
        cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL if has_usm => allow(UsmKind::Shared),
        cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            require!(
                !switch(size, value)?,
                cl::CL_INVALID_OPERATION,
                "the device has no fine-grained system SVM"
            );
            Ok(())
        }
        _ => fail!(
            cl::CL_INVALID_VALUE,
            "param_name is {}, which this call does not take",
            describe_token(name)
        ),
    }
}

/// Launches that have been enqueued keep what was declared then.
fn change(kernel: &Kernel, edit: impl FnOnce(&mut Declared)) -> Result<()> {
    edit(Arc::make_mut(kernel.declared_svm.lock().get_or_insert_default()));
    Ok(())
}

fn switch(size: usize, value: Bytes<'_>) -> Result<bool> {
    require!(
        size == size_of::<cl::cl_bool>(),
        cl::CL_INVALID_VALUE,
        "param_value_size is {size}, not that of a cl_bool"
    );
    Ok(value.cast::<cl::cl_bool>().at(0)? != cl::CL_FALSE)
}

/// The keys of the blocks that a list of pointers leads into.
fn blocks(kernel: &Arc<Kernel>, size: usize, value: Bytes<'_>) -> Result<FxHashSet<u64>> {
    require!(
        size.is_multiple_of(size_of::<usize>()),
        cl::CL_INVALID_VALUE,
        "param_value_size is {size}, not a whole number of pointers"
    );
    let pointers = value.cast::<usize>();
    let blocks = (0..size / size_of::<usize>()).filter_map(|index| svm::find(pointers.get(index)?));
    let keys = blocks.map(|block| {
        svm_rows::check_context(&block, kernel.context(), Function::clSetKernelExecInfo);
        block.view.label.key()
    });
    Ok(keys.collect())
}
