//! Builds a launch's program from its one source, or compiles and links its several.

use std::ffi::{CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, anyhow, ensure};
use clscope_loader::info;
use clscope_opencl::{self as cl, build_options};
use clscope_settings::{Dialect, Settings};
use clscope_simfile::{LinkedSource, SimFile};

use super::device::{Device, created, failed, succeeded};

type SetSourceName = unsafe extern "C-unwind" fn(cl::cl_program, *const c_char) -> i32;
type CreateWithBytes =
    unsafe extern "C-unwind" fn(cl::cl_context, *const c_void, usize, *mut i32) -> cl::cl_program;

pub struct Builder<'a> {
    pub device: &'a Device,
    pub file: &'a SimFile,
    pub settings: &'a Settings,
}

impl Builder<'_> {
    pub fn program(&self) -> Result<cl::cl_program> {
        let Self { device: Device { api, id, context, .. }, file, .. } = *self;
        let (program, build_options) = (file.program.clone(), file.build_options.clone());
        let main = LinkedSource { program, build_options, line: file.lines.program };
        // SAFETY: each program belongs to the device's context, and the options are C strings.
        unsafe {
            if file.linked.is_empty() {
                let (program, options) = self.load(&main)?;
                let status = api.clBuildProgram(program, 1, id, options.as_ptr(), None, null_mut());
                return self.built(&main, "clBuildProgram", program, status);
            }
            let compile = |source| {
                let (program, options) = self.load(source)?;
                let status = api.clCompileProgram(
                    program,
                    1,
                    id,
                    options.as_ptr(),
                    0,
                    null(),
                    null_mut(),
                    None,
                    null_mut(),
                );
                self.built(source, "clCompileProgram", program, status)
            };
            let parts = [&main].into_iter().chain(&file.linked).map(compile).collect::<Result<Vec<_>>>()?;
            let (count, mut status) = (parts.len() as u32, cl::CL_SUCCESS);
            let program = api.clLinkProgram(
                *context,
                1,
                id,
                null(),
                count,
                parts.as_ptr(),
                None,
                null_mut(),
                &raw mut status,
            );
            self.built(&main, "clLinkProgram", program, status)
        }
    }

    /// A program that is not yet built, and its options.
    fn load(&self, source: &LinkedSource) -> Result<(cl::cl_program, CString)> {
        let path = self.file.locate(&source.program);
        let at_source = |cause: String| self.file.error(source.line, cause);
        let bytes = clscope_simfile::read_bytes(&path)
            .map_err(|error| at_source(format!("cannot read the program {}: {error}", path.display())))?;
        let program = create(self.device, &path, &bytes, self.settings)
            .map_err(|error| at_source(error.to_string()))?;
        Ok((program, CString::new(self.options(&source.build_options, &path)).context("bad build options")?))
    }

    /// Gives `program` if `function` succeeded, and otherwise an error with the compiler's log.
    fn built(
        &self,
        source: &LinkedSource,
        function: &str,
        program: cl::cl_program,
        status: i32,
    ) -> Result<cl::cl_program> {
        if status == cl::CL_SUCCESS {
            return Ok(program);
        }
        let (error, Device { api, id, .. }) = (failed(function, status), self.device);
        // SAFETY: the driver rejects the null program of a failed link, and `info` passes a buffer of the size that
        // it states.
        let log = info::text(|n, v, r| unsafe {
            api.clGetProgramBuildInfo(program, *id, cl::CL_PROGRAM_BUILD_LOG, n, v, r)
        });
        let log = log.ok().filter(|log| !log.trim().is_empty()).unwrap_or_else(|| error.to_string());
        let heading = if self.settings.dialect == Dialect::Oclgrind { "\nBuild failure:" } else { "" };
        let path = self.file.locate(&source.program);
        let cause = format!("{} does not build:{heading}\n{}", path.display(), log.trim_end());
        Err(anyhow!(self.file.error(source.line, cause)))
    }

    /// The options that the file gives, after those that make its relative `-I` folders start beside it.
    fn options(&self, given: &str, program: &Path) -> String {
        let Self { device, file, settings } = *self;
        let mut options = vec!["-cl-kernel-arg-info".to_owned()];
        let own_folder = program.parent().filter(|_| !device.is_simulator || !settings.names_source_files);
        // Options that cannot be split are left for the compiler to refuse.
        let included =
            build_options::split(given).unwrap_or_default().into_iter().filter(|option| option.name == "-I");
        let included = included.filter_map(|option| Some(file.folder().join(option.value?)));
        for folder in own_folder.map(Path::to_owned).into_iter().chain(included) {
            let folder = if folder.as_os_str().is_empty() { ".".into() } else { folder.to_string_lossy() };
            // Drivers differ on quotation marks, so they are used only where nothing else can work.
            options.push(if folder.contains([' ', '\'']) {
                format!("-I \"{folder}\"")
            } else {
                format!("-I {folder}")
            });
        }
        options.push(given.to_owned());
        options.extend((!device.is_simulator).then(|| file.device_options.clone()));
        // The simulator adds these by itself, to every build.
        options.extend((!device.is_simulator).then(|| settings.build_options.clone()));
        options.join(" ")
    }
}

