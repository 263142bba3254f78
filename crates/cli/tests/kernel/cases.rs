//! Kernels with known answers, on each supported clang.
//!
//! A file in `cases/` holds many. Each starts at a `// RUN GLOBAL/LOCAL HEADERS` comment and runs the next
//! kernel; `// FLAGS` adds flags, `// GIVES` lists the dumped values, and `// OPTIONS` builds the whole file.
//! `//~ KIND` marks a line that an error of that kind must name, `//~ warning:KIND` a warning, and
//! `//~ maybe:KIND` a line that may have one. `//~ any:KIND` needs an error and allows warnings. A finding on
//! any other line fails the case. Findings must have one cause just if their marks end in the same `@LABEL`, and
//! `// SAYS` gives words that one of them must have.
//!
//! `reported/` holds kernels that are known to mislead other checkers, as `.sim` files whose comments give
//! `# EXPECT: KIND LINE...` or `# EXPECT: clean`, `# VALUES:` and `# ARGS:`.
//!
//! `CLSCOPE_TEST_CLANGS="clang-19"` narrows the run to that compiler.

use std::fs;
use std::path::{Path, PathBuf};

use clscope_testkit::{Outcome, Run, clangs, sandbox};
use serde_json::Value;

use crate::{dumped, findings};

pub fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernel").join(name)
}

/// The words after `key` on each line that starts with it.
pub fn words<'a>(text: &'a str, key: &str) -> Vec<&'a str> {
    text.lines().filter_map(|line| line.strip_prefix(key)).flat_map(str::split_whitespace).collect()
}

/// Whether the finding has `line` as its own or as a related one.
fn names_line(finding: &Value, line: usize) -> bool {
    [finding].into_iter().chain(finding["related"].as_array().unwrap()).any(|place| place["line"] == line)
}

/// Says what is wrong with the findings, if anything is.
type Judge = Box<dyn Fn(&[Value]) -> Option<String>>;

pub struct Case {
    name: String,
    sim: String,
    flags: Vec<String>,
    values: String,
    judge: Judge,
}

impl Case {
    fn fault(&self, outcome: &Outcome, found: &[Value]) -> Option<String> {
        let status = i32::from(found.iter().any(|finding| finding["severity"] == "error"));
        let values = dumped(&outcome.stdout);
        if outcome.status != status {
            return Some(format!("exit status {}", outcome.status));
        }
        let wrong_values = !self.values.is_empty() && values != self.values;
        (self.judge)(found).or_else(|| wrong_values.then(|| format!("gives {values}, not {}", self.values)))
    }
}

pub fn run_all(folder: &Path, cases: &[Case], clangs: &[String]) {
    assert!(!cases.is_empty());
    let sandbox = sandbox!();
    let mut faults = Vec::new();
    for case in cases {
        let sim = sandbox.write("case.sim", &case.sim);
        let fault = clangs.iter().find_map(|clang| {
            let mut command = sandbox.command("timeout");
            command.arg("60").arg(sandbox.executable()).args(["kernel", "--clang", clang, "--findings"]);
            let outcome =
                command.arg(sandbox.write("found", "")).args(&case.flags).arg(&sim).current_dir(folder).run();
            let fault = case.fault(&outcome, &findings(&sandbox, "found"))?;
            Some(format!(
                "=== {} on {clang}: {fault}\n{:?} {:?}\n{}",
                case.name, case.sim, case.flags, outcome.stderr
            ))
        });
        faults.extend(fault);
    }
    assert!(faults.is_empty(), "{} of {} cases failed:\n{}", faults.len(), cases.len(), faults.join("\n"));
}

struct Mark {
    line: usize,
    kind: String,
    severity: &'static str,
    required: bool,
    allows_warnings: bool,
    cause: Option<String>,
}

impl Mark {
    fn parse(line: usize, text: &str) -> Option<Self> {
        let mark = text.split_once("//~ ")?.1;
        let (mark, cause) =
            mark.split_once(" @").map_or((mark, None), |(mark, cause)| (mark, Some(cause.into())));
        let (prefix, kind) = mark.split_once(':').unwrap_or(("", mark));
        let severity = if prefix == "warning" { "warning" } else { "error" };
        Some(Self {
            line,
            kind: kind.to_owned(),
            severity,
            required: prefix != "maybe",
            allows_warnings: prefix == "any",
            cause,
        })
    }

    fn suits(&self, finding: &Value) -> bool {
        finding["kind"] == self.kind && finding["severity"] == self.severity
    }
}

