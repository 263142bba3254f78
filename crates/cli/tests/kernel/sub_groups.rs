//! The sizes of sub-groups on different devices, and their functions' values against Intel's CPU runtime.

use clscope_testkit::{Outcome, Run, Sandbox, sandbox};

use crate::{dumped, findings, write_launch};

/// Runs a kernel that has an attribute and dumps its sub-group size, in a work-group of 128.
fn run_with(sandbox: &Sandbox, attribute: &str, flags: &[&str]) -> Outcome {
    let source = format!(
        "__attribute__(({attribute})) kernel void k(global int *out) {{
           int size = sub_group_reduce_add(1);
           if (get_global_id(0) == 0) *out = size;
         }}"
    );
    write_launch(sandbox, &source, "128 1 1 128 1 1 <size=4 fill=0 dump>");
    sandbox.clscope(&["kernel", "--findings", "found", "k.sim"]).args(flags).run()
}

#[test]
fn an_attribute_sets_the_size() {
    let sandbox = sandbox!();
    for clang in clscope_testkit::clangs() {
        for (device, attribute, size) in [
            ("intel", "intel_reqd_sub_group_size(8)", "8"),
            ("intel", "intel_reqd_sub_group_size(32)", "32"),
            ("adreno", r#"qcom_reqd_sub_group_size("half")"#, "64"),
            ("adreno", r#"qcom_reqd_sub_group_size("full"), qcom_wave_pair_mode(1)"#, "128"),
        ] {
            let outcome =
                run_with(&sandbox, attribute, &["--like", device, "--clang", &clang]).expect_status(0);
            assert_eq!(
                (&*dumped(&outcome.stdout), &*sandbox.read("found")),
                (size, ""),
                "{attribute} with {clang}"
            );
        }
    }
}

#[test]
fn a_size_that_the_device_does_not_offer_fails_the_build() {
    let sandbox = sandbox!();
    for (device, attribute, cause) in [
        ("intel", "intel_reqd_sub_group_size(64)", "the device's sub-group sizes are [8, 16, 32]"),
        ("adreno", r#"qcom_reqd_sub_group_size("third")"#, r#"takes "half" or "full", not "third""#),
    ] {
        assert_ne!(run_with(&sandbox, attribute, &["--like", device]).expect_stderr(cause).status, 0);
    }
}

#[test]
fn a_device_without_the_extension_says_that_it_ignores_the_attribute() {
    let sandbox = sandbox!();
    for (attribute, advice) in [
        ("intel_reqd_sub_group_size(8)", "--like intel"),
        (r#"qcom_reqd_sub_group_size("half")"#, "--like adreno"),
    ] {
        let outcome =
            run_with(&sandbox, attribute, &["--like", "mali"]).expect_status(0).expect_stderr(advice);
        let found = findings(&sandbox, "found");
        assert_eq!(
            (&*dumped(&outcome.stdout), found.len(), found[0]["kind"].as_str()),
            ("16", 1, Some("api"))
        );
    }
    run_with(&sandbox, "intel_reqd_sub_group_size(16)", &["--like", "mali"]).expect_status(0);
    assert_eq!(sandbox.read("found"), "");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn values_agree_with_intels_runtime() {
    let sandbox = sandbox!();
    let driver = clscope_testkit::repository().join("target/intel/lib/libintelocl.so");
    assert!(driver.exists(), "{} is missing; run `make setup`", driver.display());
    sandbox.write("k.cl", include_str!("cases/sub_group_values.cl"));
    for size in [8, 32] {
        let launch = format!(
            r#"<launch version=2 dimensions=1 options="-cl-std=CL3.0 -DSIZE={size}"> k.cl k 128 1 1 64 1 1
               <size=81920 fill=0> <size=2048 range=1000:7919:4047609> <size=512 fill=0>
               <image=2d extent=80,4 order=r channel=unsigned_int32 ro range=1000:7919:2527161>"#
        );
        sandbox.write("k.sim", launch);
        let mut command =
            sandbox.clscope(&["kernel", "--like", "device:intel", "--compare", "intel", "k.sim"]);
        command.env("OCL_ICD_VENDORS", &driver).run().expect_status(0).expect_stderr("agree on all");
    }
}

/// ggml's attention leaves out the barrier before it reloads a tile, where the work-group is one sub-group.
#[test]
fn code_that_relies_on_lock_step_is_reported_and_gives_the_devices_results() {
    let sandbox = sandbox!();
    let source = "kernel void k(global int *out) {
        local int tile[64];
        int id = get_local_id(0), sum = 0;
        for (int round = 1; round <= 2; round++) {
            tile[id] = round;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id > 0) continue;
            for (int i = 0; i < 10000; i++) sum += tile[i % 64];
        }
        if (id == 0) *out = sum;
    }";
    write_launch(&sandbox, source, "64 1 1 64 1 1 <size=4 fill=0 dump>");
    let outcome = sandbox.clscope(&["kernel", "--like", "adreno", "k.sim"]).run();
    assert_eq!(dumped(&outcome.expect_status(1).expect_stderr("relies on lock-step").stdout), "30000");
}
