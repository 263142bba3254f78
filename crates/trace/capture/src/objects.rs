//! What a launch depends on and no query tells: programs' sources, kernels' arguments, and which values are objects.

use std::collections::{BTreeMap, HashMap};
use std::ffi::CStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::slice;
use std::sync::Arc;

use clscope_opencl::{self as cl, Class, Function, ObjectKind, Type};

use crate::Args;
use crate::sources::Sources;

/// The remedies for the caches that are the usual cause.
const FROM_BINARY: &str = "its program was made from a binary, so there is no source to save. Turn off the program's \
    cache of binaries: PYOPENCL_NO_CACHE=1 for pyopencl, OPENCV_OPENCL_CACHE_ENABLE=0 for OpenCV";

/// What a program was built from, or why that is not known.
pub type Built = Result<Arc<Sources>, String>;

/// A kernel's argument.
#[derive(Clone)]
pub enum Setting {
    Bytes(Vec<u8>),
    /// A size and no value: local memory, or a null buffer.
    Size(u64),
    Memory(u64),
    Sampler(u64),
    Pointer(u64),
}

#[derive(Clone)]
pub struct Kernel {
    pub program: u64,
    pub built: Built,
    pub settings: BTreeMap<u64, Setting>,
    /// Shared memory that it reaches through pointers in other memory.
    pub indirect: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub bytes: u64,
    pub flags: u64,
}

/// A kernel as it stands, with the shared memory of that moment.
pub struct Snapshot {
    pub kernel: Kernel,
    pub allocations: BTreeMap<u64, Allocation>,
}

enum Object {
    Program { text: Option<Vec<u8>>, built: Built },
    Kernel(Kernel),
    Memory,
    Sampler,
}

#[derive(Default)]
pub struct Objects {
    /// Each with the program's count of references.
    live: HashMap<u64, (Object, u32)>,
    allocations: BTreeMap<u64, Allocation>,
    /// The sources of binaries that the program has asked for, by their hashes. It may make programs from those.
    binaries: HashMap<u64, Built>,
    /// The sizes that the program was last told its binaries have.
    binary_sizes: Vec<u64>,
}

impl Objects {
    pub fn kernel(&self, handle: u64) -> Option<&Kernel> {
        if let Some((Object::Kernel(kernel), _)) = self.live.get(&handle) { Some(kernel) } else { None }
    }

    fn kernel_mut(&mut self, handle: u64) -> Option<&mut Kernel> {
        if let Some((Object::Kernel(kernel), _)) = self.live.get_mut(&handle) { Some(kernel) } else { None }
    }

    pub fn snapshot(&self, handle: u64) -> Result<Snapshot, String> {
        let kernel = self.kernel(handle).ok_or("the kernel has been released")?.clone();
        for (index, setting) in &kernel.settings {
            if matches!(setting, Setting::Memory(handle) | Setting::Sampler(handle) if !self.live.contains_key(handle))
            {
                return Err(format!(
                    "the program has released the object of argument {index}; keep it until the launch is enqueued"
                ));
            }
        }
        Ok(Snapshot { kernel, allocations: self.allocations.clone() })
    }

