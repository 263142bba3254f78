//! `report --events`: the stages of each command that was timed, in whole microseconds.

use std::io::{self, Write};

use clscope_analysis::{Command, Model, Timing};
use clscope_text::escape;

/// Writes three lines and an empty one for each command.
pub fn event_stages(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    for command in timed(model) {
        let name = escape(model.text(command.name));
        writeln!(out, "{name} : Queue to Submit: {} us", (command.submit_ns - command.queued_ns) / 1000)?;
        writeln!(out, "{name} : Submit to Start : {} us", (command.start_ns - command.submit_ns) / 1000)?;
        writeln!(out, "{name} : Start to End : {} us\n", (command.end_ns - command.start_ns) / 1000)?;
    }
    Ok(())
}

/// Writes a line for each command, with its times from the moment that the first was queued.
pub fn relative_events(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let first_ns = timed(model).map(|command| command.queued_ns).min().unwrap_or(0);
    for Command { name, queued_ns, submit_ns, start_ns, end_ns, .. } in timed(model) {
        let [queued, submit, start, end] =
            [queued_ns, submit_ns, start_ns, end_ns].map(|ns| (ns - first_ns) / 1000);
        writeln!(out, "{} {queued} {submit} {start} {end}", escape(model.text(name)))?;
    }
    Ok(())
}

/// In the order in which they were queued.
fn timed(model: &Model) -> impl Iterator<Item = Command> {
    let commands = &model.commands;
    let mut indices: Vec<_> =
        (0..commands.len()).filter(|&index| commands.timing[index] == Timing::Timed).collect();
    indices.sort_by_key(|&index| commands.queued_ns[index]);
    indices.into_iter().map(|index| commands.get(index))
}
