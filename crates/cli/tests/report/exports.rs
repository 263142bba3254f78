//! Each export is read back by the tool that it is for.

use std::fs;

use clscope_testkit::{Run, Sandbox, python, repository};
use serde_json::{Value, json};

use crate::{AWKWARD_NAMES, export, number, profile, query, report, row, rows, with_program};

/// A profile of `mixed.c`, with its report.
fn mixed() -> (Sandbox, Value) {
    let sandbox = with_program("mixed");
    profile(&sandbox, "run.clscope", &["./mixed"]).expect_status(0);
    let json = report(&sandbox, &[]);
    (sandbox, json)
}

fn sum(table: &Value, field: &str) -> u64 {
    rows(table).iter().map(|row| number(&row[field])).sum()
}

#[test]
fn sqlite_has_every_row_on_one_clock() {
    let (sandbox, json) = mixed();
    export(&sandbox, "sqlite", "run.db", &[]);
    let ask = |sql: &str| query(&sandbox, "run.db", sql);
    assert_eq!(ask("PRAGMA integrity_check; PRAGMA foreign_key_check"), "ok");
    let calls = format!("{}|{}", sum(&json["calls"], "count"), sum(&json["calls"], "total_ns"));
    assert_eq!(
        ask("SELECT count(*), sum(end_ns - start_ns) FROM calls WHERE status = 0 AND pid = tid"),
        calls
    );
    assert_eq!(ask("SELECT sum(bytes) FROM commands"), sum(&json["transfers"], "bytes").to_string());

    let joined = "SELECT count(*) FROM commands m JOIN calls c ON call_id = c.id";
    let in_order = "c.start_ns <= queued_ns AND queued_ns <= submit_ns AND submit_ns <= m.start_ns AND m.start_ns <= m.end_ns";
    assert_eq!(ask(&format!("{joined} WHERE {in_order}")), "11");
    assert_eq!(ask(&format!("{joined} WHERE text LIKE '%CL_TRUE%' AND m.end_ns <= c.end_ns")), "5");
    let waited = "SELECT count(*) FROM commands WHERE end_ns <= (SELECT end_ns FROM calls WHERE name = 'clWaitForEvents')";
    assert_eq!(ask(waited), "10");

    assert_eq!(
        ask("SELECT queue, name, global_size, local_size, arguments FROM commands WHERE kind = 'kernel'"),
        "queue#2|stir|65536|64|mem#1, 10\nqueue#2|stir|65536|64|mem#1, 11\nqueue#2|stir|65536|64|mem#1, 12"
    );
    assert_eq!(ask("SELECT arguments FROM commands WHERE kind = 'copy'"), "mem#2, mem#1");
    assert_eq!(ask("SELECT * FROM dependencies"), "9|8\n10|9");
    assert_eq!(ask("SELECT lane, depth, name FROM ranges WHERE lane = 0"), "0|1|=1+1\n0|0|</script>");
    let hex: String = AWKWARD_NAMES[2].bytes().map(|byte| format!("{byte:02X}")).collect();
    assert_eq!(ask("SELECT hex(name) FROM ranges WHERE lane = 3"), hex);
    assert_eq!(ask("SELECT group_concat(bytes) FROM memory"), "262144,270336,262144,263168,262144,0");
}

