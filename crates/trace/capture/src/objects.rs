//! Follows the calls that a launch depends on: builds, kernels' arguments, and the making and release of objects.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::slice;
use std::sync::Arc;

use clscope_handles::Handles;
use clscope_loader::info;
use clscope_opencl::{self as cl, Call, Class, Dispatch, Function, MAX_PARAMS, ObjectKind, Type};

use crate::allocations::{Allocation, Allocations, Hold, Kind};
use crate::ffi::{array, failed, lock, text};
use crate::program::{Program, Sources, fingerprint, working_folder};
use crate::reach;

const FROM_BINARY: &str = "its program was made from a binary, so there is no source to save. Turn off or empty the \
    program's cache of binaries";
const WITHOUT_SOURCE: &str =
    "its program is built into the device, so there is no source to save; build it from OpenCL C";

/// A call that has returned.
pub struct FinishedCall<'a> {
    pub function: Function,
    pub args: &'a [u64; MAX_PARAMS],
    pub result: u64,
    /// When it began and ended, on a clock that all threads share.
    pub began_ns: u64,
    pub ended_ns: u64,
}

/// What the program gave as a kernel's argument.
#[derive(Clone)]
pub enum Value {
    Bytes(Vec<u8>),
    /// A size and no value: local memory, or a null buffer.
    Size(u64),
    Memory(u64),
    Sampler(u64),
    Queue,
    Pointer(u64),
}

#[derive(Clone)]
pub struct Kernel {
    pub program: Arc<Program>,
    pub arguments: BTreeMap<u32, Value>,
    /// Addresses in SVM that it reaches through pointers in other memory.
    pub indirect: Vec<u64>,
    /// The same for USM, where an address need not be in an allocation.
    indirect_usm: Vec<u64>,
    /// The kinds of USM of which it may reach any allocation.
    indirect_kinds: HashSet<Kind>,
}

impl Kernel {
    /// Takes note of a call of `clSetKernelExecInfo`.
    fn declare(&mut self, name: u32, value: &[u8]) {
        let kind = match name {
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS => return self.indirect = reach::words(value).collect(),
            cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                return self.indirect_usm = reach::words(value).collect();
            }
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => Kind::HostUsm,
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => Kind::DeviceUsm,
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => Kind::SharedUsm,
            _ => return,
        };
        if value.iter().any(|&byte| byte != 0) {
            self.indirect_kinds.insert(kind);
        } else {
            self.indirect_kinds.remove(&kind);
        }
    }
}

/// A kernel as it stands at a launch.
pub struct Snapshot {
    pub kernel: Kernel,
    /// The block that each of its pointers leads into, where one does.
    pub allocations: HashMap<u64, Allocation>,
    /// The USM that it is declared to use, or that a value among its arguments points into.
    pub reached: Vec<Allocation>,
    /// The USM that it is allowed to use if a pointer in memory leads there.
    pub allowed: Vec<Allocation>,
    /// One for each of those.
    pub holds: Vec<Hold>,
}

enum Object {
    Program(Arc<Program>),
    Kernel(Kernel),
    Memory,
    Sampler,
    Queue,
}

#[derive(Default)]
pub struct Objects {
    live: Handles<Object>,
    pub allocations: Allocations,
    /// The sources of each binary that the program has asked for, since it may make a program from that.
    binaries: HashMap<u64, Sources>,
}

impl Objects {
    pub fn kernel(&mut self, handle: cl::cl_kernel) -> Option<&mut Kernel> {
        if let Object::Kernel(kernel) = &mut self.live.get_mut(handle as u64)?.value {
            Some(kernel)
        } else {
            None
        }
    }

    /// # Safety
    /// The kernel must be alive if it is known here.
    pub unsafe fn snapshot(&mut self, api: &Dispatch, handle: cl::cl_kernel) -> Result<Snapshot, String> {
        let kernel = self.kernel(handle).ok_or("the kernel has been released")?.clone();
        // SAFETY: the caller's promise, and `info` passes a buffer of the size that it states.
        let context =
            info::value(|n, v, r| unsafe { api.clGetKernelInfo(handle, cl::CL_KERNEL_CONTEXT, n, v, r) });
        let context: cl::cl_context = context.map_err(failed("clGetKernelInfo"))?;
        let mut pointers = kernel.indirect.clone();
        for (index, value) in &kernel.arguments {
            match value {
                Value::Pointer(address) => pointers.push(*address),
                Value::Memory(handle) | Value::Sampler(handle) if self.object(*handle).is_none() => {
                    return Err(format!(
                        "the program has released the object of argument {index}; keep it until the launch is enqueued"
                    ));
                }
                _ => {}
            }
        }
        let holder = |address| self.allocations.holder(address);
        let allocations =
            pointers.into_iter().filter_map(|address| Some((address, holder(address)?))).collect();
        let is_allowed = |allocation: &Allocation| {
            allocation.context == context as u64 && kernel.indirect_kinds.contains(&allocation.kind)
        };
        let in_values = kernel.arguments.values().flat_map(|value| match value {
            Value::Bytes(bytes) => reach::words(bytes),
            _ => reach::words(&[]),
        });
        let declared = kernel.indirect_usm.iter().copied().filter_map(holder);
        let reached = declared.chain(in_values.filter_map(holder).filter(is_allowed)).collect();
        let allowed = self.allocations.iter().take_while(|_| !kernel.indirect_kinds.is_empty());
        let (allowed, holds) = allowed.filter(|(allocation, _)| is_allowed(allocation)).cloned().unzip();
        Ok(Snapshot { kernel, allocations, reached, allowed, holds })
    }

