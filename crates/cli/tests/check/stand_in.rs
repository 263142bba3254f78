//! `oclgrind`, side by side with the real one.

use clscope_testkit::{Outcome, Run, Sandbox, sandbox};

use crate::with_app;

/// The outcomes of the real tool and of the stand-in.
fn both(sandbox: &Sandbox, words: &[&str]) -> [Outcome; 2] {
    sandbox.clscope(&["links", "links"]).run().expect_status(0);
    ["/usr/bin/oclgrind".into(), sandbox.path("links/oclgrind")]
        .map(|tool| sandbox.command(tool).args(words).run())
}

#[test]
fn the_status_is_the_programs_whatever_is_found() {
    let sandbox = with_app();
    for outcome in both(&sandbox, &["./app", "overflow", "7"]) {
        let outcome =
            outcome.expect_status(7).expect_stderr("\nInvalid write of size 4 at global memory address 0x");
        assert!(!outcome.expect_stderr("\tAt line 1 (column 48) of input.cl:\n").stderr.contains("clscope"));
    }
    for words in [&["./missing"][..], &["--bogus", "./app"], &[]] {
        assert_eq!(both(&sandbox, words).map(|outcome| outcome.status), [1, 1]);
    }
}

#[test]
fn failed_calls_are_reported_only_when_asked_for() {
    let sandbox = with_app();
    assert_eq!(both(&sandbox, &["./app", "callback_user_data"]).map(|outcome| outcome.stderr), ["", ""]);
    for outcome in both(&sandbox, &["--check-api", "./app", "callback_user_data"]) {
        outcome.expect_stderr(
            "\nOclgrind - OpenCL runtime error detected\n\tFunction: clCreateBuffer\n\tError:    CL_INVALID_BUFFER_SIZE\n\t",
        );
    }
}

#[test]
fn the_log_of_a_clean_run_is_empty() {
    let sandbox = with_app();
    sandbox.write("log", "from an earlier run");
    let [_, ours] =
        both(&sandbox, &["--data-races", "--uninitialized", "--log", "log", "./app", "ordered_queues"]);
    assert_eq!((&*ours.stderr, &*sandbox.read("log")), ("", ""));
}

#[test]
fn the_device_has_the_same_limits() {
    let sandbox = sandbox!();
    let limits = [
        "_MAX_COMPUTE_UNITS",
        "_GLOBAL_MEM_SIZE",
        "_MAX_CONSTANT_BUFFER_SIZE",
        "_LOCAL_MEM_SIZE",
        "_MAX_WORK_GROUP_SIZE",
    ];
    let changed = "--compute-units 3 --global-mem-size 999999999 --constant-mem-size 99999 --local-mem-size 4096 --max-wgsize 64";
    for flags in ["", changed] {
        let words: Vec<_> = flags.split_whitespace().chain(["clinfo", "--raw"]).collect();
        let [real, ours] = both(&sandbox, &words).map(|outcome| {
            let line = |limit| {
                outcome.stdout.lines().find(|line| line.contains(&format!("CL_DEVICE{limit} "))).unwrap()
            };
            limits.map(|limit| line(limit).split_whitespace().last().unwrap().to_owned())
        });
        assert_eq!(ours, real);
    }
}
