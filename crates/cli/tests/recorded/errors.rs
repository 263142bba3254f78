//! Each mistake gets one message that names it, and costs no file.

use clscope_testkit::{Run, Sandbox};

use crate::support::with_program;

#[track_caller]
fn refused(sandbox: &Sandbox, args: &[&str], status: i32, cause: &str) {
    let outcome = sandbox.clscope(args).run().expect_status(status).expect_stderr(cause);
    assert_eq!((outcome.stderr.lines().count(), outcome.stdout.as_str()), (1, ""), "{}", outcome.stderr);
}

#[test]
fn a_program_that_cannot_run() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.write("text", "words");
    sandbox.write("earlier.txt", "an earlier trace");
    for command in ["trace", "profile"] {
        refused(
            &sandbox,
            &[command, "-o", "earlier.txt", "./absent"],
            127,
            "cannot run ./absent: No such file",
        );
        refused(&sandbox, &[command, "text"], 127, "did you mean ./text?");
        refused(&sandbox, &[command, "./text"], 126, "it is not executable");
    }
    assert_eq!(sandbox.read("earlier.txt"), "an earlier trace");
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 2);
}

#[test]
fn bad_options() {
    let sandbox = clscope_testkit::sandbox!();
    refused(
        &sandbox,
        &["trace", "-l", "libabsent.so", "true"],
        2,
        "libabsent.so: cannot open shared object file",
    );
    refused(&sandbox, &["trace", "-l", "libm.so.6", "true"], 2, "libm.so.6 is not an OpenCL library");
    refused(&sandbox, &["trace", "-o", "absent/trace.txt", "true"], 2, "cannot write absent/trace.txt");
    refused(&sandbox, &["trace", "-e", "clFinnish", "true"], 2, "`clFinnish` matches no OpenCL function");
    refused(&sandbox, &["trace", "-o", "%q{UNSET_HERE}", "true"], 2, "%q{UNSET_HERE}");
    refused(&sandbox, &["trace", "true"], 0, "the program made no OpenCL call");
}

#[test]
fn no_output_replaces_anything_that_it_should_not() {
    let sandbox = with_program("calls");
    sandbox.write("input.dat", "precious");
    sandbox.write("work/notes", "precious");
    sandbox.write("page.html", "precious");
    refused(&sandbox, &["trace", "-o", "calls", "./calls", "stack"], 2, "that would replace");
    refused(
        &sandbox,
        &["trace", "-o", "./input.dat", "./calls", "stack", "input.dat"],
        2,
        "that would replace",
    );
    refused(&sandbox, &["trace", "--force", "--record", "work", "./calls", "stack"], 2, "is not a recording");
    refused(&sandbox, &["profile", "--force", "-o", "work", "./calls", "stack"], 2, "is not a recording");
    refused(&sandbox, &["profile", "--force", "-o", "page.clscope", "./calls", "stack"], 2, "page.html");

    sandbox.clscope(&["profile", "-o", "run.clscope", "./calls", "stack"]).run().expect_status(0);
    refused(&sandbox, &["profile", "-o", "run.clscope", "./calls", "stack"], 2, "--force");
    sandbox.write("run.clscope/notes", "precious");
    sandbox.clscope(&["profile", "--force", "-o", "run.clscope", "./calls", "stack"]).run().expect_status(0);
    for file in ["input.dat", "work/notes", "page.html", "run.clscope/notes"] {
        assert_eq!(sandbox.read(file), "precious");
    }
}

#[test]
fn a_replaced_recording_takes_its_page_along_and_no_other_file() {
    let sandbox = clscope_testkit::sandbox!();
    let run = |args: &[&str]| _ = sandbox.clscope(args).args(["run.clscope", "true"]).run().expect_status(0);
    for replace in [&["profile", "--force", "--no-html", "-o"][..], &["trace", "--force", "--record"]] {
        run(&["profile", "--force", "-o"]);
        assert!(sandbox.path("run.html").exists());
        run(replace);
        assert!(!sandbox.path("run.html").exists(), "{replace:?}");
        let page = sandbox.write("run.html", "precious");
        run(replace);
        assert_eq!(sandbox.read("run.html"), "precious");
        std::fs::remove_file(page).unwrap();
    }
}

#[test]
fn links_replace_no_other_tool() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.write("bin/oclgrind", "the real one");
    refused(&sandbox, &["links", "bin"], 2, "bin/oclgrind exists");
    assert_eq!(std::fs::read_dir(sandbox.path("bin")).unwrap().count(), 1);
}

#[test]
fn the_libraries_are_unpacked_wherever_that_is_possible() {
    let sandbox = with_program("calls");
    let script = "mkdir tmp 'my home'; export TMPDIR=$PWD/tmp; unset XDG_CACHE_HOME
        for i in $(seq 16); do HOME=$PWD clscope trace -o $i.txt ./calls stack & done; wait; cat [0-9]*.txt
        HOME=/absent clscope trace ./calls stack
        HOME=\"$PWD/my home\" clscope trace ./calls stack
        rm .cache/clscope/lib/agent-*/libclscope_agent.so; HOME=$PWD clscope trace ./calls stack";
    let outcome = sandbox.shell(script).run().expect_status(0);
    assert_eq!(
        (outcome.stdout, outcome.stderr.as_str()),
        ("clFlush(NULL) = CL_INVALID_COMMAND_QUEUE\n".repeat(19), "")
    );
}
