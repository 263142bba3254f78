//! A captured launch gives the program's own results, wherever it is replayed.

use clscope_testkit::{Outcome, Run, Sandbox};

use crate::support::with_program;

fn capture(sandbox: &Sandbox, args: &[&str]) -> Outcome {
    sandbox.clscope(&["capture", "-o", "saved"]).args(args).run()
}

/// The values of the parameter `name` after a replay, a line each.
#[track_caller]
fn replay(sandbox: &Sandbox, args: &[&str], name: &str) -> String {
    let dump = sandbox.clscope(&["kernel", "--dump"]).args(args).run().expect_status(0).stdout;
    let values = dump.lines().filter_map(|line| line.strip_prefix(&format!("  {name}["))?.split_once(" = "));
    values.map(|(_, value)| format!("{value}\n")).collect()
}

#[test]
fn every_kind_of_argument_is_saved_and_the_folder_can_move() {
    let sandbox = with_program("launches");
    sandbox.write("include/lib/scale.h", "#include \"../ten.h\"\n#define SCALE TEN\n");
    sandbox.write("include/ten.h", "#define TEN 10\n");
    let plain = sandbox.command("./launches").arg("every_argument").run().expect_status(0).stdout;
    let captured = capture(&sandbox, &["--kernel", "a*", "--launch", "2..3", "./launches", "every_argument"])
        .expect_status(0);
    assert_eq!(captured.stdout, plain);
    assert_eq!(captured.stderr, "clscope: saved saved/assorted-2.sim\nclscope: saved saved/assorted-3.sim\n");

    sandbox
        .shell("mv saved moved; rm -r include; test $(stat -c %a moved/assorted-3.sim) = 600")
        .run()
        .expect_status(0);
    assert_eq!(replay(&sandbox, &["moved/assorted-3.sim"], "out"), plain);
    assert_eq!(replay(&sandbox, &["--device", "portable", "moved/assorted-3.sim"], "out"), plain);
    assert_ne!(replay(&sandbox, &["moved/assorted-2.sim"], "out"), plain);
}

#[test]
fn data_are_those_of_the_kernels_start() {
    let sandbox = with_program("launches");
    assert_eq!(capture(&sandbox, &["./launches", "behind_a_user_event"]).expect_status(0).stdout, "42\n");
    assert_eq!(replay(&sandbox, &["saved/increment-1.sim"], "data"), "42\n");
    capture(&sandbox, &["./launches", "behind_a_user_event"]).expect_status(2).expect_stderr("--force");
    capture(&sandbox, &["--force", "./launches", "behind_a_user_event", "never"])
        .expect_status(0)
        .expect_stderr("ended before that launch could start");
}

#[test]
fn a_kernel_that_crashes_its_program_is_saved_first() {
    let sandbox = with_program("launches");
    capture(&sandbox, &["./launches", "crashes"]).expect_status(139).expect_stderr("saved saved/wild-1.sim");
    sandbox
        .clscope(&["kernel", "saved/wild-1.sim"])
        .run()
        .expect_status(1)
        .expect_stderr("error[out-of-bounds]");
}

#[test]
fn a_kernel_may_be_made_in_its_builds_callback() {
    let sandbox = with_program("launches");
    capture(&sandbox, &["./launches", "made_in_a_callback"]).expect_status(0);
    assert_eq!(replay(&sandbox, &["saved/increment-1.sim"], "data"), "1\n");
}

#[test]
fn source_is_followed_through_binaries_and_links_where_it_can_be() {
    let sandbox = with_program("launches");
    capture(&sandbox, &["./launches", "linked"]).expect_status(0);
    assert_eq!(replay(&sandbox, &["saved/k-1.sim"], "a"), "5\n");
    assert_eq!(replay(&sandbox, &["--device", "portable", "saved/k-1.sim"], "a"), "5\n");
    capture(&sandbox, &["--kernel", "inc*", "./launches", "from_binary", "cache"]).expect_status(0);
    assert_eq!(replay(&sandbox, &["saved/increment-1.sim"], "data"), "1\n");
    let refused = capture(&sandbox, &["--force", "./launches", "from_binary", "cache"]).expect_status(0);
    assert_eq!(
        refused
            .expect_stderr("cannot capture increment-1: its program was made from a binary")
            .expect_stderr("cache of binaries")
            .stdout,
        "1\n"
    );
}

#[test]
fn launches_are_counted_across_processes_and_a_miss_is_explained() {
    let sandbox = with_program("launches");
    let twice = ["sh", "-c", "./launches linked; ./launches linked"];
    let with = |flags: &[&str]| capture(&sandbox, &[flags, &twice].concat()).expect_status(0);
    with(&["--launch", "3"]).expect_stderr("`k` has no launch 3: its last was launch 2");
    with(&["--kernel", "other"]).expect_stderr("no kernel matches `other`; the program launched k");
    with(&["--launch", "all"]).expect_stderr("k-1.sim\nclscope: saved saved/k-2.sim\n");
    capture(&sandbox, &["--launch", "0", "true"]).expect_status(2).expect_stderr("a number from 1");
}

