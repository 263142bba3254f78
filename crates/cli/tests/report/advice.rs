//! Each rule speaks on a plain example of its fault, and not on the innocent programs that resemble it.

use clscope_testkit::{Run, Sandbox, sandbox};
use serde_json::Value;

use crate::{number, profile, report, rows, with_program};

/// The advice for some of the programs in `advice.c`, run one after another.
fn advice(sandbox: &Sandbox, programs: &[&str]) -> Vec<Value> {
    profile(sandbox, "run.clscope", &[&["./advice"], programs].concat()).expect_status(0);
    rows(&report(sandbox, &["run.clscope"])["advice"]).to_vec()
}

fn rules(advice: &[Value]) -> Vec<&str> {
    advice.iter().map(|advice| advice["rule"].as_str().unwrap()).collect()
}

/// Checks that `faulty` gets advice from `rule` that holds each of `parts`, and `innocent` none.
#[track_caller]
fn check(rule: &str, faulty: &[(&str, &[&str])], innocent: &[&str]) {
    let sandbox = with_program("advice");
    for (program, parts) in faulty {
        let advice = advice(&sandbox, &[program]);
        let found = advice.iter().find(|advice| advice["rule"] == rule);
        let found = found.unwrap_or_else(|| panic!("{program} got no {rule}: {advice:#?}"));
        assert!(found["fix"] != "" && !rows(&found["places"]).is_empty(), "{found:#}");
        for part in *parts {
            assert!(found.to_string().contains(part), "no `{part}` in {found:#}");
        }
    }
    for program in innocent {
        let advice = advice(&sandbox, &[program]);
        assert!(!rules(&advice).contains(&rule), "{program} got {advice:#?}");
    }
}

#[test]
fn leaked_object() {
    let history =
        ["mem#2 was never released, holding 4.00 KiB", "clRetainMemObject", "count 2", "clReleaseMemObject"];
    let faulty = [("leaks", &history[..]), ("leaks_events", &["3 events"])];
    check("leaked-object", &faulty, &["releases_while_paused", "releases_parent_first", "exits_abruptly"]);
}

#[test]
fn failed_call() {
    let faulty = [("fails", &["clCreateKernel failed with CL_INVALID_KERNEL_NAME", "nope"][..])];
    check("failed-call", &faulty, &["probes"]);
}

#[test]
fn repeated_build() {
    check("repeated-build", &[("rebuilds", &["built 3 times", "program#1"])], &["builds_variants"]);
}

#[test]
fn allocation_in_loop() {
    check(
        "allocation-in-loop",
        &[("allocates_in_loop", &["199 allocations", "256 KiB"])],
        &["allocates_in_two_phases"],
    );
}

#[test]
fn needless_sync() {
    let faulty = [
        ("finishes_each_launch", &["200 calls to clFinish"][..]),
        ("waits_for_each_launch", &["200 calls to clWaitForEvents"]),
    ];
    check("needless-sync", &faulty, &["finishes_each_batch", "waits_for_each_result", "alternates_queues"]);
}

#[test]
fn small_transfers() {
    check(
        "small-transfers",
        &[("writes_each_element", &["199 transfers of 4 B"])],
        &["passes_a_scalar_each_step"],
    );
}

#[test]
fn device_idle() {
    check(
        "device-idle",
        &[("sleeps_between_launches", &["gaps"])],
        &["sleeps_before_and_after", "sleeps_while_paused"],
    );
}

#[test]
fn small_launch() {
    let faulty = [("launches_few_items", &["200 launches of `stir`", "64 work-items in 1 work-group"][..])];
    check("small-launch", &faulty, &["ends_each_step_with_one_group"]);
}

#[test]
fn work_group_size() {
    let faulty = [("uses_groups_of_one", &["work-groups of 1"][..]), ("uses_a_prime_size", &["65521"])];
    check("work-group-size", &faulty, &["lets_the_driver_choose"]);
}

#[test]
fn deprecated_call() {
    let faulty = [("uses_old_markers", &["clEnqueueMarker has", "clEnqueueMarkerWithWaitList"][..])];
    check("deprecated-call", &faulty, &[]);
}

#[test]
fn well_written_programs_get_none() {
    assert_eq!(advice(&with_program("advice"), &["finishes_each_batch"]), [Value::Null; 0]);
    let sandbox = sandbox!();
    profile(&sandbox, "run.clscope", &["clinfo", "--list"]).expect_status(0).expect_stderr("No advice");
}

#[test]
fn the_most_time_comes_first_and_stacks_name_the_caller() {
    let sandbox = with_program("advice");
    profile(&sandbox, "run.clscope", &["-k", "./advice", "leaks", "fails", "rebuilds"]).expect_status(0);
    let json = report(&sandbox, &["run.clscope"]);
    assert!(rows(&json["advice"]).iter().rev().map(|advice| number(&advice["at_stake_ns"])).is_sorted());
    assert_eq!(rules(rows(&json["advice"])).last(), Some(&"leaked-object"));
    sandbox.clscope(&["report"]).run().expect_stdout("from leaks at ").expect_stdout("advice.c:10: count 2");
}

#[test]
fn a_trace_gets_the_advice_that_needs_no_device_times() {
    let sandbox = with_program("advice");
    let programs = ["leaks", "rebuilds", "writes_each_element", "allocates_in_loop"];
    sandbox
        .clscope(&["trace", "-c", "--record", "run.clscope", "./advice"])
        .args(programs)
        .run()
        .expect_status(0);
    let json = report(&sandbox, &["run.clscope"]);
    let mut found = rules(rows(&json["advice"]));
    found.sort_unstable();
    assert_eq!(found, ["allocation-in-loop", "leaked-object", "repeated-build", "small-transfers"]);
}

#[test]
fn a_filter_that_hides_the_reason_for_a_wait_raises_no_alarm() {
    let sandbox = with_program("advice");
    let command = ["-e", "launch,wait", "./advice", "waits_for_each_result", "waits_for_each_launch"];
    profile(&sandbox, "run.clscope", &command).expect_status(0);
    assert_eq!(rows(&report(&sandbox, &["run.clscope"])["advice"]), [Value::Null; 0]);
}
