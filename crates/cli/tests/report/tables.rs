//! What a report counts, and the forms that it is printed in.

use clscope_testkit::Run;
use serde_json::json;

use crate::{AWKWARD_NAMES, number, profile, report, row, rows, with_program};

#[test]
fn a_profile_counts_everything_once() {
    let sandbox = with_program("mixed");
    let run = profile(&sandbox, "run.clscope", &["./mixed"]).expect_status(0);
    let json = report(&sandbox, &[]);
    assert_eq!(
        [&json["complete"], &json["dropped"], &json["processes"]],
        [&json!(true), &json!(0), &json!(1)]
    );
    assert_eq!([&json["commands"], &json["uncollected"]], [11, 0]);
    assert_eq!(row(&json["calls"], "clEnqueueNDRangeKernel")["count"], 3);

    let expected = [
        ("write", 2, 262_144 + 512),
        ("read", 2, 262_144 + 128),
        ("copy", 1, 4096),
        ("fill", 1, 8192),
        ("map", 1, 2048),
        ("unmap", 1, 2048),
    ];
    for (kind, count, bytes) in expected {
        let transfer = row(&json["transfers"], kind);
        assert_eq!([&transfer["count"], &transfer["bytes"]], [count, bytes], "{kind}");
    }
    assert_eq!(json["peak_memory_bytes"], 262_144 + 8192);
    assert_eq!(row(&json["contexts"], "context#1")["peak_memory_bytes"], 262_144 + 8192);
    assert_eq!(
        [&row(&json["queues"], "queue#1")["count"], &row(&json["queues"], "queue#2")["count"]],
        [8, 3]
    );
    AWKWARD_NAMES.iter().for_each(|name| assert_eq!(row(&json["ranges"], name)["count"], 1));

    // The program printed what its own events said. A fitted drift may stretch that by 0.2%.
    let mut own: Vec<u64> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
    own.sort_unstable();
    let kernel = row(&json["kernels"], "stir");
    for (field, expected) in [("total_ns", own.iter().sum()), ("median_ns", own[1]), ("max_ns", own[2])] {
        assert!(
            number(&kernel[field]).abs_diff(expected) <= expected / 400 + 6,
            "{field}: {kernel} and {own:?}"
        );
    }
    let time = &json["time"];
    let parts =
        ["build_ns", "transfer_ns", "kernel_ns", "waiting_ns", "idle_ns"].map(|part| number(&time[part]));
    assert_eq!(parts.iter().sum::<u64>(), time["wall_ns"]);
    assert_eq!(time["kernel_ns"], kernel["total_ns"]);
    assert_eq!(time["build_ns"], row(&json["calls"], "clBuildProgram")["total_ns"]);

    let full = sandbox.clscope(&["report"]).run().expect_status(0).stdout;
    for part in
        ["Wall time", "Peak device memory", "Kernels", "bandwidth", "Queues", "Contexts", "p95", r"\x1b[31m"]
    {
        assert!(full.contains(part), "no `{part}` in:\n{full}");
    }
    assert!(run.stderr.contains("Wall time") && run.stderr.lines().count() <= 30, "{}", run.stderr);
    assert!(!full.contains('\x1b') && !run.stderr.contains('\x1b'));
    sandbox.clscope(&["report", "--top", "1"]).run().expect_stdout("and 5 more");
}

#[test]
fn events_have_two_layouts() {
    let sandbox = with_program("work");
    profile(&sandbox, "run.clscope", &["./work", "2"]).expect_status(0);
    let names = ["clEnqueueWriteBuffer", "stir", "stir", "clEnqueueReadBuffer"];

    let relative =
        sandbox.clscope(&["report", "--events=relative", "run.clscope"]).run().expect_status(0).stdout;
    let lines: Vec<Vec<_>> = relative.lines().map(|line| line.split(' ').collect()).collect();
    assert_eq!(lines.iter().map(|words| words[0]).collect::<Vec<_>>(), names);
    assert_eq!(lines[0][1], "0");

    let stages = sandbox.clscope(&["report", "--events", "run.clscope"]).run().expect_status(0).stdout;
    let blocks: Vec<_> = stages.split_terminator("\n\n").collect();
    assert_eq!(blocks.len(), names.len());
    for (block, words) in blocks.iter().zip(&lines) {
        let times: Vec<u64> = words[1..].iter().map(|word| word.parse().unwrap()).collect();
        let labels = ["Queue to Submit:", "Submit to Start :", "Start to End :"];
        assert_eq!((times.len(), block.lines().count()), (4, 3));
        for ((line, label), pair) in block.lines().zip(labels).zip(times.windows(2)) {
            let us = line
                .strip_prefix(&format!("{} : {label} ", words[0]))
                .and_then(|rest| rest.strip_suffix(" us"));
            assert!(
                us.unwrap().parse::<u64>().unwrap().abs_diff(pair[1] - pair[0]) <= 1,
                "{line} and {words:?}"
            );
        }
    }
}

#[test]
fn a_trace_is_reported_without_device_times() {
    let sandbox = with_program("work");
    let traced = sandbox.clscope(&["trace", "--record", "run.clscope", "./work", "5"]).run().expect_status(0);
    assert_eq!(sandbox.clscope(&["report", "--calls"]).run().expect_status(0).stdout, traced.stdout);
    let json = report(&sandbox, &[]);
    assert_eq!([&row(&json["kernels"], "stir")["count"], &row(&json["kernels"], "stir")["timed"]], [5, 0]);
    assert_eq!([&row(&json["transfers"], "read")["bytes"], &json["uncollected"]], [262_144, 0]);
    let calls: u64 = rows(&json["calls"]).iter().map(|call| number(&call["count"])).sum();
    assert_eq!(calls, traced.stdout.lines().count() as u64);
    sandbox.clscope(&["report"]).run().expect_stdout("a trace has no device times");
    sandbox.clscope(&["report", "-Z"]).run().expect_status(2).expect_stderr("--calls");
    sandbox.clscope(&["report", "--events"]).run().expect_status(2).expect_stderr("needs device times");
}

#[test]
fn what_a_run_left_unfinished_is_said() {
    let sandbox = with_program("mixed");
    profile(&sandbox, "stuck.clscope", &["./mixed", "stuck"])
        .expect_status(0)
        .expect_stderr("1 command could not be collected");
    assert_eq!(report(&sandbox, &["stuck.clscope"])["uncollected"], 1);

    profile(&sandbox, "killed.clscope", &["./mixed", "killed"]).expect_status(137);
    let json = report(&sandbox, &["killed.clscope"]);
    assert_eq!([&json["complete"], &json["advice"]], [&json!(false), &json!([])]);
    assert_eq!(
        [&row(&json["calls"], "clFinish")["count"], &row(&json["calls"], "clFinish")["timed"]],
        [2, 1]
    );
    sandbox.clscope(&["report", "killed.clscope"]).run().expect_stdout("killed by signal 9");
}