#[test]
fn perfetto_reads_both_trace_formats_alike() {
    let (sandbox, json) = mixed();
    let mut names = AWKWARD_NAMES;
    names.sort_unstable();
    let checks = [
        ("SELECT name FROM stats WHERE severity != 'info' AND value > 0", json!([])),
        (
            "SELECT count(*), sum(dur) FROM slice WHERE category = 'call'",
            json!([[sum(&json["calls"], "count"), sum(&json["calls"], "total_ns")]]),
        ),
        ("SELECT count(*), sum(dur) FROM slice WHERE name = 'stir'", json!([[3, row(&json["kernels"], "stir")["total_ns"]]])),
        ("SELECT count(*), count(DISTINCT track_id) FROM slice WHERE category NOT IN ('call', 'range', 'mark')", json!([[11, 2]])),
        ("SELECT name FROM slice WHERE category = 'range' ORDER BY name", json!(names.map(|name| [name]))),
        ("SELECT depth FROM slice WHERE name = '=1+1'", json!([[1]])),
        ("SELECT name FROM slice WHERE category = 'mark'", json!([["halfway"]])),
        (
            "SELECT a.name, count(*) FROM flow JOIN slice a ON slice_out = a.id JOIN slice b ON slice_in = b.id
             WHERE b.name = 'stir' GROUP BY 1",
            json!([["clEnqueueNDRangeKernel", 3], ["stir", 2]]),
        ),
        ("SELECT count(*), CAST(max(value) AS INT) FROM counter", json!([[6, 270_336]])),
        ("SELECT count(*) FROM args WHERE string_value = 'mem#1, 11'", json!([[1]])),
        ("SELECT name FROM process WHERE pid != 0", json!([["./mixed"]])),
    ];
    for format in ["perfetto", "chrome"] {
        export(&sandbox, format, "trace", &["run.clscope"]);
        let mut processor = sandbox.command(python());
        processor.arg(repository().join("crates/cli/tests/report/trace_processor.py")).arg("trace");
        let output = processor.args(checks.iter().map(|(sql, _)| sql)).run().expect_status(0).stdout;
        assert_eq!(output.lines().count(), checks.len());
        for (line, (sql, expected)) in output.lines().zip(&checks) {
            assert_eq!(serde_json::from_str::<Value>(line).unwrap(), *expected, "{format}: {sql}");
        }
    }
}

#[test]
fn csv_keeps_names_as_text() {
    let (sandbox, json) = mixed();
    export(&sandbox, "csv", "run.csv", &[]);
    let ask = |sql: &str| {
        sandbox.command("sqlite3").args([":memory:", ".import --csv run.csv t", sql]).run().stdout
    };
    let counts = format!("call|{}\ncommand|11\nmark|1\nrange|3\n", sum(&json["calls"], "count"));
    assert_eq!(ask("SELECT type, count(*) FROM t GROUP BY type"), counts);
    assert_eq!(
        ask("SELECT name FROM t WHERE type = 'range'"),
        "'=1+1\n\\x1b[31m\"red\",\\n'); DROP TABLE calls; --\n</script>\n"
    );
    assert_eq!(
        ask("SELECT sum(duration_ns) FROM t WHERE kind = 'kernel'"),
        format!("{}\n", json["time"]["kernel_ns"])
    );
    assert_eq!(
        sandbox.clscope(&["export", "--format", "csv", "-o", "-"]).run().stdout,
        sandbox.read("run.csv")
    );
}

#[test]
fn an_export_harms_nothing() {
    let (sandbox, json) = mixed();
    sandbox.write("old", "an earlier export");
    sandbox.shell("ln -s run.clscope/run link").run().expect_status(0);
    let listing = || fs::read_dir(sandbox.path(".")).unwrap().count();
    let files_before = listing();
    for format in ["perfetto", "chrome", "sqlite", "csv"] {
        for input in ["run.clscope", "run.clscope/run", "link"] {
            sandbox
                .clscope(&["export", "--format", format, "-o", input])
                .run()
                .expect_status(2)
                .expect_stderr("will not write");
        }
        sandbox
            .clscope(&["export", "--format", format, "-o", "no/such"])
            .run()
            .expect_status(2)
            .expect_stderr("cannot write no/such");
        sandbox
            .clscope(&["export", "--format", format, "-o", "new", "missing.clscope"])
            .run()
            .expect_status(2);
        // A limit on the size of files stands in for a full disk.
        let limited = format!("ulimit -f 1; clscope export --format {format} -o old");
        sandbox
            .shell(&format!("trap '' XFSZ; {limited}"))
            .run()
            .expect_status(2)
            .expect_stderr("cannot write old");
        assert_ne!(sandbox.shell(&format!("ulimit -c 0; {limited}")).run().status, 0);
    }
    assert_eq!((sandbox.read("old").as_str(), listing()), ("an earlier export", files_before));
    assert_eq!(report(&sandbox, &[]), json);
}
