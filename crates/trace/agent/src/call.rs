//! The general path of a call: record its entry, pass it to the driver, record its exit.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clscope_capture::Capturer;
use clscope_opencl::{self as cl, Class, Function};
use clscope_record::{Extra, ModuleFacts, Note, State, Visibility};

use crate::extensions::{self, Tracing};
use crate::facts::{self, Facts};
use crate::fork_local::ForkLocal;
use crate::out_params::{EventNeed, OutParams, Outcome};
use crate::params::Params;
use crate::plan::Plan;
use crate::pointees::{self, Trust};
use crate::processor::prefetch_after;
use crate::route::Route;
use crate::session::{self, Session, guarded};
use crate::thread::Thread;
use crate::writer::{Slot, Writer};
use crate::{Args, capture, only_device, paused, profile};

/// The path is compiled a second time for this function, since programs call little else so often.
pub const LAUNCH: u16 = Function::clEnqueueNDRangeKernel as u16;
/// Takes the place of an id where the function is known only at run time.
pub const ANY: u16 = u16::MAX;

/// The generation of the loaded modules when they were last noted in the recording.
pub static MODULES_NOTED: ForkLocal<AtomicU64> = ForkLocal::new();

/// A call on its way through the agent. `args` are the program's own.
///
/// If `ID` is the function's id, the compiler leaves out each step that does not apply to that function.
pub struct InterceptedCall<'a, const ID: u16> {
    session: &'static Session,
    thread: &'static Thread,
    route: &'static Route,
    args: &'a Args,
}

