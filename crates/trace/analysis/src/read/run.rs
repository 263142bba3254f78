//! Reads the events of one recording.

use std::borrow::Cow;

use clscope_opencl::{Class, Function};
use clscope_record::{
    self as record, CommandStatus, CommandTimes, Ending, Event, Extra, Integrity, Note, Origin,
};
use clscope_stack::PythonFrame;
use clscope_text::{Decoder, RunNames, Stacks, Style};
use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::enqueue;
use super::lanes::Lanes;
use super::process::Process;
use super::roles::{self, Role};
use super::timing::Timer;
use crate::advice::{self, Evidence};
use crate::coverage::{self, Coverage};
use crate::explain::ExplainedRun;
use crate::explain::shapes::Shapes;
use crate::explain::stored::Explanation;
use crate::observed::DecodedCall;
use crate::{
    Call, CommandKind, Keep, LaneKind, Mark, Place, RankTotals, Run, Span, Text, TextList, WallTime,
};

/// Times are cut to this, some 36 years, so that sums of a few cannot overflow whatever a recording holds.
const MAX_NS: u64 = 1 << 60;
/// If the device is idle during a call that takes this long, the driver is the cause and not the program.
const LONG_CALL_NS: u64 = 100_000;
/// A coverage stays exact up to this many stretches plus two for each command. Past that it is coarsened to save memory.
const EXACT_STRETCHES: usize = 1 << 18;

/// Where a thread's events go.
#[derive(Clone, Copy, Default)]
struct Thread {
    /// An index into [`RunReader::processes`].
    process: usize,
    lane: u32,
}

pub struct RunReader<'a> {
    builder: &'a mut Builder,
    run: Run,
    /// When the run began, on the clock of its records.
    recorded_start_ns: u64,
    /// The latest time of any call, range or note.
    latest_ns: u64,
    paused_since: Option<u64>,
    closed_ns: Option<u64>,
    selected: [bool; Function::COUNT],
    roles: Vec<Role>,
    names: RunNames,
    stacks: Stacks,
    lanes: Lanes,
    processes: Vec<Process>,
    /// By the recording's number of the process.
    process_indices: FxHashMap<u32, usize>,
    /// The thread of the last event, which is nearly always that of the next.
    last: Option<(Origin, Thread)>,
    first_command: usize,
    /// What a run of `--explain` stored, or why that cannot be read.
    explanation: Option<Result<Explanation, String>>,
    builds: Coverage,
    waits: Coverage,
    long_calls: Coverage,
    /// How many calls have kept their arguments and results.
    texts_kept: usize,
}

impl<'a> RunReader<'a> {
    pub fn new(builder: &'a mut Builder, recorded: &record::Run, label: String) -> Self {
        let options = recorded.options();
        builder.keeps_commands = options.profile || builder.keeps_timeline();
        builder.is_filtered = options.only.is_some();
        builder.timer = Timer::new(&builder.model.commands);
        let start_ns = (recorded.start_unix_ns() - builder.model.start_unix_ns).min(MAX_NS);
        let length_ns = recorded.end().map_or(0, |(end_ns, _)| end_ns.saturating_sub(recorded.start_ns()));
        let run = Run {
            path: recorded.folder().display().to_string(),
            label,
            command: recorded.description.command.clone(),
            host: recorded.description.host.clone(),
            rank: recorded.description.rank,
            is_profile: options.profile,
            span: Span::new(start_ns, start_ns + length_ns.min(MAX_NS)),
            pauses: Vec::new(),
            savings: Vec::new(),
            exit_status: recorded.end().and_then(|(_, ending)| match ending {
                Ending::Exited(status) => Some(status),
                Ending::Killed(signal) => Some(signal.wrapping_add(128)),
                Ending::Unobserved => None,
            }),
        };
        let explanation =
            (options.profile && options.capture.is_some()).then(|| Explanation::read(recorded.folder()));
        let on_clock =
            |recorded_ns: u64| start_ns + recorded_ns.saturating_sub(recorded.start_ns()).min(MAX_NS);
        let savings = explanation.iter().flatten().flat_map(|explanation| &explanation.savings);
        builder.savings = savings.map(|&[start, end]| Span::new(on_clock(start), on_clock(end))).collect();
        builder.launches_by_shape = explanation.is_some().then(Default::default);
        Self {
            explanation,
            first_command: builder.model.commands.len(),
            builder,
            run,
            recorded_start_ns: recorded.start_ns(),
            latest_ns: start_ns,
            paused_since: None,
            closed_ns: None,
            selected: options.selected(),
            roles: roles::by_function(),
            names: RunNames::default(),
            stacks: Stacks::default(),
            lanes: Lanes::default(),
            processes: Vec::new(),
            process_indices: FxHashMap::default(),
            last: None,
            builds: Coverage::default(),
            waits: Coverage::default(),
            long_calls: Coverage::default(),
            texts_kept: 0,
        }
    }