    /// # Safety
    /// The driver must have accepted `args` and returned `result`.
    pub unsafe fn observe(&mut self, function: Function, args: &Args, result: u64) {
        // SAFETY: the driver has read or written all that is read here.
        unsafe {
            match (function, function.row().returns) {
                _ if function.is(Class::RETAIN | Class::RELEASE) => {
                    self.count_reference(args[0], function.is(Class::RETAIN))
                }
                _ if function.is(Class::SET_ARGUMENT) => self.set_argument(function, args),
                (Function::clSetKernelExecInfo | Function::clSetKernelExecInfoAMD, _)
                    if args[1] == u64::from(cl::CL_KERNEL_EXEC_INFO_SVM_PTRS) =>
                {
                    if let Some(kernel) = self.kernel_mut(args[0]) {
                        kernel.indirect = words(args[3], args[2] / 8).to_vec();
                    }
                }
                (Function::clBuildProgram, _) => self.build(args[0], args[3], Vec::new()),
                (Function::clCompileProgram, _) => {
                    let headers = words(args[5], args[4]).iter().zip(words(args[6], args[4]));
                    let headers = headers
                        .filter_map(|(header, &name)| Some((text(name), self.program(*header)?.0.clone()?)));
                    self.build(args[0], args[3], headers.collect());
                }
                (Function::clGetProgramInfo, _) if args[3] != 0 => self.note_binaries(args),
                (Function::clCreateKernelsInProgram, _) if args[2] != 0 => {
                    let count = (args[3] as *const u32).read_unaligned();
                    words(args[2], count.into()).iter().for_each(|&kernel| self.add_kernel(kernel, args[0]));
                }
                (Function::clCloneKernel, _) => self
                    .kernel(args[0])
                    .cloned()
                    .into_iter()
                    .for_each(|kernel| self.add(result, Object::Kernel(kernel))),
                (Function::clCreateKernel, _) => self.add_kernel(result, args[0]),
                (_, Some(Type::Object(ObjectKind::Program))) => self.add_program(function, args, result),
                (_, Some(Type::Object(ObjectKind::Memory))) => self.add(result, Object::Memory),
                (_, Some(Type::Object(ObjectKind::Sampler))) => self.add(result, Object::Sampler),
                (Function::clSVMAlloc, _) => {
                    _ = self.allocations.insert(result, Allocation { bytes: args[2], flags: args[1] })
                }
                (Function::clSVMFree, _) => _ = self.allocations.remove(&args[1]),
                (Function::clEnqueueSVMFree, _) => {
                    words(args[2], args[1]).iter().for_each(|address| _ = self.allocations.remove(address))
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, handle: u64, object: Object) {
        // The driver can give a handle out again before the last release of it has returned in another thread.
        let pending_releases = self.live.get(&handle).map_or(0, |(_, references)| *references);
        self.live.insert(handle, (object, 1 + pending_releases));
    }

    fn count_reference(&mut self, handle: u64, is_retain: bool) {
        match self.live.get_mut(&handle) {
            Some((_, references)) if is_retain => *references += 1,
            Some((_, 1)) => _ = self.live.remove(&handle),
            Some((_, references)) => *references -= 1,
            None => {}
        }
    }

    fn program(&self, handle: u64) -> Option<(&Option<Vec<u8>>, &Built)> {
        if let Some((Object::Program { text, built }, _)) = self.live.get(&handle) {
            Some((text, built))
        } else {
            None
        }
    }

    fn built(&self, program: u64) -> Built {
        self.program(program).map_or_else(
            || Err("its program had been released when the kernel was made".to_owned()),
            |(_, built)| built.clone(),
        )
    }

    fn add_kernel(&mut self, handle: u64, program: u64) {
        self.add(
            handle,
            Object::Kernel(Kernel {
                program,
                built: self.built(program),
                settings: BTreeMap::new(),
                indirect: Vec::new(),
            }),
        );
    }

    unsafe fn add_program(&mut self, function: Function, args: &Args, handle: u64) {
        // SAFETY: the driver has read all of this.
        let (text, built) = unsafe {
            match function {
                Function::clCreateProgramWithSource => {
                    // Some programs count the closing zero.
                    let parts = cl::strings(args[2], args[1], args[3])
                        .map(|part| part.split(|&byte| byte == 0).next().unwrap_or_default());
                    (Some(parts.collect::<Vec<_>>().concat()), Err("its program was not built".to_owned()))
                }
                Function::clCreateProgramWithBinary => {
                    let known = cl::strings(args[4], 1, args[3]).find_map(|binary| self.binaries.get(&hash(binary)));
                    (None, known.cloned().unwrap_or_else(|| Err(FROM_BINARY.to_owned())))
                }
                Function::clLinkProgram => {
                    let parts: Result<Vec<_>, _> = words(args[5], args[4]).iter().map(|&part| self.built(part)).collect();
                    (None, parts.map(|parts| Arc::new(Sources::link(&parts))))
                }
                _ => (None, Err("its program is SPIR-V or built into the device, so there is no source to save; build it from OpenCL C".to_owned())),
            }
        };
        self.add(handle, Object::Program { text, built });
    }

    /// Headers are read now, since they may be gone or changed by the time of a launch.
    unsafe fn build(&mut self, program: u64, options: u64, embedded: Vec<(String, Vec<u8>)>) {
        let Some((Object::Program { text: Some(source), built }, _)) = self.live.get_mut(&program) else {
            return;
        };
        // SAFETY: the driver has read the options.
        let sources = Arc::new(Sources::gather(source, &unsafe { text(options) }, &embedded));
        *built = Ok(sources.clone());
        // The build's callback may have made kernels before the call returned.
        for (object, _) in self.live.values_mut() {
            if let Object::Kernel(kernel) = object
                && kernel.program == program
            {
                kernel.built = Ok(sources.clone());
            }
        }
    }

    unsafe fn note_binaries(&mut self, args: &Args) {
        // SAFETY: the driver has written the answer, and each binary has the size that it gave earlier.
        unsafe {
            let answer = words(args[3], args[2].min((args[4] as *const u64).read_unaligned()) / 8);
            match args[1] as u32 {
                cl::CL_PROGRAM_BINARY_SIZES => self.binary_sizes = [&[args[0]], answer].concat(),
                cl::CL_PROGRAM_BINARIES if self.binary_sizes.first() == Some(&args[0]) => {
                    for (&binary, size) in
                        answer.iter().zip(self.binary_sizes.split_off(1)).filter(|(binary, _)| **binary != 0)
                    {
                        self.binaries.insert(hash(bytes(binary, size)), self.built(args[0]));
                    }
                }
                _ => {}
            }
        }
    }

    unsafe fn set_argument(&mut self, function: Function, args: &Args) {
        let setting = match function {
            Function::clSetKernelArg if args[3] == 0 => Setting::Size(args[2]),
            Function::clSetKernelArg => {
                // SAFETY: the driver has read the value.
                let value = unsafe { bytes(args[3], args[2]) };
                let handle = value.try_into().map_or(0, u64::from_ne_bytes);
                match self.live.get(&handle) {
                    Some((Object::Memory, _)) => Setting::Memory(handle),
                    Some((Object::Sampler, _)) => Setting::Sampler(handle),
                    _ => Setting::Bytes(value.to_vec()),
                }
            }
            _ => Setting::Pointer(args[2]),
        };
        if let Some(kernel) = self.kernel_mut(args[0]) {
            kernel.settings.insert(args[1], setting);
        }
    }
}

fn hash(binary: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    binary.hash(&mut hasher);
    hasher.finish()
}

/// # Safety
/// `address` must be null or point to `count` words.
pub unsafe fn words<'a>(address: u64, count: u64) -> &'a [u64] {
    // SAFETY: the caller's promise.
    if address == 0 { &[] } else { unsafe { slice::from_raw_parts(address as *const u64, count as usize) } }
}

unsafe fn bytes<'a>(address: u64, count: u64) -> &'a [u8] {
    // SAFETY: the caller vouches for the bytes.
    unsafe { slice::from_raw_parts(address as *const u8, count as usize) }
}

unsafe fn text(address: u64) -> String {
    if address == 0 {
        String::new()
    } else {
        // SAFETY: the caller vouches for the string.
        unsafe { CStr::from_ptr(address as _) }.to_string_lossy().into_owned()
    }
}

#[cfg(test)]
mod tests {
    use clscope_opencl::Function;

    use super::{Objects, Setting};

    #[test]
    fn a_late_release_is_not_that_of_the_handles_next_object() {
        let (kernel, buffer) = (0x100, 0x200_u64);
        let mut objects = Objects::default();
        let mut observe = |function, given: &[u64], result| {
            let args = std::array::from_fn(|index| *given.get(index).unwrap_or(&0));
            // SAFETY: the only pointer that is followed leads to `buffer`.
            unsafe { objects.observe(function, &args, result) };
        };
        observe(Function::clCreateKernel, &[], kernel);
        observe(Function::clCreateBuffer, &[], buffer);
        observe(Function::clCreateBuffer, &[], buffer);
        observe(Function::clReleaseMemObject, &[buffer], 0);
        observe(Function::clSetKernelArg, &[kernel, 0, 8, &raw const buffer as u64], 0);
        let snapshot = objects.snapshot(kernel).unwrap();
        assert!(matches!(snapshot.kernel.settings[&0], Setting::Memory(handle) if handle == buffer));
    }
}
