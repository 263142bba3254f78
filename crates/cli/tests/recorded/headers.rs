//! The C headers, as `clscope paths include` gives them.

use clscope_testkit::{Run, Sandbox};

use crate::support::{cell, report, source};

fn include_flag(sandbox: &Sandbox) -> String {
    format!("-I{}", sandbox.clscope(&["paths", "include"]).run().expect_status(0).stdout.trim())
}

#[test]
fn ranges_work_without_opencl_and_do_nothing_without_the_profiler() {
    let sandbox = clscope_testkit::sandbox!();
    let as_cpp = sandbox.write("ranges.cpp", include_str!("programs/ranges.c"));
    for (source, standard) in [(source("ranges.c"), "-std=c99"), (as_cpp, "-std=c++11")] {
        sandbox.compile(source, "ranges", &[standard, "-pedantic", "-Wconversion", &include_flag(&sandbox)]);
        let plain = sandbox.command("./ranges").run().expect_status(0);
        assert_eq!((plain.stdout.as_str(), plain.stderr.as_str()), ("8\n", ""));

        sandbox.shell("rm -rf a b; clscope profile --no-html -o a ./ranges && CLSCOPE_OUTPUT=b LD_PRELOAD=$(clscope paths agent) ./ranges").run().expect_status(0);
        for report in ["a", "b"].map(|name| report(&sandbox, name)) {
            let names = ["outer", "inner", "total += twice(1, 2)", "named", "nested", "in lane 3"];
            assert_eq!(
                names.map(|name| cell(&report, "ranges", name, "count")),
                [1, 3, 1, 1, 1, 1],
                "{report}"
            );
        }
    }
}

#[test]
fn ranges_can_be_compiled_out() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.compile(
        source("ranges.c"),
        "ranges",
        &["-DLTPV_PROFILING_ON=0", "-DCLSCOPE_DISABLE", &include_flag(&sandbox)],
    );
    sandbox
        .clscope(&["profile", "--no-html", "-o", "run", "./ranges"])
        .run()
        .expect_status(0)
        .expect_stdout("8\n");
    assert_eq!(report(&sandbox, "run")["ranges"], serde_json::json!([]));
}

#[test]
fn programs_built_with_ltpvs_own_header_work() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.compile(source("ltpv_original.c"), "old", &[]);
    let script = "clscope links . && ./ltpv -o a ./old && ln -s $(clscope paths agent) libltpv.so && CLSCOPE_OUTPUT=b LD_PRELOAD=$PWD/libltpv.so ./old";
    sandbox.shell(script).run().expect_status(0);
    for name in ["a", "b"] {
        assert_eq!(cell(&report(&sandbox, name), "ranges", "old style", "total_ns"), 250_000);
    }
}

#[test]
fn events_are_printed_in_both_layouts() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.compile(source("events.cpp"), "events", &[&include_flag(&sandbox), "-lOpenCL"]);
    let outcome = sandbox.command("./events").run().expect_status(0).expect_stdout("\nlater 7 ");
    let shape: String =
        outcome.expect_stderr("untimed : no times").stdout.chars().filter(|c| !c.is_ascii_digit()).collect();
    let stages = |name: &str| {
        format!(
            "{name} : Queue to Submit:  us\n{name} : Submit to Start :  us\n{name} : Start to End :  us\n\n"
        )
    };
    assert_eq!(shape, stages("object") + &stages("handle") + "later    \n");
}
