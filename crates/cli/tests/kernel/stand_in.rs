//! `oclgrind-kernel`, side by side with the real one.

use std::collections::BTreeSet;

use clscope_testkit::{Outcome, Run, Sandbox, sandbox};

use crate::write_launch;

/// The outcomes of the real tool and of the stand-in.
fn both(sandbox: &Sandbox, flags: &[&str], variables: &[(&str, &str)]) -> [Outcome; 2] {
    sandbox.clscope(&["links", "links"]).run().expect_status(0);
    let tools = ["/usr/bin/oclgrind-kernel".into(), sandbox.path("links/oclgrind-kernel")];
    tools.map(|tool| sandbox.command(tool).args(flags).envs(variables.iter().copied()).run())
}

/// The first line of each message, without its address.
fn first_lines(outcome: &Outcome) -> BTreeSet<&str> {
    let lines = outcome.stderr.lines().filter(|line| !line.is_empty() && !line.starts_with('\t'));
    lines.map(|line| line.split("0x").next().unwrap()).collect()
}

#[test]
fn the_first_lines_are_the_same() {
    let sandbox = sandbox!();
    let source = "
        kernel void bounds(global int *p) { p[2] += 1; }
        kernel void array(global int *p) { local int a[2]; a[p[0] + 3] = 1; }
        kernel void flags(global int *p) { p[0] += 1; }
        kernel void alignment(global char *p) { *(global int *)(p + 1) += 1; }
        kernel void race(global int *p) { p[0] += get_global_id(0) + 1; }
        kernel void meeting(global int *p) { if (get_global_id(0)) barrier(CLK_LOCAL_MEM_FENCE); }
        kernel void copy(global int *p) {
            local int l[2]; event_t e = async_work_group_copy(l, p, get_local_id(0) + 1, 0); wait_group_events(1, &e);
        }
        kernel void no_wait(global int *p) { local int l[2]; async_work_group_copy(l, p, 1, 0); }
        kernel void bad_wait(global int *p) { event_t e = 0; wait_group_events(1, &e); }
        kernel void undefined(global int *p) { int a, b, c, d; p[0] = a; if (b) p[0] = 1; p[c & 1] = 1; p[0] = p[d & 1]; }";
    sandbox.write("k.cl", source);
    for (kernel, items, flag) in [
        ("bounds", 1, ""),
        ("array", 1, ""),
        ("flags", 1, "ro"),
        ("flags", 1, "wo"),
        ("alignment", 1, ""),
        ("race", 2, ""),
        ("meeting", 2, ""),
        ("copy", 2, ""),
        ("no_wait", 1, ""),
        ("bad_wait", 1, ""),
        ("undefined", 1, ""),
    ] {
        sandbox.write("k.sim", format!("k.cl\n{kernel}\n{items} 1 1\n{items} 1 1\n<size=8 {flag} fill=0>\n"));
        let checks = if kernel == "undefined" { "--uninitialized" } else { "--data-races" };
        let [real, ours] = both(&sandbox, &[checks, "--build-options", "-cl-opt-disable", "k.sim"], &[]);
        assert!(!first_lines(&real).is_empty(), "{kernel}");
        assert_eq!((first_lines(&ours), ours.status), (first_lines(&real), real.status), "{kernel}");
    }
}

#[test]
fn the_layout_is_the_same_but_for_the_instruction() {
    let sandbox = sandbox!();
    write_launch(
        &sandbox,
        "kernel void k(global int *p) {\n  p[get_global_id(0)] = 1;\n}\n",
        "4 1 1\n2 1 1\n<size=12 fill=0>\n",
    );
    let [real, ours] = both(&sandbox, &["k.sim"], &[]).map(|outcome| {
        let mut lines: Vec<String> =
            outcome.stderr.lines().map(|line| line.split("0x").next().unwrap().into()).collect();
        lines.remove(4);
        lines
    });
    assert_eq!(ours, real);
}

#[test]
fn the_dumps_are_the_same() {
    let sandbox = sandbox!();
    let source = "kernel void k(global float4 *f, global short *s, int n, local int *l, constant ulong *u, global void *v) {
        f->x = n / 3.0f; s[1] = -n;
    }";
    let headers = "<size=32 dump> 0 1e10 0.0001 0.00001234 123456.7 1234567 -0 100000
        <size=6 hex fill=7f dump>\n<size=4> 2\n<size=8>\n<size=24 range=5:3:11 dump>\n<size=3 dump> 1 2 255\n";
    write_launch(&sandbox, source, &format!("1 1 1\n1 1 1\n{headers}"));
    let [real, ours] = both(&sandbox, &["-g", "k.sim"], &[]);
    assert_eq!((ours.stdout, ours.stderr), (real.expect_stdout("f[0] = 0.666667").stdout, String::new()));
}

#[test]
fn the_defaults_and_variables_are_the_same() {
    let sandbox = sandbox!();
    let source = "kernel void k(global int *p, global int *q) { p[0] = get_global_id(0); q[get_global_id(0)] += 1 / ZERO; }";
    write_launch(
        &sandbox,
        &source.replace("ZERO", "(ONE + q[4])"),
        "4 1 1\n1 1 1\n<size=4 fill=0>\n<size=20 fill=0 dump>\n",
    );
    for (variable, messages) in
        [("OCLGRIND_DISABLE_PCH", 0), ("OCLGRIND_QUICK", 0), ("OCLGRIND_DATA_RACES", 1)]
    {
        let [real, ours] =
            both(&sandbox, &["k.sim"], &[(variable, "1"), ("OCLGRIND_BUILD_OPTIONS", "-DONE=1")]);
        assert_eq!(
            (first_lines(&ours), &ours.stdout, ours.status),
            (first_lines(&real), &real.stdout, 0),
            "{variable}"
        );
        assert_eq!(first_lines(&ours).len(), messages, "{variable}");
    }
}

#[test]
fn the_statuses_of_failures_are_the_same() {
    let sandbox = sandbox!();
    write_launch(&sandbox, "kernel void k() { oops; }", "1 1 1\n1 1 1\n");
    for flags in [&["k.sim"][..], &["missing.sim"], &["--bogus", "k.sim"], &[], &["-v"], &["--help"]] {
        let [real, ours] = both(&sandbox, flags, &[]);
        assert_eq!(ours.status, real.status, "{flags:?}");
        for phrase in ["Build failure:", "Unrecognised option '--bogus'", "Oclgrind 21.10"] {
            let has = |outcome: &Outcome| outcome.stdout.contains(phrase) || outcome.stderr.contains(phrase);
            assert_eq!(has(&ours), has(&real), "{flags:?}: {phrase}");
        }
    }
}
