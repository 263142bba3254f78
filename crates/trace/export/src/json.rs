//! `report --json` and `diff --json`.

use std::io::{self, Write};

use clscope_analysis::{Advice, Device, Diff, Model, Run, Summary};
use serde::Serialize;

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    advice: &'a [Advice],
    /// Time 0 of `recordings` and of the advice's places, on the wall clock.
    start_unix_ns: u64,
    recordings: &'a [Run],
    devices: &'a [Device],
}

/// Writes the report as one object.
pub fn report(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let Model { summary, advice, start_unix_ns, runs, devices, .. } = model;
    write(&Report { summary, advice, start_unix_ns: *start_unix_ns, recordings: runs, devices }, out)
}

/// Writes the diff as one object.
pub fn diff(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    write(diff, out)
}

fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
