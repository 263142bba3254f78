//! Building, compiling and linking. Each is done before its call returns, callback or not.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Once};

use clscope_frontend::{self as frontend, Binary, BinaryKind, Built, Header};
use clscope_opencl as cl;

use super::device;
use super::notify::{Notify, notification};
use crate::boundary::{Handles, Text, Texts};
use crate::error::{Error, Result, fail, require};
use crate::executable::Executable;
use crate::objects::{Build, Context, Object, Program, Source, compiler, require_same_context};
use crate::threads::{self, DefaultFloatModes};
use crate::{capacity, process, sub_group_size};

/// The errors of one of the three steps.
struct Step {
    bad_options: cl::cl_int,
    failure: cl::cl_int,
}

const BUILD: Step = Step { bad_options: cl::CL_INVALID_BUILD_OPTIONS, failure: cl::CL_BUILD_PROGRAM_FAILURE };
const COMPILE: Step =
    Step { bad_options: cl::CL_INVALID_COMPILER_OPTIONS, failure: cl::CL_COMPILE_PROGRAM_FAILURE };
const LINK: Step = Step { bad_options: cl::CL_INVALID_LINKER_OPTIONS, failure: cl::CL_LINK_PROGRAM_FAILURE };

/// What the front end gives.
pub type Compiled = std::result::Result<Built, frontend::Error>;

impl Step {
    /// Runs `work`, and keeps its outcome as the program's last build.
    fn run(&self, program: &Program, options: String, work: impl FnOnce() -> Compiled + Send) -> Result<()> {
        begin(program)?;
        let outcome = threads::with_large_stack(|| {
            let _modes = DefaultFloatModes::enter();
            // A panic must not leave the build in progress for ever.
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work().and_then(load)))
        });
        let mut build = program.build.lock();
        build.options = options;
        build.status = cl::CL_BUILD_ERROR;
        match outcome.unwrap_or_else(|payload| std::panic::resume_unwind(payload)) {
            Ok((Built { binary, log, .. }, executable)) => {
                let options = std::mem::take(&mut build.options);
                if let Some(executable) = &executable {
                    executable.created.get_or_init(|| program.label().created.clone());
                }
                *build = Build {
                    status: cl::CL_BUILD_SUCCESS,
                    is_unsupported: false,
                    options,
                    log,
                    binary: Some(binary),
                    executable,
                };
                Ok(())
            }
            Err(error) => {
                build.log = error.to_string();
                build.is_unsupported = error.leaves_program_unchecked();
                process::reporter().build_failed();
                Err(self.explain(&error, program))
            }
        }
    }

    fn explain(&self, error: &frontend::Error, program: &Program) -> Error {
        let log = error.to_string();
        let code = match error {
            frontend::Error::InvalidOptions(_) if process::device().bad_option_fails_build => self.failure,
            frontend::Error::InvalidOptions(_) => self.bad_options,
            frontend::Error::InvalidBinary(_) => cl::CL_INVALID_BINARY,
            frontend::Error::System(_) => cl::CL_OUT_OF_RESOURCES,
            frontend::Error::NoCompiler(_) => cl::CL_COMPILER_NOT_AVAILABLE,
            frontend::Error::Failed(_) | frontend::Error::Unsupported(_) => self.failure,
        };
        let first_error = log.lines().find(|line| line.contains("error")).or_else(|| log.lines().next());
        let cause = first_error.unwrap_or_default();
        let failure = Error::new(code, format!("{}: {cause}", program.label()));
        match error {
            frontend::Error::NoCompiler(_) => failure.unsupported(format!("any kernel: {log}")),
            _ if error.leaves_program_unchecked() => {
                failure.unsupported(format!("a program that it could not build: {cause}"))
            }
            _ => failure,
        }
    }
}

