//! `profile --explain` on PoCL, and so with the model of a CPU.

use clscope_testkit::{Outcome, Run, Sandbox, repository};
use serde_json::{Value, json};

use crate::{export, number, profile, query, report, row, rows, with_program};

/// A sandbox with the program and its source.
fn with_source() -> Sandbox {
    let sandbox = with_program("explained");
    sandbox.write(
        "explained.c",
        std::fs::read(repository().join("crates/cli/tests/report/explained.c")).unwrap(),
    );
    sandbox
}

fn explain(sandbox: &Sandbox, programs: &[&str]) -> (Outcome, Value) {
    let outcome =
        profile(sandbox, "run.clscope", &[&["--explain", "./explained"], programs].concat()).expect_status(7);
    (outcome, report(sandbox, &["run.clscope"]))
}

fn line_advice(report: &Value) -> Vec<&Value> {
    rows(&report["advice"]).iter().filter(|advice| advice["file"].is_string()).collect()
}

#[test]
fn a_walk_down_columns_is_named_in_the_users_file_and_every_output_has_it() {
    let sandbox = with_source();
    let (outcome, report) = explain(&sandbox, &["columns"]);
    outcome.expect_stderr("uncoalesced-access: explained.c:10: in `columns`, `m[row * 1024 + get_global_id(0)]` steps by 4.00 KiB");
    let [advice] = line_advice(&report)[..] else { panic!("{:#}", report["advice"]) };
    assert_eq!(
        [&advice["file"], &advice["line"], &advice["count"]],
        [&json!("explained.c"), &json!(10), &json!(6)]
    );

    let kernel = row(&report["kernels"], "columns");
    let mut shapes = [&kernel["analysis"], &kernel["other_analyses"][0]];
    shapes.sort_by_key(|analysis| number(&analysis["flops"]));
    let figures =
        |analysis: &Value| ["launches", "flops", "global_bytes"].map(|field| number(&analysis[field]));
    assert_eq!(shapes.map(figures), [[2, 512 << 10, 512 * 4100], [4, 1 << 20, 1024 * 4100]]);
    assert_eq!([&shapes[1]["bound"], &shapes[1]["model"]], ["memory", "cpu"]);
    assert_eq!(shapes[1]["sites"][0]["stride_bytes"], 4096);
    assert!(shapes[1]["peaks"]["bytes_per_second"].as_f64() > Some(0.0));

    // The recording needs neither the source nor the device.
    std::fs::remove_file(sandbox.path("explained.c")).unwrap();
    let text =
        sandbox.clscope(&["report", "run.clscope"]).env("OCL_ICD_VENDORS", "/nowhere").run().expect_status(0);
    text.expect_stdout("Kernel `columns`")
        .expect_stdout("explained.c:10:21 read `m[row * 1024 + get_global_id(0)]`: stride 4096 B");
    export(&sandbox, "sqlite", "run.db", &["run.clscope"]);
    assert_eq!(
        query(&sandbox, "run.db", "SELECT rule, file, line FROM advice WHERE line"),
        "uncoalesced-access|explained.c|10"
    );
    let sql = "SELECT DISTINCT name, bound, line FROM analyses JOIN commands ON commands.id = command_id \
               JOIN sites ON analysis_id = analyses.id WHERE stride_bytes = 4096";
    assert_eq!(query(&sandbox, "run.db", sql), "columns|memory|10");
    export(&sandbox, "chrome", "run.json", &["run.clscope"]);
    assert_eq!(sandbox.read("run.json").matches(r#""bound":"memory""#).count(), 6);

    // A damaged explanation costs only the analysis, and a new run leaves none of the old one.
    sandbox.write("run.clscope/explanation.json", "{\"launches\": [");
    let damaged = crate::report(&sandbox, &["run.clscope"]);
    assert!(
        damaged["kernels"][0]["not_analysed"]
            .as_str()
            .unwrap()
            .contains("cannot read run.clscope/explanation.json")
    );
    profile(&sandbox, "run.clscope", &["./explained"]).expect_status(7);
    assert!(!sandbox.path("run.clscope/explanation.json").exists());
}

#[test]
fn the_program_and_its_recording_are_as_without_the_flag() {
    let (sandbox, programs) = (with_source(), ["waits_for_user", "rows"]);
    let plain =
        profile(&sandbox, "plain.clscope", &[&["./explained"], &programs[..]].concat()).expect_status(7);
    let (outcome, report) = explain(&sandbox, &programs);
    assert_eq!(outcome.stdout, plain.stdout);
    let timeline = |recording: &str| {
        export(&sandbox, "sqlite", "run.db", &[recording]);
        [
            "SELECT name FROM calls ORDER BY id",
            "SELECT name, bytes, start_ns IS NULL FROM commands ORDER BY id",
        ]
        .map(|sql| query(&sandbox, "run.db", sql))
    };
    assert_eq!(timeline("run.clscope"), timeline("plain.clscope"));
    assert!(
        row(&report["kernels"], "rows")["analysis"].is_object() && line_advice(&report).is_empty(),
        "{report:#}"
    );
    let recording = &report["recordings"][0];
    assert!(!rows(&recording["savings"]).is_empty());
    assert!(
        number(&report["time"]["wall_ns"]) < number(&recording["end_ns"]) - number(&recording["start_ns"])
    );
    assert!(!outcome.stderr.contains("--explain"));
}

#[test]
fn the_launch_that_is_counted_is_a_typical_one() {
    let (_, report) = explain(&with_source(), &["warms_up"]);
    let analysis = &report["kernels"][0]["analysis"];
    assert!(
        number(&analysis["integer_operations"]) > 4000 * 1024 && analysis["bound"] == "compute",
        "{analysis:#}"
    );
}

#[test]
fn memory_past_the_limit_is_left_out_which_matters_only_if_the_kernel_depends_on_it() {
    let sandbox = with_source();
    assert_eq!(explain(&sandbox, &["huge_rows"]).1["kernels"][0]["analysis"]["model"], "cpu");
    let (outcome, report) = explain(&sandbox, &["huge_follow"]);
    outcome.expect_stderr(
        "follow: not analysed: what it does depends on its data, which were not saved: they take 2200 MiB",
    );
    assert!(report["kernels"][0]["analysis"].is_null());
}

#[test]
fn a_kernel_that_cannot_be_counted_says_why() {
    let sandbox = with_source();
    let words = ["profile", "--explain", "--remeasure", "--no-html", "./explained", "rows"];
    let outcome = sandbox.clscope(&words).env("CLSCOPE_CLANG", "/bin/false").run().expect_status(7);
    outcome
        .expect_stderr("rows: not analysed: the simulator could not run it: ")
        .expect_stderr("measuring the peaks of");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn intels_runtime_is_measured_too_and_a_launch_that_cannot_be_saved_says_why() {
    let (sandbox, driver) = (with_source(), repository().join("target/intel/lib/libintelocl.so"));
    // Only the program knows the driver, as when a Python package brings its own.
    let variable = format!("OCL_ICD_VENDORS={}", driver.display());
    let run = |program| {
        profile(&sandbox, "run.clscope", &["--explain", "env", &variable, "./explained", program])
            .expect_status(7)
    };
    run("unsavable").expect_stderr(
        "counts: not analysed: its launch could not be saved: an earlier launch may have changed",
    );
    run("rows");
    let analysis = &report(&sandbox, &["run.clscope"])["kernels"][0]["analysis"];
    assert!(
        !analysis["device"].as_str().unwrap().contains("pthread") && analysis["model"] == "cpu",
        "{analysis:#}"
    );
}
