//! The files in `tests/stored` were made by earlier releases, and must never be changed.

use clscope_testkit::{Run, repository};
use serde_json::json;

fn stored(name: &str) -> String {
    repository().join("crates/cli/tests/stored").join(name).display().to_string()
}

#[test]
fn a_recording_of_format_1_opens_whole() {
    let (sandbox, recording) = (clscope_testkit::sandbox!(), stored("recording-1"));
    let report = sandbox.clscope(&["report", "--json", &recording]).run().expect_status(0).json();
    assert_eq!(
        [&report["complete"], &report["dropped"], &report["processes"]],
        [&json!(true), &json!(0), &json!(1)]
    );
    assert_eq!([&report["kernels"][0]["name"], &report["kernels"][0]["count"]], [&json!("add"), &json!(1)]);
    assert_eq!(
        [&report["transfers"][0]["kind"], &report["transfers"][0]["bytes"]],
        [&json!("read"), &json!(262_144)]
    );
    assert_eq!(report["ranges"].as_array().unwrap().len(), 2);

    let calls = sandbox.clscope(&["report", "--calls", "-tT", &recording]).run().expect_status(0).stdout;
    assert_eq!(calls, std::fs::read_to_string(stored("recording-1.txt")).unwrap());
    sandbox.clscope(&["view", "-o", "page.html", &recording]).run().expect_status(0);
    assert!(sandbox.read("page.html").contains("<canvas"));
}

#[test]
fn a_recording_with_an_explanation_has_its_analyses() {
    let (sandbox, recording) = (clscope_testkit::sandbox!(), stored("recording-explained"));
    let report = sandbox.clscope(&["report", "--json", &recording]).run().expect_status(0).json();
    let (analysis, advice) = (&report["kernels"][1]["analysis"], &report["advice"][0]);
    assert_eq!([&analysis["bound"], &analysis["global_bytes"]], [&json!("memory"), &json!(32 << 20)]);
    assert_eq!(
        [&advice["rule"], &advice["file"], &advice["line"]],
        [&json!("bank-conflict"), &json!("image.cl"), &json!(25)]
    );
    assert_eq!(report["kernels"][2]["other_analyses"][0]["launches"], 10);
}

#[test]
fn a_capture_of_format_2_replays() {
    let outcome =
        clscope_testkit::sandbox!().clscope(&["kernel", "--dump", &stored("capture-2/assorted-1.sim")]).run();
    outcome
        .expect_status(0)
        .expect_stdout("  out[0] = 3247\n  out[1] = 3752\n  out[2] = 4259\n  out[3] = 4364\n");
}

#[test]
fn captures_of_format_3_replay() {
    for (file, value) in [("linked/k-1.sim", "  a[0] = 5\n"), ("limits/k-1.sim", "  out[0] = 2048\n")] {
        let file = stored(&format!("capture-3/{file}"));
        let outcome = clscope_testkit::sandbox!().clscope(&["kernel", "--dump", &file]).run();
        outcome.expect_status(0).expect_stdout(value);
    }
}

#[test]
fn a_capture_of_format_4_is_judged() {
    let file = stored("capture-4/k-2.sim");
    let outcome = clscope_testkit::sandbox!().clscope(&["kernel", "--compare", "saved", &file]).run();
    outcome.expect_status(1).expect_stderr("differs: ").expect_stderr("differ in 1 of 1024 values");
}

#[test]
fn suppressions_of_the_first_release_still_cover_their_findings() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.compile(stored("suppressions/host.c"), "host", &["-lOpenCL"]);
    let (launch, program) =
        (["kernel", &stored("suppressions/faults.sim")], ["check", "./host", "2", "misuse"]);
    for (rules, command) in [("kernel", &launch[..]), ("host", &program), ("by-hand", &program)] {
        sandbox.clscope(command).run().expect_status(1);
        let rules = stored(&format!("suppressions/{rules}.supp"));
        let mut suppressed = sandbox.clscope(&[command[0], "--fail-on-warning", "--suppressions", &rules]);
        suppressed.args(&command[1..]).run().expect_status(0).expect_stderr("no findings, ");
    }
}

#[test]
fn a_plugin_that_was_built_with_the_header_of_interface_1_works() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.compile(stored("suppressions/host.c"), "host", &["-lOpenCL"]);
    sandbox.compile(
        stored("plugin-1/traffic.c"),
        "traffic.so",
        &["-shared", "-fPIC", "-I", &stored("plugin-1")],
    );
    let outcome = sandbox.clscope(&["check", "--plugins", "./traffic.so", "./host", "1", "0"]).run();
    outcome.expect_status(0).expect_stderr(
        "k: loaded 0 bytes, stored 16\nk: loaded 0 bytes, stored 0\nwarning[plugin]: the launch stored nothing",
    );
}