/// Marks a build as in progress, and drops what the last one made.
fn begin(program: &Program) -> Result<()> {
    let (mut build, label) = (program.build.lock(), program.label());
    require!(build.status != cl::CL_BUILD_IN_PROGRESS, cl::CL_INVALID_OPERATION, "{label} is being built");
    let kernels = program.kernel_count.load(Ordering::Relaxed);
    require!(kernels == 0, cl::CL_INVALID_OPERATION, "{label} still has kernel objects ({kernels})");
    build.status = cl::CL_BUILD_IN_PROGRESS;
    build.executable = None;
    if matches!(program.source, Source::Text(_) | Source::Spirv { .. }) {
        build.binary = None;
    }
    Ok(())
}

fn load(built: Built) -> std::result::Result<(Built, Option<Arc<Executable>>), frontend::Error> {
    let built = sub_group_size::check_build(built.require_builtins(clscope_engine::has_builtin)?)?;
    let built = capacity::check_build(built)?;
    remark_on_hidden_bugs(&built);
    let loaded = built.module.clone().map(clscope_engine::Program::new).transpose();
    let loaded = loaded.map_err(|error| frontend::Error::System(error.to_string()))?;
    let executable = loaded.map(|loaded| Arc::new(Executable::new(loaded, &built.binary)));
    Ok((built, executable))
}

/// Says once that some bugs cannot show in a module, so that a clean run is not taken for more than it is.
fn remark_on_hidden_bugs(built: &Built) {
    static ONCE: Once = Once::new();
    let Some(module) = built.module.as_ref().filter(|_| built.binary.spirv_modules().is_some()) else {
        return;
    };
    let kernels = || module.kernels.iter().map(|kernel| &module.functions[kernel.function]);
    let loss = if kernels().any(|kernel| kernel.is_optimised) {
        "is optimised, which hides unset variables, dangling pointers and overruns within an object"
    } else if kernels().any(|kernel| kernel.location.line == 0) {
        "has no debug information, which hides dangling pointers and writes to `const` variables"
    } else {
        return;
    };
    let remark = format!("the SPIR-V {loss}; build with `-g -O0` to check for those too");
    ONCE.call_once(|| process::reporter().remark(&remark));
}