fn create_with_il(device: &Device, module: &[u8]) -> Result<cl::cl_program> {
    let Device { api, id, context, name, .. } = device;
    let (start, length) = (module.as_ptr().cast(), module.len());
    // SAFETY: `info` passes a buffer of the size that it states, the type is that of the extension's function, and
    // the length is that of the module.
    unsafe {
        // A driver without SPIR-V may have no such function in its dispatch table, and the loader would crash.
        let versions = info::text(|n, v, r| api.clGetDeviceInfo(*id, cl::CL_DEVICE_IL_VERSION, n, v, r));
        ensure!(
            versions.is_ok_and(|it| it.contains("SPIR-V")),
            "the program is SPIR-V, which {name} does not take"
        );
        let of_extension = device.extension::<CreateWithBytes>(c"clCreateProgramWithILKHR");
        created("clCreateProgramWithIL", |status| match of_extension {
            Some(create) => create(*context, start, length, status),
            None => api.clCreateProgramWithIL(*context, start, length, status),
        })
    }
}

fn create(device: &Device, path: &Path, bytes: &[u8], settings: &Settings) -> Result<cl::cl_program> {
    let is_llvm =
        bytes.starts_with(b"BC\xc0\xde") || path.extension().is_some_and(|extension| extension == "ll");
    // SAFETY: the types are those of the simulator's functions, and each length is that of its bytes.
    unsafe {
        if is_llvm {
            let create = device.extension::<CreateWithBytes>(c"clCreateProgramWithLlvmCLSCOPE");
            let create = create.context(
                "the program is LLVM IR, which only the simulator runs; a device needs its source",
            )?;
            return created("clCreateProgramWithLlvmCLSCOPE", |status| {
                create(device.context, bytes.as_ptr().cast(), bytes.len(), status)
            });
        }
        // A file that is named as a module is taken for one, so that a damaged one is not compiled as text.
        if clscope_spirv::is_spirv(bytes) || path.extension().is_some_and(|extension| extension == "spv") {
            return create_with_il(device, bytes);
        }
        // A length of 0 would mean a C string, so an empty file gets a line break too.
        let source = clscope_simfile::to_text(bytes) + "\n";
        let (mut text, length) = (source.as_ptr().cast::<c_char>(), source.len());
        let program = created("clCreateProgramWithSource", |status| {
            device.api.clCreateProgramWithSource(device.context, 1, &raw mut text, &raw const length, status)
        })?;
        // Oclgrind calls every program input.cl, as the simulator does unless it is told the name.
        let set_name = device
            .extension::<SetSourceName>(c"clSetProgramSourceNameCLSCOPE")
            .filter(|_| settings.names_source_files);
        if let Some(set_name) = set_name {
            let name = CString::new(path.as_os_str().as_bytes())?;
            succeeded("clSetProgramSourceNameCLSCOPE", set_name(program, name.as_ptr()))?;
        }
        Ok(program)
    }
}