    /// # Safety
    /// The driver must have accepted the call.
    pub unsafe fn observe(&mut self, api: &Dispatch, finished: &FinishedCall) {
        let FinishedCall { function, args: args @ [handle, ..], result, began_ns, ended_ns } = *finished;
        if function.is(Class::RETAIN) {
            self.live.retain(*handle);
        } else if function.is(Class::RELEASE)
            && self.live.release(*handle, began_ns).is_some_and(|entry| entry.references == 0)
        {
            self.live.remove(*handle);
        }
        // SAFETY: the driver has read or written all that is read here.
        unsafe {
            let call = Call::new(function, args);
            let object = match function.row().returns {
                Some(Type::Object(ObjectKind::Program)) => {
                    Some(Object::Program(Arc::new(self.new_program(call))))
                }
                Some(Type::Object(ObjectKind::Kernel)) => self.new_kernel(call).map(Object::Kernel),
                Some(Type::Object(ObjectKind::Memory)) => Some(Object::Memory),
                Some(Type::Object(ObjectKind::Sampler)) => Some(Object::Sampler),
                Some(Type::Object(ObjectKind::Queue)) => Some(Object::Queue),
                _ => None,
            };
            match object {
                Some(object) => self.live.insert(result, object, ended_ns),
                None if function.is(Class::SET_ARGUMENT) => self.set_argument(call),
                None => self.note_change(api, call, finished),
            }
        }
    }

    /// # Safety
    /// As for [`observe`](Self::observe).
    unsafe fn note_change(&mut self, api: &Dispatch, call: Call, finished: &FinishedCall) {
        // SAFETY: the driver has read or written all that is read here, and `info` passes buffers of the size
        // that it states.
        unsafe {
            match call {
                Call::clSetKernelExecInfo { kernel, param_name, param_value_size, param_value }
                | Call::clSetKernelExecInfoAMD { kernel, param_name, param_value_size, param_value } => {
                    if let Some(kernel) = self.kernel(kernel) {
                        kernel.declare(param_name, &array(param_value.cast(), param_value_size));
                    }
                }
                Call::clSetProgramSpecializationConstant { program, spec_id, spec_size, spec_value } => {
                    lock(&self.program(program).constants)
                        .insert(spec_id, array(spec_value.cast(), spec_size));
                }
                Call::clBuildProgram { program, options, .. } => {
                    self.program(program).note_build(&text(options), &[], working_folder(api, program));
                }
                Call::clCompileProgram {
                    program,
                    options,
                    num_input_headers,
                    input_headers,
                    header_include_names,
                    ..
                } => {
                    let count = num_input_headers as usize;
                    let names =
                        array(header_include_names.cast::<*mut _>(), count).into_iter().map(|it| text(it));
                    let headers = names.zip(array(input_headers, count));
                    let embedded: Vec<_> = headers
                        .filter_map(|(name, it)| Some((name, self.program(it).text.clone()?)))
                        .collect();
                    self.program(program).note_build(&text(options), &embedded, working_folder(api, program));
                }
                Call::clGetProgramInfo {
                    program, param_name: cl::CL_PROGRAM_BINARIES, param_value, ..
                } if !param_value.is_null() => {
                    let sizes: Vec<usize> = info::array(|n, v, r| {
                        api.clGetProgramInfo(program, cl::CL_PROGRAM_BINARY_SIZES, n, v, r)
                    })
                    .unwrap_or_default();
                    for (start, size) in
                        array(param_value.cast::<*mut u8>(), sizes.len()).into_iter().zip(sizes)
                    {
                        if !start.is_null() {
                            let binary = fingerprint(slice::from_raw_parts(start, size));
                            self.binaries.insert(binary, self.program(program).sources());
                        }
                    }
                }
                Call::clCreateKernelsInProgram { program, kernels, num_kernels_ret, .. }
                    if !kernels.is_null() =>
                {
                    let count = array(num_kernels_ret, 1).first().map_or_else(
                        || {
                            info::value(|n, v, r| {
                                api.clGetProgramInfo(program, cl::CL_PROGRAM_NUM_KERNELS, n, v, r)
                            })
                        },
                        |&count| Ok(count as usize),
                    );
                    for handle in array(kernels, count.unwrap_or(0)) {
                        self.live.insert(
                            handle as u64,
                            Object::Kernel(self.kernel_of(program)),
                            finished.ended_ns,
                        );
                    }
                }
                _ => self.allocations.observe(call, finished.result),
            }
        }
    }

    fn object(&self, handle: u64) -> Option<&Object> {
        self.live.get(handle).map(|entry| &entry.value)
    }

