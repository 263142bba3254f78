//! Replay on a real device, comparison with it, and the format's extensions on both.

use clscope_testkit::{Run, Sandbox, sandbox};

use crate::{dumped, findings, write_launch};

/// Part of the name of PoCL's platform.
const POCL: &str = "portable";

/// Runs the file on both and returns the values, which must agree.
fn on_both(sandbox: &Sandbox, file: &str) -> String {
    dumped(
        &sandbox
            .clscope(&["kernel", "--compare", POCL, file])
            .run()
            .expect_status(0)
            .expect_stderr("agree on all")
            .stdout,
    )
}

#[test]
fn a_device_runs_the_launch_and_times_it() {
    let sandbox = sandbox!();
    let source = "typedef float real; kernel void k(global real *p) { p[get_global_id(0)] *= SCALE; }";
    write_launch(&sandbox, source, "2 1 1 1 1 1 <size=8 dump> 1.5 2");
    let outcome = sandbox
        .clscope(&["kernel", "--device", POCL, "--repeat", "3", "--build-options=-DSCALE=2", "k.sim"])
        .run();
    assert_eq!(dumped(&outcome.expect_status(0).expect_stderr(" ms (median of 3").stdout), "3 4");
    sandbox
        .clscope(&["kernel", "--device", "abacus", "k.sim"])
        .run()
        .expect_status(2)
        .expect_stderr("no device matches");
}

#[test]
fn a_comparison_shows_what_differs_by_more_than_the_tolerance() {
    let sandbox = sandbox!();
    let source = "kernel void k(global float *p, global int *untouched) {
        p[0] = NAN;
        #ifdef POCL_DEVICE_ADDRESS_BITS
        p[1] = as_float(as_int(p[1]) + 2);
        #endif
    }";
    write_launch(&sandbox, source, "1 1 1 1 1 1 <size=12 fill=1> <size=64 noinit>");
    let compare = |ulp| sandbox.clscope(&["kernel", "--compare", POCL, "--ulp", ulp, "k.sim"]).run();
    let outcome = compare("1").expect_status(1).expect_stderr("differ in 1 of 3 values");
    outcome.expect_stdout("  p[1]: simulator 1.0, device 1.0000002 (2 ULP)\n");
    compare("2").expect_status(0);
}

#[test]
fn the_findings_outlive_a_crash_on_the_device() {
    let sandbox = sandbox!();
    write_launch(&sandbox, "kernel void k(global int *p) { *p = 1; }", "1 1 1 1 1 1 <null>");
    let mut command = sandbox.clscope(&["kernel", "--compare", POCL, "--findings", "found", "k.sim"]);
    command.env("TMPDIR", sandbox.path("")).run().expect_status(1).expect_stderr("crashed on the device");
    assert_eq!(findings(&sandbox, "found")[0]["kind"], "out-of-bounds");
}

#[test]
fn a_captured_launch_runs_wherever_its_folder_is() {
    let sandbox = sandbox!();
    sandbox.write("moved/include/step.h", "#define STEP 100\n");
    sandbox.write("moved/pool.bin", (0..512_i32).flat_map(i32::to_le_bytes).collect::<Vec<_>>());
    sandbox.write(
        "moved/k.cl",
        "#include <step.h>
        kernel void k(global int *part, global int *again) {
            int i = get_global_id(0) - get_global_offset(0);
            again[i] = part[i] + STEP * get_global_id(0) + SCALE * get_work_dim();
        }",
    );
    sandbox.write(
        "moved/k.sim",
        r#"<launch version=2 dimensions=1 offset=5 options="-I include -D SCALE=1000">
        k.cl k 2 1 1 auto
        <extra name=pool size=2048 file=pool.bin> <in=pool offset=1024 size=8 name=part dump> <same=part>"#,
    );
    assert_eq!(on_both(&sandbox, "moved/k.sim"), "1756 1857");
}

#[test]
fn images_and_samplers_replay() {
    let sandbox = sandbox!();
    let source = "kernel void k(read_only image2d_t in, sampler_t sampler, write_only image1d_array_t out) {
        int x = get_global_id(0);
        write_imageui(out, (int2)(x, 1), read_imageui(in, sampler, (int2)(x + 1, 1)));
    }";
    write_launch(&sandbox, source, "2 1 1 2 1 1
        <image=2d extent=2,2 order=rgba channel=unsigned_int8 range=1:1:16 ro> <sampler addressing=clamp_to_edge>
        <image=1d_array extent=2,2 order=rgba channel=unsigned_int16 fill=0 wo dump>");
    assert_eq!(on_both(&sandbox, "k.sim"), "0 0 0 0 0 0 0 0 13 14 15 16 13 14 15 16");
}

#[test]
fn pointers_inside_shared_virtual_memory_follow_their_allocations() {
    let sandbox = sandbox!();
    let source =
        "kernel void k(global ulong *head) { global ulong *next = (global ulong *)*head; *next += 1; }";
    write_launch(
        &sandbox,
        source,
        "1 1 1 1 1 1
        <extra name=nodes svm=coarse size=16 address=0x7000 ulong hex dump> 0 9008
        <extra svm=coarse size=16 address=0x9000 ulong name=far dump> 1 41
        <in=nodes offset=8>",
    );
    assert_eq!(on_both(&sandbox, "k.sim"), "0x0000000000000000 0x0000000000009008 1 42");
}