    #[inline]
    pub fn event(&mut self, origin: &Origin, event: Event) {
        match event {
            Event::Call(call) => self.call(origin, &call),
            Event::Command(times) => {
                let times = CommandTimes { seen_ns: self.time(times.seen_ns), ..times };
                self.builder.timer.collected(&mut self.builder.model.commands, times);
            }
            Event::CommandStatus(decoded) => {
                let decoded = CommandStatus { time_ns: self.time(decoded.time_ns), ..decoded };
                self.builder.timer.saw_unfinished(&self.builder.model.commands, decoded);
            }
            Event::Note { time_ns, note } => self.note(origin, time_ns, note),
            // The launcher writes a stream too, but it is not one of the program's processes.
            _ if origin.process == 0 => {}
            event => self.thread_event(origin, event),
        }
    }

    /// A recorded time on the model's clock.
    #[inline]
    fn time(&self, recorded_ns: u64) -> u64 {
        self.run.span.start_ns + recorded_ns.saturating_sub(self.recorded_start_ns).min(MAX_NS)
    }

    /// The same, for a time that the run is known to have reached.
    #[inline]
    fn advance(&mut self, recorded_ns: u64) -> u64 {
        let time_ns = self.time(recorded_ns);
        self.latest_ns = self.latest_ns.max(time_ns);
        time_ns
    }

    /// When the recording ended, as far as is known by now.
    fn end_ns(&self) -> u64 {
        self.latest_ns.max(self.closed_ns.unwrap_or(self.run.span.end_ns))
    }

    fn process(&mut self, origin: &Origin) -> usize {
        *self.process_indices.entry(origin.process).or_insert_with(|| {
            let Builder { model, keep, .. } = self.builder;
            self.processes.push(Process::new(model.processes.len() as u32, *keep));
            model.processes.push(crate::Process {
                run: model.runs.len() as u32,
                pid: origin.pid,
                ..Default::default()
            });
            self.processes.len() - 1
        })
    }

    #[inline]
    fn thread(&mut self, origin: &Origin) -> Thread {
        match self.last {
            Some((last, thread)) if last == *origin => thread,
            _ => {
                let process = self.process(origin);
                let kind = LaneKind::Thread(origin.tid);
                let lane = self.lanes.index(&mut self.builder.model, self.processes[process].index, kind);
                self.last.insert((*origin, Thread { process, lane })).1
            }
        }
    }

    fn name(&mut self, name: &[u8]) -> Text {
        self.builder.model.texts.add(&String::from_utf8_lossy(name))
    }

    fn thread_event(&mut self, origin: &Origin, event: Event) {
        match event {
            Event::Thread { name, .. } if !name.is_empty() => {
                let process = self.process(origin);
                let (process, name) =
                    (self.processes[process].index, String::from_utf8_lossy(name).into_owned());
                self.lanes.name_thread(process, origin.tid, name);
            }
            Event::RangeBegin { time_ns, name } => {
                let (lane, name, time_ns) =
                    (self.thread(origin).lane, self.name(name), self.advance(time_ns));
                self.lanes.begin(lane, name, time_ns);
            }
            Event::RangeEnd { time_ns } => {
                let (lane, time_ns) = (self.thread(origin).lane, self.advance(time_ns));
                self.lanes.end(self.builder, lane, time_ns);
            }
            Event::Span { start_ns, end_ns, lane, name } => {
                let (process, name) = (self.process(origin), self.name(name));
                let process = self.processes[process].index;
                let lane = self.lanes.index(&mut self.builder.model, process, LaneKind::Numbered(lane));
                self.builder.add_range(lane, name, Span::new(self.time(start_ns), self.time(end_ns)), 0);
            }
            Event::Mark { time_ns, name } => {
                let (lane, time_ns) = (self.thread(origin).lane, self.advance(time_ns));
                if self.builder.keeps_timeline() {
                    let name = self.name(name);
                    self.builder.model.marks.push(Mark { lane, name, time_ns });
                }
            }
            _ => {}
        }
    }

