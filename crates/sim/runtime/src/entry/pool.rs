//! The functions that `clscope.h` and the Python module look up for a program's own allocator.

use clscope_opencl as cl;

use super::failure::status_of;
use crate::api::pool;

#[unsafe(no_mangle)]
extern "C" fn clscope_simulator_buffer_is_new(buffer: cl::cl_mem, size: usize) {
    status_of("clscope_buffer_is_new", || pool::buffer_is_new(buffer.addr(), size));
}

#[unsafe(no_mangle)]
extern "C" fn clscope_simulator_region_is_new(buffer: cl::cl_mem, offset: usize, size: usize) {
    status_of("clscope_region_is_new", || pool::region_is_new(buffer.addr(), offset, size));
}

#[unsafe(no_mangle)]
extern "C" fn clscope_simulator_svm_is_new(pointer: usize, size: usize) {
    status_of("clscope_svm_is_new", || pool::svm_is_new(pointer, size));
}
