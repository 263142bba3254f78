//! The model of a GPU, on recordings that `bench/explain/prove.py` made on an NVIDIA H100.
//!
//! The times and the peaks are the stored ones. Each slow kernel is counted afresh, so the simulator is tested too.

use std::fs;

use clscope_testkit::{Run, Sandbox, repository, sandbox};
use serde_json::{Value, json};

use crate::{report, rows};

fn stored(name: &str) -> String {
    repository().join(format!("crates/cli/tests/report/h100/{name}")).display().to_string()
}

/// The rule and the line of each piece of advice about a kernel's code.
fn advice(sandbox: &Sandbox, recording: &str) -> Vec<(String, u64)> {
    let place = |advice: &Value| Some((advice["rule"].as_str()?.to_owned(), advice["line"].as_u64()?));
    rows(&report(sandbox, &[recording])["advice"]).iter().filter_map(place).collect()
}

/// Copies a recording to `run.clscope`, with the workload that the simulator gives today for its kernel.
fn recount(sandbox: &Sandbox, name: &str) {
    let source = fs::read_to_string(repository().join(format!("bench/explain/pairs/{name}.cl"))).unwrap();
    let number = |text: &str| {
        text.replace('K', "*1024")
            .replace('M', "*1048576")
            .split('*')
            .map(|it| it.parse::<u64>().unwrap())
            .product::<u64>()
    };
    let header = |(index, word): (usize, &str)| match word.split(':').nth(1) {
        _ if index < 2 => {
            word.split('x').chain(["1", "1"]).take(3).map(|size| format!("{} ", number(size))).collect()
        }
        Some(count) => format!("<size={} uint noinit>", 4 * number(count)),
        None => format!("<size=4> {}", number(word)),
    };
    let launch: Vec<String> =
        source.lines().next().unwrap().split(' ').skip(1).enumerate().map(header).collect();
    sandbox.write("k.cl", source);
    sandbox.write("k.sim", format!("k.cl\nrun\n{}\n", launch.join("\n")));
    let order = json!({"output": "out.json", "copies": "/copies", "program_files": [], "hardware": "Gpu", "seconds": 600});
    let mut command =
        sandbox.clscope(&["kernel", "--like", "nvidia", "--no-data-races", "--no-uninitialized", "k.sim"]);
    command.env("CLSCOPE_WORKLOAD", order.to_string()).run();

    for file in fs::read_dir(stored(name)).unwrap().map(|entry| entry.unwrap()) {
        sandbox.write(&format!("run.clscope/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    let [mut explanation, mut answer] = ["run.clscope/explanation.json", "out.json"]
        .map(|file| serde_json::from_str::<Value>(&sandbox.read(file)).unwrap());
    explanation["launches"][0]["outcome"]["Ok"]["workload"] = answer["Ok"].take();
    sandbox.write("run.clscope/explanation.json", explanation.to_string());
}

#[test]
fn the_top_advice_names_the_line_that_the_fix_changes_and_then_goes() {
    for (pair, rule, line) in [
        ("transpose", "uncoalesced-access", 4),
        ("structs", "uncoalesced-access", 6),
        ("tile", "bank-conflict", 10),
        ("reduction", "divergent-branch", 8),
        ("divergent-loop", "divergent-branch", 7),
        ("stray-double", "double-arithmetic", 5),
        ("small-group", "low-occupancy", 2),
        ("local-memory", "low-occupancy", 3),
        ("histogram", "atomic-contention", 4),
        ("matrix-tiles", "repeated-read", 6),
    ] {
        let sandbox = sandbox!();
        recount(&sandbox, &format!("{pair}.slow"));
        assert_eq!(advice(&sandbox, "run.clscope").first(), Some(&(rule.to_owned(), line)), "{pair}");
        assert_eq!(advice(&sandbox, &stored(&format!("{pair}.fixed"))), [], "{pair}");
    }
}

#[test]
fn tuned_kernels_get_their_bound_and_no_advice() {
    let sandbox = sandbox!();
    for (name, bound) in [
        ("saxpy", "memory"),
        ("table", "memory"),
        ("doubles", "compute"),
        ("tiled-bodies", "compute"),
        ("matrix-tiles.fixed", "compute"),
    ] {
        assert_eq!(advice(&sandbox, &stored(name)), [], "{name}");
        assert_eq!(report(&sandbox, &[&stored(name)])["kernels"][0]["analysis"]["bound"], bound, "{name}");
    }
}

#[test]
fn the_report_has_the_figures_of_a_gpu() {
    let sandbox = sandbox!();
    let text = |name| sandbox.clscope(&["report", &stored(name)]).run().expect_status(0);
    text("tile.slow")
        .expect_stdout("read `tile[i * 32 + k]`: stride 128 B, 32-way bank conflict")
        .expect_stdout("a model of a GPU");
    text("transpose.slow")
        .expect_stdout("write `out[x * n + y]`: stride 16384 B, 32 sectors a request where 4 would do");
    text("local-memory.slow")
        .expect_stdout("12%, limited by local memory; 20 registers")
        .expect_stdout("latency: ");
    text("small-group.slow").expect_stdout("launch: its work-groups do so little");
}

#[test]
fn a_plain_profile_suggests_the_flag_only_if_one_kernel_dominates() {
    let sandbox = sandbox!();
    let suggests = |recording: &str| {
        sandbox
            .clscope(&["report", "--summary", recording])
            .run()
            .expect_status(0)
            .stdout
            .contains("`clscope profile --explain`")
    };
    let brief = repository().join("crates/cli/tests/stored/recording-1");
    assert_eq!(
        [&stored("histogram-plain"), &stored("histogram.slow"), brief.to_str().unwrap()].map(suggests),
        [true, false, false]
    );
}
