//! `diff` and its gate.

use clscope_testkit::Run;

use crate::{profile, row, with_program};

#[test]
fn more_work_is_a_regression() {
    let sandbox = with_program("work");
    profile(&sandbox, "few.clscope", &["./work", "1"]).expect_status(0);
    profile(&sandbox, "many.clscope", &["./work", "200"]).expect_status(0);
    let diff = |args: &[&str]| sandbox.clscope(&["diff"]).args(args).run();

    diff(&["few.clscope", "many.clscope"]).expect_status(0).expect_stdout("1 → 200");
    diff(&["--fail-above", "10", "few.clscope", "many.clscope"])
        .expect_status(1)
        .expect_stdout("regression: kernel `stir`");
    diff(&["--fail-above", "0%", "few.clscope", "few.clscope"])
        .expect_status(0)
        .expect_stdout("No regression");
    diff(&["--fail-above", "1e12", "few.clscope", "many.clscope"]).expect_status(0);
    diff(&["--fail-above", "10", "--noise", "1e9", "many.clscope", "few.clscope"]).expect_status(0);
    diff(&["--fail-above", "NaN", "few.clscope", "many.clscope"])
        .expect_status(2)
        .expect_stderr("not a number");

    let json = diff(&["--json", "--fail-above", "10", "few.clscope", "many.clscope"]).expect_status(1).json();
    let kernel = row(&json["kernels"], "stir");
    assert_eq!([&kernel["before_count"], &kernel["after_count"]], [1, 200]);
    assert_eq!([&json["regression"], &kernel["regression"]], [true, true]);
}
