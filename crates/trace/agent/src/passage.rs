//! The general path of a call: record its entry, pass it to the driver, record its exit.

use std::sync::atomic::Ordering::Relaxed;

use clscope_capture::Capturer;
use clscope_opencl::{self as cl, Class, Function};
use clscope_record::{Extra, ModuleFacts, Note, State};

use crate::facts::{self, Facts};
use crate::loans::Loans;
use crate::plan::Plan;
use crate::pointees::{self, Trust};
use crate::processor::prefetch_after;
use crate::session::{self, Session, guarded};
use crate::shape::Shape;
use crate::thread::{Inside, Writer};
use crate::ways_in::{self, Route};
use crate::{Args, capture, only_device, process, profile};

const MAX_FRAMES: usize = 64;

/// The function that the path is compiled for a second time, since programs make little else so often.
pub const LAUNCH: u16 = Function::clEnqueueNDRangeKernel as u16;
/// In place of an id: the function is known only at run time.
pub const ANY: u16 = u16::MAX;

/// A call on its way through the agent. `args` are the program's own.
///
/// If `ID` is the function's id, the compiler leaves out each step that does not apply to it.
pub struct Passage<'a, const ID: u16> {
    pub session: &'static Session,
    pub route: &'static Route,
    pub args: &'a Args,
    pub inside: Inside,
}

/// How a call ended.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub result: u64,
    pub status: i32,
    /// How many elements or bytes the driver has for the array that it fills.
    pub count: u64,
    /// The event of the command that the call enqueued, or 0.
    pub event: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    Shown,
    Hidden,
    Unrecorded,
}

impl<'a, const ID: u16> Passage<'a, ID> {
    #[inline(always)]
    pub fn function(&self) -> Function {
        const { Function::from_id(ID) }.unwrap_or(self.route.function)
    }

