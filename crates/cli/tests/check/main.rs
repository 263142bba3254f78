//! `clscope check` and `oclgrind`, end to end.

mod causes;
mod files;
mod fork_server;
mod host;
mod limits;
mod loading;
mod manual;
mod orders;
mod outputs;
mod own_lines;
mod processes;
mod python;
mod stand_in;
mod unchecked;

use clscope_testkit::{Sandbox, sandbox};
use serde_json::Value;

/// A sandbox that holds `./app`, which is `host_cases.c`.
fn with_app() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.compile("crates/cli/tests/check/host_cases.c", "app", &["-lOpenCL"]);
    sandbox
}

/// The objects of a findings file.
fn findings(sandbox: &Sandbox, name: &str) -> Vec<Value> {
    sandbox.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
