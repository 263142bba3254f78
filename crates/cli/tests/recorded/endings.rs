//! However a run ends, what happened until then is there.

use std::os::unix::process::CommandExt;
use std::time::Duration;

use clscope_testkit::Run;

use crate::support::{Started, cell, kill, numbers, report, total, with_program};

#[track_caller]
fn expect_everything(text: &str) {
    assert!(numbers(text).into_iter().eq(0..1000));
    assert!(text.contains("\nclWaitForEvents(1, {event#2}) <unfinished ...>\n\nSummary:\n"), "{text}");
    assert_eq!(total(text, "clSetKernelArg"), (1000, 1000));
}

#[test]
fn after_a_crash_a_kill_or_exit() {
    let sandbox = with_program("lives");
    for (how, status) in [("11", 139), ("9", 137), ("_exit", 5)] {
        let outcome = sandbox
            .clscope(&["trace", "-C", "--record", how, "./lives", "dies", how])
            .run()
            .expect_status(status);
        expect_everything(&outcome.stdout);
        assert_eq!(report(&sandbox, how)["complete"], status < 128);
        sandbox.clscope(&["report", "--calls", how]).run().expect_stdout("{event#2}) <unfinished ...>\n");
    }
}

#[test]
fn after_an_interrupt_to_the_group_or_to_clscope_alone() {
    let sandbox = with_program("lives");
    for (sign, signal) in [(-1, libc::SIGINT), (1, libc::SIGTERM)] {
        let mut run = Started::new(
            sandbox.clscope(&["trace", "-C", "-o", "trace.txt", "./lives", "dies", "wait"]).process_group(0),
        );
        assert_eq!(run.line(), "waiting");
        kill(sign * run.pid(), signal);
        assert_eq!(run.finish(), (Some(128 + signal), String::new()));
        expect_everything(&sandbox.read("trace.txt"));
    }
}

#[test]
fn a_kill_at_any_moment_leaves_a_recording_that_reads() {
    let sandbox = with_program("lives");
    let mut seed = 0x2545_f491_u64;
    for round in 0..100 {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let mut run = Started::new(&mut sandbox.clscope(&[
            "trace",
            "-c",
            "-o",
            "/dev/null",
            "--force",
            "--record",
            "run",
            "./lives",
            "endless",
        ]));
        let program = run.line().parse().unwrap();
        std::thread::sleep(Duration::from_micros((seed >> 33) % 1500));
        // The program outlives a killed clscope, until it is told to stop.
        kill(if round % 2 == 0 { program } else { run.pid() }, libc::SIGKILL);
        let stop = (round % 2 == 1).then(|| sandbox.write("stop", ""));
        run.finish();
        stop.iter().for_each(|stop| std::fs::remove_file(stop).unwrap());

        let outcome = sandbox.clscope(&["report", "--calls", "run"]).run().expect_status(0);
        let finished = outcome
            .stdout
            .strip_suffix(" <unfinished ...>\n")
            .map_or(&*outcome.stdout, |text| &text[..text.rfind('\n').unwrap()]);
        let numbers = numbers(finished);
        assert!(!numbers.is_empty() && numbers.iter().copied().eq(0..numbers.len()), "round {round}");
    }
}

#[test]
fn the_program_outlives_a_killed_clscope_that_it_was_waiting_for() {
    let sandbox = with_program("lives");
    let mut command = sandbox.clscope(&["trace", "./lives", "endless"]);
    let mut run = Started::new(
        command.stdout(std::fs::File::create(sandbox.path("out")).unwrap()).env("TMPDIR", sandbox.path("")),
    );
    run.line();
    kill(run.pid(), libc::SIGKILL);
    sandbox.write("stop", "");
    assert_eq!(run.finish(), (None, String::new()));
}

#[test]
fn the_next_run_removes_the_folder_of_a_killed_clscope_and_no_other() {
    let sandbox = with_program("lives");
    sandbox.write("tmp/clscope-run-of-the-users/notes", "precious");
    let trace = |program: &[&str]| {
        let mut command = sandbox.clscope(&["trace", "-c", "-o", "/dev/null"]);
        Started::new(command.args(program).env("TMPDIR", sandbox.path("tmp")))
    };
    let folders = || std::fs::read_dir(sandbox.path("tmp")).unwrap().count();
    let mut first = trace(&["./lives", "on_cue"]);
    assert_eq!(first.line(), "ready");
    trace(&["true"]).finish();
    let while_it_runs = folders();
    kill(first.pid(), libc::SIGKILL);
    sandbox.write("stop", "");
    first.finish();
    let after_the_kill = folders();
    sandbox
        .shell("cd tmp; clscope report")
        .run()
        .expect_status(2)
        .expect_stderr("there is no recording here");
    trace(&["true"]).finish();
    assert_eq!([while_it_runs, after_the_kill, folders()], [2, 2, 1]);
    assert_eq!(sandbox.read("tmp/clscope-run-of-the-users/notes"), "precious");
}

/// The count in the one message, which follows the program's own.
#[track_caller]
fn dropped(stderr: &str, cause: &str) -> usize {
    let message =
        stderr.strip_prefix("finished\nclscope: the trace stopped: ").unwrap_or_else(|| panic!("{stderr}"));
    assert!(message.contains(cause) && message.lines().count() == 1, "{stderr}");
    message.rsplit("; ").next().unwrap().strip_suffix(" calls were dropped\n").unwrap().parse().unwrap()
}

#[test]
fn a_full_disk_stops_the_trace_and_not_the_program() {
    let sandbox = with_program("calls");
    let outcome =
        sandbox.clscope(&["trace", "-o", "/dev/full", "./calls", "many", "100000"]).run().expect_status(3);
    assert_eq!(dropped(&outcome.stderr, "No space left on device"), 100_000);

    // A limit on the size of files fills up in the middle, as a disk does.
    let outcome = sandbox
        .shell("ulimit -f 4000; clscope trace -o trace.txt ./calls many 100000")
        .run()
        .expect_status(3);
    let kept = numbers(&sandbox.read("trace.txt")).len();
    assert!(kept > 0 && kept + dropped(&outcome.stderr, "File too large") == 100_000);

    let outcome = sandbox
        .shell("ulimit -f 1000; clscope trace -c --record run ./calls many 100000")
        .run()
        .expect_status(3);
    let (report, dropped) = (report(&sandbox, "run"), dropped(&outcome.stderr, "cannot record into") as u64);
    assert_eq!((&report["complete"], &report["dropped"]), (&false.into(), &dropped.into()));
    assert_eq!(cell(&report, "calls", "clSetKernelArg", "errors") + dropped, 100_000);
}

#[test]
fn a_closed_pipe_stops_the_trace_and_not_the_program() {
    let outcome = with_program("calls")
        .shell("set -o pipefail; clscope trace ./calls many 100000 | head -n 2")
        .run()
        .expect_status(3);
    assert_eq!(numbers(&outcome.stdout), [0, 1]);
    assert!((90_000..100_000).contains(&dropped(&outcome.stderr, "Broken pipe")));
}
