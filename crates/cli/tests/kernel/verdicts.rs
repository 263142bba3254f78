//! The verdicts of `--compare`: on results that a changed kernel has saved, and on real drivers.

use clscope_testkit::{Outcome, Run, Sandbox, repository, sandbox};
use serde_json::Value;

use crate::write_launch;

const CASES: &str = include_str!("cases/verdicts.cl");

/// Writes `k.cl` with the kernel of one case. Gives its text, and its sizes and headers as a `.sim` file has them.
fn write_case(sandbox: &Sandbox, name: &str) -> (&'static str, String) {
    let (common, cases) = CASES.split_once("\n//: ").unwrap();
    let case = cases.split("\n//: ").find(|case| case.starts_with(&format!("{name} "))).unwrap();
    let (heading, body) = case.split_once('\n').unwrap();
    let [_, global, local, headers] = heading.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        panic!("{heading}")
    };
    sandbox.write("k.cl", format!("{common}\n{body}"));
    (body, format!("k.cl {name} {global} 1 1 {local} 1 1 {headers}"))
}

/// Runs `launch` on the simulator with `changes` to its options, and saves that as a device's results in `k.sim`.
fn save_results(sandbox: &Sandbox, launch: &str, options: &str, changes: &str) {
    sandbox.write(
        "device.sim",
        format!(r#"<launch version=2 dimensions=1 options="{options} {changes}"> {launch}"#),
    );
    let run = sandbox.clscope(&["kernel", "-g", "--no-data-races", "device.sim"]).run();
    let mut objects = vec![Vec::new(); launch.matches('>').count()];
    for (address, bytes) in run.stdout.lines().filter_map(|line| line.trim().split_once(": ")) {
        let object = u64::from_str_radix(address, 16).unwrap() >> 48;
        objects[object as usize - 1]
            .extend(bytes.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()));
    }
    let mut file = format!(r#"<launch version=4 dimensions=1 options="{options}"> "#);
    for (number, (header, bytes)) in launch.split('>').zip(objects).enumerate() {
        assert!(!bytes.is_empty(), "{}", run.stderr);
        sandbox.write(&format!("{number}.bin"), bytes);
        file += &format!("{header} results={number}.bin>");
    }
    sandbox.write("k.sim", file);
}

fn judge(sandbox: &Sandbox, flags: &[&str]) -> (Outcome, Value) {
    let outcome = sandbox.clscope(&["kernel", "--verdict", "verdict.json", "k.sim"]).args(flags).run();
    (outcome, serde_json::from_str(&sandbox.read("verdict.json")).unwrap())
}

/// Runs each `//=` line of some cases, and gives the last judgement.
fn expect_verdicts(names: &[&str]) -> Value {
    let (sandbox, mut last) = (sandbox!(), Value::Null);
    for name in names {
        let (body, launch) = write_case(&sandbox, name);
        for line in body.lines().filter_map(|line| line.strip_prefix("//= ")) {
            let (both, changes) = line.split_once('|').unwrap_or((line, ""));
            let (verdict, options) = both.split_once(' ').unwrap_or((both, ""));
            save_results(&sandbox, &launch, options, changes);
            let (outcome, judgement) = judge(&sandbox, &["--compare", "saved"]);
            assert_eq!(judgement["verdict"], verdict, "{name}: {line}: {judgement:#}");
            let passes = ["same", "rounding", "schedule"].contains(&verdict);
            assert!(!passes || judgement["unjudged"] == 0, "{name}: {line}: {judgement:#}");
            outcome.expect_status(i32::from(!passes)).expect_stderr(&format!("clscope: {verdict}: "));
            last = judgement;
        }
    }
    last
}

fn text(judgement: &Value) -> &str {
    judgement["text"].as_str().unwrap()
}

#[test]
fn permitted_errors_are_rounding_and_a_gain_of_a_thousandth_is_not() {
    let judgement = expect_verdicts(&[
        "special",
        "quotient",
        "subnormal",
        "regrouped",
        "escape",
        "chaos",
        "faint_chaos",
        "residual",
        "spectrum",
        "waves",
    ]);
    assert!(text(&judgement).contains(": out[get_global_id(0)] = GAIN * (sin(x)"), "{judgement:#}");
    assert!(text(&judgement).contains("; permitted 1.39"), "{judgement:#}");
}

#[test]
fn an_object_of_nothing_but_rounding_errors_does_not_fail_the_launch() {
    let sandbox = sandbox!();
    save_results(&sandbox, &write_case(&sandbox, "imaginary").1, "", "-DSLOPPY");
    let (outcome, judgement) = judge(&sandbox, &["--compare", "saved"]);
    assert!(judgement["unjudged"].as_u64().unwrap() > 0, "{judgement:#}");
    outcome.expect_status(0).expect_stderr(" cannot be judged: ");
}

#[test]
fn one_wrong_value_is_found_among_many_that_are_rounded() {
    let judgement = expect_verdicts(&["integers", "determinant", "quantized"]);
    assert_eq!((&judgement["wrong"], &judgement["values"]), (&1.into(), &131_072.into()));
    assert!(
        text(&judgement).ends_with("  level[4711]: simulator 502, device 503; no other value is permitted\n")
    );
    let source = sandbox!();
    write_case(&source, "quantized");
    let line = source.read("k.cl").lines().position(|line| line.contains("level[i] =")).unwrap() + 1;
    assert_eq!(judgement["line"], line);
}

#[test]
fn values_have_the_types_that_they_were_stored_with() {
    assert!(text(&expect_verdicts(&["bytes"])).contains("  ((float *)pool)["));
    assert!(
        text(&expect_verdicts(&["addresses", "aligned", "seeded_by_address", "pixels"]))
            .contains("  out(40,15).x: simulator ")
    );
}

#[test]
fn atomics_may_take_any_order_and_may_lose_nothing() {
    let judgement = expect_verdicts(&[
        "atomic_sum",
        "lists",
        "two_queues",
        "partition",
        "tickets",
        "pairs",
        "table",
        "winners",
        "overflow",
        "records",
        "compaction",
    ]);
    assert!(
        text(&judgement)
            .contains("simulator 300; any order is permitted, but the device has lost this value")
    );
}

#[test]
fn a_finding_explains_a_difference() {
    let judgement = expect_verdicts(&["racy"]);
    assert!(
        text(&judgement).starts_with("error[data-race]") && judgement["finding"] == "data-race",
        "{judgement:#}"
    );
}

#[test]
fn the_size_of_groups_that_a_driver_chose_is_found() {
    let sandbox = sandbox!();
    let (_, launch) = write_case(&sandbox, "partial_sums");
    for (changes, verdict) in [("", "same"), ("-DODD_ONE=5", "unchecked")] {
        save_results(&sandbox, &launch, "", changes);
        sandbox.write("k.sim", sandbox.read("k.sim").replace(" 8 1 1 ", " auto "));
        assert_eq!(judge(&sandbox, &["--compare", "saved"]).1["verdict"], verdict);
    }
}

#[test]
fn a_sample_stands_only_for_independent_groups() {
    let sandbox = sandbox!();
    for (name, changes, verdict) in [
        ("integers", "", "same"),
        ("integers", "-DODD_ONE=65535", "differs"),
        ("partial_sums", "", "unchecked"),
        ("neighbours", "-DGAIN=2", "unchecked"),
    ] {
        save_results(&sandbox, &write_case(&sandbox, name).1, "", changes);
        let (outcome, judgement) = judge(&sandbox, &["--compare", "saved", "--sample-groups", "4"]);
        assert_eq!(
            (&judgement["verdict"], &judgement["groups"]["run"]),
            (&verdict.into(), &4.into()),
            "{judgement:#}"
        );
        assert_eq!(outcome.stderr.contains("a sample of 4 of the 1024 work-groups"), name == "integers");
    }
    // These results count as a thirtieth of a second, whatever the machine's speed.
    save_results(&sandbox, &write_case(&sandbox, "integers").1, "", "");
    let (_, judgement) = judge(&sandbox, &["--compare", "saved", "--budget", "0.02"]);
    assert!(judgement["groups"]["run"].as_u64().unwrap() < 1024, "{judgement:#}");
}

#[test]
fn a_nan_that_the_launch_made_is_a_verdict_on_request() {
    let sandbox = sandbox!();
    sandbox.write("k.cl", "kernel void k(global float *p) {\n  *p = sqrt(*p);\n}");
    save_results(&sandbox, "k.cl k 1 1 1 1 1 1 <size=4 fill=-1>", "", "");
    assert_eq!(judge(&sandbox, &["--compare", "saved"]).1["verdict"], "same");
    let (outcome, judgement) = judge(&sandbox, &["--compare", "saved", "--nan"]);
    assert_eq!(
        (outcome.status, &judgement["verdict"], &judgement["line"]),
        (1, &"non-finite".into(), &2.into())
    );
}

#[test]
fn a_tolerance_takes_the_verdicts_place_in_the_exit_status() {
    let sandbox = sandbox!();
    sandbox.write("k.cl", "kernel void k(global float *p, global const int *in) { p[*in] *= GAIN; }");
    save_results(
        &sandbox,
        "k.cl k 1 1 1 1 1 1 <size=8 fill=100> <size=4 fill=1>",
        "-DGAIN=1",
        "-UGAIN -DGAIN=1.001f",
    );
    for (flags, status, message) in [
        (&["--rtol", "2e-3"][..], 0, "agree on all 2 values within --rtol 2e-3"),
        (&["--rtol", "6e-4"], 1, "differ in 1 of 2 values"),
        (&["--rtol", "6e-4", "--atol", "0.05"], 0, "clscope: differs: "),
        (&["--atol", "0.05"], 1, "mismatch"),
        (&["--atol", "-1"], 2, "expected a number from 0"),
    ] {
        let mut command = sandbox.clscope(&["kernel", "--compare", "saved", "k.sim"]);
        command.args(flags).run().expect_status(status).expect_stderr(message);
    }
}

#[test]
fn a_launch_that_cannot_be_compared_is_unchecked() {
    let sandbox = sandbox!();
    write_launch(&sandbox, "kernel void k(global int *p) {}", "1 1 1 1 1 1 <size=4 fill=0>");
    let (outcome, judgement) = judge(&sandbox, &["--compare", "saved"]);
    outcome.expect_status(2).expect_stderr("clscope capture --results");
    assert_eq!(judgement["verdict"], "unchecked");
}

/// Intel's runtime uses the most of its latitude, above all with relaxed math.
#[test]
#[cfg(target_arch = "x86_64")]
fn real_drivers_keep_within_the_permitted_errors_and_can_be_compared() {
    let sandbox = sandbox!();
    let intel = repository().join("target/intel/lib/libintelocl.so");
    sandbox.write("vendors/intel.icd", intel.to_str().unwrap());
    sandbox.write("vendors/pocl.icd", std::fs::read("/etc/OpenCL/vendors/pocl.icd").unwrap());
    let (_, launch) = write_case(&sandbox, "functions");
    let run = |options: &str, flags: &[&str]| {
        sandbox.write("k.sim", format!("<launch version=3 dimensions=1 {options}> {launch}"));
        sandbox
            .clscope(&["kernel", "k.sim"])
            .args(flags)
            .env("OCL_ICD_VENDORS", sandbox.path("vendors"))
            .run()
    };
    let relaxed = run("options=-cl-fast-relaxed-math", &["--compare", "intel"]).expect_status(0);
    assert!(relaxed.stderr.ends_with("as the specification permits\n"), "{}", relaxed.stderr);
    run("", &["--device", "portable", "--compare", "intel"])
        .expect_status(0)
        .expect_stderr("clscope: rounding: ");
    run("", &["--device", "intel", "--compare", "intel"]).expect_status(0).expect_stderr("clscope: same: ");
    run("device-options=-DGAIN=1.001f", &["--compare", "intel"])
        .expect_status(1)
        .expect_stderr("clscope: differs: ");
}
