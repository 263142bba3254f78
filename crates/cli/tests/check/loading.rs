//! However a program loads OpenCL, the simulator is its only platform.

use std::path::Path;

use clscope_testkit::{Run, Sandbox, python, sandbox};

const PLATFORMS: &str = "crates/cli/tests/check/platforms.c";
const LOADER: &str = "crates/cli/tests/check/loader.c";

fn system_loader(sandbox: &Sandbox) -> String {
    sandbox.command("cc").arg("-print-file-name=libOpenCL.so.1").run().stdout.trim().to_owned()
}

/// Asserts that clscope's is the only platform, and returns the library that the program called.
#[track_caller]
fn only_the_simulator(sandbox: &Sandbox, program: &[&str]) -> String {
    let mut command = sandbox.clscope(&["check"]);
    // As in CUDA's container images, and as left over from choosing a real device.
    command
        .env("OCL_ICD_FILENAMES", "libpocl.so.2")
        .env("OCL_ICD_DEFAULT_PLATFORM", "1")
        .env("PYOPENCL_CTX", "1");
    let outcome = command.args(program).run().expect_status(0);
    let (name, library) = outcome.stdout.trim_end().split_once('\t').unwrap_or_else(|| panic!("{outcome:?}"));
    assert!(name.contains("clscope") && outcome.stdout.lines().count() == 1, "{program:?}: {outcome:?}");
    library.to_owned()
}

fn link_with_rpath(sandbox: &Sandbox, folder: &Path) {
    let (search, rpath) =
        (format!("-L{}", folder.display()), format!("-Wl,--disable-new-dtags,-rpath,{}", folder.display()));
    sandbox.compile(PLATFORMS, "linked", &["-DLINKED", &search, "-l:libOpenCL.so.1", &rpath]);
}

#[test]
fn by_name_no_loader_is_needed() {
    let sandbox = sandbox!();
    sandbox.compile(PLATFORMS, "linked", &["-DLINKED", "-lOpenCL"]);
    sandbox.compile(PLATFORMS, "opens", &[]);
    let simulator =
        Path::new(sandbox.clscope(&["paths", "simulator"]).run().stdout.trim()).canonicalize().unwrap();
    for program in [
        &["./linked"][..],
        &["./opens", "libOpenCL.so"],
        &["./opens", "libOpenCL.so.1"],
        &["sh", "-c", "./linked; true"],
    ] {
        assert_eq!(Path::new(&only_the_simulator(&sandbox, program)).canonicalize().unwrap(), simulator);
    }
}

#[test]
fn through_a_loader_of_the_programs_choice() {
    let sandbox = sandbox!();
    sandbox.compile(PLATFORMS, "opens", &[]);
    let without_layers = sandbox.compile(LOADER, "cuda/libOpenCL.so.1", &["-shared", "-fPIC"]);
    for loader in [Path::new(&system_loader(&sandbox)), &without_layers] {
        only_the_simulator(&sandbox, &["./opens", loader.to_str().unwrap()]);
        link_with_rpath(&sandbox, loader.parent().unwrap());
        only_the_simulator(&sandbox, &["./linked"]);
    }
}

#[test]
fn in_place_of_a_vendors_own_library() {
    let sandbox = sandbox!();
    let vendor = sandbox.compile(LOADER, "vendor/libOpenCL.so.1", &["-shared", "-fPIC", "-DVENDOR"]);
    link_with_rpath(&sandbox, vendor.parent().unwrap());
    only_the_simulator(&sandbox, &["./linked"]);

    sandbox.compile(PLATFORMS, "opens", &[]);
    let missed = sandbox.clscope(&["check", "./opens"]).arg(&vendor).run().expect_stdout("vendor\t");
    missed.expect_stderr("never reached").expect_stderr("--audit");
    only_the_simulator(&sandbox, &["--audit", "./opens", vendor.to_str().unwrap()]);
}

#[test]
fn in_the_pyopencl_wheel() {
    let script = "import pyopencl as cl
cl.create_some_context(interactive=False)
for platform in cl.get_platforms(): print(platform.name, 'wheel', sep='\\t')";
    only_the_simulator(&sandbox!(), &[python().to_str().unwrap(), "-c", script]);
}

#[test]
fn the_layer_refuses_null_and_a_property_that_it_does_not_know() {
    let script = "import ctypes as c
start = c.CDLL('libOpenCL.so.1').clInitLayerWithProperties
below, entries, layer = [(c.c_uint64 * 1)() for _ in range(3)]
print(start(1, below, entries, layer, None), start(1, below, entries, layer, (c.c_uint64 * 3)(0x7777, 1, 0)))
print(start(1, None, entries, layer, None), start(1, below, None, layer, None), start(1, below, entries, None, None))";
    let outcome = sandbox!().clscope(&["check"]).arg(python()).args(["-c", script]).run().expect_status(0);
    assert_eq!(outcome.stdout, "0 -64\n-30 -30 -30\n");
}
