//! Builds go through the launcher's fork server, and give the same without it.

use clscope_testkit::{Run, Sandbox, clangs, python, sandbox};

/// Builds a program whose header is found from the working folder, and prints its result, the last line of a failed
/// build's log, and whether this process has had to start clang itself.
const BUILD: &str = r#"
import os, resource, numpy, pyopencl as cl
context = cl.create_some_context(False)
queue, out = cl.CommandQueue(context), numpy.zeros(1, "i")
faults = lambda: resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt

def build(number):
    os.makedirs(f"f{number}/inc")
    os.chdir(f"f{number}")
    open("inc/value.h", "w").write(f"enum {{ value = {number} }};")
    before, buffer = faults(), cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 4)
    source = f'#include "value.h"\nkernel void k(global int *p) {{ *p = value + {number}; }}'
    cl.Program(context, source).build("-I inc").k(queue, (1,), None, buffer)
    cl.enqueue_copy(queue, out, buffer)
    try:
        cl.Program(context, "kernel void k() { nothing; }").build("-Werror=unused-value")
    except cl.Error as error:
        print(out[0], "'nothing'" in str(error), "started" if faults() > before else "served")
"#;

fn run(sandbox: &Sandbox, flags: &[&str], script: &str) -> String {
    let mut check = sandbox.clscope(&["check"]);
    check
        .env("PYOPENCL_NO_CACHE", "1")
        .env("CLSCOPE_CACHE_DIR", tempfile::tempdir_in(sandbox.path(".")).unwrap().keep());
    check.args(flags).arg(python()).args(["-c", &format!("{BUILD}{script}")]).run().expect_status(0).stdout
}

#[test]
fn every_clang_is_served_in_the_programs_own_folder() {
    for clang in clangs() {
        assert_eq!(
            run(&sandbox!(), &["--clang", &clang], "build(1); build(2)"),
            "2 True served\n4 True served\n"
        );
    }
}

#[test]
fn a_program_starts_clang_itself_once_the_server_has_gone() {
    let script = r#"
build(1)
launcher = f"/proc/{os.getppid()}/task"
children = [int(pid) for task in os.listdir(launcher) for pid in open(f"{launcher}/{task}/children").read().split()]
[server] = set(children) - {os.getpid()}
os.kill(server, 9)
build(2)
"#;
    assert_eq!(run(&sandbox!(), &[], script), "2 True served\n4 True started\n");
}
