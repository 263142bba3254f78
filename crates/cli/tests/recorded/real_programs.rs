//! Programs that others wrote.

use clscope_testkit::{Run, python};

use crate::support::{cell, report, total, trace};

#[test]
fn clinfo_prints_the_same_and_every_answer_has_a_type() {
    let sandbox = clscope_testkit::sandbox!();
    // How much memory PoCL offers follows how much is free.
    let plain = sandbox.command("clinfo").env("POCL_MEMORY_LIMIT", "1").run().expect_status(0).stdout;
    let traced = sandbox
        .clscope(&["trace", "-C", "--no-collapse", "-o", "trace.txt", "clinfo"])
        .env("POCL_MEMORY_LIMIT", "1")
        .run();
    assert_eq!(traced.expect_status(0).stdout, plain);
    let text = sandbox.read("trace.txt");
    assert_eq!(total(&text, "total").0 as usize, text.lines().filter(|line| line.starts_with("cl")).count());
    assert!(
        text.contains("{CL_DEVICE_TYPE_CPU}")
            && text.contains("name=\"cl_khr_icd\"")
            && !text.contains("{0x"),
        "{text}"
    );
}

#[test]
fn clfft_client() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox
        .clscope(&["profile", "--no-html", "-o", "run", "clFFT-client", "-c", "-x", "16"])
        .run()
        .expect_status(0)
        .expect_stdout("PASS");
    let report = report(&sandbox, "run");
    assert_eq!((&report["complete"], &report["dropped"]), (&true.into(), &0.into()));
    assert_eq!(
        cell(&report, "kernels", "fft_fwd", "count"),
        cell(&report, "calls", "clEnqueueNDRangeKernel", "count")
    );
    assert!(cell(&report, "kernels", "fft_fwd", "total_ns") > 0);
}

#[test]
fn clblast_axpy() {
    let sandbox = clscope_testkit::sandbox!();
    let results = trace(&sandbox, &["-C", "-o", "trace.txt", "clblast_test_xaxpy"]);
    assert!(results.contains(" 0 test(s) failed") && !results.contains("36 test(s) failed"), "{results}");
    let text = sandbox.read("trace.txt");
    assert!(text.contains("<Xaxpy>") && total(&text, "clEnqueueNDRangeKernel").0 >= 36);
}

#[test]
fn the_pyopencl_wheel_with_its_private_loader() {
    let sandbox = clscope_testkit::sandbox!();
    let script = "import pyopencl as cl, numpy as np
context = cl.Context(cl.get_platforms()[0].get_devices())
queue, data = cl.CommandQueue(context), np.zeros(4, np.int32)
buffer = cl.Buffer(context, 0, data.nbytes)
cl.Program(context, 'kernel void iota(global int *a) { a[get_global_id(0)] = get_global_id(0); }').build().iota(queue, (4,), None, buffer)
cl.enqueue_copy(queue, data, buffer)
print(data)";
    sandbox.write("iota.py", script);
    let python = python().display().to_string();
    let text = trace(&sandbox, &[&python, "iota.py"]);
    assert_eq!(
        text.matches(
            "clEnqueueNDRangeKernel(queue#1, kernel#1<iota>, 1, NULL, {4}, NULL, 0, NULL, {event#1})"
        )
        .count(),
        1,
        "{text}"
    );
    assert!(text.contains("[0 1 2 3]\n"));

    sandbox
        .shell(&format!("CLSCOPE_OUTPUT=run LD_PRELOAD=$(clscope paths agent) {python} iota.py"))
        .run()
        .expect_status(0)
        .expect_stdout("[0 1 2 3]");
    assert_eq!(cell(&report(&sandbox, "run"), "kernels", "iota", "count"), 1);
}