    fn program(&self, handle: cl::cl_program) -> Arc<Program> {
        match self.object(handle as u64) {
            Some(Object::Program(program)) => program.clone(),
            _ => Arc::new(Program::with_sources(Err("its program was used after its release".to_owned()))),
        }
    }

    fn kernel_of(&self, program: cl::cl_program) -> Kernel {
        let (arguments, indirect, indirect_usm, indirect_kinds) = Default::default();
        Kernel { program: self.program(program), arguments, indirect, indirect_usm, indirect_kinds }
    }

    fn new_kernel(&mut self, call: Call) -> Option<Kernel> {
        match call {
            Call::clCreateKernel { program, .. } => Some(self.kernel_of(program)),
            Call::clCloneKernel { source_kernel, .. } => self.kernel(source_kernel).cloned(),
            _ => None,
        }
    }

    /// # Safety
    /// The driver must have accepted `call`.
    unsafe fn new_program(&self, call: Call) -> Program {
        // SAFETY: the driver has read all of this.
        unsafe {
            Program::with_sources(match call {
                Call::clCreateProgramWithSource { count, strings, lengths, .. } => {
                    // Some programs count the closing zero in a string's length.
                    let parts = cl::strings(strings as u64, count.into(), lengths as u64)
                        .map(|part| part.split(|&byte| byte == 0).next().unwrap_or_default());
                    return Program::with_text(parts.collect::<Vec<_>>().concat());
                }
                Call::clCreateProgramWithIL { il, length, .. }
                | Call::clCreateProgramWithILKHR { il, length, .. } => {
                    return Program::with_module(slice::from_raw_parts(il.cast(), length).to_vec());
                }
                Call::clCreateProgramWithBinary { lengths, binaries, .. } => {
                    cl::strings(binaries as u64, 1, lengths as u64)
                        .find_map(|binary| self.binaries.get(&fingerprint(binary)).cloned())
                        .unwrap_or_else(|| Err(FROM_BINARY.to_owned()))
                }
                Call::clLinkProgram { num_input_programs, input_programs, .. } => {
                    let parts = array(input_programs, num_input_programs as usize);
                    let parts: Result<Vec<_>, _> =
                        parts.into_iter().map(|it| self.program(it).sources()).collect();
                    parts.map(|parts| parts.concat())
                }
                _ => Err(WITHOUT_SOURCE.to_owned()),
            })
        }
    }

    /// # Safety
    /// The driver must have accepted `call`.
    unsafe fn set_argument(&mut self, call: Call) {
        let (kernel, index, value) = match call {
            Call::clSetKernelArg { kernel, arg_index, arg_size, arg_value } if arg_value.is_null() => {
                (kernel, arg_index, Value::Size(arg_size as u64))
            }
            Call::clSetKernelArg { kernel, arg_index, arg_size, arg_value } => {
                // SAFETY: the driver has read the value.
                (kernel, arg_index, self.value_of(unsafe { array(arg_value.cast(), arg_size) }))
            }
            Call::clSetKernelArgSVMPointer { kernel, arg_index, arg_value }
            | Call::clSetKernelArgSVMPointerAMD { kernel, arg_index, arg_value }
            | Call::clSetKernelArgSVMPointerARM { kernel, arg_index, arg_value }
            | Call::clSetKernelArgMemPointerINTEL { kernel, arg_index, arg_value } => {
                (kernel, arg_index, Value::Pointer(arg_value as u64))
            }
            Call::clSetKernelArgDevicePointerEXT { kernel, arg_index, arg_value } => {
                (kernel, arg_index, Value::Pointer(arg_value))
            }
            _ => return,
        };
        if let Some(kernel) = self.kernel(kernel) {
            kernel.arguments.insert(index, value);
        }
    }

    fn value_of(&self, bytes: Vec<u8>) -> Value {
        let handle = bytes.as_slice().try_into().map_or(0, u64::from_ne_bytes);
        match self.object(handle) {
            Some(Object::Memory) => Value::Memory(handle),
            Some(Object::Sampler) => Value::Sampler(handle),
            Some(Object::Queue) => Value::Queue,
            _ => Value::Bytes(bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use clscope_opencl::{Dispatch, Function};

    use super::{FinishedCall, Objects};

    #[test]
    fn an_array_may_be_misaligned_and_an_output_absent() {
        const KERNEL: u64 = 0x100;
        let (words, count) = ([KERNEL << 8, 0], 1_u32);
        let is_known = |count: *const u32| {
            let given = [0, 1, words.as_ptr() as u64 + 1, count as u64];
            let args = &std::array::from_fn(|index| *given.get(index).unwrap_or(&0));
            let call = FinishedCall {
                function: Function::clCreateKernelsInProgram,
                args,
                result: 0,
                began_ns: 0,
                ended_ns: 0,
            };
            let mut objects = Objects::default();
            // SAFETY: the array has one element, and the count is null or readable.
            unsafe { objects.observe(&Dispatch::EMPTY, &call) };
            objects.kernel(KERNEL as _).is_some()
        };
        assert!(is_known(&count));
        assert!(!is_known(std::ptr::null()));
    }
}
