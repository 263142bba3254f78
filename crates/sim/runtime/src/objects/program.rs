//! Programs, and the outcome of their last build.

use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, LazyLock};

use clscope_frontend::{Binary, Compiler};
use clscope_opencl as cl;

use super::context::{Context, object};
use super::registry::{Header, Retained};
use crate::executable::Executable;
use crate::label::Kind;
use crate::process;
use crate::sync::Mutex;

/// The process's compiler.
pub fn compiler() -> &'static Compiler {
    static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
        let settings = process::settings();
        Compiler::new(clscope_frontend::Settings {
            device: settings.device.clone(),
            clang: settings.clang.clone(),
            fork_server: clscope_findings::Address::find().map(|address| address.folder().into()),
            cache_dir: clscope_host::cache::programs(),
            dump_dir: settings.dump_spir.then(std::env::temp_dir),
            extra_options: settings.build_options.clone(),
        })
    });
    &COMPILER
}

/// What a program was created from.
pub enum Source {
    /// OpenCL C.
    Text(Vec<u8>),
    /// SPIR-V.
    Spirv {
        /// `CL_PROGRAM_IL`.
        given: Vec<u8>,
        /// The module with the values that its specialization constants have been given.
        specialized: Mutex<clscope_spirv::Module>,
    },
    /// A binary.
    Binary(Binary),
    /// Other programs, by `clLinkProgram`.
    Linked,
}

/// The outcome of the last build, compile or link.
pub struct Build {
    /// `CL_PROGRAM_BUILD_STATUS`.
    pub status: cl::cl_build_status,
    /// Whether it failed through a shortcoming of the simulator's, and not through a fault of the program.
    pub is_unsupported: bool,
    /// `CL_PROGRAM_BUILD_OPTIONS`.
    pub options: String,
    /// `CL_PROGRAM_BUILD_LOG`.
    pub log: String,
    /// The binary, of any kind.
    pub binary: Option<Binary>,
    /// What kernels are created from.
    pub executable: Option<Arc<Executable>>,
}

/// A `cl_program`.
pub struct Program {
    header: Header,
    context: Retained<Context>,
    /// What it was created from.
    pub source: Source,
    /// The file that its text came from, if the host has said.
    pub path: Mutex<Option<PathBuf>>,
    /// Its last build.
    pub build: Mutex<Build>,
    /// How many kernel objects it has.
    pub kernel_count: AtomicUsize,
}
object!(Program, Program, _cl_program, |program| &program.context);

impl Program {
    /// A program that has not been built.
    pub fn new(context: Arc<Context>, source: Source) -> Arc<Self> {
        let binary = match &source {
            Source::Binary(binary) => Some(binary.clone()),
            Source::Text(_) | Source::Spirv { .. } | Source::Linked => None,
        };
        let (options, log) = Default::default();
        Arc::new(Self {
            header: Header::new(Kind::Program),
            context: Retained::new(context),
            source,
            path: Mutex::default(),
            build: Mutex::new(Build {
                status: cl::CL_BUILD_NONE,
                is_unsupported: false,
                options,
                log,
                binary,
                executable: None,
            }),
            kernel_count: AtomicUsize::new(0),
        })
    }
}