    fn note(&mut self, origin: &Origin, time_ns: u64, note: Note) {
        let time_ns = if self.closed_ns.is_some() { self.time(time_ns) } else { self.advance(time_ns) };
        match note {
            Note::Paused => self.paused_since = self.paused_since.or(Some(time_ns)),
            Note::Resumed => self.end_pause(time_ns),
            Note::Closed => self.closed_ns = self.closed_ns.or(Some(time_ns)),
            _ if origin.process == 0 => {}
            note => self.process_note(origin, note),
        }
    }

    fn end_pause(&mut self, time_ns: u64) {
        let Some(since) = self.paused_since.take() else { return };
        let earliest = self.run.pauses.last().map_or(0, |pause| pause.end_ns);
        self.run.pauses.push(Span::new(since.max(earliest), time_ns));
        for process in &mut self.processes {
            process.objects.forget_events_before(time_ns);
            process.events.clear();
            process.rules.syncs.interrupted();
        }
    }

    fn process_note(&mut self, origin: &Origin, note: Note) {
        let process = self.process(origin);
        let (process, model) = (&mut self.processes[process], &mut self.builder.model);
        match note {
            Note::Process { command } => model.processes[process.index as usize].command = command,
            Note::Device(facts) => {
                let resolution_ns = facts.timer_resolution_ns;
                self.builder
                    .timer
                    .resolutions_ns
                    .insert(process.describe_device(model, facts), resolution_ns);
            }
            Note::Modules { modules } => {
                self.stacks.set_modules(origin, modules);
                process.stacks.clear();
            }
            Note::PythonFrame { id, function, file, line } => {
                self.stacks.add_python_frame(PythonFrame { function, file, line, id });
            }
            Note::Exiting => process.has_exited = true,
            _ => {}
        }
    }

    #[inline]
    fn call(&mut self, origin: &Origin, call: &record::Call) {
        let thread = self.thread(origin);
        let start_ns = self.advance(call.start_ns);
        let end_ns = match call.end_ns.or(call.left_ns) {
            Some(end_ns) => self.advance(end_ns),
            None => self.end_ns(),
        };
        let span = Span::new(start_ns, end_ns);
        let role = self.roles[call.function as usize];
        let is_shown = !call.hidden && self.selected[call.function as usize];
        if is_shown {
            self.count_time(call, role, span);
        }
        let stack = self.stack(origin, thread.process, call);

        let (builder, process) = (&mut *self.builder, &mut self.processes[thread.process]);
        let names = self.names.observe(origin, call);
        let mut place = Place { process: process.index, span, call: None, command: None };
        if let (true, Keep::Timeline { call_texts, texts_from_ns }) = (is_shown, builder.keep) {
            let (mut arguments, mut result) = (TextList::default(), Text::EMPTY);
            if span.end_ns >= texts_from_ns && self.texts_kept < call_texts || !call.succeeded() {
                self.texts_kept += 1;
                let (texts, style, decoder) =
                    (&mut builder.model.texts, Style::default(), Decoder { call, names });
                arguments = texts
                    .add_list(0..call.args.len(), |index, out| style.write_argument(decoder, index, out));
                if call.end_ns.is_some() {
                    result = texts.add_with(|out| style.write_result(decoder, out));
                }
            }
            place.call = Some(builder.model.calls.push(Call {
                lane: thread.lane,
                function: call.function,
                start_ns,
                end_ns: span.end_ns,
                status: call.status,
                finished: call.end_ns.is_some(),
                depth: call.depth.try_into().unwrap_or(u8::MAX),
                arguments,
                result,
                stack,
            }));
        }
        let saving_ns = if self.explanation.is_some() { builder.savings.within(span) } else { 0 };
        if saving_ns > 0 {
            self.run.savings.extend(builder.savings.parts_within(span));
        }
        let decoded = DecodedCall { call, names, lane: thread.lane, place, stack, is_shown, saving_ns };
        if is_shown {
            builder.totals.add_call(call, saving_ns);
            process.rules.called(&decoded);
        }
        match role {
            _ if !call.succeeded() => {}
            Role::Enqueue(params) => enqueue::observe(process, builder, &decoded, &params),
            _ => process.succeeded(builder, &decoded, role),
        }
    }

    #[inline]
    fn count_time(&mut self, call: &record::Call, role: Role, span: Span) {
        let limit = EXACT_STRETCHES + 2 * (self.builder.model.commands.len() - self.first_command);
        let add = |coverage: &mut Coverage| {
            coverage.add(span);
            coverage.coarsen_past(limit);
        };
        let blocks =
            matches!(role, Role::Enqueue(params) if params.blocking.is_some_and(|flag| call.args[flag] != 0));
        if blocks || call.function.is(Class::WAIT) {
            add(&mut self.waits);
        } else if call.function.is(Class::BUILD) {
            add(&mut self.builds);
        }
        if span.duration_ns() >= LONG_CALL_NS {
            add(&mut self.long_calls);
        }
    }

