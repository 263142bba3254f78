//! `doctor`, and the command's own help.

use clscope_testkit::Run;

#[test]
fn a_sound_machine_passes_every_trial() {
    let outcome = clscope_testkit::sandbox!()
        .clscope(&["doctor"])
        .run()
        .expect_status(0)
        .expect_stdout("(CPU, Portable Computing Language)");
    assert_eq!(outcome.stdout.matches(": works\n").count(), 4, "{}", outcome.stdout);
}

#[test]
fn each_fault_comes_with_its_remedy() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.write("vendors/gone.icd", "libgone.so\n");
    let outcome = sandbox
        .clscope(&["doctor"])
        .env("OCL_ICD_VENDORS", sandbox.path("vendors"))
        .env("PATH", "")
        .run()
        .expect_status(1);
    let outcome = outcome
        .expect_stdout("gone.icd names a driver that does not load")
        .expect_stdout("libgone.so: cannot open");
    outcome
        .expect_stdout("pocl-opencl-icd")
        .expect_stdout("a kernel could not be checked")
        .expect_stdout("install");
}

#[test]
fn every_command_has_help_a_version_completions_and_a_man_page() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox.clscope(&["man-pages", "."]).run().expect_status(0);
    let completions = sandbox.clscope(&["completions", "bash"]).run().expect_status(0).stdout;
    for command in
        "trace profile check kernel capture report view export diff demo doctor paths links completions"
            .split(' ')
    {
        sandbox
            .clscope(&[command, "-h"])
            .run()
            .expect_status(0)
            .expect_stdout(&format!("Usage: clscope {command}"));
        sandbox.clscope(&[command, "-V"]).run().expect_status(0).expect_stdout(env!("CARGO_PKG_VERSION"));
        assert!(
            completions.contains(&format!("clscope,{command})"))
                && sandbox.read(&format!("clscope-{command}.1")).contains(".TH")
        );
    }
}
