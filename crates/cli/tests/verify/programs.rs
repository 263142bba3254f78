//! Correct programs give their own results under `verify`, and each launch is judged on its own work alone.

use clscope_testkit::Run;

use crate::support::{expect_all_same, in_short, kernel, verdicts, verify, with_scenarios};

const ALL: &[&str] = &["--launch", "all"];

#[test]
fn results_are_read_before_anything_that_waits_for_the_launch() {
    let sandbox = with_scenarios();
    expect_all_same(&sandbox, &mut verify(&sandbox, ALL, &["overwritten"]), 4).expect_stdout("40960\n");
    expect_all_same(&sandbox, &mut verify(&sandbox, ALL, &["image_and_svm"]), 1).expect_stdout("1\n");
    expect_all_same(&sandbox, &mut verify(&sandbox, ALL, &["threads"]), 8).expect_stdout("done\n");
}

#[test]
fn queues_that_share_a_buffer_take_turns_unless_that_could_deadlock() {
    let sandbox = with_scenarios();
    for (scenario, concurrent) in [(&["halves"][..], "0\n"), (&["halves", "late"], "9\n")] {
        expect_all_same(&sandbox, &mut verify(&sandbox, ALL, scenario), 9).expect_stdout("4608\n");
        let capture = ["capture", "--results", "--force", "--launch", "all", "./scenarios"];
        sandbox.clscope(&capture).args(scenario).run().expect_status(0);
        assert_eq!(sandbox.shell("grep concurrent captures/*.sim | wc -l").run().stdout, concurrent);
    }
}

#[test]
fn a_launchs_event_answers_as_it_would_without_clscope() {
    let sandbox = with_scenarios();
    expect_all_same(&sandbox, &mut verify(&sandbox, ALL, &["events"]), 2).expect_stdout("2048\n");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn intels_runtime_is_verified_too() {
    let sandbox = with_scenarios();
    let driver = clscope_testkit::repository().join("target/intel/lib/libintelocl.so");
    for (scenario, launches) in [("overwritten", 4), ("halves", 9), ("image_and_svm", 1)] {
        expect_all_same(
            &sandbox,
            verify(&sandbox, ALL, &[scenario]).env("OCL_ICD_VENDORS", &driver),
            launches,
        );
    }
    let sum = kernel("atomic_float", "atomic_fetch_add(data, 1.0f);");
    let mut float_atomics = verify(&sandbox, ALL, &["given", &sum, "1", "-cl-std=CL3.0"]);
    expect_all_same(&sandbox, float_atomics.env("OCL_ICD_VENDORS", &driver), 1);
    let mut abandoned = verify(&sandbox, &["--error-exitcode", "0"], &["walks_away", "never"]);
    abandoned.env("OCL_ICD_VENDORS", &driver).run().expect_status(0);
}

#[test]
fn the_default_launches_double_through_all_processes_and_for_each_program() {
    let sandbox = with_scenarios();
    sandbox.write("k.cl", kernel("int", "data[i] += launch;"));
    // The last child begins only after its parent has ended.
    let script = r#"run() { ./scenarios given "$(cat k.cl)" 3; }; run; run; (sleep 2.5; run) & exit 7"#;
    let outcome = sandbox.clscope(&["verify", "--verdicts", "verdicts.json", "sh", "-c", script]).run();
    outcome.expect_status(7).expect_stderr("4 launches of 1 kernel: 4 same; on ");
    assert_eq!(in_short(&sandbox), "1 same, 2 same, 4 same, 8 same");
    assert_ne!(verdicts(&sandbox)[0]["pid"], verdicts(&sandbox)[3]["pid"]);
    assert!(!sandbox.path("failed-launches").exists());

    expect_all_same(&sandbox, verify(&sandbox, &[], &["namesakes"]).env("CLSCOPE_QUICK", "1"), 3);
    assert!(verdicts(&sandbox).iter().all(|it| it["values"] == 1024 && it["groups"].is_null()));
}

#[test]
fn a_launch_that_is_left_in_the_queue_is_judged_or_reported() {
    let sandbox = with_scenarios();
    expect_all_same(&sandbox, &mut verify(&sandbox, &[], &["walks_away"]), 2);
    verify(&sandbox, &[], &["walks_away", "never"])
        .run()
        .expect_status(1)
        .expect_stderr("unchecked: launch 2 of `k`: its process ended before the launch could start");
    assert_eq!(in_short(&sandbox), "1 same, 2 unchecked");
}

#[test]
fn a_launch_that_the_program_calls_off_is_no_fault_of_the_device() {
    let sandbox = with_scenarios();
    expect_all_same(&sandbox, &mut verify(&sandbox, &[], &["cancels"]), 2).expect_stdout("1024\n");
    assert_eq!(verdicts(&sandbox)[0]["summary"], "the program called it off, so it never ran");
}

#[test]
fn a_run_that_verifies_nothing_says_so_and_still_writes_its_file() {
    let sandbox = with_scenarios();
    verify(&sandbox, &["--kernel", "other"], &["namesakes"])
        .run()
        .expect_status(1)
        .expect_stderr("nothing was verified: no kernel matches `other`; the program launched k");
    assert_eq!(sandbox.read("verdicts.json"), "");
    verify(&sandbox, &["--require-kernels"], &[]).run().expect_status(1).expect_stderr("launched no kernel");
    sandbox.clscope(&["verify", "--verdicts", "none.json", "./absent"]).run().expect_status(127);
    assert_eq!(sandbox.read("none.json"), "");
    verify(&sandbox, &["--timeout", "soon"], &[]).run().expect_status(2).expect_stderr("a number of seconds");
    verify(&sandbox, &["-o", "scenarios/here"], &[]).run().expect_status(2).expect_stderr("is not a folder");
    sandbox.clscope(&["verify", "--verdicts", "scenarios", "./scenarios"]).run().expect_status(2);
}

#[test]
fn pyopencls_cache_of_binaries_does_not_hide_the_source() {
    let sandbox = clscope_testkit::sandbox!();
    // pyopencl leaves caching to some drivers, PoCL among them, and this makes it do so itself.
    sandbox.write(
        "twice.py",
        "import numpy, pyopencl as cl, pyopencl.characterize\n\
         cl.characterize.has_src_build_cache = lambda device: False\n\
         queue = cl.CommandQueue(cl.create_some_context(False))\n\
         data = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numpy.zeros(4, 'i'))\n\
         source = 'kernel void k(global int *a) { a[get_global_id(0)] = 5; }'\n\
         cl.Program(queue.context, source).build(cache_dir='cache').k(queue, (4,), (4,), data).wait()\n",
    );
    let python = clscope_testkit::python();
    sandbox.command(&python).arg("twice.py").run().expect_status(0);
    assert!(sandbox.path("cache").exists());
    let mut command = sandbox.clscope(&["verify", "--verdicts", "verdicts.json"]);
    expect_all_same(&sandbox, command.arg(python).arg("twice.py"), 1);
}