    #[inline(always)]
    pub fn shape(&self) -> &'static Shape {
        Shape::of(self.function())
    }

    #[inline(always)]
    fn plan(&self) -> &'static Plan {
        &self.session.plans[self.function() as usize]
    }

    /// Makes and records a call of the program's.
    ///
    /// # Safety
    /// `args` must be the arguments that the program passed to the route's function.
    #[inline(never)]
    pub unsafe fn run(inside: Inside, route: &'static Route, args: &'a Args) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match session::get() {
                Some(session) => Self { session, route, args, inside }.pass(),
                None => route.call(args),
            }
        }
    }

    /// Records an exit that the quick path could not: a failure, a long argument, or one without room at hand.
    ///
    /// # Safety
    /// The driver must have returned `result` for `args`.
    #[cold]
    #[inline(never)]
    pub unsafe fn end_quick_call(
        inside: Inside,
        route: &'static Route,
        args: &'a Args,
        result: u64,
        end_ns: u64,
    ) {
        let Some(session) = session::get() else { return };
        let outcome = Outcome { result, status: result as i32, count: 0, event: 0 };
        let record =
            || Self { session, route, args, inside }.record_exit(end_ns, &outcome, None, &Facts::new(), true);
        if guarded(session, record) != Some(true) {
            session.run.drop_call();
        }
    }

    #[inline(always)]
    unsafe fn pass(mut self) -> u64 {
        let (session, visibility) = (self.session, self.visibility());
        let is_timed =
            session.run.options().profile && visibility != Visibility::Unrecorded && self.is_recording();
        let mut loans = Loans::new(self.args);
        let before = guarded(session, || {
            // SAFETY: `loans` stays where it is until the call has returned.
            unsafe { loans.lend(self.function(), self.shape(), is_timed) };
            profile::before(&self)
        });
        let writer_id = match visibility {
            Visibility::Unrecorded => None,
            _ => guarded(session, || self.record_entry(visibility == Visibility::Hidden)).flatten(),
        };

        // SAFETY: these are the program's arguments, but for loans that stand in for pointers.
        let (result, is_traced) = unsafe { self.invoke(loans.args()) };
        let end_ns = self.same_writer(writer_id).map(|writer| writer.clock.now());
        // SAFETY: the call has been made with these loans.
        let outcome = unsafe { loans.outcome(self.function(), self.shape(), result) };

        let is_recorded = guarded(session, || {
            let command = if is_timed { profile::follow(&mut self, &outcome) } else { None };
            let is_recorded = end_ns.is_some_and(|end_ns| {
                // SAFETY: the outcome is that of these arguments.
                let mut facts = unsafe { facts::gather(&self, &outcome) };
                facts.extend((!is_traced).then_some((Extra::Untraced, Vec::new())));
                self.record_exit(
                    end_ns,
                    &outcome,
                    command.map(|command| command.id),
                    &facts,
                    visibility == Visibility::Shown,
                )
            });
            if self.plan().sets_argument
                && visibility == Visibility::Unrecorded
                && session.run.state() == State::Paused
            {
                // SAFETY: as above.
                unsafe { process::current().backlog.keep(self.function(), self.args, &outcome) };
            }
            // SAFETY: the outcome is that of these arguments.
            unsafe { capture::observe(&session.run, self.route, loans.args(), result, outcome.status) };
            profile::after(&mut self, &outcome, before.flatten(), command);
            is_recorded
        });
        let was_wanted = visibility == Visibility::Shown
            || self.plan().is_selected && session.run.state() == State::Failed;
        if was_wanted && is_recorded != Some(true) {
            session.run.drop_call();
        }
        // SAFETY: the program's pointers are those that the driver would have written through.
        unsafe { loans.repay(self.shape(), self.args, &outcome) };
        result
    }

    fn is_recording(&self) -> bool {
        self.session.run.state() == State::Recording
    }

    #[inline(always)]
    fn visibility(&self) -> Visibility {
        let Plan { is_selected, is_structural, sets_argument, .. } = *self.plan();
        // Names count objects, so a filter must not change them, not even those of events.
        let names_events = self.shape().event.is_some()
            || self.function().is(Class::CREATE | Class::RETAIN | Class::RELEASE);
        match self.session.run.state() {
            _ if self.session.run.options().capture.is_some() => Visibility::Unrecorded,
            State::Recording if is_selected => Visibility::Shown,
            State::Recording if is_structural || names_events || sets_argument => Visibility::Hidden,
            State::Paused if is_structural => Visibility::Hidden,
            _ => Visibility::Unrecorded,
        }
    }

    /// The writer that recorded the entry. A child that was forked inside the call has another.
    #[inline(always)]
    fn same_writer(&mut self, id: Option<usize>) -> Option<&mut Writer> {
        if id == Some(self.inside.writer_id()) { self.inside.writer(self.session) } else { None }
    }

    /// Gives the id of the writer, if the entry was recorded.
    #[inline(always)]
    fn record_entry(&mut self, is_hidden: bool) -> Option<usize> {
        let (function, shape, args, is_recording) =
            (self.function(), self.shape(), self.args, self.is_recording());
        let writer = self.inside.writer(self.session)?;
        prefetch_after(writer.stream.next_address());
        if (is_recording || function.is(Class::KERNEL)) && !writer.process.backlog.is_empty() {
            writer.process.backlog.write(writer);
        }
        let mut frames = [0; MAX_FRAMES];
        let stack = if self.session.run.options().stacks { capture_stack(writer, &mut frames) } else { &[] };

        let mut record =
            writer.stream.enter(writer.clock.now(), function, is_hidden, &args[..function.params().len()]);
        if !stack.is_empty() {
            record.extra_words(Extra::Stack, stack);
        }
        // These are the calls that hang or crash, and then only the entry tells what they were given.
        let waits_for_events = shape
            .blocking
            .zip(shape.wait_list)
            .is_some_and(|(blocking, list)| args[blocking] != 0 && args[list] != 0);
        if waits_for_events || function.is(Class::WAIT | Class::BUILD) {
            // SAFETY: nothing is trusted.
            unsafe { pointees::inputs(&mut record, function, shape, args, Trust::Unread) };
        }
        record.publish().then(|| self.inside.writer_id())
    }

    /// Passes the call on. The flag is false if it gave out an extension function that is not traced.
    #[inline(always)]
    unsafe fn invoke(&mut self, args: &Args) -> (u64, bool) {
        let (route, options) = (self.route, self.session.run.options());
        // SAFETY: the caller vouches for `args`.
        unsafe {
            let changed = match (self.function(), &options.device) {
                (
                    Function::clGetExtensionFunctionAddress
                    | Function::clGetExtensionFunctionAddressForPlatform,
                    _,
                ) => {
                    return guarded(self.session, || ways_in::look_up(route, args)).unwrap_or((0, true));
                }
                (function, Some(device)) if only_device::concerns(function) => {
                    guarded(self.session, || only_device::call(route, args, device))
                }
                (function, _) if options.profile && profile::disguises(function) => {
                    guarded(self.session, || {
                        profile::call_in_disguise(self.session, &mut self.inside, route, args)
                    })
                }
                (function, _) if options.capture.is_some() && Capturer::launches(function) => {
                    guarded(self.session, || capture::launch(&self.session.run, route, args))
                }
                _ => Some(route.call(args)),
            };
            (changed.unwrap_or_else(|| route.function.fail(args, cl::CL_OUT_OF_HOST_MEMORY)), true)
        }
    }

    #[inline(always)]
    fn record_exit(
        &mut self,
        end_ns: u64,
        outcome: &Outcome,
        command: Option<u64>,
        facts: &Facts,
        is_shown: bool,
    ) -> bool {
        let (function, shape, args) = (self.function(), self.shape(), self.args);
        let Some(Writer { stream, .. }) = self.inside.writer(self.session) else { return false };
        prefetch_after(stream.next_address());
        let mut record = stream.exit(end_ns, function, outcome.result, outcome.status);
        if let Some(id) = command {
            record.extra_words(Extra::Command, &[id]);
        }
        // SAFETY: the outcome is that of these arguments.
        unsafe { pointees::after_call(&mut record, function, shape, args, outcome) };
        facts.iter().for_each(|(extra, bytes)| record.extra(*extra, bytes));
        let is_published = record.publish();
        if is_shown && self.session.run.options().lockstep {
            stream.wait_until_read();
        }
        is_published
    }
}

/// Takes the stack, and notes the loaded modules if they have changed.
fn capture_stack<'a>(writer: &mut Writer, frames: &'a mut [u64]) -> &'a [u64] {
    let (noted, generation) = (&process::current().modules_noted, clscope_stack::generation());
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
    clscope_stack::capture(frames)
}
