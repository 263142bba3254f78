//! What SYCL's programs need of every command, shown by a C program that makes the calls of SYCL's runtime.

use clscope_testkit::spirv::{Optimiser, assemble, translate};
use clscope_testkit::{Run, Sandbox};
use serde_json::Value;

use crate::support::with_program;

const SYMBOL: &str = "_ZTSZ4mainEUlN4sycl3_V12idILi1EEEE_";
const NAME: &str = "main::{lambda(id<1>)#1}";

const HEADER: &str = "long load(global long *p, long at) { return p[at]; }\n";
const KERNEL: &str = r#"#include "include/sycl/accessor.hpp"
int __attribute__((overloadable)) __spirv_SpecConstant(int id, int otherwise);
struct node { global struct node *next; long value; };
// clang 15 allows no pointers in such a struct.
struct captured { ulong head, extra; long at; };
kernel void SYMBOL(global long *sum, struct captured captured) {
    long total = 0;
    for (global struct node *node = (global struct node *)captured.head; node; node = node->next) total += node->value;
    *sum = total * __spirv_SpecConstant(3, 2) + load((global long *)captured.extra, captured.at);
}
"#;

/// A sandbox that holds `./usm` and `list.spv`, which is made from `source`.
fn with_module(source: &str) -> Sandbox {
    let sandbox = with_program("usm");
    sandbox.write("include/sycl/accessor.hpp", HEADER);
    sandbox.write("include/sycl/sycl.hpp", "");
    translate(&sandbox.write("list.cl", source.replace("SYMBOL", SYMBOL)), Optimiser::Off, &["-g"]);
    sandbox
}

#[test]
fn a_finding_is_at_the_users_line_and_a_suppression_takes_either_name() {
    let sandbox = with_module(KERNEL);
    let check = |flags: &[&str], at: &str| {
        sandbox.clscope(&["check"]).args(flags).args(["./usm", "list", "list.spv", at]).run()
    };
    assert_eq!(check(&[], "1").expect_status(0).stdout, "242\n");
    let outcome = check(&["--findings", "found"], "4").expect_status(1).expect_stderr("list.cl:9:");
    assert!(!outcome.expect_stderr(&format!("in kernel `{NAME}`")).stderr.contains("accessor.hpp"));
    let finding: Value = serde_json::from_str(&sandbox.read("found")).unwrap();
    assert_eq!([&finding["kernel"], &finding["display_name"]], [SYMBOL, NAME]);

    for (condition, status) in
        [("kernel=main::*", 0), ("kernel=_ZTS*", 0), ("file=sycl/accessor.hpp", 0), ("kernel=other::*", 1)]
    {
        sandbox.write("known", format!("out-of-bounds {condition}\n"));
        check(&["--suppressions", "known"], "4").expect_status(status);
    }
    check(&["--kernel", NAME], "4").expect_status(1).expect_stderr("error[out-of-bounds]");

    // Without `sycl.hpp`, the folder is the user's own.
    std::fs::remove_file(sandbox.path("include/sycl/sycl.hpp")).unwrap();
    check(&[], "4").expect_status(1).expect_stderr("accessor.hpp:1:");
}

#[test]
fn a_fault_in_none_of_the_users_lines_is_shown_at_the_launch() {
    let sandbox = with_program("usm");
    sandbox.write("include/sycl/accessor.hpp", HEADER);
    sandbox.write("include/sycl/sycl.hpp", "");
    let library = KERNEL.replace("SYMBOL", SYMBOL).replace("include/sycl/", "");
    translate(&sandbox.write("include/sycl/reduction.cl", library), Optimiser::Off, &["-g"]);
    let outcome = sandbox.clscope(&["check", "./usm", "list", "include/sycl/reduction.spv", "4"]).run();
    let outcome = outcome.expect_status(1).expect_stderr("own part of the kernel, at accessor.hpp:1");
    assert!(outcome.stderr.lines().nth(1).unwrap().contains("host.h:"), "{}", outcome.stderr);
}

#[test]
fn only_the_barrier_of_sycls_headers_orders_the_memory_that_it_does_not_name() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.write("k.sim", "k.spv k 2 1 1 2 1 1 <size=16 fill=0>");
    for (header, status) in [("include/sycl/group.hpp", 0), ("own.hpp", 1)] {
        sandbox.write(header, "void wait(void) { barrier(CLK_LOCAL_MEM_FENCE); }\n");
        let kernel = "kernel void k(global int *p) { int i = get_local_id(0); p[i] = 1; wait(); p[2 + i] = p[1 - i]; }";
        translate(
            &sandbox.write("k.cl", format!("#include \"{header}\"\n{kernel}")),
            Optimiser::Off,
            &["-g"],
        );
        sandbox.clscope(&["kernel", "k.sim"]).run().expect_status(status);
    }
}

