//! `clscope demo`.

use clscope_testkit::{Run, sandbox};

#[test]
fn it_profiles_advises_and_finds_the_bug_and_does_so_again() {
    let sandbox = sandbox!();
    for _ in 0..2 {
        let outcome = sandbox.clscope(&["demo"]).run().expect_status(0);
        outcome
            .expect_stderr("clscope-demo.html")
            .expect_stderr("error[out-of-bounds]")
            .expect_stderr("in[i + 1]");
    }
    assert!(sandbox.read("clscope-demo.html").contains("tone_map"));

    let report = sandbox.clscope(&["report", "--json"]).run().json();
    let values = |table: &str, field: &str| -> Vec<String> {
        report[table].as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
    };
    assert!(values("ranges", "name").contains(&"pipelined".to_owned()));
    assert_eq!(values("queues", "name").len(), 2);
    let rules = values("advice", "rule");
    assert!(
        rules.contains(&"small-transfers".to_owned()) && !rules.contains(&"leaked-object".to_owned()),
        "{rules:?}"
    );
}

#[test]
fn without_a_driver_it_runs_on_the_simulator() {
    let sandbox = sandbox!();
    std::fs::create_dir(sandbox.path("vendors")).unwrap();
    let mut demo = sandbox.clscope(&["demo"]);
    demo.env("OCL_ICD_VENDORS", sandbox.path("vendors")).env_remove("OCL_ICD_FILENAMES");
    demo.run().expect_status(0).expect_stderr("the device is clscope's simulator");
    let report = sandbox.clscope(&["report", "--json"]).run().json();
    assert!(report["queues"][0]["device"].as_str().unwrap().contains("clscope"));
    assert_eq!(report["kernels"][0]["timed"], 25);
}
