//! `clscope kernel` and `oclgrind-kernel`, end to end.

mod cases;

use clscope_testkit::Sandbox;
use serde_json::Value;

/// The objects of a findings file.
fn findings(sandbox: &Sandbox, name: &str) -> Vec<Value> {
    sandbox.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Every value of a dump, with spaces between.
fn dumped(output: &str) -> String {
    output.lines().filter_map(|line| Some(line.split_once("] = ")?.1)).collect::<Vec<_>>().join(" ")
}