    #[inline]
    fn stack(&mut self, origin: &Origin, process: usize, call: &record::Call) -> Text {
        let Some(addresses) = call.extras(Extra::Stack).next() else { return Text::EMPTY };
        let known = &mut self.processes[process].stacks;
        let key = match call.extras(Extra::PythonStack).next() {
            Some(python) => Cow::Owned([addresses.bytes, python.bytes].concat()),
            None => Cow::Borrowed(addresses.bytes),
        };
        if let Some(&text) = known.get(&*key) {
            return text;
        }
        let frames: Vec<_> = self.stacks.frames(origin, call).iter().map(ToString::to_string).collect();
        let text = self.builder.model.texts.add(&frames.join("\n"));
        known.insert(key.into_owned(), text);
        text
    }

    /// Completes the run's part of the model, once all its events have been read.
    pub fn finish(mut self, integrity: &Integrity) {
        let end_ns = self.end_ns();
        self.run.span.end_ns = end_ns;
        self.end_pause(end_ns);
        self.lanes.end_all(self.builder, end_ns);
        let Builder { model, timer, .. } = &mut *self.builder;
        model.end_ns = model.end_ns.max(end_ns);
        std::mem::take(timer).finish(model);

        let held: Coverage = self.run.savings.iter().copied().collect();
        self.run.savings = held.parts_within(self.run.span).collect();
        let time = self.wall_time(&held);
        if let Some((explanation, launches)) =
            self.explanation.take().zip(self.builder.launches_by_shape.take())
        {
            let offset_ns = self.run.span.start_ns.wrapping_sub(self.recorded_start_ns);
            let shapes = Shapes::new(&self.builder.model, launches, offset_ns);
            self.builder.explained.push(ExplainedRun { shapes, explanation });
        }
        let Builder { model, savings, totals, advice: found, is_filtered, .. } = self.builder;
        let commands = self.first_command..model.commands.len();
        let mut gaps = std::mem::take(&mut model.gaps);
        let evidence = Evidence {
            model,
            run: &self.run,
            time,
            commands,
            is_filtered: *is_filtered,
            long_calls: &self.long_calls,
            savings,
        };
        found.extend(advice::of_run(&evidence, &mut gaps));
        let is_whole = integrity.is_complete() && self.closed_ns.is_none();
        for process in &mut self.processes {
            let leftovers = (is_whole && process.has_exited).then_some(&process.objects);
            found.extend(std::mem::take(&mut process.rules).finish(&evidence, leftovers));
        }
        model.gaps = gaps;

        let Run { label, rank, host, .. } = self.run.clone();
        let mut rank = RankTotals { label, rank, host, time, ..RankTotals::default() };
        for Process { objects, index, .. } in self.processes {
            rank.peak_memory_bytes = rank.peak_memory_bytes.max(objects.memory.peak_bytes);
            for (context, (_, peak_bytes)) in objects.contexts {
                totals.add_context(index, model.text(context), peak_bytes);
            }
            model.memory.extend(Some(objects.memory).filter(|memory| memory.peak_bytes > 0));
        }
        totals.end_run(rank, integrity);
        model.runs.push(self.run);
    }

    fn wall_time(&self, held: &Coverage) -> WallTime {
        let commands = &self.builder.model.commands;
        let running = |is_wanted: fn(CommandKind) -> bool| -> Coverage {
            (self.first_command..commands.len())
                .filter(|&index| commands.timing[index].has_span() && is_wanted(commands.kind[index]))
                .map(|index| Span::new(commands.start_ns[index], commands.end_ns[index]))
                .collect()
        };
        let pauses = self.run.pauses.iter().copied().collect();
        let (kernels, transfers) = (running(CommandKind::is_compute), running(CommandKind::is_transfer));
        let [paused_ns, kernel_ns, transfer_ns, build_ns, held_ns, waiting_ns] = coverage::share_out(
            self.run.span,
            [&pauses, &kernels, &transfers, &self.builds, held, &self.waits],
        );
        let wall_ns = self.run.span.duration_ns() - paused_ns - held_ns;
        let idle_ns = wall_ns - kernel_ns - transfer_ns - build_ns - waiting_ns;
        WallTime { wall_ns, kernel_ns, transfer_ns, build_ns, waiting_ns, idle_ns }
    }
}
