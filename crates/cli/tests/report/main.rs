//! `report`, `export` and `diff`, on recordings of real programs under PoCL.

mod advice;
mod diff;
mod explain;
mod exports;
mod gpu;
mod inputs;
mod ranks;
mod tables;

use clscope_testkit::{Outcome, Run, Sandbox, repository, sandbox};
use serde_json::Value;

/// A sandbox in which `NAME.c` of this folder has been compiled to `NAME`.
fn with_program(name: &str) -> Sandbox {
    let sandbox = sandbox!();
    let include = format!("-I{}", repository().join("include").display());
    sandbox.compile(format!("crates/cli/tests/report/{name}.c"), name, &[&include, "-lOpenCL"]);
    sandbox
}

/// Profiles `command` into `recording`, which it replaces.
fn profile(sandbox: &Sandbox, recording: &str, command: &[&str]) -> Outcome {
    sandbox.clscope(&["profile", "--force", "--no-html", "-o", recording]).args(command).run()
}

fn report(sandbox: &Sandbox, recordings: &[&str]) -> Value {
    sandbox.clscope(&["report", "--json"]).args(recordings).run().expect_status(0).json()
}

/// The row of a JSON table whose name or kind is `name`.
#[track_caller]
fn row<'a>(table: &'a Value, name: &str) -> &'a Value {
    let found = rows(table).iter().find(|row| row["name"] == name || row["kind"] == name);
    found.unwrap_or_else(|| panic!("no `{name}` in {table:#}"))
}

#[track_caller]
fn rows(table: &Value) -> &[Value] {
    table.as_array().unwrap()
}

#[track_caller]
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a count"))
}

/// What `sqlite3` prints for a query, without the last newline.
fn query(sandbox: &Sandbox, database: &str, sql: &str) -> String {
    sandbox.command("sqlite3").args([database, sql]).run().expect_status(0).stdout.trim_end().to_owned()
}

fn export(sandbox: &Sandbox, format: &str, file: &str, recordings: &[&str]) {
    sandbox.clscope(&["export", "--format", format, "-o", file]).args(recordings).run().expect_status(0);
}

/// The names of the ranges of `mixed.c`.
const AWKWARD_NAMES: [&str; 3] = ["</script>", "=1+1", "\x1b[31m\"red\",\n'); DROP TABLE calls; --"];
