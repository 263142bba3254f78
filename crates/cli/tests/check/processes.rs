//! One summary and one exit status for a process tree, however it ends; and the simulator without a launcher.

use std::fs;

use clscope_testkit::{Run, sandbox};

use crate::{findings, with_app};

#[test]
fn a_tree_gets_one_summary() {
    let sandbox = with_app();
    fs::create_dir(sandbox.path("elsewhere")).unwrap();
    let script = "cd elsewhere; ../app overflow & ../app overflow & ../app ordered_queues; wait; exit 0";
    let outcome =
        sandbox.clscope(&["check", "--findings", "found", "sh", "-c", script]).run().expect_status(1);
    let outcome = outcome.expect_stderr("clscope: 1 error, 0 warnings; 8 launches checked in 3 processes\n");
    assert_eq!(
        (outcome.stderr.matches("error[").count(), outcome.stderr.matches("clscope: ").count()),
        (1, 1)
    );
    let found = findings(&sandbox, "found");
    assert_eq!(
        (found.len(), &found[0]["count"], &found[0]["command"]),
        (1, &6.into(), &"../app overflow".into())
    );
}

#[test]
fn a_process_that_outlives_the_program_is_waited_for() {
    let sandbox = with_app();
    sandbox
        .clscope(&["check", "sh", "-c", "./app overflow &"])
        .run()
        .expect_status(1)
        .expect_stderr("3 launches checked");
}

#[test]
fn findings_that_a_parent_swallowed_are_shown_at_the_end() {
    let outcome =
        with_app().clscope(&["check", "sh", "-c", "./app overflow 2>/dev/null"]).run().expect_status(1);
    assert_eq!(outcome.stderr.matches("error[out-of-bounds]").count(), 1);
}

#[test]
fn nothing_is_lost_in_a_crash() {
    let sandbox = with_app();
    let outcome =
        sandbox.clscope(&["check", "--findings", "found", "./app", "overflow", "-9"]).run().expect_status(1);
    outcome.expect_stderr("killed by signal 9").expect_stderr("1 error, 0 warnings; 3 launches checked");
    assert_eq!(findings(&sandbox, "found")[0]["count"], 3);
}

#[test]
fn without_an_error_the_status_is_the_programs_own() {
    let sandbox = with_app();
    sandbox.clscope(&["check", "./app", "ordered_queues", "7"]).run().expect_status(7);
    sandbox.clscope(&["check", "./app", "ordered_queues", "-11"]).run().expect_status(139);
    sandbox.clscope(&["check", "--error-exitcode", "0", "./app", "overflow", "7"]).run().expect_status(7);
    sandbox.clscope(&["check", "./missing"]).run().expect_status(127);
    sandbox.clscope(&["check", "--log", "app", "./app"]).run().expect_status(2);
}

#[test]
fn options_end_at_the_program() {
    let outcome =
        sandbox!().clscope(&["check", "-q", "echo", "-q", "--log", "--", "-h"]).run().expect_status(0);
    assert_eq!(outcome.stdout, "-q --log -- -h\n");
}

#[test]
fn a_run_without_a_launch_says_so() {
    let sandbox = with_app();
    let outcome = sandbox.clscope(&["check", "./app", "callback_user_data"]).run().expect_status(0);
    assert!(!outcome.expect_stderr("no kernel was launched").stderr.contains("never reached"));
    sandbox.clscope(&["check", "true"]).run().expect_status(0).expect_stderr("never reached");
    sandbox.clscope(&["check", "--require-kernels", "./app", "callback_user_data"]).run().expect_status(1);
    sandbox.clscope(&["check", "--require-kernels", "./app", "ordered_queues"]).run().expect_status(0);
}

#[test]
fn the_simulator_is_also_a_plain_driver() {
    let sandbox = with_app();
    sandbox.write("vendors/clscope.icd", sandbox.clscope(&["paths", "simulator"]).run().stdout);
    fs::create_dir(sandbox.path("tmp")).unwrap();
    let run = |variables: &[(&str, &str)]| {
        let mut command = sandbox.command("./app");
        command
            .arg("overflow")
            .env("OCL_ICD_VENDORS", sandbox.path("vendors"))
            .env("TMPDIR", sandbox.path("tmp"));
        command.envs(variables.iter().copied()).run()
    };
    run(&[]).expect_status(0).expect_stderr("error[out-of-bounds]").expect_stderr("3 launches checked");
    let variables =
        [("CLSCOPE_ERROR_EXITCODE", "5"), ("CLSCOPE_FINDINGS", "found-%r"), ("OCLGRIND_LOG", "log")];
    run(&variables).expect_status(5).expect_stdout("[0]=0");
    assert_eq!(findings(&sandbox, "found-0")[0]["count"], 3);
    assert!(sandbox.read("log").starts_with("error[out-of-bounds]"));

    let mut crashing = sandbox.command("./app");
    crashing
        .args(["overflow", "-9"])
        .env("OCL_ICD_VENDORS", sandbox.path("vendors"))
        .env("TMPDIR", sandbox.path("tmp"));
    crashing.env("CLSCOPE_FINDINGS", "crashed").run().expect_status(-9);
    assert_eq!(findings(&sandbox, "crashed")[0]["kind"], "out-of-bounds");
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}
