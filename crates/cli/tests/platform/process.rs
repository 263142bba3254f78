//! The platform under other settings and in other surroundings than the default ones.

use std::collections::BTreeSet;

use clscope_testkit::{Run, Sandbox, sandbox};

use crate::Program;

fn library(sandbox: &Sandbox) -> String {
    sandbox.clscope(&["paths", "simulator"]).run().expect_status(0).stdout.trim().to_owned()
}

#[test]
fn works_as_a_plain_icd() {
    let program = Program::compile("memory");
    program.sandbox.write("vendors/clscope.icd", library(&program.sandbox));
    let run = |variables: &[(&str, &str)]| {
        let mut command = program.sandbox.command(&program.path);
        command.env("OCL_ICD_VENDORS", program.sandbox.path("vendors/")).env_remove("OCL_ICD_FILENAMES");
        command.envs(variables.iter().copied()).arg("copy_of_undefined").run().expect_stdout("passed")
    };
    run(&[]).expect_status(0).expect_stderr("error[uninitialized]");
    run(&[("CLSCOPE_ERROR_EXITCODE", "7")]).expect_status(7);
    assert!(!run(&[("CLSCOPE_NO_UNINITIALIZED", "1")]).stderr.contains("error["));
}

#[test]
fn a_released_handle_gets_through_an_icd_loader() {
    let program = Program::compile("handles");
    program.sandbox.write("vendors/clscope.icd", library(&program.sandbox));
    let mut command = program.sandbox.command(&program.path);
    command.env("OCL_ICD_VENDORS", program.sandbox.path("vendors/")).env_remove("OCL_ICD_FILENAMES");
    command
        .arg("every_kind_after_release")
        .run()
        .expect_stdout("passed")
        .expect_stderr("error[use-after-free]");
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
