//! CSV: one table with a row for each call, command, range and mark.

use std::borrow::Cow;
use std::io::{self, Write};

use clscope_analysis::{Model, Timing};
use serde::{Serialize, Serializer};

use super::common::{Counter, LaneIds, Lines};

const COLUMNS: [&str; 19] = [
    "type",
    "id",
    "rank",
    "pid",
    "tid",
    "lane",
    "queue",
    "kind",
    "name",
    "start_ns",
    "end_ns",
    "duration_ns",
    "queued_ns",
    "submit_ns",
    "call_id",
    "bytes",
    "status",
    "sizes",
    "details",
];

/// Its fields are the [`COLUMNS`].
#[derive(Default, Serialize)]
struct Row<'a> {
    table: &'static str,
    id: u32,
    rank: Option<u32>,
    pid: u32,
    tid: Option<u32>,
    lane: Option<i32>,
    queue: Escaped<'a>,
    kind: &'static str,
    name: Escaped<'a>,
    start_ns: Option<u64>,
    end_ns: Option<u64>,
    duration_ns: Option<u64>,
    queued_ns: Option<u64>,
    submit_ns: Option<u64>,
    call_id: Option<u32>,
    bytes: Option<u64>,
    status: Option<i32>,
    sizes: &'a str,
    details: Escaped<'a>,
}

/// Text that neither a spreadsheet nor a terminal will act on.
#[derive(Default)]
struct Escaped<'a>(&'a str);

impl Serialize for Escaped<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_plain = self.0.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        let text = if is_plain { Cow::from(self.0) } else { clscope_text::escape(self.0).into() };
        if text.trim_start().starts_with(['=', '+', '-', '@']) {
            serializer.serialize_str(&format!("'{text}"))
        } else {
            serializer.serialize_str(&text)
        }
    }
}

impl<'a> Row<'a> {
    fn new(model: &Model, table: &'static str, id: u32, lane: u32, name: &'a str) -> Self {
        let LaneIds { rank, pid, tid, .. } = LaneIds::of_lane(model, lane);
        Self { table, id, rank, pid, tid, name: Escaped(name), ..Self::default() }
    }

    fn during(self, start_ns: Option<u64>, end_ns: Option<u64>) -> Self {
        Self { start_ns, end_ns, duration_ns: start_ns.zip(end_ns).map(|(start, end)| end - start), ..self }
    }
}

/// Writes CSV.
pub fn write(model: &Model, out: &mut dyn Write, progress: &mut dyn FnMut(u64)) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).buffer_capacity(1 << 16).from_writer(out);
    writer.write_record(COLUMNS)?;
    let mut counter = Counter::new(progress);
    let mut emit = |row: Row| {
        counter.tick();
        // The cause is unwrapped so that a closed pipe is known for what it is.
        writer.serialize(row).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause,
            other => io::Error::other(format!("{other:?}")),
        })
    };

    let lines = Lines::new(model);
    for (id, call) in (1..).zip(model.calls.iter()) {
        let row = Row::new(model, "call", id, call.lane, call.function.name());
        let row =
            Row { status: call.finished.then_some(call.status), details: Escaped(lines.call(id - 1)), ..row };
        emit(row.during(Some(call.start_ns), call.finished.then_some(call.end_ns)))?;
    }
    let queues = super::common::queue_names(model);
    let join = |[global, local, _]: [Option<String>; 3]| {
        [global, local].into_iter().flatten().collect::<Vec<_>>().join(" by ")
    };
    let sizes: Vec<_> = super::common::launch_texts(model).into_iter().map(join).collect();
    for (id, command) in (1..).zip(model.commands.iter()) {
        let timed = |ns| (command.timing == Timing::Timed).then_some(ns);
        let row = Row {
            queue: Escaped(&queues[command.queue as usize]),
            kind: command.kind.name(),
            queued_ns: timed(command.queued_ns),
            submit_ns: timed(command.submit_ns),
            call_id: Some(command.call + 1),
            bytes: command.kind.is_transfer().then_some(command.bytes),
            status: command.known_status(),
            sizes: sizes.get(command.launch as usize).map_or("", String::as_str),
            details: Escaped(lines.command_arguments(id - 1)),
            ..Row::new(
                model,
                "command",
                id,
                model.calls.lane[command.call as usize],
                model.texts.symbol(command.name),
            )
        };
        emit(row.during(timed(command.start_ns), timed(command.end_ns)))?;
    }
    for (id, range) in (1..).zip(model.ranges.iter()) {
        let lane = Some(LaneIds::of_lane(model, range.lane).lane);
        let row = Row { lane, ..Row::new(model, "range", id, range.lane, model.text(range.name)) };
        emit(row.during(Some(range.start_ns), Some(range.end_ns)))?;
    }
    for (id, mark) in (1..).zip(model.marks.iter()) {
        let row = Row::new(model, "mark", id, mark.lane, model.text(mark.name));
        emit(row.during(Some(mark.time_ns), Some(mark.time_ns)))?;
    }
    writer.flush()
}