fn judge_by_marks(marks: &[Mark], found: &[Value]) -> Option<String> {
    let is_met =
        |mark: &Mark| found.iter().any(|finding| mark.suits(finding) && names_line(finding, mark.line));
    let is_marked = |finding: &Value| {
        let allows =
            |mark: &Mark| mark.suits(finding) || (mark.allows_warnings && finding["kind"] == mark.kind);
        marks.iter().any(|mark| allows(mark) && finding["line"] == mark.line)
    };
    let missed = marks.iter().find(|mark| mark.required && !is_met(mark));
    let missed = missed.map(|mark| format!("no {}[{}] names line {}", mark.severity, mark.kind, mark.line));
    let surplus = found.iter().find(|finding| !is_marked(finding));
    missed.or(surplus.map(|finding| format!("unexpected {} at line {}", finding["kind"], finding["line"])))
}

fn judge_causes(marks: &[Mark], found: &[Value]) -> Option<String> {
    let mark_of =
        |finding: &Value| marks.iter().find(|mark| mark.cause.is_some() && finding["line"] == mark.line);
    let labelled: Vec<_> =
        found.iter().filter_map(|finding| Some((mark_of(finding)?, &finding["cause"]))).collect();
    let mut pairs = labelled.iter().flat_map(|one| labelled.iter().map(move |other| (one, other)));
    let ((one, _), (other, _)) =
        pairs.find(|(one, other)| (one.0.cause == other.0.cause) != (one.1 == other.1))?;
    let has = if one.cause == other.cause { "two causes" } else { "one cause" };
    Some(format!("lines {} and {} have {has}", one.line, other.line))
}

fn judge_words(wanted: &str, found: &[Value]) -> Option<String> {
    let says = |finding: &Value| format!("{} {}", finding["message"], finding["notes"]).contains(wanted);
    (!wanted.is_empty() && !found.iter().any(says)).then(|| format!("no finding says \"{wanted}\""))
}

/// The cases of a file's text, which are run from the file `program`.
pub fn marked_cases(text: &str, program: &str) -> Vec<Case> {
    let options = format!("--build-options={}", words(text, "// OPTIONS ").join(" "));
    let starts: Vec<usize> =
        text.match_indices("// RUN ").map(|(start, _)| start).chain([text.len()]).collect();
    let cases = starts.windows(2).map(|bounds| {
        let body = &text[bounds[0]..bounds[1]];
        let (run, kernel) =
            (words(body, "// RUN "), words(body, "kernel void ")[0].split('(').next().unwrap());
        let three = |list: &str| list.split(',').chain(["1", "1"]).take(3).collect::<Vec<_>>().join(" ");
        let (global, local) = run[0].split_once('/').unwrap();
        let lines = (text[..bounds[0]].lines().count() + 1..).zip(body.lines());
        let marks: Vec<Mark> = lines.filter_map(|(number, line)| Mark::parse(number, line)).collect();
        let says = words(body, "// SAYS ").join(" ");
        Case {
            name: kernel.to_owned(),
            sim: format!("{program} {kernel} {} {} {}", three(global), three(local), run[1..].join(" ")),
            flags: words(body, "// FLAGS ").into_iter().map(str::to_owned).chain([options.clone()]).collect(),
            values: words(body, "// GIVES ").join(" "),
            judge: Box::new(move |found| {
                judge_by_marks(&marks, found).or(judge_causes(&marks, found)).or(judge_words(&says, found))
            }),
        }
    });
    cases.collect()
}

fn marked_file(name: &str) {
    let text = fs::read_to_string(folder("cases").join(name)).unwrap();
    run_all(&folder("cases"), &marked_cases(&text, name), &clangs());
}

macro_rules! marked_files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            marked_file(concat!(stringify!($name), ".cl"));
        }
    )*};
}
marked_files!(access, arithmetic, bounds, divergence, images, language, ordering, races, uninitialized);
marked_files!(causes, effects);
marked_files!(finite_math, objects, operations, results);
marked_files!(clang_atomics, folding, lock_step, static_overflow);

#[test]
fn reported() {
    let paths = fs::read_dir(folder("reported")).unwrap().map(|entry| entry.unwrap().path());
    let cases =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "sim")).map(|path| {
            let sim = fs::read_to_string(&path).unwrap();
            let expected = words(&sim, "# EXPECT:");
            let kind = expected[0].to_owned();
            let lines: Vec<usize> = expected[1..].iter().map(|line| line.parse().unwrap()).collect();
            let judge = move |found: &[Value]| {
                let named =
                    kind == "clean" || found.iter().any(|it| lines.iter().all(|&line| names_line(it, line)));
                let alone = found.iter().all(|finding| finding["kind"] == kind);
                (!named || !alone).then(|| format!("expected only {kind}, at lines {lines:?}"))
            };
            Case {
                name: path.display().to_string(),
                flags: words(&sim, "# ARGS:").into_iter().map(str::to_owned).collect(),
                values: words(&sim, "# VALUES:").join(" "),
                judge: Box::new(judge),
                sim,
            }
        });
    run_all(&folder("reported"), &cases.collect::<Vec<_>>(), &clangs());
}
