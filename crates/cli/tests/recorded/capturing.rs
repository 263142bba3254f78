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
    capture(&sandbox, &["--kernel", "inc*", "./launches", "from_binary", "cache"]).expect_status(0);
    assert_eq!(replay(&sandbox, &["saved/increment-1.sim"], "data"), "1\n");
    let refused = capture(&sandbox, &["--force", "./launches", "from_binary", "cache"]).expect_status(0);
    assert_eq!(
        refused
            .expect_stderr("cannot capture increment-1: its program was made from a binary")
            .expect_stderr("PYOPENCL_NO_CACHE=1")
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
