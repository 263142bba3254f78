//! Builds the test program, and reads verdicts.

use std::process::Command;

use clscope_testkit::{Outcome, Run, Sandbox};
use serde_json::Value;

/// A sandbox that holds `scenarios`.
pub fn with_scenarios() -> Sandbox {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.compile("crates/cli/tests/verify/scenarios.c", "scenarios", &["-lOpenCL"]);
    sandbox
}

/// A kernel for the scenario `given`, whose `body` has `i`, `launch` and `data`, of the type `element`. It starts on line 3.
pub fn kernel(element: &str, body: &str) -> String {
    format!(
        "kernel void k(global {element} *data, int launch) {{\n  int i = get_global_id(0);\n  {body}\n}}\n"
    )
}

/// `clscope verify` with `flags`, for a scenario and its arguments. PoCL's builds get the macro `ON_DEVICE`.
pub fn verify(sandbox: &Sandbox, flags: &[&str], scenario: &[&str]) -> Command {
    let mut command = sandbox.clscope(&["verify", "--verdicts", "verdicts.json"]);
    command.args(flags).arg("./scenarios").args(scenario).env("POCL_EXTRA_BUILD_FLAGS", "-DON_DEVICE");
    command
}

pub fn verdicts(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.read("verdicts.json").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The verdicts in short, such as `1 same, 2 differs`.
pub fn in_short(sandbox: &Sandbox) -> String {
    let short = |it: &Value| format!("{} {}", it["launch"], it["verdict"].as_str().unwrap());
    verdicts(sandbox).iter().map(short).collect::<Vec<_>>().join(", ")
}

/// Runs a correct scenario, all of whose `launches` must be `same`.
#[track_caller]
pub fn expect_all_same(sandbox: &Sandbox, command: &mut Command, launches: usize) -> Outcome {
    let outcome = command.run().expect_status(0);
    let verdicts = verdicts(sandbox);
    assert!(verdicts.len() == launches && verdicts.iter().all(|it| it["verdict"] == "same"), "{verdicts:#?}");
    outcome
}
