//! Files as users save and move them, and files that do not suit their kernel.

use clscope_testkit::{Run, sandbox};

use crate::{dumped, findings, write_launch};

#[test]
fn files_from_windows_run_from_another_folder() {
    let sandbox = sandbox!();
    sandbox.write("größe 1/value.h", "#define VALUE 7\r\n");
    sandbox.write(
        "größe 1/ядро.cl",
        "\u{feff}#include \"value.h\"\r\nkernel void k(global int *p) {\r\n  p[0] = VALUE; p[1] = 1;\r\n}",
    );
    sandbox.write("größe 1/k.sim", "\u{feff}ядро.cl\r\nk\r\n1 1 1\r\n1 1 1\r\n<size=4 fill=0 dump> # last");
    let outcome = sandbox.clscope(&["kernel", "größe 1/k.sim"]).run().expect_status(1);
    let outcome =
        outcome.expect_stderr("--> größe 1/ядро.cl:3:22\n").expect_stderr("3 |   p[0] = VALUE; p[1] = 1;\n");
    assert_eq!(dumped(&outcome.stdout), "7");
}

#[test]
fn the_program_is_looked_for_beside_the_file_and_then_in_the_working_folder() {
    let sandbox = sandbox!();
    sandbox.write("k.cl", "typedef float4 real; kernel void k(global real *p) { p->x = 1.5f; }");
    sandbox.write("runs/k.sim", "k.cl k 1 1 1 1 1 1 <size=16 fill=0.5 dump>");
    let run = || dumped(&sandbox.clscope(&["kernel", "runs/k.sim"]).run().expect_status(0).stdout);
    assert_eq!(run(), "1.5 0.5 0.5 0.5");
    sandbox.write("runs/k.cl", "kernel void k(global float *p) { p[1] = 2; }");
    assert_eq!(run(), "0.5 2 0.5 0.5");
}

#[test]
fn a_file_that_does_not_suit_its_kernel_names_the_line_and_the_cause() {
    let sandbox = sandbox!();
    let source = "struct pair { int a, b; }; kernel void k(global struct pair *p, int n, local int *l) {}";
    let good = ["k.cl", "k", "4 1 1", "2 1 1", "<size=8 int fill=0>", "<size=4> 1", "<size=4>"];
    sandbox.write("k.cl", source);
    for (line, text, cause) in [
        (1, "nothing.cl", "cannot read the program nothing.cl"),
        (2, "nothing", "k.cl has no kernel `nothing`; it has k"),
        (4, "3 1 1", "CL_INVALID_WORK_GROUP_SIZE"),
        (4, "1000000 1 1", "CL_INVALID_WORK_"),
        (5, "<size=8 fill=0>", "argument 0, `p`: the header needs an element type"),
        (5, "<size=1000000000000000 int fill=1>", "exceed the device's limit"),
        (5, "<sampler>", "the parameter is not a sampler"),
        (6, "<size=8> 1 2", "CL_INVALID_ARG_SIZE"),
        (6, "<size=4> 1.5", "argument 1, `n`: `1.5` is not a whole number"),
        (6, "<size=4 dump> 1", "suit only memory objects"),
        (6, "<null>", "only a global or constant pointer"),
        (7, "<size=1000000000>", "--local-mem-size raises it"),
        (7, "<size=4> 1", "local memory takes a size and no values"),
        (7, "<size=4> <size=4>", "surplus header: kernel `k` has 3 parameters"),
    ] {
        let mut lines = good;
        lines[line - 1] = text;
        sandbox.write("k.sim", lines.join("\n"));
        let outcome = sandbox.clscope(&["kernel", "k.sim"]).run().expect_status(2);
        outcome.expect_stderr(&format!("clscope: k.sim:{line}: ")).expect_stderr(cause);
    }
    sandbox.write("k.sim", good[..6].join("\n"));
    let outcome = sandbox.clscope(&["kernel", "k.sim"]).run().expect_status(2);
    outcome.expect_stderr("k.sim:6: the file ends before the header of argument 2, `l`");
}

#[test]
fn a_program_that_does_not_build_shows_the_compilers_words() {
    let sandbox = sandbox!();
    write_launch(&sandbox, "kernel void k() {\n  oops;\n}", "1 1 1 1 1 1");
    let outcome = sandbox.clscope(&["kernel", "--findings", "found", "k.sim"]).run().expect_status(2);
    outcome.expect_stderr("k.cl:2:3: error: use of undeclared identifier 'oops'");
    assert!(findings(&sandbox, "found").is_empty());
}

#[test]
fn printf_comes_before_the_dumps() {
    let sandbox = sandbox!();
    write_launch(
        &sandbox,
        r#"kernel void k(global int *p) { printf("n=%d\n", *p); }"#,
        "1 1 1 1 1 1 <size=4 dump> 3",
    );
    let outcome = sandbox.clscope(&["kernel", "k.sim"]).run().expect_status(0);
    assert_eq!(outcome.stdout, "n=3\n\nArgument 'p': 4 bytes\n  p[0] = 3\n\n");
}