impl<'a, const ID: u16> InterceptedCall<'a, ID> {
    /// Makes and records a call of the program's.
    ///
    /// # Safety
    /// `args` must be the arguments that the program passed to the route's function.
    #[inline(never)]
    pub unsafe fn run(thread: &'static Thread, route: &'static Route, args: &'a Args) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match session::get() {
                Some(session) => Self { session, thread, route, args }.call_and_record(),
                None => route.call(args),
            }
        }
    }

    #[inline(always)]
    fn function(&self) -> Function {
        const { Function::from_id(ID) }.unwrap_or(self.route.function)
    }

    #[inline(always)]
    fn plan(&self) -> &'static Plan {
        &self.session.plans[self.function() as usize]
    }

    #[inline(always)]
    fn profiled(&self) -> profile::Call<'a> {
        let Self { session, thread, route, args } = *self;
        profile::Call { session, thread, route, args, function: self.function() }
    }

    #[inline(always)]
    unsafe fn call_and_record(self) -> u64 {
        let Self { session, route, args, .. } = self;
        let (function, run, visibility) = (self.function(), &*session.run, self.visibility());
        let is_timed = run.options().profile && visibility.is_some() && run.state() == State::Recording;
        let mut out_params = OutParams::new(args);
        let wait = guarded(session, || {
            let need = if is_timed { EventNeed::Always } else { EventNeed::IfAskedFor };
            // SAFETY: `out_params` stays where it is until the call has returned.
            unsafe { out_params.substitute(function, need) };
            self.profiled().begin_wait()
        });
        let slot = visibility.and_then(|visibility| guarded(session, || self.record_entry(visibility))?);
        let began_ns = capture::begin(run);

        // SAFETY: these are the program's arguments, except for the substituted pointers.
        let (result, tracing) = unsafe { self.invoke(out_params.args()) };
        let end_ns = slot.and_then(|slot| slot.with(|writer| writer.clock.now()));
        // SAFETY: the call has been made with those arguments.
        let outcome = unsafe { out_params.outcome(function, result) };

        // SAFETY: the driver has returned `outcome` for these arguments.
        let is_accounted_for = guarded(session, || unsafe {
            let command = if is_timed { self.profiled().hold_event(&outcome) } else { None };
            let is_accounted_for = slot.is_some_and(|slot| {
                // A child that was forked inside the call has lost the writer. Its parent records the call.
                let Some(end_ns) = end_ns else { return true };
                let mut facts = facts::gather(run.options(), route.api, function, args, &outcome);
                facts.extend((tracing == Tracing::Untraced).then_some((Extra::Untraced, Vec::new())));
                let exit =
                    Exit { end_ns, outcome: &outcome, command: command.map(|held| held.id), facts: &facts };
                let record = |writer: &mut Writer| {
                    let is_published = exit.record(writer, function, args);
                    if visibility == Some(Visibility::Shown) && run.options().lockstep {
                        writer.stream.wait_until_read();
                    }
                    is_published
                };
                slot.with(record) == Some(true)
            });
            if self.plan().sets_argument && visibility.is_none() && run.state() == State::Paused {
                paused::keep(function, args, &outcome);
            }
            capture::observe(run, route, out_params.args(), began_ns, result, outcome.status);
            self.profiled().collect_after(&outcome, wait.flatten(), command);
            is_accounted_for
        });
        let was_wanted =
            visibility == Some(Visibility::Shown) || self.plan().is_selected && run.state() == State::Failed;
        if was_wanted && is_accounted_for != Some(true) {
            run.drop_call();
        }
        // SAFETY: the program's pointers are those that the driver would have written through.
        unsafe { out_params.copy_back(function, args, &outcome) };
        result
    }

    /// Gives `None` if the call is not to be recorded at all.
    #[inline(always)]
    fn visibility(&self) -> Option<Visibility> {
        let Plan { is_selected, is_structural, sets_argument, .. } = *self.plan();
        // Objects are named by counting them. A filter must not change the names, not even those of events.
        let names_events = Params::of(self.function()).event.is_some()
            || self.function().is(Class::CREATE | Class::RETAIN | Class::RELEASE);
        match self.session.run.state() {
            _ if self.session.run.options().capture.is_some() && !self.session.run.options().profile => None,
            State::Recording if is_selected => Some(Visibility::Shown),
            State::Recording if is_structural || names_events || sets_argument => Some(Visibility::Hidden),
            State::Paused if is_structural => Some(Visibility::Hidden),
            _ => None,
        }
    }

    /// Gives the slot of the writer that recorded the entry.
    #[inline(always)]
    fn record_entry(&self, visibility: Visibility) -> Option<&'static Slot> {
        let (function, args, run) = (self.function(), self.args, &self.session.run);
        let params = Params::of(function);
        let slot = self.thread.writers.available(self.session)?;
        let record = |writer: &mut Writer| {
            prefetch_after(writer.stream.next_address());
            if paused::has_backlog() && (run.state() == State::Recording || function.is(Class::KERNEL)) {
                paused::write_backlog(writer);
            }
            let stack = run.options().stacks.then(|| (capture_stack(writer), capture_python_stack(writer)));
            let mut record = writer.stream.enter(
                writer.clock.now(),
                function,
                visibility,
                &args[..function.params().len()],
            );
            if let Some((stack, python)) = stack {
                record.extra_words(Extra::Stack, &stack);
                python.iter().for_each(|python| record.extra_words(Extra::PythonStack, python));
            }
            // These are the calls that hang or crash, and then only the entry tells what they were given.
            let waits_for_events = params
                .blocking
                .zip(params.wait_list)
                .is_some_and(|(blocking, list)| args[blocking] != 0 && args[list] != 0);
            if waits_for_events || function.is(Class::WAIT | Class::BUILD) {
                // SAFETY: unread pointers are not trusted.
                unsafe { pointees::inputs(&mut record, function, args, Trust::Unread) };
            }
            record.publish()
        };
        slot.with(record)?.then_some(slot)
    }

    /// Passes the call on to the driver.
    #[inline(always)]
    unsafe fn invoke(&self, args: &Args) -> (u64, Tracing) {
        let (session, route, options) = (self.session, self.route, self.session.run.options());
        // SAFETY: the caller vouches for `args`.
        unsafe {
            let result = match (self.function(), &options.device) {
                (
                    Function::clGetExtensionFunctionAddress
                    | Function::clGetExtensionFunctionAddressForPlatform,
                    _,
                ) => {
                    return guarded(session, || extensions::look_up(route, args))
                        .unwrap_or((0, Tracing::Traced));
                }
                (function, Some(device)) if only_device::concerns(function) => {
                    guarded(session, || only_device::call(route, args, device))
                }
                (function, _) if options.profile && crate::plan::is_disguised(function) => {
                    guarded(session, || profile::call_in_disguise(session, self.thread, route, args))
                }
                (function, _) if options.capture.is_some() && Capturer::launches(function) => {
                    guarded(session, || capture::launch(&session.run, route, args))
                }
                _ if options.capture.is_some() => Some(capture::call(&session.run, route, args)),
                // Where the function is a constant, this copy lets the compiler call it with its own signature.
                (function, _) => Some(Route { function, ..*route }.call(args)),
            };
            (result.unwrap_or_else(|| route.function.fail(args, cl::CL_OUT_OF_HOST_MEMORY)), Tracing::Traced)
        }
    }
}

