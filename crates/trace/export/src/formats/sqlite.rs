//! An SQLite database, with the tables of `schema.sql`.

use std::io;
use std::path::Path;

use clscope_analysis::{Model, Timing};
use rusqlite::{Connection, OpenFlags, Result, Statement, params};

use super::common::{Counter, LaneIds, Lines};

/// Fills the empty file at `path`. After an error the file is of no use.
pub fn write(model: &Model, path: &Path, progress: &mut dyn FnMut(u64)) -> io::Result<()> {
    let mut fill = || {
        let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        database.execute_batch(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; BEGIN",
        )?;
        database.execute_batch(include_str!("schema.sql"))?;
        let mut tables =
            Tables { database: &database, model, lines: Lines::new(model), counter: Counter::new(progress) };
        tables.processes_and_queues()?;
        tables.calls()?;
        tables.commands()?;
        tables.ranges_and_marks()?;
        tables.memory_and_advice()?;
        tables.analyses()?;
        database.execute_batch("COMMIT")?;
        database.close().map_err(|(_, error)| error)
    };
    fill().map_err(io::Error::other)
}

/// SQLite's integers are signed.
fn integer(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn unless_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

struct Tables<'a, 'progress> {
    database: &'a Connection,
    model: &'a Model,
    lines: Lines,
    counter: Counter<'progress>,
}

impl<'a> Tables<'a, '_> {
    /// A statement that takes a value for each column of `table`.
    fn insert_into(&self, table: &str) -> Result<Statement<'a>> {
        let columns = self.database.prepare(&format!("SELECT * FROM {table}"))?.column_count();
        self.database.prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; columns].join(", ")))
    }

    fn processes_and_queues(&self) -> Result<()> {
        let model = self.model;
        let mut insert = self.insert_into("processes")?;
        for (id, process) in (1_u32..).zip(&model.processes) {
            let (run, zero) = (&model.runs[process.run as usize], integer(model.start_unix_ns));
            insert.execute(params![
                id,
                process.pid,
                run.rank,
                run.host,
                process.command.join(" "),
                run.path,
                zero
            ])?;
        }
        let mut insert = self.insert_into("queues")?;
        for ((id, queue), name) in (1_u32..).zip(&model.queues).zip(super::common::queue_names(model)) {
            let device = model.devices[queue.device as usize].title();
            insert.execute(params![
                id,
                name,
                queue.context,
                device,
                queue.out_of_order,
                queue.process + 1
            ])?;
        }
        Ok(())
    }

    fn calls(&mut self) -> Result<()> {
        let mut insert = self.insert_into("calls")?;
        for (id, call) in (1_u32..).zip(self.model.calls.iter()) {
            let LaneIds { process, pid, tid, .. } = LaneIds::of_lane(self.model, call.lane);
            insert.execute(params![
                id,
                pid,
                tid,
                call.function.name(),
                integer(call.start_ns),
                call.finished.then_some(integer(call.end_ns)),
                call.finished.then_some(call.status),
                process + 1,
                unless_empty(self.lines.call(id - 1)),
                unless_empty(self.model.text(call.stack)),
            ])?;
            self.counter.tick();
        }
        Ok(())
    }

    fn commands(&mut self) -> Result<()> {
        let model = self.model;
        let (queues, launches) = (super::common::queue_names(model), super::common::launch_texts(model));
        let mut insert = self.insert_into("commands")?;
        for (id, command) in (1_u32..).zip(model.commands.iter()) {
            let timed = |ns| (command.timing == Timing::Timed).then_some(integer(ns));
            let [global, local, offset] =
                launches.get(command.launch as usize).unwrap_or(&[None, None, None]);
            insert.execute(params![
                id,
                command.call + 1,
                queues[command.queue as usize],
                command.kind.name(),
                model.texts.symbol(command.name),
                integer(command.bytes),
                timed(command.queued_ns),
                timed(command.submit_ns),
                timed(command.start_ns),
                timed(command.end_ns),
                command.known_status(),
                command.queue + 1,
                global,
                local,
                offset,
                unless_empty(self.lines.command_arguments(id - 1)),
                model.text(command.name),
            ])?;
            self.counter.tick();
        }
        let mut insert = self.insert_into("dependencies")?;
        model
            .dependencies
            .iter()
            .try_for_each(|(command, before)| insert.execute([command + 1, before + 1]).map(drop))
    }

    fn ranges_and_marks(&mut self) -> Result<()> {
        let model = self.model;
        let mut insert = self.insert_into("ranges")?;
        for (id, range) in (1_u32..).zip(model.ranges.iter()) {
            let LaneIds { process, tid, lane, .. } = LaneIds::of_lane(model, range.lane);
            let (name, start_ns, end_ns) =
                (model.text(range.name), integer(range.start_ns), integer(range.end_ns));
            insert.execute(params![id, name, lane, start_ns, end_ns, range.depth, tid, process + 1])?;
            self.counter.tick();
        }
        let mut insert = self.insert_into("marks")?;
        for (id, mark) in (1_u32..).zip(model.marks.iter()) {
            let LaneIds { process, tid, .. } = LaneIds::of_lane(model, mark.lane);
            insert.execute(params![id, model.text(mark.name), integer(mark.time_ns), tid, process + 1])?;
        }
        Ok(())
    }

    fn memory_and_advice(&self) -> Result<()> {
        let mut insert = self.insert_into("memory")?;
        for memory in &self.model.memory {
            for (&time_ns, &bytes) in memory.time_ns.iter().zip(&memory.bytes) {
                insert.execute(params![memory.process + 1, integer(time_ns), integer(bytes)])?;
            }
        }
        let mut insert = self.insert_into("advice")?;
        for (id, advice) in (1_u32..).zip(&self.model.advice) {
            let (evidence, at_stake_ns) = (advice.evidence.join("\n"), integer(advice.at_stake_ns));
            insert.execute(params![
                id,
                advice.rule.name(),
                advice.message,
                evidence,
                advice.fix,
                at_stake_ns,
                advice.source.as_ref().map(|source| &source.kernel),
                advice.source.as_ref().map(|source| &source.file),
                advice.source.as_ref().map(|source| source.line)
            ])?;
        }
        Ok(())
    }

    fn analyses(&self) -> Result<()> {
        let (mut insert, mut insert_site) = (self.insert_into("analyses")?, self.insert_into("sites")?);
        let kernels = self.model.summary.kernels.iter();
        let analyses = kernels.flat_map(|row| row.analyses().map(|it| (&row.name, it)));
        for (id, (kernel, analysis)) in (1_u32..).zip(analyses) {
            insert.execute(params![
                id,
                kernel,
                analysis.command + 1,
                integer(analysis.launches),
                integer(analysis.duration_ns),
                analysis.bound.name(),
                integer(analysis.global_bytes),
                integer(analysis.memory_bytes),
                integer(analysis.flops),
                analysis.bandwidth_share,
                analysis.compute_share,
                analysis.resources.occupancy,
                analysis.resources.registers
            ])?;
            for site in &analysis.sites {
                insert_site.execute(params![
                    id,
                    site.kind.name(),
                    site.file,
                    site.line,
                    site.column,
                    site.text,
                    site.summary,
                    integer(site.at_stake_ns),
                    site.stride_bytes,
                    site.sectors_per_request,
                    site.conflict_degree,
                    site.idle_lanes
                ])?;
            }
        }
        Ok(())
    }
}