/// Captures a kernel that stores `V`, after `prelude`. Every header is removed as soon as the program is built.
#[track_caller]
fn expect_header(sandbox: &Sandbox, prelude: &str, options: &str, value: &str) {
    for (name, text) in [
        ("a.h", "#define V 1"),
        ("b.h", "#define V 2"),
        ("inc/a.h", "#define V 3"),
        ("inc/lib/once.h", "#pragma once\nconstant int V = 4;"),
        ("inc/each.h", "#include NAME\n#undef NAME"),
        ("inc/next.h", "#include_next <next.h>"),
        ("more/next.h", "#define V 5"),
    ] {
        sandbox.write(name, text);
    }
    let source = format!("{prelude}\nkernel void k(global int *out) {{ *out = V; }}");
    let program = ["--force", "./launches", "given", &source, options, "1", "1", "rm -r *.h inc more"];
    let outcome = capture(sandbox, &program).expect_status(0).expect_stderr("saved saved/k-1.sim");
    assert_eq!(outcome.stdout, format!("{value}\n"), "the driver, on {prelude}");
    sandbox.write("a.h", "#error changed");
    assert_eq!(replay(sandbox, &["saved/k-1.sim"], "out"), outcome.stdout, "{prelude}");
}

#[test]
fn a_replay_uses_the_header_that_the_driver_did() {
    let sandbox = with_program("launches");
    let b = sandbox.path("b.h");
    let either = format!("#ifdef USE_A\n#define H \"a.h\"\n#else\n#define H {b:?}\n#endif\n#include H");
    let pasted = "#define S(x) #x\n#define NAME(x, ...) S(x.__VA_ARGS__##h)\n#define F(x) NAME(x,)\n\
                  #ifndef WHICH\n#define WHICH a\n#endif\n#include /* either */ \\\n F(WHICH)";
    for (prelude, options, value) in [
        (either.as_str(), "-DUSE_A", "1"),
        (&either, "", "2"),
        (pasted, "-DWHICH=b", "2"),
        (pasted, "", "1"),
        // PoCL looks in the working folder first, and the simulator last.
        ("#include <a.h>", "-I inc", "1"),
        (
            "#define NAME \"a.h\"\n#include <each.h>\n#undef V\n#define NAME <b.h>\n#include <each.h>",
            "-I inc",
            "2",
        ),
        ("#include \"inc/lib/once.h\"\n#include <lib/../lib/once.h>", "-I inc -Werror", "4"),
        (
            "/*\n#include \"b.h\" */\n#if __has_include(<next.h>)\n#include <next.h>\n#endif",
            "-I inc -I more",
            "5",
        ),
    ] {
        expect_header(&sandbox, prelude, options, value);
    }
}

#[test]
fn a_launch_that_a_replay_could_not_repeat_is_refused() {
    let sandbox = with_program("launches");
    let counter = "global int next; kernel void k(global int *out) { *out = ++next; }";
    let given = |size| {
        ["--force", "--launch", "all", "./launches", "given", counter, "-cl-std=CL2.0", size, "2", ":"]
    };
    capture(&sandbox, &given("0")).expect_stderr("cannot capture k-1: it has no work-items");
    assert_eq!(sandbox.path("saved").read_dir().unwrap().count(), 0);
    capture(&sandbox, &given("1")).expect_stdout("2\n").expect_stderr(
        "cannot capture k-2: an earlier launch may have changed the program-scope variable `next`",
    );
    assert_eq!(replay(&sandbox, &["saved/k-1.sim"], "out"), "1\n");
    assert!(!sandbox.path("saved/k-2.sim").exists());
}

#[test]
fn a_launch_beyond_the_simulators_defaults_brings_its_limits() {
    let sandbox = with_program("launches");
    let source = "kernel void k(global int *out) { atomic_inc(out); }";
    capture(&sandbox, &["./launches", "given", source, "", "2048", "1", ":"]).expect_status(0);
    assert_eq!(replay(&sandbox, &["saved/k-1.sim"], "out"), "2048\n");
    let chosen = sandbox.clscope(&["kernel", "--max-wgsize", "256", "saved/k-1.sim"]).run();
    chosen.expect_status(2).expect_stderr("CL_INVALID_WORK_");

    capture(&sandbox, &["--force", "./launches", "unusual_arguments"]).expect_status(0).expect_stdout("10\n");
    assert_eq!(replay(&sandbox, &["saved/k-1.sim"], "out"), "10\n");
}

#[test]
fn launches_that_wait_share_one_copy_of_their_memory() {
    let sandbox = with_program("launches");
    let outcome = capture(&sandbox, &["--launch", "all", "./launches", "many_waiting"]).expect_status(0);
    let growth: i64 = outcome.stdout.strip_suffix("\n40\n").unwrap().parse().unwrap();
    assert!(growth < 10, "it grew by {growth} MiB");
    for launch in 1..=40 {
        let data = std::fs::read(sandbox.path(format!("saved/increment-{launch}.memory1.bin"))).unwrap();
        assert_eq!((data.len(), data[0]), (2 << 20, launch - 1));
    }
}