#[test]
fn a_failed_assertion_is_a_trap_although_the_device_library_returns() {
    let sandbox = clscope_testkit::sandbox!();
    let source = "void __devicelib_assert_fail(void) {}\nkernel void _ZTS1K(int x) { if (x) __devicelib_assert_fail(); }";
    translate(&sandbox.write("k.cl", source), Optimiser::Off, &["-g"]);
    let run = |x: u8| {
        sandbox.write("k.sim", format!("k.spv K 1 1 1 1 1 1 <size=4> {x}"));
        sandbox.clscope(&["kernel", "k.sim"]).run()
    };
    run(0).expect_status(0);
    run(1).expect_status(1).expect_stderr("error[trap]: the kernel reached a failed `assert`");
}

#[test]
fn the_host_copies_to_and_from_a_modules_variable() {
    const MODULE: &str = r#"
        OpCapability Addresses
        OpCapability Kernel
        OpCapability !6187
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %twice "twice" %scale
        OpDecorate %scale !6188 !3 "scale"
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %pointer = OpTypePointer CrossWorkgroup %int
        %signature = OpTypeFunction %void
        %zero = OpConstantNull %int
        %scale = OpVariable %pointer CrossWorkgroup %zero
        %twice = OpFunction %void None %signature
        %entry = OpLabel
        %old = OpLoad %int %scale
        %new = OpIAdd %int %old %old
        OpStore %scale %new
        OpReturn
        OpFunctionEnd"#;
    let sandbox = with_program("usm");
    sandbox.write("twice.spv", assemble(MODULE));
    let outcome = sandbox.clscope(&["check", "./usm", "variable", "twice.spv"]).run().expect_status(1);
    assert_eq!(outcome.stdout, "42\n");
    outcome.expect_stderr("across the end of `scale` (4 bytes").expect_stderr("knows as `other`");
}

#[test]
fn sycls_runtime_is_steered_to_the_simulator_and_only_usm_is_the_users_to_free() {
    let sandbox = with_program("usm");
    let source = sandbox.write("adapter.c", "void call(void (*function)(void)) { function(); }");
    for (library, is_sycl) in [("./libur_adapter_opencl.so.0", true), ("./libother.so", false)] {
        sandbox.compile(&source, library, &["-shared", "-fPIC"]);
        let outcome = sandbox.clscope(&["check", "--leaks", "./usm", "through", library]).run();
        assert_eq!(outcome.stdout == "0x8086\n", is_sycl);
        assert_eq!(outcome.stderr.contains("clReleaseCommandQueue"), !is_sycl);
        outcome.expect_stderr(if is_sycl { "sycl::free" } else { "clMemFreeINTEL" });
    }
    let mut printing =
        sandbox.clscope(&["check", "sh", "-c", "echo $ONEAPI_DEVICE_SELECTOR $SYCL_CACHE_PERSISTENT"]);
    printing.env("ONEAPI_DEVICE_SELECTOR", "level_zero:0").env("SYCL_CACHE_PERSISTENT", "1");
    let outcome = printing.run().expect_stderr("never reached");
    assert_eq!(outcome.stdout, "opencl:* 0\n");
}

#[cfg(target_arch = "x86_64")]
mod on_a_real_driver {
    use super::*;
    use crate::support::{cell, on_intels_runtime, report};

    fn run(sandbox: &Sandbox, args: &[&str]) -> clscope_testkit::Outcome {
        let mut command = sandbox.clscope(args);
        on_intels_runtime(command.args(["./usm", "list", "list.spv", "1"])).run().expect_status(0)
    }

    #[test]
    fn a_capture_has_the_constants_and_only_the_allocations_that_pointers_lead_to() {
        let sandbox = with_module(KERNEL);
        assert_eq!(run(&sandbox, &["capture", "--kernel", "main::*", "-o", "saved"]).stdout, "242\n");
        // The list's three nodes, `extra` and `sum`.
        assert_eq!(sandbox.shell("ls saved/*.bin | wc -l").run().stdout, "5\n");
        sandbox
            .shell("clscope kernel --dump saved/main_lambda_*-1.sim")
            .run()
            .expect_status(0)
            .expect_stdout("= 242\n");
        run(&sandbox, &["verify"]).expect_stderr("1 launch");
    }

    #[test]
    fn usm_that_a_waiting_launch_holds_is_freed_after_it() {
        let sandbox = with_module(KERNEL);
        let mut command = sandbox.clscope(&["capture", "./usm", "frees_behind_an_event"]);
        on_intels_runtime(&mut command).run().expect_status(0).expect_stdout("left: 0\n");
    }

    #[test]
    fn a_profile_has_the_transfers_the_memory_and_both_names() {
        let sandbox = with_module(KERNEL);
        run(&sandbox, &["profile", "--no-html", "-o", "p.clscope"]);
        let report = report(&sandbox, "p.clscope");
        assert_eq!([&report["kernels"][0]["name"], &report["kernels"][0]["display_name"]], [SYMBOL, NAME]);
        assert_eq!(
            ["write", "read", "fill"].map(|kind| cell(&report, "transfers", kind, "bytes")),
            [32, 8, 4000]
        );
        assert_eq!(report["peak_memory_bytes"], 256 + 32 + 3 * 16 + 8 + 4000);
        run(&sandbox, &["trace"]).expect_stdout(NAME);
    }
}
