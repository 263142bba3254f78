//! Runs the examples in the manual's pages.
//!
//! A block opened by "```LANGUAGE NAME" is the file NAME. A `console` block holds commands and their output,
//! in which a line of `...` stands for any lines. A `diff` block under a heading "### `KIND`" is a bug of
//! that kind and its fix; a comment before it gives the launch, unless it is host code.

use std::fs;

use clscope_findings::Kind;
use clscope_testkit::{Run, Sandbox, python, repository, sandbox};

use crate::findings;

/// A fenced block, and the text between it and the block before.
struct Block {
    before: String,
    opening: String,
    body: String,
}

fn blocks(page: &str) -> Vec<Block> {
    let text = fs::read_to_string(repository().join("docs").join(page)).unwrap();
    let parts: Vec<&str> = text.split("\n```").collect();
    let block = |pair: &[&str]| {
        let (opening, body) = pair[1].split_once('\n').unwrap();
        Block { before: pair[0].to_owned(), opening: opening.to_owned(), body: format!("{body}\n") }
    };
    parts.chunks_exact(2).map(block).collect()
}

fn fits(expected: &[&str], actual: &[&str]) -> bool {
    match expected.split_first() {
        None => actual.is_empty(),
        Some((&"...", rest)) => (0..=actual.len()).any(|skipped| fits(rest, &actual[skipped..])),
        Some((line, rest)) => actual.first() == Some(line) && fits(rest, &actual[1..]),
    }
}

fn run_sessions(sandbox: &Sandbox, page: &str) {
    let mut commands = 0;
    for block in blocks(page) {
        if let Some((_, name)) = block.opening.split_once(' ') {
            sandbox.write(name, &block.body);
        }
        for step in format!("\n{}", block.body).split("\n$ ").skip(1).filter(|_| block.opening == "console") {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            // The CMake of the test environment is new enough for CMAKE_TEST_LAUNCHER.
            let script = format!("PATH={}:$PATH; exec 2>&1; {command}", python().parent().unwrap().display());
            let output = sandbox.shell(&script).run().stdout;
            let [expected, actual] =
                [expected, &output].map(|text| text.trim_matches('\n').lines().collect::<Vec<_>>());
            assert!(fits(&expected, &actual), "{page}: `{command}` printed:\n{output}");
            commands += 1;
        }
    }
    assert!(commands > 0, "{page}");
}

#[test]
fn the_sessions_print_what_the_pages_show() {
    let sandbox = sandbox!();
    fs::copy(repository().join("crates/cli/tests/check/host_cases.c"), sandbox.path("app.c")).unwrap();
    let project = "cmake_minimum_required(VERSION 3.29)
        project(app C)
        enable_testing()
        add_executable(app app.c)
        target_link_libraries(app OpenCL)
        add_test(NAME clean COMMAND app ordered_queues)
        add_test(NAME buggy COMMAND app overflow)";
    sandbox.write("CMakeLists.txt", project);
    for page in
        ["checking.md", "sim-files.md", "from-oclgrind.md", "installing.md", "ranges.md", "tracing.md"]
    {
        run_sessions(&sandbox, page);
    }
}

#[test]
fn the_examples_do_what_their_page_says() {
    let sandbox = sandbox!();
    sandbox.command("cp").arg("-r").arg(repository().join("examples/.")).arg(".").run().expect_status(0);
    run_sessions(&sandbox, "../examples/README.md");
}

#[test]
fn each_kinds_example_has_that_finding_and_its_fix_has_none() {
    let sandbox = sandbox!();
    let mut shown = Vec::new();
    for block in blocks("checking.md").into_iter().filter(|block| block.opening == "diff") {
        let kind = block.before.rsplit_once("### `").unwrap().1.split('`').next().unwrap();
        let launch =
            block.before.rsplit_once("<!-- launch: ").map(|(_, rest)| rest.split_once(" -->").unwrap().0);
        for (left_out, expected) in [('+', vec![kind]), ('-', vec![])] {
            let code: String = block
                .body
                .lines()
                .filter(|line| !line.starts_with(left_out))
                .map(|line| format!("{}\n", &line[1..]))
                .collect();
            let (command, file) = if let Some(launch) = launch {
                sandbox.write("k.cl", code);
                ("kernel", sandbox.write("k.sim", format!("k.cl k {launch}")))
            } else {
                sandbox.write("fragment.h", code);
                (
                    "check",
                    sandbox.compile("crates/cli/tests/check/example.c", "example", &["-I.", "-lOpenCL"]),
                )
            };
            let outcome = sandbox.clscope(&[command, "--findings", "found"]).arg(file).run();
            let kinds: Vec<_> =
                findings(&sandbox, "found").iter().map(|finding| finding["kind"].clone()).collect();
            assert!(
                kinds == expected && outcome.status < 2,
                "{kind} without {left_out}:\n{}",
                outcome.stderr
            );
        }
        shown.push(kind.parse::<Kind>().unwrap());
    }
    assert_eq!(shown, Kind::ALL.into_iter().filter(|&kind| kind != Kind::Plugin).collect::<Vec<_>>());
}
