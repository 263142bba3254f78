//! Runs the examples in the manual's pages.
//!
//! A block opened by "```LANGUAGE NAME" is the file NAME. A `console` block holds commands and their output,
//! in which a line of `...` stands for any lines, and one with the debugger's prompt is input. After the comment
//! `<!-- times vary -->`, numbers and units are not compared, and `...` may also end a line. An `sh` block
//! holds commands that succeed. A `diff` block under a heading "## `KIND`" is a bug of that kind and its
//! fix; a comment before it gives the launch, unless it is host code.

use std::fs;

use clscope_findings::Kind;
use clscope_testkit::{Outcome, Run, Sandbox, python, repository, sandbox};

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

/// Whether a line of a page stands for a line of output.
type Likeness = fn(&str, &str) -> bool;

fn is_alike_but_for_times(shown: &str, printed: &str) -> bool {
    fn words(line: &str) -> Vec<&str> {
        let is_unit = |word: &str| {
            ["ns", "µs", "ms", "s"].contains(&word.trim_end_matches([':', ',', ')'])) || word.ends_with("B/s")
        };
        line.split_whitespace().filter(|word| !word.contains(char::is_numeric) && !is_unit(word)).collect()
    }
    match shown.strip_suffix("...") {
        Some(start) => words(printed).starts_with(&words(start)),
        None => words(printed) == words(shown),
    }
}

fn fits(expected: &[&str], actual: &[&str], is_alike: Likeness) -> bool {
    match expected.split_first() {
        None => actual.is_empty(),
        Some((&"...", rest)) => (0..=actual.len()).any(|skipped| fits(rest, &actual[skipped..], is_alike)),
        Some((line, rest)) => {
            actual.first().is_some_and(|first| is_alike(line, first)) && fits(rest, &actual[1..], is_alike)
        }
    }
}

/// The blocks that `opening` opens, from each page in turn. The page's files have been written by then.
fn each_block(sandbox: &Sandbox, pages: &[String], opening: &str, mut visit: impl FnMut(&str, &Block)) {
    let mut count = 0;
    for page in pages {
        for block in blocks(page) {
            if let Some((_, name)) = block.opening.split_once(' ') {
                sandbox.write(name, &block.body);
            } else if block.opening == opening {
                visit(page, &block);
                count += 1;
            }
        }
    }
    assert!(count > 0, "no `{opening}` block in {pages:?}");
}

/// The pages whose commands run in a copy of the folder of examples.
const PAGES_ON_EXAMPLES: [&str; 5] = [
    "../examples/README.md",
    "guide/verify.md",
    "guide/tutorial.md",
    "guide/capture.md",
    "guide/clusters.md",
];

fn other_pages() -> Vec<String> {
    let mut pages = Vec::new();
    for folder in [".", "guide", "internals"] {
        for entry in fs::read_dir(repository().join("docs").join(folder)).unwrap() {
            pages.push(format!("{folder}/{}", entry.unwrap().file_name().display()));
        }
    }
    pages.retain(|name| name.ends_with(".md") && !PAGES_ON_EXAMPLES.contains(&name.as_str()));
    pages.push("../README.md".to_owned());
    pages.sort();
    pages
}

fn run_script(sandbox: &Sandbox, script: &str) -> Outcome {
    // The CMake of the test environment is new enough for CMAKE_TEST_LAUNCHER.
    let tools = python().parent().unwrap().display().to_string();
    let mut shell = sandbox.shell(&format!("PATH={tools}:$PATH; exec 2>&1; {script}"));
    for name in ["ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"] {
        shell.env(format!("OMPI_{name}"), "1");
    }
    // The wheel would install the plugin.
    shell.env("PYTHONPATH", repository().join("python")).env("PYTEST_PLUGINS", "clscope.pytest_plugin");
    shell.env("PYTHONDONTWRITEBYTECODE", "1");
    shell.env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe").run()
}

fn run_sessions(sandbox: &Sandbox, pages: &[String]) {
    const PROMPT: &str = "(clscope) ";
    each_block(sandbox, pages, "console", |page, Block { before, body, .. }| {
        let is_alike: Likeness = if before.ends_with("<!-- times vary -->") {
            is_alike_but_for_times
        } else {
            |shown, printed| shown == printed
        };
        for step in format!("\n{body}").split("\n$ ").skip(1) {
            let (command, rest) = step.split_once('\n').unwrap_or((step, ""));
            let (typed, expected): (Vec<_>, Vec<_>) =
                rest.trim_matches('\n').lines().partition(|line| line.starts_with(PROMPT));
            sandbox.write("typed", typed.join("\n").replace(PROMPT, ""));
            let output = run_script(sandbox, &format!("exec <typed; {command}")).stdout;
            let actual: Vec<_> = output.trim_matches('\n').lines().collect();
            assert!(fits(&expected, &actual, is_alike), "{page}: `{command}` printed:\n{output}");
        }
    });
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
    run_sessions(&sandbox, &other_pages());
}

#[test]
fn the_pages_commands_succeed() {
    let sandbox = sandbox!();
    let headers = format!("-I{}", repository().join("include").display());
    sandbox.compile("examples/vector_add.c", "app", &[&headers, "-lOpenCL"]);
    sandbox.write("build/CTestTestfile.cmake", "add_test(app ../app)");
    sandbox.write("known.supp", "");
    let recordings =
        "for name in old new big run-0 run-1; do clscope profile --no-html -o $name.clscope ./app; done";
    run_script(&sandbox, recordings).expect_status(0);
    each_block(&sandbox, &other_pages(), "sh", |page, Block { body, .. }| {
        // These would build or install the project, or run its tests within themselves.
        if !["make ", "npm ", "python3 -m venv"].iter().any(|start| body.starts_with(start)) {
            let outcome = run_script(&sandbox, &format!("set -ex -o pipefail\n{body}"));
            assert_eq!(outcome.status, 0, "{page}:\n{}", outcome.stdout);
        }
    });
}

#[test]
fn the_examples_do_what_their_pages_say() {
    let sandbox = sandbox!();
    sandbox.command("cp").arg("-r").arg(repository().join("examples/.")).arg(".").run().expect_status(0);
    run_sessions(&sandbox, &PAGES_ON_EXAMPLES.map(String::from));
}

#[test]
fn each_kinds_example_has_that_finding_and_its_fix_has_none() {
    let sandbox = sandbox!();
    let mut shown = Vec::new();
    for block in blocks("guide/findings.md").into_iter().filter(|block| block.opening == "diff") {
        let kind = block.before.rsplit_once("## `").unwrap().1.split('`').next().unwrap();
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
            let flags = (kind == "non-finite").then_some("--nan");
            let outcome = sandbox.clscope(&[command, "--findings", "found"]).args(flags).arg(file).run();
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
    let has_example = |kind: &Kind| *kind != Kind::Plugin;
    assert_eq!(shown, Kind::ALL.into_iter().filter(has_example).collect::<Vec<_>>());
}
