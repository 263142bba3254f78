//! Runs every case of every program, and compares its findings with those that it declares.

use std::collections::BTreeSet;

use clscope_testkit::Run;

use crate::Program;

fn check(name: &str) {
    let program = Program::compile(name);
    let listing = program.sandbox.command(&program.path).run().expect_status(0).stdout;
    assert!(!listing.is_empty(), "{name} has no cases");
    let mut failures = String::new();
    for line in listing.lines() {
        let [case, classes, words] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            panic!("bad line {line}")
        };
        let expected: BTreeSet<_> = classes.split_whitespace().map(str::to_owned).collect();
        let preset = ["--like", case.split('_').next().unwrap()];
        let run = program.check(if name == "like" { &preset } else { &[] }, case);
        let reached_end = run.outcome.stdout.ends_with("passed\n") || expected.contains("error[hang]");
        let status = i32::from(classes.contains("error["));
        if run.classes() != expected
            || !reached_end
            || run.outcome.status != status
            || !run.outcome.stderr.contains(words)
        {
            let clscope_testkit::Outcome { status, stdout, stderr } = run.outcome;
            failures += &format!(
                "--- {case}: expected {expected:?} with \"{words}\"; status {status}\n{stdout}{stderr}"
            );
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

macro_rules! programs {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}
programs!(
    aliasing,
    default_device,
    events,
    explanations,
    handles,
    hangs,
    host_access,
    host_calls,
    host_results,
    images,
    lent,
    life,
    like,
    memory,
    ordering,
    programs,
    scale,
    spirv,
    svm,
    unchecked,
    usm
);
