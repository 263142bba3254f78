//! Where in the host program a call was made.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use clscope_findings::{Frame, HostRole, HostSite, Location, RunningTest};
use clscope_source::Caller;
use clscope_stack::{PythonFrame, Symbols};

use crate::sync::Mutex;
use crate::{process, running_test};

/// How many frames are recorded beyond those that are shown, to see through a loader and a deep library of wrappers.
const SPARE_NATIVE_FRAMES: usize = 40;
const SPARE_PYTHON_FRAMES: usize = 24;
/// Under Python, the native frames that count are the few before the interpreter's.
const SPARE_EXTENSION_FRAMES: usize = 8;
const SHOWN_FRAMES: usize = 8;

/// The stack of a call into OpenCL. Calls from one place share their frames.
#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct CallSite {
    /// Return addresses, innermost first.
    native: Option<Arc<[u64]>>,
    python: Option<Arc<[PythonFrame]>>,
    test: Option<Arc<RunningTest>>,
}

impl CallSite {
    /// The call that this thread is in.
    pub fn here() -> Self {
        Self { test: running_test::current(), ..Self::with_python_frames(SPARE_PYTHON_FRAMES) }
    }

    /// The same, for a call that is made many times for each launch and of which only the nearest callers matter.
    pub fn nearby() -> Self {
        Self::with_python_frames(0)
    }

    /// The instruction whose fault this thread is handling.
    pub fn interrupted() -> Self {
        let mut buffer = [0; SHOWN_FRAMES + SPARE_NATIVE_FRAMES];
        // The first frame is the C library's return from the handler.
        let mut native = clscope_stack::capture(&mut buffer).get(1..).unwrap_or_default().to_vec();
        // A frame's address is taken to be just past its instruction.
        native.iter_mut().take(1).for_each(|address| *address += 1);
        Self { native: Some(native.into()), python: None, test: running_test::current() }
    }

    fn with_python_frames(spare: usize) -> Self {
        let shown = process::try_settings().and_then(|settings| settings.stack_depth).unwrap_or(SHOWN_FRAMES);
        let python = clscope_stack::python_frames(shown + spare);
        let spare = if python.is_some() { SPARE_EXTENSION_FRAMES } else { SPARE_NATIVE_FRAMES };
        Self { native: Some(clscope_stack::recall(shown + spare)), python, test: None }
    }

    /// The pytest test that was running.
    pub fn test(&self) -> Option<&RunningTest> {
        self.test.as_deref()
    }

    /// Whether Intel's SYCL runtime made the call, so that the user has no say in how it was made.
    pub fn is_by_sycl_runtime(&self) -> bool {
        let native = self.native.as_deref().unwrap_or_default();
        sycl_runtime().is_some_and(|code| native.iter().any(|address| code.contains(address)))
    }

    /// Whether that runtime made it to prepare a command group, for which it moves whole buffers.
    pub fn prepares_command_group(&self) -> bool {
        /// The answer for each stack so far, since looking up its functions is slow.
        static KNOWN: Mutex<BTreeMap<Arc<[u64]>, bool>> = Mutex::new(BTreeMap::new());
        let Some(native) = self.native.clone().filter(|_| self.is_by_sycl_runtime()) else { return false };
        let finalizes = |name: String| name.contains("sycl::_V1::handler::finalize");
        let known = KNOWN.lock().get(&native).copied();
        let answer =
            known.unwrap_or_else(|| self.frames().0.into_iter().filter_map(|it| it.function).any(finalizes));
        KNOWN.lock().insert(native, answer);
        answer
    }

    /// The call as a finding names it, unless nothing is known of it.
    pub fn describe(&self, role: HostRole) -> Option<HostSite> {
        let (mut frames, mut interpreter) = self.frames();
        // What lies beyond pytest's hooks is other plugins, and never the test.
        let runner = frames
            .iter()
            .position(|frame| frame.file.as_deref().is_some_and(|file| file.contains("/pluggy/")));
        interpreter.extend(frames.drain(runner.filter(|&at| at > 0).unwrap_or(frames.len())..));
        let (mut wrappers, mut stack): (Vec<_>, Vec<_>) =
            frames.into_iter().partition(|frame| frame.is_wrapper());
        if stack.is_empty() {
            std::mem::swap(&mut stack, &mut wrappers);
        }
        (!stack.is_empty()).then(|| HostSite {
            role,
            stack: stack.into_iter().map(convert).collect(),
            wrappers: wrappers.into_iter().chain(interpreter).map(convert).collect(),
            depth: process::settings().stack_depth,
        })
    }

    /// The source lines on the stack, except those of wrappers.
    pub fn callers(&self) -> Vec<Caller> {
        let frames = self.frames().0.into_iter().filter(|frame| !frame.is_wrapper());
        frames.filter_map(|frame| Some(Caller { file: frame.file?.into(), line: frame.line? })).collect()
    }

    /// The frames up to `main` or the outermost Python function, and apart from them those of the interpreter.
    fn frames(&self) -> (Vec<clscope_stack::Frame>, Vec<clscope_stack::Frame>) {
        // The cache is out of the lock while it is used, so that a `fork` never finds the lock held for long.
        static CACHE: Mutex<Option<Symbols>> = Mutex::new(None);
        let mut symbols = CACHE.lock().take().unwrap_or_default();
        let mut frames =
            symbols.program_frames(&clscope_stack::modules(), self.native.as_deref().unwrap_or_default());
        *CACHE.lock() = Some(symbols);
        let interpreter =
            clscope_stack::splice_python(&mut frames, self.python.as_deref().unwrap_or_default());
        (frames, interpreter)
    }
}

/// The addresses of the library through which Intel's SYCL runtime calls OpenCL, if it is loaded.
pub fn sycl_runtime() -> Option<Range<u64>> {
    /// The answer, and the generation of the loaded modules for which it holds.
    static KNOWN: Mutex<Option<(u64, Option<Range<u64>>)>> = Mutex::new(None);
    let generation = clscope_stack::generation();
    if let Some((_, addresses)) = KNOWN.lock().as_ref().filter(|known| known.0 == generation) {
        return addresses.clone();
    }
    let is_adapter = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b"libur_adapter_opencl");
    let mut modules = clscope_stack::modules().into_iter();
    let addresses = modules.find(|it| it.path.file_name().is_some_and(is_adapter)).map(|it| it.addresses);
    *KNOWN.lock() = Some((generation, addresses.clone()));
    addresses
}

fn convert(frame: clscope_stack::Frame) -> Frame {
    let location = match (frame.file, frame.line) {
        (Some(file), Some(line)) => Location::new(file, line, 0),
        _ => Location::new(format!("{}+{:#x}", frame.module.display(), frame.offset), 0, 0),
    };
    Frame { function: frame.function.unwrap_or_default(), location }
}
