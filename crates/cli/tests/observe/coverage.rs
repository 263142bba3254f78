//! `--lcov`.

use clscope_testkit::Run;

use crate::{assert_in_order, with_host, with_launch};

#[test]
fn lines_functions_and_branches_are_counted() {
    let source = "__attribute__((overloadable)) int f(int x) { return x; }
        __attribute__((overloadable)) int f(float x) { return 2; }
        kernel void k(global int *p) {
            int i = get_global_id(0), n = 0;
            while (n < 2) {
                n++;
                if (i < 0)
                    continue;
                n += 0;
            }
            switch (i) {
            case 1:
                n = f(i);
                break;
            case 9:
                n = f(1.0f);
            }
            p[i] = n;
        }";
    let sandbox = with_launch(source, "4 1 1 2 1 1 <size=16 fill=0>");
    sandbox.write("k.info", "from an earlier run");
    sandbox.clscope(&["kernel", "--lcov", "k.info", "k.sim"]).run().expect_status(0);
    let text = sandbox.read("k.info");
    assert!(
        text.starts_with(&format!("TN:\nSF:{}\n", sandbox.path("k.cl").canonicalize().unwrap().display()))
    );
    assert_in_order(
        &text,
        &["FNDA:1,f@1\nFNDA:0,f@2\nFNDA:4,k\nFNF:3\nFNH:2\n", "BRDA:7,0,0,0\nBRDA:7,0,1,8\n"],
    );
    assert_in_order(
        &text,
        &["BRDA:11,0,0,1\nBRDA:11,0,1,0\nBRDA:11,0,2,3\n", "\nDA:1,1\nDA:2,0\nDA:3,4\nDA:4,4\n"],
    );
    assert_in_order(
        &text,
        &["\nDA:5,12\nDA:6,8\nDA:7,8\nDA:8,0\nDA:9,8\n", "\nDA:13,1\n", "\nDA:16,0\nDA:18,4\n"],
    );
}

#[test]
fn a_line_that_ran_has_its_branches_once_one_was_reached() {
    let source = "kernel void k(global int *p) {
            switch (*p) {
            case 0: *p = 7; break; case 1: if (p[1]) *p = 8; }
        }";
    let branches = |value: &str| {
        let sandbox = with_launch(source, &format!("1 1 1 1 1 1 <size=8 fill={value}>"));
        sandbox.clscope(&["kernel", "--lcov", "k.info", "k.sim"]).run().expect_status(0);
        let text = sandbox.read("k.info");
        assert!(text.contains(&format!("\nBRF:{}\n", text.matches("BRDA:").count())), "{text}");
        text.lines().filter_map(|line| line.strip_prefix("BRDA:3,")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(["2", "0", "1"].map(branches), ["0,0,- 0,1,-", "", "0,0,1 0,1,0"]);
}

#[test]
fn processes_add_up_however_they_end_and_genhtml_finds_the_source() {
    let sandbox = with_host();
    let script = "./host 1 0 vanish & ./host 1 fork 1 & ./host 0; wait";
    sandbox.clscope(&["check", "--lcov", "all.info", "sh", "-c", script]).run().expect_status(0);
    let text = sandbox.read("all.info");
    assert_eq!(text.matches("SF:").count(), 1, "{text}");
    assert_in_order(&text, &["FNDA:0,idle\nFNDA:20,k\n", "\nDA:2,20\n", "DA:4,12\n", "DA:6,0\n", "DA:9,0\n"]);

    let html = sandbox.command("genhtml").args(["--branch-coverage", "-o", "html", "all.info"]).run();
    assert_eq!(html.expect_status(0).expect_stdout("(1 of 2 functions)").stderr, "");
    sandbox.shell("grep -rq 'p.i + 1. = 20' html").run().expect_status(0);
}

#[test]
fn a_name_from_a_line_directive_gets_a_file() {
    let source = "#define ONE 1\n#line 2 \"nowhere.cl\"\nkernel void k(global int *p) {\n# 5\n*p = ONE;\n}";
    let sandbox = with_launch(source, "1 1 1 1 1 1 <size=4 fill=0>");
    sandbox.clscope(&["kernel", "--lcov", "k.info", "k.sim"]).run().expect_status(0);
    assert_in_order(&sandbox.read("k.info"), &["-nowhere.cl\n", "DA:2,1\nDA:5,1\n"]);
    let saved = sandbox.shell("cat k.info.sources/*-nowhere.cl").run().stdout;
    assert_eq!(saved, "\nkernel void k(global int *p) {\n\n\n*p = ONE;\n}\n");
    assert_eq!(sandbox.command("genhtml").args(["-o", "html", "k.info"]).run().expect_status(0).stderr, "");
}

#[test]
fn a_file_that_cannot_be_written_is_refused_before_the_run() {
    let outcome = with_host().clscope(&["check", "--lcov", "no/such.info", "./host", "echo"]).run();
    assert_eq!(outcome.expect_status(2).expect_stderr("no/such.info").stdout, "");
}
