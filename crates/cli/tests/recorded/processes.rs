//! Threads and processes lose, double and tear no line.

use std::collections::HashSet;

use clscope_testkit::Run;

use crate::support::{Started, numbers, report, trace, with_program};

fn sorted(mut numbers: Vec<usize>) -> Vec<usize> {
    numbers.sort_unstable();
    numbers
}

fn tags<'a>(text: &'a str, tag: &str) -> HashSet<&'a str> {
    text.lines().filter_map(|line| line.strip_prefix(tag)?.split(']').next()).collect()
}

#[test]
fn sixty_four_threads() {
    let sandbox = with_program("lives");
    trace(&sandbox, &["-o", "trace.txt", "--record", "run", "./lives", "threads"]);
    let stored = sandbox.clscope(&["report", "--calls", "run"]).run().expect_status(0).stdout;
    for text in [sandbox.read("trace.txt"), stored] {
        assert!(text.starts_with("clSetKernelArg(NULL, 0, 0,"));
        assert_eq!(tags(&text, "[tid ").len(), 64);
        let numbers = numbers(&text);
        let mut last = [0; 64];
        assert!(
            numbers[1..]
                .iter()
                .all(|&number| std::mem::replace(&mut last[(number - 1) / 2000], number) < number),
            "out of order"
        );
        assert!(sorted(numbers).into_iter().eq(0..=128_000));
    }
}

#[test]
fn threads_that_follow_one_another_share_a_file() {
    let sandbox = with_program("lives");
    let text = trace(&sandbox, &["--record", "run", "./lives", "short_threads"]);
    assert!(numbers(&text).into_iter().eq(0..300));
    assert_eq!(tags(&text, "[tid ").len(), 299);
    assert_eq!(std::fs::read_dir(sandbox.path("run")).unwrap().count(), 2);
}

#[test]
fn two_hundred_children_that_fork_and_exec() {
    let sandbox = with_program("lives");
    for args in [&["./lives", "children"][..], &["--record", "run", "./lives", "children"]] {
        let text = trace(&sandbox, args);
        assert!(sorted(numbers(&text)).into_iter().eq(0..402));
        assert_eq!(tags(&text, "[pid ").len(), 200);
        assert_eq!(text.lines().filter(|line| line.starts_with("cl")).count(), 2);
    }
    assert_eq!(report(&sandbox, "run")["complete"], true);
}

#[test]
fn a_fork_never_catches_another_thread_taking_its_stack() {
    let sandbox = with_program("lives");
    trace(&sandbox, &["--stack", "-c", "--record", "run", "./lives", "forks_beside_calls"]);
    assert_eq!(report(&sandbox, "run")["processes"], 101);
}

#[test]
fn a_child_that_outlives_the_program_is_followed() {
    assert_eq!(numbers(&trace(&with_program("lives"), &["./lives", "orphan"])), [0, 1, 2]);
}

#[test]
fn a_thread_that_outlives_the_first_is_decoded() {
    let text = trace(&with_program("lives"), &["./lives", "first_thread_ends"]);
    assert_eq!(text, "clCreateKernel(NULL, \"alone\", NULL) = NULL (CL_INVALID_PROGRAM)\n");
}

#[test]
fn preloaded_processes_that_start_together_share_a_recording() {
    let sandbox = with_program("lives");
    let agent = sandbox.clscope(&["paths", "agent"]).run().expect_status(0).stdout;
    let (cue, give_cue) = std::io::pipe().unwrap();
    let start = |_| {
        let mut command = sandbox.command("./lives");
        command.env("LD_PRELOAD", agent.trim_end()).env("CLSCOPE_OUTPUT", "run");
        Started::new(command.arg("on_cue").stdin(cue.try_clone().unwrap()))
    };
    let mut all: Vec<_> = (0..16).map(start).collect();
    all.iter_mut().for_each(|started| assert_eq!(started.line(), "ready"));
    drop(give_cue);
    let lines: Vec<_> = all.iter_mut().map(Started::line).collect();
    sandbox.write("stop", "");
    all.into_iter().for_each(|started| _ = started.finish());
    assert_eq!(lines, ["called"; 16]);
    assert_eq!(report(&sandbox, "run")["processes"], 16);
}

#[test]
fn a_fork_knows_its_parents_objects() {
    let text = trace(&with_program("lives"), &["./lives", "inherited_names"]);
    assert!(text.ends_with("] clRetainMemObject(mem#1) = CL_SUCCESS\n"), "{text}");
}

#[test]
fn a_program_may_close_its_descriptors_and_change_folder() {
    let sandbox = with_program("lives");
    trace(&sandbox, &["-o", "trace.txt", "--record", "run", "./lives", "cuts_itself_off"]);
    assert!(numbers(&sandbox.read("trace.txt")).into_iter().eq(0..50_000));
}

#[test]
fn the_program_keeps_its_input_and_gets_no_more_descriptors() {
    let sandbox = clscope_testkit::sandbox!();
    let script = "cat; ls /proc/self/fd; grep -E 'Sig(Ign|Blk)' /proc/self/status";
    let run = |before: &str| {
        sandbox.shell(&format!("echo input | {before} sh -c \"{script}\"")).run().expect_status(0).stdout
    };
    assert_eq!(run("clscope trace -o trace.txt --record run"), run(""));
}

#[test]
fn signals_that_were_ignored_stay_so() {
    let sandbox = clscope_testkit::sandbox!();
    let run = |before: &str| {
        let script = format!("trap '' PIPE CHLD HUP; exec {before} grep SigIgn /proc/self/status");
        sandbox.shell(&script).run().expect_status(0).stdout
    };
    assert_eq!(run("clscope trace"), run(""));
}
