//! Which recording is read, and what happens to one that is missing, cut or damaged.

use std::fs;

use clscope_testkit::{Run, sandbox};

use crate::{profile, report, row, with_program};

#[test]
fn the_newest_recording_is_the_default() {
    let sandbox = with_program("work");
    profile(&sandbox, "z.clscope", &["./work", "1"]).expect_status(0);
    profile(&sandbox, "a.clscope", &["./work", "2"]).expect_status(0);
    let outcome = sandbox.clscope(&["report", "--json"]).run().expect_stderr("a.clscope, the newest");
    assert_eq!(row(&outcome.json()["kernels"], "stir")["count"], 2);
    let both = report(&sandbox, &["a.clscope", "z.clscope", "./a.clscope/"]);
    assert_eq!([&both["processes"], &row(&both["kernels"], "stir")["count"]], [2, 3]);
}

#[test]
fn what_is_not_a_recording_is_named() {
    let sandbox = sandbox!();
    sandbox.write("notes/run", "a file of the user's");
    sandbox.clscope(&["report"]).run().expect_status(2).expect_stderr("there is no recording here");
    sandbox
        .clscope(&["report", "notes"])
        .run()
        .expect_status(2)
        .expect_stderr("notes is not a clscope recording");
    sandbox.clscope(&["diff", "gone", "notes"]).run().expect_status(2).expect_stderr("cannot read gone");
}

#[test]
fn a_cut_recording_is_read_up_to_the_cut_and_a_damaged_one_refused() {
    let sandbox = with_program("work");
    profile(&sandbox, "run.clscope", &["./work", "40"]).expect_status(0);
    let files = fs::read_dir(sandbox.path("run.clscope")).unwrap().map(|entry| entry.unwrap().path());
    let stream = files.max_by_key(|path| path.metadata().unwrap().len()).unwrap();
    let mut bytes = fs::read(&stream).unwrap();

    fs::write(&stream, &bytes[..bytes.len() / 2]).unwrap();
    let json = report(&sandbox, &[]);
    assert_eq!(json["complete"], false);
    assert!((1..40).contains(&row(&json["kernels"], "stir")["count"].as_u64().unwrap()));
    assert!(!json["advice"].to_string().contains("leaked-object"));
    sandbox.clscope(&["report"]).run().expect_status(0).expect_stdout("truncated");
    sandbox
        .clscope(&["export", "--format", "csv", "-o", "-"])
        .run()
        .expect_status(0)
        .expect_stderr("truncated");
    let gate = ["diff", "--fail-above", "5", "run.clscope", "run.clscope"];
    sandbox.clscope(&gate).run().expect_status(2).expect_stderr("cannot judge");

    bytes[1000..2000].fill(0xff);
    fs::write(&stream, bytes).unwrap();
    sandbox.clscope(&["report"]).run().expect_status(2).expect_stderr("is damaged at byte");
}
