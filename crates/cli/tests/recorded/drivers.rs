//! Habits of drivers other than PoCL, from a fake one.

use std::process::Command;

use clscope_testkit::{Run, Sandbox};

use crate::support::{expect_lines, source, with_program};

fn fake_driver() -> Sandbox {
    let sandbox = with_program("on_fake_driver");
    sandbox.compile(source("fake_driver.c"), "fake.so", &["-std=gnu11", "-shared", "-fPIC", "-lOpenCL"]);
    sandbox
}

fn clscope(sandbox: &Sandbox, args: &[&str], scenario: &str) -> Command {
    let mut command = sandbox.clscope(args);
    command
        .args(["./on_fake_driver", scenario])
        .env("OCL_ICD_VENDORS", sandbox.path("fake.so"))
        .env("OCL_ICD_PLATFORM_SORT", "none");
    command
}

#[test]
fn extension_functions_are_traced_for_each_platform() {
    let text = clscope(&fake_driver(), &["trace"], "extensions").run().expect_status(0).stdout;
    expect_lines(
        &text,
        &["clTerminateContextKHR(NULL) = CL_SUCCESS", "clTerminateContextKHR(NULL) = CL_INVALID_OPERATION"],
    );
    assert!(text.ends_with("\"clAddFAKE\") = <fn>\n | clscope does not know this function: calls to it are passed through and not traced\n"), "{text}");
}

#[test]
fn a_callbacks_calls_are_the_programs_and_the_drivers_own_are_not() {
    let text = clscope(&fake_driver(), &["trace"], "nested").run().expect_status(0).stdout;
    let names: Vec<_> = text.lines().skip(5).map(|line| line.split('(').next().unwrap()).collect();
    assert_eq!(names, ["clWaitForEvents", "clSetEventCallback", "clFinish"]);
}

#[test]
fn both_callbacks_of_a_context_get_the_programs_data() {
    let outcome = clscope(&fake_driver(), &["trace"], "context_callbacks").run().expect_status(0);
    assert_eq!(outcome.expect_stdout("clFlush(queue#1) = CL_SUCCESS").stderr, "printed\nnotified\n");
}

#[test]
fn the_layer_refuses_a_property_that_it_does_not_know() {
    let outcome = clscope(&fake_driver(), &["trace"], "layer_properties").run().expect_status(0);
    assert_eq!(outcome.stderr, format!("0 {}\n", clscope_opencl::CL_INVALID_PROPERTY));
}

#[test]
fn the_program_is_shown_one_device() {
    let sandbox = fake_driver();
    let seen = |args: &[&str]| clscope(&sandbox, args, "list_devices").run().expect_status(0).stderr;
    assert_eq!(seen(&["trace"]), "Abacus\nSlide Rule\n");
    assert_eq!(seen(&["trace", "--device", "slide"]), "Slide Rule\n");
    assert_eq!(seen(&["trace", "--device", "0"]), "Abacus\n");
    clscope(&sandbox, &["trace", "--device", "2"], "list_devices")
        .run()
        .expect_status(2)
        .expect_stderr("1: Slide Rule (Second)");
}

#[test]
fn a_clock_that_drifts_and_jumps_is_fitted_to_the_hosts() {
    let sandbox = fake_driver();
    clscope(&sandbox, &["profile", "--no-html", "-o", "run"], "markers").run().expect_status(0);
    sandbox.clscope(&["export", "--format", "sqlite", "-o", "run.db", "run"]).run().expect_status(0);
    let query = "select count(*), sum(m.queued_ns < c.start_ns), sum(m.end_ns > w.end_ns), sum(abs(m.end_ns - m.start_ns - 100000) > 2000)
        from commands m join calls c on c.id = m.call_id
        join calls w on w.start_ns = (select min(start_ns) from calls where name = 'clFinish' and start_ns >= c.end_ns)";
    assert_eq!(
        sandbox.command("sqlite3").args(["run.db", query]).run().expect_status(0).stdout,
        "400|0|0|0\n"
    );
}
