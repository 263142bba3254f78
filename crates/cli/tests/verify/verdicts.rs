//! Wrong results are found, blamed, saved and suppressed.

use clscope_testkit::{Run, Sandbox};
use serde_json::Value;

use crate::support::{in_short, kernel, verdicts, verify, with_scenarios};

/// From its second launch on, the device's build is off by one in a single value.
fn miscompiled() -> String {
    kernel(
        "int",
        "int error = 0;\n#ifdef ON_DEVICE\n  error = i == 700 && launch > 1;\n#endif\n  data[i] += 1 + error;",
    )
}

#[test]
fn the_first_wrong_launch_is_named_and_saved_and_the_program_goes_on() {
    let sandbox = with_scenarios();
    let outcome = verify(&sandbox, &["-o", "out"], &["given", &miscompiled(), "9"]).run().expect_status(1);
    let outcome =
        outcome.expect_stdout("9224\n").expect_stderr("differs: launch 2 of `k`: the simulator and ");
    outcome.expect_stderr("data[700]").expect_stderr("--compare saved out/k-2.sim");
    assert_eq!(in_short(&sandbox), "1 same, 2 differs");
    let wrong = &verdicts(&sandbox)[1];
    assert_eq!([&wrong["kernel"], &wrong["file"], &wrong["capture"]], ["k", "out/k-2.cl", "out/k-2.sim"]);
    assert_eq!(wrong["line"], 7);

    sandbox.shell("mv out mailed; mkdir no-drivers").run().expect_status(0);
    let mut elsewhere = sandbox.clscope(&["kernel", "--compare", "saved", "mailed/k-2.sim"]);
    elsewhere
        .env("OCL_ICD_VENDORS", sandbox.path("no-drivers"))
        .run()
        .expect_status(1)
        .expect_stderr("differs");
}

#[test]
fn keep_going_judges_the_rest_and_never_replaces_an_edited_launch() {
    let sandbox = with_scenarios();
    let run = |flags: &[&str]| verify(&sandbox, flags, &["given", &miscompiled(), "4"]).run();
    run(&["--keep-going", "--error-exitcode", "9"])
        .expect_status(9)
        .expect_stderr("1 more launch failed like");
    assert_eq!(in_short(&sandbox), "1 same, 2 differs, 4 differs");

    sandbox.write("failed-launches/k-2.cl", "my fix");
    run(&["--launch", "2", "--error-exitcode", "0"])
        .expect_status(0)
        .expect_stderr("failed-launches/2/k-2.sim");
    assert_eq!(sandbox.read("failed-launches/k-2.cl"), "my fix");
}

#[test]
fn suppressions_accept_verdicts() {
    let sandbox = with_scenarios();
    let with_rule = |rule: &str, scenario: &[&str]| {
        sandbox.write("known.supp", rule);
        verify(&sandbox, &["--suppressions", "known.supp"], scenario).run()
    };
    let wrong = ["given", &miscompiled(), "2"];
    sandbox.write("kernels/mine.cl", format!("// A licence.\n{}", miscompiled()));
    with_rule("differs kernel=k file=mine.cl line=8", &wrong)
        .expect_status(0)
        .expect_stderr("1 same, 1 differs; 1 suppressed");
    assert_eq!(verdicts(&sandbox)[1]["suppressed"], true);
    with_rule("differs kernel=other\nunchecked\ndiffers line=9", &wrong).expect_status(1);
    for rule in ["unchecked kernel=k", "incomplete"] {
        with_rule(rule, &["walks_away", "never"]).expect_status(0);
    }
    with_rule("difers", &wrong).expect_status(2).expect_stderr("known.supp:1");
}

#[test]
fn a_finding_is_suppressed_by_the_users_own_file() {
    let sandbox = with_scenarios();
    let source = kernel(
        "int",
        "int zero = launch - 1, big = INT_MAX - zero;\n#ifdef ON_DEVICE\n  big = 7;\n#endif\n  data[i] = big + 1;",
    );
    sandbox.write("kernels/mine.cl", format!("// A licence.\n{source}"));
    for (file, expected) in
        [("other.cl", "1 program-bug"), ("mine.cl", "1 differs"), ("input.cl", "1 differs")]
    {
        sandbox.write("known.supp", format!("arithmetic file={file}"));
        verify(&sandbox, &["--suppressions", "known.supp"], &["given", &source, "1"]).run().expect_status(1);
        assert_eq!(in_short(&sandbox), expected, "{file}");
        assert_eq!(verdicts(&sandbox)[0]["file"], "kernels/mine.cl");
    }
}

#[test]
fn rounding_passes_and_a_bug_of_the_kernel_is_blamed_on_it() {
    let sandbox = with_scenarios();
    let waves = kernel("float", "data[i] = sin(i * 0.37f) * exp(-i / 400.0f) + pow(i, 0.3f);");
    verify(&sandbox, &[], &["given", &waves, "1"]).run().expect_status(0);
    assert_eq!(in_short(&sandbox), "1 rounding");

    let unset = kernel(
        "int",
        "local int t[16];\n#ifdef ON_DEVICE\n  t[i % 16] = 77;\n#endif\n  data[i] = t[i % 16];",
    );
    verify(&sandbox, &[], &["given", &unset, "1"]).run().expect_status(1).expect_stderr("uninitialized");
    assert_eq!(in_short(&sandbox), "1 program-bug");
}

