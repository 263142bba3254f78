//! The library inside the traced program.

static SHIM: clscope_opencl::Dispatch = clscope_opencl::Dispatch::EMPTY;
clscope_loader::export_api!(SHIM);
