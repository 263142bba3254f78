//! Findings name the lines of the host program that led to them.

use std::fs;

use clscope_testkit::repository;

use crate::Program;

/// Checks that a case's report names each line of its program that carries one of the `marks`.
fn check(name: &str, case: &str, marks: &[&str]) {
    let source =
        fs::read_to_string(repository().join(format!("crates/cli/tests/platform/programs/{name}.c")))
            .unwrap();
    let body = source.lines().enumerate().skip_while(|(_, line)| !line.contains(&format!("({case},")));
    let report = Program::compile(name).check(&[], case).outcome.stderr;
    for mark in marks {
        let (index, _) = body.clone().find(|(_, line)| line.ends_with(&format!("/* {mark} */"))).unwrap();
        assert!(report.contains(&format!("{name}.c:{}", index + 1)), "no `{mark}` line in:\n{report}");
    }
}

#[test]
fn a_kernel_fault_names_the_launch_and_the_buffer() {
    check("memory", "sub_buffer_overflow", &["created", "launched"]);
}

#[test]
fn a_released_argument_names_the_release() {
    check("handles", "released_argument", &["created", "released", "launched"]);
}

#[test]
fn a_queue_race_names_both_enqueues() {
    check("ordering", "fill_and_read_on_two_queues", &["first", "second"]);
}

#[test]
fn a_mapped_buffer_names_the_map() {
    check("memory", "write_to_mapped", &["mapped", "written"]);
}