/// What the record of a call's exit holds, beside what its arguments point to.
struct Exit<'a> {
    end_ns: u64,
    outcome: &'a Outcome,
    command: Option<u64>,
    facts: &'a Facts,
}

impl Exit<'_> {
    /// Gives `false` if there was no room. The driver must have returned the outcome for `args`.
    #[inline(always)]
    unsafe fn record(&self, writer: &mut Writer, function: Function, args: &Args) -> bool {
        prefetch_after(writer.stream.next_address());
        let mut record = writer.stream.exit(self.end_ns, function, self.outcome.result, self.outcome.status);
        if let Some(id) = self.command {
            record.extra_words(Extra::Command, &[id]);
        }
        // SAFETY: the caller's promise.
        unsafe { pointees::after_call(&mut record, function, args, self.outcome) };
        self.facts.iter().for_each(|(extra, bytes)| record.extra(*extra, bytes));
        record.publish()
    }
}

/// Records an exit that the fast path could not: that of a failed call, one with a long argument, or one for which
/// the file has to grow.
///
/// # Safety
/// The driver must have returned `result` for `args`.
#[cold]
#[inline(never)]
pub unsafe fn end_fast_call(writer: &mut Writer, function: Function, args: &Args, result: u64, end_ns: u64) {
    let (session, outcome) = (writer.session, Outcome { result, status: result as i32, count: 0, event: 0 });
    let exit = Exit { end_ns, outcome: &outcome, command: None, facts: &Facts::new() };
    // SAFETY: the caller's promise.
    if guarded(session, || unsafe { exit.record(writer, function, args) }) != Some(true) {
        session.run.drop_call();
    }
}

/// Takes the whole stack, and notes the loaded modules if they have changed.
#[cold]
fn capture_stack(writer: &mut Writer) -> Vec<u64> {
    let (noted, generation) = (MODULES_NOTED.get(), clscope_stack::generation());
    if noted.load(Relaxed) != generation {
        let facts = |module: clscope_stack::Module| ModuleFacts {
            path: module.path.to_string_lossy().into_owned().into(),
            bias: module.bias,
            start: module.addresses.start,
            end: module.addresses.end,
        };
        writer.note(&Note::Modules { modules: clscope_stack::modules().into_iter().map(facts).collect() });
        noted.store(generation, Relaxed);
    }
    let mut frames = vec![0; 128];
    loop {
        let depth = clscope_stack::capture(&mut frames).len();
        if depth < frames.len() || depth * 8 >= clscope_record::MAX_PART_BYTES {
            frames.truncate(depth);
            return frames;
        }
        frames.resize(4 * depth, 0);
    }
}

/// Takes the ids of the thread's Python frames, and notes those that are new.
#[cold]
fn capture_python_stack(writer: &mut Writer) -> Option<Vec<u64>> {
    /// Python's own default limit on recursion.
    const MAX_FRAMES: usize = 1000;
    let frames = clscope_stack::python_frames(MAX_FRAMES)?;
    for frame in frames.iter() {
        if writer.python_frames.insert(frame.id) {
            let clscope_stack::PythonFrame { id, function, file, line } = frame.clone();
            writer.note(&Note::PythonFrame { id, function, file, line });
        }
    }
    Some(frames.iter().map(|frame| frame.id).collect())
}
