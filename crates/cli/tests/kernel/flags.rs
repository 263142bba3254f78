//! The flags of a run on the simulator, and its exit statuses.

use std::fs;

use clscope_testkit::{Run, Sandbox, sandbox};

use crate::{dumped, findings, write_launch};

const TWO_BUGS: &str = "kernel void k(global int *out) {
  int i = get_global_id(0);
  out[i + 1] = i;
  out[-1 - i] = i;
}
";

fn two_bugs() -> Sandbox {
    let sandbox = sandbox!();
    write_launch(&sandbox, TWO_BUGS, "16 1 1\n4 1 1\n<size=64 fill=0>");
    sandbox
}

#[test]
fn a_finding_is_printed_once_and_counted() {
    let sandbox = two_bugs();
    let outcome = sandbox.clscope(&["kernel", "--findings", "found", "k.sim"]).run().expect_status(1);
    let expected = "\
error[out-of-bounds]: write of 4 bytes just past the end of `out` (64 bytes, global)
 --> k.cl:3:14
  |
3 |   out[i + 1] = i;
  |              ^ element 16 of 16
  = in kernel `k`, launch 1, work-item (15,0,0), group (3,0,0)

";
    let outcome =
        outcome.expect_stderr(expected).expect_stderr("clscope: 2 errors, 0 warnings; 1 launch checked\n");
    assert_eq!((outcome.stderr.matches("error[").count(), &*outcome.stdout), (2, ""));
    let found = findings(&sandbox, "found");
    let second = found.iter().find(|finding| finding["line"] == 4).unwrap();
    let expected = serde_json::json!({"kind": "out-of-bounds", "severity": "error", "count": 16, "kernel": "k", "file": "k.cl", "column": 15});
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&second[field], value, "{field}");
    }
    assert!(second["pid"].is_u64() && second["command"].as_str().unwrap().ends_with(" k.sim"), "{second}");
}

#[test]
fn the_exit_status_follows_the_flags() {
    let sandbox = two_bugs();
    sandbox.clscope(&["kernel", "--error-exitcode", "9", "k.sim"]).run().expect_status(9);
    sandbox.clscope(&["kernel", "--error-exitcode=0", "k.sim"]).run().expect_status(0);
    let skipped = sandbox.clscope(&["kernel", "--kernel", "other*", "k.sim"]).run().expect_status(0);
    skipped.expect_stderr("1 launch left unchecked by --kernel");
    sandbox.clscope(&["kernel", "--kernel", "other*", "--require-kernels", "k.sim"]).run().expect_status(1);

    write_launch(&sandbox, "kernel void k(global int *p) { *p = 1 / *p; }", "1 1 1 1 1 1 <size=4 fill=0>");
    sandbox.clscope(&["kernel", "k.sim"]).run().expect_status(0).expect_stderr("warning[arithmetic]");
    sandbox.clscope(&["kernel", "--fail-on-warning", "k.sim"]).run().expect_status(1);
}

#[test]
fn a_flag_wins_over_its_variables() {
    let sandbox = sandbox!();
    write_launch(
        &sandbox,
        "kernel void k(global int *p) { *p += 1 + get_global_id(0); }",
        "2 1 1 2 1 1 <size=4 fill=0>",
    );
    let run = |flags: &[&str]| {
        sandbox.clscope(&["kernel", "k.sim"]).args(flags).env("CLSCOPE_NO_DATA_RACES", "1").run()
    };
    run(&[]).expect_status(0);
    run(&["--data-races"]).expect_status(1);
    run(&["--data-races", "--no-data-races"]).expect_status(0);
    run(&["--num-threads", "0"]).expect_status(2).expect_stderr("bad value `0` for --num-threads");
}

#[test]
fn the_log_takes_the_findings_up_to_the_limit() {
    let sandbox = two_bugs();
    let mut command =
        sandbox.clscope(&["kernel", "--log", "%q{JOB}.log", "--max-errors=1", "--findings=found", "k.sim"]);
    let outcome = command.env("JOB", "größe").run().expect_status(1).expect_stderr("2 errors");
    assert!(!outcome.stderr.contains("out-of-bounds"), "{}", outcome.stderr);
    assert_eq!(sandbox.read("größe.log").matches("error[").count(), 1);
    assert_eq!(findings(&sandbox, "found").len(), 2);
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let sandbox = two_bugs();
    sandbox.write("known", "hang\n");
    for flags in [
        &["--log", "k.cl"][..],
        &["--findings", "./k.sim"],
        &["--suppressions", "known", "--gen-suppressions", "known"],
        &["--sarif", "out", "--findings", "out"],
    ] {
        sandbox.clscope(&["kernel", "k.sim"]).args(flags).run().expect_status(2);
    }
    assert_eq!((sandbox.read("k.cl"), sandbox.read("known")), (TWO_BUGS.to_owned(), "hang\n".to_owned()));
}

