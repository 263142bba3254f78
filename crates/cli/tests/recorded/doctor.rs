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
    let scripts = ["bash", "zsh", "fish"].map(|it| sandbox.clscope(&["completions", it]).run().stdout);
    let help = sandbox.clscope(&["-h"]).run().expect_status(0).stdout;
    let listed = help.split("\n\n").find_map(|part| part.strip_prefix("Commands:\n")).unwrap().lines();
    let commands: Vec<_> = listed.map(|line| line[2..].split(' ').next().unwrap()).collect();
    assert!(["verify", "devices", "trace"].iter().all(|command| commands.contains(command)), "{help}");
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        sandbox
            .clscope(&[command, "-h"])
            .run()
            .expect_status(0)
            .expect_stdout(&format!("Usage: clscope {command}"));
        sandbox.clscope(&[command, "-V"]).run().expect_status(0).expect_stdout(env!("CARGO_PKG_VERSION"));
        assert!(scripts[0].contains(&format!("clscope,{command})")));
        let page = sandbox.read(&format!("clscope-{command}.1")).replace("\\-", "-");
        let help = sandbox.clscope(&[command, "-h"]).run().stdout;
        for flag in
            help.lines().filter_map(|line| line.get(6..)?.strip_prefix("--")?.split([' ', '[', '.']).next())
        {
            assert!(scripts.iter().chain([&page]).all(|text| text.contains(flag)), "{command} --{flag}");
        }
    }
}
