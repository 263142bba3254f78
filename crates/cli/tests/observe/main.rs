//! Counts, coverage, the debugger and plugins, end to end.

mod counts;
mod coverage;
mod debugger;
mod expressions;
mod plugins;
mod spirv;
mod terminal;
mod workload;

use clscope_testkit::{Outcome, Run, Sandbox, sandbox};

/// A sandbox with `k.cl`, and `k.sim`, which runs its kernel `k`. `launch` is the sizes and the headers.
fn with_launch(source: &str, launch: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("k.cl", source);
    sandbox.write("k.sim", format!("k.cl\nk\n{}\n", launch.replace(" <", "\n<")));
    sandbox
}

/// A sandbox with `./host`, whose arguments are the actions of `host.c`.
fn with_host() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.compile("crates/cli/tests/observe/host.c", "host", &["-lOpenCL"]);
    sandbox
}

/// Runs a shell command with `commands`, one for each part between semicolons, piped in.
fn piped(sandbox: &Sandbox, command: &str, commands: &str) -> Outcome {
    sandbox.write("commands", commands.replace("; ", "\n"));
    sandbox.shell(&format!("cat commands | {command}")).run()
}

/// Asserts that `text` has these parts in this order.
#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("`{part}` is missing or too early in:\n{text}")).1;
    }
}
