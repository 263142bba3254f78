//! Faults of the host program, and the host's part in a kernel's.

use clscope_testkit::{Run, repository};

use crate::{findings, with_app};

#[test]
fn each_program_has_its_one_finding() {
    let sandbox = with_app();
    for (case, kind, line, phrase) in [
        ("released_buffer", "use-after-free", None, "released"),
        ("sub_buffer_overflow", "out-of-bounds", Some(1), "[4]=0"),
        ("unordered_queues", "queue-race", None, "kernel `put`"),
        ("copy_of_uninit", "uninitialized", Some(2), "`p`"),
        ("map_other_half", "access-violation", Some(1), "mapped for writing"),
        ("image_row_overflow", "out-of-bounds", Some(3), "pixel (2,0)"),
        ("callback_user_data", "api", None, "user_data given"),
    ] {
        let outcome = sandbox
            .clscope(&["check", "--findings", "found", "./app", case])
            .run()
            .expect_status((kind != "api").into());
        let (found, output) = (findings(&sandbox, "found"), outcome.stdout + &outcome.stderr);
        assert!(found.len() == 1 && found[0]["kind"] == kind && output.contains(phrase), "{case}:\n{output}");
        assert!(line.is_none_or(|line| found[0]["line"] == line), "{case}:\n{output}");
    }
    let clean =
        sandbox.clscope(&["check", "--findings", "found", "./app", "ordered_queues"]).run().expect_status(0);
    assert_eq!((&*clean.stderr, &*sandbox.read("found")), ("clscope: no findings; 2 launches checked\n", ""));
}

#[test]
fn a_finding_names_the_launch_and_the_creation_in_the_hosts_source() {
    let sandbox = with_app();
    let source = std::fs::read_to_string(repository().join("crates/cli/tests/check/host_cases.c")).unwrap();
    let line_of = |text| source.lines().position(|line| line.contains(text)).unwrap() + 1;
    let outcome =
        sandbox.clscope(&["check", "--findings", "found", "./app", "overflow"]).run().expect_status(1);
    outcome.expect_stderr("= launched from `launch` at ").expect_stderr("= created from `main` at ");
    let found = findings(&sandbox, "found");
    for (role, text) in [("host-launch", "clEnqueueNDRangeKernel"), ("host-created", "cl_mem zeros =")] {
        let place =
            found[0]["related"].as_array().unwrap().iter().find(|place| place["role"] == role).unwrap();
        assert!(
            place["file"].as_str().unwrap().ends_with("host_cases.c") && place["line"] == line_of(text),
            "{place}"
        );
    }
}
