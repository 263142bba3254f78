//! A hang or a crash names its launch, and nothing else is taken for one.

use clscope_testkit::Run;

use crate::support::{expect_all_same, in_short, kernel, verdicts, verify, with_scenarios};

fn hangs_in(launch: u32) -> String {
    kernel(
        "volatile int",
        &format!("while (launch == {launch} && i == 0 && data[0] >= 0) {{}}\n  data[i]++;"),
    )
}

fn crashes_in(launch: u32) -> String {
    kernel("int", &format!("data[launch == {launch} ? 1l << 58 : i] = 1;"))
}

#[test]
fn a_hang_names_its_launch_even_between_the_default_ones() {
    let sandbox = with_scenarios();
    let outcome = verify(&sandbox, &["--timeout", "3"], &["given", &hangs_in(3), "5"]).run();
    outcome.expect_status(1).expect_stderr("hang: launch 3 of `k`").expect_stderr("failed-launches/k-3.sim");
    assert_eq!(in_short(&sandbox), "1 same, 2 same, 3 hang");
    assert_eq!(
        std::fs::read(sandbox.path("failed-launches/k-3.memory1.bin")).unwrap()[..4],
        2_i32.to_ne_bytes()
    );
}

#[test]
fn a_hang_that_there_was_no_time_to_save_is_still_named() {
    let sandbox = with_scenarios();
    let outcome =
        verify(&sandbox, &["--timeout", "3", "--launch", "1"], &["given", &hangs_in(9000), "9010"]).run();
    outcome.expect_status(1);
    assert_eq!(in_short(&sandbox), "1 same, 9000 hang");
}

#[test]
fn a_crash_names_its_launch_and_the_line_also_in_a_child() {
    let sandbox = with_scenarios();
    verify(&sandbox, &[], &["given", &crashes_in(3), "5"])
        .run()
        .expect_status(1)
        .expect_stderr("died of SIGSEGV")
        .expect_stderr("in kernel `k`, launch 3,");
    assert_eq!(in_short(&sandbox), "1 same, 2 same, 3 device-fault");
    assert_eq!(verdicts(&sandbox)[2]["line"], 3);

    let mut in_a_child = sandbox.clscope(&["verify", "--verdicts", "verdicts.json", "sh", "-c"]);
    in_a_child.args([r#"./scenarios given "$0" 1; true"#, &crashes_in(1)]).run().expect_status(1);
    assert_eq!(in_short(&sandbox), "1 device-fault");
}

#[test]
fn waiting_for_the_host_is_no_hang_and_its_own_crash_is_no_fault() {
    let sandbox = with_scenarios();
    // The first run fills PoCL's cache, so that no compiler runs against the clock in the second.
    verify(&sandbox, &[], &["crashes_by_itself"]).run().expect_status(139);
    assert_eq!(in_short(&sandbox), "1 same, 2 same");
    expect_all_same(&sandbox, &mut verify(&sandbox, &["--timeout", "2"], &["slow_host"]), 2);
}