/// Calls `step` with the program's text.
fn with_source(
    program: &Program,
    (text, headers): (&[u8], &[Header<'_>]),
    options: &str,
    step: fn(&frontend::Compiler, &frontend::Source<'_>, &str) -> Compiled,
) -> Compiled {
    crate::save::program_text(text);
    let path = program.path.lock().clone();
    let name = path.as_ref().map(|path| path.to_string_lossy());
    let unnamed = frontend::Source::new(text);
    let source = frontend::Source {
        name: name.as_deref().unwrap_or(unnamed.name),
        directory: path.as_ref().and_then(|path| path.parent()),
        headers,
        ..unnamed
    };
    step(compiler(), &source, options)
}

/// Checks a step that blocks, as one does that is given no callback.
fn check_not_in_callback(function: &str, callback: Notify<Program>) {
    if callback.get().is_none() {
        crate::callback_rules::check(function);
    }
}

/// Calls the program back about a step that has begun, however it ended.
fn notify(program: &Program, callback: Notify<Program>, outcome: Result<()>) -> Result<()> {
    if !matches!(&outcome, Err(error) if error.code == cl::CL_INVALID_OPERATION) {
        notification(program, callback)();
    }
    outcome
}

/// `clBuildProgram`.
pub fn build(
    program: Arc<Program>,
    devices: Handles<'_>,
    options: Text<'_>,
    callback: Notify<Program>,
) -> Result<()> {
    check_not_in_callback("clBuildProgram", callback);
    callback.optional()?;
    device::check_list(devices)?;
    let options = options.or_empty();
    let outcome = match &program.source {
        Source::Text(text) => BUILD.run(&program, options.clone(), || {
            with_source(&program, (text, &[]), &options, frontend::Compiler::build)
        }),
        Source::Spirv { specialized, .. } => {
            let module = specialized.lock().clone();
            BUILD.run(&program, options.clone(), || compiler().build_spirv(&module, &options))
        }
        Source::Binary(binary) => BUILD.run(&program, options.clone(), || compiler().load(binary, &options)),
        Source::Linked => fail!(cl::CL_INVALID_OPERATION, "{} was made by clLinkProgram", program.label()),
    };
    notify(&program, callback, outcome)
}

fn text_of(program: &Program) -> Result<&[u8]> {
    match &program.source {
        Source::Text(text) => Ok(text),
        Source::Spirv { .. } | Source::Binary(_) | Source::Linked => {
            fail!(cl::CL_INVALID_OPERATION, "{} has no source", program.label())
        }
    }
}

/// `clCompileProgram`.
pub fn compile(
    program: Arc<Program>,
    devices: Handles<'_>,
    options: Text<'_>,
    (headers, header_names): (Handles<'_>, Texts<'_>),
    callback: Notify<Program>,
) -> Result<()> {
    check_not_in_callback("clCompileProgram", callback);
    callback.optional()?;
    device::check_list(devices)?;
    headers.check_consistent(cl::CL_INVALID_VALUE)?.check_companion(
        header_names.name(),
        header_names.address(),
        cl::CL_INVALID_VALUE,
    )?;
    if let Source::Spirv { specialized, .. } = &program.source {
        // The specification has the headers ignored.
        let (module, options) = (specialized.lock().clone(), options.or_empty());
        let work = || compiler().compile_spirv(&module, &options);
        return notify(&program, callback, COMPILE.run(&program, options.clone(), work));
    }
    let headers = headers.objects::<Program>()?;
    let names = (0..headers.len())
        .map(|index| header_names.get(index).map(|name| String::from_utf8_lossy(&name).into_owned()));
    let names = names.collect::<Result<Vec<_>>>()?;
    let mut embedded = Vec::new();
    for (header, name) in headers.iter().zip(&names) {
        require_same_context(&program, header)?;
        embedded.push(Header { name, text: text_of(header)? });
    }
    let (text, options) = (text_of(&program)?, options.or_empty());
    let work = || with_source(&program, (text, &embedded), &options, frontend::Compiler::compile);
    notify(&program, callback, COMPILE.run(&program, options.clone(), work))
}

fn linkable(program: &Program) -> Result<Binary> {
    match program.build.lock().binary.clone() {
        Some(binary) if binary.kind() != BinaryKind::Executable => Ok(binary),
        Some(_) => {
            fail!(
                cl::CL_INVALID_OPERATION,
                "{} is an executable, not an object or a library",
                program.label()
            )
        }
        None => fail!(cl::CL_INVALID_OPERATION, "{} has not been compiled", program.label()),
    }
}

/// `clLinkProgram`.
pub fn link(
    context: Arc<Context>,
    devices: Handles<'_>,
    options: Text<'_>,
    inputs: Handles<'_>,
    callback: Notify<Program>,
) -> Result<cl::cl_program> {
    check_not_in_callback("clLinkProgram", callback);
    callback.optional()?;
    device::check_list(devices)?;
    let inputs = inputs.check_not_empty()?.objects::<Program>()?;
    inputs.iter().try_for_each(|input| require_same_context(&context, input))?;
    let binaries = inputs.iter().map(|input| linkable(input)).collect::<Result<Vec<_>>>()?;
    let (program, options) = (Program::new(context, Source::Linked), options.or_empty());
    match LINK
        .run(&program, options.clone(), || compiler().link(&binaries.iter().collect::<Vec<_>>(), &options))
    {
        Err(error) if error.code != LINK.failure => Err(error),
        outcome => {
            // A link that began gives a program even if it fails, so that its log can be read.
            let handle = program.clone().publish();
            let outcome = notify(&program, callback, outcome);
            outcome.map(|()| handle).map_err(|error| Error { returned: Some(handle.addr() as u64), ..error })
        }
    }
}
