//! Launches of SPIR-V: the kernels of `cases/`, translated, and what only an optimiser or an assembler writes.

use std::fs;

use clscope_testkit::spirv::{Optimiser, assemble, translate};
use clscope_testkit::{Run, sandbox};

use crate::cases::{folder, marked_cases, run_all, words};
use crate::dumped;

/// A compiler that compiles nothing, since a module needs none.
const NO_CLANG: &str = "false";

/// The cases that a module cannot show, because of what its producer does.
const LOST: [(&str, &[&str]); 10] = [
    (
        "clang writes only the result of constant arithmetic",
        &["constant_division", "folded_arithmetic", "constant_and_enum"],
    ),
    ("clang 15 rewrites constant subscripts", &["constant_inner_index", "row_overrun_by_a_constant"]),
    ("clang marks no scope for the variable", &["dangling_after_a_declaration_that_is_always_skipped"]),
    (
        "clang gives the access the alignment of the array",
        &["bytes_as_words", "bytes_as_words_in_other_ways"],
    ),
    (
        "clang does not mark arithmetic on vectors as signed",
        &["overflow_in_a_vector", "overflow_in_a_narrow_vector"],
    ),
    ("clang 15 lacks the function", &["field_past_the_end", "field_past_the_end_mended"]),
    (
        "clang 15 calls a library for its own atomics, or casts their address to private memory",
        &["lock_of_sync_functions", "relaxed_flag_between_fences", "relaxed_flag_orders_nothing"],
    ),
    ("the translator drops the trap, or the line of the store", &["trap", "atomic_init_is_not_atomic"]),
    ("the translator turns `min` and `max` into `fmin` and `fmax`", &["common_functions"]),
    ("the translator crashes", &["different_fence_flags", "compare_exchange_loop"]),
];

/// The text with blank lines in place of the lost cases.
fn without_lost_cases(text: &str) -> String {
    let mut pieces = text.split("// RUN ");
    let mut kept = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let is_lost = |name: &&str| piece.contains(&format!("kernel void {name}("));
        let (kernel, rest) = piece.split_at(piece.find("\n}\n").map_or(piece.len(), |end| end + 3));
        match LOST.iter().flat_map(|lost| lost.1).any(is_lost) {
            true => kept += &("\n".repeat(kernel.lines().count()) + rest),
            false => kept += &format!("// RUN {piece}"),
        }
    }
    kept
}

/// Runs every `step`th case of a file.
fn run_translated(name: &str, text: &str, optimiser: Optimiser, step: usize) {
    let sandbox = sandbox!();
    let source = sandbox.write(name, text);
    translate(&source, optimiser, &[&["-g"], &words(text, "// OPTIONS ")[..]].concat());
    let cases = marked_cases(text, source.with_extension("spv").to_str().unwrap());
    run_all(&folder("cases"), &cases.into_iter().step_by(step).collect::<Vec<_>>(), &[NO_CLANG.into()]);
}

fn run_cases(step: usize) {
    let mut files = 0;
    for entry in fs::read_dir(folder("cases")).unwrap().map(Result::unwrap) {
        let text = without_lost_cases(&fs::read_to_string(entry.path()).unwrap());
        if text.contains("// RUN ") {
            run_translated(entry.file_name().to_str().unwrap(), &text, Optimiser::Off, step);
            files += 1;
        }
    }
    assert!(files > 0);
}

#[test]
fn a_sample_of_the_cases_has_the_findings_of_the_source() {
    run_cases(3);
}

#[test]
#[ignore = "CI runs the sample"]
fn all_cases_have_the_findings_of_the_source() {
    run_cases(1);
}

#[test]
fn an_optimiser_adds_no_finding() {
    run_translated("optimised.cl", include_str!("modules/optimised.cl"), Optimiser::On, 1);
}

#[test]
fn instructions_that_opencl_c_does_not_give_have_their_values() {
    let sandbox = sandbox!();
    sandbox.write("k.spv", assemble(include_str!("modules/values.spvasm")));
    sandbox.write("k.sim", "k.spv k 1 1 1 1 1 1 <size=24 int dump> 300 -7 16777217 0 0 0");
    let outcome = sandbox.clscope(&["kernel", "--clang", NO_CLANG, "k.sim"]).run().expect_status(0);
    assert_eq!(dumped(&outcome.stdout), "127 0 16777218 12 -3 293");
}

#[test]
fn a_whole_sub_group_must_reach_a_product() {
    let sandbox = sandbox!();
    sandbox.write("k.spv", assemble(include_str!("modules/product.spvasm")));
    let run = |limit: u32| {
        sandbox
            .write("k.sim", format!("k.spv k 4 1 1 4 1 1 <size=16 int dump> 2 3 5 7 <size=8 long> {limit}"));
        sandbox.clscope(&["kernel", "--clang", NO_CLANG, "k.sim"]).run()
    };
    assert_eq!(dumped(&run(4).expect_status(0).stdout), "210 210 210 210");
    run(3).expect_status(1).expect_stderr("error[divergence]").expect_stderr("`sub_group_reduce_mul`");
}