#[test]
fn an_output_may_be_a_stream() {
    let sandbox = two_bugs();
    sandbox.shell("{ echo first; clscope kernel --findings /dev/stdout k.sim; } >out").run().expect_status(1);
    assert!(sandbox.read("out").starts_with("first\n{\"kind\":"), "{}", sandbox.read("out"));
}

#[test]
fn generated_suppressions_outlive_an_edit() {
    let sandbox = two_bugs();
    sandbox.clscope(&["kernel", "--gen-suppressions", "known", "k.sim"]).run().expect_status(1);
    sandbox.write("k.cl", format!("// a new first line\n{TWO_BUGS}"));
    let outcome =
        sandbox.clscope(&["kernel", "--suppressions", "known", "--findings", "found", "k.sim"]).run();
    outcome.expect_status(0).expect_stderr("no findings, 2 suppressed");
    assert_eq!(sandbox.read("found"), "");
}

#[test]
fn quick_runs_the_first_and_last_group_and_says_so() {
    let sandbox = sandbox!();
    write_launch(
        &sandbox,
        "kernel void k(global int *p) { p[get_global_id(0)] = 1; }",
        "4 1 1 1 1 1 <size=16 fill=0>",
    );
    let outcome = sandbox.clscope(&["kernel", "-q", "--dump", "k.sim"]).run().expect_status(0);
    assert_eq!(dumped(&outcome.expect_stderr("2 work-groups skipped").stdout), "1 0 0 1");
    let outcome =
        sandbox.clscope(&["kernel", "--sample-groups", "3", "--dump", "k.sim"]).run().expect_status(0);
    assert_eq!(dumped(&outcome.expect_stderr("1 work-group skipped").stdout), "1 1 0 1");
}

#[test]
fn the_findings_are_the_same_at_any_thread_count() {
    let sandbox = sandbox!();
    let source = "kernel void k(global int *p) {\n int i = get_global_id(0);\n int next = p[i + 1];\n p[i] = next + i;\n}";
    write_launch(&sandbox, source, "16384 1 1 64 1 1 <size=65536 fill=0>");
    let places = ["1", "2", "7"].map(|threads| {
        sandbox
            .clscope(&["kernel", "--num-threads", threads, "--findings", "found", "k.sim"])
            .run()
            .expect_status(1);
        let mut places: Vec<_> =
            findings(&sandbox, "found").iter().map(|it| format!("{} {}", it["kind"], it["line"])).collect();
        places.sort();
        places.join(", ")
    });
    assert_eq!(places, [r#""data-race" 4, "out-of-bounds" 3"#; 3]);
}

#[test]
fn dumped_bitcode_runs_as_a_program() {
    let sandbox = sandbox!();
    write_launch(
        &sandbox,
        "kernel void k(global int *p) { *p = VALUE; }",
        "1 1 1 1 1 1 <size=4 fill=0 dump>",
    );
    fs::create_dir(sandbox.path("tmp")).unwrap();
    let mut command = sandbox.clscope(&["kernel", "--dump-spir", "--build-options", "-DVALUE=42", "k.sim"]);
    command.env("TMPDIR", sandbox.path("tmp")).run().expect_status(0);
    for extension in ["bc", "ll"] {
        let mut files = fs::read_dir(sandbox.path("tmp")).unwrap().map(|entry| entry.unwrap().path());
        let file = files.find(|file| file.extension().unwrap() == extension).unwrap();
        sandbox.write("ir.sim", format!("{} k 1 1 1 1 1 1 <size=4 fill=0 dump>", file.display()));
        assert_eq!(dumped(&sandbox.clscope(&["kernel", "ir.sim"]).run().expect_status(0).stdout), "42");
    }
}

#[test]
fn a_long_launch_shows_progress_on_a_terminal_and_can_be_interrupted() {
    let sandbox = sandbox!();
    let source = "kernel void k(global uint *p) {\n p[1] = 0;\n uint x = 1; for (int i = 0; i < 99999; i++) x = x * 3 + p[0];\n}";
    write_launch(&sandbox, source, "1073741824 1 1 256 1 1 <size=4 fill=1>");
    let script = r#"mkdir tmp
        TERM=xterm TMPDIR=$PWD/tmp script -qfec 'echo $$ >pid; exec clscope kernel --num-threads 1 --findings found k.sim' screen &
        for _ in $(seq 600); do grep -qs 'of 4194304 work-groups' screen && grep -q bounds screen && break; sleep 0.1; done
        kill -TERM "$(cat pid)"; wait $!"#;
    sandbox
        .shell(script)
        .run()
        .expect_status(143)
        .expect_stdout("of 4194304 work-groups")
        .expect_stdout("interrupted");
    assert_eq!(findings(&sandbox, "found")[0]["line"], 2);
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}
