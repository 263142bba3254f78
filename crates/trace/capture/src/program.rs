//! What a program was built from, which no query tells.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use clscope_loader::info;
use clscope_opencl::{self as cl, Dispatch};
use clscope_saving::{Constants, Source, WorkingFolder};

use crate::ffi::lock;

const NOT_BUILT: &str = "its program was not built";

/// The sources that were linked into a program, or why they are not known.
pub type Sources = Result<Vec<Arc<Source>>, String>;

/// A program's kernels share this, since they outlive its handle, and since a build's callback can make them
/// before the build has returned.
pub struct Program {
    /// The text that it was created from, if it was.
    pub text: Option<Vec<u8>>,
    /// The SPIR-V module that it was created from, if it was.
    module: Option<Vec<u8>>,
    /// The values that its next build gives the module's specialisation constants.
    pub constants: Mutex<Constants>,
    sources: Mutex<Sources>,
    /// Whether one of its kernels has been launched since it was built.
    pub has_run: AtomicBool,
}

impl Program {
    pub fn with_text(text: Vec<u8>) -> Self {
        Self { text: Some(text), ..Self::with_sources(Err(NOT_BUILT.to_owned())) }
    }

    pub fn with_module(module: Vec<u8>) -> Self {
        Self { module: Some(module), ..Self::with_sources(Err(NOT_BUILT.to_owned())) }
    }

    pub fn with_sources(sources: Sources) -> Self {
        Self {
            text: None,
            module: None,
            constants: Mutex::default(),
            sources: Mutex::new(sources),
            has_run: AtomicBool::new(false),
        }
    }

    pub fn sources(&self) -> Sources {
        lock(&self.sources).clone()
    }

    /// Reads the headers now, since they may be gone or changed by the time of a launch.
    pub fn note_build(&self, options: &str, embedded: &[(String, Vec<u8>)], working_folder: WorkingFolder) {
        let source = match (&self.text, &self.module) {
            (Some(text), _) => Source::gather(text, options, embedded, working_folder),
            (_, Some(module)) => Source::of_spirv(module, &lock(&self.constants), options),
            _ => return,
        };
        let sources = source.map(|source| vec![Arc::new(source)]);
        // A second build gives the program's variables their first values again.
        if std::mem::replace(&mut *lock(&self.sources), sources).is_ok() {
            self.has_run.store(false, SeqCst);
        }
    }
}

/// # Safety
/// `program` must be alive.
pub unsafe fn working_folder(api: &Dispatch, program: cl::cl_program) -> WorkingFolder {
    // SAFETY: the caller vouches for the program, and `info` passes buffers of the size that it states.
    let name = || unsafe {
        let devices = info::array(|n, v, r| api.clGetProgramInfo(program, cl::CL_PROGRAM_DEVICES, n, v, r));
        let device = *devices.ok()?.first()?;
        let platform =
            info::value(|n, v, r| api.clGetDeviceInfo(device, cl::CL_DEVICE_PLATFORM, n, v, r)).ok()?;
        info::text(|n, v, r| api.clGetPlatformInfo(platform, cl::CL_PLATFORM_NAME, n, v, r)).ok()
    };
    WorkingFolder::of_platform(&name().unwrap_or_default())
}

/// What a binary is known by when the program hands it back.
pub fn fingerprint(binary: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    binary.hash(&mut hasher);
    hasher.finish()
}
