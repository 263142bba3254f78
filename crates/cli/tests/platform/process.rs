//! The platform under other settings and in other surroundings than the default ones.

use std::collections::BTreeSet;
use std::process::Command;

use clscope_testkit::{Run, Sandbox, sandbox};

use crate::Program;

/// `command`, with the simulator as the only driver of the system's loader.
fn with_icd(sandbox: &Sandbox, mut command: Command) -> Command {
    let library = sandbox.clscope(&["paths", "simulator"]).run().expect_status(0).stdout;
    sandbox.write("vendors/clscope.icd", library);
    command.env("OCL_ICD_VENDORS", sandbox.path("vendors/")).env_remove("OCL_ICD_FILENAMES");
    command
}

#[test]
fn works_as_a_plain_icd() {
    let Program { sandbox, path } = Program::compile("memory");
    let run = |variables: &[(&str, &str)]| {
        let mut command = with_icd(&sandbox, sandbox.command(&path));
        command.envs(variables.iter().copied()).arg("copy_of_undefined").run().expect_stdout("passed")
    };
    run(&[]).expect_status(0).expect_stderr("error[uninitialized]");
    run(&[("CLSCOPE_ERROR_EXITCODE", "7")]).expect_status(7);
    assert!(!run(&[("CLSCOPE_NO_UNINITIALIZED", "1")]).stderr.contains("error["));
}

#[test]
fn a_released_handle_gets_through_an_icd_loader() {
    let Program { sandbox, path } = Program::compile("handles");
    let run = with_icd(&sandbox, sandbox.command(path)).arg("every_kind_after_release").run();
    run.expect_stdout("passed").expect_stderr("error[use-after-free]");
}

#[test]
fn can_be_traced_and_profiled() {
    let Program { sandbox, path } = Program::compile("memory");
    let run = |arguments: &[&str]| {
        let mut command = with_icd(&sandbox, sandbox.clscope(arguments));
        command.arg(&path).arg("one_kernel_feeds_another").run().expect_status(0).expect_stderr("no findings")
    };
    run(&["trace"]).expect_stdout("clEnqueueNDRangeKernel(queue#1, kernel#2<bump>");
    run(&["profile", "--no-html", "-o", "run.clscope"]);
    let report = sandbox.clscope(&["report", "--json", "run.clscope"]).run().expect_status(0).json();
    let kernels = report["kernels"].as_array().unwrap();
    let timed = kernels.iter().filter(|kernel| kernel["total_ns"].as_u64().is_some_and(|time| time > 0));
    assert_eq!(
        timed.map(|kernel| kernel["name"].as_str().unwrap()).collect::<BTreeSet<_>>(),
        ["bump", "iota"].into()
    );
}

#[test]
fn survives_dlclose_with_work_in_flight() {
    let sandbox = sandbox!();
    let program = sandbox.compile("crates/cli/tests/platform/programs/unload.c", "unload", &["-ldl"]);
    sandbox.clscope(&["check"]).arg(program).run().expect_status(0).expect_stdout("passed");
}

#[test]
fn flags_change_the_limits() {
    let flags = "--max-wgsize 64 --local-mem-size 2048 --global-mem-size 1048576 --compute-units 3 --sub-group-size 8";
    let run = Program::compile("life").check(&flags.split(' ').collect::<Vec<_>>(), "print_limits");
    run.outcome.expect_stdout("group 64 local 2048 global 1048576 units 3 sub-groups 8\n");
}

#[test]
fn unchecked_and_skipped_work_is_not_held_against_later_kernels() {
    let program = Program::compile("memory");
    for flags in [&["--quick"][..], &["--kernel", "bump"]] {
        let run = program.check(flags, "one_kernel_feeds_another");
        assert_eq!(run.classes(), BTreeSet::new(), "{}", run.outcome.stderr);
        run.outcome.expect_status(0).expect_stdout("passed");
    }
}

#[test]
fn the_kernel_flag_picks_what_is_checked() {
    let program = Program::compile("memory");
    program
        .check(&["--kernel", "g*"], "sub_buffer_overflow")
        .outcome
        .expect_status(0)
        .expect_stdout("passed");
    program.check(&["--kernel", "p*"], "sub_buffer_overflow").outcome.expect_status(1);
}

#[test]
fn a_limit_that_the_user_chose_only_fails_the_call() {
    let run = Program::compile("unchecked").check(&["--local-mem-size", "64K"], "too_much_local_memory");
    assert_eq!(run.classes(), ["warning[api]".to_owned()].into());
    run.outcome.expect_status(0);
}

#[test]
fn a_missing_compiler_fails_the_run() {
    let Program { sandbox, path } = Program::compile("memory");
    let mut command = sandbox.clscope(&["check"]);
    command.env("PATH", "/nonexistent").env_remove("CLSCOPE_CLANG").arg(path).arg("one_kernel_feeds_another");
    command.run().expect_stderr("error[unsupported]").expect_stderr("Install clang");
}

#[test]
fn queries_about_sub_groups_answer_for_the_kernels_own_size() {
    let program = Program::compile("programs");
    for (flags, answer) in [
        (&["--like", "intel"][..], "intel_reqd_sub_group_size(8): 8 sub-groups of 8, required 8"),
        (&["--like", "amd"], "2 sub-groups of 32, required 0"),
    ] {
        let run = program.check(flags, "prints_the_sub_groups_of_a_kernel_that_requires_8");
        run.outcome.expect_status(0).expect_stdout(answer);
    }
}
