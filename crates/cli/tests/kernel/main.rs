//! `clscope kernel` and `oclgrind-kernel`, end to end.

mod cases;
mod devices;
mod flags;
mod input;
mod spirv;
mod stand_in;
mod sub_groups;
mod verdicts;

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

/// Writes `k.cl`, and `k.sim`, which runs its kernel `k`. `launch` is the sizes and the headers.
fn write_launch(sandbox: &Sandbox, source: &str, launch: &str) {
    sandbox.write("k.cl", source);
    sandbox.write("k.sim", format!("k.cl\nk\n{launch}"));
}