#[test]
fn one_lost_store_among_long_sums_is_wrong() {
    let sandbox = clscope_testkit::sandbox!();
    let source = "kernel void k(global const float *a, global float *c, int n) {
        int column = get_global_id(0), row = get_global_id(1);
        float sum = 0;
        for (int i = 0; i < n; i++) sum += a[row * n + i] * a[i * n + column];
        if (row + column >= FIRST) c[row * n + column] = sum;
    }";
    sandbox.write("k.cl", format!("#ifndef FIRST\n#define FIRST 0\n#endif\n{source}"));
    let arguments = "<size=65536 range=0:1:16383> <size=65536 fill=0> <size=4> 128";
    sandbox.write(
        "k.sim",
        format!("<launch version=3 device-options=-DFIRST=1> k.cl k 128 128 1 16 16 1 {arguments}"),
    );
    sandbox
        .clscope(&["kernel", "--compare", "portable", "k.sim"])
        .run()
        .expect_status(1)
        .expect_stderr("differs: ");
}

#[test]
fn the_launch_that_makes_a_nan_is_found_between_the_default_ones() {
    let sandbox = with_scenarios();
    let source = kernel("float", "data[i] += 1;\n  if (i == 9) data[i] += sqrt(10.5f - launch);");
    verify(&sandbox, &["--nan"], &["given", &source, "20"])
        .run()
        .expect_status(1)
        .expect_stderr("launch 11 of");
    let all = verdicts(&sandbox);
    assert_eq!(all.iter().map(|it| it["launch"].as_u64().unwrap()).collect::<Vec<_>>(), [1, 2, 4, 8, 11]);
    assert!(all[4]["verdict"] == "non-finite" && all[4]["line"] == 4, "{}", all[4]);
}

#[test]
fn captured_results_are_judged_without_the_device() {
    let sandbox = with_scenarios();
    let mut capture = sandbox.clscope(&["capture", "--results", "--launch", "all", "./scenarios", "given"]);
    capture.args([&miscompiled(), "2"]).env("POCL_EXTRA_BUILD_FLAGS", "-DON_DEVICE").run().expect_status(0);
    let judge = |file: &str| sandbox.clscope(&["kernel", "--compare", "saved"]).arg(file).run();
    judge("captures/k-1.sim").expect_status(0).expect_stderr("same");
    judge("captures/k-2.sim").expect_status(1).expect_stderr("differs");
}

/// A launch of `body` on 2 MiB of data, whose device build has `ERROR` as 1 from element 70,000 on.
fn verify_large(sandbox: &Sandbox, body: &str) -> Value {
    let source = format!(
        "#ifdef ON_DEVICE\n#define ERROR (i >= 70000)\n#else\n#define ERROR 0\n#endif
         kernel void k(global const int *in, global int *out) {{ int i = get_global_id(0); {body} }}"
    );
    sandbox.write("k.cl", source);
    sandbox.write("k.sim", "k.cl k 524288 1 1 64 1 1 <size=2097152 range=0:1:524287> <size=2097152 fill=0>");
    let script =
        "clscope verify --budget 600 --verdicts verdicts.json clscope kernel --device portable k.sim";
    sandbox.shell(script).env("POCL_EXTRA_BUILD_FLAGS", "-DON_DEVICE").run().expect_status(1);
    verdicts(sandbox).remove(0)
}

#[test]
fn a_large_wrong_launch_is_cut_down_to_groups_that_compute_the_same() {
    let sandbox = clscope_testkit::sandbox!();
    // The second depends on its group's id, so the groups before that one must stay.
    for (value, sizes) in [("in[i]", "\n64 1 1\n"), ("in[i] + get_group_id(0)", "\n70016 1 1\n")] {
        let verdict = verify_large(&sandbox, &format!("out[i] = {value} + ERROR;"));
        assert_eq!(verdict["small_capture"], "failed-launches/k-1.small/k-1.sim", "{verdict}");
        sandbox.shell("rm -rf mailed; mv failed-launches/k-1.small mailed; rm -r failed-launches").run();
        assert!(sandbox.read("mailed/k-1.sim").contains(sizes), "{}", sandbox.read("mailed/k-1.sim"));
        assert_eq!(sandbox.path("mailed/k-1.memory1.bin").metadata().unwrap().len(), 4 * 70016);
        for (device, flags, status) in [("saved", "", 1), ("portable", "-DON_DEVICE", 1), ("portable", "", 0)]
        {
            let mut judge = sandbox.clscope(&["kernel", "--compare", device, "mailed/k-1.sim"]);
            let outcome = judge.env("POCL_EXTRA_BUILD_FLAGS", flags).run().expect_status(status);
            outcome.expect_stderr(if status == 0 { "same: " } else { "and 16 are not permitted" });
        }
    }
    let verdict = verify_large(&sandbox, "out[i] = in[i] + get_global_size(0) + ERROR;");
    assert!(verdict["verdict"] == "differs" && verdict["small_capture"].is_null(), "{verdict}");
}
